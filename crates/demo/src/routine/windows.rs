//! Ordinary events on the workstations and the Windows servers.

use crate::draw::pick;
use crate::formats::windows::{
    self, Action, Audit, EXPLORER, OUTLOOK, Process, SERVICES_EXE, WORD,
};
use crate::formats::{Line, Moment};

const SVCHOST: &str = r"C:\Windows\System32\svchost.exe";

pub(super) fn workstation_event(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let staff = company.any_staff(now.rng);
    if let Some(tail) = company.sometimes_tail(now.rng) {
        return tail.program_start(now, staff);
    }
    let document = format!(
        r"C:\Users\{}\Documents\notes-{}.docx",
        staff.account,
        now.rng.u8(1..60)
    );
    let (account, image, action) = match now.rng.u8(..12) {
        0..=1 => (
            staff.account.as_str(),
            EXPLORER,
            Action::Starts(pick(now.rng, &[company.browser, OUTLOOK]), ""),
        ),
        2 => (
            staff.account.as_str(),
            EXPLORER,
            Action::Starts(WORD, &document),
        ),
        3 => (
            staff.account.as_str(),
            company.browser,
            Action::Starts(company.browser, "--type=renderer --lang=en-US"),
        ),
        4..=5 => (
            "SYSTEM",
            SERVICES_EXE,
            Action::Starts(SVCHOST, "-k netsvcs -p"),
        ),
        6 => (staff.account.as_str(), WORD, Action::CreatesFile(&document)),
        7 => {
            let key = r"HKLM\System\CurrentControlSet\Services\BITS\Start";
            (
                "SYSTEM",
                SERVICES_EXE,
                Action::SetsRegistry(key, "DWORD (0x00000003)"),
            )
        }
        _ => (
            staff.account.as_str(),
            company.browser,
            Action::Connects(&company.any_site(now.rng).address, 443),
        ),
    };
    let process = Process {
        machine: &staff.workstation,
        account,
        image,
    };
    windows::sysmon(now, process, action)
}

pub(super) fn windows_server_event(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let share = pick(now.rng, &company.shares);
    let file = format!(r"D:\Shares\{share}\report-{:03}.xlsx", now.rng.u8(1..200));
    let server = pick(now.rng, &[&company.domain_controller, &company.file_server]);
    let (machine, image, action) = match now.rng.u8(..4) {
        0..=1 if now.is_office_open() => {
            (&company.file_server, "System", Action::CreatesFile(&file))
        }
        0..=2 => (
            server,
            SERVICES_EXE,
            Action::Starts(SVCHOST, "-k LocalService -p"),
        ),
        _ => {
            let key = r"HKLM\System\CurrentControlSet\Services\W32Time\Config\LastKnownGoodTime";
            (server, SVCHOST, Action::SetsRegistry(key, "QWORD"))
        }
    };
    let process = Process {
        machine,
        account: "SYSTEM",
        image,
    };
    windows::sysmon(now, process, action)
}

pub(super) fn file_share_logon(now: &mut Moment<'_>) -> Line {
    let company = now.company;
    let staff = company.any_staff(now.rng);
    let logon = Audit::NetworkLogon {
        account: staff.account.as_str(),
        from: &staff.workstation,
        package: "Kerberos",
    };
    let server = pick(now.rng, &[&company.file_server, &company.domain_controller]);
    windows::security(now, server, logon)
}
