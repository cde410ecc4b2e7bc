//! Who the sandbox's processes are: the caller's own user and group, without any capability.

use std::io;

use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Pid};
use rustix::thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets};

/// Maps ids to themselves in the user namespace of `init`.
pub fn map_ids(init: Pid) -> io::Result<()> {
    let write = |file: &str, text: &str| std::fs::write(format!("/proc/{init}/{file}"), text);
    write("setgroups", "deny")?;
    let user = process::geteuid();
    for (file, own) in [("uid_map", user.as_raw()), ("gid_map", process::getegid().as_raw())] {
        // Root may map every id, so that files keep their owners. Anybody may map their own.
        if !(user.is_root() && every_id(file).and_then(|map| write(file, &map)).is_ok()) {
            write(file, &format!("{own} {own} 1"))?;
        }
    }
    Ok(())
}

fn every_id(file: &str) -> io::Result<String> {
    let ranges = std::fs::read_to_string(format!("/proc/self/{file}"))?;
    let identity = ranges.lines().filter_map(|range| {
        let mut fields = range.split_whitespace();
        let (first, count) = (fields.next()?, fields.nth(1)?);
        Some(format!("{first} {first} {count}\n"))
    });
    Ok(identity.collect())
}

/// Leaves init just the capability to read its callers' arguments, and shuts them out of its own
/// memory, which holds the removed variables.
pub fn become_broker() -> Result<(), Errno> {
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // Otherwise uid 0 is offered every capability again by each `execve`.
    thread::set_capabilities_secure_bits(
        CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED,
    )?;
    thread::set_no_new_privs(true)?;
    keep_only(CapabilitySet::SYS_PTRACE)
}

/// The same without a user namespace. The broker opens files for the command, so it keeps nothing;
/// being their ancestor is what lets it read its callers' arguments.
pub fn become_gate() -> Result<(), Errno> {
    // This takes a capability. Without it, `no_new_privs` keeps uid 0 from getting any back.
    let _ = thread::set_capabilities_secure_bits(
        CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED,
    );
    thread::set_no_new_privs(true)?;
    keep_only(CapabilitySet::empty())?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
}

pub fn become_command() -> Result<(), Errno> {
    keep_only(CapabilitySet::empty())
}

fn keep_only(kept: CapabilitySet) -> Result<(), Errno> {
    let inheritable = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })
}
