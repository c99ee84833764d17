//! Which Sigma logsources an event belongs to, and what their rules' fields are in it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::columns::COMMON_VIEWS;
use super::conditions::Conditions;
use super::value::{Reading, Value, lowered};
use super::views::ViewMapping;
use super::{Event, Mappings};
use crate::sources::read_entry;

/// A rule for this product runs on the view that its `category` names, whose columns are its fields.
pub const VIEW_PRODUCT: &str = "livefire";

pub(super) const CATEGORIES_TEXT: &str = include_str!("../../sources/categories.toml");

/// The categories that no one product defines, whose fields are made of a view's columns.
static CATEGORIES: LazyLock<HashMap<String, Route>> =
    LazyLock::new(|| read_entry(&("categories.toml", CATEGORIES_TEXT)));

/// One logsource of a product's events.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Route {
    #[serde(default)]
    when: Conditions,
    product: Option<Value>,
    service: Option<Value>,
    /// It may give several, parted by spaces.
    category: Option<Value>,
    /// The fields that are not the event's own of that name.
    #[serde(default)]
    fields: foldhash::HashMap<String, Value>,
}

#[cfg(test)]
pub(super) fn all_values() -> impl Iterator<Item = &'static Value> {
    let own = super::PRODUCTS.iter().flat_map(|product| &product.routes);
    own.chain(CATEGORIES.values()).flat_map(|route| {
        let logsource = [&route.product, &route.service, &route.category];
        logsource.into_iter().flatten().chain(route.fields.values())
    })
}

/// An entry of `categories.toml`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Category(&'static Route);

impl TryFrom<String> for Category {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let route = CATEGORIES.get(&name);
        (route.map(Self)).ok_or_else(|| format!("categories.toml has no {name}"))
    }
}

/// An event as one logsource's rules see it. The logsource's keys are in lower case.
pub struct Routed<'r> {
    pub product: Option<Cow<'r, str>>,
    pub service: Option<Cow<'r, str>>,
    categories: Option<Cow<'r, str>>,
    route: Option<&'static Route>,
    reading: Reading<'r>,
    /// The event's `host`, for the rules on a view.
    host: Option<&'r str>,
}

impl<'r> Routed<'r> {
    fn by(route: &'static Route, reading: Reading<'r>) -> Option<Self> {
        let read = |value: &'static Option<Value>| Some(lowered(value.as_ref()?.read(reading)?));
        route.when.hold(reading.event).then(|| Self {
            product: read(&route.product),
            service: read(&route.service),
            categories: read(&route.category),
            route: Some(route),
            host: None,
            reading,
        })
    }

    pub fn categories(&self) -> impl Iterator<Item = &str> {
        self.categories.iter().flat_map(|all| all.split(' '))
    }

    /// Every value of a rule's field. An absent field has none.
    pub fn values(&self, name: &str) -> Vec<Cow<'r, str>> {
        let Reading { event, view, .. } = self.reading;
        let keeping_blanks = Reading {
            keeps_blanks: true,
            ..self.reading
        };
        match self.route.map(|route| route.fields.get(name)) {
            Some(Some(value)) => Vec::from_iter(value.read(keeping_blanks)),
            Some(None) => event.values(name, true).collect(),
            None => Vec::from_iter(match name {
                "host" => self.host.map(Cow::from),
                "sourcetype" => Some(event.sourcetype.into()),
                column => view.and_then(|view| view.column(column, event)),
            }),
        }
    }

    /// Every text of the event, for a rule's keywords.
    pub fn texts(&self) -> Vec<Cow<'r, str>> {
        self.reading.event.record.texts().collect()
    }
}

impl Mappings {
    /// Whether any rule can run on events of this sourcetype.
    pub fn has_routes(&self, with_views: bool) -> bool {
        let is_routed = |it: &ViewMapping| with_views || !it.sigma.is_empty();
        (self.products.iter()).any(|it| !it.routes.is_empty() || it.views.iter().any(is_routed))
    }

    /// Visits the event under each of its logsources. `views` are those that rules name.
    pub fn route(
        &self,
        raw: &str,
        host: Option<&str>,
        views: &[&str],
        mut visit: impl FnMut(&Routed<'_>),
    ) {
        for event in self.read(raw, |_| true) {
            let routes = event.product.routes.iter();
            let routed = routes.filter_map(|route| Routed::by(route, Reading::of(&event)));
            routed.for_each(|it| visit(&it));
            route_rows(&event, host, views, &mut visit);
        }
    }
}

fn route_rows(
    event: &Event<'_>,
    host: Option<&str>,
    views: &[&str],
    visit: &mut impl FnMut(&Routed<'_>),
) {
    for name in COMMON_VIEWS.iter().map(|view| view.name) {
        let has_category = |it: &ViewMapping| !it.sigma.is_empty() && it.name == name;
        let is_named = views.contains(&name);
        let is_wanted = is_named || event.product.views.iter().any(has_category);
        let Some(mapping) = is_wanted.then(|| event.row_of(name)).flatten() else {
            continue;
        };
        let reading = Reading {
            view: Some(mapping),
            ..Reading::of(event)
        };
        let categories = mapping.sigma.iter();
        (categories.filter_map(|it| Routed::by(it.0, reading))).for_each(|it| visit(&it));
        if is_named {
            visit(&Routed {
                product: Some(VIEW_PRODUCT.into()),
                service: None,
                categories: Some(name.into()),
                route: None,
                host,
                reading,
            });
        }
    }
}
