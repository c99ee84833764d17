//! Tests a text column of a whole segment, by its bounds and its Bloom filter.

use std::ptr;

use super::stripe::StripeReader;
use crate::filter::{Shape, TextTest};
use crate::format::segment::Zone;
use crate::format::{Damage, bloom};

/// The verdicts so far, by the address of their test.
#[derive(Default)]
pub(super) struct Zones(foldhash::HashMap<usize, bool>);

impl Zones {
    pub(super) fn may_pass(
        &mut self,
        reader: &StripeReader,
        test: &TextTest,
        column: usize,
    ) -> Result<bool, Damage> {
        let zone = &reader.segment.zones[column];
        let (
            Zone::Bytes {
                least,
                greatest,
                bloom_filter,
            },
            false,
        ) = (zone, test.negated || test.lowered)
        else {
            return Ok(!matches!(zone, Zone::AllNull));
        };
        let key = ptr::from_ref(test).addr();
        Ok(match &test.shape {
            Shape::OneOf(_) if let Some(&verdict) = self.0.get(&key) => verdict,
            Shape::OneOf(values) => {
                let values = &values[values.partition_point(|value| value < least)..];
                let values = &values[..values.partition_point(|value| value <= greatest)];
                let verdict = !values.is_empty() && {
                    let filter = reader.read(*bloom_filter)?;
                    values.iter().any(|value| bloom::may_hold(&filter, value))
                };
                *self.0.entry(key).or_insert(verdict)
            }
            Shape::Like(like) => {
                let prefix = like.prefix();
                (prefix >= &least[..] || least.starts_with(prefix)) && prefix <= &greatest[..]
            }
            _ => true,
        })
    }
}
