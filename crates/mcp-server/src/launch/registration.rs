//! One server's entry in one client's configuration.

use std::path::Path;
use std::time::Duration;

use livefire_common::{Code, Failure};
use serde_json::{Map, Value, json};

use crate::launch::client::Client;
use crate::launch::command::Launch;
use crate::launch::config_file::ConfigFile;
use crate::launch::edit::{Entry, toml_value};
use crate::launch::process::is_installed;
use crate::launch::{codex, handshake};
use crate::tools;

const MIN_STARTUP_SECONDS: u64 = 30;
/// A server hashes the dataset as it starts, perhaps beside ten others on a slow disk.
const SLOWEST_HASHING_BYTES_PER_SECOND: u64 = 20_000_000;
/// Lets our own timeout error reach the model before the client gives up.
const REPLY_MARGIN_SECONDS: u64 = 10;

pub struct Registration {
    client: Client,
    entry: Entry,
    launch: Launch,
    startup: Duration,
}

/// What `install` could check besides the server's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installed {
    ConfirmedByCodex,
    CodexMissing,
    Written,
}

impl Registration {
    pub fn new(
        client: Client,
        name: &str,
        launch: Launch,
        dataset_bytes: u64,
        query_timeout_seconds: u64,
    ) -> Result<Self, Failure> {
        if client != Client::Codex {
            refuse_placeholders(&launch)?;
        }
        let startup = (dataset_bytes / SLOWEST_HASHING_BYTES_PER_SECOND).max(MIN_STARTUP_SECONDS);
        let call = query_timeout_seconds.saturating_add(REPLY_MARGIN_SECONDS);
        let mut settings = vec![
            ("command", json!(launch.program)),
            ("args", json!(launch.args)),
        ];
        settings.extend(match client {
            Client::Codex => vec![
                ("env_vars", json!(launch.variables)),
                // Otherwise Codex sends its first request without waiting for a slow start.
                ("required", json!(true)),
                ("startup_timeout_sec", json!(startup)),
                ("tool_timeout_sec", json!(call)),
                ("enabled_tools", json!(tools::names())),
                // "writes" would block submit_flag wherever nobody is there to approve it.
                ("default_tools_approval_mode", json!("approve")),
                // Not behind a search, nor through JavaScript, which shows each reply twice.
                ("omit_tools_from", json!(["deferred", "code_mode"])),
            ],
            Client::Hermes => vec![
                ("env", hermes_environment(&launch)),
                ("connect_timeout", json!(startup)),
                ("timeout", json!(call)),
                ("supports_parallel_tool_calls", json!(false)),
            ],
            Client::Pi => vec![
                ("lifecycle", json!("lazy")),
                ("directTools", json!(tools::names())),
            ],
            Client::Claude => vec![],
        });
        Ok(Self {
            client,
            entry: Entry {
                name: name.to_owned(),
                settings,
            },
            launch,
            startup: Duration::from_secs(startup),
        })
    }

    /// A configuration that holds this registration alone.
    pub fn snippet(&self) -> Result<String, Failure> {
        self.edit("", Path::new("the registration"))
    }

    /// The settings as Codex's `-c` arguments.
    pub fn codex_overrides(&self) -> Vec<String> {
        let Entry { name, settings } = &self.entry;
        let assignments = settings
            .iter()
            .map(|(key, value)| format!("mcp_servers.{name}.{key}={}", toml_value(value)));
        assignments
            .flat_map(|assignment| ["-c".to_owned(), assignment])
            .collect()
    }

    /// Starts the server once, then writes the entry. On an error the file is as it was.
    pub fn install(&self, project: bool) -> Result<Installed, Failure> {
        let path = self.client.config_path(project)?;
        handshake::expect_our_tools(&self.launch, self.startup)?;
        let file = ConfigFile::open(&path)?;
        file.replace(&self.edit(file.text(), &path)?)?;
        if self.client != Client::Codex {
            return Ok(Installed::Written);
        }
        if !is_installed("codex") {
            return Ok(Installed::CodexMissing);
        }
        let project = path.ancestors().nth(2).filter(|_| project);
        let Err(cause) = codex::confirm(&self.entry.name, &self.launch, project) else {
            return Ok(Installed::ConfirmedByCodex);
        };
        file.restore()?;
        Err(Failure::new(
            Code::ClientCheckFailed,
            format!(
                "`codex mcp get {}` did not confirm it: {cause}",
                self.entry.name
            ),
            format!(
                "`{}` is as it was. Update Codex, or mend what `codex mcp list` reports.",
                path.display()
            ),
        ))
    }

    fn edit(&self, text: &str, path: &Path) -> Result<String, Failure> {
        self.client
            .format()
            .set_entry(text, &self.entry)
            .map_err(|cause| {
                Failure::new(
                    Code::ConfigInvalid,
                    format!("cannot edit `{}`: {cause}", path.display()),
                    "The file is unchanged. Mend it, or paste what --print shows.",
                )
            })
    }
}

/// Hermes passes on `XDG_*` by itself, and other variables only by value.
fn hermes_environment(launch: &Launch) -> Value {
    let set = launch.variables.iter().filter_map(|&name| {
        let value = std::env::var(name)
            .ok()
            .filter(|_| !name.starts_with("XDG_"))?;
        // The agent's socket moves at each login, so Hermes is told to look it up.
        let value = match name {
            "SSH_AUTH_SOCK" => format!("${{{name}}}"),
            _ => value,
        };
        Some((name.to_owned(), Value::from(value)))
    });
    Value::Object(set.collect::<Map<_, _>>())
}

/// These clients put a variable's value in the place of `${NAME}`, and have no escape for it.
fn refuse_placeholders(launch: &Launch) -> Result<(), Failure> {
    match launch.argv().iter().find(|word| word.contains("${")) {
        None => Ok(()),
        Some(word) => Err(Failure::new(
            Code::PathUnusable,
            format!("the client would read `${{` in `{word}` as a variable"),
            "Rename that directory, or give a symlink to it.",
        )),
    }
}
