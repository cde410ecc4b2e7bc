//! What a run needs of the host besides the profile.

use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::Error;

/// A folder of the run's own, removed with all that is in it.
pub struct TempFolder(PathBuf);

impl TempFolder {
    /// In `/private/tmp`, since the user's own temp folder leaves little room for a socket's name.
    pub fn new() -> io::Result<Self> {
        let mut name = b"/private/tmp/pinfold-XXXXXXXX\0".to_vec();
        // SAFETY: the name ends with a zero, and the call changes only the letters before it.
        if unsafe { libc::mkdtemp(name.as_mut_ptr().cast()) }.is_null() {
            return Err(io::Error::last_os_error());
        }
        name.pop();
        Ok(Self(OsString::from_vec(name).into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// Fails as a shell would. `sandbox-exec` has one exit code for all such cases.
pub fn check_program(program: OsString) -> Result<(), Error> {
    let candidates: Vec<PathBuf> = if program.as_bytes().contains(&b'/') {
        vec![program.clone().into()]
    } else {
        let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        std::env::split_paths(&path).map(|folder| folder.join(&program)).collect()
    };
    let found: Vec<_> = candidates.iter().filter_map(|path| path.metadata().ok()).collect();
    if found.is_empty() || program.is_empty() {
        Err(Error::NotFound { program })
    } else if found.iter().any(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
        Ok(())
    } else {
        Err(Error::NotExecutable { program, source: io::Error::from_raw_os_error(libc::EACCES) })
    }
}

/// The terminals that the standard streams lead to.
pub fn terminals() -> Vec<PathBuf> {
    let name_of = |stream| {
        let mut name = [0_u8; 128];
        // SAFETY: the call writes at most as many bytes as it is told there are.
        let error = unsafe { libc::ttyname_r(stream, name.as_mut_ptr().cast(), name.len()) };
        let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| error == 0)?;
        Some(OsStr::from_bytes(name.to_bytes()).into())
    };
    (0..3).filter_map(name_of).collect()
}

/// Gives `listener` to `serve` on a new thread, once a connection waits.
pub fn on_first_connection(
    listener: TcpListener,
    serve: impl FnOnce(TcpListener) + Send + 'static,
) -> io::Result<()> {
    let wait = move || {
        let mut watched =
            libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one record.
        while unsafe { libc::poll(&mut watched, 1, -1) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
        let refusing = listener.try_clone();
        serve(listener);
        // The port stays open until the run ends, so its clients would otherwise hang.
        while refusing.as_ref().is_ok_and(|listener| listener.accept().is_ok()) {}
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}
