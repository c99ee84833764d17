mod decoding;
mod fields;
mod growth;
mod properties;
mod search;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}

/// What leads each reader into its format.
const STARTS: &[&str] = &[
    "",
    "{\"a\":",
    "{\"a\":\"{\\\"a\\\":",
    "[",
    "<Event>",
    "<Event><Data Name='a'",
    "01/02/2026 03:04:05 PM\nLogName=Security\nMessage=",
    "Done.\r\n\ta: ",
    "Mar  9 10:32:53 web01 app[7]: ",
    "<34>1 - - - - - ",
    "192.0.2.1 - - [10/Mar/2026:13:55:36 +0000] \"",
    "1.5\t",
    "a=",
    "msg='",
];

/// Pieces that mean something to some reader.
const PIECES: &[&str] = &[
    "a",
    "b",
    "K",
    "0",
    "1",
    "41",
    "u",
    "x",
    "n",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\0",
    ".",
    ",",
    ":",
    ": ",
    ";",
    " ; ",
    "=",
    "a=",
    "_",
    "-",
    "%",
    "+",
    "?",
    "#",
    "/",
    "(",
    ")",
    "[",
    "]",
    "[1]",
    "{",
    "}",
    "\"",
    "'",
    "\\",
    "\\\\",
    "\\\"",
    "\\u",
    "\\u0061",
    "\\u005c",
    "\\u0026",
    "\\ud83d",
    "\\x",
    "\"a\":",
    "{\"a\":",
    "null",
    "<",
    ">",
    "<a>",
    "</a>",
    "<a/>",
    "<a b='c'/>",
    "<!--",
    "<![CDATA[",
    "]]>",
    "&",
    "&amp;",
    "&#",
    "&#97;",
    "&#92;",
    "\ta: b\n",
    "a:\n",
    "[a b=\"c\"]",
    "é",
    "É",
    "\u{212a}",
    "\u{130}",
    "Ⱥ",
    "😀",
];

fn pieces(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..=most).prop_map(|pieces| pieces.concat())
}

/// An event that starts in some format and then goes wrong.
fn hostile_event() -> impl Strategy<Value = String> {
    (prop::sample::select(STARTS), pieces(24)).prop_map(|(start, rest)| format!("{start}{rest}"))
}

/// Calls one of the crate's functions with an event and a name or term.
type Call = fn(&str, &str);

const EVERY_FUNCTION: &[(&str, Call)] = {
    use std::hint::black_box as keep;

    use crate::search::Term;
    use crate::*;
    &[
        ("field", |raw, name| {
            drop(keep(FieldName::new(name).read(raw, Some("bro:dns"))))
        }),
        ("fields", |raw, _| drop(keep(fields(raw, Some("bro:ssl"))))),
        ("format", |raw, _| _ = keep(Format::of(raw))),
        ("has_text", |raw, term| _ = keep(Term::new(term).is_in(raw))),
        ("snippet", |raw, term| {
            drop(keep(Term::new(term).snippet(raw, term.len())))
        }),
        ("decode_base64", |raw, _| drop(keep(decode_base64(raw)))),
        ("decode_hex", |raw, _| drop(keep(decode_hex(raw)))),
        ("decode_url", |raw, _| drop(keep(decode_url(raw)))),
        ("cidr_match", |raw, cidr| {
            _ = keep(Cidr::parse(cidr).map(|block| block.contains(raw)))
        }),
        ("is_private_ip", |raw, _| _ = keep(is_private_ip(raw))),
        ("text_entropy", |raw, _| _ = keep(text_entropy(raw))),
        ("registered_domain", |raw, _| {
            drop(keep(registered_domain(raw)))
        }),
    ]
};
