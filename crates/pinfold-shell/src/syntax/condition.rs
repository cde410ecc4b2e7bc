//! `[[ ... ]]`

use super::parser::{Parser, Result};
use super::word::Ending;
use super::{Part, Word};

const UNARY_LETTERS: &str = "abcdefghknoprstuvwxzGLNORS";
const BINARY_OPERATORS: [&str; 13] =
    ["=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

fn operator_word(operator: &str) -> Word {
    Word { parts: vec![Part::Bare(operator.to_owned())], written: operator.to_owned() }
}

fn is_unary_operator(word: &Word) -> bool {
    let [Part::Bare(text)] = word.parts.as_slice() else { return false };
    text.strip_prefix('-').is_some_and(|letter| letter.len() == 1 && UNARY_LETTERS.contains(letter))
}

impl Parser<'_> {
    /// Reads what follows `[[`.
    pub(super) fn condition(&mut self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        self.terms(&mut words)?;
        self.expect_word("]]", "missing `]]`")?;
        Ok(words)
    }

    fn terms(&mut self, words: &mut Vec<Word>) -> Result<()> {
        loop {
            self.term(words)?;
            self.skip_lines()?;
            let Some(connector) = ["&&", "||"].into_iter().find(|connector| self.eat(connector))
            else {
                return Ok(());
            };
            words.push(operator_word(connector));
        }
    }

    fn term(&mut self, words: &mut Vec<Word>) -> Result<()> {
        self.skip_lines()?;
        while self.eat_word("!") {
            self.charge(256)?;
            words.push(operator_word("!"));
            self.check_negated_group()?;
            self.skip_lines()?;
        }
        if !self.eat("(") {
            return self.comparison(words);
        }
        words.push(operator_word("("));
        self.nested(|parser| parser.terms(words))?;
        words.push(operator_word(")"));
        if self.eat(")") { Ok(()) } else { self.invalid("missing `)` in a condition") }
    }

    fn comparison(&mut self, words: &mut Vec<Word>) -> Result<()> {
        let first = self.operand(Ending::Metacharacter)?;
        let unary = is_unary_operator(&first);
        words.push(first);
        self.skip_blanks()?;
        let mut ending = Ending::Metacharacter;
        if !unary {
            let operator = if self.at_word() {
                BINARY_OPERATORS.into_iter().find(|operator| self.eat_word(operator))
            } else {
                ["<", ">"].into_iter().find(|operator| self.eat(operator))
            };
            let Some(operator) = operator else {
                return if self.at("\n") {
                    self.invalid("missing operator in a condition")
                } else {
                    Ok(())
                };
            };
            if operator == "=~" {
                ending = Ending::Regex;
            }
            words.push(operator_word(operator));
        }
        words.push(self.operand(ending)?);
        Ok(())
    }

    fn operand(&mut self, ending: Ending) -> Result<Word> {
        self.skip_blanks()?;
        let starts =
            self.at_word() || (ending == Ending::Regex && matches!(self.peek(), Some(b'(' | b'|')));
        if !starts || self.keyword() == Some("]]") {
            return self.invalid("missing operand in a condition");
        }
        self.word(ending)
    }
}
