//! Accounts stolen, abused and made.

use super::{Indicators, Intruder};
use crate::behaviour::identity::{self, mail_sign_in};
use crate::company::Machine;
use crate::draw::{choose, shuffled};
use crate::formats::cloud::SignIn;
use crate::seeded::scene::Scene;

const ADMIN_GROUPS: [&str; 2] = ["Domain Admins", "Enterprise Admins"];

pub(super) fn spray(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let (company, victim) = (scene.company, intruder.mail_victim);
    let others = company
        .staff
        .iter()
        .filter(|staff| staff.account != victim.account);
    let mut targets = shuffled(scene.rng(), others);
    targets.truncate(scene.amount([20..28, 10..16, 5..8]) as usize);
    targets.push(victim);
    let targets = shuffled(scene.rng(), targets);
    let weak = legacy_sign_in(scene, &victim.account, &intruder.mail_address);
    let passwords = scene.by_difficulty([2, 1, 1]);
    identity::spray(&mut scene.script, weak, &targets, passwords);
    intruder.has_mailbox = true;
    vec![intruder.mail_address.clone()]
}

pub(super) fn divert_invoices(scene: &mut Scene<'_>, intruder: &mut Intruder<'_>) -> Indicators {
    let who = (
        intruder.mail_victim.account.as_str(),
        intruder.mail_address.as_str(),
    );
    if !intruder.has_mailbox {
        // The password was phished.
        let sign_in = legacy_sign_in(scene, who.0, who.1);
        scene.script.sign_in(sign_in);
        scene.script.pause(60);
    }
    let domain = scene.name().domain();
    let outside = forward(scene, who, &domain, true);
    for _ in 0..scene.by_difficulty([3, 1, 0]) {
        scene.script.pause(300);
        send_notice(scene, who, &outside);
    }
    vec![domain]
}

pub(super) fn add_rogue_admin(scene: &mut Scene<'_>, _: &mut Intruder<'_>) -> Indicators {
    let (company, account, group) = (scene.company, scene.account(), scene.pick(&ADMIN_GROUPS));
    add_account(
        scene,
        &company.backup_account,
        (&account, group),
        &company.file_server,
    );
    vec![account]
}

pub(super) fn look_alikes(scene: &mut Scene<'_>) {
    sign_ins(scene);
    inbox_rules(scene);
    new_accounts(scene);
}

fn sign_ins(scene: &mut Scene<'_>) {
    let company = scene.company;
    // A traveller gets the password right in the end, and has the second factor.
    scene.look_alikes(5, |scene| {
        let (staff, address, failures) = (scene.employee(), scene.address(), scene.rng().u32(1..5));
        let last = mail_sign_in(&staff.account, &address, scene.country());
        identity::retry(&mut scene.script, last, failures);
    });
    // So does everybody at a meeting away from the office, after their passwords were changed.
    scene.look_alikes(1, |scene| {
        let (address, country) = (scene.address(), scene.country());
        for staff in shuffled(scene.rng(), &company.staff).iter().take(7) {
            identity::retry(
                &mut scene.script,
                mail_sign_in(&staff.account, &address, country),
                1,
            );
            scene.script.pause(300);
        }
    });
    // An old mail program keeps trying one account, at a home from which its owner also signs in.
    scene.look_alikes(4, |scene| {
        let staff = scene.employee();
        let home = staff
            .home_address
            .as_ref()
            .unwrap_or(&company.office_address);
        let owner = mail_sign_in(&staff.account, home, company.country);
        scene.script.sign_in(owner);
        let failures = scene.rng().u32(4..10);
        identity::retry(
            &mut scene.script,
            SignIn {
                legacy_protocol: true,
                ..owner
            },
            failures,
        );
    });
}

/// The owner has signed in with the second factor. Mail goes to a colleague, or is copied to a
/// service that the whole company uses.
fn inbox_rules(scene: &mut Scene<'_>) {
    let company = scene.company;
    scene.look_alikes(9, |scene| {
        let staff = scene.employee();
        let who = (
            staff.account.as_str(),
            company.address_of(scene.rng(), staff),
        );
        scene
            .script
            .sign_in(mail_sign_in(who.0, who.1, company.country));
        scene.script.pause(60);
        if scene.rng().bool() {
            let service = &choose(scene.rng(), &company.services).name;
            let domain = service
                .split_once('.')
                .map_or(service.as_str(), |(_, domain)| domain);
            scene.announce(&format!(
                "{} forwards invoices to our supplier {domain}",
                who.0
            ));
            forward(scene, who, domain, false);
        } else {
            let colleagues = forward(scene, who, &company.domain, true);
            scene.script.pause(300);
            send_notice(scene, who, &colleagues);
        }
    });
}

/// The administrator makes them, from the administrator's workstation, under an approved change.
fn new_accounts(scene: &mut Scene<'_>) {
    let (company, admin) = (scene.company, &scene.company.it_admin);
    scene.look_alikes(4, |scene| {
        let (account, group) = (scene.account(), scene.pick(&ADMIN_GROUPS));
        scene.announce(&format!("{} adds {account} to {group}", admin.account));
        add_account(scene, &admin.account, (&account, group), &admin.workstation);
    });
    // A service makes those of new starters, and grants them nothing special.
    let provisioning = format!("svc-{}", scene.name().joined());
    scene.look_alikes(6, |scene| {
        let (account, group, desk) = (
            scene.account(),
            scene.pick(&company.shares),
            scene.employee(),
        );
        add_account(scene, &provisioning, (&account, group), &desk.workstation);
    });
}

fn legacy_sign_in<'a>(scene: &mut Scene<'_>, account: &'a str, address: &'a str) -> SignIn<'a> {
    SignIn {
        legacy_protocol: true,
        ..mail_sign_in(account, address, scene.country())
    }
}

/// Makes a rule, and gives the address that it forwards to.
fn forward(scene: &mut Scene<'_>, who: (&str, &str), domain: &str, may_delete: bool) -> String {
    let to = format!(
        "{}@{domain}",
        scene.pick(&["accounts", "billing", "inbox", "payables"])
    );
    let names = [
        scene.pick(&[".", "..", "x"]),
        &scene.name().title(),
        scene.pick(&["Invoices", "Suppliers"]),
    ];
    let rule = (
        scene.by_difficulty(names),
        scene.pick(&[
            "invoice;payment;bank details",
            "invoice;remittance",
            "payment;statement;IBAN",
        ]),
    );
    let deletes = may_delete && scene.by_difficulty([true, true, false]);
    identity::forward_mail(&mut scene.script, who, rule, &to, deletes);
    to
}

fn send_notice(scene: &mut Scene<'_>, who: (&str, &str), reply_to: &str) {
    let subject = scene.pick(&["Our bank details", "Overdue invoice", "Re: payment run"]);
    scene
        .script
        .mailbox(who, "Send", &[("Subject", subject), ("ReplyTo", reply_to)]);
}

fn add_account(scene: &mut Scene<'_>, by: &str, member: (&str, &str), from: &Machine) {
    let package = scene.by_difficulty(["NTLM", "NTLM", "Kerberos"]);
    identity::add_account(&mut scene.script, by, member, from, package);
}
