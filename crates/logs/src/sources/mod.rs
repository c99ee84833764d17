//! The catalogue of sources: what is known of each product, from one file below `sources/`.
//!
//! `docs/sources.md` explains an entry's keys. `field()` uses the layouts, [`crate::mapping`] the
//! mappings, and import the rest.

pub(crate) mod layout;
pub(crate) mod patterns;
pub(crate) mod template;

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::time::DateOrder;
pub use layout::Layout;
pub use template::{Condition, Signature, Template};

const ENTRIES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// In the order in which they are tried.
pub static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let mut sources: Vec<Source> = ENTRIES.iter().map(read_entry).collect();
    sources.sort_by_key(|source| -source.priority);
    sources
});

pub(crate) fn read_entry<T: DeserializeOwned>((path, text): &(&str, &str)) -> T {
    toml::from_str(text).unwrap_or_else(|error| panic!("the built-in {path} is wrong: {error}"))
}

/// Of each list of templates, the first that a record can fill is used.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub name: String,
    /// Of two sources that fit a record, the higher wins.
    priority: i8,
    /// A record with named fields is this product's if it has one of these.
    pub has: Vec<Signature>,
    /// Text is this product's if it has one of these.
    #[serde(rename = "layout")]
    pub layouts: Vec<Layout>,
    pub sourcetype: Vec<Template>,
    pub time: Vec<Template>,
    /// The zone of a time that states none.
    pub zone: Vec<Template>,
    pub date_order: Option<DateOrder>,
    /// A pattern such as `dd/MM/yyyy`, where the record states one.
    pub date_format: Vec<Template>,
    /// With `None`, the usual names are tried.
    pub host: Option<Vec<Template>>,
    pub source: Vec<Template>,
    pub wraps: Option<Wrapping>,
    /// The line or the JSON that a collector carries, whose own time is better than the record's.
    pub carries: Vec<Template>,
    /// The record only delivers events, though it has a time of its own.
    pub envelope: bool,
    /// The names of the lists in which the product's envelopes carry its events.
    pub lists: Vec<String>,
    /// The name of a last column that the header of its CSV leaves out.
    pub unnamed_column: Option<String>,
    /// Text with control characters is written as an array of bytes.
    pub byte_arrays: bool,
    /// An event runs on until the next line in its layout.
    pub multiline: bool,
    /// The lines before the first event only explain the log.
    pub legend: bool,
    /// Lines that start like this are no events.
    not_events: Vec<String>,
    /// Single values are written as arrays, in events of this sourcetype or with this start.
    single_values: Vec<String>,
}

impl Source {
    pub fn is_no_event(&self, line: &[u8]) -> bool {
        let mut starts = self.not_events.iter();
        starts.any(|start| line.starts_with(start.as_bytes()))
    }

    /// Whether the entry has more to tell import than its layouts do by being recognised.
    pub fn refers_to_fields(&self) -> bool {
        let mut layouts = self.layouts.iter();
        !self.sourcetype.is_empty()
            || !self.time.is_empty()
            || layouts.any(|it| !it.sourcetype.is_empty())
    }
}

/// A record that carries the event in a field.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wrapping {
    /// The field holds the event's own bytes, and the record says what is known of them.
    Text(String),
    /// The field holds the event as JSON, of which the other fields are extracts.
    Json(String),
    /// As `Json`, but the other fields say more, so they are added to it.
    MergedJson(String),
}

/// Whether the event's product writes a single value as an array of one.
pub fn wraps_single_values(raw: &str, sourcetype: Option<&str>) -> bool {
    static STARTS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let starts = SOURCES.iter().flat_map(|source| &source.single_values);
        starts.map(String::as_str).collect()
    });
    let mut texts = [raw].into_iter().chain(sourcetype);
    texts.any(|text| STARTS.iter().any(|start| text.starts_with(start)))
}
