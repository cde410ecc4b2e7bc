//! Passes on exactly one request's body, so that nothing after it reaches the server.

use std::io::{self, BufRead, Read, Write};

use httparse::{Header, Status};

use crate::head;
use crate::refusal::Refusal;

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Length(u64),
    Chunked,
}

impl Framing {
    /// Refuses any framing that a server might read differently.
    pub fn of(request: &httparse::Request) -> Result<Self, Refusal> {
        let headers: &[Header] = request.headers;
        let lengths: Vec<_> = head::values(headers, "content-length").collect();
        let codings: Vec<_> = head::values(headers, "transfer-encoding").collect();
        let framing = match (lengths.as_slice(), codings.as_slice()) {
            ([], []) => Some(Self::Length(0)),
            ([length], []) if length.iter().all(u8::is_ascii_digit) => {
                String::from_utf8_lossy(length).parse().ok().map(Self::Length)
            }
            ([], [coding])
                if coding.eq_ignore_ascii_case(b"chunked") && request.version == Some(1) =>
            {
                Some(Self::Chunked)
            }
            _ => None,
        };
        framing.ok_or(Refusal::Malformed("the length of its body is unclear"))
    }

    pub fn copy(self, source: &mut impl BufRead, sink: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Length(length) => copy_exactly(length, source, sink),
            Self::Chunked => copy_chunks(source, sink),
        }
    }
}

fn copy_exactly(length: u64, source: &mut impl BufRead, sink: &mut impl Write) -> io::Result<()> {
    if io::copy(&mut source.take(length), sink)? == length {
        Ok(())
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Writes the framing afresh, without chunk extensions or trailers.
fn copy_chunks(source: &mut impl BufRead, sink: &mut impl Write) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        head::read_line(source, &mut line)?;
        let Ok(Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        if size == 0 {
            return sink.write_all(b"0\r\n\r\n");
        }
        sink.write_all(format!("{size:x}\r\n").as_bytes())?;
        copy_exactly(size, source, sink)?;
        let mut ending = [0; 2];
        source.read_exact(&mut ending)?;
        if ending != *b"\r\n" {
            return Err(io::ErrorKind::InvalidData.into());
        }
        sink.write_all(&ending)?;
    }
}
