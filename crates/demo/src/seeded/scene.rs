//! A script with what it takes to improvise: names to deal, and a difficulty to play at.

use std::ops::Range;

use fastrand::Rng;

use super::Difficulty;
use super::names::{COUNTRIES, DEPARTMENTS, Name, Names};
use crate::clock::{Time, at};
use crate::company::{Company, Machine, Staff};
use crate::draw::{choose, pick};
use crate::routine;
use crate::script::Script;

pub(super) struct Scene<'c> {
    pub(super) company: &'c Company,
    pub(super) script: Script<'c>,
    names: Names,
    difficulty: Difficulty,
}

impl<'c> Scene<'c> {
    pub(super) fn new(company: &'c Company, rng: Rng, names: Names) -> Self {
        Self {
            company,
            script: Script::new(company, rng),
            names,
            difficulty: Difficulty::default(),
        }
    }

    pub(super) fn play_at(&mut self, difficulty: Difficulty) {
        self.difficulty = difficulty;
        self.script.pause_percent = difficulty.of([20, 100, 450]);
    }

    /// Plays a look-alike up to `most` times, as noisy, normal and quiet in turn, so that the benign
    /// events have the tools and the pace of every difficulty. With a fixed count, one more would
    /// give an attack away.
    pub(super) fn look_alikes(&mut self, most: u32, mut play: impl FnMut(&mut Self)) {
        let times = self.rng().u32(most.min(3).max(most / 2)..=most) as usize;
        for difficulty in Difficulty::ALL.into_iter().cycle().take(times) {
            self.play_at(difficulty);
            let start = loop {
                // The longest one has to end before midnight.
                let time = routine::any_time(self.company, self.rng());
                if time < at(22, 45) {
                    break time;
                }
            };
            self.script.benign(start);
            play(self);
        }
    }

    /// The value for the difficulty being played, from those for noisy, normal and quiet.
    pub(super) fn by_difficulty<T>(&self, values: [T; 3]) -> T {
        self.difficulty.of(values)
    }

    /// A number from the range for the difficulty being played.
    pub(super) fn amount(&mut self, ranges: [Range<u32>; 3]) -> u32 {
        self.script.rng.u32(self.difficulty.of(ranges))
    }

    pub(super) fn rng(&mut self) -> &mut Rng {
        &mut self.script.rng
    }

    pub(super) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        pick(self.rng(), items)
    }

    pub(super) fn name(&mut self) -> Name {
        self.names.words.deal()
    }

    pub(super) fn address(&mut self) -> String {
        self.names.addresses.deal()
    }

    /// The name of a program's site. It is the program's own half of the time, whoever wrote that.
    pub(super) fn maker_of(&mut self, program: Name) -> Name {
        let other = self.name();
        self.pick(&[program, other])
    }

    pub(super) fn site(&mut self, name: Name) -> Machine {
        let address = self.address();
        name.site(self.rng(), address)
    }

    pub(super) fn account(&mut self) -> String {
        let department = self.pick(&DEPARTMENTS);
        self.names.account(department)
    }

    /// Where somebody signs in from, which may be the company's own country.
    pub(super) fn country(&mut self) -> &'static str {
        let abroad = self.pick(&COUNTRIES);
        self.by_difficulty([abroad, abroad, self.company.country])
    }

    /// Anybody but the administrator and the developer, whose unusual doings prove little.
    pub(super) fn employee(&mut self) -> &'c Staff {
        choose(&mut self.script.rng, &self.company.staff[2..])
    }

    /// Logs that a piece of work is approved, which lets an analyst tell it from an attack. That is
    /// at any earlier time, so an approval has to be matched by what it says.
    pub(super) fn announce(&mut self, work: &str) {
        let notice = format!(
            "change CHG-{} approved: {work}",
            self.rng().u16(1000..10_000)
        );
        let start = self.script.now();
        let millis_since_midnight = self.rng().u32(..=start.millis_since_midnight);
        self.script.go_to(Time {
            millis_since_midnight,
        });
        self.script
            .syslog(&self.company.bastion, "changes", &notice);
        self.script.go_to(start);
        self.script.pause(60);
    }
}
