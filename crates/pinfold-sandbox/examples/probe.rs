//! Makes the system calls that no shell command does, for the tests. Exits with 0 if they succeed.

#![allow(unsafe_code, reason = "raw system calls are what is being tested")]

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    linux::probe(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io::{Error, Result};
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::ptr::{null, null_mut};

    use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, RenameFlags, ResolveFlags};

    pub fn probe(arguments: &[&str]) -> Result<()> {
        let number = |text: &str| text.parse::<usize>().map_err(Error::other);
        match *arguments {
            ["bind", path] => {
                let listener = UnixListener::bind(path)?;
                assert_eq!(listener.local_addr()?.as_pathname(), Some(path.as_ref()));
                UnixStream::connect(path)?;
            }
            ["connect", path] => drop(UnixStream::connect(path)?),
            ["exchange", one, other] => {
                fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?
            }
            ["tmpfile", path] => {
                let file = fs::open(".", OFlags::TMPFILE | OFlags::WRONLY, Mode::RWXU)?;
                let link = format!("/proc/self/fd/{}", file.as_raw_fd());
                fs::linkat(CWD, link, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
            }
            ["openat2", path] => {
                fs::openat2(CWD, path, OFlags::CREATE, Mode::RWXU, ResolveFlags::BENEATH)?;
            }
            ["threads"] => std::thread::scope(|scope| {
                let create = |thread| {
                    (0..200).try_for_each(|file| {
                        File::create_new(format!("{thread}-{file}"))?;
                        File::create("contended")?;
                        let _ = std::fs::remove_file("contended");
                        Ok::<_, Error>(())
                    })
                };
                let threads: Vec<_> = (0..8).map(|id| scope.spawn(move || create(id))).collect();
                threads
                    .into_iter()
                    .try_for_each(|it| it.join().map_err(|_| Error::other("panic"))?)
            })?,
            ["socket", family, kind, protocol] => {
                call(libc::SYS_socket, [number(family)?, number(kind)?, number(protocol)?])?;
            }
            ["user-namespace"] => call(libc::SYS_unshare, [libc::CLONE_NEWUSER as usize, 0, 0])?,
            ["io-uring"] => {
                let mut parameters = [0_u64; 15];
                // SAFETY: the array has the size of the record that the call fills in.
                check(unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, &raw mut parameters) })?;
            }
            ["keyring"] => {
                let request = libc::KEYCTL_GET_KEYRING_ID as usize;
                call(libc::SYS_keyctl, [request, libc::KEY_SPEC_THREAD_KEYRING as usize, 1])?;
            }
            ["terminal"] => own_terminal().map(drop)?,
            ["terminal", "type"] => {
                let terminal = own_terminal()?;
                // SAFETY: the request reads one byte.
                let typed = check(unsafe { libc::ioctl(terminal, libc::TIOCSTI, c"x".as_ptr()) });
                // With `dev.tty.legacy_tiocsti` off, a call that reaches the kernel gets this.
                typed.or_else(|it| {
                    if it.raw_os_error() == Some(libc::EIO) { Ok(()) } else { Err(it) }
                })?;
            }
            _ => return Err(Error::other("unknown probe")),
        }
        Ok(())
    }

    fn call(number: libc::c_long, [a, b, c]: [usize; 3]) -> Result<()> {
        // SAFETY: the calls made through here take only integers.
        check(unsafe { libc::syscall(number, a, b, c) })
    }

    /// Starts a session on a new pty, which stays open until the process ends.
    fn own_terminal() -> Result<RawFd> {
        let (mut master, mut terminal) = (0, 0);
        // SAFETY: the first two pointers are to integers, and the others may be null.
        check(unsafe { libc::openpty(&mut master, &mut terminal, null_mut(), null(), null()) })?;
        // SAFETY: ignoring runs no code. Closing the pty at exit would hang this process up.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
        rustix::process::setsid()?;
        call(libc::SYS_ioctl, [terminal as usize, libc::TIOCSCTTY as usize, 0])?;
        Ok(terminal)
    }

    fn check(result: impl Into<i64>) -> Result<()> {
        if result.into() < 0 { Err(Error::last_os_error()) } else { Ok(()) }
    }
}
