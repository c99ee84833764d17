//! Which of the shared options each command's help lists. Every command accepts them all.

use clap::Arg;

use super::chosen_hunt::help_for_hunt_id;
use crate::launch::Client;

const DATASET: &str = "output_root catalogue data_root skip_object_verification demo";
const ENGINE: &str = "query_timeout_seconds memory_limit threads";
const SUPPLIED: &str = "rules lookup";
const HUNT: &str = "ledger_dir hunt_id";
const REPLY: &str = "max_output_bytes client_limits ledger_display_dir";
const TERMS: &str = "max_queries label";

/// Whether the shared option `id` changes what `command` does.
fn applies(id: &str, command: &str) -> bool {
    let lists: &[&str] = match command {
        "info" => &[
            DATASET,
            SUPPLIED,
            HUNT,
            REPLY,
            TERMS,
            "index_dir reuse_digests no_aids",
        ],
        "schema" => &[DATASET, SUPPLIED, "no_aids max_output_bytes"],
        "query" => &[
            DATASET,
            SUPPLIED,
            ENGINE,
            HUNT,
            "index_dir reuse_digests no_aids max_output_bytes max_cell_bytes max_ledger_bytes",
            "brief_replies client_limits",
            TERMS,
        ],
        "sql" => &[
            DATASET,
            SUPPLIED,
            ENGINE,
            "index_dir reuse_digests no_aids trailing_max_rows max_cell_bytes",
        ],
        "submit-flag" => &[
            DATASET,
            ENGINE,
            HUNT,
            "index_dir reuse_digests max_output_bytes max_ledger_bytes role brief_replies",
        ],
        "list-flags" => &[
            DATASET,
            HUNT,
            REPLY,
            "index_dir reuse_digests rules no_aids brief_replies",
        ],
        "finalize-flags" => &[DATASET, HUNT, "max_output_bytes role brief_replies"],
        "agent" => &[
            DATASET,
            SUPPLIED,
            HUNT,
            TERMS,
            "index_dir client_limits role",
        ],
        "hunts" => &["ledger_dir ledger_display_dir"],
        "report" | "verify" | "bundle" => &[DATASET, SUPPLIED, ENGINE, HUNT],
        "score" => &[DATASET, HUNT, "rules"],
        "compare" => &["ledger_dir"],
        "review" | "watch" => &[HUNT],
        "index" => &[DATASET, "index_dir rules memory_limit threads"],
        "import" => &["index_dir rules"],
        "catalogue" | "redact" | "disguise" => &[DATASET],
        // These pass every option on to the server, and work out where its ledgers are shown.
        "launch-command" => return id != "ledger_display_dir",
        // A client's server has these limits anyway.
        "register" => return !matches!(id, "client_limits" | "ledger_display_dir"),
        _ => &[],
    };
    lists
        .iter()
        .flat_map(|list| list.split(' '))
        .any(|listed| listed == id)
}

/// The program's own help leaves the rarest options to that of the commands, to fit two screens.
pub(super) fn for_program(option: Arg) -> Arg {
    let rare = "hunt_sharing soft_errors brief_replies ledger_display_dir max_ledger_bytes \
                client_limits skip_object_verification reuse_digests role threads";
    let is_rare = rare.split(' ').any(|it| option.get_id() == it);
    option.hide(is_rare)
}

/// A shared option as `command` has it.
pub(super) fn for_command(option: Arg, command: &str) -> Arg {
    let is_hidden = !applies(option.get_id().as_str(), command);
    if let Some(help) = help_for_hunt_id(command).filter(|_| option.get_id() == "hunt_id") {
        return option.help(help);
    }
    if option.get_id() == "max_output_bytes" && command == "register" {
        let default = Client::MAX_OUTPUT_BYTES;
        return option.help(format!("Most bytes in a reply [default: {default}]"));
    }
    option.hide(is_hidden)
}
