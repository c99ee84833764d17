//! The worker's part in running rules: one pass over the events, the correlations, and the file.

use std::borrow::Cow;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use livefire_common::{Failure, json};
use livefire_duck::{Arguments, Body, Connection, Result, ScalarFunction};
use livefire_index::COMMON_COLUMNS;
use livefire_sigma::RuleSet;
use livefire_sql::quote_literal;

use super::errors::Redactor;
use super::plain_events::{Files, open_plain_events};
use super::{correlate, lockdown, respond, sandbox};
use crate::aids::supplied::{create_rules, rule_column_names};
use crate::aids::views::each_event;
use crate::landlock::Landlock;
use crate::protocol::{JobProgress, Open, Opened, RulesJob};
use crate::supplied::hit_files::CountedRule;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// A function has no state of its own, and this process runs one set of rules.
static RULES: OnceLock<RuleSet> = OnceLock::new();
static ROWS_DONE: AtomicU64 = AtomicU64::new(0);

/// An event's hits as JSON. As a function it runs on all of DuckDB's threads.
static HITS: ScalarFunction = ScalarFunction {
    name: "__hits",
    parameters: &["raw", "sourcetype", "host"],
    optional: 0,
    body: Body::Text(hits),
};

fn hits(batch: &Arguments) -> Vec<Option<Cow<'_, str>>> {
    ROWS_DONE.fetch_add(batch.row_count() as u64, Ordering::Relaxed);
    each_event(batch, 1, |mappings, row| {
        let hits = RULES.get()?.hits(
            mappings,
            &batch.text(0, row)?,
            batch.text(2, row).as_deref(),
        );
        (!hits.is_empty()).then(|| json::text(&hits).into())
    })
}

pub(super) fn run(
    socket: &UnixStream,
    open: &Open,
    job: &RulesJob,
    landlock: Landlock,
) -> std::result::Result<JobProgress<Vec<CountedRule>>, Failure> {
    let (_database, connection, Files { rows, .. }) = open_plain_events(open)?;
    // Sending fails only if the server has gone, and this process ends with it.
    let _ = respond(socket, Ok(Opened { rows, landlock }));
    let (finished, finishing) = mpsc::channel::<()>();
    let written = thread::scope(|scope| {
        scope.spawn(move || {
            while finishing.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
                let progress = JobProgress::<()>::Rows(ROWS_DONE.load(Ordering::Relaxed));
                let _ = respond(socket, Ok(progress));
            }
        });
        let _finished = finished;
        sandbox::cap_memory(open.memory.heap_bytes);
        write_hits(
            &connection,
            RULES.get_or_init(|| RuleSet::load(&job.rules)),
            job,
        )
    });
    (written.map(JobProgress::Finished)).map_err(|error| Redactor::new(open).failure(&error))
}

fn write_hits(
    connection: &Connection,
    rules: &RuleSet,
    job: &RulesJob,
) -> Result<Vec<CountedRule>> {
    connection.register_scalar(&HITS)?;
    // `fires` tells the events at which a correlation's condition holds from the others in its window.
    connection.execute(&format!(
        r#"CREATE TEMP TABLE matches AS
           SELECT {COMMON_COLUMNS}, hit.rule, hit.fields, true AS fires FROM (
               SELECT {COMMON_COLUMNS}, unnest(from_json_strict(
                   __hits(raw, sourcetype, host), '[{{"rule": "INTEGER", "fields": "VARCHAR[]"}}]')) AS hit
               FROM events)"#
    ))?;
    for correlation in rules.correlations() {
        connection.execute(&correlate::statement(
            correlation,
            rules.correlated_fields(),
        ))?;
    }
    let count = |info| CountedRule { info, hits: 0 };
    let mut counted = Vec::from_iter(rules.rules().into_iter().map(count));
    let totals = "SELECT rule, count(*) FROM matches GROUP BY rule";
    for row in connection.query_text(totals, &[])? {
        let number = |at: usize| row[at].as_deref().and_then(|it| it.parse::<u64>().ok());
        let rule = number(0).and_then(|rule| counted.get_mut(rule as usize));
        if let Some(rule) = rule.filter(|rule| rule.info.reason.is_none()) {
            rule.hits = number(1).unwrap_or_default();
        }
    }
    create_rules(connection, &counted)?;
    // On one thread the file has the same layout each time, which a replay's order may depend on.
    lockdown::set_threads(connection, 1, false)?;
    let columns = rule_column_names();
    connection.execute(&format!(
        "COPY (SELECT {columns}, {COMMON_COLUMNS} FROM matches JOIN rules ON rule = rules.rowid
               WHERE reason IS NULL ORDER BY event_time, event_address, rule)
         TO {} (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
        quote_literal(&job.hits.to_string_lossy())
    ))?;
    Ok(counted)
}
