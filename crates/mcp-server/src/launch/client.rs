//! Where each MCP client keeps its servers, and what it has to be told.

use std::path::PathBuf;

use livefire_common::{Code, Failure};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    /// OpenAI Codex: $CODEX_HOME/config.toml
    Codex,
    /// Hermes Agent: $HERMES_HOME/config.yaml
    Hermes,
    /// Pi: ./.pi/mcp.json, and ./.mcp.json for pi-mcp-adapter
    Pi,
    /// Claude Code: ./.mcp.json and ./.claude/settings.local.json
    Claude,
}

impl Client {
    /// No client cuts a reply of this size, even one that shows its text and its JSON, both.
    pub const MAX_OUTPUT_BYTES: u64 = 16 << 10;

    /// Hermes blocks a server for a minute after three `isError` results in a row.
    pub fn needs_soft_errors(self) -> bool {
        self == Self::Hermes
    }

    /// `project` asks for the working directory's file instead of the user's.
    pub fn config_path(self, project: bool) -> Result<PathBuf, Failure> {
        let path = match (self, project) {
            (Self::Codex, false) => home("CODEX_HOME", ".codex")?.join("config.toml"),
            (Self::Codex, true) => ".codex/config.toml".into(),
            (Self::Hermes, false) => home("HERMES_HOME", ".hermes")?.join("config.yaml"),
            (Self::Hermes, true) => {
                return Err(location_unknown(
                    "Hermes has no configuration for a project",
                    "Leave out --project; HERMES_HOME chooses another profile.",
                ));
            }
            (Self::Pi | Self::Claude, _) => ".mcp.json".into(),
        };
        std::path::absolute(path).map_err(|error| {
            location_unknown(
                &format!("the working directory is gone: {error}"),
                "Change to a directory that exists.",
            )
        })
    }

    /// How the user gets the client to load the registration.
    pub fn next_step(self, name: &str, project: bool) -> String {
        match self {
            Self::Codex if project => format!(
                "Restart Codex in this directory, trust the project, and look for `{name}` under /mcp."
            ),
            Self::Codex => format!("Restart Codex and look for `{name}` under /mcp."),
            Self::Hermes => format!("Restart Hermes; `hermes mcp test {name}` lists the tools."),
            Self::Pi => format!(
                "Restart Pi in this directory, trust the project, and look for `{name}` under /mcp."
            ),
            Self::Claude => {
                format!("Restart Claude Code in this directory, and look for `{name}` under /mcp.")
            }
        }
    }
}

fn home(variable: &str, below_home: &str) -> Result<PathBuf, Failure> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(below_home)))
        .ok_or_else(|| {
            location_unknown(
                "there is no home directory",
                &format!("Set HOME or {variable}."),
            )
        })
}

fn location_unknown(message: &str, hint: &str) -> Failure {
    Failure::new(Code::ConfigLocationUnknown, message, hint)
}
