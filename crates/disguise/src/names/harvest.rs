//! Finds the names in one event. The mappings know most; the rest is what no view has a column for.

use std::cell::LazyCell;

use livefire_logs::mapping::Entity;
use livefire_logs::search::fold;
use memchr::{memchr_iter, memmem};

use super::found::Found;
use super::lists::{is_domain, is_private_domain, split_domain};
use super::matcher::Matcher;
use crate::words::{Text, backslashes_ending};

/// A local part with more digits is a message's id, of which each mail has another.
const MAX_DIGITS_IN_MAILBOX: usize = 4;

impl Found {
    pub(crate) fn add_event(&mut self, raw: &str, entities: &[Entity]) {
        let lower = raw.to_ascii_lowercase();
        let (text, lower) = (Text::new(raw.as_bytes()), lower.as_str());
        for (role, value) in entities {
            match role.kind {
                "host" => self.add_host(value),
                "user" => {
                    self.add_user(value);
                    self.add_windows_domains(text, lower, value);
                }
                // A search list appends the local suffix to any name, so long ones say little.
                "domain"
                    if is_private_domain(value)
                        && value.matches('.').count() == 2
                        && !value.contains('_') =>
                {
                    self.add_host(value);
                }
                _ => {}
            }
        }
        self.add_mailboxes(text, lower);
        self.add_home_folders(lower);
        self.add_file_servers(lower);
    }

    /// Adds a value of a field such as `TargetDomainName`, which the mappings drop or do not know.
    pub(crate) fn add_field(&mut self, name: &str, value: &str) {
        const OF_DOMAINS: [&str; 3] = ["domainname", "account domain", "accountdomain"];
        const OF_USERS: [&str; 3] = ["username", "user_name", "authuser"];
        const OF_HOSTS: [&str; 4] = ["hostname", "computername", "workstationname", "srcname"];
        let is = |endings: &[&str]| {
            let end = |it: &str| name.get(name.len().checked_sub(it.len())?..);
            (endings.iter()).any(|it| end(it).is_some_and(|end| end.eq_ignore_ascii_case(it)))
        };
        let is_word = |text: &str| text.bytes().all(is_in_short_name);
        if is(&OF_USERS) && value.split('.').all(is_word) {
            self.add_user(value);
        } else if value.contains([' ', '\\', '.']) {
            // With a dot, it may as well be any domain that was looked up.
        } else if is(&OF_DOMAINS) {
            self.add_domain(&fold(value));
        } else if is(&OF_HOSTS) && is_word(value)
            // Windows names a computer's account so.
            || is(&["name"]) && value.strip_suffix('$').is_some_and(is_word) && !is(&["sharename"])
        {
            self.add_host(value);
        }
    }

    /// Adds the `SERVER` of each `\\SERVER\share`, however often its backslashes are escaped.
    fn add_file_servers(&mut self, lower: &str) {
        let bytes = lower.as_bytes();
        for at in memchr_iter(b'\\', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\\')) {
            let before = backslashes_ending(&bytes[..=at]);
            let rest = &bytes[at + 1..];
            let length = rest.iter().take(64).take_while(|it| is_in_short_name(**it));
            let length = length.count();
            let after = rest[length..]
                .iter()
                .take(64)
                .take_while(|it| **it == b'\\');
            let starts_path = matches!(
                bytes[..at + 1 - before],
                [] | [.., b' ' | b'\t' | b'"' | b'\'' | b'=' | b'>' | b',']
            );
            if starts_path && length > 0 && before == 2 * after.count() {
                self.add_host(&lower[at + 1..][..length]);
            }
        }
    }

    /// Adds the `CORP` of each `CORP\user` that is not the middle of a path.
    fn add_windows_domains(&mut self, text: Text<'_>, lower: &str, user: &str) {
        for at in memmem::find_iter(lower.as_bytes(), &format!("\\{user}")) {
            let end = at - backslashes_ending(&text.bytes[..at]);
            if text.can_end_word(at + 1 + user.len())
                && !lower[at + 1 + user.len()..].starts_with("\\\\")
                && let Some(place) = text.name_before(end, b"-_.")
                && !lower[..place.start].ends_with(['\\', '/', '%', '$'])
                && !text.bytes[place.clone()].iter().any(u8::is_ascii_lowercase)
            {
                self.add_domain(&lower[place]);
            }
        }
    }

    fn add_mailboxes(&mut self, text: Text<'_>, lower: &str) {
        let signs = memchr_iter(b'@', text.bytes).map(|at| (at, 1));
        for (at, length) in signs.chain(memmem::find_iter(text.bytes, "%40").map(|at| (at, 3))) {
            let rest = &lower[at + length..];
            let in_domain = |it: &u8| it.is_ascii_alphanumeric() || b".-".contains(it);
            let domain =
                rest[..rest.bytes().take(255).take_while(in_domain).count()].trim_end_matches('.');
            // SSH names its algorithms as `aes128-gcm@openssh.com`.
            if is_domain(domain)
                && !["ssh.com", "ssh.org", "lysator.liu.se"]
                    .iter()
                    .any(|it| domain.ends_with(it))
                && let Some(place) = text.name_before(at, b"._-")
                && lower[place.clone()]
                    .bytes()
                    .filter(u8::is_ascii_digit)
                    .count()
                    <= MAX_DIGITS_IN_MAILBOX
            {
                self.mailboxes
                    .insert((lower[place].to_owned(), domain.to_owned()));
            }
        }
    }

    /// Adds the `NAME` of each `C:\Users\NAME\` and `/home/NAME/`.
    fn add_home_folders(&mut self, lower: &str) {
        let bytes = lower.as_bytes();
        let on_windows = memmem::find_iter(bytes, "\\users\\")
            .filter(|&at| bytes[..at - backslashes_ending(&bytes[..at])].ends_with(b":"));
        // A web site's `/home/` is no folder of an account.
        let on_unix = memmem::find_iter(bytes, "/home/")
            .filter(|&at| matches!(bytes[..at], [] | [.., b' ' | b'"' | b'\'' | b'=' | b'>']));
        let is_request = LazyCell::new(|| lower.contains("http/") || lower.contains("mozilla/"));
        let on_unix = on_unix.take_while(|_| !*is_request);
        for start in on_windows.map(|at| at + 7).chain(on_unix.map(|at| at + 6)) {
            let rest = lower[start..].trim_start_matches('\\');
            let in_name =
                |it: &u8| it.is_ascii_alphanumeric() || !it.is_ascii() || b"._-".contains(it);
            let length = rest.bytes().take(64).take_while(in_name).count();
            // A short name, as in `ALICES~1`, still shows the start of the long one.
            if matches!(
                rest.as_bytes()[length..],
                [b'\\' | b'/', ..] | [b'~', b'1'..=b'9', b'\\', ..]
            ) && !rest[length..].starts_with("\\u00")
                && !self.folders.contains(&rest[..length])
            {
                self.folders.insert(rest[..length].to_owned());
            }
        }
    }
}

fn is_in_short_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_".contains(&byte)
}

/// Finds further hosts by the organisation's own domains, as `files` in `files.corp.acme.com`.
pub(crate) struct OwnDomains(Matcher);

impl OwnDomains {
    /// `None` if the organisation has none.
    pub(crate) fn of(found: &Found) -> Option<Self> {
        let domains = found.domains.iter().filter(|it| split_domain(it).is_some());
        (!found.domains.is_empty()).then(|| Self(Matcher::new(domains.zip(0..))))
    }

    pub(crate) fn add_hosts(&self, raw: &[u8], found: &mut Found) {
        let text = Text::new(raw);
        for (domain, _) in self
            .0
            .find_at(text, memchr_iter(b'.', raw).map(|at| at + 1))
        {
            if let Some(place) = text.name_before(domain.start - 1, b"-_")
                // After these it is a label of a domain or of a service's record.
                && !matches!(raw[..place.start], [.., b'.' | b'@' | b'_'] | [.., b'%', b'4', b'0'])
            {
                found.add_short_host(&String::from_utf8_lossy(&raw[place]).to_ascii_lowercase());
            }
        }
    }
}
