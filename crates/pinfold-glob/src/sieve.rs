//! Rules out most names without trying any pattern on them.

use crate::NamePattern;

/// The initials and lengths that a match of any of some patterns can have.
pub struct NameSieve {
    /// For each ASCII initial in lower case, a bit for each possible length modulo 32.
    lengths: [u32; 128],
}

impl NameSieve {
    /// `false` only if none of the patterns matches `name`.
    pub fn may_match(&self, name: &[u8]) -> bool {
        let initial = name.first().map(|initial| usize::from(initial.to_ascii_lowercase()));
        let lengths = initial.and_then(|initial| self.lengths.get(initial));
        lengths.is_none_or(|lengths| lengths & bit_for(name.len()) != 0)
    }
}

impl<'a> FromIterator<&'a NamePattern> for NameSieve {
    fn from_iter<T: IntoIterator<Item = &'a NamePattern>>(patterns: T) -> Self {
        let mut lengths = [0; 128];
        for pattern in patterns {
            let Some(lengths) = pattern.initial().and_then(|it| lengths.get_mut(usize::from(it)))
            else {
                return Self { lengths: [u32::MAX; 128] };
            };
            // Outside ASCII, the cases of a letter can differ in length.
            let name = pattern.as_literal().filter(|name| name.is_ascii());
            *lengths |= name.map_or(u32::MAX, |name| bit_for(name.len()));
        }
        Self { lengths }
    }
}

fn bit_for(length: usize) -> u32 {
    1 << (length % 32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Case;

    fn passes(pattern: &str, name: &str) -> bool {
        NameSieve::from_iter([&NamePattern::new(pattern, Case::Ignore)]).may_match(name.as_bytes())
    }

    #[test]
    fn every_match_passes() {
        let long = "a".repeat(40);
        for (pattern, name) in [
            ("key", "KEY"),
            (".env.*", ".env.local"),
            ("*.pem", "a.pem"),
            ("aß", "Aẞ"),
            ("é", "É"),
            (&long, &long),
        ] {
            assert!(NamePattern::new(pattern, Case::Ignore).matches(name), "{name}");
            assert!(passes(pattern, name), "{name}");
        }
    }

    #[test]
    fn another_initial_or_length_does_not() {
        assert!(!passes("key*", "monkey") && !passes("key", "keys"));
    }
}
