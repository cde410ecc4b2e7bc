//! The files that a command's words name.

use std::path::Path;
use std::rc::Rc;

use super::Analyser;
use super::changes::STANDARD_INPUT;
use super::invoke::raise;
use super::reach::{reach, reused};
use crate::embedded::find::Find;
use crate::table::{Nature, Role, Trait};
use crate::value::Detail;
use crate::{ANY, Access, Arg, FileUse, NUMBER, Reach, Reading, Run, Value, is_unknown};

const WRITABLE_DEVICES: &[&str] =
    &["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"];
const OUTPUT_OPTIONS: &str =
    "o out out-dir out-file outDir outFile outdir outfile output output-dir output-file";
const ENDLESS_DEVICES: &[&str] = &["/dev/zero", "/dev/random", "/dev/urandom"];

impl Analyser<'_> {
    /// The files that one word names.
    pub(super) fn file_uses(
        &mut self,
        arg: &Arg,
        access: Access,
        reach: Option<Rc<Reach>>,
        directory: Option<&Path>,
    ) -> Vec<FileUse> {
        let text = arg.text();
        let is_no_file = text.is_empty()
            || WRITABLE_DEVICES.contains(&text)
            || (!access.changes()
                && (STANDARD_INPUT.contains(&text) || ENDLESS_DEVICES.contains(&text)));
        match arg.value.detail.as_deref() {
            _ if self.place.remote || is_no_file => return Vec::new(),
            Some(Detail::Pipe(_)) => return Vec::new(),
            Some(Detail::Names(files)) => {
                return files.iter().map(|file| reused(file, access, reach.as_ref())).collect();
            }
            None => {}
        }
        let absolute = |text: &str| match directory {
            _ if text.starts_with(['/', ANY]) => text.to_owned(),
            Some(directory) => {
                format!("{}/{text}", directory.to_string_lossy().trim_end_matches('/'))
            }
            None => format!("{ANY}/{text}"),
        };
        let file = FileUse {
            access,
            path: absolute(text),
            guess: self.guess(&arg.value).map(|guess| absolute(&guess)),
            pattern: arg.pattern.as_deref().map(absolute),
            reach,
            redirect: false,
            substituted: arg.written.as_deref().is_some_and(|word| {
                word.trim_start_matches('"').starts_with(['`'])
                    || word.trim_start_matches('"').starts_with("$(")
            }),
        };
        let mut others: Vec<String> = Vec::new();
        others.extend(
            self.changes
                .through_links(Path::new(&file.path))
                .map(|path| path.to_string_lossy().into_owned()),
        );
        if file.path.contains(NUMBER) && !file.path.contains(is_unknown) {
            others.extend(
                self.matches(&pinfold_glob::escape(&file.path), Path::new("/"), false)
                    .unwrap_or_default(),
            );
        }
        let others: Vec<FileUse> =
            others.into_iter().map(|path| FileUse { path, ..file.clone() }).collect();
        [file].into_iter().chain(others).collect()
    }

    /// What a word comes to with the host's environment, or if the program itself expands `~`.
    fn guess(&self, value: &Value) -> Option<String> {
        if let Some(rest) = value.text.strip_prefix("~/") {
            return Some(format!("{}/{rest}", self.start.home.to_str()?));
        }
        let [name] = value.variables.as_slice() else { return None };
        let (before, after) = value.text.split_once(ANY)?;
        let guess =
            [before, self.start.host.variable(name)?, after.trim_start_matches(crate::WORD)]
                .concat();
        (!guess.contains(is_unknown)).then_some(guess)
    }

    /// Applies options such as `git -C`.
    pub(super) fn find_directory(&mut self, run: &mut Run, reading: &Reading, words: &[Arg]) {
        for (_, arg) in reading.roles(words).filter(|(role, _)| *role == Role::Directory) {
            let Some(file) =
                self.file_uses(arg, Access::Mention, None, run.directory.as_deref()).pop()
            else {
                continue;
            };
            let is_known = !file.path.contains(is_unknown) && arg.value.known().is_some();
            run.directory =
                is_known.then(|| self.start.host.real_path(Path::new(&file.path)).into());
            run.files.push(file);
        }
    }

    pub(super) fn find_files(&mut self, run: &mut Run, reading: &Reading, words: &[Arg]) {
        let reach = reading.has(Trait::Recursive).then(|| Rc::new(reach(reading, words)));
        let directory = run.directory.clone();
        let is_local = |arg: &Arg| {
            !reading.has(Trait::RemotePaths)
                || !arg.text().split('/').next().is_some_and(|first| first.contains(':'))
        };
        let (mut sources, mut destination) = (Vec::new(), None);
        let operands_start = reading.roles(words).count() - reading.operands.len();
        for (index, (role, arg)) in reading.roles(words).enumerate() {
            let is_operand = index >= operands_start;
            let reach = reach.clone().filter(|_| is_operand);
            let access = match role {
                Role::Read | Role::Destination | Role::Archive if !is_local(arg) => {
                    run.connects.push(arg.value.clone());
                    raise(run, Nature::Other, "it may connect to another machine");
                    continue;
                }
                Role::Destination => {
                    destination = Some(arg);
                    continue;
                }
                // The archive is found before `-C` takes effect.
                Role::Archive => {
                    let access =
                        if reading.has(Trait::Packs) { Access::Write } else { Access::Read };
                    run.files.extend(self.file_uses(
                        arg,
                        access,
                        None,
                        run.shell_directory.as_deref(),
                    ));
                    continue;
                }
                Role::Page if arg.text().contains(['/', ANY]) => Access::Read,
                Role::List => Access::List,
                Role::Read
                | Role::ReadNames
                | Role::PairRead
                | Role::ScriptFile
                | Role::CodeFile => Access::Read,
                Role::Write if arg.text() == "-" => continue,
                Role::Write => Access::Write,
                Role::Move => Access::Move,
                Role::Remove => Access::Remove,
                Role::Argument | Role::LinkTarget => Access::Mention,
                Role::Data | Role::Revision | Role::Volume => Access::Read,
                _ => continue,
            };
            if is_operand {
                sources.push((role, arg));
            }
            for path in paths_in(role, arg) {
                // A revision or a volume's name may not be a file at all.
                let is_doubtful = matches!(role, Role::Revision | Role::Volume)
                    && path.text() == arg.text()
                    && !path.text().starts_with(['/', '.']);
                let access = if is_doubtful { Access::Mention } else { access };
                let whole =
                    || Some(Rc::default()).filter(|_| matches!(role, Role::Move | Role::Volume));
                run.files.extend(self.file_uses(
                    &path,
                    access,
                    reach.clone().or_else(whole),
                    directory.as_deref(),
                ));
            }
        }
        if sources.is_empty()
            && reading.has(Trait::DefaultsToHere)
            && (run.input.text.is_empty() || !reading.has(Trait::SkipsIgnored))
        {
            let access =
                if reading.role_of_rest() == Role::List { Access::List } else { Access::Read };
            run.files.extend(self.file_uses(
                &Arg::literal("."),
                access,
                reach,
                directory.as_deref(),
            ));
        }
        for output in unlisted_outputs(reading, words) {
            run.files.extend(self.file_uses(output, Access::Write, None, directory.as_deref()));
        }
        let here = Arg::literal(".");
        if reading.has(Trait::Unpacks) {
            run.files.extend(self.file_uses(&here, Access::Write, None, directory.as_deref()));
        }
        for (_, suffix) in reading.roles(words).filter(|(role, _)| *role == Role::Suffix) {
            // sed puts the file's name in place of a `*`, so the backup could be anywhere.
            let suffix = if suffix.text().contains(['*', '/']) {
                format!("/../{ANY}")
            } else {
                suffix.text().to_owned()
            };
            let written = run.files.iter().filter(|file| file.access == Access::Write);
            let backups: Vec<FileUse> = written
                .map(|file| FileUse { path: format!("{}{suffix}", file.path), ..file.clone() })
                .collect();
            run.files.extend(backups);
        }
        let links_here = matches!(sources.as_slice(), [(Role::LinkTarget, _)]).then_some(&here);
        if let Some(destination) = destination.or(links_here) {
            self.find_copies(
                run,
                reading,
                &sources,
                destination,
                &super::reach::reach(reading, words),
            );
        }
    }

    /// Adds what `find` itself uses, and returns the value that stands for the files it finds.
    pub(super) fn find_files_of_find(&mut self, run: &mut Run, find: &Find) -> Value {
        let (directory, here) = (run.directory.clone(), Arg::literal("."));
        let roots = if find.roots.is_empty() { vec![&here] } else { find.roots.clone() };
        let reach = Some(Rc::new(find.reach.clone()));
        let mut uses = |args: &[&Arg], access, reach: &Option<Rc<Reach>>| -> Vec<FileUse> {
            args.iter()
                .flat_map(|arg| self.file_uses(arg, access, reach.clone(), directory.as_deref()))
                .collect()
        };
        let found = uses(&roots, Access::List, &reach);
        run.files.extend(
            [
                found.clone(),
                uses(&find.lists, Access::List, &None),
                uses(&find.writes, Access::Write, &None),
            ]
            .concat(),
        );
        if find.deletes {
            run.files.extend(uses(&roots, Access::Remove, &reach));
        }
        run.needs_exact_rule =
            find.opaque || find.deletes || !find.writes.is_empty() || !find.commands.is_empty();
        if find.opaque
            || find.deletes
            || !find.writes.is_empty()
            || roots.iter().any(|root| root.may_hide_option())
        {
            raise(run, Nature::Other, "its expression may change files");
        }
        Value { detail: Some(Rc::new(Detail::Names(found))), ..format!("./{ANY}").into() }
    }
}

/// The paths given to options that the table doesn't list, but that name an output in nearly every program.
fn unlisted_outputs<'a>(reading: &'a Reading, words: &'a [Arg]) -> impl Iterator<Item = &'a Arg> {
    let unlisted =
        reading.options.iter().filter(|option| option.role.is_none() && !reading.is_file_command());
    let values = unlisted.filter_map(|option| {
        let written = words.get(option.position)?.text().split('=').next()?;
        let is_output =
            OUTPUT_OPTIONS.split(' ').any(|name| name == written.trim_start_matches('-'));
        option.value.as_ref().or(words.get(option.position + 1)).filter(|_| is_output)
    });
    let is_path = |text: &str| {
        text.contains(['/', '.']) && !text.contains(['=', ':', ' ', '{']) && !text.starts_with('-')
    };
    values.filter(move |value| is_path(value.text()))
}

/// The paths that a word of this role holds.
fn paths_in(role: Role, arg: &Arg) -> Vec<Arg> {
    let text = arg.text();
    let after_name = text.split_once('=').map(|(_, value)| value);
    let inner = match role {
        Role::Data => {
            let (name, rest) = text.split_at(text.find(['=', '@']).unwrap_or_default());
            let is_field =
                name.chars().all(|char| char.is_alphanumeric() || "_-:[]".contains(char));
            let path = rest
                .strip_prefix('@')
                .filter(|_| is_field)
                .or_else(|| after_name?.strip_prefix(['@', '<']));
            return path
                .and_then(|path| path.split(';').next())
                .map(|path| arg.piece(path))
                .into_iter()
                .collect();
        }
        Role::Volume if text.contains('=') => {
            let source = |field: &'_ str| {
                Some(arg.piece(field.strip_prefix("source=").or(field.strip_prefix("src="))?))
            };
            return text.split(',').filter_map(source).collect();
        }
        Role::Volume => return text.split(':').take(1).map(|source| arg.piece(source)).collect(),
        Role::Revision => text.rsplit_once(':').map(|(_, path)| path),
        Role::Argument => {
            let value = after_name.unwrap_or(text);
            Some(
                value
                    .trim_start_matches('@')
                    .trim_start_matches("file://")
                    .trim_start_matches("fileb://"),
            )
            .filter(|path| *path != text)
        }
        _ => None,
    };
    [arg.clone()].into_iter().chain(inner.map(|path| arg.piece(path))).collect()
}
