use jiff::Timestamp;
use livefire_logs::time::ParsedTime;

use super::{DateEvidence, TimeResolver};
use crate::import::notes::{Notes, Topic};
use crate::import::options::{DateOrder, Options};

/// The times of a file that holds `values` and was last changed at `modified`, and its notes.
fn read(values: &[&str], modified: &str, options: &Options) -> (Vec<String>, Vec<Topic>) {
    let parsed: Vec<_> = values
        .iter()
        .map(|value| ParsedTime::from_value(value.as_bytes()))
        .collect();
    let gather_evidence = || {
        let mut evidence = DateEvidence::default();
        parsed
            .iter()
            .flatten()
            .for_each(|time| evidence.observe(*time));
        evidence
    };
    let mut resolver =
        TimeResolver::new(options, modified.parse().unwrap(), None, &gather_evidence);
    let mut notes = Notes::default();
    let shown = |time: &Option<ParsedTime>| match time
        .and_then(|s| resolver.resolve(s, &Default::default(), 1, &mut notes))
    {
        Some(micros) => Timestamp::from_microsecond(micros).unwrap().to_string(),
        None => "none".to_owned(),
    };
    let times = parsed.iter().map(shown).collect();
    (
        times,
        notes.into_list().iter().map(|note| note.code).collect(),
    )
}

fn time_of(value: &str) -> String {
    read(&[value], "2024-06-01T00:00:00Z", &Options::default())
        .0
        .remove(0)
}

#[test]
fn every_spelling_of_one_instant_agrees() {
    for spelling in [
        "2024-01-31T14:05:09Z",
        "2024-01-31 14:05:09",
        "2024-01-31t14:05:09z",
        "2024-01-31T19:35:09+05:30",
        "2024-01-31 09:05:09 -0500",
        "2024-01-31 16:05:09+02",
        "2024-01-31 06:05:09.000 PST",
        "2024-01-31 14:05:09,000 UTC",
        "2024/01/31 14:05:09",
        "2024-01-31 06:05:09.000 Pacific Standard Time",
        "2024.1.31 14:05:09",
        "2024-01-31-14-05-09",
        "2024-Jan-31 14:05:09",
        "20240131T140509Z",
        "20240131140509",
        "31/01/2024 14:05:09",
        "31.01.2024 14:05:09",
        "31-01-2024 14.05.09",
        "1/31/2024 2:05:09 PM",
        "1/31/2024, 2:05:09\u{202f}pm",
        "1/31/24 2:05:09 p.m.",
        "31 Jan 2024 14:05:09",
        "31-JAN-24 14:05:09",
        "31/Jan/2024:15:05:09 +0100",
        "Wed, 31 Jan 2024 14:05:09 GMT",
        "Wednesday, January 31, 2024 2:05:09 PM",
        "Jan 31, 2024 @ 14:05:09.000",
        "January 31st 2024, 14:05:09",
        "Jan 31 2024 14:05:09",
        "Wed Jan 31 14:05:09 2024",
        "Wed Jan 31 14:05:09 2024 UTC",
        "Wed Jan 31 15:05:09 CET 2024",
        "Wed Jan 31 2024 15:05:09 GMT+0100 (Central European Standard Time)",
        "Jan 31 14:05:09",
        "1706709909",
        "1706709909.000",
        "1706709909000",
        "1706709909000000",
        "1706709909000000000",
        "133511835090000000",
        "/Date(1706709909000)/",
    ] {
        assert_eq!(time_of(spelling), "2024-01-31T14:05:09Z", "{spelling}");
    }
}

#[test]
fn noon_midnight_and_fractions_are_exact() {
    assert_eq!(time_of("1/31/2024 12:00:01 AM"), "2024-01-31T00:00:01Z");
    assert_eq!(time_of("1/31/2024 12:00:01 PM"), "2024-01-31T12:00:01Z");
    assert_eq!(time_of("2024-01-31"), "2024-01-31T00:00:00Z");
    assert_eq!(time_of("1706709909.500311"), "2024-01-31T14:05:09.500311Z");
    assert_eq!(
        time_of("2024-01-31T14:05:09.1234567Z"),
        "2024-01-31T14:05:09.123456Z"
    );
}

#[test]
fn what_is_no_time_gives_none() {
    for text in [
        "",
        "0",
        "4688",
        "soon",
        "14:05:09",
        "10.1.2.3",
        "2024-02-30 00:00:00",
        "2024-13-01",
        "2024-01-31 25:00:00",
        "0001-01-01T00:00:00Z",
        "1601-01-01T00:00:00Z",
        "9999999999",
        "2024-01-31T14:05:09+99:00",
        "99999999999999999999999",
    ] {
        assert_eq!(time_of(text), "none", "{text}");
    }
}

#[test]
fn a_missing_year_is_the_latest_with_no_event_after_the_file() {
    let years = |values: &[&str], modified, options: &Options| -> Vec<String> {
        let times = read(values, modified, options).0;
        times.iter().map(|time| time[..4].to_owned()).collect()
    };
    let none = &Options::default();
    let spring = ["Mar 27 10:00:00", "Apr 20 10:00:00"];
    assert_eq!(
        years(&spring, "2024-04-20T10:00:00Z", none),
        ["2024", "2024"]
    );
    assert_eq!(
        years(&spring, "2024-04-01T00:00:00Z", none),
        ["2023", "2023"]
    );
    assert_eq!(
        years(
            &["Feb 29 10:00:00", "Mar 1 10:00:00"],
            "2023-06-01T00:00:00Z",
            none
        ),
        ["2020", "2020"]
    );

    let winter = [
        "Dec 31 23:59:58",
        "Jan 1 00:00:01",
        "Dec 31 23:59:59",
        "Jan 2 08:00:00",
    ];
    assert_eq!(
        years(&winter, "2024-12-31T23:59:59Z", none),
        ["2023", "2024", "2023", "2024"]
    );
    let given = &Options {
        year: Some(2017),
        ..Options::default()
    };
    assert_eq!(
        years(&winter, "2024-06-01T00:00:00Z", given),
        ["2017", "2018", "2017", "2018"]
    );
}

#[test]
fn a_year_lost_to_an_unknown_zone_is_pointed_out() {
    let (times, notes) = read(
        &["Jun 1 12:00:00"],
        "2024-06-01T10:00:00Z",
        &Options::default(),
    );
    assert_eq!(times, ["2023-06-01T12:00:00Z"]);
    assert!(notes.contains(&Topic::YearDoubtful));

    let berlin = Options {
        time_zone: "Europe/Berlin".parse().ok(),
        ..Options::default()
    };
    let (times, notes) = read(&["Jun 1 12:00:00"], "2024-06-01T10:00:00Z", &berlin);
    assert_eq!(times, ["2024-06-01T10:00:00Z"]);
    assert!(!notes.contains(&Topic::YearDoubtful));
}

#[test]
fn day_and_month_are_never_guessed() {
    let first = |values: &[&str], date_order| {
        let options = Options {
            date_order,
            ..Options::default()
        };
        let (mut times, notes) = read(values, "2024-06-01T00:00:00Z", &options);
        assert_eq!(notes.contains(&Topic::AmbiguousDate), times[0] == "none");
        times.remove(0)
    };
    assert_eq!(first(&["01/02/2024"], None), "none");
    assert_eq!(
        first(&["01/02/2024", "13/02/2024", "02/13/2024"], None),
        "none"
    );
    assert_eq!(first(&["02/02/2024"], None), "2024-02-02T00:00:00Z");
    assert_eq!(
        first(&["01/02/2024", "13/02/2024"], None),
        "2024-02-01T00:00:00Z"
    );
    assert_eq!(
        first(&["01/02/2024", "01/13/2024"], None),
        "2024-01-02T00:00:00Z"
    );
    assert_eq!(
        first(&["01/02/2024"], Some(DateOrder::DayFirst)),
        "2024-02-01T00:00:00Z"
    );
    assert_eq!(
        first(&["24/01/31"], Some(DateOrder::YearFirst)),
        "2024-01-31T00:00:00Z"
    );
}
