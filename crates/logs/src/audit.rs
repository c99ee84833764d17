//! auditd writes a value as bare hex if it holds a space, a quote or a byte outside printable ASCII.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr_iter, memmem};

use crate::escapes::hex_byte;

/// How far into an event, which may have a collector's header, the record's stamp is looked for.
const STAMP_BYTES: usize = 512;
/// The fields that auditd encodes, besides a program's arguments.
const ENCODED_FIELDS: [&str; 14] = [
    "acct",
    "cmd",
    "comm",
    "cwd",
    "data",
    "dir",
    "exe",
    "file",
    "key",
    "name",
    "ocomm",
    "path",
    "proctitle",
    "watch",
];

static STAMP: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("audit("));

/// A long argument comes in pieces: `a1[0]`, `a1[1]`.
pub(crate) fn is_argument(key: &[u8]) -> bool {
    matches!(key, [b'a', b'0'..=b'9', ..]) && !key.contains(&b'_')
}

/// The length of the key such as `a1[0]` that `text` ends with, after a space.
#[inline]
pub(crate) fn length_of_piece_key(text: &[u8]) -> Option<usize> {
    fn before_number(text: &[u8]) -> Option<&[u8]> {
        let digits = text
            .iter()
            .rev()
            .take(8)
            .take_while(|it| it.is_ascii_digit())
            .count();
        (digits > 0).then(|| &text[..text.len() - digits])
    }
    let argument = before_number(text.strip_suffix(b"]")?)?.strip_suffix(b"[")?;
    let before = before_number(argument)?.strip_suffix(b" a")?;
    Some(text.len() - before.len() - 1)
}

fn is_encoded_field(key: &[u8]) -> bool {
    ENCODED_FIELDS.iter().any(|name| name.as_bytes() == key)
}

/// Whether auditd may write a field of this name as hex.
pub fn is_audit_encoded(name: &str) -> bool {
    is_argument(name.as_bytes()) || is_encoded_field(name.as_bytes())
}

/// An event that holds a record as auditd or the kernel wrote it.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    event: &'a [u8],
    /// In other records, `a0` to `a3` are a system call's numbers.
    is_execve: bool,
}

impl<'a> Record<'a> {
    /// `ausearch -i` has decoded its records, and spells their times out, so it gives `None`.
    pub(crate) fn in_event(event: &'a [u8]) -> Option<Self> {
        let (before, stamp) = event.split_at(STAMP.find(&event[..event.len().min(STAMP_BYTES)])?);
        let seconds = stamp.get(STAMP.needle().len()..)?.get(..9)?;
        let is_before = |word: &str| memmem::find(before, word.as_bytes()).is_some();
        seconds.iter().all(u8::is_ascii_digit).then(|| Self {
            event,
            is_execve: is_before("type=EXECVE") || is_before("type=1309"),
        })
    }

    /// The digits of the encoded value that starts at `start`, if one does.
    fn value_at(self, start: usize) -> Option<&'a [u8]> {
        let (before, after) = self.event.split_at(start);
        let before = before.strip_suffix(b"=")?;
        let in_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-[]".contains(byte);
        let key = &before[before.len() - before.iter().rev().take_while(in_key).count()..];
        let is_encoded = (self.is_execve && is_argument(key)) || is_encoded_field(key);
        let word = after.iter().take_while(|byte| byte.is_ascii_alphanumeric());
        let digits = &after[..is_encoded.then(|| word.count())?];
        let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'A'..=b'F');
        (!digits.is_empty() && digits.len() % 2 == 0 && digits.iter().all(is_digit))
            .then_some(digits)
    }

    /// Whether `value` is a piece of the event that is encoded.
    pub(crate) fn encodes(self, value: &str) -> bool {
        let first = value.as_bytes().first();
        let start = first.and_then(|first| self.event.element_offset(first));
        start.and_then(|start| self.value_at(start)) == Some(value.as_bytes())
    }

    /// Each encoded value's offset and digits.
    pub(crate) fn values(self) -> impl Iterator<Item = (usize, &'a [u8])> {
        let starts = memchr_iter(b'=', self.event).map(|equals| equals + 1);
        starts.filter_map(move |start| Some((start, self.value_at(start)?)))
    }
}

/// The characters that `digits` spell, each with its place. A NUL parts arguments, so it is a space.
pub(crate) fn characters(start: usize, digits: &[u8]) -> Vec<(Range<usize>, char)> {
    let pairs = digits.as_chunks().0.iter();
    let bytes = Vec::from_iter(pairs.filter_map(|&[high, low]| hex_byte(high, low)));
    let (mut characters, mut at) = (Vec::new(), start);
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid().chars().map(|it| (it, it.len_utf8()));
        let invalid = (char::REPLACEMENT_CHARACTER, chunk.invalid().len());
        for (character, length) in valid.chain([invalid]).filter(|it| it.1 > 0) {
            let shown = if character == '\0' { ' ' } else { character };
            characters.push((at..at + 2 * length, shown));
            at += 2 * length;
        }
    }
    characters
}
