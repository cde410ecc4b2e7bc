//! A model of how Seatbelt reads and applies a profile's file rules.

use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use regex_lite::Regex;

pub enum Form {
    Word(String),
    /// For an engine that matches characters, and for one that matches bytes.
    Regex(Regex, Regex),
    List(Vec<Form>),
}

fn bytewise(text: &str) -> String {
    text.bytes().map(char::from).collect()
}

fn read_list(chars: &mut Peekable<Chars>) -> Form {
    let mut forms = Vec::new();
    while let Some(char) = chars.next().filter(|char| *char != ')') {
        let mut word = String::new();
        match char {
            ' ' | '\n' => {}
            ';' => while chars.next_if(|char| *char != '\n').is_some() {},
            '(' => forms.push(read_list(chars)),
            '"' => {
                while let Some(char) = chars.next().filter(|char| *char != '"') {
                    word.push(match (char == '\\').then(|| chars.next().unwrap()) {
                        None => char,
                        Some('n') => '\n',
                        Some('r') => '\r',
                        Some('t') => '\t',
                        Some(char @ ('"' | '\\')) => char,
                        Some(char) => panic!("unknown escape \\{char}"),
                    });
                }
                forms.push(Form::Word(word));
            }
            _ => {
                word.push(char);
                word.extend(std::iter::from_fn(|| chars.next_if(|it| !" \n()".contains(*it))));
                forms.push(Form::Word(word));
            }
        }
    }
    match forms.as_slice() {
        [Form::Word(head), Form::Word(text)] if head == "regex" => {
            Form::Regex(Regex::new(text).unwrap(), Regex::new(&bytewise(text)).unwrap())
        }
        _ => Form::List(forms),
    }
}

impl Form {
    pub fn read(text: &str) -> Self {
        read_list(&mut text.chars().peekable())
    }

    fn items(&self) -> &[Form] {
        if let Self::List(items) = self { items } else { &[] }
    }

    fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    /// Whether any filter in this list takes `path`.
    pub fn takes(&self, path: &str, is_folder: bool, as_bytes: bool) -> bool {
        self.items().iter().any(|form| form.holds(path, is_folder, as_bytes))
    }

    fn holds(&self, path: &str, is_folder: bool, as_bytes: bool) -> bool {
        let (head, rest) = match self {
            Self::Word(_) => return false,
            Self::Regex(_, bytes) if as_bytes => return bytes.is_match(&bytewise(path)),
            Self::Regex(chars, _) => return chars.is_match(path),
            Self::List(items) => items.split_first().unwrap(),
        };
        let holds = |form: &Form| form.holds(path, is_folder, as_bytes);
        match (head.word().unwrap(), rest[0].word()) {
            ("literal", Some(literal)) => path == literal,
            ("subpath", Some(folder)) => Path::new(path).starts_with(folder),
            ("vnode-type", Some("DIRECTORY")) => is_folder,
            ("extension", _) => false,
            ("require-not", None) => !holds(&rest[0]),
            ("require-all", None) => rest.iter().all(holds),
            ("require-any", None) => rest.iter().any(holds),
            (other, _) => panic!("unknown filter {other}"),
        }
    }

    /// Whether the last rule of this profile that applies is a grant.
    pub fn allows(&self, operation: &str, path: &Path) -> bool {
        let is_named = |word: &str| {
            word == operation || word.strip_suffix('*').is_some_and(|it| operation.starts_with(it))
        };
        let last = self.items().iter().rfind(|rule| {
            rule.items().iter().filter_map(Form::word).any(is_named)
                && (rule.items().iter().all(|item| item.word().is_some())
                    || rule.takes(path.to_str().unwrap(), path.is_dir(), true))
        });
        last.is_some_and(|rule| rule.items()[0].word() == Some("allow"))
    }
}
