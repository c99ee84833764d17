//! Filters the rows of one block.

use super::pages::Pages;
use super::{may_mention, retain_any};
use crate::filter::{Predicate, TextTest};
use crate::format::Damage;
use crate::format::flags::RowFlags;
use crate::format::manifest::Layout;
use crate::format::page::{Dictionary, PAGE_ROWS, Strings};
use crate::format::segment::{Block, Segment};
use crate::index::Index;

/// Seeking more literals than this in a row costs more than DuckDB's own test of it.
const MAX_ALTERNATIVES: usize = 24;

/// One block being filtered. Its text is decompressed only if something asks for it.
pub(super) struct BlockReader<'a> {
    pub(super) index: &'a Index,
    pub(super) segment: &'a Segment,
    pub(super) block: &'a Block,
    pub(super) pages: &'a mut Pages,
    /// `None` makes every test of the text pass, for an estimate.
    pub(super) text: Option<&'a mut BlockText>,
}

/// Buffers for a block's text, and for the same in ASCII lower case.
#[derive(Default)]
pub(super) struct BlockText {
    text: Strings,
    folded: Strings,
    is_read: bool,
    is_folded: bool,
}

impl BlockText {
    /// Marks the buffers as stale. It must be called before each block.
    pub(super) fn reset(&mut self) {
        (self.is_read, self.is_folded) = (false, false);
    }

    pub(super) fn read(&mut self, index: &Index, block: &Block) -> Result<&mut Strings, Damage> {
        if !self.is_read {
            self.text.reload(block.rows..=block.rows, |buffer| {
                index.store.read_into(block.text, buffer)
            })?;
            self.is_read = true;
        }
        Ok(&mut self.text)
    }

    fn fold(&mut self, index: &Index, block: &Block) -> Result<&Strings, Damage> {
        if !self.is_folded {
            self.read(index, block)?;
            self.folded.fold_from(&self.text);
            self.is_folded = true;
        }
        Ok(&self.folded)
    }
}

impl BlockReader<'_> {
    /// Gives the rows that pass, numbered from the block's first.
    pub(super) fn wanted_rows(&mut self, predicate: &Predicate) -> Result<Vec<u16>, Damage> {
        let mut rows = (0..self.block.rows as u16).collect();
        self.retain(predicate, &mut rows)?;
        Ok(rows)
    }

    fn retain(&mut self, predicate: &Predicate, rows: &mut Vec<u16>) -> Result<(), Damage> {
        if rows.is_empty() {
            return Ok(());
        }
        let layout = |column: usize| self.index.columns()[column].layout;
        match predicate {
            Predicate::All(members) => {
                for member in members {
                    self.retain(member, rows)?;
                }
            }
            Predicate::Any(members) => {
                // An exact predicate has no `Mentions`, so it is never skipped.
                let is_loose = |leaf: &Predicate| matches!(leaf, Predicate::Mentions { .. });
                if members.len() <= MAX_ALTERNATIVES || !predicate.has_leaf(&is_loose) {
                    retain_any(members, rows, |member, some| self.retain(member, some))?;
                }
            }
            Predicate::Within { column, ranges } => {
                self.load(*column, rows)?;
                rows.retain(|&row| {
                    let integer = self.pages.integer(*column, self.position(row));
                    integer.is_some_and(|integer| is_within(integer, ranges))
                });
            }
            Predicate::Text(test) if layout(test.column) == Layout::Text => {
                self.retain_text(test, rows)?;
            }
            Predicate::Text(test) => {
                self.retain_values(test.column, rows, |value| test.passes(value))?;
            }
            Predicate::Mentions {
                column,
                literal,
                never_skip,
                ..
            } => {
                if layout(*column) != Layout::Text {
                    self.retain_values(*column, rows, |value| may_mention(value, literal))?;
                } else if !self.block.flags.intersects(*never_skip)
                    && let Some(text) = &mut self.text
                {
                    let folded = text.fold(self.index, self.block)?;
                    rows.retain(|&row| literal.find(folded.get(row.into())).is_some());
                }
            }
            Predicate::Member { .. } | Predicate::Long(_) => {}
        }
        Ok(())
    }

    fn retain_text(&mut self, test: &TextTest, rows: &mut Vec<u16>) -> Result<(), Damage> {
        let flags = self.block.flags;
        match &mut self.text {
            _ if flags.intersects(RowFlags::NULL) => rows.clear(),
            Some(text) if test.lowered && !flags.intersects(RowFlags::DISGUISED) => {
                let folded = text.fold(self.index, self.block)?;
                rows.retain(|&row| test.passes_as_is(folded.get(row.into())));
            }
            Some(text) => {
                let text = text.read(self.index, self.block)?;
                rows.retain(|&row| test.passes(text.get(row.into())));
            }
            None => {}
        }
        Ok(())
    }

    /// Keeps the rows whose value in a `VARCHAR` column other than `raw` passes.
    fn retain_values(
        &mut self,
        column: usize,
        rows: &mut Vec<u16>,
        passes: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Damage> {
        if self.index.columns()[column].layout == Layout::Sourcetype {
            let name = self.segment.sourcetypes[self.block.sourcetype].as_deref();
            if !name.is_some_and(passes) {
                rows.clear();
            }
            return Ok(());
        }
        self.load(column, rows)?;
        // A page holds few distinct values, and each is tested once.
        let (mut verdicts, mut page) = ([None; Dictionary::CODES], usize::MAX);
        rows.retain(|&row| {
            let position = self.position(row);
            if std::mem::replace(&mut page, position / PAGE_ROWS) != page {
                verdicts.fill(None);
            }
            let (dictionary, row) = self.pages.dictionary(column, position);
            let test = || dictionary.get(row).bytes().is_some_and(&passes);
            *verdicts[dictionary.code(row)].get_or_insert_with(test)
        });
        Ok(())
    }

    fn position(&self, row: u16) -> usize {
        self.block.start + usize::from(row)
    }

    fn load(&mut self, column: usize, rows: &[u16]) -> Result<(), Damage> {
        let positions = rows.iter().map(|&row| self.block.start + usize::from(row));
        self.pages.load(self.index, self.segment, column, positions)
    }
}

pub(crate) fn is_within(integer: i64, ranges: &[(i64, i64)]) -> bool {
    let reaching = ranges.partition_point(|&(_, high)| high < integer);
    ranges.get(reaching).is_some_and(|&(low, _)| low <= integer)
}
