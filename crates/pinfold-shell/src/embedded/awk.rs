//! Tells awk programs that only turn input into output from those that may do more.

use super::ScriptEffects;

/// With one of these a program can run commands, read other files or print the environment.
const REACHING: &[&str] =
    &["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "PROCINFO", "extension"];

pub(crate) fn effects(program: &str) -> ScriptEffects {
    let is_plain = !REACHING.iter().any(|word| program.contains(word))
        && has_no_redirection(program).is_some();
    ScriptEffects { opaque: !is_plain, ..ScriptEffects::default() }
}

/// In a `print`, a `>` outside brackets writes a file; anywhere, a lone `|` starts a command.
fn has_no_redirection(program: &str) -> Option<()> {
    let mut rest = program.chars();
    let (mut in_print, mut brackets, mut previous) = (false, 0_usize, ';');
    loop {
        let here = rest.as_str();
        let Some(char) = rest.next() else { return Some(()) };
        match char {
            '"' => drop(skip_literal(&mut rest, '"')?),
            '/' => {
                // Division and a regular expression are told apart only where it is certain. Elsewhere
                // the text is read as code, which is safe unless it holds what would end a statement.
                let mut ahead = rest.clone();
                let inside = skip_literal(&mut ahead, '/');
                if "(,;{}!~&|\n=".contains(previous) {
                    inside.filter(|inside| {
                        inside.matches('[').count() <= inside.matches(']').count()
                    })?;
                    rest = ahead;
                } else if inside.is_some() && rest.as_str().contains(['>', '|']) {
                    return None;
                }
            }
            '#' => drop(rest.find(|char| *char == '\n')),
            '@' | '\\' => return None,
            '|' if rest.next() != Some('|') => return None,
            '>' if in_print && brackets == 0 => return None,
            '(' => brackets += 1,
            ')' => brackets = brackets.saturating_sub(1),
            ';' | '}' => in_print = false,
            'p' if here.starts_with("print") && !in_print => (in_print, brackets) = (true, 0),
            _ => {}
        }
        if char != ' ' && char != '\t' {
            previous = char;
        }
    }
}

fn skip_literal(rest: &mut std::str::Chars, end: char) -> Option<String> {
    let mut inside = String::new();
    loop {
        match rest.next()? {
            char if char == end => return Some(inside),
            '\\' => drop(rest.next()),
            char => inside.push(char),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::effects;

    #[test]
    fn only_reaching_programs_are_opaque() {
        for program in [
            "{print $1}",
            "NR>1 {s+=$2} END {print s/NR}",
            r#"/a|b/ || $2>3 {print "a>b|c", ($1>2)}"#,
        ] {
            assert!(!effects(program).opaque, "{program}");
        }
        for program in [
            r#"{print > "f"}"#,
            r#"{print | "sh"}"#,
            r#"BEGIN {system("make")}"#,
            r#"{print a /1> "f"; x=1/ 2}"#,
            r#"{if (x) /"/; print > "f" #"}"#,
            "@load \"x\"",
        ] {
            assert!(effects(program).opaque, "{program}");
        }
    }
}
