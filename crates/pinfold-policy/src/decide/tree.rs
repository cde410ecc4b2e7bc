//! Looks below a folder for a restricted file that a recursive command would really reach.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use pinfold_glob::{Case, Cursor, Effect, NamePattern, PathPattern, PathSet, Segment};
use pinfold_shell::table::Trait;
use pinfold_shell::{Access, Reach, Run};

use super::paths::{Restriction, Use};
use super::{Judge, Weight};
use crate::protected::Guarded;
use crate::{Cause, Files, Kind};

/// Past this many entries the answer is an ask, so that a decision never takes long.
const MOST_ENTRIES: usize = 1_000_000;
/// With more exclusions than this, naming narrower paths is the better advice.
const MOST_REMEDIES: usize = 12;

struct Walk<'a> {
    judge: &'a Judge<'a>,
    restrictions: &'a [Restriction<'a>],
    reach: &'a Reach,
    access: Access,
    include: Vec<NamePattern>,
    skipped_files: Vec<NamePattern>,
    skipped_folders: Vec<NamePattern>,
    followed: HashSet<PathBuf>,
    entries: usize,
}

/// A folder that is yet to be looked into.
struct Folder {
    path: PathBuf,
    /// One for each restriction.
    cursors: Vec<Cursor>,
    ignored: std::rc::Rc<PathSet>,
    depth: usize,
    is_included: bool,
}

enum Found {
    /// The path, and the indexes of the restriction and of its entry.
    Restricted(PathBuf, usize, usize),
    /// A link that leads out of the working directories.
    Outside(PathBuf),
    TooMany,
}

impl<'a> Judge<'a> {
    pub(super) fn restrict_tree(&mut self, run: &Run, file: &Use, reach: &Reach) {
        // A folder may be removed with the unreadable files in it, and confined, the kernel hides them.
        let applies = |restriction: &Restriction| match file.access {
            Access::Read => !self.is_confined || restriction.weight != Weight::Denied,
            Access::Remove | Access::Write => restriction.is_on_edits,
            Access::Move => true,
            _ => false,
        };
        let (places, files) = (&self.policy.places, &*self.policy.files);
        // A copy writes the names that its source holds.
        let source = reach.copy_of.as_ref().map(|source| places.real(files, source).0);
        if source.is_none() && file.path.kind != Some(Kind::Folder) {
            return;
        }
        let restrictions: Vec<Restriction> = self
            .restrictions(file.access)
            .filter(applies)
            .chain(self.guarded_below(run, file))
            .collect();
        let checks_links = reach.follows_links && file.access != Access::List && !self.is_confined;
        if restrictions.is_empty() && !checks_links {
            return;
        }
        let patterns = |globs: &[String], case| {
            globs.iter().map(|glob| NamePattern::new(glob, case)).collect()
        };
        let walk = Walk {
            judge: self,
            restrictions: &restrictions,
            reach,
            access: file.access,
            include: patterns(&reach.include, Case::Ignore),
            skipped_files: patterns(&reach.skipped_files, Case::Exact),
            skipped_folders: patterns(&reach.skipped_folders, Case::Exact),
            followed: HashSet::new(),
            entries: 0,
        };
        let subject = super::commands::subject(run);
        let root = &file.path.real;
        for found in walk.run(source.as_ref().unwrap_or(root), root) {
            match found {
                Found::Restricted(path, index, entry) => {
                    let Some(restriction) = restrictions.get(index) else { continue };
                    let mut weight = restriction.weight;
                    if file.access == Access::Move && !restriction.is_on_edits {
                        // Moving a folder reads nothing, but may take a file out from under its rule.
                        if self.stays_covered(run, restriction, entry) {
                            continue;
                        }
                        weight = Weight::Asks;
                    }
                    let below = source.as_ref().and_then(|source| path.strip_prefix(source).ok());
                    let path = below.map_or_else(|| path.clone(), |below| root.join(below));
                    let cause = Cause::Reaches {
                        remedy: remedy(run, &restrictions, root).filter(|_| !file.access.changes()),
                        path: path.to_string_lossy().into_owned(),
                    };
                    self.note(weight, &subject, cause, restriction.rules.rule(entry));
                }
                Found::Outside(link) => {
                    let path = self.policy.places.locate(&*self.policy.files, &link);
                    let subject = format!("follow {} to {}", link.display(), path.real.display());
                    let outside = Use { path: &path, subject: &subject, ..*file };
                    self.restrict_path(&outside);
                    if run.nature < pinfold_shell::table::Nature::Other
                        && self.tool_rule(&self.policy.allow).is_none()
                        && self.path_grant(&path, file.access, false).is_none()
                    {
                        self.unapproved_path(&outside);
                    }
                }
                Found::TooMany => {
                    let note = Some(
                        "it goes through more than 1,000,000 files, too many to check against the rules",
                    );
                    self.note(Weight::Asks, &subject, Cause::Unapproved { note, rule: None }, None);
                }
            }
        }
    }

    /// Settings, records and protected paths, where a change goes down into a folder. Confined, the kernel guards them.
    fn guarded_below(
        &self,
        run: &Run,
        file: &Use,
    ) -> impl Iterator<Item = Restriction<'a>> + use<'a> {
        let (policy, real) = (self.policy, &file.path.real);
        let applies = file.access.changes() && !self.is_confined;
        let guarded = applies.then(|| policy.guarded_below.get_or_init(|| Guarded::of(policy)));
        // Removing some other project, copying one into a temp folder, or renaming a folder of this one adds no code.
        let moves_own = |used: &pinfold_shell::FileUse| {
            used.access == Access::Move && self.is_inside(Path::new(&used.path))
        };
        let is_renamed = run.files.iter().any(moves_own)
            && !real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let adds_code = file.access == Access::Write
            && !is_renamed
            && (self.is_inside(real) || !policy.places.is_temporary(real));
        let sets = guarded.into_iter().flat_map(move |Guarded { own, settings, protected }| {
            let others = [(settings, Weight::Asks), (protected, Weight::Guarded)];
            [(own, Weight::Asks)].into_iter().chain(others.into_iter().filter(move |_| adds_code))
        });
        sets.map(|(rules, weight)| Restriction {
            rules,
            weight,
            cause: Cause::Settings,
            is_on_edits: true,
        })
    }

    /// Whether the entry matches a name at any depth, and the run moves things only within the project.
    fn stays_covered(&self, run: &Run, restriction: &Restriction, entry: usize) -> bool {
        let pattern =
            restriction.rules.set.entries().get(entry).map(|(pattern, _)| pattern.segments());
        let (places, files) = (&self.policy.places, &*self.policy.files);
        let is_inside = |file: &pinfold_shell::FileUse| {
            places.real(files, Path::new(&file.path)).0.starts_with(&places.directory)
        };
        matches!(pattern, Some([.., Segment::AnyDepth, _])) && run.files.iter().all(is_inside)
    }
}

impl Walk<'_> {
    /// Goes through what is below `root`, as if it lay below `place`.
    fn run(mut self, root: &Path, place: &Path) -> Vec<Found> {
        let files = &*self.judge.policy.files;
        let mut ignored = PathSet::default();
        let repository = self
            .judge
            .policy
            .places
            .repository
            .as_ref()
            .filter(|repository| root.starts_with(&repository.root));
        let reads_ignore_files = self.reach.skips_ignored && repository.is_some();
        let above = root.ancestors().skip(1).take_while(|folder| {
            repository.is_some_and(|repository| folder.starts_with(&repository.root))
        });
        above
            .filter(|_| reads_ignore_files)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .for_each(|folder| add_ignored(files, folder, &mut ignored));
        if ignored.covering(root, true).is_some() {
            ignored = PathSet::default();
        }

        let mut found = Vec::new();
        let mut pending = vec![Folder {
            path: root.into(),
            cursors: self.cursors_at(place, true),
            ignored: ignored.into(),
            depth: 0,
            is_included: false,
        }];
        while let Some(mut folder) = pending.pop() {
            let may_hold =
                self.restrictions.iter().zip(&folder.cursors).any(|(restriction, cursor)| {
                    cursor.covered_by().is_some() || restriction.rules.set.may_differ_below(cursor)
                });
            if !(may_hold || self.reach.follows_links)
                || self.reach.depth.is_some_and(|depth| folder.depth >= depth)
                || ["/proc", "/sys"].iter().any(|system| folder.path == Path::new(system))
            {
                continue;
            }
            let entries = files.list(&folder.path).unwrap_or_default();
            self.entries += entries.len();
            if self.entries > MOST_ENTRIES {
                found.push(Found::TooMany);
                break;
            }
            if reads_ignore_files
                && entries.iter().any(|(name, _)| name.as_encoded_bytes().ends_with(b"ignore"))
            {
                add_ignored(files, &folder.path, std::rc::Rc::make_mut(&mut folder.ignored));
            }
            let ignore_cursor = folder.ignored.cursor_at(&folder.path, true);
            for (name, kind) in &entries {
                if folder
                    .ignored
                    .step(&ignore_cursor, name, *kind == Kind::Folder)
                    .covered_by()
                    .is_none()
                {
                    self.visit(&folder, name, *kind, &mut pending, &mut found);
                }
            }
            if self.access != Access::Move && found.iter().any(|found| matches!(found, Found::Restricted(_, index, _) if self.restrictions.get(*index).is_some_and(|restriction| restriction.weight == Weight::Denied))) {
                break;
            }
        }
        found
    }

    fn cursors_at(&self, path: &Path, is_folder: bool) -> Vec<Cursor> {
        self.restrictions
            .iter()
            .map(|restriction| restriction.rules.set.cursor_at(path, is_folder))
            .collect()
    }

    fn visit(
        &mut self,
        folder: &Folder,
        name: &OsStr,
        kind: Kind,
        pending: &mut Vec<Folder>,
        found: &mut Vec<Found>,
    ) {
        let text = name.to_string_lossy();
        let skipped =
            if kind == Kind::Folder { &self.skipped_folders } else { &self.skipped_files };
        let is_skipped_link =
            kind == Kind::Link && !self.reach.follows_links && self.access == Access::Read;
        if (self.reach.skips_hidden && text.starts_with('.'))
            || skipped.iter().any(|glob| glob.matches(&text))
            || is_skipped_link
        {
            return;
        }
        let is_included = folder.is_included
            || self.include.is_empty()
            || self.include.iter().any(|glob| glob.matches(&text));
        if kind == Kind::File && !is_included {
            return;
        }
        let step = |(restriction, cursor): (&Restriction, &Cursor)| {
            restriction.rules.set.step(cursor, name, kind == Kind::Folder)
        };
        let cursors: Vec<Cursor> =
            self.restrictions.iter().zip(&folder.cursors).map(step).collect();
        let path = || folder.path.join(name);
        let below = |path, cursors| Folder {
            path,
            cursors,
            ignored: folder.ignored.clone(),
            depth: folder.depth + 1,
            is_included: is_included && self.reach.takes_folders_whole,
        };
        let covered = |cursors: &[Cursor]| {
            cursors
                .iter()
                .enumerate()
                .find_map(|(index, cursor)| Some((index, cursor.covered_by()?)))
        };
        let is_used = is_included && (kind != Kind::Folder || self.access.changes());
        if let Some((index, entry)) =
            covered(&cursors).filter(|_| is_used && found.len() < Judge::MOST_PARTS)
        {
            found.push(Found::Restricted(path(), index, entry));
        }
        if kind == Kind::Folder {
            pending.push(below(path(), cursors));
        } else if kind == Kind::Link && self.reach.follows_links {
            let (real, kind) = self.judge.policy.places.real(&*self.judge.policy.files, &path());
            let cursors = self.cursors_at(&real, kind == Some(Kind::Folder));
            if is_included
                && !self.judge.is_inside(&real)
                && self.judge.is_inside(&folder.path)
                && found.len() < Judge::MOST_PARTS
            {
                found.push(Found::Outside(path()));
            }
            match (kind, covered(&cursors)) {
                (Some(Kind::Folder), _) if self.followed.insert(real.clone()) => {
                    pending.push(below(real, cursors))
                }
                (Some(Kind::File), Some((index, entry))) if is_included => {
                    found.push(Found::Restricted(real, index, entry))
                }
                _ => {}
            }
        }
    }
}

/// Adds the patterns of a folder's ignore files, as ripgrep reads them.
fn add_ignored(files: &dyn Files, folder: &Path, ignored: &mut PathSet) {
    for text in [".gitignore", ".ignore", ".rgignore"]
        .iter()
        .filter_map(|name| files.read(&folder.join(name)).ok())
    {
        for line in text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (effect, glob) =
                line.strip_prefix('!').map_or((Effect::Cover, line), |glob| (Effect::Except, glob));
            let anywhere = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
            // `a/**` leaves `a` itself in, so that a later `!a/b` works.
            let inside = if glob.ends_with("/**") { "/*" } else { "" };
            ignored.push(
                PathPattern::under(folder, &[anywhere, glob, inside].concat(), Case::Exact),
                effect,
            );
        }
    }
}

/// The options that would keep this program away from all that the rules name.
fn remedy(run: &Run, restrictions: &[Restriction], root: &Path) -> Option<String> {
    let entries = restrictions.iter().flat_map(|restriction| restriction.rules.set.entries());
    let below_root = entries.filter(|(pattern, effect)| {
        let (prefix, _) = pattern.fixed_prefix();
        *effect == Effect::Cover
            && (prefix.starts_with(root)
                || (root.starts_with(&prefix) && pattern.segments().contains(&Segment::AnyDepth)))
    });
    let mut options: Vec<String> = Vec::new();
    for (pattern, _) in below_root {
        let Some(Segment::Name(name)) = pattern.segments().last() else { return None };
        let glob = pinfold_shell::quote(name.as_str());
        let option = match run.reading.program.as_ref() {
            "grep" | "egrep" | "fgrep" if pattern.folders_only() => format!("--exclude-dir={glob}"),
            "grep" | "egrep" | "fgrep" if !name.as_str().contains('.') => {
                format!("--exclude{{,-dir}}={glob}")
            }
            "grep" | "egrep" | "fgrep" | "tar" | "rsync" | "diff" => format!("--exclude={glob}"),
            "rg" => format!("-g {}", pinfold_shell::quote(&format!("!{}", name.as_str()))),
            _ => return None,
        };
        options.extend(Some(option).filter(|option| !options.contains(option)));
    }
    let place = if run.reading.has(Trait::Packs) { " before its paths" } else { "" };
    (1..=MOST_REMEDIES).contains(&options.len()).then(|| options.join(" ") + place)
}
