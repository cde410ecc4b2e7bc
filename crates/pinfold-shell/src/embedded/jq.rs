//! Tells jq and yq filters that only transform their input from those that reach further.

use super::ScriptEffects;

const REACHING: &[&str] =
    &["env", "ENV", "strenv", "envsubst", "import", "include", "modulemeta", "eval", "system"];

pub(crate) fn effects(filter: &str) -> ScriptEffects {
    let is_separator = |char: char| !(char.is_alphanumeric() || "_.\"".contains(char));
    // A field such as `.env` and a string such as `"env"` stay whole here, and so don't count.
    let mut names = filter.split(is_separator).filter_map(|token| token.split(['.', '"']).next());
    let opaque = names.any(|name| REACHING.contains(&name) || name.starts_with("load"));
    ScriptEffects { opaque, ..ScriptEffects::default() }
}

#[cfg(test)]
mod tests {
    use super::effects;

    #[test]
    fn the_environment_is_not_a_field() {
        assert!(!effects(r#".env.PATH | select(.k == "env")"#).opaque);
        for filter in
            ["env", "$ENV.TOKEN", r#""\(env.A)""#, r#"import"a" as $a; ."#, r#"load_str("x")"#]
        {
            assert!(effects(filter).opaque, "{filter}");
        }
    }
}
