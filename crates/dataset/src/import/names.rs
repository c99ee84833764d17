//! What well-known field names mean, whatever their letter case and punctuation.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use livefire_logs::time::{ParsedTime, offset_seconds};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The event's time. Of several, the lowest rank wins.
    Time(u8),
    Host(u8),
    /// The zone of the record's times.
    Zone,
    Sourcetype,
    /// An object whose members count as the record's own.
    Group,
}

/// From this rank on, a name may as well be a duration's or a day's.
pub(crate) const VAGUE_TIME: u8 = 4;
/// A pipeline writes the time at which it got the event here, unless it is taught better.
pub(crate) const COLLECTOR_TIME: u8 = 5;
/// In pairs, a name of this rank is as often that of the other end of a connection.
pub(crate) const VAGUE_HOST: u8 = 1;

pub(crate) const ROLES: [(Role, &str); 14] = [
    (Role::Time(0), "_time"),
    (
        Role::Time(1),
        "TimeCreated SystemTime eventTime eventTimestamp eventDateTime eventTimeUtc occurredAt \
         unixTime",
    ),
    (Role::Time(2), "timestamp ts timestampUtc isotimestamp"),
    (Role::Time(3), "activityDateTime createdDateTime published"),
    (
        Role::Time(VAGUE_TIME),
        "datetime DateAndTime datetimeUtc time timeUtc UtcTime logTime",
    ),
    (Role::Time(COLLECTOR_TIME), "@timestamp TimeGenerated"),
    (Role::Time(6), "CreationTime"),
    (Role::Time(7), "CreationDate date dateUtc"),
    (
        Role::Host(0),
        "_hostname Computer ComputerName MachineName dvchost",
    ),
    (Role::Host(VAGUE_HOST), "hostname hostIdentifier host"),
    (Role::Host(2), "DeviceName devname"),
    (
        Role::Zone,
        "timezone tz timezoneName timezoneOffset tzOffset utcOffset",
    ),
    (Role::Sourcetype, "sourcetype"),
    (Role::Group, "result _source event System winlog id"),
];

/// Lower case, with no zone, and no punctuation but a leading `_` or `@`.
pub(crate) fn folded(name: &[u8]) -> impl Iterator<Item = u8> {
    let name = bare(name);
    let sigil = name.first().copied().filter(is_sigil);
    let letters = name.iter().filter(|byte| is_letter(byte));
    sigil.into_iter().chain(letters.map(u8::to_ascii_lowercase))
}

/// Without its zone, and without blanks before it.
pub(crate) fn bare(name: &[u8]) -> &[u8] {
    split_zone(name).0.trim_ascii_start()
}

/// Splits `Date (UTC+02:00)` and `TimeGenerated [Local Time]`.
#[inline]
fn split_zone(name: &[u8]) -> (&[u8], &[u8]) {
    match name {
        [.., b')' | b']'] => zone_in_brackets(name).unwrap_or((name, b"")),
        _ => (name, b""),
    }
}

fn zone_in_brackets(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let open = memchr::memrchr2(b'(', b'[', name)?;
    let (start, inside) = (&name[..open], &name[open + 1..name.len() - 1]);
    // Azure's portal names a zone by its cities.
    let is_zone = offset_in(inside).is_some()
        || contains(inside, "local")
        || start.ends_with(b" ")
            && inside.len() > 4
            && inside[0].is_ascii_uppercase()
            && Hints::of(start).has(Hint::Time);
    is_zone.then_some((start, inside))
}

fn offset_in(text: &[u8]) -> Option<i32> {
    offset_seconds(str::from_utf8(text).ok()?)
}

/// What a name such as `Date (Europe/Berlin)` has in its brackets.
pub(crate) fn zone_text(name: &[u8]) -> Option<&[u8]> {
    Some(split_zone(name).1).filter(|text| !text.is_empty())
}

/// The zone that a field's name states, in seconds east of UTC.
pub(crate) fn zone(name: &[u8]) -> Option<i32> {
    // `outcome` and `mgmt` name no zone.
    let says = |word: &str| {
        let mut places = name.windows(word.len()).enumerate();
        places.any(|(at, part)| {
            part.eq_ignore_ascii_case(word.as_bytes())
                && (at == 0
                    || !name[at - 1].is_ascii_alphabetic()
                    || part[0].is_ascii_uppercase()
                    || at + word.len() == name.len())
        })
    };
    zone_text(name).map_or_else(|| (says("utc") || says("gmt")).then_some(0), offset_in)
}

/// The time of a field of this name, in the zone that the name states unless it has its own.
pub(crate) fn in_zone_of(name: &[u8], time: ParsedTime) -> ParsedTime {
    let offset = (!time.has_zone()).then(|| zone(name)).flatten();
    offset.map_or(time, |seconds| time.or_offset(seconds))
}

fn is_sigil(byte: &u8) -> bool {
    matches!(byte, b'_' | b'@')
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() | !byte.is_ascii()
}

/// Whether two names fold alike. Nearly every pair differs at once, so neither is folded first.
pub(crate) fn same(name: &[u8], other: &str) -> bool {
    let differs_at_once = matches!((name, other.as_bytes()), ([a, ..], [b, ..])
        if a.is_ascii_alphabetic() && (is_letter(b) || is_sigil(b)) && !a.eq_ignore_ascii_case(b));
    !differs_at_once && folded(name).eq(folded(other.as_bytes()))
}

pub(crate) fn contains(name: &[u8], word: &str) -> bool {
    name.windows(word.len())
        .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

/// What a part of a name may say about a time.
#[derive(Clone, Copy)]
pub(crate) enum Hint {
    Time,
    /// It is when something other than the event happened, or will.
    OtherTime,
    Universal,
    Start,
    Occurred,
    Ended,
    Collected,
    Searched,
}

const HINTS: [(Hint, &str); 8] = [
    (Hint::Time, "time date created epoch"),
    (Hint::OtherTime, "expir birth valid until next export"),
    (Hint::Universal, "utc gmt epoch unix"),
    (Hint::Start, "start"),
    (Hint::Occurred, "event occur detect generat happen"),
    (Hint::Ended, "updat modif last finish complet"),
    (
        Hint::Collected,
        "receiv ingest insert collect index observed processed forward upload stored import \
         submi fetch arriv server persist",
    ),
    (Hint::Searched, "search earliest latest window range info_m"),
];

/// The hints in one name, from one pass over it.
#[derive(Clone, Copy)]
pub(crate) struct Hints(u8);

impl Hints {
    pub(crate) fn of(name: &[u8]) -> Self {
        static WORDS: LazyLock<(AhoCorasick, Vec<Hint>)> = LazyLock::new(|| {
            let each =
                |(hint, words): (Hint, &'static str)| words.split(' ').map(move |it| (it, hint));
            let (words, hints): (Vec<_>, _) = HINTS.into_iter().flat_map(each).unzip();
            let mut builder = AhoCorasick::builder();
            let finder = builder
                .ascii_case_insensitive(true)
                .prefilter(false)
                .build(words);
            (finder.expect("the words are few"), hints)
        });
        let found = WORDS
            .0
            .find_overlapping_iter(name)
            .map(|it| WORDS.1[it.pattern()]);
        let is_time = [&b"_at"[..], b"At", b"_ts"]
            .iter()
            .any(|ending| name.ends_with(ending))
            || [&b"start"[..], b"end", b"when", b"ts"]
                .iter()
                .any(|it| name.eq_ignore_ascii_case(it));
        let whole = [
            is_time.then_some(Hint::Time),
            is_end(name).then_some(Hint::Ended),
            (name == b"_ts").then_some(Hint::Collected),
        ];
        Self(
            found
                .chain(whole.into_iter().flatten())
                .fold(0, |bits, hint| bits | 1 << hint as u8),
        )
    }

    pub(crate) fn has(self, hint: Hint) -> bool {
        self.0 & 1 << hint as u8 != 0
    }

    pub(crate) fn moment(self) -> Moment {
        let moments = [
            (Hint::Searched, Moment::Searched),
            (Hint::Collected, Moment::Collected),
            (Hint::Ended, Moment::Ended),
            (Hint::Occurred, Moment::Occurred),
        ];
        let found = moments.into_iter().find(|(hint, _)| self.has(*hint));
        found.map_or(Moment::Unspecified, |(_, moment)| moment)
    }
}

/// Which moment a time with none of the usual names is of, from the best for an event's to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Moment {
    Occurred,
    Unspecified,
    Ended,
    Collected,
    Searched,
}

/// Unlike `sendTime` and `calendarTime`.
pub(crate) fn is_end(name: &[u8]) -> bool {
    name.get(..3)
        .is_some_and(|it| it.eq_ignore_ascii_case(b"end"))
        || name
            .windows(4)
            .any(|it| matches!(it, b"_end" | [_, b'E', b'n', b'd']))
}
