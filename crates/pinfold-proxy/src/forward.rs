//! Carries one plain HTTP exchange and then closes, so every request passes the gate on a connection of its own.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc;
use std::thread;

use crate::body::Framing;
use crate::client::{Client, LINGER};
use crate::{head, http, tunnel};

pub(crate) fn run(
    mut client: Client,
    mut upstream: &TcpStream,
    head: &[u8],
    framing: Framing,
) -> io::Result<()> {
    let stream = client.get_ref().stream;
    client.get_mut().lift_deadline()?;
    upstream.write_all(head)?;
    thread::scope(|scope| {
        let (uploading, upload_ended) = mpsc::channel::<()>();
        // The body goes up while the reply comes down: a server may answer `100 Continue`, or refuse early.
        thread::Builder::new().spawn_scoped(scope, move || {
            if framing.copy(&mut client, &mut upstream).is_ok() {
                _ = io::copy(&mut client, &mut io::sink());
            }
            _ = upstream.shutdown(Shutdown::Write);
            drop(uploading);
        })?;
        let result = relay_response(upstream, stream);
        _ = stream.shutdown(Shutdown::Write);
        _ = upload_ended.recv_timeout(LINGER);
        tunnel::abort(stream, upstream);
        result
    })
}

fn relay_response(upstream: &TcpStream, mut client: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(upstream);
    loop {
        let Some((head, is_final)) = read_response_head(&mut reader) else {
            return http::write_error(
                client,
                "502 Bad Gateway",
                "the server sent no valid HTTP response",
            );
        };
        client.write_all(&head)?;
        if is_final {
            client.write_all(reader.buffer())?;
            return tunnel::copy(upstream, client);
        }
    }
}

/// The head to pass on, and whether it is the last.
fn read_response_head(reader: &mut BufReader<&TcpStream>) -> Option<(Vec<u8>, bool)> {
    let text = head::read(reader).ok()?;
    let mut headers = [httparse::EMPTY_HEADER; head::MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    // RFC 9112, section 5.1: a proxy removes such spaces from a response, though it refuses them in a request.
    httparse::ParserConfig::default()
        .allow_spaces_after_header_name_in_responses(true)
        .parse_response(&mut response, &text)
        .ok()?;
    let code = response.code?;
    if code < 200 {
        return Some((text, false));
    }
    let start = format!("HTTP/1.{} {code} {}\r\n", response.version?, response.reason?);
    Some((head::rewrite(start, response.headers), true))
}
