//! Text that SQL takes from a column, and what that text says about the column.

use livefire_duck::{Expression, Operator, Scalar};

use super::Predicate;
use crate::format::manifest::{Column, Layout};
use crate::format::tokens::JsonPath;
use crate::format::traits::{Traits, is_plain};
use crate::json_path::{TEXT_FUNCTIONS, leading_keys};

/// Each returns NULL, or parts of its first argument.
const SLICING_FUNCTIONS: [&str; 18] = [
    "array_extract",
    "left",
    "list_element",
    "list_extract",
    "ltrim",
    "parse_filename",
    "regexp_extract",
    "right",
    "rtrim",
    "split",
    "split_part",
    "str_split",
    "string_split",
    "string_to_array",
    "struct_extract",
    "substr",
    "substring",
    "trim",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Decoding {
    None,
    /// By DuckDB's JSON functions.
    Json,
    /// By `has_text()`.
    Search,
    /// By `field()`.
    Field,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    Kept,
    Lowered,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) column: usize,
    is_raw: bool,
    decoding: Decoding,
    case: Case,
    /// Whether it is all of the column, member or field.
    whole: bool,
    /// It is NULL unless `raw` has this member; with `true`, it is read from that very member.
    member: Option<(JsonPath, bool)>,
}

pub(super) fn text_constant(expression: &Expression) -> Option<&str> {
    match &expression.operator {
        Operator::Constant(Scalar::Text(text)) if expression.type_name == "VARCHAR" => Some(text),
        _ => None,
    }
}

impl Reading {
    pub(super) fn of(expression: &Expression, columns: &[Column]) -> Option<Self> {
        let name = match &expression.operator {
            Operator::Column(at) => return Self::of_column(*at, columns),
            Operator::Call(name) => name.as_str(),
            _ => return None,
        };
        let (first, others) = expression.operands.split_first()?;
        let inner = Self::of(first, columns)?;
        let constant = others.first().and_then(text_constant);
        match name {
            "lower" | "lcase" if inner.case != Case::Other => Some(inner.in_case(Case::Lowered)),
            "lower" | "lcase" | "upper" | "ucase" => Some(inner.in_case(Case::Other)),
            _ if SLICING_FUNCTIONS.contains(&name) => Some(Self {
                whole: false,
                ..inner
            }),
            _ if !inner.is_raw || inner.as_is() != Some(false) => None,
            // With a wildcard the result is a list, which is not NULL when nothing is found.
            _ if TEXT_FUNCTIONS.contains(&name) && expression.type_name == "VARCHAR" => {
                Some(Self {
                    decoding: Decoding::Json,
                    member: member(constant?),
                    ..inner
                })
            }
            "field" if !is_computed_field(constant?) => Some(Self {
                decoding: Decoding::Field,
                ..inner
            }),
            _ => None,
        }
    }

    fn of_column(at: usize, columns: &[Column]) -> Option<Self> {
        let column = columns.get(at)?;
        (column.type_name == "VARCHAR").then_some(Self {
            column: at,
            is_raw: column.layout == Layout::Text,
            decoding: Decoding::None,
            case: Case::Kept,
            whole: true,
            member: None,
        })
    }

    fn in_case(self, case: Case) -> Self {
        Self { case, ..self }
    }

    /// The reading that `has_text()` searches.
    pub(super) fn searched(self) -> Option<Self> {
        (self.is_raw && self.as_is() == Some(false)).then_some(Self {
            decoding: Decoding::Search,
            ..self
        })
    }

    /// `Some` if this is the column itself, and `true` if after `lower()`.
    pub(super) fn as_is(&self) -> Option<bool> {
        let is_column = self.whole && self.decoding == Decoding::None && self.case != Case::Other;
        is_column.then_some(self.case == Case::Lowered)
    }

    /// What is known of a row whose reading is not NULL.
    pub(super) fn present(&self) -> Predicate {
        self.member
            .map_or(Predicate::ALWAYS, |(path, _)| Predicate::Member {
                token: path.present(),
                doubts: Traits::NOT_JSON,
            })
    }

    /// What is known of a row whose reading holds `literal`, in any case.
    pub(super) fn holding(&self, literal: &str) -> Predicate {
        // DuckDB writes numbers anew: `1e2` is read as `100.0`.
        let may_be_rewritten = |run: &str| {
            let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | 'e' | 'E');
            self.decoding == Decoding::Json
                && run.chars().all(in_number)
                && run.matches('.').count() < 2
        };
        let runs = literal.split(|character| !self.is_verbatim(character));
        let runs = runs.filter(|run| !may_be_rewritten(run));
        Predicate::all(runs.map(|run| Predicate::mentions(self.column, run, self.doubts())))
    }

    /// What is known of a row whose reading is `value`, in any case.
    pub(super) fn equal_to(&self, value: &str) -> Predicate {
        let digits = value.strip_prefix('-').unwrap_or(value);
        let is_integer = self.whole
            && value != "-0"
            && (1..=18).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        let mention = if is_integer {
            Predicate::mentions(self.column, value, self.doubts())
        } else {
            self.holding(value)
        };
        let has_token = is_integer
            || (value.is_ascii()
                && !value.starts_with(['{', '['])
                && value.parse::<f64>().is_err());
        match self.member {
            Some((path, true)) if self.whole && has_token => {
                let (token, doubts) = (path.holding(value), self.doubts());
                Predicate::all([Predicate::Member { token, doubts }, mention])
            }
            _ => mention,
        }
    }

    /// Whether the column holds `character` wherever the reading does, ASCII case aside.
    fn is_verbatim(&self, character: char) -> bool {
        match self.decoding {
            Decoding::None => character.is_ascii() || is_caseless(character),
            Decoding::Json | Decoding::Search => is_plain(character),
            Decoding::Field => is_plain(character) && character != ' ',
        }
    }

    fn doubts(&self) -> Traits {
        match self.decoding {
            Decoding::None | Decoding::Search => Traits::DISGUISED,
            // Such a row is kept so that DuckDB fails on it, as it does on the plain path.
            Decoding::Json => Traits::DISGUISED | Traits::NOT_JSON,
            Decoding::Field => Traits::DISGUISED | Traits::BYTE_ESCAPES,
        }
    }
}

fn is_caseless(character: char) -> bool {
    !character.is_lowercase()
        && character.to_lowercase().eq([character])
        && character.to_uppercase().eq([character])
}

/// `field()` works syslog's facility and severity out from a number.
fn is_computed_field(name: &str) -> bool {
    name.contains("facility") || name.contains("severity")
}

fn member(path: &str) -> Option<(JsonPath, bool)> {
    let (keys, is_all) = leading_keys(path)?;
    let path = keys.into_iter().fold(JsonPath::default(), JsonPath::child);
    Some((path, is_all))
}
