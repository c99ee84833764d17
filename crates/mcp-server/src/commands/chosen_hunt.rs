//! Which hunt a command is about: the one that `--hunt-id` names or starts, or the latest.

use std::io::{self, Write};

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches};
use livefire_common::{Failure, printable, quoted};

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
        options: &Options,
    ) -> Result<Self, clap::Error> {
        let is_latest = matches!(matches.try_get_one(LATEST), Ok(Some(true)));
        // A bundle has a ledger directory of its own, and names its hunt.
        let has_bundle = matches.try_contains_id("bundle").unwrap_or(false);
        let reads = READING.contains(&command) && !has_bundle;
        let has_terms = options.max_queries.is_some() || !options.label.is_empty();
        let (kind, problem) = match (&options.hunt_id, is_latest) {
            (Some(_), false) => {
                // Another directory would be another hunt of that name, with all its budget.
                if options.max_queries.is_some() {
                    is_given_only_after_the_command("ledger_dir")?;
                }
                // An agent that is pinned to `run-1` must not be shown the flags of `run-10`.
                let is_pinned =
                    !is_given_only_after_the_command("hunt_id")? && command == "list-flags";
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

/// Clap lets an option after the command override the same one before it. For `--hunt-id`, that
/// would let an agent leave the hunt that its operator has pinned, so it is an error.
fn is_given_only_after_the_command(id: &str) -> Result<bool, clap::Error> {
    let local = |arg: Arg| arg.global(false).env(None);
    let apart = super::command_line().mut_arg(id, local);
    let matches = apart
        .mut_subcommands(|command| command.mut_arg(id, local))
        .try_get_matches()?;
    let value = |matches: &ArgMatches| Some(matches.get_raw(id)?.next()?.to_owned());
    let after = matches.subcommand().and_then(|(_, after)| value(after));
    match (value(&matches), after) {
        (Some(before), Some(after)) if before != after => {
            let [before, after] =
                [before, after].map(|it| printable(&quoted(&it.to_string_lossy())));
            let option = id.replace('_', "-");
            Err(clap::Error::raw(
                ErrorKind::ArgumentConflict,
                format!("--{option} is both {before} and {after}; give one"),
            ))
        }
        (before, after) => Ok(before.is_none() && after.is_some()),
    }
}
