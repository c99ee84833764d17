//! The values of one projection for the selected rows of a stripe.

use super::select::{Selector, number};
use crate::filter::{Predicate, Source};
use crate::format::Damage;
use crate::format::dictionary::{Dictionary, FIRST_ENTRY, FROM_TEXT, NULL, entry};
use crate::format::flags::RowFlags;
use crate::format::manifest::Layout;
use crate::format::segment::Zone;
use crate::format::strings::Strings;
use crate::json_member::{Wrapper, member};
use crate::projection::Projection;

pub(super) struct Cells {
    pub(super) values: Values,
    pub(super) codes: Codes,
}

pub(super) enum Values {
    /// A code is a place in the list. The values need not be distinct.
    Words(Vec<Option<i64>>),
    /// The codes are those of a [`Dictionary`].
    Texts(Strings),
}

pub(super) enum Codes {
    Same(u32),
    /// One for each selected row.
    Each(Vec<u32>),
}

impl Codes {
    #[inline]
    pub(super) fn at(&self, place: u32) -> u32 {
        match self {
            Self::Same(code) => *code,
            Self::Each(codes) => codes[place as usize],
        }
    }
}

impl Cells {
    pub(super) fn word(word: Option<i64>) -> Self {
        Self {
            values: Values::Words(vec![word]),
            codes: Codes::Same(0),
        }
    }

    fn texts(entries: Strings, codes: Codes) -> Self {
        let values = Values::Texts(entries);
        Self { values, codes }
    }

    fn of_dictionary(dictionary: &Dictionary, rows: &[u32]) -> Self {
        let code = |&row: &u32| dictionary.codes[row as usize];
        let first = rows.first().map_or(NULL, code);
        let codes = match rows.iter().all(|row| code(row) == first) {
            true => Codes::Same(first),
            false => Codes::Each(rows.iter().map(code).collect()),
        };
        Self::texts(dictionary.entries.clone(), codes)
    }

    /// `rows` are the selected ones, and `events` their events, which differ only for entities.
    pub(super) fn read(
        selector: &mut Selector<'_>,
        projection: &Projection,
        rows: &[u32],
        events: &[u32],
    ) -> Result<Self, Damage> {
        let reader = &mut *selector.reader;
        Ok(match projection {
            Projection::Weight => Self::word(Some(1)),
            Projection::Value(Source::Column(column))
            | Projection::Extreme { column, .. }
            | Projection::Compared { column, .. } => Self::of_column(selector, *column, 1, events)?,
            Projection::Bucket { column, micros } => {
                Self::of_column(selector, *column, *micros, events)?
            }
            Projection::Value(source @ Source::Entity(_)) => {
                Self::of_dictionary(reader.dictionary(source)?, rows)
            }
            Projection::Value(source) => Self::of_dictionary(reader.parse(source, events)?, events),
            Projection::Number(source) => {
                let dictionary = reader.dictionary(source)?;
                let codes = 0..dictionary.code_count() as u32;
                let numbers = codes.map(|code| number(entry(&dictionary.entries, code)?));
                Self {
                    values: Values::Words(numbers.collect()),
                    ..Self::of_dictionary(dictionary, events)
                }
            }
            Projection::Test { is_true, is_null } => {
                Self::of_test(selector, [is_true, is_null], events)?
            }
            Projection::Document { keys, as_text } => {
                let mut documents = Dictionary::filled(FROM_TEXT, reader.stripe().rows);
                let (wrapper, absent) = (Wrapper::new(keys), documents.add(b"{}"));
                if *as_text {
                    let stored = reader.dictionary(&Source::Member(keys.clone()))?;
                    let mut new_codes = vec![FROM_TEXT; stored.code_count()];
                    new_codes[NULL as usize] = absent;
                    for &row in events {
                        let code = stored.codes[row as usize];
                        let new_code = &mut new_codes[code as usize];
                        if let (FROM_TEXT, Some(text)) = (*new_code, entry(&stored.entries, code)) {
                            let text = livefire_common::json::text(&String::from_utf8_lossy(text));
                            *new_code = documents.add(wrapper.around(&text).as_bytes());
                        }
                        documents.codes[row as usize] = *new_code;
                    }
                }
                for &row in events {
                    if documents.codes[row as usize] != FROM_TEXT {
                        continue;
                    }
                    reader.blocks()?;
                    let is_json = !reader.block(row).flags.contains(RowFlags::NOT_JSON);
                    documents.codes[row as usize] = match reader.raw(row)? {
                        None => NULL,
                        Some(raw) if is_json => member(raw, keys)
                            .map_or(absent, |it| documents.add(wrapper.around(it).as_bytes())),
                        Some(raw) => documents.add(raw.as_bytes()),
                    };
                }
                Self::of_dictionary(&documents, events)
            }
        })
    }

    /// Integers in one interval of length `step` may stand for each other.
    fn of_column(
        selector: &mut Selector<'_>,
        column: usize,
        step: i64,
        events: &[u32],
    ) -> Result<Self, Damage> {
        let reader = &mut *selector.reader;
        Ok(
            match (
                reader.index.columns()[column].layout,
                &reader.segment.zones[column],
            ) {
                (Layout::Text, _) => Self::texts(Strings::default(), Codes::Same(FROM_TEXT)),
                (Layout::Sourcetype, _) => {
                    let (mut names, name) = (Strings::default(), &reader.stripe().sourcetype);
                    name.iter().for_each(|name| names.push(name));
                    Self::texts(
                        names,
                        Codes::Same(name.as_ref().map_or(NULL, |_| FIRST_ENTRY)),
                    )
                }
                (Layout::Dictionary, _) => {
                    Self::of_dictionary(reader.dictionary(&Source::Column(column))?, events)
                }
                (
                    _,
                    &Zone::FixedWidth {
                        least,
                        greatest,
                        has_null: false,
                    },
                ) if bucket(least, step) == bucket(greatest, step) => Self::word(Some(least)),
                _ => Self {
                    values: Values::Words(reader.integers(column)?),
                    codes: Codes::Each(events.to_vec()),
                },
            },
        )
    }

    fn of_test(
        selector: &mut Selector<'_>,
        [is_true, is_null]: [&Predicate; 2],
        events: &[u32],
    ) -> Result<Self, Damage> {
        if selector.rules_out(is_true)? && selector.rules_out(is_null)? {
            return Ok(Self::word(Some(0)));
        }
        let mut verdicts = Dictionary::filled(0, selector.reader.stripe().rows);
        for (code, test) in [(1, is_true), (2, is_null)] {
            let mut rows = events.to_vec();
            if selector.reader.entities.is_some() {
                rows.dedup();
            }
            selector.retain(test, &mut rows)?;
            rows.into_iter()
                .for_each(|row| verdicts.codes[row as usize] = code);
        }
        Ok(Self {
            values: Values::Words(vec![Some(0), Some(1), None]),
            ..Self::of_dictionary(&verdicts, events)
        })
    }
}

/// The number of the interval that a time is in. Infinity is in one of its own.
#[inline]
pub(super) fn bucket(time: i64, step: i64) -> i64 {
    match time.unsigned_abs() >= i64::MAX as u64 {
        true => time,
        false => time.div_euclid(step),
    }
}
