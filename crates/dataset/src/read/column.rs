//! Reads the columns of one row group, a batch of rows at a time.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{ByteArrayType, DataType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::BATCH_ROWS;
use crate::layout::MICROS_PER_DAY;

/// A column, with its latest batch of rows.
pub(crate) struct Column<T: DataType> {
    /// Its place in the row group.
    pub(crate) number: usize,
    pub(crate) description: ColumnDescPtr,
    /// In lower case, as DuckDB ignores a name's.
    pub(crate) name: String,
    reader: ColumnReaderImpl<T>,
    /// A NULL has none.
    pub(crate) values: Vec<T::T>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

pub(crate) type TextColumn = Column<ByteArrayType>;

impl<T: DataType> Column<T> {
    pub(crate) fn open(group: &dyn RowGroupReader, number: usize) -> Result<Self> {
        let column = group.metadata().column(number);
        Ok(Self {
            number,
            description: column.column_descr_ptr(),
            name: column.column_path().string().to_ascii_lowercase(),
            reader: get_typed_column_reader(group.get_column_reader(number)?),
            values: Vec::new(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
        })
    }

    pub(crate) fn read(&mut self, rows: usize) -> Result<()> {
        self.values.clear();
        self.definitions.clear();
        self.repetitions.clear();
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        match (self.reader).read_records(rows, definitions, repetitions, &mut self.values)? {
            (read, ..) if read == rows => Ok(()),
            _ => Err(ParquetError::EOF(format!("`{}` lacks rows", self.name))),
        }
    }

    /// The batch's levels of definition and of repetition, where the column has them.
    pub(crate) fn levels(&self) -> [Option<&[i16]>; 2] {
        [&self.definitions, &self.repetitions].map(|it| Some(&it[..]).filter(|it| !it.is_empty()))
    }

    fn is_null(&self, row: usize) -> bool {
        (self.definitions.get(row)).is_some_and(|level| *level < self.description.max_def_level())
    }
}

pub(crate) fn text_columns(group: &dyn RowGroupReader) -> Result<Vec<TextColumn>> {
    let columns = group.metadata().columns().iter().enumerate();
    let texts = columns.filter(|(_, it)| it.column_type() == Type::BYTE_ARRAY);
    texts
        .map(|(number, _)| Column::open(group, number))
        .collect()
}

/// How many of its units make a day, if the column holds dates or timestamps as integers.
pub(crate) fn units_per_day(column: &ColumnDescriptor) -> Option<i64> {
    // Older writers give only the converted type.
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(it)), _) => Some(match it.unit {
            TimeUnit::MILLIS => MICROS_PER_DAY / 1000,
            TimeUnit::MICROS => MICROS_PER_DAY,
            TimeUnit::NANOS => MICROS_PER_DAY * 1000,
        }),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Some(MICROS_PER_DAY / 1000),
        (_, ConvertedType::TIMESTAMP_MICROS) => Some(MICROS_PER_DAY),
        (Some(LogicalType::Date), _) | (_, ConvertedType::DATE) => Some(1),
        _ => None,
    }
}

/// Each row's `event_time` in microseconds. Without such a timestamp, all are `None`.
pub(crate) fn event_times(group: &dyn RowGroupReader) -> Result<Vec<Option<i64>>> {
    let rows = usize::try_from(group.metadata().num_rows())?;
    let found = group
        .metadata()
        .columns()
        .iter()
        .enumerate()
        .find_map(|(number, it)| {
            let is_it = it.column_path().string().eq_ignore_ascii_case("event_time");
            (is_it && it.column_type() == Type::INT64).then_some(())?;
            Some((number, units_per_day(it.column_descr())?))
        });
    let Some((number, units)) = found else {
        return Ok(vec![None; rows]);
    };
    let in_micros = |time: &i64| match units > MICROS_PER_DAY {
        true => time / (units / MICROS_PER_DAY),
        false => time.saturating_mul(MICROS_PER_DAY / units),
    };
    let (mut column, mut times) = (Column::<Int64Type>::open(group, number)?, Vec::new());
    while times.len() < rows {
        let batch = BATCH_ROWS.min(rows - times.len());
        column.read(batch)?;
        let mut values = column.values.iter().map(in_micros);
        times.extend((0..batch).map(|row| (!column.is_null(row)).then(|| values.next())?));
    }
    Ok(times)
}

/// A text's column, and its place among that column's values. NULL is `None`.
pub(crate) type Cell = Option<(usize, usize)>;

/// Walks through the rows of a batch, in some of its columns.
pub(crate) struct Cells<const N: usize> {
    pub(crate) columns: [Option<usize>; N],
    /// How many texts of each column the earlier rows have had.
    used: [usize; N],
    row: usize,
}

impl<const N: usize> Cells<N> {
    pub(crate) fn of(columns: &[TextColumn], names: [&str; N]) -> Self {
        let find = |name| {
            let is_it = |it: &TextColumn| it.name == name && it.description.max_rep_level() == 0;
            columns.iter().position(is_it)
        };
        Self {
            columns: names.map(find),
            used: [0; N],
            row: 0,
        }
    }

    pub(crate) fn next_row(&mut self, columns: &[TextColumn]) -> [Cell; N] {
        self.row += 1;
        std::array::from_fn(|which| {
            let column = self.columns[which].filter(|&it| !columns[it].is_null(self.row - 1))?;
            self.used[which] += 1;
            Some((column, self.used[which] - 1))
        })
    }
}

pub(crate) fn text(columns: &[TextColumn], cell: Cell) -> &[u8] {
    cell.map_or(&[], |(column, at)| columns[column].values[at].data())
}
