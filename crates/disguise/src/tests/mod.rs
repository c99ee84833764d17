mod addresses;
mod names;
mod times;

use livefire_dataset::StoredEvent;

use crate::names::OwnDomains;
use crate::rewrite::{Rewriter, apply};
use crate::seed::Seed;
use crate::survey::Survey;
use crate::times::Period;
use crate::{FurtherNames, rewriter};

/// 2024-03-18T09:15:02Z, a Monday.
const NOW: i64 = 1_710_753_302_000_000;

fn today() -> Period {
    Period::at(NOW).unwrap()
}

/// The rewriter of a dataset with these events, each a host, a sourcetype and a text.
fn rewriter_of(events: &[(&str, &str, &str)], further: &[&str], seed: u64) -> Rewriter {
    let mut survey = Survey::default();
    for (host, sourcetype, raw) in events {
        survey.add(&StoredEvent {
            address: b"",
            time_micros: Some(NOW),
            host: host.as_bytes(),
            source: b"",
            sourcetype: sourcetype.as_bytes(),
            raw: raw.as_bytes(),
        });
    }
    if let Some(domains) = OwnDomains::of(&survey.found) {
        events
            .iter()
            .for_each(|it| domains.add_hosts(it.2.as_bytes(), &mut survey.found));
    }
    let further = Vec::from_iter(further.iter().map(|it| it.to_string()));
    rewriter(survey, &FurtherNames::new(&further).unwrap(), Seed(seed))
}

#[test]
fn no_text_causes_a_panic_and_json_stays_json() {
    let pieces = Vec::from_iter(
        "alice|Ted|web01|acme|\\|\\n|\n|\t|%|%5C|%2F|\"|@|.|:|::|-|_|/|,| |  |(|)|é|ä|\u{200e}|?|0|1|03|18|10|255|2024|\
         2001|db8|ffff|Mar|Mär|th|T|Z|I0318|09:15:02|1710753302|20240318|audit(1710753302.1:2): cmd=|616C696365|\
         .in-addr.arpa|ip-|C:\\Users\\|/home/|.acme.com|10.1.2.3|2024-03-18|{\"|<|="
            .split('|'),
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || {
        String::from_iter((0..random.usize(1..14)).map(|_| pieces[random.usize(..pieces.len())]))
    };
    let rewriter = rewriter_of(&[("web01.acme.com", "x", "")], &["alice", "ted"], 1);
    let mut changed = 0;
    for round in 0..60_000 {
        let text = text();
        let json = serde_json::json!({"text": text}).to_string();
        let disguised = rewriter.rewrite(&json, today());
        assert!(
            serde_json::from_str::<serde_json::Value>(&disguised).is_ok(),
            "{json} {disguised}"
        );
        let edited = apply(text.as_bytes(), &rewriter.edits(text.as_bytes(), today()));
        assert!(str::from_utf8(&edited).is_ok(), "{text}");
        changed += usize::from(disguised != json);
        let mut survey = Survey::default();
        let bytes = &text.as_bytes()[round % 2..];
        survey.add(&StoredEvent {
            address: bytes,
            time_micros: None,
            host: bytes,
            source: bytes,
            sourcetype: b"syslog",
            raw: bytes,
        });
        survey.found.add_user(&text);
    }
    assert!(changed > 5000, "{changed}");
}
