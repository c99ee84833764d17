//! The text of a plan.

use std::fmt::Display;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo};
use livefire_common::quoted;
use serde::{Deserialize, Serialize};

use crate::import::options::Options;

const HOST: &str = "{host}";
/// Times are read for 130 years, so no clock is wrong by more.
const MAX_OFFSET_SECONDS: i64 = 130 * 366 * 86_400;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    input: Vec<Table>,
}

/// One `[[input]]`, as it is written.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    pub(super) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    timezone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock_offset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    year: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    date_order: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sourcetype: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
}

pub(super) fn tables(text: &str) -> Result<Vec<Table>, String> {
    let document: Document = toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(start).filter(|it| *it == b'\n').count() + 1;
        format!("line {line}: {}", error.message())
    })?;
    match document.input.is_empty() {
        true => Err("it has no [[input]] table".to_owned()),
        false => Ok(document.input),
    }
}

impl Table {
    /// What it sets. `host` may still hold `{host}`, which `with_host` fills in.
    pub(super) fn options(&self) -> Result<Options, String> {
        let texts = [
            ("path", Some(&self.path)),
            ("time_field", self.time_field.as_ref()),
            ("sourcetype", self.sourcetype.as_ref()),
            ("host", self.host.as_ref()),
        ];
        if let Some((key, _)) = texts
            .iter()
            .find(|(_, it)| it.is_some_and(String::is_empty))
        {
            return Err(format!("`{key}` is empty"));
        }
        let years = Options::YEARS;
        if self.year.is_some_and(|year| !years.contains(&year.into())) {
            let (first, last) = (years.start, years.end - 1);
            return Err(format!("`year` must be from {first} to {last}"));
        }
        let finds_host = self.path.contains(HOST);
        let host = self.host.clone().or(finds_host.then(|| HOST.to_owned()));
        // A mistaken placeholder would otherwise become the host of every event.
        if host.as_ref().is_some_and(|host| {
            host.contains(HOST) != finds_host || host.replace(HOST, "").contains(['{', '}'])
        }) {
            return Err(format!(
                "to take the host from a name, put `{HOST}` in its place in `path`, as in \
                 `hosts/{HOST}/*.log`, and leave `host` out"
            ));
        }
        let clock_offset = parsed::<ClockOffset>("clock_offset", &self.clock_offset)?;
        Ok(Options {
            year: self.year,
            time_zone: parsed("timezone", &self.timezone)?,
            date_order: parsed("date_order", &self.date_order)?,
            sourcetype: self.sourcetype.clone(),
            host,
            time_field: self.time_field.clone(),
            clock_offset: clock_offset.map(|offset| offset.seconds),
        })
    }
}

/// The options of a table, for a path in which `{host}` matched `name`.
pub(super) fn with_host(options: &Options, name: Option<String>) -> Options {
    let host = options.host.as_ref().and_then(|host| match name {
        Some(name) => Some(host.replace(HOST, &name)),
        None => (!host.contains(HOST)).then(|| host.clone()),
    });
    Options {
        host,
        ..options.clone()
    }
}

fn parsed<T: FromStr<Err: Display>>(key: &str, text: &Option<String>) -> Result<Option<T>, String> {
    let parse = |text: &String| {
        (text.parse()).map_err(|hint| format!("`{key}` cannot be {}; {hint}", quoted(text)))
    };
    text.as_ref().map(parse).transpose()
}

struct ClockOffset {
    seconds: i64,
}

impl FromStr for ClockOffset {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = text.parse::<Span>().ok();
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .filter(|it| it.subsec_nanos() == 0 && it.as_secs().abs() <= MAX_OFFSET_SECONDS)
            .map(|it| Self {
                seconds: it.as_secs(),
            })
            .ok_or("use whole days, hours, minutes and seconds, such as +2h or -1d3m20s")
    }
}
