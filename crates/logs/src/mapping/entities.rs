//! The view `entities`: the addresses, accounts, hosts, domains and hashes in the other views' rows.
//!
//! A mapping whose `name` is `entities` adds those that no other view has a column for.

use std::collections::HashSet;
use std::ptr;

use super::spelling::Kind;
use super::value::Value;
use super::views::{Selection, ViewMapping};
use super::{Event, Mappings};
use crate::network::{bare_address, shortest_form};

pub const ENTITIES: &str = "entities";
/// The `host` of an imported event that names none.
pub const UNKNOWN_HOST: &str = "unknown";

/// A value in lower case, with its role.
pub type Entity = (&'static Role, String);

/// The part that an entity plays in an event.
#[derive(Debug)]
pub struct Role {
    /// Its name in a mapping of `entities`.
    pub key: &'static str,
    pub kind: &'static str,
    spelling: Kind,
    /// The views and columns that have it. `*` is any view.
    columns: &'static [(&'static str, &'static str)],
}

const fn role(
    key: &'static str,
    kind: &'static str,
    spelling: Kind,
    columns: &'static [(&'static str, &'static str)],
) -> Role {
    Role {
        key,
        kind,
        spelling,
        columns,
    }
}

/// The last is the event's own `host`, which no mapping gives.
pub static ENTITY_ROLES: [Role; 13] = [
    role("src_ip", "ip", Kind::Address, &[("*", "src_ip")]),
    role(
        "dest_ip",
        "ip",
        Kind::Address,
        &[("*", "dest_ip"), ("*", "dest")],
    ),
    role("answer", "ip", Kind::List, &[("dns", "answer")]),
    role("user", "user", Kind::User, &[("*", "user")]),
    role("target_user", "user", Kind::User, &[]),
    role("src_host", "host", Kind::Host, &[]),
    role(
        "dest_host",
        "host",
        Kind::Host,
        &[("authentications", "dest")],
    ),
    role("query", "domain", Kind::Domain, &[("dns", "query")]),
    role("dest_domain", "domain", Kind::Host, &[("http", "dest")]),
    role("sha256", "hash", Kind::Lower, &[("processes", "sha256")]),
    role("sha1", "hash", Kind::Lower, &[]),
    role("md5", "hash", Kind::Lower, &[]),
    role("host", "host", Kind::Host, &[]),
];

impl Role {
    /// The mapping's columns that can hold it.
    fn columns_in(&self, mapping: &ViewMapping) -> impl Iterator<Item = &'static str> {
        let own = (mapping.name == ENTITIES).then_some(self.key);
        let others = self.columns.iter();
        let others = others.filter(|(view, _)| *view == "*" || *view == mapping.name);
        own.into_iter().chain(others.map(|(_, column)| *column))
    }

    /// The entities of this kind in a column's value, in lower case.
    fn entities(&self, value: &str) -> Vec<String> {
        let entities = match self.kind {
            "ip" => Vec::from_iter(value.split(',').filter_map(bare_address)),
            "hash" if !value.bytes().all(|byte| byte.is_ascii_hexdigit()) => Vec::new(),
            "host" | "domain" if bare_address(value).is_some() => Vec::new(),
            _ => vec![value],
        };
        let lowered = entities.into_iter().map(|it| match self.kind {
            "ip" => shortest_form(it.into()).to_ascii_lowercase(),
            _ => it.to_ascii_lowercase(),
        });
        let mut entities = Vec::from_iter(lowered);
        if entities.len() > 1 {
            let mut seen = HashSet::new();
            entities.retain(|it| seen.insert(it.clone()));
        }
        entities
    }
}

/// Whether each of the mapping's entities is a piece of the event, case aside.
pub(super) fn are_written(mapping: &ViewMapping) -> bool {
    let mut names = ENTITY_ROLES.iter().flat_map(|it| it.columns_in(mapping));
    names.all(|name| mapping.columns.get(name).is_none_or(Value::is_written))
}

impl Mappings {
    /// The event's entities. `None` if no mapping fits the event.
    pub fn entities(&self, raw: &str, host: Option<&str>) -> Option<Vec<Entity>> {
        self.entities_with(raw, host, |_, _| {})
    }

    /// Also shows `see_row` each mapping that fits.
    pub(super) fn entities_with(
        &self,
        raw: &str,
        host: Option<&str>,
        mut see_row: impl FnMut(&'static ViewMapping, &Event<'_>),
    ) -> Option<Vec<Entity>> {
        let [mapped_roles @ .., own_host] = &ENTITY_ROLES;
        let mut found = None::<Vec<Entity>>;
        for event in self.read(raw, |product| self.feeds(product, Selection::Entities)) {
            for mapping in event.rows() {
                see_row(mapping, &event);
                let found = found.get_or_insert_default();
                for role in mapped_roles {
                    // Where two rows have the role, the first decides.
                    if found.iter().any(|(taken, _)| ptr::eq(*taken, role)) {
                        continue;
                    }
                    let names = role.columns_in(mapping);
                    let values = names.filter_map(|name| mapping.read(name, role.spelling, &event));
                    let first = values
                        .map(|it| role.entities(&it))
                        .find(|it| !it.is_empty());
                    found.extend(first.into_iter().flatten().map(|entity| (role, entity)));
                }
            }
        }
        let host = host.filter(|host| !matches!(*host, "" | UNKNOWN_HOST));
        (found.as_mut()?).extend(host.map(|host| (own_host, host.to_ascii_lowercase())));
        found
    }
}
