//! Where and how the server is to run: what `register` and `launch-command` have in common.

use std::path::{Path, PathBuf};

use crate::launch::{
    Client, Container, ContainerEngine, Launch, Program, SuppliedFile, is_installed,
};
use clap::ValueEnum;
use livefire_common::{Code, Failure};
use livefire_hunt::{Role, Sharing};

use super::host_files::{self, Mode, ValidatedDataset};
use crate::options::Options;

/// Hashing more than this takes most of a server's start.
const LARGE_DATASET_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What runs the server [default: docker, or podman where only that is installed]
    #[arg(long, value_enum)]
    runtime: Option<Runtime>,

    /// The server's name in the client
    #[arg(long, default_value = "livefire", value_parser = server_name)]
    pub name: String,

    /// The image; never pulled
    #[arg(long, default_value = "livefire-mcp", value_name = "REFERENCE", value_parser = not_an_option)]
    image: String,

    /// Neither build nor use an index
    #[arg(long)]
    no_index: bool,

    /// Never give a client's server --reuse-digests
    #[arg(long)]
    always_hash: bool,

    /// Do not give a client's server --brief-replies
    #[arg(long)]
    full_replies: bool,

    /// The lab's server, for ssh: USER@HOST, or a Host of your ssh configuration
    #[arg(long, value_name = "DESTINATION", required_if_eq("runtime", "ssh"), value_parser = not_an_option, help_heading = "Lab")]
    host: Option<String>,

    /// A setting for ssh, such as Port=2222 or IdentityFile=~/.ssh/lab (repeatable)
    #[arg(
        long,
        value_name = "KEY=VALUE",
        requires = "host",
        help_heading = "Lab"
    )]
    ssh_option: Vec<String>,

    /// Which of the lab's datasets
    #[arg(long, value_name = "NAME", requires = "host", conflicts_with = "namespace", value_parser = server_name, help_heading = "Lab")]
    dataset: Option<String>,

    /// Your namespace, for kubectl
    #[arg(long, required_if_eq("runtime", "kubectl"), conflicts_with = "host", value_parser = not_an_option, help_heading = "Lab")]
    namespace: Option<String>,

    /// The kubeconfig context, if not the current one
    #[arg(long, requires = "namespace", help_heading = "Lab")]
    context: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Runtime {
    Docker,
    Podman,
    /// The program beside this one, with no container around it
    Native,
    /// A lab's server (needs --host)
    Ssh,
    /// A lab's cluster (needs --namespace)
    Kubectl,
}

pub(crate) fn server_name(name: &str) -> Result<String, &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if name.len() <= 40 && name.bytes().all(is_plain) {
        not_an_option(name)
    } else {
        Err("use at most 40 ASCII letters, digits, `-` and `_`")
    }
}

fn not_an_option(word: &str) -> Result<String, &'static str> {
    if word.is_empty() || word.starts_with('-') {
        Err("it can neither be empty nor start with `-`")
    } else {
        Ok(word.to_owned())
    }
}

/// A launch command, and what was learnt on the way to it.
pub(crate) struct LaunchPlan {
    pub launch: Launch,
    pub files: host_files::HostFiles,
}

/// Whether this process is in our image, where the host's files and engine are out of reach.
pub(crate) fn in_image() -> bool {
    Path::new("/etc/livefire-image").exists()
}

impl Args {
    /// `client` adds the options that it needs.
    pub(crate) fn plan(
        &self,
        options: &Options,
        program: &Program,
        client: Option<Client>,
        mode: Mode,
    ) -> Result<LaunchPlan, Failure> {
        if let Some(hunt_id) = &options.hunt_id {
            livefire_hunt::check_hunt_id(hunt_id)?;
        }
        let runtime = self.runtime()?;
        if self.full_replies && options.brief_replies {
            return Err(conflict(
                "--full-replies and --brief-replies are opposites",
                "Leave one out, and unset LIVEFIRE_BRIEF_REPLIES.",
            ));
        }
        if self.always_hash && options.reuse_digests {
            return Err(conflict(
                "--always-hash and --reuse-digests are opposites",
                "Leave one out, and unset LIVEFIRE_REUSE_DIGESTS.",
            ));
        }
        // A client's model reads these replies. Without one, a program may need every field.
        let is_brief = options.brief_replies || client.is_some() && !self.full_replies;
        let forwarded = forwarded_options(options, client, is_brief);
        let mut plan = match runtime {
            Runtime::Ssh | Runtime::Kubectl => self.in_lab(options, program, &forwarded)?,
            Runtime::Native => {
                let files =
                    ValidatedDataset::new(options)?.prepare(options, !self.no_index, mode)?;
                let launch = host_files::local(options, forwarded, &files)?.native(program)?;
                LaunchPlan { launch, files }
            }
            Runtime::Docker => self.in_container("docker", options, program, forwarded, mode)?,
            Runtime::Podman => self.in_container("podman", options, program, forwarded, mode)?,
        };
        let is_large = plan.files.dataset_bytes >= LARGE_DATASET_BYTES && client.is_some();
        if (options.reuse_digests || is_large && !self.always_hash)
            && !matches!(runtime, Runtime::Ssh | Runtime::Kubectl)
        {
            plan.launch.flag("--reuse-digests");
            plan.files.reuse_digests(options, mode);
        } else if options.reuse_digests {
            let note = "--reuse-digests is not passed on through ssh or kubectl.";
            plan.files.notes.push(note.to_owned());
        }
        if client.is_some() && options.max_output_bytes > Some(Client::MAX_OUTPUT_BYTES) {
            plan.files.notes.push(format!(
                "The client may cut the middle out of replies above {} bytes.",
                Client::MAX_OUTPUT_BYTES
            ));
        }
        Ok(plan)
    }

    fn runtime(&self) -> Result<Runtime, Failure> {
        let implied = match (&self.host, &self.namespace) {
            (Some(_), _) => Some(Runtime::Ssh),
            (_, Some(_)) => Some(Runtime::Kubectl),
            _ => None,
        };
        let only_podman = !is_installed("docker") && is_installed("podman");
        let default = if only_podman {
            Runtime::Podman
        } else {
            Runtime::Docker
        };
        let runtime = self.runtime.or(implied).unwrap_or(default);
        if implied.is_some_and(|implied| implied != runtime) {
            return Err(conflict(
                "--host is for --runtime ssh, and --namespace for --runtime kubectl",
                "Leave it out, or change the runtime.",
            ));
        }
        if runtime == Runtime::Native && in_image() {
            return Err(conflict(
                "the image cannot know where the host has the native programs",
                "Use --runtime docker or podman, or run the host's own livefire-data.",
            ));
        }
        Ok(runtime)
    }

    fn in_container(
        &self,
        engine: &'static str,
        options: &Options,
        program: &Program,
        forwarded: Vec<String>,
        mode: Mode,
    ) -> Result<LaunchPlan, Failure> {
        let wants_index = !self.no_index;
        let (engine, mut files) = if in_image() {
            (
                ContainerEngine::seen_from_inside(engine),
                host_files::describe_from_image(options, wants_index)?,
            )
        } else {
            // The quick checks come before the index, which takes a while.
            let dataset = ValidatedDataset::new(options)?;
            let supplied = host_files::supplied_files(options)?;
            supplied.iter().try_for_each(SuppliedFile::check_links)?;
            let engine = self.find_engine(engine, mode)?;
            let mut files = dataset.prepare(options, wants_index, mode)?;
            (files.notes).extend(supplied.iter().filter_map(SuppliedFile::note_if_unreadable));
            (engine, files)
        };
        let limits = options.limits();
        let container = Container {
            engine,
            image: self.image.clone(),
            memory_ceiling_bytes: limits.memory_ceiling_bytes()?,
            threads: limits.threads,
        };
        let local = host_files::local(options, forwarded, &files)?;
        if local.ledger_dir.is_none() {
            files.notes.push(format!(
                "Ledgers go to the volume `{}`; --ledger-dir chooses a directory instead.",
                container.ledger_volume()
            ));
        }
        let runs_rules = options.rules.is_some() && !options.no_aids && !options.demo;
        if runs_rules && local.index_dir.is_none() && matches!(program, Program::Server) {
            let note = "With no index to keep the rules' hits in, each server computes them again.";
            files.notes.push(note.to_owned());
        }
        let launch = local.in_container(&container, program);
        Ok(LaunchPlan { launch, files })
    }

    fn find_engine(&self, program: &'static str, mode: Mode) -> Result<ContainerEngine, Failure> {
        let detected = ContainerEngine::detect(program);
        if mode == Mode::DryRun {
            // What is only shown may be meant for later, or for another machine.
            return Ok(detected.unwrap_or_else(|_| ContainerEngine::assumed(program)));
        }
        let engine = detected?;
        engine.require_image(&self.image)?;
        Ok(engine)
    }

    fn in_lab(
        &self,
        options: &Options,
        program: &Program,
        forwarded: &[String],
    ) -> Result<LaunchPlan, Failure> {
        if matches!(program, Program::Cli { .. }) {
            return Err(conflict(
                "a lab offers only the server",
                "Ask for `server` or `codex`.",
            ));
        }
        if options.memory_limit.is_some()
            || options.threads.is_some()
            || options.max_ledger_bytes.is_some()
        {
            return Err(conflict(
                "the lab decides on --memory-limit, --threads and --max-ledger-bytes",
                "Leave them out, and unset their variables.",
            ));
        }
        let launch = match (&self.host, &self.namespace) {
            (Some(host), _) => {
                crate::launch::over_ssh(host, &self.ssh_option, self.dataset.as_deref(), forwarded)
            }
            (_, namespace) => {
                let namespace = namespace.as_deref().unwrap_or_default();
                crate::launch::over_kubectl(namespace, self.context.as_deref(), forwarded)
            }
        };
        let mut files = host_files::HostFiles::default();
        files.notes.extend(self.notes_on_connection());
        let paths: [&Option<PathBuf>; 3] = [
            &options.output_root,
            &options.catalogue,
            &options.ledger_dir,
        ];
        if !in_image() && (options.demo || paths.into_iter().any(Option::is_some)) {
            let note = "The lab has its own dataset and ledgers; those named here are not used.";
            files.notes.push(note.to_owned());
        }
        if options.rules.is_some() || !options.lookup.is_empty() {
            let note = "The lab chooses its rules and lookups; those named here are not used.";
            files.notes.push(note.to_owned());
        }
        Ok(LaunchPlan { launch, files })
    }

    /// These mistakes are not refused, because a release accepts them.
    fn notes_on_connection(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.host.is_none() && !self.ssh_option.is_empty() {
            notes.push("--ssh-option is for --host, and is not used with kubectl.".to_owned());
        }
        if self.host.is_some() && self.context.is_some() {
            notes.push("--context is for --namespace, and is not used with ssh.".to_owned());
        }
        if let Some((host, port)) = self.host.as_deref().and_then(split_port) {
            notes.push(format!(
                "ssh reads `:{port}` as part of the host's name. \
                 Give --host {host} --ssh-option Port={port}."
            ));
        }
        notes
    }
}

/// Takes apart `HOST:PORT` and `[HOST]:PORT`. A URI and a bare IPv6 address are left whole.
fn split_port(destination: &str) -> Option<(String, u16)> {
    let (host, port) = destination.rsplit_once(':')?;
    if host.contains("://") || host.contains(':') && !host.ends_with(']') {
        return None;
    }
    Some((host.replace(['[', ']'], ""), port.parse().ok()?))
}

pub(crate) fn conflict(message: &str, hint: &str) -> Failure {
    Failure::new(Code::LaunchOptionsConflict, message, hint)
}

/// Every option that was given, but for the paths, as flags: a client passes on no variables.
fn forwarded_options(options: &Options, client: Option<Client>, is_brief: bool) -> Vec<String> {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let max_output_bytes = options
        .max_output_bytes
        .or(client.map(|_| Client::MAX_OUTPUT_BYTES));
    let shares_nothing = options.hunt_sharing == Sharing::Process;
    let valued = [
        ("--max-rows", text(options.max_rows)),
        ("--max-output-bytes", text(max_output_bytes)),
        ("--max-cell-bytes", text(options.max_cell_bytes)),
        (
            "--query-timeout-seconds",
            text(options.query_timeout_seconds),
        ),
        ("--memory-limit", options.memory_limit.clone()),
        ("--threads", text(options.threads)),
        ("--max-ledger-bytes", text(options.max_ledger_bytes)),
        ("--max-queries", text(options.terms.max_queries)),
        ("--hunt-id", options.hunt_id.clone()),
        ("--hunt-sharing", text(shares_nothing.then_some("process"))),
        (
            "--role",
            text((options.role == Role::Worker).then_some("worker")),
        ),
    ];
    let switches = [
        (
            "--skip-object-verification",
            options.skip_object_verification,
        ),
        ("--no-aids", options.no_aids),
        ("--brief-replies", is_brief),
        (
            "--soft-errors",
            options.soft_errors || client.is_some_and(Client::needs_soft_errors),
        ),
    ];
    let labels = options.terms.labels.iter();
    let labels = labels.map(|(key, value)| ("--label", Some(format!("{key}={value}"))));
    let valued = (valued.into_iter().chain(labels))
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
    let switches = switches
        .into_iter()
        .filter(|&(_, on)| on)
        .map(|(flag, _)| flag.to_owned());
    valued.flatten().chain(switches).collect()
}
