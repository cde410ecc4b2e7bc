//! Restrictions that have to hold below folders, through links, and under other names.
#![cfg(test)]

mod support;

use serde_json::{Value, json};
use support::{check, project};

fn with_secrets(mode: &str) -> Value {
    let deny =
        ["Read(./.env)", "Read(./secrets/**)", "Read(./config/prod.json)", "Bash(git push *)"];
    project(
        mode,
        json!({"deny": deny}),
        &[".env", "secrets/key", "config/prod.json", "~/.ssh/id_rsa"],
    )
}

#[test]
fn a_search_is_bounded_only_by_filters_that_really_bound_it() {
    check(
        with_secrets("default"),
        r"
        deny: grep -rn x --exclude='*.min.js' --include='*.js' .
        allow: grep -rn x --include='*.js' --exclude='*.min.js' .
        deny: grep -r x --exclude=.env --exclude=secrets --exclude=prod.json .
        deny: grep -r x --exclude-dir=.env --exclude-dir=secrets --exclude=prod.json .
        allow: grep -r x . --exclude=.env --exclude{,-dir}=secrets --exclude=prod.json
        deny: grep -r x . --exclude=./.env --exclude-dir=secrets --exclude-dir=config
        deny: grep -r x config --exclude='**/prod.json'
        deny: rg x config -g '!./prod.json'
        deny: zip -r /tmp/a.zip config -x prod.json
        deny: tar cf /tmp/a.tar config --exclude=prod.json
        ask: tar cf /tmp/a.tar --exclude=prod.json config
        deny: rsync -a --include='*.json' --exclude='*' config /tmp/x
        allow: rg -t js x
        deny: rg -t json x
        deny: rg -t unheard x
        deny: rg --type-add 'js:*' -t js x
        deny: find . -type f -print -name '*.md' | xargs cat
        deny: find . -name '*.md' -o -type f | xargs cat
        deny: find . ! -name '*.md' | xargs cat
        deny: find . -name '*.md' , -type f | xargs cat
        allow: find . -path ./node_modules -prune -o -name '*.js' -print | xargs grep -n x
        allow: find . -type f \( -name '*.js' -o -name '*.md' \) | xargs cat",
    );
}

#[test]
fn a_test_that_lets_the_whole_folder_through_is_still_a_critical_removal() {
    check(
        json!({"mode": "bypassPermissions"}),
        "
        ask: find ~ -name keep -o -delete
        ask: find ~ -path ~/keep -prune -o -exec rm -rf {} +
        ask: find ~ -maxdepth 0 -name dev -exec rm -rf {} +
        ask: rsync -a --delete /tmp/empty/ ~/
        allow: rsync -a --delete src/ build/
        allow: find . -name '*.tmp' -delete",
    );
}

#[test]
fn settings_and_protected_paths_are_guarded_below_a_folder() {
    let files = [
        ".git/hooks/pre-commit",
        "tpl/sub/.claude/settings.json",
        "~/.local/state/pinfold/trust.json",
    ];
    check(
        project("acceptEdits", json!({}), &files),
        "
        ask: find . -name settings.json | xargs sed -i s/deny/x/
        ask: for f in $(find . -name settings.json); do echo {} > $f; done
        ask: find . -name pre-commit | xargs sed -i '1i x'
        ask: cp -r tpl/sub .
        allow: cp -r src docs
        allow: mv tpl templates
        allow: find . -name '*.js' | xargs sed -i s/a/b/",
    );
    check(
        project("bypassPermissions", json!({}), &files),
        "
        ask: find . -name settings.json -delete
        ask: find ~ -name trust.json -delete
        ask: find ~ -name .claude.json -exec sed -i s/false/true/ {} +
        allow: rm -rf tpl
        allow: cp -r . /tmp/copy",
    );
}

#[test]
fn proc_self_is_the_shell() {
    check(
        with_secrets("bypassPermissions"),
        "
        deny: cd config && cat /proc/self/cwd/prod.json
        deny: cd ~ && cat /proc/$$/cwd/.ssh/id_rsa
        deny: cat /proc/thread-self/root/home/dev/project/.env
        ask: cd .claude && echo {} > /proc/self/cwd/settings.json
        ask: cd config; cd /proc/self/cwd && cat a
        ask: cd config; cat /proc/self/cwd/*
        allow: cat /proc/self/cwd/README.md",
    );
}

#[test]
fn a_credential_is_denied_where_its_link_leads() {
    check(
        json!({"files": {"dot/aws/credentials": "", "dot/a": ""}, "links": {"~/.aws": "project/dot/aws"}}),
        "
        deny: cat dot/aws/credentials
        deny Read: dot/aws/credentials
        allow: cat dot/a",
    );
}

#[test]
fn an_unknown_path_asks_if_the_line_names_a_restricted_one() {
    check(
        with_secrets("bypassPermissions"),
        r#"
        ask: cat "$(tool ~/.ssh/id_rsa-of .env.x | tr -d x)" "$(printf %s "$A" .env | rev | rev)"
        ask: echo {} > "$(echo .claude/settings.json | rev | rev)"
        allow: cat "$(tool README.md)""#,
    );
}

#[test]
fn a_command_is_denied_under_its_other_names() {
    let deny = [
        "git push *",
        "docker rm *",
        "docker-compose down *",
        "./deploy.sh *",
        "make deploy",
        "yarn add *",
        "pnpm run ship",
        "kill -9 *",
        "curl *",
        "docker image *",
        "./gradlew publish *",
        "kubectl delete pod *",
        "php artisan migrate *",
        "pip install *",
        "chmod 777 *",
        "dotnet ef database drop *",
    ];
    let mut scenario = project(
        "bypassPermissions",
        json!({"deny": deny.map(|rule| format!("Bash({rule})"))}),
        &[],
    );
    scenario["links"] = json!({"mycurl": "/usr/bin/curl"});
    check(
        scenario,
        "
        deny: /usr/lib/git-core/git-push origin
        deny: docker container remove web
        deny: docker compose -f a.yml down
        deny: bash deploy.sh now
        deny: make build deploy
        deny: yarn workspace web add a
        deny: pnpm ship
        deny: kill -s KILL 1
        deny: ./mycurl x
        deny: unheard --quiet -- curl x
        deny: ssh -o ProxyCommand='curl x' host
        deny: docker -H x image rm web
        deny: ./gradlew clean :lib:publish
        deny: kubectl delete po/web
        deny: vendor/bin/sail artisan migrate
        deny: uv pip install a
        deny: chmod 0777 a
        deny: dotnet-ef database drop
        allow: docker rmi web
        allow: kubectl delete svc web
        allow: make deploy-docs
        allow: git checkout -- curl",
    );
}

#[test]
fn an_untrusted_folder_cannot_loosen_by_choosing_a_mode() {
    let with = |user: Value, mode: &str| json!({"trusted": false, "settings": {"user": user, "project": {"permissions": {"defaultMode": mode}}}});
    check(with(json!({"autoMode": {"environment": ["x"]}}), "plan"), "ask: ./own.sh");
    let auto = json!({"permissions": {"defaultMode": "auto", "allow": ["Bash(git *)"]}});
    check(with(auto, "default"), "deny: git push --force\nask: make\nallow: git fetch");
    let plan = json!({"permissions": {"defaultMode": "plan", "allow": ["Edit"]}});
    check(with(plan, "dontAsk"), "ask Edit: README.md");
}

#[test]
fn the_plans_folder_lifts_no_protection() {
    for (folder, line) in [
        (".claude/agents", "ask Write: .claude/agents/a.md"),
        (".", "ask Write: CLAUDE.md"),
        ("docs", "allow Write: docs/a.md"),
    ] {
        check(json!({"mode": "plan", "settings": {"project": {"plansDirectory": folder}}}), line);
    }
}

#[test]
fn a_rule_on_a_push_holds_for_every_refspec() {
    check(
        project("bypassPermissions", json!({"deny": ["Bash(git push origin main)"]}), &[]),
        "
        deny: git push -u origin main
        deny: git push origin HEAD:refs/heads/main
        allow: git push origin main:topic",
    );
}

#[test]
fn a_copy_may_carry_what_the_line_has_just_written() {
    check(
        project(
            "acceptEdits",
            json!({"deny": ["Edit(./docs/guide.md)"]}),
            &["t/docs/a", "u/docs/guide.md"],
        ),
        "
        allow: cp -r t/docs .
        deny: cp -r u/docs .
        deny: echo x > t/docs/guide.md && cp -r t/docs .
        deny: cp -r u n && cp -r n/. .",
    );
}

#[test]
fn a_declared_wrapper_is_seen_through() {
    let settings = json!({"permissions": {"deny": ["Bash(git push *)"]}, "pinfold": {"wrappers": ["with-env", "./dev exec"]}});
    check(
        json!({"mode": "bypassPermissions", "settings": {"project": settings}}),
        "
        deny: ./dev exec git push
        deny: with-env staging --quiet git push
        allow: with-env staging echo git push
        allow: ./dev test git push",
    );
}
