use jiff::{Timestamp, civil::DateTime, tz::Offset};

use super::{NOW, rewriter_of, today};
use crate::times::Calendar;

#[test]
fn each_spelling_of_a_time_becomes_that_of_the_shifted_time() {
    let spellings = [
        "%Y-%m-%dT%H:%M:%S%.6fZ",
        "%Y-%m-%d %H:%M:%S,123 +0200",
        "%b %e %H:%M:%S web",
        "<13>1 %b %e %H:%M:%S",
        "[%d/%b/%Y:%H:%M:%S +0000]",
        r"%d\/%b\/%Y:%H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %H:%M:%S",
        "%a %b %e %H:%M:%S %Y",
        "%a %b %e %H:%M:%S UTC %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%b %-d, %Y %H:%M:%S",
        "%d-%^b-%Y",
        "date=%Y-%m-%d",
        "/logs/%Y/%m/%d/",
        "app_%Y_%m_%d.log",
        "logs-%Y.%m.%d",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%dT%H%MZ",
        "%Y%m%d%H%M%S.000000+000",
        "app-%Y%m%d.log",
        "I%m%d %H:%M:%S.123456",
        "%Y-%m-%dT%H%%3A%M%%3A%S",
        "\u{200e}%Y\u{200e}-\u{200e}%m\u{200e}-\u{200e}%dT%H:%M:%S",
        r"\n%Y-%m-%d",
        "%s",
        "%s.123456",
        "%s123",
        "%s123456",
        "%s123456789",
        "audit(%s.243:900)",
        "/Date(%s123)/",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for seed in 0..300 {
        let rewriter = rewriter_of(&[], &[], seed);
        let time = Timestamp::from_second(random.i64(1_300_000_000..1_900_000_000)).unwrap();
        let shifted = Timestamp::from_second(time.as_second() + rewriter.shift.days * 86_400);
        let [old, new] = [time, shifted.unwrap()].map(|it| Offset::UTC.to_datetime(it));
        assert!(old.weekday() == new.weekday() && new < old);

        for spelling in spellings {
            let spell = |it: &DateTime| {
                let seconds = Offset::UTC.to_timestamp(*it).unwrap().as_second();
                it.strftime(&spelling.replace("%s", &seconds.to_string()))
                    .to_string()
            };
            // Only another event can show the order of `04/04/2018`.
            let mut calendar = Calendar::default();
            calendar.add(
                b"x",
                Some(NOW),
                spell(&Offset::UTC.to_datetime(Timestamp::from_microsecond(NOW).unwrap()))
                    .as_bytes(),
            );
            let period = calendar.of_event(b"x", Some(time.as_microsecond()));
            assert_eq!(
                rewriter.rewrite(&spell(&old), period),
                spell(&new),
                "{}",
                spell(&old)
            );
        }
    }
}

#[test]
fn a_date_far_from_its_event_keeps_its_spelling_too() {
    let mut rewriter = rewriter_of(&[], &[], 0);
    rewriter.shift.days = -70;
    for (old, new) in [
        ("3/18/2021 1:20:11 PM", "1/7/2021 1:20:11 PM"),
        ("March 12th, 2021", "January 1st, 2021"),
        ("1.3.2021", "21.12.2020"),
        ("Mär 18 13:20:11", "Jan  8 13:20:11"),
        ("Dec 31 23:59:59", "Oct 22 23:59:59"),
        (r#""expires":1900000000"#, r#""expires":1893952000"#),
        (
            "pwdLastSet=133000000000000000",
            "pwdLastSet=132939520000000000",
        ),
    ] {
        assert_eq!(rewriter.rewrite(old, today()), new);
    }
}

#[test]
fn placeholders_and_numbers_that_are_no_times_stay() {
    let rewriter = rewriter_of(&[], &[], 0);
    let now = NOW / 1_000_000;
    for text in [
        &format!(r#"bytes={now} "RecordId":{now} size: {now} 0.{now} S-1-5-21-{now}-1-500 x{now}"#),
        "1500000000 111122223333 20110317 expires=2147483647 20240318-1234-4000-8000-123456789abc",
        "1601-01-01T00:00:00Z 1970-01-01 00:00:00 9999-12-31T23:59:59Z 2024-02-30 10:00:00",
        r#""Version":"2012-10-17" ?api-version=2021-04-01 2019.1.2 1.2.30 10.0.17763.1 may 5 users"#,
    ] {
        assert_eq!(rewriter.rewrite(text, today()), text);
    }
}
