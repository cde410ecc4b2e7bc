//! The Landlock rules. The broker may create names in the writable places; the command, nowhere.

use std::io;
use std::os::fd::AsFd;

use landlock::{
    AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};

use super::descriptors::Descriptors;
use super::host::Features;
use super::sys::Step;
use super::view::View;
use crate::Error;

const REMOVE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{RemoveDir | RemoveFile});
const MAKE: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym | Refer});
const MAKE_DEVICE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{MakeChar | MakeBlock});

/// The broker's ruleset, and the one that the command adds to it. Being the inner of two domains
/// is also what keeps the command from tracing the broker.
pub fn rulesets(
    view: &View,
    descriptors: &Descriptors,
    features: Features,
) -> Result<(RulesetCreated, RulesetCreated), Error> {
    build(view, descriptors, features).map_err(os_error).step("build its Landlock rules")
}

fn build(
    view: &View,
    descriptors: &Descriptors,
    features: Features,
) -> Result<(RulesetCreated, RulesetCreated), RulesetError> {
    let mut write = BitFlags::from(AccessFs::WriteFile);
    write.set(AccessFs::Truncate, features.truncate);
    let required = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);

    let mut broker = required().handle_access(write | REMOVE | MAKE | MAKE_DEVICE)?.create()?;
    let mut command = required().handle_access(MAKE)?;
    if features.scoped_signals {
        command = command.scope(Scope::Signal)?;
    }
    if features.scoped_unix_sockets {
        command = command.handle_access(AccessFs::ResolveUnix)?;
    }
    let mut command = command.create()?;
    for socket in view.sockets.iter().filter(|_| features.scoped_unix_sockets) {
        command = command.add_rule(PathBeneath::new(socket, AccessFs::ResolveUnix))?;
    }
    for folder in &view.writable_folders {
        broker = broker.add_rule(PathBeneath::new(folder, write | REMOVE | MAKE))?;
    }
    for file in view.writable_files.iter().chain(view.git_configs.iter().map(|(_, file)| file)) {
        broker = broker.add_rule(PathBeneath::new(file, write))?;
    }
    for file in descriptors.open_for_writing() {
        // For `> /dev/stderr`. Pipes and the like take no rule, and need none.
        let _ = (&mut broker).add_rule(PathBeneath::new(file.as_fd(), write));
    }
    Ok((broker, command))
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    ruleset.restrict_self().map(drop).map_err(os_error)
}

fn os_error(error: RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}
