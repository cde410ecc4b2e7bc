//! What the recorded calls don't cover: the newer settings, the other tools, and the messages.
#![cfg(test)]

mod support;

use pinfold_policy::Confinement::{self, Confined, Unconfined};
use pinfold_policy::Verdict::{self, Allow, Ask, Deny};
use pinfold_policy::{Call, Mode, Policy};
use serde_json::{Value, json};
use support::{PROJECT, policy};

fn with(mode: &str, permissions: Value) -> Policy {
    policy(
        &json!({"mode": mode, "settings": {"project": {"permissions": permissions}}, "files": {".env": "", "~/.ssh/id": ""}}),
    )
}

fn verdict(policy: &Policy, call: Value) -> Verdict {
    policy.decide(&serde_json::from_value(call).unwrap(), Unconfined).verdict
}

fn write(policy: &Policy, path: &str) -> Verdict {
    policy.decide(&Call::new("Write", "file_path", path), Unconfined).verdict
}

#[track_caller]
fn expect(policy: &Policy, confinement: Confinement, cases: &[(&str, Verdict)]) {
    for (command, expected) in cases {
        let decision = policy.decide(&Call::bash(command), confinement);
        assert_eq!(decision.verdict, *expected, "{command}: {}", decision.reason());
    }
}

#[test]
fn the_write_fence_leaves_the_agents_own_files_open() {
    let fenced =
        json!({"project": {"permissions": {"blockWritesOutsideWorkingDirectories": true}}});
    let env = json!({"CLAUDE_JOB_DIR": "/home/dev/.claude/jobs/1", "CLAUDE_CODE_SESSION_ID": "s1"});
    let links = json!({"~/.claude/plans/link.md": "/home/dev/.bashrc"});
    let policy =
        policy(&json!({"mode": "acceptEdits", "settings": fenced, "env": env, "links": links}));
    for (path, expected) in [
        ("~/.claude/plans/a.md", Allow),
        ("~/.claude/plans/a.sh", Deny),
        ("~/.claude/plans/link.md", Deny),
        ("~/.claude/projects/-home-dev-project/memory/topic/a.md", Allow),
        ("~/.claude/projects/-home-dev-project/memory/a.sh", Deny),
        ("~/.claude/projects/-home-dev-other/memory/a.md", Deny),
        ("~/.claude/jobs/1/tmp/a", Allow),
        ("~/.claude/jobs/2/tmp/a", Deny),
        ("/tmp/claude-1000/-home-dev-project/s1/scratchpad/a", Allow),
        ("/tmp/claude-1000/-home-dev-project/s2/scratchpad/a", Deny),
        ("/tmp/a", Deny),
    ] {
        assert_eq!(write(&policy, path), expected, "{path}");
    }
}

#[test]
fn plan_mode_may_write_its_plan_and_nothing_else() {
    let policy =
        policy(&json!({"mode": "plan", "settings": {"project": {"plansDirectory": "plans"}}}));
    assert_eq!(write(&policy, "plans/a.md"), Allow);
    assert_eq!(write(&policy, "docs/a.md"), Ask);
}

#[test]
fn the_fences_cover_the_shell_but_for_temp_folders() {
    let policy = with("bypassPermissions", json!({"blockWritesOutsideWorkingDirectories": true}));
    let cases = [
        ("echo x > /tmp/a", Allow),
        ("echo x > $(mktemp)", Allow),
        ("tar -cf ~/a.tar .git", Deny),
        ("echo x > \"$F\"", Ask),
    ];
    expect(&policy, Unconfined, &cases);
    expect(
        &policy,
        Unconfined,
        &[("mv .claude x", Deny), ("ln -s x src/.claude", Deny), ("mkdir -p src/.claude", Allow)],
    );
    expect(&policy, Confined, &[("echo x > \"$F\"", Allow), ("echo x > ~/a", Deny)]);
}

#[test]
fn the_write_fence_refuses_the_worktree_tools_and_the_read_fence_holds_for_lsp() {
    let open = with("bypassPermissions", json!({}));
    let fenced = with(
        "bypassPermissions",
        json!({"blockWritesOutsideWorkingDirectories": true, "blockReadsOutsideWorkingDirectories": true}),
    );
    let lsp = |path: &str| json!({"tool_name": "LSP", "tool_input": {"operation": "hover", "filePath": path}});
    for call in [
        json!({"tool_name": "EnterWorktree", "tool_input": {}}),
        json!({"tool_name": "ExitWorktree", "tool_input": {}}),
        lsp("/etc/hosts"),
    ] {
        assert_eq!((verdict(&open, call.clone()), verdict(&fenced, call)), (Allow, Deny));
    }
    assert_eq!(verdict(&fenced, lsp("src/main.js")), Allow);
    assert_eq!(verdict(&with("default", json!({"deny": ["Read(.env)"]})), lsp(".env")), Deny);
}

#[test]
fn what_would_ask_is_refused_when_nobody_may_be_asked() {
    let by_setting = policy(&json!({"trusted": false, "settings": {
        "managed": {"permissions": {"denyInsteadOfPrompting": false}},
        "project": {"permissions": {"denyInsteadOfPrompting": true}},
    }}));
    for policy in [by_setting, policy(&json!({"flags": ["--permission-prompts", "none"]}))] {
        expect(&policy, Unconfined, &[("make", Deny), ("ls", Allow)]);
        expect(&policy, Confined, &[("make", Allow), ("rm -rf ~", Deny)]);
    }
}

#[test]
fn being_confined_stands_in_for_approval_but_not_for_a_restriction() {
    let policy =
        with("default", json!({"ask": ["Bash", "Bash(git push *)"], "deny": ["Read(.env)"]}));
    expect(
        &policy,
        Confined,
        &[
            ("make", Allow),
            ("grep -r x .", Allow),
            ("git push", Ask),
            ("rm -rf .", Ask),
            ("cat .env", Deny),
        ],
    );
    expect(
        &policy,
        Unconfined,
        &[("ls", Ask), ("grep -r x .", Deny), ("grep -r x . --exclude=.env", Ask)],
    );
    expect(&with("plan", json!({})), Confined, &[("make", Ask)]);
    let outside = json!({"tool_name": "Bash", "tool_input": {"command": "make", "dangerouslyDisableSandbox": true}});
    assert_eq!(policy.decide(&serde_json::from_value(outside).unwrap(), Confined).verdict, Ask);
}

#[test]
fn a_search_is_refused_only_if_it_would_reach_a_denied_file() {
    let files = json!({"a.key": "", "src/.env": "", ".gitignore": "*.key\n"});
    let policy = policy(
        &json!({"settings": {"project": {"permissions": {"deny": ["Read(*.key)", "Read(.env)"]}}}, "files": files}),
    );
    expect(
        &policy,
        Unconfined,
        &[
            ("rg x", Allow),
            ("rg -u x", Deny),
            ("rg --hidden x src", Deny),
            ("rg -g '*.key' x", Deny),
        ],
    );
    expect(
        &policy,
        Unconfined,
        &[
            ("grep -r x docs", Allow),
            ("grep -r --include='*.js' x .", Allow),
            ("grep -r x src", Deny),
        ],
    );
    expect(
        &policy,
        Unconfined,
        &[("find . -name '*.js' | xargs cat", Allow), ("find . -type f | xargs cat", Deny)],
    );
    let reason = policy.decide(&Call::bash("grep -r x src"), Unconfined).reason();
    assert!(reason.contains("--exclude=.env"), "{reason}");
}

#[test]
fn the_form_that_a_refusal_offers_passes() {
    let deny = json!(["Read(./.env)", "Read(./.env.*)", "Read(./secrets/**)"]);
    let policy = policy(
        &json!({"settings": {"project": {"permissions": {"deny": deny}}}, "files": {".env": "", ".env.a": "", "secrets/k": ""}}),
    );
    let reason = policy.decide(&Call::bash("grep -r x ."), Unconfined).reason();
    let options = reason.split_once("Add ").unwrap().1.split_once(", ").unwrap().0;
    expect(
        &policy,
        Unconfined,
        &[
            (&format!("grep -r x . {options}"), Allow),
            ("ls *", Allow),
            ("wc -l *", Allow),
            ("ls secrets/*", Deny),
        ],
    );
}

#[test]
fn a_confined_command_is_not_offered_what_the_sandbox_would_lose_or_block() {
    let policy = with("default", json!({}));
    expect(
        &policy,
        Confined,
        &[("mv README.md /tmp/", Ask), ("mv README.md /tmp/a; make; mv /tmp/a README.md", Allow)],
    );
    expect(
        &policy,
        Confined,
        &[
            ("echo > .mcp.json", Deny),
            ("echo > .claude/settings.json", Deny),
            ("rm .git/index.lock", Ask),
        ],
    );
}

#[test]
fn a_start_up_file_is_protected_where_its_link_leads() {
    let policy = policy(
        &json!({"mode": "acceptEdits", "files": {"bashrc": ""}, "links": {"~/.bashrc": "project/bashrc"}}),
    );
    assert_eq!([write(&policy, "bashrc"), write(&policy, "other")], [Ask, Allow]);
}

#[test]
fn a_subagent_gets_its_mode_unless_the_session_says_otherwise() {
    let make = |mode: &str| json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "permission_mode": mode});
    let flags = json!(["--allow-dangerously-skip-permissions"]);
    let disabled = json!({"user": {"permissions": {"disableBypassPermissionsMode": "disable"}}});
    let locked = policy(&json!({"flags": flags, "settings": disabled}));
    assert_eq!(verdict(&policy(&json!({"flags": flags})), make("bypassPermissions")), Allow);
    assert_eq!(verdict(&policy(&json!({})), make("bypassPermissions")), Ask);
    assert_eq!(verdict(&locked, make("bypassPermissions")), Ask);
    assert_eq!(verdict(&policy(&json!({})), make("dontAsk")), Deny);

    let spawn = json!({"tool_name": "Agent", "tool_input": {"mode": "bypassPermissions"}});
    assert_eq!(
        (verdict(&policy(&json!({})), spawn.clone()), verdict(&locked, spawn)),
        (Allow, Deny)
    );
}

#[test]
fn bash_rules_hold_for_monitor() {
    let policy = with("default", json!({"allow": ["Bash(make *)"], "deny": ["Bash(curl *)"]}));
    let monitor = |command: &str| {
        verdict(&policy, json!({"tool_name": "Monitor", "tool_input": {"command": command}}))
    };
    assert_eq!([monitor("make"), monitor("just"), monitor("curl x")], [Allow, Ask, Deny]);
}

#[test]
fn an_agent_never_changes_trust_and_asks_before_changing_settings() {
    let policy = with("bypassPermissions", json!({}));
    expect(
        &policy,
        Unconfined,
        &[("pinfold trust", Deny), ("echo > ~/.claude.json", Deny), ("rm -r ~/.local/state", Deny)],
    );
    expect(
        &policy,
        Unconfined,
        &[
            ("rm -r .claude", Ask),
            ("python3 -c 'open(\".claude/settings.local.json\", \"w\")'", Ask),
        ],
    );
    expect(
        &policy,
        Unconfined,
        &[("cat .claude/settings.json", Allow), ("git add .claude/settings.json", Allow)],
    );
}

#[test]
fn only_the_user_reopens_a_built_in_credential() {
    let reopening = json!({"sandbox": {"filesystem": {"allowRead": ["~/.ssh"]}}});
    let lifting = json!({"sandbox": {"credentials": {"preset": "none"}}});
    for (scope, settings, expected) in [
        ("project", &reopening, Deny),
        ("local", &lifting, Deny),
        ("user", &reopening, Allow),
        ("user", &lifting, Allow),
    ] {
        let policy = policy(
            &json!({"mode": "bypassPermissions", "settings": {scope: settings}, "files": {"~/.ssh/id": ""}}),
        );
        expect(&policy, Unconfined, &[("cat ~/.ssh/id", expected)]);
    }
}

#[test]
fn a_function_can_not_borrow_an_allowed_name() {
    let policy = with("default", json!({"allow": ["Bash(npm test *)", "Bash(* --version)"]}));
    expect(
        &policy,
        Unconfined,
        &[
            ("npm() { make; }; npm test", Ask),
            ("timeout {5,make} npm test", Ask),
            ("LD_PRELOAD=x node --version", Ask),
        ],
    );
}

#[test]
fn a_refusal_names_the_rule_and_its_line_but_no_secret() {
    let settings =
        "{\"permissions\": {\"deny\": [\n\"Bash(psql postgres://app:fake-password@db *)\"]}}";
    let policy = policy(&json!({"settings": {"project": settings}}));
    let reason = policy
        .decide(&Call::bash("psql postgres://app:fake-password@db -c x"), Unconfined)
        .reason();
    assert!(
        reason.contains(&format!(
            "Bash(psql postgres://app:***@db *) ({PROJECT}/.claude/settings.json:2)"
        )),
        "{reason}"
    );
    assert!(!reason.contains("fake-password"), "{reason}");
}

#[test]
fn a_call_that_can_not_be_read_is_refused_in_every_mode() {
    let policy = with("bypassPermissions", json!({"allow": ["Bash", "Read", "WebFetch"]}));
    assert_eq!(policy.mode(), Mode::BypassPermissions);
    for (tool, input) in [
        ("Bash", json!({"command": 1})),
        ("Read", json!({})),
        ("WebFetch", json!({"url": "file:///etc/hosts"})),
    ] {
        assert_eq!(
            verdict(&policy, json!({"tool_name": tool, "tool_input": input})),
            Deny,
            "{tool}"
        );
    }
    expect(&policy, Unconfined, &[(&"$(".repeat(10_000), Deny)]);
}
