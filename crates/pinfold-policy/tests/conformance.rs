//! Calls recorded from Claude Code get its decision, or one that their label accepts.
#![cfg(test)]

mod support;

use pinfold_policy::{Call, Confinement};
use serde_json::Value;

fn faults_in(scenario: &Value) -> Vec<String> {
    let policy = support::policy(scenario);
    let fault = |recorded: &Value| {
        let mut call: Call = serde_json::from_value(recorded.clone()).unwrap();
        call.requires_user_interaction = call.tool_name.ends_with("confirm");
        let decision = policy.decide(&call, Confinement::Unconfined);
        let accepted = recorded["accept"]
            .as_array()
            .map_or(std::slice::from_ref(&recorded["client"]), Vec::as_slice);
        let is_right = accepted.iter().any(|verdict| *verdict == decision.verdict.to_string());
        (!is_right).then(|| {
            format!(
                "{}: {}: {}: {}",
                scenario["id"],
                recorded["tool_input"],
                decision.verdict,
                decision.reason()
            )
        })
    };
    scenario["calls"].as_array().unwrap().iter().filter_map(fault).collect()
}

#[test]
fn every_recorded_call_gets_an_accepted_decision() {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance")).unwrap();
    let paths = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "jsonl"));
    let text: String = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    // Hooks are programs, which the `pinfold` crate runs and tests.
    let scenarios = text.lines().filter(|line| !line.contains("\"hooks\":"));
    let scenarios: Vec<Value> = scenarios.map(|line| serde_json::from_str(line).unwrap()).collect();
    let faults: Vec<String> = scenarios.iter().flat_map(faults_in).collect();
    assert!(scenarios.len() > 250);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
