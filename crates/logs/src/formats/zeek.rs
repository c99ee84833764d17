//! Zeek's tab-separated logs. A line does not name its columns, so the sourcetype has to.

use std::ops::ControlFlow;

use super::zeek_layouts::{LAYOUTS, Layout};
use super::{Escaped, Pair, Visitor};

/// Whether the line starts with a time in seconds, which unlike an address has one dot, and a tab.
pub(super) fn is_zeek(line: &str) -> bool {
    let time = line
        .bytes()
        .take(24)
        .take_while(|&byte| byte.is_ascii_digit() || byte == b'.');
    let length = time.count();
    line.as_bytes().get(length) == Some(&b'\t') && line[..length].matches('.').count() == 1
}

/// The names that [`FieldName::read`](crate::FieldName::read) gives to the columns of `line`,
/// if `sourcetype` is a Zeek log that it knows, such as `bro:dns` or `zeek:conn`.
pub fn zeek_columns(sourcetype: &str, line: &str) -> Option<Vec<&'static str>> {
    let layout = layout(sourcetype, line).filter(|_| is_zeek(line))?;
    let named = layout.columns.iter().copied();
    Some(named.take(line.split('\t').count()).collect())
}

pub(super) fn visit<'a>(
    line: &'a str,
    sourcetype: &str,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<()> {
    let line = line.trim_end_matches(['\r', '\n']);
    let names = layout(sourcetype, line).map_or(&[][..], |layout| &layout.columns);
    for (&name, value) in names.iter().zip(line.split('\t')) {
        match value {
            "-" => {}
            "(empty)" => visitor(Pair::new(name, Escaped::No("")))?,
            _ => visitor(Pair::new(name, Escaped::Bytes(value)))?,
        }
    }
    ControlFlow::Continue(())
}

fn layout(sourcetype: &str, line: &str) -> Option<&'static Layout> {
    let log = log_name(sourcetype)?;
    LAYOUTS
        .iter()
        .find(|layout| layout.log.eq_ignore_ascii_case(log) && layout.fits(line))
}

/// The log that a file holds: `conn` for `conn.00:00:00-01:00:00.log.gz` and `zeek-conn.log`.
pub fn zeek_log_in_file(file_name: &str) -> &str {
    let stem = file_name.split('.').next().unwrap_or_default();
    let is_word = |part: &&str| part.starts_with(|first: char| first.is_ascii_alphabetic());
    stem.rsplit('-').find(is_word).unwrap_or("log")
}

/// The log that a sourcetype names: `dns` for `bro:dns`, `zeek_dns`, `corelight_dns`,
/// `zeek:dns:tsv`, `dns.log` and `dns`.
fn log_name(sourcetype: &str) -> Option<&str> {
    let after_vendor = ["bro", "zeek", "corelight"].iter().find_map(|vendor| {
        let (start, rest) = sourcetype.split_at_checked(vendor.len())?;
        let rest = rest.strip_prefix([':', '_', '.', '-'])?;
        start.eq_ignore_ascii_case(vendor).then_some(rest)
    });
    after_vendor.unwrap_or(sourcetype).split([':', '.']).next()
}
