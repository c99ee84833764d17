//! The commands that mirror the tools. Each builds the arguments that an MCP client would send.

use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::{Args, Subcommand};
use livefire_common::files::read_at_most;
use livefire_common::{Code, Failure};
use livefire_data_host::Cancel;
use livefire_hunt::{Caller, Interface};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};

use crate::open_dataset::OpenDataset;
use crate::options::Options;
use crate::output::{Outcome, internal_error};
use crate::tools::{self, MAX_MESSAGE_BYTES, message_too_large};

// These are in the order of `tools::all`.
#[derive(Subcommand)]
pub(crate) enum ToolCommand {
    /// Describe the dataset, its gates and the limits
    Info,
    /// List the relations and their columns
    Schema,
    /// Run one read-only SELECT
    Query(QueryArgs),
    /// Record a finding, from JSON on standard input
    SubmitFlag,
    /// List a hunt's flags
    ListFlags(ListFlagsArgs),
    /// Decide on each flag and seal, from JSON on standard input
    FinalizeFlags,
}

#[derive(Args)]
pub(crate) struct QueryArgs {
    /// One DuckDB SELECT
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    statement: String,

    /// The most rows to return, up to the operator's --max-rows
    #[arg(long = "max-rows", value_name = "N")]
    requested_rows: Option<u64>,

    /// The hypothesis that this query tests, for the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,

    /// Only `agent` offers this, as `--max-cell-bytes` is otherwise the ceiling.
    #[arg(skip)]
    pub(super) requested_cell_bytes: Option<u64>,
}

#[derive(Args)]
pub(crate) struct ListFlagsArgs {
    /// The `next_cursor` of the previous page; or send {"cursor": ...} on standard input
    #[arg(long)]
    cursor: Option<String>,

    /// Show only this flag, whole
    #[arg(long, value_name = "ID")]
    flag_id: Option<String>,
}

impl ToolCommand {
    pub(super) fn run(self, options: &Options) -> Result<Outcome, Failure> {
        match self {
            Self::Info => call("database_info", json!({}), options),
            Self::Schema => call("sql_schema", json!({}), options),
            Self::Query(args) => query(args, options),
            Self::SubmitFlag => call("submit_flag", read_request()?, options),
            Self::ListFlags(args) => list_flags(args, options),
            Self::FinalizeFlags => call("finalize_flags", read_request()?, options),
        }
    }
}

fn query(args: QueryArgs, options: &Options) -> Result<Outcome, Failure> {
    let mut arguments = json!({
        "statement": args.statement,
        "max_rows": args.requested_rows,
        "purpose": args.purpose,
    });
    if let Some(bytes) = args.requested_cell_bytes {
        arguments["max_cell_bytes"] = json!(bytes);
    }
    call("sql_query", arguments, options)
}

fn list_flags(args: ListFlagsArgs, options: &Options) -> Result<Outcome, Failure> {
    let has_arguments = args.cursor.is_some() || args.flag_id.is_some();
    if has_arguments || io::stdin().is_terminal() || !input_arrives() {
        let arguments = json!({"cursor": args.cursor, "flag_id": args.flag_id});
        call("list_flags", arguments, options)
    } else {
        call("list_flags", read_request()?, options)
    }
}

/// An agent's shell often leaves standard input open and silent; an optional request must not
/// wait on that for ever.
fn input_arrives() -> bool {
    let timeout = Timespec::try_from(Duration::from_secs(2)).ok();
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], timeout.as_ref()) != Ok(0)
}

fn call(name: &str, arguments: Value, options: &Options) -> Result<Outcome, Failure> {
    let tools = tools::all(!options.no_aids);
    let tool = tools.iter().find(|tool| tool.name == name);
    let tool = tool.ok_or_else(|| internal_error(format!("there is no tool `{name}`")))?;
    let call = tool.parse(arguments)?;
    let dataset = OpenDataset::open(options, Interface::Cli)?;
    let hunt = dataset.tools(options, Interface::Cli)?;
    let reply = call(&hunt, Caller::default(), &Cancel::default());
    // A thread of `list_flags` may still hold the engine, which would then leave its files behind.
    dataset.snapshots.shutdown();
    reply.map(Outcome::Document)
}

/// Reads the JSON on standard input. No input is an empty request.
fn read_request() -> Result<Value, Failure> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Failure::new(
            Code::InvalidJson,
            format!("standard input is not one JSON document: {cause}"),
            "Send the tool's arguments as one JSON object, in UTF-8.",
        )
    };
    let text = read_input(invalid)?;
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(&text).map_err(|error| invalid(&error))
}

/// All of standard input, as text. `invalid` words the reason why it is none.
pub(super) fn read_input(
    invalid: impl Fn(&dyn std::fmt::Display) -> Failure,
) -> Result<String, Failure> {
    let bytes = read_at_most(io::stdin(), MAX_MESSAGE_BYTES).map_err(|error| invalid(&error))?;
    let bytes = bytes.ok_or_else(message_too_large)?;
    // PowerShell and Notepad start a file with a byte order mark, and may use UTF-16.
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(invalid(&format!("it is not valid {}", encoding.name())));
    }
    Ok(text.into_owned())
}
