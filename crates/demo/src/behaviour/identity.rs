//! Sign-ins, inbox rules and new accounts.

use crate::company::{Machine, Staff};
use crate::formats::cloud::SignIn;
use crate::formats::windows::Audit;
use crate::script::Script;

/// A sign-in to a mailbox that succeeds, with the second factor.
pub(crate) fn mail_sign_in<'a>(account: &'a str, address: &'a str, country: &'a str) -> SignIn<'a> {
    SignIn {
        account,
        address,
        country,
        application: "Office 365 Exchange Online",
        legacy_protocol: false,
        succeeded: true,
    }
}

/// Tries some passwords on every target. The last one lets `weak` in.
pub(crate) fn spray(script: &mut Script<'_>, weak: SignIn<'_>, targets: &[&Staff], passwords: u32) {
    for password in 1..=passwords {
        for Staff { account, .. } in targets {
            let succeeded = password == passwords && account == weak.account;
            script.sign_in(SignIn {
                account,
                succeeded,
                ..weak
            });
            script.pause(25);
        }
    }
}

/// Fails a few times, and then makes the `last` attempt.
pub(crate) fn retry(script: &mut Script<'_>, last: SignIn<'_>, failures: u32) {
    for attempt in 0..=failures {
        script.sign_in(SignIn {
            succeeded: last.succeeded && attempt == failures,
            ..last
        });
        script.pause(20);
    }
}

/// A rule that forwards the mail that has any of `words`, and may then delete it.
pub(crate) fn forward_mail(
    script: &mut Script<'_>,
    who: (&str, &str),
    (name, words): (&str, &str),
    to: &str,
    deletes: bool,
) {
    let delete = if deletes { "True" } else { "False" };
    let rule = [
        ("Name", name),
        ("SubjectOrBodyContainsWords", words),
        ("ForwardTo", to),
        ("DeleteMessage", delete),
    ];
    script.mailbox(who, "New-InboxRule", &rule);
}

/// Creates an account in a group, and logs on with it.
pub(crate) fn add_account(
    script: &mut Script<'_>,
    by: &str,
    (account, group): (&str, &str),
    from: &Machine,
    package: &str,
) {
    let controller = &script.company.domain_controller;
    script.security(controller, Audit::AccountCreated { by, account });
    script.pause(15);
    script.security(controller, Audit::AddedToGroup { by, account, group });
    script.pause(120);
    script.security(
        controller,
        Audit::NetworkLogon {
            account,
            from,
            package,
        },
    );
}
