//! `pinfold check` and `pinfold trust`.
#![cfg(test)]

mod support;

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};
use support::{World, finish};

const SETTINGS: &str = r#"{"permissions": {"allow": ["Bash(make *)"],
"deny": ["Read(.env)", "Bash(git push *)", "WebFetch(domain:example.com)"]}}"#;

#[test]
fn a_person_gets_the_reason_for_each_part() {
    let world = World::with(SETTINGS);
    let outcome = world.pinfold(&["check", "ls && touch ran && git -C . push"]);
    assert_eq!(outcome.code, Some(1));
    for expected in [
        "deny: Bash in default mode",
        "allow  ls",
        "ask    touch ran",
        "deny   git -C . push",
        "settings.json:2",
    ] {
        assert!(outcome.stdout.contains(expected), "{expected}: {}", outcome.stdout);
    }
    assert!(!world.project.join("ran").exists());
}

#[test]
fn a_word_is_a_command_a_path_or_a_url() {
    let world = World::with(SETTINGS);
    for (arguments, start) in [
        (&["check", "ls"][..], "allow: Bash"),
        (&["check", "--", "git", "push"], "deny: Bash"),
        (&["check", ".env"], "deny: Read"),
        (&["check", "--write", "a b.txt"], "ask: Write"),
        (&["check", "https://example.com/a"], "deny: WebFetch"),
        (&["check", "--confined", "touch a"], "allow: Bash"),
    ] {
        let outcome = world.pinfold(arguments);
        assert!(outcome.stdout.starts_with(start), "{arguments:?}: {}", outcome.stdout);
        assert_eq!(outcome.code, Some(i32::from(!start.starts_with("allow"))));
    }
}

#[test]
fn every_line_gets_one_answer_and_an_unreadable_one_is_denied() {
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git push"}});
    let input = [
        format!("{call}\r\n\nnot json\n").as_bytes(),
        b"\xff\n",
        br#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#,
    ]
    .concat();
    let world = World::with(SETTINGS);
    let outcome = finish(&mut world.command(&["check", "--jsonl"]), input);
    let answers: Vec<Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        answers.iter().map(|answer| &answer["decision"]).collect::<Vec<_>>(),
        ["deny", "deny", "deny", "deny", "allow"]
    );
    assert_eq!(answers[0]["rule"], "Bash(git push *)");
    assert_eq!(
        answers[0]["source"],
        format!("{}/.claude/settings.json:2", world.project.display())
    );
}

#[test]
fn answers_come_at_once_and_follow_the_settings() {
    let world = World::with("{}");
    let mut child = world.command(&["check", "--jsonl"]).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = || {
        writeln!(input, "{}", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}))
            .unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["decision"].clone()
    };
    assert_eq!(ask(), "allow");
    world.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["Bash(ls)"]}}"#);
    assert_eq!(ask(), "deny");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_projects_grants_count_only_while_it_is_trusted() {
    let world = World::with(SETTINGS);
    let untrusted = world.pinfold(&["check", "make"]);
    assert!(untrusted.stdout.starts_with("ask") && untrusted.stderr.contains("pinfold trust"));
    assert_eq!(world.pinfold(&["trust"]).code, Some(0));
    assert!(world.pinfold(&["check", "make"]).stdout.starts_with("allow"));
    assert_eq!(world.pinfold(&["trust", "--list"]).stdout.trim(), world.project.to_str().unwrap());
    assert_eq!(world.pinfold(&["trust", "--revoke"]).code, Some(0));
    assert!(world.pinfold(&["check", "make"]).stdout.starts_with("ask"));
}

#[test]
fn a_trust_store_of_format_1_opens_and_a_newer_one_is_left_alone() {
    let world = World::with(SETTINGS);
    let store = |version: u32| json!({"version": version, "folders": [world.project]}).to_string();
    world.write("../.local/state/pinfold/trust.json", &store(1));
    assert!(world.pinfold(&["check", "make"]).stdout.starts_with("allow"));

    world.write("../.local/state/pinfold/trust.json", &store(2));
    assert!(world.pinfold(&["check", "make"]).stdout.starts_with("ask"));
    assert!(world.pinfold(&["trust"]).stderr.contains("format version 2"));
    assert_eq!(
        std::fs::read_to_string(world.home.join(".local/state/pinfold/trust.json")).unwrap(),
        store(2)
    );
}
