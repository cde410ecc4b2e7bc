//! Tells awk programs that only turn input into output from those that may do more.

use std::str::Chars;

use super::ScriptEffects;

/// With one of these a program can run commands, read other files or print the environment.
const REACHING: &[&str] =
    &["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "PROCINFO", "extension"];

/// After one of these, awks disagree on whether `/` divides or starts a regular expression.
const KEYWORDS: &str = "BEGIN BEGINFILE END ENDFILE break case continue default delete do else exit \
    in length next nextfile return";

/// What a `/` would mean at this point.
#[derive(Clone, Copy, PartialEq)]
enum Slash {
    Divides,
    StartsRegex,
    Either,
}

pub(crate) fn effects(program: &str) -> ScriptEffects {
    let mut effects = ScriptEffects::default();
    let is_understood = read(program, &mut effects).is_some();
    effects.opaque |= !is_understood;
    effects
}

/// In a `print`, a `>` outside brackets writes a file; anywhere, a lone `|` starts a command.
fn read(program: &str, effects: &mut ScriptEffects) -> Option<()> {
    let is_in_word =
        |char: char| char.is_ascii_alphanumeric() || char == '_' || char == crate::NUMBER;
    let mut rest = program.chars();
    let (mut slash, mut last_word) = (Slash::StartsRegex, "");
    // What a `/` means after each open bracket closes, and how many were open at the `print`.
    let (mut brackets, mut print) = (Vec::new(), None);
    loop {
        let here = rest.as_str();
        let Some(char) = rest.next() else { return Some(()) };
        slash = match char {
            ' ' | '\t' | '\r' => continue,
            _ if is_in_word(char) => {
                let (word, after) =
                    here.split_at(here.find(|char| !is_in_word(char)).unwrap_or(here.len()));
                (rest, last_word) = (after.chars(), word);
                // A name may follow a number with no space between.
                let is_number = !char.is_ascii_alphabetic() && char != '_';
                if is_number && word.matches(|char: char| char.is_ascii_alphabetic()).count() > 1 {
                    return None;
                }
                effects.opaque |= REACHING.contains(&word);
                slash = if matches!(word, "print" | "printf") {
                    print = Some(brackets.len());
                    Slash::StartsRegex
                } else if KEYWORDS.split(' ').any(|keyword| keyword == word) {
                    Slash::Either
                } else {
                    Slash::Divides
                };
                continue;
            }
            '"' => literal(&mut rest, '"').map(|_| Slash::Divides)?,
            '/' if slash == Slash::StartsRegex => {
                literal(&mut rest, '/').filter(|inside| closes_brackets(inside))?;
                Slash::Either
            }
            '/' if slash == Slash::Either || here.starts_with("/=") => {
                if rest.clone().take_while(|char| *char != '\n').any(|char| char == '/') {
                    let reaches = REACHING.iter().any(|word| here.contains(word));
                    return (!reaches && !here.contains(['>', '|', '@', '\\'])).then_some(());
                }
                Slash::StartsRegex
            }
            '#' => {
                rest.find(|char| *char == '\n');
                Slash::StartsRegex
            }
            '|' if rest.next() != Some('|') => return None,
            '>' if print.is_some_and(|depth| brackets.len() <= depth) => {
                effects.writes.extend(
                    Some(target(&mut rest)?)
                        .filter(|file| !["/dev/stdout", "/dev/stderr"].contains(&file.as_str())),
                );
                print = None;
                Slash::StartsRegex
            }
            '(' => {
                let is_condition = matches!(last_word, "if" | "while" | "for" | "switch");
                brackets.push(if is_condition { Slash::Either } else { Slash::Divides });
                Slash::StartsRegex
            }
            ')' => brackets.pop()?,
            ']' | '.' => Slash::Divides,
            ';' | '}' => {
                print = None;
                Slash::StartsRegex
            }
            '+' | '-' | '$' => Slash::Either,
            _ if "\n{[,!~&|=<>*/%^?:".contains(char) => Slash::StartsRegex,
            _ => return None,
        };
        last_word = "";
    }
}

/// The file after a `>`, if it is one plain string.
fn target(rest: &mut Chars) -> Option<String> {
    let text = rest.as_str();
    *rest =
        text.strip_prefix('>').unwrap_or(text).trim_start_matches(' ').strip_prefix('"')?.chars();
    let file = literal(rest, '"')?;
    let ends = rest.as_str().trim_start_matches(' ').starts_with([';', '}', '\n']);
    // gawk opens a connection for `/inet/...`.
    (ends && !file.contains('\\') && !file.starts_with("/inet")).then(|| file.to_owned())
}

/// The text up to `end`, which must come on the same line.
fn literal<'a>(rest: &mut Chars<'a>, end: char) -> Option<&'a str> {
    let text = rest.as_str();
    loop {
        match rest.next()? {
            char if char == end => return text.get(..text.len() - rest.as_str().len() - 1),
            '\n' => return None,
            '\\' => drop(rest.next()),
            _ => {}
        }
    }
}

/// Whether each bracket expression ends plainly. In an open one, some awks read on past a `/`.
fn closes_brackets(regex: &str) -> bool {
    let mut chars = regex.chars().peekable();
    let mut is_open = false;
    while let Some(char) = chars.next() {
        match char {
            '\\' => drop(chars.next()),
            '[' if is_open => {
                let is_class = chars.next_if_eq(&':').is_some();
                while chars.next_if(char::is_ascii_alphabetic).is_some() {}
                if !is_class || chars.next() != Some(':') || chars.next() != Some(']') {
                    return false;
                }
            }
            '[' => {
                chars.next_if_eq(&'^');
                chars.next_if_eq(&']');
                is_open = true;
            }
            ']' => is_open = false,
            _ => {}
        }
    }
    !is_open
}

#[cfg(test)]
mod tests {
    use super::effects;

    #[test]
    fn a_literal_target_is_a_write() {
        let found = effects(r#"{print > "a"; printf("x") >> "b"; print > "/dev/stderr"}"#);
        assert_eq!((found.writes, found.opaque), (vec!["a".to_owned(), "b".to_owned()], false));
    }

    #[test]
    fn only_reaching_programs_are_opaque() {
        for program in [
            "{print $1}",
            r#"/filesystem/ {print "system", subsystem, $1 / 2} # getline"#,
            "/[]a][[:digit:]]/ {print ($1 + $2) / 2 / 3}",
            "NR>1 {s+=$2} END {print s/NR}",
            r#"/a|b/ || $2>3 {print "a>b|c", ($1>2)}"#,
        ] {
            assert!(!effects(program).opaque, "{program}");
        }
        for program in [
            r#"{print > "f" x}"#,
            r#"/[]/]"/; {print "make" | "sh"} #""#,
            r#"/[^]/]"/; {system("make")} #""#,
            r#"{x = 1system("make")}"#,
            r#"{print | "sh"}"#,
            r#"BEGIN {system("make")}"#,
            r#"{print a /1> f; x=1/ 2}"#,
            r#"{if (x) /"/; print > "f" #"}"#,
            "@load \"x\"",
        ] {
            assert!(effects(program).opaque, "{program}");
        }
    }
}
