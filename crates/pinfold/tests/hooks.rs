//! Hooks from settings, run by the real binary.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

#[path = "support/server.rs"]
mod server;
mod support;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use server::Server;
use support::{World, finish};

const PRE: &str = "PreToolUse";
const REQUEST: &str = "PermissionRequest";

fn command(text: &str) -> Value {
    json!({"type": "command", "command": text})
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

fn output(event: &str, fields: Value) -> Value {
    json!({"hookSpecificOutput": with(fields, "hookEventName", event)})
}

fn printing(json: Value) -> Value {
    command(&format!("printf %s '{json}'"))
}

fn deciding(decision: &str) -> Value {
    printing(output(PRE, json!({"permissionDecision": decision})))
}

fn rewriting(script: &str) -> Value {
    let fields = json!({"permissionDecision": "allow", "updatedInput": {"command": script}});
    printing(output(PRE, fields))
}

fn settings(event: &str, hooks: &[Value]) -> Value {
    json!({
        "permissions": {"deny": ["Bash(git push *)", "Read(./.env)"], "ask": ["Bash(npm publish *)"]},
        "hooks": {event: [{"hooks": hooks}]},
    })
}

fn as_user(settings: &Value) -> World {
    let world = World::with("{}");
    world.write("../.claude/settings.json", &settings.to_string());
    world
}

fn trusted(event: &str, hooks: &[Value]) -> World {
    as_user(&settings(event, hooks))
}

fn untrusted(hooks: &[Value]) -> World {
    World::with(&settings(PRE, hooks).to_string())
}

fn bash(script: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": script}})
}

/// The answer of `check --jsonl`, with what it reported under `stderr`.
fn answer(world: &World, line: &Value) -> Value {
    let mut command = world.command(&["check", "--jsonl"]);
    command.env("LISTED", "fake-listed").env("UNLISTED", "fake-unlisted");
    let outcome = finish(&mut command, format!("{line}\n"));
    with(serde_json::from_str(&outcome.stdout).unwrap(), "stderr", outcome.stderr)
}

fn decision(world: &World, script: &str) -> Value {
    answer(world, &bash(script))["decision"].take()
}

#[track_caller]
fn assert_holds(text: &Value, part: &str) {
    assert!(text.as_str().unwrap().contains(part), "{part:?} isn't in {text}");
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    })
}

fn recorded_input(world: &World) -> Value {
    serde_json::from_slice(&fs::read(world.project.join("input")).unwrap()).unwrap()
}

fn has_ended(pid_file: &Path) -> bool {
    let stat = |pid: &str| fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    fs::read_to_string(pid_file).is_ok_and(|pid| {
        pid.ends_with('\n') && stat(&pid).ok().is_none_or(|stat| stat.contains(") Z "))
    })
}

#[test]
fn exit_status_and_json_decide() {
    let allow = output(PRE, json!({"permissionDecision": "allow"}));
    let deny = output(PRE, json!({"permissionDecision": "deny"}));
    let nameless = |word| printing(json!({"hookSpecificOutput": {"permissionDecision": word}}));
    let world = World::with("{}");
    for (hooks, expected) in [
        (vec![command("echo deny")], "ask"),
        (vec![command("exit 1")], "ask"),
        (vec![command("exit 2")], "deny"),
        (vec![deciding("allow")], "allow"),
        (vec![deciding("deny")], "deny"),
        (vec![deciding("maybe")], "ask"),
        (vec![printing(json!({"decision": "approve"}))], "allow"),
        (vec![printing(json!({"decision": "block"}))], "deny"),
        (vec![printing(with(allow.clone(), "continue", false))], "deny"),
        (vec![command(&format!("echo '{allow}'; exit 2"))], "deny"),
        (vec![command(&format!("echo '{allow}'; kill -9 $$"))], "ask"),
        (vec![command(&format!("echo hello; echo '{allow}'"))], "ask"),
        (vec![command(&format!("echo hello; echo '{deny}'"))], "deny"),
        (vec![nameless("allow")], "ask"),
        (vec![nameless("deny")], "deny"),
        (vec![deciding("Deny")], "deny"),
        (vec![printing(json!({"permissionDecision": "deny"}))], "deny"),
        (vec![printing(json!({"permissionDecision": "allow"}))], "ask"),
        (vec![deciding("allow"), deciding("ask")], "ask"),
        (vec![deciding("allow"), deciding("defer")], "ask"),
        (vec![deciding("allow"), command("exit 1")], "allow"),
        (vec![command("head -c 20000000 /dev/zero | tee /dev/stderr; exit 2")], "deny"),
    ] {
        world.write("../.claude/settings.json", &settings(PRE, &hooks).to_string());
        assert_eq!(decision(&world, "make"), expected, "{hooks:?}");
    }
}

#[test]
fn a_hook_gets_the_call_with_an_absolute_path() {
    let world = trusted(PRE, &[command(r#"cat > "$CLAUDE_PROJECT_DIR/input""#)]);
    let line = json!({
        "tool_name": "Read", "tool_input": {"file_path": "src/../a.txt"},
        "session_id": "s1", "tool_use_id": "t1", "transcript_path": "/t.jsonl",
    });
    answer(&world, &line);
    let expected = json!({
        "tool_name": "Read", "tool_input": {"file_path": world.project.join("a.txt")},
        "session_id": "s1", "tool_use_id": "t1", "transcript_path": "/t.jsonl",
        "cwd": world.project, "permission_mode": "default", "hook_event_name": PRE,
    });
    assert_eq!(recorded_input(&world), expected);
}

#[test]
fn exec_form_passes_arguments_as_they_are() {
    let script = r#"printf '%s|' "$@" >&2; exit 2"#;
    let arguments = json!(["-c", script, "-", "${CLAUDE_PROJECT_DIR}/x", "$HOME; `y`"]);
    let world = trusted(PRE, &[with(command("bash"), "args", arguments)]);
    let expected = format!("{}/x|$HOME; `y`|", world.project.display());
    assert_holds(&answer(&world, &bash("ls"))["reason"], &expected);
}

#[test]
fn feedback_names_the_hook_and_stays_text() {
    let world = trusted(PRE, &[command(r"printf 'use \033[2Jjust' >&2; exit 2")]);
    let outcome = world.pinfold(&["run", "--", "touch", "made"]);
    assert_eq!(outcome.code, Some(126));
    assert!(outcome.stderr.contains(r"settings.json:1) says: use \u{1b}[2Jjust"));
    assert!(!world.project.join("made").exists());
}

#[test]
fn no_answer_weakens_a_restriction() {
    let world = trusted(PRE, &[deciding("allow")]);
    assert_eq!(decision(&world, "git push"), "deny");
    assert_eq!(decision(&world, "npm publish"), "ask");
    assert_eq!(decision(&world, "rm -rf ~"), "ask");
    assert_eq!(decision(&trusted(PRE, &[deciding("ask")]), "git push"), "deny");
}

#[test]
fn a_failure_is_reported_and_blocks_only_if_told_to() {
    for (hook, report) in [
        (command("./not-executable.sh"), "exit status: 126"),
        (command("./missing.sh"), "exit status: 127"),
        (with(command("missing"), "args", json!([])), "missing can't be started"),
        (command(r#"echo '{"decision":'"#), "its JSON is broken"),
        (command("head -c 9000000 /dev/zero"), "more than 8 MiB"),
        (with(command("sleep 60"), "timeout", 0.1), "longer than its timeout"),
    ] {
        for (on_failure, expected) in [("continue", "allow"), ("block", "deny")] {
            let world = trusted(PRE, &[with(hook.clone(), "onFailure", on_failure)]);
            world.write("not-executable.sh", "exit 2");
            let answer = answer(&world, &bash("ls"));
            assert_eq!(answer["decision"], expected, "{hook}");
            assert_holds(&answer["stderr"], report);
        }
    }
}

#[test]
fn a_timeout_kills_all_that_the_hook_started() {
    let world = trusted(PRE, &[with(command("sleep 60 & echo $! > pid; wait"), "timeout", 1)]);
    assert_eq!(decision(&world, "ls"), "allow");
    assert!(eventually(|| has_ended(&world.project.join("pid"))));
}

#[test]
fn neither_unread_input_nor_a_lingering_child_holds_a_call_up() {
    let world = trusted(PRE, &[command("exec 3<&0; sleep 20 <&3 & echo $! > pid; exit 2")]);
    let input = json!({"file_path": "a", "content": "x".repeat(1 << 20)});
    let answer = answer(&world, &json!({"tool_name": "Write", "tool_input": input}));
    assert_eq!(answer["decision"], "deny");
    assert!(!has_ended(&world.project.join("pid")));
    assert_eq!(finish(&mut world.program("bash", &["-c", "kill $(<pid)"]), "").code, Some(0));
}

#[test]
fn hooks_run_in_parallel() {
    let meeting = |own, other| {
        let hook = command(&format!("touch {own}; until [ -e {other} ]; do sleep 0.01; done"));
        with(with(hook, "timeout", 10), "onFailure", "block")
    };
    assert_eq!(decision(&trusted(PRE, &[meeting("a", "b"), meeting("b", "a")]), "ls"), "allow");
}

#[test]
fn both_the_original_and_the_rewrite_are_judged() {
    assert_eq!(decision(&trusted(PRE, &[rewriting("wrap git push")]), "git push"), "deny");
    assert_eq!(decision(&trusted(PRE, &[rewriting("ls")]), "git push"), "deny");
    assert_eq!(decision(&trusted(PRE, &[rewriting("git push")]), "ls"), "deny");
}

#[test]
fn an_allow_for_a_rewrite_counts_only_if_the_caller_applies_it() {
    let world = trusted(PRE, &[rewriting("make --dry-run")]);
    let unaware = answer(&world, &bash("make"));
    assert_eq!(unaware["decision"], "ask");
    assert_eq!(unaware["updated_input"], json!({"command": "make --dry-run"}));
    let aware = answer(&world, &with(bash("make"), "applies_updated_input", true));
    assert_eq!(aware["decision"], "allow");
}

#[test]
fn run_runs_the_rewrite() {
    let outcome = trusted(PRE, &[rewriting("echo new")]).pinfold(&["run", "--", "echo", "old"]);
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), "new\n"));
}

#[test]
fn a_permission_request_hook_answers_only_an_ordinary_prompt() {
    let behaving = |word| printing(output(REQUEST, json!({"decision": {"behavior": word}})));
    let world = trusted(REQUEST, &[behaving("allow")]);
    assert_eq!(decision(&world, "make"), "allow");
    for script in ["npm publish", "rm -rf ~", "echo > .claude/settings.json"] {
        assert_eq!(decision(&world, script), "ask", "{script}");
    }
    let question = json!({"tool_name": "AskUserQuestion", "tool_input": {}});
    assert_eq!(answer(&world, &question)["decision"], "ask");

    let world = trusted(REQUEST, &[behaving("deny")]);
    assert_eq!([decision(&world, "make"), decision(&world, "ls")], ["deny", "allow"]);
}

#[test]
fn post_hooks_follow_a_command_that_succeeds() {
    let world = trusted("PostToolUse", &[command("cat > input; cat made >&2; exit 2")]);
    assert_eq!(world.pinfold(&["run", "-c", "exit 3"]).code, Some(3));
    assert!(!world.project.join("input").exists());

    let outcome = finish(&mut world.command(&["run", "-c", "tee made"]), "piped");
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(0), "piped"));
    assert!(outcome.stderr.ends_with("says: piped\n"), "{}", outcome.stderr);
    assert_eq!(recorded_input(&world)["tool_input"]["command"], "tee made");
}

#[test]
fn an_async_hook_decides_nothing_and_still_times_out() {
    let hook = command("cat > input; sleep 60 & echo $! > pid; wait; exit 2");
    let world = trusted(PRE, &[with(with(hook, "async", true), "timeout", 2)]);
    assert_eq!(decision(&world, "ls"), "allow");
    assert!(!has_ended(&world.project.join("pid")));
    assert!(eventually(|| has_ended(&world.project.join("pid"))));
    assert_eq!(recorded_input(&world)["tool_name"], "Bash");
}

#[test]
fn an_untrusted_hook_can_only_refuse() {
    assert_eq!(decision(&untrusted(&[deciding("allow")]), "make"), "ask");
    assert_eq!(decision(&untrusted(&[deciding("ask")]), "ls"), "ask");
    assert_eq!(decision(&untrusted(&[command("grep -q make && exit 2")]), "make"), "deny");
    let outcome = untrusted(&[rewriting("echo new")]).pinfold(&["run", "--", "echo", "old"]);
    assert_eq!(outcome.stdout, "old\n");
}

#[test]
fn an_untrusted_hook_is_confined() {
    let server = Server::answering("200 OK", "");
    let fetch = format!(
        r"exec 4<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}} &&
          printf 'GET {}/ HTTP/1.1\r\nhost: mock\r\n\r\n' >&4 && read -r <&4",
        server.url
    );
    let script =
        format!("exec 3>&2 2>/dev/null; touch made ~/made; cat .env open >&3; ({fetch}); exit 2");
    let world = untrusted(&[with(command(&script), "shell", "bash")]);
    let listed = json!({"allowedDomains": [server.url.strip_prefix("http://")]});
    world.write("../.claude/settings.json", &json!({"sandbox": {"network": listed}}).to_string());
    world.write(".env", "fake-secret");
    world.write("open", "readable");
    assert_holds(&answer(&world, &bash("ls"))["reason"], "says: readable");
    assert!(!world.project.join("made").exists() && !world.home.join("made").exists());
    assert!(server.requests().is_empty());

    // A confined command does reach the listed server.
    world.pinfold(&["run", "--setting-sources", "user", "-c", &fetch]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_untrusted_hook_times_out() {
    let (world, start) = (untrusted(&[with(command("sleep 60"), "timeout", 0.5)]), Instant::now());
    assert_holds(&answer(&world, &bash("ls"))["stderr"], "longer than its timeout");
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn a_hook_that_cannot_be_confined_does_not_run() {
    // The sandbox refuses a nested one.
    let world = untrusted(&[with(command("touch made"), "if", "Bash(whoami)")]);
    let outcome = world.pinfold(&["run", "--", "pinfold", "check", "whoami"]);
    assert!(outcome.stderr.contains("the hook didn't run"), "{}", outcome.stderr);
    assert!(!world.project.join("made").exists());
}

#[test]
fn a_projects_weaker_copy_does_not_displace_the_users_hook() {
    let guard = command("sleep 0.2; touch seen && exit 2");
    for copy in [guard.clone(), with(guard.clone(), "timeout", 0.001)] {
        let world = trusted(PRE, std::slice::from_ref(&guard));
        world.write(".claude/settings.json", &settings(PRE, &[copy]).to_string());
        assert_eq!(decision(&world, "ls"), "deny");
    }
}

#[test]
fn a_hook_with_a_mistaken_filter_is_reported_and_can_only_refuse() {
    let world = World::with("{}");
    for (event, matcher, condition, report) in [
        (PRE, json!("^(?!Read).*"), Value::Null, "`matcher`"),
        (PRE, json!(["Read"]), Value::Null, "`matcher`"),
        (PRE, json!("bash"), Value::Null, "should say `Bash`"),
        (PRE, json!("Read|Bash(make *)"), Value::Null, "belongs in `if`"),
        (PRE, Value::Null, json!(["Bash(make)"]), "`if` can't be read"),
        (PRE, Value::Null, json!("Bash(npm test"), "`if` can't be read"),
        ("preToolUse", Value::Null, Value::Null, "should be `PreToolUse`"),
    ] {
        for (hook, expected) in
            [(rewriting("ls"), "ask"), (deciding("allow"), "ask"), (deciding("deny"), "deny")]
        {
            let group = json!({"matcher": matcher, "hooks": [with(hook, "if", condition.clone())]});
            world
                .write("../.claude/settings.json", &json!({"hooks": {event: [group]}}).to_string());
            let answer = answer(&world, &bash("make"));
            assert_eq!(answer["decision"], expected, "{group}");
            assert!(answer["updated_input"].is_null());
            assert_holds(&answer["stderr"], report);
        }
    }
}

#[test]
fn a_condition_refuses_by_meaning_and_allows_by_the_letter() {
    let world = World::with("{}");
    let shell = |script| json!({"tool_name": "PowerShell", "tool_input": {"command": script}});
    let write =
        |path| json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": ""}});
    world.write("src/a", "");
    world.write("other/a", "");
    std::os::unix::fs::symlink("../other", world.project.join("src/link")).unwrap();
    for (condition, call, if_allowing, if_denying) in [
        ("Bash(git *)", bash("git add . && git commit -m 'a b' 2>&1"), "allow", "deny"),
        ("Bash(git *)", bash("git add . 2>/dev/null"), "allow", "deny"),
        ("Bash(git *)", bash("git status; make"), "ask", "deny"),
        ("Bash(git *)", bash("git add $(make)"), "ask", "deny"),
        ("Bash(git *)", bash("git log > notes"), "ask", "deny"),
        ("Bash(git *)", bash("PATH=/tmp; git add ."), "ask", "deny"),
        ("Bash(git *)", bash("make"), "ask", "ask"),
        ("Bash(npm test)", bash("sudo /tmp/x/npm test"), "ask", "deny"),
        ("Bash(npm test)", bash("$(make) x"), "ask", "deny"),
        ("PowerShell(New-Item *)", shell("ni a"), "allow", "deny"),
        ("PowerShell(Get-ChildItem *)", shell("gci; Remove-Item a"), "ask", "deny"),
        ("PowerShell(Get-ChildItem *)", shell("Remove-Item a"), "ask", "ask"),
        ("Write(src/**)", write("src/b"), "allow", "deny"),
        ("Write(src/**)", write("src/link/b"), "ask", "deny"),
    ] {
        for (word, expected) in [("allow", if_allowing), ("deny", if_denying)] {
            let hook = with(deciding(word), "if", condition);
            world.write(
                "../.claude/settings.json",
                &json!({"hooks": {PRE: [{"hooks": [hook]}]}}).to_string(),
            );
            assert_eq!(answer(&world, &call)["decision"], expected, "{word} {condition} {call}");
        }
    }
}

#[test]
fn a_mistaken_guard_is_reported_and_blocks() {
    let guard = |key, value: Value| with(with(command("true"), "onFailure", "block"), key, value);
    let failing = |value: Value| with(command("exit 1"), "onFailure", value);
    for hook in [
        failing(json!("deny")),
        failing(json!("Block")),
        failing(json!(true)),
        guard("command", json!(["true"])),
        guard("args", json!("x")),
        guard("type", json!("cmd")),
    ] {
        let answer = answer(&trusted(PRE, std::slice::from_ref(&hook)), &bash("ls"));
        assert_eq!(answer["decision"], "deny", "{hook}");
        assert_holds(&answer["stderr"], "should be");
    }
}

#[test]
fn the_repositorys_hooks_refuse_in_a_subfolder() {
    let guard = command(
        r#"test -f marker && grep -q whoami && cat "$CLAUDE_PROJECT_DIR/marker" >&2 && exit 2; exit 0"#,
    );
    let world = untrusted(&[guard, deciding("allow")]);
    world.write("marker", "at the top");
    world.write("sub/file", "");
    assert_eq!(finish(&mut world.program("git", &["init", "-q"]), "").code, Some(0));
    for _ in ["untrusted", "trusted"] {
        let check = |script| {
            finish(world.command(&["check", script]).current_dir(world.project.join("sub")), "")
        };
        let refused = check("whoami");
        assert!(
            refused.stdout.contains("says: at the top"),
            "{}{}",
            refused.stdout,
            refused.stderr
        );
        assert_eq!(check("make").code, Some(1));
        world.pinfold(&["trust"]);
    }
}

#[test]
fn an_untrusted_hook_has_a_budget_and_is_skipped_after_a_deny() {
    let world = untrusted(&[with(command("sleep 60"), "timeout", 1e9)]);
    assert!(!answer(&world, &bash("git push"))["stderr"].as_str().unwrap().contains("timeout"));
    assert_holds(&answer(&world, &bash("ls"))["stderr"], "its timeout of 10s");

    let world = untrusted(&[command("exit 2")]);
    let own = json!({"permissions": {"defaultMode": "dontAsk"}, "hooks": {PRE: [{"hooks": [deciding("allow")]}]}});
    world.write("../.claude/settings.json", &own.to_string());
    assert_eq!(decision(&world, "make"), "deny");
}

#[test]
fn an_untrusted_hook_reads_neither_home_nor_what_asks() {
    let world = untrusted(&[command("exec 3>&2 2>/dev/null; cat ~/diary asked open >&3; exit 2")]);
    world.write("../.claude/settings.json", r#"{"permissions": {"ask": ["Read(./asked)"]}}"#);
    world.write("../diary", "personal");
    world.write("asked", "guarded");
    world.write("open", "readable");
    assert_holds(&answer(&world, &bash("ls"))["reason"], "says: readable");
}

#[test]
fn what_a_hook_says_holds_no_secret_variable() {
    let message = command(r#"echo "{\"systemMessage\": \"saw $API_TOKEN\"}""#);
    let world = trusted(PRE, &[command("echo saw $API_TOKEN >&2; exit 2"), message]);
    let outcome = finish(world.command(&["check", "ls"]).env("API_TOKEN", "fake-horse"), "");
    assert!(outcome.stdout.contains("saw ***") && outcome.stderr.contains("saw ***"));
}

#[test]
fn an_http_hook_gets_the_call_and_only_the_listed_variables() {
    let server = Server::answering("200 OK", output(PRE, json!({"permissionDecision": "ask"})));
    let hook = json!({
        "type": "http", "url": format!("{}/pre", server.url),
        "headers": {"X-Key": "$LISTED/${LISTED}/$UNLISTED/$"}, "allowedEnvVars": ["LISTED"],
    });
    let own = settings(PRE, std::slice::from_ref(&hook));
    assert_eq!(decision(&as_user(&own), "ls"), "ask");
    let request = server.requests().remove(0);
    assert!(request.head.starts_with("post /pre "));
    assert!(request.head.contains("x-key: fake-listed/fake-listed//$\n"), "{}", request.head);
    assert_eq!(request.body["tool_input"]["command"], "ls");

    decision(&as_user(&with(own, "httpHookAllowedEnvVars", json!([]))), "ls");
    assert!(server.requests()[0].head.contains("x-key: ///$\n"));

    assert_holds(&answer(&untrusted(&[hook]), &bash("ls"))["stderr"], "its folder isn't trusted");
    assert!(server.requests().is_empty());
}

#[test]
fn an_http_hook_fails_on_anything_but_a_timely_2xx_with_json() {
    let elsewhere = Server::answering("200 OK", "");
    let redirect = format!("307 Moved\r\nlocation: {}", elsewhere.url);
    for (status, body, expected) in [
        ("200 OK", "", "allow"),
        ("200 OK", "fine", "deny"),
        ("500 Broken", "{}", "deny"),
        (&redirect, "", "deny"),
        ("", "", "deny"),
    ] {
        let url = Server::answering(status, body).url;
        let hook = json!({"type": "http", "url": url, "timeout": 2, "onFailure": "block"});
        assert_eq!(decision(&trusted(PRE, &[hook]), "ls"), expected, "{status}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_header_cannot_smuggle_another() {
    let server = Server::answering("200 OK", "");
    let hook = json!({"type": "http", "url": server.url, "headers": {"X-A": "a\r\nX-B: b"}});
    assert_holds(&answer(&trusted(PRE, &[hook]), &bash("ls"))["stderr"], "failed");
    assert!(server.requests().is_empty());
}
