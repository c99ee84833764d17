//! The `livefire-data` program. It runs one command, and prints one document.

mod agent;
mod chosen_hunt;
mod completions;
mod dataset;
mod demo;
mod disguise;
mod given_twice;
mod help;
mod host_files;
mod import;
mod launch_command;
mod launch_plan;
mod next_command;
mod redact;
mod register;
mod review;
mod scoring;
mod sql;
mod summary;
mod table;
mod tools;

use std::io::{self, IsTerminal};

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use livefire_common::Failure;

use self::chosen_hunt::Choice;
use self::given_twice::Sides;
use self::summary::Summary;
use crate::options::{Options, with_short_help};
use crate::output::Outcome;

const AFTER_HELP: &str = "\
Each option has a variable: --max-rows is LIVEFIRE_MAX_ROWS. Piped, a command prints JSON. \
It exits 0 on success, 1 with an error document, and 2 on wrong usage.";

/// Query a log dataset, keep a hunt's ledger, and review it afterwards.
#[derive(Parser)]
#[command(name = "livefire-data", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Tool(tools::ToolCommand),
    /// Run one of those six for an agent, who cannot change an option
    Agent(agent::Args),
    /// Look at the data yourself: a table, CSV or JSON Lines
    Sql(sql::Args),
    /// List the hunts in the ledger directory
    Hunts,
    /// Follow a running hunt
    Watch,
    /// Confirm, withdraw or dispute a finding
    Review(review::ReviewArgs),
    /// Write a hunt up, or export its findings
    Report(review::ReportArgs),
    /// Gather a hunt, its reports and its dataset to hand over
    Bundle(review::BundleArgs),
    /// Check a hunt's ledger and rerun its queries
    Verify(review::VerifyArgs),
    /// Score a hunt against an answer key
    Score(scoring::ScoreArgs),
    /// Compare groups of hunts by their labels
    Compare(scoring::CompareArgs),
    /// Write out the synthetic demo dataset and its answer key
    Demo(demo::Args),
    /// Register the server with Codex, Hermes, Pi or Claude Code
    Register(register::Args),
    /// Remove what `register` wrote
    Unregister(register::UnregisterArgs),
    /// Print the hardened command line, for scripts
    #[command(name = "launch-command")]
    Launch(launch_command::Args),
    /// Build the index, in --index-dir or your cache directory
    Index,
    /// Turn log files into a dataset
    Import(import::Args),
    /// Copy a dataset, with its passwords, tokens and keys masked
    Redact(redact::Args),
    /// Copy a dataset and its answer key, with other names, addresses and dates
    Disguise(disguise::Args),
    /// Print a catalogue of the bound dataset, for --catalogue
    Catalogue,
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    /// How a person at a terminal sees the outcome, if not as JSON.
    fn summary(&self) -> Option<Summary> {
        match self {
            Self::Bundle(_) => Some(summary::bundle),
            Self::Compare(_) => Some(scoring::summary),
            Self::Hunts => Some(summary::hunts),
            Self::Import(_) => Some(summary::import),
            Self::Redact(_) => Some(summary::redact),
            Self::Register(_) => Some(summary::register),
            Self::Review(_) => Some(summary::review),
            Self::Unregister(_) => Some(summary::unregister),
            Self::Verify(_) => Some(summary::verify),
            _ => None,
        }
    }

    fn run(self, options: &Options) -> Result<Outcome, Failure> {
        match self {
            Self::Tool(command) => command.run(options),
            Self::Agent(args) => agent::run(&args, options),
            Self::Sql(args) => sql::run(&args, options),
            Self::Hunts => review::hunts(options),
            Self::Watch => review::watch(options),
            Self::Review(args) => review::review(&args, options),
            Self::Report(args) => review::report(args, options),
            Self::Bundle(args) => review::bundle(args, options),
            Self::Score(args) => scoring::score(&args, options),
            Self::Compare(args) => scoring::compare(&args, options),
            Self::Verify(args) => review::verify(args, options),
            Self::Demo(args) => demo::run(&args),
            Self::Register(args) => register::run(&args, options),
            Self::Unregister(args) => register::unregister(&args),
            Self::Launch(args) => launch_command::run(&args, options),
            Self::Index => dataset::index(options),
            Self::Import(args) => import::run(args, options),
            Self::Redact(args) => redact::run(&args, options),
            Self::Disguise(args) => disguise::run(&args, options),
            Self::Catalogue => dataset::catalogue(options),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// The id of `--max-rows` where it follows a command. `query` has a flag of that name of its own.
const TRAILING_MAX_ROWS: &str = "trailing_max_rows";

fn command_line() -> clap::Command {
    let root = with_short_help(Cli::command().mut_args(|arg| arg.hide_env(true)));
    let shared = root
        .get_arguments()
        .filter(|arg| arg.is_global_set() && arg.get_id() != "help");
    let shared = Vec::from_iter(shared.cloned());
    root.mut_args(help::for_program).mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        let trailing_max_rows = (name != "query").then(|| {
            Arg::new(TRAILING_MAX_ROWS)
                .long("max-rows")
                .value_name("N")
                .value_parser(value_parser!(u64))
                .help("Most rows in a reply [default: 100]")
                .help_heading("Limits")
        });
        let shared = shared.iter().cloned().chain(trailing_max_rows);
        command
            .args(shared.map(|option| help::for_command(option, &name)))
            .args(chosen_hunt::latest_option(&name))
    })
}

fn parse(command_line: &mut clap::Command) -> Result<(Cli, Choice), clap::Error> {
    let matches = command_line.get_matches_mut();
    let mut cli = Cli::from_arg_matches(&matches)?;
    let sides = Sides::read()?;
    sides.settle(&mut cli.options)?;
    let command = matches.subcommand();
    if let Some(Ok(Some(&ceiling))) = command.map(|(_, it)| it.try_get_one(TRAILING_MAX_ROWS)) {
        cli.options.max_rows = Some(ceiling);
    }
    cli.options.resolve(&matches)?;
    let choice = command.map(|(name, after)| Choice::of(name, after, &sides, &cli.options));
    let choice = choice.transpose()?.unwrap_or_default();
    Ok((cli, choice))
}

/// Runs the command that the process's arguments name. Wrong usage ends the process.
pub(crate) fn run() -> Result<Outcome, Failure> {
    let mut command_line = command_line();
    let (mut cli, choice) =
        parse(&mut command_line).unwrap_or_else(|error| error.format(&mut command_line).exit());
    let summary = cli.command.summary().filter(|_| io::stdout().is_terminal());
    let outcome = (choice.resolve(&mut cli.options)).and_then(|()| cli.command.run(&cli.options));
    let Some(summarize) = summary else {
        return outcome;
    };
    let text = |document| summary::text(&summarize(&document, &cli.options));
    Ok(match outcome {
        Ok(Outcome::Document(document)) => Outcome::Text(text(document)),
        Ok(Outcome::FailedCheck(document)) => Outcome::FailedText(text(document)),
        Ok(text) => text,
        Err(failure) => Outcome::FailedText(summary::failure(&failure)),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_command_shadows_a_shared_option() {
        let mut command_line = super::command_line();
        command_line.build();
        for command in command_line.get_subcommands() {
            let mut flags: Vec<_> = command
                .get_arguments()
                .filter_map(|arg| arg.get_long())
                .collect();
            flags.sort_unstable();
            let twice = flags.windows(2).find(|pair| pair[0] == pair[1]);
            assert_eq!(twice, None, "{}", command.get_name());
        }
    }
}
