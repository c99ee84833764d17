//! Column lineage: whether a result's column holds anything from the dataset, and which of the
//! statement's own literals can show in it.
//!
//! In `SELECT 'ssh' AS a, 'user ' || field(raw, 'name') AS b FROM events WHERE host = 'x'`, `a` holds
//! nothing from the dataset. `b` does, and can also show `user `. Neither `name` nor `x` can show.
//!
//! Names are resolved without binding. A name in doubt stands for every column that it could be.
//! The walk recurses, so it needs a large stack.

mod relations;
mod values;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Call, Expr, Query};
use relations::Scope;

/// A column with more literal text than this counts as wholly the statement's.
const MAX_LITERAL_BYTES: usize = 64 << 10;

/// Where the values of one column come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    reads_dataset: bool,
    /// Whether it can show text that was computed from literals alone, as by `reverse('…')`, or
    /// text that the operator supplied.
    has_unknown_text: bool,
    literals: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lineage {
    /// There is one for each column.
    pub origins: Vec<Origin>,
    /// Whether each row's `event_address` and `raw` can only be those of one event.
    pub shows_events_as_they_are: bool,
    pub has_aggregates: bool,
}

impl Origin {
    /// Whether anything in the column can be told to have come from the dataset.
    pub fn may_be_evidence(&self) -> bool {
        self.reads_dataset && !self.has_unknown_text
    }

    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.literals.iter().map(String::as_str)
    }

    fn of_column(is_from_dataset: bool) -> Self {
        Self {
            reads_dataset: is_from_dataset,
            has_unknown_text: !is_from_dataset,
            ..Self::default()
        }
    }

    fn literal(text: &str) -> Self {
        Self {
            literals: BTreeSet::from_iter((!text.is_empty()).then(|| text.to_owned())),
            ..Self::default()
        }
    }

    fn merged(origins: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for origin in origins {
            all.reads_dataset |= origin.reads_dataset;
            all.has_unknown_text |= origin.has_unknown_text;
            all.literals.extend(origin.literals);
        }
        all.has_unknown_text |= all.literals().map(str::len).sum::<usize>() > MAX_LITERAL_BYTES;
        if all.has_unknown_text {
            all.literals.clear();
        }
        all
    }
}

impl Lineage {
    /// `names` are the result's columns. `columns_of` gives those of `events` or another relation,
    /// each with whether it comes from the dataset, and not from a rule or a lookup.
    /// Nothing is evidence in a statement whose tree is unknown.
    pub fn of(
        root: Option<Query<'_>>,
        names: &[String],
        columns_of: &dyn Fn(&str) -> Vec<(String, bool)>,
    ) -> Self {
        let result = root.map(|root| Scope::new(columns_of).query(root));
        let result = result.unwrap_or_default();
        let is_as_it_is = |output: &Expr<'_>| {
            let is_named =
                |name| output.alias().eq_ignore_ascii_case(name) && !output.is_column(name);
            !(output.exprs().any(Expr::renames_columns)
                || is_named("raw")
                || is_named("event_address"))
        };
        Self {
            origins: result.origins_of(names),
            has_aggregates: root.is_some_and(|root| root.calls().any(Call::is_aggregate)),
            shows_events_as_they_are: root
                .is_some_and(|root| root.lists_events() && root.outputs().iter().all(is_as_it_is)),
        }
    }
}
