//! Replaces the secrets of one event, in both of its spellings.

use std::borrow::Cow;
use std::ops::Range;

use livefire_common::Failure;
use livefire_logs::is_private_ip;
use livefire_logs::search::{Indicator, Term};
use livefire_logs::text::lossy;

use crate::finder::{Finder, Found};
use crate::placeholder::Placeholders;
use crate::rules::{Custom, Rule, looks_random};

/// Only so many of an event's secrets are looked for a second time, which keeps the work linear.
const MAX_SOUGHT_SECRETS: usize = 32;
/// A shorter secret could be any word or number of its event.
const MIN_REPEATED_BYTES: usize = 8;

pub(crate) struct Masker {
    custom: Custom,
    placeholders: Placeholders,
}

#[derive(Clone)]
pub(crate) struct Masked {
    pub(crate) text: Vec<u8>,
    pub(crate) secrets: Vec<Found>,
}

impl Masker {
    pub(crate) fn new(custom: Custom) -> Result<Self, Failure> {
        Ok(Self {
            custom,
            placeholders: Placeholders::new()?,
        })
    }

    /// The masked `raw` and `raw_bytes`. Each is `None` if it holds no secret.
    pub(crate) fn event(
        &self,
        sourcetype: &str,
        raw: &[u8],
        raw_bytes: &[u8],
    ) -> [Option<Masked>; 2] {
        let mask = |text| self.mask(text, "", Some(sourcetype));
        if raw == raw_bytes {
            let in_raw = mask(raw);
            return [in_raw.clone(), in_raw];
        }
        let in_raw = self
            .across_cells(sourcetype, raw, raw_bytes)
            .or_else(|| mask(raw));
        let in_bytes = match in_raw.as_ref().filter(|_| lossy(raw_bytes) != lossy(raw)) {
            None => mask(raw_bytes),
            // A row of CSV does not name its columns, so only `raw` shows what in it is secret.
            Some(in_raw) => match self.mask_the_same(raw_bytes, &in_raw.secrets) {
                Some(row) => self.mask(&row.text, "", Some(sourcetype)).or(Some(row)),
                None => Some(in_raw.clone()),
            },
        };
        [in_raw, in_bytes]
    }

    /// A user's pattern may match several cells of a row, which stand apart in `raw`. This gives
    /// `raw` with each of them masked, if there are such.
    fn across_cells(&self, sourcetype: &str, raw: &[u8], row: &[u8]) -> Option<Masked> {
        let (text, row) = (as_text(raw), as_text(row));
        let mut matches = self.custom.matches(&row);
        matches.truncate(MAX_SOUGHT_SECRETS);
        matches.retain(|it| !Term::new(&row[it.0.clone()]).is_in(&text));
        let rule = matches.first()?.1;
        let cells =
            (matches.iter()).flat_map(|it| row[it.0.clone()].split([',', ';', '\t', '|', '"']));
        let cells = Vec::from_iter(cells.filter(|it| !it.is_empty()).take(MAX_SOUGHT_SECRETS));
        let mut found = self.finder(&cells).find(&text, "", Some(sourcetype));
        for cell in found.iter_mut().filter(|it| it.rule == Rule::Repeated) {
            cell.rule = rule;
        }
        replaced(raw, found)
    }

    fn finder<'a>(&'a self, repeated: &'a [&'a str]) -> Finder<'a> {
        Finder {
            custom: &self.custom,
            placeholders: &self.placeholders,
            repeated,
        }
    }

    /// Import copies the `host` from a field, so it has to go if the user masks that field.
    pub(crate) fn host(&self, host: &[u8], event: &Masked) -> Option<Vec<u8>> {
        let mut of_fields = (event.secrets.iter()).filter(|it| matches!(it.rule, Rule::Field(_)));
        let same = of_fields.find(|it| it.secret.trim().as_bytes().eq_ignore_ascii_case(host))?;
        Some(self.placeholders.of(&same.secret).into_bytes())
    }

    /// A text that is no event, under the name of its column.
    pub(crate) fn cell(&self, name: &str, text: &[u8]) -> Option<Masked> {
        self.mask(text, name, None)
    }

    fn mask(&self, bytes: &[u8], name: &str, sourcetype: Option<&str>) -> Option<Masked> {
        let text = as_text(bytes);
        let find = |repeated| self.finder(repeated).find(&text, name, sourcetype);
        let masked = replaced(bytes, find(&[]))?;
        // A message often repeats a field's value, with nothing around it that marks it.
        let left = as_text(&masked.text);
        let distinctive = distinct(&masked.secrets).filter(|it| is_distinctive(it));
        let sought = distinctive.take(MAX_SOUGHT_SECRETS);
        match &Vec::from_iter(sought.filter(|it| Term::new(it).is_in(&left)))[..] {
            [] => Some(masked),
            repeated => replaced(bytes, find(repeated)),
        }
    }

    /// Replaces each of `secrets` in another spelling of their event. It is `None` unless that has
    /// each one just as often, as anything else may leave a secret or mask a wrong word.
    fn mask_the_same(&self, bytes: &[u8], secrets: &[Found]) -> Option<Masked> {
        (secrets.len() <= MAX_SOUGHT_SECRETS).then_some(())?;
        let (text, mut again) = (as_text(bytes), Vec::new());
        for secret in distinct(secrets) {
            let mut places = Indicator::new(secret).places_in(&text);
            // Of the readings that find a place, the one that undoes its escapes covers the most.
            places.sort_by_key(|it| (it.start, usize::MAX - it.end));
            places.dedup_by(|next, kept| overlap(kept, next));
            let alike = Vec::from_iter(secrets.iter().filter(|it| it.secret == secret));
            (places.len() == alike.len()).then_some(())?;
            again.extend(places.into_iter().map(|place| Found {
                place,
                replacement: self.placeholders.of(secret),
                ..alike[0].clone()
            }));
        }
        again.sort_by_key(|it| it.place.start);
        let are_apart = !again
            .array_windows()
            .any(|[a, b]| overlap(&a.place, &b.place));
        replaced(bytes, are_apart.then_some(again)?)
    }
}

fn overlap(earlier: &Range<usize>, later: &Range<usize>) -> bool {
    later.start < earlier.end
}

fn distinct(secrets: &[Found]) -> impl Iterator<Item = &str> {
    let secrets = secrets.iter().map(|it| it.secret.as_str());
    std::collections::BTreeSet::from_iter(secrets).into_iter()
}

/// An address is left out, or a visitor could hide their own by sending it as a password.
fn is_distinctive(secret: &str) -> bool {
    secret.len() >= MIN_REPEATED_BYTES && looks_random(secret) && is_private_ip(secret).is_none()
}

/// The bytes as text of the same length, so that a place in one is the same place in the other.
fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let pieces = bytes.utf8_chunks();
        let pieces = pieces.map(|it| it.valid().to_owned() + &"~".repeat(it.invalid().len()));
        pieces.collect::<String>().into()
    })
}

/// `secrets` are in order, and apart.
fn replaced(bytes: &[u8], secrets: Vec<Found>) -> Option<Masked> {
    secrets.first()?;
    let (mut text, mut copied) = (Vec::with_capacity(bytes.len()), 0);
    for secret in &secrets {
        text.extend(&bytes[copied..secret.place.start]);
        text.extend(secret.replacement.bytes());
        copied = secret.place.end;
    }
    text.extend(&bytes[copied..]);
    Some(Masked { text, secrets })
}
