//! The files that hold one client's registration, and what each of them gets.

use std::path::PathBuf;

use livefire_common::Failure;
use serde_json::{Value, json};

use crate::launch::client::Client;
use crate::launch::edit::{Entry, Format, json};

/// Claude Code and Pi's adapter read one entry of `.mcp.json`. These keys tell who has set it.
const CLAUDE_KEYS: &[&str] = &["alwaysLoad"];
const ADAPTER_KEYS: &[&str] = &["lifecycle", "directTools", "requestTimeoutMs"];
/// These go into Pi's own file alone. Claude Code would read a `timeout` as milliseconds.
const PI_KEYS: &[&str] = &["exposure", "timeout"];

/// Claude Code's calls do not say which agent makes them, but a hook's input does.
const REFUSE_SUBAGENTS: &str = "if grep -q '\"agent_id\":'; then \
    echo 'Only the lead agent seals the hunt. Report your flags to it.' >&2; exit 2; fi";

pub(crate) struct ClientFile {
    pub path: PathBuf,
    kind: Kind,
}

enum Kind {
    /// A file of servers that this client alone reads.
    Servers(Format),
    /// The `.mcp.json` that two clients read.
    SharedServers(Client),
    ClaudeSettings,
}

impl ClientFile {
    /// The first is at [`Client::config_path`].
    pub(crate) fn all_of(client: Client, project: bool) -> Result<Vec<Self>, Failure> {
        let path = client.config_path(project)?;
        let (kind, second) = match client {
            Client::Codex => (Kind::Servers(Format::Toml), None),
            Client::Hermes => (Kind::Servers(Format::Yaml), None),
            Client::Pi => (
                Kind::SharedServers(client),
                Some((".pi/mcp.json", Kind::Servers(Format::Json))),
            ),
            Client::Claude => (
                Kind::SharedServers(client),
                Some((".claude/settings.local.json", Kind::ClaudeSettings)),
            ),
        };
        let second = second.map(|(name, kind)| Self {
            path: path.with_file_name(name),
            kind,
        });
        // A link may make one file of the two, and a second edit would undo the first.
        let target = path.canonicalize().ok();
        let second = second.filter(|it| target.is_none() || it.path.canonicalize().ok() != target);
        Ok([Self { path, kind }].into_iter().chain(second).collect())
    }

    /// The command line of the server `name`, if `text` has one.
    pub(crate) fn command_line(
        &self,
        text: &str,
        name: &str,
    ) -> Result<Option<Vec<String>>, String> {
        match self.kind {
            Kind::Servers(format) => format.command_line(text, name),
            Kind::SharedServers(_) => Format::Json.command_line(text, name),
            Kind::ClaudeSettings => Ok(None),
        }
    }

    /// What in `text` defeats the registration, and is the user's to change.
    pub(crate) fn note(&self, text: &str, name: &str) -> Option<String> {
        let Kind::ClaudeSettings = self.kind else {
            return None;
        };
        let settings = json::parse(text).ok()?;
        let declined = settings["disabledMcpjsonServers"].as_array();
        let problem = if declined.is_some_and(|names| names.contains(&json!(name))) {
            "lists the server in `disabledMcpjsonServers`, so Claude Code will not start it"
        } else if settings["disableAllHooks"] == true {
            "sets `disableAllHooks`, so subagents can seal the hunt"
        } else {
            return None;
        };
        Some(format!("`{}` {problem}.", self.path.display()))
    }

    pub(crate) fn with(&self, text: &str, entry: &Entry) -> Result<String, String> {
        let client = match self.kind {
            Kind::Servers(format) => return format.set_entry(text, entry),
            Kind::ClaudeSettings => return claude_settings(text, &entry.name, true),
            Kind::SharedServers(client) => client,
        };
        let earlier = json::server(text, &entry.name)?.unwrap_or_default();
        // Pi's own file overrides this one, so the command here stays Claude Code's.
        let shared = match client {
            Client::Pi if has_any(&earlier, CLAUDE_KEYS) => {
                with_keys(earlier, &entry.object(), ADAPTER_KEYS)
            }
            Client::Pi => with_keys(entry.object(), &Value::Null, PI_KEYS),
            _ => with_keys(entry.object(), &earlier, ADAPTER_KEYS),
        };
        json::set_server(text, &entry.name, Some(&shared))
    }

    pub(crate) fn without(&self, text: &str, name: &str) -> Result<String, String> {
        let (ours, theirs) = match self.kind {
            Kind::Servers(format) => return format.remove_entry(text, name),
            Kind::ClaudeSettings => return claude_settings(text, name, false),
            Kind::SharedServers(Client::Pi) => (ADAPTER_KEYS, CLAUDE_KEYS),
            Kind::SharedServers(_) => (CLAUDE_KEYS, ADAPTER_KEYS),
        };
        let Some(earlier) = json::server(text, name)? else {
            return Ok(text.to_owned());
        };
        // Release 0.1.0 gave Claude Code no key of its own, so an entry with none is its entry.
        let is_theirs =
            has_any(&earlier, theirs) || theirs == CLAUDE_KEYS && !has_any(&earlier, ours);
        let left = is_theirs.then(|| with_keys(earlier.clone(), &Value::Null, ours));
        match left.as_ref() == Some(&earlier) {
            true => Ok(text.to_owned()),
            false => json::set_server(text, name, left.as_ref()),
        }
    }
}

fn has_any(entry: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| entry.get(key).is_some())
}

/// `entry`, with each of `keys` as `source` has it or lacks it.
fn with_keys(mut entry: Value, source: &Value, keys: &[&str]) -> Value {
    if let Value::Object(settings) = &mut entry {
        for &key in keys {
            match source.get(key) {
                Some(value) => settings.insert(key.to_owned(), value.clone()),
                None => settings.shift_remove(key),
            };
        }
    }
    entry
}

/// Approves the server, permits its tools, and keeps subagents from sealing; or takes that back.
fn claude_settings(text: &str, name: &str, is_wanted: bool) -> Result<String, String> {
    let hook = json!({
        "matcher": format!("mcp__{name}__finalize_flags"),
        "hooks": [{"type": "command", "command": REFUSE_SUBAGENTS}],
    });
    // Claude Code cannot tell where such a name ends in the short form of the rule.
    let rule = match name.contains("__") || name.ends_with('_') {
        true => format!("mcp__{name}__*"),
        false => format!("mcp__{name}"),
    };
    let items: [((&[&str], &str), Value); 3] = [
        ((&[], "enabledMcpjsonServers"), json!(name)),
        ((&["permissions"], "allow"), json!(rule)),
        ((&["hooks"], "PreToolUse"), hook),
    ];
    (items.into_iter()).try_fold(text.to_owned(), |text, (list, item)| {
        json::set_item(&text, list, &item, is_wanted)
    })
}
