//! Applies a predicate to the rows of one stripe.

use super::stripe::StripeReader;
use super::words::Searches;
use super::zones::Zones;
use crate::filter::{Literal, Predicate, Source, TextTest, is_within};
use crate::format::Damage;
use crate::format::dictionary::{Dictionary, FIRST_ENTRY, FROM_TEXT, entry};
use crate::format::manifest::Layout;
use crate::format::segment::Zone;

/// What has been looked up in one segment. Each of its stripes asks the same.
#[derive(Default)]
pub(super) struct Lookups {
    words: Searches,
    zones: Zones,
}

pub(super) struct Selector<'a> {
    pub(super) reader: &'a mut StripeReader,
    pub(super) lookups: &'a mut Lookups,
    /// For an estimate, no text is read, and a test that needs some passes.
    pub(super) is_estimate: bool,
}

/// Keeps the `rows` that pass. It has no branch for the CPU to mispredict.
#[inline]
fn keep(rows: &mut Vec<u32>, mut passes: impl FnMut(u32) -> bool) {
    let mut kept = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        rows[kept] = row;
        kept += usize::from(passes(row));
    }
    rows.truncate(kept);
}

/// Takes `some`, which are among `rows`, out of them. Both ascend.
fn remove(rows: &mut Vec<u32>, some: &[u32]) {
    if some.len() == rows.len() {
        rows.clear();
    } else if !some.is_empty() {
        let mut next = 0;
        keep(rows, |row| {
            let is_among = some.get(next) == Some(&row);
            next += usize::from(is_among);
            !is_among
        });
    }
}

pub(super) fn reads_entities(predicate: &Predicate) -> bool {
    let is_such = |it: &Predicate| matches!(it, Predicate::Text(it) if matches!(it.source, Source::Entity(_)));
    predicate.has_leaf(&is_such)
}

impl Selector<'_> {
    /// Whether no row can pass, by the directory and the words alone. Most stripes end here.
    pub(super) fn rules_out(&mut self, predicate: &Predicate) -> Result<bool, Damage> {
        let (reader, stripe) = (&*self.reader, self.reader.stripe());
        Ok(match predicate {
            Predicate::All(members) | Predicate::Any(members) => {
                let one_decides = matches!(predicate, Predicate::All(_));
                for member in members {
                    if self.rules_out(member)? == one_decides {
                        return Ok(one_decides);
                    }
                }
                !one_decides
            }
            Predicate::Flagged(flags) => !stripe.flags.intersects(*flags),
            Predicate::Long(least) => stripe.longest < *least,
            Predicate::Holds(literal) => {
                for word in literal.words() {
                    let found = self.lookups.words.find(reader, word, literal.in_any_case)?;
                    if found.is_some_and(|it| {
                        !it.may_have_any(stripe.start..stripe.start + stripe.rows)
                    }) {
                        return Ok(true);
                    }
                }
                false
            }
            Predicate::Within {
                source: Source::Column(column),
                ranges,
            } => match reader.segment.zones[*column] {
                Zone::FixedWidth {
                    least, greatest, ..
                } => !ranges
                    .iter()
                    .any(|&(low, high)| low <= greatest && least <= high),
                _ => true,
            },
            Predicate::Text(test) if let Source::Column(column) = test.source => {
                match reader.index.columns()[column].layout {
                    Layout::Sourcetype => !stripe
                        .sourcetype
                        .as_deref()
                        .is_some_and(|it| test.passes(it)),
                    _ => !self.lookups.zones.may_pass(reader, test, column)?,
                }
            }
            Predicate::Text(test) if let Source::View(selection) = test.source => {
                stripe.view(selection).is_none()
            }
            Predicate::Not(_) | Predicate::Within { .. } | Predicate::Text(_) => false,
        })
    }

    /// As [`Self::retain`], where `rows` are entities if the reader has those.
    pub(super) fn retain_selected(
        &mut self,
        predicate: &Predicate,
        rows: &mut Vec<u32>,
    ) -> Result<(), Damage> {
        let Some(entities) = self
            .reader
            .entities
            .as_ref()
            .filter(|_| !reads_entities(predicate))
        else {
            return self.combine(predicate, rows, Self::retain_selected);
        };
        let mut events = Vec::from_iter(rows.iter().map(|&row| entities.events[row as usize]));
        events.dedup();
        self.retain(predicate, &mut events)?;
        let mut has_passed = vec![false; self.reader.stripe().rows];
        events
            .into_iter()
            .for_each(|event| has_passed[event as usize] = true);
        if let Some(entities) = &self.reader.entities {
            keep(rows, |row| {
                has_passed[entities.events[row as usize] as usize]
            });
        }
        Ok(())
    }

    /// Keeps the `rows`, which ascend, for which the predicate holds.
    pub(super) fn retain(
        &mut self,
        predicate: &Predicate,
        rows: &mut Vec<u32>,
    ) -> Result<(), Damage> {
        self.combine(predicate, rows, Self::retain)
    }

    fn combine(
        &mut self,
        predicate: &Predicate,
        rows: &mut Vec<u32>,
        retain: fn(&mut Self, &Predicate, &mut Vec<u32>) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        match predicate {
            _ if rows.is_empty() => {}
            Predicate::All(members) => {
                for member in members {
                    retain(self, member, rows)?;
                }
            }
            Predicate::Any(members) => {
                let (mut undecided, mut passed) = (std::mem::take(rows), Vec::new());
                for member in members {
                    if undecided.is_empty() || self.rules_out(member)? {
                        continue;
                    }
                    passed.clone_from(&undecided);
                    retain(self, member, &mut passed)?;
                    remove(&mut undecided, &passed);
                    rows.extend_from_slice(&passed);
                }
                // This sort merges the runs that are in order already.
                rows.sort();
            }
            Predicate::Not(member) => {
                let mut passed = rows.clone();
                retain(self, member, &mut passed)?;
                remove(rows, &passed);
            }
            leaf if self.rules_out(leaf)? => rows.clear(),
            Predicate::Flagged(flags) => {
                self.reader.blocks()?;
                keep(rows, |row| self.reader.block(row).flags.intersects(*flags));
            }
            Predicate::Long(least) => {
                self.reader.blocks()?;
                keep(rows, |row| self.reader.block(row).longest >= *least);
            }
            Predicate::Within { source, ranges } => self.retain_within(source, ranges, rows)?,
            Predicate::Holds(literal) => self.retain_holding(literal, rows)?,
            Predicate::Text(test) => self.retain_passing(test, rows)?,
        }
        Ok(())
    }

    fn retain_within(
        &mut self,
        source: &Source,
        ranges: &[(i64, i64)],
        rows: &mut Vec<u32>,
    ) -> Result<(), Damage> {
        let Source::Column(column) = *source else {
            let is_in = |text: &[u8]| number(text).is_some_and(|it| is_within(it, ranges));
            return self.retain_entries(source, rows, is_in);
        };
        let all_pass = matches!(self.reader.segment.zones[column],
            Zone::FixedWidth { least, greatest, has_null: false }
                if ranges.iter().any(|&(low, high)| low <= least && greatest <= high));
        if !all_pass {
            let integers = self.reader.integers(column)?;
            keep(rows, |row| {
                integers[row as usize].is_some_and(|it| is_within(it, ranges))
            });
        }
        Ok(())
    }

    fn retain_holding(&mut self, literal: &Literal, rows: &mut Vec<u32>) -> Result<(), Damage> {
        let start = self.reader.stripe().start;
        for word in literal.words() {
            match self
                .lookups
                .words
                .find(self.reader, word, literal.in_any_case)?
            {
                Some(found) => keep(rows, |row| found.has(start + row as usize)),
                None => return self.retain_texts(rows, |raw| literal.is_in(raw)),
            }
        }
        Ok(())
    }

    fn retain_texts(
        &mut self,
        rows: &mut Vec<u32>,
        passes: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Damage> {
        rows.iter()
            .try_for_each(|&row| self.reader.load_text(row))?;
        keep(rows, |row| self.reader.text(row).is_some_and(&passes));
        Ok(())
    }

    fn retain_passing(&mut self, test: &TextTest, rows: &mut Vec<u32>) -> Result<(), Damage> {
        let passes = |value: &[u8]| test.passes(value);
        let Source::Column(column) = test.source else {
            self.parse_likely(test, rows)?;
            return self.retain_entries(&test.source, rows, passes);
        };
        match self.reader.index.columns()[column].layout {
            Layout::Text if self.is_estimate => {}
            Layout::Text => self.retain_texts(rows, passes)?,
            Layout::Dictionary => self.retain_entries(&test.source, rows, passes)?,
            // The stripe's sourcetype has passed.
            _ => {}
        }
        Ok(())
    }

    /// Of the rows whose value is not stored, drops those that cannot pass, and parses the others.
    fn parse_likely(&mut self, test: &TextTest, rows: &mut Vec<u32>) -> Result<(), Damage> {
        let Dictionary {
            codes,
            may_need_text: true,
            ..
        } = self.reader.dictionary(&test.source)?
        else {
            return Ok(());
        };
        let mut unknown = rows.clone();
        keep(&mut unknown, |row| codes[row as usize] == FROM_TEXT);
        let mut likely = unknown.clone();
        self.retain(&test.implied, &mut likely)?;
        remove(&mut unknown, &likely);
        remove(rows, &unknown);
        if !self.is_estimate {
            self.reader.parse(&test.source, &likely)?;
        }
        Ok(())
    }

    /// Tests each entry of a dictionary once. The rows whose value is unknown are kept.
    fn retain_entries(
        &mut self,
        source: &Source,
        rows: &mut Vec<u32>,
        passes: impl Fn(&[u8]) -> bool,
    ) -> Result<(), Damage> {
        let dictionary = self.reader.dictionary(source)?;
        let mut verdicts = vec![false; dictionary.code_count()];
        if rows.len() < verdicts.len() {
            rows.iter()
                .for_each(|&row| verdicts[dictionary.codes[row as usize] as usize] = true);
        } else {
            verdicts.fill(true);
        }
        for (code, is_used) in verdicts.iter_mut().enumerate() {
            *is_used = *is_used && entry(&dictionary.entries, code as u32).is_some_and(&passes);
        }
        verdicts[FROM_TEXT as usize] = true;
        if verdicts[FIRST_ENTRY as usize..].contains(&true) || dictionary.may_need_text {
            keep(rows, |row| {
                verdicts[dictionary.codes[row as usize] as usize]
            });
        } else {
            rows.clear();
        }
        Ok(())
    }
}

/// A view's number is stored as its digits.
pub(super) fn number(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}
