//! The two programs, `livefire-mcp` and `livefire-data`. Nothing here is for other crates.

mod commands;
mod launch;
mod mcp;
mod open_dataset;
mod options;
mod output;
mod signals;
mod tools;

use std::io;
use std::process::ExitCode;

#[doc(hidden)]
pub fn server_main() -> ExitCode {
    start();
    mcp::run()
}

#[doc(hidden)]
pub fn data_main() -> ExitCode {
    start();
    output::print(commands::run())
}

fn start() {
    livefire_data_host::run_worker_if_asked();
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(tracing::Level::WARN)
        .with_target(false)
        .without_time()
        .log_internal_errors(false)
        .init();
}
