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
    use std::ffi::CString;
    use std::fs::File;
    use std::io::{Error, Result};
    use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
    use std::ptr::{null, null_mut};
    use std::sync::atomic::Ordering::Relaxed;
    use std::sync::atomic::{AtomicBool, AtomicU8};
    use std::time::{Duration, Instant};

    use rustix::fs::{
        self, AtFlags, CWD, IFlags, Mode, OFlags, RenameFlags, ResolveFlags, XattrFlags,
    };
    use rustix::io::Errno;
    use rustix::net::{self, AddressFamily, SendFlags, SocketType};
    use rustix::process::DumpableBehavior;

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
                match fs::openat2(CWD, path, OFlags::CREATE, Mode::RWXU, ResolveFlags::BENEATH) {
                    Err(Errno::NOSYS) => drop(File::create(path)?),
                    opened => drop(opened?),
                }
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
            ["untraced-child"] => {
                call(libc::SYS_clone, [(libc::CLONE_UNTRACED | libc::SIGCHLD) as usize, 0, 0])?;
            }
            ["io-uring"] => {
                let mut parameters = [0_u64; 15];
                // SAFETY: the array has the size of the record that the call fills in.
                check(unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, &raw mut parameters) })?;
            }
            ["keyring"] => {
                let request = libc::KEYCTL_GET_KEYRING_ID as usize;
                call(libc::SYS_keyctl, [request, libc::KEY_SPEC_THREAD_KEYRING as usize, 1])?;
            }
            ["attribute", path] => fs::setxattr(path, "user.probe", b"x", XattrFlags::empty())?,
            ["flags", path] => {
                let file = File::open(path)?;
                fs::ioctl_setflags(&file, fs::ioctl_getflags(&file)? | IFlags::NODUMP)?;
            }
            ["truncate", path] => {
                let path = CString::new(path)?;
                // SAFETY: the pointer is to a C string.
                check(unsafe { libc::truncate(path.as_ptr(), 1) })?;
            }
            ["mode-by-descriptor", path] => fs::fchmod(File::open(path)?, Mode::RWXU)?,
            ["race-to-read", open, hidden] => race_to_read(open, hidden)?,
            ["reopen", path, signal] => {
                let handle = fs::open(path, OFlags::PATH, Mode::empty())?;
                println!("holding");
                while !std::fs::exists(signal)? {
                    std::thread::sleep(Duration::from_millis(10));
                }
                let link = format!("/proc/self/fd/{}", handle.as_raw_fd());
                print!("{}", std::fs::read_to_string(link)?);
            }
            ["listener"] => {
                let mut allow = [libc::sock_filter {
                    code: libc::BPF_RET as u16,
                    jt: 0,
                    jf: 0,
                    k: libc::SECCOMP_RET_ALLOW,
                }];
                let program = libc::sock_fprog { len: 1, filter: allow.as_mut_ptr() };
                let (mode, flags) =
                    (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
                rustix::thread::set_no_new_privs(true)?;
                // SAFETY: the kernel only reads the program.
                check(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) })?;
            }
            ["fast-open", port] => {
                let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
                let server = SocketAddrV4::new(Ipv4Addr::LOCALHOST, number(port)? as u16);
                let flags = SendFlags::from_bits_retain(libc::MSG_FASTOPEN as u32);
                net::sendto(socket, b"x", flags, &server)?;
            }
            ["abstract", name] => {
                UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
            }
            ["serve"] => drop(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?),
            ["shared-memory"] => {
                // SAFETY: the record may be null when an object is removed.
                check(unsafe {
                    libc::shmctl(
                        libc::shmget(libc::IPC_PRIVATE, 1, 0o600),
                        libc::IPC_RMID,
                        null_mut(),
                    )
                })?;
            }
            ["undumpable"] => {
                rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
                File::create("made-undumpable")?;
            }
            ["terminal", "reopen"] => {
                let terminal = own_terminal()?;
                File::open(std::fs::read_link(format!("/proc/self/fd/{terminal}"))?)?;
                // Only a process's controlling terminal answers this.
                rustix::termios::tcgetpgrp(File::open("/dev/tty")?)?;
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

    /// Opens a path that another thread keeps changing. Succeeds if that ever reads `secret`.
    fn race_to_read(open: &str, hidden: &str) -> Result<()> {
        let path = [const { AtomicU8::new(0) }; 64];
        let is_done = AtomicBool::new(false);
        let has_read = std::thread::scope(|scope| {
            scope.spawn(|| {
                for next in [open, hidden].iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
                    let bytes = next.bytes().take(path.len() - 1).chain([0]);
                    path.iter().zip(bytes).for_each(|(cell, byte)| cell.store(byte, Relaxed));
                }
            });
            let start = Instant::now();
            let has_read =
                (0..).take_while(|_| start.elapsed() < Duration::from_secs(2)).any(|_| {
                    let mut start = [0_u8; 6];
                    // SAFETY: the path's last byte stays 0, and the read fits the buffer.
                    unsafe {
                        let file = libc::open(path.as_ptr().cast(), libc::O_RDONLY);
                        libc::read(file, start.as_mut_ptr().cast(), start.len());
                        libc::close(file);
                    }
                    start == *b"secret"
                });
            is_done.store(true, Relaxed);
            has_read
        });
        if has_read { Ok(()) } else { Err(Error::other("never read")) }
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
