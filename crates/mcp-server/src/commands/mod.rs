//! The `livefire-data` program. It runs one command, and prints one document.

mod completions;
mod dataset;
mod host_files;
mod import;
mod launch_command;
mod launch_plan;
mod register;
mod review;
mod tools;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand, value_parser};
use livefire_common::Failure;

use crate::options::Options;
use crate::output::Outcome;

/// Query a log dataset, keep a hunt's ledger, and review it afterwards.
///
/// Prints one JSON document. Exits 0 on success, 1 with an error document, and 2 on wrong usage.
#[derive(Parser)]
#[command(name = "livefire-data", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Describe the dataset, its gates and the limits
    Info,
    /// List the relations and their columns
    Schema,
    /// Run one read-only SELECT
    Query(tools::QueryArgs),
    /// Record a finding, given as JSON on standard input (needs --hunt-id)
    SubmitFlag,
    /// List a hunt's flags (needs --hunt-id)
    ListFlags(tools::ListFlagsArgs),
    /// Decide on every flag and seal the hunt, from JSON on standard input (needs --hunt-id)
    FinalizeFlags,
    /// List the hunts in the ledger directory
    Hunts,
    /// Write a hunt up as HTML, Markdown or an indicator CSV (needs --hunt-id)
    Report(review::ReportArgs),
    /// Check a hunt's ledger and rerun its queries (needs --hunt-id)
    Verify(review::VerifyArgs),
    /// Score a hunt against an answer key (needs --hunt-id)
    Score(review::ScoreArgs),
    /// Write out the synthetic demo dataset and its answer key
    Demo(dataset::DemoArgs),
    /// Bind the dataset, and register the server with Codex, Hermes, Pi or Claude Code
    Register(register::Args),
    /// Print the hardened command line of the server or the CLI, for scripts
    #[command(name = "launch-command")]
    Launch(launch_command::Args),
    /// Build the index that makes queries fast, in --index-dir or the user's cache directory
    Index,
    /// Turn log files into a dataset
    Import(import::Args),
    /// Print a catalogue of the bound dataset, for --catalogue
    Catalogue,
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    fn run(self, options: &Options) -> Result<Outcome, Failure> {
        match self {
            Self::Info => tools::without_input("database_info", options),
            Self::Schema => tools::without_input("sql_schema", options),
            Self::Query(args) => tools::query(args, options),
            Self::SubmitFlag => tools::with_input("submit_flag", options),
            Self::ListFlags(args) => tools::list_flags(args, options),
            Self::FinalizeFlags => tools::with_input("finalize_flags", options),
            Self::Hunts => review::hunts(options),
            Self::Report(args) => review::report(&args, options),
            Self::Score(args) => review::score(&args, options),
            Self::Verify(args) => review::verify(args, options),
            Self::Demo(args) => dataset::demo(&args),
            Self::Register(args) => register::run(&args, options),
            Self::Launch(args) => launch_command::run(&args, options),
            Self::Index => dataset::index(options),
            Self::Import(args) => import::run(args),
            Self::Catalogue => dataset::catalogue(options),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Commands that make no sense without `--hunt-id`.
const HUNT_COMMANDS: [&str; 6] = [
    "submit-flag",
    "list-flags",
    "finalize-flags",
    "verify",
    "report",
    "score",
];

/// The id of `--max-rows` where it follows a command. `query` has a flag of that name of its own.
const TRAILING_MAX_ROWS: &str = "trailing_max_rows";

fn command_line() -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        if command.get_name() == "query" {
            return command;
        }
        command.arg(
            Arg::new(TRAILING_MAX_ROWS)
                .long("max-rows")
                .value_name("N")
                .value_parser(value_parser!(u64))
                .help("Ceiling on a reply's rows [default: 100]")
                .help_heading("Limits"),
        )
    })
}

fn parse(command_line: &mut clap::Command) -> Result<Cli, clap::Error> {
    let matches = command_line.get_matches_mut();
    let mut cli = Cli::from_arg_matches(&matches)?;
    if let Some((name, after)) = matches.subcommand() {
        if let Ok(Some(&ceiling)) = after.try_get_one::<u64>(TRAILING_MAX_ROWS) {
            cli.options.max_rows = Some(ceiling);
        }
        if HUNT_COMMANDS.contains(&name) && cli.options.hunt_id.is_none() {
            return Err(clap::Error::raw(
                clap::error::ErrorKind::MissingRequiredArgument,
                format!("`{name}` needs --hunt-id NAME; `livefire-data hunts` lists the hunts"),
            ));
        }
    }
    cli.options.resolve(&matches)?;
    Ok(cli)
}

/// Runs the command that the process's arguments name. Wrong usage ends the process.
pub(crate) fn run() -> Result<Outcome, Failure> {
    let mut command_line = command_line();
    let cli =
        parse(&mut command_line).unwrap_or_else(|error| error.format(&mut command_line).exit());
    cli.command.run(&cli.options)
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
