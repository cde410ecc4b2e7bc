//! Reads `find`'s starting points and expression.

use crate::{Arg, Reach};

const NAME_TESTS: &[&str] = &["-name", "-iname"];
const PATH_TESTS: &[&str] = &["-path", "-ipath", "-wholename"];
const TESTS_WITH_VALUE: &[&str] = &[
    "-amin",
    "-atime",
    "-cmin",
    "-ctime",
    "-fstype",
    "-gid",
    "-group",
    "-ilname",
    "-inum",
    "-iregex",
    "-iwholename",
    "-links",
    "-lname",
    "-mmin",
    "-mtime",
    "-newermt",
    "-perm",
    "-regex",
    "-size",
    "-uid",
    "-used",
    "-user",
];
const TESTS_ON_FILE: &[&str] = &["-anewer", "-cnewer", "-newer", "-samefile"];
const NEUTRAL_WITH_VALUE: &[&str] = &["-mindepth", "-regextype", "-type", "-xtype"];
const NEUTRAL: &[&str] = &[
    "-a",
    "-and",
    "-daystart",
    "-depth",
    "-mount",
    "-noleaf",
    "-nowarn",
    "-prune",
    "-quit",
    "-true",
    "-xdev",
];
/// How each action's name starts.
const ACTIONS: &[&str] = &["-delete", "-exec", "-fls", "-fprint", "-ls", "-ok", "-print"];
const MOST_NAMES: usize = 200;
const NARROWING: &[&str] =
    &["-empty", "-executable", "-false", "-nogroup", "-nouser", "-readable", "-writable"];

/// What a `find` command does.
#[derive(Debug, Default)]
pub(crate) struct Find<'a> {
    pub roots: Vec<&'a Arg>,
    /// The files that reach its actions.
    pub reach: Reach,
    pub lists: Vec<&'a Arg>,
    pub writes: Vec<&'a Arg>,
    pub commands: Vec<&'a [Arg]>,
    pub deletes: bool,
    /// Its commands run in the folder of each file.
    pub changes_directory: bool,
    /// It prints something other than names.
    pub formats: bool,
    /// It holds something that isn't listed here.
    pub opaque: bool,
}

/// The files that get to some point in the expression. `None` if none does.
type Flow = Option<Reach>;

struct Reader<'a> {
    find: Find<'a>,
    words: &'a [Arg],
    /// What gets to the actions, once there is one.
    acted_on: Option<Flow>,
    depth: usize,
}

pub(crate) fn read(mut words: &[Arg]) -> Find<'_> {
    let mut find = Find::default();
    while let Some((word, rest)) = words.split_first() {
        match word.text() {
            "-L" | "-H" => find.reach.follows_links = true,
            "-P" | "-E" | "--" => {}
            text if text.starts_with(['-', '(', '!']) => break,
            _ => find.roots.push(word),
        }
        words = rest;
    }
    let mut reader = Reader { find, words, acted_on: None, depth: 0 };
    let mut passed = reader.alternatives(Some(Reach::default())).0;
    while let Some(word) = reader.words.split_off_first() {
        reader.find.opaque |= word.text() != ",";
        passed = reader.alternatives(Some(Reach::default())).0;
    }
    let mut find = reader.find;
    let bound = reader.acted_on.unwrap_or(passed).filter(|_| !find.opaque).unwrap_or_default();
    find.reach =
        Reach { follows_links: find.reach.follows_links, depth: find.reach.depth, ..bound };
    find
}

/// Each method takes what gets to a part of the expression, and gives what passes it and what fails it.
impl Reader<'_> {
    const DEEPEST_NESTING: usize = 50;

    fn eat(&mut self, spellings: &[&str]) -> bool {
        let is_next = self.words.first().is_some_and(|word| spellings.contains(&word.text()));
        is_next && self.words.split_off_first().is_some()
    }

    fn alternatives(&mut self, given: Flow) -> (Flow, Flow) {
        let (mut passed, mut failed) = self.sequence(given);
        while self.eat(&["-o", "-or"]) {
            let next = self.sequence(failed);
            (passed, failed) = (either(passed, next.0), next.1);
        }
        (passed, failed)
    }

    fn sequence(&mut self, given: Flow) -> (Flow, Flow) {
        let (mut passed, mut failed) = (given, None);
        while self.words.first().is_some_and(|word| !["-o", "-or", ",", ")"].contains(&word.text()))
        {
            let mut is_negated = false;
            while self.eat(&["!", "-not"]) {
                is_negated = !is_negated;
            }
            let (yes, no) = self.term(passed);
            let (yes, no) = if is_negated { (no, yes) } else { (yes, no) };
            (passed, failed) = (yes, either(failed, no));
        }
        (passed, failed)
    }

    fn term(&mut self, given: Flow) -> (Flow, Flow) {
        let test = self.words.split_off_first().map_or("", Arg::text);
        let (find, words) = (&mut self.find, &mut self.words);
        let narrowed = given.clone().map(|reach| Reach { narrowed: true, ..reach });
        match test {
            "(" if self.depth < Self::DEEPEST_NESTING => {
                self.depth += 1;
                let flows = self.alternatives(given);
                self.depth -= 1;
                self.find.opaque |= !self.eat(&[")"]);
                return flows;
            }
            "-follow" => find.reach.follows_links = true,
            "-maxdepth" => {
                find.reach.depth =
                    words.split_off_first().and_then(|depth| depth.text().parse().ok())
            }
            "-print" | "-print0" => {}
            "-delete" => find.deletes = true,
            "-ls" => find.formats = true,
            "-printf" => find.formats |= words.split_off_first().is_some(),
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                find.writes.extend(words.split_off_first());
                if test == "-fprintf" {
                    words.split_off_first();
                }
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                find.changes_directory |= test.ends_with("dir");
                find.commands.push(command(words));
            }
            _ if NAME_TESTS.contains(&test) || PATH_TESTS.contains(&test) => {
                let glob = words.split_off_first().and_then(|glob| glob.value.known());
                return match glob.filter(|glob| *glob != "*") {
                    Some(glob) => by_name(glob, NAME_TESTS.contains(&test), narrowed, given),
                    None => (given.clone(), given),
                };
            }
            _ if TESTS_ON_FILE.contains(&test) => {
                find.lists.extend(words.split_off_first());
                return (narrowed, given);
            }
            _ if TESTS_WITH_VALUE.contains(&test) => {
                words.split_off_first();
                return (narrowed, given);
            }
            _ if NARROWING.contains(&test) => return (narrowed, given),
            _ if NEUTRAL_WITH_VALUE.contains(&test) => _ = words.split_off_first(),
            _ => find.opaque |= !NEUTRAL.contains(&test),
        }
        if ACTIONS.iter().any(|start| test.starts_with(start)) {
            self.acted_on = Some(either(self.acted_on.take().flatten(), given.clone()));
        }
        (given.clone(), given.filter(|_| !["-prune", "-print", "-print0"].contains(&test)))
    }
}

fn by_name(glob: &str, is_name: bool, mut passed: Flow, mut failed: Flow) -> (Flow, Flow) {
    if let (Some(passed), Some(failed)) = (&mut passed, &mut failed) {
        if !is_name {
            failed.skipped_folders.extend(folder_in(glob));
        } else if failed.skipped_files.len() < MOST_NAMES {
            failed.skipped_files.push(glob.to_owned());
            if passed.include.is_empty() {
                passed.include.push(glob.to_owned());
            }
        }
    }
    (passed, failed)
}

fn either(one: Flow, other: Flow) -> Flow {
    let (Some(mut one), Some(other)) = (one.clone(), &other) else { return one.or(other) };
    one.include.retain(|_| !other.include.is_empty());
    let is_new = |glob: &&String| !one.include.is_empty() && !one.include.contains(glob);
    one.include.extend(other.include.iter().filter(is_new).cloned().collect::<Vec<_>>());
    one.skipped_files.retain(|glob| other.skipped_files.contains(glob));
    one.skipped_folders.retain(|glob| other.skipped_folders.contains(glob));
    one.narrowed &= other.narrowed;
    Some(one)
}

/// Takes the words up to `;` or `{} +`.
fn command<'a>(words: &mut &'a [Arg]) -> &'a [Arg] {
    let follows_names =
        |end: usize| words.get(end.wrapping_sub(1)).is_some_and(|word| word.text() == "{}");
    let ends = |(end, word): (usize, &Arg)| {
        word.text() == ";" || (word.text() == "+" && follows_names(end))
    };
    let (command, rest) =
        words.split_at(words.iter().enumerate().position(ends).unwrap_or(words.len()));
    *words = rest.get(1..).unwrap_or_default();
    command
}

/// `node_modules`, from `*/node_modules/*`.
fn folder_in(glob: &str) -> Option<String> {
    let name = glob.strip_prefix("*/")?.strip_suffix("/*")?;
    (!name.contains('/')).then(|| name.to_owned())
}
