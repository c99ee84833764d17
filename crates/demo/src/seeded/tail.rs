//! The routine's rare things: sites, visitors, programs and cloud roles that are seen once or twice.

use fastrand::Rng;
use serde_json::{Value, json};

use super::names::{Name, Names, REGIONS, aws_agent, browser_agent, library_agent, user_folder};
use crate::company::{Machine, Staff};
use crate::draw::{pick, skewed};
use crate::formats::cloud::{self, AwsCaller, Principal, call};
use crate::formats::unix::{self, Request};
use crate::formats::windows::{self, Action, EXPLORER, SERVICES_EXE, system32};
use crate::formats::{Line, Moment};

/// Windows' own tools that attackers also like, with a harmless use of each.
const TOOLS: [(&str, &str); 12] = [
    ("whoami", "/groups"),
    ("net", "use"),
    ("ipconfig", "/all"),
    ("nltest", "/sc_query"),
    ("certutil", "-store My"),
    ("reg", r"query HKCU\Environment"),
    ("schtasks", "/query"),
    ("rundll32", "printui.dll,PrintUIEntry /s"),
    ("tasklist", ""),
    ("systeminfo", ""),
    ("sc", "query Spooler"),
    ("cmd", "/c dir"),
];
const SITE_ADDRESSES: usize = 150;
const ROLES: usize = 40;

pub(crate) struct LongTail {
    names: Vec<Name>,
    sites: Vec<Machine>,
    /// Each has a name, an address and a user agent.
    roles: Vec<(Name, String, String)>,
    visitors: Vec<String>,
}

impl LongTail {
    /// Takes every name and address that is left.
    pub(super) fn new(rng: &mut Rng, mut names: Names) -> Self {
        let roles = (0..ROLES)
            .map(|_| (names.words.deal(), names.addresses.deal(), aws_agent(rng)))
            .collect();
        let hosting: Vec<_> = (0..SITE_ADDRESSES)
            .map(|_| names.addresses.deal())
            .collect();
        let words = names.words.rest();
        let sites = words
            .iter()
            .zip(hosting.iter().cycle())
            .map(|(name, address)| name.site(rng, address))
            .collect();
        Self {
            names: words,
            sites,
            roles,
            visitors: names.addresses.rest(),
        }
    }

    pub(crate) fn site(&self, rng: &mut Rng) -> &Machine {
        &self.sites[skewed(rng, self.sites.len())]
    }

    pub(crate) fn visitor(&self, rng: &mut Rng) -> &str {
        &self.visitors[skewed(rng, self.visitors.len())]
    }

    fn name(&self, rng: &mut Rng) -> Name {
        self.names[skewed(rng, self.names.len())]
    }

    pub(crate) fn shop_visit(&self, now: &mut Moment<'_>) -> Line {
        let name = self.name(now.rng);
        let (path, status) = match now.rng.u8(..6) {
            0 => (format!("/{}.php", name.joined()), 404),
            1 => (format!("/pages/{}.php", name.joined()), 200),
            2 => (format!("/search.php?q={}", name.joined()), 200),
            _ => (format!("/product.php?id={}", now.rng.u16(1..400)), 200),
        };
        let agent = &match now.rng.u8(..5) {
            0 => format!("{}/{}.{}", name.title(), now.rng.u8(1..9), now.rng.u8(..20)),
            1..=2 => library_agent(now.rng),
            _ => browser_agent(now.rng),
        };
        let bytes = if status == 200 {
            answer_bytes(now.rng)
        } else {
            196
        };
        let client = self.visitor(now.rng);
        unix::access(
            now,
            Request {
                client,
                method: "GET",
                path: &path,
                status,
                bytes,
                referrer: "-",
                agent,
            },
        )
    }

    pub(crate) fn program_start(&self, now: &mut Moment<'_>, staff: &Staff) -> Line {
        let (name, shell) = (self.name(now.rng), system32("cmd"));
        let (parent, image, arguments) = match now.rng.u8(..6) {
            0 => {
                let (tool, arguments) = pick(now.rng, &TOOLS);
                (staff.runs(&shell), system32(tool), arguments)
            }
            1..=2 => (
                staff.runs(EXPLORER),
                name.program(&staff.path(user_folder(now.rng))),
                "",
            ),
            3 => (
                staff.workstation.runs(SERVICES_EXE),
                name.program(r"C:\ProgramData"),
                "",
            ),
            _ => (staff.runs(EXPLORER), name.program(r"C:\Program Files"), ""),
        };
        windows::sysmon(now, parent, Action::Starts(&image, arguments))
    }

    /// A call by one of the company's many small jobs.
    pub(crate) fn aws_call(&self, now: &mut Moment<'_>) -> Line {
        let (name, address, agent) = &self.roles[skewed(now.rng, self.roles.len())];
        let mut region = now.company.aws.region;
        let request = match now.rng.u8(..4) {
            0 => call(
                "secretsmanager",
                "GetSecretValue",
                json!({"secretId": name.secret()}),
            ),
            1 => call("sts", "GetCallerIdentity", Value::Null),
            2 => call("s3", "ListObjects", json!({"bucketName": name.dashed()})),
            _ => {
                region = pick(now.rng, &REGIONS);
                call("ec2", "DescribeInstances", Value::Null)
            }
        };
        let principal = Principal::Role(&name.dashed());
        cloud::cloudtrail(
            now,
            AwsCaller {
                principal,
                address,
                agent,
                region,
            },
            request,
        )
    }
}

/// The size of a page of the shop, small or large.
pub(super) fn answer_bytes(rng: &mut Rng) -> u32 {
    let least = 32 << rng.u8(..11);
    rng.u32(least..least * 2)
}
