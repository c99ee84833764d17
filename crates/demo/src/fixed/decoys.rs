//! Benign events that look like attacks, and events that are awkward to read.

use serde_json::json;

use crate::clock::at;
use crate::company::{
    BASTION, BROWSERS, DATABASE, DOMAIN_CONTROLLER, FILE_SERVER, IT_ADMIN, OFFICE_ADDRESS, SALES,
    SCANNER, STAFF, WEB_SERVER,
};
use crate::formats::cloud::{SignIn, bucket_acl, call};
use crate::formats::network::Answer;
use crate::formats::random_text;
use crate::formats::unix::{self, Request};
use crate::formats::windows::{Action, Audit, POWERSHELL, Process, encoded_command};
use crate::routine::CLOUD_ADMIN;
use crate::script::Script;

pub(crate) fn play(script: &mut Script) {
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

fn approved_scan(script: &mut Script) {
    script.benign(at(3, 0));
    let notice = "starting weekly authenticated scan of 10.20.0.0/26, change CHG-1042";
    script.syslog(SCANNER, "vulnscan", notice);
    for host in 1..=30 {
        for port in [22, 443, 445] {
            let received = if host % 10 == 0 { 60 } else { 0 };
            script.flow(SCANNER, (&format!("10.20.0.{host}"), port), 66, received);
        }
    }
}

fn encoded_inventory_script(script: &mut Script) {
    script.benign(at(8, 30));
    let inventory = encoded_command("Get-CimInstance Win32_QuickFixEngineering | Select HotFixID");
    for staff in STAFF {
        let agent = Process {
            machine: staff.workstation,
            account: "SYSTEM",
            image: r"C:\Windows\CCM\CcmExec.exe",
        };
        script.start(
            agent,
            POWERSHELL,
            &format!("-NonInteractive -enc {inventory}"),
        );
        script.pause(40);
    }
}

fn monitoring_heartbeat(script: &mut Script) {
    let (name, address) = ("ingest.uptime-monitor.example", "198.51.100.40");
    for beat in 0..144 {
        script.benign(at(0, beat * 10));
        if beat % 6 == 0 {
            script.dns(WEB_SERVER, name, Answer::Address(address));
        }
        script.flow(WEB_SERVER, (address, 443), 1184, 310);
    }
}

fn antivirus_lookups(script: &mut Script) {
    script.benign(at(9, 0));
    for staff in STAFF.iter().cycle().take(42) {
        let hash = random_text(&mut script.rng, b"0123456789abcdef", 40);
        let name = format!("{hash}.reputation.av-vendor.example");
        script.dns(staff.workstation, &name, Answer::Text("TXT 5 clean"));
        let antivirus = Process {
            machine: staff.workstation,
            account: "SYSTEM",
            image: r"C:\Program Files\Windows Defender\MsMpEng.exe",
        };
        script.sysmon(
            antivirus,
            Action::OpensProcess(r"C:\Windows\System32\lsass.exe", "0x1000"),
        );
        script.pause(600);
    }
}

fn nightly_backup(script: &mut Script) {
    script.benign(at(1, 0));
    let logon = Audit::NetworkLogon {
        account: "svc-backup",
        from: DOMAIN_CONTROLLER,
        package: "Kerberos",
    };
    script.security(FILE_SERVER, logon);
    let backup = Process {
        machine: FILE_SERVER,
        account: "svc-backup",
        image: r"C:\Program Files\Backup\agent.exe",
    };
    script.start(
        backup,
        r"C:\Windows\System32\vssadmin.exe",
        "create shadow /for=D:",
    );
    script.start(
        backup,
        r"C:\Program Files\7-Zip\7z.exe",
        r"a E:\Backup\shares.7z D:\Shares",
    );
    script.pause(900);
    let vault = "198.51.100.50";
    script.dns(
        FILE_SERVER,
        "vault.backup-provider.example",
        Answer::Address(vault),
    );
    script.flow(FILE_SERVER, (vault, 443), 18_400_512_330, 9_204_118);
}

/// A traveller, abroad and after four wrong passwords, but with the second factor.
fn forgotten_password(script: &mut Script) {
    script.benign(at(7, 48));
    for attempt in 1..=5 {
        script.sign_in(SignIn {
            account: SALES.account,
            address: "198.51.100.73",
            country: "DE",
            application: "Office 365 Exchange Online",
            legacy_protocol: false,
            succeeded: attempt == 5,
        });
        script.pause(20);
    }
}

fn administration(script: &mut Script) {
    script.benign(at(10, 15));
    script.aws(CLOUD_ADMIN, bucket_acl("example-build-artifacts", false));
    script.pause(300);
    script.aws(
        CLOUD_ADMIN,
        call("iam", "CreateUser", json!({"userName": "dev03"})),
    );
    let membership = json!({"userName": "dev03", "groupName": "developers"});
    script.aws(CLOUD_ADMIN, call("iam", "AddUserToGroup", membership));
    script.pause(600);
    let (by, account) = (IT_ADMIN.account, "sales04");
    script.security(DOMAIN_CONTROLLER, Audit::AccountCreated { by, account });
    script.security(
        DOMAIN_CONTROLLER,
        Audit::AddedToGroup {
            by,
            account,
            group: "Sales",
        },
    );
    script.pause(900);
    let rule = [("Name", "Newsletters"), ("MoveToFolder", "Reading")];
    script.mailbox(("marketing01", OFFICE_ADDRESS), "New-InboxRule", &rule);
    script.syslog(
        BASTION,
        "sudo",
        "itadmin01 : TTY=pts/0 ; PWD=/home/itadmin01 ; USER=root ; COMMAND=/usr/bin/apt upgrade",
    );
}

/// An old client sends Latin-1, which is not valid UTF-8.
fn latin1_requests(script: &mut Script) {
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
        script.record(|_, now| {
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
fn oversized_stack_trace(script: &mut Script) {
    script.benign(at(17, 26));
    let frames: String = (0..700)
        .map(|depth| format!(" #{depth} /opt/reports/src/Category.php(88): Category->parentPath()"))
        .collect();
    let message = format!("PHP Fatal error: Maximum call stack size reached. Stack trace:{frames}");
    script.syslog(DATABASE, "report-job", &message);
}
