//! What the analysis finds.

use std::path::Path;
use std::rc::Rc;

use crate::table::Nature;
use crate::{Arg, Reading, Value};

/// All that a piece of shell text can do, on any path through it.
#[derive(Debug, Default)]
pub struct Effects {
    /// What can run. A run comes before those that it starts.
    pub runs: Vec<Run>,
    /// The commands in the PowerShell text that it runs. Their translations are among `runs`.
    pub cmdlets: Vec<crate::powershell::Command>,
    /// The limit that stopped the analysis, if one did. `runs` is then incomplete.
    pub limit: Option<&'static str>,
}

/// One command that can run, or a step of the shell's own such as an assignment or a redirection.
#[derive(Debug, Default)]
pub struct Run {
    /// The variables set just for it, each as `NAME=value`.
    pub assignments: Vec<Arg>,
    /// The program and its arguments. Empty for a step of the shell's own.
    pub words: Vec<Arg>,
    /// The text of the whole command that it is in, redirections included, if it is written out.
    pub source: Option<Rc<str>>,
    /// What the program table makes of the words.
    pub reading: Reading,
    /// How much it can do.
    pub nature: Nature,
    /// Why it isn't read-only or can't be analysed, where the table alone doesn't say.
    pub note: Option<&'static str>,
    /// The index of the run that starts it, such as `sudo` or `sh -c`.
    pub parent: Option<usize>,
    /// An allow rule with a wildcard doesn't cover it.
    pub needs_exact_rule: bool,
    /// The runs that it starts need no approval of their own, though restrictions hold for them.
    pub covers_inner: bool,
    /// Where the shell stands, if that is known.
    pub shell_directory: Option<Rc<Path>>,
    /// Where the program works, after options such as `git -C`.
    pub directory: Option<Rc<Path>>,
    /// It runs in a container or on another machine.
    pub remote: bool,
    /// What it gets on standard input.
    pub input: Value,
    /// The files that it is told to use.
    pub files: Vec<FileUse>,
    /// The URLs and hosts that it is told to connect to.
    pub connects: Vec<Value>,
    /// Program text in other languages that it runs.
    pub code: Vec<Value>,
    /// Shell text that it runs and that another run printed.
    pub scripts: Vec<Value>,
}

impl Run {
    /// The command by the letter, with single spaces between its words.
    pub fn written(&self) -> String {
        let mut text = String::new();
        for word in
            self.assignments.iter().chain(&self.words).filter_map(|arg| arg.written.as_ref())
        {
            text.push_str(if text.is_empty() { "" } else { " " });
            text.push_str(word);
        }
        text
    }

    /// The run's input and the values of its words.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.assignments.iter().chain(&self.words).map(|arg| &arg.value).chain([&self.input])
    }
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Access {
    /// An argument of an unknown kind, which may not be a file at all.
    #[default]
    Mention,
    /// It is entered as the working directory.
    Enter,
    /// Its name, size or entries are read.
    List,
    /// Its contents are read.
    Read,
    /// It is created or changed.
    Write,
    /// It is renamed away.
    Move,
    /// It is removed.
    Remove,
}

impl Access {
    /// Whether the file is different afterwards.
    pub fn changes(self) -> bool {
        matches!(self, Self::Write | Self::Move | Self::Remove)
    }
}

/// A file that a run uses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileUse {
    /// What is done to it.
    pub access: Access,
    /// An absolute path, or one that starts with an unknown part. Links and `..` aren't resolved.
    pub path: String,
    /// What a partly unknown path comes to with the host's environment.
    pub guess: Option<String>,
    /// The glob that the path came from, made absolute.
    pub pattern: Option<String>,
    /// Set if what lies below a folder is used too.
    pub reach: Option<Rc<Reach>>,
    /// The shell opens it, not the program.
    pub redirect: bool,
    /// The path is whatever a command in the same word prints.
    pub substituted: bool,
}

/// Which files below a folder a recursive program uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// It leaves out names that start with a dot.
    pub skips_hidden: bool,
    /// It leaves out what git ignores.
    pub skips_ignored: bool,
    /// It reads through symbolic links.
    pub follows_links: bool,
    /// If there are any, a file's name must match one of these globs.
    pub include: Vec<String>,
    /// A file whose name matches one of these globs is left out.
    pub skipped_files: Vec<String>,
    /// A folder whose name matches one of these globs is left out, with all that is in it.
    pub skipped_folders: Vec<String>,
    /// The folder that is copied here, whose names are the ones that get written.
    pub copy_of: Option<std::path::PathBuf>,
    /// A folder whose name matches `include` is used with all that is in it.
    pub takes_folders_whole: bool,
    /// How many levels down it goes.
    pub depth: Option<usize>,
    /// Some other test, such as on age or size, leaves files out.
    pub narrowed: bool,
}
