//! What a person sees and answers. Text from settings and commands is shown, never interpreted.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};

/// The text with everything escaped that could move the cursor or reorder a line.
pub fn visible(text: impl Display) -> String {
    let reorders = |char: char| matches!(char, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::new();
    for char in text.to_string().chars() {
        if char.is_control() || reorders(char) {
            shown.extend(char.escape_default());
        } else {
            shown.push(char);
        }
    }
    shown
}

/// Writes one line of pinfold's own to standard error.
pub fn say(message: impl Display) {
    // With nowhere to write, there is nobody to tell.
    let _ = io::stderr().write_all(format!("pinfold: {}\n", visible(message)).as_bytes());
}

/// Asks a yes-or-no question. Returns `None` if nobody is at a terminal.
///
/// The answer comes from the terminal itself, so piped input stays the command's and can't say yes.
pub fn confirm(lines: &[String], question: &str) -> Option<bool> {
    let mut terminal = io::stderr()
        .is_terminal()
        .then(|| File::options().read(true).write(true).open("/dev/tty"))?
        .ok()?;
    let text: String = lines.iter().map(|line| visible(line) + "\n").collect();
    write!(terminal, "{text}{question} [y/N] ").ok()?;
    // Byte by byte, so that what is typed after the answer is left for the command.
    let mut answer = Vec::new();
    let mut byte = [0];
    while terminal.read(&mut byte).ok()? == 1 && !matches!(byte, [b'\n' | b'\r']) {
        answer.extend(byte);
    }
    Some(matches!(answer.trim_ascii().to_ascii_lowercase().as_slice(), b"y" | b"yes"))
}
