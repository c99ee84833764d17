//! `livefire-data agent`: the command line with no more reach than MCP has.
//!
//! The operator writes the options, up to `agent --`. What an agent appends is read by a parser of
//! its own, which knows the six tools' commands and none of the options.

use std::ffi::OsString;

use clap::{Arg, FromArgMatches, Subcommand, value_parser};
use livefire_common::{Failure, json};

use super::tools::ToolCommand;
use crate::options::Options;
use crate::output::Outcome;
use crate::tools::{self, Access, Tool};

const CELL_BYTES: &str = "max-cell-bytes";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent's words, such as `query --statement SQL`, or `--help`
    #[arg(last = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let matches = command_line(!options.no_aids).get_matches_from(&args.words);
    let mut command = ToolCommand::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let (ToolCommand::Query(query), Some((_, given))) = (&mut command, matches.subcommand()) {
        query.requested_cell_bytes = given.try_get_one(CELL_BYTES).ok().flatten().copied();
    }
    command.run(options)
}

fn command_line(aids: bool) -> clap::Command {
    let root = clap::Command::new("livefire-data")
        .bin_name("livefire-data")
        .no_binary_name(true)
        .subcommand_required(true)
        .disable_help_subcommand(true)
        .flatten_help(true);
    let root = ToolCommand::augment_subcommands(root).about(format!(
        "{}\n\nHere each tool is a command that prints its JSON reply. The hunt is chosen already, so leave \
         out hunt_id.",
        crate::mcp::instructions(aids)
    ));
    let mut tools = tools::all(aids).into_iter();
    root.mut_subcommands(|command| match tools.next() {
        Some(tool) => described(command, &tool),
        None => command,
    })
}

/// Says of the command what a model is told of its tool, so that neither interface knows more.
fn described(command: clap::Command, tool: &Tool) -> clap::Command {
    let mut about = format!("The tool {}. {}", tool.name, tool.description);
    if tool.access == Access::Write {
        about += "\nStandard input is JSON with this schema: ";
        about += &json::text(&tool.input_schema);
    }
    let cell_bytes = tool.input_schema["properties"].get("max_cell_bytes");
    let cell_bytes = cell_bytes.map(|argument| {
        let help = argument["description"].as_str().unwrap_or_default();
        Arg::new(CELL_BYTES)
            .long(CELL_BYTES)
            .value_name("N")
            .value_parser(value_parser!(u64))
            .help(help.to_owned())
    });
    command.about(about).args(cell_bytes)
}
