//! The view `entities`: the addresses, accounts, hosts, domains and hashes in the other views' rows.
//!
//! A mapping whose `name` is `entities` adds those that no other view has a column for.

use std::collections::HashSet;
use std::ptr;

use super::Event;
use super::spelling::Kind;
use super::views::ViewMapping;
use crate::network::bare_address;

pub const ENTITIES: &str = "entities";

/// The part that an entity plays in an event. An event has one entity at most in each but `answer`.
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

pub static ENTITY_ROLES: [Role; 12] = [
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
];

impl Role {
    /// Whether an event's value for it lists several entities, parted by commas.
    pub fn is_list(&self) -> bool {
        self.spelling == Kind::List
    }

    /// The mapping's columns that can hold it.
    pub(super) fn columns_in(&self, mapping: &ViewMapping) -> impl Iterator<Item = &'static str> {
        let own = (mapping.name == ENTITIES).then_some(self.key);
        let others = self.columns.iter();
        let others = others.filter(|(view, _)| *view == "*" || *view == mapping.name);
        let names = own.into_iter().chain(others.map(|(_, column)| *column));
        names.filter(|name| mapping.columns.contains_key(*name))
    }

    pub(super) fn read(&self, event: &Event<'_>) -> Option<String> {
        let of = |mapping: &'static ViewMapping| {
            let mut values = self.columns_in(mapping);
            values.find_map(|name| self.entity(&mapping.read(name, self.spelling, event)?))
        };
        let mappings = || event.product.views.iter();
        let can_have = |it: &&ViewMapping| self.columns_in(it).next().is_some();
        // Where two rows have the role, the entry's order decides.
        let is_row = |it: &&ViewMapping| {
            it.name != ENTITIES
                && it.fits(event)
                && event.row_of(&it.name).is_some_and(|row| ptr::eq(row, *it))
        };
        let rows = mappings().filter(can_have).filter(is_row);
        let own = mappings().filter(can_have);
        let own = own.filter(|it| it.name == ENTITIES && it.fits(event));
        rows.chain(own).find_map(of)
    }

    /// The value as an entity of this kind, if it is one. Names and digests are in lower case.
    fn entity(&self, value: &str) -> Option<String> {
        let entity = match self.kind {
            "ip" => {
                let mut seen = HashSet::new();
                let addresses = value.split(',').filter_map(bare_address);
                Vec::from_iter(addresses.filter(|it| seen.insert(*it))).join(",")
            }
            "hash" if !value.bytes().all(|byte| byte.is_ascii_hexdigit()) => return None,
            "host" | "domain" if bare_address(value).is_some() => return None,
            _ => value.to_owned(),
        };
        let is_one = self.is_list() || self.kind != "ip" || !entity.contains(',');
        (is_one && !entity.is_empty()).then(|| entity.to_ascii_lowercase())
    }
}
