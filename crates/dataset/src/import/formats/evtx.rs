//! Windows' binary event log. Its chunks stand alone, so damage to one costs only that one.

use std::sync::Arc;

use evtx::{EvtxChunkData, EvtxFileHeader, ParserSettings};
use livefire_common::Failure;
use livefire_logs::Header;
use livefire_logs::time::ParsedTime;

use crate::import::limits::EVENT_BYTES;
use crate::import::notes::{Notes, Topic};
use crate::import::record::{EventMeta, Output, Record};
use crate::import::window::{Position, Window};
use crate::panics::contained;

const HEADER_BYTES: usize = 4096;
const CHUNK_BYTES: usize = 65_536;
const RECORD_SIGNATURE: &[u8] = b"**\0\0";
const RECORD_HEADER_BYTES: u64 = 24;

pub(super) fn read(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    output.notes.is_binary = true;
    let header = window.peek(HEADER_BYTES);
    let promised = EvtxFileHeader::from_bytes(header).map_or(0, |header| header.chunk_count);
    let expected = HEADER_BYTES + usize::from(promised) * CHUNK_BYTES;
    let mut offset = header.len();
    window.consume(offset);

    let settings = Arc::new(ParserSettings::new().indent(false));
    while let chunk @ [_, ..] = window.peek(CHUNK_BYTES) {
        let length = chunk.len();
        // Windows sets chunks aside before it needs them.
        let is_unused = chunk.iter().all(|byte| *byte == 0);
        // What it has set aside may hold remains of whatever was on the disk before.
        let is_residue = offset >= expected
            && promised > 0
            && memchr::memmem::find(chunk, RECORD_SIGNATURE).is_none();
        if !is_unused && !is_residue {
            let mut reader = ChunkReader {
                offset,
                length,
                output,
            };
            match contained(|| reader.read(chunk, &settings)) {
                Some(outcome) => outcome?,
                None => damaged(output.notes, offset, "cannot be read"),
            }
        }
        window.consume(length);
        offset += length;
    }
    if offset < expected {
        let message = format!("the file is truncated: it has {offset} of {expected} bytes");
        output.notes.add_general(Topic::Damaged, message);
    }
    Ok(())
}

fn damaged(notes: &mut Notes, offset: usize, fault: &str) {
    notes.add(Topic::Damaged, 0, || {
        format!("the chunk at byte {offset} {fault}")
    });
}

struct ChunkReader<'r, 'o> {
    offset: usize,
    /// Less than a whole chunk at the end of a truncated file.
    length: usize,
    output: &'r mut Output<'o>,
}

impl ChunkReader<'_, '_> {
    fn read(&mut self, bytes: &[u8], settings: &Arc<ParserSettings>) -> Result<(), Failure> {
        let mut padded = bytes.to_vec();
        padded.resize(CHUNK_BYTES, 0);
        let Ok(mut data) = EvtxChunkData::new(padded, false) else {
            damaged(
                self.output.notes,
                self.offset,
                "has a damaged header, so its events are lost",
            );
            return Ok(());
        };
        if self.length == CHUNK_BYTES && !data.validate_checksum() {
            self.output.notes.add(Topic::BadChecksum, 0, || {
                let offset = self.offset;
                format!("the chunk at byte {offset} fails its checksum: it was in use, damaged or altered")
            });
        }
        let (first, last) = (
            data.header.first_event_record_number,
            data.header.last_event_record_number,
        );
        // An unused chunk has a last number of -1.
        let promised = last
            .wrapping_add(1)
            .saturating_sub(first)
            .min(CHUNK_BYTES as u64);

        let (mut kept, mut failed) = (0, 0);
        if let Ok(mut chunk) = data.parse(Arc::clone(settings)) {
            for record in chunk.iter() {
                if record.map_or(Ok(false), |record| self.emit(record))? {
                    kept += 1;
                } else {
                    failed += 1;
                }
            }
        }
        let lost = promised.saturating_sub(kept).max(failed);
        if lost > 0 {
            let fault =
                format!("is damaged: {kept} of its events were read, and {lost} could not be");
            damaged(self.output.notes, self.offset, &fault);
        }
        Ok(())
    }

    /// Whether the record could be rendered.
    fn emit(&mut self, record: evtx::EvtxRecord<'_>) -> Result<bool, Failure> {
        let start = record.binxml_offset.saturating_sub(RECORD_HEADER_BYTES);
        let is_whole = record.binxml_offset + u64::from(record.binxml_size) <= self.length as u64;
        let written = ParsedTime::Instant(record.timestamp.as_microsecond());
        let xml = record.into_xml_bytes().ok();
        let Some(xml) = xml.filter(|xml| is_whole && xml.data.len() <= EVENT_BYTES) else {
            return Ok(false);
        };
        let declaration = xml
            .data
            .starts_with(b"<?")
            .then(|| memchr::memchr(b'>', &xml.data));
        let event = xml.data[declaration.flatten().map_or(0, |end| end + 1)..].trim_ascii();
        let mut meta = EventMeta::from(Header::of_windows_xml(event));
        meta.time = meta.time.or(Some(written));
        self.output.emit(Record {
            position: Position {
                line: self.offset as u64 + start,
                column: 0,
            },
            bytes: event,
            text: None,
            meta,
        })?;
        Ok(true)
    }
}
