//! Applies an editor to one row group of a dataset that is being copied.

use jiff::Span;
use jiff::civil::Date;
use parquet::basic::Type;
use parquet::data_type::{ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::reader::RowGroupReader;
use parquet::file::writer::TrackedWrite;

use crate::progress::Progress;
use crate::read::BATCH_ROWS;
use crate::read::column::{
    Cells, Column, TextColumn, event_times, text, text_columns, units_per_day,
};
use crate::write::part::Chunk;

/// Decides what to replace. `None` keeps a text as it is.
pub trait Editor: Sync {
    /// Gives the event's new `raw`, `raw_bytes` and `host`. NULL comes as an empty text.
    fn event(
        &self,
        sourcetype: &[u8],
        time_micros: Option<i64>,
        texts: [&[u8]; 3],
    ) -> [Option<Vec<u8>>; 3];

    /// Gives the new text of `rows` equal cells of any column but `event_address`, `sourcetype`,
    /// `raw` and `raw_bytes`.
    fn cell(&self, column: &str, text: &[u8], rows: usize) -> Option<Vec<u8>>;

    /// Without one, events keep their addresses, times and sourcetypes, and files their names.
    fn mover(&self) -> Option<&dyn Mover> {
        None
    }
}

/// Changes what events are filed under.
pub trait Mover {
    /// How many days to add to a date or a timestamp on this day since 1970.
    fn days_to_add(&self, day: i64) -> i64;

    /// The event's new address. No two places may get the same one.
    fn address(&self, address: &[u8], place: Place) -> String;

    fn sourcetype(&self, sourcetype: &[u8]) -> Option<Vec<u8>>;
}

/// Where an event is stored. Both numbers count from 0.
#[derive(Clone, Copy)]
pub struct Place {
    pub file: usize,
    pub row: u64,
}

pub(super) fn moved_date(date: Date, mover: &dyn Mover) -> Date {
    let day = date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24;
    let days = Span::new().try_days(mover.days_to_add(day));
    days.and_then(|it| date.checked_add(it)).unwrap_or(date)
}

/// Gives the new chunk of each column that has one. `place` is that of the group's first row.
///
/// Even an unchanged column of text is encoded again, as its dictionary or its statistics may hold
/// a text that no row does.
pub(super) fn edit_group(
    group: &dyn RowGroupReader,
    mut place: Place,
    properties: &WriterPropertiesPtr,
    editor: &impl Editor,
    progress: &Progress<'_>,
) -> Result<Vec<Option<Chunk>>> {
    let moved = |number| {
        editor
            .mover()
            .map_or(Ok(None), |it| move_times(group, number, properties, it))
    };
    let mut chunks = (0..group.num_columns())
        .map(moved)
        .collect::<Result<Vec<_>>>()?;

    let mut columns = text_columns(group)?;
    let mut sinks = Vec::from_iter(columns.iter().map(|_| TrackedWrite::new(Vec::new())));
    let writers = columns.iter().zip(&mut sinks);
    let writers =
        writers.map(|(it, sink)| Chunk::writer::<ByteArrayType>(&it.description, properties, sink));
    let mut writers = Vec::from_iter(writers);
    for times in event_times(group)?.chunks(BATCH_ROWS) {
        columns.iter_mut().try_for_each(|it| it.read(times.len()))?;
        edit_batch(&mut columns, times, &mut place, editor);
        for (column, writer) in columns.iter().zip(&mut writers) {
            let [definitions, repetitions] = column.levels();
            writer.write_batch(&column.values, definitions, repetitions)?;
        }
        progress.advance(times.len() as u64);
        (progress.check_interrupt()).map_err(|it| ParquetError::General(it.message))?;
    }
    let descriptions = writers.into_iter().map(|writer| writer.close());
    let descriptions = descriptions.collect::<Result<Vec<_>>>()?;
    for ((column, sink), description) in columns.iter().zip(sinks).zip(descriptions) {
        chunks[column.number] = Some(Chunk::of(sink, description)?);
    }
    Ok(chunks)
}

fn edit_batch(
    columns: &mut [TextColumn],
    times: &[Option<i64>],
    place: &mut Place,
    editor: &impl Editor,
) {
    let mut cells = Cells::of(
        columns,
        ["event_address", "sourcetype", "raw", "raw_bytes", "host"],
    );
    for time in times {
        let row = cells.next_row(columns);
        let [address, sourcetype, texts @ ..] = row.map(|cell| text(columns, cell));
        let [raw, raw_bytes, host] = editor.event(sourcetype, *time, texts);
        let address = editor
            .mover()
            .map(|it| it.address(address, *place).into_bytes());
        for (cell, text) in row.iter().zip([address, None, raw, raw_bytes, host]) {
            if let Some(((column, at), text)) = cell.zip(text) {
                columns[column].values[at] = text.into();
            }
        }
        place.row += 1;
    }
    let [_, sourcetype, raw, raw_bytes, _] = cells.columns;
    for (number, column) in columns.iter_mut().enumerate() {
        if [raw, raw_bytes].contains(&Some(number)) || column.name == "event_address" {
            continue;
        }
        // Hosts and sources come in runs.
        for run in column.values.chunk_by_mut(|a, b| a.data() == b.data()) {
            let text = match sourcetype == Some(number) {
                true => editor.mover().and_then(|it| it.sourcetype(run[0].data())),
                false => editor.cell(&column.name, run[0].data(), run.len()),
            };
            if let Some(text) = text {
                run.fill(text.into());
            }
        }
    }
}

/// The column's new chunk, if it holds dates or timestamps.
fn move_times(
    group: &dyn RowGroupReader,
    number: usize,
    properties: &WriterPropertiesPtr,
    mover: &dyn Mover,
) -> Result<Option<Chunk>> {
    let column = group.metadata().column(number);
    let moved = |time: i64, units: i64| {
        time.saturating_add(
            mover
                .days_to_add(time.div_euclid(units))
                .saturating_mul(units),
        )
    };
    match (column.column_type(), units_per_day(column.column_descr())) {
        (Type::INT64, Some(units)) => {
            rewrite::<Int64Type>(group, number, properties, |it| *it = moved(*it, units)).map(Some)
        }
        (Type::INT32, Some(units)) => {
            let edit = |it: &mut i32| *it = moved((*it).into(), units).try_into().unwrap_or(*it);
            rewrite::<Int32Type>(group, number, properties, edit).map(Some)
        }
        (Type::INT96, _) => Err(ParquetError::General(format!(
            "the column {} is INT96, and only timestamps stored as INT64 can be shifted",
            column.column_path()
        ))),
        _ => Ok(None),
    }
}

fn rewrite<T: DataType>(
    group: &dyn RowGroupReader,
    number: usize,
    properties: &WriterPropertiesPtr,
    edit: impl Fn(&mut T::T),
) -> Result<Chunk> {
    let mut column = Column::<T>::open(group, number)?;
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = Chunk::writer::<T>(&column.description, properties, &mut sink);
    let rows = usize::try_from(group.metadata().num_rows())?;
    for first in (0..rows).step_by(BATCH_ROWS) {
        column.read(BATCH_ROWS.min(rows - first))?;
        column.values.iter_mut().for_each(&edit);
        let [definitions, repetitions] = column.levels();
        writer.write_batch(&column.values, definitions, repetitions)?;
    }
    let description = writer.close()?;
    Chunk::of(sink, description)
}
