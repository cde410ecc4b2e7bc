//! `$'...'`

use std::iter::Peekable;
use std::str::Bytes;

use super::SyntaxError;
use super::parser::{Parser, Result};

impl Parser<'_> {
    /// Reads and decodes what follows `$'`. In some brackets bash pastes the result back into the
    /// word with no quotes, so unless it `requotes`, the result must be text that means nothing.
    pub(super) fn ansi_c_quoted(&mut self, requotes: bool) -> Result<String> {
        let inside = self.take_escaped_until(b'\'', "unclosed single quote")?;
        let decoded = decode(inside);
        let live = ['$', '`', '\\', '\'', '"', '(', ')', '{', '}', '[', ']', '<', '>', '\x01'];
        if !requotes && (decoded.contains(live) || inside.contains(['$', '`'])) {
            return Err(SyntaxError::Limit("quoted text that bash would expand a second time"));
        }
        Ok(decoded)
    }
}

/// Decodes as in a UTF-8 locale. Bytes that aren't UTF-8 become U+FFFD.
fn decode(inside: &str) -> String {
    let mut decoded = Vec::with_capacity(inside.len());
    let mut bytes = inside.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if byte == b'\\' { decode_escape(&mut bytes, &mut decoded) } else { decoded.push(byte) }
    }
    let before_nul = decoded.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).into_owned()
}

fn decode_escape(bytes: &mut Peekable<Bytes>, decoded: &mut Vec<u8>) {
    if let Some(octal) = number(bytes, 8, 3) {
        return decoded.push(octal as u8);
    }
    let Some(letter) = bytes.next() else { return decoded.push(b'\\') };
    let byte = match letter {
        b'a' => Some(0x07),
        b'b' => Some(0x08),
        b'e' | b'E' => Some(0x1b),
        b'f' => Some(0x0c),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'v' => Some(0x0b),
        b'\\' | b'\'' | b'"' | b'?' => Some(letter),
        b'c' => control(bytes),
        b'x' if bytes.next_if_eq(&b'{').is_some() => {
            let value = number(bytes, 16, usize::MAX).unwrap_or(0);
            bytes.next_if_eq(&b'}');
            Some(value as u8)
        }
        b'x' => number(bytes, 16, 2).map(|value| value as u8),
        b'u' | b'U' => match number(bytes, 16, if letter == b'u' { 4 } else { 8 }) {
            // Bash has no encoding for these, and writes nothing.
            Some(0x8000_0000..) => return,
            Some(code) => {
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                return decoded.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
            None => None,
        },
        _ => None,
    };
    match byte {
        Some(byte) => decoded.push(byte),
        None => decoded.extend([b'\\', letter]),
    }
}

fn control(bytes: &mut Peekable<Bytes>) -> Option<u8> {
    let byte = bytes.next()?;
    if byte == b'\\' {
        bytes.next_if_eq(&b'\\');
    }
    Some(if byte == b'?' { 0x7f } else { byte & 0x1f })
}

fn number(bytes: &mut Peekable<Bytes>, radix: u32, max_digits: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| {
        char::from(bytes.next_if(|&byte| char::from(byte).is_digit(radix))?).to_digit(radix)
    });
    digits.take(max_digits).reduce(|value, digit| value.wrapping_mul(radix).wrapping_add(digit))
}
