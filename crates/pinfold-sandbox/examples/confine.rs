//! Runs a command in the sandbox without any settings, for the tests and for profiling.
//!
//!     confine [OPTION VALUE]... -- PROGRAM [ARGUMENT]...
//!
//! | Option | Value |
//! |---|---|
//! | `--write`, `--need` | a path |
//! | `--hide`, `--read-only` | a pattern; with `!` in front an exception, with `+` a reopening |
//! | `--typical` | a home folder: adds a plan like the one that ordinary settings give |
//! | `--unset` | a variable |
//! | `--store`, `--cache` | a folder; the variable `CACHE` redirects the cache |
//! | `--report` | a file, which gets a line for each block |
//! | `--abi` | the highest Landlock ABI to use |
//!
//! The listener answers each connection with the line `proxy`.

use std::ffi::OsString;
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::ExitCode;

use pinfold_glob::{Case, Effect, PathPattern, PathSet};
use pinfold_sandbox::{Block, Cache, Plan};

const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker/config.json .netrc .npmrc .pypirc \
    .git-credentials .config/git/credentials .config/gh .config/gcloud .config/hub .config/op \
    .config/glab-cli .config/doctl .config/rclone .config/sops .config/google-chrome \
    .config/chromium .mozilla .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .m2/settings.xml .gradle/gradle.properties .terraform.d .vault-token .pgpass .my.cnf .oci \
    .password-store .local/share/keyrings .local/state/pinfold .claude/.credentials.json \
    .claude.json .codex/auth.json .bash_history .zsh_history";
const PROTECTED: &str = ".claude .mcp.json .claude.json .codex .gemini .cursor .opencode \
    opencode.json .vscode .idea .husky .devcontainer .cargo .yarn .mvn .git/hooks .git/config \
    .git/config.worktree .git/commondir .git/modules/**/config .git/modules/**/hooks .gitconfig \
    .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc .zprofile \
    .zshenv .zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs \
    .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc .bazelversion .bazeliskrc lefthook.yml \
    .lefthook.yml .pre-commit-config.yaml gradle-wrapper.properties maven-wrapper.properties \
    .devcontainer.json .ripgreprc pyrightconfig.json .config/git";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let Some((plan, report, command)) = parse(&arguments) else {
        eprintln!("usage: confine [OPTION VALUE]... -- PROGRAM [ARGUMENT]...");
        return ExitCode::from(2);
    };
    match pinfold_sandbox::Sandbox::start().run(&plan, command, greet) {
        Ok(outcome) => {
            if let Some(report) = report {
                let line = |it: &Block| format!("{:?} {}\n", it.attempt, it.path.display());
                let _ = std::fs::write(report, outcome.blocks.iter().map(line).collect::<String>());
            }
            outcome.exit.pass_on()
        }
        Err(error) => {
            eprintln!("confine: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}

fn greet(listener: TcpListener) {
    for mut connection in listener.incoming().flatten() {
        let _ = connection.write_all(b"proxy\n");
    }
}

fn parse(mut arguments: &[OsString]) -> Option<(Plan, Option<&OsString>, &[OsString])> {
    let here = std::env::current_dir().ok()?;
    let (mut plan, mut report) = (Plan::default(), None);
    let (mut hidden, mut read_only) = (PathSet::default(), PathSet::default());
    while let [option, value, rest @ ..] = arguments
        && option != "--"
    {
        match option.to_str()? {
            "--write" => plan.writable.push(here.join(value)),
            "--need" => plan.needed.push(here.join(value)),
            "--hide" => add(&mut hidden, &here, value.to_str()?, Case::Exact),
            "--read-only" => add(&mut read_only, &here, value.to_str()?, Case::Exact),
            "--typical" => add_typical(&mut plan, &here, Path::new(value)),
            "--unset" => plan.removed_variables.push(value.clone()),
            "--store" => plan.store = Some(here.join(value)),
            "--cache" => plan
                .caches
                .push(Cache { folder: here.join(value), variables: vec!["CACHE".into()] }),
            "--report" => report = Some(value),
            "--abi" => plan.landlock_abi_limit = Some(value.to_str()?.parse().ok()?),
            _ => return None,
        }
        arguments = rest;
    }
    plan.hidden.push(hidden);
    plan.read_only.push(read_only);
    Some((plan, report, arguments.strip_prefix(&["--".into()])?))
}

fn add(set: &mut PathSet, here: &Path, text: &str, case: Case) {
    let (effect, pattern) = match text.split_at_checked(1) {
        Some(("!", pattern)) => (Effect::Except, pattern),
        Some(("+", pattern)) => (Effect::Reopen, pattern),
        _ => (Effect::Cover, text),
    };
    let base = if pattern.starts_with('/') { Path::new("/") } else { here };
    set.push(PathPattern::under(base, pattern, case), effect);
}

fn add_typical(plan: &mut Plan, project: &Path, home: &Path) {
    let (mut secrets, mut protected) = (PathSet::default(), PathSet::default());
    for pattern in ["**/.env", "**/.env.*", "**/secrets/"] {
        add(&mut secrets, project, pattern, Case::Ignore);
    }
    for name in PROTECTED.split_whitespace() {
        add(&mut protected, project, &format!("**/{name}"), Case::Ignore);
    }
    for name in [".vscode", ".idea", ".husky", ".claude", ".npmrc", ".gitmodules"] {
        add(&mut protected, project, &format!("!**/node_modules/**/{name}"), Case::Ignore);
    }
    add(&mut protected, project, "+**/.claude/worktrees", Case::Ignore);
    let credential = |name| (PathPattern::exact(&home.join(name)), Effect::Cover);
    plan.hidden.extend([secrets, CREDENTIALS.split_whitespace().map(credential).collect()]);
    plan.read_only.push(protected);
    plan.writable.push(project.to_owned());
}
