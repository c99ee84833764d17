//! The company of the demo without a seed, on Tuesday 10 March 2026.

use crate::company::{Aws, Company, EDGE, Machine, Staff};

/// Each account, with the last number of its workstation's address.
const STAFF: [(&str, u8); 14] = [
    ("finance01", 31),
    ("finance02", 32),
    ("sales01", 41),
    ("sales02", 42),
    ("sales03", 43),
    ("support01", 51),
    ("support02", 52),
    ("dev01", 61),
    ("dev02", 62),
    ("dev03", 63),
    ("itadmin01", 71),
    ("hr01", 81),
    ("legal01", 82),
    ("marketing01", 83),
];

/// The outside services that staff use, as name and address.
const SERVICES: [(&str, &str); 12] = [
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

fn staff((account, number): (&str, u8)) -> Staff {
    Staff {
        account: account.into(),
        workstation: Machine::new(format!("ws-{account}"), format!("10.20.1.{number}")),
        home_address: None,
    }
}

pub(super) fn victim() -> Staff {
    staff(STAFF[0])
}

pub(super) fn company() -> Company {
    Company {
        midnight: 1_773_100_800,
        opening_hour: 7,
        country: "GB",
        domain: "example.com".into(),
        windows_domain: "EXAMPLE".into(),
        domain_sid: "S-1-5-21-1004336348-1177238915-682003330".into(),
        office_address: "192.0.2.10".into(),
        shop_address: "192.0.2.80".into(),
        aws: Aws {
            account: "111122223333".into(),
            region: "us-east-1",
            admin: "cloudadmin01".into(),
            admin_agent: "aws-cli/2.33.4 Python/3.13.11 Windows/11".into(),
            shop_user: "web-deploy".into(),
            shop_agent: "aws-sdk-php/3.369.2 OS/Linux".into(),
            shop_secret: "prod/shop/database".into(),
            export_role: "export-job".into(),
            assets_bucket: "example-shop-assets".into(),
            exports_bucket: "example-customer-exports".into(),
            audit_bucket: "example-audit-logs".into(),
        },
        server_network: "10.20.0".into(),
        domain_controller: Machine::new("dc01", "10.20.0.10"),
        file_server: Machine::new("fs01", "10.20.0.20"),
        bastion: Machine::new("bastion01", "10.20.0.30"),
        scanner: Machine::new("scanner01", "10.20.0.40"),
        web_server: Machine::new("web01", "10.20.2.80"),
        database: Machine::new("db01", "10.20.2.90"),
        sensor: "sensor01".into(),
        staff: STAFF.map(staff).into(),
        it_admin: staff(STAFF[10]),
        developer: staff(STAFF[7]),
        backup_account: "svc-backup".into(),
        shares: ["Finance", "Legal", "Sales"],
        browser: EDGE,
        services: SERVICES
            .map(|(name, address)| Machine::new(name, address))
            .into(),
        search_engine: "www.search.example".into(),
        tail: None,
    }
}
