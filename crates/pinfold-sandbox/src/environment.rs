//! The variables that a confined command starts with.

use std::ffi::OsString;
use std::net::SocketAddrV4;
use std::path::Path;

use crate::Plan;

/// The sandbox has a loopback of its own, where the command's servers are reached directly.
const OWN_LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// This process's variables, without the removed ones, and pointed at the proxy and temp folder.
pub fn for_command(plan: &Plan, proxy: SocketAddrV4, temp: &Path) -> Vec<(OsString, OsString)> {
    let http = format!("http://{proxy}");
    let socks = format!("socks5h://{proxy}");
    let ours = [
        ("HTTP_PROXY", http.as_ref()),
        ("http_proxy", http.as_ref()),
        ("HTTPS_PROXY", http.as_ref()),
        ("https_proxy", http.as_ref()),
        ("ALL_PROXY", socks.as_ref()),
        ("all_proxy", socks.as_ref()),
        ("NO_PROXY", OWN_LOOPBACK.as_ref()),
        ("no_proxy", OWN_LOOPBACK.as_ref()),
        ("NODE_USE_ENV_PROXY", "1".as_ref()),
        ("TMPDIR", temp.as_os_str()),
    ];
    std::env::vars_os()
        .filter(|(name, _)| !plan.removed_variables.contains(name))
        .filter(|(name, _)| ours.iter().all(|(replaced, _)| name != replaced))
        .chain(ours.iter().map(|&(name, value)| (name.into(), value.into())))
        .collect()
}
