//! Which files below a folder a recursive program gets to.

use std::rc::Rc;

use pinfold_glob::{Case, NamePattern, has_wildcard};

use crate::table::{Role, Trait};
use crate::{ANY, Access, Arg, FileUse, Reach, Reading};

/// ripgrep's names for source files, each with at least the globs that it stands for.
const FILE_TYPES: &[(&str, &str)] = &[
    ("c cpp", "*.[ch] *.cc *.hh *.[ch]pp *.[ch]xx *.in *.inl *.cats"),
    ("cs csharp", "*.cs"),
    ("css", "*.css *.scss"),
    ("dart", "*.dart"),
    ("go", "*.go"),
    ("html", "*.ejs *.htm *.html"),
    ("java", "*.java *.jsp *.jspx *.properties"),
    ("js", "*.[cm]js *.js *.jsx *.vue"),
    ("json", "*.json *.sarif composer.lock"),
    ("kotlin", "*.kt *.kts"),
    ("markdown md", "*.markdown *.md* *.mk*"),
    ("php", "*.php* *.pht*"),
    ("py python", "*.py *.pyi"),
    ("ruby", "*.gemspec *.rake *.rb *.rbw .irbrc Gemfile Rakefile config.ru"),
    ("rust", "*.rs"),
    ("sql", "*.psql *.sql"),
    ("swift", "*.swift"),
    ("toml", "*.toml Cargo.lock"),
    ("ts typescript", "*.[cm]ts *.ts *.tsx"),
    ("yaml", "*.yaml *.yml"),
];

/// A file that another command listed, now used by this one.
pub(super) fn reused(file: &FileUse, access: Access, recursion: Option<&Rc<Reach>>) -> FileUse {
    let reach = match (&file.reach, recursion) {
        (Some(listed), _) => {
            let depth = listed.depth.filter(|_| recursion.is_none());
            // A program that is handed a link opens what it points to.
            let follows_links =
                listed.follows_links || matches!(access, Access::Read | Access::Write);
            let mut reach = Reach { depth, follows_links, ..Reach::clone(listed) };
            if recursion.is_some() {
                reach.takes_folders_whole = true;
                reach.skipped_files.clear();
            }
            Some(Rc::new(reach))
        }
        (None, recursion) => recursion.cloned(),
    };
    FileUse { access, reach, ..file.clone() }
}

pub(super) fn reach(reading: &Reading, words: &[Arg]) -> Reach {
    let mut reach = Reach {
        skips_hidden: reading.has(Trait::SkipsHidden),
        skips_ignored: reading.has(Trait::SkipsIgnored),
        follows_links: reading.has(Trait::FollowsLinks),
        ..Reach::default()
    };
    let mut is_bounded = !reading.has_option("--type-add");
    let reads_as_git = reading.rows.last().is_some_and(|row| row.form.has(Trait::SkipsIgnored));
    // tar applies an exclusion only to the operands after it.
    let is_late = |option: &crate::OptionUse| {
        option.role == Some(Role::Exclude)
            && reading.operands.first().is_some_and(|first| first.position < option.position)
    };
    let ignores_excludes = reading.has(Trait::IgnoresExcludes)
        || (reading.has(Trait::Packs) && reading.options.iter().any(is_late));
    for (role, arg) in reading.roles(words) {
        let (role, glob) = match arg.text().strip_prefix('!') {
            Some(glob) if role == Role::Include && reads_as_git => (Role::Exclude, glob),
            _ => (role, arg.text()),
        };
        let name = if reads_as_git || role == Role::Include {
            glob.trim_start_matches("**/")
        } else {
            glob
        };
        let folder =
            name.strip_suffix("/**").filter(|_| reads_as_git).unwrap_or(name).trim_end_matches('/');
        let is_name = !folder.contains(['/', ANY]);
        match role {
            Role::Exclude | Role::ExcludeFile | Role::ExcludeFolder => {
                // If grep's first filter leaves files out, it takes every file that no filter names.
                is_bounded &= role != Role::ExcludeFile || !reach.include.is_empty();
                // zip matches whole paths, so only a leading wildcard holds at every depth.
                let is_name = is_name
                    && (!ignores_excludes || (role == Role::ExcludeFile && name.starts_with('*')));
                let is_on_files = role != Role::ExcludeFolder && folder == name;
                let is_on_folders = role != Role::ExcludeFile;
                reach.skipped_files.extend((is_name && is_on_files).then(|| name.to_owned()));
                reach.skipped_folders.extend((is_name && is_on_folders).then(|| folder.to_owned()));
            }
            Role::Include => {
                let names = crate::expand_braces(name).filter(|_| is_name && folder == name);
                // A later glob that takes a file in beats an earlier one that left it out, and ignore files too.
                let stays_out = |left_out: &String| {
                    let takes =
                        |glob: &String| NamePattern::new(glob, Case::Ignore).matches(left_out);
                    !has_wildcard(left_out)
                        && names.as_ref().is_some_and(|names| !names.iter().any(takes))
                };
                reach.skipped_files.retain(stays_out);
                reach.skipped_folders.retain(|name| !reads_as_git || stays_out(name));
                (reach.skips_ignored, reach.skips_hidden) = (false, false);
                is_bounded &= names.is_some();
                reach.include.extend(names.into_iter().flatten());
            }
            Role::FileType => {
                let known =
                    FILE_TYPES.iter().find(|(names, _)| names.split(' ').any(|it| it == glob));
                is_bounded &= known.is_some();
                reach
                    .include
                    .extend(known.iter().flat_map(|(_, globs)| globs.split(' ')).map(Into::into));
            }
            _ => {}
        }
    }
    reach.include.retain(|_| is_bounded);
    reach
}
