//! Turns DuckDB's results into JSON that loses nothing, and cuts it to size.

mod cell;
mod hint;
mod page;
mod scalar;
#[cfg(test)]
mod tests;
mod value;
mod variant;

use livefire_duck::{Connection, Error, ErrorKind, LogicalType, Result};
use livefire_index::Runnable;
use livefire_ledger::{Caps, Column, Truncation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::cell::Cell;
pub(crate) use self::hint::WaysOut;
use self::page::Page;
use self::value::Reader;
use crate::protocol::Batch;

/// The part of a result that fits in one reply. The server may read `Rows` as unparsed JSON.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Table<Rows = Vec<Vec<Value>>> {
    pub columns: Vec<Column>,
    pub row_count: u64,
    pub rows: Rows,
    pub truncation: Option<Truncation>,
}

impl Table {
    pub fn has_more_rows(&self) -> bool {
        (self.truncation.as_ref()).is_some_and(|cut| cut.rows_cut_by.is_some())
    }

    /// Says how to get what was cut, if anything was.
    pub fn add_hint(&mut self, ways: WaysOut) {
        if let Some(truncation) = &mut self.truncation {
            truncation.hint = hint::hint(truncation, self.row_count, ways);
        }
    }
}

/// Runs the statement until one reply is full; the rest of its result is never computed.
pub(crate) fn first_page(
    connection: &Connection,
    statement: Runnable<'_>,
    caps: &Caps,
) -> Result<Table> {
    let mut rows = connection.query(statement.sql, &[])?;
    let own = columns(&rows.columns()?)?;
    let original = statement.columns.map(columns).transpose()?;
    let types = |columns: &[Column]| Vec::from_iter(columns.iter().map(|it| it.sql_type.clone()));
    if original.as_ref().is_some_and(|it| types(it) != types(&own)) {
        let message = "the rewritten statement has other types".to_owned();
        return Err(Error {
            kind: ErrorKind::Binding,
            message,
        });
    }
    let mut page = Page::new(original.unwrap_or(own), caps);
    'result: while let Some(chunk) = rows.next_chunk()? {
        let vectors = chunk.vectors()?;
        let readers = Reader::each(connection, vectors.iter().take(page.width()))?;
        for row in 0..chunk.row_count() {
            let read = |cell_bytes| readers.iter().map(|r| r.cell(row, cell_bytes)).collect();
            if !page.offer(read)? {
                break 'result;
            }
        }
    }
    Ok(page.finish())
}

/// Gives `deliver` the columns of `sql`, and then all its rows, until it returns false.
pub(crate) fn each_batch(
    connection: &Connection,
    sql: &str,
    cell_bytes: usize,
    mut deliver: impl FnMut(Batch) -> bool,
) -> Result<()> {
    const BATCH_BYTES: usize = 256 << 10;
    let mut rows = connection.query(sql, &[])?;
    if !deliver(Batch::Columns(columns(&rows.columns()?)?)) {
        return Ok(());
    }
    while let Some(chunk) = rows.next_chunk()? {
        let vectors = chunk.vectors()?;
        let readers = Reader::each(connection, vectors.iter())?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for row in 0..chunk.row_count() {
            let cells = readers.iter().map(|reader| reader.cell(row, cell_bytes));
            let cells = cells.collect::<Result<Vec<Cell>>>()?;
            bytes += cells
                .iter()
                .map(|cell| cell.json_len(cell_bytes))
                .sum::<usize>();
            batch.push(
                cells
                    .into_iter()
                    .map(|cell| cell.into_json(cell_bytes))
                    .collect(),
            );
            if bytes >= BATCH_BYTES || row + 1 == chunk.row_count() {
                bytes = 0;
                if !deliver(Batch::Rows(std::mem::take(&mut batch))) {
                    return Ok(());
                }
            }
        }
    }
    Ok(())
}

pub(crate) fn columns_of(connection: &Connection, sql: &str) -> Result<Vec<Column>> {
    columns(&connection.describe(&format!("FROM ({sql}\n)"))?)
}

fn columns(described: &[(String, LogicalType)]) -> Result<Vec<Column>> {
    let column = |(name, logical_type): &(String, LogicalType)| {
        let (name, sql_type) = (name.clone(), logical_type.to_sql()?);
        Ok(Column { name, sql_type })
    };
    described.iter().map(column).collect()
}
