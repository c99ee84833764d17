//! The hardened launch command, and its registration with MCP clients.
//!
//! A [`Launch`] is a command line: native, in a [`Container`], or in a lab. A [`Registration`]
//! puts one into a [`Client`]'s configuration.

mod client;
mod client_files;
mod codex;
mod command;
mod config_file;
mod container;
mod container_engine;
mod edit;
mod handshake;
mod host_path;
mod local;
mod process;
mod registration;
mod remote;
mod supplied;

pub use client::Client;
pub use command::{Launch, shell_line};
pub use container::Container;
pub use container_engine::ContainerEngine;
pub use host_path::HostPath;
pub use local::{CLI_COMMAND_VARIABLE, Dataset, LocalOptions, Program};
pub use process::is_installed;
pub use registration::{Registration, uninstall};
pub use remote::{over_kubectl, over_ssh};
pub use supplied::SuppliedFile;
