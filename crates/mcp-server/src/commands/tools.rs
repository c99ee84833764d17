//! The commands that mirror the six tools. Each builds the arguments that an MCP client would send.

use std::io::{self, IsTerminal, Read};

use clap::Args;
use livefire_common::{Code, Failure};
use livefire_data_host::Cancel;
use livefire_hunt::{Caller, Interface};
use serde_json::{Value, json};

use crate::open_dataset::OpenDataset;
use crate::options::Options;
use crate::output::Outcome;
use crate::tools::{MAX_MESSAGE_BYTES, Tool, message_too_large};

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
}

pub(crate) fn without_input(tool: Tool, options: &Options) -> Result<Outcome, Failure> {
    call(tool, json!({}), options)
}

pub(crate) fn with_input(tool: Tool, options: &Options) -> Result<Outcome, Failure> {
    call(tool, read_request()?, options)
}

pub(crate) fn query(args: QueryArgs, options: &Options) -> Result<Outcome, Failure> {
    let arguments = json!({
        "statement": args.statement,
        "max_rows": args.requested_rows,
        "purpose": args.purpose,
    });
    call(Tool::SqlQuery, arguments, options)
}

pub(crate) fn list_flags(args: ListFlagsArgs, options: &Options) -> Result<Outcome, Failure> {
    if args.cursor.is_some() || io::stdin().is_terminal() || !input_arrives() {
        call(Tool::ListFlags, json!({ "cursor": args.cursor }), options)
    } else {
        with_input(Tool::ListFlags, options)
    }
}

/// An agent's shell often leaves standard input open and silent; an optional request must not
/// wait on that for ever.
fn input_arrives() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    const PATIENCE: Timespec = Timespec {
        tv_sec: 2,
        tv_nsec: 0,
    };
    let stdin = io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) != Ok(0)
}

fn call(tool: Tool, arguments: Value, options: &Options) -> Result<Outcome, Failure> {
    let call = tool.parse(arguments, !options.no_aids)?;
    let dataset = OpenDataset::open(options)?;
    let tools = dataset.tools(options, Interface::Cli)?;
    call.run(&tools, &Caller::default(), &Cancel::new())
        .map(Outcome::Document)
}

/// The JSON on standard input, where no input is an empty request.
fn read_request() -> Result<Value, Failure> {
    let invalid = |cause: &dyn std::error::Error| {
        Failure::new(
            Code::InvalidJson,
            format!("standard input is not one JSON document: {cause}"),
            "Send the tool's arguments as one JSON object, in UTF-8.",
        )
    };
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_MESSAGE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| invalid(&error))?;
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(message_too_large());
    }
    // PowerShell and Notepad start a file with a byte order mark, and may use UTF-16.
    let (encoding, mark) =
        encoding_rs::Encoding::for_bom(&bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .ok_or_else(|| {
            invalid(&io::Error::other(format!(
                "it is not valid {}",
                encoding.name()
            )))
        })?;
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(&text).map_err(|error| invalid(&error))
}
