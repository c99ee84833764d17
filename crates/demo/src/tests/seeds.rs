//! What has to hold for every seed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::generate_from;
use crate::clock::{Time, at};
use crate::day::Scenario;
use crate::script::Scripted;
use crate::{ALLOWED_ROWS, Difficulty, Seed, fixed, seeded};

/// Each of many seeds as noisy, normal and quiet.
static SEEDS: LazyLock<Vec<(u64, [Scenario; 3])>> = LazyLock::new(|| {
    let numbers = (0..40).chain([u64::MAX]);
    numbers
        .map(|number| {
            (
                number,
                Difficulty::ALL.map(|difficulty| scenario(number, difficulty)),
            )
        })
        .collect()
});

fn scenario(number: u64, difficulty: Difficulty) -> Scenario {
    seeded::scenario(Seed { number, difficulty })
}

fn every_scenario() -> impl Iterator<Item = (u64, &'static Scenario)> {
    SEEDS
        .iter()
        .flat_map(|(number, all)| all.iter().map(|it| (*number, it)))
}

fn ids(scenario: &Scenario) -> BTreeSet<&str> {
    scenario
        .key
        .attacks
        .iter()
        .map(|attack| attack.id.as_str())
        .collect()
}

fn hostile(scenario: &Scenario) -> impl Iterator<Item = &Scripted> {
    scenario
        .events
        .iter()
        .filter(|event| event.attack.is_some())
}

fn text<'a>(events: impl Iterator<Item = &'a [u8]>) -> String {
    events
        .map(|raw| str::from_utf8(raw).unwrap())
        .collect::<Vec<_>>()
        .join("\n")
        .to_ascii_lowercase()
}

/// An address counts only whole, as it does in a score.
fn holds(text: &str, indicator: &str) -> bool {
    let is_address = indicator.parse::<std::net::Ipv4Addr>().is_ok();
    let indicator = indicator.to_ascii_lowercase();
    let mut after = text.split(&indicator).skip(1);
    after.any(|rest| !is_address || !rest.starts_with(|next: char| next.is_ascii_digit()))
}

#[test]
fn every_log_has_the_same_number_of_scripted_events_within_the_day() {
    let total: usize = seeded::SCRIPTED_ROWS.iter().map(|(_, rows)| rows).sum();
    assert!(total as u64 <= *ALLOWED_ROWS.start());
    for (number, scenario) in every_scenario() {
        for (log, rows) in seeded::SCRIPTED_ROWS {
            let events = scenario
                .events
                .iter()
                .filter(|event| event.line.log.bucket == log.bucket);
            assert_eq!(events.count(), rows, "{} of seed {number}", log.sourcetype);
        }
        assert!(
            scenario
                .events
                .iter()
                .all(|event| event.line.time < at(24, 0)),
            "seed {number}"
        );
    }
}

#[test]
fn every_size_has_exactly_its_rows_in_time_order() {
    for size in [*ALLOWED_ROWS.start(), 2_001, 7_777] {
        let (rows, _) = generate_from(scenario(size, Difficulty::Noisy), size);
        assert_eq!(rows.len() as u64, size);
        assert!(rows.is_sorted_by_key(|row| row.time));
    }
}

#[test]
fn an_indicator_is_in_its_attack_and_in_no_benign_event() {
    for (number, difficulty) in (0..15).zip(Difficulty::ALL.into_iter().cycle()) {
        let (rows, key) = generate_from(scenario(number, difficulty), 3_000);
        let labelled: BTreeSet<_> = key
            .attacks
            .iter()
            .flat_map(|it| &it.event_addresses)
            .collect();
        let benign = text(
            rows.iter()
                .filter(|row| !labelled.contains(&row.address))
                .map(|row| &row.raw[..]),
        );
        for attack in &key.attacks {
            let own = text(
                rows.iter()
                    .filter(|row| attack.event_addresses.contains(&row.address))
                    .map(|row| &row.raw[..]),
            );
            assert!(
                !own.is_empty() && attack.technique.is_some(),
                "{}",
                attack.id
            );
            for indicator in &attack.indicators {
                assert!(
                    holds(&own, indicator) && !holds(&benign, indicator),
                    "{indicator} of seed {number}"
                );
            }
        }
    }
}

#[test]
fn no_name_holds_another() {
    let first: Vec<_> = include_str!("../seeded/first_words.txt").lines().collect();
    let second: Vec<_> = include_str!("../seeded/second_words.txt").lines().collect();
    for word in &first {
        assert_eq!(
            first.iter().filter(|it| it.ends_with(word)).count(),
            1,
            "{word}"
        );
    }
    for word in &second {
        assert_eq!(
            second.iter().filter(|it| it.starts_with(word)).count(),
            1,
            "{word}"
        );
    }
}

#[test]
fn seeds_have_every_kind_of_attack_and_some_have_none() {
    let seen: BTreeSet<_> = every_scenario().flat_map(|(_, it)| ids(it)).collect();
    assert_eq!(seen, ids(&fixed::scenario()));
    let counts: Vec<_> = SEEDS
        .iter()
        .map(|(_, [it, ..])| it.key.attacks.len())
        .collect();
    assert!(
        (4..=11).contains(&counts.iter().filter(|count| **count == 0).count()),
        "{counts:?}"
    );
    let mut first_five = counts[1..=5].to_vec();
    first_five.sort_unstable();
    assert!(first_five[0] == 0 && first_five[1] >= 7, "{first_five:?}");
}

#[test]
fn an_attack_starts_after_what_it_needs() {
    let needs = [
        ("implant-persistence", "macro-powershell"),
        ("https-beacon", "macro-powershell"),
        ("lsass-dump", "https-beacon"),
        ("smb-sweep", "https-beacon"),
        ("dns-exfiltration", "https-beacon"),
        ("remote-service", "lsass-dump"),
        ("rogue-domain-admin", "remote-service"),
        ("ransomware", "remote-service"),
    ];
    let follows = [
        ("shop-web-shell", "shop-sql-injection"),
        ("invoice-forwarding-rule", "password-spray"),
        ("secrets-read", "shop-web-shell"),
        ("cloud-mining", "iam-backdoor-user"),
    ];
    for (number, scenario) in every_scenario() {
        let mut starts = BTreeMap::<&str, Time>::new();
        for event in hostile(scenario) {
            starts
                .entry(event.attack.unwrap())
                .or_insert(event.line.time);
        }
        for (later, earlier) in needs {
            assert!(
                !starts.contains_key(later) || starts.contains_key(earlier),
                "{later} of seed {number}"
            );
        }
        for (later, earlier) in needs.into_iter().chain(follows) {
            let both = starts.get(earlier).zip(starts.get(later));
            assert!(
                both.is_none_or(|(first, second)| first < second),
                "{later} of seed {number}"
            );
        }
    }
}

#[test]
fn difficulty_keeps_the_attacks_and_changes_their_number_of_events_and_hours() {
    for (number, all @ [noisy, normal, quiet]) in SEEDS.iter() {
        assert!(
            ids(noisy) == ids(normal) && ids(normal) == ids(quiet),
            "seed {number}"
        );
        assert_eq!(noisy.company.domain, quiet.company.domain);
        let events = all.each_ref().map(|it| hostile(it).count());
        assert!(
            events[0] >= events[1] && events[1] >= events[2],
            "{events:?} of seed {number}"
        );
        let office = noisy.company.office_hours();
        assert!(
            hostile(noisy).all(|event| !office.contains(&event.line.time)),
            "seed {number}"
        );
        assert!(
            hostile(quiet).all(|event| office.contains(&event.line.time)),
            "seed {number}"
        );
    }
}

#[test]
fn neither_a_count_nor_a_matching_name_tells_a_look_alike_from_an_attack() {
    let (mut users_made, mut beacon_is_named_for_implant) = (BTreeSet::new(), BTreeSet::new());
    for (_, [_, scenario, _]) in SEEDS.iter() {
        let benign = scenario.events.iter().filter(|it| it.attack.is_none());
        let benign = text(benign.map(|it| &it.line.raw[..]));
        users_made.insert(benign.matches("\"createuser\"").count());
        let indicators = |id| {
            let attack = scenario.key.attacks.iter().find(|it| it.id == id);
            attack.map(|it| it.indicators.join(" "))
        };
        if let Some((first, later)) = indicators("macro-powershell").zip(indicators("https-beacon"))
        {
            let name = later.split('.').next().unwrap().replace('-', "");
            beacon_is_named_for_implant.insert(first.contains(&format!("{name}.exe")));
        }
    }
    assert!(users_made.len() >= 4, "{users_made:?}");
    assert_eq!(beacon_is_named_for_implant.len(), 2);
}
