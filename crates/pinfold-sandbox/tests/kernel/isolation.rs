//! The network, other processes and the environment.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use crate::world::{World, hosts, prints, refused};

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
fn other_sockets_and_namespaces_are_refused() {
    let generic_netlink = "probe socket 16 3 16";
    refused("", "", &[generic_netlink, "probe user-namespace"]);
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
