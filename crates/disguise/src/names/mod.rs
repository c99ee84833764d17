//! Replaces the names of hosts, users and the organisation, as whole words.
//!
//! `harvest` finds them, `found` takes them apart, and `choose` decides which have to stay, by
//! `lists` and the dataset's `vocabulary`.

mod choose;
mod found;
mod harvest;
mod lists;
mod matcher;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;

use crate::rewrite::{Edit, Subject};
use crate::words::Text;
pub use choose::FurtherNames;
pub(crate) use found::Found;
pub(crate) use harvest::OwnDomains;
use matcher::Matcher;
pub(crate) use vocabulary::Vocabulary;

const FEWEST_DIGITS: usize = 4;

/// A name that is of several kinds counts as the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Host,
    User,
    Domain,
    Other,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Host, Self::User, Self::Domain, Self::Other];

    /// After a backslash, none of these makes an escape, as `user` or `name` would.
    fn prefix(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::User => "acct",
            Self::Domain => "org",
            Self::Other => "alias",
        }
    }
}

/// Why a name stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    BuiltIn,
    PublicService,
    CommonWord,
    FieldName,
    TooShort,
    NotAName,
}

pub(crate) struct Name {
    pub(crate) old: String,
    new: String,
    pub(crate) kind: Kind,
    /// Whether some field's name has it as a word.
    pub(crate) is_in_fields: bool,
    /// Whether it is replaced only before an `@`.
    is_only_in_mail: bool,
}

impl Name {
    /// A domain of which one label is replaced, as Windows' DNS server writes it: `example(3)com`.
    fn with_lengths(&self) -> Option<Vec<u8>> {
        let (label, suffix) = self.old.split_once('.')?;
        (self.new.split_once('.')?.1 == suffix).then_some(())?;
        let others = String::from_iter(suffix.split('.').map(|it| format!("({}){it}", it.len())));
        Some(format!("{label}{others}").into_bytes())
    }
}

pub(crate) struct Names {
    pub(crate) replaced: Vec<Name>,
    pub(crate) kept: BTreeMap<String, Reason>,
    /// It gives places in `replaced`.
    matcher: Matcher,
}

impl Names {
    fn new(replaced: Vec<Name>, kept: BTreeMap<String, Reason>) -> Self {
        // A name's own spelling comes last, so that it wins over another name's escaped one.
        let names = || replaced.iter().enumerate();
        let escaped =
            names().flat_map(|(at, name)| spellings(&name.old).into_iter().map(move |it| (it, at)));
        let plain = names().map(|(at, name)| (name.old.clone().into_bytes(), at));
        let counted = names().filter_map(|(at, name)| Some((name.with_lengths()?, at)));
        let matcher = Matcher::new(escaped.chain(counted).chain(plain));
        Self {
            replaced,
            kept,
            matcher,
        }
    }

    /// The edits may overlap.
    pub(crate) fn edits(&self, text: Text<'_>) -> impl Iterator<Item = Edit> {
        let found = self
            .matcher
            .find(text)
            .into_iter()
            .filter(move |(place, owner)| {
                let is_in_mail =
                    matches!(text.bytes[place.end..], [b'@', ..] | [b'%', b'4', b'0', ..]);
                (is_in_mail || !self.replaced[*owner].is_only_in_mail)
                    && !is_in_guid(text.bytes, place.clone())
            });
        found.map(move |(mut place, owner)| {
            let old = &text.bytes[place.clone()];
            let mut new = match self.replaced[owner].new.split_once('.') {
                // The suffix stays as it is written, which may be in another case than its label.
                Some((label, suffix)) if old.len() > suffix.len() => {
                    let label_length = old.iter().position(|it| *it == b'(');
                    place.end =
                        label_length.map_or(place.end - suffix.len() - 1, |it| place.start + it);
                    in_case_of(&text.bytes[place.clone()], label)
                }
                _ => in_case_of(old, &self.replaced[owner].new),
            };
            // Windows' DNS server writes `(4)dc01(4)corp(0)`.
            if let [.., b')'] = text.bytes[..place.start]
                && let length = format!("({})", place.len())
                && text.bytes[..place.start].ends_with(length.as_bytes())
            {
                place.start -= length.len();
                new = format!("({}){new}", new.len());
            }
            Edit {
                place,
                text: new.into_bytes(),
                subject: Subject::Name(owner),
            }
        })
    }
}

/// `new`, which is in lower case, in the case of `old`: lower, upper, or else with a capital.
pub(crate) fn in_case_of(old: &[u8], new: &str) -> String {
    let old = String::from_utf8_lossy(old);
    // The digits of an escape say nothing of the name's case.
    let pieces = old
        .split(['%', '\\'])
        .enumerate()
        .map(|(at, piece)| match piece.as_bytes() {
            _ if at == 0 => piece,
            [b'u', ..] => piece.get(5..).unwrap_or_default(),
            [b'x', ..] => piece.get(3..).unwrap_or_default(),
            _ => piece.get(2..).unwrap_or_default(),
        });
    let old = String::from_iter(pieces);
    match (
        old.contains(char::is_uppercase),
        old.contains(char::is_lowercase),
    ) {
        (false, _) => new.to_owned(),
        (true, false) => new.to_ascii_uppercase(),
        (true, true) => new[..1].to_ascii_uppercase() + &new[1..],
    }
}

/// The other ways in which logs write a name that has more than ASCII's letters and digits.
fn spellings(name: &str) -> BTreeSet<Vec<u8>> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    if name.chars().all(is_plain) {
        return BTreeSet::new();
    }
    let bytes = |it: char, mark: &str| {
        String::from_iter(it.to_string().bytes().map(|it| format!("{mark}{it:02x}")))
    };
    let units = |it: char| {
        String::from_iter(
            it.encode_utf16(&mut [0; 2])
                .iter()
                .map(|it| format!("\\u{it:04x}")),
        )
    };
    let escapes: [&dyn Fn(char) -> String; 8] = [
        &String::from,
        &|it| bytes(it, "%"),
        &|it| {
            if it == ' ' {
                "+".into()
            } else {
                bytes(it, "%")
            }
        },
        &|it| {
            if it.is_ascii() {
                it.into()
            } else {
                bytes(it, "\\x")
            }
        },
        &|it| if it.is_ascii() { it.into() } else { units(it) },
        &|it| if it == ' ' { it.into() } else { units(it) },
        &|it| {
            if it == ' ' {
                it.into()
            } else {
                format!("&#{};", u32::from(it))
            }
        },
        &|it| it.to_string().replace('&', "&amp;").replace('\'', "&apos;"),
    ];
    // The matcher ignores only ASCII's case.
    let capitalised = name.split_inclusive([' ', '.', '-', '_']).flat_map(|word| {
        let mut letters = word.chars();
        letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
    });
    let mut spellings = BTreeSet::new();
    for name in [name.to_owned(), name.to_uppercase(), capitalised.collect()] {
        for escape in escapes {
            let written = name
                .chars()
                .map(|it| if is_plain(it) { it.into() } else { escape(it) });
            spellings.insert(String::from_iter(written).into_bytes().to_ascii_lowercase());
        }
        let latin1 = name
            .chars()
            .map(|it| u8::try_from(it.to_ascii_lowercase()).ok());
        spellings.extend(latin1.collect::<Option<Vec<u8>>>());
    }
    spellings
}

/// A name such as `dc01` may also be a group of a GUID's digits.
fn is_in_guid(text: &[u8], place: Range<usize>) -> bool {
    let is_guid = |text: &[u8]| {
        let mut bytes = text.iter().enumerate();
        bytes.all(|(at, it)| {
            if [8, 13, 18, 23].contains(&at) {
                *it == b'-'
            } else {
                it.is_ascii_hexdigit()
            }
        })
    };
    let mut starts = [0, 9, 14, 19, 24]
        .iter()
        .filter_map(|it| place.start.checked_sub(*it));
    starts.any(|start| start + 36 >= place.end && text.get(start..start + 36).is_some_and(is_guid))
}
