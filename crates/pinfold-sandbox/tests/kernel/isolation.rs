//! The network, other processes and the environment.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::Stdio;

use crate::world::{World, allowed, hosts, prints, refused};

#[test]
fn the_listener_is_reached_through_the_proxy_variables() {
    prints("$RUN -- bash -c 'cat < /dev/tcp/127.0.0.1/${HTTPS_PROXY##*:}'", "proxy\n");
}

#[test]
fn the_hosts_servers_are_out_of_reach() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    refused("", "", &[&format!(": < /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port())]);
    for host in hosts() {
        let world = World::new(host, "");
        let _server = UnixListener::bind(world.path("host")).unwrap();
        std::fs::set_permissions(world.path("host"), PermissionsExt::from_mode(0o777)).unwrap();
        assert!(!world.confined("", "probe connect host").status.success());
        world.succeeds("probe connect host");
    }
}

#[test]
fn a_host_socket_is_not_taken_for_a_removed_one_of_the_sandbox() {
    // Many, so that a file system that reuses inode numbers gives one of theirs to the server.
    let script = "for i in $(seq 40); do probe bind own$i; done; rm own*; echo ready; read
        probe connect host || echo refused";
    for host in hosts() {
        let world = World::new(host, "");
        let mut shell = world.shell("exec $RUN -- bash -ec \"$SCRIPT\"");
        shell.env("SCRIPT", script).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().as_deref(), Some("ready"));
        let _server = UnixListener::bind(world.path("host")).unwrap();
        std::fs::set_permissions(world.path("host"), PermissionsExt::from_mode(0o777)).unwrap();
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        assert_eq!(lines.next().as_deref(), Some("refused"), "{host:?}");
        child.wait().unwrap();
        world.succeeds("probe connect host");
    }
}

#[test]
fn other_sockets_and_namespaces_are_refused() {
    let generic_netlink = "probe socket 16 3 16";
    refused("", "", &[generic_netlink, "probe user-namespace"]);
}

#[test]
fn io_uring_and_keyrings_are_refused() {
    refused("", "", &["probe io-uring", "probe keyring"]);
}

#[test]
fn nothing_can_be_typed_into_a_terminal() {
    // The probe must not be the shell's last command: a group's leader can't start a session.
    allowed("", "", &["probe terminal; true"]);
    refused("", "", &["probe terminal type; true"]);
}

#[test]
fn the_command_has_no_capabilities() {
    prints("$RUN -- grep -c '^Cap\\(Prm\\|Eff\\|Amb\\):.0*$' /proc/self/status", "3\n");
}

#[test]
fn removed_variables_are_nowhere() {
    let search = "bash -c 'cat /proc/*/environ | grep -ac TOKEN=fak[e] || true'";
    prints(
        &format!("export TOKEN=fake; $RUN --unset TOKEN -- {search}; $RUN -- {search}"),
        "0\n1\n",
    );
}

#[test]
fn signalling_the_own_group_stays_inside() {
    let inner = "bash -c 'trap \"echo inside\" USR1; kill -USR1 0; sleep 0.1'";
    prints(&format!("trap 'echo outside' USR1; $RUN -- {inner}"), "inside\n");
}
