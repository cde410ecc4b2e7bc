//! The text of a profile. Of the rules for one operation the last that matches counts, so every
//! guard comes after every grant.

use std::path::PathBuf;

use pinfold_glob::PathSet;

use super::filter::{Filter, quote_path};
use super::{Survey, sets};
use crate::Error;

const READING: &str = "file-read-data file-read-xattr file-clone file-map-executable process-exec";
/// A new hard link is a name that no rule guards.
const WRITING: &str = "file-write* file-link";
/// APFS folds these into ASCII letters, so that `.mcp.jſon` would be opened as `.mcp.json`.
/// `ß` is too common to refuse everywhere.
const LOOK_ALIKES: &str = "(ſ|\u{212a}|ẞ|ﬀ|ﬁ|ﬂ|ﬃ|ﬄ|ﬅ|ﬆ|/\\.[^/]*ß)[^/]*$";
/// `TIOCSTI`, whose name older systems don't know.
const TYPE_INTO_TERMINAL: u32 = 0x8001_7472;

/// The profile for a command whose proxy listens on `proxy_port` of the loopback.
pub fn compile(survey: &Survey, proxy_port: u16) -> Result<String, Error> {
    let mut profile = Profile(include_str!("base.sb").to_owned());
    let terminals = literals(&survey.terminals);
    profile.rule("allow file-read-data file-write-data file-ioctl", &terminals)?;
    profile.line(&format!("(deny file-ioctl (ioctl-command {TYPE_INTO_TERMINAL}))"));

    profile.line(&format!("(allow network-outbound (remote tcp \"localhost:{proxy_port}\"))"));
    let own = format!("unix-socket (subpath {})", quote_path(&survey.temp_folder)?);
    profile.line(&format!("(allow network-bind network-inbound (local {own}))"));
    profile.line(&format!("(allow network-outbound (remote {own}))"));
    for socket in &survey.sockets {
        let socket = quote_path(socket)?;
        profile.line(&format!("(allow network-outbound (remote unix-socket (literal {socket})))"));
    }

    let writable = survey.writable.iter().cloned().map(Filter::Subpath);
    let writable = Filter::any(writable).unless(Filter::Subpath("/dev".into()));
    profile.rule(&format!("allow {WRITING}"), &writable)?;
    profile.rule(&format!("deny {READING} {WRITING}"), &union(&survey.hidden, sets::covered))?;
    profile.rule(&format!("deny {WRITING}"), &union(&survey.read_only, sets::covered))?;

    let waypoints = [&survey.hidden, &survey.read_only].map(|it| union(it, sets::waypoints));
    let pinned = Filter::any(waypoints.into_iter().chain([literals(&survey.pinned)]));
    profile.rule("deny file-write-create file-write-unlink", &pinned)?;
    profile.rule("deny file-write-create", &Filter::Regex(LOOK_ALIKES.into()))?;
    Ok(profile.0)
}

fn union(sets: &[PathSet], filter: fn(&PathSet) -> Filter) -> Filter {
    Filter::any(sets.iter().map(filter))
}

fn literals<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Filter {
    Filter::any(paths.into_iter().cloned().map(Filter::Literal))
}

struct Profile(String);

impl Profile {
    fn line(&mut self, line: &str) {
        self.0.extend([line, "\n"]);
    }

    fn rule(&mut self, action: &str, filter: &Filter) -> Result<(), Error> {
        // A rule with no filter would apply to everything.
        if *filter != Filter::NEVER {
            self.0.extend(["(", action]);
            filter.write(&mut self.0, 1)?;
            self.line(")");
        }
        Ok(())
    }
}
