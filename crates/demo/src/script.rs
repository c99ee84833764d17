//! Events that happen at set times, whatever the dataset's size: the attacks and their look-alikes.

use fastrand::Rng;

use crate::clock::{Time, at};
use crate::company::{Company, Machine};
use crate::formats::cloud::{self, AwsCall, AwsCaller, SignIn};
use crate::formats::network::{self, Answer, Flow};
use crate::formats::unix::{self, Request};
use crate::formats::windows::{self, Action, Audit, Process};
use crate::formats::{Line, Moment};

pub(crate) struct Scripted {
    pub(crate) line: Line,
    /// Its attack's id in the key. A benign event has none.
    pub(crate) attack: Option<&'static str>,
}

/// Records events at a clock that moves on a little after each.
pub(crate) struct Script<'c> {
    pub(crate) company: &'c Company,
    pub(crate) rng: Rng,
    pub(crate) events: Vec<Scripted>,
    /// How long pauses are, as a percentage of what is asked for.
    pub(crate) pause_percent: u32,
    now: Time,
    current_attack: Option<&'static str>,
}

impl<'c> Script<'c> {
    pub(crate) fn new(company: &'c Company, rng: Rng) -> Self {
        Self {
            company,
            rng,
            pause_percent: 100,
            events: Vec::new(),
            now: at(0, 0),
            current_attack: None,
        }
    }

    /// The events that follow are this attack's evidence.
    pub(crate) fn attack(&mut self, start: Time, id: &'static str) {
        self.current_attack = Some(id);
        self.go_to(start);
    }

    /// The events that follow are in no attack.
    pub(crate) fn benign(&mut self, start: Time) {
        self.current_attack = None;
        self.go_to(start);
    }

    pub(crate) fn now(&self) -> Time {
        self.now
    }

    pub(crate) fn go_to(&mut self, time: Time) {
        self.now = time.plus_millis(self.rng.u32(..3000));
    }

    /// Waits about this long, as a person would.
    pub(crate) fn pause(&mut self, seconds: u32) {
        if seconds == 0 {
            return;
        }
        let hundredths = seconds * self.pause_percent;
        let millis = self.rng.u32(hundredths * 7..=hundredths * 13);
        self.now = self.now.plus_millis(millis);
    }

    pub(crate) fn record(&mut self, render: impl FnOnce(&mut Moment<'_>) -> Line) {
        self.events.push(Scripted {
            line: render(&mut Moment {
                company: self.company,
                rng: &mut self.rng,
                time: self.now,
            }),
            attack: self.current_attack,
        });
        self.now = self.now.plus_millis(self.rng.u32(40..400));
    }

    pub(crate) fn aws(&mut self, caller: AwsCaller<'_>, call: AwsCall) {
        self.record(|now| cloud::cloudtrail(now, caller, call));
    }

    pub(crate) fn sign_in(&mut self, attempt: SignIn<'_>) {
        self.record(|now| cloud::sign_in(now, attempt));
    }

    pub(crate) fn mailbox(&mut self, who: (&str, &str), operation: &str, with: &[(&str, &str)]) {
        self.record(|now| cloud::mailbox_audit(now, who, operation, with));
    }

    pub(crate) fn dns(&mut self, client: &Machine, name: &str, answer: Answer<'_>) {
        self.record(|now| network::dns(now, &client.address, name, answer));
    }

    pub(crate) fn flow(
        &mut self,
        from: &Machine,
        (to, port): (&str, u16),
        sent: u64,
        received: u64,
    ) {
        let flow = Flow {
            from: &from.address,
            to,
            port,
            sent,
            received,
        };
        self.record(|now| network::flow(now, flow));
    }

    pub(crate) fn syslog(&mut self, machine: &Machine, program: &str, message: &str) {
        self.record(|now| unix::syslog(now, machine, program, message));
    }

    pub(crate) fn web(&mut self, request: Request<'_>) {
        self.record(|now| unix::access(now, request));
    }

    pub(crate) fn sysmon(&mut self, process: Process<'_>, action: Action<'_>) {
        self.record(|now| windows::sysmon(now, process, action));
    }

    /// Has `parent` start `image`, and returns the new process.
    pub(crate) fn start<'a>(
        &mut self,
        parent: Process<'a>,
        image: &'a str,
        arguments: &str,
    ) -> Process<'a> {
        self.sysmon(parent, Action::Starts(image, arguments));
        Process { image, ..parent }
    }

    pub(crate) fn security(&mut self, machine: &Machine, audit: Audit<'_>) {
        self.record(|now| windows::security(now, machine, audit));
    }
}
