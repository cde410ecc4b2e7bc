//! What `printf` and `echo -e` print.

use crate::{ANY, Arg, NUMBER, Value};

/// The output of `printf FORMAT ARGUMENTS...`. What isn't worked out is unknown.
pub(crate) fn format(format: &Value, mut arguments: &[&Arg]) -> Value {
    let mut output = format.derive("");
    // Unknown text may hold conversions or be several arguments, which would shift the rest.
    let mut is_sure = format.known().is_some() && arguments.iter().all(|arg| !arg.splits);
    loop {
        let before = arguments.len();
        let mut rest = format.text.as_str();
        while let Some((text, after)) = rest.split_once('%') {
            output.text.push_str(&unescape(text));
            is_sure &= !text.ends_with('\\');
            let mut chars = after
                .trim_start_matches(|char: char| char.is_ascii_digit() || "-+ #.".contains(char))
                .chars();
            let is_padded = chars.as_str().len() != after.len();
            let conversion = chars.next();
            rest = chars.as_str();
            if conversion == Some('%') && !is_padded {
                output.text.push('%');
                continue;
            }
            let argument =
                arguments.split_off_first().map(|arg| arg.value.clone()).unwrap_or_default();
            is_sure &= conversion.is_some_and(|char| "bcdfioqsuxX".contains(char))
                && !(conversion == Some('b') && argument.text.contains("\\c"));
            output.append(&argument.derive(match conversion {
                Some('s') if !is_padded => argument.text.clone(),
                Some('b') if !is_padded => unescape(&argument.text),
                Some('d' | 'i' | 'u') if !is_padded || after.starts_with('0') => NUMBER.into(),
                _ => ANY.into(),
            }));
        }
        output.text.push_str(&unescape(rest));
        if arguments.is_empty()
            || arguments.len() == before
            || output.text.len() > crate::analysis::LONGEST_VALUE
        {
            if !is_sure {
                output.doubt_from(0);
            }
            return output;
        }
    }
}

/// Decodes backslash escapes.
pub(crate) fn unescape(text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(char) = chars.next() {
        if char != '\\' {
            decoded.push(char);
            continue;
        }
        let (radix, digits) = match chars.peek() {
            Some('x') => (16, 2),
            Some('1'..='7') => (8, 3),
            // How many digits belong to one of these depends on who reads it.
            Some('0' | 'u' | 'U') => {
                chars.next();
                while chars.next_if(char::is_ascii_hexdigit).is_some() {}
                decoded.push(ANY);
                continue;
            }
            _ => {
                decoded.push(match chars.next() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some('\\') => '\\',
                    _ => ANY,
                });
                continue;
            }
        };
        chars.next_if_eq(&'x');
        let code: String =
            (0..digits).map_while(|_| chars.next_if(|digit| digit.is_digit(radix))).collect();
        decoded.push(
            u8::from_str_radix(&code, radix).ok().filter(u8::is_ascii).map_or(ANY, char::from),
        );
    }
    decoded
}
