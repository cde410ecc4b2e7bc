//! The shape of one row of the program table. `programs/README.md` shows how to write one.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::Stop;

/// A program, or one of its subcommands.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Row {
    /// The program's name and the subcommands that lead here, joined by spaces.
    pub key: String,
    /// Some row's key starts with this one's.
    pub has_subcommands: bool,
    /// How options are spelled.
    pub style: Style,
    /// What it does unless `when` says otherwise.
    #[serde(flatten)]
    pub form: Form,
    /// Changes to `form`, each applied in order if its condition holds.
    pub when: Vec<Form>,
    /// The program's own subcommand that this one is another name for, or `*` for the one with its name.
    pub same_as: Option<String>,
    /// Options, with a value after `=` or without, or operands by a pattern with `*`, that are short for other options.
    pub means: BTreeMap<String, String>,
    /// Operands that mean the same, joined by `|`.
    pub synonyms: String,
    /// The uses of it, and of its subcommands, that auto mode stops.
    pub stops: Vec<Stop>,
    /// The names of the shared rows whose stops hold for it too.
    pub shares: Vec<String>,
    /// Every spelling of every option, sorted, with the option's first spelling and its role.
    #[serde(deserialize_with = "spellings")]
    options: Vec<(String, String, Role)>,
}

/// What a program does. In a row's `when`, what is left out stays as it was.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Form {
    /// The condition that one of these options is given.
    pub any: String,
    /// The condition that there are just this many operands.
    pub count: Option<usize>,
    /// How much it can do.
    pub is: Option<Nature>,
    /// The roles of the first operands.
    pub leading: Option<Vec<Role>>,
    /// The role of the other operands.
    pub operands: Option<Role>,
    /// The role of the last operand, if there are several.
    pub last: Option<Role>,
    /// The role of the operands after `--`.
    pub after_dashes: Option<Role>,
    /// What it does with standard input when it has no operand to work on.
    pub input: Option<Role>,
    /// What its output is.
    pub prints: Option<Prints>,
    /// Traits that it gains.
    pub traits: Vec<Trait>,
    /// Traits that it loses.
    pub without: Vec<Trait>,
}

/// How much a command can do, from least to most.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Nature {
    /// It changes nothing, and reads only the files that it is told to.
    ReadOnly,
    /// It only runs the command that it is given.
    Wrapper,
    /// It only changes the files that it is told to. `acceptEdits` approves these.
    Edit,
    /// It may do anything.
    #[default]
    Other,
    /// Not even the program is known.
    Unknown,
}

/// How a program's options are spelled.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// `-abc`, `-ovalue`, `--name=value`, `--na` for `--name`.
    #[default]
    Getopt,
    /// As `getopt`, and the first word may be a cluster without its dash, as for `tar`.
    Bundled,
    /// `-name value` and `-name=value`, with one dash or two.
    Words,
    /// `name=value`, as for `dd`.
    Keyed,
    /// There are no options.
    Plain,
    /// Paths and then an expression, as for `find`.
    Find,
}

/// What an option's value or an operand is.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// An option with no value.
    Flag,
    /// An option with no value that makes the command more than read-only.
    Switch,
    /// An option whose value, if any, is in the same word.
    Optional,
    /// As `optional`: what is added to a written file's name to keep a backup.
    Suffix,
    /// Data.
    Text,
    /// Data that makes the command more than read-only.
    Setting,
    /// An option with two values, both data.
    Pair,
    /// An option with two values: a name, and a file that is read.
    PairRead,
    /// Not known; it may name a file.
    #[default]
    Argument,
    /// A file whose name, size or entries are read.
    List,
    /// A file that is read.
    Read,
    /// A file that is read, and that names more files to read.
    ReadNames,
    /// A file that is written.
    Write,
    /// A file that is renamed away.
    Move,
    /// A file that is removed.
    Remove,
    /// A file that is written if the program packs, and read otherwise.
    Archive,
    /// A name, which is a file to read if it has a slash.
    Page,
    /// What a new link points to.
    LinkTarget,
    /// Where the other operands are copied, moved or linked to.
    Destination,
    /// The folder that the program works in.
    Directory,
    /// A glob that limits a recursive program to some files, or with `!` leaves some out.
    Include,
    /// A glob that a recursive program leaves out.
    Exclude,
    /// As `exclude`, for files alone.
    ExcludeFile,
    /// As `exclude`, for folders alone.
    ExcludeFolder,
    /// One of ripgrep's names for a kind of file, which limits it to those.
    FileType,
    /// Data, in which `@file`, `name@file`, `name=@file` or `name=<file` reads a file.
    Data,
    /// A git revision, `revision:path`, or a path.
    Revision,
    /// `name=value` for git's configuration, where the value may be a command.
    GitConfig,
    /// `source:target`, or `source=...,target=...`, for a container.
    Volume,
    /// A format after `+`, or else a time to set the clock to.
    Date,
    /// `ps`'s letters without a dash, where `e` prints environments.
    ProcessFilter,
    /// A URL or a host.
    Url,
    /// The start of a command: this word and all that follow.
    Command,
    /// As `command`, but the words are joined and read as shell text.
    Joined,
    /// Shell text.
    Script,
    /// A file of shell text.
    ScriptFile,
    /// Program text in another language.
    Code,
    /// A file of program text in another language.
    CodeFile,
    /// A sed script.
    Sed,
    /// An awk program.
    Awk,
    /// A jq filter.
    Jq,
}

/// A fact about a program that is either true or false.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// An option that the row doesn't list makes it more than read-only.
    Closed,
    /// Options end at the first operand.
    InOrder,
    /// Its options don't apply after a subcommand.
    OwnOptions,
    /// Its name may end in a version.
    Versioned,
    /// It goes down into folders.
    Recursive,
    /// With no file operand it works on the current folder.
    DefaultsToHere,
    /// Going down, it leaves out names that start with a dot.
    SkipsHidden,
    /// Going down, it leaves out what git ignores.
    SkipsIgnored,
    /// Going down, it reads through symbolic links.
    FollowsLinks,
    /// Its destination is the new name itself, never a folder to put things in.
    ExactDestination,
    /// It writes its archive.
    Packs,
    /// It writes into the folder that it works in.
    Unpacks,
    /// It removes from its destination what the source doesn't have.
    Mirrors,
    /// What it is told to leave out may still be taken.
    IgnoresExcludes,
    /// Each operand is a task of its own, as in `mvn clean deploy`.
    ManyTasks,
    /// Its operands may be `source:branch`, and its options don't change where they go.
    Refspecs,
    /// What it writes are new, empty folders.
    MakesFolders,
    /// It prints a whole database.
    ExportsData,
    /// Its file operands may be `host:path`.
    RemotePaths,
    /// It acts on the configuration of the git repository that it stands in.
    Repository,
    /// It talks to other machines, whether or not a word names one.
    Networked,
    /// What it reads goes to other people, or into a commit.
    Publishes,
    /// Its operands name tasks or scripts of the project's own, as `make`'s do.
    RunsTasks,
    /// It picks the environment that later commands act on.
    SelectsTarget,
    /// It changes what pinfold trusts, which is for a person to do.
    ChangesTrust,
    /// An allow rule with a wildcard doesn't cover it.
    ExactRuleOnly,
    /// What `prints` says holds only while every option given is a listed flag.
    PrintsIfListed,
    /// It tests its operands and never prints them.
    Silent,
    /// Its command may start with `NAME=value` words.
    TakesAssignments,
    /// Its command runs in the calling shell.
    SameShell,
    /// Its command runs in a container or on another machine.
    Remote,
    /// Its command gets more arguments from standard input.
    AppendsInput,
    /// Its shell text may be read by a shell other than bash.
    Posix,
    /// Its shell text is PowerShell.
    PowerShell,
}

/// What a program writes to standard output.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Prints {
    /// Anything.
    #[default]
    Anything,
    /// Nothing.
    Nothing,
    /// Its operands, as `echo` does.
    Operands,
    /// Its format, filled in as `printf` does.
    Format,
    /// Its input, if it has no file to read.
    Input,
    /// Some lines of its input, if it has no file to read.
    InputLines,
    /// Its input, decoded from base64.
    DecodedInput,
    /// A number, if it has no operand.
    Number,
    /// One word that isn't an option.
    Word,
    /// The names of the files that it goes through.
    Names,
    /// The entries of the current folder, or the files that it is given.
    Entries,
    /// The current folder.
    Directory,
    /// The top of the git repository.
    RepositoryRoot,
    /// Where its operand is on `PATH`.
    ProgramPath,
    /// The name of a new file in the temp folder.
    TempPath,
    /// The last name in its operand.
    Basename,
    /// All but the last name in its operand.
    Dirname,
}

impl Form {
    /// Whether the form lists this trait.
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }
}

impl Role {
    pub(crate) fn takes_value(self) -> bool {
        !matches!(self, Self::Flag | Self::Switch | Self::Optional | Self::Suffix)
    }

    /// Whether no value in this role can make a read-only program read, write or run anything.
    pub(crate) fn is_inert(self) -> bool {
        matches!(
            self,
            Self::Flag | Self::Optional | Self::Text | Self::Pair | Self::Include | Self::FileType
        ) || matches!(self, Self::Exclude | Self::ExcludeFile | Self::ExcludeFolder)
    }
}

impl Row {
    /// The first spelling and the role of the option spelled `name`.
    pub(crate) fn option(&self, name: &str) -> Option<(&str, Role)> {
        let found = self.options.binary_search_by_key(&name, |option| &option.0).ok()?;
        self.options.get(found).map(|(_, first, role)| (first.as_str(), *role))
    }

    /// The long option that `name` may be short for.
    ///
    /// An option that takes data is never guessed: were `name` an unlisted flag, the guess would
    /// swallow the next word.
    pub(crate) fn abbreviated(&self, name: &str) -> Option<(&str, Role)> {
        let longer = self.options.iter().filter(|option| option.0.starts_with(name));
        let safe_to_guess = longer.filter(|(_, _, role)| !(role.takes_value() && role.is_inert()));
        let (_, first, role) =
            safe_to_guess.min_by_key(|(spelling, _, role)| (role.is_inert(), spelling.len()))?;
        Some((first, *role))
    }

    /// Whether some option could make the program do more than it seems to.
    pub(crate) fn has_risky_options(&self) -> bool {
        self.form.has(Trait::Closed)
            || self.form.is == Some(Nature::Wrapper)
            || self.when.iter().any(|form| form.is > self.form.is)
            || self.options.iter().any(|(_, _, role)| !role.is_inert())
    }
}

/// Reads `{ role = "-a|--all -b" }`.
fn spellings<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, String, Role)>, D::Error> {
    let mut spellings = Vec::new();
    for (role, options) in BTreeMap::<Role, String>::deserialize(from)? {
        for option in options.split_whitespace() {
            let first = option.split('|').next().unwrap_or(option);
            spellings
                .extend(option.split('|').map(|name| (name.to_owned(), first.to_owned(), role)));
        }
    }
    spellings.sort_unstable();
    Ok(spellings)
}
