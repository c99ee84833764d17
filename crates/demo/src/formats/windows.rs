//! Windows logs. Workstations forward Sysmon as event XML and servers as JSON; the Security log
//! arrives in Splunk's multi-line text.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use serde_json::json;

use super::{Line, Log, Moment, rng_for, uuid};
use crate::company::Machine;

const CHANNEL: &str = "Microsoft-Windows-Sysmon/Operational";
pub(crate) const POWERSHELL: &str = r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe";
pub(crate) const SERVICES_EXE: &str = r"C:\Windows\System32\services.exe";
pub(crate) const LSASS: &str = r"C:\Windows\System32\lsass.exe";
pub(crate) const EXPLORER: &str = r"C:\Windows\explorer.exe";
pub(crate) const WORD: &str = r"C:\Program Files\Microsoft Office\root\Office16\WINWORD.EXE";
pub(crate) const OUTLOOK: &str = r"C:\Program Files\Microsoft Office\root\Office16\OUTLOOK.EXE";

pub(crate) static SYSMON_XML: Log = Log {
    bucket: "8",
    sourcetype: "XmlWinEventLog:Microsoft-Windows-Sysmon/Operational",
    source: "WinEventLog:Microsoft-Windows-Sysmon/Operational",
};
pub(crate) static SYSMON_JSON: Log = Log {
    bucket: "9",
    sourcetype: "sysmon:json",
    source: "nxlog:Microsoft-Windows-Sysmon/Operational",
};
pub(crate) static SECURITY: Log = Log {
    bucket: "10",
    sourcetype: "WinEventLog:Security",
    source: "WinEventLog:Security",
};

/// The path of a program that comes with Windows.
pub(crate) fn system32(program: &str) -> String {
    format!(r"C:\Windows\System32\{program}.exe")
}

/// A script as PowerShell's `-enc` takes it: base64 of UTF-16.
pub(crate) fn encoded_command(script: &str) -> String {
    let bytes: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    STANDARD.encode(bytes)
}

/// A running program: the subject of every Sysmon event.
#[derive(Clone, Copy)]
pub(crate) struct Process<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) account: &'a str,
    pub(crate) image: &'a str,
}

#[derive(Clone, Copy)]
pub(crate) enum Action<'a> {
    /// Starts an image with these arguments.
    Starts(&'a str, &'a str),
    Connects(&'a str, u16),
    OpensProcess(&'a str, &'a str),
    CreatesFile(&'a str),
    SetsRegistry(&'a str, &'a str),
}

type Fields = Vec<(&'static str, String)>;

pub(crate) fn sysmon(now: &mut Moment<'_>, process: Process<'_>, action: Action<'_>) -> Line {
    let company = now.company;
    let user = match process.account {
        "SYSTEM" => r"NT AUTHORITY\SYSTEM".to_owned(),
        account => format!(r"{}\{account}", company.windows_domain),
    };
    let (event_id, details) = details(now.rng, process, action);
    let mut fields = vec![("UtcTime", now.stamp().sysmon())];
    fields.extend(details);
    fields.push(("User", user));

    let machine = process.machine;
    let computer = company.internal_name(&machine.name);
    if [&company.domain_controller, &company.file_server].contains(&machine) {
        let mut record = json!({"EventID": event_id, "Channel": CHANNEL, "Hostname": computer});
        for (name, value) in fields {
            record[name] = value.into();
        }
        SYSMON_JSON.line(now, &machine.name, record.to_string())
    } else {
        let raw = event_xml(now, event_id, &computer, &fields);
        SYSMON_XML.line(now, &machine.name, raw)
    }
}

/// One id per program and machine, so that a child's parent id finds the parent's start.
pub(crate) fn process_id(machine: &Machine, image: &str) -> String {
    let seed = rng_for(&machine.name).u64(..) ^ rng_for(image).u64(..);
    (Rng::with_seed(seed).u32(150..4000) * 4).to_string()
}

fn details(rng: &mut Rng, process: Process<'_>, action: Action<'_>) -> (u8, Fields) {
    let own_id = process_id(process.machine, process.image);
    let subject = |more: &[(&'static str, &str)]| -> Fields {
        [("ProcessId", own_id.as_str()), ("Image", process.image)]
            .iter()
            .chain(more)
            .map(|&(name, value)| (name, value.to_owned()))
            .collect()
    };
    match action {
        Action::Starts(image, arguments) => {
            let mut hash = rng_for(image);
            let command_line = format!("\"{image}\" {arguments}").trim_end().to_owned();
            let fields = vec![
                ("ProcessGuid", format!("{{{}}}", uuid(rng))),
                ("ProcessId", process_id(process.machine, image)),
                ("Image", image.to_owned()),
                ("CommandLine", command_line),
                (
                    "Hashes",
                    format!("SHA256={:032X}{:032X}", hash.u128(..), hash.u128(..)),
                ),
                ("ParentProcessId", own_id),
                ("ParentImage", process.image.to_owned()),
            ];
            (1, fields)
        }
        Action::Connects(address, port) => {
            let fields = subject(&[
                ("Protocol", "tcp"),
                ("SourceIp", &process.machine.address),
                ("DestinationIp", address),
                ("DestinationPort", &port.to_string()),
            ]);
            (3, fields)
        }
        Action::OpensProcess(target, access) => {
            let fields = vec![
                ("SourceProcessId", own_id),
                ("SourceImage", process.image.to_owned()),
                ("TargetImage", target.to_owned()),
                ("GrantedAccess", access.to_owned()),
            ];
            (10, fields)
        }
        Action::CreatesFile(path) => (11, subject(&[("TargetFilename", path)])),
        Action::SetsRegistry(key, value) => {
            (13, subject(&[("TargetObject", key), ("Details", value)]))
        }
    }
}

fn event_xml(now: &Moment<'_>, event_id: u8, computer: &str, fields: &Fields) -> String {
    let mut xml = format!(
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>\
         <Provider Name='Microsoft-Windows-Sysmon'/><EventID>{event_id}</EventID>\
         <TimeCreated SystemTime='{}'/><Channel>{CHANNEL}</Channel>\
         <Computer>{computer}</Computer></System><EventData>",
        now.stamp().iso_millis()
    );
    for (name, value) in fields {
        let escaped = value
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        // Writing to a `String` cannot fail.
        let _ = write!(xml, "<Data Name='{name}'>{escaped}</Data>");
    }
    xml + "</EventData></Event>"
}

#[derive(Clone, Copy)]
pub(crate) enum Audit<'a> {
    NetworkLogon {
        account: &'a str,
        from: &'a Machine,
        package: &'a str,
    },
    AccountCreated {
        by: &'a str,
        account: &'a str,
    },
    AddedToGroup {
        by: &'a str,
        account: &'a str,
        group: &'a str,
    },
}

pub(crate) fn security(now: &Moment<'_>, machine: &Machine, audit: Audit<'_>) -> Line {
    let domain = &now.company.windows_domain;
    let directory = now.company.domain.replace('.', ",DC=");
    let named = |heading: &str, account: &str| {
        format!("{heading}:\n\tAccount Name:\t\t{account}\n\tAccount Domain:\t\t{domain}")
    };
    let (code, task, message) = match audit {
        Audit::NetworkLogon {
            account,
            from,
            package,
        } => (
            4624,
            "Logon",
            format!(
                "An account was successfully logged on.\n\nLogon Information:\n\tLogon Type:\t\t3\n\n\
                 {}\n\nNetwork Information:\n\tWorkstation Name:\t{}\n\tSource Network Address:\t{}\n\n\
                 Detailed Authentication Information:\n\tAuthentication Package:\t{package}",
                named("New Logon", account),
                from.name.to_uppercase(),
                from.address
            ),
        ),
        Audit::AccountCreated { by, account } => (
            4720,
            "User Account Management",
            format!(
                "A user account was created.\n\n{}\n\n{}",
                named("Subject", by),
                named("New Account", account)
            ),
        ),
        Audit::AddedToGroup { by, account, group } => (
            4728,
            "Security Group Management",
            format!(
                "A member was added to a security-enabled global group.\n\n{}\n\n\
                 Member:\n\tAccount Name:\t\tCN={account},CN=Users,DC=corp,DC={directory}\n\n\
                 Group:\n\tGroup Name:\t\t{group}\n\tGroup Domain:\t\t{domain}",
                named("Subject", by)
            ),
        ),
    };
    let raw = format!(
        "{}\nLogName=Security\nSourceName=Microsoft Windows security auditing.\nEventCode={code}\n\
         EventType=0\nComputerName={}\nTaskCategory={task}\n\
         Keywords=Audit Success\nMessage={message}",
        now.stamp().windows(),
        now.company.internal_name(&machine.name)
    );
    SECURITY.line(now, &machine.name, raw)
}
