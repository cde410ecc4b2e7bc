//! What a broker that traces has to get right by itself.

use crate::world::{World, allowed, hosts, refused_on};

#[test]
fn a_new_file_can_be_written_whatever_its_mode() {
    let script = "(umask 777; set -C; echo x > closed); test $(stat -c %a.%s closed) = 0.2";
    allowed("", "", &[script]);
}

#[test]
fn the_broker_traces_and_cannot_be_shaken_off() {
    let mut hosts = hosts();
    hosts.retain(|host| host.lacks == Some("listener"));
    for &host in &hosts {
        World::new(host, "").succeeds("$RUN -- grep -qx 'TracerPid:.1' /proc/self/status");
    }
    refused_on(&hosts, "", "", &["probe untraced-child"]);
}
