//! Compound commands, functions and coprocesses.

use std::rc::Rc;

use super::keyword::is_keyword;
use super::parser::{Parser, Result};
use super::word::Ending;
use super::{CaseArm, Command, CommandKind, Part, Script, SyntaxError, Word};

/// The name that a word gives to a function or a loop variable. Bash doesn't expand it.
pub(super) fn name_of(word: Word) -> String {
    match word.parts.as_slice() {
        [Part::Bare(name)] => name.clone(),
        _ => word.written,
    }
}

impl Parser<'_> {
    pub(super) fn command(&mut self) -> Result<Command> {
        let start = self.position;
        let kind = match self.keyword() {
            Some("function") => self.function()?,
            Some("coproc") => self.coprocess()?,
            // After a `|`, `time` is an ordinary program.
            None | Some("time") if !self.at("(") => return self.simple_command(),
            _ => return self.compound_command(),
        };
        Ok(Command { kind, redirects: Vec::new(), span: self.span_from(start) })
    }

    fn at_compound_command(&self) -> bool {
        self.at("(")
            || matches!(
                self.keyword(),
                Some("{" | "[[" | "case" | "for" | "if" | "select" | "until" | "while")
            )
    }

    fn compound_command(&mut self) -> Result<Command> {
        let start = self.position;
        let kind = self.compound_kind()?;
        let mut command = Command { kind, redirects: Vec::new(), span: self.span_from(start) };
        self.skip_blanks()?;
        while let Some(redirect) = self.redirect()? {
            command.redirects.push(redirect);
            command.span = self.span_from(start);
            self.skip_blanks()?;
        }
        if !command.redirects.is_empty() && self.at_word() {
            return self.invalid("unexpected word after a redirection");
        }
        Ok(command)
    }

    fn compound_kind(&mut self) -> Result<CommandKind> {
        if !self.at_compound_command() {
            return self.invalid("unexpected token");
        }
        let keyword = self.keyword().unwrap_or("(");
        self.eat(keyword);
        match keyword {
            "{" => self.group().map(CommandKind::Group),
            "[[" => self.condition().map(CommandKind::Test),
            "case" => self.case(),
            "for" | "select" => self.for_loop(keyword == "for"),
            "if" => self.if_command(),
            "until" | "while" => self.while_loop(),
            _ => self.subshell_or_arithmetic(),
        }
    }

    fn group(&mut self) -> Result<Script> {
        let body = self.body()?;
        self.expect_word("}", "missing `}`")?;
        Ok(body)
    }

    fn subshell_or_arithmetic(&mut self) -> Result<CommandKind> {
        if let Some(expression) = self.double_bracketed()? {
            return Ok(CommandKind::Arithmetic(expression));
        }
        let body = self.body()?;
        if self.eat(")") { Ok(CommandKind::Subshell(body)) } else { self.invalid("missing `)`") }
    }

    /// Reads `(expression))`, or stays put if the brackets don't close together.
    fn double_bracketed(&mut self) -> Result<Option<Word>> {
        let start = self.position;
        if self.eat("(") {
            let inside = self.search_arithmetic()?;
            if self.eat(")") {
                return self.arithmetic(inside).map(Some);
            }
        }
        self.position = start;
        Ok(None)
    }

    fn if_command(&mut self) -> Result<CommandKind> {
        let mut branches = Vec::new();
        loop {
            let condition = self.body()?;
            self.expect_word("then", "missing `then`")?;
            branches.push((condition, self.body()?));
            if !self.eat_word("elif") {
                break;
            }
        }
        let otherwise = if self.eat_word("else") { self.body()? } else { Script::new() };
        self.expect_word("fi", "missing `fi`")?;
        Ok(CommandKind::If(branches, otherwise))
    }

    fn while_loop(&mut self) -> Result<CommandKind> {
        Ok(CommandKind::Loop(self.body()?, self.do_body()?))
    }

    fn do_body(&mut self) -> Result<Script> {
        self.expect_word("do", "missing `do`")?;
        let body = self.body()?;
        self.expect_word("done", "missing `done`")?;
        Ok(body)
    }

    fn for_loop(&mut self, may_count: bool) -> Result<CommandKind> {
        self.skip_blanks()?;
        if may_count && self.eat("(") {
            return self.arithmetic_for();
        }
        let variable = name_of(self.required_word("missing loop variable")?);
        self.skip_lines()?;
        let mut words = None;
        if self.eat_word("in") {
            let words = words.insert(Vec::new());
            self.skip_blanks()?;
            while self.at_word() {
                words.push(self.word(Ending::Metacharacter)?);
                self.skip_blanks()?;
            }
        }
        Ok(CommandKind::For(variable, words, self.for_body()?))
    }

    fn arithmetic_for(&mut self) -> Result<CommandKind> {
        match self.double_bracketed()? {
            Some(header) if header.written.matches(';').count() >= 2 => {
                Ok(CommandKind::ArithmeticFor(header, self.for_body()?))
            }
            _ => self.invalid("`for ((` needs three expressions and `))`"),
        }
    }

    fn for_body(&mut self) -> Result<Script> {
        self.skip_blanks()?;
        self.eat(";");
        self.skip_lines()?;
        if self.eat_word("{") { self.group() } else { self.do_body() }
    }

    fn case(&mut self) -> Result<CommandKind> {
        self.loose_brackets += 1;
        let subject = self.required_word("missing word after `case`")?;
        self.skip_lines()?;
        self.expect_word("in", "missing `in`")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.eat_word("esac") {
                return Ok(CommandKind::Case(subject, arms));
            }
            let (patterns, body) = (self.case_patterns()?, self.list()?);
            let falls_through = self.eat(";;&") || self.eat(";&");
            if !falls_through && !self.eat(";;") && self.keyword() != Some("esac") {
                return self.invalid("missing `;;` or `esac`");
            }
            arms.push(CaseArm { patterns, body, falls_through });
        }
    }

    fn case_patterns(&mut self) -> Result<Vec<Word>> {
        self.eat("(");
        self.skip_blanks()?;
        if self.in_substitution && self.keyword() == Some("esac") {
            // Bash prints a substitution and parses that, and the printed form has no `(`.
            return Err(SyntaxError::Limit("the pattern `esac` inside a substitution"));
        }
        let mut patterns = Vec::new();
        loop {
            patterns.push(self.required_word("missing pattern")?);
            self.skip_blanks()?;
            if !self.eat("|") {
                return if self.eat(")") {
                    Ok(patterns)
                } else {
                    self.invalid("missing `)` after a pattern")
                };
            }
        }
    }

    fn function(&mut self) -> Result<CommandKind> {
        self.eat("function");
        self.skip_blanks()?;
        if !self.at_word() {
            return self.invalid("missing function name");
        }
        let name = name_of(self.word(Ending::FunctionName)?);
        self.skip_blanks()?;
        self.eat_empty_brackets();
        self.function_body(name)
    }

    pub(super) fn eat_empty_brackets(&mut self) -> bool {
        let inside = self
            .token_end(self.position, "(")
            .map(|at| self.run_end(at, |byte| matches!(byte, b' ' | b'\t')));
        inside.and_then(|at| self.token_end(at, ")")).map(|end| self.position = end).is_some()
    }

    pub(super) fn function_body(&mut self, name: String) -> Result<CommandKind> {
        self.skip_lines()?;
        Ok(CommandKind::Function(name, Rc::new(self.compound_command()?)))
    }

    fn coprocess(&mut self) -> Result<CommandKind> {
        self.eat("coproc");
        self.skip_blanks()?;
        let start = self.position;
        if !self.at_compound_command()
            && let Some(end) = self.name_end(start).filter(|&end| !self.word_at(end))
        {
            self.position = end;
            self.skip_blanks()?;
        }
        if self.at_compound_command() {
            return Ok(CommandKind::Coprocess(Box::new(self.compound_command()?)));
        }
        self.position = start;
        if self.keyword().is_some_and(|keyword| keyword != "time") {
            return self.invalid("unexpected token");
        }
        let command = self.simple_command()?;
        match &command.kind {
            CommandKind::Simple(_, words) if !may_name_coprocess(words) => {
                Ok(CommandKind::Coprocess(Box::new(command)))
            }
            _ => Err(SyntaxError::Limit("a `coproc` whose first word may be a name or a command")),
        }
    }
}

/// Bash reads the word after a coprocess's first as if it began a command.
fn may_name_coprocess(words: &[Word]) -> bool {
    let holds = |index: usize, test: fn(&str) -> bool| {
        let mut parts = words.get(index).into_iter().flat_map(|word| &word.parts);
        parts.any(|part| matches!(part, Part::Bare(text) if test(text)))
    };
    holds(0, |text| text.contains('('))
        || holds(1, |text| text.contains(['[', '(']) || is_keyword(text))
}
