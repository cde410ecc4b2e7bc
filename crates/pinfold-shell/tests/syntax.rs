//! The shapes that the parser builds, and its limits.
#![cfg(test)]

use pinfold_shell::syntax::{CommandKind, Part, RedirectKind, SyntaxError, parse};

/// The parts of the last word of the first command, as `Debug` prints them.
fn parts(text: &str) -> String {
    let parsed = parse(text);
    assert_eq!(parsed.error, None, "{text:?}");
    let CommandKind::Simple(_, words) = &parsed.script[0].first.commands[0].kind else {
        panic!("not simple")
    };
    format!("{:?}", words.last().unwrap().parts)
}

#[test]
fn quotes_are_decoded_and_merged() {
    assert_eq!(
        parts(r#"a*'b'"c"\d$'\x65\146\u00e9\0x'g"#),
        r#"[Bare("a*"), Quoted("bcdefé"), Bare("g")]"#
    );
    assert_eq!(parts(r#""""#), r#"[Quoted("")]"#);
    assert_eq!(parts("ls @(a|b c)\\\n.rs"), r#"[Bare("@(a|b c).rs")]"#);
}

#[test]
fn parameters_are_taken_apart() {
    assert!(parts("${#x}").contains(r#"name: "x", prefix: Some('#')"#));
    assert!(parts("${#}").contains(r##"name: "#", prefix: None"##));
    assert!(parts("${x//a/b}").contains(r#"Some(("//", Word { parts: [Bare("a/b")]"#));
    assert!(parts("${x y}").contains(r#"name: """#));
    assert!(parts("${ ls; }").starts_with("[Command("));
}

#[test]
fn a_here_document_loses_its_tabs_and_stays_out_of_the_span() {
    let parsed = parse("cat <<-E \n\ta\n\tE\nls");
    let command = &parsed.script[0].first.commands[0];
    let RedirectKind::HereDocument(body) = &command.redirects[0].kind else {
        panic!("not a here-document")
    };
    assert!(matches!(body.get().unwrap().parts.as_slice(), [Part::Quoted(text)] if text == "a\n"));
    assert_eq!((command.span.clone(), parsed.script.len()), (0..8, 2));
}

#[test]
fn an_error_keeps_the_statements_before_it() {
    let parsed = parse("a\nb\n'c");
    assert_eq!(parsed.script.len(), 2);
    assert!(matches!(
        parsed.error,
        Some(SyntaxError::Invalid { problem: "unclosed single quote", .. })
    ));
    assert!(matches!(parse("a\0b").error, Some(SyntaxError::Invalid { offset: 1, .. })));
}

#[test]
fn size_and_work_are_limited() {
    for text in ["a".repeat(5 << 20), "a;".repeat(1 << 20)] {
        assert!(matches!(parse(&text).error, Some(SyntaxError::Limit(_))));
    }
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let pairs = [
        ("$(", ")"),
        ("a=\"$(", ")\""),
        ("${x:-", "}"),
        ("\"${x:-$(", ")}\""),
        ("$((", "))"),
        ("$((", ") )"),
        ("(", " )"),
        ("a=($(", "))"),
        ("f() { ", "; }"),
        ("[[ $(", ") ]]"),
        ("case a in a) >\"$(", ")\";; esac"),
        ("${a[", "]}"),
    ];
    let check = move || {
        for (open, close) in pairs {
            let error =
                |depth| parse(&format!("{}a{}", open.repeat(depth), close.repeat(depth))).error;
            assert_eq!(error(24), None, "{open}");
            for depth in [99, 10_000] {
                assert!(!matches!(error(depth), Some(SyntaxError::Invalid { .. })), "{open}");
            }
            assert!(error(10_000).is_some(), "{open}");
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}
