//! The names that a dataset has, taken apart: `alice@corp.acme.com` gives a user and two labels.

use std::collections::{BTreeMap, BTreeSet};

use livefire_logs::bare_address;
use livefire_logs::mapping::UNKNOWN_HOST;
use livefire_logs::search::fold;

use super::lists::{is_built_in, is_domain, is_id, is_private_domain, split_domain};
use super::{Kind, Reason};
use crate::addresses::is_spelled_address;

/// Windows cuts a computer's name to this length, for its account.
const NETBIOS_BYTES: usize = 15;

/// All names are in lower case. Adding the same ones in any order gives the same value.
#[derive(Default)]
pub(crate) struct Found {
    pub(super) names: BTreeMap<String, Kind>,
    /// Those that only a path suggests.
    pub(super) folders: BTreeSet<String>,
    /// The local parts of mail addresses, each with its domain.
    pub(super) mailboxes: BTreeSet<(String, String)>,
    /// The organisation's own domains.
    pub(super) domains: BTreeSet<String>,
    pub(super) kept: BTreeMap<String, Reason>,
}

impl Found {
    pub(crate) fn len(&self) -> usize {
        self.names.len()
            + self.folders.len()
            + self.mailboxes.len()
            + self.domains.len()
            + self.kept.len()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other
            .names
            .iter()
            .for_each(|(name, kind)| self.add(name, *kind));
        other
            .kept
            .iter()
            .for_each(|(name, reason)| self.keep(name, *reason));
        self.folders.extend(other.folders);
        self.mailboxes.extend(other.mailboxes);
        self.domains.extend(other.domains);
    }

    pub(crate) fn add_host(&mut self, host: &str) {
        let host = fold(host.trim());
        if host == UNKNOWN_HOST {
            return;
        }
        // The mappings give an application's name, such as `Microsoft Teams`, as a host too.
        if host.contains(' ') {
            return self.keep(&host, Reason::NotAName);
        }
        for name in host
            .split(['/', '\\'])
            .map(|it| it.trim_end_matches(['.', '$']))
        {
            match name.split_once('.') {
                _ if bare_address(name).is_some() => {}
                None => self.add_short_host(name),
                Some((short, domain)) => match split_domain(name) {
                    None => self.keep(name, Reason::PublicService),
                    Some((own, _))
                        if own == short
                            && is_domain(name)
                            && psl::suffix_str(name) == Some(domain) =>
                    {
                        self.add_domain(name)
                    }
                    Some((own, _)) => {
                        self.add_short_host(short);
                        if own != short || !is_domain(name) {
                            self.add_domain(domain);
                        }
                    }
                },
            }
        }
    }

    pub(super) fn add_short_host(&mut self, name: &str) {
        self.add(name, Kind::Host);
        if let Some(cut) = name
            .get(..NETBIOS_BYTES)
            .filter(|_| !is_id(name) && !is_built_in(name))
            && cut.ends_with(char::is_alphanumeric)
            && !is_spelled_address(name)
        {
            self.add(cut, Kind::Host);
        }
    }

    pub(crate) fn add_user(&mut self, user: &str) {
        let user = fold(user.trim());
        let names = match user.split_once('/') {
            Some((_, path)) if user.starts_with("arn:") => path,
            // A password follows a colon in some sensors' logs, and an ARN with no path is a root's.
            _ if user.starts_with("arn:") => return self.keep(&user, Reason::BuiltIn),
            _ => user.split(':').next().unwrap_or_default(),
        };
        for name in names.split(['/', '\\']) {
            let (name, domain) = name.split_once('@').unwrap_or((name, ""));
            self.add_domain(domain);
            // Entra writes a guest as `alice_example.com#EXT#`.
            let name = name.trim_end_matches("#ext#");
            match name.strip_suffix('$') {
                Some(computer) => self.add_host(computer),
                None if bare_address(name).is_some() => {}
                // `john.doe` is an account, and `ec2.amazonaws.com` is not.
                None if is_private_domain(name)
                    || (name.matches('.').count() >= 2 && is_domain(name)) =>
                {
                    self.add_host(name)
                }
                None => self.add(name, Kind::User),
            }
        }
    }

    /// Adds a DNS suffix or a Windows domain.
    pub(crate) fn add_domain(&mut self, domain: &str) {
        if !domain.contains('.') {
            return self.add(domain, Kind::Domain);
        }
        if bare_address(domain).is_some() || self.domains.contains(domain) {
            return;
        }
        let Some((own, suffix)) = split_domain(domain) else {
            return self.keep(domain, Reason::PublicService);
        };
        own.split('.')
            .for_each(|label| self.add(label, Kind::Domain));
        // A private network may have a last label of its own.
        if !is_domain(domain) {
            self.add(suffix, Kind::Domain);
        }
        let registered = own.rsplit('.').next().unwrap_or(own);
        self.domains
            .extend([domain.to_owned(), format!("{registered}.{suffix}")]);
    }

    pub(super) fn add(&mut self, name: &str, kind: Kind) {
        if let Some(known) = self.names.get_mut(name) {
            *known = kind.min(*known);
            return;
        }
        let word = name.trim_matches(|it: char| it.is_ascii() && !it.is_ascii_alphanumeric());
        if word.len() < name.len() && !is_built_in(name) {
            self.add(word, kind);
        } else if !name.is_empty() && !is_spelled_address(name) {
            self.names.insert(name.to_owned(), kind);
        }
    }

    fn keep(&mut self, name: &str, reason: Reason) {
        let known = self.kept.entry(name.to_owned()).or_insert(reason);
        *known = reason.min(*known);
    }
}
