//! One value of a rule with its modifiers, as a test of one text.

use std::borrow::Cow;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use livefire_logs::Cidr;
use livefire_logs::search::{Like, fold};
use regex::{Regex, RegexBuilder};
use rsigma_parser::{Modifier, SigmaString, SigmaValue, SpecialChar, StringPart};

/// What `windash` takes for the start of a command's flag.
const DASHES: &str = "[-/\u{2013}\u{2014}\u{2015}]";
const MAX_WINDASH_BYTES: usize = 4096;

/// A value of an event's field.
pub(crate) struct Text<'a> {
    pub(crate) written: Cow<'a, str>,
    pub(crate) folded: String,
}

impl<'a> Text<'a> {
    pub(crate) fn new(written: Cow<'a, str>) -> Self {
        let folded = fold(&written);
        Self { written, folded }
    }
}

/// Where in a text a value has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Whole,
    Start,
    End,
    Anywhere,
}

impl Place {
    pub(crate) fn of(modifiers: &[Modifier]) -> Option<Self> {
        modifiers.iter().find_map(|modifier| match modifier {
            Modifier::Contains => Some(Self::Anywhere),
            Modifier::StartsWith => Some(Self::Start),
            Modifier::EndsWith => Some(Self::End),
            _ => None,
        })
    }

    pub(crate) fn holds(self, text: &str, value: &str) -> bool {
        match self {
            Self::Whole => text == value,
            Self::Start => text.starts_with(value),
            Self::End => text.ends_with(value),
            Self::Anywhere => text.contains(value),
        }
    }
}

enum Shape {
    Literal(Place, String),
    Wildcards(Like),
    /// It is compiled when first needed, as most rules never meet their command.
    Windash(String, OnceLock<Option<Regex>>),
    Regex(Regex),
    Cidr(Cidr),
    Number(Modifier, f64),
}

pub(crate) struct ValueTest {
    shape: Shape,
    is_cased: bool,
    /// Every text that passes holds this, once it is folded. It may be empty.
    pub(crate) literal: String,
}

impl ValueTest {
    /// The tests of which one must pass. `value` is not `null`.
    pub(crate) fn of(
        value: &SigmaValue,
        modifiers: &[Modifier],
        place: Place,
    ) -> Result<Vec<Self>, String> {
        let has = |modifier| modifiers.contains(&modifier);
        let text = match value {
            SigmaValue::String(text) => text.clone(),
            other => SigmaString::from_raw(&other.to_string()),
        };
        let unfolded = |shape| {
            let (is_cased, literal) = (true, String::new());
            Ok(vec![Self {
                shape,
                is_cased,
                literal,
            }])
        };
        let comparisons = [Modifier::Gt, Modifier::Gte, Modifier::Lt, Modifier::Lte];
        let written = &text.original;
        if has(Modifier::Re) {
            let regex = RegexBuilder::new(written)
                .case_insensitive(has(Modifier::IgnoreCase))
                .multi_line(has(Modifier::Multiline))
                .dot_matches_new_line(has(Modifier::DotAll))
                .build();
            let cause = |error: regex::Error| error.to_string().lines().last().map(str::to_owned);
            let refused = |error| {
                format!(
                    "a regular expression is not supported ({})",
                    cause(error).unwrap_or_default()
                )
            };
            return unfolded(Shape::Regex(regex.map_err(refused)?));
        } else if has(Modifier::Cidr) {
            let block = Cidr::parse(written)
                .ok_or_else(|| format!("{written} is no block of addresses"))?;
            return unfolded(Shape::Cidr(block));
        } else if let Some(comparison) = comparisons.into_iter().find(|it| has(*it)) {
            let bound = number(written).ok_or_else(|| format!("{written} is no number"))?;
            return unfolded(Shape::Number(comparison, bound));
        }
        let mut spellings = encoded(text, modifiers)?;
        // YAML reads `0x1410` as a number, which Windows writes in hex.
        if let (SigmaValue::Integer(integer @ 0..), Place::Whole) = (value, place) {
            spellings.push(SigmaString::from_raw(&format!("{integer:#x}")));
        }
        let test = |it| Self::of_text(it, place, has(Modifier::Cased), has(Modifier::WindAsh));
        spellings.into_iter().map(test).collect()
    }

    fn of_text(
        text: SigmaString,
        place: Place,
        is_cased: bool,
        windash: bool,
    ) -> Result<Self, String> {
        let mut pieces = vec![vec![String::new()]];
        if matches!(place, Place::End | Place::Anywhere) {
            pieces.push(vec![String::new()]);
        }
        for part in &text.parts {
            let piece = pieces.last_mut().expect("it starts with one");
            match part {
                StringPart::Plain(plain) => {
                    let literal = piece.last_mut().expect("each starts with one");
                    *literal += &if is_cased { plain.clone() } else { fold(plain) };
                }
                StringPart::Special(SpecialChar::WildcardSingle) => piece.push(String::new()),
                StringPart::Special(SpecialChar::WildcardMulti) => pieces.push(vec![String::new()]),
            }
        }
        if matches!(place, Place::Start | Place::Anywhere) {
            pieces.push(vec![String::new()]);
        }
        let runs = pieces
            .iter()
            .flatten()
            .flat_map(|it| split_at_flags(it, windash));
        let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
        let has_flags = (pieces.iter().flatten()).any(|it| split_at_flags(it, windash).len() > 1);
        let shape = if has_flags {
            if text.original.len() > MAX_WINDASH_BYTES {
                return Err(format!(
                    "a value under windash is longer than {MAX_WINDASH_BYTES} bytes"
                ));
            }
            Shape::Windash(with_any_dashes(&pieces), OnceLock::new())
        } else if text.contains_wildcards() {
            let borrowed = pieces
                .iter()
                .map(|it| it.iter().map(String::as_str).collect());
            Shape::Wildcards(Like::of_pieces(&Vec::from_iter(borrowed)))
        } else {
            Shape::Literal(place, longest.to_owned())
        };
        let literal = fold(longest);
        Ok(Self {
            shape,
            is_cased,
            literal,
        })
    }

    pub(crate) fn passes(&self, text: &Text<'_>) -> bool {
        let compared = if self.is_cased {
            &*text.written
        } else {
            &text.folded
        };
        match &self.shape {
            Shape::Literal(place, value) => place.holds(compared, value),
            Shape::Wildcards(like) => like.matches(compared.as_bytes()),
            Shape::Windash(pattern, compiled) => {
                let regex = || compiled.get_or_init(|| Regex::new(pattern).ok()).as_ref();
                text.folded.contains(&self.literal)
                    && regex().is_some_and(|it| it.is_match(compared))
            }
            Shape::Regex(regex) => regex.is_match(compared),
            Shape::Cidr(block) => block.contains(compared) == Some(true),
            Shape::Number(comparison, bound) => {
                number(compared).is_some_and(|it| match comparison {
                    Modifier::Gt => it > *bound,
                    Modifier::Gte => it >= *bound,
                    Modifier::Lt => it < *bound,
                    _ => it <= *bound,
                })
            }
        }
    }
}

fn number(text: &str) -> Option<f64> {
    match text.trim_ascii().strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(|it| it as f64),
        None => text.trim_ascii().parse().ok(),
    }
}

/// The text around each dash or slash that starts a word, and does not follow one.
fn split_at_flags(text: &str, windash: bool) -> Vec<&str> {
    let is_word = |it: Option<char>| it.is_some_and(|it| it.is_alphanumeric() || it == '_');
    let (mut runs, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(['-', '/']).filter(|_| windash) {
        if !is_word(text[..at].chars().next_back()) && is_word(text[at + 1..].chars().next()) {
            runs.push(&text[start..at]);
            start = at + 1;
        }
    }
    runs.push(&text[start..]);
    runs
}

fn with_any_dashes(pieces: &[Vec<String>]) -> String {
    let literal = |it: &String| {
        Vec::from_iter(split_at_flags(it, true).into_iter().map(regex::escape)).join(DASHES)
    };
    let piece = |it: &Vec<String>| Vec::from_iter(it.iter().map(literal)).join(".");
    format!(
        "(?s)^{}$",
        Vec::from_iter(pieces.iter().map(piece)).join(".*")
    )
}

/// The value as its modifiers encode it. `base64offset` gives one for each offset.
fn encoded(text: SigmaString, modifiers: &[Modifier]) -> Result<Vec<SigmaString>, String> {
    use Modifier::{Base64, Base64Offset, Utf16, Utf16be, Wide};
    let has = |modifier| modifiers.contains(&modifier);
    if ![Base64, Base64Offset, Utf16, Utf16be, Wide]
        .into_iter()
        .any(has)
    {
        return Ok(vec![text]);
    }
    let plain = text
        .as_plain()
        .ok_or("a value with wildcards cannot be encoded")?;
    let units = has(Utf16)
        .then_some(0xfeff)
        .into_iter()
        .chain(plain.encode_utf16());
    let bytes: Vec<u8> = match (has(Wide) || has(Utf16), has(Utf16be)) {
        (true, _) => units.flat_map(u16::to_le_bytes).collect(),
        (_, true) => units.flat_map(u16::to_be_bytes).collect(),
        _ => plain.into_bytes(),
    };
    // The characters at each end also depend on the bytes around the value, so they are left out.
    let at_offset = |offset: usize| {
        let encoded = BASE64_STANDARD.encode([&[0, 0][..offset], &bytes].concat());
        let (start, end) = ((offset * 8).div_ceil(6), (offset + bytes.len()) * 8 / 6);
        encoded.get(start..end).unwrap_or_default().to_owned()
    };
    let spellings = match (has(Base64Offset), has(Base64)) {
        (true, _) => (0..3).map(at_offset).filter(|it| !it.is_empty()).collect(),
        (_, true) => vec![BASE64_STANDARD.encode(&bytes)],
        _ => vec![String::from_utf8_lossy(&bytes).into_owned()],
    };
    Ok(spellings
        .iter()
        .map(|it| SigmaString::from_raw(it))
        .collect())
}
