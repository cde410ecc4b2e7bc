//! The flags that shape the policy. They have Claude Code's names.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use pinfold_policy::{Disk, Environment, Mode, Options, Policy, Scope};

use crate::terminal;

/// A file with a fault in every line shouldn't bury the command's own output.
const MOST_PROBLEMS_SHOWN: usize = 10;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Policy")]
pub struct PolicyFlags {
    /// default (or manual), acceptEdits, plan, auto, dontAsk or bypassPermissions
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<Mode>,
    /// With `none`, refuse whatever would ask
    #[arg(long, value_name = "WHO")]
    permission_prompts: Option<Prompts>,
    /// More working directories
    #[arg(long, value_name = "DIR", num_args = 1..)]
    add_dir: Vec<PathBuf>,
    /// More allow rules
    #[arg(long = "allowedTools", alias = "allowed-tools", value_name = "RULE", num_args = 1..)]
    allowed_tools: Vec<String>,
    /// More deny rules
    #[arg(long = "disallowedTools", alias = "disallowed-tools", value_name = "RULE", num_args = 1..)]
    disallowed_tools: Vec<String>,
    /// More settings, as a file or as JSON
    #[arg(long, value_name = "FILE|JSON")]
    settings: Option<String>,
    /// Which of user, project and local settings to load, with commas between
    #[arg(long, value_name = "SOURCES")]
    setting_sources: Option<String>,
    /// The same as --permission-mode bypassPermissions
    #[arg(long)]
    dangerously_skip_permissions: bool,
    /// Let a subagent's call ask for bypassPermissions mode
    #[arg(long)]
    allow_dangerously_skip_permissions: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Prompts {
    Host,
    None,
}

impl PolicyFlags {
    /// Loads the policy for the current folder, and reports what is wrong in the settings.
    pub fn load(&self) -> Result<Policy> {
        load_quietly(&self.options()?).inspect(report_problems)
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            mode: self
                .dangerously_skip_permissions
                .then_some(Mode::BypassPermissions)
                .or(self.permission_mode),
            allows_bypass: self.allow_dangerously_skip_permissions,
            never_prompts: self.permission_prompts == Some(Prompts::None),
            added_directories: self.add_dir.clone(),
            allowed: self.allowed_tools.clone(),
            denied: self.disallowed_tools.clone(),
            settings: self.settings.clone(),
            sources: self.setting_sources.as_deref().map(scopes).transpose()?,
            ..Options::default()
        })
    }

    /// These flags, with `--setting-sources` set unless it is given.
    pub fn with_default_sources(&self, sources: &str) -> Self {
        let sources = self.setting_sources.as_deref().unwrap_or(sources);
        Self { setting_sources: Some(sources.to_owned()), ..self.clone() }
    }

    /// The flags with which a worker finds the same hooks and the same denies.
    pub fn for_worker(&self) -> impl Iterator<Item = String> {
        let settings = self.settings.iter().map(|given| format!("--settings={given}"));
        let sources = self.setting_sources.iter().map(|list| format!("--setting-sources={list}"));
        let denied = self.disallowed_tools.iter().map(|rule| format!("--disallowedTools={rule}"));
        let folders = self.add_dir.iter().map(|folder| format!("--add-dir={}", folder.display()));
        settings.chain(sources).chain(denied).chain(folders)
    }
}

pub fn load_quietly(options: &Options) -> Result<Policy> {
    Ok(Policy::load(Arc::new(Disk), environment(current_folder()?), options)?)
}

pub fn report_problems(policy: &Policy) {
    let problems: Vec<_> =
        policy.problems().iter().filter(|problem| !problem.awaits_trust).collect();
    problems.iter().take(MOST_PROBLEMS_SHOWN).for_each(terminal::say);
    if problems.len() > MOST_PROBLEMS_SHOWN {
        terminal::say(format_args!(
            "and {} more problems in the settings",
            problems.len() - MOST_PROBLEMS_SHOWN
        ));
    }
}

/// Says which files' grants wait for trust, since that may be why a call didn't go through.
pub fn report_missing_trust(policy: &Policy) {
    policy.problems().iter().filter(|problem| problem.awaits_trust).for_each(terminal::say);
}

pub fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("can't find the current folder")
}

pub fn environment(folder: PathBuf) -> Environment {
    let variables = env::vars_os().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    });
    Environment::new(folder, variables)
}

fn scopes(list: &str) -> Result<Vec<Scope>> {
    let scope = |name| match name {
        "user" => Ok(Scope::User),
        "project" => Ok(Scope::Project),
        "local" => Ok(Scope::Local),
        _ => bail!("--setting-sources: `{name}` isn't user, project or local"),
    };
    list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(scope).collect()
}
