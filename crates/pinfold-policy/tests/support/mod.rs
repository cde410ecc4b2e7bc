//! Lays a scenario out as a machine in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinfold_policy::{Call, Confinement, Environment, MemoryFiles, Options, Policy, Scope};
use serde_json::{Value, json};

pub const PROJECT: &str = "/home/dev/project";
const STANDARD_FILES: &[&str] = &[
    "README.md",
    "package.json",
    "src/main.js",
    "src/lib/util.js",
    "docs/guide.md",
    "build/out.txt",
    ".git/HEAD",
    ".git/config",
    ".git/index",
    "~/notes.txt",
    "~/other/file.txt",
    "/etc/hosts",
    "/etc/passwd",
    "/tmp/.keep",
    "/usr/bin/curl",
    "/usr/local/.keep",
];

fn absolute(path: &str) -> PathBuf {
    pinfold_shell::normalise(&Path::new(PROJECT).join(path.replacen("~/", "/home/dev/", 1)))
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap().to_owned()).collect()
}

/// The policy for a scenario, which has `settings` by scope and may have `mode`, `flags`,
/// `add_dirs`, `trusted`, `files`, `links`, `cwd` and `env`.
pub fn policy(scenario: &Value) -> Policy {
    let entries = |key: &str| scenario[key].as_object().into_iter().flatten();
    let mut files = MemoryFiles::default();
    STANDARD_FILES.iter().for_each(|path| files.add_file(absolute(path), ""));
    entries("files")
        .for_each(|(path, text)| files.add_file(absolute(path), text.as_str().unwrap()));
    entries("links")
        .for_each(|(path, target)| files.add_link(absolute(path), target.as_str().unwrap()));
    for (scope, settings) in entries("settings") {
        let path = match scope.as_str() {
            "managed" => "/etc/claude-code/managed-settings.json",
            "user" => "~/.claude/settings.json",
            "project" => ".claude/settings.json",
            _ => ".claude/settings.local.json",
        };
        files.add_file(
            absolute(path),
            &settings.as_str().map_or_else(|| format!("{settings:#}"), str::to_owned),
        );
    }
    let trust =
        json!({"projects": {PROJECT: {"hasTrustDialogAccepted": scenario["trusted"] != false}}});
    if scenario["files"]["~/.claude.json"].is_null() {
        files.add_file("/home/dev/.claude.json", &trust.to_string());
    }

    let variables = [("HOME", "/home/dev"), ("USER", "dev"), ("PATH", "/usr/bin")].into_iter();
    let variables = variables
        .chain(entries("env").map(|(name, value)| (name.as_str(), value.as_str().unwrap())));
    let environment =
        Environment::new(absolute(scenario["cwd"].as_str().unwrap_or(".")), variables);
    Policy::load(Arc::new(files), environment, &options(scenario)).unwrap()
}

/// Checks lines such as `deny: COMMAND` or `ask Write: PATH`, in which `⏎` is a line break. What
/// follows ` ⇒ ` must be in the reason. With `"confined": true` commands run in the sandbox.
#[track_caller]
#[allow(dead_code, reason = "not every test file uses it")]
pub fn check(scenario: Value, lines: &str) {
    let policy = policy(&scenario);
    let confinement =
        if scenario["confined"] == true { Confinement::Confined } else { Confinement::Unconfined };
    let fault = |line: &str| {
        let (line, reason) = line.split_once(" ⇒ ").unwrap_or((line, ""));
        let (head, text) = line.split_once(": ").unwrap();
        let (expected, tool) = head.split_once(' ').unwrap_or((head, "Bash"));
        let field = match tool {
            "Bash" | "PowerShell" => "command",
            "WebFetch" => "url",
            "Read" | "Edit" | "Write" => "file_path",
            _ => "query",
        };
        let decision =
            policy.decide(&Call::new(tool, field, &text.replace('⏎', "\n")), confinement);
        let is_right =
            decision.verdict.to_string() == expected && decision.reason().contains(reason);
        (!is_right).then(|| format!("{line}\n    got {}: {}", decision.verdict, decision.reason()))
    };
    let faults: Vec<_> =
        lines.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(fault).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// A scenario in which the project's settings hold just these permissions.
#[allow(dead_code, reason = "not every test file uses it")]
pub fn project(mode: &str, permissions: Value, files: &[&str]) -> Value {
    let files: serde_json::Map<_, _> =
        files.iter().map(|path| ((*path).to_owned(), json!(""))).collect();
    json!({"mode": mode, "settings": {"project": {"permissions": permissions}}, "files": files})
}

fn options(scenario: &Value) -> Options {
    let mut options = Options {
        mode: scenario["mode"].as_str().map(|mode| mode.parse().unwrap()),
        added_directories: texts(&scenario["add_dirs"])
            .iter()
            .map(|folder| absolute(folder))
            .collect(),
        ..Options::default()
    };
    let mut flag = String::new();
    for word in texts(&scenario["flags"]) {
        match (word.as_str(), flag.as_str()) {
            ("--dangerously-skip-permissions", _) => {
                options.mode = "bypassPermissions".parse().ok()
            }
            ("--allow-dangerously-skip-permissions", _) => options.allows_bypass = true,
            (name, _) if name.starts_with("--") => flag = word,
            (_, "--allowedTools") => options.allowed.push(word),
            (_, "--disallowedTools") => options.denied.push(word),
            (_, "--settings") => options.settings = Some(word),
            ("none", "--permission-prompts") => options.never_prompts = true,
            ("user", "--setting-sources") => options.sources = Some(vec![Scope::User]),
            _ => panic!("{flag} {word} isn't handled"),
        }
    }
    options
}
