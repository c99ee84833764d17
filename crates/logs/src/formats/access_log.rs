//! Web access logs in the common and combined formats, with the field names that Splunk gives them.

use std::ops::ControlFlow;

use memchr::memmem;

use super::{Escaped, Pair, Visitor, head, is_digits, split_word};
use crate::json::closing_quote;
use crate::text::{Coloured, trim_colours};
use crate::time::ParsedTime;

/// One line, `client ident user [time] "request" …`, perhaps after a virtual host.
pub(super) struct Request<'a> {
    /// Everything before the time.
    client: &'a str,
    time: &'a str,
    /// Everything after the request's opening quote.
    rest: &'a str,
}

impl<'a> Request<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let client = &line[..memmem::find(head(line), b" [")?];
        let (time, after) = line[client.len() + 2..].split_once(']')?;
        let rest = after.trim_ascii().strip_prefix('"')?;
        let request = Self { client, time, rest };
        // A quote that follows the bracket at once more often closes a value: `msg="at [10:00]"`.
        let opens_request = !after.starts_with('"') || rest.starts_with(char::is_alphabetic);
        // A time in another language is not known, but is still no reason to give no fields.
        let looks_like_time = time.starts_with(|c: char| c.is_ascii_digit()) && time.contains(':');
        let is_request = opens_request
            && client.split([' ', '\t']).count() >= 3
            && !client.contains(['\r', '\n'])
            && (looks_like_time || request.time().is_some());
        is_request.then_some(request)
    }

    /// The time, if it is in a known spelling and all three words of the client come before it.
    pub(super) fn time(&self) -> Option<ParsedTime> {
        self.client.split_ascii_whitespace().nth(2)?;
        let (time, after) = ParsedTime::from_start(self.time.as_bytes())?;
        after.is_empty().then_some(time)
    }

    /// The fields of a line that was parsed without its colours, as pieces of the original.
    pub(super) fn in_original<'o>(&self, text: &Coloured<'o, '_>) -> Request<'o> {
        Request {
            client: text.word(self.client),
            time: text.word(self.time),
            rest: text.rest(self.rest),
        }
    }

    /// Visits the fields, and gives the text that follows the last of them.
    pub(super) fn visit(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<(), &'a str> {
        // The formats write `-` for what a request does not have.
        let mut emit = |name, value: &'a str| match value {
            "" | "-" => ControlFlow::Continue(()),
            _ => visitor(Pair::new(name, Escaped::Bytes(value))),
        };
        let split_word = |text| {
            let (word, rest) = split_word(text);
            (trim_colours(word), rest)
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
        emit("user", trim_colours(user.trim_ascii_start()))?;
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
        ControlFlow::Continue(rest)
    }
}

/// A line that was cut short has no closing quote; the value is then all that is left.
fn split_at_closing_quote(inside: &str) -> (&str, &str) {
    match closing_quote(inside.as_bytes(), 0) {
        Some(end) => (&inside[..end], inside[end + 1..].trim_ascii_start()),
        None => (inside, ""),
    }
}
