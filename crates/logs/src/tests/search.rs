use proptest::prelude::*;

use super::{PIECES, STARTS, pieces, seeded};
use crate::search::readings::{ASCII_IN_ANOTHER_CASE, find_in_readings, fold};
use crate::search::{Indicator, IndicatorSet, Term, is_disguised, is_plain};
use crate::{FieldName, fields};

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

fn as_byte_escapes(text: &str) -> String {
    text.bytes().map(|byte| format!("\\x{byte:02X}")).collect()
}

/// An event that is dense in escapes, under up to five levels of JSON.
fn escaped_event() -> impl Strategy<Value = String> {
    const ESCAPES: &str = r#"\x22 \x41 \x5C \x26 \xC3\xA9 \xC4\xB0 \xFF \' \] \n \u003b 5c "a=""#;
    let escape = prop::sample::select(Vec::from_iter(ESCAPES.split(' ')));
    let body = prop::collection::vec(prop_oneof![prop::sample::select(PIECES), escape], 0..12);
    let depth = prop_oneof![4 => Just(0), 1 => 1..=5];
    (prop::sample::select(STARTS), body, depth).prop_map(|(start, body, depth)| {
        let start = if start == "a=" { "a=\"" } else { start };
        (0..depth).fold(start.to_owned() + &body.concat(), |text, _| in_json(&text))
    })
}

const ENCODINGS: [fn(&str) -> String; 12] = [
    str::to_owned,
    in_json,
    in_xml,
    as_json_escapes,
    as_xml_references,
    as_byte_escapes,
    |text| in_json(&as_byte_escapes(text)),
    |text| as_byte_escapes(&in_json(text)),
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
        (r"C:\new \x22caf\xC3\xA9\x22", r#"C:\new "CAFÉ""#),
        (r#"[id note="it\'s [x\]"]"#, "it's [x]"),
        (
            &(0..5).fold(r"a\b".to_owned(), |text, _| in_json(&text)),
            r"a\b",
        ),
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

#[test]
fn an_ip_address_is_found_only_whole() {
    #[rustfmt::skip]
    let cases: [(&str, &[&str], &[&str]); 7] = [
        (
            "192.0.2.1",
            &["from @:443.", "@5 and @", "ping%20@", r"\u0022@\u0022", r"\x22@", "@.443:", "eth0.@",
              "::ffff:@", "@.example.org", "@/24", "10.0.0.1-@"],
            &["@5", "1@", "10.@", "@.4.1", "%2010.@", r"@\x35", r"@\\u0035", "@&#53;", "&#49;@"],
        ),
        ("92.0.2.1", &[], &["1@"]),
        ("192.0.2.", &["@15"], &[]),
        (
            "2001:DB8::a",
            &["[2001:db8::A]", "[@]:443", "@:54321", "@.443", "@%eth0", "@/64", "@: down", "@.",
              "IPv6:@", "src:@", "@:failed", r"\n@"],
            &["2001:db8::ab", "@:5", "@:443", "@:192.0.2.1", "1:@"],
        ),
        ("db8::1", &[], &["2001:@", "%202001:@", r"\n2001:@", r"\u00222001:@"]),
        ("1:2:3:4:5:6:7:8", &["@:443"], &[]),
        ("::ffff:192", &[], &["@.0.2.1"]),
    ];
    for (value, holding, lacking) in cases {
        assert_whole(&Indicator::new(value), value, holding, lacking);
    }
}

#[test]
fn an_event_address_is_found_only_whole() {
    #[rustfmt::skip]
    let (holding, lacking) = (
        ["@", "at @.", "(@)", "a:1,@,b:2", "@: text", "@-5", "@+", "@:web01", r#"["x\n@"]"#, "id=@"],
        ["@7", "@+40", "@:2", "@.old:3", "A.LOG:1", "web/@", "x.@", "x-@", "x+@", "x_@", "10:@", "#@",
         "é@", "x%20@", r"@\u002b40", "web&#47;@"],
    );
    assert_whole(
        &Indicator::event_address("a.log:1"),
        "a.log:1",
        &holding,
        &lacking,
    );
    let in_list = |address| Indicator::event_address(address).is_in("17:123, web/auth log:5");
    assert!(in_list("17:123") && in_list("web/auth log:5"));
    assert!(!in_list("7:123") && !in_list("17:12"));
}

/// In each text, `@` stands for the value.
fn assert_whole(indicator: &Indicator, value: &str, holding: &[&str], lacking: &[&str]) {
    for text in holding.iter().chain(lacking) {
        let is_found = indicator.is_in(&text.replace('@', value));
        assert_eq!(is_found, holding.contains(text), "{value} in {text}");
    }
}

#[test]
fn only_unusual_spellings_are_disguises() {
    #[rustfmt::skip]
    let disguised = [
        r"mimi\u006batz", r"\\u004B", r"\u005cu0041", "&#107;", "&amp;#x0006B;", r"\u0026#65;",
        "mimi\u{212a}atz", r"\u212A", r"\x6b", r"\x5Cx6b", r"\\xC4\\xB0", r"\u000a",
    ];
    for text in disguised {
        assert!(is_disguised(text.as_bytes()), "{text}");
    }
    for text in [
        r"C:\users\u",
        r"\u003c\u0000",
        "&#xA;&#39;",
        "#65 é",
        "&#",
        r"\x22\x0a\xFF",
    ] {
        assert!(!is_disguised(text.as_bytes()), "{text}");
    }
}

#[test]
fn every_character_that_case_makes_ascii_is_listed() {
    let found: Vec<char> = ('\u{80}'..=char::MAX)
        .filter(|character| {
            let upper = character.to_uppercase();
            // DuckDB maps one character to one, so `ß` stays as it is.
            let simple_upper = upper.clone().filter(|_| upper.len() == 1);
            let mut cased = character.to_lowercase().chain(simple_upper);
            cased.any(|other| other.is_ascii())
        })
        .collect();
    assert_eq!(found, ASCII_IN_ANOTHER_CASE);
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

        // An IP address, such as `::`, counts only whole.
        prop_assume!(term.parse::<std::net::IpAddr>().is_err());
        let indicator = Indicator::new(&term);
        let places = indicator.places_in(&raw);
        prop_assert!(!places.is_empty(), "{}", raw);
        prop_assert!(places.into_iter().all(|place| indicator.is_in(&raw[place])), "{}", raw);
    }

    #[test]
    fn whatever_a_field_gives_is_found(raw in escaped_event()) {
        for (name, value) in fields(&raw, Some("bro:dns")) {
            prop_assert!(has_text(&raw, &value) || FieldName::new(&name).is_computed(), "{}", name);
        }
    }

    #[test]
    fn shortcuts_never_change_the_answer(raw in escaped_event(), term in pieces(3)) {
        let term = Term::new(&term);
        prop_assert_eq!(term.is_in(&raw), term.is_in_a_reading(&raw));
    }

    #[test]
    fn a_set_finds_what_each_indicator_does(raw in escaped_event(), terms in [pieces(1), pieces(2), pieces(3)]) {
        let decoded = fields(&raw, None).into_iter().map(|(_, value)| value.into_owned());
        let values = Vec::from_iter(terms.into_iter().chain(decoded));
        let values = Vec::from_iter(values.iter().map(String::as_str));
        let mut found = IndicatorSet::new(&values).found_in(&raw, |_| true);
        found.sort_unstable();
        let is_held = |&place: &usize| Indicator::new(values[place]).is_in(&raw);
        prop_assert_eq!(found, Vec::from_iter((0..values.len()).filter(is_held)));
    }

    #[test]
    fn a_set_finds_a_value_of_any_length_at_any_place(before in ".{0,17}", value in "[a-zA-Z0-9_.]{1,40}", after in ".{0,9}") {
        let text = format!("{before}{}{after}", value.to_uppercase());
        prop_assert_eq!(IndicatorSet::new(&[&value]).found_in(&text, |_| true), [0]);
    }

    #[test]
    fn no_reading_is_missed_by_a_shortcut_or_by_an_index(raw in escaped_event()) {
        let is_missed = |reading: &str| {
            let is_written = |run: &str| raw.to_ascii_lowercase().contains(run);
            let is_indexed = fold(reading).split(|c| !is_plain(c)).all(is_written);
            !(has_text(&raw, reading) && (is_indexed || is_disguised(raw.as_bytes())))
        };
        let missed = find_in_readings(&raw, |text, _| is_missed(text).then(|| text.to_owned()));
        prop_assert_eq!(missed, None);
    }

    #[test]
    fn plain_text_agrees_with_lowering_and_searching(raw in "[abAB@`]{0,150}", term in "[abAB@`]{1,5}|[aA]{45,55}") {
        let raw = raw.replace('@', &"a".repeat(25));
        prop_assert_eq!(has_text(&raw, &term), raw.to_lowercase().contains(&term.to_lowercase()));
    }
}
