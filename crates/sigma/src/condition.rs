//! A rule's detection as one tree of tests, and the fields of an event that it reads.

use std::collections::HashMap;

use livefire_logs::mapping::Routed;
use rsigma_parser::{
    ConditionExpr, Detection, DetectionItem, Detections, FieldSpec, Modifier, Quantifier,
    SigmaValue,
};

use crate::group::Logsource;
use crate::value_test::{Place, Text, ValueTest};

/// A condition may name a selection many times, so a short rule could grow without bound.
const MAX_TESTS: usize = 200_000;

/// The number of a field in [`FieldNames`].
pub(crate) type FieldId = usize;
/// The field that stands for every text of an event.
pub(crate) const KEYWORDS: FieldId = 0;

/// The fields that the rules read.
pub(crate) struct FieldNames {
    names: Vec<String>,
    ids: HashMap<String, FieldId>,
}

impl FieldNames {
    pub(crate) fn new() -> Self {
        let (names, ids) = (vec![String::new()], HashMap::new());
        Self { names, ids }
    }

    fn id(&mut self, name: &str) -> FieldId {
        *self.ids.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }
}

/// An event's fields, each of which is read and folded once.
pub(crate) struct Fields<'e, 'r> {
    routed: &'e Routed<'r>,
    names: &'e FieldNames,
    read: Vec<(FieldId, Vec<Text<'r>>)>,
}

impl<'e, 'r> Fields<'e, 'r> {
    pub(crate) fn new(routed: &'e Routed<'r>, names: &'e FieldNames) -> Self {
        let read = Vec::new();
        Self {
            routed,
            names,
            read,
        }
    }

    fn place(&mut self, field: FieldId) -> usize {
        let known = self.read.iter().position(|(id, _)| *id == field);
        known.unwrap_or_else(|| {
            let values = match field {
                KEYWORDS => self.routed.texts(),
                _ => self.routed.values(&self.names.names[field]),
            };
            self.read
                .push((field, values.into_iter().map(Text::new).collect()));
            self.read.len() - 1
        })
    }

    pub(crate) fn values(&mut self, field: FieldId) -> &[Text<'r>] {
        let at = self.place(field);
        &self.read[at].1
    }
}

pub(crate) enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    AtLeast(usize, Vec<Node>),
    Not(Box<Node>),
    Exists(FieldId),
    /// Some value of the field passes one of the tests.
    Passes(FieldId, Vec<ValueTest>),
    /// The first field has a value of the second in this place.
    Refers(FieldId, Place, FieldId),
}

impl Node {
    pub(crate) fn holds(&self, fields: &mut Fields<'_, '_>) -> bool {
        match self {
            Self::All(nodes) => nodes.iter().all(|it| it.holds(fields)),
            Self::Any(nodes) => nodes.iter().any(|it| it.holds(fields)),
            Self::AtLeast(count, nodes) => {
                nodes.iter().filter(|it| it.holds(fields)).count() >= *count
            }
            Self::Not(node) => !node.holds(fields),
            Self::Exists(field) => !fields.values(*field).is_empty(),
            Self::Passes(field, tests) => {
                let passes = |text| tests.iter().any(|test| test.passes(text));
                fields.values(*field).iter().any(passes)
            }
            Self::Refers(field, place, other) => {
                let (field, other) = (fields.place(*field), fields.place(*other));
                let (texts, values) = (&fields.read[field].1, &fields.read[other].1);
                (texts.iter()).any(|text| {
                    values
                        .iter()
                        .any(|it| place.holds(&text.folded, &it.folded))
                })
            }
        }
    }

    /// Literals of which every matching event holds one, folded, in its field. `None` if there
    /// are no such. Of several choices, this takes the one that the fewest events should hold.
    pub(crate) fn literals(&self) -> Option<Vec<(FieldId, &str)>> {
        let cost = |literals: &Vec<(FieldId, &str)>| -> usize {
            let of_one = |(_, literal): &(_, &str)| 1_000_000 / literal.len().min(16).pow(3);
            literals.iter().map(of_one).sum()
        };
        match self {
            Self::All(nodes) => nodes.iter().filter_map(Self::literals).min_by_key(cost),
            Self::Any(nodes) | Self::AtLeast(1.., nodes) => {
                let each: Option<Vec<_>> = nodes.iter().map(Self::literals).collect();
                Some(each?.concat())
            }
            Self::Passes(field, tests) => {
                let literals = tests.iter().map(|test| test.literal.as_str());
                literals
                    .map(|it| (!it.is_empty()).then_some((*field, it)))
                    .collect()
            }
            _ => None,
        }
    }
}

/// Compiles one rule's detection. An error is the reason why the rule cannot run.
pub(crate) fn compile(
    detections: &Detections,
    logsource: &Logsource,
    names: &mut FieldNames,
) -> Result<Node, String> {
    if detections.timeframe.is_some() {
        return Err("`timeframe` is of Sigma 1; write a correlation".into());
    }
    let mut compiler = Compiler {
        detections,
        logsource,
        names,
        tests: 0,
    };
    let conditions = detections
        .conditions
        .iter()
        .map(|it| compiler.condition(it));
    conditions.collect::<Result<_, _>>().map(Node::Any)
}

struct Compiler<'a> {
    detections: &'a Detections,
    logsource: &'a Logsource,
    names: &'a mut FieldNames,
    tests: usize,
}

impl Compiler<'_> {
    fn condition(&mut self, condition: &ConditionExpr) -> Result<Node, String> {
        let named = &self.detections.named;
        let mut each = |all: &[ConditionExpr]| -> Result<Vec<Node>, String> {
            all.iter().map(|it| self.condition(it)).collect()
        };
        Ok(match condition {
            ConditionExpr::And(all) => Node::All(each(all)?),
            ConditionExpr::Or(all) => Node::Any(each(all)?),
            ConditionExpr::Not(inner) => Node::Not(Box::new(self.condition(inner)?)),
            ConditionExpr::Identifier(name) => {
                let missing = || format!("its condition names `{name}`, which it does not define");
                self.detection(named.get(name).ok_or_else(missing)?)?
            }
            ConditionExpr::Selector {
                quantifier,
                pattern,
            } => {
                let mut names =
                    Vec::from_iter(named.keys().filter(|it| pattern.matches_detection_name(it)));
                names.sort_unstable();
                if names.is_empty() {
                    return Err(format!(
                        "its condition names `{pattern}`, which fits no selection"
                    ));
                }
                let nodes = names.into_iter().map(|name| self.detection(&named[name]));
                let nodes = nodes.collect::<Result<_, _>>()?;
                match quantifier {
                    Quantifier::Any => Node::Any(nodes),
                    Quantifier::All => Node::All(nodes),
                    Quantifier::Count(count) => Node::AtLeast(*count as usize, nodes),
                }
            }
        })
    }

    fn detection(&mut self, detection: &Detection) -> Result<Node, String> {
        match detection {
            Detection::AllOf(items) if items.is_empty() => Err("a selection is empty".into()),
            Detection::AllOf(items) => {
                let items = items.iter().map(|item| self.item(item));
                items.collect::<Result<_, _>>().map(Node::All)
            }
            Detection::AnyOf(all) => {
                let all = all.iter().map(|it| self.detection(it));
                all.collect::<Result<_, _>>().map(Node::Any)
            }
            Detection::Keywords(values) if values.contains(&SigmaValue::Null) => {
                Err("a selection is empty".into())
            }
            Detection::Keywords(values) => self.item(&DetectionItem {
                field: FieldSpec::new(None, Vec::new()),
                values: values.clone(),
            }),
            _ => Err("matching inside an array's elements is not supported".into()),
        }
    }

    fn field(&mut self, name: &str) -> Result<FieldId, String> {
        if name == "<<" {
            return Err("YAML's merge key `<<` is not supported".into());
        }
        self.logsource
            .check_field(name)
            .map(|()| self.names.id(name))
    }

    fn item(&mut self, item: &DetectionItem) -> Result<Node, String> {
        use Modifier::{Day, Hour, Minute, Month, Week, Year};
        let FieldSpec { name, modifiers } = &item.field;
        let has = |modifier| modifiers.contains(&modifier);
        self.tests += item.values.len() + 1;
        if self.tests > MAX_TESTS {
            return Err(format!("it has more than {MAX_TESTS} values"));
        } else if has(Modifier::Expand) {
            return Err("it has a placeholder; put your own values in its place".into());
        } else if [Minute, Hour, Day, Week, Month, Year].into_iter().any(has) {
            return Err("the modifiers for parts of a time are not supported".into());
        } else if item.values.is_empty() {
            return Err("a list of values is empty".into());
        }
        let (field, place) = match name {
            Some(name) => (
                self.field(name)?,
                Place::of(modifiers).unwrap_or(Place::Whole),
            ),
            None => (KEYWORDS, Place::of(modifiers).unwrap_or(Place::Anywhere)),
        };
        let (mut nodes, mut alternatives) = (Vec::new(), Vec::new());
        for value in &item.values {
            let absent = || Node::Not(Box::new(Node::Exists(field)));
            match value {
                SigmaValue::Null => nodes.push(absent()),
                _ if has(Modifier::Exists) => nodes.push(match value.to_string().as_str() {
                    "true" | "yes" => Node::Exists(field),
                    "false" | "no" => absent(),
                    _ => return Err("`exists` takes true or false".into()),
                }),
                _ if has(Modifier::FieldRef) => {
                    nodes.push(Node::Refers(field, place, self.field(&value.to_string())?));
                }
                _ if has(Modifier::All) => {
                    nodes.push(Node::Passes(field, ValueTest::of(value, modifiers, place)?))
                }
                _ => alternatives.extend(ValueTest::of(value, modifiers, place)?),
            }
        }
        nodes.extend((!alternatives.is_empty()).then_some(Node::Passes(field, alternatives)));
        let node = if has(Modifier::All) {
            Node::All(nodes)
        } else {
            Node::Any(nodes)
        };
        Ok(match has(Modifier::Neq) {
            true => Node::All(vec![Node::Exists(field), Node::Not(Box::new(node))]),
            false => node,
        })
    }
}
