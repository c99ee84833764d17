//! Which hunt a call belongs to, and who its records say wrote them.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use livefire_common::{Failure, excerpt, lock, sha256_hex};
use livefire_ledger::{Interface, Opened, Role, Writer, check_hunt_id, ledger_path};

use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};
use crate::tools::{Caller, HuntOptions, Sharing};

/// The longest piece of metadata that is kept of what a client says of itself.
const MAX_CALLER_CHARACTERS: usize = 200;
/// Leaves room in a hunt's id for the process's.
const MAX_PREFIX_BYTES: usize = 80;
const SESSION_DIGEST_DIGITS: usize = 24;
/// A client has one session; this bounds the open files of one that invents more.
const MAX_JOINED_HUNTS: usize = 64;

pub(crate) struct HuntResolver {
    options: HuntOptions,
    started: Timestamp,
    writer_id: String,
    /// By the id of the hunt, or of the session's first hunt.
    joined: Mutex<HashMap<String, Arc<HuntLedger>>>,
}

enum HuntKey {
    Fixed(String),
    /// A session has one hunt after another. This is the first one's id.
    Session(String),
}

impl HuntResolver {
    pub(crate) fn new(options: HuntOptions) -> Result<Self, Failure> {
        options.hunt_id.as_deref().map_or(Ok(()), check_hunt_id)?;
        Ok(Self {
            options,
            started: Timestamp::now(),
            // Keyed by the operating system. Process ids repeat from container to container.
            writer_id: format!("{:016x}", RandomState::new().hash_one(())),
            joined: Mutex::default(),
        })
    }

    /// A command without `--hunt-id` is in no hunt.
    pub(crate) fn keeps_ledger(&self) -> bool {
        self.options.interface == Interface::Mcp || self.options.hunt_id.is_some()
    }

    pub(crate) fn writer(&self, caller: &Caller) -> Writer {
        let kept = |said: &Option<String>| Some(excerpt(said.as_ref()?, MAX_CALLER_CHARACTERS));
        Writer {
            id: self.writer_id.clone(),
            interface: self.options.interface,
            role: match caller.is_subagent {
                true => Role::Worker,
                false => self.options.role,
            },
            client: kept(&caller.client),
            session_id: kept(&caller.session_id),
            thread_id: kept(&caller.thread_id),
            parent_thread_id: kept(&caller.parent_thread_id),
            model: kept(&caller.model),
        }
    }

    /// The caller's hunt, joined or begun at its first call and the same from then on.
    ///
    /// `is_repeat` tells whether a sealed hunt has answered this very request before: a restarted
    /// lead that only resends it gets that answer, and does not begin the next hunt.
    pub(crate) fn hunt_for(
        &self,
        caller: &Caller,
        opening: impl FnOnce(&str) -> Opened,
        is_repeat: impl FnOnce(&mut LockedLedger) -> Result<bool, Failure>,
    ) -> Result<Arc<HuntLedger>, Failure> {
        let hunt_key = self.hunt_key(caller);
        let (HuntKey::Fixed(key) | HuntKey::Session(key)) = &hunt_key;
        let mut joined = lock(&self.joined);
        if let Some(hunt) = joined.get(key) {
            return Ok(Arc::clone(hunt));
        }
        let writer = self.writer(caller);
        let hunt = match &hunt_key {
            HuntKey::Fixed(id) => HuntLedger::open(&self.options, id.clone())?,
            HuntKey::Session(first) => {
                let number = self.current_number(first);
                let current = HuntLedger::open(&self.options, numbered(first, number))?;
                let is_over = sealed_at(&current)?.is_some_and(|time| !self.was_running_at(time));
                if !is_over || writer.role == Role::Worker {
                    current
                } else if current.locked(is_repeat)? {
                    return Ok(Arc::new(current));
                } else {
                    HuntLedger::open(&self.options, numbered(first, number + 1))?
                }
            }
        };
        hunt.locked(|ledger| ledger.join(&writer, &opening(&hunt.id)))?;
        if joined.len() >= MAX_JOINED_HUNTS {
            joined.clear();
        }
        Ok(Arc::clone(joined.entry(key.clone()).or_insert(hunt.into())))
    }

    fn hunt_key(&self, caller: &Caller) -> HuntKey {
        // A command lives for one call: a hunt of its own would be of no use to it.
        let shares =
            self.options.sharing == Sharing::Session || self.options.interface == Interface::Cli;
        match (&self.options.hunt_id, &caller.session_id) {
            (Some(name), _) if shares => HuntKey::Fixed(name.clone()),
            (Some(name), _) => {
                let prefix = &name[..name.len().min(MAX_PREFIX_BYTES)];
                HuntKey::Fixed(format!("{prefix}-{}", self.writer_id))
            }
            (None, Some(session)) if shares => {
                let digest = sha256_hex(session.as_bytes());
                HuntKey::Session(format!("session-{}", &digest[..SESSION_DIGEST_DIGITS]))
            }
            (None, _) => {
                let started = self.started.strftime("%Y%m%d-%H%M%S");
                HuntKey::Fixed(format!("hunt-{started}-{}", self.writer_id))
            }
        }
    }

    /// The session's hunt that was open when this process started, or else its latest.
    fn current_number(&self, first: &str) -> u64 {
        let exists = |number| {
            let path = ledger_path(&self.options.ledger_dir, &numbered(first, number));
            path.is_ok_and(|path| path.symlink_metadata().is_ok())
        };
        // An earlier hunt that can no longer be read must not keep anyone from the latest.
        let ended_under_us = |number| {
            let hunt = HuntLedger::open(&self.options, numbered(first, number));
            let sealed = hunt.and_then(|hunt| sealed_at(&hunt));
            matches!(sealed, Ok(Some(time)) if self.was_running_at(time))
        };
        let mut number = 1;
        while exists(number + 1) {
            number += 1;
        }
        while number > 1 && exists(number - 1) && ended_under_us(number - 1) {
            number -= 1;
        }
        number
    }

    /// A time in the future means that the clock was set back, and so lies before this process.
    fn was_running_at(&self, time: Timestamp) -> bool {
        (self.started..=Timestamp::now()).contains(&time)
    }
}

fn numbered(first: &str, number: u64) -> String {
    match number {
        1 => first.to_owned(),
        _ => format!("{first}-{number}"),
    }
}

fn sealed_at(hunt: &HuntLedger) -> Result<Option<Timestamp>, Failure> {
    hunt.locked(|ledger| Ok(ledger.seal()?.map(|seal| seal.time)))
}
