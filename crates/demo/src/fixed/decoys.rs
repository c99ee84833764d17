//! Benign events that look like attacks, and events that are awkward to read.

use serde_json::json;

use crate::behaviour::{identity, office};
use crate::clock::at;
use crate::company::{BROWSERS, CONFIGURATION_MANAGER, DEFENDER, Machine};
use crate::formats::cloud::{bucket_acl, call};
use crate::formats::network::Answer;
use crate::formats::unix::{self, Request};
use crate::formats::windows::{Audit, POWERSHELL, encoded_command};
use crate::script::Script;

pub(super) fn play(script: &mut Script<'_>) {
    approved_scan(script);
    encoded_inventory_script(script);
    monitoring_heartbeat(script);
    antivirus_lookups(script);
    nightly_backup(script);
    forgotten_password(script);
    administration(script);
    latin1_requests(script);
    oversized_stack_trace(script);
}

fn approved_scan(script: &mut Script<'_>) {
    let company = script.company;
    script.benign(at(3, 0));
    let notice = "starting weekly authenticated scan of 10.20.0.0/26, change CHG-1042";
    script.syslog(&company.scanner, "vulnscan", notice);
    let live = [
        &company.domain_controller,
        &company.file_server,
        &company.bastion,
    ];
    office::sweep(
        script,
        &company.scanner,
        (1..=30, &[22, 443, 445]),
        &live,
        0,
    );
}

fn encoded_inventory_script(script: &mut Script<'_>) {
    script.benign(at(8, 30));
    let inventory = encoded_command("Get-CimInstance Win32_QuickFixEngineering | Select HotFixID");
    for staff in &script.company.staff {
        let agent = staff.workstation.runs(CONFIGURATION_MANAGER);
        script.start(
            agent,
            POWERSHELL,
            &format!("-NonInteractive -enc {inventory}"),
        );
        script.pause(40);
    }
}

fn monitoring_heartbeat(script: &mut Script<'_>) {
    let (name, address) = ("ingest.uptime-monitor.example", "198.51.100.40");
    for beat in 0..144 {
        script.benign(at(0, beat * 10));
        if beat % 6 == 0 {
            script.dns(&script.company.web_server, name, Answer::Address(address));
        }
        script.flow(&script.company.web_server, (address, 443), 1184, 310);
    }
}

fn antivirus_lookups(script: &mut Script<'_>) {
    script.benign(at(9, 0));
    for staff in script.company.staff.iter().cycle().take(42) {
        office::check_reputation(
            script,
            staff.workstation.runs(DEFENDER),
            "av-vendor.example",
            "0x1000",
        );
        script.pause(600);
    }
}

fn nightly_backup(script: &mut Script<'_>) {
    script.benign(at(1, 0));
    let vault = Machine::new("vault.backup-provider.example", "198.51.100.50");
    office::back_up(
        script,
        r"C:\Program Files\Backup\agent.exe",
        &vault,
        (18_400_512_330, 9_204_118),
    );
}

/// A traveller, abroad and after four wrong passwords, but with the second factor.
fn forgotten_password(script: &mut Script<'_>) {
    script.benign(at(7, 48));
    identity::retry(
        script,
        identity::mail_sign_in("sales02", "198.51.100.73", "DE"),
        4,
    );
}

fn administration(script: &mut Script<'_>) {
    let company = script.company;
    script.benign(at(10, 15));
    script.aws(
        company.cloud_admin(),
        bucket_acl(&company.aws.account, "example-build-artifacts", false),
    );
    script.pause(300);
    script.aws(
        company.cloud_admin(),
        call("iam", "CreateUser", json!({"userName": "dev03"})),
    );
    let membership = json!({"userName": "dev03", "groupName": "developers"});
    script.aws(
        company.cloud_admin(),
        call("iam", "AddUserToGroup", membership),
    );
    script.pause(600);
    let (by, account) = (&company.it_admin.account, "sales04");
    script.security(
        &company.domain_controller,
        Audit::AccountCreated { by, account },
    );
    script.security(
        &company.domain_controller,
        Audit::AddedToGroup {
            by,
            account,
            group: "Sales",
        },
    );
    script.pause(900);
    let rule = [("Name", "Newsletters"), ("MoveToFolder", "Reading")];
    script.mailbox(
        ("marketing01", &company.office_address),
        "New-InboxRule",
        &rule,
    );
    script.syslog(
        &company.bastion,
        "sudo",
        "itadmin01 : TTY=pts/0 ; PWD=/home/itadmin01 ; USER=root ; COMMAND=/usr/bin/apt upgrade",
    );
}

/// An old client sends Latin-1, which is not valid UTF-8.
fn latin1_requests(script: &mut Script<'_>) {
    script.benign(at(16, 44));
    for word in ["café", "crème", "jalapeño", "müsli"] {
        let request = Request {
            client: "198.51.100.91",
            method: "GET",
            path: &format!("/search.php?q={word}"),
            status: 200,
            bytes: 2210,
            referrer: "-",
            agent: BROWSERS[1],
        };
        script.record(|now| {
            let mut line = unix::access(now, request);
            line.raw = String::from_utf8_lossy(&line.raw)
                .chars()
                .map(|character| u8::try_from(character).unwrap_or(b'?'))
                .collect();
            line
        });
        script.pause(30);
    }
}

/// One event larger than a reply's cell may be.
fn oversized_stack_trace(script: &mut Script<'_>) {
    script.benign(at(17, 26));
    let frames: String = (0..700)
        .map(|depth| format!(" #{depth} /opt/reports/src/Category.php(88): Category->parentPath()"))
        .collect();
    let message = format!("PHP Fatal error: Maximum call stack size reached. Stack trace:{frames}");
    script.syslog(&script.company.database, "report-job", &message);
}
