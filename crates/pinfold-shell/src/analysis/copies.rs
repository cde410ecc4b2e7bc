//! Where `cp`, `mv`, `ln` and their kin put things.

use std::path::Path;
use std::rc::Rc;

use super::Analyser;
use crate::table::{Role, Trait};
use crate::{ANY, Access, Arg, Reach, Reading, Run, normalise};

impl Analyser<'_> {
    /// Adds what `cp`, `mv` or `ln` writes: the destination, or each source's name inside it.
    pub(super) fn find_copies(
        &mut self,
        run: &mut Run,
        reading: &Reading,
        sources: &[(Role, &Arg)],
        destination: &Arg,
        filters: &Reach,
    ) {
        let directory = run.directory.clone();
        let absolute = |text: &str| directory.as_deref().unwrap_or(Path::new("/")).join(text);
        let path = absolute(destination.text());
        let is_folder =
            sources.len() > 1 || destination.text().ends_with('/') || self.is_folder(&path);
        let may_be_folder = self.changes.may_have_written(&path);
        let mut targets = Vec::new();
        if !is_folder || sources.is_empty() {
            let copied = sources.first().map(|(_, arg)| absolute(arg.text()));
            targets.push((destination.clone(), sources.first(), copied));
        }
        for source @ (_, arg) in sources.iter().filter(|_| is_folder || may_be_folder) {
            let text = arg.text();
            let merges = matches!(text.trim_end_matches('/').rsplit('/').next(), Some("." | ".."))
                || reading.has(Trait::ExactDestination)
                || (text.ends_with('/') && reading.has(Trait::RemotePaths));
            let names = match (merges, arg.value.names()) {
                (true, _) if self.is_folder(&absolute(text)) => {
                    let is_left_out = |name: &String| {
                        filters.skipped_folders.contains(name)
                            && filters.skipped_files.contains(name)
                    };
                    self.names_in(&absolute(text))
                        .into_iter()
                        .filter(|name| !is_left_out(name))
                        .collect()
                }
                (_, Some(_)) => vec![ANY.into()],
                _ => text
                    .trim_end_matches('/')
                    .rsplit(['/', ':'])
                    .next()
                    .into_iter()
                    .map(str::to_owned)
                    .collect(),
            };
            targets.extend(names.iter().map(|name| {
                let copied = if merges { absolute(text).join(name) } else { absolute(text) };
                (
                    destination.piece(&format!("{}/{name}", destination.text())),
                    Some(source),
                    Some(copied),
                )
            }));
            if reading.has(Trait::Mirrors) {
                let name = names.first().filter(|_| !merges).map_or("", String::as_str);
                let mirror = destination.piece(&format!("{}/{name}", destination.text()));
                run.files.extend(self.file_uses(
                    &mirror,
                    Access::Remove,
                    Some(Rc::default()),
                    directory.as_deref(),
                ));
            }
        }
        for (target, source, copied) in targets {
            // Copying a folder over one that exists changes what is in it.
            // What the script itself put in the source can't be listed, so it may replace anything.
            if copied.as_ref().is_some_and(|folder| self.changes.may_have_written_below(folder)) {
                run.files.extend(self.file_uses(
                    &target,
                    Access::Write,
                    Some(Rc::default()),
                    directory.as_deref(),
                ));
            }
            let reach = copied.filter(|folder| self.is_folder(folder));
            let reach =
                reach.map(|folder| Rc::new(Reach { copy_of: Some(folder), ..filters.clone() }));
            run.files.extend(self.file_uses(&target, Access::Write, reach, directory.as_deref()));
            let link = normalise(&absolute(target.text()));
            let points_to = match source {
                Some((Role::LinkTarget, arg)) if reading.has_option("-s") => {
                    link.parent().map(|folder| folder.join(arg.text()))
                }
                Some((Role::LinkTarget | Role::Move, arg)) => Some(absolute(arg.text())),
                _ => None,
            };
            if let Some(points_to) = points_to {
                self.changes.note_link(link, points_to);
            }
        }
    }
}
