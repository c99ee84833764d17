//! A column of text as its distinct values, and a code for each row.

use super::Damage;
use super::integers::{pack_planes, unpack_planes};
use super::strings::Strings;

pub(crate) const NULL: u32 = 0;
/// The value is to be had from the row's `raw`. Nearly all of `raw_bytes` is `raw` itself.
pub(crate) const FROM_TEXT: u32 = 1;
/// Only on disk: the next unused entry. So a column of unique values has one code throughout.
const NEXT: u32 = 2;
pub(crate) const FIRST_ENTRY: u32 = 3;

#[derive(Clone, Default)]
pub(crate) struct Dictionary {
    pub(crate) entries: Strings,
    pub(crate) codes: Vec<u32>,
    /// If it is not set, no code is [`FROM_TEXT`].
    pub(crate) may_need_text: bool,
}

impl Dictionary {
    /// `rows` rows with one code, which is not that of an entry.
    pub(crate) fn filled(code: u32, rows: usize) -> Self {
        Self {
            entries: Strings::default(),
            codes: vec![code; rows],
            may_need_text: code == FROM_TEXT,
        }
    }

    /// Stores the entries in the order of their first use.
    pub(crate) fn encode(entries: &Strings, codes: impl Iterator<Item = u32>) -> Vec<u8> {
        let (mut stored_codes, mut used) = (vec![NEXT; entries.len()], Vec::new());
        let stored_code = |code: u32| {
            let Some(entry) = code.checked_sub(FIRST_ENTRY).map(|it| it as usize) else {
                return code;
            };
            let stored = stored_codes[entry];
            if stored == NEXT {
                stored_codes[entry] = FIRST_ENTRY + used.len() as u32;
                used.push(entries.get(entry));
            }
            stored
        };
        let mut packed = Vec::new();
        pack_planes(&Vec::from_iter(codes.map(stored_code)), &mut packed);
        Strings::encode(&used, &mut packed);
        packed
    }

    pub(crate) fn decode(bytes: Vec<u8>, rows: usize) -> Result<Self, Damage> {
        let (mut codes, rest) = unpack_planes::<u32>(&bytes, rows)?;
        let start = bytes.len() - rest.len();
        let entries = Strings::decode(bytes, start, rows)?;
        // Few codes are `NEXT`, so the CPU tests many at a time, and only then looks at each.
        let (mut unused, mut may_need_text, mut is_sound) = (FIRST_ENTRY, false, true);
        for some in codes.chunks_mut(32) {
            let is_special =
                |code: u32| code.wrapping_sub(FIRST_ENTRY) >= unused - FIRST_ENTRY && code != NULL;
            if !some.iter().fold(false, |any, &code| any | is_special(code)) {
                continue;
            }
            for code in some {
                may_need_text |= *code == FROM_TEXT;
                is_sound &= *code < unused;
                let is_next = *code == NEXT;
                *code = if is_next { unused } else { *code };
                unused += u32::from(is_next);
            }
        }
        let dictionary = Self {
            entries,
            codes,
            may_need_text,
        };
        match is_sound && unused as usize == dictionary.code_count() {
            true => Ok(dictionary),
            false => Err(Damage::malformed()),
        }
    }

    /// Every code is less than this.
    pub(crate) fn code_count(&self) -> usize {
        FIRST_ENTRY as usize + self.entries.len()
    }

    /// Gives the code of a new entry.
    pub(crate) fn add(&mut self, value: &[u8]) -> u32 {
        self.entries.push(value);
        self.code_count() as u32 - 1
    }
}

/// The entry that a code stands for, if it stands for one.
#[inline]
pub(crate) fn entry(entries: &Strings, code: u32) -> Option<&[u8]> {
    (code.checked_sub(FIRST_ENTRY)).map(|at| entries.get(at as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_null_and_text_stay_apart() {
        let mut written = Dictionary::default();
        let [_unused, empty, host] = [&b"x"[..], b"", b"web01"].map(|it| written.add(it));
        let codes = [host, NULL, empty, FROM_TEXT, host, empty];
        let packed = Dictionary::encode(&written.entries, codes.into_iter());
        let read = Dictionary::decode(packed.clone(), codes.len()).unwrap();
        for (code, read_code) in codes.into_iter().zip(read.codes) {
            let value = entry(&read.entries, read_code);
            assert_eq!(entry(&written.entries, code), value);
            assert!(value.is_some() || code == read_code);
        }
        assert!(Dictionary::decode(packed[..packed.len() - 1].to_vec(), codes.len()).is_err());
    }
}
