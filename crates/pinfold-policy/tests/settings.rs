//! Settings as people really save them, and what each scope may do to the sandbox.
#![cfg(test)]

mod support;

use std::path::Path;

use pinfold_glob::PathSet;
use pinfold_policy::Verdict::{self, Allow, Ask, Deny};
use pinfold_policy::{Admission, Call, Confinement, Needs, Policy};
use serde_json::{Value, json};
use support::{PROJECT, policy};

fn project(text: &str) -> Policy {
    policy(&json!({"settings": {"project": text}}))
}

fn verdicts<const N: usize>(policy: &Policy, commands: [&str; N]) -> [Verdict; N] {
    commands.map(|command| policy.decide(&Call::bash(command), Confinement::Unconfined).verdict)
}

fn covers(sets: &[PathSet], path: &str) -> bool {
    sets.iter().any(|set| set.covering(&Path::new(PROJECT).join(path), false).is_some())
}

fn admits(policy: &Policy, host: &str) -> bool {
    policy.network().admit(&url::Host::parse(host).unwrap(), 443) == Admission::Allowed
}

#[test]
fn comments_commas_a_bom_and_crlf_change_nothing() {
    let policy = project(
        "\u{feff}// ours\r\n{\"permissions\": {\r\n/* a */ \"allow\": [\"Bash(make)\",],\r\n\"deny\": [\"Bash(ls)\"],},}\r\n",
    );
    assert_eq!(policy.problems(), []);
    assert_eq!(verdicts(&policy, ["make", "ls"]), [Allow, Deny]);
    assert!(
        policy
            .decide(&Call::bash("ls"), Confinement::Unconfined)
            .reason()
            .contains("settings.json:4")
    );
}

#[test]
fn a_wrong_value_loses_only_itself_and_is_placed() {
    let policy = project(
        "{\"permissions\": {\n  \"defaultMode\": \"fast\",\n  \"allow\": [7, \"Bash(make)\"]}}",
    );
    let places: Vec<_> = policy
        .problems()
        .iter()
        .map(|problem| (problem.origin.line, problem.origin.column))
        .collect();
    assert_eq!(places, [(3, 13), (2, 18)]);
    assert_eq!(verdicts(&policy, ["make"]), [Allow]);
}

#[test]
fn an_unreadable_restriction_withholds_that_tools_grants() {
    let policy = project(
        r#"{"permissions": {"allow": ["Bash(make)", "WebSearch"], "deny": ["Bash(curl *"]}}"#,
    );
    assert_eq!(verdicts(&policy, ["make", "curl x", "ls"]), [Ask, Deny, Allow]);
    assert_eq!(policy.decide(&Call::bash("make"), Confinement::Confined).verdict, Ask);
    assert_eq!(
        policy.decide(&Call::new("WebSearch", "query", "x"), Confinement::Unconfined).verdict,
        Allow
    );
}

#[test]
fn a_restriction_with_a_slip_holds_as_it_is_meant() {
    let denies = |rule: &str, command| {
        verdicts(&project(&json!({"permissions": {"deny": [rule]}}).to_string()), [command])
            == [Deny]
    };
    for rule in [
        "Bash(wget *), Bash(curl *)",
        "Bsah(curl *)",
        "bash(curl *)",
        "Bash(\"curl *\")",
        "Bash(curl\u{a0}*)",
    ] {
        assert!(denies(rule, "curl x"), "{rule}");
    }
    for rule in
        ["Read('clé')", "Read(${CLAUDE_PROJECT_DIR}/clé)", "Read(.\\clé)", "Read(cle\u{301})"]
    {
        assert!(denies(rule, "cat clé"), "{rule}");
    }
    for text in [r#"{"permissions": {"deny": [".env"]}}"#, r#"{"deny": ["Read(.env)"]}"#] {
        assert_eq!(project(text).problems().len(), 1, "{text}");
    }
}

#[test]
fn a_worktrees_denies_cover_the_main_checkout() {
    let deny = json!({"permissions": {"deny": ["Read(./.env)", "Read(/key)"]}}).to_string();
    let files = json!({"/w/.git": format!("gitdir: {PROJECT}/.git/worktrees/w"), ".git/worktrees/w/gitdir": "/w/.git", "/w/.claude/settings.json": deny});
    let hidden = policy(&json!({"cwd": "/w", "files": files})).plan(&Needs::default()).hidden;
    assert!(covers(&hidden, ".env") && covers(&hidden, "key") && covers(&hidden, "/w/.env"));
}

#[test]
fn a_planted_git_folder_does_not_cut_off_the_repositorys_settings() {
    let settings = json!({"project": {"permissions": {"deny": ["Bash(ls)"]}}});
    let policy =
        policy(&json!({"cwd": "src", "settings": settings, "files": {"src/.git/HEAD": ""}}));
    assert_eq!(verdicts(&policy, ["ls"]), [Deny]);
}

#[test]
fn while_a_file_is_unreadable_nothing_is_approved_unasked() {
    for text in ["{\"permissions\": {\"deny\": [", "{\"permissions\": []}", &"[".repeat(100_000)] {
        let policy = policy(&json!({"mode": "bypassPermissions", "settings": {"user": text}}));
        assert_eq!(verdicts(&policy, ["ls"]), [Ask]);
        assert!(policy.problems()[0].to_string().starts_with("/home/dev/.claude/settings.json:1:"));
    }
}

#[test]
fn the_config_folder_and_the_settings_flag_are_read() {
    let deny = |command: &str| json!({"permissions": {"deny": [format!("Bash({command})")]}});
    let policy = policy(&json!({
        "env": {"CLAUDE_CONFIG_DIR": "/config"},
        "flags": ["--settings", "more.json"],
        "files": {"/config/settings.json": deny("ls").to_string(), "more.json": deny("pwd").to_string()},
        "settings": {"user": deny("id"), "project": {"permissions": {"allow": ["Bash(make)"]}}},
    }));
    // Trust is recorded in the config folder too, so the record in the home folder doesn't count.
    assert_eq!(verdicts(&policy, ["ls", "pwd", "id", "make"]), [Deny, Deny, Allow, Ask]);
}

#[test]
fn drop_ins_apply_in_order_and_hidden_ones_do_not() {
    let mode = |name: &str| json!({"permissions": {"defaultMode": name}}).to_string();
    let files = [
        ("10-a.json", "plan"),
        ("20-b.json", "dontAsk"),
        (".30-c.json", "plan"),
        ("40-d.txt", "plan"),
    ];
    let files: Value = files
        .iter()
        .map(|(name, value)| (format!("/etc/claude-code/managed-settings.d/{name}"), mode(value)))
        .collect();
    assert_eq!(
        policy(&json!({"files": files, "settings": {"managed": mode("acceptEdits")}}))
            .mode()
            .to_string(),
        "dontAsk"
    );
}

#[test]
fn a_worktree_shares_trust_only_if_the_repository_knows_it() {
    let allow = json!({"permissions": {"allow": ["Bash(make)"]}}).to_string();
    for (back_link, expected) in [("/w/.git", Allow), ("/elsewhere/.git", Ask)] {
        let files = json!({"/w/.git": format!("gitdir: {PROJECT}/.git/worktrees/w\n"), ".git/worktrees/w/gitdir": back_link, "/w/.claude/settings.json": allow});
        let policy = policy(&json!({"cwd": "/w", "files": files}));
        assert_eq!(verdicts(&policy, ["make"]), [expected]);
        assert_eq!(
            policy.plan(&Needs::default()).writable.contains(&format!("{PROJECT}/.git").into()),
            expected == Allow
        );
    }
}

#[test]
fn an_untrusted_folder_only_tightens_the_sandbox() {
    let settings = json!({"project": {"sandbox": {
        "enabled": true,
        "filesystem": {"allowWrite": ["~/other"], "denyRead": ["docs"]},
        "network": {"allowedDomains": ["example.com"]},
    }}});
    for trusted in [true, false] {
        let policy = policy(&json!({"trusted": trusted, "settings": settings}));
        let plan = policy.plan(&Needs::default());
        assert!(covers(&plan.hidden, "docs/guide.md"));
        let loosened = [
            plan.writable.contains(&"/home/dev/other".into()),
            admits(&policy, "example.com"),
            policy.is_sandbox_enabled(),
        ];
        assert_eq!(loosened, [trusted; 3]);
    }
}

#[test]
fn a_trusted_project_lifts_only_its_own_denies() {
    let policy = policy(&json!({"settings": {
        "user": {"sandbox": {"enabled": true, "filesystem": {"denyRead": ["~/other"]}}},
        "project": {"sandbox": {"enabled": false, "filesystem": {"denyRead": ["docs/"], "allowRead": ["docs/guide.md", "~/other/file.txt"]}}},
    }}));
    let hidden = policy.plan(&Needs::default()).hidden;
    assert_eq!(
        ["docs/a.md", "docs/guide.md", "/home/dev/other/file.txt"]
            .map(|path| covers(&hidden, path)),
        [true, false, true]
    );
    assert!(policy.is_sandbox_enabled());
}

#[test]
fn the_managed_locks_drop_other_scopes_grants() {
    let grants = |host: &str| json!({"filesystem": {"denyRead": ["~/other"], "allowRead": [format!("~/other/{host}")]}, "network": {"allowedDomains": [host]}});
    let mut managed = grants("managed.test");
    managed["filesystem"]["allowManagedReadPathsOnly"] = true.into();
    managed["network"]["allowManagedDomainsOnly"] = true.into();
    let user = json!({"sandbox": grants("user.test"), "permissions": {"allow": ["WebFetch(domain:rule.test)"]}});
    let policy = policy(&json!({"settings": {"managed": {"sandbox": managed}, "user": user}}));
    assert_eq!(
        ["managed.test", "user.test", "rule.test"].map(|host| admits(&policy, host)),
        [true, false, false]
    );
    let hidden = policy.plan(&Needs::default()).hidden;
    assert!(
        !covers(&hidden, "/home/dev/other/managed.test")
            && covers(&hidden, "/home/dev/other/user.test")
    );
}

#[test]
fn the_network_never_opens_by_a_wildcard_or_a_mistake() {
    let network =
        |network: Value| policy(&json!({"settings": {"user": {"sandbox": {"network": network}}}}));
    let wide = network(json!({"allowedDomains": ["*"], "deniedDomains": ["192.0.2.1"]}));
    assert!(admits(&wide, "example.com") && !admits(&wide, "localhost"));
    assert!(wide.network().denies_address([192, 0, 2, 1].into(), 443));
    assert!(!admits(
        &network(json!({"allowedDomains": ["*"], "deniedDomains": [{"host": "a"}]})),
        "example.com"
    ));
}

#[test]
fn rules_feed_the_sandbox() {
    let permissions = json!({
        "allow": ["WebFetch(domain:*.example.com)", "Edit(~/other/**)"],
        "deny": ["WebFetch(domain:bad.example.com)", "Read(.env.*)", "Read(!.env.example)", "Edit(*.lock)"],
    });
    let credentials = json!({"envVars": [{"name": "MINE", "mode": "deny"}]});
    let env = json!({"MINE": "fake", "GITHUB_TOKEN": "fake", "EDITOR": "vi"});
    let policy = policy(
        &json!({"env": env, "settings": {"project": {"permissions": permissions, "sandbox": {"credentials": credentials}}}}),
    );
    let plan = policy.plan(&Needs::default());
    assert!(admits(&policy, "a.example.com") && !admits(&policy, "bad.example.com"));
    assert_eq!(plan.writable, [Path::new("/home/dev/other"), Path::new(PROJECT)]);
    assert_eq!(
        ["src/.env.local", ".env.example", "/home/dev/.ssh/id"]
            .map(|path| covers(&plan.hidden, path)),
        [true, false, true]
    );
    for (path, expected) in [
        ("a/b.lock", true),
        (".git/hooks/a", true),
        (".git/index", false),
        ("a/.mcp.json", true),
        ("node_modules/a/.vscode/b", false),
    ] {
        assert_eq!(covers(&plan.read_only, path), expected, "{path}");
    }
    assert_eq!(plan.removed_variables, ["GITHUB_TOKEN", "MINE"]);
}
