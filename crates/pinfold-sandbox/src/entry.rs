//! A program's way in, without the part of Rust's runtime that reads `/proc/self/maps`.
//!
//! That part only words the message for a stack overflow, and costs a twentieth of a confined start.

/// Defines the program's entry from a `fn() -> u8` that returns its exit code.
///
/// The crate must start with
/// `#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]`.
/// Only glibc gives Rust its arguments without the runtime, so elsewhere this is a plain `main`.
#[macro_export]
macro_rules! entry_point {
    ($start:path) => {
        #[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
        #[allow(unsafe_code, reason = "the C library calls this by its name")]
        // SAFETY: with `no_main`, nothing else has this name.
        #[unsafe(no_mangle)]
        extern "C" fn main() -> ::std::ffi::c_int {
            $crate::enter($start)
        }

        #[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
        fn main() -> ::std::process::ExitCode {
            $start().into()
        }
    };
}

/// Does what a program needs of Rust's runtime, around `start`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[doc(hidden)]
pub fn enter(start: fn() -> u8) -> i32 {
    // A file that is opened later must not take the place of a closed standard stream.
    for stream in 0..3 {
        // SAFETY: the first call takes no pointer, and the second a C string.
        if unsafe {
            libc::fcntl(stream, libc::F_GETFD) < 0
                && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0
        } {
            std::process::abort();
        }
    }
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    crate::Exit::Code(start().into()).pass_on()
}
