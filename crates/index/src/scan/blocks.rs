//! Prunes the blocks of a segment by its zone maps and tokens, without reading any rows.

use super::{may_mention, retain_any};
use crate::filter::{Predicate, Shape, TextTest};
use crate::format::Damage;
use crate::format::flags::RowFlags;
use crate::format::manifest::Layout;
use crate::format::page::Strings;
use crate::format::segment::{Block, Segment, Zone};
use crate::format::tokens::{Token, TokenTable};
use crate::index::Index;

/// Less text than this is quicker to search than to look another token up for.
const MIN_BYTES_FOR_LOOK_UP: u32 = 24 << 10;
/// Looking more values of a column up costs more than reading its pages.
const MAX_VALUES: usize = 32;

pub(super) fn candidates(
    index: &Index,
    segment: &Segment,
    predicate: &Predicate,
) -> Result<Vec<u16>, Damage> {
    let mut blocks = (0..segment.blocks.len() as u16).collect();
    let tokens = TokenTable::new(&index.store, segment);
    Pruner {
        index,
        segment,
        tokens,
    }
    .retain(predicate, &mut blocks)?;
    Ok(blocks)
}

struct Pruner<'a> {
    index: &'a Index,
    segment: &'a Segment,
    tokens: TokenTable<'a>,
}

impl<'a> Pruner<'a> {
    fn retain(&mut self, predicate: &Predicate, blocks: &mut Vec<u16>) -> Result<(), Damage> {
        if blocks.is_empty() {
            return Ok(());
        }
        let layout = |column: usize| self.index.columns()[column].layout;
        match predicate {
            Predicate::All(members) => {
                for member in members {
                    self.retain(member, blocks)?;
                }
            }
            Predicate::Any(members) => {
                retain_any(members, blocks, |member, some| self.retain(member, some))?;
            }
            Predicate::Within { column, ranges } => {
                if !zone_overlaps(&self.segment.zones[*column], ranges) {
                    blocks.clear();
                }
            }
            Predicate::Text(test) if layout(test.column) == Layout::Text => {
                blocks.retain(|&at| !self.block(at).flags.intersects(RowFlags::NULL));
                let never_skip = if test.lowered {
                    RowFlags::DISGUISED
                } else {
                    RowFlags::empty()
                };
                self.retain_holding(&test.tokens, never_skip, blocks)?;
            }
            Predicate::Text(test) if layout(test.column) == Layout::Sourcetype => {
                self.retain_sourcetypes(blocks, |name| test.passes(name));
            }
            Predicate::Text(test) => {
                self.retain_by_zone(test, blocks)?;
            }
            Predicate::Mentions {
                column,
                literal,
                tokens,
                never_skip,
            } => match layout(*column) {
                Layout::Text => self.retain_holding(tokens, *never_skip, blocks)?,
                Layout::Sourcetype => {
                    self.retain_sourcetypes(blocks, |name| may_mention(name, literal));
                }
                _ => self.retain_listed(*column, blocks, |value| may_mention(value, literal))?,
            },
            Predicate::Member { token, never_skip } => {
                self.retain_holding(&[*token], *never_skip, blocks)?;
            }
            Predicate::Long(least) => blocks.retain(|&at| self.block(at).longest >= *least),
        }
        Ok(())
    }

    fn block(&self, at: u16) -> &'a Block {
        &self.segment.blocks[usize::from(at)]
    }

    fn retain_sourcetypes(&self, blocks: &mut Vec<u16>, passes: impl Fn(&[u8]) -> bool) {
        let names = self.segment.sourcetypes.iter();
        let passed: Vec<_> = names
            .map(|name| name.as_deref().is_some_and(&passes))
            .collect();
        blocks.retain(|&at| passed[self.block(at).sourcetype]);
    }

    fn retain_by_zone(&mut self, test: &TextTest, blocks: &mut Vec<u16>) -> Result<(), Damage> {
        let zone = &self.segment.zones[test.column];
        match (zone, &test.shape) {
            (Zone::AllNull, _) => blocks.clear(),
            (Zone::Values(_), _) => {
                self.retain_listed(test.column, blocks, |value| test.passes(value))?;
            }
            _ if test.negated || test.lowered => {}
            (_, Shape::OneOf(values)) => {
                let values = values.iter().map(Vec::as_slice).filter(|value| match zone {
                    Zone::Bytes(least, greatest) => (&least[..]..=&greatest[..]).contains(value),
                    _ => true,
                });
                self.retain_values(test.column, values.collect(), blocks)?;
            }
            (Zone::Bytes(least, greatest), Shape::Like(like)) => {
                let prefix = like.prefix();
                let is_before = prefix < least.as_slice() && !least.starts_with(prefix);
                if is_before || prefix > greatest.as_slice() {
                    blocks.clear();
                }
            }
            (_, Shape::Like(_)) => {}
        }
        Ok(())
    }

    /// Where the segment lists a column's values, keeps the blocks that may hold one that passes.
    fn retain_listed(
        &mut self,
        column: usize,
        blocks: &mut Vec<u16>,
        passes: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Damage> {
        let Zone::Values(extent) = self.segment.zones[column] else {
            return Ok(());
        };
        let listed = Strings::decode(self.index.store.read(extent)?, self.segment.rows)?;
        let passing = listed.iter().filter(|value| passes(value));
        self.retain_values(column, passing.take(MAX_VALUES + 1).collect(), blocks)
    }

    fn retain_values(
        &mut self,
        column: usize,
        values: Vec<&[u8]>,
        blocks: &mut Vec<u16>,
    ) -> Result<(), Damage> {
        if values.len() > MAX_VALUES {
            return Ok(());
        }
        retain_any(&values, blocks, |value, some| {
            self.tokens.retain(Token::of_cell(column, value), some)
        })
    }

    fn retain_holding(
        &mut self,
        tokens: &[Token],
        never_skip: RowFlags,
        blocks: &mut Vec<u16>,
    ) -> Result<(), Damage> {
        let is_exempt = |at: &mut u16| self.block(*at).flags.intersects(never_skip);
        let exempt: Vec<_> = blocks.extract_if(.., is_exempt).collect();
        for &token in tokens {
            let sizes = blocks.iter().map(|&at| self.block(at).text.size);
            if sizes.fold(0, u32::saturating_add) < MIN_BYTES_FOR_LOOK_UP {
                break;
            }
            self.tokens.retain(token, blocks)?;
        }
        blocks.extend(exempt);
        blocks.sort_unstable();
        Ok(())
    }
}

fn zone_overlaps(zone: &Zone, ranges: &[(i64, i64)]) -> bool {
    match *zone {
        Zone::FixedWidth(least, greatest) => {
            let mut ranges = ranges.iter();
            ranges.any(|&(low, high)| low <= greatest && least <= high)
        }
        Zone::AllNull => false,
        Zone::Unknown | Zone::Bytes(..) | Zone::Values(_) => true,
    }
}
