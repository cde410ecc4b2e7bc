//! The Landlock rules. The broker may create names in the writable places; the command, nowhere.

use std::io;
use std::os::fd::AsFd;

use landlock::{
    AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::fs::{CWD, OFlags};

use super::descriptors::Descriptors;
use super::host::Features;
use super::seccomp::Brokering;
use super::sys::{Step, handle};
use super::view::View;
use crate::Error;

const REMOVE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{RemoveDir | RemoveFile});
const MAKE: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym | Refer});
const MAKE_DEVICE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{MakeChar | MakeBlock});

/// Init's ruleset, which the command inherits.
pub fn for_broker(
    view: &View,
    descriptors: &Descriptors,
    features: Features,
) -> Result<RulesetCreated, Error> {
    build_for_broker(view, descriptors, features).map_err(os_error).step("build its Landlock rules")
}

/// The ruleset that the command adds. Being the inner of two domains is also what keeps the command
/// from tracing the broker.
pub fn for_command(
    view: &View,
    features: Features,
    brokering: Brokering,
) -> Result<RulesetCreated, Error> {
    build_for_command(view, features, brokering).map_err(os_error).step("build its Landlock rules")
}

fn build_for_broker(
    view: &View,
    descriptors: &Descriptors,
    features: Features,
) -> Result<RulesetCreated, RulesetError> {
    let write = write(features);
    let mut handled = write | REMOVE | MAKE | MAKE_DEVICE;
    // Here and not in the command's, so that the broker can't move a hidden program to where it runs.
    handled.set(AccessFs::Execute, view.programs.is_some());
    let mut broker = required().handle_access(handled)?.create()?;
    for place in view.programs.iter().flatten().flat_map(|it| handle(CWD, it, OFlags::NOFOLLOW)) {
        // A place that takes no rule only has its programs refused.
        let _ = (&mut broker).add_rule(PathBeneath::new(place, AccessFs::Execute));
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
    Ok(broker)
}

fn build_for_command(
    view: &View,
    features: Features,
    brokering: Brokering,
) -> Result<RulesetCreated, RulesetError> {
    let mut command = required().handle_access(match brokering {
        Brokering::Names { .. } | Brokering::TracedNames { .. } => MAKE,
        Brokering::Everything => MAKE | REMOVE | write(features),
    })?;
    if brokering == Brokering::Everything && features.tcp_ports {
        command = command.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
    }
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
    Ok(command)
}

fn required() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn write(features: Features) -> BitFlags<AccessFs> {
    let mut write = BitFlags::from(AccessFs::WriteFile);
    write.set(AccessFs::Truncate, features.truncate);
    write
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    ruleset.restrict_self().map(drop).map_err(os_error)
}

fn os_error(error: RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}
