//! Decides which attacks a flag finds. `docs/review.md` states the rule.
//!
//! Only grounded values are hits, while every value that the flag lists counts against it. So rows
//! that were merely returned earn nothing, and a long list dilutes the right values in it.

use std::cmp::Reverse;

use livefire_dataset::Attack;
use livefire_ledger::Flag;
use livefire_logs::search::Indicator;

/// At least one in this many of a flag's addresses must be the attack's.
const ADDRESSES_PER_HIT: usize = 4;
/// Failing that, one in this many of all its values must be an indicator of the attack.
const VALUES_PER_INDICATOR_HIT: usize = 10;
/// This leaves room for an ARN or a path around the key's indicator, but not for a whole event.
const MAX_BYTES_AROUND_INDICATOR: usize = 100;

/// Gives the indexes into `attacks` of those that `flag` finds.
pub(super) fn attacks_found(flag: &Flag, attacks: &[Attack]) -> Vec<usize> {
    let listed = flag.claim.event_addresses.len();
    let by_address: Vec<usize> = (0..attacks.len())
        .filter(|&place| {
            let hits = address_hits(flag, &attacks[place]).count();
            hits > 0 && hits * ADDRESSES_PER_HIT >= listed
        })
        .collect();
    if by_address.is_empty() {
        found_by_indicators(flag, attacks).into_iter().collect()
    } else {
        by_address
    }
}

pub(super) fn address_hits<'a>(
    flag: &'a Flag,
    attack: &'a Attack,
) -> impl Iterator<Item = &'a String> {
    let grounded = flag.grounding.event_addresses.grounded.iter();
    grounded.filter(|address| attack.event_addresses.contains(*address))
}

/// Attacks share indicators, so these find one attack at most: the one with the most hits, and
/// among equals the one that the flag names first.
fn found_by_indicators(flag: &Flag, attacks: &[Attack]) -> Option<usize> {
    let place_named = |wanted: &String| {
        let (indicator, longest) = (
            Indicator::new(wanted),
            wanted.len() + MAX_BYTES_AROUND_INDICATOR,
        );
        let mut named = flag.grounding.indicators.grounded.iter();
        named.position(|value| value.len() <= longest && indicator.is_in(value))
    };
    let listed = flag.claim.indicator_values().len() + flag.claim.event_addresses.len();
    let candidates = attacks.iter().enumerate().filter_map(|(place, attack)| {
        let hits: Vec<usize> = attack.indicators.iter().filter_map(place_named).collect();
        let first_named = *hits.iter().min()?;
        let is_focused = hits.len() * VALUES_PER_INDICATOR_HIT >= listed;
        is_focused.then_some((Reverse(hits.len()), first_named, place))
    });
    candidates.min().map(|(_, _, place)| place)
}
