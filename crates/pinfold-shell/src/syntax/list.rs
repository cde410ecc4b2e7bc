//! Lists of statements, and the pipelines in them.

use super::parser::{Parser, Result};
use super::{Connector, Pipeline, Script, Statement};

impl Parser<'_> {
    /// Reads the whole text. `script` keeps what was complete before an error.
    pub(super) fn program(&mut self, script: &mut Script) -> Result<()> {
        self.statements(script)?;
        if self.peek().is_some() {
            return self.invalid("unexpected token");
        }
        self.read_pending_bodies()
    }

    /// Reads statements, perhaps none, up to whatever closes the list.
    pub(super) fn list(&mut self) -> Result<Script> {
        let mut script = Script::new();
        self.nested(|parser| parser.statements(&mut script))?;
        Ok(script)
    }

    /// Reads the list inside a compound command, which can't be empty.
    pub(super) fn body(&mut self) -> Result<Script> {
        let script = self.list()?;
        if script.is_empty() { self.invalid("missing command") } else { Ok(script) }
    }

    fn statements(&mut self, script: &mut Script) -> Result<()> {
        loop {
            self.skip_lines()?;
            if self.at_list_end() {
                return Ok(());
            }
            let mut statement = self.statement()?;
            statement.background = self.eat("&");
            let separated =
                statement.background || self.at("\n") || (!self.at_arm_end() && self.eat(";"));
            if !separated && !self.at_list_end() {
                return self.invalid("unexpected token");
            }
            script.push(statement);
        }
    }

    fn at_arm_end(&self) -> bool {
        self.at(";;") || self.at(";&")
    }

    fn at_list_end(&self) -> bool {
        match self.peek() {
            None | Some(b')') => true,
            Some(b';') => self.at_arm_end(),
            _ => matches!(
                self.keyword(),
                Some("}" | "do" | "done" | "elif" | "else" | "esac" | "fi" | "then")
            ),
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        let mut statement =
            Statement { first: self.pipeline()?, rest: Vec::new(), background: false };
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                return Ok(statement);
            };
            self.skip_lines()?;
            statement.rest.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        self.charge(64)?;
        let start = self.position;
        let mut pipeline = Pipeline { negated: self.pipeline_prefix()?, commands: Vec::new() };
        if self.position > start
            && matches!(self.peek(), None | Some(b'\n' | b';'))
            && !self.at_arm_end()
        {
            return Ok(pipeline);
        }
        pipeline.commands.reserve_exact(1);
        loop {
            pipeline.commands.push(self.command()?);
            self.skip_blanks()?;
            if self.at("||") || !(self.eat("|&") || self.eat("|")) {
                return Ok(pipeline);
            }
            self.skip_lines()?;
        }
    }

    /// Skips every `!` and `time`, and says whether they negate the pipeline.
    fn pipeline_prefix(&mut self) -> Result<bool> {
        let mut negated = false;
        loop {
            if self.eat_word("!") {
                negated = !negated;
                self.check_negated_group()?;
            } else if !self.eat_time()? {
                return Ok(negated);
            }
            self.skip_blanks()?;
        }
    }

    /// `!(...)` is a pattern under `extglob`, and a subshell otherwise. The subshell shows more, and
    /// searching for the bracket first refuses whatever would end the two in different places.
    pub(super) fn check_negated_group(&mut self) -> Result<()> {
        let start = self.position;
        if self.eat("(") {
            self.search_pattern_group()?;
            self.position = start;
        }
        Ok(())
    }

    fn eat_time(&mut self) -> Result<bool> {
        let start = self.position;
        if !self.eat_word("time") {
            return Ok(false);
        }
        for option in ["-p", "--"] {
            self.skip_blanks()?;
            self.eat_word(option);
        }
        self.skip_blanks()?;
        // With any other option, a POSIX shell runs the program `time`, which runs the rest.
        let option_end =
            self.run_end(self.position, |byte| byte.is_ascii_alphabetic() || byte == b'-');
        if self.at("-") && (!self.word_at(option_end) || self.token_end(option_end, "=").is_some())
        {
            self.position = start;
        }
        Ok(self.position > start)
    }
}
