//! Cmdlets, and the program that does the same.

/// A cmdlet's name, and its aliases.
const ALIASES: &[(&str, &str)] = &[
    ("add-content", "ac"),
    ("clear-content", "clc"),
    ("copy-item", "copy cp cpi"),
    ("foreach-object", "%"),
    ("format-list", "fl"),
    ("format-table", "ft"),
    ("get-childitem", "dir gci ls"),
    ("get-command", "gcm"),
    ("get-content", "cat gc type"),
    ("get-item", "gi"),
    ("get-location", "gl pwd"),
    ("get-process", "gps ps"),
    ("import-module", "ipmo"),
    ("invoke-command", "icm"),
    ("invoke-expression", "iex"),
    ("invoke-item", "ii"),
    ("invoke-restmethod", "irm"),
    ("invoke-webrequest", "iwr"),
    ("measure-object", "measure"),
    ("move-item", "mi move mv"),
    ("new-alias", "nal"),
    ("new-item", "ni"),
    ("pop-location", "popd"),
    ("push-location", "pushd"),
    ("remove-item", "del erase rd ri rm rmdir"),
    ("rename-item", "ren rni"),
    ("select-object", "select"),
    ("select-string", "sls"),
    ("set-alias", "sal"),
    ("set-item", "si"),
    ("set-location", "cd chdir sl"),
    ("sort-object", "sort"),
    ("start-job", "sajb"),
    ("start-process", "saps start"),
    ("stop-process", "kill spps"),
    ("tee-object", "tee"),
    ("where-object", "? where"),
    ("write-output", "echo write"),
];

/// What these run, or what later names mean, can't be told from their words.
pub(super) const UNREADABLE: &str = "cd.. cd\\ cd~ cmd foreach-object import-module invoke-command invoke-item \
    new-alias pop-location push-location set-alias set-item start-job start-process";

/// What these print is text, even if they are given files.
pub(super) const PRINTING_TEXT: &str = "get-content measure-object out-string select-string";
/// A cmdlet with one of these verbs changes nothing.
const LOOKING: &str = "compare convertfrom convertto format get group join measure select sort split test where write";

/// Whether a name that the table lacks is a cmdlet's that may change something, or print a secret.
pub(super) fn may_be_risky(name: &str) -> bool {
    let is_looking =
        |verb| LOOKING.split(' ').any(|looking| looking == verb) && !name.contains("secret");
    let is_cmdlet =
        !name.contains('/') && crate::table::program(name).is_none() && name != "start-sleep";
    is_cmdlet && name.split_once('-').is_some_and(|(verb, _)| !is_looking(verb))
}

/// How a cmdlet's parameters become a program's arguments.
pub(super) struct Cmdlet {
    names: &'static str,
    /// The program, with any options that it always gets.
    pub program: &'static str,
    /// The parameters that values fill by position.
    pub positions: &'static str,
    /// `name=` takes a value, and `name` doesn't. After `:` comes the program's option for it, or
    /// `_` for an operand. One with neither is dropped. A `/` at the end marks a path.
    parameters: &'static str,
}

const fn cmdlet(
    names: &'static str,
    program: &'static str,
    positions: &'static str,
    parameters: &'static str,
) -> Cmdlet {
    Cmdlet { names, program, positions, parameters }
}

const COMMON: &str = "erroraction= ea= warningaction= verbose confirm";

#[rustfmt::skip]
const CMDLETS: &[Cmdlet] = &[
    cmdlet("get-content", "cat", "path", "path=:_/ literalpath=:_/ raw tail= totalcount= head= first= last= encoding= force"),
    cmdlet("get-childitem", "ls", "path filter", "path=:_/ literalpath=:_/ recurse:-R force:-a filter= include= exclude= depth= name file directory hidden"),
    cmdlet("get-item test-path resolve-path", "ls -d", "path", "path=:_/ literalpath=:_/ force pathtype="),
    cmdlet("select-string", "grep", "pattern path", "pattern=:-e path=:_/ literalpath=:_/ simplematch casesensitive notmatch allmatches list quiet raw context="),
    cmdlet("set-content add-content clear-content", "tee", "path value", "path=:_/ literalpath=:_/ value= encoding= force nonewline"),
    cmdlet("out-file tee-object export-csv export-clixml", "tee", "filepath", "filepath=:_/ path=:_/ literalpath=:_/ inputobject= notypeinformation append encoding= force nonewline"),
    cmdlet("new-item", "touch", "path", "path=:_/ itemtype= type= force"),
    cmdlet("remove-item", "rm", "path", "path=:_/ literalpath=:_/ recurse:-r force:-f"),
    cmdlet("copy-item", "cp", "path destination", "path=:_/ literalpath=:_/ destination=:_/ recurse:-r force:-f"),
    cmdlet("rename-item", "mv", "path destination", "path=:_/ literalpath=:_/ newname=:_/ destination=:_/ force:-f"),
    cmdlet("move-item", "mv", "path destination", "path=:_/ literalpath=:_/ destination=:_/ force:-f"),
    cmdlet("set-location", "cd", "path", "path=:_/ literalpath=:_/"),
    cmdlet("get-location", "pwd", "", ""),
    cmdlet("write-output write-host", "echo", "object object object object", "object=:_ inputobject=:_ foregroundcolor= nonewline"),
    cmdlet("select-object sort-object measure-object format-list format-table out-string out-null", "cat", "property",
        "property= expandproperty= first= last= skip= unique descending line word sum autosize"),
    cmdlet("invoke-webrequest invoke-restmethod", "curl", "uri",
        "uri=:_ method=:-X body=:--data-raw headers=:-H useragent=:-A contenttype= outfile=:-o/ infile=:-T/ skipcertificatecheck:-k usebasicparsing timeoutsec="),
    cmdlet("invoke-expression", "pwsh", "command", "command=:-Command"),
];

/// One of a cmdlet's parameters.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub takes_value: bool,
    pub is_path: bool,
    /// The program's option, `_` for an operand, or nothing.
    pub option: &'static str,
}

impl Parameter {
    pub fn is_target(&self) -> bool {
        matches!(self.name, "destination" | "newname")
    }
}

/// A command's name as rules match it: in lower case, without a module or `.exe`, and never an alias.
pub(super) fn main_name(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name
        .strip_prefix("microsoft.powershell.")
        .and_then(|rest| rest.rsplit('\\').next())
        .unwrap_or(&name);
    let cmdlet = ALIASES.iter().find(|(_, aliases)| aliases.split(' ').any(|alias| alias == name));
    cmdlet.map_or_else(|| name.trim_end_matches(".exe"), |(cmdlet, _)| cmdlet).to_owned()
}

impl Cmdlet {
    pub fn named(name: &str) -> Option<&'static Self> {
        CMDLETS.iter().find(|cmdlet| cmdlet.names.split(' ').any(|own| own == name))
    }

    /// The parameter with this name, or else the first that starts with it.
    pub fn parameter(&self, written: &str) -> Option<Parameter> {
        let written = written.to_lowercase();
        let all = || {
            self.parameters.split_whitespace().chain(COMMON.split(' ')).map(|entry| {
                let (name, option) = entry.split_once(':').unwrap_or((entry, ""));
                Parameter {
                    name: name.trim_end_matches('='),
                    takes_value: name.ends_with('='),
                    is_path: option.ends_with('/'),
                    option: option.trim_end_matches('/'),
                }
            })
        };
        all()
            .find(|it| it.name == written)
            .or_else(|| all().find(|it| it.name.starts_with(&written)))
    }
}
