//! Web access logs in the common and combined formats, with the field names that Splunk gives them.

use std::ops::ControlFlow;

use memchr::memmem;

use super::{Escaped, Pair, Visitor, is_digits, key_value, split_word};
use crate::json::closing_quote;

/// The client, identity and user come before the time, within this many bytes.
const MAX_CLIENT_BYTES: usize = 1024;

pub(crate) struct Request<'a> {
    /// `[virtual host] client identity user`
    client: &'a str,
    time: &'a str,
    /// From inside the request's opening quote.
    rest: &'a str,
}

impl<'a> Request<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let head = &line.as_bytes()[..line.len().min(MAX_CLIENT_BYTES)];
        let client = &line[..memmem::find(head, b" [")?];
        let (time, rest) = line[client.len() + 2..].split_once(']')?;
        let rest = rest.strip_prefix(" \"")?.trim_ascii_end();
        let is_time = time.starts_with(|c: char| c.is_ascii_digit()) && time.contains(':');
        (is_time && client.split(' ').count() >= 3).then_some(Self { client, time, rest })
    }

    pub(crate) fn visit(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
        // The formats write `-` for what a request does not have.
        let mut emit = |name, value: &'a str| match value {
            "" | "-" => ControlFlow::Continue(()),
            _ => visitor(Pair::new(name, Escaped::Bytes(value))),
        };
        let (mut address, mut after) = split_word(self.client);
        // Apache's `vhost_combined` puts the site first; an identity is never an address.
        if split_word(after).0.parse::<std::net::IpAddr>().is_ok() && !address.ends_with(',') {
            emit("vhost", address)?;
            (address, after) = split_word(after);
        }
        // Behind a proxy, the client may be a list: `192.0.2.1, 10.0.0.1`.
        let mut last_address = address;
        while last_address.ends_with(',') {
            (last_address, after) = split_word(after);
        }
        let (ident, user) = split_word(after);
        emit("clientip", address.trim_end_matches(','))?;
        emit("ident", ident)?;
        emit("user", user)?;
        emit("req_time", self.time)?;

        let (request, rest) = split_at_closing_quote(self.rest);
        emit("request", request)?;
        if let Some((method, target)) = request.split_once(' ') {
            let (uri, version) = match target.rsplit_once(' ') {
                Some((uri, version)) if version.starts_with("HTTP/") => (uri, version),
                _ => (target, ""),
            };
            let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
            emit("method", method)?;
            emit("uri", uri)?;
            emit("uri_path", path)?;
            emit("uri_query", query)?;
            emit("version", version)?;
        }

        let mut rest = rest;
        for name in ["status", "bytes"] {
            let (word, after) = split_word(rest);
            if word == "-" || is_digits(word) {
                emit(name, word)?;
                rest = after;
            }
        }
        for name in ["referer", "useragent"] {
            if let Some(inside) = rest.strip_prefix('"') {
                let value;
                (value, rest) = split_at_closing_quote(inside);
                emit(name, value)?;
            }
        }
        emit("other", rest)?;
        key_value::visit(rest, visitor)
    }
}

/// A line that was cut short has no closing quote; the value is then all that is left.
fn split_at_closing_quote(inside: &str) -> (&str, &str) {
    match closing_quote(inside.as_bytes(), 0) {
        Some(end) => (&inside[..end], inside[end + 1..].trim_ascii_start()),
        None => (inside, ""),
    }
}
