//! Which sourcetypes a statement selects: by name, by pattern, or through a view.
//!
//! In doubt it leaves one out, since to say wrongly that a log was looked at hides a gap.

use std::ptr;

use livefire_data_host::VIEW_READS;
use livefire_logs::mapping::ENTITIES;
use livefire_sql::{Expr, LiteralUse, Query, Table, TableKind};

const SOURCETYPE: &str = "sourcetype";

/// A read of `events` in the definition of a view.
struct ViewRead<'t> {
    view: &'t str,
    events: Table<'t>,
    /// Whether the statement selects from the view, and leaves its sourcetypes as they are.
    takes_all: bool,
}

/// Those of `sourcetypes` that `query` selects, once its views are expanded. `feeds` says whether
/// a sourcetype has a row in a view.
pub(super) fn selected<'n>(
    query: Query<'_>,
    sourcetypes: impl Iterator<Item = &'n str>,
    feeds: impl Fn(&str, &str) -> bool,
) -> Vec<&'n str> {
    let literals = query.literal_uses();
    let views = view_reads(query, &literals);
    // For each read of `events` behind a test, the view that it goes through, if any.
    let ways_to_events = |from: Table<'_>| {
        let reads = query.tables_behind(from).into_iter();
        let view_of = |read: Table<'_>| Some(views.iter().find(|it| it.events.is_at(*read))?.view);
        Vec::from_iter(reads.filter(|it| it.is_named("events")).map(view_of))
    };
    let tests = literals.iter().filter_map(|it| {
        let (test, from) = (sourcetype_test(it)?, it.from?);
        let ways = Some(ways_to_events(from)).filter(|ways| !ways.is_empty())?;
        Some((test, it.polarity?, from, ways))
    });
    let tests = Vec::from_iter(tests);
    let is_filtered_for = |name: &str| {
        let matching = |wanted: bool| {
            (tests.iter()).filter(move |(test, polarity, ..)| *polarity == wanted && test(name))
        };
        // `LIKE 'aws:%' AND sourcetype <> 'aws:s3'` does not select `aws:s3`. Only two
        // separate reads of `events` are sure not to filter each other's rows.
        let are_apart = |a: Table<'_>, b: Table<'_>| {
            a.is_named("events") && b.is_named("events") && !a.is_at(*b)
        };
        matching(true).any(|(_, _, table, ways)| {
            matching(false).all(|(_, _, other, _)| are_apart(*table, *other))
                && (ways.iter()).any(|view| view.is_none_or(|view| feeds(name, view)))
        })
    };
    let is_in_a_view = |name| views.iter().any(|it| it.takes_all && feeds(name, it.view));
    Vec::from_iter(sourcetypes.filter(|&name| is_filtered_for(name) || is_in_a_view(name)))
}

fn view_reads<'t>(query: Query<'t>, literals: &[LiteralUse<'t>]) -> Vec<ViewRead<'t>> {
    let calls = query.calls().filter(|call| call.name() == VIEW_READS);
    let arguments = Vec::from_iter(calls.flat_map(|it| it.operands()).filter_map(Expr::string));
    let is_argument = |it: &&LiteralUse<'_>| arguments.iter().any(|&text| ptr::eq(text, it.text));
    let is_described = query.tables().any(|it| it.kind() == TableKind::Describe);
    let read = |literal: &LiteralUse<'t>| {
        let (view, events) = (literal.text.split('.').next()?, literal.from?);
        // Nearly every log feeds `entities`, so to read it is to search everything.
        let takes_all = literal.polarity == Some(true)
            && view != ENTITIES
            && !is_described
            && !is_narrowed(query, events);
        Some(ViewRead {
            view,
            events,
            takes_all,
        })
    };
    Vec::from_iter(literals.iter().filter(is_argument).filter_map(read))
}

/// Whether a filter or a join of the rows that a view reads from `events` names `sourcetype`.
fn is_narrowed(statement: Query<'_>, events: Table<'_>) -> bool {
    let names_it = |join: Table<'_>| {
        join.kind() == TableKind::Join
            && (join.mentions(SOURCETYPE) || join.may_join_implicitly_on(SOURCETYPE))
    };
    statement.queries().any(|query| {
        let from = query.from().filter(|from| !from.is_at(*events));
        from.is_some_and(|from| {
            (query.filters().any(|it| it.mentions(SOURCETYPE)) || from.tables().any(names_it))
                && (statement.tables_behind(from).iter()).any(|it| it.is_at(*events))
        })
    })
}

/// What a literal asks of the name of a sourcetype, if it tests rows by one.
fn sourcetype_test(literal: &LiteralUse<'_>) -> Option<impl Fn(&str) -> bool + use<>> {
    let subject = literal.subject?;
    let (column, fold): (Expr<'_>, fn(&str) -> String) = match (
        subject.as_call().map(|call| call.name()).as_deref(),
        &subject.operands()[..],
    ) {
        (Some("lower" | "lcase"), &[column]) => (column, str::to_lowercase),
        (Some("upper" | "ucase"), &[column]) => (column, str::to_uppercase),
        _ => (subject, str::to_owned),
    };
    // A pattern that fits everything singles out nothing.
    let singles_out = literal.text.contains(char::is_alphanumeric);
    let matcher =
        (singles_out && column.is_column(SOURCETYPE)).then(|| literal.matcher(false))??;
    Some(move |name: &str| matcher.is_match(&fold(name)))
}
