//! Draws a company.

use fastrand::Rng;

use super::names::{COUNTRIES, DEPARTMENTS, Deck, Names, REGIONS, aws_agent};
use super::tail::LongTail;
use crate::company::{Aws, Company, EDGE, Machine, Staff};
use crate::draw::{pick, random_text};

/// Monday 6 January 2025, in seconds since 1970.
const FIRST_MONDAY: i64 = 1_736_121_600;
const BROWSERS: [&str; 3] = [
    EDGE,
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files\BraveSoftware\Brave-Browser\Application\brave.exe",
];
/// The servers have the addresses from 1 to this in their network.
pub(super) const SERVER_ADDRESSES: u32 = 70;

pub(super) fn draw(rng: &mut Rng, mut names: Names) -> Company {
    let name = names.words.deal();
    let network = match rng.u8(..3) {
        0 => "192.168".to_owned(),
        1 => format!("172.{}", rng.u8(16..32)),
        _ => format!("10.{}", rng.u8(..)),
    };
    let mut subnets = Deck::new(rng, (0..=250).map(|subnet| format!("{network}.{subnet}")));
    let (server_network, shop_network) = (subnets.deal(), subnets.deal());
    let site = pick(rng, &["hq", "main", "east", "west", "site1", "office"]);
    let staff = draw_staff(rng, &mut names, site, &subnets.deal());

    let (style, mut hosts) = (rng.u8(..3), Deck::new(rng, 1..=SERVER_ADDRESSES));
    let mut server = |rng: &mut Rng, roles: [&str; 3], network: &str| {
        let (role, number) = (pick(rng, &roles), rng.u8(1..10));
        let name = match style {
            0 => format!("{role}0{number}"),
            1 => format!("{site}-{role}-{number}"),
            _ => format!("srv-{role}{number}"),
        };
        Machine::new(name, format!("{network}.{}", hosts.deal()))
    };
    let services: Vec<_> = (0..rng.u8(10..20))
        .map(|_| names.words.deal().site(rng, names.addresses.deal()))
        .collect();
    let mut shares = Deck::new(rng, DEPARTMENTS);
    let mut sid_part = || rng.u32(100_000_000..);
    Company {
        domain_sid: format!("S-1-5-21-{}-{}-{}", sid_part(), sid_part(), sid_part()),
        midnight: FIRST_MONDAY + 86_400 * i64::from(7 * rng.u32(..104) + rng.u32(..5)),
        opening_hour: rng.u32(2..=11),
        country: pick(rng, &COUNTRIES),
        domain: name.domain(),
        windows_domain: name.joined().to_uppercase(),
        office_address: names.addresses.deal(),
        shop_address: names.addresses.deal(),
        aws: draw_aws(rng, &mut names, &name.joined()),
        domain_controller: server(rng, ["dc", "ad", "dir"], &server_network),
        file_server: server(rng, ["fs", "files", "nas"], &server_network),
        bastion: server(rng, ["bastion", "jump", "gw"], &server_network),
        scanner: server(rng, ["scanner", "vuln", "audit"], &server_network),
        web_server: server(rng, ["web", "shop", "store"], &shop_network),
        database: server(rng, ["db", "pg", "sql"], &shop_network),
        sensor: server(rng, ["sensor", "tap", "nsm"], &server_network).name,
        server_network,
        it_admin: staff[0].clone(),
        developer: staff[1].clone(),
        staff,
        backup_account: format!("svc-{}", names.words.deal().joined()),
        shares: [(); 3].map(|()| shares.deal()),
        browser: pick(rng, &BROWSERS),
        search_engine: services[0].name.clone(),
        services,
        tail: Some(LongTail::new(rng, names)),
    }
}

/// The administrator comes first, and then a developer.
fn draw_staff(rng: &mut Rng, names: &mut Names, site: &str, network: &str) -> Vec<Staff> {
    let (style, mut hosts, mut tags) = (
        rng.u8(..3),
        Deck::new(rng, 2..=254),
        Deck::new(rng, 1000..2000),
    );
    (0..rng.u8(12..=28))
        .map(|index| {
            let account = names.account(match index {
                0 => "IT",
                1 => "Dev",
                _ => pick(rng, &DEPARTMENTS),
            });
            let name = match style {
                0 => format!("ws-{}", account.replace(['.', '_'], "")),
                1 => format!("pc{}", tags.deal()),
                _ => format!("{site}-lt-{}", tags.deal()),
            };
            Staff {
                account,
                workstation: Machine::new(name, format!("{network}.{}", hosts.deal())),
                home_address: Some(names.addresses.deal()),
            }
        })
        .collect()
}

fn draw_aws(rng: &mut Rng, names: &mut Names, company: &str) -> Aws {
    let mut bucket = |uses: [&str; 3]| format!("{company}-{}", pick(rng, &uses));
    Aws {
        assets_bucket: bucket(["shop-assets", "media", "images"]),
        exports_bucket: bucket(["customer-exports", "crm-data", "warehouse"]),
        audit_bucket: bucket(["audit-logs", "trail", "logs"]),
        account: random_text(rng, b"0123456789", 12),
        region: pick(rng, &REGIONS),
        admin: names.account("Cloud"),
        admin_agent: aws_agent(rng),
        shop_user: names.words.deal().dashed(),
        shop_agent: format!(
            "aws-sdk-php/3.{}.{} OS/Linux",
            rng.u16(300..370),
            rng.u8(..9)
        ),
        shop_secret: names.words.deal().secret(),
        export_role: names.words.deal().dashed(),
    }
}
