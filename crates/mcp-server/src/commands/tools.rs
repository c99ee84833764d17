//! The commands that mirror the tools. Each builds the arguments that an MCP client would send.

use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::Args;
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

#[derive(Args)]
pub(crate) struct QueryArgs {
    /// One DuckDB SELECT
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    statement: String,

    /// The most rows to return; lowered to the ceiling, which is --max-rows before `query`
    #[arg(long = "max-rows", value_name = "N")]
    requested_rows: Option<u64>,

    /// The hypothesis that this query tests, for the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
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

pub(crate) fn without_input(tool: &str, options: &Options) -> Result<Outcome, Failure> {
    call(tool, json!({}), options)
}

pub(crate) fn with_input(tool: &str, options: &Options) -> Result<Outcome, Failure> {
    call(tool, read_request()?, options)
}

pub(crate) fn query(args: QueryArgs, options: &Options) -> Result<Outcome, Failure> {
    let arguments = json!({
        "statement": args.statement,
        "max_rows": args.requested_rows,
        "purpose": args.purpose,
    });
    call("sql_query", arguments, options)
}

pub(crate) fn list_flags(args: ListFlagsArgs, options: &Options) -> Result<Outcome, Failure> {
    let has_arguments = args.cursor.is_some() || args.flag_id.is_some();
    if has_arguments || io::stdin().is_terminal() || !input_arrives() {
        let arguments = json!({"cursor": args.cursor, "flag_id": args.flag_id});
        call("list_flags", arguments, options)
    } else {
        with_input("list_flags", options)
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
