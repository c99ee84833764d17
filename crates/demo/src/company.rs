//! A company's accounts, machines and addresses. Every public address and name is reserved
//! for documentation.

use std::ops::Range;

use fastrand::Rng;

use crate::clock::{Time, at};
use crate::draw::choose;
use crate::formats::cloud::{AwsCaller, Principal};
use crate::formats::windows::Process;
use crate::seeded::LongTail;

pub(crate) const EDGE: &str = r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe";
pub(crate) const DEFENDER: &str = r"C:\Program Files\Windows Defender\MsMpEng.exe";
pub(crate) const CONFIGURATION_MANAGER: &str = r"C:\Windows\CCM\CcmExec.exe";
pub(crate) const BROWSERS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/144.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:147.0) Gecko/20100101 Firefox/147.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/19.2 Safari/605.1.15",
    "Mozilla/5.0 (Linux; Android 16) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/144.0.0.0 Mobile Safari/537.36",
];

/// One of the company's computers, or a site outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) address: String,
}

impl Machine {
    pub(crate) fn new(name: impl Into<String>, address: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            address: address.into(),
        }
    }

    /// A program that runs here as the system.
    pub(crate) fn runs<'a>(&'a self, image: &'a str) -> Process<'a> {
        Process {
            machine: self,
            account: "SYSTEM",
            image,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Staff {
    pub(crate) account: String,
    pub(crate) workstation: Machine,
    /// The public address of one who sometimes works from home.
    pub(crate) home_address: Option<String>,
}

impl Staff {
    pub(crate) fn runs<'a>(&'a self, image: &'a str) -> Process<'a> {
        Process {
            machine: &self.workstation,
            account: &self.account,
            image,
        }
    }

    /// A path in this person's profile.
    pub(crate) fn path(&self, rest: &str) -> String {
        format!(r"C:\Users\{}\{rest}", self.account)
    }
}

pub(crate) struct Aws {
    pub(crate) account: String,
    pub(crate) region: &'static str,
    pub(crate) admin: String,
    pub(crate) admin_agent: String,
    pub(crate) shop_user: String,
    pub(crate) shop_agent: String,
    pub(crate) shop_secret: String,
    pub(crate) export_role: String,
    pub(crate) assets_bucket: String,
    pub(crate) exports_bucket: String,
    pub(crate) audit_bucket: String,
}

pub(crate) struct Company {
    /// The start of the day, in seconds since 1970.
    pub(crate) midnight: i64,
    /// The office is open for twelve hours from this one, in UTC.
    pub(crate) opening_hour: u32,
    pub(crate) country: &'static str,
    pub(crate) domain: String,
    pub(crate) windows_domain: String,
    /// The security identifier of the domain, which starts that of each account.
    pub(crate) domain_sid: String,
    pub(crate) office_address: String,
    pub(crate) shop_address: String,
    pub(crate) aws: Aws,
    /// The first three numbers of the servers' addresses.
    pub(crate) server_network: String,
    pub(crate) domain_controller: Machine,
    pub(crate) file_server: Machine,
    pub(crate) bastion: Machine,
    pub(crate) scanner: Machine,
    pub(crate) web_server: Machine,
    pub(crate) database: Machine,
    pub(crate) sensor: String,
    pub(crate) staff: Vec<Staff>,
    pub(crate) it_admin: Staff,
    pub(crate) developer: Staff,
    pub(crate) backup_account: String,
    pub(crate) shares: [&'static str; 3],
    pub(crate) browser: &'static str,
    /// The outside services that staff use every day.
    pub(crate) services: Vec<Machine>,
    pub(crate) search_engine: String,
    /// The rare but harmless things. The company without a seed has none.
    pub(crate) tail: Option<LongTail>,
}

impl Company {
    pub(crate) fn office_hours(&self) -> Range<Time> {
        at(self.opening_hour, 0)..at(self.opening_hour + 12, 0)
    }

    pub(crate) fn mailbox(&self, account: &str) -> String {
        format!("{account}@{}", self.domain)
    }

    pub(crate) fn internal_name(&self, host: &str) -> String {
        format!("{host}.corp.{}", self.domain)
    }

    pub(crate) fn cloud_admin(&self) -> AwsCaller<'_> {
        AwsCaller {
            principal: Principal::User(&self.aws.admin),
            address: &self.office_address,
            agent: &self.aws.admin_agent,
            region: self.aws.region,
        }
    }

    pub(crate) fn shop_caller(&self) -> AwsCaller<'_> {
        AwsCaller {
            principal: Principal::User(&self.aws.shop_user),
            address: &self.shop_address,
            agent: &self.aws.shop_agent,
            region: self.aws.region,
        }
    }

    pub(crate) fn any_staff(&self, rng: &mut Rng) -> &Staff {
        choose(rng, &self.staff)
    }

    /// The long tail, for one event in five.
    pub(crate) fn sometimes_tail(&self, rng: &mut Rng) -> Option<&LongTail> {
        self.tail.as_ref().filter(|_| rng.u8(..5) == 0)
    }

    pub(crate) fn any_site(&self, rng: &mut Rng) -> &Machine {
        match self.sometimes_tail(rng) {
            Some(tail) => tail.site(rng),
            None => choose(rng, &self.services),
        }
    }

    /// The public address from which `staff` works at some moment.
    pub(crate) fn address_of<'a>(&'a self, rng: &mut Rng, staff: &'a Staff) -> &'a str {
        let home = staff.home_address.as_ref().filter(|_| rng.u8(..4) == 0);
        home.unwrap_or(&self.office_address)
    }

    /// A member of the public. Some share the intruder's network, so the range alone proves nothing.
    pub(crate) fn visitor_address(&self, rng: &mut Rng) -> String {
        if let Some(tail) = &self.tail {
            return tail.visitor(rng).to_owned();
        }
        match rng.u8(..10) {
            0 => format!("2001:db8:{:x}::{:x}", rng.u16(1..64), rng.u16(1..16)),
            1..=3 => format!("203.0.113.{}", rng.u8(130..=250)),
            _ => format!("198.51.100.{}", rng.u8(100..=250)),
        }
    }
}
