//! One intruder's day. The shop gives up the staff list and an AWS key; the staff list gives a
//! mailbox; the mailbox gives a workstation, and the workstation the domain.

mod cloud;
mod identity;
mod office;
mod shop;

use crate::script::Script;

/// Where the intruder attacks the shop from.
const WEB_ATTACKER: &str = "203.0.113.77";
/// Where the intruder uses stolen credentials from.
const OPERATOR: &str = "203.0.113.66";

pub(crate) fn play(script: &mut Script) {
    shop::inject_sql(script);
    shop::plant_web_shell(script);
    identity::spray_passwords(script);
    identity::divert_invoices(script);
    office::run_macro(script);
    office::persist(script);
    office::beacon(script);
    office::dump_credentials(script);
    office::scan(script);
    office::move_to_file_server(script);
    identity::add_domain_admin(script);
    cloud::create_backdoor_user(script);
    cloud::read_secrets(script);
    cloud::open_bucket(script);
    office::exfiltrate_over_dns(script);
    cloud::mine(script);
    office::encrypt_files(script);
}
