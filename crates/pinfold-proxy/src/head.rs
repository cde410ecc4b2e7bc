//! The heads of HTTP messages.

use std::io::{self, BufRead, Read};

use httparse::Header;

pub(crate) const MAX_HEADERS: usize = 256;
const MAX_BYTES: usize = 64 << 10;

/// Headers that speak of one connection, and so stop here.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

/// Appends one line, as long as `text` stays within the limit on heads.
pub(crate) fn read_line(source: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<()> {
    let count = source.take(MAX_BYTES.saturating_sub(text.len()) as u64).read_until(b'\n', text)?;
    if count > 0 && text.ends_with(b"\n") {
        return Ok(());
    }
    Err(if text.len() >= MAX_BYTES {
        io::ErrorKind::QuotaExceeded
    } else {
        io::ErrorKind::UnexpectedEof
    }
    .into())
}

/// Reads up to and including the blank line.
pub(crate) fn read(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        read_line(source, &mut head)?;
    }
    Ok(head)
}

pub(crate) fn values<'a>(headers: &'a [Header], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .map(|header| header.value)
}

/// Builds the head to pass on: `start`, then the end-to-end headers but for `Host`, then `Connection: close`.
pub(crate) fn rewrite(start: String, headers: &[Header]) -> Vec<u8> {
    let options = values(headers, "connection").flat_map(|value| value.split(|&byte| byte == b','));
    let named: Vec<&[u8]> = options.map(<[u8]>::trim_ascii).collect();
    let mut head = start.into_bytes();
    for header in headers {
        let is = |name: &str| header.name.eq_ignore_ascii_case(name);
        // Without its framing, a body would be read as another request.
        let frames = is("content-length") || is("transfer-encoding");
        let is_named = named.iter().any(|name| name.eq_ignore_ascii_case(header.name.as_bytes()));
        if frames || !(is_named || is("host") || HOP_BY_HOP.into_iter().any(is)) {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"Connection: close\r\n\r\n");
    head
}
