//! Read and Edit rules, and the sandbox's path lists, as sets of absolute paths.

use std::path::{Path, PathBuf};

use pinfold_glob::{Case, Effect, PathPattern, PathSet, has_wildcard};
use pinfold_shell::expand_braces;

use super::Rule;
use crate::places::Located;
use crate::{Files, Places};

/// `Read(/lib/**)` is far more likely the project's folder, and hiding the system's would stop every program.
const SYSTEM_FOLDERS: &[&str] = &["bin", "dev", "lib", "lib32", "lib64", "sbin", "usr"];

/// What one file's patterns are relative to.
pub(crate) struct Anchors<'a> {
    pub files: &'a dyn Files,
    pub places: &'a Places,
    /// Where `/x` starts.
    pub source: &'a Path,
    /// Where `x` starts in a restriction. In a grant it starts in the session's folder alone.
    pub working: &'a [PathBuf],
}

/// A set of paths, with the rule behind each pattern.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathRules {
    pub set: PathSet,
    rules: Vec<Rule>,
}

impl PathRules {
    pub fn of(set: PathSet, rule: &Rule) -> Self {
        Self { rules: vec![rule.clone(); set.entries().len()], set }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn push(&mut self, pattern: PathPattern, effect: Effect, rule: &Rule) {
        self.set.push(pattern, effect);
        self.rules.push(rule.clone());
    }

    pub fn rule(&self, index: usize) -> Option<&Rule> {
        self.rules.get(index)
    }

    /// The rule that covers the path by either of its names, as a restriction must.
    pub fn restricting(&self, path: &Located) -> Option<&Rule> {
        path.forms().find_map(|form| self.covering(form, path.may_be_folder()))
    }

    pub fn covering(&self, path: &Path, is_folder: bool) -> Option<&Rule> {
        self.rules.first().and_then(|_| self.rules.get(self.set.covering(path, is_folder)?))
    }

    pub fn plain_paths(&self) -> impl Iterator<Item = PathBuf> {
        let has_exceptions = self.set.entries().iter().any(|(_, effect)| *effect != Effect::Cover);
        let prefixes = self
            .set
            .entries()
            .iter()
            .filter(move |_| !has_exceptions)
            .map(|(pattern, _)| pattern.fixed_prefix());
        prefixes.filter_map(|(path, is_whole)| is_whole.then_some(path))
    }

    /// Adds the specifier of a Read or Edit rule, which is in gitignore's syntax.
    pub fn add_rule(&mut self, specifier: &str, rule: &Rule, anchors: &Anchors, restricts: bool) {
        let (effect, text) = specifier
            .strip_prefix('!')
            .map_or((Effect::Cover, specifier), |text| (Effect::Except, text));
        // An exception to a restriction is a grant, so it too counts only as it is written.
        let as_meant = restricts && effect == Effect::Cover;
        let mut texts = vec![text.to_owned()];
        if as_meant && text.contains('{') {
            texts.extend(expand_braces(text).into_iter().flatten().filter(|choice| choice != text));
        }
        for text in &texts {
            for (base, pattern) in
                anchored(text, anchors, restricts, as_meant, rule.text.starts_with("Read"))
            {
                let case = if restricts { Case::Ignore } else { Case::Exact };
                let plain = pattern.strip_prefix("**/").unwrap_or(&pattern);
                self.push(PathPattern::under(base, &pattern, case), effect, rule);
                if as_meant {
                    self.push_real_location(
                        &PathPattern::under(base, plain, case),
                        rule,
                        anchors.files,
                        anchors.places,
                    );
                }
            }
        }
    }

    /// The same patterns where their links lead, for those that go through one.
    pub fn through_links(&self, files: &dyn Files, places: &Places) -> Self {
        let mut moved = Self::default();
        for ((pattern, effect), rule) in self.set.entries().iter().zip(&self.rules) {
            let (prefix, _) = pattern.fixed_prefix();
            let (real, _) = places.real(files, &prefix);
            // Were it a link to the home folder or the project, the session couldn't work at all.
            if real != prefix
                && !places.directory.starts_with(&real)
                && !places.home.starts_with(&real)
            {
                moved.push(pattern.moved_to(&real), *effect, rule);
            }
        }
        moved
    }

    /// A rule that names a link covers what the link points to.
    pub fn push_real_location(
        &mut self,
        pattern: &PathPattern,
        rule: &Rule,
        files: &dyn Files,
        places: &Places,
    ) {
        let (prefix, _) = pattern.fixed_prefix();
        let (real, _) = places.real(files, &prefix);
        if real != prefix {
            self.push(pattern.moved_to(&real), Effect::Cover, rule);
        }
    }
}

/// An entry of a `sandbox` list, where `/x` is absolute and `x` is relative to `base`.
pub(crate) fn sandbox_pattern(text: &str, base: &Path, places: &Places) -> PathPattern {
    let text = text.trim();
    let (base, rest) = match text.split_once('/').unwrap_or((text, "")) {
        ("", rest) if !text.is_empty() => (Path::new("/"), rest),
        ("~", rest) => (places.home.as_path(), rest),
        _ => (base, text),
    };
    let rest = rest.strip_suffix("**").filter(|rest| rest.ends_with('/')).unwrap_or(rest);
    PathPattern::under(base, rest.trim_end_matches('/'), Case::Exact)
}

/// Each folder that the pattern starts from, with the pattern relative to it.
fn anchored<'a>(
    text: &str,
    anchors: &Anchors<'a>,
    restricts: bool,
    as_meant: bool,
    is_read: bool,
) -> Vec<(&'a Path, String)> {
    let root = Path::new("/");
    let home_prefixes: &[&str] = if as_meant { &["~/", "$HOME/", "${HOME}/"] } else { &["~/"] };
    if !as_meant && text.split('/').any(|name| name == "..") {
        return Vec::new();
    }
    if let Some(rest) = text.strip_prefix("//") {
        return vec![(root, rest.to_owned())];
    }
    if let Some(rest) = home_prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)) {
        return vec![(&anchors.places.home, rest.to_owned())];
    }
    if let Some(rest) = text.strip_prefix('/') {
        let absolute = (as_meant && may_be_meant_as_absolute(rest, is_read, anchors.places))
            .then(|| (root, rest.to_owned()));
        let repository = anchors
            .places
            .repository
            .iter()
            .filter(|repository| restricts && repository.root == anchors.source);
        let main_root = repository
            .map(|repository| repository.main_root.as_path())
            .filter(|root| *root != anchors.source);
        return [anchors.source]
            .into_iter()
            .chain(main_root)
            .map(|base| (base, rest.to_owned()))
            .chain(absolute)
            .collect();
    }
    let text = text.strip_prefix("./").unwrap_or(text);
    let name = text.strip_suffix("/**").filter(|_| restricts).unwrap_or(text).trim_end_matches('/');
    let is_at_any_depth = !name.contains('/') && !["", ".", ".."].contains(&name);
    let pattern = if is_at_any_depth { format!("**/{text}") } else { text.to_owned() };
    let bases =
        if restricts { anchors.working } else { std::slice::from_ref(&anchors.places.directory) };
    bases.iter().map(|base| (base.as_path(), pattern.clone())).collect()
}

/// Whether `/rest` makes sense from the root: it starts with a plain name, and leaves the session usable.
fn may_be_meant_as_absolute(rest: &str, is_read: bool, places: &Places) -> bool {
    let whole = rest.trim_end_matches(['/', '*']);
    let first = rest.split('/').next().unwrap_or_default();
    let holds_session =
        !whole.contains('/') && places.directory.starts_with(Path::new("/").join(whole));
    let breaks_session = holds_session || (is_read && SYSTEM_FOLDERS.contains(&whole));
    !first.is_empty() && !has_wildcard(first) && !breaks_session
}
