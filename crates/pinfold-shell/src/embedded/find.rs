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
    "(",
    ")",
    "-a",
    "-and",
    "-daystart",
    "-depth",
    "-mount",
    "-noleaf",
    "-nowarn",
    "-print",
    "-print0",
    "-quit",
    "-true",
    "-xdev",
];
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

    // Name tests bound what is found only while `-o` joins nothing but name tests.
    let (mut negated, mut has_alternatives, mut after_name, mut names_joined) =
        (false, false, false, false);
    while let Some(word) = words.split_off_first() {
        let test = word.text();
        let was_negated = std::mem::take(&mut negated);
        let follows_name = std::mem::take(&mut after_name);
        let has_acted = find.deletes || !find.commands.is_empty();
        match test {
            "!" | "-not" => {
                negated = !was_negated;
                has_alternatives |= words.first().is_some_and(|next| next.text() == "(");
            }
            "-o" | "-or" => {
                let precedes_name =
                    words.first().is_some_and(|next| NAME_TESTS.contains(&next.text()));
                let is_known = words.get(1).is_some_and(|glob| glob.value.known().is_some());
                has_alternatives |= !(follows_name && precedes_name && is_known) || has_acted;
                names_joined = true;
            }
            "," | "-prune" => has_alternatives = true,
            "-follow" => find.reach.follows_links = true,
            "-delete" => find.deletes = true,
            "-ls" => find.formats = true,
            "-printf" => find.formats |= words.split_off_first().is_some(),
            "-maxdepth" => {
                find.reach.depth =
                    words.split_off_first().and_then(|depth| depth.text().parse().ok())
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                find.writes.extend(words.split_off_first());
                if test == "-fprintf" {
                    words.split_off_first();
                }
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                find.changes_directory |= test.ends_with("dir");
                find.commands.push(command(&mut words));
            }
            _ if NAME_TESTS.contains(&test) || PATH_TESTS.contains(&test) => {
                let glob = words
                    .split_off_first()
                    .and_then(|glob| glob.value.known())
                    .filter(|_| !has_acted);
                find.reach.narrowed |= !was_negated && glob.is_some_and(|glob| glob != "*");
                match (glob, was_negated, NAME_TESTS.contains(&test)) {
                    (Some(glob), false, true) => {
                        find.reach.include.push(glob.to_owned());
                        after_name = true;
                    }
                    (Some(glob), true, false) => find.reach.exclude.extend(folder_in(glob)),
                    _ => {}
                }
            }
            _ if TESTS_ON_FILE.contains(&test) => {
                find.lists.extend(words.split_off_first());
                find.reach.narrowed = true;
            }
            _ if TESTS_WITH_VALUE.contains(&test) => {
                find.reach.narrowed |= words.split_off_first().is_some()
            }
            _ if NEUTRAL_WITH_VALUE.contains(&test) => drop(words.split_off_first()),
            _ if NARROWING.contains(&test) => find.reach.narrowed = true,
            _ => find.opaque |= !NEUTRAL.contains(&test),
        }
    }

    if has_alternatives {
        find.reach.include.clear();
    }
    if has_alternatives || names_joined {
        find.reach.exclude.clear();
    }
    find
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
