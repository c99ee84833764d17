//! Reads one line of input as a message. No line, however broken or long, ends the session.

use std::io::{self, BufRead, BufReader, Read};

use livefire_common::{Code, Failure};
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::batches::MAX_BATCH_MESSAGES;
use crate::output::error_document;
use crate::tools::{MAX_MESSAGE_BYTES, message_too_large};

/// How far into an oversized message we look for its id, which some clients put last.
const MAX_SKIMMED_BYTES: u64 = 4 * MAX_MESSAGE_BYTES as u64;

pub(super) enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The line is no request. This is the JSON-RPC error to answer it with.
    Refused(Value),
    Batch(Vec<Line>),
    Ignored,
}

/// Returns `None` at the end of input.
pub(super) fn read_line(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let limit = MAX_MESSAGE_BYTES as u64 + 1;
    if input.take(limit).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    let is_whole = line.len() <= MAX_MESSAGE_BYTES || line.ends_with(b"\n");
    // A client on Windows may start its output with a byte order mark.
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    if is_whole {
        return Ok(Some(parse(line.trim_ascii())));
    }
    let mut rest = RestOfLine {
        input,
        ended: false,
    };
    let skimmed = line.chain(&mut rest).take(MAX_SKIMMED_BYTES);
    let id = skim_id(BufReader::new(skimmed));
    io::copy(&mut rest, &mut io::sink())?;
    let answer = error_answer(id, ErrorCode::INVALID_REQUEST, &message_too_large());
    Ok(Some(Line::Refused(answer)))
}

fn parse(line: &[u8]) -> Line {
    if line.is_empty() {
        return Line::Ignored;
    }
    match serde_json::from_slice(line) {
        Err(error) => Line::Refused(refusal(
            skim_id(line),
            ErrorCode::PARSE_ERROR,
            &error.to_string(),
        )),
        Ok(Value::Array(messages)) if (1..=MAX_BATCH_MESSAGES).contains(&messages.len()) => {
            Line::Batch(messages.into_iter().map(classify).collect())
        }
        Ok(Value::Array(_)) => Line::Refused(batch_refusal()),
        Ok(message) => classify(message),
    }
}

pub(super) fn batch_refusal() -> Value {
    let cause = format!(
        "batches are only for protocol version 2025-03-26, and have 1 to {MAX_BATCH_MESSAGES} messages"
    );
    refusal(None, ErrorCode::INVALID_REQUEST, &cause)
}

fn refusal(id: Option<RequestId>, code: ErrorCode, cause: &str) -> Value {
    let failure = Failure::new(
        Code::InvalidMessage,
        format!("the line is not a JSON-RPC 2.0 request: {cause}"),
        "Send one JSON-RPC object per line, in UTF-8.",
    );
    error_answer(id, code, &failure)
}

fn classify(mut message: Value) -> Line {
    // We send no requests, so an answer belongs to nothing.
    if message.get("method").is_none() && message.get("result").or(message.get("error")).is_some() {
        return Line::Ignored;
    }
    let is_notification = message.get("id").is_none() && message["method"].is_string();
    let id = message
        .get("method")
        .and_then(|_| RequestId::deserialize(&message["id"]).ok());
    unwrap_arguments(&mut message);
    match serde_json::from_value(message) {
        Ok(request @ JsonRpcMessage::Request(_)) => Line::Message(Box::new(request)),
        Ok(notification) if is_notification => Line::Message(Box::new(notification)),
        Err(_) if is_notification => Line::Ignored,
        _ => Line::Refused(refusal(
            id,
            ErrorCode::INVALID_REQUEST,
            "check its `jsonrpc`, `id`, `method` and `params`",
        )),
    }
}

/// Some clients pass a model's arguments on as they came: null, or JSON in a string.
fn unwrap_arguments(message: &mut Value) {
    let Some(arguments) = message.pointer_mut("/params/arguments") else {
        return;
    };
    if arguments.is_null() {
        *arguments = json!({});
    } else if let Some(Ok(object @ Value::Object(_))) = arguments.as_str().map(serde_json::from_str)
    {
        *arguments = object;
    }
}

/// The id of a request that we cannot take, so that its sender is not left waiting. Skipping the
/// other fields needs neither memory nor valid UTF-8.
fn skim_id(message: impl Read) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Envelope {
        id: RequestId,
        #[serde(rename = "method")]
        _method: serde::de::IgnoredAny,
    }
    let envelope: Envelope = serde_json::from_reader(message).ok()?;
    Some(envelope.id)
}

/// MCP allows no null id, so an unknown one is left out.
pub(super) fn error_answer(id: Option<RequestId>, code: ErrorCode, failure: &Failure) -> Value {
    let error =
        json!({ "code": code, "message": failure.to_string(), "data": error_document(failure) });
    match id {
        Some(id) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        None => json!({ "jsonrpc": "2.0", "error": error }),
    }
}

/// Reads up to and including the next newline.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        let newline = available.iter().position(|&byte| byte == b'\n');
        let length = newline.map_or(available.len(), |at| at + 1);
        buffer[..length].copy_from_slice(&available[..length]);
        self.ended = newline.is_some();
        self.input.consume(length);
        Ok(length)
    }
}
