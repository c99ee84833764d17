//! From a workstation to the file server: credentials, a sweep and a remote service.

use super::{Indicators, Intruder};
use crate::behaviour::office::{self, RemoteService};
use crate::company::{DEFENDER, Machine};
use crate::draw::shuffled;
use crate::formats::windows::{EXPLORER, LSASS, Process, process_id, system32};
use crate::seeded::company::SERVER_ADDRESSES;
use crate::seeded::scene::Scene;

pub(super) fn dump_credentials(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    vec![dump(scene, intruder.victim.runs(&intruder.implant), LSASS)]
}

/// The sweep has no indicator, as its source also makes benign connections.
pub(super) fn sweep(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let hosts = scene.amount([55..70, 25..40, 9..14]);
    scan(scene, intruder.victim.runs(&intruder.implant), hosts);
    Indicators::new()
}

pub(super) fn move_to_file_server(
    scene: &mut Scene<'_>,
    intruder: &mut Intruder<'_>,
) -> Indicators {
    let account = &scene.company.backup_account;
    let (image, indicators) = install(scene, intruder.victim.runs(&intruder.implant), account);
    intruder.server_implant = Some(image);
    indicators
}

pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    let (company, admin, shell) = (scene.company, &scene.company.it_admin, system32("cmd"));
    // The antivirus opens LSASS, and writes no dump.
    let maker = scene.name();
    let (product, domain) = (maker.program(r"C:\Program Files"), maker.domain());
    let antivirus = scene.pick(&[DEFENDER, &product]);
    scene.look_alikes(20, |scene| {
        let (staff, access) = (
            company.any_staff(scene.rng()),
            scene.pick(&["0x1000", "0x1410", "0x1fffff"]),
        );
        office::check_reputation(
            &mut scene.script,
            staff.workstation.runs(antivirus),
            &domain,
            access,
        );
    });
    // The administrator and the developer dump programs that hang, and never LSASS.
    scene.look_alikes(9, |scene| {
        let (staff, hung) = (
            scene.pick(&[admin, &company.developer]),
            scene.name().program(r"C:\Program Files"),
        );
        let shell = scene.script.start(staff.runs(EXPLORER), &shell, "");
        scene.script.pause(20);
        dump(scene, shell, &hung);
    });
    // Scans are announced, and come from the scanner or the administrator's workstation.
    scene.look_alikes(1, |scene| {
        scene.announce(&format!(
            "vulnerability scan of the servers from {}",
            company.scanner.address
        ));
        let hosts = scene.rng().u32(12..20);
        probe(scene, &company.scanner, hosts, &[22, 443, 445]);
    });
    scene.look_alikes(3, |scene| {
        scene.announce(&format!(
            "inventory scan of the servers from {}",
            admin.workstation.address
        ));
        let hosts = scene.rng().u32(10..20);
        scan(scene, admin.runs(&shell), hosts);
    });
    // The administrator installs services with the administrator's own account.
    scene.look_alikes(6, |scene| {
        scene.announce(&format!(
            "{} installs a service on {}",
            admin.account, company.file_server.name
        ));
        install(scene, admin.runs(&shell), &admin.account);
    });
}

/// Dumps the memory of `target`, and gives the name of the file.
fn dump(scene: &mut Scene<'_>, parent: Process<'_>, target: &str) -> String {
    let file = format!(
        "{}.{}",
        scene.name().joined(),
        scene.by_difficulty(["dmp", "dmp", "tmp"])
    );
    let folder = scene.pick(&[r"C:\Windows\Temp", r"C:\ProgramData", r"C:\Users\Public"]);
    let (path, id) = (
        format!(r"{folder}\{file}"),
        process_id(parent.machine, target),
    );
    let program = target.rsplit('\\').next().unwrap_or(target);
    let library = |export| {
        (
            system32("rundll32"),
            format!(r"C:\Windows\System32\comsvcs.dll, {export} {id} {path} full"),
        )
    };
    let procdump = (
        format!(r"{folder}\{}.exe", scene.pick(&["procdump", "procdump64"])),
        format!("-accepteula -ma {program} {path}"),
    );
    let renamed = (scene.name().program(folder), format!("-ma {id} {path}"));
    let usual = if scene.rng().bool() {
        library("MiniDump")
    } else {
        renamed
    };
    let (tool, arguments) = scene.by_difficulty([procdump, usual, library("#24")]);
    office::dump_memory(
        &mut scene.script,
        parent,
        (&tool, &arguments),
        target,
        &path,
    );
    file
}

/// A noisy scan starts a scanner, where any other makes the connections itself.
fn scan(scene: &mut Scene<'_>, parent: Process<'_>, hosts: u32) {
    if scene.by_difficulty([true, false, false]) {
        let tool = format!(r"C:\ProgramData\{}.exe", scene.pick(&["nmap", "masscan"]));
        scene.script.start(
            parent,
            &tool,
            &format!("-p445 {}.0/25", scene.company.server_network),
        );
    }
    probe(scene, parent.machine, hosts, &[445]);
}

fn probe(scene: &mut Scene<'_>, from: &Machine, hosts: u32, ports: &[u16]) {
    let company = scene.company;
    let mut targets = shuffled(scene.rng(), 1..=SERVER_ADDRESSES);
    targets.truncate(hosts as usize);
    if scene.by_difficulty([true, true, false]) {
        targets.sort_unstable();
    }
    let (live, gap) = (
        [&company.domain_controller, &company.file_server],
        scene.by_difficulty([0, 2, 25]),
    );
    office::sweep(&mut scene.script, from, (targets, ports), &live, gap);
}

/// Installs a service on the file server. Gives its program's path, and the names that it chose.
fn install(scene: &mut Scene<'_>, parent: Process<'_>, account: &str) -> (String, Indicators) {
    let (server, name) = (&scene.company.file_server.name, scene.name().title());
    let file = format!("{}.exe", scene.name().joined());
    let image = format!(
        r"{}\{file}",
        scene.pick(&[r"C:\Windows", r"C:\ProgramData"])
    );
    let psexec = (
        format!(r"C:\ProgramData\{}.exe", scene.pick(&["PsExec", "PAExec"])),
        format!(r"\\{server} -s -d -c {file}"),
    );
    let control = (
        system32("sc"),
        format!(r"\\{server} create {name} binPath= {image}"),
    );
    // A quiet installer calls the service manager itself.
    if let Some((tool, arguments)) = scene.by_difficulty([Some(psexec), Some(control), None]) {
        scene.script.start(parent, &tool, &arguments);
    }
    let commands = [
        r#"/c whoami /all & net group "Domain Admins" /domain"#,
        scene.pick(&["/c whoami", "/c net share", "/c systeminfo"]),
        "/c ver",
    ];
    let service = RemoteService {
        account,
        from: parent.machine,
        package: scene.by_difficulty(["NTLM", "NTLM", "Kerberos"]),
        name: &name,
        image: &image,
        bytes: (
            scene.rng().u64(90_000..900_000),
            scene.rng().u64(2000..9000),
        ),
        command: scene.by_difficulty(commands),
    };
    office::install_service(&mut scene.script, &service);
    (image, vec![file, name])
}
