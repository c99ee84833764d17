//! Which hunt a command is about: the one that `--hunt-id` names or starts, or the latest.

use std::io::{self, Write};

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches};
use livefire_common::{Failure, printable};

use super::given_twice::Sides;
use crate::options::Options;

/// These only add to a hunt, so they need its whole name.
const WRITING: [&str; 3] = ["submit-flag", "finalize-flags", "agent"];
const READING: [&str; 7] = [
    "list-flags",
    "verify",
    "report",
    "score",
    "review",
    "bundle",
    "watch",
];
const LATEST: &str = "latest";

#[derive(Clone, Copy, Default)]
pub(super) enum Choice {
    #[default]
    Exact,
    Prefix,
    Latest,
}

pub(super) fn latest_option(command: &str) -> Option<Arg> {
    let option = Arg::new(LATEST).long(LATEST).action(ArgAction::SetTrue);
    let option = option
        .help("The hunt that was written to last")
        .help_heading("Hunt");
    READING.contains(&command).then_some(option)
}

pub(super) fn help_for_hunt_id(command: &str) -> Option<&'static str> {
    match READING.contains(&command) {
        true => Some("The hunt's name, or its start"),
        false => WRITING
            .contains(&command)
            .then_some("The hunt's name (required)"),
    }
}

impl Choice {
    /// `matches` are the command's own. An error is wrong usage.
    pub(super) fn of(
        command: &str,
        matches: &ArgMatches,
        sides: &Sides,
        options: &Options,
    ) -> Result<Self, clap::Error> {
        let is_latest = matches!(matches.try_get_one(LATEST), Ok(Some(true)));
        // A bundle has a ledger directory of its own, and names its hunt.
        let has_bundle = matches.try_contains_id("bundle").unwrap_or(false);
        let reads = READING.contains(&command) && !has_bundle;
        let has_terms = options.terms != Default::default();
        let (kind, problem) = match (&options.hunt_id, is_latest) {
            (Some(_), false) => {
                // An agent that is pinned to `run-1` must not be shown the flags of `run-10`.
                let is_pinned = !sides.names_hunt_only_after() && command == "list-flags";
                return Ok(if reads && !is_pinned {
                    Self::Prefix
                } else {
                    Self::Exact
                });
            }
            (Some(_), true) => (
                ErrorKind::ArgumentConflict,
                "give --latest or --hunt-id, and not both; LIVEFIRE_HUNT_ID counts too".to_owned(),
            ),
            (None, true) => return Ok(Self::Latest),
            (None, false) if command == "query" && has_terms => (
                ErrorKind::MissingRequiredArgument,
                "--max-queries and --label are a hunt's, so `query` needs --hunt-id NAME"
                    .to_owned(),
            ),
            (None, false) if command == "watch" || !(reads || WRITING.contains(&command)) => {
                return Ok(Self::Exact);
            }
            (None, false) => {
                let other = if reads { " or --latest" } else { "" };
                let needs = format!("`{command}` needs --hunt-id NAME{other}");
                (
                    ErrorKind::MissingRequiredArgument,
                    needs + "; `livefire-data hunts` lists the hunts",
                )
            }
        };
        Err(clap::Error::raw(kind, problem))
    }

    /// Gives `options` the hunt's whole name, and says which it is if that was not given.
    pub(super) fn resolve(self, options: &mut Options) -> Result<(), Failure> {
        let hunt_id = match (self, &options.hunt_id) {
            (Self::Latest, _) => livefire_hunt::latest_hunt(&options.ledger_dir()?)?,
            (Self::Prefix, Some(it)) => {
                livefire_hunt::hunt_with_prefix(&options.ledger_dir()?, it)?
            }
            _ => return Ok(()),
        };
        if options.hunt_id.as_ref() != Some(&hunt_id) {
            let _ = writeln!(io::stderr(), "Using the hunt {}.", printable(&hunt_id));
        }
        options.hunt_id = Some(hunt_id);
        Ok(())
    }
}
