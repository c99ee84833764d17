//! The user's own rules: `--field` and `--pattern`.

use std::borrow::Cow;
use std::sync::LazyLock;

use livefire_common::{Failure, invalid_argument};
use livefire_dataset::RedactionRules;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::field::Field;
use super::{Match, Rule, with_line_breaks};

/// A class with fewer characters, such as a letter in either case, spells one out.
const MIN_CLASS_SIZE: usize = 10;
/// A shorter word is a prefix, such as `AKIA`.
const MIN_WORD_CHARACTERS: usize = 6;

static NUMERIC_ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:%|\\u|\\x)[0-9A-Fa-f]{2}|&#").expect("the pattern is fixed"));

#[derive(Default)]
pub struct Custom {
    fields: Vec<Field>,
    patterns: Vec<Pattern>,
}

struct Pattern {
    regex: Regex,
    /// Matches any text as it is written, if `regex` matches a value inside it.
    sign: Regex,
    is_a_shape: bool,
}

impl Custom {
    pub fn new(fields: &[String], patterns: &[String]) -> Result<Self, Failure> {
        let patterns = (1..).zip(patterns).map(|(n, it)| Pattern::new(n, it));
        Ok(Self {
            fields: fields
                .iter()
                .map(|it| Field::new(it))
                .collect::<Result<_, _>>()?,
            patterns: patterns.collect::<Result<_, _>>()?,
        })
    }

    /// Whether a rule may match `written`, once it is decoded.
    pub(crate) fn may_match(&self, written: &str) -> bool {
        let names = self.fields.iter().map(|it| &it.sign);
        let mut signs = names
            .chain(self.patterns.iter().map(|it| &it.sign))
            .peekable();
        signs.peek().is_some()
            && (signs.any(|it| it.is_match(written)) || NUMERIC_ESCAPE.is_match(written))
    }

    /// Whether `written` may have one of the fields under a name that it does not spell out, as a
    /// line of an access log has `clientip`.
    pub(crate) fn may_name_a_part_of(&self, written: &str) -> bool {
        !self.fields.is_empty() && written.contains([' ', '\t', '|', ',', '{', '<', '='])
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = Rule> {
        let fields = (1..=self.fields.len()).map(Rule::Field);
        fields.chain((1..=self.patterns.len()).map(Rule::Pattern))
    }

    /// The provenance goes wherever the copy does, so it has no pattern that spells out a secret.
    pub(crate) fn recorded(&self, built_in_version: u32) -> RedactionRules {
        let shown = |it: &Pattern| it.is_a_shape.then(|| it.regex.as_str().to_owned());
        RedactionRules {
            built_in_version,
            fields: self.fields.iter().map(|it| it.written.clone()).collect(),
            patterns: self.patterns.iter().map(shown).collect(),
        }
    }

    /// Whether the path of a field may have this name as its last step.
    pub(crate) fn may_end_with(&self, name: &str) -> bool {
        self.fields.iter().any(|it| it.may_end_with(name))
    }

    /// The field that is a value with these names, or that holds it. They go from the inside out.
    pub(crate) fn field_at(&self, path: &[&str]) -> Option<Rule> {
        let number = self.fields.iter().position(|it| it.is_at(path))?;
        Some(Rule::Field(number + 1))
    }

    /// Where a field's name ends in prose.
    pub(super) fn ends_of_names(&self, text: &str) -> impl Iterator<Item = (usize, Rule)> {
        let numbered = (1..).map(Rule::Field).zip(&self.fields);
        numbered.flat_map(|(rule, field)| field.ends_in(text).map(move |end| (end, rule)))
    }

    /// A pattern masks all that it matches, or only its group named `secret`.
    pub(crate) fn matches(&self, text: &str) -> Vec<Match> {
        let mut matches = Vec::new();
        for (number, Pattern { regex, .. }) in (1..).zip(&self.patterns) {
            let broken = Some(with_line_breaks(text)).filter(|it| matches!(it, Cow::Owned(_)));
            let readings = [text].into_iter().chain(broken.as_deref());
            for found in readings.flat_map(|it| regex.captures_iter(it)) {
                let secret = found.name("secret").unwrap_or(found.get_match());
                matches.push((secret.range(), Rule::Pattern(number)));
            }
        }
        matches
    }
}

impl Pattern {
    /// The pattern may be a secret itself, so an error names it only by its number.
    fn new(number: usize, written: &str) -> Result<Self, Failure> {
        let refuse = |problem: &str| {
            invalid_argument(
                "--pattern",
                &format!("number {number} {problem}"),
                "Give a regular expression without look-around or back-references. Put a \
                 backslash before punctuation that stands for itself.",
            )
        };
        let tree = regex_syntax::parse(written).map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or_default();
            refuse(&format!("is not a regular expression: {cause}"))
        })?;
        if tree.properties().minimum_len() == Some(0) {
            return Err(refuse(
                "matches the empty text, and so would match everywhere",
            ));
        }
        let regex = Regex::new(written).map_err(|_| refuse("is too large"))?;
        if regex.capture_names().flatten().any(|it| it != "secret") {
            return Err(refuse("names a group, and not as (?<secret>…)"));
        }
        // In `Winter\d{4}`, most of a password stands before the run.
        let starts_a_word = written.split(['\\', '[']).rev().skip(1).any(|before| {
            let word = before.chars().rev().take_while(|it| it.is_alphanumeric());
            word.count() >= MIN_WORD_CHARACTERS
        });
        let is_a_shape = is_a_shape(&tree) && !starts_a_word;
        let sign = Regex::new(&loosened(&tree)).or_else(|_| Regex::new(""));
        let sign = sign.map_err(|_| refuse("is too large"))?;
        Ok(Self {
            regex,
            sign,
            is_a_shape,
        })
    }
}

/// The pattern with anything in the place of each character that a format may escape, and without
/// the assertions, which depend on where a value starts.
fn loosened(tree: &Hir) -> String {
    const ESCAPED: &str = "\0\t\n\r\u{8}\u{c} \"&'/<=>\\]|";
    const ANYTHING: &str = "(?s:.)*";
    let all = |parts: &[Hir], separator| Vec::from_iter(parts.iter().map(loosened)).join(separator);
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(text) => {
            let text = String::from_utf8_lossy(&text.0);
            let pieces = text.split(|it| ESCAPED.contains(it));
            Vec::from_iter(pieces.map(regex::escape)).join(ANYTHING)
        }
        HirKind::Class(Class::Unicode(class)) => {
            let has = |it: char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(&it))
            };
            match ESCAPED.chars().any(has) {
                true => ANYTHING.to_owned(),
                false => tree.to_string(),
            }
        }
        HirKind::Class(Class::Bytes(_)) => ANYTHING.to_owned(),
        HirKind::Repetition(run) => {
            let most = run.max.map(|it| it.to_string()).unwrap_or_default();
            format!("(?:{}){{{},{most}}}", loosened(&run.sub), run.min)
        }
        HirKind::Capture(group) => loosened(&group.sub),
        HirKind::Concat(parts) => all(parts, ""),
        HirKind::Alternation(parts) => format!("(?:{})", all(parts, "|")),
    }
}

/// Whether all that the pattern matches has a run of characters which the pattern leaves open.
fn is_a_shape(tree: &Hir) -> bool {
    match tree.kind() {
        HirKind::Repetition(run) if run.min > 0 => match run.sub.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().map(|range| range.len()).sum::<usize>() >= MIN_CLASS_SIZE
            }
            _ => is_a_shape(&run.sub),
        },
        HirKind::Capture(group) => is_a_shape(&group.sub),
        HirKind::Concat(parts) => parts.iter().any(is_a_shape),
        HirKind::Alternation(parts) => parts.iter().all(is_a_shape),
        _ => false,
    }
}
