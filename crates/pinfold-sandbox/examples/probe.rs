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
    use std::os::fd::AsRawFd;
    use std::os::unix::net::{UnixListener, UnixStream};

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
            _ => return Err(Error::other("unknown probe")),
        }
        Ok(())
    }

    fn call(number: libc::c_long, [a, b, c]: [usize; 3]) -> Result<()> {
        // SAFETY: the calls made through here take only integers.
        if unsafe { libc::syscall(number, a, b, c) } < 0 {
            Err(Error::last_os_error())
        } else {
            Ok(())
        }
    }
}
