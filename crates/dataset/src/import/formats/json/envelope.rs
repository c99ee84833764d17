//! Tells an object that only carries a list of events, such as CloudTrail's `Records`, from an
//! event that happens to hold a list.

use super::syntax::{self, Stop};
use crate::import::describe::{Cell, describe};
use crate::import::limits::NESTING;
use crate::import::names;

/// What CloudTrail, Microsoft Graph, Splunk and CloudWatch call their lists.
const LIST_NAMES: [&str; 4] = ["records", "value", "results", "logEvents"];
/// Names that events use too, so the list's content has to decide.
const LIKELY_NAMES: [&str; 5] = ["events", "items", "data", "entries", "hits"];

fn is_among(name: &[u8], list: &[&str]) -> bool {
    list.iter().any(|known| names::same(name, known))
}

/// Any other name may say something about the events, and is worth reporting.
pub(super) fn is_usual_name(name: &[u8]) -> bool {
    is_among(name, &LIST_NAMES) || is_among(name, &LIKELY_NAMES)
}

#[derive(Clone, Copy)]
pub(super) struct EnvelopeDetector {
    /// Whether the object is all there is in the file. Then its list may have any name.
    pub(super) is_alone: bool,
    pub(super) depth: usize,
}

impl EnvelopeDetector {
    pub(super) fn deeper(self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self
        }
    }

    /// Whether a member is a list of events. `value` may be cut short, or run on.
    pub(super) fn is_list(self, name: &[u8], value: &[u8]) -> bool {
        let (Some(b'['), Ok((first, token))) = (value.first(), syntax::next_token(value, 1)) else {
            return false;
        };
        // An event may well have an empty `value` or `results`.
        let may_be_empty = self.is_alone || name == b"Records";
        if is_among(name, &LIST_NAMES) && (token == b'{' || token == b']' && may_be_empty) {
            return true;
        }
        token == b'{' && (self.is_alone || is_among(name, &LIKELY_NAMES)) && {
            let (event, mut members) = (&value[first..], Vec::new());
            let _ = syntax::object(event, &mut members);
            describe(&Cell::of_json(event, &members), "", None)
                .meta
                .time
                .is_some()
        }
    }

    /// Whether a member is an object with such a list inside, as Elasticsearch's `hits` is.
    pub(super) fn is_inner_envelope(self, name: &[u8], value: &[u8]) -> bool {
        (self.is_alone || is_among(name, &LIKELY_NAMES)) && self.deeper().has_list(value, false)
    }

    /// With `must_be_named`, only the lists of `LIST_NAMES` count.
    pub(super) fn has_list(self, object: &[u8], must_be_named: bool) -> bool {
        let search = || -> Result<bool, Stop> {
            let mut at = 1;
            loop {
                let (name, start) = syntax::member_name(object, at)?;
                let (name, value) = (&object[name], &object[start..]);
                if (!must_be_named || is_among(name, &LIST_NAMES))
                    && (self.is_list(name, value) || self.is_inner_envelope(name, value))
                {
                    return Ok(true);
                }
                match syntax::next_token(object, syntax::value_end(object, start)?)? {
                    (comma, b',') => at = comma + 1,
                    _ => return Ok(false),
                }
            }
        };
        self.depth < NESTING && object.starts_with(b"{") && search() == Ok(true)
    }
}
