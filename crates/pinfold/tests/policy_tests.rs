//! `pinfold test`
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

use support::{Outcome, World};

const SETTINGS: &str = r#"{"permissions": {
  "allow": ["Bash(make *)", "WebFetch(domain:docs.rs)"],
  "deny": ["Bash(git push *)", "Read(./.env)", "mcp__db__drop"]
}}"#;

fn test(world: &World, cases: &str) -> Outcome {
    world.write(".claude/pinfold-tests.json", cases);
    world.pinfold(&["test"])
}

#[test]
fn every_form_of_case_passes_in_a_folder_that_is_not_trusted() {
    let cases = r#"// What the team relies on.
    {"cases": [
      {"command": "make all", "expect": "allow", "rule": "Bash(make *)"},
      {"name": "no push", "command": "git -C . push", "expect": "deny"},
      {"read": ".env", "expect": "deny", "rule": "Read(./.env)"},
      {"write": "a.txt", "expect": "ask"},
      {"write": "a.txt", "mode": "acceptEdits", "expect": "allow"},
      {"url": "https://docs.rs/url", "expect": "allow"},
      {"command": "touch made", "expect": "ask"},
      {"command": "touch made", "confined": true, "expect": "allow"}, /* trailing comma */
      {"tool": "mcp__db__drop", "input": {"table": "users"}, "expect": "deny"},
    ]}"#;
    let world = World::with(SETTINGS);
    for text in [cases.to_owned(), format!("\u{feff}{}", cases.replace('\n', "\r\n"))] {
        let outcome = test(&world, &text);
        assert_eq!(
            (outcome.stdout.as_str(), outcome.stderr.as_str()),
            ("9 passed, 0 failed\n", "")
        );
        assert_eq!(outcome.code, Some(0));
    }
    assert!(!world.project.join("made").exists());
}

#[test]
fn a_failure_names_the_case_and_the_deciding_rule() {
    let world = World::with(SETTINGS);
    let outcome = test(
        &world,
        r#"{"cases": [
          {"command": "git push", "expect": "allow"},
          {"command": "ls", "expect": "allow"},
          {"name": "by \u001b[2J", "read": ".env", "expect": "deny", "rule": "Read(*)"}
        ]}"#,
    );
    let expected = r".claude/pinfold-tests.json:2: Bash(git push)
  expected  allow
  actual    deny, in default mode
  because   git push: denied by Bash(git push *) (PROJECT/.claude/settings.json:3)
.claude/pinfold-tests.json:4: by \u{1b}[2J
  expected  deny by Read(*)
  actual    deny, in default mode
  because   PROJECT/.env: denied by Read(./.env) (PROJECT/.claude/settings.json:3)
1 passed, 2 failed
";
    assert_eq!(outcome.stdout.replace(world.project.to_str().unwrap(), "PROJECT"), expected);
    assert_eq!(outcome.code, Some(1));
}

#[test]
fn a_wrong_file_is_an_error_with_its_place() {
    let world = World::with(SETTINGS);
    assert_eq!(world.pinfold(&["test"]).code, Some(125));
    let case = |fields: &str| format!("{{\"cases\": [\r\n{{{fields}}}]}}");
    for (text, expected) in [
        (String::new(), "1:1: the file has no cases"),
        ("[]".to_owned(), "1:1: expected an object"),
        (r#"{"cases": []}"#.to_owned(), "1:11: `cases` must list"),
        (r#"{"case": []}"#.to_owned(), "1:2: `case` isn't one of"),
        (case(r#""read": @"#), "2:10: unexpected token"),
        (case(r#""read": "é", "expcet": "deny""#), "2:15: `expcet` isn't one of"),
        (case(r#""read": "a""#), "2:1: a case needs `expect`"),
        (case(r#""read": "a", "expect": "no""#), "2:25: `expect`: expected one of"),
        (case(r#""read": "a", "read": "b""#), "2:15: `read` is given twice"),
        (case(r#""read": "a", "write": "a""#), "2:1: a case needs just one"),
        (case(r#""command": "", "expect": "allow""#), "2:13: `command`: expected a string"),
        (case(r#""read": "a", "input": {}"#), "2:24: `input` must be"),
        (case(r#""read": "a", "expect": "ask", "mode": "x""#), "2:40: `mode`: expected one of"),
        (case(r#""read": "a", "expect": "ask", "confined": 1"#), "2:44: `confined` must be"),
    ] {
        let outcome = test(&world, &text);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(125), ""), "{text}");
        assert!(outcome.stderr.contains(&format!("tests.json:{expected}")), "{}", outcome.stderr);
    }
}

#[test]
fn personal_settings_count_only_when_asked_for() {
    let world = World::with(SETTINGS);
    world.write("../.claude/settings.json", r#"{"permissions": {"deny": ["Bash(make *)"]}}"#);
    world.write(".claude/settings.local.json", r#"{"permissions": {"ask": ["Bash(make *)"]}}"#);
    world.write("a.json", r#"{"cases": [{"command": "make", "expect": "allow"}]}"#);
    assert_eq!(world.pinfold(&["test", "a.json", "a.json"]).stdout, "2 passed, 0 failed\n");
    let outcome = world.pinfold(&["test", "a.json", "--setting-sources", "user,project"]);
    assert_eq!(outcome.code, Some(1));
}

#[test]
fn the_projects_hooks_run_confined_whether_or_not_it_is_trusted() {
    let world = World::with(
        r#"{"hooks": {"PreToolUse": [{"hooks": [
          {"type": "command", "command": "touch made; grep -q whoami && exit 2; exit 0"}
        ]}]}}"#,
    );
    let cases = r#"{"cases": [
      {"command": "whoami", "expect": "deny", "rule": "PreToolUse hook"},
      {"command": "ls", "expect": "allow"}
    ]}"#;
    assert_eq!(test(&world, cases).stdout, "2 passed, 0 failed\n");
    world.pinfold(&["trust"]);
    assert_eq!(test(&world, cases).stdout, "2 passed, 0 failed\n");
    assert!(!world.project.join("made").exists());
}

#[test]
fn a_mistake_in_the_settings_fails_the_run() {
    let cases = r#"{"cases": [{"command": "ls", "expect": "allow"}]}"#;
    let outcome = test(&World::with(r#"{"permissions": {"deny": ["Bash(curl *"]}}"#), cases);
    assert_eq!(outcome.stdout, "1 passed, 0 failed, 1 mistake in the settings\n");
    assert_eq!(outcome.code, Some(1));

    let valid =
        r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Safe?"}]}]}}"#;
    assert_eq!(test(&World::with(valid), cases).code, Some(0));
}

#[test]
fn hooks_can_be_left_out() {
    let world = World::with(
        r#"{"hooks": {"PreToolUse": [{"hooks": [
          {"type": "http", "url": "http://hooks.invalid", "onFailure": "block"}
        ]}]}}"#,
    );
    let outcome = test(&world, r#"{"cases": [{"command": "ls", "expect": "allow"}]}"#);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("--no-hooks"));
    assert_eq!(world.pinfold(&["test", "--no-hooks"]).code, Some(0));
}
