//! What an indicator is, whatever an agent has called it, and whose it is.
//!
//! Kinds and roles are free labels, so both are read by their words. A kind holds only if the
//! value has its form.

use std::net::IpAddr;

use livefire_ledger::Indicator;
use livefire_logs::{Cidr, bare_address};
use serde::Serialize;

const VICTIM_WORDS: &str = "victim victims target targeted targets affected compromised impacted \
    infected abused stolen asset attacked exploited impersonated customer our own";
const BYSTANDER_WORDS: &str = "context benign legitimate normal expected baseline defender internal \
    known trusted unrelated false allowlisted whitelisted allowed authorized authorised approved";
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
    /// An address has no port, and what has no letter case is in lower case.
    pub(super) value: String,
    pub(super) side: Side,
}

impl Normalised {
    pub(super) fn of(indicator: &Indicator) -> Self {
        let (kind, value) = kind_and_value(&indicator.kind, &indicator.value);
        // A kind such as `victim_ip` has the role in it.
        let side = indicator
            .role
            .iter()
            .chain([&indicator.kind])
            .map(|label| match label {
                _ if denies(label, ATTACKER_WORDS) => Side::Bystander,
                _ if affirms(label, VICTIM_WORDS) => Side::Victim,
                _ if affirms(label, BYSTANDER_WORDS) => Side::Bystander,
                _ if has_word(label, ATTACKER_WORDS) => Side::Attacker,
                _ => Side::Unstated,
            })
            .find(|it| *it != Side::Unstated)
            .unwrap_or(Side::Unstated);
        Self { kind, value, side }
    }
}

/// Whether a flag's classification says that nothing is wrong.
pub(super) fn says_benign(classification: &str) -> bool {
    let is_about_ssh = classification.contains("authorized_keys");
    affirms(classification, "benign false legitimate expected")
        || (affirms(classification, "authorized authorised") && !is_about_ssh)
        || denies(classification, ATTACKER_WORDS)
        || denies(classification, "finding findings suspicious")
}

fn affirms(label: &str, words: &str) -> bool {
    has_word(label, words) && !denies(label, words)
}

/// Whether one of the words is negated, as in `not_an_attacker`.
fn denies(label: &str, words: &str) -> bool {
    let parts = Vec::from_iter(label.split('_').filter(|it| !has_word(it, "a an the")));
    (parts.array_windows()).any(|[a, b]| has_word(a, "no non not") && has_word(b, words))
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
            (Kind::File, written)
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
                r"C:\Users\Public\a b.exe",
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
