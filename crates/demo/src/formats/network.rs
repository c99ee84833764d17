//! What the network sensor sees: Zeek's tab-separated `dns.log`, and Splunk Stream's flows.

use serde_json::json;

use super::{Line, Log, Moment};
use crate::draw::random_text;

const UID_ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub(crate) static DNS: Log = Log {
    bucket: "4",
    sourcetype: "bro:dns",
    source: "/opt/zeek/logs/current/dns.log",
};
pub(crate) static FLOWS: Log = Log {
    bucket: "5",
    sourcetype: "stream:ip",
    source: "stream:ip",
};

#[derive(Clone, Copy)]
pub(crate) enum Answer<'a> {
    Address(&'a str),
    Text(&'a str),
    NoSuchName,
}

pub(crate) fn dns(now: &mut Moment<'_>, client: &str, name: &str, answer: Answer<'_>) -> Line {
    let (kind, outcome, answers, ttl) = match answer {
        Answer::Address(address) => ("1\tA", "0\tNOERROR", address, "300.000000"),
        Answer::Text(text) => ("16\tTXT", "0\tNOERROR", text, "1.000000"),
        Answer::NoSuchName => ("1\tA", "3\tNXDOMAIN", "-", "-"),
    };
    let raw = format!(
        "{ts}\tC{uid}\t{client}\t{port}\t{resolver}\t53\tudp\t{id}\t0.{round_trip:06}\t{name}\t\
         1\tC_INTERNET\t{kind}\t{outcome}\tF\tF\tT\tT\t0\t{answers}\t{ttl}\tF",
        ts = now.stamp().zeek(),
        uid = random_text(now.rng, UID_ALPHABET, 17),
        port = now.rng.u16(49152..),
        resolver = now.company.domain_controller.address,
        id = now.rng.u16(..),
        round_trip = now.rng.u32(400..60_000),
    );
    DNS.line(now, &now.company.sensor, raw)
}

#[derive(Clone, Copy)]
pub(crate) struct Flow<'a> {
    pub(crate) from: &'a str,
    pub(crate) to: &'a str,
    pub(crate) port: u16,
    pub(crate) sent: u64,
    pub(crate) received: u64,
}

pub(crate) fn flow(now: &mut Moment<'_>, flow: Flow<'_>) -> Line {
    let application = match flow.port {
        _ if flow.received == 0 => "unknown",
        22 => "ssh",
        80 => "http",
        443 => "ssl",
        445 => "smb",
        5432 => "postgres",
        _ => "unknown",
    };
    // Stream counts bytes as the server does: `bytes_in` is what the client sent.
    let record = json!({
        "timestamp": now.stamp().iso_millis(),
        "src_ip": flow.from,
        "src_port": now.rng.u16(49152..),
        "dest_ip": flow.to,
        "dest_port": flow.port,
        "protocol": "tcp",
        "app": application,
        "bytes_in": flow.sent,
        "bytes_out": flow.received,
    });
    FLOWS.line(now, &now.company.sensor, record.to_string())
}
