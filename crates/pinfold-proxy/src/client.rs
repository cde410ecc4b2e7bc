//! Reading from a client under one deadline, which a trickle of bytes doesn't extend.

use std::io::{self, Read};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

/// How long a client has to take a last reply and hang up.
pub(crate) const LINGER: Duration = Duration::from_secs(1);

pub(crate) type Client<'a> = io::BufReader<Timed<'a>>;

pub(crate) struct Timed<'a> {
    pub stream: &'a TcpStream,
    deadline: Option<Instant>,
}

impl<'a> Timed<'a> {
    pub fn new(stream: &'a TcpStream, allowed: Duration) -> Self {
        Self { stream, deadline: Some(Instant::now() + allowed) }
    }

    pub fn lift_deadline(&mut self) -> io::Result<()> {
        self.deadline = None;
        self.stream.set_read_timeout(None)
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(deadline) = self.deadline {
            let left =
                deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
            self.stream.set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        }
        self.stream.read(buffer)
    }
}

/// Closing with input unread resets the connection, which can destroy the reply on its way.
pub(crate) fn hang_up(stream: &TcpStream) -> io::Result<()> {
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut Timed::new(stream, LINGER), &mut io::sink()).map(drop)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use super::*;
    use crate::refusal::Refusal;

    #[test]
    fn a_trickle_does_not_extend_the_deadline() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut sender = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        std::thread::spawn(move || {
            while sender.write_all(b"x").is_ok() {
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        let (stream, _) = listener.accept().unwrap();
        let error =
            Timed::new(&stream, Duration::from_millis(50)).read_exact(&mut [0; 1000]).unwrap_err();
        assert!(matches!(error.into(), Refusal::TimedOut));
    }
}
