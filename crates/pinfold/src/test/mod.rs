//! `pinfold test`: asserts the decisions that a team expects of its settings.

mod cases;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pinfold_policy::{Decision, Options, Policy, redact};

use self::cases::Case;
use crate::flags::{PolicyFlags, load_quietly, report_problems};
use crate::hooks::HookUse;
use crate::judge::{Context, Judge};
use crate::terminal::visible;

#[derive(Args)]
pub struct Arguments {
    /// Files of calls and their expected decisions
    #[arg(value_name = "FILE", default_value = ".claude/pinfold-tests.json")]
    files: Vec<PathBuf>,
    /// Decide by the rules alone, and run no hook
    #[arg(long)]
    no_hooks: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn test(arguments: &Arguments) -> Result<u8> {
    let files = arguments.files.iter().map(|path| cases::read(path));
    let cases: Vec<Case> = files.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

    // A CI checkout isn't trusted and has no personal settings, and results must be the same there.
    let flags = &arguments.policy.with_default_sources("project");
    let options = Options { assumes_trust: true, ..flags.options()? };
    let policy = load_quietly(&options)?;
    report_problems(&policy);
    let mistakes = policy.problems().iter().filter(|problem| problem.is_mistake()).count();
    let mut policies = BTreeMap::from([(None, policy)]);

    let hook_use = if arguments.no_hooks { HookUse::Skipped } else { HookUse::Tested };
    let context = &Context { applies_updated_input: true, hook_use, ..Context::default() };
    let mut output = io::stdout().lock();
    let mut failed = 0;
    for case in &cases {
        let policy = match policies.entry(case.mode) {
            Entry::Occupied(known) => &*known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(load_quietly(&Options { mode: case.mode, ..options.clone() })?)
            }
        };
        let confinement = crate::check::confinement(policy, case.is_confined);
        let judge = Judge { policy, flags, confinement, context, asks_model: false };
        let decision = judge.decide(&case.call).decision;
        if !passes(case, &decision) {
            failed += 1;
            explain(&mut output, case, &decision, policy)?;
        }
    }
    let note = match mistakes {
        0 => String::new(),
        1 => ", 1 mistake in the settings".to_owned(),
        _ => format!(", {mistakes} mistakes in the settings"),
    };
    writeln!(output, "{} passed, {failed} failed{note}", cases.len() - failed)?;
    Ok(if failed + mistakes == 0 { 0 } else { 1 })
}

fn passes(case: &Case, decision: &Decision) -> bool {
    let deciding = decision.parts.iter().filter(|part| part.verdict == decision.verdict);
    let mut rules = deciding.filter_map(|part| part.rule.as_deref());
    decision.verdict == case.expected
        && case.rule.as_ref().is_none_or(|expected| rules.any(|rule| rule.text == *expected))
}

fn explain(
    output: &mut impl Write,
    case: &Case,
    decision: &Decision,
    policy: &Policy,
) -> io::Result<()> {
    let by_rule = case.rule.as_ref().map(|rule| format!(" by {}", redact(rule)));
    let why = decision.main_part().map_or_else(|| decision.reason(), ToString::to_string);
    let lines = [
        format!("{}: {}", case.origin, redact(&case.title)),
        format!("  expected  {}{}", case.expected, by_rule.unwrap_or_default()),
        format!("  actual    {}, in {} mode", decision.verdict, policy.mode()),
        format!("  because   {why}"),
    ];
    lines.iter().try_for_each(|line| writeln!(output, "{}", visible(line)))
}
