//! `livefire-data launch-command`: the hardened command line, so that no script repeats it.

use std::path::PathBuf;

use crate::launch::{Client, HostPath, Program, Registration, shell_line};
use livefire_common::Failure;
use serde_json::json;

use super::host_files::{Mode, create_writable};
use super::launch_plan::{self, LaunchPlan, conflict, in_image};
use super::register::print_notes;
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    what: What,

    /// For `cli`: the directory to mount at /out, the container's working directory
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,

    /// Print one line quoted for a POSIX shell, instead of JSON
    #[arg(long)]
    shell: bool,

    #[command(flatten)]
    launch: launch_plan::Args,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum What {
    /// The MCP server
    Server,
    /// livefire-data, to which you append a command
    Cli,
    /// The `-c` arguments that give Codex the server for one run
    Codex,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let program = match (args.what, &args.out_dir) {
        (What::Cli, Some(directory)) if in_image() && directory.is_relative() => {
            return Err(conflict(
                "from inside the image, --out-dir is a path on the host",
                "Give it as an absolute path.",
            ));
        }
        (What::Cli, out_dir) => {
            if let Some(directory) = out_dir.as_deref().filter(|_| !in_image()) {
                create_writable(directory, "--out-dir")?;
            }
            let out_dir = out_dir.as_deref().map(HostPath::new).transpose()?;
            Program::Cli { out_dir }
        }
        (_, None) => Program::Server,
        (_, Some(_)) => return Err(conflict("only `cli` writes to --out-dir", "Leave it out.")),
    };
    let client = (args.what == What::Codex).then_some(Client::Codex);
    let LaunchPlan { launch, files } = args.launch.plan(options, &program, client, Mode::Apply)?;
    let argv = match client {
        None => launch.argv(),
        Some(client) => {
            let (name, timeout) = (&args.launch.name, options.limits().query_timeout_seconds);
            Registration::new(client, name, launch, files.dataset_bytes, timeout)?.codex_overrides()
        }
    };
    if args.shell {
        print_notes(&files.notes);
        return Ok(Outcome::Text(shell_line(&argv) + "\n"));
    }
    Ok(Outcome::Document(
        json!({ "argv": argv, "notes": files.notes }),
    ))
}
