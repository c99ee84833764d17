//! What programs do on the workstations, on the file server and between them.

use std::ops::Range;

use crate::clock::Time;
use crate::company::{Machine, Staff};
use crate::draw::{BASE32, HEX, random_text};
use crate::formats::network::Answer;
use crate::formats::windows::{Action, Audit, LSASS, OUTLOOK, Process, SERVICES_EXE, system32};
use crate::script::Script;

/// Saves a mail's attachment, and opens it in `program`.
pub(crate) fn open_attachment<'a>(
    script: &mut Script<'_>,
    staff: &'a Staff,
    program: &'a str,
    name: &str,
) -> Process<'a> {
    let (outlook, document) = (
        staff.runs(OUTLOOK),
        staff.path(&format!(r"Downloads\{name}")),
    );
    script.sysmon(outlook, Action::CreatesFile(&document));
    script.pause(8);
    let opened = script.start(outlook, program, &format!("/n \"{document}\""));
    script.pause(14);
    opened
}

pub(crate) fn connect(script: &mut Script<'_>, process: Process<'_>, site: &Machine) {
    script.dns(process.machine, &site.name, Answer::Address(&site.address));
    script.sysmon(process, Action::Connects(&site.address, 443));
}

pub(crate) fn download_and_run(
    script: &mut Script<'_>,
    process: Process<'_>,
    site: &Machine,
    image: &str,
) {
    connect(script, process, site);
    script.sysmon(process, Action::CreatesFile(image));
    script.start(process, image, "");
}

/// The program has itself started by a scheduled task.
pub(crate) fn schedule(script: &mut Script<'_>, program: Process<'_>, when: &str, name: &str) {
    let task = format!("/create /sc {when} /tn {name} /tr {}", program.image);
    script.start(program, &system32("schtasks"), &task);
}

/// The program has itself started at each logon of the account with this relative id.
pub(crate) fn set_run_key(
    script: &mut Script<'_>,
    program: Process<'_>,
    account_id: u32,
    name: &str,
) {
    let domain = &script.company.domain_sid;
    let key =
        format!(r"HKU\{domain}-{account_id}\Software\Microsoft\Windows\CurrentVersion\Run\{name}");
    script.sysmon(program, Action::SetsRegistry(&key, program.image));
}

pub(crate) struct Polling {
    pub(crate) start: Time,
    pub(crate) calls: u32,
    pub(crate) period_millis: u32,
    /// The most by which a call is late.
    pub(crate) jitter_millis: u32,
    pub(crate) sent: Range<u64>,
    pub(crate) received: Range<u64>,
}

/// Calls a site again and again. Sysmon logs only some of the calls, and none on Linux.
pub(crate) fn poll(
    script: &mut Script<'_>,
    (machine, program): (&Machine, Option<Process<'_>>),
    site: &Machine,
    polling: &Polling,
) {
    for call in 0..polling.calls {
        let late = match polling.jitter_millis {
            0 => 0,
            most => script.rng.u32(..most),
        };
        script.go_to(
            polling
                .start
                .plus_millis(call * polling.period_millis + late),
        );
        if call % 12 == 0 {
            match program {
                Some(program) => connect(script, program, site),
                None => script.dns(machine, &site.name, Answer::Address(&site.address)),
            }
        }
        let sent = script.rng.u64(polling.sent.clone());
        let received = script.rng.u64(polling.received.clone());
        script.flow(machine, (&site.address, 443), sent, received);
    }
}

pub(crate) fn dump_memory(
    script: &mut Script<'_>,
    parent: Process<'_>,
    (tool, arguments): (&str, &str),
    target: &str,
    dump: &str,
) {
    let tool = script.start(parent, tool, arguments);
    script.sysmon(tool, Action::OpensProcess(target, "0x1fffff"));
    script.sysmon(tool, Action::CreatesFile(dump));
}

/// The antivirus looks up a file's hash at its maker's, and inspects LSASS.
pub(crate) fn check_reputation(
    script: &mut Script<'_>,
    antivirus: Process<'_>,
    domain: &str,
    access: &str,
) {
    let name = format!(
        "{}.reputation.{domain}",
        random_text(&mut script.rng, HEX, 40)
    );
    script.dns(antivirus.machine, &name, Answer::Text("TXT 5 clean"));
    script.sysmon(antivirus, Action::OpensProcess(LSASS, access));
}

/// Tries ports on each host of the servers' network. Only the servers named in `live` answer.
pub(crate) fn sweep(
    script: &mut Script<'_>,
    from: &Machine,
    (hosts, ports): (impl IntoIterator<Item = u32>, &[u16]),
    live: &[&Machine],
    gap_seconds: u32,
) {
    for host in hosts {
        let address = format!("{}.{host}", script.company.server_network);
        let answers = live.iter().any(|server| server.address == address);
        for &port in ports {
            script.flow(from, (&address, port), 66, if answers { 60 } else { 0 });
        }
        script.pause(gap_seconds);
    }
}

pub(crate) struct RemoteService<'a> {
    pub(crate) account: &'a str,
    pub(crate) from: &'a Machine,
    pub(crate) package: &'a str,
    pub(crate) name: &'a str,
    pub(crate) image: &'a str,
    /// The bytes that the copy sends, and those that it receives.
    pub(crate) bytes: (u64, u64),
    /// The arguments of the `cmd.exe` that the service starts.
    pub(crate) command: &'a str,
}

/// Copies a program to the file server, and starts it there as a service.
pub(crate) fn install_service(script: &mut Script<'_>, service: &RemoteService<'_>) {
    let &RemoteService {
        account,
        from,
        package,
        name,
        image,
        bytes,
        command,
    } = service;
    let server = &script.company.file_server;
    script.security(
        server,
        Audit::NetworkLogon {
            account,
            from,
            package,
        },
    );
    script.flow(from, (&server.address, 445), bytes.0, bytes.1);
    script.sysmon(server.runs("System"), Action::CreatesFile(image));
    let key = format!(r"HKLM\System\CurrentControlSet\Services\{name}\ImagePath");
    script.sysmon(server.runs(SERVICES_EXE), Action::SetsRegistry(&key, image));
    let started = script.start(server.runs(SERVICES_EXE), image, "");
    script.pause(45);
    script.start(started, &system32("cmd"), command);
}

pub(crate) fn archive(
    script: &mut Script<'_>,
    parent: Process<'_>,
    (tool, arguments): (&str, &str),
    file: &str,
) {
    let archiver = script.start(parent, tool, arguments);
    script.sysmon(archiver, Action::CreatesFile(file));
    script.pause(180);
}

/// Sends data in the first label of numbered queries for names under `zone`.
pub(crate) fn send_over_dns(
    script: &mut Script<'_>,
    from: &Machine,
    (zone, answer): (&str, Answer<'_>),
    parts: u32,
    label_length: usize,
) {
    for part in 0..parts {
        let data = random_text(&mut script.rng, BASE32, label_length);
        script.dns(from, &format!("{data}.{part}.{zone}"), answer);
        script.pause(4);
    }
}

/// Writes a copy of some reports of each share under `root` with a further extension, and a note.
pub(crate) fn rewrite_reports(
    script: &mut Script<'_>,
    program: Process<'_>,
    (root, reports): (&str, Range<u32>),
    (extension, note): (&str, &str),
    gap_seconds: u32,
) {
    for share in script.company.shares {
        for number in reports.clone() {
            let file = format!(r"{root}\{share}\report-{number:03}.xlsx.{extension}");
            script.sysmon(program, Action::CreatesFile(&file));
            script.pause(gap_seconds);
        }
        script.sysmon(
            program,
            Action::CreatesFile(&format!(r"{root}\{share}\{note}")),
        );
    }
}

/// The backup logs on to the file server, archives the shares and sends them to `vault`.
pub(crate) fn back_up(
    script: &mut Script<'_>,
    agent: &str,
    vault: &Machine,
    (sent, received): (u64, u64),
) {
    let company = script.company;
    let (server, account) = (&company.file_server, company.backup_account.as_str());
    script.security(
        server,
        Audit::NetworkLogon {
            account,
            from: &company.domain_controller,
            package: "Kerberos",
        },
    );
    let backup = Process {
        account,
        ..server.runs(agent)
    };
    script.start(backup, &system32("vssadmin"), "create shadow /for=D:");
    script.start(
        backup,
        r"C:\Program Files\7-Zip\7z.exe",
        r"a E:\Backup\shares.7z D:\Shares",
    );
    script.pause(900);
    script.dns(server, &vault.name, Answer::Address(&vault.address));
    script.flow(server, (&vault.address, 443), sent, received);
}
