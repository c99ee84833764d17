//! What each product's fields mean: which of its events feed a common view, and which Sigma rules
//! apply to them. The mappings are the second half of the entries in the catalogue of sources.
//!
//! `docs/sources.md` explains their keys.

mod columns;
mod conditions;
mod entities;
mod flattened;
mod logsource;
mod record;
mod spelling;
#[cfg(test)]
mod tests;
mod value;
mod views;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub use columns::{COMMON_VIEWS, Column, CommonView};
use conditions::Conditions;
use conditions::Glob;
pub use entities::{ENTITIES, ENTITY_ROLES, Entity, Role, UNKNOWN_HOST};
pub use logsource::{Routed, VIEW_PRODUCT};
use record::{Key, Record};
use value::Reading;
pub use views::Selection;

use crate::sources::read_entry;
use crate::sources::template::alternatives;

const ENTRIES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/mappings.rs"));

static PRODUCTS: LazyLock<Vec<Product>> =
    LazyLock::new(|| ENTRIES.iter().map(read_entry).collect());

/// The text of all the mappings. What was computed under another text may be outdated.
pub fn definitions<'a>() -> impl Iterator<Item = &'a str> {
    (ENTRIES.iter().map(|(_, text)| *text)).chain([logsource::CATEGORIES_TEXT])
}

/// One entry's mappings.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Product {
    mapping: Naming,
    #[serde(default, rename = "view")]
    views: Vec<views::ViewMapping>,
    #[serde(default, rename = "logsource")]
    routes: Vec<logsource::Route>,
}

/// Which events are a product's, and where its encodings keep their fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Naming {
    sourcetypes: Vec<Glob>,
    /// The JSON members whose own members are also read as the event's.
    within: Vec<Key>,
    aliases: Aliases,
    /// The fields that hold a Windows message, whose labels are read as fields too.
    messages: Vec<MessageField>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct MessageField {
    field: String,
    #[serde(default)]
    when: Conditions,
}

/// The other names of each field, under its own name's loose hash.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "HashMap<String, String>")]
struct Aliases(foldhash::HashMap<u64, Vec<Key>>);

impl From<HashMap<String, String>> for Aliases {
    fn from(written: HashMap<String, String>) -> Self {
        let entry = |(name, others): (String, String)| {
            let others = alternatives(&others).into_iter().map(Key::from);
            (Key::from(name).loose, others.collect())
        };
        Self(written.into_iter().map(entry).collect())
    }
}

/// The products that write one sourcetype. Finding them takes longer than reading an event.
#[derive(Clone)]
pub struct Mappings {
    sourcetype: String,
    products: Vec<&'static Product>,
}

impl Mappings {
    pub fn of(sourcetype: &str) -> Self {
        let writes_it = |product: &&Product| Glob::any(&product.mapping.sourcetypes, sourcetype);
        Self {
            sourcetype: sourcetype.to_owned(),
            products: PRODUCTS.iter().filter(writes_it).collect(),
        }
    }

    /// Parses the event for each product that `is_wanted`.
    fn read<'a>(
        &'a self,
        raw: &'a str,
        is_wanted: impl Fn(&'static Product) -> bool,
    ) -> impl Iterator<Item = Event<'a>> {
        let wanted = self.products.iter().filter(move |it| is_wanted(it));
        wanted.map(move |product| Event::new(product, raw, &self.sourcetype))
    }
}

/// An event, parsed once, as one product names its fields.
struct Event<'a> {
    product: &'static Product,
    sourcetype: &'a str,
    record: Record<'a>,
}

impl<'a> Event<'a> {
    fn new(product: &'static Product, raw: &'a str, sourcetype: &'a str) -> Self {
        let mut event = Self {
            product,
            sourcetype,
            record: Record::new(raw, sourcetype, &product.mapping.within),
        };
        for MessageField { field, when } in &product.mapping.messages {
            if when.hold(&event)
                && let Some(message) = Reading::of(&event).field(field).map(Cow::into_owned)
            {
                event.record.add_message(&flattened::with_lines(&message));
            }
        }
        event
    }

    /// Every value of the field, under the first of its names that the event has.
    fn values(&self, name: &str, with_containers: bool) -> impl Iterator<Item = Cow<'_, str>> {
        let key = Key::ROOT.child(name);
        let aliases = self.product.mapping.aliases.0.get(&key.loose);
        let keys = [key]
            .into_iter()
            .chain(aliases.into_iter().flatten().copied());
        self.record.values(keys, with_containers)
    }
}
