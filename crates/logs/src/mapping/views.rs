//! How a product's events fill the common views.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::columns::{COMMON_VIEWS, Column, CommonView, column_of};
use super::conditions::{Conditions, Glob, one_or_more};
use super::entities::{self, ENTITIES, Entity};
use super::logsource::Category;
use super::spelling::Kind;
use super::value::{Reading, Value};
use super::{Event, Mappings, Product};

/// No view has this many columns.
const NUMBERS_PER_VIEW: usize = 32;

/// One kind of a product's events, as rows of one view.
#[derive(Debug, Deserialize)]
pub(super) struct ViewMapping {
    pub(super) name: String,
    /// Which of the product's sourcetypes have such events, if not all.
    #[serde(default)]
    sourcetypes: Vec<Glob>,
    #[serde(default)]
    pub(super) when: Conditions,
    #[serde(default)]
    pub(super) unless: Conditions,
    /// The Sigma categories whose rules run on these rows.
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) sigma: Vec<Category>,
    #[serde(flatten)]
    pub(super) columns: HashMap<String, Value>,
}

impl ViewMapping {
    pub(super) fn reads(&self, sourcetype: &str) -> bool {
        self.sourcetypes.is_empty() || Glob::any(&self.sourcetypes, sourcetype)
    }

    pub(super) fn fits(&self, event: &Event<'_>) -> bool {
        self.reads(event.sourcetype) && self.when.hold(event) && !self.unless.are_met(event)
    }

    pub(super) fn column<'r>(&'r self, name: &str, event: &'r Event<'r>) -> Option<Cow<'r, str>> {
        self.read(name, column_of(&self.name, name)?.kind, event)
    }

    pub(super) fn read<'r>(
        &'r self,
        name: &str,
        kind: Kind,
        event: &'r Event<'r>,
    ) -> Option<Cow<'r, str>> {
        let reading = Reading {
            is_list: kind == Kind::List,
            ..Reading::of(event)
        };
        let value = self.columns.get(name)?.read(reading)?;
        kind.normalise(value).filter(|it| !it.is_empty())
    }
}

impl Event<'_> {
    /// The first mapping that fits, since an event is at most one row of a view.
    pub(super) fn row_of(&self, view: &str) -> Option<&'static ViewMapping> {
        let mut mappings = self.product.views.iter();
        mappings.find(|it| it.name == view && it.fits(self))
    }

    /// The mapping of each of its rows, and then every mapping of `entities` that fits.
    pub(super) fn rows(&self) -> Vec<&'static ViewMapping> {
        let mut rows = Vec::<&ViewMapping>::new();
        for mapping in &self.product.views {
            let is_taken =
                mapping.name != ENTITIES && rows.iter().any(|it| it.name == mapping.name);
            rows.extend((!is_taken && mapping.fits(self)).then_some(mapping));
        }
        rows.sort_by_key(|mapping| mapping.name == ENTITIES);
        rows
    }
}

/// A view or one of its columns, as a statement names it: `dns`, `dns.query`, `entities`.
#[derive(Clone, Copy, Debug)]
pub enum Selection {
    View(&'static CommonView),
    Column(&'static CommonView, &'static Column),
    /// The events that any mapping fits.
    Entities,
}

impl Selection {
    pub fn parse(written: &str) -> Option<Self> {
        let view = |name| COMMON_VIEWS.iter().find(|view| view.name == name);
        match written.split_once('.') {
            None if written == ENTITIES => Some(Self::Entities),
            None => view(written).map(Self::View),
            Some((name, column)) => Some(Self::Column(view(name)?, column_of(name, column)?)),
        }
    }

    /// Whether the mapping can give a row or a value.
    fn draws_on(self, mapping: &ViewMapping) -> bool {
        match self {
            Self::View(view) | Self::Column(view, _) => mapping.name == view.name,
            Self::Entities => true,
        }
    }

    /// Each selection has its own. An index stores them, so it is stale when the views change.
    pub fn number(self) -> usize {
        let of_view = |view| COMMON_VIEWS.element_offset(view).unwrap_or(0) * NUMBERS_PER_VIEW;
        match self {
            Self::View(view) => of_view(view),
            Self::Column(view, column) => {
                of_view(view) + 1 + view.columns.element_offset(column).unwrap_or(0)
            }
            Self::Entities => COMMON_VIEWS.len() * NUMBERS_PER_VIEW,
        }
    }
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.number() == other.number()
    }
}

impl Mappings {
    pub(super) fn feeds(&self, product: &Product, selection: Selection) -> bool {
        let mut mappings = product.views.iter();
        mappings.any(|it| selection.draws_on(it) && it.reads(&self.sourcetype))
    }

    /// Whether events of this sourcetype can be among the selection's rows.
    pub fn can_feed(&self, selection: Selection) -> bool {
        self.products.iter().any(|it| self.feeds(it, selection))
    }

    /// Whether the event is a row of the selection's view.
    pub fn has_row(&self, raw: &str, selection: Selection) -> bool {
        let mut events = self.read(raw, |product| self.feeds(product, selection));
        events.any(|event| {
            let mut mappings = event.product.views.iter();
            mappings.any(|it| selection.draws_on(it) && it.fits(&event))
        })
    }

    /// The value of the selected column in the event's row.
    pub fn value(&self, raw: &str, selection: Selection) -> Option<String> {
        let mut events = self.read(raw, |product| self.feeds(product, selection));
        let Selection::Column(view, column) = selection else {
            return None;
        };
        let (mapping, event) = events.find_map(|it| Some((it.row_of(view.name)?, it)))?;
        (mapping.read(column.name, column.kind, &event)).map(Cow::into_owned)
    }

    /// Whether an event of this sourcetype may have an entity that is more than a piece of it.
    pub fn may_compute_entities(&self) -> bool {
        let mut mappings = self.products.iter().flat_map(|product| &product.views);
        mappings.any(|it| it.reads(&self.sourcetype) && !entities::are_written(it))
    }

    /// Parses the event once for all views. `see` is shown each view of which it is a row, with an
    /// empty text, and each column's value. The result is that of [`Self::entities`].
    pub fn read_all(
        &self,
        raw: &str,
        host: Option<&str>,
        mut see: impl FnMut(Selection, &str),
    ) -> Option<Vec<Entity>> {
        let mut taken = [false; COMMON_VIEWS.len()];
        self.entities_with(raw, host, |mapping, event| {
            let at = COMMON_VIEWS.iter().position(|it| it.name == mapping.name);
            let Some(at) = at.filter(|&at| !std::mem::replace(&mut taken[at], true)) else {
                return;
            };
            let view = &COMMON_VIEWS[at];
            see(Selection::View(view), "");
            for column in view.columns {
                if let Some(value) = mapping.read(column.name, column.kind, event) {
                    see(Selection::Column(view, column), &value);
                }
            }
        })
    }

    /// The names of the views of which the event is a row, in no order and perhaps twice.
    pub fn views_of(&self, raw: &str) -> Vec<&'static str> {
        let mut names = Vec::new();
        for event in self.read(raw, |product| !product.views.is_empty()) {
            names.extend(
                event
                    .rows()
                    .into_iter()
                    .flat_map(|it| [it.name.as_str(), ENTITIES]),
            );
        }
        names
    }
}
