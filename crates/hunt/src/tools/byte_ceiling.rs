//! Keeps a reply within the byte ceiling, and says what that cost.

use livefire_common::json;
use serde_json::{Map, Value, json};

const ALL: usize = usize::MAX;

/// How hard a field is cut: the JSON bytes left to each text, and the items left to each list.
/// Texts go first, so that a list of decisions loses its long reasons before any member.
#[rustfmt::skip]
const CUTS: [(usize, usize); 22] = [
    (4096, ALL), (2048, ALL), (1024, ALL), (512, ALL), (256, ALL), (128, ALL), (64, ALL),
    (64, 512), (64, 256), (64, 192), (64, 128), (64, 96), (64, 64), (64, 48), (64, 32), (64, 24),
    (64, 16), (64, 8), (64, 4), (64, 2), (64, 1), (32, 0),
];

/// `reply` as it is if it fits in `ceiling` bytes. Otherwise its largest fields are cut until it
/// does, and `truncation` names them and gives `hint`, which says how to get the rest.
pub(crate) fn fit(reply: Value, ceiling: usize, hint: &str) -> Value {
    let members = match reply {
        Value::Object(members) if json::len(&members) > ceiling => members,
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
            bytes: json::len(&value),
            name,
            value,
            cuts_tried: 0,
            is_cut: false,
        }
    }

    /// With its name, its colon, and the comma or brace after it.
    fn member_bytes(&self) -> usize {
        json::len(&self.name) + self.bytes + ":,".len()
    }

    fn can_be_cut(&self) -> bool {
        self.cuts_tried < CUTS.len() && !is_exact(&self.name)
    }

    fn cut_further(&mut self) {
        let (text_bytes, items) = CUTS[self.cuts_tried];
        self.cuts_tried += 1;
        cut(&mut self.value, text_bytes, items);
        let bytes = json::len(&self.value);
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
        Value::String(text) => json::clip(text, text_bytes),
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
        assert_eq!(fit(reply(), json::len(&reply()), "hint"), reply());
    }

    #[test]
    fn a_larger_one_fits_and_names_what_was_cut() {
        let whole = reply();
        for ceiling in (200..json::len(&whole)).step_by(331) {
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
