//! Reads an HTTP request and works out what it asks for.

use std::io::{self, Write};
use std::net::TcpStream;

use crate::body::Framing;
use crate::client::{Client, hang_up};
use crate::destination::Destination;
use crate::refusal::Refusal;
use crate::{Gate, connector, forward, head, tunnel};

const DEFAULT_PORT: u16 = 80;

enum Action {
    Tunnel,
    /// The head to send, and how its body ends.
    Forward(Vec<u8>, Framing),
}

pub(crate) fn serve(mut client: Client, gate: &dyn Gate) -> io::Result<()> {
    let mut stream = client.get_ref().stream;
    let opened = read_request(&mut client)
        .and_then(|(destination, action)| Ok((connector::connect(&destination, gate)?, action)));
    match opened {
        Ok((upstream, Action::Tunnel)) => {
            stream.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            tunnel::run(client, &upstream)
        }
        Ok((upstream, Action::Forward(head, framing))) => {
            forward::run(client, &upstream, &head, framing)
        }
        Err(refusal) => refuse(stream, &refusal, gate),
    }
}

fn read_request(client: &mut Client) -> Result<(Destination, Action), Refusal> {
    let text = head::read(client)?;
    let mut headers = [httparse::EMPTY_HEADER; head::MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let (method, target, version) =
        match (request.parse(&text), request.method, request.path, request.version) {
            (Ok(status), Some(method), Some(target), Some(version)) if status.is_complete() => {
                (method, target, version)
            }
            (Err(httparse::Error::TooManyHeaders), ..) => return Err(Refusal::TooLarge),
            _ => return Err(Refusal::Malformed("it is not HTTP/1")),
        };
    if method == "CONNECT" {
        return Ok((Destination::from_authority(target, None)?, Action::Tunnel));
    }
    let (authority, path) = split_url(target)
        .ok_or(Refusal::Unsupported("only CONNECT and http:// URLs are proxied"))?;
    let destination = Destination::from_authority(authority, Some(DEFAULT_PORT))?;
    let host = if destination.port == DEFAULT_PORT {
        destination.host.to_string()
    } else {
        destination.to_string()
    };
    let root = match (method, path) {
        ("OPTIONS", "") => "*",
        _ if path.starts_with('/') => "",
        _ => "/",
    };
    let start = format!("{method} {root}{path} HTTP/1.{version}\r\nHost: {host}\r\n");
    Ok((
        destination,
        Action::Forward(head::rewrite(start, request.headers), Framing::of(&request)?),
    ))
}

/// Splits by hand, because a URL parser would respell the path, and servers sign and route by its bytes.
fn split_url(url: &str) -> Option<(&str, &str)> {
    let (_, rest) =
        url.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("http"))?;
    rest.split_at_checked(rest.find(['/', '?']).unwrap_or(rest.len()))
}

pub(crate) fn refuse(stream: &TcpStream, refusal: &Refusal, gate: &dyn Gate) -> io::Result<()> {
    refusal.report(gate);
    write_refusal(stream, refusal)?;
    hang_up(stream)
}

pub(crate) fn write_refusal(stream: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    let status = match refusal {
        Refusal::Malformed(_) => "400 Bad Request",
        Refusal::NotAdmitted(_) | Refusal::NotPublic(..) => "403 Forbidden",
        Refusal::TimedOut => "408 Request Timeout",
        Refusal::TooLarge => "431 Request Header Fields Too Large",
        Refusal::Unsupported(_) | Refusal::UnknownAddressType => "501 Not Implemented",
        Refusal::Unreachable(..) => "502 Bad Gateway",
        Refusal::Busy => "503 Service Unavailable",
    };
    write_error(stream, status, &refusal.to_string())
}

pub(crate) fn write_error(mut stream: &TcpStream, status: &str, reason: &str) -> io::Result<()> {
    let body = format!("pinfold: {reason}\n");
    let headers = format!(
        "Content-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\nConnection: close",
        body.len()
    );
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
}
