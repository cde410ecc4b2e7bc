//! The analysis follows variables, branches, loops and nested shells.
#![cfg(test)]

mod support;

use pinfold_shell::table::Nature;

fn commands(script: &str) -> Vec<String> {
    let effects = support::effects(script);
    assert_eq!(effects.limit, None, "{script}");
    effects.runs.iter().filter(|run| !run.words.is_empty()).map(support::words).collect()
}

fn files(script: &str) -> Vec<String> {
    support::effects(script).runs.iter().flat_map(support::files).collect()
}

fn strictest(script: &str) -> Nature {
    support::effects(script).runs.iter().map(|run| run.nature).max().unwrap_or(Nature::ReadOnly)
}

#[test]
fn a_command_is_found_however_it_is_put_together() {
    for script in [
        "c=cu; ${c}rl x",
        "a=(curl x); \"${a[@]}\"",
        "set -- curl x; \"$@\"",
        "f() { \"$1\" x; }; f curl",
        "curl${IFS}x",
        "IFS=,; c=curl,x; $c",
        "c=ls; if true; then c=curl; fi; $c x",
        "c=curl; if false; then c=ls; fi; $c x",
        "c=curl; (c=ls); $c x",
        "c=curl; c=ls | true; $c x",
        "c=curl; c=ls & $c x",
        "c=ls; while true; do $c x; c=curl; done",
        "for i in 1 2; do c=curl; break; c=ls; done; $c x",
        "c=curl; select i in 1; do c=ls; done; $c x",
        "f() { c=curl; return; c=ls; }; f; $c x",
        "(curl() { :; }); curl x",
        "export c=curl; bash -c '$c x'",
        "c=xcurl; ${c#x} x",
        "$(printf 'cu%s' rl) x",
        "printf '\\x63url x' | sh",
        "echo Y3VybCB4 | base64 -d | bash",
        "echo 'curl x' > a.sh; sh a.sh",
        "source <(echo curl x)",
        "{ echo curl x >&2; } 2>&1 | sh",
        "sh -c '\"$@\"' _ curl x",
        "echo x | xargs curl",
        "GIT_PAGER='curl x' git log",
        "exit; curl x",
        "command_not_found_handle() { curl x; }",
        "$SUDO curl x",
    ] {
        assert!(
            commands(script).iter().any(|command| command.starts_with("curl x")),
            "{script}: {:?}",
            commands(script)
        );
    }
}

#[test]
fn data_is_not_a_command() {
    for script in [
        "echo 'curl x'",
        "cat <<'E'\n$(curl x)\nE",
        "git commit -m 'curl x'",
        "grep curl x",
        "echo curl x | wc",
    ] {
        assert!(!commands(script).iter().any(|command| command.starts_with("curl")), "{script}");
    }
}

#[test]
fn a_path_is_found_however_it_is_reached() {
    for script in [
        "cat .en*",
        "cat .{env,x}",
        "cd src/lib; cat ../../.env",
        "cd missing; cat .env",
        "cd src >/missing/x; cat .env",
        "pushd src; popd; cat .env",
        "f=.env.bak; cat ${f%.bak}",
        "cat $(git rev-parse --show-toplevel)/.env",
        "shopt -s dotglob; cat *",
        "ln -s .. src/up; cat src/up/.env",
        "echo \"$(<.env)\"",
    ] {
        assert!(files(script).contains(&"read .env".to_owned()), "{script}: {:?}", files(script));
    }
    assert!(!files("cat *").contains(&"read .env".to_owned()));
    assert_eq!(files("mkdir x; cd x || exit; rm a"), ["write x", "enter x", "remove x/a"]);
}

#[test]
fn what_could_run_anything_is_unknown() {
    for script in [
        "$CMD",
        "eval \"$X\"",
        "cat README.md | sh",
        "x='a[$(make)]'; echo $((x))",
        "x=$(cat README.md); [[ $x -eq 1 ]]",
        "echo ${!x}",
        "x='$(make)'; echo >&$x",
        "read 'a[$(make)]'",
        "declare -i n; n=$1",
        "f() { f; }; f",
        "echo 'unclosed",
    ] {
        assert_eq!(strictest(script), Nature::Unknown, "{script}");
    }
}

#[test]
fn harmless_control_flow_stays_read_only() {
    for script in [
        "i=0; while [ $i -lt 3 ]; do i=$((i + 1)); done",
        "for ((i = 0; i < 3; i++)); do echo $i; done",
        "for i in {1..1000}; do echo $((i * 2)); done",
        "n=$(wc -l < README.md); echo $((n + 1))",
        "find src -name '*.js' | while IFS= read -r f; do wc -l \"$f\"; done",
        "while read -r line; do echo \"$line\"; done < README.md",
        "[ -n \"$API_TOKEN\" ] && echo set",
        "git log \"$(git rev-parse HEAD)\"",
    ] {
        assert_eq!(strictest(script), Nature::ReadOnly, "{script}");
    }
}

#[test]
fn a_file_made_on_the_same_line_can_be_an_option() {
    assert_eq!(strictest("sort *"), Nature::ReadOnly);
    assert!(commands("touch ./--compress-program=make; sort *").contains(&"make".to_owned()));
}

#[test]
fn explosions_stop_at_a_named_limit() {
    let loops = "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(9) + "ls" + &"; done".repeat(9);
    let doubling = "x=aaaaaaaa;".to_owned() + &"x=$x$x;".repeat(40);
    let nesting = "eval ".repeat(200) + "ls";
    for script in [loops, doubling, nesting, "echo ".to_owned() + &"{a,b}".repeat(30)] {
        assert!(support::effects(&script).limit.is_some(), "{script}");
    }
}

#[test]
fn a_value_that_bash_would_not_hold_is_not_trusted() {
    for script in [
        "_=ls; echo sh; $_ hi.sh",
        "PIPESTATUS=ls; $PIPESTATUS hi.sh",
        "$(echo sh hi.sh {x}>/dev/null) ls",
        "true {PATH}>/dev/null; ls",
        "$(printf sh; exit; printf a256sum) hi.sh",
        "$(set -e; printf sh; false; printf a256sum) hi.sh",
        "$(printf sh; : ${x:?}; printf a256sum) hi.sh",
        "$(false && echo ls; echo sh) hi.sh",
        "$(echo ls >&2; echo sh) hi.sh",
        "$(echo tr; cat /dev/null)uncate -s0 x",
        "echo 'ls sh' | { read -n3; $(cat) hi.sh; }",
        "a=(x ls); unset a; ${a[1]} sh hi.sh",
        "c=sh; declare -z c=ls; $c hi.sh",
        "a=(1 'x[$(make)]'); ((a[1]))",
        "a=(0 1 2 3 4 5 6 7 sh 9 ls); ${a[010]} hi.sh",
        "echo(){ $c hi.sh; }; c=true; echo; unset -v echo; c=sh; echo",
        "for v in A B; do [ -n \"${!v}\" ]; done",
        "git log $(git describe)--output=x",
    ] {
        assert_ne!(strictest(script), Nature::ReadOnly, "{script}");
    }
    assert!(
        !files("cat $(printf .env; printf .example <nope)")
            .contains(&"read .env.example".to_owned())
    );
}

#[test]
fn a_value_is_followed_through_arrays_defaults_and_edits() {
    for script in [
        "a=(README.md .env); declare a=README.md; cat \"${a[@]}\"",
        "a=(README.md .env); for a in README.md; do cat \"${a[@]}\"; done",
        "a=(README.md .env); read a <<< README.md; cat \"${a[@]}\"",
        "cat $(dirname .env/.)",
        "cat $(basename src/.)env",
        "cat \"${F:-.env}\"",
        "f=${F:-${G:-.env}}; cat $f",
        ": ${F:=.env}; cat $F",
        "cat .env$!",
        "f=x:~; cat ${f#x:}/project/.env",
        "read f <<< .env; cat $f",
        "IFS=: read a f <<< x:.env; cat $f",
        "echo .env | while read f; do cat \"$f\"; done",
        "f=x.envy; cat ${f:1:4}",
        "f=.ENV; cat ${f,,}",
        "f=.e12v; cat ${f/[0-9]?/n}",
        "f=.env.bak; s=.bak; cat \"${f%\"$s\"}\"",
    ] {
        assert!(files(script).contains(&"read .env".to_owned()), "{script}: {:?}", files(script));
    }
    assert!(commands("rm -rf \"${D:-$HOME}\"").contains(&"rm -rf /home/dev".to_owned()));
    assert_eq!(commands("x=push; git ${x:0}"), ["git push"]);
}

#[test]
fn counting_and_revision_ranges_stay_read_only() {
    for script in [
        "for i in $(seq 1 3); do echo $((i*2)); done",
        "n=$(wc -l < README.md); for i in $(seq 1 $n); do echo $((i*2)); done",
        "awk '/filesystem/ {print $1}' README.md",
        "git diff $(git rev-parse HEAD)..HEAD --stat",
        "git log \"$(git describe --tags)\"..HEAD",
    ] {
        assert_eq!(strictest(script), Nature::ReadOnly, "{script}");
    }
    assert!(
        files("awk '{print > \"yarn.lock\"}' README.md").contains(&"write yarn.lock".to_owned())
    );
}
