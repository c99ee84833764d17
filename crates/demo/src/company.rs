//! The company's accounts, machines and addresses. Every public address and name is reserved
//! for documentation.

use fastrand::Rng;

use crate::formats::pick;

pub(crate) const OFFICE_ADDRESS: &str = "192.0.2.10";
pub(crate) const AWS_ACCOUNT: &str = "111122223333";
pub(crate) const BROWSERS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/144.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:147.0) Gecko/20100101 Firefox/147.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/19.2 Safari/605.1.15",
    "Mozilla/5.0 (Linux; Android 16) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/144.0.0.0 Mobile Safari/537.36",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) name: &'static str,
    pub(crate) address: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Staff {
    pub(crate) account: &'static str,
    pub(crate) workstation: Machine,
}

const fn machine(name: &'static str, address: &'static str) -> Machine {
    Machine { name, address }
}

const fn staff(account: &'static str, name: &'static str, address: &'static str) -> Staff {
    Staff {
        account,
        workstation: machine(name, address),
    }
}

pub(crate) const DOMAIN_CONTROLLER: Machine = machine("dc01", "10.20.0.10");
pub(crate) const FILE_SERVER: Machine = machine("fs01", "10.20.0.20");
pub(crate) const BASTION: Machine = machine("bastion01", "10.20.0.30");
pub(crate) const SCANNER: Machine = machine("scanner01", "10.20.0.40");
pub(crate) const WEB_SERVER: Machine = machine("web01", "10.20.2.80");
pub(crate) const DATABASE: Machine = machine("db01", "10.20.2.90");

pub(crate) const FINANCE: Staff = staff("finance01", "ws-finance01", "10.20.1.31");
pub(crate) const SALES: Staff = staff("sales02", "ws-sales02", "10.20.1.42");
pub(crate) const IT_ADMIN: Staff = staff("itadmin01", "ws-itadmin01", "10.20.1.71");
pub(crate) const STAFF: [Staff; 14] = [
    FINANCE,
    staff("finance02", "ws-finance02", "10.20.1.32"),
    staff("sales01", "ws-sales01", "10.20.1.41"),
    SALES,
    staff("sales03", "ws-sales03", "10.20.1.43"),
    staff("support01", "ws-support01", "10.20.1.51"),
    staff("support02", "ws-support02", "10.20.1.52"),
    staff("dev01", "ws-dev01", "10.20.1.61"),
    staff("dev02", "ws-dev02", "10.20.1.62"),
    staff("dev03", "ws-dev03", "10.20.1.63"),
    IT_ADMIN,
    staff("hr01", "ws-hr01", "10.20.1.81"),
    staff("legal01", "ws-legal01", "10.20.1.82"),
    staff("marketing01", "ws-marketing01", "10.20.1.83"),
];

/// The outside services that staff use, as name and address.
pub(crate) const SERVICES: [(&str, &str); 12] = [
    ("mail.office-suite.example", "198.51.100.11"),
    ("login.office-suite.example", "198.51.100.12"),
    ("files.office-suite.example", "198.51.100.13"),
    ("app.crm.example", "198.51.100.21"),
    ("chat.teamtalk.example", "198.51.100.22"),
    ("git.codehost.example", "198.51.100.23"),
    ("www.news.example", "198.51.100.24"),
    ("www.search.example", "198.51.100.25"),
    ("updates.os-vendor.example", "203.0.113.14"),
    ("static.cdn.example.net", "203.0.113.15"),
    ("portal.payroll.example", "203.0.113.16"),
    ("www.example.com", "192.0.2.80"),
];

/// A member of the public. Some share the intruder's network, so the range alone proves nothing.
pub(crate) fn visitor_address(rng: &mut Rng) -> String {
    match rng.u8(..10) {
        0 => format!("2001:db8:{:x}::{:x}", rng.u16(1..64), rng.u16(1..16)),
        1..=3 => format!("203.0.113.{}", rng.u8(130..=250)),
        _ => format!("198.51.100.{}", rng.u8(100..=250)),
    }
}

pub(crate) fn any_staff(rng: &mut Rng) -> Staff {
    pick(rng, &STAFF)
}
