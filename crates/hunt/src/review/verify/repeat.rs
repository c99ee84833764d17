//! Gives its verdict to a query that was run so that it can be repeated. The same way of running
//! it must give the same rows, so there is nothing to excuse.

use livefire_common::{Code, Failure};
use livefire_data_host::{Count, LARGEST_LIMIT, QueryEngine, Run, parse_size};
use livefire_ledger::{AnswerPath, Caps, Execution, Query};

use super::page::Page;
use super::sql::{is_query_error, unless_dataset_changed};
use super::verdict::{Judgement, Verdict};

pub(super) fn judge(
    engine: &QueryEngine,
    query: &Query,
    page: &Page<'_>,
) -> Result<Judgement, Failure> {
    // Below `LARGEST_LIMIT`, the cap on rows becomes the statement's `LIMIT`, and can decide ties.
    let caps = Caps {
        max_rows: (page.caps.max_rows).min(LARGEST_LIMIT.max(query.row_count + 1)),
        ..page.caps
    };
    // A record may lack its total, as the server gives up a slow count.
    let count = query.total_rows.map_or(Count::Never, |_| Count::Always);
    let replay = |run, memory| engine.replay(&query.statement, caps, run, count, memory);
    // An ordered scan has no other relation, whatever the record says.
    let reads_only_events = || {
        let select = engine.parse(&query.statement);
        select.is_ok_and(|select| select.reads_nothing_but("events"))
    };
    let run = match query.execution {
        Some(Execution::OrderedScan) if reads_only_events() => Run::OnOrderedParquet,
        _ => Run::Repeatably,
    };
    let fresh = match (replay(run, None), run) {
        // The index skips events on which a filter would fail, and so does the ordered scan.
        (Err(failure), Run::Repeatably)
            if is_query_error(&failure) && query.answered_from == AnswerPath::Index =>
        {
            replay(Run::OnOrderedParquet, None).map_err(|_| failure)?
        }
        // Each thread takes memory of its own, and our threads must not decide the verdict.
        (Err(failure), Run::Repeatably) if failure.code == Code::OutOfMemory => {
            replay(Run::Serially, None)?
        }
        (outcome, _) => outcome?,
    };
    let judgement = compare(page, &Page::new(&fresh));

    // The order within a large grouping or join depends on how much memory DuckDB plans with.
    let ours = parse_size(&engine.options().limits.memory_limit);
    let theirs = parse_size(&query.settings.memory_limit);
    let shows_order = matches!(
        fresh.execution,
        Some(Execution::OneThread | Execution::OrderedScan)
    );
    if judgement.verdict == Verdict::Identical || !shows_order || theirs == ours {
        return Ok(judgement);
    }
    match replay(run, theirs).map_err(unless_dataset_changed) {
        Ok(fresh) => Ok(compare(page, &Page::new(&fresh))),
        // It cannot have run under a limit that it fails under now.
        Err(Ok(_)) if theirs < ours => Ok(judgement),
        Err(Ok(failure) | Err(failure)) => Err(failure),
    }
}

fn compare(retained: &Page<'_>, fresh: &Page<'_>) -> Judgement {
    if let Some(total) = retained
        .total_rows
        .filter(|&it| Some(it) != fresh.total_rows)
    {
        return Judgement::differs(match fresh.total_rows {
            Some(counted) => {
                format!("its total_rows is {total}, where the statement gives {counted}")
            }
            None => "it has a total_rows, where the statement gets none".to_owned(),
        });
    }
    if let Some(judgement) = retained.plain_verdict(fresh) {
        return judgement;
    }
    let mut pairs = retained.rows.iter().zip(fresh.rows);
    Judgement::differs(match pairs.position(|(theirs, ours)| theirs != ours) {
        Some(row) => format!("the statement gives another row as its row {}", row + 1),
        None if retained.rows.len() == fresh.rows.len() => {
            "the statement's result is cut in another way".to_owned()
        }
        None => format!(
            "it has {} rows, where the statement gives {}",
            retained.rows.len(),
            fresh.rows.len()
        ),
    })
}
