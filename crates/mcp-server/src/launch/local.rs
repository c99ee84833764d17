//! Starting our programs on this machine: natively, or in a container.

use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure};

use crate::launch::command::{Launch, shell_line, value_of};
use crate::launch::container::Container;
use crate::launch::host_path::HostPath;
use crate::launch::supplied::SuppliedFile;
use crate::mcp::SESSION_VARIABLE;

#[derive(Clone, Debug)]
pub enum Dataset {
    Demo,
    OutputRoot(HostPath),
    Catalogue { file: HostPath, data_root: HostPath },
}

#[derive(Clone, Debug)]
pub enum Program {
    Server,
    /// In a container, `out_dir` is the working directory.
    Cli {
        out_dir: Option<HostPath>,
    },
}

/// What a program is to be given, in the host's terms.
#[derive(Clone, Debug)]
pub struct LocalOptions {
    pub dataset: Dataset,
    /// Without it a container keeps ledgers in a named volume.
    pub ledger_dir: Option<HostPath>,
    pub ledger_display_dir: Option<HostPath>,
    pub index_dir: Option<HostPath>,
    pub supplied: Vec<SuppliedFile>,
    /// Limits and modes, passed on as they are.
    pub options: Vec<String>,
}

impl LocalOptions {
    /// Uses the programs beside the running one, so that the two are of one release.
    pub fn native(&self, program: &Program) -> Result<Launch, Failure> {
        let name = match program {
            Program::Server => "livefire-mcp",
            Program::Cli { .. } => "livefire-data",
        };
        let path = std::env::current_exe()
            .and_then(std::fs::canonicalize)
            .map(|running| running.with_file_name(name))
            .ok()
            .filter(|path| path.is_file())
            .ok_or_else(|| {
                Failure::new(
                    Code::ProgramMissing,
                    format!("`{name}` is not in the directory of this program"),
                    "Install both programs in one directory, or use --runtime docker.",
                )
            })?;
        let mut launch = Launch::new(HostPath::new(&path)?.as_str(), &[]);
        self.add_options(&mut launch, self.ledger_display_dir.as_ref(), |path, _| {
            path.to_string()
        });
        Ok(launch)
    }

    pub fn in_container(&self, container: &Container, program: &Program) -> Launch {
        let mut launch = container.hardened_run();
        match &self.dataset {
            Dataset::Demo => &mut launch,
            Dataset::OutputRoot(root) => launch.option("--mount", read_only(root, DATA)),
            Dataset::Catalogue { file, data_root } => launch
                .option("--mount", read_only(file, CATALOGUE))
                .option("--mount", read_only(data_root, DATA)),
        };
        let ledger = match &self.ledger_dir {
            Some(directory) => bind(directory, LEDGER),
            None => format!("type=volume,src={},dst={LEDGER}", container.ledger_volume()),
        };
        launch.option("--mount", ledger);
        if let Some(directory) = &self.index_dir {
            launch.option("--mount", read_only(directory, INDEX));
        }
        for file in &self.supplied {
            launch.option("--mount", read_only(&file.path, &file.mount_point));
        }
        if let Program::Cli { out_dir } = program {
            if let Some(directory) = out_dir {
                launch.option("--mount", bind(directory, OUT));
                let again = self.in_container(container, &Program::Cli { out_dir: None });
                launch.option(
                    "--env",
                    format!("{CLI_COMMAND_VARIABLE}={}", shell_line(&again.argv())),
                );
            }
            launch.option("--entrypoint", "/usr/local/bin/livefire-data");
        } else {
            launch.option("--env", SESSION_VARIABLE);
        }
        launch.flag(&container.image);
        let shown = self
            .ledger_display_dir
            .as_ref()
            .or(self.ledger_dir.as_ref());
        self.add_options(&mut launch, shown, |_, mount_point| mount_point.to_owned());
        launch
    }

    /// `seen` gives a host path as the program will see it, from that path and its mount point.
    fn add_options(
        &self,
        launch: &mut Launch,
        ledger_display_dir: Option<&HostPath>,
        seen: impl Fn(&HostPath, &str) -> String,
    ) {
        match &self.dataset {
            Dataset::Demo => launch.flag("--demo"),
            Dataset::OutputRoot(root) => launch.option("--output-root", seen(root, DATA)),
            Dataset::Catalogue { file, data_root } => launch
                .option("--catalogue", seen(file, CATALOGUE))
                .option("--data-root", seen(data_root, DATA)),
        };
        if let Some(directory) = &self.index_dir {
            launch.option("--index-dir", seen(directory, INDEX));
        }
        for file in &self.supplied {
            let (flag, value) = file.option(seen(&file.path, &file.mount_point));
            launch.option(flag, value);
        }
        if let Some(directory) = &self.ledger_dir {
            launch.option("--ledger-dir", seen(directory, LEDGER));
        }
        if let Some(directory) = ledger_display_dir {
            launch.option("--ledger-display-dir", directory);
        }
        launch.args.extend_from_slice(&self.options);
    }
}

/// Tells a container how the host starts it, since a report's reader cannot use its own paths.
pub const CLI_COMMAND_VARIABLE: &str = "LIVEFIRE_CLI_COMMAND";

const DATA: &str = "/data";
const CATALOGUE: &str = "/catalogue.json";
const LEDGER: &str = "/ledger";
const INDEX: &str = "/index";
const OUT: &str = "/out";

/// `--mount` is a CSV record. Unlike `-v`, it takes colons, and creates no missing source as root.
fn bind(source: &HostPath, mount_point: &str) -> String {
    let quoted = |field: String| match field.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", field.replace('"', "\"\"")),
        false => field,
    };
    let [source, target] = [format!("src={source}"), format!("dst={mount_point}")].map(quoted);
    format!("type=bind,{source},{target}")
}

fn read_only(source: &HostPath, mount_point: &str) -> String {
    bind(source, mount_point) + ",readonly"
}

/// The host's path that `word` mounts with [`read_only`] at `mount_point`.
fn mounted_at(word: &str, mount_point: &str) -> Option<String> {
    let field = word
        .strip_prefix("type=bind,")?
        .strip_suffix(&format!(",dst={mount_point},readonly"))?;
    match field.strip_prefix("\"src=") {
        Some(quoted) => Some(quoted.strip_suffix('"')?.replace("\"\"", "\"")),
        None => Some(field.strip_prefix("src=")?.to_owned()),
    }
}

/// The dataset that one of these command lines serves, in words.
pub(crate) fn dataset_of(words: &[String]) -> Option<String> {
    if words.iter().any(|word| word == "--demo") {
        return Some("the demo".to_owned());
    }
    let seen = value_of(words, "--catalogue").or_else(|| value_of(words, "--output-root"))?;
    let on_host = words.iter().find_map(|word| mounted_at(word, seen));
    let path = PathBuf::from_iter(Path::new(on_host.as_deref().unwrap_or(seen)));
    Some(path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_add_a_mount_option() {
        let path = HostPath::new(r#"/a,dst=/etc,"b": c"#.as_ref()).unwrap();
        assert_eq!(
            read_only(&path, DATA),
            r#"type=bind,"src=/a,dst=/etc,""b"": c",dst=/data,readonly"#
        );
        assert_eq!(
            mounted_at(&read_only(&path, DATA), DATA).unwrap(),
            path.as_str()
        );
    }
}
