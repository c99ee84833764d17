//! Reads the parts of one stripe as they are needed, and keeps them.

use std::sync::Arc;

use livefire_logs::survey::likeness;

use super::entities::EntityRows;
use crate::filter::{Field, Reading, Source};
use crate::format::Damage;
use crate::format::dictionary::{Dictionary, FROM_TEXT, NULL};
use crate::format::flags::RowFlags;
use crate::format::integers::decode_integers;
use crate::format::segment::Segment;
use crate::format::store::Extent;
use crate::format::strings::Strings;
use crate::format::stripe::{Block, Fields, Stripe};
use crate::index::Index;

pub(super) struct StripeReader {
    pub(super) index: Arc<Index>,
    pub(super) segment: Arc<Segment>,
    number: usize,
    opened: Option<Opened>,
    fields: Option<Fields>,
    dictionaries: Vec<(Source, Dictionary)>,
    /// If it is set, the rows that are selected are entities and not events.
    pub(super) entities: Option<EntityRows>,
}

struct Opened {
    blocks: Vec<Block>,
    /// For each row, its block.
    block_of: Vec<u16>,
    /// For each block, its first row, and its text while that is kept.
    texts: Vec<(usize, Option<Strings>)>,
}

/// What a stripe has of a value that lies in `raw`.
struct Stored {
    values: Option<Extent>,
    /// The code of a row for which it has no value.
    otherwise: u32,
    /// It says nothing about the rows with these flags.
    except: RowFlags,
}

impl StripeReader {
    pub(super) fn new(index: &Arc<Index>, segment: &Arc<Segment>, number: usize) -> Self {
        Self {
            index: Arc::clone(index),
            segment: Arc::clone(segment),
            number,
            opened: None,
            fields: None,
            dictionaries: Vec::new(),
            entities: None,
        }
    }

    pub(super) fn stripe(&self) -> &Stripe {
        &self.segment.stripes[self.number]
    }

    pub(super) fn read(&self, extent: Extent) -> Result<Vec<u8>, Damage> {
        self.index.read(&self.segment, extent)
    }

    #[inline]
    pub(super) fn blocks(&mut self) -> Result<&[Block], Damage> {
        if self.opened.is_none() {
            self.opened = Some(self.open()?);
        }
        Ok(&self.opened().blocks)
    }

    fn open(&self) -> Result<Opened, Damage> {
        let blocks = self
            .stripe()
            .decode_blocks(&self.read(self.stripe().blocks)?)?;
        let (mut block_of, mut texts) = (Vec::with_capacity(self.stripe().rows), Vec::new());
        for block in &blocks {
            let start = block_of.len();
            block_of.resize(start + block.rows, texts.len() as u16);
            texts.push((start, None));
        }
        Ok(Opened {
            blocks,
            block_of,
            texts,
        })
    }

    fn fields(&mut self) -> Result<Option<&Fields>, Damage> {
        if let (None, Some(extent)) = (&self.fields, self.stripe().fields) {
            self.fields = Some(Fields::decode(self.read(extent)?)?);
        }
        Ok(self.fields.as_ref())
    }

    #[inline]
    fn opened(&self) -> &Opened {
        self.opened.as_ref().expect("`blocks` comes first")
    }

    /// The number of a row's block, once [`Self::blocks`] has been read.
    #[inline]
    pub(super) fn block_number(&self, row: u32) -> usize {
        self.opened().block_of[row as usize].into()
    }

    #[inline]
    pub(super) fn block(&self, row: u32) -> &Block {
        &self.opened().blocks[self.block_number(row)]
    }

    /// Makes [`Self::text`] ready for this row.
    #[inline]
    pub(super) fn load_text(&mut self, row: u32) -> Result<(), Damage> {
        self.blocks()?;
        let (number, block) = (self.block_number(row), self.block(row));
        if self.opened().texts[number].1.is_some() {
            return Ok(());
        }
        let text = Strings::decode(self.read(block.text)?, 0, block.rows)?;
        if text.len() != block.rows {
            return Err(Damage::malformed());
        }
        self.replace_text(number, Some(text));
        Ok(())
    }

    pub(super) fn replace_text(&mut self, block: usize, text: Option<Strings>) {
        if let Some(opened) = &mut self.opened {
            opened.texts[block].1 = text;
        }
    }

    /// The row's `raw`.
    #[inline]
    pub(super) fn text(&self, row: u32) -> Option<&[u8]> {
        let (start, text) = &self.opened().texts[self.block_number(row)];
        let text = text.as_ref().expect("`load_text` comes first");
        (!self.block(row).flags.contains(RowFlags::NULL)).then(|| text.get(row as usize - start))
    }

    /// The same, loaded and as a string.
    pub(super) fn raw(&mut self, row: u32) -> Result<Option<&str>, Damage> {
        self.load_text(row)?;
        let text = self.text(row).map(simdutf8::basic::from_utf8);
        text.transpose().map_err(|_| Damage::malformed())
    }

    /// Frees the text of the blocks for which `is_needed` does not hold, and all dictionaries.
    pub(super) fn keep_only_text(&mut self, is_needed: impl Fn(usize) -> bool) {
        self.dictionaries.clear();
        let texts = self.opened.iter_mut().flat_map(|it| &mut it.texts);
        for (_, (_, text)) in texts.enumerate().filter(|(block, _)| !is_needed(*block)) {
            *text = None;
        }
    }

    fn column_part(&self, column: usize) -> Result<Vec<u8>, Damage> {
        self.read(self.stripe().columns[column].ok_or_else(Damage::malformed)?)
    }

    pub(super) fn integers(&self, column: usize) -> Result<Vec<Option<i64>>, Damage> {
        decode_integers(&self.column_part(column)?, self.stripe().rows)
    }

    /// Where a code is [`FROM_TEXT`], [`Self::parse`] may find the value.
    pub(super) fn dictionary(&mut self, source: &Source) -> Result<&mut Dictionary, Damage> {
        let known = self.dictionaries.iter().position(|(it, _)| it == source);
        let at = known.unwrap_or(self.dictionaries.len());
        if known.is_none() {
            let dictionary = self.load(source)?;
            self.dictionaries.push((source.clone(), dictionary));
        }
        Ok(&mut self.dictionaries[at].1)
    }

    /// Reads from `raw` the values of those `rows` that have none stored.
    pub(super) fn parse(
        &mut self,
        source: &Source,
        rows: &[u32],
    ) -> Result<&mut Dictionary, Damage> {
        if !self.dictionary(source)?.may_need_text {
            return self.dictionary(source);
        }
        let mut dictionary = std::mem::take(self.dictionary(source)?);
        let segment = Arc::clone(&self.segment);
        let sourcetype = segment.stripes[self.number].sourcetype.as_deref();
        let sourcetype = sourcetype.map(String::from_utf8_lossy);
        for &row in rows {
            if dictionary.codes[row as usize] != FROM_TEXT {
                continue;
            }
            let reading = self
                .raw(row)?
                .map(|raw| source.read(raw, sourcetype.as_deref()));
            dictionary.codes[row as usize] = match reading {
                None | Some(Reading::Null) => NULL,
                Some(Reading::Text(text)) => dictionary.add(text.as_bytes()),
                Some(Reading::Unknown) => FROM_TEXT,
            };
        }
        let place = self.dictionary(source)?;
        *place = dictionary;
        Ok(place)
    }

    fn load(&mut self, source: &Source) -> Result<Dictionary, Damage> {
        let rows = self.stripe().rows;
        let stored = match source {
            Source::Column(column) => {
                let dictionary = Dictionary::decode(self.column_part(*column)?, rows)?;
                // A scan has `raw` at hand only for a column that repeats it.
                let may_repeat = self.index.columns()[*column].repeats_text;
                return match may_repeat || !dictionary.may_need_text {
                    true => Ok(dictionary),
                    false => Err(Damage::malformed()),
                };
            }
            Source::Entity(column) => {
                let entities = self.entities.as_ref().ok_or_else(Damage::malformed)?;
                return entities.column(*column, self);
            }
            Source::View(selection) => Stored {
                values: self.stripe().view(*selection),
                ..Stored::ALL_NULL
            },
            Source::Field(field) => self
                .fields()?
                .map_or(Stored::NOTHING, |it| Stored::of_field(it, field)),
            Source::Member(keys) => self
                .fields()?
                .map_or(Stored::NOTHING, |it| Stored::of_member(it, keys)),
        };
        let mut dictionary = match stored.values {
            Some(extent) => Dictionary::decode(self.read(extent)?, rows)?,
            None => Dictionary::filled(NULL, rows),
        };
        if stored.otherwise == FROM_TEXT {
            dictionary
                .codes
                .iter_mut()
                .for_each(|code| *code = FROM_TEXT.max(*code));
            dictionary.may_need_text = true;
        }
        if self.stripe().flags.intersects(stored.except) {
            let mut start = 0;
            for block in self.blocks()? {
                if block.flags.intersects(stored.except) {
                    dictionary.codes[start..][..block.rows].fill(FROM_TEXT);
                }
                start += block.rows;
            }
            dictionary.may_need_text = true;
        }
        Ok(dictionary)
    }
}

impl Stored {
    const ALL_NULL: Self = Self {
        values: None,
        otherwise: NULL,
        except: RowFlags::empty(),
    };
    const NOTHING: Self = Self {
        otherwise: FROM_TEXT,
        ..Self::ALL_NULL
    };

    /// This follows the promises of `livefire_logs::survey`.
    fn of_field(fields: &Fields, field: &Field) -> Self {
        let mut stored = Self {
            except: RowFlags::UNSURVEYED,
            ..Self::ALL_NULL
        };
        for (name, alike) in fields.alike(field.likeness) {
            let values = alike.values.filter(|_| name == field.name.as_bytes());
            if values.is_none() || alike.is_unlisted {
                stored.otherwise = FROM_TEXT;
            }
            stored.values = stored.values.or(values);
            if !field.has_sourcetype {
                stored.except |= RowFlags::NEEDS_SOURCETYPE;
            }
        }
        stored
    }

    fn of_member(fields: &Fields, keys: &[String]) -> Self {
        let name = keys.join(".");
        let is_ambiguous = keys.len() > 1 && keys.iter().any(|key| key.contains('.'));
        let found = fields
            .alike(likeness(&name))
            .find(|it| it.0 == name.as_bytes());
        let values = match found.map(|it| it.1) {
            None => None,
            Some(it)
                if it.member_keys.map(usize::from) == Some(keys.len())
                    && it.values.is_some()
                    && !(fields.has_repeats || is_ambiguous) =>
            {
                it.values
            }
            Some(_) => return Self::NOTHING,
        };
        Self {
            values,
            otherwise: NULL,
            except: RowFlags::UNSURVEYED | RowFlags::NOT_JSON,
        }
    }
}
