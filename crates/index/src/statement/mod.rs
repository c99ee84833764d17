//! What a statement's parse tree says about the quickest way to run it.
//!
//! DuckDB has optimisations for Parquet that its C API does not offer to a table function. It
//! skips row groups by a join's keys and by a top-N's best rows so far, fetches wide columns last,
//! and computes on dictionaries. Where one of those may win, a scan that would read much of the
//! index declines, and the statement runs on Parquet.
//!
//! For example, `SELECT raw FROM events WHERE host = 'a' ORDER BY event_time LIMIT 10` is a
//! [`TopN`]. If the filter leaves under 1% of the index to read, the index answers at once.
//! Otherwise the scan declines, and the statement is tried on growing ranges of `event_time`
//! until one of them gives ten rows.

mod entities;
mod merging;
mod origins;
mod recognise;
mod rewrite;

use livefire_sql::{
    AuthorizedSelect, Expr, ExprKind, FunctionClass, KeyTarget, Node, Query, SortKey, Table,
    TableKind,
};

pub use self::entities::{COMMON_COLUMNS, entities_sql};
pub(crate) use self::rewrite::{FurtherColumn, Rewritten, rewrite};
use crate::format::manifest::{Column, Layout};

/// Columns whose values cluster in Parquet row groups.
const CLUSTERED: [&str; 4] = ["event_address", "row_id", "event_time", "event_date"];
/// These are shares of the index. Reading `NARROW` costs about as much as one or two row groups do.
const NARROW: f64 = 0.08;
const SLIVER: f64 = 0.01;
const WIDE: f64 = 0.5;
const NEARLY_ALL: f64 = 0.75;

/// The ways in which Parquet might beat a wide scan of the index. It decides speed only.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ParquetAdvantages {
    pub(crate) joins: bool,
    /// The statement is a top-N by a column that is cheap to read.
    takes_top: bool,
    /// It keeps a few rows by `row_number`, or after an `OFFSET`.
    picks_rows: bool,
    reads_no_text: bool,
    /// It calls functions or groups, which Parquet's dictionaries make cheap on short text.
    computes: bool,
    /// It is a [`TopN`] with a limit, so after declining it will likely succeed on a small range.
    has_top_n_limit: bool,
}

/// What the filters on one use of `events` are like.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Filtering {
    pub(crate) by_text: bool,
    pub(crate) by_cluster: bool,
    /// Some filter needs `raw` itself, and not only its words or its stored fields.
    pub(crate) reads_text: bool,
    /// Some filter on the small columns means nothing to the index.
    pub(crate) is_opaque: bool,
}

impl Filtering {
    /// Whether Parquet reads all of `raw` for it, unless a join pushes its keys down.
    pub(crate) fn is_full_scan(self) -> bool {
        self.by_text && !self.by_cluster
    }
}

pub(crate) fn is_clustered(column: &Column) -> bool {
    CLUSTERED.contains(&column.name.as_str())
}

impl ParquetAdvantages {
    /// The greatest share of the index that a scan of `columns` should read. `full_scans` counts
    /// the statement's full scans: with two in a join, only one can get DuckDB's dynamic filter.
    pub(crate) fn widest_share(
        self,
        columns: &[&Column],
        filtering: Filtering,
        full_scans: usize,
    ) -> Option<f64> {
        let needs_text = columns.iter().any(|column| column.needs_text());
        let is_short_text =
            |column: &&Column| column.layout == Layout::Sourcetype || column.is_short_text();
        let joins_by_cluster = self.joins && columns.iter().any(|column| is_clustered(column));
        if self.has_top_n_limit && !filtering.reads_text {
            Some(SLIVER)
        } else if (full_scans > 1 && self.joins) || (filtering.by_text && !needs_text) {
            None
        } else if self.reads_no_text || (needs_text && (self.takes_top || joins_by_cluster)) {
            Some(NARROW)
        } else if self.joins || (needs_text && (self.picks_rows || filtering.is_opaque)) {
            Some(WIDE)
        } else if self.computes && !filtering.by_text && columns.iter().any(is_short_text) {
            Some(NEARLY_ALL)
        } else {
            None
        }
    }
}

/// `SELECT … FROM events … ORDER BY column`, where each row of the result comes from one event.
/// If the events at the leading end of the column give enough rows, the others cannot matter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TopN {
    pub(crate) column: usize,
    pub(crate) descending: bool,
    pub(crate) limit: Option<u64>,
}

pub(crate) struct Statement {
    /// Whether the index can be quicker even if the statement is not rewritten.
    pub(crate) is_promising: bool,
    pub(crate) advantages: ParquetAdvantages,
    pub(crate) top_n: Option<TopN>,
}

impl Statement {
    /// `None` if the statement should run on Parquet.
    pub(crate) fn read(select: &AuthorizedSelect, columns: &[Column]) -> Option<Self> {
        let root = select.query().filter(|_| select.reads("events"))?;
        // It shows how DuckDB names a column, which differs between the two paths.
        if root.calls().any(|call| call.name() == "alias") {
            return None;
        }
        let mut advantages = ParquetAdvantages::default();
        let (mut selects, mut filters, mut has_window) = (0, false, false);
        let (mut groups, mut takes_top_of_query) = (false, false);
        for node in root.descendants() {
            let kind = node.as_expr().map(Expr::kind);
            // A collation changes what a filter means, and a seeded sample depends on chunk sizes.
            if kind == Some(ExprKind::Collate) || (kind.is_none() && node.is_sampled()) {
                return None;
            }
            match kind {
                Some(ExprKind::Call) => advantages.computes = true,
                Some(ExprKind::Subquery | ExprKind::Exists) => advantages.joins = true,
                Some(ExprKind::Window) => {
                    has_window = true;
                    advantages.picks_rows |= node.calls().any(|call| call.name() == "row_number");
                }
                Some(_) => {}
                None => {
                    advantages.joins |= node.as_table().map(Table::kind) == Some(TableKind::Join)
                }
            }
            let Some(query) = node.as_query() else {
                continue;
            };
            advantages.picks_rows |= query.last_stage().limits().any(|limit| limit.has_offset());
            selects += usize::from(query.is_select());
            filters |= query.where_clause().is_some();
            groups |= merges_rows(query);
            if takes_top(query, columns) {
                takes_top_of_query = true;
                advantages.takes_top |= query.from().is_some_and(|from| from.is_named("events"));
            }
        }
        // The top of a subquery says nothing about events once they are grouped or ranked.
        advantages.takes_top |= takes_top_of_query && !groups && !has_window;
        advantages.computes |= groups;
        advantages.reads_no_text = !mentions_text(*root, columns);
        let is_simple = selects == 1 && !has_window && !advantages.reads_no_text;
        let top_n = is_simple.then(|| top_n(root, columns)).flatten();
        // With no filter its scans are sure to decline, so it is not worth planning twice.
        let is_contested = advantages.joins || advantages.takes_top || advantages.picks_rows;
        let is_promising =
            filters || !(advantages.reads_no_text || is_contested && top_n.is_none());
        advantages.takes_top |= top_n.is_some();
        advantages.has_top_n_limit = top_n.is_some_and(|top_n| top_n.limit.is_some());
        Some(Self {
            is_promising,
            advantages,
            top_n,
        })
    }
}

fn mentions_text(node: Node<'_>, columns: &[Column]) -> bool {
    node.exprs().any(|expr| {
        let mut texts = columns.iter().filter(|column| column.needs_text());
        expr.kind() == ExprKind::Star || texts.any(|column| expr.is_column(&column.name))
    })
}

fn merges_rows(query: Query<'_>) -> bool {
    query.is_grouped() || query.having().is_some() || query.is_distinct()
}

fn takes_top(query: Query<'_>, columns: &[Column]) -> bool {
    let stage = query.stages().next().unwrap_or_default();
    let key = stage.order().first().and_then(|key| resolved(query, key));
    query.is_select()
        && !merges_rows(query)
        && stage.limits().next().is_some()
        && key.is_some_and(|key| !mentions_text(*key, columns))
}

/// The expression that a sort key stands for, if that is certain without binding the query.
fn resolved<'t>(query: Query<'t>, key: &SortKey<'t>) -> Option<Expr<'t>> {
    let outputs = query.outputs();
    let aliases = Vec::from_iter(outputs.iter().map(|output| output.alias()));
    match query.target_of(key.expr, &aliases) {
        KeyTarget::Input => Some(key.expr),
        KeyTarget::Output(position) => {
            // A star shifts the positions after it, and may bring a name that an alias has too.
            let bearing = key
                .expr
                .position()
                .map_or(&outputs[..], |_| &outputs[..=position]);
            (!bearing.iter().any(|output| output.may_expand())).then(|| outputs[position])
        }
        KeyTarget::Unknown => None,
    }
}

fn top_n(query: Query<'_>, columns: &[Column]) -> Option<TopN> {
    let (from, stage) = (query.from()?, query.only_stage()?);
    // These can give a column's name to something else.
    let renames = from.renames_columns()
        || query.exprs().any(Expr::renames_columns)
        || query.calls().any(|call| call.is(FunctionClass::Unnest));
    if !from.is_named("events") || merges_rows(query) || renames {
        return None;
    }
    let first = *stage.order().first().filter(|key| !key.nulls_first)?;
    let is_events = |name: &str| {
        [from.alias(), "events"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(name))
    };
    let name = match Vec::from_iter(resolved(query, &first)?.column_path())[..] {
        [name] => name,
        [table, name] if is_events(table) => name,
        _ => return None,
    };
    let is_key = |column: &Column| {
        column.layout == Layout::FixedWidth
            && column.is_ordered_integer()
            && column.name.eq_ignore_ascii_case(name)
    };
    Some(TopN {
        column: columns.iter().position(is_key)?,
        descending: first.descending,
        limit: match stage.limits().next() {
            Some(limit) => Some(limit.rows()?),
            None => None,
        },
    })
}
