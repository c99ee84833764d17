//! `livefire-data register` and `unregister`.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::launch::{Client, Program, Registration, uninstall};
use livefire_common::files::parent_of;
use livefire_common::{Failure, printable, printable_lines};
use serde::Serialize;
use serde_json::json;

use super::host_files::{HostFiles, Mode};
use super::launch_plan::{self, LaunchPlan, in_image, server_name};
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    client: Client,

    /// For Codex, write .codex/config.toml here
    #[arg(long)]
    project: bool,

    /// Only show it: write, build and start nothing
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
    config_files: Vec<String>,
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
    files.note_unusable_hunt(options);
    let timeout = options.limits().query_timeout_seconds;
    let registration = Registration::new(client, name, launch, files.dataset_bytes, timeout)?;

    let next_step = client.next_step(name, project);
    let first_prompt = format!(
        "With the {name} tools, tell me how many events the dataset holds, its top three \
         sourcetypes, its dataset_sha256, and the query_id of the query that you ran."
    );
    if is_dry_run {
        let mut snippets = registration.snippets(project)?.into_iter();
        let (_, first) = snippets.next().unwrap_or_default();
        let paste = "Nothing was written. Put this in the client's configuration.".to_owned();
        files
            .notes
            .extend([paste, next_step, format!("A first prompt: {first_prompt}")]);
        print_notes(&files.notes);
        for (path, text) in snippets {
            let name = path.strip_prefix(parent_of(&config_path)).unwrap_or(&path);
            let _ = writeln!(
                io::stderr(),
                "Put this in {}:\n{}",
                name.display(),
                printable_lines(&text)
            );
        }
        return Ok(Outcome::Text(first));
    }

    // A note may name the cause of a failed check.
    let installed = (registration.install(project)).inspect_err(|_| print_notes(&files.notes))?;
    files.notes.extend(installed.notes);
    Outcome::document(Registered {
        client,
        name,
        config_path: config_path.display().to_string(),
        config_files: shown(&installed.files),
        tools: crate::tools::names(),
        confirmed_by_client: installed.is_confirmed_by_client,
        files,
        next_step,
        first_prompt,
    })
}

#[derive(clap::Args)]
pub(crate) struct UnregisterArgs {
    client: Client,

    /// The server's name in the client
    #[arg(long, default_value = "livefire", value_parser = server_name)]
    name: String,

    /// Edit Codex's .codex/config.toml in this directory, instead of your own configuration
    #[arg(long)]
    project: bool,
}

pub(crate) fn unregister(args: &UnregisterArgs) -> Result<Outcome, Failure> {
    let changed = uninstall(args.client, &args.name, args.project)?;
    Ok(Outcome::Document(json!({
        "client": args.client,
        "name": args.name,
        "config_path": args.client.config_path(args.project)?.display().to_string(),
        "removed": !changed.is_empty(),
        "config_files": shown(&changed),
    })))
}

fn shown(paths: &[PathBuf]) -> Vec<String> {
    paths
        .iter()
        .map(|path| path.display().to_string())
        .collect()
}

/// For notes that go with text on standard output, which has no place for them.
pub(crate) fn print_notes(notes: &[String]) {
    for note in notes {
        let _ = writeln!(io::stderr(), "{}", printable(note));
    }
}
