//! Whatever real bash runs for a generated script is among the script's effects, with its arguments.
#![cfg(test)]

#[expect(dead_code, reason = "this test compares only commands")]
mod support;

use std::process::Command;

use pinfold_shell::table::Nature;

const SCRIPTS: u64 = 400;
/// With no program on `PATH`, bash hands each command to this function.
const RECORDER: &str = "command_not_found_handle() { printf '%s\\n' \"$*\" >&9; [ \"$1\" != m1 ]; }; exec 9>&1 >/dev/null\n";

struct Random(u64);

impl Random {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// Fills a template in: `§` is a statement, `¶` a word, `°` a variable and `¤` a marker.
    fn fill(&mut self, template: &str, depth: u32) -> String {
        let piece = |char| match char {
            '§' => self.statement(depth + 1),
            '¶' => self.word(depth),
            '°' => self.pick(&["a", "b"]).to_owned(),
            '¤' => self.pick(&["m1", "m2", "m3"]).to_owned(),
            char => char.to_string(),
        };
        template.chars().map(piece).collect()
    }

    fn word(&mut self, depth: u32) -> String {
        let template = self.pick(&[
            "¤",
            "¤",
            "$°",
            "\"$°\"",
            "'¤ ¤'",
            "{¤,¤}",
            "${°:-¤}",
            "${°%2}",
            "$°$°",
            "$(echo ¤)",
            "\"$(printf %s ¤ ¤)\"",
            "$1",
            "\"$@\"",
            "m\\2",
            "$'m\\63'",
            "${°:+¤}",
            "${°/m/mm}",
            "`echo $°`",
        ]);
        self.fill(template, depth)
    }

    fn statement(&mut self, depth: u32) -> String {
        let simple =
            ["¶ ¶", "¤ ¶", "°=¶", "°=¤", "¶", "export °=¤", "set -- ¶ ¶", "shift", "°+=1", "f ¶"];
        let compound = [
            "§; §",
            "§; §",
            "§ && §",
            "§ || §",
            "( § )",
            "{ §; }",
            "if §; then §; else §; fi",
            "for ° in ¶ ¶; do §; done",
            "for ° in ¤ ¤; do §; ¤ && break; §; done",
            "case $° in m1) §;& m2) §;; *) §;; esac",
            "eval ¶ ¶",
            "! §",
            "g() { local °=¤; §; }; g ¶",
            "g() { §; ¤ || return; §; }; g ¶",
            "{ §; } | { §; }",
            "°=¤ eval '$° ¤'",
            "command ¶ ¶",
        ];
        let template = if depth > 2 || self.pick(&["simple", "", ""]) == "simple" {
            self.pick(&simple)
        } else {
            self.pick(&compound)
        };
        format!("{{ {}; }}", self.fill(template, depth))
    }
}

#[test]
fn what_bash_runs_is_found() {
    let bash = ["/bin/bash", "/usr/bin/bash"]
        .into_iter()
        .find(|path| std::path::Path::new(path).exists())
        .unwrap();
    let (mut ran, mut exact) = (0, 0);
    for seed in
        0..std::env::var("PINFOLD_TEST_SCRIPTS").map_or(SCRIPTS, |count| count.parse().unwrap())
    {
        let script =
            Random(seed).fill("a=m1; b='m2 m3'; set -- m3 m2; f() { $1 ¤; °=¤; }; §; §; ¶ ¶", 0);
        let mut command = Command::new(bash);
        let output = command
            .env_clear()
            .env("PATH", "/nonexistent")
            .args(["-c", &format!("FUNCNEST=8; {RECORDER}{script}")])
            .output()
            .unwrap();

        let effects = support::effects(&script);
        let is_unknown = effects.runs.iter().any(|run| run.nature == Nature::Unknown);
        let found: Vec<String> =
            effects.runs.iter().filter(|run| !run.words.is_empty()).map(support::words).collect();
        for line in String::from_utf8(output.stdout).unwrap().lines() {
            // An unknown word may be no word at all, so spaces don't count next to one.
            let may_be = |words: &String| {
                words.contains('…')
                    && pinfold_glob::matches_stars(
                        &words.replace('…', "*").replace(' ', ""),
                        &line.replace(' ', ""),
                    )
            };
            let is_exact = found.iter().any(|words| words == line);
            assert!(
                is_exact || found.iter().any(may_be) || is_unknown,
                "bash ran `{line}` for: {script}\nfound: {found:?}"
            );
            ran += 1;
            exact += usize::from(is_exact);
        }
    }
    assert!(
        ran > 1000 && exact * 10 > ran * 8,
        "only {exact} of {ran} commands were found exactly"
    );
}
