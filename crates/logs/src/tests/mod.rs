mod decoding;
mod fields;
mod patterns;
mod properties;
mod search;
mod survey;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The starts of events, which lead the readers into each format.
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
    "<34>",
    "\x1b[2m2024-01-31 10:00:00+01:00\x1b[0m ",
    "jan 31 10:00:00",
    "node=db01 type=CWD msg=audit(",
    "192.0.2.1 - - [10/Mar/2026:13:55:36 +0000] \"",
    "1.5\t",
    "a=",
    "msg='",
    "CEF:0|a|b|1|2|c|3|",
    "LEEF:2.0|a|b|1|2|",
    "type=EXECVE msg=audit(1706709909.250:41): a0=",
    "20240131 10:00:00,a,b,c,1,2,QUERY,",
    "1,2024/01/31 10:00:00,1,SYSTEM,",
    "%ASA-6-113005: a : ",
    "USER PID\n",
    "a: b, ",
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
    "\x1b[0m",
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
    "|",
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
