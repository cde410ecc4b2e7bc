//! The tree that the parser builds.

use std::ops::Range;
use std::rc::Rc;

/// The result of parsing. Bash runs each line before it reads the next, so an error keeps what came before.
#[derive(Debug)]
pub struct Parsed {
    /// Every top-level statement that was complete before the error, if there is one.
    pub script: Script,
    /// Why the rest wasn't read.
    pub error: Option<SyntaxError>,
}

/// Why parsing stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// Bash would reject the text too.
    #[error("{problem} at byte {offset}")]
    Invalid {
        /// What is wrong, such as "unclosed double quote". It never quotes the text.
        problem: &'static str,
        /// Where.
        offset: usize,
    },
    /// The text is past one of the parser's limits, which this names.
    #[error("{0}")]
    Limit(&'static str),
}

/// Statements that run one after another.
pub type Script = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct Statement {
    /// The pipeline that always runs.
    pub first: Pipeline,
    /// The pipelines that run depending on the status so far.
    pub rest: Vec<(Connector, Pipeline)>,
    /// Ends in `&`.
    pub background: bool,
}

/// What joins two pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    /// `&&`
    And,
    /// `||`
    Or,
}

/// Commands joined by `|` or `|&`. The keyword `time` and its `-p` are dropped.
#[derive(Debug)]
pub struct Pipeline {
    /// Starts with an odd number of `!`.
    pub negated: bool,
    /// Empty for a lone `time` or `!`.
    pub commands: Vec<Command>,
}

/// A command with its redirections.
#[derive(Debug)]
pub struct Command {
    /// What it is.
    pub kind: CommandKind,
    /// In the order written.
    pub redirects: Vec<Redirect>,
    /// Its bytes in the text, without here-document bodies.
    pub span: Range<usize>,
}

/// The forms of command.
#[derive(Debug)]
pub enum CommandKind {
    /// `A=1 program argument`; either list may be empty.
    Simple(Vec<Assignment>, Vec<Word>),
    /// `( ... )`
    Subshell(Script),
    /// `{ ...; }`
    Group(Script),
    /// Each condition with its body, then the `else` body, which is empty if there is none.
    If(Vec<(Script, Script)>, Script),
    /// `while` or `until`: the condition and the body.
    Loop(Script, Script),
    /// `for` or `select`: the variable, the words after `in` if there is an `in`, and the body.
    For(String, Option<Vec<Word>>, Script),
    /// `for ((a; b; c))`: all that is between the brackets, as for [`Part::Arithmetic`], and the body.
    ArithmeticFor(Word, Script),
    /// The subject and the arms.
    Case(Word, Vec<CaseArm>),
    /// `[[ ... ]]`: operands and operators alike, each as one word.
    Test(Vec<Word>),
    /// `(( ... ))`, as for [`Part::Arithmetic`].
    Arithmetic(Word),
    /// A definition: the name and the body.
    Function(String, Rc<Command>),
    /// `coproc`
    Coprocess(Box<Command>),
}

/// One arm of a `case`.
#[derive(Debug)]
pub struct CaseArm {
    /// The alternatives before `)`.
    pub patterns: Vec<Word>,
    /// What runs on a match.
    pub body: Script,
    /// Ends in `;&` or `;;&`, so a later arm may run as well.
    pub falls_through: bool,
}

/// `name=value`, `name+=value` or `name[index]=value`.
#[derive(Debug)]
pub struct Assignment {
    /// The variable.
    pub name: String,
    /// What is between the square brackets.
    pub index: Option<Word>,
    /// `+=`
    pub append: bool,
    /// What follows the `=`.
    pub value: Word,
}

/// A redirection.
#[derive(Debug)]
pub struct Redirect {
    /// The number written before the operator.
    pub descriptor: Option<u32>,
    /// The name in `{name}>file`, which is assigned the number of a new descriptor.
    pub variable: Option<String>,
    /// The operator and its operand.
    pub kind: RedirectKind,
}

/// The forms of redirection.
#[derive(Debug)]
pub enum RedirectKind {
    /// `<`
    Read(Word),
    /// `>`, `>>`, `>|`, `&>` and `&>>`
    Write(Word),
    /// `<>`
    ReadWrite(Word),
    /// `<&`
    DuplicateInput(Word),
    /// `>&`, whose operand is a file unless it expands to a number or `-`.
    DuplicateOutput(Word),
    /// `<<<`
    HereString(Word),
    /// `<<` and `<<-`. The body comes later in the text, and is empty if the text ends first. Its
    /// parts are all quoted ones, with leading tabs already stripped for `<<-`.
    HereDocument(Rc<std::cell::OnceCell<Word>>),
}

/// One word, before expansion.
#[derive(Debug, Default)]
pub struct Word {
    /// Its pieces. Neighbouring text of the same kind is one piece.
    pub parts: Vec<Part>,
    /// The word as it stands in the text.
    pub written: String,
}

/// A piece of a word. A `bool` says that the piece is inside double quotes or a here-document.
#[derive(Debug)]
pub enum Part {
    /// Text in which braces, tildes and wildcards are special. An extended glob such as `@(a|b)` is kept as text.
    Bare(String),
    /// Text from quotes, backslashes or `$'...'`, decoded. `""` gives an empty piece.
    Quoted(String),
    /// `$name` or `${...}`
    Parameter(Box<Parameter>, bool),
    /// `$(...)`
    Command(Script, bool),
    /// Shell text that bash parses only when it runs it: the unescaped inside of backquotes, or a
    /// substitution in a here-document or `${...}` that doesn't parse.
    Deferred(String, bool),
    /// `<(...)` or `>(...)`
    Process(Script),
    /// `$((...))` or `$[...]`: the expression's text, with the expansions in it as parts.
    Arithmetic(Word),
    /// `(a b c)` after `name=`, in an assignment or an argument of `declare` and its kin.
    Array(Vec<Word>),
}

/// `$name` or `${...}`.
#[derive(Debug)]
pub struct Parameter {
    /// A name, a number or a special character such as `@`. Empty if bash would call it a bad substitution.
    pub name: String,
    /// `#` for a length, or `!` for an indirection.
    pub prefix: Option<char>,
    /// What is between the square brackets.
    pub index: Option<Word>,
    /// The operator and all that follows it. The operator is one of `:-` `-` `:=` `=` `:?` `?` `:+`
    /// `+` `#` `##` `%` `%%` `/` `//` `/#` `/%` `^` `^^` `,` `,,` `~` `~~` `@` `*` `:`, or empty in a bad substitution.
    pub operation: Option<(&'static str, Word)>,
}
