//! One server's entry in one client's configuration.

use std::path::{Path, PathBuf};
use std::time::Duration;

use livefire_common::{Code, Failure};
use serde_json::{Map, Value, json};

use crate::launch::client::Client;
use crate::launch::client_files::ClientFile;
use crate::launch::command::Launch;
use crate::launch::config_file::{Edits, not_editable};
use crate::launch::edit::{Entry, toml_value};
use crate::launch::process::is_installed;
use crate::launch::{codex, handshake, local, remote};
use crate::mcp::CLIENT_MARGIN;
use crate::tools;

const MIN_STARTUP_SECONDS: u64 = 30;
/// A server hashes the dataset as it starts, perhaps beside ten others on a slow disk.
const SLOWEST_HASHING_BYTES_PER_SECOND: u64 = 20_000_000;

pub struct Registration {
    client: Client,
    entry: Entry,
    launch: Launch,
    startup: Duration,
}

/// What `install` did.
#[derive(Default)]
pub struct Installed {
    pub files: Vec<PathBuf>,
    pub is_confirmed_by_client: bool,
    pub notes: Vec<String>,
}

impl Registration {
    pub fn new(
        client: Client,
        name: &str,
        launch: Launch,
        dataset_bytes: u64,
        query_timeout_seconds: u64,
    ) -> Result<Self, Failure> {
        refuse_placeholders(client, &launch)?;
        let startup = (dataset_bytes / SLOWEST_HASHING_BYTES_PER_SECOND).max(MIN_STARTUP_SECONDS);
        let call = query_timeout_seconds.saturating_add(CLIENT_MARGIN.as_secs());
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
                // With "lazy", the adapter stops a server that has been idle for ten minutes.
                ("lifecycle", json!("lazy-keep-alive")),
                ("directTools", json!(tools::names())),
                ("requestTimeoutMs", json!(call.saturating_mul(1000))),
                ("exposure", json!("direct")),
                ("timeout", json!(call)),
            ],
            // Otherwise the tools are behind a search.
            Client::Claude => vec![("alwaysLoad", json!(true))],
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

    /// Each of the client's files, with the text that holds this registration alone.
    pub fn snippets(&self, project: bool) -> Result<Vec<(PathBuf, String)>, Failure> {
        let snippet = |file: ClientFile| match file.with("", &self.entry) {
            Ok(text) => Ok((file.path, text)),
            Err(cause) => Err(not_editable(&file.path, &cause)),
        };
        ClientFile::all_of(self.client, project)?
            .into_iter()
            .map(snippet)
            .collect()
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

    /// Starts the server once, then writes the entry. On an error the files are as they were.
    pub fn install(&self, project: bool) -> Result<Installed, Failure> {
        let files = ClientFile::all_of(self.client, project)?;
        handshake::check_server(&self.launch, self.startup)?;
        let mut installed = Installed::default();
        Edits::all_or_none(|edits| {
            for file in &files {
                edits.apply(&file.path, |text| {
                    let edited = file.with(text, &self.entry)?;
                    let [old, new] =
                        [text, &edited].map(|it| file.command_line(it, &self.entry.name));
                    installed.notes.extend(
                        old?.zip(new?)
                            .and_then(|(old, new)| self.replacement_note(&old, &new)),
                    );
                    installed.notes.extend(file.note(text, &self.entry.name));
                    Ok(edited)
                })?;
                installed.files.push(file.path.clone());
            }
            installed.notes.dedup();
            if self.client == Client::Codex && !is_installed("codex") {
                let note = "`codex` is not on PATH, so `codex mcp get` could not confirm the registration.";
                installed.notes.push(note.to_owned());
            } else if self.client == Client::Codex {
                self.confirm_with_codex(&files[0].path, project)?;
                installed.is_confirmed_by_client = true;
            }
            Ok(installed)
        })
    }

    fn replacement_note(&self, old: &[String], new: &[String]) -> Option<String> {
        let earlier = match dataset_of(old) {
            Some(dataset) if dataset_of(new).as_ref() == Some(&dataset) => return None,
            Some(dataset) => format!("another dataset ({dataset})"),
            None if old == new => return None,
            None => format!(
                "another server ({})",
                old.first().map_or("with no command", String::as_str)
            ),
        };
        Some(format!(
            "This replaced the entry `{}` for {earlier}. To keep both, register each under a \
             --name of its own.",
            self.entry.name
        ))
    }

    fn confirm_with_codex(&self, path: &Path, project: bool) -> Result<(), Failure> {
        let (name, project) = (
            &self.entry.name,
            path.ancestors().nth(2).filter(|_| project),
        );
        codex::confirm(name, &self.launch, project).map_err(|cause| {
            Failure::new(
                Code::ClientCheckFailed,
                format!("`codex mcp get {name}` did not confirm it: {cause}"),
                format!(
                    "`{}` is as it was. Update Codex, or mend what `codex mcp list` reports.",
                    path.display()
                ),
            )
        })
    }
}

/// Removes the server `name` from the client's files, and returns those that have changed.
pub fn uninstall(client: Client, name: &str, project: bool) -> Result<Vec<PathBuf>, Failure> {
    let mut changed = Vec::new();
    Edits::all_or_none(|edits| {
        for file in ClientFile::all_of(client, project)? {
            let remove = |text: &str| match file.command_line(text, name)? {
                // Every command line that `register` writes has our name in it.
                Some(words) if !words.iter().any(|word| word.contains("livefire")) => {
                    Err(format!("its `{name}` is not a server of livefire-mcp"))
                }
                _ => file.without(text, name),
            };
            if file.path.exists() && edits.apply(&file.path, remove)? {
                changed.push(file.path);
            }
        }
        Ok(changed)
    })
}

/// The dataset that one of our command lines serves, in words.
fn dataset_of(words: &[String]) -> Option<String> {
    remote::lab_of(words).or_else(|| local::dataset_of(words))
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

/// Clients put a variable's value in the place of these, and have no escape for them.
fn refuse_placeholders(client: Client, launch: &Launch) -> Result<(), Failure> {
    let placeholders: &[&str] = match client {
        Client::Codex => &[],
        Client::Hermes | Client::Claude => &["${"],
        Client::Pi => &["${", "$env:", "{env:"],
    };
    for word in launch.argv() {
        if let Some(found) = placeholders.iter().find(|it| word.contains(*it)) {
            return Err(Failure::new(
                Code::PathUnusable,
                format!("the client would read `{found}` in `{word}` as a variable"),
                "Rename that directory, or give a symlink to it.",
            ));
        }
    }
    Ok(())
}
