//! A large project's search is remembered between runs. No change in between may go unseen.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a failed step of a test should end it")]

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pinfold_glob::{Case, Effect, PathPattern, PathSet};
use pinfold_sandbox::{Plan, Sandbox};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
/// Enough folders for a memo, and for two threads to check it. `remember` takes two runs because
/// a search starts to record only once it has proved large.
const PRELUDE: &str = r#"
    shelf=~/store/searches
    confined() { SCRIPT=$1 tests --exact confine --ignored --nocapture --test-threads=1 >/dev/null; }
    hidden() { for file; do grep -q fake "$file"; confined "! cat $file 2>/dev/null"; done; }
    shown() { confined "grep -q fake $1"; }
    plant() { mkdir -p "$(dirname "$1")"; echo fake > "$1"; }
    remember() { sleep 0.1; confined true; confined true; test -n "$(ls $shelf)"; }
    mkdir -p {a..l}/{a..m}/{a..m}
"#;

/// Not a test: the scripts run it as their sandbox, alone and so on the main thread.
#[test]
#[ignore = "run by the other tests"]
fn confine() {
    let Some(script) = std::env::var_os("SCRIPT") else { return };
    let project = std::env::current_dir().unwrap();
    let set = |patterns: &str| -> PathSet {
        let cover = |text| (PathPattern::under(&project, text, Case::Ignore), Effect::Cover);
        patterns.split_whitespace().map(cover).collect()
    };
    let paths = |variable| std::env::var_os(variable).map(|path| project.join(path));
    let more = std::env::var("HIDE").unwrap_or_default();
    let plan = Plan {
        writable: [project.clone()].into_iter().chain(paths("WRITE")).collect(),
        hidden: vec![set(&format!("**/.env **/secrets/ **/conf/key {more}"))],
        read_only: vec![set("**/.npmrc")],
        unsearched: paths("UNSEARCHED").into_iter().collect(),
        store: paths("HOME").map(|home| home.join("store")),
        ..Plan::default()
    };
    let command = ["bash".into(), "-ec".into(), script];
    Sandbox::start().run(&plan, &command, drop).unwrap().exit.pass_on()
}

/// Runs `script` unconfined in a large project, as an ordinary user.
#[track_caller]
fn passes(script: &str) {
    passes_under(&[], script);
}

#[track_caller]
fn passes_under(wrapper: &[&str], script: &str) {
    // The temp folder may be on an overlay, for which nothing is remembered.
    let root = TempDir::new_in("/dev/shm").unwrap();
    let home = root.path().join("home");
    let project = home.join("project");
    std::fs::create_dir_all(&project).unwrap();
    let user = rustix::process::geteuid().is_root().then_some(NOBODY);
    for folder in [root.path(), &home, &project] {
        chown(folder, user, user).unwrap();
        std::fs::set_permissions(folder, PermissionsExt::from_mode(0o755)).unwrap();
    }
    // The build folder may be out of the test user's reach, and `/dev/shm` may not run programs.
    let programs = TempDir::new().unwrap();
    std::fs::set_permissions(programs.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let copy: [PathBuf; 2] = [std::env::current_exe().unwrap(), programs.path().join("tests")];
    assert!(Command::new("cp").args(copy).status().unwrap().success());

    let mut shell = Command::new("env");
    shell.args(wrapper).args(["bash", "--norc", "-exc", &format!("{PRELUDE}{script}")]);
    shell.current_dir(project).stdin(Stdio::null()).env_clear().env("HOME", home);
    shell.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.path().display()));
    if let Some(user) = user {
        shell.uid(user).gid(user);
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn an_unchanged_tree_is_not_learnt_again() {
    passes(
        "plant c/c/c/.env; remember
        before=$(stat -c %i $shelf/*); hidden c/c/c/.env
        test $before = $(stat -c %i $shelf/*)
        test $(stat -c %a ~/store) = 700",
    );
}

#[test]
fn a_small_project_has_no_memo() {
    passes("rm -r {b..l} a/{c..m}; plant a/.env; sleep 0.1; hidden a/.env; test ! -e ~/store");
}

#[test]
fn a_new_secret_is_hidden() {
    passes(
        "remember
        for file in .env a/.env a/a/a/.env f/g/h/.ENV l/m/m/new/er/.env b/b/secrets/x c/c/conf/key
        do plant $file; hidden $file; done
        remember; hidden .env a/a/a/.env l/m/m/new/er/.env b/b/secrets/x c/c/conf/key
        plant d/d/d/.npmrc; confined '! echo 2>/dev/null > d/d/d/.npmrc'",
    );
}

#[test]
fn a_secret_is_hidden_though_its_folder_gets_its_old_time_back() {
    passes(
        "remember; touch -r e/e/e ~/then; plant e/e/e/.env; touch -r ~/then e/e/e; hidden e/e/e/.env",
    );
}

#[test]
fn renames_are_seen() {
    passes(
        "plant a/b/c/plain; plant b/b/b/key; plant c/c/c/x; plant d/d/d/.env; remember
        mv a/b/c/plain a/b/c/.env; mv b/b/b b/b/conf; mv c/c c/secrets; mv d/d/d/.env d/d/d/open
        hidden a/b/c/.env b/b/conf/key c/secrets/c/x; shown d/d/d/open",
    );
}

#[test]
fn a_replaced_folder_is_searched() {
    passes(
        "cp -r e ~/other; plant ~/other/f/g/.env; plant g/a/a/.env; plant i/i/i/secrets; remember
        mv e ~/old; mv ~/other e; hidden e/f/g/.env
        mv g swap; mv h g; mv swap h; hidden h/a/a/.env
        rm i/i/i/secrets; plant i/i/i/secrets/x; hidden i/i/i/secrets/x",
    );
}

#[test]
fn mounts_are_seen() {
    passes_under(
        &["unshare", "--map-root-user", "--mount"],
        "plant ~/other/a/.env; plant c/c/a/.env; mkdir ~/empty; mount --bind ~/empty c/c; remember
        mount --bind ~/other b/b; hidden b/b/a/.env
        umount c/c; hidden c/c/a/.env",
    );
}

#[test]
fn an_untrusted_file_system_is_not_remembered() {
    passes_under(
        &["unshare", "--map-root-user", "--mount"],
        "mount -t ramfs none .; cd $PWD; mkdir -p {a..l}/{a..m}/{a..m}; plant a/.env; sleep 0.1
        hidden a/.env; test ! -e ~/store",
    );
}

#[test]
fn new_hard_links_are_hidden() {
    passes(
        "plant a/a/a/.env; plant secrets/key; remember
        ln a/a/a/.env k/k/k/one; ln secrets/key j/j/j/two; hidden k/k/k/one j/j/j/two
        ln a/a/a/.env ~/outside; remember; test $(ls $shelf | wc -l) -gt 1
        ln a/a/a/.env b/c/d/three; mv k/k/k/one e/e/e/one; hidden b/c/d/three e/e/e/one j/j/j/two
        remember; rm b/c/d/three; mv ~/outside f/f/f/four; hidden f/f/f/four e/e/e/one",
    );
}

#[test]
fn symlinks_are_followed_afresh() {
    passes(
        "plant b/one/x; plant b/two/x; plant c/c/c/key; plant d/d/d/y; ln -s one b/current
        ln -s ../../b/current/x a/a/.env; ln -s ../../f/later e/e/.env; remember; hidden b/one/x
        ln -sfn two b/current; hidden b/two/x; shown b/one/x
        plant f/later; hidden f/later
        ln -sfn ../../d/d/d/y a/a/.env; hidden d/d/d/y
        ln -s ../../c/c/c g/g/conf; hidden c/c/c/key",
    );
}

#[test]
fn a_closed_folder_keeps_its_secret() {
    passes(
        "remember; plant a/b/c/.env; chmod 0 a/b; remember
        confined 'chmod 755 a/b 2>/dev/null || true; ! cat a/b/c/.env 2>/dev/null'
        chmod 755 a/b; hidden a/b/c/.env",
    );
}

#[test]
fn a_changed_plan_is_obeyed() {
    passes(
        "plant a/b/c/token; plant k/k/k/.env; UNSEARCHED=k remember; hidden k/k/k/.env
        shown a/b/c/token; HIDE='**/token' hidden a/b/c/token; shown a/b/c/token",
    );
}

#[test]
fn a_bad_memo_is_ignored() {
    passes(
        r#"plant f/f/f/.env; plant f/f/f/token; remember; memo=$(echo $shelf/*)
        sed -i 's/\.env/.enw/' $memo; hidden f/f/f/.env
        truncate -s 1000 $memo; hidden f/f/f/.env
        : > $memo; hidden f/f/f/.env
        rm $memo; mkfifo $memo; hidden f/f/f/.env
        remember; mv $memo ~/for-other-rules; export HIDE='**/token'; remember
        cp ~/for-other-rules $shelf/*; hidden f/f/f/token
        rm -r ~/store; touch ~/store; hidden f/f/f/.env"#,
    );
}

#[test]
fn the_run_that_makes_the_memo_cannot_change_it() {
    passes(
        r#"sleep 0.1; WRITE=~ confined 'test -d ~/store/searches; ! ls ~/store/searches 2>/dev/null'"#,
    );
}

#[test]
fn runs_may_overlap_with_each_other_and_with_changes() {
    passes(
        "remember
        for top in a b c d; do
            (for folder in $top/{a..e}/a; do touch {e..l}/*/*; sleep 0.1; plant $folder/.env; hidden $folder/.env; done) &
            runs+=($!)
        done
        for run in ${runs[@]}; do wait $run; done
        for old in {1..20}; do touch -d 2001-01-01 $shelf/draft-$old; done
        touch */*/*; remember; test $(ls $shelf | wc -l) = 12",
    );
}
