//! Keeps a reply within the byte ceiling, and says what that cost.

use std::io;

use livefire_common::{Failure, excerpt};
use serde::Serialize;
use serde_json::{Map, Value, json};

const ELLIPSIS: &str = "…";
const ALL: usize = usize::MAX;

/// How hard a field is cut: the JSON bytes left to each text, and the items left to each list.
/// Texts go first, so that a list of decisions loses its long reasons before any member.
#[rustfmt::skip]
const CUTS: [(usize, usize); 22] = [
    (4096, ALL), (2048, ALL), (1024, ALL), (512, ALL), (256, ALL), (128, ALL), (64, ALL),
    (64, 512), (64, 256), (64, 192), (64, 128), (64, 96), (64, 64), (64, 48), (64, 32), (64, 24),
    (64, 16), (64, 8), (64, 4), (64, 2), (64, 1), (32, 0),
];

/// The length of `value` as compact JSON.
pub(crate) fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    // The counter cannot fail, and all our maps have text keys.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

/// `reply` as it is if it fits in `ceiling` bytes. Otherwise its largest fields are cut until it
/// does, and `truncation` names them and gives `hint`, which says how to get the rest.
pub(crate) fn fit(reply: Value, ceiling: usize, hint: &str) -> Value {
    let members = match reply {
        Value::Object(members) if json_bytes(&members) > ceiling => members,
        fits => return fits,
    };
    let mut fields: Vec<Field> = members.into_iter().map(Field::new).collect();
    loop {
        let cut = fields.iter().filter(|field| field.is_cut);
        let names: Vec<&str> = cut.map(|field| field.name.as_str()).collect();
        let note = json!({"reason": "max_output_bytes", "fields": names, "hint": hint});
        let note = [("truncated", json!(true)), ("truncation", note)];
        let note = note.map(|(name, value)| Field::new((name.to_owned(), value)));
        let bytes: usize = fields.iter().chain(&note).map(Field::member_bytes).sum();
        let cuttable = fields.iter_mut().filter(|field| field.can_be_cut());
        match cuttable.max_by_key(|field| field.bytes) {
            Some(largest) if bytes + "{".len() > ceiling => largest.cut_further(),
            _ => {
                // After the reply's own id, and before anything long.
                let place = fields.len().min(1);
                fields.splice(place..place, note);
                let members = fields.into_iter().map(|field| (field.name, field.value));
                return Value::Object(members.collect::<Map<_, _>>());
            }
        }
    }
}

/// `failure`, with its texts shortened if its error document would be over `ceiling` bytes.
pub(crate) fn fit_failure(mut failure: Failure, ceiling: usize) -> Failure {
    let mut characters = ceiling;
    while characters > 0 && json_bytes(&failure) + r#"{"error":}"#.len() > ceiling {
        characters /= 2;
        failure.message = excerpt(&failure.message, characters);
        failure.hint = excerpt(&failure.hint, characters);
    }
    failure
}

struct Field {
    name: String,
    value: Value,
    bytes: usize,
    cuts_tried: usize,
    is_cut: bool,
}

impl Field {
    fn new((name, value): (String, Value)) -> Self {
        Self {
            bytes: json_bytes(&value),
            name,
            value,
            cuts_tried: 0,
            is_cut: false,
        }
    }

    /// With its name, its colon, and the comma or brace after it.
    fn member_bytes(&self) -> usize {
        json_bytes(&self.name) + self.bytes + ":,".len()
    }

    fn can_be_cut(&self) -> bool {
        self.cuts_tried < CUTS.len() && !is_exact(&self.name)
    }

    fn cut_further(&mut self) {
        let (text_bytes, items) = CUTS[self.cuts_tried];
        self.cuts_tried += 1;
        cut(&mut self.value, text_bytes, items);
        let bytes = json_bytes(&self.value);
        self.is_cut |= bytes < self.bytes;
        self.bytes = bytes;
    }
}

/// Fields that are of no use unless whole.
fn is_exact(name: &str) -> bool {
    name.ends_with("_sha256") || name == "hunt_id"
}

fn cut(value: &mut Value, text_bytes: usize, items: usize) {
    match value {
        Value::String(text) if json_bytes(text) > text_bytes => {
            let mut bytes = json_bytes(&ELLIPSIS);
            let overflows = |(_, character): &(usize, char)| {
                bytes += json_bytes(character) - r#""""#.len();
                bytes > text_bytes
            };
            let end = text.char_indices().find(overflows);
            text.truncate(end.map_or(text.len(), |(end, _)| end));
            text.push_str(ELLIPSIS);
        }
        Value::Array(list) => {
            list.truncate(items);
            for item in list {
                cut(item, text_bytes, items);
            }
        }
        Value::Object(members) => {
            for (_, member) in members.iter_mut().filter(|(name, _)| !is_exact(name)) {
                cut(member, text_bytes, items);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply() -> Value {
        let item = json!({"id": "a", "text": "é\"\u{1}𝄞".repeat(40), "sql_sha256": "f".repeat(64)});
        json!({"flag_id": "flag-000001", "prose": "\\".repeat(3000), "items": vec![item; 30]})
    }

    #[test]
    fn a_reply_that_fits_exactly_is_untouched() {
        assert_eq!(fit(reply(), json_bytes(&reply()), "hint"), reply());
    }

    #[test]
    fn a_larger_one_fits_and_names_what_was_cut() {
        let whole = reply();
        for ceiling in (200..json_bytes(&whole)).step_by(331) {
            let cut = fit(whole.clone(), ceiling, "hint");
            assert!(cut.to_string().len() <= ceiling, "{ceiling}");
            let changed = ["flag_id", "prose", "items"].into_iter();
            let changed: Vec<_> = changed.filter(|name| cut[name] != whole[name]).collect();
            assert_eq!(cut["truncation"]["fields"], json!(changed));
            assert_eq!(cut["flag_id"], whole["flag_id"]);
            for item in cut["items"].as_array().unwrap() {
                assert_eq!(item["sql_sha256"], whole["items"][0]["sql_sha256"]);
            }
        }
    }
}
