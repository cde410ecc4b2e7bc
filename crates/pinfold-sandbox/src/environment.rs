//! The variables that a confined command starts with.

use std::ffi::OsString;
use std::net::SocketAddrV4;
use std::path::Path;

use crate::Plan;

/// The sandbox has a loopback of its own, where the command's servers are reached directly.
const OWN_LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// This process's variables, without the removed ones, and pointed at the proxy and temp folder.
/// `added` replace any of the same name.
pub fn for_command(
    plan: &Plan,
    proxy: SocketAddrV4,
    temp_folder: &Path,
    added: &[(OsString, OsString)],
) -> Vec<(OsString, OsString)> {
    let direct = if plan.proxies_loopback { "" } else { OWN_LOOPBACK };
    let http = format!("http://{proxy}");
    let socks = format!("socks5h://{proxy}");
    let ours = [
        ("HTTP_PROXY", http.as_ref()),
        ("http_proxy", http.as_ref()),
        ("HTTPS_PROXY", http.as_ref()),
        ("https_proxy", http.as_ref()),
        ("ALL_PROXY", socks.as_ref()),
        ("all_proxy", socks.as_ref()),
        ("NO_PROXY", direct.as_ref()),
        ("no_proxy", direct.as_ref()),
        ("NODE_USE_ENV_PROXY", "1".as_ref()),
        ("TMPDIR", temp_folder.as_os_str()),
    ];
    std::env::vars_os()
        .filter(|(name, _)| !plan.removed_variables.contains(name))
        .filter(|(name, _)| ours.iter().all(|(replaced, _)| name != replaced))
        .filter(|(name, _)| added.iter().all(|(replaced, _)| name != replaced))
        .chain(ours.iter().map(|&(name, value)| (name.into(), value.into())))
        .chain(added.iter().cloned())
        .collect()
}

/// A mask has its file's size and time but not its inode. With these, git compares only the former,
/// and so finds a hidden file that it tracks unchanged without reading it.
pub fn git_settings() -> Vec<(OsString, OsString)> {
    let given: usize =
        std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let settings = [("core.checkStat", "minimal"), ("core.trustCtime", "false")];
    let pairs = settings.iter().zip(given..).flat_map(|((key, value), number)| {
        [
            (format!("GIT_CONFIG_KEY_{number}"), (*key).to_owned()),
            (format!("GIT_CONFIG_VALUE_{number}"), (*value).to_owned()),
        ]
    });
    let count = ("GIT_CONFIG_COUNT".to_owned(), (given + settings.len()).to_string());
    pairs.chain([count]).map(|(name, value)| (name.into(), value.into())).collect()
}
