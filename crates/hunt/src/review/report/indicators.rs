//! What an indicator is, whatever an agent has called it, and whether it is a threat.
//!
//! Kinds and roles are free labels, so both are read by their words. A kind holds only if the
//! value has its form.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;

use livefire_ledger::{Indicator, ReviewVerdict};
use livefire_logs::{Cidr, bare_address, is_private_ip};
use serde::Serialize;

use super::data::ReportData;
use super::finding::Finding;
use crate::review::history::Submission;

const VICTIM_WORDS: &str = "victim victims target targeted targets affected compromised impacted \
    infected abused stolen asset";
const BYSTANDER_WORDS: &str = "context benign legitimate normal expected baseline defender internal \
    known trusted unrelated";
const ATTACKER_WORDS: &str = "attacker attack adversary actor threat malicious malware c2 cnc \
    control tool payload implant backdoor webshell beacon dropper exploit phishing lure \
    exfiltration scanner ransomware miner persistence ioc";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Ipv4,
    Ipv6,
    Domain,
    Url,
    Email,
    Md5,
    Sha1,
    Sha256,
    Sha512,
    File,
    CommandLine,
    RegistryKey,
    UserAgent,
    Account,
    Host,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Attacker,
    Victim,
    Bystander,
    Unstated,
}

pub(super) struct Normalised {
    pub(super) kind: Kind,
    /// An address has no port, a file no directory, and what has no letter case is in lower case.
    pub(super) value: String,
    pub(super) side: Side,
}

impl Normalised {
    pub(super) fn of(indicator: &Indicator) -> Self {
        let (kind, value) = kind_and_value(&indicator.kind, &indicator.value);
        // A kind such as `victim_ip` has the role in it.
        let sides = indicator
            .role
            .iter()
            .chain([&indicator.kind])
            .map(|label| match label {
                _ if has_word(label, VICTIM_WORDS) => Side::Victim,
                _ if has_word(label, BYSTANDER_WORDS) => Side::Bystander,
                _ if has_word(label, ATTACKER_WORDS) => Side::Attacker,
                _ => Side::Unstated,
            });
        let side = { sides }
            .find(|it| *it != Side::Unstated)
            .unwrap_or(Side::Unstated);
        Self { kind, value, side }
    }
}

fn has_word(label: &str, words: &str) -> bool {
    label
        .split('_')
        .any(|word| words.split(' ').any(|it| it == word))
}

fn kind_and_value(label: &str, value: &str) -> (Kind, String) {
    let is = |words| has_word(label, words);
    let (written, lowered) = (value.to_owned(), value.to_ascii_lowercase());
    let range = Cidr::parse(value).and(value.split_once('/')).map(|it| it.0);
    let address = range
        .or(bare_address(value))
        .and_then(|it| it.parse::<IpAddr>().ok());
    // A version such as 1.2.3.4 has the form of an address.
    if let Some(address) = address.filter(|_| !is("version")) {
        let kind = if address.is_ipv4() {
            Kind::Ipv4
        } else {
            Kind::Ipv6
        };
        return (kind, range.map_or(address.to_string(), |_| lowered));
    }
    let is_word = !value.contains(char::is_whitespace);
    let is_mailbox = value
        .split_once('@')
        .is_some_and(|(_, domain)| is_domain(domain));
    if is("hash md5 sha sha1 sha256 sha512 digest checksum filehash") {
        // Sysmon writes `SHA256=…`.
        let digits = lowered.rsplit(['=', ':']).next().unwrap_or_default();
        let is_of_a_file = !is("nt ntlm password ja3 ja3s ja4 certificate cert imp imphash");
        let kind = match digits.len() {
            _ if !is_of_a_file || !digits.bytes().all(|it| it.is_ascii_hexdigit()) => Kind::Other,
            32 => Kind::Md5,
            40 => Kind::Sha1,
            64 => Kind::Sha256,
            128 => Kind::Sha512,
            _ => Kind::Other,
        };
        return (
            kind,
            if kind == Kind::Other {
                written
            } else {
                digits.to_owned()
            },
        );
    }
    let name = value.rsplit(['/', '\\']).next().unwrap_or_default();
    match () {
        _ if is("useragent ua") || label.ends_with("user_agent") => (Kind::UserAgent, written),
        _ if is("url uri link domain") && is_word && value.contains("://") => (Kind::Url, written),
        _ if is("url uri link") => (Kind::Other, written),
        _ if is("email mail mailbox sender recipient") && is_word && is_mailbox => {
            (Kind::Email, lowered)
        }
        _ if is("user username account identity principal upn login") => (Kind::Account, written),
        _ if is("domain fqdn dns") && is_domain(value) => {
            (Kind::Domain, lowered.trim_end_matches('.').to_owned())
        }
        _ if is("host hostname computer machine workstation server device endpoint") && is_word => {
            (Kind::Host, written)
        }
        _ if is("registry regkey") => (Kind::RegistryKey, written),
        _ if is("command commandline cmdline") || (is("process") && name.contains(' ')) => {
            (Kind::CommandLine, written)
        }
        _ if is("file filename filepath process executable binary script dll")
            && !name.is_empty() =>
        {
            (Kind::File, name.to_owned())
        }
        _ => (Kind::Other, written),
    }
}

fn is_domain(value: &str) -> bool {
    let is_label = |it: &str| {
        !it.is_empty()
            && it
                .chars()
                .all(|it| it.is_alphanumeric() || "-_".contains(it))
    };
    let value = value.trim_end_matches('.');
    value.contains('.') && value.split('.').all(is_label)
}

/// Why an indicator is not one to block or to alert on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NoThreat {
    Ungrounded,
    Victim,
    Doubted,
    SideUnstated,
    Unobservable,
}

impl fmt::Display for NoThreat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ungrounded => "as the evidence does not bear them out",
            Self::Victim => "as they are victims or bystanders",
            Self::Doubted => "as their finding is disputed or benign",
            Self::SideUnstated => "as no role says that they are the attacker's",
            Self::Unobservable => "as STIX has no type for their kind or their value",
        })
    }
}

/// Tells the findings' threats from their other indicators.
pub(super) struct Threats<'d> {
    data: &'d ReportData<'d>,
    /// What any finding calls a victim, and the hosts that logged the events, in lower case.
    victims: HashSet<String>,
}

impl<'d> Threats<'d> {
    pub(super) fn of(data: &'d ReportData<'d>) -> Self {
        let indicators = data.findings.iter().flat_map(Finding::indicators);
        let indicators = indicators.map(|(_, it)| Normalised::of(it));
        let named = indicators
            .filter(|it| it.side == Side::Victim)
            .map(|it| it.value);
        let events = data.findings.iter().flat_map(|it| data.events_of(it));
        let victims = named.chain(events.map(|(_, event)| event.host.clone()));
        Self {
            data,
            victims: victims.map(|it| it.to_lowercase()).collect(),
        }
    }

    /// `submission` is the finding's own flag, or one that is merged into it.
    pub(super) fn judge(
        &self,
        finding: &Finding<'_>,
        submission: &Submission,
        indicator: &Indicator,
    ) -> Result<Normalised, NoThreat> {
        let (flag, normalised) = (&submission.flag, Normalised::of(indicator));
        let is_doubted = |it: &Submission| match it.verdict() {
            Some(verdict) => verdict == ReviewVerdict::Disputed,
            None => has_word(&it.flag.claim.classification, "benign false legitimate"),
        };
        // Other kinds, such as `powershell.exe` or a user's name, are usually the victim's own.
        let speaks_for_itself = match normalised.kind {
            Kind::Ipv4 | Kind::Ipv6 => {
                let address = normalised.value.split('/').next().unwrap_or_default();
                is_private_ip(address) == Some(false)
            }
            Kind::Domain | Kind::Url | Kind::Md5 | Kind::Sha1 | Kind::Sha256 | Kind::Sha512 => true,
            _ => false,
        };
        if flag
            .grounding
            .indicators
            .reason_against(&indicator.value)
            .is_some()
            || self.data.replay.of_flag(flag).differs()
        {
            Err(NoThreat::Ungrounded)
        } else if normalised.side == Side::Bystander
            || self.victims.contains(&normalised.value.to_lowercase())
        {
            Err(NoThreat::Victim)
        } else if is_doubted(finding.submission) || is_doubted(submission) {
            Err(NoThreat::Doubted)
        } else if matches!(normalised.kind, Kind::Host | Kind::Other)
            || livefire_redact::holds_placeholder(&indicator.value)
        {
            Err(NoThreat::Unobservable)
        } else if normalised.side == Side::Unstated && !speaks_for_itself {
            Err(NoThreat::SideUnstated)
        } else {
            Ok(normalised)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_read_by_its_words_and_its_value() {
        let md5 = "0123456789abcdef0123456789abcdef";
        let sysmon = format!("MD5={}", md5.to_uppercase());
        for (label, value, kind, normalised) in [
            ("ip", "203.0.113.7", Kind::Ipv4, "203.0.113.7"),
            ("ipv4", "203.0.113.7:443", Kind::Ipv4, "203.0.113.7"),
            ("ip_address", "2001:DB8:0::1", Kind::Ipv6, "2001:db8::1"),
            ("network", "203.0.113.0/24", Kind::Ipv4, "203.0.113.0/24"),
            ("ip_address", "203.0.113", Kind::Other, "203.0.113"),
            ("c2_domain", "Evil.Example.", Kind::Domain, "evil.example"),
            ("domain", "CORP", Kind::Other, "CORP"),
            (
                "url",
                "https://evil.example/A",
                Kind::Url,
                "https://evil.example/A",
            ),
            ("url_path", "/shell.php", Kind::Other, "/shell.php"),
            ("file_hash", &sysmon, Kind::Md5, md5),
            ("sha256", md5, Kind::Md5, md5),
            ("ntlm_hash", md5, Kind::Other, md5),
            (
                "file_path",
                r"C:\Users\Public\a b.exe",
                Kind::File,
                "a b.exe",
            ),
            (
                "process",
                "vssadmin delete shadows",
                Kind::CommandLine,
                "vssadmin delete shadows",
            ),
            ("user_agent", "sqlmap/1.7", Kind::UserAgent, "sqlmap/1.7"),
            (
                "responsible_identity",
                "a@example.com",
                Kind::Account,
                "a@example.com",
            ),
            (
                "email_address",
                "A@example.com",
                Kind::Email,
                "a@example.com",
            ),
        ] {
            assert_eq!(
                kind_and_value(label, value),
                (kind, normalised.to_owned()),
                "{label}"
            );
        }
    }
}
