//! The ordered scan of the dataset's own files, on which `verify` repeats one of the index.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use livefire_duck::{Connection, Database, Error, Expression, Output, Result, Table, Vector};
use livefire_sql::quote_identifier;

use super::{CHUNK_ROWS, Message, OrderedScan, Piece, Stop, pushdown};
use crate::build::describe_columns;
use crate::filter::{Predicate, Reading, Source, is_within, translate};
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::scan::Sink;

const QUEUED_PIECES: usize = 4;

struct OrderedParquet(Arc<Files>);

struct Files {
    database: Arc<Database>,
    /// What reads the files in a `FROM` clause.
    reader: String,
    columns: Vec<Column>,
    rows: u64,
    /// The position of each file's first event, by the file's name. DuckDB numbers the files anew
    /// when a filter rules some out.
    starts: HashMap<Vec<u8>, u64>,
}

struct Plan(Predicate);

impl Default for Plan {
    fn default() -> Self {
        Self(Predicate::ALWAYS)
    }
}

#[derive(Clone)]
struct Selection {
    predicate: Predicate,
    columns: Vec<usize>,
}

/// A connection on which `events` is an ordered scan of the `rows` rows that `reader` gives.
pub fn connect_to_ordered_parquet(
    database: &Arc<Database>,
    reader: &str,
    rows: u64,
) -> Result<Connection> {
    let connection = database.connect()?;
    let files = Files {
        database: Arc::clone(database),
        reader: reader.to_owned(),
        columns: describe_columns(&connection, reader)?,
        rows,
        starts: starts_of_files(&connection, reader)?,
    };
    connection.keep_chunks_apart(true)?;
    connection.register_table("events", Arc::new(OrderedParquet(Arc::new(files))))?;
    Ok(connection)
}

fn starts_of_files(connection: &Connection, reader: &str) -> Result<HashMap<Vec<u8>, u64>> {
    let sql = format!(
        "SELECT filename, sum(count(*)) OVER (ORDER BY file_index) - count(*)
         FROM {reader} GROUP BY file_index, filename"
    );
    let start = |row: &Vec<Option<String>>| {
        Some((row[0].clone()?.into_bytes(), row[1].as_ref()?.parse().ok()?))
    };
    Ok(connection
        .query_text(&sql, &[])?
        .iter()
        .filter_map(start)
        .collect())
}

impl Table for OrderedParquet {
    type Plan = Plan;
    type Scan = Selection;
    type Cursor = OrderedScan;

    fn columns(&self) -> Vec<(String, String)> {
        self.0.columns.iter().map(Column::declaration).collect()
    }

    fn row_count(&self) -> u64 {
        self.0.rows
    }

    /// The rows that the index would skip are skipped here too, as a filter may fail on them.
    fn offer(&self, plan: &mut Plan, filter: &Expression) -> bool {
        let predicate = translate(filter, &self.0.columns).predicate;
        plan.0 = Predicate::all([std::mem::take(plan).0, predicate]);
        false
    }

    fn start(&self, plan: &Plan, columns: &[usize]) -> Result<Selection> {
        let (mut predicate, columns) = (plan.0.clone(), columns.to_vec());
        predicate.put_cheapest_first(&self.0.columns);
        Ok(Selection { predicate, columns })
    }

    fn fill(
        &self,
        selection: &Selection,
        scan: &mut OrderedScan,
        output: &mut Output,
    ) -> Result<()> {
        let mut fill = || {
            if !scan.has_started() {
                let (files, selection) = (Arc::clone(&self.0), selection.clone());
                scan.add_reader(QUEUED_PIECES, move |queue| {
                    files.read(&selection, queue).map_err(Stop::Failed)
                })?;
            }
            scan.fill(output, usize::MAX)
        };
        fill().map_err(|stop| match stop {
            Stop::Failed(error) => error,
            Stop::Damaged(_) | Stop::TooLarge => Error::other("the events could not be read"),
        })
    }

    fn batch(&self, _: &OrderedScan) -> u64 {
        0
    }
}

impl Files {
    fn read(&self, selection: &Selection, queue: &SyncSender<Message>) -> Result<()> {
        let declared = Vec::from_iter(selection.columns.iter().map(|&at| &self.columns[at]));
        let names = Vec::from_iter(declared.iter().map(|it| quote_identifier(&it.name)));
        let connection = self.database.connect()?;
        // After a join, merging small chunks lets large ones overtake them.
        connection.keep_chunks_apart(true)?;
        let (condition, parameter) =
            pushdown::condition(&selection.predicate, &self.columns, self.rows);
        let names = names.join(", ");
        let sql = format!(
            "SELECT {names}, filename, file_row_number FROM {} WHERE {condition}",
            self.reader
        );
        let parameters = Vec::from_iter(parameter.as_deref());
        let (mut result, mut last) = (connection.query(&sql, &parameters)?, None);
        while let Some(chunk) = result.next_chunk()? {
            let mut vectors = chunk.vectors()?;
            let positions = self.positions(&vectors.split_off(declared.len()))?;
            if !last.iter().chain(&positions).is_sorted() {
                return Err(Error::other("the events were read out of order"));
            }
            last = positions.last().copied().or(last);
            let words = declared.iter().zip(&vectors).map(|(column, vector)| {
                let has_words = matches!(column.layout, Layout::FixedWidth | Layout::Absent);
                has_words.then(|| vector.words()).transpose()
            });
            let batch = Batch {
                selected: &selection.columns,
                declared: &declared,
                words: words.collect::<Result<_>>()?,
                vectors,
            };
            let rows = (0..chunk.row_count())
                .filter(|&row| batch.holds(&selection.predicate, row) != Some(false));
            let chunk_of = |row: usize| positions[row] / CHUNK_ROWS;
            for rows in Vec::from_iter(rows).chunk_by(|&a, &b| chunk_of(a) == chunk_of(b)) {
                let piece = batch.piece(chunk_of(rows[0]), rows)?;
                if queue.send(Message::Rows(piece)).is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// `places` are each row's `filename` and `file_row_number`.
    fn positions(&self, places: &[Vector<'_>]) -> Result<Vec<u64>> {
        let mut file = None;
        let positions = places[1]
            .words()?
            .into_iter()
            .enumerate()
            .map(|(row, number)| {
                let name = places[0].bytes(row)?;
                if file.is_none_or(|(known, _)| known != name) {
                    file = Some((name, self.starts.get(name)?));
                }
                Some(file?.1 + number? as u64)
            });
        (positions.collect::<Option<_>>()).ok_or_else(|| Error::other("an event has no position"))
    }
}

/// Rows as DuckDB read them. Each list has an entry for each selected column.
struct Batch<'a> {
    selected: &'a [usize],
    declared: &'a [&'a Column],
    vectors: Vec<Vector<'a>>,
    words: Vec<Option<Vec<Option<i64>>>>,
}

impl Batch<'_> {
    fn piece(&self, chunk: u64, rows: &[usize]) -> Result<Piece> {
        let mut piece = Piece::new(chunk, self.vectors.len());
        for (at, (vector, words)) in self.vectors.iter().zip(&self.words).enumerate() {
            let rows = rows.iter().copied();
            match words {
                Some(words) => piece.write_words(at, &Vec::from_iter(rows.map(|row| words[row]))),
                None => piece.write_bytes(at, &Vec::from_iter(rows.map(|row| vector.bytes(row)))),
            }?;
        }
        Ok(piece)
    }

    /// `None` if it depends on a column that was not selected, or on what only an index knows.
    fn holds(&self, predicate: &Predicate, row: usize) -> Option<bool> {
        let place = |column: &usize| self.selected.iter().position(|it| it == column);
        let cell = |layout| {
            let at = self.declared.iter().position(|it| it.layout == layout)?;
            Some(self.vectors[at].bytes(row))
        };
        // One member with the verdict `decisive` settles it.
        let connect = |members: &[Predicate], decisive: bool| {
            let mut verdict = Some(!decisive);
            for member in members {
                match self.holds(member, row) {
                    Some(it) if it == decisive => return Some(it),
                    Some(_) => {}
                    None => verdict = None,
                }
            }
            verdict
        };
        match predicate {
            Predicate::All(members) => connect(members, false),
            Predicate::Any(members) => connect(members, true),
            Predicate::Not(member) => self.holds(member, row).map(|it| !it),
            Predicate::Flagged(flags) => {
                Some(!RowFlags::of(cell(Layout::Text)?, *flags).is_empty())
            }
            Predicate::Holds(literal) => {
                Some(cell(Layout::Text)?.is_some_and(|it| literal.is_in(it)))
            }
            Predicate::Within { source, ranges } => {
                let word = match source {
                    Source::Column(column) => self.words[place(column)?].as_ref()?[row],
                    _ => match parse(source, cell(Layout::Text)?, cell(Layout::Sourcetype)?) {
                        Reading::Text(digits) => digits.parse().ok(),
                        Reading::Null | Reading::Unknown => None,
                    },
                };
                Some(word.is_some_and(|word| is_within(word, ranges)))
            }
            Predicate::Text(test) => {
                if let Source::Column(column) = &test.source {
                    let value = self.vectors[place(column)?].bytes(row);
                    return Some(value.is_some_and(|it| test.passes(it)));
                } else if self.holds(&test.implied, row) == Some(false) {
                    return Some(false);
                }
                // A filter that passes the sourcetype has it selected.
                let sourcetype = cell(Layout::Sourcetype).flatten();
                match parse(&test.source, cell(Layout::Text)?, sourcetype) {
                    Reading::Null => Some(false),
                    Reading::Text(text) => Some(test.passes(text.as_bytes())),
                    Reading::Unknown => None,
                }
            }
            Predicate::Long(_) => None,
        }
    }
}

fn parse<'a>(source: &Source, raw: Option<&'a [u8]>, sourcetype: Option<&[u8]>) -> Reading<'a> {
    let sourcetype = sourcetype.and_then(|it| str::from_utf8(it).ok());
    let raw = raw.and_then(|it| simdutf8::basic::from_utf8(it).ok());
    raw.map_or(Reading::Null, |raw| source.read(raw, sourcetype))
}
