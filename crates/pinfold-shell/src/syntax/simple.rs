//! Simple commands.

use super::compound::name_of;
use super::parser::{Parser, Result};
use super::word::Ending;
use super::{Command, CommandKind, Part, SyntaxError, Word};

/// Whether the program's arguments may be array assignments.
fn takes_arrays(program: &Word) -> bool {
    matches!(program.parts.as_slice(), [Part::Bare(name)]
        if matches!(name.as_str(), "alias" | "declare" | "eval" | "export" | "let" | "local" | "readonly" | "typeset"))
}

impl Parser<'_> {
    /// Reads a simple command, or a function definition, which starts like one.
    pub(super) fn simple_command(&mut self) -> Result<Command> {
        let start = self.position;
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        let mut end = start;
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.at_word() {
                break;
            } else if let Some(program) = words.first() {
                words.push(self.argument(program)?);
            } else {
                if !redirects.is_empty() {
                    self.check_word_after_redirect()?;
                }
                match self.assignment()? {
                    Some(assignment) => assignments.push(assignment),
                    None => words.push(self.program_word()?),
                }
            }
            end = self.position;
            self.skip_blanks()?;
        }
        if end == start {
            return self.invalid("missing command");
        }
        if words.len() == 1
            && assignments.is_empty()
            && redirects.is_empty()
            && self.eat_empty_brackets()
        {
            let kind = self.function_body(words.pop().map(name_of).unwrap_or_default())?;
            return Ok(Command { kind, redirects, span: self.span_from(start) });
        }
        self.position = end;
        Ok(Command {
            kind: CommandKind::Simple(assignments, words),
            redirects,
            span: self.span_from(start),
        })
    }

    fn check_word_after_redirect(&mut self) -> Result<()> {
        // Bash prints a substitution with the redirections last, and runs what it printed.
        if self.in_substitution && self.keyword().is_some() {
            return Err(SyntaxError::Limit(
                "a reserved word after a redirection inside a substitution",
            ));
        }
        self.check_subscript_is_one_word()
    }

    /// Where an assignment could stand, `name[...]` is one word whatever the brackets hold.
    fn program_word(&mut self) -> Result<Word> {
        let (start, mut parts) = (self.position, Vec::new());
        if let Some(inside) = self.name_end(start).and_then(|end| self.token_end(end, "[")) {
            self.position = inside;
            self.search_subscript()?;
            self.unquoted_range(start..self.position, &mut parts)?;
        }
        self.unquoted(&mut parts, Ending::Metacharacter)?;
        self.finish_word(start, parts)
    }

    fn argument(&mut self, program: &Word) -> Result<Word> {
        let start = self.position;
        let mut word = self.word(Ending::Metacharacter)?;
        if self.at("(") && self.is_assignment_head(start) && takes_arrays(program) {
            self.array(&mut word.parts)?;
            self.unquoted(&mut word.parts, Ending::Metacharacter)?;
            return self.finish_word(start, word.parts);
        }
        Ok(word)
    }
}
