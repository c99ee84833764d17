//! Files stolen and files encrypted.

use super::{Indicators, Intruder};
use crate::behaviour::office;
use crate::company::Machine;
use crate::formats::network::Answer;
use crate::formats::windows::{EXPLORER, Process, system32};
use crate::seeded::scene::Scene;

const SHARES: &str = r"D:\Shares";

pub(super) fn exfiltrate(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let implant = match &intruder.server_implant {
        Some(image) => scene.company.file_server.runs(image),
        None => intruder.victim.runs(&intruder.implant),
    };
    let (file, domain) = (archive(scene, implant), scene.name().domain());
    let parts = scene.amount([70..95, 30..45, 10..16]);
    send(scene, implant.machine, &domain, parts);
    vec![domain, file]
}

pub(super) fn encrypt(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let image = intruder
        .server_implant
        .as_ref()
        .unwrap_or(&intruder.implant);
    let implant = scene.company.file_server.runs(image);
    delete_shadows(scene, implant, "/all");
    let reports = scene.amount([15..20, 7..11, 2..4]);
    rewrite(scene, implant, SHARES, reports)
}

pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    let company = scene.company;
    // A maker's telemetry also travels in long labels, but from several machines and with no archive.
    scene.look_alikes(3, |scene| {
        let name = scene.name();
        let zone = scene.maker_of(name).domain();
        scene.announce(&format!(
            "trial of {}, which reports to its maker by DNS",
            name.title()
        ));
        let first = scene.rng().u32(..company.staff.len() as u32) as usize;
        let machines = scene.rng().u8(2..=3).into();
        for staff in company.staff.iter().cycle().skip(first).take(machines) {
            scene
                .script
                .start(staff.runs(EXPLORER), &name.program(r"C:\Program Files"), "");
            let parts = scene.rng().u32(5..11);
            send(scene, &staff.workstation, &zone, parts);
            scene.script.pause(120);
        }
    });
    // Staff archive a share when they are asked to, and send it nowhere.
    scene.look_alikes(6, |scene| {
        let staff = scene.employee();
        scene.announce(&format!("{} archives a share for the audit", staff.account));
        archive(scene, staff.runs(&system32("cmd")));
    });
    // The backup prunes old shadow copies, and encrypts its copies on a disk of its own.
    let maker = scene.name();
    let (agent, vault) = (maker.program(r"C:\Program Files"), scene.site(maker));
    let backup = Process {
        account: &company.backup_account,
        ..company.file_server.runs(&agent)
    };
    scene.look_alikes(2, |scene| {
        let bytes = (
            scene.rng().u64(2_000_000_000..30_000_000_000),
            scene.rng().u64(1_000_000..9_000_000),
        );
        office::back_up(&mut scene.script, &agent, &vault, bytes);
    });
    scene.look_alikes(6, |scene| delete_shadows(scene, backup, "/for=D: /oldest"));
    scene.look_alikes(3, |scene| {
        scene.announce(&format!(
            r"{agent} prunes shadow copies and encrypts its backup in E:\Backup"
        ));
        rewrite(scene, backup, r"E:\Backup", 4);
    });
    // An indexer writes beside the reports, but is announced and leaves the shadow copies alone.
    scene.look_alikes(1, |scene| {
        let indexer = scene.name().program(r"C:\Program Files");
        scene.announce(&format!("{indexer} indexes the shares"));
        rewrite(scene, company.file_server.runs(&indexer), SHARES, 6);
    });
}

/// Archives a share, and gives the name of the file.
fn archive(scene: &mut Scene<'_>, parent: Process<'_>) -> String {
    let company = scene.company;
    let share = format!(
        r"\\{}\{}",
        company.file_server.name,
        scene.pick(&company.shares)
    );
    let (packer, extension) = scene.pick(&[("7za", "7z"), ("rar", "rar")]);
    let file = format!(
        "{}.{}",
        scene.name().joined(),
        scene.by_difficulty([extension, extension, "tgz"])
    );
    let path = format!(
        r"{}\{file}",
        scene.pick(&[r"C:\ProgramData", r"C:\Users\Public"])
    );
    let (tool, arguments) = scene.by_difficulty([
        (
            format!(r"C:\ProgramData\{packer}.exe"),
            format!(r"a -r -pchangeme {path} {share}\*"),
        ),
        (
            format!(r"C:\ProgramData\{packer}.exe"),
            format!(r"a {path} {share}\*.xlsx"),
        ),
        (system32("tar"), format!("-czf {path} {share}")),
    ]);
    office::archive(&mut scene.script, parent, (&tool, &arguments), &path);
    file
}

fn send(scene: &mut Scene<'_>, from: &Machine, domain: &str, parts: u32) {
    let text = Answer::Text("TXT 2 ok");
    let answer = scene.by_difficulty([text, text, Answer::NoSuchName]);
    let length = scene.amount([56..64, 40..56, 24..32]) as usize;
    office::send_over_dns(&mut scene.script, from, (domain, answer), parts, length);
}

fn delete_shadows(scene: &mut Scene<'_>, parent: Process<'_>, which: &str) {
    let vssadmin = ("vssadmin", format!("delete shadows {which} /quiet"));
    let diskshadow = (
        "diskshadow",
        format!(r"/s C:\ProgramData\{}.dsh", scene.name().joined()),
    );
    let resize = (
        "vssadmin",
        format!(
            "resize shadowstorage /for=D: /on=D: /maxsize={}MB",
            scene.rng().u16(401..999)
        ),
    );
    let usual = if scene.rng().bool() {
        vssadmin.clone()
    } else {
        diskshadow
    };
    let (tool, arguments) = scene.by_difficulty([vssadmin, usual, resize]);
    scene.script.start(parent, &system32(tool), &arguments);
    scene.script.pause(10);
}

/// Rewrites `reports` files of each share, and gives the extension and the note's name.
fn rewrite(scene: &mut Scene<'_>, program: Process<'_>, root: &str, reports: u32) -> Indicators {
    let extension = scene.name().joined();
    let note = format!(
        "{}-{}.txt",
        scene.pick(&["README", "RESTORE", "RECOVER"]),
        scene.name().title()
    );
    let (first, gap) = (scene.rng().u32(1..180), scene.by_difficulty([0, 2, 15]));
    office::rewrite_reports(
        &mut scene.script,
        program,
        (root, first..first + reports),
        (&extension, &note),
        gap,
    );
    vec![extension, note]
}
