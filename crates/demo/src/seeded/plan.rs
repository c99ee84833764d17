//! Which attacks a seed has, in what order and when.

use std::ops::Range;

use fastrand::Rng;
use livefire_dataset::Attack;

use super::Difficulty;
use super::kinds::{self, Intruder, Kind};
use super::scene::Scene;
use crate::clock::{HOUR_MILLIS, MINUTE_MILLIS, Time, at};
use crate::company::Company;
use crate::draw::shuffled;
use crate::{fixed, routine};

/// Attacks in order, of which each is made possible by those before it.
type Chain = Vec<&'static Kind>;

/// Plays the seed's attacks, and gives their entries in the key. `rng` alone decides which they are.
pub(super) fn play(scene: &mut Scene<'_>, rng: &mut Rng, difficulty: Difficulty) -> Vec<Attack> {
    let chains = draw_chains(rng);
    let mut intruder = Intruder::new(scene);
    scene.play_at(difficulty);
    let known = fixed::key().attacks;
    let mut attacks = Vec::new();
    for chain in chains {
        let window = draw_window(scene.company, rng, difficulty);
        intruder.leaves = Time {
            millis_since_midnight: window.end,
        };
        let slot = (window.end - window.start) / chain.len() as u32;
        let mut earliest = at(0, 0);
        for (kind, start) in chain.into_iter().zip(window.step_by(slot as usize)) {
            let start = Time {
                millis_since_midnight: start + rng.u32(..slot / 2),
            }
            .max(earliest);
            scene.script.attack(start, kind.id);
            let indicators = (kind.play)(scene, &mut intruder);
            // The beacon goes on beside the later attacks.
            earliest = if kind.id == kinds::BEACON.id {
                start
            } else {
                scene.script.now()
            };
            attacks.push((
                start,
                Attack {
                    id: kind.id.into(),
                    title: Some(kind.title.into()),
                    technique: technique_of(kind, &known),
                    indicators,
                    ..Attack::default()
                },
            ));
        }
    }
    attacks.sort_by_key(|(start, _)| *start);
    attacks.into_iter().map(|(_, attack)| attack).collect()
}

fn technique_of(kind: &Kind, known: &[Attack]) -> Option<String> {
    let attack = known.iter().find(|attack| attack.id == kind.id)?;
    attack.technique.clone()
}

/// One seed in six has no chain. Any other has up to four, which are independent of each other.
fn draw_chains(rng: &mut Rng) -> Vec<Chain> {
    let is_clean = rng.u8(..6) == 0;
    let mut chains = Vec::new();
    while !is_clean && chains.is_empty() {
        let (mut shop, mut cloud) = (
            in_order(rng, &[&kinds::SQL_INJECTION, &kinds::WEB_SHELL]),
            cloud_chain(rng),
        );
        // A web shell finds the shop's AWS key. Without one, the key has leaked in some other way.
        if shop.iter().any(|kind| kind.id == kinds::WEB_SHELL.id) {
            shop.append(&mut cloud);
        }
        let mail = in_order(rng, &[&kinds::PASSWORD_SPRAY, &kinds::FORWARDING_RULE]);
        chains = vec![shop, cloud, mail, office_chain(rng)];
        chains.retain(|chain| !chain.is_empty());
    }
    chains
}

/// About three in five of `kinds`.
fn in_order(rng: &mut Rng, kinds: &[&'static Kind]) -> Chain {
    kinds.iter().copied().filter(|_| rng.u8(..5) < 3).collect()
}

fn in_any_order(rng: &mut Rng, kinds: &[&'static Kind]) -> Chain {
    let chosen = in_order(rng, kinds);
    shuffled(rng, chosen)
}

fn cloud_chain(rng: &mut Rng) -> Chain {
    if rng.u8(..5) == 0 {
        return Chain::new();
    }
    let mut chain = in_order(rng, &[&kinds::IAM_BACKDOOR]);
    chain.extend(in_any_order(
        rng,
        &[
            &kinds::SECRETS_READ,
            &kinds::PUBLIC_BUCKET,
            &kinds::CLOUD_MINING,
        ],
    ));
    chain
}

fn office_chain(rng: &mut Rng) -> Chain {
    if rng.u8(..5) == 0 {
        return Chain::new();
    }
    let mut foothold = in_order(rng, &[&kinds::PERSISTENCE]);
    foothold.push(&kinds::BEACON);
    let mut chain = vec![&kinds::MACRO];
    chain.extend(shuffled(rng, foothold));
    if rng.u8(..5) < 2 {
        chain.extend(in_any_order(
            rng,
            &[
                &kinds::LSASS_DUMP,
                &kinds::SMB_SWEEP,
                &kinds::DNS_EXFILTRATION,
            ],
        ));
        return chain;
    }
    // The file server is reached with a password from the dump.
    let mut preparation = in_order(rng, &[&kinds::SMB_SWEEP]);
    preparation.push(&kinds::LSASS_DUMP);
    chain.extend(shuffled(rng, preparation));
    chain.push(&kinds::REMOTE_SERVICE);
    chain.extend(in_any_order(
        rng,
        &[&kinds::ROGUE_ADMIN, &kinds::DNS_EXFILTRATION],
    ));
    chain.extend(in_order(rng, &[&kinds::RANSOMWARE]));
    chain
}

/// The milliseconds of the day over which a chain is spread.
fn draw_window(company: &Company, rng: &mut Rng, difficulty: Difficulty) -> Range<u32> {
    let length = rng.u32(difficulty.of([55..75, 210..300, 480..600])) * MINUTE_MILLIS;
    let office = company.office_hours();
    let (opens, closes) = (
        office.start.millis_since_midnight,
        office.end.millis_since_midnight,
    );
    // The last attack may outlast the window.
    let room = length + HOUR_MILLIS / 2;
    let latest = 24 * HOUR_MILLIS - room;
    let start = match difficulty {
        Difficulty::Noisy => loop {
            let start = rng.u32(..latest);
            if start + room <= opens || start >= closes {
                break start;
            }
        },
        Difficulty::Normal => loop {
            let middle = routine::any_time(company, rng).millis_since_midnight;
            if let Some(start) = middle
                .checked_sub(length / 2)
                .filter(|start| *start < latest)
            {
                break start;
            }
        },
        Difficulty::Quiet => rng.u32(opens..closes - room - HOUR_MILLIS / 2),
    };
    start..start + length
}
