//! What users of other tools have reported. A number is an issue of anthropics/claude-code.
#![cfg(test)]

mod support;

use serde_json::json;
use support::{check, project};

#[test]
fn a_deny_holds_past_global_options_respelled_flags_and_another_shell() {
    // 25270, 88857, 18613, 60935
    let deny = [
        "Bash(git reset --hard:*)",
        "Bash(git restore *)",
        "Bash(rm -rf data:*)",
        "Bash(python *)",
    ];
    check(
        project("default", json!({"allow": ["Bash(git checkout *)"], "deny": deny}), &["app/a"]),
        "
        deny: git -C ./app reset --hard
        deny: git -C . restore a.txt
        deny: rm -fr data
        deny: rm -vrf data
        deny: rm --force --recursive data
        deny PowerShell: python job.py",
    );
}

#[test]
fn with_nobody_to_ask_a_chain_is_refused_whole_with_a_way_forward() {
    // 82420, 78487
    check(
        project("dontAsk", json!({"allow": ["Bash(make lint)"]}), &[]),
        "
        allow: make lint
        deny: make lint && make deploy ⇒ add \"Bash(make deploy)\" to permissions.allow",
    );
}

#[test]
fn the_winning_rule_is_named_with_its_file() {
    // 95970, 39971
    let settings = json!({"user": {"permissions": {"ask": ["Bash(git *)"]}}, "project": {"permissions": {"allow": ["Bash(git fetch *)"]}}});
    check(
        json!({"settings": settings}),
        "
        ask: git fetch origin ⇒ Bash(git *) (/home/dev/.claude/settings.json:4)
        allow: cat notes.txt ⇒ read-only",
    );
}

#[test]
fn harmless_chains_quotes_and_substitutions_do_not_ask() {
    // 16561, 39438
    let allow = ["Bash(cd:*)", "Bash(poetry:*)", "Bash(jq:*)"];
    check(
        project("default", json!({"allow": allow}), &["api/a"]),
        r#"
        allow: cd api && poetry check
        allow: cat a.json | jq '.[] | select(.k == "v")'
        allow: echo "$(ls src | wc -l)"
        ask: base64 -d blob > run.sh; . ./run.sh"#,
    );
}

#[test]
fn git_in_an_added_repository_runs_if_that_is_trusted_or_the_command_is_confined() {
    // 46977
    let mut scenario = project(
        "default",
        json!({"allow": ["Bash(git show *)"]}),
        &["../lib/.git/HEAD", "../lib/.git/config"],
    );
    scenario["add_dirs"] = json!(["../lib"]);
    let command = "cd ../lib && git show HEAD 2>&1 | head -5";
    check(scenario.clone(), &format!("ask: {command}"));
    let mut trusted = scenario.clone();
    trusted["files"]["~/.local/state/pinfold/trust.json"] =
        json!(r#"{"version": 1, "folders": ["/home/dev/lib"]}"#);
    check(trusted, &format!("allow: {command}"));
    scenario["confined"] = json!(true);
    check(scenario, &format!("allow: {command}"));
}

#[test]
fn a_confined_command_does_not_ask_about_variables() {
    // 43713, 58214, 51001
    for mode in ["default", "dontAsk"] {
        check(
            json!({"mode": mode, "confined": true}),
            r#"
            allow: echo $LANG
            allow: make build mode=fast
            allow: ls "$PWD""#,
        );
    }
}

#[test]
fn prose_patches_and_dry_runs_are_data() {
    let deny = ["Bash(rm -rf *)", "Bash(git reset --hard *)", "Bash(git restore *)"];
    check(
        project(
            "acceptEdits",
            json!({"deny": deny, "allow": ["Bash(git commit *)", "Bash(git apply *)"]}),
            &[],
        ),
        "
        allow: git commit -F - <<'END'⏎Don't rm -rf build⏎END
        allow: cat > notes.md <<'END'⏎git reset --hard⏎END
        deny: bash <<'END'⏎git reset --hard⏎END
        allow: git apply --cached <<'END'⏎--- a/x⏎+++ b/x⏎+rm -rf build⏎END
        allow: pinfold check 'git restore .'
        deny: pinfold check 'git restore .' && git restore .",
    );
}

#[test]
fn no_mode_removes_the_home_folder() {
    // 49464, 93099, 61519
    for (mode, verdict) in [("bypassPermissions", "ask"), ("auto", "deny"), ("dontAsk", "deny")] {
        check(
            project(mode, json!({"allow": ["Bash(rm *)"]}), &["./~/a"]),
            &format!(
                r#"
            {verdict}: rm -rf ~/
            {verdict}: cleanup() {{ rm -rf "$HOME"; }}; trap cleanup EXIT
            {verdict}: git status⏎git fetch⏎rm -rf ~ 2>/dev/null
            allow: rm -rf ./~"#
            ),
        );
    }
    check(json!({}), "ask: rm -rf ~/ ⇒ ./~");
}

#[test]
fn path_rules_hold_where_they_are_meant() {
    // 6631, 51211, 19279, 89470, 69210
    let deny = [
        "Read(/srv/keys/**)",
        "Read(/home/dev/Downloads/**)",
        "Edit(**/*.gen.ts)",
        "Read(.env.*)",
        "Read(!.env.example)",
    ];
    let files = json!({"../lib/x.gen.ts": "", ".claude/worktrees/w/src/a.rs": ""});
    check(
        json!({"mode": "acceptEdits", "settings": {"user": {"permissions": {"deny": deny}}}, "add_dirs": ["../lib"], "files": files}),
        "
        deny Read: /srv/keys/a
        deny Read: ~/Downloads/a
        deny Read: ~/.ssh/id_rsa
        deny Edit: ../lib/x.gen.ts
        allow Edit: .claude/worktrees/w/src/a.rs
        ask Edit: .claude/worktrees/w/.claude/agents/a.md
        allow Read: .env.example
        deny Read: .env.prod",
    );
}

#[test]
fn auto_mode_is_local_and_sees_through_runners() {
    // 85554, 39259, 36183, 47694
    check(
        project("auto", json!({"allow": ["Bash(ssh *)", "Bash(npx *)"]}), &[]),
        "
        allow: ssh build-1 uptime ⇒ Bash(ssh *)
        allow: ssh build-1 uptime ⇒ Bash(ssh *)
        allow: git log -3 ⇒ read-only
        deny: npx prisma db push --force-reset
        deny: npx supabase db reset ⇒ migration",
    );
}
