//! The rows of one sourcetype in a segment, and what is stored of them.

use livefire_logs::mapping::Selection;
use serde::{Deserialize, Serialize};

use super::flags::RowFlags;
use super::store::Extent;
use super::strings::Strings;
use super::{Damage, pack, unpack};

/// What the segment's directory says of a stripe. It is enough to pass over most of them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stripe {
    /// The position of its first row among the segment's, as they are stored.
    pub(crate) start: usize,
    pub(crate) rows: usize,
    pub(crate) sourcetype: Option<Vec<u8>>,
    /// Those that any of its rows has.
    pub(crate) flags: RowFlags,
    pub(crate) text_bytes: u64,
    /// The length in bytes of the longest value of any column.
    pub(crate) longest: usize,
    /// One for each of the dataset's columns that is stored by itself.
    pub(crate) columns: Vec<Option<Extent>>,
    /// Each row's place in the segment, in the dataset's order.
    pub(crate) row_numbers: Extent,
    /// Where the list of its [`Block`]s is.
    pub(crate) blocks: Extent,
    /// Where its [`Fields`] are listed. A small stripe has none, as its text is as quick to read.
    pub(crate) fields: Option<Extent>,
    /// The dictionaries of the common views, by `Selection::number`. Any other is all NULL.
    pub(crate) views: Vec<(u16, Extent)>,
    pub(crate) entities: Option<Entities>,
}

/// The `raw` of consecutive rows with the same flags.
#[derive(Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) rows: usize,
    pub(crate) flags: RowFlags,
    pub(crate) longest: usize,
    pub(crate) text: Extent,
}

pub(crate) struct Fields {
    /// Every name that a survey of the rows saw with more than `null`.
    pub(crate) names: Strings,
    /// One for each name.
    pub(crate) stored: Vec<StoredField>,
    /// Whether some row has a name twice. DuckDB and `field` may then pick different values.
    pub(crate) has_repeats: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredField {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) likeness: u32,
    /// Its dictionary, unless that would be too large.
    pub(crate) values: Option<Extent>,
    /// Whether a row without a value may still have something under this name.
    pub(crate) is_unlisted: bool,
    /// If every value is what `->>` gives for a chain of keys, the length of that chain.
    pub(crate) member_keys: Option<u8>,
}

/// The stripe's rows of the view `entities`, in the order of their events.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Entities {
    /// How many each event has, and then the place of each one's role in `ENTITY_ROLES`.
    pub(crate) roles: Extent,
    pub(crate) values: Extent,
}

impl Stripe {
    pub(crate) fn view(&self, selection: Selection) -> Option<Extent> {
        let wanted = selection.number();
        (self.views.iter()).find_map(|&(number, it)| (usize::from(number) == wanted).then_some(it))
    }

    pub(crate) fn decode_blocks(&self, bytes: &[u8]) -> Result<Vec<Block>, Damage> {
        let blocks = unpack::<Vec<Block>>(bytes)?;
        let rows = blocks.iter().try_fold(0_usize, |rows, block| {
            rows.checked_add(block.rows).filter(|_| block.rows > 0)
        });
        (rows == Some(self.rows))
            .then_some(blocks)
            .ok_or_else(Damage::malformed)
    }
}

impl Fields {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut packed = pack(&(self.has_repeats, &self.stored), Vec::new());
        Strings::encode(&Vec::from_iter(self.names.iter()), &mut packed);
        packed
    }

    pub(crate) fn decode(bytes: Vec<u8>) -> Result<Self, Damage> {
        let head = postcard::take_from_bytes::<(bool, Vec<_>)>(&bytes);
        let ((has_repeats, stored), rest) = head.map_err(|_| Damage::malformed())?;
        let start = bytes.len() - rest.len();
        let names = Strings::decode(bytes, start, stored.len())?;
        match names.len() == stored.len() {
            true => Ok(Self {
                names,
                stored,
                has_repeats,
            }),
            false => Err(Damage::malformed()),
        }
    }

    /// The fields with this likeness, each with its name.
    pub(crate) fn alike(&self, likeness: u32) -> impl Iterator<Item = (&[u8], &StoredField)> {
        let fields = self.stored.iter().enumerate();
        let alike = fields.filter(move |(_, it)| it.likeness == likeness);
        alike.map(|(at, field)| (self.names.get(at), field))
    }
}
