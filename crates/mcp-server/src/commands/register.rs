//! `livefire-data register`.

use std::io::{self, Write};

use crate::launch::{Client, Installed, Program, Registration};
use livefire_common::{Failure, printable};
use serde::Serialize;

use super::host_files::{HostFiles, Mode};
use super::launch_plan::{self, LaunchPlan, in_image};
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    client: Client,

    /// Write Codex's .codex/config.toml in this directory, instead of your own configuration
    #[arg(long)]
    project: bool,

    /// Only show the registration: write, build and start nothing
    #[arg(long)]
    print: bool,

    #[command(flatten)]
    launch: launch_plan::Args,
}

#[derive(Serialize)]
struct Registered<'a> {
    client: Client,
    name: &'a str,
    config_path: String,
    tools: Vec<&'static str>,
    confirmed_by_client: bool,
    #[serde(flatten)]
    files: HostFiles,
    next_step: String,
    first_prompt: String,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let Args {
        client, project, ..
    } = *args;
    let name = &args.launch.name;
    let config_path = client.config_path(project)?;
    let is_dry_run = args.print || in_image();
    let mode = if is_dry_run {
        Mode::DryRun
    } else {
        Mode::Apply
    };
    let LaunchPlan { launch, mut files } =
        args.launch
            .plan(options, &Program::Server, Some(client), mode)?;
    let timeout = options.limits().query_timeout_seconds;
    let registration = Registration::new(client, name, launch, files.dataset_bytes, timeout)?;

    let next_step = client.next_step(name, project);
    let first_prompt = format!(
        "With the {name} tools, tell me how many events the dataset holds, its top three \
         sourcetypes, its dataset_sha256, and the query_id of the query that you ran."
    );
    if is_dry_run {
        let paste = "Nothing was written. Put this in the client's configuration.".to_owned();
        files
            .notes
            .extend([paste, next_step, format!("A first prompt: {first_prompt}")]);
        print_notes(&files.notes);
        return registration.snippet().map(Outcome::Text);
    }

    let installed = registration.install(project)?;
    if installed == Installed::CodexMissing {
        let note = "`codex` is not on PATH, so `codex mcp get` could not confirm the registration.";
        files.notes.push(note.to_owned());
    }
    Outcome::document(Registered {
        client,
        name,
        config_path: config_path.display().to_string(),
        tools: crate::tools::names(),
        confirmed_by_client: installed == Installed::ConfirmedByCodex,
        files,
        next_step,
        first_prompt,
    })
}

/// For notes that go with text on standard output, which has no place for them.
pub(crate) fn print_notes(notes: &[String]) {
    for note in notes {
        let _ = writeln!(io::stderr(), "{}", printable(note));
    }
}
