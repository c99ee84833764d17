//! Text that SQL derives from a [`Source`], and what a test of that text implies for the source.
//!
//! For example, `split_part(field(raw, 'user'), '@', 1) = 'root'` is true only where that field
//! holds `root`, and so only where `raw` holds it too, or is disguised.

use livefire_duck::{Expression, Operator, Scalar};
use livefire_logs::FieldName;
use livefire_logs::mapping::Selection;
use livefire_logs::search::is_plain;
use livefire_sql::FunctionClass;
use memchr::memmem::Finder;

use super::{EntityColumn, Literal, Predicate, Shape, Source, TextTest};
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::json_path::{TEXT_FUNCTIONS, leading_keys};

/// A shorter literal is in nearly every event, and so would skip nothing.
const SHORTEST_LITERAL: usize = 3;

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

#[derive(Clone, Debug)]
pub(crate) struct DerivedText {
    source: Source,
    /// Whether the source is the column `raw`.
    is_raw: bool,
    /// If the text is a piece of `raw`, how it was decoded.
    in_raw: Option<Decoding>,
    case: Case,
    /// Whether it is all of the source.
    whole: bool,
    /// Whether it is NULL wherever the source is.
    needs_source: bool,
}

pub(super) fn text_constant(expression: &Expression) -> Option<&str> {
    match &expression.operator {
        Operator::Constant(Scalar::Text(text)) if expression.type_name == "VARCHAR" => Some(text),
        _ => None,
    }
}

fn is_column(expression: &Expression, layout: Layout, columns: &[Column]) -> bool {
    matches!(expression.operator, Operator::Column(at)
        if columns.get(at).is_some_and(|it| it.layout == layout))
}

/// What the arguments of a view's function name, if they are the event's own `raw` and sourcetype.
pub(super) fn selection_of(arguments: &[Expression], columns: &[Column]) -> Option<Selection> {
    let [raw @ .., sourcetype, selection] = arguments else {
        return None;
    };
    let are_its_own = raw.iter().all(|it| is_column(it, Layout::Text, columns))
        && is_column(sourcetype, Layout::Sourcetype, columns);
    Selection::parse(text_constant(selection).filter(|_| are_its_own)?)
}

impl DerivedText {
    pub(crate) fn of(expression: &Expression, columns: &[Column]) -> Option<Self> {
        let of = |operand| Self::of(operand, columns);
        let is_null = |operand: &Expression| operand.operator == Operator::Constant(Scalar::Null);
        match (&expression.operator, expression.operands.as_slice()) {
            (Operator::Column(at), _) => Self::of_column(*at, columns),
            // These two are what `split_part` is made of.
            (Operator::Case, [_, result, other]) if is_null(other) => Some(of(result)?.part()),
            (Operator::Coalesce, [value, other]) if text_constant(other) == Some("") => {
                Some(Self {
                    needs_source: false,
                    ..of(value)?.part()
                })
            }
            // With a wildcard the result is a list, which is not NULL when nothing is found.
            (Operator::Call(name), [document, path])
                if TEXT_FUNCTIONS.contains(&name.as_str()) && expression.type_name == "VARCHAR" =>
            {
                Self::of_json(document, path, columns)
            }
            (Operator::Call(name), arguments @ [_, _, _]) if name == "view_column" => {
                let selection = selection_of(arguments, columns)?;
                matches!(selection, Selection::Column(..))
                    .then(|| Self::all_of(Source::View(selection), None))
            }
            (Operator::Call(name), [raw, field, sourcetype @ ..]) if name == "field" => {
                let name =
                    text_constant(field).filter(|_| is_column(raw, Layout::Text, columns))?;
                let in_raw = (!FieldName::new(name).is_computed()).then_some(Decoding::Logs);
                match sourcetype
                    .iter()
                    .all(|it| is_column(it, Layout::Sourcetype, columns))
                {
                    true => Some(Self::all_of(
                        Source::field(name, !sourcetype.is_empty()),
                        in_raw,
                    )),
                    false => of(raw)?.decoded(in_raw?),
                }
            }
            (Operator::Call(name), []) => {
                let column = EntityColumn::ALL
                    .into_iter()
                    .find(|it| it.function() == name)?;
                Some(Self::all_of(Source::Entity(column), None))
            }
            (Operator::Call(name), [first, ..]) => of(first)?.through(name),
            _ => None,
        }
    }

    fn all_of(source: Source, in_raw: Option<Decoding>) -> Self {
        Self {
            source,
            is_raw: false,
            in_raw,
            case: Case::Kept,
            whole: true,
            needs_source: true,
        }
    }

    pub(super) fn of_column(at: usize, columns: &[Column]) -> Option<Self> {
        let column = columns.get(at).filter(|it| it.type_name == "VARCHAR")?;
        let is_raw = column.layout == Layout::Text;
        Some(Self {
            is_raw,
            ..Self::all_of(Source::Column(at), is_raw.then_some(Decoding::None))
        })
    }

    fn through(self, function: &str) -> Option<Self> {
        let case = match function {
            "lower" | "lcase" if self.case != Case::Other => Case::Lowered,
            "lower" | "lcase" | "upper" | "ucase" => Case::Other,
            _ => return FunctionClass::Slicing.has(function).then(|| self.part()),
        };
        Some(Self { case, ..self })
    }

    /// Describes the value at `path` in `raw`, or in a value that `->` has taken from it.
    fn of_json(document: &Expression, path: &Expression, columns: &[Column]) -> Option<Self> {
        let is_json = document.type_name == "JSON";
        let whole_event = |raw| {
            Some((
                Self::of(raw, columns)?.decoded(Decoding::Json)?,
                Some(vec![]),
            ))
        };
        // The keys so far, if they are all of the way.
        let (outer, keys) = match (&document.operator, document.operands.as_slice()) {
            (Operator::Call(name), [document, path]) if is_json && name == "json_extract" => {
                let outer = Self::of_json(document, path, columns)?;
                let keys = match &outer.source {
                    Source::Member(keys) if outer.whole => Some(keys.to_vec()),
                    _ => None,
                };
                (outer, keys)
            }
            (Operator::Cast, [raw]) if is_json => whole_event(raw)?,
            _ => whole_event(document)?,
        };
        let Some((mut keys, (more, whole))) = keys.zip(leading_keys(text_constant(path)?)) else {
            // Whatever another path finds is a part of what it starts from.
            return Some(outer.part());
        };
        keys.extend(more.into_iter().map(str::to_owned));
        Some(Self {
            whole,
            ..Self::all_of(Source::Member(keys.into()), Some(Decoding::Json))
        })
    }

    fn part(self) -> Self {
        Self {
            whole: false,
            ..self
        }
    }

    /// Describes something that is decoded from this, if this is all of `raw`.
    fn decoded(&self, decoding: Decoding) -> Option<Self> {
        (self.is_raw && self.as_is() == Some(false)).then(|| Self {
            in_raw: Some(decoding),
            ..self.clone().part()
        })
    }

    /// Describes the text that `has_text()` searches in this, where that says anything of `raw`.
    pub(super) fn searched(&self) -> Option<Self> {
        self.decoded(Decoding::Logs)
    }

    /// If this is all of its source, says whether it went through `lower()`.
    pub(super) fn as_is(&self) -> Option<bool> {
        (self.whole && self.case != Case::Other).then_some(self.case == Case::Lowered)
    }

    /// Its source, if it is nothing else.
    pub(crate) fn as_source(&self) -> Option<&Source> {
        (self.as_is() == Some(false)).then_some(&self.source)
    }

    /// Whether its source is the column `raw`.
    pub(crate) fn is_raw(&self) -> bool {
        self.is_raw
    }

    pub(super) fn is_always_known(&self) -> bool {
        self.source.is_always_known()
    }

    /// Gives what is known of a row whose derived text is not NULL.
    pub(super) fn present(&self) -> Predicate {
        match self.source {
            Source::Column(_) => Predicate::ALWAYS,
            _ if !self.needs_source => Predicate::ALWAYS,
            _ => TextTest::new(self.source.clone(), Shape::Anything).into(),
        }
    }

    /// Gives what is known of a row whose derived text holds `literal`, in any case.
    pub(super) fn holding(&self, literal: &str) -> Predicate {
        if self.is_raw {
            return self.raw_holding(literal);
        }
        let runs = literal.split(|character| !is_verbatim(character, Decoding::None));
        let mention = |run: &str| {
            let shape = Shape::Mentions(Finder::new(&run.to_ascii_lowercase()).into_owned().into());
            Predicate::from(TextTest {
                implied: self.raw_holding(run),
                ..TextTest::new(self.source.clone(), shape)
            })
        };
        Predicate::all(runs.filter(|run| !run.is_empty()).map(mention))
    }

    /// The same, of `raw` alone.
    pub(super) fn raw_holding(&self, literal: &str) -> Predicate {
        let Some(decoding) = self.in_raw else {
            return Predicate::ALWAYS;
        };
        // DuckDB writes numbers anew: `1e2` is read as `100.0`.
        let may_be_rewritten = |run: &str| {
            let in_number = |c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | 'e' | 'E');
            decoding == Decoding::Json && run.chars().all(in_number) && run.matches('.').count() < 2
        };
        let runs = literal.split(|character| !is_verbatim(character, decoding));
        let runs = runs.filter(|run| run.len() >= SHORTEST_LITERAL && !may_be_rewritten(run));
        let never_skip = match decoding {
            Decoding::None | Decoding::Logs => RowFlags::DISGUISED,
            // Such a row is kept so that DuckDB fails on it, as it does on Parquet.
            Decoding::Json => RowFlags::DISGUISED | RowFlags::NOT_JSON,
        };
        let held = Predicate::all(runs.map(|run| Predicate::may_hold(run.as_bytes())));
        Predicate::any([held, Predicate::Flagged(never_skip)])
    }

    /// Tests all of the source, which [`Self::as_is`] must allow. `implied` holds for the rows that
    /// have the shape. `word` is a text that a value holds exactly if it has the shape.
    pub(super) fn test(
        &self,
        shape: Shape,
        (lowered, negated): (bool, bool),
        implied: Predicate,
        word: Option<&[u8]>,
    ) -> Predicate {
        let in_any_case = lowered || matches!(shape, Shape::Term(_));
        let test = TextTest {
            lowered,
            ..TextTest::new(self.source.clone(), shape)
        };
        if !self.is_raw {
            let implied = if negated { Predicate::ALWAYS } else { implied };
            return TextTest {
                negated,
                implied,
                ..test
            }
            .into();
        }
        let is_settled =
            |word: &&[u8]| Literal::is_one_word(word) && (word.is_ascii() || !in_any_case);
        let has_shape = match word.filter(is_settled) {
            Some(word) if in_any_case => {
                let disguised = vec![Predicate::Flagged(RowFlags::DISGUISED), test.into()];
                Predicate::Any(vec![
                    Predicate::holds(word, true),
                    Predicate::All(disguised),
                ])
            }
            Some(word) => Predicate::holds(word, false),
            None => Predicate::all([implied, test.into()]),
        };
        match negated {
            true => Predicate::not(Predicate::any([
                Predicate::Flagged(RowFlags::NULL),
                has_shape,
            ])),
            false => has_shape,
        }
    }
}

/// Whether the text that was decoded holds `character` wherever the result does, ASCII case aside.
fn is_verbatim(character: char, decoding: Decoding) -> bool {
    match decoding {
        Decoding::None => character.is_ascii() || is_caseless(character),
        Decoding::Json | Decoding::Logs => is_plain(character),
    }
}

fn is_caseless(character: char) -> bool {
    !character.is_lowercase()
        && character.to_lowercase().eq([character])
        && character.to_uppercase().eq([character])
}
