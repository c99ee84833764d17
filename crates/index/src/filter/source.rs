//! What a test or a scan reads of each row: a column of the dataset, or a value that lies in `raw`.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use livefire_logs::FieldName;
use livefire_logs::mapping::{Mappings, Selection};
use livefire_logs::survey::likeness;

use crate::json_member::{is_json_object, member, text_of};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Column(usize),
    /// `field(raw, name)`.
    Field(Arc<Field>),
    /// `->>` on `raw`, along a chain of keys.
    Member(Arc<[String]>),
    /// A view's column. For a view itself, it is an empty text in the events that are its rows.
    View(Selection),
    /// A column of `entities`. A scan that reads one has a row for each entity of each event.
    Entity(EntityColumn),
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) likeness: u32,
    /// Whether the call passes the sourcetype.
    pub(crate) has_sourcetype: bool,
    reader: FieldName,
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.has_sourcetype) == (&other.name, other.has_sourcetype)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EntityColumn {
    Kind,
    Value,
    Role,
}

impl EntityColumn {
    pub(crate) const ALL: [Self; 3] = [Self::Kind, Self::Value, Self::Role];

    /// A filter calls a function of this name for it. SQL has no such function.
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::Kind => "entity kind",
            Self::Value => "entity value",
            Self::Role => "entity role",
        }
    }
}

/// What an event gives for a source.
pub(crate) enum Reading<'a> {
    Null,
    Text(Cow<'a, str>),
    /// Only DuckDB can tell.
    Unknown,
}

impl Source {
    pub(crate) fn field(name: &str, has_sourcetype: bool) -> Self {
        Self::Field(Arc::new(Field {
            name: name.to_owned(),
            likeness: likeness(name),
            has_sourcetype,
            reader: FieldName::new(name),
        }))
    }

    /// Whether [`Self::read`] is never unknown for it, so that a test of it can be exact.
    pub(crate) fn is_always_known(&self) -> bool {
        !matches!(self, Self::Member(_))
    }

    /// Parses the event for the value. It is unknown for a source that is not in `raw` alone.
    pub(crate) fn read<'a>(&self, raw: &'a str, sourcetype: Option<&str>) -> Reading<'a> {
        let text = match self {
            Self::Field(field) => {
                (field.reader).read(raw, sourcetype.filter(|_| field.has_sourcetype))
            }
            Self::Member(keys) if is_json_object(raw.as_bytes()) => match member(raw, keys) {
                None | Some("null") => None,
                Some(written) => return text_of(written).map_or(Reading::Unknown, Reading::Text),
            },
            Self::View(selection) => sourcetype.and_then(|sourcetype| {
                with_mappings(sourcetype, |mappings| match selection {
                    Selection::Column(..) => mappings.value(raw, *selection).map(Cow::Owned),
                    _ => mappings.has_row(raw, *selection).then_some("".into()),
                })
            }),
            Self::Column(_) | Self::Member(_) | Self::Entity(_) => return Reading::Unknown,
        };
        text.map_or(Reading::Null, Reading::Text)
    }
}

/// Finding a sourcetype's mappings takes longer than reading a stripe, so each thread keeps them.
pub(crate) fn with_mappings<T>(sourcetype: &str, read: impl FnOnce(&Mappings) -> T) -> T {
    const MAX_KEPT: usize = 4096;
    thread_local! {
        static KEPT: RefCell<foldhash::HashMap<String, Mappings>> = RefCell::default();
    }
    KEPT.with_borrow_mut(|kept| {
        if let Some(mappings) = kept.get(sourcetype) {
            return read(mappings);
        }
        if kept.len() == MAX_KEPT {
            kept.clear();
        }
        read(
            kept.entry(sourcetype.to_owned())
                .or_insert(Mappings::of(sourcetype)),
        )
    })
}
