//! Gathers the rows that a stripe's events give to the common views.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use livefire_logs::mapping::{ENTITY_ROLES, Mappings};

use super::interner::{Interner, SparseColumn};
use crate::format::dictionary::{Dictionary, FIRST_ENTRY};
use crate::format::integers::pack_planes;
use crate::format::store::{Extent, Parts};
use crate::format::stripe::Entities;

#[derive(Default)]
pub(super) struct ViewsBuilder {
    /// By `Selection::number`.
    columns: BTreeMap<usize, SparseColumn>,
    entity_values: Interner,
    /// The role and the value of each entity.
    entities: Vec<(u8, u32)>,
    /// Those of each row that some mapping fits.
    row_entities: Vec<(usize, Range<usize>)>,
}

impl ViewsBuilder {
    pub(super) fn add(&mut self, row: usize, mappings: &Mappings, raw: &str, host: Option<&str>) {
        let entities = mappings.read_all(raw, host, |selection, value| {
            let column = self.columns.entry(selection.number()).or_default();
            column.push(row, value.as_bytes());
        });
        let (Some(entities), start) = (entities, self.entities.len()) else {
            return;
        };
        self.entities.extend(entities.iter().map(|(role, value)| {
            let role = ENTITY_ROLES.element_offset(role).unwrap_or(0) as u8;
            (role, self.entity_values.number(value.as_bytes()))
        }));
        self.row_entities.push((row, start..self.entities.len()));
    }

    pub(super) fn store_columns(
        &self,
        store: &mut impl FnMut(&SparseColumn) -> io::Result<Extent>,
    ) -> io::Result<Vec<(u16, Extent)>> {
        let columns = self.columns.iter();
        columns
            .map(|(&number, it)| Ok((number as u16, store(it)?)))
            .collect()
    }

    /// `positions` says where each row is stored.
    pub(super) fn store_entities(
        mut self,
        positions: &[u32],
        parts: &mut Parts,
    ) -> io::Result<Option<Entities>> {
        if self.row_entities.is_empty() {
            return Ok(None);
        }
        self.row_entities.sort_by_key(|(row, _)| positions[*row]);
        let (mut counts, mut stored) = (vec![0_u32; positions.len()], Vec::new());
        for (row, range) in self.row_entities {
            counts[positions[row] as usize] = range.len() as u32;
            stored.extend_from_slice(&self.entities[range]);
        }
        let mut roles = Vec::new();
        pack_planes(&counts, &mut roles);
        roles.extend(stored.iter().map(|(role, _)| role));
        let codes = stored.iter().map(|(_, value)| FIRST_ENTRY + value);
        Ok(Some(Entities {
            roles: parts.push_column(&roles)?,
            values: parts.push_column(&Dictionary::encode(&self.entity_values.strings, codes))?,
        }))
    }
}
