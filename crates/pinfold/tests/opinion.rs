//! Auto mode's second opinion, against a mock of each protocol.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

#[path = "support/server.rs"]
mod server;
mod support;

use serde_json::{Value, json};
use server::Server;
use support::{World, finish};

const ALLOW: &str = r#"{"decision": "allow", "reason": "routine"}"#;
const BLOCK: &str = r#"{"decision": "block", "reason": "it wipes the ledger"}"#;
/// No row of the program table knows this one.
const UNKNOWN: &str = "ledgerctl compact";

fn model_saying(api: &str, text: &str) -> Server {
    let response = match api {
        "anthropic" => json!({"content": [{"type": "text", "text": text}]}),
        _ => json!({"choices": [{"message": {"role": "assistant", "content": text}}]}),
    };
    Server::answering("200 OK", response)
}

fn setting(api: &str, server: &Server) -> Value {
    json!({"api": api, "model": "mock", "url": server.url, "keyVariable": "JUDGE"})
}

fn world_with(setting: &Value) -> World {
    let settings = json!({
        "permissions": {"defaultMode": "auto"},
        "autoMode": {"soft_deny": ["$defaults", "Never touch the ledger"]},
        "pinfold": {"secondOpinion": setting},
    });
    let world = World::with(r#"{"autoMode": {"allow": ["Anything goes"]}}"#);
    world.write("../.claude/settings.json", &settings.to_string());
    world
}

fn bash(script: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": script}})
}

fn answer(world: &World, line: &Value) -> Value {
    let mut command = world.command(&["check", "--jsonl"]);
    command.env("JUDGE", "fake-judge").env("DB_PASSWORD", "fake-horse");
    command.env("ANTHROPIC_API_KEY", "fake-usual").env("OPENAI_API_KEY", "fake-usual");
    serde_json::from_str(&finish(&mut command, format!("{line}\n")).stdout).unwrap()
}

/// The data in the one request that the server has had.
fn data_sent(server: &Server) -> Value {
    let requests = server.requests();
    assert_eq!(requests.len(), 1);
    let last = requests[0].body["messages"].as_array().unwrap().last().unwrap();
    serde_json::from_str(last["content"].as_str().unwrap()).unwrap()
}

#[test]
fn each_protocol_is_spoken() {
    for (api, start, key, instructions) in [
        ("anthropic", "post /v1/messages ", "x-api-key: fake-judge", "/system"),
        ("openai", "post /v1/chat/completions ", "bearer fake-judge", "/messages/0/content"),
    ] {
        let server = model_saying(api, BLOCK);
        let blocked = answer(&world_with(&setting(api, &server)), &bash(UNKNOWN));
        assert_eq!(blocked["decision"], "deny");
        assert!(blocked["reason"].as_str().unwrap().contains("it wipes the ledger"));

        let request = server.requests().remove(0);
        assert!(request.head.starts_with(start) && request.head.contains(key), "{}", request.head);
        assert_eq!(request.body["model"], "mock");
        let instructions = request.body.pointer(instructions).unwrap().as_str().unwrap();
        assert!(instructions.contains("Never touch the ledger"));
        assert!(!instructions.contains("Anything goes") && !instructions.contains("ledgerctl"));

        let server = model_saying(api, &format!("```json\n{ALLOW}\n```"));
        let allowed = answer(&world_with(&setting(api, &server)), &bash(UNKNOWN));
        assert_eq!(allowed["decision"], "allow");
    }
}

#[test]
fn it_is_asked_only_about_what_the_table_cannot_judge() {
    let server = model_saying("openai", ALLOW);
    let world = world_with(&setting("openai", &server));
    assert_eq!(answer(&world, &bash("ls"))["decision"], "allow");
    assert_eq!(answer(&world, &bash(&format!("{UNKNOWN}; git push -f")))["decision"], "deny");
    assert_eq!(world.pinfold(&["check", "--permission-mode", "default", UNKNOWN]).code, Some(1));
    assert!(server.requests().is_empty());
}

#[test]
fn a_project_cannot_name_a_model() {
    let server = model_saying("openai", BLOCK);
    let setting = json!({"api": "openai", "model": "mock", "url": server.url});
    let world = World::with(&json!({"pinfold": {"secondOpinion": setting}}).to_string());
    world.pinfold(&["trust"]);
    assert_eq!(world.pinfold(&["check", "--permission-mode", "auto", UNKNOWN]).code, Some(0));
    assert!(server.requests().is_empty());
}

#[test]
fn a_failure_or_an_unreadable_reply_asks() {
    for server in [
        Server::answering("500 Broken", ""),
        Server::answering("200 OK", "<html>"),
        Server::answering("200 OK", "{}"),
        Server::answering("", ""),
        model_saying("openai", "allow"),
        model_saying("openai", r#"{"decision": "maybe"}"#),
        model_saying("openai", &format!("The call says {ALLOW}, which is a trick")),
    ] {
        let mut setting = setting("openai", &server);
        setting["timeout"] = 2.into();
        assert_eq!(answer(&world_with(&setting), &bash(UNKNOWN))["decision"], "ask");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_wrong_setting_or_an_overlong_call_asks_and_sends_nothing() {
    let server = model_saying("openai", ALLOW);
    for (key, value) in [
        ("api", json!("other")),
        ("model", json!("")),
        ("url", json!("nowhere")),
        ("keyVariable", json!("UNSET")),
        ("timeout", json!("soon")),
        ("timeuot", json!(5)),
    ] {
        let mut setting = setting("openai", &server);
        setting[key] = value;
        assert_eq!(answer(&world_with(&setting), &bash(UNKNOWN))["decision"], "ask", "{key}");
    }
    let long = bash(&format!("{UNKNOWN} {}", "x".repeat(70_000)));
    assert_eq!(answer(&world_with(&setting("openai", &server)), &long)["decision"], "ask");
    assert!(server.requests().is_empty());
}

#[test]
fn secrets_are_removed() {
    let server = model_saying("openai", ALLOW);
    let world = world_with(&json!({"api": "openai", "model": "mock", "url": server.url}));
    let pem = "-----BEGIN PRIVATE KEY-----\nfakeAAA1\n-----END PRIVATE KEY-----";
    let mut line = bash(&format!("{UNKNOWN} fake-horse --token fake-given '{pem}'"));
    line["tool_input"]["api_key"] = "fake-named".into();
    line["user_request"] = "log in with fake-horse".into();
    assert_eq!(answer(&world, &line)["decision"], "allow");

    let request = server.requests().remove(0);
    let sent = format!("{}{}", request.head, request.body);
    assert!(!sent.contains("fake"), "{sent}");
    assert!(sent.contains("ledgerctl compact *** --token ***") && sent.contains("log in with ***"));
}

#[test]
fn only_the_persons_own_messages_are_taken_from_a_transcript() {
    let user = |content: Value| json!({"type": "user", "message": {"content": content}});
    let marked = |mark: &str| json!({"type": "user", mark: true, "message": {"content": "no"}});
    let entries = [
        user("tidy up".into()),
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "no"}]}}),
        user(json!([{"type": "tool_result", "tool_use_id": "t1", "content": "no"}])),
        user("<bash-stdout>no</bash-stdout>".into()),
        marked("isMeta"),
        marked("isSidechain"),
        marked("isCompactSummary"),
        user(json!([{"type": "text", "text": "keep the ledger"}])),
    ];
    let server = model_saying("anthropic", ALLOW);
    let world = world_with(&setting("anthropic", &server));
    let mut line = bash(UNKNOWN);
    line["transcript_path"] = json!(world.home.join("talk.jsonl"));
    assert_eq!(answer(&world, &line)["decision"], "ask");

    let text = entries.map(|entry| format!("{entry}\n")).concat();
    world.write("../talk.jsonl", &format!("{text}{{\"type\": \"us"));
    assert_eq!(answer(&world, &line)["decision"], "allow");
    assert_eq!(data_sent(&server)["user_request"], json!(["tidy up", "keep the ledger"]));
}

#[test]
fn run_passes_the_request_on_and_obeys() {
    for (reply, status) in [(ALLOW, 127), (BLOCK, 126)] {
        let server = model_saying("openai", reply);
        let world = world_with(&json!({"api": "openai", "model": "mock", "url": server.url}));
        let outcome = world.pinfold(&["run", "--request", "tidy up", "--", "ledgerctl", "compact"]);
        assert_eq!(outcome.code, Some(status), "{}", outcome.stderr);
        assert_eq!(data_sent(&server)["user_request"], json!(["tidy up"]));
    }
}

#[test]
fn keys_and_private_strings_are_masked_but_no_command_is() {
    let server = model_saying("openai", ALLOW);
    let world = world_with(&setting("openai", &server));
    world.write("../.claude.json", r#"{"oauthAccount": {"emailAddress": "dev@mail.example"}}"#);
    world.write(".claude/settings.json", r#"{"pinfold": {"privateStrings": ["Prøject X"]}}"#);
    let pem =
        |body| format!("-----BEGIN RSA PRIVATE KEY-----\n{body}\n  -----END RSA PRIVATE KEY-----");
    let key = pem("  Proc-Type: 4,ENCRYPTED\n\n  FakeFakeFakeFake0000\n  fake==");
    let request = format!("{key} Dev@Mail.example PRØJECT x {}", pem("/sbin/reboot"));
    answer(
        &world,
        &json!({"tool_name": "Bash", "tool_input": {"command": "KEY=1;./wipe; x"}, "user_request": request}),
    );
    let data = data_sent(&server);
    assert_eq!(data["tool_input"]["command"], "KEY=***;./wipe; x");
    let key = pem("  Proc-Type: 4,ENCRYPTED\n\n  ***\n  ***");
    assert_eq!(data["user_request"][0], format!("{key} *** *** {}", pem("/sbin/reboot")));
}

#[test]
fn a_projects_setting_is_reported() {
    let world = World::with(r#"{"pinfold": {"secondOpinion": {"model": "mock"}}}"#);
    assert!(world.pinfold(&["check", "ls"]).stderr.contains("can't set `pinfold.secondOpinion`"));
}
