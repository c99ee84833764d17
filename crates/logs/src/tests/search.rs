use proptest::prelude::*;

use super::{hostile_event, pieces, seeded};
use crate::search::{Term, hidden_readings, required_fragments};

fn has_text(raw: &str, term: &str) -> bool {
    Term::new(term).is_in(raw)
}

fn in_json(text: &str) -> String {
    serde_json::json!({"k": text}).to_string()
}

fn in_xml(text: &str) -> String {
    let escaped = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;");
    format!("<k>{}</k>", escaped.replace('\'', "&#39;"))
}

fn as_json_escapes(text: &str) -> String {
    text.encode_utf16()
        .map(|unit| format!("\\u{unit:04X}"))
        .collect()
}

fn as_xml_references(text: &str) -> String {
    text.chars()
        .map(|c| format!("&#x{:x};", u32::from(c)))
        .collect()
}

const ENCODINGS: [fn(&str) -> String; 9] = [
    str::to_owned,
    in_json,
    in_xml,
    as_json_escapes,
    as_xml_references,
    |text| in_json(&in_json(text)),
    |text| in_json(&in_json(&in_json(text))),
    |text| in_json(&in_xml(text)),
    |text| in_xml(&in_json(text)),
];

#[test]
fn case_and_escaping_are_ignored() {
    for (raw, term) in [
        (r#"{"k":"HKLM\\Services\\Updater"}"#, r"services\UPDATER"),
        (r#"{"k":"HKLM\\Services\\Updater"}"#, r"Services\\Updater"),
        (r#"{"k":"http:\/\/example.com\/a"}"#, "http://example.com/a"),
        (r#"{"k":"\u006dimikatz"}"#, "Mimikatz"),
        (
            r"<k>C:\temp\new &amp;&amp; whoami</k>",
            r"C:\temp\new && whoami",
        ),
        ("ПАРОЛЬ ΟΔΟΣ", "пароль οδος"),
        ("mimi\u{212a}atz", "mimikatz"),
        ("anything", ""),
    ] {
        assert!(has_text(raw, term), "{term} in {raw}");
    }
}

#[test]
fn the_term_is_literal_text() {
    for (raw, term) in [
        ("notlsass.exe", r"\lsass.exe"),
        ("abc", "a%c"),
        ("abc", "a_c"),
        ("abc", "a.c"),
        ("a{b", "a[b"),
        ("a\u{10}b", "a0b"),
        (r#"{"a":"Services","b":"Updater"}"#, r"Services\Updater"),
        ("", "a"),
    ] {
        assert!(!has_text(raw, term), "{term} in {raw}");
    }
}

#[test]
fn a_snippet_spends_its_width_on_both_sides() {
    let snippet = |raw, term, width| Term::new(term).snippet(raw, width);
    assert_eq!(snippet("abcdeXfghij", "x", 4).unwrap(), "deXfg");
    assert_eq!(snippet("Xabcdefghij", "x", 4).unwrap(), "Xabcd");
    assert_eq!(snippet("abcdefghijX", "x", 4).unwrap(), "ghijX");
    assert_eq!(snippet("abXcd", "x", 0).unwrap(), "X");
    assert_eq!(snippet("abXcd", "x", usize::MAX).unwrap(), "abXcd");
    assert_eq!(snippet("ȺȺȺȺXȺȺȺȺ", "x", 2).unwrap(), "ȺXȺ");
    assert_eq!(
        snippet(r#"{"k":"C:\\a\\b.exe"}"#, r"a\b", 6).unwrap(),
        r"C:\a\b.ex"
    );
    assert_eq!(snippet("abc", "x", 10), None);
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_term_is_found_under_every_encoding(
        before in pieces(30),
        term in pieces(5),
        after in pieces(30),
        encode in prop::sample::select(&ENCODINGS[..]),
    ) {
        let raw = encode(&format!("{before}{}{after}", term.to_ascii_uppercase()));
        prop_assert!(has_text(&raw, &term), "{}", raw);
        prop_assert!(Term::new(&term).snippet(&raw, 9).is_some());

        let mut indexed = raw.to_ascii_lowercase();
        hidden_readings(&raw, |reading| indexed.push_str(reading));
        for fragment in required_fragments(&term) {
            prop_assert!(indexed.contains(&fragment), "{} in {}", fragment, raw);
        }
    }

    #[test]
    fn shortcuts_never_change_the_answer(raw in hostile_event(), term in pieces(3)) {
        let term = Term::new(&term);
        prop_assert_eq!(term.is_in(&raw), term.is_in_a_reading(&raw));
    }

    #[test]
    fn plain_text_agrees_with_lowering_and_searching(raw in "[abAB@`]{0,150}", term in "[abAB@`]{1,5}|[aA]{45,55}") {
        let raw = raw.replace('@', &"a".repeat(25));
        prop_assert_eq!(has_text(&raw, &term), raw.to_lowercase().contains(&term.to_lowercase()));
    }
}
