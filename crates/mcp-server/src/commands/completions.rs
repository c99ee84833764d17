//! `livefire-data completions`.

use clap_complete::Shell;
use livefire_common::Failure;

use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,

    /// The program to complete
    #[arg(long, default_value = "livefire-data", value_parser = ["livefire-data", "livefire-mcp"])]
    program: String,
}

pub(crate) fn run(args: &Args) -> Result<Outcome, Failure> {
    let mut command_line = match args.program.as_str() {
        "livefire-mcp" => crate::mcp::command_line(),
        _ => super::command_line(),
    };
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, &args.program, &mut script);
    Ok(Outcome::Text(String::from_utf8_lossy(&script).into_owned()))
}
