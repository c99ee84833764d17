//! Translates DuckDB's bound filter into a predicate.

mod text;

use std::collections::BTreeSet;

use livefire_duck::{Comparison, Expression, Operator, Scalar};
use livefire_logs::mapping::Selection;
use livefire_logs::search::spellings_of;

use self::text::one_of_texts;
use super::derived_text::{DerivedText, selection_of, text_constant};
use super::{Predicate, Shape, Source, TextTest};
use crate::format::manifest::{Column, Layout};

const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(crate) struct Translation {
    pub(crate) predicate: Predicate,
    /// Whether the predicate holds only where the filter is true.
    pub(crate) is_exact: bool,
}

impl Translation {
    fn exact(predicate: Predicate) -> Self {
        Self {
            predicate,
            is_exact: true,
        }
    }

    /// `predicate` is a test of all of `derived`.
    fn of_whole(derived: &DerivedText, predicate: Predicate) -> Self {
        Self {
            predicate,
            is_exact: derived.is_always_known(),
        }
    }

    fn loose(predicate: Predicate) -> Self {
        Self {
            predicate,
            is_exact: false,
        }
    }
}

pub(crate) fn translate(filter: &Expression, columns: &[Column]) -> Translation {
    Translator { columns }.filter(filter, false)
}

/// The predicate of `event_address IN (…)`.
pub(crate) fn has_address(addresses: &BTreeSet<String>, columns: &[Column]) -> Option<Predicate> {
    let addresses = Vec::from_iter(addresses.iter().map(String::as_str));
    let column = text_column("event_address", columns)?;
    Some(one_of_texts(&column, &addresses, false)?.predicate)
}

/// The predicate of `has_text(raw, …) OR …`.
pub(crate) fn holds_any(values: &[&str], columns: &[Column]) -> Option<Predicate> {
    let raw = text_column("raw", columns)?.searched()?;
    let spellings = values.iter().flat_map(|it| spellings_of(it));
    Some(Predicate::any(spellings.map(|it| raw.holding(&it))))
}

fn text_column(name: &str, columns: &[Column]) -> Option<DerivedText> {
    DerivedText::of_column(Column::text_named(columns, name)?, columns)
}

/// The column in `view_column(…)::BIGINT`, if it is one of numbers, for which that cannot fail.
pub(crate) fn view_number(expression: &Expression, columns: &[Column]) -> Option<Source> {
    let (Operator::Cast, [text], "BIGINT") = (
        &expression.operator,
        expression.operands.as_slice(),
        expression.type_name.as_str(),
    ) else {
        return None;
    };
    let source = DerivedText::of(text, columns)?.as_source()?.clone();
    matches!(source, Source::View(Selection::Column(_, it)) if it.is_number()).then_some(source)
}

struct Translator<'a> {
    columns: &'a [Column],
}

impl Translator<'_> {
    /// With `negated`, describes the rows on which `filter` is false; never those where it is NULL.
    fn filter(&self, filter: &Expression, negated: bool) -> Translation {
        let operands = filter.operands.as_slice();
        let translation = match (&filter.operator, operands) {
            (Operator::Not, [inner]) => Some(self.filter(inner, !negated)),
            (Operator::And, _) => Some(self.connect(operands, negated, !negated)),
            (Operator::Or, _) => Some(self.connect(operands, negated, negated)),
            // A test that we can translate fails on NULL, so here it passes for one of the values.
            (
                Operator::Compare(_) | Operator::In | Operator::NotIn | Operator::Call(_),
                [first, others @ ..],
            ) if first.operator == Operator::Coalesce
                && first.operands.iter().all(|it| text_constant(it).is_none()) =>
            {
                let of_value = |value: &Expression| {
                    let operands = [value].into_iter().chain(others).cloned().collect();
                    let (operator, type_name) = (filter.operator.clone(), filter.type_name.clone());
                    self.filter(
                        &Expression {
                            operator,
                            type_name,
                            operands,
                        },
                        negated,
                    )
                    .predicate
                };
                Some(Translation::loose(Predicate::any(
                    first.operands.iter().map(of_value),
                )))
            }
            (Operator::IsNotNull, [value]) => self.is_null(value, negated),
            (Operator::IsNull, [value]) => self.is_null(value, !negated),
            (Operator::Compare(comparison), [left, right]) => {
                let comparison = if negated {
                    opposite(*comparison)
                } else {
                    *comparison
                };
                Some(if matches!(left.operator, Operator::Constant(_)) {
                    self.compare(right, mirrored(comparison), left)
                } else {
                    self.compare(left, comparison, right)
                })
            }
            (Operator::Between, [value, low, high]) if !negated => {
                let low = self.compare(value, Comparison::GreaterOrEqual, low);
                let high = self.compare(value, Comparison::LessOrEqual, high);
                let both = Predicate::all([low.predicate, high.predicate]);
                Some(Translation::loose(both))
            }
            (Operator::In, [value, list @ ..]) => Some(self.one_of(value, list, negated)),
            (Operator::NotIn, [value, list @ ..]) => Some(self.one_of(value, list, !negated)),
            (Operator::Call(name), arguments) if name.starts_with("view_") && !negated => {
                self.view_test(name, arguments)
            }
            (Operator::Call(name), [value, arguments @ ..]) => {
                self.search(name, value, arguments, negated)
            }
            _ => None,
        };
        translation.unwrap_or(Translation::loose(Predicate::ALWAYS))
    }

    fn connect(&self, operands: &[Expression], negated: bool, needs_all: bool) -> Translation {
        let members: Vec<_> = operands
            .iter()
            .map(|one| self.filter(one, negated))
            .collect();
        let is_exact = members.iter().all(|member| member.is_exact);
        let predicates = members.into_iter().map(|member| member.predicate);
        let predicate = if needs_all {
            Predicate::all(predicates)
        } else {
            Predicate::any(predicates)
        };
        Translation {
            predicate,
            is_exact,
        }
    }

    fn view_test(&self, function: &str, arguments: &[Expression]) -> Option<Translation> {
        let first = DerivedText::of(arguments.first()?, self.columns)?;
        let first = first
            .as_source()
            .filter(|it| matches!(it, Source::Column(_)))?
            .clone();
        let test = match (
            function,
            arguments.len(),
            selection_of(arguments, self.columns),
        ) {
            ("view_reads", 2, Some(view)) => TextTest::new(first, Shape::Feeds(view)),
            ("view_computes_entities", 1, _) => TextTest::new(first, Shape::ComputesEntities),
            ("view_has", 3, Some(view @ Selection::View(_))) => {
                TextTest::new(Source::View(view), Shape::Anything)
            }
            _ => return None,
        };
        Some(Translation::exact(test.into()))
    }

    /// Translates `IS NULL` or, without `is_wanted`, `IS NOT NULL`.
    fn is_null(&self, value: &Expression, is_wanted: bool) -> Option<Translation> {
        let derived = DerivedText::of(value, self.columns);
        let source = derived.as_ref().and_then(DerivedText::as_source).cloned();
        let source = source.or_else(|| view_number(value, self.columns));
        let Some(source) =
            source.filter(|it| it.is_always_known() && !matches!(it, Source::Column(_)))
        else {
            return (!is_wanted).then(|| self.present(value));
        };
        let present = TextTest::new(source, Shape::Anything).into();
        Some(Translation::exact(match is_wanted {
            true => Predicate::not(present),
            false => present,
        }))
    }

    /// Translates a test of which all that is known is that it is NULL when `value` is.
    fn present(&self, value: &Expression) -> Translation {
        if let (Operator::Cast, [inner]) = (&value.operator, value.operands.as_slice()) {
            return self.present(inner);
        }
        let derived = DerivedText::of(value, self.columns);
        Translation::loose(derived.map_or(Predicate::ALWAYS, |derived| derived.present()))
    }

    fn compare(&self, value: &Expression, how: Comparison, other: &Expression) -> Translation {
        let list = std::slice::from_ref(other);
        let bounds = || {
            let bound = integer_constant(other, &value.type_name)?;
            Some(match how {
                Comparison::Less => (i64::MIN, bound.checked_sub(1)?),
                Comparison::LessOrEqual => (i64::MIN, bound),
                Comparison::Greater => (bound.checked_add(1)?, i64::MAX),
                _ => (bound, i64::MAX),
            })
        };
        if let Some(found) = self.position(value, how, other) {
            return found;
        }
        match how {
            Comparison::Equal => self.one_of(value, list, false),
            Comparison::NotEqual => self.one_of(value, list, true),
            _ => bounds()
                .and_then(|range| self.within(value, vec![range]))
                .unwrap_or_else(|| self.present(value)),
        }
    }

    /// Translates `instr(text, 'x') > 0` and its like, which mean `contains`.
    fn position(
        &self,
        value: &Expression,
        how: Comparison,
        other: &Expression,
    ) -> Option<Translation> {
        let (Operator::Call(name), [text, sought @ ..]) =
            (&value.operator, value.operands.as_slice())
        else {
            return None;
        };
        let is_position = matches!(name.as_str(), "instr" | "strpos" | "position");
        let negated = match (
            how,
            integer_constant(other, "BIGINT").filter(|_| is_position)?,
        ) {
            (Comparison::Greater | Comparison::NotEqual, 0) | (Comparison::GreaterOrEqual, 1) => {
                false
            }
            (Comparison::Equal, 0) => true,
            _ => return None,
        };
        self.search("contains", text, sought, negated)
    }

    fn one_of(&self, value: &Expression, list: &[Expression], negated: bool) -> Translation {
        let integers = || {
            let integer = |item| integer_constant(item, &value.type_name);
            let mut integers: Vec<_> = list.iter().map(integer).collect::<Option<_>>()?;
            integers.sort_unstable();
            let ranges = integers.into_iter().map(|integer| (integer, integer));
            self.within(value, ranges.collect()).filter(|_| !negated)
        };
        let texts = || {
            let texts: Vec<_> = list.iter().map(text_constant).collect::<Option<_>>()?;
            let derived = DerivedText::of(value, self.columns)?;
            one_of_texts(&derived, &texts, negated)
        };
        integers()
            .or_else(texts)
            .unwrap_or_else(|| self.present(value))
    }

    /// Translates a test that `value` is in one of `ranges`, which ascend.
    fn within(&self, value: &Expression, ranges: Vec<(i64, i64)>) -> Option<Translation> {
        let column_of = |expression: &Expression| match expression.operator {
            Operator::Column(at) => Some((Source::Column(at), self.columns.get(at)?)),
            _ => None,
        };
        if let Some(source) = view_number(value, self.columns) {
            return Some(Translation::exact(Predicate::Within { source, ranges }));
        }
        if let Some((source, declared)) = column_of(value) {
            let exact = Translation::exact(Predicate::Within { source, ranges });
            return declared.is_ordered_integer().then_some(exact);
        }
        let [operand] = value.operands.as_slice() else {
            return None;
        };
        let (source, declared) = column_of(operand)?;
        let is_instant =
            declared.is_ordered_integer() && declared.type_name.starts_with("TIMESTAMP");
        match &value.operator {
            // The time zone is locked to UTC.
            Operator::Cast if is_instant && value.type_name == "DATE" => {
                let start = |day: i64| day.saturating_mul(MICROS_PER_DAY);
                let end = |day| start(day).saturating_add(MICROS_PER_DAY - 1);
                let days = ranges.into_iter();
                let ranges = days
                    .map(|(first, last)| (start(first), end(last)))
                    .collect();
                Some(Translation::loose(Predicate::Within { source, ranges }))
            }
            Operator::Call(name)
                if matches!(name.as_str(), "length" | "len" | "strlen" | "octet_length")
                    && matches!(declared.layout, Layout::Text | Layout::Dictionary) =>
            {
                let least = usize::try_from(ranges.first()?.0).ok()?;
                Some(Translation::loose(Predicate::Long(least)))
            }
            _ => None,
        }
    }
}

/// The integer that stores a constant of this type.
fn integer_constant(expression: &Expression, type_name: &str) -> Option<i64> {
    if expression.type_name != type_name {
        return None;
    }
    match expression.operator {
        Operator::Constant(Scalar::Integer(value)) => value.try_into().ok(),
        Operator::Constant(Scalar::Date(days)) => Some(days.into()),
        Operator::Constant(Scalar::Timestamp { ticks, .. }) => Some(ticks),
        _ => None,
    }
}

fn opposite(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal => Comparison::NotEqual,
        Comparison::NotEqual => Comparison::Equal,
        Comparison::Less => Comparison::GreaterOrEqual,
        Comparison::LessOrEqual => Comparison::Greater,
        Comparison::Greater => Comparison::LessOrEqual,
        Comparison::GreaterOrEqual => Comparison::Less,
    }
}

/// The comparison with its sides swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Equal | Comparison::NotEqual => comparison,
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
    }
}
