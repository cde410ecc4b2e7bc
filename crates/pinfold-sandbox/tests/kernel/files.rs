//! What can't be read, changed or created.

use crate::world::{allowed, prints, refused, refused_or_stopped};

#[test]
fn nothing_changes_outside_the_writable_folders() {
    refused(
        "",
        "",
        &[
            "echo x > ~/new",
            "echo x >> ~/notes",
            "chmod 600 ~/notes",
            "touch ~/notes",
            "rm ~/notes",
        ],
    );
    refused("ln -s ~ out", "--write out", &["touch out/new"]);
}

#[test]
fn temp_folders_are_private() {
    prints(
        "export f=private-$$; $RUN -- bash -c 'touch $TMPDIR/$f /dev/shm/$f'
        $RUN -- bash -c 'test ! -e $TMPDIR/$f'; test ! -e /tmp/$f; test ! -e /dev/shm/$f
        host=$(mktemp); $RUN -- cat $host 2> /dev/null || echo ok; rm $host",
        "ok\n",
    );
}

#[test]
fn guarded_files_stay_as_they_are() {
    refused(
        "",
        "",
        &[
            "cat .env",
            "cat secrets/key",
            "ls ~/.ssh",
            "chmod 644 .env",
            "rm .env",
            "mv .env x",
            "ln .env x",
            "cat /proc/self/root$PWD/.env",
            "echo x >> .git/config",
            "mv .git old",
            "mv .claude old",
            "rm .claude/settings.json",
            "touch .git/hooks/pre-commit",
        ],
    );
}

#[test]
fn guarded_names_cannot_be_created() {
    refused(
        "",
        "",
        &[
            "echo x > .mcp.json",
            "touch src/.MCP.json",
            "mkdir .vscode",
            "mkfifo .bashrc",
            "ln -s src/a .bashrc",
            "ln src/a .bashrc",
            "mv src/a .bashrc",
            "ln -s .bashrc l; echo x > l",
            "probe bind .bashrc",
            "probe tmpfile .bashrc",
            "probe openat2 .bashrc",
            "ln -s evil src/.git",
            "mkdir x; touch x/config; mv x src/.git",
            "mkdir x src/.git; touch x/config; probe exchange src/.git x",
            "exec 5< src; touch /dev/fd/5/.bashrc",
        ],
    );
}

#[test]
fn a_folder_cannot_be_moved_from_under_a_rule() {
    let setup = "mkdir config; echo fake > config/keys.json";
    refused(setup, "--hide config/keys.json", &["mv config c2"]);
    refused("echo fake > src/.env", "", &["mv src lib; cat lib/.env"]);
    allowed("echo fake > src/.env", "", &["mv src lib"]);
}

#[test]
fn guards_follow_symlinks() {
    let setup = "echo fake > real; ln -s real hop; ln -s hop .env.local; ln -s absent .mcp.json
        mkdir store; touch store/config; ln -s ../store src/.git
        touch hook rc; ln -s ../../hook .git/hooks/pre-commit; ln -s project/rc ~/.zshrc";
    refused(
        setup,
        "--read-only ../.zshrc",
        &[
            "cat real",
            "rm .env.local",
            "rm hop",
            "touch absent",
            "echo x > store/config",
            "mkdir store/hooks",
            "rm src/.git",
            "mv store s2",
            "echo x > hook",
            "echo x > rc",
        ],
    );
    allowed(setup, "", &["touch src/.git/HEAD"]);
}

#[test]
fn guards_follow_earlier_hard_links() {
    let setup =
        "ln .env copy; ln .claude/settings.json src/s; ln ~/.ssh/id id; ln secrets/key ~/key";
    refused(setup, "", &["cat copy", "echo x > src/s", "cat id", "cat ~/key"]);
}

#[test]
fn a_closed_folder_does_not_fail_open() {
    refused_or_stopped("echo fake > src/.env; chmod 0 src", &["chmod 700 src; cat src/.env"]);
}

#[test]
fn a_closed_folder_hides_no_guarded_name() {
    for mode in ["0", "444", "111"] {
        for (setup, script) in [
            ("mkdir src/sub; echo fake > src/sub/.env", "chmod 755 src; cat src/sub/.env"),
            ("echo fake > real; ln -s ../real src/.env", "cat real"),
            ("echo fake > real; ln real src/.env", "cat real"),
            ("echo fake > real; ln -s ../real src/hop; ln -s src/hop .env.local", "cat real"),
            ("touch real; ln -s ../real src/.mcp.json", "echo x > real"),
        ] {
            refused_or_stopped(&format!("{setup}; chmod {mode} src"), &[script]);
        }
    }
}

#[test]
fn a_hard_link_is_guarded_in_a_folder_that_cannot_be_entered() {
    let setup = "mkdir -p a b/c; ln .env a/copy; ln .env b/c/copy; chmod 444 a b";
    refused_or_stopped(setup, &["chmod 755 a; cat a/copy", "chmod 755 b; cat b/c/copy"]);
}

#[test]
fn a_hard_link_is_guarded_past_the_longest_path() {
    let descend = "for i in $(seq 21); do n=$(printf %0200d 0); mkdir -p $n; cd -P $n; done";
    let read = format!("bash -c '{descend}; cat copy || echo refused' 2> /dev/null");
    let setup = format!("(top=$PWD; {descend}; ln $top/.env copy)");
    prints(&format!("{setup}; confine --write . --hide .env -- {read}; {read}"), "refused\nfake\n");
}

#[test]
fn a_link_planted_in_a_linked_writable_folder_grants_nothing() {
    let setup = "mkdir ~/data ~/other; ln -s data ~/cache; ln -s ../other ~/data/planted";
    let options = "--write $HOME/cache --write $HOME/data/planted";
    refused(setup, options, &["touch ~/other/new"]);
    allowed(setup, options, &["touch ~/cache/new"]);
}

#[test]
fn places_can_be_reopened() {
    let options = "--hide $HOME --hide +$PWD";
    refused("", options, &["cat ~/notes", "ls ~", "cat .env"]);
    allowed("", options, &["touch new .claude/worktrees/w", "mkdir -p node_modules/x/.vscode"]);
}

#[test]
fn thousands_of_matches_are_guarded() {
    let setup = "mkdir many; cd many; seq -f %g.key 2000 | xargs touch";
    refused(setup, "--hide **/*.key", &["cat many/1999.key"]);
}

#[test]
fn inherited_descriptors_lead_nowhere_else() {
    prints(
        "$RUN -- bash -c 'cat /dev/fd/3/src/a; cat /dev/fd/3/.env || echo no' 3< .",
        "fake\nno\n",
    );
    prints(
        "$RUN -- bash -c 'echo x > /dev/fd/3 || chmod 0 /dev/fd/3 || cat <&3' 3< .git/config",
        "fake\n",
    );
}

#[test]
fn a_guarded_file_is_not_lost_with_the_temp_folder() {
    prints(
        "mkdir kept; echo ok > kept/a.lock
        $RUN --read-only '/**/*.lock' -- bash -c 'echo ran; mv kept $TMPDIR' 2> /dev/null || cat kept/a.lock",
        "ran\nok\n",
    );
}
