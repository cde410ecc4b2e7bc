//! Runs a command under Seatbelt, through `sandbox-exec`. `docs/macos.md` says what holds.

mod host;
mod signals;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::seatbelt::{self, Survey};
use crate::{Error, Exit, Outcome, Plan, caches, environment};

/// Never sought on `PATH`, where a confined command may have put another.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// What `sandbox-exec` exits with if it can't compile or apply a profile. A command may too.
const SETUP_FAILURES: [i32; 2] = [65, 71];

/// Opens the proxy's port.
pub fn listen() -> Result<TcpListener, Error> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed("open a port"))
}

pub fn run(
    listener: TcpListener,
    plan: &Plan,
    command: &[OsString],
    on_listener: impl FnOnce(TcpListener) + Send + 'static,
) -> Result<Outcome, Error> {
    host::check_program(command.first().cloned().unwrap_or_default())?;
    let working = std::env::current_dir().map_err(failed("find the working folder"))?;
    let temp_folder = host::TempFolder::new().map_err(failed("make a temp folder"))?;
    let port = listener.local_addr().map_err(failed("open a port"))?.port();

    let survey = Survey::new(plan, &working, temp_folder.path(), host::terminals());
    let profile = seatbelt::compile(&survey, port)?;
    let added = caches::redirections(plan, |folder| survey.is_writable(folder));
    let proxy = SocketAddrV4::new(Ipv4Addr::LOCALHOST, port);
    let variables = environment::for_command(plan, proxy, &survey.temp_folder, &added);

    // Were `on_listener` to close the port, another program could take it and be reachable.
    let _held = listener.try_clone().map_err(failed("open a port"))?;
    host::on_first_connection(listener, on_listener).map_err(failed("start the proxy"))?;
    let status = signals::stand_in_for(under(&profile).args(command).envs(variables))
        .map_err(failed("run sandbox-exec"))?;
    if status.code().is_some_and(|code| SETUP_FAILURES.contains(&code)) {
        check_profile(&profile)?;
    }
    let exit = status.signal().map_or(Exit::Code(status.code().unwrap_or(1)), Exit::Signal);
    Ok(Outcome { exit, blocks: Vec::new() })
}

fn under(profile: &str) -> Command {
    let mut command = Command::new(SANDBOX_EXEC);
    command.env_clear().args(["-p", profile, "--"]);
    command
}

fn check_profile(profile: &str) -> Result<(), Error> {
    let trial = under(profile).arg("/usr/bin/true").stdin(Stdio::null()).output();
    if trial.map_err(failed("run sandbox-exec"))?.status.success() {
        return Ok(());
    }
    Err(Error::Unenforceable {
        missing: "Seatbelt refused the profile".into(),
        fix: "run pinfold outside any other sandbox, or else report sandbox-exec's message".into(),
    })
}

fn failed(step: &'static str) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Failed { step: step.into(), source }
}
