//! Patterns in which `*` is the only special character.

/// Whether `text` matches `pattern`, where each `*` stands for any run of characters.
///
/// Taking the first place for each fixed piece is always right, so this never backtracks.
pub fn matches_stars(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    text.strip_prefix(first)
        .and_then(|text| text.strip_suffix(last))
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::matches_stars;

    #[test]
    fn a_star_spans_anything_and_pieces_never_overlap() {
        assert!(matches_stars("git * main", "git push origin main"));
        assert!(matches_stars("*a*b*", "ab"));
        assert!(matches_stars("*", ""));
        assert!(!matches_stars("git * main", "git main"));
        assert!(!matches_stars("a*a", "a"));
        assert!(!matches_stars("a?", "ab"));
    }
}
