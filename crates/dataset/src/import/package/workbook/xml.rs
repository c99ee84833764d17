//! Reads a part of a workbook as a stream of elements, in bounded memory.

use std::io::{self, BufReader, ErrorKind, Read, Take};

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::WHAT;
use crate::import::limits::EVENT_BYTES;
use crate::import::package::Stream;
use crate::import::package::fault::Fault;

const MAX_DEPTH: usize = 64;
/// The longest tag or text. Excel's own cells have at most 32,767 characters.
const MAX_TOKEN_BYTES: usize = EVENT_BYTES / 8;

pub(super) struct Xml<'a> {
    reader: Reader<Take<BufReader<Stream<'a>>>>,
    buffer: Vec<u8>,
    depth: usize,
}

pub(super) struct Element {
    tag: BytesStart<'static>,
    depth: usize,
}

impl Element {
    /// Its name without any namespace.
    pub(super) fn is(&self, name: &str) -> bool {
        self.tag.local_name().as_ref() == name
    }

    pub(super) fn attribute(&self, name: &str) -> Option<String> {
        let mut attributes = self.tag.attributes();
        let mut attributes = attributes.with_checks(false).map_while(Result::ok);
        let found = attributes.find(|it| it.key.local_name().as_ref() == name)?;
        let value = found.normalized_value(XmlVersion::Implicit1_0);
        Some(value.unwrap_or(found.value).into_owned())
    }
}

impl<'a> Xml<'a> {
    pub(super) fn new(part: Stream<'a>) -> Self {
        let mut reader = Reader::from_reader(BufReader::with_capacity(32 << 10, part).take(0));
        reader.config_mut().expand_empty_elements = true;
        Self {
            reader,
            buffer: Vec::new(),
            depth: 0,
        }
    }

    /// The next element at any depth. At the end, the part's checksum has been checked.
    pub(super) fn next(&mut self) -> io::Result<Option<Element>> {
        self.advance(0, None)
    }

    /// The next element at any depth inside `parent`.
    pub(super) fn next_in(&mut self, parent: &Element) -> io::Result<Option<Element>> {
        self.advance(parent.depth, None)
    }

    /// Adds the text inside `element` to `text`.
    pub(super) fn text(&mut self, element: &Element, text: &mut String) -> io::Result<()> {
        while self.advance(element.depth, Some(text))?.is_some() {}
        Ok(())
    }

    /// Adds a string that may come in runs of several styles, without its guide to pronunciation.
    pub(super) fn rich_text(&mut self, string: &Element, text: &mut String) -> io::Result<()> {
        while let Some(element) = self.next_in(string)? {
            if element.is("t") {
                self.text(&element, text)?;
            } else if element.is("rPh") {
                self.text(&element, &mut String::new())?;
            }
        }
        Ok(())
    }

    fn advance(
        &mut self,
        within: usize,
        mut text: Option<&mut String>,
    ) -> io::Result<Option<Element>> {
        while self.depth >= within {
            self.buffer.clear();
            self.reader.get_mut().set_limit(MAX_TOKEN_BYTES as u64);
            let event = self.reader.read_event_into(&mut self.buffer);
            let text_bytes = text.as_ref().map_or(0, |text| text.len());
            if self.reader.get_ref().limit() == 0 || text_bytes > MAX_TOKEN_BYTES {
                return Err(io::Error::other("a cell or a tag is far too long"));
            }
            match (event.map_err(io_error)?, &mut text) {
                (Event::Start(_), _) if self.depth == MAX_DEPTH => {
                    return Err(io::Error::other("its XML is nested too deep"));
                }
                (Event::Start(tag), _) => {
                    self.depth += 1;
                    let (tag, depth) = (tag.into_owned(), self.depth);
                    return Ok(Some(Element { tag, depth }));
                }
                (Event::End(_), _) => self.depth = self.depth.saturating_sub(1),
                (Event::Eof, _) if self.depth > 0 => return Err(ErrorKind::UnexpectedEof.into()),
                (Event::Eof, _) => break,
                (Event::Text(piece), Some(text)) => text.push_str(&piece),
                (Event::CData(piece), Some(text)) => text.push_str(&piece),
                (Event::GeneralRef(name), Some(text)) => match name.resolve_char_ref() {
                    Ok(Some(character)) => text.push(character),
                    _ => match resolve_predefined_entity(&name) {
                        Some(character) => text.push_str(character),
                        None => text.extend(["&", &name, ";"]),
                    },
                },
                _ => {}
            }
        }
        Ok(None)
    }
}

fn io_error(error: quick_xml::Error) -> io::Error {
    match error {
        quick_xml::Error::Io(error) => Fault::of(WHAT, &error).into(),
        other => io::Error::other(other),
    }
}
