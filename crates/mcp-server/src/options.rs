//! The options that both programs take, from flags and from `LIVEFIRE_*` variables.

use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args};
use livefire_common::{Code, Failure, printable, quoted};
use livefire_data_host::{Limits, Supplied};
use livefire_hunt::{Role, Sharing};
use livefire_ledger::Terms;

use crate::launch::Client;

const DEFAULT_CHECKOUT: &str = "../open-bots";
const DEFAULT_OUTPUT_ROOT: &str = "../open-bots/v3/output";

/// What the user gave. A limit is `None` where the default applies.
#[derive(Args, Clone, Debug)]
pub(crate) struct Options {
    /// The dataset (or ../open-bots/v3/output)
    #[arg(long, shared("Dataset", "LIVEFIRE_OUTPUT_ROOT"), value_name = "DIR")]
    pub output_root: Option<PathBuf>,

    /// A snapshot's catalogue, with --data-root
    #[arg(long, shared("Dataset", "LIVEFIRE_CATALOGUE"), value_name = "FILE")]
    pub catalogue: Option<PathBuf>,

    /// Where the catalogue's objects are
    #[arg(long, shared("Dataset", "LIVEFIRE_DATA_ROOT"), value_name = "DIR")]
    pub data_root: Option<PathBuf>,

    /// Trust the catalogue's digests
    #[arg(long, shared("Dataset", "LIVEFIRE_SKIP_OBJECT_VERIFICATION"))]
    pub skip_object_verification: bool,

    /// Do not hash unchanged files again
    #[arg(long, shared("Dataset", "LIVEFIRE_REUSE_DIGESTS"))]
    pub reuse_digests: bool,

    /// Use the built-in synthetic dataset
    #[arg(long, shared("Dataset", "LIVEFIRE_DEMO"))]
    pub demo: bool,

    /// The index, which makes queries fast
    #[arg(long, shared("Dataset", "LIVEFIRE_INDEX_DIR"), value_name = "DIR")]
    pub index_dir: Option<PathBuf>,

    /// Sigma rules, whose hits are `detections`
    #[arg(long, shared("Dataset", "LIVEFIRE_RULES"), value_name = "DIR")]
    pub rules: Option<PathBuf>,

    /// A CSV or a list, as a relation; repeatable
    #[arg(long, shared("Dataset", "LIVEFIRE_LOOKUP"), value_name = "NAME=FILE")]
    #[arg(value_parser = name_and_file, value_delimiter = '\n')]
    pub lookup: Vec<(String, PathBuf)>,

    /// Offer only the bare `events` table
    #[arg(long, shared("Dataset", "LIVEFIRE_NO_AIDS"))]
    pub no_aids: bool,

    // It is not global, because after `query` the same flag is the request, and not the ceiling.
    /// Most rows in a reply [default: 100]
    #[arg(long, shared("Limits", "LIVEFIRE_MAX_ROWS"), value_name = "N")]
    #[arg(global = false)]
    pub max_rows: Option<u64>,

    /// Most bytes in a reply [default: 262144]
    #[arg(long, shared("Limits", "LIVEFIRE_MAX_OUTPUT_BYTES"))]
    #[arg(value_name = "BYTES")]
    pub max_output_bytes: Option<u64>,

    /// Most bytes in a cell [default: 32768]
    #[arg(long, shared("Limits", "LIVEFIRE_MAX_CELL_BYTES"))]
    #[arg(value_name = "BYTES")]
    pub max_cell_bytes: Option<u64>,

    /// Longest time for a query [default: 60]
    #[arg(long, shared("Limits", "LIVEFIRE_QUERY_TIMEOUT_SECONDS"))]
    #[arg(value_name = "N")]
    pub query_timeout_seconds: Option<u64>,

    /// The engine's memory [default: 512MB]
    #[arg(long, shared("Limits", "LIVEFIRE_MEMORY_LIMIT"), value_name = "SIZE")]
    pub memory_limit: Option<String>,

    /// The engine's threads [default: 2]
    #[arg(long, shared("Limits", "LIVEFIRE_THREADS"), value_name = "N")]
    pub threads: Option<u64>,

    /// Most bytes in a ledger [default: 4 GiB]
    #[arg(long, shared("Limits", "LIVEFIRE_MAX_LEDGER_BYTES"))]
    #[arg(value_name = "BYTES")]
    pub max_ledger_bytes: Option<u64>,

    /// Brief replies of 16 KiB, as `register` sets
    #[arg(long, shared("Limits", "LIVEFIRE_CLIENT_LIMITS"))]
    pub client_limits: bool,

    /// Where they are (or in ~/.local/share)
    #[arg(long, shared("Ledgers", "LIVEFIRE_LEDGER_DIR"), value_name = "DIR")]
    pub ledger_dir: Option<PathBuf>,

    /// That directory outside the container
    #[arg(long, shared("Ledgers", "LIVEFIRE_LEDGER_DISPLAY_DIR"))]
    #[arg(value_name = "DIR")]
    pub ledger_display_dir: Option<PathBuf>,

    /// The hunt's name
    #[arg(long, shared("Hunt", "LIVEFIRE_HUNT_ID"), value_name = "NAME")]
    pub hunt_id: Option<String>,

    /// A new hunt's budget; failed queries count
    #[arg(long, shared("Hunt", "LIVEFIRE_MAX_QUERIES"), value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    pub max_queries: Option<u64>,

    /// Label a new hunt, for `compare`; repeatable
    #[arg(long, shared("Hunt", "LIVEFIRE_LABEL"), value_name = "KEY=VALUE")]
    #[arg(value_delimiter = '\n')]
    pub label: Vec<String>,

    /// The last two, once they are checked.
    #[arg(skip)]
    pub terms: Terms,

    /// Who shares a hunt
    #[arg(long, shared("Hunt", "LIVEFIRE_HUNT_SHARING"))]
    #[arg(value_name = "WHO", default_value = "session", value_parser = sharing_parser())]
    pub hunt_sharing: Sharing,

    /// A worker cannot seal
    #[arg(long, shared("Hunt", "LIVEFIRE_ROLE"))]
    #[arg(default_value = "lead", value_parser = role_parser())]
    pub role: Role,

    /// Send tool errors without `isError`
    #[arg(long, shared("Hunt", "LIVEFIRE_SOFT_ERRORS"))]
    pub soft_errors: bool,

    /// Leave digests and echoes out of replies
    #[arg(long, shared("Hunt", "LIVEFIRE_BRIEF_REPLIES"))]
    pub brief_replies: bool,
}

fn name_and_file(written: &str) -> Result<(String, PathBuf), &'static str> {
    match written.split_once('=') {
        Some((name, file)) if !file.is_empty() => Ok((name.to_owned(), file.into())),
        _ => Err("give a name and a file, as in iocs=indicators.txt"),
    }
}

fn sharing_parser() -> impl TypedValueParser<Value = Sharing> {
    let session = PossibleValue::new("session").help("All agents of one client session");
    let process = PossibleValue::new("process").help("Nobody: each process has its own");
    PossibleValuesParser::new([session, process]).map(|name| match name.as_str() {
        "session" => Sharing::Session,
        _ => Sharing::Process,
    })
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    let lead = PossibleValue::new("lead").help("It may, unless the caller is a Codex subagent");
    let worker = PossibleValue::new("worker").help("It may not");
    PossibleValuesParser::new([lead, worker]).map(|name| match name.as_str() {
        "lead" => Role::Lead,
        _ => Role::Worker,
    })
}

/// Makes `--help` as short as `-h`. The long form has several lines for each option.
pub(crate) fn with_short_help(command: clap::Command) -> clap::Command {
    let help = Arg::new("help").short('h').long("help").help("Print help");
    let help = help.action(ArgAction::HelpShort).global(true);
    command.disable_help_flag(true).arg(help)
}

/// Clap's derive macro calls this for each `shared(..)` above.
trait SharedOption {
    /// Lets the option stand before or after a command, or come from `variable`.
    fn shared(self, heading: &'static str, variable: &'static str) -> Self;
}

impl SharedOption for Arg {
    fn shared(self, heading: &'static str, variable: &'static str) -> Self {
        let arg = match self.get_action() {
            ArgAction::SetTrue => self.value_parser(BoolishValueParser::new()),
            _ => self,
        };
        let arg = arg.global(true).help_heading(heading).hide_env_values(true);
        // Shells and Compose files mean an empty variable as an unset one.
        let is_empty = std::env::var_os(variable).is_some_and(|value| value.is_empty());
        if is_empty { arg } else { arg.env(variable) }
    }
}

impl Options {
    /// Leaves exactly one way to the dataset, and checks the limits. An error is wrong usage.
    pub(crate) fn resolve(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let usage = |message: &str| clap::Error::raw(ErrorKind::ArgumentConflict, message);
        self.choose_dataset(|id| matches.value_source(id) == Some(ValueSource::CommandLine))
            .map_err(usage)?;
        if self.client_limits {
            (self.max_output_bytes).get_or_insert(Client::MAX_OUTPUT_BYTES);
            self.brief_replies = true;
        }
        self.terms.max_queries = self.max_queries;
        for label in self.label.iter().filter(|it| !it.trim().is_empty()) {
            self.terms.add_label(label).map_err(|problem| {
                usage(&format!("--label {}: {problem}", printable(&quoted(label))))
            })?;
        }
        self.limits()
            .validate()
            .map_err(|failure| usage(&format!("{}\n{}", failure.message, failure.hint)))
    }

    /// A flag wins over a variable, and either wins over `LIVEFIRE_OUTPUT_ROOT`, which the image sets.
    fn choose_dataset(&mut self, is_flag: impl Fn(&str) -> bool) -> Result<(), &'static str> {
        if is_flag("output_root") || is_flag("catalogue") || is_flag("demo") {
            self.demo &= is_flag("demo");
            self.catalogue.take_if(|_| !is_flag("catalogue"));
        }
        if self.demo || self.catalogue.is_some() {
            self.output_root.take_if(|_| !is_flag("output_root"));
        }
        let ways = [
            self.output_root.is_some(),
            self.catalogue.is_some(),
            self.demo,
        ];
        if ways.into_iter().filter(|&given| given).count() > 1 {
            return Err("give only one of --output-root, --catalogue and --demo");
        }
        match (&self.catalogue, &self.data_root) {
            (Some(_), None) => Err("--catalogue needs --data-root, the directory of its objects"),
            (None, Some(_)) if is_flag("data_root") => {
                Err("--data-root needs --catalogue; for a dataset's directory use --output-root")
            }
            (None, _) if self.skip_object_verification => {
                Err("--skip-object-verification works only with --catalogue")
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn output_root(&self) -> &Path {
        self.output_root
            .as_deref()
            .unwrap_or(Path::new(DEFAULT_OUTPUT_ROOT))
    }

    /// Whether no option names a dataset, and nothing suggests that the default one is meant.
    pub(crate) fn names_no_dataset(&self) -> bool {
        let is_named = self.output_root.is_some() || self.catalogue.is_some() || self.demo;
        !is_named && !Path::new(DEFAULT_CHECKOUT).exists()
    }

    pub(crate) fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            max_rows: self.max_rows.unwrap_or(default.max_rows),
            max_output_bytes: self.max_output_bytes.unwrap_or(default.max_output_bytes),
            max_cell_bytes: self.max_cell_bytes.unwrap_or(default.max_cell_bytes),
            query_timeout_seconds: self
                .query_timeout_seconds
                .unwrap_or(default.query_timeout_seconds),
            memory_limit: self.memory_limit.clone().unwrap_or(default.memory_limit),
            threads: self.threads.unwrap_or(default.threads),
        }
    }

    /// Reads the rules and the lookups, unless `--no-aids` hides them.
    pub(crate) fn supplied(&self) -> Result<Supplied, Failure> {
        match self.no_aids {
            true => Ok(Supplied::default()),
            false => Supplied::read(self.rules.as_deref(), &self.lookup),
        }
    }

    /// Refuses a `command` that reads events and leaves no record. With it, an agent whose operator
    /// has pinned a hunt could look at the data off its ledger.
    pub(crate) fn refuse_in_a_hunt(&self, command: &str) -> Result<(), Failure> {
        match self.hunt_id {
            None => Ok(()),
            Some(_) => Err(Failure::new(
                Code::HuntPinned,
                format!("`{command}` leaves no record, so it is refused under a --hunt-id"),
                "In a hunt, use `query`. Outside one, leave out --hunt-id and unset LIVEFIRE_HUNT_ID.",
            )),
        }
    }

    pub(crate) fn ledger_dir(&self) -> Result<PathBuf, Failure> {
        self.ledger_dir
            .clone()
            .or_else(|| Some(livefire_common::files::data_dir()?.join("hunts")))
            .ok_or_else(|| {
                Failure::new(
                    Code::LedgerDirUnknown,
                    "there is no home directory to keep ledgers under",
                    "Pass --ledger-dir, or set HOME or XDG_DATA_HOME.",
                )
            })
    }
}
