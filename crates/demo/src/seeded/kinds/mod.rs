//! The kinds of attack. Each is in a file with its look-alikes, whose comments say what tells them apart.

mod cloud;
mod files;
mod foothold;
mod identity;
mod movement;
mod shop;

use super::names::{Name, user_folder};
use super::scene::Scene;
use crate::clock::{Time, at};
use crate::company::Staff;

/// Values that occur in an attack's events and in no benign one.
type Indicators = Vec<String>;
type Play = for<'c> fn(&mut Scene<'c>, &mut Intruder<'c>) -> Indicators;

pub(super) struct Kind {
    /// The attack's id in every key, also that of the demo without a seed.
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    pub(super) play: Play,
}

const fn kind(id: &'static str, title: &'static str, play: Play) -> Kind {
    Kind { id, title, play }
}

pub(super) static SQL_INJECTION: Kind = kind(
    "shop-sql-injection",
    "SQL injection in the shop reads a table of passwords",
    shop::inject_sql,
);
pub(super) static WEB_SHELL: Kind = kind(
    "shop-web-shell",
    "A web shell is uploaded to the shop and used",
    shop::plant_shell,
);
pub(super) static PASSWORD_SPRAY: Kind = kind(
    "password-spray",
    "A password spray gets into a mailbox",
    identity::spray,
);
pub(super) static FORWARDING_RULE: Kind = kind(
    "invoice-forwarding-rule",
    "An intruder's inbox rule forwards invoices outside",
    identity::divert_invoices,
);
pub(super) static MACRO: Kind = kind(
    "macro-powershell",
    "An attachment's macro runs PowerShell that fetches an implant",
    foothold::run_macro,
);
pub(super) static PERSISTENCE: Kind = kind(
    "implant-persistence",
    "The implant registers itself to start again",
    foothold::persist,
);
pub(super) static BEACON: Kind = kind(
    "https-beacon",
    "The implant keeps calling its server",
    foothold::beacon,
);
pub(super) static LSASS_DUMP: Kind = kind(
    "lsass-dump",
    "The implant has the memory of LSASS dumped",
    movement::dump_credentials,
);
pub(super) static SMB_SWEEP: Kind = kind(
    "smb-sweep",
    "A workstation sweeps the servers for SMB",
    movement::sweep,
);
pub(super) static REMOTE_SERVICE: Kind = kind(
    "remote-service",
    "A stolen account installs a service on the file server",
    movement::move_to_file_server,
);
pub(super) static ROGUE_ADMIN: Kind = kind(
    "rogue-domain-admin",
    "A stolen account creates an administrator of the domain",
    identity::add_rogue_admin,
);
pub(super) static DNS_EXFILTRATION: Kind = kind(
    "dns-exfiltration",
    "Files are archived and sent out in DNS queries",
    files::exfiltrate,
);
pub(super) static RANSOMWARE: Kind = kind(
    "ransomware",
    "Shadow copies are deleted and the shares encrypted",
    files::encrypt,
);
pub(super) static IAM_BACKDOOR: Kind = kind(
    "iam-backdoor-user",
    "The shop's stolen AWS key creates an administrator",
    cloud::create_backdoor,
);
pub(super) static SECRETS_READ: Kind = kind(
    "secrets-read",
    "A stolen AWS key lists and reads secrets",
    cloud::steal_secrets,
);
pub(super) static PUBLIC_BUCKET: Kind = kind(
    "public-bucket",
    "The customer exports are made public and downloaded",
    cloud::open_exports,
);
pub(super) static CLOUD_MINING: Kind = kind(
    "cloud-mining",
    "A stolen AWS key starts GPU instances",
    cloud::mine,
);

/// What the attackers have, and have gained so far.
pub(super) struct Intruder<'c> {
    /// The end of the chain that is being played.
    pub(super) leaves: Time,
    web_address: String,
    cloud_address: String,
    mail_address: String,
    mail_victim: &'c Staff,
    has_mailbox: bool,
    victim: &'c Staff,
    implant_name: Name,
    implant: String,
    /// The program that runs on the file server, once there is one.
    server_implant: Option<String>,
    backdoor_user: Option<String>,
}

impl<'c> Intruder<'c> {
    pub(super) fn new(scene: &mut Scene<'c>) -> Self {
        let (victim, implant_name) = (scene.employee(), scene.name());
        Self {
            leaves: at(0, 0),
            web_address: scene.address(),
            cloud_address: scene.address(),
            mail_address: scene.address(),
            mail_victim: scene.employee(),
            has_mailbox: false,
            victim,
            implant_name,
            implant: implant_name.program(&victim.path(user_folder(scene.rng()))),
            server_implant: None,
            backdoor_user: None,
        }
    }
}

/// Every seed has all of these, whatever its attacks.
pub(super) fn play_look_alikes(scene: &mut Scene<'_>) {
    shop::look_alikes(scene);
    identity::look_alikes(scene);
    foothold::look_alikes(scene);
    movement::look_alikes(scene);
    files::look_alikes(scene);
    cloud::look_alikes(scene);
}
