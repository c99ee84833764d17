//! Spells a further command on the same dataset, rules, lookups and ledgers, for a person to type.

use std::path::Path;

use crate::launch::{CLI_COMMAND_VARIABLE, Launch, shell_line};
use crate::options::Options;

/// `words` as a command of `program` that works from any directory. Where the options name no
/// dataset, it has `DATASET` in that place.
pub(crate) fn command_for(program: &str, options: &Options, words: &[&str]) -> String {
    let words = shell_line(&Vec::from_iter(words.iter().map(|&word| word.to_owned())));
    if let Ok(container) = std::env::var(CLI_COMMAND_VARIABLE) {
        return format!("{container} {words}");
    }
    let absolute = |path: &Path| {
        let absolute = std::path::absolute(path);
        absolute.as_deref().unwrap_or(path).display().to_string()
    };
    let mut launch = Launch::new(program, &[]);
    match (&options.catalogue, &options.data_root) {
        _ if options.demo => launch.flag("--demo"),
        (Some(file), Some(root)) => {
            (launch.option("--catalogue", absolute(file))).option("--data-root", absolute(root))
        }
        _ if options.names_no_dataset() => launch.option("--output-root", "DATASET"),
        _ => launch.option("--output-root", absolute(options.output_root())),
    };
    if let Some(rules) = &options.rules {
        launch.option("--rules", absolute(rules));
    }
    for (name, file) in &options.lookup {
        launch.option("--lookup", format!("{name}={}", absolute(file)));
    }
    if let Ok(directory) = options.ledger_dir() {
        launch.option("--ledger-dir", absolute(&directory));
    }
    format!("{} {words}", shell_line(&launch.argv()))
}
