//! A value that a flag names: any part of a text, or an address that counts only whole.

use std::net::IpAddr;
use std::ops::Range;

use super::Term;
use super::readings::{find_in_readings, fold, origins};
use crate::escapes::hex_byte;

/// How many bytes on each side of an address are searched for the rest of a longer one. Import
/// puts at most 64 bytes of a path in an event address.
const NEARBY: usize = 65;

/// A value to look for, prepared once for many texts.
#[derive(Clone, Debug)]
pub struct Indicator {
    pub(super) term: Term,
    /// The value in lower case, unless it is an event address.
    wanted: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Text,
    Ip(IpAddr),
    EventAddress,
}

impl Indicator {
    /// Any part of a text counts, as for `has_text`, but 192.0.2.1 is not in 192.0.2.15.
    pub fn new(value: &str) -> Self {
        Self {
            term: Term::new(value),
            wanted: fold(value),
            kind: value.parse().map_or(Kind::Text, Kind::Ip),
        }
    }

    /// Any part of a text counts, even of a longer address.
    pub(super) fn text(value: &str) -> Self {
        Self {
            kind: Kind::Text,
            ..Self::new(value)
        }
    }

    /// Letter case matters, and `auth.log:1` is not in `web/auth.log:1` or in `auth.log:1+40`.
    pub fn event_address(address: &str) -> Self {
        Self {
            term: Term::new(address),
            wanted: address.to_owned(),
            kind: Kind::EventAddress,
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        let first_match = |reading: &str, _: &_| self.matches(&self.cased(reading)).next();
        self.term.is_in(text)
            && (self.kind == Kind::Text || find_in_readings(text, first_match).is_some())
    }

    /// Whether the start of a text that was cut holds the value, however the text went on.
    pub fn is_in_start(&self, start: &str) -> bool {
        // This ending makes a longer address of any that the cut may have split.
        self.is_in(start) && (self.kind == Kind::Text || self.is_in(&format!("{start}0.0:0")))
    }

    /// Whether `text` holds the value at a place where it is no part of a longer word.
    pub fn stands_alone_in(&self, text: &str, is_in_word: impl Fn(char) -> bool) -> bool {
        let alone = |reading: &str, _: &_| {
            let cased = self.cased(reading);
            self.matches(&cased).find(|place| {
                let (before, after) = (&cased[..place.start], &cased[place.end..]);
                // No reading undoes a URL's escapes.
                let is_escape = matches!(before.as_bytes(), [.., b'%', _, _]);
                let joins =
                    |a: &str, b: &str| a.ends_with(&is_in_word) && b.starts_with(&is_in_word);
                (is_escape || !joins(before, &self.wanted)) && !joins(&self.wanted, after)
            })
        };
        find_in_readings(text, alone).is_some()
    }

    /// Gives the parts of `text` that spell the value, in no order. They may overlap or repeat.
    pub fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        if self.is_in(text) {
            find_in_readings(text, |reading, steps| {
                // Folding keeps the number of characters, though not of bytes.
                let cased = self.cased(reading);
                let starts: Vec<usize> = cased.char_indices().map(|(at, _)| at).collect();
                let origins = origins(text, steps);
                let origin = |at| origins[starts.partition_point(|&start| start < at)];
                let found = self.matches(&cased);
                places.extend(found.map(|place| origin(place.start)..origin(place.end)));
                None::<()>
            });
        }
        places
    }

    fn cased(&self, reading: &str) -> String {
        match self.kind {
            Kind::EventAddress => reading.to_owned(),
            _ => fold(reading),
        }
    }

    fn matches(&self, cased: &str) -> impl Iterator<Item = Range<usize>> {
        let found = cased.match_indices(&self.wanted);
        let places = found.map(|(start, value)| start..start + value.len());
        places.filter(|place| {
            self.kind == Kind::Text || self.is_whole(&cased[..place.start], &cased[place.end..])
        })
    }

    fn is_whole(&self, before: &str, after: &str) -> bool {
        let is_part = |before: &str, after: &str| match self.kind {
            Kind::Text => false,
            Kind::Ip(ip) => !is_whole_ip(ip, before, &self.wanted, after),
            Kind::EventAddress => !is_whole_event_address(before, after),
        };
        // The rest of an address may be escaped, as in `192.0.2.1\x35`.
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(NEARBY))..];
        let after = &after[..after.ceil_char_boundary(NEARBY)];
        find_in_readings(before, |before, _| is_part(before, after).then_some(()))
            .or_else(|| find_in_readings(after, |after, _| is_part(before, after).then_some(())))
            .is_none()
    }
}

/// An address is not whole beside a digit, or beside one more group of digits. A port is no such
/// group, but `2001:db8::1:443` is an address of its own, and is taken for one.
fn is_whole_ip(ip: IpAddr, before: &str, written: &str, after: &str) -> bool {
    let (radix, separator, longest_group) = match ip {
        IpAddr::V4(_) => (10, '.', 3),
        IpAddr::V6(_) => (16, ':', 4),
    };
    let is_digit = |character: char| character.is_digit(radix);
    let is_group =
        |word: &str| (1..=longest_group).contains(&word.len()) && word.chars().all(is_digit);

    let continues_before = match before.strip_suffix(separator) {
        // After a backslash, the word may start inside an escape, which another reading undoes.
        Some(earlier) => match last_word(earlier) {
            (rest, word) if rest.ends_with('\\') => word.ends_with(is_digit),
            (_, word) => is_group(word),
        },
        None => last_word(before).1.ends_with(is_digit),
    };
    let continues_after = match after.strip_prefix(':') {
        Some(later) => format!("{written}:{}", first_word(later).0)
            .parse::<IpAddr>()
            .is_ok(),
        // tcpdump writes a port after a dot, so it takes two more numbers to make something else.
        None => after.starts_with(is_digit) || after_number(after).and_then(after_number).is_some(),
    };
    !continues_before && !continues_after
}

/// Gives what follows a leading `.123`.
fn after_number(text: &str) -> Option<&str> {
    let (word, rest) = first_word(text.strip_prefix('.')?);
    word.parse::<u8>().is_ok().then_some(rest)
}

fn first_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric());
    text.split_at(end.unwrap_or(text.len()))
}

/// Splits off the letters and digits that end `text`. Those of `%20` belong to the escape.
fn last_word(text: &str) -> (&str, &str) {
    let rest = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let word = &text[rest.len()..];
    match *word.as_bytes() {
        [high, low, ..] if rest.ends_with('%') && hex_byte(high, low).is_some() => {
            (rest, &word[2..])
        }
        _ => (rest, word),
    }
}

/// An event address is `path:line` or `path:line+offset`. What follows the line is punctuation,
/// as in `auth.log:1.` and `auth.log:1-5`, unless it leads on to the end of a longer address.
fn is_whole_event_address(before: &str, after: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || "/+.:-_#@~%$&!^".contains(c);
    let rest = after.chars().take_while(|&c| is_in_path(c));
    let mut pairs = rest.zip(after.chars().skip(1)).enumerate();
    let is_longer = pairs.any(|(at, (mark, next))| {
        next.is_ascii_digit() && (mark == ':' || (mark == '+' && at == 0))
    });
    !before.ends_with(is_in_path) && !after.starts_with(char::is_alphanumeric) && !is_longer
}
