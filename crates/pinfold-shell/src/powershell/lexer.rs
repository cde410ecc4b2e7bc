//! Splits PowerShell text into statements and words.

use crate::ANY;

const DEEPEST_NESTING: usize = 40;
/// What follows one of these is read as a new statement.
const KEYWORDS: &str = "begin catch class clean data do else elseif end exit filter finally for \
    foreach function if in param process return switch throw trap try until using while";

/// A command or an expression.
#[derive(Default)]
pub(super) struct Statement {
    pub words: Vec<Word>,
    /// The files that its output is sent to.
    pub targets: Vec<Word>,
    /// As it stands in the text, up to any redirection.
    pub written: String,
    /// `&` or `.` comes first, so its first word names a command whatever its form.
    pub is_called: bool,
    /// The operator that joins it to the statement before, or nothing.
    pub operator: &'static str,
}

#[derive(Clone, Default)]
pub(super) struct Word {
    pub pieces: Vec<Piece>,
    /// It starts with neither a quote nor anything that is evaluated.
    pub is_bare: bool,
    /// A comma joins it to the word before, in one array.
    pub continues_list: bool,
}

#[derive(Clone)]
pub(super) enum Piece {
    Text(String),
    Variable(String),
    /// The statements in brackets of any kind.
    Nested(std::rc::Rc<[Statement]>),
}

impl Word {
    pub fn of(text: &str) -> Self {
        Self { pieces: vec![Piece::Text(text.to_owned())], ..Self::default() }
    }

    /// Its text, with [`ANY`] for what is evaluated.
    pub fn text(&self) -> String {
        self.pieces.iter().fold(String::new(), |mut text, piece| {
            match piece {
                Piece::Text(known) => text.push_str(known),
                _ => text.push(ANY),
            }
            text
        })
    }

    /// Its text as a path, with `/` for `\` and `~` for the home folder.
    pub fn path(&self) -> String {
        let path = self.text().replace('\\', "/");
        match self
            .pieces
            .iter()
            .find(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()))
        {
            Some(Piece::Variable(name)) if is_home(name) => path.replacen(ANY, "~", 1),
            _ => path,
        }
    }

    fn push(&mut self, char: char) {
        match self.pieces.last_mut() {
            Some(Piece::Text(text)) => text.push(char),
            _ => self.pieces.push(Piece::Text(char.into())),
        }
    }
}

pub(super) fn is_home(variable: &str) -> bool {
    let name = variable.rsplit(':').next().unwrap_or(variable);
    name.eq_ignore_ascii_case("home") || name.eq_ignore_ascii_case("userprofile")
}

/// The statements, and whether some of the text is more than plain commands.
pub(super) fn statements(text: &str) -> (Vec<Statement>, bool) {
    let mut lexer = Lexer { rest: text, depth: 0, is_opaque: false };
    let statements = lexer.statements(None);
    (statements, lexer.is_opaque)
}

struct Lexer<'a> {
    rest: &'a str,
    depth: usize,
    is_opaque: bool,
}

/// PowerShell takes typographic quotes and dashes for the plain ones.
fn plain(char: char) -> char {
    match char {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201E}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        '\r' => '\n',
        other => other,
    }
}

impl Lexer<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next().map(plain)
    }

    fn take(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let char = chars.next();
        self.rest = chars.as_str();
        char
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let is_next = self.rest.chars().map(plain).take(wanted.len()).eq(wanted.chars());
        if is_next {
            self.rest = self
                .rest
                .char_indices()
                .nth(wanted.len())
                .and_then(|(at, _)| self.rest.get(at..))
                .unwrap_or_default();
        }
        is_next
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self
                .rest
                .trim_start_matches(|char: char| char.is_whitespace() && plain(char) != '\n');
            if self.eat("<#") {
                self.rest = self.rest.split_once("#>").map_or("", |(_, rest)| rest);
            } else if self.eat("#") {
                self.rest = self.rest.trim_start_matches(|char| plain(char) != '\n');
            } else if let Some(rest) = self.rest.strip_prefix("`\r\n") {
                self.rest = rest;
            } else if !self.eat("`\n") {
                return;
            }
        }
    }

    fn statements(&mut self, closer: Option<char>) -> Vec<Statement> {
        let (mut statements, mut operator) = (Vec::new(), "");
        loop {
            let statement = Statement { operator, ..self.statement() };
            if !statement.words.is_empty() || !statement.targets.is_empty() {
                operator = "";
                statements.push(statement);
            }
            match self.peek() {
                Some('|' | '&') => {
                    operator = ["||", "&&", "|", "&"]
                        .into_iter()
                        .find(|it| self.eat(it))
                        .unwrap_or_default()
                }
                Some(';' | '\n') => _ = self.take(),
                end @ (None | Some(')' | '}')) => {
                    self.take();
                    self.is_opaque |= end != closer;
                    if end == closer || end.is_none() {
                        return statements;
                    }
                }
                Some(_) => {}
            }
        }
    }

    fn statement(&mut self) -> Statement {
        self.skip_blanks();
        let is_called =
            (!self.rest.starts_with("&&") && self.eat("&"))
                || (self.rest.starts_with('.')
                    && self.rest.chars().nth(1).is_some_and(|next| {
                        next.is_whitespace() || "'\"$({".contains(plain(next))
                    })
                    && self.eat("."));
        self.skip_blanks();
        let is_expression =
            !is_called && self.peek().is_some_and(|first| "$[(@{-+!".contains(first));
        self.is_opaque |= is_expression;
        let (start, mut statement) = (self.rest, Statement { is_called, ..Statement::default() });
        let (mut continues_list, mut written_length) = (false, 0);
        while self.peek().is_some_and(|next| !";\n|&)}".contains(next)) {
            if is_expression && self.eat("=") {
                break;
            } else if self.eat(",") {
                continues_list = true;
                while self.peek().is_some_and(char::is_whitespace) {
                    self.take();
                }
            } else if !self.redirection(&mut statement.targets) {
                let word = Word { continues_list, ..self.word(is_expression) };
                let is_keyword =
                    || KEYWORDS.split(' ').any(|it| word.text().eq_ignore_ascii_case(it));
                if word.is_bare
                    && (is_expression || statement.words.is_empty())
                    && !is_called
                    && is_keyword()
                {
                    self.is_opaque = true;
                    break;
                }
                statement.words.push(word);
                (continues_list, written_length) = (false, start.len() - self.rest.len());
            }
            self.skip_blanks();
        }
        statement.written = start.get(..written_length).unwrap_or_default().to_owned();
        statement
    }

    fn redirection(&mut self, targets: &mut Vec<Word>) -> bool {
        let after_stream = self.rest.strip_prefix(['1', '2', '3', '4', '5', '6', '*']);
        let Some(rest) = after_stream.unwrap_or(self.rest).strip_prefix('>') else { return false };
        self.rest = rest;
        if !self.eat("&1") && !self.eat("&2") {
            self.eat(">");
            self.skip_blanks();
            let target = self.word(false);
            let is_null = matches!(target.pieces.as_slice(), [Piece::Variable(name)] if name.eq_ignore_ascii_case("null"));
            targets.extend((!is_null).then_some(target));
        }
        true
    }

    fn word(&mut self, is_expression: bool) -> Word {
        let is_bare = self.peek().is_some_and(|first| !"'\"$@({".contains(first));
        let mut word = Word { is_bare, ..Word::default() };
        let (whole, start) = (self.rest, self.rest.len());
        while let Some(char) = self.peek() {
            let is_first = self.rest.len() == start;
            let is_end = char.is_whitespace() || ";|&)},>".contains(char);
            if is_end || (!is_first && ("({".contains(char) || (is_expression && char == '='))) {
                break;
            }
            match char {
                '\'' | '"' => {
                    self.take();
                    self.string(&mut word, &char.to_string());
                    if is_first {
                        self.is_opaque |= self.peek().is_some_and(|next| ".[:".contains(next));
                        break;
                    }
                }
                '@' if is_first && self.eat("@'") => self.string(&mut word, "\n'@"),
                '@' if is_first && self.eat("@\"") => self.string(&mut word, "\n\"@"),
                '@' if is_first => {
                    self.take();
                    self.is_opaque |= self.peek() != Some('(');
                    word.push(ANY);
                }
                '(' | '{' => {
                    self.nested(&mut word);
                    self.is_opaque |= self.peek().is_some_and(|next| ".[:".contains(next));
                    break;
                }
                '$' => {
                    self.variable(&mut word);
                    self.is_opaque |=
                        is_first && self.peek().is_some_and(|next| "'\"".contains(next));
                }
                '`' => self.escape(&mut word),
                _ => {
                    let so_far = whole.get(..start - self.rest.len()).unwrap_or_default();
                    // Whether these start a comment, or end parsing, depends on what came before.
                    self.is_opaque |= "#<".contains(char)
                        || (char == '%' && so_far.len() <= 6 && word.text() == "--");
                    word.push(if is_first || (so_far.len() <= 3 && word.text() == "-") {
                        char
                    } else {
                        self.rest.chars().next().unwrap_or(char)
                    });
                    self.take();
                }
            }
        }
        word
    }

    fn string(&mut self, word: &mut Word, closer: &str) {
        let expands = closer.contains('"');
        word.pieces.push(Piece::Text(String::new()));
        if closer.len() > 1 && !self.rest.trim_start_matches([' ', '\t', '\r']).starts_with('\n') {
            self.is_opaque = true;
        }
        loop {
            match self.peek() {
                Some(quote) if self.eat(closer) => {
                    if closer.len() > 1 || !self.eat(closer) {
                        return;
                    }
                    word.push(quote);
                }
                Some('$') if expands => self.variable(word),
                Some('`') if expands => self.escape(word),
                Some(_) => self.take().into_iter().for_each(|char| word.push(char)),
                None => return self.is_opaque = true,
            }
        }
    }

    fn escape(&mut self, word: &mut Word) {
        self.take();
        match self.take() {
            Some('n') => word.push('\n'),
            Some('t') => word.push('\t'),
            Some('0' | 'a' | 'b' | 'e' | 'f' | 'r' | 'u' | 'v') => word.push(ANY),
            other => word.push(other.unwrap_or('`')),
        }
    }

    fn variable(&mut self, word: &mut Word) {
        self.take();
        if self.peek() == Some('(') {
            return self.nested(word);
        }
        let (name, rest) = match self.rest.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or((braced, "")),
            None => {
                let is_in_name = |char: char| char.is_alphanumeric() || "_:?".contains(char);
                let rest = self.rest.trim_start_matches(is_in_name);
                self.rest.split_at(self.rest.len() - rest.len())
            }
        };
        self.rest = rest;
        // `${C:\file}` reads that file, and `$x.Delete()` may do anything.
        let is_plain =
            name.split_once(':').is_none_or(|(drive, _)| drive.eq_ignore_ascii_case("env"));
        self.is_opaque |= !is_plain
            || name.contains('`')
            || (rest.starts_with('.') && {
                rest.trim_start_matches(|char: char| char.is_alphanumeric() || char == '.')
                    .starts_with(['(', '{'])
            });
        match name {
            "" => word.push('$'),
            name => word.pieces.push(Piece::Variable(name.to_owned())),
        }
    }

    fn nested(&mut self, word: &mut Word) {
        let closer = if self.take() == Some('(') { ')' } else { '}' };
        if self.depth == DEEPEST_NESTING {
            self.is_opaque = true;
            return word.push(ANY);
        }
        self.depth += 1;
        word.pieces.push(Piece::Nested(self.statements(Some(closer)).into()));
        self.depth -= 1;
    }
}
