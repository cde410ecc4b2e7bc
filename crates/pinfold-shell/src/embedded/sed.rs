//! Finds the commands of a sed script that reach beyond its input: `r`, `w` and `e`.

use std::iter::Peekable;
use std::str::Chars;

use super::ScriptEffects;

type Text<'a> = Peekable<Chars<'a>>;

pub(crate) fn effects(script: &str) -> ScriptEffects {
    let mut effects = ScriptEffects::default();
    effects.opaque = read(&mut script.chars().peekable(), &mut effects).is_none();
    effects
}

/// Returns `None` at anything that runs a command or isn't understood.
fn read(text: &mut Text, effects: &mut ScriptEffects) -> Option<()> {
    while let Some(command) = text.next() {
        match command {
            '/' => regex(text, '/')?,
            '\\' => text.next().and_then(|delimiter| regex(text, delimiter))?,
            's' => substitution(text, effects)?,
            'y' => {
                let delimiter = text.next()?;
                plain(text, delimiter)?;
                plain(text, delimiter)?;
            }
            'r' | 'R' => effects.reads.push(line(text)),
            'w' | 'W' => effects.writes.push(line(text)),
            'a' | 'i' | 'c' => while is_continued(&line(text)) {},
            '#' => drop(line(text)),
            ':' | 'b' | 't' | 'T' => label(text)?,
            crate::NUMBER => {}
            _ if command.is_ascii_digit()
                || " \t\n;,$!~+{}=IMdDgGhHlnNpPqQxzF".contains(command) => {}
            _ => return None,
        }
    }
    Some(())
}

/// Skips a label. Where one ends differs between seds, so only a plain one is understood.
fn label(text: &mut Text) -> Option<()> {
    while text.next_if(|char| " \t".contains(*char)).is_some() {}
    while text.next_if(|char| char.is_ascii_alphanumeric() || "_-.".contains(*char)).is_some() {}
    while text.next_if(|char| " \t".contains(*char)).is_some() {}
    // To BSD's the rest of the line is label too, so a backslash there continues nothing.
    let is_continued = text.clone().take_while(|char| *char != '\n').last() == Some('\\');
    (!is_continued && text.peek().is_none_or(|char| ";\n}".contains(*char))).then_some(())
}

fn substitution(text: &mut Text, effects: &mut ScriptEffects) -> Option<()> {
    let delimiter = text.next()?;
    regex(text, delimiter)?;
    plain(text, delimiter)?;
    while text.next_if(|flag| flag.is_ascii_digit() || "gpiImM \t".contains(*flag)).is_some() {}
    match text.next() {
        Some('w') => effects.writes.push(line(text)),
        None | Some(';' | '\n' | '}') => {}
        Some(_) => return None,
    }
    Some(())
}

/// Skips a regular expression, in whose brackets the delimiter is an ordinary character.
fn regex(text: &mut Text, delimiter: char) -> Option<()> {
    loop {
        match text.next()? {
            char if char == delimiter => return Some(()),
            '\n' => return None,
            '\\' => drop(text.next()),
            '[' => {
                text.next_if_eq(&'^');
                text.next_if_eq(&']');
                loop {
                    match text.next()? {
                        ']' => break,
                        '\n' => return None,
                        '[' => {
                            if let Some(kind) = text.next_if(|char| ":.=".contains(*char)) {
                                while text.next_if(char::is_ascii_alphabetic).is_some() {}
                                text.next_if_eq(&kind).and(text.next_if_eq(&']'))?;
                            }
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

fn plain(text: &mut Text, delimiter: char) -> Option<()> {
    loop {
        match text.next()? {
            char if char == delimiter => return Some(()),
            '\n' => return None,
            '\\' => drop(text.next()),
            _ => {}
        }
    }
}

fn line(text: &mut Text) -> String {
    text.take_while(|char| *char != '\n').collect::<String>().trim_start().to_owned()
}

fn is_continued(line: &str) -> bool {
    (line.len() - line.trim_end_matches('\\').len()) % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::effects;

    #[test]
    fn ordinary_scripts_do_nothing_else() {
        for script in
            ["1,5p", "/we/,$d", "s/a/e/g;s|w|/|", "s/[/]w/x/", ":a;N;$!ba", "2a\\\nw x", "y/ew/we/"]
        {
            assert_eq!(effects(script), super::ScriptEffects::default(), "{script}");
        }
    }

    #[test]
    fn files_and_commands_are_found() {
        assert_eq!(effects("s/a/b/gw out; x").writes, ["out; x"]);
        assert_eq!(effects("/x/{r /etc/hosts\n}").reads, ["/etc/hosts"]);
        assert_eq!(effects("a x\\\\\nw out").writes, ["out"]);
        for script in [
            "1e make",
            "s/a/b/e",
            "s/a/b/ e",
            "s/a/b",
            "b x;e make",
            ":a$a;e make",
            "b a#;e make",
            ":a;a\\\nw x",
            "/[[.].]/a]/e make",
        ] {
            assert!(effects(script).opaque, "{script}");
        }
    }
}
