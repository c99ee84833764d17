//! Properties of all readers, on the golden dataset's samples with seeded damage.

use std::fs;
use std::path::Path;

use livefire_logs::Format;

use super::FileFormat;
use crate::import::detect::detect;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::record::{Output, Record};
use crate::import::window::Window;

/// Text that no sample has, and that no reader may lose.
const MARKER: &[u8] = b"Qz7Qz";

struct Outcome {
    format: Option<FileFormat>,
    positions: Vec<(u64, u64)>,
    payloads: Vec<Vec<u8>>,
    topics: Vec<Topic>,
}

fn read(content: &[u8]) -> Outcome {
    let mut window = Window::new(Box::new(content));
    let (mut positions, mut payloads, mut notes) = (Vec::new(), Vec::new(), Notes::default());
    let format = detect(&mut window, "sample").ok();
    if let Some(format) = format {
        let accept = &mut |record: Record<'_>, _: &mut Notes| {
            positions.push((record.position.line, record.position.column));
            payloads.push(record.bytes.to_vec());
            Ok(())
        };
        let options = &Options::default();
        let mut output = Output::new(accept, &mut notes, "sample", options);
        format.read(&mut window, &mut output).unwrap();
        assert!(window.peek(1).is_empty(), "{format:?} stopped early");
    }
    let topics = notes.into_list().iter().map(|note| note.code).collect();
    Outcome {
        format,
        positions,
        payloads,
        topics,
    }
}

fn samples() -> Vec<(String, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/golden/import-v1/logs");
    let mut samples: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(Result::unwrap)
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect();
    samples.sort();
    assert!(samples.len() >= 10);
    samples
}

fn damage(content: &mut Vec<u8>, random: &mut fastrand::Rng) {
    const SCRAPS: [&[u8]; 14] = [
        b"\"",
        b"\\",
        b"\n",
        b"\r",
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b"<",
        b"<Event>",
        b"\xff",
        b"\0",
        b"\xef\xbb\xbf",
    ];
    for _ in 0..random.usize(1..5) {
        let at = random.usize(..=content.len());
        let end = content.len().min(at + random.usize(..40));
        match random.u8(..8) {
            0 => content.truncate(at),
            1 | 2 => drop(content.drain(at..end)),
            _ => drop(content.splice(at..at, SCRAPS[random.usize(..SCRAPS.len())].to_vec())),
        }
    }
}

#[test]
fn damaged_files_are_read_to_the_end_at_ascending_positions() {
    let mut random = fastrand::Rng::with_seed(8);
    for (_, sample) in samples() {
        for _ in 0..500 {
            let mut content = sample.clone();
            damage(&mut content, &mut random);
            let Outcome {
                positions,
                payloads,
                ..
            } = read(&content);
            let shown = String::from_utf8_lossy(&content);
            assert!(positions.is_sorted_by(|a, b| a < b), "{shown}");
            assert!(!payloads.iter().any(Vec::is_empty), "{shown}");
        }
    }
}

#[test]
fn text_is_kept_or_reported_wherever_it_is_put() {
    let mut random = fastrand::Rng::with_seed(9);
    // A Splunk export keeps only `_raw`, by design.
    for (_, sample) in samples()
        .iter()
        .filter(|(name, _)| !name.starts_with("splunk"))
    {
        for _ in 0..500 {
            let mut content = sample.clone();
            damage(&mut content, &mut random);
            let at = random.usize(..=content.len());
            content.splice(at..at, MARKER.to_vec());

            let outcome = read(&content);
            let holds_marker = |bytes: &Vec<u8>| memchr::memmem::find(bytes, MARKER).is_some();
            let is_in_header = match outcome.format {
                Some(FileFormat::Table(_)) => outcome.positions.first().is_none_or(|(line, _)| {
                    (content[..at].split(|byte| *byte == b'\n').count() as u64) < *line
                }),
                Some(FileFormat::Events(Format::ZeekTsv) | FileFormat::W3c) => content[..at]
                    .rsplit(|byte| *byte == b'\n')
                    .next()
                    .unwrap()
                    .contains(&b'#'),
                _ => false,
            };
            assert!(
                outcome.payloads.iter().any(holds_marker)
                    || is_in_header
                    || outcome.topics.contains(&Topic::NotEvents),
                "{}",
                String::from_utf8_lossy(&content)
            );
        }
    }
}

#[test]
fn records_that_never_close_are_kept_line_by_line() {
    for (header, line) in [("", "{\"a\":\n"), ("time,a,b\n1,2,3\n4,5,6\n", "7,8,\"x\n")] {
        let outcome = read(format!("{header}{}", line.repeat(20_000)).as_bytes());
        assert!(outcome.payloads.len() >= 20_000, "{line}");
    }
}
