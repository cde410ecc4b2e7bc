//! The parser against real bash, on scripts whose only programs are markers such as `m1`.
//!
//! `PINFOLD_FUZZ_CASES` and `PINFOLD_FUZZ_SEED` make the random batch larger or different.
#![cfg(test)]

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Duration;

use pinfold_shell::syntax::{
    Command, CommandKind, Part, RedirectKind, Script, SyntaxError, Word, parse,
};

/// No program can be found, so each one is reported on descriptor 9 and nothing else happens.
const PRELUDE: &str = "exec 9>&1 >/dev/null; FUNCNEST=4; ulimit -t 2
command_not_found_handle() { printf '%s\\0' \"$1\" >&9; }\n";

struct Bash {
    program: PathBuf,
    folder: PathBuf,
}

impl Bash {
    fn new(name: &str) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let program = std::env::split_paths(&path)
            .map(|folder| folder.join("bash"))
            .find(|file| file.is_file());
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("syntax-{name}-{}", process::id()));
        std::fs::create_dir_all(folder.join("work")).unwrap();
        std::fs::write(folder.join("prelude"), PRELUDE).unwrap();
        Self { program: program.expect("bash is on the PATH"), folder }
    }

    fn command(&self, arguments: &[&str]) -> process::Command {
        let mut command = process::Command::new(&self.program);
        command
            .args(arguments)
            .env_clear()
            .current_dir(self.folder.join("work"))
            .stdin(Stdio::null());
        command.env("HOME", &self.folder).env("PATH", self.folder.join("nothing"));
        command
    }

    /// Bash exits with 0 after some syntax errors, and is silent on a broken `for ((`, so `-v` shows how far it read.
    fn accepts(&self, script: &str) -> bool {
        let script = format!("{script} \n\n#end");
        let output = self.command(&["-O", "extglob", "-nv", "-c", "--", &script]).output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        output.status.success()
            && messages.contains("#end")
            && !["syntax error", "expected"].iter().any(|text| messages.contains(text))
    }

    fn markers_run(&self, script: &str) -> Vec<String> {
        let mut command = self.command(&["-c", "--", script]);
        command
            .env("BASH_ENV", self.folder.join("prelude"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.process_group(0).spawn().unwrap();
        let (mut output, mut log) = (child.stdout.take().unwrap(), Vec::new());
        std::thread::scope(|scope| {
            let (done, finished) = std::sync::mpsc::channel();
            let log = &mut log;
            scope.spawn(move || done.send(output.read_to_end(log)));
            if finished.recv_timeout(Duration::from_secs(3)).is_err() {
                self.command(&["-c", &format!("kill -KILL -- -{}", child.id())]).status().unwrap();
            }
        });
        child.wait().unwrap();
        let is_marker =
            |name: &&str| name.strip_prefix('m').is_some_and(|number| number.parse::<u8>().is_ok());
        String::from_utf8_lossy(&log).split('\0').filter(is_marker).map(str::to_owned).collect()
    }
}

impl Drop for Bash {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.folder).unwrap();
    }
}

/// The programs that a tree shows.
#[derive(Default)]
struct Shown {
    programs: Vec<String>,
    /// Some program's name comes from an expansion, or some text didn't parse.
    unknown: bool,
}

impl Shown {
    fn of(text: &str) -> Self {
        let mut shown = Self::default();
        shown.text(text);
        shown
    }

    fn text(&mut self, text: &str) {
        let parsed = parse(text);
        self.unknown |= parsed.error.is_some();
        self.script(&parsed.script);
    }

    fn script(&mut self, script: &Script) {
        for statement in script {
            let pipelines =
                std::iter::once(&statement.first).chain(statement.rest.iter().map(|next| &next.1));
            pipelines
                .flat_map(|pipeline| &pipeline.commands)
                .for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &Command) {
        use RedirectKind::*;
        for redirect in &command.redirects {
            match &redirect.kind {
                Read(word) | Write(word) | ReadWrite(word) | HereString(word) => self.words([word]),
                DuplicateInput(word) | DuplicateOutput(word) => self.words([word]),
                HereDocument(body) => self.words([body.get().expect("every body is set")]),
            }
        }
        let (words, scripts): (Vec<&Word>, Vec<&Script>) = match &command.kind {
            CommandKind::Simple(assignments, words) => {
                words.iter().take(1).for_each(|word| self.program(word));
                let assigned =
                    assignments.iter().flat_map(|each| each.index.iter().chain([&each.value]));
                (assigned.chain(words).collect(), vec![])
            }
            CommandKind::Subshell(body) | CommandKind::Group(body) => (vec![], vec![body]),
            CommandKind::If(branches, last) => (
                vec![],
                branches.iter().flat_map(|(test, body)| [test, body]).chain([last]).collect(),
            ),
            CommandKind::Loop(test, body) => (vec![], vec![test, body]),
            CommandKind::For(_, words, body) => (words.iter().flatten().collect(), vec![body]),
            CommandKind::ArithmeticFor(header, body) => (vec![header], vec![body]),
            CommandKind::Case(subject, arms) => (
                arms.iter().flat_map(|arm| &arm.patterns).chain([subject]).collect(),
                arms.iter().map(|arm| &arm.body).collect(),
            ),
            CommandKind::Test(words) => (words.iter().collect(), vec![]),
            CommandKind::Arithmetic(word) => (vec![word], vec![]),
            CommandKind::Function(_, body) => return self.command(body),
            CommandKind::Coprocess(body) => return self.command(body),
        };
        self.words(words);
        scripts.into_iter().for_each(|script| self.script(script));
    }

    fn program(&mut self, word: &Word) {
        let texts = word.parts.iter().map(|part| match part {
            Part::Bare(text) if !text.contains(['*', '?', '[', '{']) => Some(text.as_str()),
            Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        });
        match texts.collect() {
            Some(name) => self.programs.push(name),
            None => self.unknown = true,
        }
    }

    fn words<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>) {
        for part in words.into_iter().flat_map(|word| &word.parts) {
            match part {
                Part::Bare(_) | Part::Quoted(_) => {}
                Part::Parameter(parameter, _) => {
                    self.words(&parameter.index);
                    self.words(parameter.operation.as_ref().map(|operation| &operation.1));
                }
                Part::Command(script, _) | Part::Process(script) => self.script(script),
                Part::Deferred(text, _) => self.text(text),
                Part::Arithmetic(word) => self.words([word]),
                Part::Array(words) => self.words(words),
            }
        }
    }
}

/// One script a line, with `⏎` for a newline and `⇥` for a tab.
fn cases(file: &str) -> impl Iterator<Item = String> {
    file.lines().map(|line| line.replace('⏎', "\n").replace('⇥', "\t"))
}

#[test]
fn hard_cases_parse_and_show_every_marker() {
    let bash = Bash::new("shown");
    for script in cases(include_str!("syntax_cases/shown.txt")) {
        assert_eq!(parse(&script).error, None, "{script:?}");
        let (ran, shown) = (bash.markers_run(&script), Shown::of(&script));
        assert!(!ran.is_empty(), "bash ran no marker in {script:?}");
        assert!(ran.iter().all(|marker| shown.programs.contains(marker)), "{script:?} ran {ran:?}");
    }
}

#[test]
fn text_with_two_readings_is_refused() {
    for script in cases(include_str!("syntax_cases/refused.txt")) {
        assert!(matches!(parse(&script).error, Some(SyntaxError::Limit(_))), "{script:?}");
    }
}

// In these templates `§` is a command, `¤` a word and `µ` a fresh marker. There is no `/`, so no
// mutation can name a file outside the scratch folder.
const COMMANDS: &str = "µ·µ ¤·µ ¤ ¤·: ¤·§; §·§ && §·§ | §·§\n§·( § )·{ §; }·! §·time §·if §; then §; else §; fi·\
for x in ¤; do §; done·for ((i=0;i<1;i++)) { §; break; }·while §; do §; break; done·case ¤ in ¤) §;; (*) §;; esac·\
f() { µ ¤; }; f·[[ ¤ == ¤ ]]·[[ a =~ (¤|b) ]]·(( ¤ ))·v=¤ µ·a[¤]=1·a=(¤ [1]=¤)·declare a=(¤)·µ >f ¤·2>&1 µ <<<¤·\
µ <<E\n¤\nE\n§·µ <<'E'\n¤\nE\n§·µ <<-E <<F; µ\n\t¤\n\tE\n¤\nF\n§·µ # ¤\n§";
const WORDS: &str = "a·µ·$x·¤¤·\"¤\"·'¤'·$'¤'·$\"¤\"·\\¤·$(§)·$(§)·$(µ)·\"$(§)\"·`§`·`µ`·<(§)·${x:-¤}·\"${x:-¤}\"·\
${PWD#¤}·\"${PWD%¤}\"·${PWD:¤}·${a[¤]}·${PWD:+¤}·$((¤))·$((§) )·$[¤]·{a,¤}";
const NOISE: &str =
    "\\\n·\\\n·\n·\\·'·\"·`·$·(·)·{·}·[·]·#· ·;·&·|·<·>·-·=·E·\nE\n·$(·${·$'·))·<<E·é· µ ";

struct Generator {
    state: u64,
    markers: u8,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn fill(&mut self, templates: &str, depth: usize) -> String {
        let choices: Vec<&str> = templates.split('·').collect();
        let template = choices[if depth == 0 { 0 } else { self.below(choices.len()) }];
        let pieces = template.chars().map(|character| match character {
            '§' => self.fill(COMMANDS, depth - 1),
            '¤' => self.fill(WORDS, depth - 1),
            'µ' => {
                self.markers = self.markers.wrapping_add(1);
                format!("m{}", self.markers)
            }
            other => other.to_string(),
        });
        pieces.collect()
    }

    fn script(&mut self) -> String {
        self.markers = 0;
        let depth = 2 + self.below(3);
        let mut script: Vec<char> = self.fill(COMMANDS, depth).chars().collect();
        for _ in 0..self.below(4) {
            let at = self.below(script.len() + 1);
            let end = script.len().min(at + self.below(4) / 3);
            script.splice(at..end, self.fill(NOISE, 1).chars());
        }
        script.into_iter().collect()
    }
}

#[test]
fn random_scripts_agree_with_bash() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let mut generator = Generator { state: setting("PINFOLD_FUZZ_SEED", 1), markers: 0 };
    let (bash, count) = (Bash::new("random"), setting("PINFOLD_FUZZ_CASES", 600));
    let (mut checked, mut disagreements) = (0, Vec::new());
    for _ in 0..count {
        let script = generator.script();
        let (error, shown) = (parse(&script).error, Shown::of(&script));
        if !matches!(error, Some(SyntaxError::Limit(_))) && error.is_none() != bash.accepts(&script)
        {
            disagreements.push(format!("{script:?} gave {error:?}"));
        }
        if !shown.unknown {
            checked += 1;
            let ran = bash.markers_run(&script);
            assert!(
                ran.iter().all(|marker| shown.programs.contains(marker)),
                "{script:?} ran {ran:?}"
            );
        }
    }
    println!("{checked} run; disagreements with `bash -n`:\n{}", disagreements.join("\n"));
    assert!(checked > count / 3, "only {checked} scripts were run");
    // Versions of bash differ among themselves on a few malformed scripts.
    assert!(disagreements.len() as u64 <= count / 200);
}
