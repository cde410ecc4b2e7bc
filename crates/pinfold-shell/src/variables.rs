//! What is known about variables by their names.

/// Setting one of these changes how a program reports or what it targets, never what code it loads.
const SAFE_TO_PASS: &str = "CGO_ENABLED CI CLICOLOR COLORTERM COLUMNS DEBIAN_FRONTEND FORCE_COLOR \
    GIT_TERMINAL_PROMPT GO111MODULE GOARCH GOEXPERIMENT GOOS GREP_COLORS LANG LANGUAGE LC_ALL LC_COLLATE \
    LC_CTYPE LC_TIME LS_COLORS NODE_ENV NO_COLOR PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTHONDONTWRITEBYTECODE \
    PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG TERM TZ";

const NEVER_SECRET: &str = "BASH BASH_SOURCE BASH_VERSION CARGO_HOME CLAUDE_PROJECT_DIR EDITOR FUNCNAME \
    GOPATH GOROOT HOSTNAME HOSTTYPE JAVA_HOME LOGNAME MACHTYPE OLDPWD OSTYPE PAGER PATH SHELL TMPDIR USER \
    VIRTUAL_ENV XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME ZSH_VERSION";

const NUMERIC: &str =
    "! # $ ? BASHPID EPOCHSECONDS EUID LINENO PIPESTATUS PPID RANDOM SECONDS SHLVL UID";

/// The shell rewrites these or refuses to assign them, as it does the numeric ones and `BASH*`.
const SET_BY_SHELL: &str =
    "_ DIRSTACK EPOCHREALTIME FUNCNAME GROUPS HISTCMD OPTIND SHELLOPTS SRANDOM";

/// The shell, or programs that inherit them already, act on these without an `export`.
const STEERING: &str = "CDPATH EDITOR ENV EXECIGNORE FCEDIT FPATH GLOBIGNORE HISTFILE HOME IFS MANPAGER \
    OLDPWD OPTIND PAGER PATH POSIXLY_CORRECT PROMPT_COMMAND PS0 PS1 PS2 PS4 PWD RANDOM SHELL SHELLOPTS \
    SRANDOM HISTCMD TMPDIR VISUAL ZDOTDIR cdpath fpath module_path path";
const STEERING_PREFIXES: &[&str] = &[
    "BASH", "DYLD_", "GIT_", "LD_", "LESS", "NODE_", "PERL5", "PYTHON", "RIPGREP_", "XDG_", "npm_",
];

/// Programs run the value of one of these as a command.
const COMMANDS: &str = "BROWSER CC CXX EDITOR GIT_ASKPASS GIT_EDITOR GIT_EXTERNAL_DIFF GIT_PAGER \
    GIT_PROXY_COMMAND GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND MANPAGER PAGER PROMPT_COMMAND RSYNC_RSH \
    RUSTC_WRAPPER SSH_ASKPASS SUDO_ASKPASS VISUAL";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether an allow rule matches past an assignment to this variable.
pub fn is_safe_to_pass(name: &str) -> bool {
    lists(SAFE_TO_PASS, name)
}

pub(crate) fn may_be_secret(name: &str) -> bool {
    is_name(name) && !is_safe_to_pass(name) && !lists(NEVER_SECRET, name)
}

pub(crate) fn is_numeric(name: &str) -> bool {
    lists(NUMERIC, name)
}

pub(crate) fn is_set_by_shell(name: &str) -> bool {
    (is_name(name) && is_numeric(name)) || lists(SET_BY_SHELL, name) || name.starts_with("BASH")
}

pub(crate) fn steers_programs(name: &str) -> bool {
    lists(STEERING, name)
        || STEERING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.to_ascii_lowercase().ends_with("_proxy")
}

pub(crate) fn holds_command(name: &str) -> bool {
    lists(COMMANDS, name)
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|char: char| !char.is_ascii_digit())
        && text.chars().all(|char| char.is_ascii_alphanumeric() || char == '_')
}
