//! The policy: every setting that bears on a decision, merged.

use std::cell::{LazyCell, RefCell};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::auto::GitStart;
use crate::credentials::Credentials;
use crate::files::Kind;
use crate::private::PrivateText;
use crate::rules::{Anchors, Cited, Fault, Rule, RuleList, split_rules};
use crate::sandbox_settings::Sandbox;
use crate::settings::{Layer, Settings, any_scope, find_sources, not_repository, report_misplaced};
use crate::{
    Environment, Files, Hook, Mode, Network, Origin, Places, Problem, Scope, SecondOpinion, hooks,
    trust,
};

/// What the command line says. The flags have Claude Code's names.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `--permission-mode`, or `--dangerously-skip-permissions`.
    pub mode: Option<Mode>,
    /// `--allow-dangerously-skip-permissions`: a subagent may ask for `bypassPermissions`.
    pub allows_bypass: bool,
    /// The project's grants count even if it isn't trusted, as when its settings are tested. Its hooks don't gain by it.
    pub assumes_trust: bool,
    /// `--permission-prompts none`
    pub never_prompts: bool,
    /// `--add-dir`
    pub added_directories: Vec<PathBuf>,
    /// `--allowedTools`
    pub allowed: Vec<String>,
    /// `--disallowedTools`
    pub denied: Vec<String>,
    /// `--settings`: a path, or JSON.
    pub settings: Option<String>,
    /// `--setting-sources`. Managed settings and the command line always count.
    pub sources: Option<Vec<Scope>>,
}

/// Why no policy can be made at all. A fault inside a settings file is a [`Problem`] instead.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The user's settings can't be found.
    #[error("HOME isn't set to an absolute path, so your settings can't be found")]
    NoHome,
    /// `--settings` names nothing.
    #[error("--settings: {0} doesn't exist")]
    NoSettingsFile(PathBuf),
    /// `--add-dir` names something else.
    #[error("--add-dir: {0} isn't a folder")]
    NoFolder(PathBuf),
}

/// The real paths of the working directories.
pub(crate) struct Directories {
    pub all: Vec<PathBuf>,
    /// Those that count under a fence: all but the ones that the repository's shared file adds.
    pub fenced: Vec<PathBuf>,
    /// Each one with the links that settings name it by, and whether it counts under a fence.
    pub written: Vec<(PathBuf, bool)>,
}

impl Directories {
    pub fn hold(&self, real: &std::path::Path) -> bool {
        self.all.iter().any(|folder| real.starts_with(folder))
    }
}

/// Decides tool calls, and plans their sandbox.
pub struct Policy {
    pub(crate) files: Arc<dyn Files>,
    pub(crate) places: Places,
    pub(crate) directories: Directories,
    pub(crate) mode: Mode,
    /// The mode that an untrusted folder replaced. No call is decided more loosely than under it.
    pub(crate) replaced_mode: Option<Mode>,
    pub(crate) allow: RuleList,
    pub(crate) ask: RuleList,
    pub(crate) deny: RuleList,
    pub(crate) read_fence: Option<Rule>,
    pub(crate) write_fence: Option<Rule>,
    pub(crate) no_prompts: Option<Rule>,
    pub(crate) no_bypass: Option<Rule>,
    pub(crate) allows_bypass: bool,
    /// A settings file that can't be read at all.
    pub(crate) broken: Option<Problem>,
    /// A restriction on commands can't be read, so being confined doesn't stand in for approval.
    pub(crate) withholds_commands: bool,
    pub(crate) credentials: Credentials,
    pub(crate) sandbox: Sandbox,
    pub(crate) settings_files: Vec<PathBuf>,
    pub(crate) plans_folder: PathBuf,
    pub(crate) memory_folder: Option<PathBuf>,
    pub(crate) wrappers: Vec<Vec<String>>,
    /// Where the user's start-up files really are, if they are links.
    pub(crate) linked_start_up_files: OnceLock<Vec<(PathBuf, &'static str)>>,
    /// What can't be changed unasked below a folder.
    pub(crate) guarded_below: OnceLock<crate::protected::Guarded>,
    pub(crate) private: PrivateText,
    pub(crate) hooks: Vec<Hook>,
    /// In plan mode, auto mode judges shell commands.
    pub(crate) plans_with_auto: bool,
    pub(crate) git: GitStart,
    second_opinion: Option<SecondOpinion>,
    network: Network,
    problems: Vec<Problem>,
}

impl Policy {
    /// Reads every settings file that applies where the session starts.
    pub fn load(
        files: Arc<dyn Files>,
        environment: Environment,
        options: &Options,
    ) -> Result<Self, LoadError> {
        let places = Places::find(&*files, environment)?;
        let sources = find_sources(&*files, &places, options)?;
        let problems = RefCell::new(Vec::new());
        let settings = Settings {
            layers: sources.iter().map(|source| Layer::read(source, &problems)).collect(),
            problems: &problems,
            assumes_trust: options.assumes_trust,
            is_trusted: LazyCell::new(Box::new(|| {
                trust::covers(&*files, &places, places.workspace())
            })),
        };
        let switch = |name: &str| {
            settings
                .switch(&format!("permissions.{name}"), any_scope)
                .map(|origin| Cited::new(name, origin))
        };

        settings.layers.iter().for_each(report_misplaced);
        let directories = directories(&settings, &*files, &places, options)?;
        let ([allow, ask, deny], withheld) =
            rules(&settings, &*files, &places, &directories, options);
        let sandbox = Sandbox::load(&settings, &places);
        let no_bypass = switch("disableBypassPermissionsMode");
        let no_auto = switch("disableAutoMode").is_some()
            || settings.switch("disableAutoMode", any_scope).is_some();
        let by_flag = options
            .never_prompts
            .then(|| Cited::new("--permission-prompts none", Origin::whole("the command line")));
        let plans = settings
            .granted_text("plansDirectory", any_scope)
            .map(|folder| places.real(&*files, &places.directory.join(folder)).0);
        let memory = settings
            .granted_text("autoMemoryDirectory", not_repository)
            .filter(|folder| folder.starts_with(['/', '~']));
        let wrappers = settings.restrictions("pinfold.wrappers");

        let (mode, replaced_mode) = mode(&settings, options, no_bypass.as_ref(), no_auto);
        let plans_with_auto = !no_auto && plans_with_auto(&settings);
        let is_auto = mode == Mode::Auto || replaced_mode == Some(Mode::Auto) || plans_with_auto;

        Ok(Self {
            mode,
            replaced_mode,
            plans_with_auto,
            guarded_below: OnceLock::new(),
            private: PrivateText::load(&settings),
            linked_start_up_files: OnceLock::new(),
            git: if is_auto { GitStart::read(&*files, &places) } else { GitStart::default() },
            second_opinion: SecondOpinion::load(&settings).filter(|_| is_auto),
            hooks: hooks::load(&settings, &*files, &places),
            read_fence: switch("blockReadsOutsideWorkingDirectories"),
            write_fence: switch("blockWritesOutsideWorkingDirectories"),
            no_prompts: switch("denyInsteadOfPrompting").or(by_flag),
            allows_bypass: options.allows_bypass && no_bypass.is_none(),
            no_bypass,
            broken: settings.layers.iter().find_map(|layer| layer.broken.clone()),
            withholds_commands: withheld || sandbox.is_misread,
            credentials: Credentials::load(
                &settings,
                &*files,
                &places,
                &sandbox.reopened_by_user(),
            ),
            network: Network::load(&settings, &allow, &ask, &deny),
            settings_files: settings.paths().map(Into::into).collect(),
            plans_folder: plans
                .filter(|folder| may_hold_plans(folder, &places))
                .unwrap_or_else(|| places.config.join("plans")),
            memory_folder: memory.map(|folder| places.absolute(&folder)),
            wrappers: wrappers
                .iter()
                .map(|(_, entry)| {
                    let text = entry
                        .value
                        .trim_start_matches("Bash(")
                        .trim_end_matches([')', '*', ':', ' ']);
                    let (program, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
                    let program = pinfold_shell::table::main_name(
                        program.rsplit('/').next().unwrap_or(program),
                    );
                    program
                        .split_whitespace()
                        .chain(rest.split_whitespace())
                        .map(Into::into)
                        .collect::<Vec<_>>()
                })
                .filter(|words| !words.is_empty())
                .collect(),
            problems: problems.take(),
            sandbox,
            allow,
            ask,
            deny,
            directories,
            places: places.clone(),
            files: files.clone(),
        })
    }

    /// The mode that the session starts in.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The folders that the session's rules are anchored in.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// What doesn't work as it is written in the settings.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The hosts that a confined command may reach.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The model that auto mode asks about the calls which it can't judge, if one is set.
    pub fn second_opinion(&self) -> Option<&SecondOpinion> {
        self.second_opinion.as_ref()
    }

    /// Makes this policy, freshly loaded, go on trusting only what `earlier` did when its session started.
    pub fn continue_session(&mut self, earlier: &Self) {
        if earlier.mode == Mode::Auto
            || earlier.replaced_mode == Some(Mode::Auto)
            || earlier.plans_with_auto
        {
            self.git = earlier.git.clone();
        }
    }

    /// Whether the sandbox would allow more if the folder were trusted.
    pub fn awaits_trust_for_sandbox(&self) -> bool {
        self.sandbox.awaits_trust
    }

    /// Whether the user lets a command be judged and run as unconfined where the sandbox can't start.
    pub fn may_run_without_sandbox(&self) -> bool {
        self.sandbox.may_be_unavailable
    }

    /// Whether `filesystem.disabled` counts. A fence beats it.
    pub(crate) fn opens_files(&self) -> bool {
        self.sandbox.opens_files && self.write_fence.is_none() && self.read_fence.is_none()
    }

    /// Whether `sandbox.enabled` is set.
    pub fn is_sandbox_enabled(&self) -> bool {
        self.sandbox.is_enabled
    }

    /// The files and folders that the policy is made from, whether or not they exist.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let places = &self.places;
        let others = [
            places.managed.join("managed-settings.d"),
            places.client_record.clone(),
            trust::Store::path(places),
        ];
        self.settings_files.iter().cloned().chain(others)
    }
}

fn directories(
    settings: &Settings,
    files: &dyn Files,
    places: &Places,
    options: &Options,
) -> Result<Directories, LoadError> {
    let mut fenced = vec![places.directory.clone()];
    for folder in &options.added_directories {
        match places.real(files, &places.absolute(&folder.to_string_lossy())) {
            (real, Some(Kind::Folder)) => fenced.push(real),
            _ => return Err(LoadError::NoFolder(folder.clone())),
        }
    }
    let mut all = fenced.clone();
    let mut written: Vec<_> = fenced.iter().map(|folder| (folder.clone(), true)).collect();
    for (layer, entry) in settings.grants("permissions.additionalDirectories", any_scope) {
        let path = pinfold_shell::normalise(&places.absolute(&entry.value));
        let (real, _) = places.real(files, &path);
        written.push((path, layer.source.scope != Scope::Project));
        fenced.extend((layer.source.scope != Scope::Project).then(|| real.clone()));
        all.push(real);
    }
    Ok(Directories { all, fenced, written })
}

/// The allow, ask and deny rules, and whether a restriction that may be on commands can't be read.
fn rules(
    settings: &Settings,
    files: &dyn Files,
    places: &Places,
    directories: &Directories,
    options: &Options,
) -> ([RuleList; 3], bool) {
    let [mut allow, mut ask, mut deny] = <[RuleList; 3]>::default();
    let managed_only = settings.lock("allowManagedPermissionRulesOnly").is_some();
    let mut withheld = Vec::new();
    // A linked worktree has no `.env` of its own, so an agent will look in the main checkout.
    let main_root =
        places.repository.iter().filter(|repository| repository.main_root != repository.root);
    let restricted: Vec<PathBuf> = directories
        .all
        .iter()
        .chain(main_root.map(|repository| &repository.main_root))
        .cloned()
        .collect();

    for layer in settings
        .layers
        .iter()
        .rev()
        .filter(|layer| !managed_only || layer.source.scope == Scope::Managed)
    {
        let source = layer.source;
        let working = if source.only_restricts {
            &[std::slice::from_ref(&source.anchor), &restricted].concat()
        } else {
            &restricted
        };
        let anchors = Anchors { files, places, source: &source.anchor, working };
        for (key, list) in [("permissions.deny", &mut deny), ("permissions.ask", &mut ask)] {
            let (found, mut adder) = (layer.restrictions(key), list.adder(&anchors, true));
            withheld.extend(found.unreadable.map(|_| String::new()));
            for entry in found.entries {
                if let Err(Fault { message, tool }) =
                    adder.add(&Cited::new(&entry.value, entry.origin.clone()))
                {
                    layer.report(&entry, format!("{message}; until it is mended, the allow rules that it may limit don't count"));
                    withheld.push(tool);
                }
            }
        }
        let mut adder = allow.adder(&anchors, false);
        for entry in
            layer.grants("permissions.allow").into_iter().take_while(|_| settings.may_grant(layer))
        {
            if let Err(fault) = adder.add(&Cited::new(&entry.value, entry.origin.clone())) {
                layer.report(&entry, format!("{}, so it is ignored", fault.message));
            }
        }
    }

    let anchors = Anchors { files, places, source: &places.directory, working: &restricted };
    let allowed = if managed_only { &[][..] } else { &options.allowed };
    for (flag, texts, list, restricts) in [
        ("--disallowedTools", &options.denied[..], &mut deny, true),
        ("--allowedTools", allowed, &mut allow, false),
    ] {
        let mut adder = list.adder(&anchors, restricts);
        for text in texts.iter().flat_map(|text| split_rules(text)) {
            if let Err(fault) = adder.add(&Cited::new(text, Origin::whole(flag))) {
                settings.report(&Origin::whole(flag), fault.message);
                withheld.extend(restricts.then_some(fault.tool));
            }
        }
    }
    withheld.iter().for_each(|tool| allow.withhold(tool));
    let withholds_commands = withheld.iter().any(|tool| {
        !tool.starts_with("mcp__") && !["Agent", "Skill", "WebSearch"].contains(&tool.as_str())
    });
    ([allow, ask, deny], withholds_commands)
}

/// The session's mode, and the one that an untrusted folder replaced by it.
fn mode(
    settings: &Settings,
    options: &Options,
    no_bypass: Option<&Rule>,
    no_auto: bool,
) -> (Mode, Option<Mode>) {
    let usable = |mode: Mode| match (mode, no_bypass) {
        (Mode::BypassPermissions, Some(rule)) => {
            settings
                .report(&rule.origin, "bypassPermissions mode is disabled here, so it isn't used");
            None
        }
        (Mode::Auto, _) if no_auto => Some(Mode::Default),
        _ => Some(mode),
    };
    let (mut chosen, mut replaced) = (Mode::Default, None);
    for layer in &settings.layers {
        let Some(entry) = layer.text("permissions.defaultMode") else { continue };
        match entry.value.parse::<Mode>() {
            Err(expected) => layer.report(&entry, format!("`defaultMode` is ignored: {expected}")),
            Ok(mode) if mode >= Mode::Auto && layer.source.scope.is_repository() => {
                layer.report(
                    &entry,
                    format!("a project can't set `defaultMode` to {mode}, so it is ignored"),
                );
            }
            Ok(mode) if mode <= chosen || settings.may_grant(layer) => {
                let is_untrusted =
                    mode != chosen && (layer.source.only_restricts || !settings.may_run(layer));
                replaced = replaced
                    .or(Some(chosen))
                    .filter(|_| is_untrusted || (mode == chosen && replaced.is_some()));
                chosen = usable(mode).unwrap_or(chosen);
            }
            Ok(_) => {}
        }
    }
    options.mode.and_then(usable).map_or((chosen, replaced), |mode| (mode, None))
}

/// Plan files are written unasked, so their folder may hold nothing that an agent loads.
fn may_hold_plans(folder: &std::path::Path, places: &Places) -> bool {
    folder.strip_prefix(&places.directory).is_ok_and(|inside| {
        let is_plain =
            inside.iter().next().is_some() && crate::protected::name_in(inside).is_none();
        is_plain || inside == std::path::Path::new(".claude/plans")
    })
}

/// Claude Code plans with auto mode where that is available. Here that means that the user has chosen it.
fn plans_with_auto(settings: &Settings) -> bool {
    let is_own = |layer: &Layer| not_repository(layer.source.scope);
    let has_chosen = |layer: &Layer| {
        layer.has("autoMode")
            || layer.text("permissions.defaultMode").is_some_and(|mode| mode.value == "auto")
    };
    let setting = settings.flag("useAutoModeDuringPlan", |layer, on| !on || is_own(layer));
    setting
        .unwrap_or_else(|| settings.layers.iter().any(|layer| is_own(layer) && has_chosen(layer)))
}
