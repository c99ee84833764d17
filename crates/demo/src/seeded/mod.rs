//! Draws a scenario from a seed.
//!
//! The company, the look-alikes, the plan, the attacks and the routine each have draws of their own.
//! So the difficulty changes only the attacks, and no benign event tells whether there are any.

mod company;
mod kinds;
mod names;
mod plan;
mod scene;
mod tail;

use fastrand::Rng;
use livefire_dataset::AnswerKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::company::Company;
use crate::day::Scenario;
use crate::formats::Log;
use crate::formats::cloud::{CLOUDTRAIL, OFFICE_AUDIT, SIGN_INS};
use crate::formats::network::{DNS, FLOWS};
use crate::formats::unix::{ACCESS, SYSLOG};
use crate::formats::windows::{SECURITY, SYSMON_JSON, SYSMON_XML};
use crate::script::Scripted;
use crate::{fixed, routine};
use names::Names;
use scene::Scene;
pub(crate) use tail::LongTail;

/// This makes one of the seeds 1 to 5 clean, and gives each of the others seven attacks or more.
const SALT: u64 = 83;

/// Each log's scripted events are topped up with routine ones to this number, so that its size says
/// nothing of the attacks. Each number is at least what the longest scripts come to, and together
/// they fit in the smallest dataset.
pub(crate) static SCRIPTED_ROWS: [(&Log, usize); 10] = [
    (&CLOUDTRAIL, 230),
    (&SIGN_INS, 150),
    (&OFFICE_AUDIT, 40),
    (&DNS, 250),
    (&FLOWS, 440),
    (&SYSLOG, 100),
    (&ACCESS, 200),
    (&SYSMON_XML, 260),
    (&SYSMON_JSON, 190),
    (&SECURITY, 70),
];

/// How hard a seed's attacks are to notice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Difficulty {
    /// Many events in quick succession, out of hours, from well-known tools.
    Noisy,
    #[default]
    Normal,
    /// Few events, slow and irregular, in office hours, from tools that come with the system.
    Quiet,
}

impl Difficulty {
    pub const ALL: [Self; 3] = [Self::Noisy, Self::Normal, Self::Quiet];

    pub fn name(self) -> &'static str {
        self.of(["noisy", "normal", "quiet"])
    }

    /// This difficulty's value, from those for noisy, normal and quiet.
    fn of<T>(self, [noisy, normal, quiet]: [T; 3]) -> T {
        match self {
            Self::Noisy => noisy,
            Self::Normal => normal,
            Self::Quiet => quiet,
        }
    }
}

/// All that a seeded dataset depends on, but for its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed {
    pub number: u64,
    pub difficulty: Difficulty,
}

impl Seed {
    /// How a key or a reply states it.
    pub fn members(self) -> [(&'static str, Value); 2] {
        [
            ("seed", json!(self.number)),
            ("difficulty", json!(self.difficulty.name())),
        ]
    }

    /// The draws for one purpose. A generator's state can be worked out from the events, and the
    /// hash keeps that from giving away the seed or the plan.
    fn draws(self, purpose: &str) -> Rng {
        let digest = Sha256::digest(format!("{SALT} {} {purpose}", self.number));
        Rng::with_seed(
            digest
                .iter()
                .take(8)
                .fold(0, |state, &byte| (state << 8) | u64::from(byte)),
        )
    }
}

pub(crate) fn scenario(seed: Seed) -> Scenario {
    let mut rng = seed.draws("company");
    let mut names = Names::new(&mut rng);
    let (benign_names, hostile_names) = (names.split_off(), names.split_off());
    let company = company::draw(&mut rng, names);

    let mut benign = Scene::new(&company, seed.draws("look-alikes"), benign_names);
    kinds::play_look_alikes(&mut benign);
    let mut hostile = Scene::new(&company, seed.draws("attacks"), hostile_names);
    let attacks = plan::play(&mut hostile, &mut seed.draws("plan"), seed.difficulty);

    let mut events = benign.script.events;
    events.extend(hostile.script.events);
    top_up(&mut events, &company, seed);
    let mut key = AnswerKey {
        attacks,
        ..fixed::key()
    };
    key.other
        .extend(seed.members().map(|(name, value)| (name.to_owned(), value)));
    Scenario {
        company,
        events,
        routine: seed.draws("routine"),
        key,
    }
}

fn top_up(events: &mut Vec<Scripted>, company: &Company, seed: Seed) {
    for (log, rows) in SCRIPTED_ROWS {
        let mut rng = seed.draws(log.sourcetype);
        let scripted = events
            .iter()
            .filter(|event| event.line.log.bucket == log.bucket)
            .count();
        events.extend((scripted..rows).map(|_| Scripted {
            line: routine::event_of(company, &mut rng, log),
            attack: None,
        }));
    }
}
