//! Asks Codex whether it reads a registration as it was meant.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::launch::command::Launch;
use crate::launch::edit::string_literal;
use crate::launch::process::output_of;

/// `project` is the directory whose `.codex/config.toml` was written, if it was not the user's.
pub(crate) fn confirm(name: &str, launch: &Launch, project: Option<&Path>) -> Result<(), String> {
    let scratch =
        tempfile::tempdir().map_err(|error| format!("no temporary directory: {error}"))?;
    let mut codex = Command::new("codex");
    codex.args(["mcp", "get", name, "--json"]);
    if let Some(project) = project {
        // Codex reads only a trusted project's file, and that trust is the user's to give.
        let key = string_literal(&project.to_string_lossy());
        let trust = format!("[projects.{key}]\ntrust_level = \"trusted\"\n");
        std::fs::write(scratch.path().join("config.toml"), trust)
            .map_err(|error| format!("no temporary file: {error}"))?;
        codex.env("CODEX_HOME", scratch.path()).current_dir(project);
    } else {
        // Away from any project whose own file names the same server.
        codex.current_dir(scratch.path());
        if let Some(home) =
            std::env::var_os("CODEX_HOME").and_then(|home| std::path::absolute(home).ok())
        {
            codex.env("CODEX_HOME", home);
        }
    }
    let report: Value = serde_json::from_str(&output_of(&mut codex)?).unwrap_or_default();
    let read = &report["transport"];
    if read.is_object() && (read["command"] != launch.program || read["args"] != json!(launch.args))
    {
        return Err(format!("another configuration overrides ours with {read}"));
    }
    Ok(())
}
