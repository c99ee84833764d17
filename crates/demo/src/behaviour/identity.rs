//! Accounts stolen, abused and made.

use super::OPERATOR;
use crate::clock::at;
use crate::company::{DOMAIN_CONTROLLER, FILE_SERVER, FINANCE, STAFF};
use crate::formats::cloud::SignIn;
use crate::formats::windows::Audit;
use crate::script::Script;

pub(super) fn spray_passwords(script: &mut Script) {
    script.attack(at(6, 5), "password-spray");
    for second_password in [false, true] {
        for staff in STAFF.iter().rev() {
            script.sign_in(SignIn {
                account: staff.account,
                address: OPERATOR,
                country: "NL",
                application: "Office 365 Exchange Online",
                legacy_protocol: true,
                succeeded: second_password && staff.account == FINANCE.account,
            });
            script.pause(25);
        }
    }
}

pub(super) fn divert_invoices(script: &mut Script) {
    script.attack(at(6, 32), "invoice-forwarding-rule");
    let intruder = (FINANCE.account, OPERATOR);
    let rule = [
        ("Name", "."),
        ("SubjectOrBodyContainsWords", "invoice;payment;bank details"),
        ("ForwardTo", "accounts@billing-desk.example"),
        ("DeleteMessage", "True"),
    ];
    script.mailbox(intruder, "New-InboxRule", &rule);
    script.pause(400);
    let message = [
        ("Subject", "Our bank details have changed"),
        ("ReplyTo", "accounts@billing-desk.example"),
    ];
    script.mailbox(intruder, "Send", &message);
}

pub(super) fn add_domain_admin(script: &mut Script) {
    script.attack(at(11, 26), "rogue-domain-admin");
    let (by, account) = ("svc-backup", "helpdesk-tmp");
    script.security(DOMAIN_CONTROLLER, Audit::AccountCreated { by, account });
    script.pause(15);
    let group = "Domain Admins";
    script.security(
        DOMAIN_CONTROLLER,
        Audit::AddedToGroup { by, account, group },
    );
    script.pause(120);
    let logon = Audit::NetworkLogon {
        account,
        from: FILE_SERVER,
        package: "NTLM",
    };
    script.security(DOMAIN_CONTROLLER, logon);
}
