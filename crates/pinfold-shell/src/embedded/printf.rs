//! What `printf` and `echo -e` print.

use crate::{ANY, Arg, NUMBER, Value};

/// The output of `printf FORMAT ARGUMENTS...`. What isn't worked out is unknown.
pub(crate) fn format(format: &Value, mut arguments: &[&Arg]) -> Value {
    let mut output = format.derive("");
    let template = unescape(&format.text);
    loop {
        let before = arguments.len();
        let mut chars = template.chars().peekable();
        while let Some(char) = chars.next() {
            if char != '%' || chars.next_if_eq(&'%').is_some() {
                output.text.push(char);
                continue;
            }
            let is_padded = chars.peek().is_some_and(|char| !char.is_alphabetic());
            let conversion = chars.find(|char| char.is_alphabetic());
            let argument =
                arguments.split_off_first().map(|arg| arg.value.clone()).unwrap_or_default();
            output.append(&argument.derive(match conversion {
                Some('s') if !is_padded => argument.text.clone(),
                Some('b') if !is_padded => unescape(&argument.text),
                Some('d' | 'i' | 'u') => NUMBER.into(),
                _ => ANY.into(),
            }));
        }
        if arguments.is_empty()
            || arguments.len() == before
            || output.text.len() > crate::analysis::LONGEST_VALUE
        {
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
