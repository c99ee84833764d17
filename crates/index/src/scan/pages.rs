//! The pages of one segment, decoded as they are needed.

use crate::format::Damage;
use crate::format::manifest::Layout;
use crate::format::page::{Cell, Dictionary, PAGE_ROWS, decode_integers};
use crate::format::segment::Segment;
use crate::index::Index;

enum Page {
    Unread,
    FixedWidth(Vec<Option<i64>>),
    Dictionary(Dictionary),
}

#[derive(Default)]
pub(super) struct Pages {
    /// The pages of each column.
    decoded: Vec<Vec<Page>>,
}

impl Pages {
    pub(super) fn new(segment: &Segment) -> Self {
        let unread = |extents: &Vec<_>| extents.iter().map(|_| Page::Unread).collect();
        Self {
            decoded: segment.pages.iter().map(unread).collect(),
        }
    }

    /// Makes `column` readable at each of these stored positions.
    pub(super) fn load(
        &mut self,
        index: &Index,
        segment: &Segment,
        column: usize,
        positions: impl Iterator<Item = usize>,
    ) -> Result<(), Damage> {
        let declared = index.columns().get(column);
        let dictionary = declared.filter(|column| column.layout == Layout::Dictionary);
        for at in positions.map(|position| position / PAGE_ROWS) {
            let page = &mut self.decoded[column][at];
            if !matches!(page, Page::Unread) {
                continue;
            }
            let bytes = index.store.read(segment.pages[column][at])?;
            let rows = segment.rows_in_page(at);
            *page = match dictionary {
                Some(it) => Page::Dictionary(Dictionary::decode(bytes, rows, it.repeats_text)?),
                None => Page::FixedWidth(decode_integers(&bytes, rows)?),
            };
        }
        Ok(())
    }

    #[inline]
    pub(super) fn integer(&self, column: usize, position: usize) -> Option<i64> {
        match &self.decoded[column][position / PAGE_ROWS] {
            Page::FixedWidth(integers) => integers[position % PAGE_ROWS],
            _ => unreachable!("`load` comes first"),
        }
    }

    /// Gives the page that holds a position, and the row within that page.
    #[inline]
    pub(super) fn dictionary(&self, column: usize, position: usize) -> (&Dictionary, usize) {
        match &self.decoded[column][position / PAGE_ROWS] {
            Page::Dictionary(dictionary) => (dictionary, position % PAGE_ROWS),
            _ => unreachable!("`load` comes first"),
        }
    }

    #[inline]
    pub(super) fn cell(&self, column: usize, position: usize) -> Cell<'_> {
        let (dictionary, row) = self.dictionary(column, position);
        dictionary.get(row)
    }
}
