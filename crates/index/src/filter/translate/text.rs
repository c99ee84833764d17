//! Translates the tests of a text: searches, patterns and lists of values.

use livefire_duck::Expression;
use livefire_logs::search::{IpTerm, Term};

use super::{Translation, Translator};
use crate::filter::derived_text::{DerivedText, text_constant};
use crate::filter::like::Like;
use crate::filter::{Predicate, Shape, regex};

/// With a longer list or pattern, the look-ups cost more than they save.
const MAX_VALUES: usize = 100;
const MAX_PATTERN_BYTES: usize = 4096;

impl Translator<'_> {
    /// Translates a function that looks for a constant in `value`.
    pub(super) fn search(
        &self,
        name: &str,
        value: &Expression,
        arguments: &[Expression],
        negated: bool,
    ) -> Option<Translation> {
        let derived =
            DerivedText::of(value, self.columns).filter(|_| value.type_name == "VARCHAR")?;
        let texts: Vec<_> = arguments.iter().map(text_constant).collect::<Option<_>>()?;
        let (&text, options) = texts.split_first()?;
        if text.len() > MAX_PATTERN_BYTES {
            return None;
        }
        let like =
            |pattern, any_case, negated| Some(like_test(&derived, pattern, any_case, negated));
        let loose = |found| {
            Some(Translation::loose(Predicate::all([
                found,
                derived.present(),
            ])))
        };
        match (name, options) {
            ("~~", []) => like(Like::parse(text), false, negated),
            ("!~~", []) => like(Like::parse(text), false, !negated),
            ("~~*", []) => like(Like::parse(&text.to_ascii_lowercase()), true, negated),
            ("!~~*", []) => like(Like::parse(&text.to_ascii_lowercase()), true, !negated),
            ("contains", []) => like(Like::of_literals(&["", text, ""]), false, negated),
            ("prefix" | "starts_with" | "^@", []) => {
                like(Like::of_literals(&[text, ""]), false, negated)
            }
            ("suffix" | "ends_with", []) => like(Like::of_literals(&["", text]), false, negated),
            ("regexp_matches" | "regexp_full_match", _) => {
                // The option `l` makes the pattern a literal.
                if negated || options.iter().any(|options| options.contains('l')) {
                    return loose(Predicate::ALWAYS);
                }
                loose(regex::required(text, &|literal| derived.holding(literal)))
            }
            // What lies between escape characters and wildcards is literal either way.
            ("like_escape" | "ilike_escape", [escape]) if !negated => {
                let ends_literal = |c: char| {
                    matches!(c, '%' | '_')
                        || c.to_lowercase().any(|c| escape.to_lowercase().contains(c))
                };
                loose(Predicate::all(
                    text.split(ends_literal).map(|one| derived.holding(one)),
                ))
            }
            ("has_text", []) => {
                let implied = derived.searched().map(|it| it.holding(text));
                let shape = Shape::Term(Term::new(text).into());
                aid_test(&derived, shape, negated, implied, Some(text.as_bytes()))
            }
            ("has_ip", []) => {
                let spellings = IpTerm::spellings(text);
                let held =
                    |it: DerivedText| Predicate::any(spellings.iter().map(|one| it.holding(one)));
                let shape = Shape::Address(IpTerm::new(text)?);
                aid_test(&derived, shape, negated, derived.searched().map(held), None)
            }
            _ => None,
        }
    }
}

/// Translates `has_text` or `has_ip`. They decode what they search, so a part of it says nothing.
fn aid_test(
    derived: &DerivedText,
    shape: Shape,
    negated: bool,
    implied: Option<Predicate>,
    word: Option<&[u8]>,
) -> Option<Translation> {
    derived.as_source()?;
    let implied = implied.unwrap_or(Predicate::ALWAYS);
    let test = derived.test(shape, (false, negated), implied, word);
    Some(Translation::of_whole(derived, test))
}

pub(super) fn one_of_texts(
    derived: &DerivedText,
    texts: &[&str],
    negated: bool,
) -> Option<Translation> {
    let is_short = texts.len() <= MAX_VALUES;
    match derived.as_is() {
        Some(lowered) if !lowered || texts.iter().all(|text| text.is_ascii()) => {
            let mut values: Vec<_> = texts.iter().map(|text| text.as_bytes().to_vec()).collect();
            values.sort_unstable();
            let implied = match is_short {
                true => Predicate::any(texts.iter().map(|text| derived.raw_holding(text))),
                false => Predicate::ALWAYS,
            };
            let test = derived.test(Shape::OneOf(values), (lowered, negated), implied, None);
            Some(Translation::of_whole(derived, test))
        }
        _ if negated || !is_short => None,
        _ => {
            let values = Predicate::any(texts.iter().map(|text| derived.holding(text)));
            Some(Translation::loose(Predicate::all([
                values,
                derived.present(),
            ])))
        }
    }
}

fn like_test(derived: &DerivedText, like: Like, any_case: bool, negated: bool) -> Translation {
    let literals = Vec::from_iter(
        like.literals()
            .map(|it| String::from_utf8_lossy(it).into_owned()),
    );
    let is_ascii = literals.iter().all(|it| it.is_ascii());
    match derived.as_is().map(|lowered| lowered || any_case) {
        Some(lowered) if !lowered || is_ascii => {
            let implied = Predicate::all(literals.iter().map(|it| derived.raw_holding(it)));
            // Lowered text has no capital letters, which a search of its words would not know.
            let can_match = |word: &&[u8]| !lowered || !word.iter().any(u8::is_ascii_uppercase);
            let word = like.substring().filter(can_match).map(<[u8]>::to_vec);
            let test = derived.test(
                Shape::Like(like),
                (lowered, negated),
                implied,
                word.as_deref(),
            );
            Translation::of_whole(derived, test)
        }
        _ => {
            let held = literals
                .iter()
                .filter(|_| !negated)
                .map(|it| derived.holding(it));
            Translation::loose(Predicate::all(held.chain([derived.present()])))
        }
    }
}
