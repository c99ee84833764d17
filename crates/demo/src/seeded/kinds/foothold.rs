//! An implant on a workstation: how it arrives, stays and calls home.

use super::{Indicators, Intruder};
use crate::behaviour::office::{self, Polling};
use crate::clock::{Time, at};
use crate::company::{CONFIGURATION_MANAGER, Machine};
use crate::formats::windows::{Action, EXPLORER, POWERSHELL, Process, WORD, encoded_command};
use crate::seeded::names::user_folder;
use crate::seeded::scene::Scene;

const EXCEL: &str = r"C:\Program Files\Microsoft Office\root\Office16\EXCEL.EXE";

pub(super) fn run_macro(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let ((program, document), name) = (document(scene), scene.name());
    let site = scene.site(name);
    let opened = office::open_attachment(&mut scene.script, intruder.victim, program, &document);
    download(scene, opened, &site, &intruder.implant);
    vec![
        document,
        name.domain(),
        site.address,
        format!("{}.exe", intruder.implant_name.joined()),
    ]
}

pub(super) fn persist(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    vec![register(scene, intruder.victim.runs(&intruder.implant))]
}

pub(super) fn beacon(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let name = scene.maker_of(intruder.implant_name);
    let implant = intruder.victim.runs(&intruder.implant);
    let site = scene.site(name);
    let polling = polling(scene, intruder.leaves, 80);
    office::poll(
        &mut scene.script,
        (implant.machine, Some(implant)),
        &site,
        &polling,
    );
    vec![name.domain(), site.address]
}

pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    management(scene);
    macros(scene);
    applications(scene);
}

/// The management agent runs PowerShell as the system, and installs what is announced.
fn management(scene: &mut Scene<'_>) {
    let company = scene.company;
    let other_agent = scene.name().program(r"C:\Program Files");
    let agent = scene.pick(&[CONFIGURATION_MANAGER, &other_agent]);
    scene.look_alikes(12, |scene| {
        let class = scene.pick(&["QuickFixEngineering", "LogicalDisk", "Product", "BIOS"]);
        let parent = company.any_staff(scene.rng()).workstation.runs(agent);
        powershell(scene, parent, &format!("Get-CimInstance Win32_{class}"));
    });
    scene.look_alikes(6, |scene| {
        let (name, staff) = (scene.name(), scene.employee());
        let maker = scene.maker_of(name);
        let (site, profile) = (scene.site(maker), staff.path(user_folder(scene.rng())));
        let image = name.program(scene.pick(&[r"C:\Program Files", &profile, &profile]));
        scene.announce(&format!(
            "{agent} installs {} from {}",
            name.title(),
            site.name
        ));
        download(scene, staff.workstation.runs(agent), &site, &image);
    });
}

/// Some attachments start nothing. The company's own macros come from its share, and fetch nothing.
fn macros(scene: &mut Scene<'_>) {
    let server = &scene.company.file_server.name;
    scene.look_alikes(6, |scene| {
        let ((program, document), staff) = (document(scene), scene.employee());
        office::open_attachment(&mut scene.script, staff, program, &document);
    });
    scene.look_alikes(4, |scene| {
        let ((program, document), staff) = (document(scene), scene.employee());
        let template = format!(r#"/n "\\{server}\Templates\{document}""#);
        let opened = scene.script.start(staff.runs(EXPLORER), program, &template);
        scene.script.pause(14);
        let export = format!(r"Import-Csv \\{server}\Templates\rates.csv | Set-Clipboard");
        powershell(scene, opened, &export);
    });
}

/// People install these themselves once they may, and each calls only the site that it came from.
fn applications(scene: &mut Scene<'_>) {
    let company = scene.company;
    // They share these calls unevenly, so that a beacon's count is neither the greatest nor odd.
    let mut spare_calls = 84;
    scene.look_alikes(6, |scene| {
        let (name, staff) = (scene.name(), scene.employee());
        let maker = scene.maker_of(name);
        let (site, setup) = (
            scene.site(maker),
            staff.path(&format!(r"Downloads\{}Setup.exe", name.title())),
        );
        let image = name.program(&staff.path(user_folder(scene.rng())));
        scene.announce(&format!(
            "{} may install {} from {}",
            staff.account,
            name.title(),
            site.name
        ));
        office::connect(&mut scene.script, staff.runs(company.browser), &site);
        scene
            .script
            .sysmon(staff.runs(company.browser), Action::CreatesFile(&setup));
        scene.script.pause(30);
        let installer = scene.script.start(staff.runs(EXPLORER), &setup, "");
        scene.script.sysmon(installer, Action::CreatesFile(&image));
        let program = scene.script.start(installer, &image, "");
        register(scene, program);
        let more_calls = scene.rng().u32(..=spare_calls);
        let polling = polling(scene, at(23, 50), 6 + more_calls);
        spare_calls -= polling.calls.saturating_sub(6);
        office::poll(
            &mut scene.script,
            (program.machine, Some(program)),
            &site,
            &polling,
        );
    });
    scene.look_alikes(2, |scene| {
        let (name, server) = (
            scene.name(),
            scene.pick(&[&company.web_server, &company.database]),
        );
        let site = scene.site(name);
        scene.script.syslog(
            server,
            &name.joined(),
            &format!("sending heartbeats to {}", site.name),
        );
        let calls = scene.rng().u32(8..=24);
        let polling = polling(scene, at(23, 50), calls);
        office::poll(&mut scene.script, (server, None), &site, &polling);
    });
}

/// The program that opens a document with macros, and the document's name.
fn document(scene: &mut Scene<'_>) -> (&'static str, String) {
    let (program, extension) = scene.pick(&[(WORD, "docm"), (EXCEL, "xlsm")]);
    let subject = scene.pick(&["Invoice", "Order", "Quote", "Statement", "Timesheet"]);
    (
        program,
        format!("{subject}-{}.{extension}", scene.name().title()),
    )
}

fn powershell<'a>(scene: &mut Scene<'_>, parent: Process<'a>, command: &str) -> Process<'a> {
    let encoded = encoded_command(command);
    let arguments = [
        format!(
            "{} -enc {encoded}",
            scene.pick(&["-nop -w hidden", "-ep bypass -w hidden"])
        ),
        format!(
            "-NonInteractive {} {encoded}",
            scene.pick(&["-enc", "-EncodedCommand"])
        ),
        format!("-NoProfile -Command \"{command}\""),
    ];
    let arguments = scene.by_difficulty(arguments);
    scene.script.start(parent, POWERSHELL, &arguments)
}

fn download(scene: &mut Scene<'_>, parent: Process<'_>, site: &Machine, image: &str) {
    let url = format!(
        "https://{}/{}",
        site.name,
        scene.pick(&["latest", "setup.bin", "download"])
    );
    let fetch = match scene.rng().u8(..3) {
        0 => format!("Invoke-WebRequest {url} -OutFile '{image}'"),
        1 => format!("(New-Object Net.WebClient).DownloadFile('{url}', '{image}')"),
        _ => format!("Invoke-RestMethod {url} -OutFile '{image}'"),
    };
    let shell = powershell(scene, parent, &format!("{fetch}; Start-Process '{image}'"));
    office::download_and_run(&mut scene.script, shell, site, image);
}

/// The program arranges to start again, under the name that this gives.
fn register(scene: &mut Scene<'_>, program: Process<'_>) -> String {
    let name = scene.name().title();
    let when = [
        scene.pick(&["minute", "hourly"]),
        "onlogon",
        scene.pick(&["daily", "weekly"]),
    ];
    let when = scene.by_difficulty(when);
    office::schedule(&mut scene.script, program, when, &name);
    if scene.amount([1..2, 0..2, 0..1]) == 1 {
        let account_id = 1100
            + scene
                .company
                .staff
                .iter()
                .take_while(|staff| staff.account != program.account)
                .count() as u32;
        office::set_run_key(&mut scene.script, program, account_id, &name);
    }
    name
}

/// Calls from now to `until`, but no more than `most`.
fn polling(scene: &mut Scene<'_>, until: Time, most: u32) -> Polling {
    let period_millis = scene.amount([30..50, 300..420, 1700..2100]) * 1000;
    let start = scene.script.now();
    let millis = until
        .millis_since_midnight
        .saturating_sub(start.millis_since_midnight);
    let (sent, received) = (scene.rng().u64(300..1800), scene.rng().u64(900..4000));
    let spread = scene.by_difficulty([30, 200, 4000]);
    Polling {
        start,
        calls: (millis / period_millis).clamp(1, most),
        period_millis,
        jitter_millis: period_millis / 100 * scene.by_difficulty([0, 15, 80]),
        sent: sent..sent + spread,
        received: received..received + spread,
    }
}
