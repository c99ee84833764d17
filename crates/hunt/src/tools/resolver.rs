//! Which hunt a call belongs to, and who its records say wrote them.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use livefire_common::{Code, Failure, excerpt, lock, quoted, random_hex, sha256_hex};
use livefire_data_host::Snapshots;
use livefire_ledger::{Interface, Role, Writer, check_hunt_id};
use livefire_ledger::{check_writable, hunt_not_found, ledger_failure, ledger_path};

use crate::tools::hunt_ledger::{HuntLedger, LockedLedger, RunningQuery};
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
    joined: Mutex<JoinedHunts>,
}

/// By the id of the hunt, or of the session's first hunt.
type JoinedHunts = HashMap<String, Arc<HuntLedger>>;

enum HuntKey {
    /// The operator chose the hunt, or chose that it is shared with nobody.
    Pinned(String),
    /// Nothing says which hunt this is, so the process has one of its own.
    Own(String),
    /// A session has one hunt after another. This is the first one's id.
    Session(String),
}

impl HuntResolver {
    pub(crate) fn new(options: HuntOptions) -> Result<Self, Failure> {
        options.hunt_id.as_deref().map_or(Ok(()), check_hunt_id)?;
        Ok(Self {
            options,
            started: Timestamp::now(),
            // Process ids repeat from container to container.
            writer_id: random_hex(),
            joined: Mutex::default(),
        })
    }

    /// A command without `--hunt-id` is in no hunt.
    pub(crate) fn keeps_ledger(&self) -> bool {
        self.options.interface == Interface::Mcp || self.options.hunt_id.is_some()
    }

    /// A server begins its hunt with any call. A command's `--hunt-id` may be mistyped.
    pub(crate) fn check_commands_hunt_exists(&self) -> Result<(), Failure> {
        let (Interface::Cli, Some(id)) = (self.options.interface, &self.options.hunt_id) else {
            return Ok(());
        };
        let path = ledger_path(&self.options.ledger_dir, id)?;
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(hunt_not_found(&self.options.shown(&path)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_writable(&self) -> Result<(), Failure> {
        let directory = &self.options.ledger_dir;
        let name = format!("directory {}", self.options.shown(directory));
        check_writable(directory).map_err(|error| ledger_failure(&name, &error))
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

    /// The caller's hunt, joined or begun at its first call and the same from then on. A call
    /// that names a hunt gets that one, or a refusal.
    ///
    /// `is_repeat` tells whether a sealed hunt has answered this very request before: a restarted
    /// lead that only resends it gets that answer, and does not begin the next hunt.
    pub(crate) fn hunt_for(
        &self,
        caller: &Caller,
        snapshots: &Snapshots,
        is_repeat: impl FnOnce(&mut LockedLedger) -> Result<bool, Failure>,
    ) -> Result<Arc<HuntLedger>, Failure> {
        self.resolve(&mut lock(&self.joined), caller, snapshots, is_repeat)
    }

    /// As [`Self::hunt_for`]. No other call takes the process out of that hunt while the query runs.
    pub(crate) fn begin_query(
        &self,
        caller: &Caller,
        snapshots: &Snapshots,
    ) -> Result<RunningQuery, Failure> {
        let mut joined = lock(&self.joined);
        let hunt = self.resolve(&mut joined, caller, snapshots, |_| Ok(false))?;
        Ok(RunningQuery::new(hunt))
    }

    fn resolve(
        &self,
        joined: &mut JoinedHunts,
        caller: &Caller,
        snapshots: &Snapshots,
        is_repeat: impl FnOnce(&mut LockedLedger) -> Result<bool, Failure>,
    ) -> Result<Arc<HuntLedger>, Failure> {
        let hunt_key = self.hunt_key(caller);
        let (HuntKey::Pinned(key) | HuntKey::Own(key) | HuntKey::Session(key)) = &hunt_key;
        let current = joined.get(key);
        let named = caller.hunt_id.as_ref();
        if let Some(hunt) = current.filter(|hunt| named.is_none_or(|named| *named == hunt.id)) {
            return Ok(Arc::clone(hunt));
        }
        let writer = self.writer(caller);
        let hunt = match (&hunt_key, named) {
            (HuntKey::Pinned(id), Some(named)) if named != id => {
                return Err(mismatch(named, id, "its options allow no other"));
            }
            (HuntKey::Pinned(id) | HuntKey::Own(id), None) => {
                HuntLedger::open(&self.options, id.clone())?
            }
            (_, Some(named)) => {
                let hunt = self.open_named(named, &hunt_key, caller)?;
                // Nothing can be added to it, so the process stays free for its next hunt.
                if sealed_at(&hunt)?.is_some() {
                    hunt.join(&writer, &self.options.terms, snapshots)?;
                    return Ok(Arc::new(hunt));
                }
                // Otherwise a flag could mean one hunt's query, and get the other's.
                if let Some(current) = current
                    && current.gives_query_ids()?
                {
                    let why = "has given out query ids of that one since it was started";
                    return Err(mismatch(named, &current.id, why));
                }
                hunt
            }
            (HuntKey::Session(first), None) => {
                let number = self.current_number(first);
                let current = HuntLedger::open(&self.options, numbered(first, number))?;
                let is_over = sealed_at(&current)?.is_some_and(|time| !self.was_running_at(time));
                if !is_over || writer.role == Role::Worker {
                    current
                } else if current.reading(is_repeat)? {
                    return Ok(Arc::new(current));
                } else {
                    HuntLedger::open(&self.options, numbered(first, number + 1))?
                }
            }
        };
        hunt.join(&writer, &self.options.terms, snapshots)?;
        if joined.len() >= MAX_JOINED_HUNTS {
            joined.clear();
        }
        let hunt = Arc::new(hunt);
        joined.insert(key.clone(), Arc::clone(&hunt));
        Ok(hunt)
    }

    /// Opens a hunt that an earlier process in this one's place could have begun. It never begins
    /// one, as the ids would start again.
    fn open_named(
        &self,
        named: &str,
        key: &HuntKey,
        caller: &Caller,
    ) -> Result<HuntLedger, Failure> {
        let refuse = |code, problem: &str| {
            let message = format!("the `hunt_id` {} {problem}", quoted(named));
            let hint = "If an earlier reply gave you this id, tell the user that the hunt is out of \
                        reach. To begin one, call database_info with no hunt_id. Query ids from \
                        before mean nothing there, so run the queries again.";
            Err(Failure::new(code, message, hint))
        };
        let may_join = match key {
            HuntKey::Session(ours) if caller.session_may_change => {
                named.get(..ours.len()).is_some_and(|first| {
                    is_generated(first, "session", &[SESSION_DIGEST_DIGITS])
                        && is_numbered(first, named)
                })
            }
            HuntKey::Session(first) => is_numbered(first, named),
            HuntKey::Pinned(id) => id == named,
            HuntKey::Own(_) => is_generated(named, "hunt", &[8, 6, 16]),
        };
        if !may_join {
            return refuse(Code::HuntMismatch, "is no hunt that this server may join");
        }
        match ledger_path(&self.options.ledger_dir, named)?.symlink_metadata() {
            Ok(found) if found.len() == 0 => refuse(Code::HuntNotFound, "has an empty ledger"),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                refuse(Code::HuntNotFound, "has no ledger here")
            }
            _ => HuntLedger::open(&self.options, named.to_owned()),
        }
    }

    fn hunt_key(&self, caller: &Caller) -> HuntKey {
        // A command lives for one call: a hunt of its own would be of no use to it.
        let shares =
            self.options.sharing == Sharing::Session || self.options.interface == Interface::Cli;
        match (&self.options.hunt_id, &caller.session_id) {
            (Some(name), _) if shares => HuntKey::Pinned(name.clone()),
            (Some(name), _) => {
                let prefix = &name[..name.len().min(MAX_PREFIX_BYTES)];
                HuntKey::Pinned(format!("{prefix}-{}", self.writer_id))
            }
            (None, Some(session)) if shares => {
                let digest = sha256_hex(session.as_bytes());
                HuntKey::Session(format!("session-{}", &digest[..SESSION_DIGEST_DIGITS]))
            }
            (None, _) => {
                let started = self.started.strftime("%Y%m%d-%H%M%S");
                let id = format!("hunt-{started}-{}", self.writer_id);
                match shares {
                    true => HuntKey::Own(id),
                    false => HuntKey::Pinned(id),
                }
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

fn is_numbered(first: &str, id: &str) -> bool {
    let number = id
        .strip_prefix(first)
        .and_then(|rest| rest.strip_prefix('-'));
    numbered(first, number.and_then(|it| it.parse().ok()).unwrap_or(1)) == id
}

/// Whether `id` is `prefix` and groups of hex digits, as the ids that we make are. Nobody can guess
/// one of those, so only a caller who was in that hunt can name it.
fn is_generated(id: &str, prefix: &str, group_lengths: &[usize]) -> bool {
    let mut parts = id.split('-');
    let is_hex = |part: &str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
    parts.next() == Some(prefix)
        && parts.clone().all(is_hex)
        && parts.map(str::len).eq(group_lengths.iter().copied())
}

fn mismatch(named: &str, ours: &str, why: &str) -> Failure {
    Failure::new(
        Code::HuntMismatch,
        format!(
            "the `hunt_id` is {}, but this server is in hunt {ours}, and {why}",
            quoted(named)
        ),
        format!(
            "The same query id means another query in each hunt. Run the queries that you cite \
             again with the hunt_id {ours}, and tell the user that the other hunt is apart."
        ),
    )
}

fn sealed_at(hunt: &HuntLedger) -> Result<Option<Timestamp>, Failure> {
    hunt.reading(|ledger| Ok(ledger.seal()?.map(|seal| seal.time)))
}
