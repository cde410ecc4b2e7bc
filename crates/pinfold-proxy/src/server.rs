//! Accepts connections and gives each a thread.

use std::io::{self, BufRead};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::client::{Client, Timed};
use crate::refusal::Refusal;
use crate::{Gate, http, socks};

/// Each holds two descriptors, and a process often has only 1,024.
const MAX_CONNECTIONS: usize = 256;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Serves `listener` until it is shut down. Outgoing connections are made from the caller's network namespace.
///
/// `SIGPIPE` must be ignored, as it is by default in a Rust program: `splice` has no flag to suppress it.
pub fn serve(listener: TcpListener, gate: Arc<dyn Gate>) {
    if let Err(error) = listener.set_nonblocking(false) {
        return gate.refused(&format!("the proxy cannot listen: {error}"));
    }
    // Every connection holds a clone, so the count of clones is the count of connections.
    let slots = Arc::new(());
    for accepted in listener.incoming() {
        match accepted {
            Ok(stream) if Arc::strong_count(&slots) > MAX_CONNECTIONS => turn_away(&stream, &*gate),
            Ok(stream) => start(stream, &gate, Arc::clone(&slots)),
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            // Out of descriptors or memory, which passes as connections end.
            Err(_) => thread::sleep(ACCEPT_RETRY_PAUSE),
        }
    }
}

fn start(stream: TcpStream, gate: &Arc<dyn Gate>, slot: Arc<()>) {
    let thread_gate = Arc::clone(gate);
    let started = thread::Builder::new().spawn(move || {
        // An error means that a peer has gone, so there is nobody left to tell.
        _ = handle(&stream, &*thread_gate);
        drop(slot);
    });
    if started.is_err() {
        Refusal::Busy.report(&**gate);
    }
}

/// Answers without waiting to learn the protocol: a SOCKS client sees a failed handshake.
fn turn_away(stream: &TcpStream, gate: &dyn Gate) {
    Refusal::Busy.report(gate);
    _ = http::write_refusal(stream, &Refusal::Busy);
}

fn handle(stream: &TcpStream, gate: &dyn Gate) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut client = Client::new(Timed::new(stream, HANDSHAKE_TIMEOUT));
    match client.fill_buf()?.first() {
        None => Ok(()),
        Some(&socks::VERSION) => socks::serve(client, gate),
        Some(first) if first.is_ascii_alphabetic() => http::serve(client, gate),
        Some(_) => http::refuse(
            stream,
            &Refusal::Unsupported("the proxy speaks only HTTP/1 and SOCKS5"),
            gate,
        ),
    }
}
