//! Text that SQL derives from a column, and what a test of that text implies for the column.
//!
//! For example, `lower(field(raw, 'user')) = 'root'` is true only where `raw` holds `root` in some
//! case, or is disguised.

use livefire_duck::{Expression, Operator, Scalar};
use livefire_logs::mapping::Selection;
use livefire_logs::search::is_plain;
use livefire_logs::{FieldName, may_be_in_ipv6};
use livefire_sql::FunctionClass;

use super::{Predicate, views};
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::format::tokens::JsonPath;
use crate::json_path::{TEXT_FUNCTIONS, leading_keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Decoding {
    None,
    /// DuckDB's JSON functions decoded it.
    Json,
    /// `field()` or `has_text()` decoded it.
    Logs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    Kept,
    Lowered,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DerivedText {
    pub(super) column: usize,
    is_raw: bool,
    decoding: Decoding,
    case: Case,
    /// Whether it is all of the column, member or field.
    whole: bool,
    /// It is NULL unless `raw` has this member; with `true`, it is read from that very member.
    member: Option<(JsonPath, bool)>,
    /// It is this column of a view, and the column with this number is the sourcetype.
    in_view: Option<(Selection, usize)>,
}

pub(super) fn text_constant(expression: &Expression) -> Option<&str> {
    match &expression.operator {
        Operator::Constant(Scalar::Text(text)) if expression.type_name == "VARCHAR" => Some(text),
        _ => None,
    }
}

/// What the last two arguments of a view's function name, with the number of the first's column.
pub(super) fn in_view(
    sourcetype: &Expression,
    selection: &Expression,
    columns: &[Column],
) -> Option<(Selection, usize)> {
    let sourcetype = DerivedText::of(sourcetype, columns).filter(|it| it.as_is() == Some(false))?;
    let selection = Selection::parse(text_constant(selection)?)?;
    Some((selection, sourcetype.column))
}

impl DerivedText {
    pub(super) fn of(expression: &Expression, columns: &[Column]) -> Option<Self> {
        let of = |operand| Self::of(operand, columns);
        let is_null = |operand: &Expression| operand.operator == Operator::Constant(Scalar::Null);
        match (&expression.operator, expression.operands.as_slice()) {
            (Operator::Column(at), _) => Self::of_column(*at, columns),
            // These two are what `split_part` is made of.
            (Operator::Case, [_, result, other]) if is_null(other) => Some(of(result)?.part()),
            (Operator::Coalesce, [value, other]) if text_constant(other) == Some("") => {
                let member = None;
                Some(Self {
                    member,
                    ..of(value)?.part()
                })
            }
            // With a wildcard the result is a list, which is not NULL when nothing is found.
            (Operator::Call(name), [document, path])
                if TEXT_FUNCTIONS.contains(&name.as_str()) && expression.type_name == "VARCHAR" =>
            {
                Self::of_json(document, path, columns)
            }
            (Operator::Call(name), [raw, sourcetype, selection]) if name == "view_column" => {
                let in_view = Some(in_view(sourcetype, selection, columns)?);
                Some(Self {
                    in_view,
                    ..of(raw)?.decoded(Decoding::Logs)?.part()
                })
            }
            (Operator::Call(name), [first, others @ ..]) => of(first)?.through(name, others),
            _ => None,
        }
    }

    fn through(self, function: &str, arguments: &[Expression]) -> Option<Self> {
        match function {
            "lower" | "lcase" if self.case != Case::Other => Some(self.in_case(Case::Lowered)),
            "lower" | "lcase" | "upper" | "ucase" => Some(self.in_case(Case::Other)),
            "field" if !FieldName::new(text_constant(arguments.first()?)?).is_computed() => {
                self.decoded(Decoding::Logs)
            }
            _ => FunctionClass::Slicing.has(function).then_some(self.part()),
        }
    }

    /// Describes the value at `path` in `raw`, or in a value that `->` has taken from it.
    fn of_json(document: &Expression, path: &Expression, columns: &[Column]) -> Option<Self> {
        let is_json = document.type_name == "JSON";
        let whole_event = |raw| {
            let member = Some((JsonPath::default(), true));
            Some(Self {
                member,
                ..Self::of(raw, columns)?.decoded(Decoding::Json)?
            })
        };
        let outer = match (&document.operator, document.operands.as_slice()) {
            (Operator::Call(name), [document, path]) if is_json && name == "json_extract" => {
                Self::of_json(document, path, columns)?
            }
            (Operator::Cast, [raw]) if is_json => whole_event(raw)?,
            _ => whole_event(document)?,
        };
        let member = match (outer.member, leading_keys(text_constant(path)?)) {
            (Some((start, true)), Some((keys, is_all))) => {
                Some((keys.into_iter().fold(start, JsonPath::child), is_all))
            }
            (Some((start, _)), _) if start != JsonPath::default() => Some((start, false)),
            _ => None,
        };
        Some(Self { member, ..outer })
    }

    fn part(self) -> Self {
        Self {
            whole: false,
            ..self
        }
    }

    fn decoded(self, decoding: Decoding) -> Option<Self> {
        (self.is_raw && self.as_is() == Some(false)).then_some(Self { decoding, ..self })
    }

    pub(super) fn of_column(at: usize, columns: &[Column]) -> Option<Self> {
        let column = columns.get(at)?;
        (column.type_name == "VARCHAR").then_some(Self {
            column: at,
            is_raw: column.layout == Layout::Text,
            decoding: Decoding::None,
            case: Case::Kept,
            whole: true,
            member: None,
            in_view: None,
        })
    }

    fn in_case(self, case: Case) -> Self {
        Self { case, ..self }
    }

    /// Describes the text that `has_text()` searches, if that is all of `raw`.
    pub(super) fn searched(self) -> Option<Self> {
        self.decoded(Decoding::Logs)
    }

    /// If this is the whole column, undecoded, says whether it went through `lower()`.
    pub(super) fn as_is(&self) -> Option<bool> {
        let is_column = self.whole && self.decoding == Decoding::None && self.case != Case::Other;
        is_column.then_some(self.case == Case::Lowered)
    }

    /// Gives what is known of a row whose derived text is not NULL.
    pub(super) fn present(&self) -> Predicate {
        self.member
            .map_or(Predicate::ALWAYS, |(path, _)| Predicate::Member {
                token: path.present(),
                never_skip: RowFlags::NOT_JSON,
            })
    }

    /// Gives what is known of a row whose derived text holds `literal`, in any case.
    pub(super) fn holding(&self, literal: &str) -> Predicate {
        if (self.in_view).is_some_and(|(it, _)| it.has_addresses() && may_be_in_ipv6(literal)) {
            return Predicate::ALWAYS;
        }
        // DuckDB writes numbers anew: `1e2` is read as `100.0`.
        let may_be_rewritten = |run: &str| {
            let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | 'e' | 'E');
            self.decoding == Decoding::Json
                && run.chars().all(in_number)
                && run.matches('.').count() < 2
        };
        let runs = literal.split(|character| !self.is_verbatim(character));
        let runs = runs.filter(|run| !may_be_rewritten(run));
        let held = runs.map(|run| Predicate::mentions(self.column, run, self.never_skip()));
        let computed = (self.in_view)
            .map(|(selection, column)| views::of_sourcetypes(column, selection.computed_in()));
        Predicate::any(computed.into_iter().chain([Predicate::all(held)]))
    }

    /// Gives what is known of a row whose derived text is `value`, in any case.
    pub(super) fn equal_to(&self, value: &str) -> Predicate {
        let digits = value.strip_prefix('-').unwrap_or(value);
        let is_integer = self.whole
            && value != "-0"
            && (1..=18).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        let mention = if is_integer {
            Predicate::mentions(self.column, value, self.never_skip())
        } else {
            self.holding(value)
        };
        let has_token = is_integer
            || (value.is_ascii()
                && !value.starts_with(['{', '['])
                && value.parse::<f64>().is_err());
        match self.member {
            Some((path, true)) if self.whole && has_token => {
                let (token, never_skip) = (path.holding(value), self.never_skip());
                Predicate::all([Predicate::Member { token, never_skip }, mention])
            }
            _ => mention,
        }
    }

    /// Whether the column holds `character` wherever the derived text does, ASCII case aside.
    fn is_verbatim(&self, character: char) -> bool {
        match self.decoding {
            Decoding::None => character.is_ascii() || is_caseless(character),
            Decoding::Json | Decoding::Logs => is_plain(character),
        }
    }

    fn never_skip(&self) -> RowFlags {
        match self.decoding {
            Decoding::None | Decoding::Logs => RowFlags::DISGUISED,
            // Such a row is kept so that DuckDB fails on it, as it does on Parquet.
            Decoding::Json => RowFlags::DISGUISED | RowFlags::NOT_JSON,
        }
    }
}

fn is_caseless(character: char) -> bool {
    !character.is_lowercase()
        && character.to_lowercase().eq([character])
        && character.to_uppercase().eq([character])
}
