//! `livefire-data sql`, with which a person looks at the data outside any hunt.

use std::collections::HashSet;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::ops::ControlFlow;

use livefire_common::{Code, Failure, counted, invalid_argument, json, spreadsheet_text};
use livefire_data_host::{Batch, Cancel, QueryEngine};
use livefire_hunt::Interface;
use livefire_ledger::{Column, Query};
use serde_json::Value;

use super::table::{self, cell_text, is_numeric};
use super::{summary, tools};
use crate::open_dataset::OpenDataset;
use crate::options::Options;
use crate::output::Outcome;

/// A table is not a model's reply, so its rows limit it before its bytes do.
const TABLE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// One DuckDB SELECT. Without it, or with `-`, it is read from standard input
    #[arg(value_name = "SQL")]
    statement: Option<String>,
    /// A table has up to --max-rows rows; the others have every row
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Jsonl,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let mut has_printed = false;
    answer(args, options, &mut has_printed).or_else(|failure| {
        // Standard output may be a file that nobody opens until later.
        let _ = write!(io::stderr(), "{}", summary::failure(&failure));
        match has_printed || io::stdout().is_terminal() {
            true => Ok(Outcome::FailedText(String::new())),
            false => Err(failure),
        }
    })
}

fn answer(args: &Args, options: &Options, has_printed: &mut bool) -> Result<Outcome, Failure> {
    options.refuse_in_a_hunt("sql")?;
    let statement = match args.statement.as_deref() {
        None | Some("-") => read_statement()?,
        Some(statement) => statement.to_owned(),
    };
    let options = &Options {
        max_output_bytes: options.max_output_bytes.or(Some(TABLE_BYTES)),
        ..options.clone()
    };
    let dataset = OpenDataset::open(options, Interface::Cli)?;
    let engine = dataset.snapshots.any_engine();
    if args.format == Format::Table {
        return first_rows(&engine, &statement).map(Outcome::Text);
    }
    let mut output = Output {
        format: args.format,
        columns: Vec::new(),
        stream: BufWriter::new(io::stdout().lock()),
        has_printed,
    };
    let mut written = Ok(());
    engine.export(&statement, |batch| {
        match batch {
            Batch::Columns(columns) => output.columns = distinctly_named(columns),
            Batch::Rows(rows) => written = output.write(&rows),
        }
        written
            .as_ref()
            .map_or(ControlFlow::Break(()), |()| ControlFlow::Continue(()))
    })?;
    match written.and_then(|()| output.write(&[])) {
        // `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::new(
            Code::OutputWriteFailed,
            format!("cannot write the rows: {error}"),
            "The output is incomplete. Send it to a disk with free space.",
        )),
        _ => Ok(Outcome::Text(String::new())),
    }
}

fn read_statement() -> Result<String, Failure> {
    if io::stdin().is_terminal() {
        let _ = writeln!(
            io::stderr(),
            "Type one SELECT, and then Ctrl-D on a line of its own."
        );
    }
    tools::read_input(|cause| {
        let problem = format!("cannot be read from standard input: {cause}");
        invalid_argument("statement", &problem, "Save it as UTF-8.")
    })
}

fn first_rows(engine: &QueryEngine, statement: &str) -> Result<String, Failure> {
    let caps = engine.options().limits.caps(None, None);
    let answer: Query = engine.query(statement, caps, &Cancel::default())?;
    let width = terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into());
    let cut_cells = answer.cut_cells();
    let mut lines = table::lines(&answer.columns, &answer.rows, &cut_cells, width);
    let (rows, cut) = (
        counted(answer.row_count, "row"),
        answer.truncation.unwrap_or_default(),
    );
    lines.push(match cut.rows_cut_by {
        None => format!("({rows})"),
        Some(_) => format!("(The first {rows}. For more, raise --max-rows or use --format csv.)"),
    });
    if !cut_cells.is_empty() || cut.columns_cut_by.is_some() {
        lines.push("(Some values are cut short. --format jsonl gives all of them.)".to_owned());
    }
    lines.extend(answer.warnings.iter().map(|it| format!("Warning: {it}")));
    Ok(summary::text(&lines))
}

/// A reader of JSON would keep only one of two members with the same name.
fn distinctly_named(mut columns: Vec<Column>) -> Vec<Column> {
    let mut taken = HashSet::<String>::from_iter(columns.iter().map(|it| it.name.clone()));
    let mut seen = HashSet::new();
    for column in columns
        .iter_mut()
        .filter(|it| !seen.insert(it.name.clone()))
    {
        let mut numbered = (1..).map(|number| format!("{}_{number}", column.name));
        column.name = numbered
            .find(|it| taken.insert(it.clone()))
            .unwrap_or_default();
    }
    columns
}

struct Output<'a, W> {
    format: Format,
    columns: Vec<Column>,
    stream: W,
    has_printed: &'a mut bool,
}

impl<W: Write> Output<'_, W> {
    /// The header waits for the first rows, so that a statement which fails at once prints none.
    fn write(&mut self, rows: &[Vec<Value>]) -> io::Result<()> {
        let is_first = !std::mem::replace(self.has_printed, true);
        if self.format == Format::Jsonl {
            for row in rows {
                let names = self.columns.iter().map(|it| it.name.clone());
                let object = Value::Object(names.zip(row.iter().cloned()).collect());
                self.stream
                    .write_all(json::printable(&object, false).as_bytes())?;
            }
            return self.stream.flush();
        }
        let mut sheet = csv::Writer::from_writer(Vec::new());
        if is_first {
            sheet.write_record(self.columns.iter().map(|it| spreadsheet_text(&it.name)))?;
        }
        for row in rows {
            let cells = row.iter().zip(&self.columns).map(|(cell, column)| {
                let text = cell_text(cell).unwrap_or_default();
                // A negative number is no formula.
                if is_numeric(column) {
                    text
                } else {
                    spreadsheet_text(&text)
                }
            });
            sheet.write_record(cells)?;
        }
        self.stream
            .write_all(&sheet.into_inner().map_err(|it| it.into_error())?)?;
        self.stream.flush()
    }
}
