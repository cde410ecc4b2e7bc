//! What must work as it does unconfined.

use crate::world::{allowed, prints};

#[test]
fn git_works() {
    let setup = "rm -r .git; git init -q -b main; printf '.env\\nsecrets\\n' > .gitignore
        git config user.name dev; git config user.email dev@example.com";
    allowed(
        setup,
        "",
        &[
            "git add . && git commit -qm one",
            "git switch -qc topic; echo b > src/b; git add .; git commit -qm two",
            "echo c > src/a; git stash -q; git switch -q main; git stash pop -q; git gc -q",
        ],
    );
}

#[test]
fn every_kind_of_name_can_be_made() {
    allowed(
        "",
        "",
        &[
            "mkdir -p a/b/ .claude/worktrees; cp -a src a/b; mv a c; ln src/a hard; mv hard c; rm -r c",
            "umask 077; touch u; mkdir ud; test $(stat -c %a u)$(stat -c %a ud) = 600700",
            "set -C; echo x > once; ! echo y > once",
            "ln -s made dangling; echo x > dangling; test -f made",
            "mkfifo fifo; echo x > fifo & touch other; cat fifo",
            "probe bind socket; probe bind $TMPDIR/socket; probe tmpfile t; probe openat2 o; probe exchange t o",
            "mkdir th; cd th; probe threads",
            "for i in $(seq 50); do cp /bin/true e$i; ./e$i; done",
            "echo x > /dev/null; head -c1 /dev/urandom; exec 5<> /dev/ptmx; mktemp",
        ],
    );
}

#[test]
fn inherited_descriptors_work() {
    prints("$RUN -- bash -c 'echo x > /dev/stderr' 2> ~/log; cat ~/log", "x\n");
    prints("$RUN -- cat <(echo x) - < .env", "x\nfake\n");
    prints(
        "seq 3 > ~/lines; { read; $RUN -- bash -c 'read; echo $REPLY'; cat; } < ~/lines",
        "2\n3\n",
    );
}
