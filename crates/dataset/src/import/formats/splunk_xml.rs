//! Splunk's XML export: `<result>` elements, each with a `<field k='name'>` for every field.

use livefire_common::Failure;
use livefire_logs::text::is_space;
use livefire_logs::unescape_xml;
use memchr::{memchr, memchr2, memmem};

use super::named;
use super::windows_xml::opens;
use crate::import::describe::{Cell, as_json};
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;

const END: &[u8] = b"</result>";

pub(crate) fn is_export(head: &[u8]) -> bool {
    let has = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    let start = head.trim_ascii_start();
    (start.starts_with(b"<?xml") || opens(start, "<results")) && has("<results") && has("<field k=")
}

pub(super) fn read(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    while window.skip(is_space).is_some() {
        let position = window.position;
        let is_result = opens(window.peek(16), "<result");
        let next = window.measure(|bytes, is_last| {
            let mut starts = memmem::find_iter(bytes, b"<result").filter(|at| *at > 0);
            let next = starts.find(|at| opens(&bytes[*at..], "<result"));
            next.or(is_last.then_some(bytes.len()))
        });
        let length = next.unwrap_or_else(|| window.piece_length());
        let text = window.bytes()[..length].trim_ascii_end();
        match memmem::find(text, END).filter(|_| is_result) {
            Some(end) => {
                let element = &text[..end + END.len()];
                let fields = fields(&String::from_utf8_lossy(element));
                let cells = fields
                    .iter()
                    .map(|it| Cell::plain(it.0.as_bytes(), it.1.as_bytes()));
                let cells = Vec::from_iter(cells);
                let description = output.describe(&cells);
                named::emit(output, position, element, description, || {
                    Some(as_json(&cells))
                })?;
                window.consume(end + END.len());
            }
            None if text.starts_with(b"<") && !is_result && next.is_some() => {
                output.notes.not_an_event(position.line, text);
                window.consume(length);
            }
            None => {
                output.malformed(position, "a whole <result> element");
                let length = text.len();
                output.take(window, length, EventMeta::default())?;
            }
        }
    }
    Ok(())
}

/// Each field's name and text. Several values are parted by line ends, as in Splunk's CSV.
fn fields(result: &str) -> Vec<(String, String)> {
    let field = |element: &str| {
        let name = element.get(1..)?;
        let (name, rest) = name.split_at(memchr2(b'\'', b'"', name.as_bytes())?);
        let inside = rest
            .get(memchr(b'>', rest.as_bytes())? + 1..)?
            .split("</field>")
            .next()?;
        let values = inside
            .split("</value>")
            .map(str::trim_ascii)
            .filter(|it| !it.is_empty());
        let values = Vec::from_iter(values.map(text_of));
        Some((unescape_xml(name).into_owned(), values.join("\n")))
    };
    result
        .split("<field k=")
        .skip(1)
        .filter_map(field)
        .collect()
}

/// The text of `<v>` or `<text>`, without the tags that highlight what was searched for.
fn text_of(value: &str) -> String {
    let value = value.split_once("<text>").map_or(value, |it| it.1);
    let value = value.split("</text>").next().unwrap_or_default();
    let mut pieces = value.split('<');
    let first = pieces.next().into_iter();
    let texts = first.chain(pieces.filter_map(|piece| Some(piece.split_once('>')?.1)));
    texts.map(unescape_xml).collect()
}
