//! Each list of arguments that real bash passes for a generated script is among the script's runs.
#![cfg(test)]

#[expect(dead_code, reason = "this test compares only words")]
mod support;

use std::process::{Command, Stdio};

use pinfold_shell::table::Nature;
use pinfold_shell::{ANY, NUMBER, Run, WORD};

const SCRIPTS: u64 = 2000;
const BATCH: u64 = 250;
/// Runs each argument as a script. The stub `r` writes its arguments to descriptor 9.
const DRIVER: &str = r#"exec 9>&1 >/dev/null 2>&1
r() { printf '%s\037' r "$@" >&9; printf '\036' >&9; }
for script; do (eval "$script"); printf '\035' >&9; done"#;
const SETUP: &str =
    "a=p.q; b='s t,u'; c=(v 'w x' y); d=; set -- k 'l m'; f() { r \"$@\" $°; °=$1; }";
const ENDING: &str = "r \"$a\" \"$b\" \"$d\"; r \"${c[@]}\"; r \"$@\"";

/// In a template `§` is a statement, `¶` a word, `°` a variable, `¤` text and `¬` a command that prints.
const TEXTS: &str = "p¦q¦s¦p.q¦p/q/.¦/p/¦s,,t¦,¦1¦'s t'¦' s '¦''¦'*'¦\"p, q\"";
const WORDS: &str = r#"¤¦¤¦¤¤¦$°¦"$°"¦$°¤¦¤"$°"¦$°$°¦{¤,¤}¦$1¦"$2"¦"${3-¤}"¦"$@"¦$@¦"$*"¦$*¦p"$@"q¦"${°[@]}"¦${°[@]}¦"${°[*]}"¦"${°[1]}"¦${c[010]}¦${c[01]}¦"${c[-1]}"¦${°:-¶}¦"${°:-$°}"¦${°-¶}¦${°:+¶}¦${°+¶}¦${°:=¤}¦${E:-¶}¦${°:?}¦${°#¤}¦${°%.*}¦"${°##*[ .]}"¦"${°%%$°}"¦"${°#"$°"}"¦"${°/¤/¤}"¦${°//[ps]/¤}¦${°/#?/¤}¦${°/%?/$°}¦"${°[@]/?/¤}"¦"${@%?}"¦${°^}¦${°^^}¦"${°@U}"¦${°:1}¦"${°:1:2}"¦"${°: -2}"¦"${°:0:-1}"¦"${@:2}"¦"${c[@]:1:1}"¦${#°}¦$((1+2))¦$(¬)¦"$(¬)"¦$(¬; ¬)¤¦"$(¬; ¬)"¦¤$(¬; ¬)¦`echo $°`¦$_¦p:~¦~/p"#;
const PRINTERS: &str = r#"echo ¶¦echo -n ¶ ¶¦printf %s ¶¦printf '%s-%s\n' ¶ ¶ ¶¦printf 'p%3sq' ¶¦echo -e 'p\tq\cs'¦echo 'p\nq'¦exit¦set -e; false¦true¦false && ¬¦true || ¬¦echo ¶ <nope¦echo ¶ >&2¦echo ¶ >/dev/null¦echo ¶ {d}>/dev/null¦{ ¬; } 2>&1 >/dev/null¦(¬; ¬)¦cat <<< ¶¦echo ¶ | cat¦echo ¶ | { read d; cat; }¦dirname ¶¦basename ¶¦seq 2 3¦for d in ¶; do ¬; done¦h() { ¬; return; ¬; }; h¦°=¶"#;
const SIMPLE: &str = r#"r ¶ ¶¦r ¶¦r ¶¦r ¶ ¶¦°=¶¦°=¶¦°+=¶¦°=(¶ ¶)¦°+=(¶)¦°[1]=¶¦°=()¦declare °=¶¦declare -z °=¶¦declare -a °=¤¦export °=¶¦readonly °¦unset °¦set -- ¶ ¶¦set --¦shift¦shift 2¦f ¶ ¶¦°=¤ °=$° f ¶¦IFS=,¦IFS=', '¦IFS=¦read ° <<< ¶¦read -r a b <<< ¶¦IFS=, read a d <<< ¶¦read -a ° <<< ¶¦printf -v ° %s ¶¦_=¤¦true {d}>/dev/null¦°=¤ <nope¦declare °=¤ <nope¦false¦set -e"#;
const COMPOUND: &str = r#"§; §¦§; §¦§ && §¦§ || §¦( §; r ¶ )¦if §; then §; else §; fi¦for ° in ¶ ¶; do §; done¦for °; do §; done¦for ° in ¤ ¤; do §; false || continue; §; done¦case ¶ in p*) §;& s) §;; *) §;; esac¦g() { local °=¶; §; r ¶; }; g ¶¦g() { §; return; §; }; g ¶ ¶¦{ ¬; ¬; } | while read °; do r $°; done¦§ | { cat; §; }¦{ §; } <nope¦echo() { r ¤; }; unset -v echo; echo; unset -f echo"#;

struct Random(u64);

impl Random {
    fn pick(&mut self, choices: &'static str) -> &'static str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices.split('¦').nth((self.0 >> 33) as usize % choices.split('¦').count()).unwrap()
    }

    fn fill(&mut self, template: &str, depth: u32) -> String {
        let piece = |char| {
            let choices = match char {
                '§' if depth < 2 && self.pick("simple¦").is_empty() => COMPOUND,
                '§' => SIMPLE,
                '¶' if depth > 3 => "¤¦$°",
                '¶' => WORDS,
                '¬' if depth > 4 => "echo ¤",
                '¬' => PRINTERS,
                '°' => "a¦b¦c¦d",
                '¤' => TEXTS,
                _ => return char.to_string(),
            };
            let template = self.pick(choices);
            let text = self.fill(template, depth + 1);
            if char == '§' || char == '¬' { format!("{{ {text}; }}") } else { text }
        };
        template.chars().map(piece).collect()
    }
}

/// Whether the run may be given these words, each of which ends in a unit separator.
fn may_be(run: &Run, given: &str) -> bool {
    // What stands between two words that split may be doubted output, which needn't be there.
    let first = run.words.iter().position(|word| word.splits).unwrap_or(usize::MAX);
    let last = run.words.iter().rposition(|word| word.splits).unwrap_or(0);
    let mut pattern = String::new();
    for (index, word) in run.words.iter().enumerate() {
        let text = word.text().replace('*', "★").replace([ANY, WORD, NUMBER], "*");
        if index == first {
            pattern.extend([text.split('*').next().unwrap(), "*"]);
        }
        if index == last && word.splits {
            let end = text.rsplit('*').next().unwrap();
            pattern.extend([end, if end.is_empty() { "" } else { "\x1f" }]);
        } else if index < first || index > last {
            pattern.extend([&text, "\x1f"]);
        }
    }
    let is_counted = run.words.iter().all(|word| !word.splits);
    (!is_counted || given.matches('\x1f').count() == run.words.len())
        && pinfold_glob::matches_stars(&pattern, &given.replace('*', "★"))
}

#[test]
fn what_bash_passes_is_found() {
    let count =
        std::env::var("PINFOLD_TEST_SCRIPTS").map_or(SCRIPTS, |count| count.parse().unwrap());
    let folder = std::env::temp_dir().join(format!("pinfold-values-{}", std::process::id()));
    // The same names as the made-up machine has, for the globs.
    std::fs::create_dir_all(folder.join("src/lib")).unwrap();
    for file in ["README.md", ".env", ".git", "src/main.js", "src/lib/util.js"] {
        std::fs::write(folder.join(file), "").unwrap();
    }
    let (mut passed, mut exact, mut misses) = (0, 0, Vec::new());
    for batch in 0..count.div_ceil(BATCH) {
        let script = |seed| Random(seed).fill(&format!("{SETUP}; §; §; r ¶; {ENDING}"), 0);
        let scripts: Vec<String> = (batch * BATCH..(batch + 1) * BATCH).map(script).collect();
        // A glob below the root would list the real machine.
        let scripts: Vec<&String> = scripts
            .iter()
            .filter(|text| {
                !(text.contains("'*'")
                    && (text.contains("/p") || text.contains("p/") || text.contains('~')))
            })
            .collect();
        let output = Command::new("bash")
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("HOME", "/home/dev"), ("FUNCNEST", "8")])
            .current_dir(&folder)
            .stdin(Stdio::null())
            .args(["-c", DRIVER, "bash"])
            .args(&scripts)
            .output()
            .unwrap();
        for (script, calls) in
            scripts.iter().zip(String::from_utf8_lossy(&output.stdout).split('\x1d'))
        {
            let effects = support::effects(script);
            if effects.limit.is_some()
                || effects.runs.iter().any(|run| run.nature == Nature::Unknown)
            {
                continue;
            }
            let runs = effects
                .runs
                .iter()
                .filter(|run| run.words.first().is_some_and(|word| word.text() == "r"));
            for given in calls.split_terminator('\x1e') {
                let Some(_) = runs.clone().find(|run| may_be(run, given)) else {
                    let found: Vec<String> = runs.map(support::words).collect();
                    misses.push(format!(
                        "{script}\n  bash: {:?}\n  found: {found:?}",
                        given.replace('\x1f', "|")
                    ));
                    break;
                };
                passed += 1;
                exact += u64::from(
                    runs.clone()
                        .any(|run| !support::words(run).contains('…') && may_be(run, given)),
                );
            }
        }
    }
    std::fs::remove_dir_all(folder).unwrap();
    misses.sort_by_key(String::len);
    assert!(
        misses.is_empty(),
        "{} misses:\n{}",
        misses.len(),
        misses[..misses.len().min(20)].join("\n")
    );
    assert!(
        passed > count * 2 && exact * 2 > passed,
        "only {exact} of {passed} were found exactly"
    );
}
