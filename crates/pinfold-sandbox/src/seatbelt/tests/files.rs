//! Profiles for real folders, judged by the model in `reader`.

use std::process::Command;

use pinfold_glob::Case;

use super::reader::Form;
use super::{PROTECTED, set};
use crate::Plan;
use crate::seatbelt::{Survey, compile};

/// Each line of `expected` is `allow` or `deny`, an operation without `file-`, and paths.
#[track_caller]
fn check(setup: &str, expected: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let script = format!("mkdir -p real/p temp; ln -s real home; cd real/p; {setup}");
    assert!(
        Command::new("sh").args(["-ec", &script]).current_dir(&root).status().unwrap().success()
    );
    // As with `/tmp` and `/var` on macOS, the plan's paths lead through a symlink.
    let (home, project) = (root.join("home"), root.join("home/p"));
    let plan = Plan {
        writable: vec![project.clone(), project.join("out")],
        hidden: vec![
            set(&home, ".ssh +.ssh/known_hosts p/conf/new/key +p/open", Case::Exact),
            set(&project, "**/.env", Case::Ignore),
        ],
        read_only: vec![set(&project, PROTECTED, Case::Ignore)],
        ..Plan::default()
    };
    let survey = Survey::new(&plan, &project, &root.join("temp"), Vec::new());
    assert!(survey.is_writable(&project) && !survey.is_writable(&home));
    let profile = Form::read(&compile(&survey, 1).unwrap());
    for line in expected.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        for name in &words[2..] {
            let path =
                name.strip_prefix("~/").map_or(format!("real/p/{name}"), |it| format!("real/{it}"));
            let is_allowed = profile.allows(&format!("file-{}", words[1]), &root.join(path));
            assert_eq!(is_allowed, words[0] == "allow", "{} {name}", words[1]);
        }
    }
}

#[test]
fn rules_apply_to_real_paths_and_to_every_spelling_of_a_new_one() {
    check(
        "mkdir ../.ssh .git; touch ../.ssh/known_hosts",
        "allow read-data a ~/notes ~/.ssh/known_hosts .mcp.json
        deny read-data ~/.ssh ~/.ssh/id .env a/.ENV conf/new/key
        allow write-create a .git/index straße node_modules/a/.config
        deny write-create ~/notes CONF/new/KEY .Mcp.json .mcp.jſon .git/conﬁg .ßh a/.config
        allow link a
        deny link ~/notes .env .git/config",
    );
}

#[test]
fn folders_above_a_guarded_path_stay_in_place() {
    check(
        "mkdir -p a/b c/.vscode conf plain .git; touch a/b/.env",
        "deny write-unlink a a/b c conf .git ~/p
        deny write-create conf/new
        allow write-unlink plain a/b/other",
    );
}

#[test]
fn a_symlink_guards_its_target() {
    check(
        "mkdir -p ../keys store/git sub; touch plain; ln -s keys ../.ssh; ln -s plain hop
        ln -s hop .env; ln -s ../store/git sub/.git; ln -s missing .mcp.json; ln -s .zshrc .zshrc",
        "deny read-data ~/keys/id plain
        deny write-create store/git/config missing
        deny write-unlink hop sub sub/.git store
        allow write-create store/git/index",
    );
}

#[test]
fn a_planted_symlink_grants_nothing() {
    check(
        "mkdir ../.ssh ../other; ln -s ../other out; ln -s ../.ssh open",
        "deny write-create ~/other/a
        deny read-data ~/.ssh/id",
    );
}

#[test]
fn earlier_hard_links_are_guarded() {
    check(
        "mkdir ../.ssh a; touch ../.ssh/id .mcp.json b; ln ../.ssh/id a/id; ln .mcp.json m; ln b c",
        "deny read-data a/id
        deny write-data m
        deny write-unlink a
        allow read-data m
        allow write-data b c",
    );
}
