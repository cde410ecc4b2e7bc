//! Moves bytes both ways until both sides have finished.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;

use crate::client::Client;

const BUFFER_BYTES: usize = 32 << 10;

pub(crate) fn run(mut client: Client, mut upstream: &TcpStream) -> io::Result<()> {
    client.get_mut().lift_deadline()?;
    // A client needn't wait for the reply before it sends.
    upstream.write_all(client.buffer())?;
    let client = client.into_inner().stream;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || one_way(client, upstream))?;
        one_way(upstream, client);
        Ok(())
    })
}

/// An end of input is passed on as a half-close; a failure ends the other direction too.
fn one_way(source: &TcpStream, sink: &TcpStream) {
    if copy(source, sink).and_then(|()| sink.shutdown(Shutdown::Write)).is_err() {
        abort(source, sink);
    }
}

/// Wakes whichever thread is blocked on either socket.
pub(crate) fn abort(one: &TcpStream, other: &TcpStream) {
    _ = one.shutdown(Shutdown::Both);
    _ = other.shutdown(Shutdown::Both);
}

pub(crate) fn copy(mut source: &TcpStream, mut sink: &TcpStream) -> io::Result<()> {
    let mut buffer = [0; BUFFER_BYTES];
    loop {
        let count = match source.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        sink.write_all(buffer.get(..count).unwrap_or_default())?;
        // Only a bulk transfer is worth a pipe's two descriptors; with none to spare, copying goes on.
        #[cfg(target_os = "linux")]
        if count == BUFFER_BYTES
            && let Ok(pipe) = io::pipe()
        {
            return splice(source, pipe, sink);
        }
    }
}

#[cfg(target_os = "linux")]
fn splice(
    source: &TcpStream,
    (outlet, inlet): (io::PipeReader, io::PipeWriter),
    sink: &TcpStream,
) -> io::Result<()> {
    use rustix::io::retry_on_intr;
    use rustix::pipe::{self, SpliceFlags};

    const PIPE_BYTES: usize = 256 << 10;
    // Past the user's quota the pipe keeps its size, which is only slower.
    _ = pipe::fcntl_setpipe_size(&inlet, PIPE_BYTES);
    loop {
        let mut held = retry_on_intr(|| {
            pipe::splice(source, None, &inlet, None, PIPE_BYTES, SpliceFlags::MOVE)
        })?;
        if held == 0 {
            return Ok(());
        }
        while held > 0 {
            held -=
                retry_on_intr(|| pipe::splice(&outlet, None, sink, None, held, SpliceFlags::MOVE))?;
        }
    }
}
