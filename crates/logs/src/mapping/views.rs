//! How a product's events fill the common views.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::columns::{COMMON_VIEWS, Column, CommonView, column_of};
use super::conditions::{Conditions, Glob, Required, one_or_more};
use super::entities::{self, ENTITIES};
use super::logsource::Category;
use super::spelling::Kind;
use super::value::{Reading, Value};
use super::{Event, Mappings, PRODUCTS, Product};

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

    fn mappings(self) -> impl Iterator<Item = (&'static [Glob], &'static ViewMapping)> {
        PRODUCTS.iter().flat_map(move |product| {
            let mappings = product.views.iter().filter(move |it| self.draws_on(it));
            mappings.map(|mapping| match mapping.sourcetypes.is_empty() {
                true => (product.mapping.sourcetypes.as_slice(), mapping),
                false => (mapping.sourcetypes.as_slice(), mapping),
            })
        })
    }

    /// For each mapping that it draws on, the sourcetypes and what their events must hold.
    pub fn requirements(self) -> impl Iterator<Item = (&'static [Glob], Required)> {
        (self.mappings()).map(|(sourcetypes, mapping)| (sourcetypes, mapping.when.required()))
    }

    /// Whether the mapping may give a value that is more than a piece of the event, case aside.
    fn is_computed_by(self, mapping: &ViewMapping) -> bool {
        let is_computed = || match self {
            Self::Column(_, Column { name, kind }) => {
                let is_written = mapping.columns.get(*name).is_none_or(Value::is_written);
                matches!(kind, Kind::Number | Kind::List | Kind::Code(_)) || !is_written
            }
            Self::Entities => !entities::are_written(mapping),
            Self::View(_) => true,
        };
        self.draws_on(mapping) && is_computed()
    }

    /// Whether its values may be IPv6 addresses, which are given in one form however they are written.
    pub fn has_addresses(self) -> bool {
        matches!(
            self,
            Self::Column(
                _,
                Column {
                    kind: Kind::Address | Kind::Host,
                    ..
                }
            )
        )
    }

    /// The sourcetypes in which a value may be more than a piece of the event.
    pub fn computed_in(self) -> impl Iterator<Item = &'static Glob> {
        let computed = self
            .mappings()
            .filter(move |(_, it)| self.is_computed_by(it));
        computed.flat_map(|(sourcetypes, _)| sourcetypes)
    }
}

impl Mappings {
    fn feeds(&self, product: &Product, selection: Selection) -> bool {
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

    /// Whether the selection's values may be more than pieces of events of this sourcetype.
    pub fn may_compute(&self, selection: Selection) -> bool {
        let mut mappings = self.products.iter().flat_map(|product| &product.views);
        mappings.any(|it| it.reads(&self.sourcetype) && selection.is_computed_by(it))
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
