//! Steps through one column of a row group.
//!
//! Each entry has a definition level, which says how much of its path is not null, and a
//! repetition level, which says which list it continues.

use std::io;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescriptor;

use super::value::{Meaning, Value};

/// Few, because each row that is held may keep a whole page in memory.
const BATCH_ROWS: usize = 16;

pub(super) struct Column {
    values: Box<dyn Values>,
    meaning: Meaning,
    /// The definition level of an entry that has a value.
    defined_at: i16,
    /// Either is empty if the column has no levels of that kind.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    entries: usize,
    next_entry: usize,
    next_value: usize,
}

impl Column {
    pub(super) fn new(reader: ColumnReader, descriptor: &ColumnDescriptor) -> Self {
        let values: Box<dyn Values> = match reader {
            ColumnReader::BoolColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::Int32ColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::Int64ColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::Int96ColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::FloatColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::DoubleColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::ByteArrayColumnReader(it) => Box::new((it, Vec::new())),
            ColumnReader::FixedLenByteArrayColumnReader(it) => Box::new((it, Vec::new())),
        };
        Self {
            values,
            meaning: Meaning::of(descriptor),
            defined_at: descriptor.max_def_level(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
            entries: 0,
            next_entry: 0,
            next_value: 0,
        }
    }

    /// The definition level of the next entry.
    pub(super) fn definition(&mut self) -> io::Result<i16> {
        if !self.has_entry()? {
            return Err(io::Error::other("a column has too few values"));
        }
        Ok(self.definitions.get(self.next_entry).copied().unwrap_or(0))
    }

    /// The repetition level of the next entry. A batch always ends with a row.
    pub(super) fn repetition(&self) -> i16 {
        self.repetitions.get(self.next_entry).copied().unwrap_or(0)
    }

    /// Passes an entry that stands for a null or an empty list.
    pub(super) fn skip(&mut self) -> io::Result<()> {
        self.pass(false)
    }

    pub(super) fn write(&mut self, json: &mut Vec<u8>) -> io::Result<()> {
        self.pass(true)?;
        self.next_value += 1;
        self.values.write(self.next_value - 1, self.meaning, json)
    }

    pub(super) fn check_end(&mut self) -> io::Result<()> {
        match self.has_entry()? {
            true => Err(io::Error::other("a column has too many values")),
            false => Ok(()),
        }
    }

    fn pass(&mut self, has_value: bool) -> io::Result<()> {
        if (self.definition()? == self.defined_at) != has_value {
            return Err(io::Error::other("its columns disagree"));
        }
        self.next_entry += 1;
        Ok(())
    }

    fn has_entry(&mut self) -> io::Result<bool> {
        if self.next_entry == self.entries {
            self.definitions.clear();
            self.repetitions.clear();
            self.entries = (self.values).read(&mut self.definitions, &mut self.repetitions)?;
            (self.next_entry, self.next_value) = (0, 0);
        }
        Ok(self.next_entry < self.entries)
    }
}

/// A column's reader and its current batch, whatever their type.
trait Values {
    /// Reads the next batch, and says how many entries it has.
    fn read(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>)
    -> io::Result<usize>;

    fn write(&self, index: usize, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()>;
}

impl<T: DataType<T: Value>> Values for (ColumnReaderImpl<T>, Vec<T::T>) {
    fn read(
        &mut self,
        definitions: &mut Vec<i16>,
        repetitions: &mut Vec<i16>,
    ) -> io::Result<usize> {
        let (reader, batch) = self;
        batch.clear();
        let (_, _, entries) =
            reader.read_records(BATCH_ROWS, Some(definitions), Some(repetitions), batch)?;
        Ok(entries)
    }

    fn write(&self, index: usize, meaning: Meaning, json: &mut Vec<u8>) -> io::Result<()> {
        let value = self.1.get(index);
        (value.ok_or_else(|| io::Error::other("a value is missing"))?).write(meaning, json)
    }
}
