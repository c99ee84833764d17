//! Events that happen at set times, whatever the dataset's size: the intrusion and the decoys.

use fastrand::Rng;

use crate::clock::{Time, at};
use crate::company::Machine;
use crate::formats::Line;
use crate::formats::cloud::{self, AwsCall, AwsCaller, SignIn};
use crate::formats::network::{self, Answer, Flow};
use crate::formats::unix::{self, Request};
use crate::formats::windows::{self, Action, Audit, Process};

pub(crate) struct Scripted {
    pub(crate) line: Line,
    /// Its attack's id in `attacks.json`. A benign event has none.
    pub(crate) attack: Option<&'static str>,
}

/// Records events at a clock that moves on a little after each.
pub(crate) struct Script {
    pub(crate) rng: Rng,
    pub(crate) events: Vec<Scripted>,
    now: Time,
    current_attack: Option<&'static str>,
}

impl Script {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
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

    pub(crate) fn go_to(&mut self, time: Time) {
        self.now = time.plus_millis(self.rng.u32(..3000));
    }

    /// Waits about this long, as a person would.
    pub(crate) fn pause(&mut self, seconds: u32) {
        let millis = self.rng.u32(seconds * 700..=seconds * 1300);
        self.now = self.now.plus_millis(millis);
    }

    pub(crate) fn record(&mut self, render: impl FnOnce(&mut Rng, Time) -> Line) {
        self.events.push(Scripted {
            line: render(&mut self.rng, self.now),
            attack: self.current_attack,
        });
        self.now = self.now.plus_millis(self.rng.u32(40..400));
    }

    pub(crate) fn aws(&mut self, caller: AwsCaller, call: AwsCall) {
        self.record(|rng, now| cloud::cloudtrail(rng, now, caller, call));
    }

    pub(crate) fn sign_in(&mut self, attempt: SignIn<'_>) {
        self.record(|rng, now| cloud::sign_in(rng, now, attempt));
    }

    pub(crate) fn mailbox(&mut self, who: (&str, &str), operation: &str, with: &[(&str, &str)]) {
        self.record(|rng, now| cloud::mailbox_audit(rng, now, who, operation, with));
    }

    pub(crate) fn dns(&mut self, client: Machine, name: &str, answer: Answer<'_>) {
        self.record(|rng, now| network::dns(rng, now, client.address, name, answer));
    }

    pub(crate) fn flow(
        &mut self,
        from: Machine,
        (to, port): (&str, u16),
        sent: u64,
        received: u64,
    ) {
        let flow = Flow {
            from: from.address,
            to,
            port,
            sent,
            received,
        };
        self.record(|rng, now| network::flow(rng, now, flow));
    }

    pub(crate) fn syslog(&mut self, machine: Machine, program: &str, message: &str) {
        self.record(|rng, now| unix::syslog(rng, now, machine, program, message));
    }

    pub(crate) fn web(&mut self, request: Request<'_>) {
        self.record(|_, now| unix::access(now, request));
    }

    pub(crate) fn sysmon(&mut self, process: Process<'_>, action: Action<'_>) {
        self.record(|rng, now| windows::sysmon(rng, now, process, action));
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

    pub(crate) fn security(&mut self, machine: Machine, audit: Audit<'_>) {
        self.record(|_, now| windows::security(now, machine, audit));
    }
}
