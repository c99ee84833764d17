//! The Linux servers' syslog, and the shop's Apache access log.

use fastrand::Rng;

use super::{Line, Log};
use crate::clock::Time;
use crate::company::{Machine, WEB_SERVER};

static SYSLOG: Log = Log {
    bucket: "6",
    sourcetype: "syslog",
    source: "/var/log/syslog",
};
static ACCESS: Log = Log {
    bucket: "7",
    sourcetype: "access_combined",
    source: "/var/log/apache2/access.log",
};

pub(crate) fn syslog(
    rng: &mut Rng,
    time: Time,
    machine: Machine,
    program: &str,
    message: &str,
) -> Line {
    let (stamp, host, pid) = (time.syslog(), machine.name, rng.u16(600..32_768));
    let raw = format!("{stamp} {host} {program}[{pid}]: {message}");
    SYSLOG.line(time, host, raw)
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

pub(crate) fn access(time: Time, request: Request<'_>) -> Line {
    let Request {
        client,
        method,
        path,
        status,
        bytes,
        referrer,
        agent,
    } = request;
    let stamp = time.apache();
    let raw = format!(
        r#"{client} - - [{stamp}] "{method} {path} HTTP/1.1" {status} {bytes} "{referrer}" "{agent}""#
    );
    ACCESS.line(time, WEB_SERVER.name, raw)
}
