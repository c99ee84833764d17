//! Properties of cutting, on results that DuckDB computes.

use std::time::Duration;

use livefire_common::json;
use livefire_duck::{Connection, Database};
use livefire_ledger::{AnswerPath, Caps, CutBy, Query, Series, Settings};
use serde_json::Value;

use super::hint::Paging;
use super::{Table, WaysOut, first_page};
use crate::protocol::Answered;
use crate::reply;

const UNCUT: Caps = Caps {
    max_rows: 1000,
    max_output_bytes: 200 << 20,
    max_cell_bytes: 100 << 20,
};

fn connect() -> Connection {
    let database = Database::open(&[("threads", "1")]).unwrap();
    database.connect().unwrap()
}

/// The finished query, and the length of its reply with the longest ids and time.
fn completed(mut table: Table, caps: Caps, warnings: Vec<String>) -> (Query, usize) {
    table.add_hint(WaysOut {
        is_grouping: true,
        paging: Paging::NeedsUniqueOrder,
    });
    let answered = Answered {
        total_rows: Some(u64::MAX),
        table,
        warnings,
        execution: livefire_ledger::Execution::AsWritten,
        path: AnswerPath::Parquet,
        index: None,
    };
    let settings = Settings {
        caps,
        ..Settings::default()
    };
    let (dataset, week) = ("0".repeat(64), Duration::from_secs(7 * 86_400));
    let mut query = reply::complete(answered, "", settings, &dataset, week);
    query.query_id = Series::Query.id(u64::MAX);
    let hunt = reply::InHunt {
        hunt_id: &"h".repeat(100),
        queries_left: Some(u64::MAX),
    };
    let reply = reply::to_json(&query, &dataset, Some(hunt)).unwrap();
    assert_eq!(reply["output_bytes"], json::len(&reply));
    (query, json::len(&reply))
}

/// Columns whose sizes vary from row to row, of the kinds that are cut in different ways.
fn random_statement(random: &mut fastrand::Rng) -> String {
    const SHAPES: [&str; 9] = [
        "repeat('x', #)",
        "repeat('é😀\"', # // 4)",
        "repeat(chr(1), #)",
        "repeat('a\\xFF', # // 3)::BLOB",
        "range(# // 3)",
        "{'a': [repeat('é', # // 2), NULL], 'b': i, 'c': repeat('\\x00', # // 9)::BLOB}",
        "MAP {repeat('k', # // 2): [1.5], repeat('k', # // 2) || 'k': []}",
        "MAP {[i]: union_value(u := repeat('😀', # // 4))}",
        "(# * 1e15)::DECIMAL(38, 3)",
    ];
    let width = [1, 2, 3, 8, 150][random.usize(..5)];
    let column = |number: usize| {
        let longest = [1, 40, 700, 9000][random.usize(..if width > 8 { 2 } else { 4 })];
        let size = format!("(hash(i, {number}) % {longest})::BIGINT");
        let name = "n".repeat([1, 1, 1, 1, 3000][random.usize(..5)]);
        format!(
            "{} AS {name}",
            SHAPES[random.usize(..SHAPES.len())].replace('#', &size)
        )
    };
    let columns: Vec<_> = (0..width).map(column).collect();
    format!(
        "SELECT {} FROM range({}) t(i)",
        columns.join(", "),
        random.usize(..14)
    )
}

#[test]
fn a_reply_fits_and_differs_from_the_whole_result_only_where_it_says() {
    let (connection, mut random) = (connect(), fastrand::Rng::with_seed(7));
    let mut causes = Vec::new();
    for _ in 0..120 {
        let sql = random_statement(&mut random);
        let caps = Caps {
            max_rows: random.u64(1..16),
            max_output_bytes: [2048, 4096, 16_384, 262_144][random.usize(..4)],
            max_cell_bytes: [1, 7, 100, 2000, 32_768][random.usize(..5)],
        };
        let whole = first_page(&connection, sql.as_str().into(), &UNCUT).unwrap();
        let table = first_page(&connection, sql.as_str().into(), &caps).unwrap();
        let warnings = vec!["\"warning\" ".repeat(40); 4];
        let (reply, bytes) = completed(table, caps, warnings);
        assert!(bytes as u64 <= caps.max_output_bytes, "{sql} {caps:?}");

        let notes = reply.truncation.unwrap_or_default();
        assert_eq!(
            notes.rows_cut_by.is_some(),
            reply.rows.len() < whole.rows.len()
        );
        assert_eq!(
            notes.columns_cut_by.is_some(),
            reply.columns != whole.columns
        );
        for (row, cells) in reply.rows.iter().enumerate() {
            assert_eq!(cells.len(), reply.columns.len());
            for (column, cell) in cells.iter().enumerate() {
                let expected = &whole.rows[row][column];
                assert_eq!(
                    notes.cut_cells.contains(&(row, column)),
                    cell != expected,
                    "{sql}"
                );
                if cell != expected {
                    assert_is_start_of(cell, expected, notes.cell_bytes.unwrap());
                }
            }
        }
        causes.push((notes.rows_cut_by, notes.cells_cut_by, notes.columns_cut_by));
    }
    let everything = Some(CutBy::OutputBytes);
    assert!(causes.contains(&(None, None, None)));
    assert!(causes.contains(&(everything, everything, everything)));
}

fn assert_is_start_of(cell: &Value, whole: &Value, cap: u64) {
    let text = whole
        .as_str()
        .map_or_else(|| whole.to_string(), str::to_owned);
    let kept = cell.as_str().unwrap();
    assert!(text.starts_with(kept), "{kept} does not start {text}");
    assert!((cap.saturating_sub(3)..=cap).contains(&(kept.len() as u64)));
}

#[test]
fn the_longest_notes_fit_the_allowance() {
    let columns = "repeat('x', 900000), ".to_owned() + &"1, ".repeat(12_000);
    let caps = Caps {
        max_rows: 100,
        max_output_bytes: 262_144,
        max_cell_bytes: 1 << 20,
    };
    let sql = format!("SELECT {columns} 1 FROM range(9)");
    let mut table = first_page(&connect(), sql.as_str().into(), &caps).unwrap();
    let notes = table.truncation.as_mut().unwrap();
    assert!(
        notes
            .rows_cut_by
            .and(notes.cells_cut_by)
            .and(notes.omitted_columns)
            .is_some()
    );
    (notes.cut_cells, table.columns, table.rows) = (vec![(0, 0)], Vec::new(), Vec::new());
    let longer_numbers = 32;
    let bytes = completed(table, caps, Vec::new()).1 + longer_numbers;
    assert!(bytes <= reply::RESERVED_BYTES, "{bytes}");
}
