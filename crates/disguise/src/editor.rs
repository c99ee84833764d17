//! Disguises each event as the copy is written, and counts what changed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use livefire_dataset::{Editor, Mover, Place};
use livefire_logs::mapping::{Mappings, Selection};
use livefire_logs::text::lossy;

use crate::key::KeyMapper;
use crate::rewrite::{Edit, Rewriter, Subject, apply, place_in_bytes, settle};
use crate::seed::Seed;
use crate::words::Text;

pub(crate) struct Disguiser {
    pub(crate) rewriter: Rewriter,
    pub(crate) key: KeyMapper,

    /// The letters that start each event address, so that none is the original's or another seed's.
    tag: String,
    /// Whether each of the names was replaced anywhere.
    pub(crate) is_used: Vec<AtomicBool>,
    /// The places in `raw` where a name, an IP address and a time changed.
    pub(crate) places: [AtomicU64; 3],
}

impl Disguiser {
    pub(crate) fn new(rewriter: Rewriter, key: KeyMapper, seed: Seed) -> Self {
        const CONSONANTS: &[u8; 16] = b"bcdfghjkmnpqrstv";
        let drawn = seed.draw(b"event addresses").to_le_bytes();
        Self {
            tag: drawn[..4]
                .iter()
                .map(|it| char::from(CONSONANTS[usize::from(it % 16)]))
                .collect(),
            is_used: rewriter
                .names
                .replaced
                .iter()
                .map(|_| AtomicBool::new(false))
                .collect(),
            places: Default::default(),
            rewriter,
            key,
        }
    }

    fn apply(&self, text: &[u8], edits: &[Edit]) -> Option<Vec<u8>> {
        for edit in edits {
            if let Subject::Name(name) = edit.subject
                && !self.is_used[name].load(Relaxed)
            {
                self.is_used[name].store(true, Relaxed);
            }
        }
        (!edits.is_empty()).then(|| apply(text, edits))
    }

    fn count(&self, edits: &[Edit]) {
        let mut counts = [0; 3];
        for edit in edits {
            match edit.subject {
                Subject::Name(_) => counts[0] += 1,
                Subject::Address => counts[1] += 1,
                Subject::Time => counts[2] += 1,
                Subject::Hex => {}
            }
        }
        for (total, count) in self.places.iter().zip(counts) {
            total.fetch_add(count, Relaxed);
        }
    }
}

impl Editor for Disguiser {
    fn event(
        &self,
        sourcetype: &[u8],
        time_micros: Option<i64>,
        texts: [&[u8]; 3],
    ) -> [Option<Vec<u8>>; 3] {
        let [raw, raw_bytes, _] = texts;
        let period = self.rewriter.calendar.of_event(sourcetype, time_micros);
        let mut edits = self.rewriter.edits(raw, period);
        self.count(&edits);
        let new_raw = self.apply(raw, &edits);
        if raw_bytes == raw {
            return [new_raw.clone(), new_raw, None];
        }
        // A name with a byte that is not UTF-8 is known only as `raw` spells it.
        if lossy(raw_bytes).as_bytes() == raw {
            place_in_bytes(&mut edits, raw_bytes);
            edits.extend(self.rewriter.names.edits(Text::new(raw_bytes)));
            edits = settle(edits, raw_bytes);
        } else {
            edits = self.rewriter.edits(raw_bytes, period);
        }
        [new_raw, self.apply(raw_bytes, &edits), None]
    }

    fn cell(&self, _: &str, text: &[u8], _: usize) -> Option<Vec<u8>> {
        self.apply(
            text,
            &self.rewriter.edits(text, self.rewriter.calendar.whole()),
        )
    }

    fn mover(&self) -> Option<&dyn Mover> {
        Some(self)
    }
}

impl Mover for Disguiser {
    fn days_to_add(&self, day: i64) -> i64 {
        self.rewriter.shift.on(day)
    }

    fn address(&self, address: &[u8], place: Place) -> String {
        let new = format!("{}{}:{}", self.tag, place.file + 1, place.row + 1);
        self.key.note_address(address, &new);
        new
    }

    /// Import names an unknown sourcetype after its file. A known one selects its mappings.
    fn sourcetype(&self, sourcetype: &[u8]) -> Option<Vec<u8>> {
        let new = self.cell("sourcetype", sourcetype, 1)?;
        (!Mappings::of(&lossy(sourcetype)).can_feed(Selection::Entities)).then_some(new)
    }
}
