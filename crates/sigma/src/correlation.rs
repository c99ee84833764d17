//! A correlation rule, with its references resolved. The engine computes it in SQL.

use std::collections::BTreeSet;

use rsigma_parser::{
    ConditionExpr, ConditionOperator, CorrelationCondition, CorrelationRule, CorrelationType,
    WindowMode,
};

/// A window longer than a century is a mistake, and would overflow a time.
const MAX_SECONDS: u64 = 100 * 366 * 24 * 60 * 60;

#[derive(Debug)]
pub struct Correlation {
    /// Its own number, and those of the rules that it draws on, in their order.
    pub rule: usize,
    pub inputs: Vec<usize>,
    /// For each key that it groups by, the field in each input's events.
    pub keys: Vec<Vec<String>>,
    pub seconds: u64,
    pub measure: Measure,
    /// All of them must hold.
    pub thresholds: Vec<Threshold>,
}

/// What is measured over the window that ends at each event.
#[derive(Debug)]
pub enum Measure {
    Events,
    /// The distinct values of these fields.
    Values(Vec<String>),
    Sum(String),
    Mean(String),
    Quantile(String, f64),
    /// How many of the inputs occur.
    Inputs,
    /// Whether the inputs all occur, in their order.
    Sequence,
    Presence(Presence),
}

/// A condition on which inputs occur.
#[derive(Debug)]
pub enum Presence {
    Of(usize),
    All(Vec<Presence>),
    Any(Vec<Presence>),
    Not(Box<Presence>),
}

#[derive(Debug)]
pub struct Threshold {
    /// A comparison as SQL writes it.
    pub operator: &'static str,
    pub value: u64,
}

impl Correlation {
    /// `find` gives the number of the rule with a name or an id. An error says why it cannot run.
    pub(crate) fn new(
        rule: usize,
        written: &CorrelationRule,
        find: &impl Fn(&str) -> Result<usize, String>,
    ) -> Result<Self, String> {
        if written.window != WindowMode::Sliding {
            return Err("only sliding windows are supported".into());
        } else if written.timespan.seconds > MAX_SECONDS {
            return Err("its timespan is longer than a century".into());
        }
        let mut inputs: Vec<usize> =
            (written.rules.iter().map(|it| find(it))).collect::<Result<_, _>>()?;
        let (measure, thresholds) = match &written.condition {
            CorrelationCondition::Extended(_)
                if written.correlation_type != CorrelationType::Temporal =>
            {
                return Err("only `temporal` takes a condition on its rules' names".into());
            }
            CorrelationCondition::Extended(condition) => (
                Measure::Presence(presence(condition, &mut inputs, find)?),
                Vec::new(),
            ),
            CorrelationCondition::Threshold {
                predicates,
                field,
                percentile,
            } => {
                let fields = field.clone().unwrap_or_default();
                let measure = measure(written.correlation_type, fields, *percentile)?;
                let thresholds = match (&measure, predicates.as_slice()) {
                    (Measure::Sequence, _) => Vec::new(),
                    // This is what the parser puts for no condition, which asks for every rule.
                    (Measure::Inputs, [(ConditionOperator::Gte, 1)]) => {
                        vec![threshold(&(ConditionOperator::Gte, inputs.len() as u64))]
                    }
                    _ => predicates.iter().map(threshold).collect(),
                };
                (measure, thresholds)
            }
        };
        if inputs.is_empty() {
            return Err("it names no rules".into());
        } else if BTreeSet::from_iter(&inputs).len() < inputs.len() {
            return Err("it names a rule twice; count that rule with `event_count`".into());
        }
        let field_in = |key: &String, input: usize| {
            let aliases = written.aliases.iter().filter(|it| it.alias == *key);
            let mut names = aliases.flat_map(|it| &it.mapping);
            let alias = names.find(|(reference, _)| find(reference) == Ok(input));
            alias.map_or(key, |(_, field)| field).clone()
        };
        let fields = |key| inputs.iter().map(|&input| field_in(key, input)).collect();
        Ok(Self {
            rule,
            keys: written.group_by.iter().map(fields).collect(),
            inputs,
            seconds: written.timespan.seconds,
            measure,
            thresholds,
        })
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &String> {
        (0..self.inputs.len()).flat_map(|at| self.fields_of(at))
    }

    /// The fields that it reads in the events of the input at this place.
    pub(crate) fn fields_of(&self, at: usize) -> impl Iterator<Item = &String> {
        let measured = match &self.measure {
            Measure::Values(fields) => fields.as_slice(),
            Measure::Sum(field) | Measure::Mean(field) | Measure::Quantile(field, _) => {
                std::slice::from_ref(field)
            }
            _ => &[],
        };
        self.keys.iter().map(move |key| &key[at]).chain(measured)
    }
}

fn measure(
    kind: CorrelationType,
    fields: Vec<String>,
    percentile: Option<u64>,
) -> Result<Measure, String> {
    let field = || (fields.first().cloned()).ok_or("its condition names no `field`");
    Ok(match kind {
        CorrelationType::EventCount => Measure::Events,
        CorrelationType::ValueCount => field().map(|_| Measure::Values(fields.clone()))?,
        CorrelationType::ValueSum => Measure::Sum(field()?),
        CorrelationType::ValueAvg => Measure::Mean(field()?),
        CorrelationType::ValueMedian => Measure::Quantile(field()?, 0.5),
        CorrelationType::ValuePercentile => {
            let percentile = percentile.filter(|it| *it <= 100);
            let percentile =
                percentile.ok_or("its condition needs a `percentile` from 0 to 100")?;
            Measure::Quantile(field()?, percentile as f64 / 100.0)
        }
        CorrelationType::Temporal => Measure::Inputs,
        CorrelationType::TemporalOrdered => Measure::Sequence,
    })
}

fn threshold(&(operator, value): &(ConditionOperator, u64)) -> Threshold {
    let operator = match operator {
        ConditionOperator::Lt => "<",
        ConditionOperator::Lte => "<=",
        ConditionOperator::Gt => ">",
        ConditionOperator::Gte => ">=",
        ConditionOperator::Eq => "=",
        ConditionOperator::Neq => "<>",
    };
    Threshold { operator, value }
}

fn presence(
    condition: &ConditionExpr,
    inputs: &mut Vec<usize>,
    find: &impl Fn(&str) -> Result<usize, String>,
) -> Result<Presence, String> {
    let mut each = |all: &[ConditionExpr]| -> Result<Vec<_>, String> {
        all.iter().map(|it| presence(it, inputs, find)).collect()
    };
    Ok(match condition {
        ConditionExpr::And(all) => Presence::All(each(all)?),
        ConditionExpr::Or(all) => Presence::Any(each(all)?),
        ConditionExpr::Not(inner) => Presence::Not(Box::new(presence(inner, inputs, find)?)),
        ConditionExpr::Identifier(name) => {
            let rule = find(name)?;
            inputs.extend((!inputs.contains(&rule)).then_some(rule));
            Presence::Of(rule)
        }
        ConditionExpr::Selector { .. } => return Err("its condition may name only rules".into()),
    })
}
