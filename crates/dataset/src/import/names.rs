//! What well-known field names mean, whatever their letter case and punctuation.

use livefire_logs::time::offset_seconds;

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

/// No well-known name is longer.
pub(crate) const MAX_NAME_BYTES: usize = 48;

/// Lower case, with no zone, and no punctuation but a leading `_` or `@`.
pub(crate) fn folded<'b>(name: &[u8], buffer: &'b mut [u8; MAX_NAME_BYTES]) -> Option<&'b [u8]> {
    // This has no branch for each byte: every key of every event comes through here.
    let name = Some(split_zone(name).0.trim_ascii_start()).filter(|it| it.len() < buffer.len())?;
    buffer[0] = *name.first()?;
    let mut length = usize::from(is_sigil(&buffer[0]));
    for byte in name {
        buffer[length] = byte.to_ascii_lowercase();
        length += usize::from(is_letter(byte));
    }
    Some(&buffer[..length])
}

/// Splits `Date (UTC+02:00)` and `TimeGenerated [Local Time]`.
fn split_zone(name: &[u8]) -> (&[u8], Option<i32>) {
    let split = || {
        let [start @ .., b')' | b']'] = name else {
            return None;
        };
        let open = memchr::memrchr2(b'(', b'[', start)?;
        let offset = offset_seconds(str::from_utf8(&start[open + 1..]).ok()?);
        (offset.is_some() || contains(&start[open..], "local")).then_some((&name[..open], offset))
    };
    split().unwrap_or((name, None))
}

/// The zone that a field's name states, in seconds east of UTC.
pub(crate) fn zone(name: &[u8]) -> Option<i32> {
    // `outcome` and `mgmt` name no zone.
    let says = |word: &str| {
        let mut places = name.windows(word.len()).enumerate();
        places.any(|(at, part)| {
            let is_word = at == 0
                || !name[at - 1].is_ascii_alphabetic()
                || part[0].is_ascii_uppercase()
                || at + word.len() == name.len();
            is_word && part.eq_ignore_ascii_case(word.as_bytes())
        })
    };
    split_zone(name)
        .1
        .or_else(|| (says("utc") || says("gmt")).then_some(0))
}

fn is_sigil(byte: &u8) -> bool {
    matches!(byte, b'_' | b'@')
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() | !byte.is_ascii()
}

pub(crate) fn same(name: &[u8], other: &str) -> bool {
    // Nearly every name differs at once.
    if let (Some(a), Some(b)) = (name.first(), other.as_bytes().first())
        && (is_letter(a) && is_letter(b) && !a.eq_ignore_ascii_case(b))
    {
        return false;
    }
    let (mut first, mut second) = ([0; MAX_NAME_BYTES], [0; MAX_NAME_BYTES]);
    folded(name, &mut first).is_some_and(|name| Some(name) == folded(other.as_bytes(), &mut second))
}

pub(crate) fn contains(name: &[u8], word: &str) -> bool {
    name.windows(word.len())
        .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn contains_any(name: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| contains(name, word))
}

pub(crate) fn sounds_like_time(name: &[u8]) -> bool {
    let endings = [&b"_at"[..], b"At", b"_ts"];
    contains_any(name, "time date created epoch")
        || endings.iter().any(|ending| name.ends_with(ending))
        || ["start", "end", "when"].iter().any(|it| same(name, it))
}

/// Names for when something other than the event happened, or will.
pub(crate) fn is_other_time(name: &[u8]) -> bool {
    contains_any(name, "expir birth valid until next export")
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

impl Moment {
    pub(crate) fn of(name: &[u8]) -> Self {
        let collected = "receiv ingest insert collect index observed processed forward upload \
                         stored import submi fetch arriv server persist";
        if contains_any(name, "search earliest latest window range info_m") {
            Self::Searched
        } else if contains_any(name, collected) || same(name, "_ts") {
            Self::Collected
        } else if is_end(name) || contains_any(name, "updat modif last finish complet") {
            Self::Ended
        } else if contains_any(name, "event occur detect generat happen") {
            Self::Occurred
        } else {
            Self::Unspecified
        }
    }
}

/// Unlike `sendTime` and `calendarTime`.
pub(crate) fn is_end(name: &[u8]) -> bool {
    let has = |word| memchr::memmem::find(name, word).is_some();
    name.get(..3)
        .is_some_and(|it| it.eq_ignore_ascii_case(b"end"))
        || has(b"End")
        || has(b"_end")
}
