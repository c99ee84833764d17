//! The Linux servers' syslog, and the shop's Apache access log.

use super::{Line, Log, Moment};
use crate::company::Machine;

pub(crate) static SYSLOG: Log = Log {
    bucket: "6",
    sourcetype: "syslog",
    source: "/var/log/syslog",
};
pub(crate) static ACCESS: Log = Log {
    bucket: "7",
    sourcetype: "access_combined",
    source: "/var/log/apache2/access.log",
};

pub(crate) fn syslog(
    now: &mut Moment<'_>,
    machine: &Machine,
    program: &str,
    message: &str,
) -> Line {
    let (stamp, host, pid) = (
        now.stamp().syslog(),
        &machine.name,
        now.rng.u16(600..32_768),
    );
    let raw = format!("{stamp} {host} {program}[{pid}]: {message}");
    SYSLOG.line(now, host, raw)
}

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) client: &'a str,
    pub(crate) method: &'a str,
    pub(crate) path: &'a str,
    pub(crate) status: u16,
    pub(crate) bytes: u32,
    pub(crate) referrer: &'a str,
    pub(crate) agent: &'a str,
}

pub(crate) fn access(now: &Moment<'_>, request: Request<'_>) -> Line {
    let Request {
        client,
        method,
        path,
        status,
        bytes,
        referrer,
        agent,
    } = request;
    let stamp = now.stamp().apache();
    let raw = format!(
        r#"{client} - - [{stamp}] "{method} {path} HTTP/1.1" {status} {bytes} "{referrer}" "{agent}""#
    );
    ACCESS.line(now, &now.company.web_server.name, raw)
}
