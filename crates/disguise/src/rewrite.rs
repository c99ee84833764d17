//! Disguises one text. Names, addresses and times each propose edits, and where two overlap, the
//! first and then the longest wins.

use std::cmp::Reverse;
use std::ops::Range;

use livefire_logs::hex_byte;
use livefire_logs::values::Values;
use memchr::memmem;

use crate::addresses::Addresses;
use crate::names::Names;
use crate::times::{Calendar, Period, Shift};
use crate::words::Text;

/// An edit that changes nothing still keeps others out of its place.
pub(crate) struct Edit {
    pub(crate) place: Range<usize>,
    pub(crate) text: Vec<u8>,
    pub(crate) subject: Subject,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// It has this place in [`Names`].
    Name(usize),
    Address,
    Time,
    /// One of auditd's values, with edits inside.
    Hex,
}

pub(crate) struct Rewriter {
    pub(crate) names: Names,
    pub(crate) addresses: Addresses,
    pub(crate) shift: Shift,
    pub(crate) calendar: Calendar,
}

impl Rewriter {
    /// The edits that change something, in order. `period` is when the text was written.
    pub(crate) fn edits(&self, bytes: &[u8], period: Period) -> Vec<Edit> {
        let mut edits = self.plain_edits(bytes, period);
        edits.extend(self.audit_edits(bytes, period));
        settle(edits, bytes)
    }

    pub(crate) fn rewrite(&self, text: &str, period: Period) -> String {
        let edited = apply(text.as_bytes(), &self.edits(text.as_bytes(), period));
        String::from_utf8_lossy(&edited).into_owned()
    }

    fn plain_edits(&self, bytes: &[u8], period: Period) -> Vec<Edit> {
        let text = Text::new(bytes);
        let mut edits = Vec::from_iter(self.names.edits(text));
        let mut taken_until = 0;
        for at in text.word_starts() {
            if at >= taken_until
                && let Some(edit) = (self.addresses.edit_at(text, at))
                    .or_else(|| self.shift.edit_at(text, at, period))
            {
                taken_until = edit.place.end;
                edits.push(edit);
            }
        }
        edits
    }

    /// `field()` and the views read auditd's hex, so a name in there must change with the others.
    fn audit_edits(&self, bytes: &[u8], period: Period) -> Vec<Edit> {
        let record = memmem::find(bytes, b"audit(").and_then(|_| str::from_utf8(bytes).ok());
        let values = record
            .map(|it| Values::of(it, None).all)
            .unwrap_or_default();
        let edits = values.iter().filter(|it| it.is_hex()).map(|value| {
            let pairs = value.written().as_bytes().as_chunks().0.iter();
            let plain = Vec::from_iter(pairs.filter_map(|&[high, low]| hex_byte(high, low)));
            let edited = apply(&plain, &settle(self.plain_edits(&plain, period), &plain));
            Edit {
                place: value.place.clone(),
                text: edited
                    .iter()
                    .flat_map(|it| format!("{it:02X}").into_bytes())
                    .collect(),
                subject: Subject::Hex,
            }
        });
        edits.collect()
    }
}

pub(crate) fn settle(mut edits: Vec<Edit>, bytes: &[u8]) -> Vec<Edit> {
    edits.sort_by_key(|it| (it.place.start, Reverse(it.place.end)));
    let mut taken_until = 0;
    edits.retain(|edit| {
        let is_free = edit.place.start >= taken_until;
        if is_free {
            taken_until = edit.place.end;
        }
        is_free && edit.text != bytes[edit.place.clone()]
    });
    edits
}

pub(crate) fn apply(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut edited, mut copied) = (Vec::with_capacity(bytes.len() + 32), 0);
    for edit in edits {
        edited.extend_from_slice(&bytes[copied..edit.place.start]);
        edited.extend_from_slice(&edit.text);
        copied = edit.place.end;
    }
    edited.extend_from_slice(&bytes[copied..]);
    edited
}

/// Moves edits of `bytes` read as lossy UTF-8 to their places in `bytes`.
pub(crate) fn place_in_bytes(edits: &mut [Edit], bytes: &[u8]) {
    let mut chunks = bytes.utf8_chunks().peekable();
    let (mut in_text, mut in_bytes) = (0, 0);
    for at in edits
        .iter_mut()
        .flat_map(|it| [&mut it.place.start, &mut it.place.end])
    {
        while let Some(chunk) = chunks.next_if(|it| *at > in_text + it.valid().len()) {
            in_text += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
            in_bytes += chunk.valid().len() + chunk.invalid().len();
        }
        *at = in_bytes + at.saturating_sub(in_text);
    }
}
