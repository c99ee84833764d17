//! What a common view's definition implies for the columns of `events`.

use livefire_logs::mapping::{Glob, Selection};

use super::derived_text::DerivedText;
use super::{Predicate, Shape, TextTest};

/// The rows whose sourcetype, in the column with this number, matches one of `globs`.
pub(super) fn of_sourcetypes<'g>(
    column: usize,
    globs: impl IntoIterator<Item = &'g Glob>,
) -> Predicate {
    Predicate::any(globs.into_iter().map(|glob| {
        Predicate::Text(Box::new(TextTest {
            column,
            lowered: true,
            shape: Shape::Like(glob.lowered().clone()),
            negated: false,
            tokens: Vec::new(),
        }))
    }))
}

/// The rows that some mapping of the selection may fit. Without `raw`, only their sourcetype counts.
pub(super) fn may_fit(
    selection: Selection,
    sourcetype: usize,
    raw: Option<DerivedText>,
) -> Predicate {
    Predicate::any(selection.requirements().map(|(sourcetypes, tables)| {
        let held = raw.map(|raw| {
            let matching = |glob: &Glob| {
                let literals = glob.lowered().literals();
                Predicate::all(literals.map(|it| raw.holding(&String::from_utf8_lossy(it))))
            };
            let test = |globs: &[Glob]| Predicate::any(globs.iter().map(matching));
            let table = |tests: Vec<&[Glob]>| Predicate::all(tests.into_iter().map(test));
            Predicate::any(tables.into_iter().map(table))
        });
        Predicate::all(
            [of_sourcetypes(sourcetype, sourcetypes)]
                .into_iter()
                .chain(held),
        )
    }))
}
