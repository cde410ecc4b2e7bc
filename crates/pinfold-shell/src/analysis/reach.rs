//! Which files below a folder a recursive program gets to.

use std::rc::Rc;

use crate::table::{Role, Trait};
use crate::{ANY, Access, Arg, FileUse, Reach, Reading};

/// A file that another command listed, now used by this one.
pub(super) fn reused(file: &FileUse, access: Access, recursion: Option<&Rc<Reach>>) -> FileUse {
    let reach = match (&file.reach, recursion) {
        (Some(listed), _) => {
            let depth = listed.depth.filter(|_| recursion.is_none());
            // A program that is handed a link opens what it points to.
            let follows_links =
                listed.follows_links || matches!(access, Access::Read | Access::Write);
            Some(Rc::new(Reach {
                takes_folders_whole: recursion.is_some(),
                depth,
                follows_links,
                ..Reach::clone(listed)
            }))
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
    let mut is_bounded = true;
    for (role, arg) in
        reading.roles(words).filter(|(role, _)| matches!(role, Role::Include | Role::Exclude))
    {
        let (excludes, glob) = match arg.text().strip_prefix('!').filter(|_| role == Role::Include)
        {
            Some(glob) => (true, glob),
            None => (role == Role::Exclude, arg.text()),
        };
        let name = glob
            .trim_start_matches("./")
            .trim_start_matches("**/")
            .trim_end_matches("/**")
            .trim_end_matches('/');
        let names = crate::expand_braces(name).filter(|_| !name.contains(['/', ANY]));
        match (excludes, names) {
            (true, _) if !name.contains(['/', ANY]) => reach.exclude.push(name.to_owned()),
            (true, _) => {}
            (false, Some(names)) if !glob.ends_with("/**") => reach.include.extend(names),
            (false, _) => is_bounded = false,
        }
        // A later glob that takes a file in beats an earlier one that left it out, and ignore files too.
        if !excludes {
            reach.skips_ignored = false;
            reach.skips_hidden = false;
            reach.exclude.retain(|_| !reading.has(Trait::SkipsIgnored));
        }
    }
    reach.include.retain(|_| is_bounded);
    reach
}
