//! How a product's events fill the common views.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::columns::{COMMON_VIEWS, Column, CommonView, column_of};
use super::entities::{ENTITIES, ENTITY_ROLES, Role};
use super::logsource::Category;
use super::spelling::Kind;
use super::value::{Conditions, Glob, Reading, Required, Value, one_or_more};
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
        let reading = Reading::of(event);
        self.reads(event.sourcetype) && self.when.hold(reading) && !self.unless.are_met(reading)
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
        kind.normalise(self.columns.get(name)?.read(reading)?)
    }
}

impl Event<'_> {
    /// The first mapping that fits, since an event is at most one row of a view.
    pub(super) fn row_of(&self, view: &str) -> Option<&'static ViewMapping> {
        let mut mappings = self.product.views.iter();
        mappings.find(|it| it.name == view && it.fits(self))
    }
}

/// A view or one of its columns, as a statement names it: `dns`, `dns.query`, `entities.src_ip`.
#[derive(Clone, Copy, Debug)]
pub enum Selection {
    View(&'static CommonView),
    Column(&'static CommonView, &'static Column),
    /// The events that any mapping fits.
    Entities,
    Role(&'static Role),
}

impl Selection {
    pub fn parse(written: &str) -> Option<Self> {
        let view = |name| COMMON_VIEWS.iter().find(|view| view.name == name);
        match written.split_once('.') {
            None if written == ENTITIES => Some(Self::Entities),
            None => view(written).map(Self::View),
            Some((ENTITIES, key)) => ENTITY_ROLES.iter().find(|it| it.key == key).map(Self::Role),
            Some((name, column)) => Some(Self::Column(view(name)?, column_of(name, column)?)),
        }
    }

    /// Whether the mapping can give a row or a value.
    fn draws_on(self, mapping: &ViewMapping) -> bool {
        match self {
            Self::View(view) | Self::Column(view, _) => mapping.name == view.name,
            Self::Entities => true,
            Self::Role(role) => role.columns_in(mapping).next().is_some(),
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

    /// The sourcetypes in which its value may be more than a piece of the event, case aside.
    pub fn computed_in(self) -> impl Iterator<Item = &'static Glob> {
        let is_computed = move |mapping: &ViewMapping| {
            let is_written = |name: &str| mapping.columns.get(name).is_none_or(Value::is_written);
            match self {
                Self::Column(_, Column { name, kind }) => {
                    matches!(kind, Kind::Number | Kind::List | Kind::Code(_)) || !is_written(name)
                }
                Self::Role(role) => role.is_list() || !role.columns_in(mapping).all(is_written),
                Self::View(_) | Self::Entities => true,
            }
        };
        let computed = self.mappings().filter(move |(_, it)| is_computed(it));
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
        events.find_map(|event| match selection {
            Selection::Column(view, column) => {
                let value = event
                    .row_of(view.name)?
                    .read(column.name, column.kind, &event);
                Some(value.map(Cow::into_owned))
            }
            Selection::Role(role) => role.read(&event).map(Some),
            Selection::View(_) | Selection::Entities => None,
        })?
    }

    /// The names of the views of which the event is a row, in no order and perhaps twice.
    pub fn views_of(&self, raw: &str) -> Vec<&'static str> {
        let mut names = Vec::new();
        for event in self.read(raw, |product| !product.views.is_empty()) {
            let fitting = event.product.views.iter().filter(|it| it.fits(&event));
            names.extend(fitting.flat_map(|mapping| [mapping.name.as_str(), ENTITIES]));
        }
        names
    }
}
