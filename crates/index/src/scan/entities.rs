//! A stripe's rows of the view `entities`.

use livefire_logs::mapping::ENTITY_ROLES;

use super::stripe::StripeReader;
use crate::filter::EntityColumn;
use crate::format::Damage;
use crate::format::dictionary::{Dictionary, FIRST_ENTRY};
use crate::format::integers::unpack_planes;
use crate::format::store::Extent;

pub(super) struct EntityRows {
    /// The stripe's row that each belongs to. They ascend.
    pub(super) events: Vec<u32>,
    roles: Vec<u8>,
    values: Extent,
}

impl EntityRows {
    /// `None` if the stripe has no entities.
    pub(super) fn read(reader: &StripeReader) -> Result<Option<Self>, Damage> {
        let Some(stored) = reader.stripe().entities else {
            return Ok(None);
        };
        let (roles, values) = (stored.roles, stored.values);
        let part = reader.read(roles)?;
        let (counts, roles) = unpack_planes::<u32>(&part, reader.stripe().rows)?;
        let total: usize = counts.iter().map(|&count| count as usize).sum();
        let last_role = roles.iter().fold(0, |last, &role| role.max(last));
        if total != roles.len() || usize::from(last_role) >= ENTITY_ROLES.len() {
            return Err(Damage::malformed());
        }
        let mut events = Vec::with_capacity(total);
        for (row, count) in counts.into_iter().enumerate() {
            events.resize(events.len() + count as usize, row as u32);
        }
        let roles = roles.to_vec();
        Ok(Some(Self {
            events,
            roles,
            values,
        }))
    }

    pub(super) fn column(
        &self,
        column: EntityColumn,
        reader: &StripeReader,
    ) -> Result<Dictionary, Damage> {
        if column == EntityColumn::Value {
            let values = Dictionary::decode(reader.read(self.values)?, self.roles.len())?;
            return match values.may_need_text {
                true => Err(Damage::malformed()),
                false => Ok(values),
            };
        }
        let mut dictionary = Dictionary::default();
        let codes = ENTITY_ROLES.each_ref().map(|role| {
            let text = if column == EntityColumn::Kind {
                role.kind
            } else {
                role.key
            }
            .as_bytes();
            let known = dictionary.entries.iter().position(|it| it == text);
            known.map_or_else(|| dictionary.add(text), |at| FIRST_ENTRY + at as u32)
        });
        dictionary.codes = Vec::from_iter(self.roles.iter().map(|&role| codes[usize::from(role)]));
        Ok(dictionary)
    }
}
