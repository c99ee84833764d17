//! Writes a copy of a dataset in which placeholders stand for its secrets. `docs/redaction.md`
//! lists what is found, and what is not.
//!
//! `rules` say what is a secret in a plain text. `finder` applies them to each value of an event,
//! decoded, and to the values inside those. `masker` replaces what was found with a `placeholder`.

mod finder;
mod labels;
mod masker;
mod placeholder;
mod rules;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use livefire_common::{Failure, excerpt, lock};
use livefire_dataset::{BoundDataset, Editor, Redaction, write_edited_copy};
use livefire_logs::text::lossy;

use masker::{Masked, Masker};
pub use placeholder::holds_placeholder;
pub use rules::Custom;

/// Raised whenever the built-in rules mask other text than before.
const BUILT_IN_VERSION: u32 = 1;
/// Further sourcetypes are counted only in the total.
const MAX_LISTED_SOURCETYPES: usize = 256;
const MAX_SOURCETYPE_CHARACTERS: usize = 200;

/// Writes the copy at `into`, which must be absent or empty, and says what was masked. Setting
/// `interrupted` stops it. After any error, nothing has been written.
pub fn redact(
    dataset: &BoundDataset,
    into: &Path,
    custom: Custom,
    interrupted: &AtomicBool,
) -> Result<Redaction, Failure> {
    let redaction = Redaction {
        original_dataset_sha256: dataset.dataset_sha256().to_owned(),
        original_provenance_sha256: dataset.provenance().sha256().map(str::to_owned),
        rules: custom.recorded(BUILT_IN_VERSION),
        masked: custom.rules().map(|it| (it.to_string(), 0)).collect(),
        ..Redaction::default()
    };
    let counting = CountingMasker {
        masker: Masker::new(custom)?,
        redaction: Mutex::new(redaction),
    };
    let provenance = || {
        let mask = |text: &str| {
            let masked = counting.masker.cell("", text.as_bytes());
            masked.map_or(text.to_owned(), |it| lossy(&it.text).into_owned())
        };
        (dataset.provenance()).of_redacted_copy(lock(&counting.redaction).clone(), mask)
    };
    write_edited_copy(dataset, into, &counting, provenance, interrupted)?;
    Ok(lock(&counting.redaction).clone())
}

struct CountingMasker {
    masker: Masker,
    redaction: Mutex<Redaction>,
}

fn count(redaction: &mut Redaction, masked: &Masked) {
    for secret in &masked.secrets {
        *redaction.masked.entry(secret.rule.to_string()).or_default() += 1;
    }
}

impl Editor for CountingMasker {
    fn event(&self, sourcetype: &[u8], _: Option<i64>, texts: [&[u8]; 3]) -> [Option<Vec<u8>>; 3] {
        let [raw, raw_bytes, host] = texts;
        let sourcetype = lossy(sourcetype);
        let masked = self.masker.event(&sourcetype, raw, raw_bytes);
        // The two are the same event, so what both hold counts once.
        if let Some(counted) = masked.iter().flatten().next() {
            let redaction = &mut *lock(&self.redaction);
            count(redaction, counted);
            redaction.events_masked += 1;
            let by_sourcetype = &mut redaction.events_masked_by_sourcetype;
            let name = excerpt(&sourcetype, MAX_SOURCETYPE_CHARACTERS);
            if by_sourcetype.len() < MAX_LISTED_SOURCETYPES || by_sourcetype.contains_key(&name) {
                *by_sourcetype.entry(name).or_default() += 1;
            }
        }
        let host = (masked.iter().flatten()).find_map(|it| self.masker.host(host, it));
        let [raw, raw_bytes] = masked.map(|it| Some(it?.text));
        [raw, raw_bytes, host]
    }

    fn cell(&self, column: &str, text: &[u8], rows: usize) -> Option<Vec<u8>> {
        let masked = self.masker.cell(column, text)?;
        (0..rows).for_each(|_| count(&mut lock(&self.redaction), &masked));
        Some(masked.text)
    }
}
