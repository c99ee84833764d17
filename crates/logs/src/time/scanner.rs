//! The small pieces that spellings of dates and times are made of.

use std::sync::LazyLock;

use crate::text::strip_prefix_ignoring_case;

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// What `date` and journalctl write in German, French, Spanish, Italian, Portuguese, Dutch, Polish
/// and the Nordic languages, where that is not the start of the English name.
const TRANSLATED_MONTHS: [&str; 12] = [
    "januar janv janvier jän ene enero gen sty",
    "februar fév févr février fev lut",
    "mär märz mrz mars mrt marzo",
    "avr avril abr abril kwi",
    "mai mayo mag mei maj",
    "juni juin junio giu cze",
    "juli juil juillet julio lug lip",
    "aoû août ago agosto sie",
    "set wrz",
    "okt oktober ott out paź",
    "lis",
    "dez dezember déc décembre dic des gru",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];
/// Hours east of UTC. Names with several meanings, such as CST, IST and BST, are left out.
const ZONES: [(&str, i32); 34] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("MSK", 3),
    ("SGT", 8),
    ("HKT", 8),
    ("JST", 9),
    ("AEST", 10),
    ("AEDT", 11),
    ("NZST", 12),
    ("NZDT", 13),
    ("KST", 9),
    ("AWST", 8),
    ("SAST", 2),
    ("MEZ", 1),
    ("MESZ", 2),
    ("BRT", -3),
    ("ADT", -3),
    ("AKDT", -8),
    ("AKST", -9),
    ("HST", -10),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

/// Windows spells these zones out, before `Standard Time` or `Daylight Time`.
const LONG_ZONES: [(&str, i32); 4] = [
    ("Eastern ", -5),
    ("Central ", -6),
    ("Mountain ", -7),
    ("Pacific ", -8),
];

/// The unread rest of a text. A method that returns `None` may have consumed some of it, so
/// optional pieces go through `attempt`.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub(super) &'a [u8]);

impl<'a> Scanner<'a> {
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    fn take_while(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().take_while(|byte| belongs(byte)).count();
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    pub(super) fn one_of(&mut self, choices: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first()?;
        choices.contains(first).then(|| {
            self.0 = rest;
            *first
        })
    }

    pub(super) fn literal(&mut self, text: &str) -> Option<()> {
        strip_prefix_ignoring_case(self.0, text).map(|rest| self.0 = rest)
    }

    /// Skips spaces, the no-break ones that locales put before AM and PM included.
    pub(super) fn spaces(&mut self) -> bool {
        let before = self.0.len();
        while let [b' ' | b'\t', rest @ ..]
        | [0xc2, 0xa0, rest @ ..]
        | [0xe2, 0x80, 0xaf, rest @ ..] = self.0
        {
            self.0 = rest;
        }
        self.0.len() < before
    }

    pub(super) fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    /// A whole run of digits, of one of the given lengths.
    pub(super) fn number(&mut self, lengths: &[usize]) -> Option<i32> {
        let digits = self.digits();
        lengths.contains(&digits.len()).then(|| value(digits))
    }

    /// The first `length` digits of a longer run.
    pub(super) fn fixed(&mut self, length: usize) -> Option<i32> {
        let digits = self.0.split_off(..length)?;
        digits.iter().all(u8::is_ascii_digit).then(|| value(digits))
    }

    /// Digits after a decimal mark, in millionths.
    pub(super) fn fraction(&mut self) -> Option<i64> {
        let digits = self.digits();
        let kept = &digits[..digits.len().min(6)];
        (!kept.is_empty()).then(|| i64::from(value(kept)) * 10_i64.pow(6 - kept.len() as u32))
    }

    pub(super) fn word(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_alphabetic)
    }

    pub(super) fn ipv6_address(&mut self) -> Option<std::net::Ipv6Addr> {
        let word = self.take_while(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte));
        str::from_utf8(word).ok()?.parse().ok()
    }

    fn name_among(&mut self, names: &[&str]) -> Option<i32> {
        let word = self.word();
        let [first, _, _, ..] = word else {
            return None;
        };
        let abbreviates = |name: &&str| {
            let start = name.as_bytes().get(..word.len());
            start.is_some_and(|it| {
                it[0] == first.to_ascii_lowercase() && it.eq_ignore_ascii_case(word)
            })
        };
        let index = names.iter().position(abbreviates)?;
        self.one_of(b".");
        Some(index as i32 + 1)
    }

    pub(super) fn month_name(&mut self) -> Option<i32> {
        self.attempt(|rest| rest.name_among(&MONTHS))
            .or_else(|| self.translated_month())
    }

    fn translated_month(&mut self) -> Option<i32> {
        let word =
            self.take_while(|byte| byte.is_ascii_alphabetic() || (*byte >= 0x80 && *byte != 0xc2));
        self.one_of(b".");
        // Every word of a line of prose comes here, and few are followed by a number.
        let is_before_number = self.0.iter().take(3).any(u8::is_ascii_digit);
        (word.len() >= 3 && is_before_number).then_some(())?;
        static NAMES: LazyLock<Vec<(&str, i32)>> = LazyLock::new(|| {
            let months = TRANSLATED_MONTHS.iter().zip(1..);
            Vec::from_iter(
                months.flat_map(|(names, month)| names.split(' ').map(move |it| (it, month))),
            )
        });
        let found = NAMES
            .iter()
            .find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word));
        found.map(|(_, month)| *month)
    }

    pub(super) fn weekday(&mut self) -> Option<()> {
        self.name_among(&WEEKDAYS)?;
        self.one_of(b",");
        self.spaces().then_some(())
    }

    /// Whether the time is after noon.
    pub(super) fn meridiem(&mut self) -> Option<bool> {
        self.spaces();
        let is_pm = self.one_of(b"AaPp")?.eq_ignore_ascii_case(&b'p');
        self.literal("m").or_else(|| {
            // Spanish has `p. m.`.
            self.literal(".")?;
            self.spaces();
            self.literal("m.")
        })?;
        self.is_at_word_end().then_some(is_pm)
    }

    /// In syslog a host follows the time, and `pm-web01` or `EST.example.com` is no part of it.
    fn is_at_word_end(&self) -> bool {
        match self.0 {
            [b'-' | b'_' | b'.', next, ..] | [next, ..] => !next.is_ascii_alphanumeric(),
            [] => true,
        }
    }

    /// `+02`, `+0200` or `+02:00`, in seconds.
    pub(super) fn numeric_offset(&mut self) -> Option<i32> {
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.digits() {
            both @ [_, _, _, _] => (value(&both[..2]), value(&both[2..])),
            hours @ ([_] | [_, _]) => {
                let minutes = self.attempt(|rest| rest.one_of(b":").and(rest.number(&[2])));
                (value(hours), minutes.unwrap_or(0))
            }
            _ => return None,
        };
        (hours <= 14 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60))
    }

    fn long_zone(&mut self) -> Option<i32> {
        let (_, hours) = LONG_ZONES
            .iter()
            .find(|(name, _)| self.literal(name).is_some())?;
        let standard = self.literal("Standard Time").map(|()| *hours);
        standard.or_else(|| self.literal("Daylight Time").map(|()| hours + 1))
    }

    /// An offset or the name of a zone, in seconds east of UTC.
    pub(super) fn zone(&mut self) -> Option<i32> {
        let is_apart = self.spaces();
        let before = self.0;
        if let Some(offset) = self.attempt(Self::numeric_offset) {
            // ` -3` after a time is more likely the start of the message, unlike PostgreSQL's `+03`.
            let is_plain = match &before[..before.len() - self.0.len()] {
                [b'+', _, _] | [b'-', b'0', _] => matches!(self.0, [] | [b' ' | b']', ..]),
                written => written.len() >= "+0000".len(),
            };
            return (!is_apart || is_plain).then_some(offset);
        }
        if let Some(hours) = self.attempt(Self::long_zone) {
            return Some(hours * 3600);
        }
        let word = self.word();
        let (_, hours) = ZONES.iter().find(|(name, hours)| match hours {
            0 => name.as_bytes().eq_ignore_ascii_case(word),
            _ => name.as_bytes() == word,
        })?;
        let shift = self.attempt(Self::numeric_offset).unwrap_or(0);
        self.is_at_word_end().then_some(hours * 3600 + shift)
    }
}

/// The value of at most nine digits.
pub(super) fn value(digits: &[u8]) -> i32 {
    let digits = digits.iter().map(|digit| i32::from(digit - b'0'));
    digits.fold(0, |sum, digit| sum * 10 + digit)
}
