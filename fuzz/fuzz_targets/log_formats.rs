//! Fuzzes the readers of an event's fields, header and time. An input is one event.
#![no_main]

use libfuzzer_sys::fuzz_target;
use livefire_logs::search::Term;
use livefire_logs::text::without_colours;
use livefire_logs::time::ParsedTime;
use livefire_logs::{AS_WRITTEN, FieldName, Format, Header, Line, fields, pattern};

/// Each check of a field reads the event again.
const CHECKED_FIELDS: usize = 8;

fuzz_target!(|input: &[u8]| {
    // That character is reserved, so a name with it is not read as it is listed.
    let raw = String::from_utf8_lossy(input).replace(AS_WRITTEN, "");
    let sourcetype = [None, Some("bro:dns"), Some("stream:dns")][input.len() % 3];
    for (name, value) in fields(&raw, sourcetype).iter().rev().take(CHECKED_FIELDS) {
        let field = FieldName::new(name);
        // In damaged JSON, a listing passes over a broken object at which a path stops.
        let is_read = field.read(&raw, sourcetype).is_some();
        assert!(is_read || raw.contains('{'), "{name} is listed");
        // An index skips the events in which a search would not find the wanted value.
        if !field.is_computed() && !value.is_empty() {
            assert!(Term::new(value).is_in(&raw), "{name} is {value:?}");
        }
    }

    let plain = without_colours(raw.as_bytes());
    let plain = String::from_utf8_lossy(&plain);
    let line = Line::read(&plain);
    assert!(
        line.format == Format::Text
            || line.format == Format::of(&plain)
            || line.format == Format::AccessLog
    );
    line.fields();
    pattern(&raw);
    Header::of_windows_xml(input);
    Header::of_windows_text(input);
    ParsedTime::from_value(input);
    ParsedTime::find(input, input.len());
});
