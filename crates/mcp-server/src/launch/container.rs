//! The container's hardening. This is its one definition: tests hold `compose.yaml`, the lab's
//! forced command, the Kubernetes manifests and the docs to it.

use crate::launch::command::Launch;
use crate::launch::container_engine::ContainerEngine;

const MIB: u64 = 1 << 20;
/// The page cache of the files that are read and spilled counts as the container's memory.
const PAGE_CACHE_MIB: u64 = 1024;
/// The memory limit is rounded up to a multiple of this.
const MEMORY_STEP_MIB: u64 = 512;

/// Codex strips these unless it is told not to, and without them a rootless or remote engine is
/// not found.
const ENGINE_VARIABLES: &[&str] = &[
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
    "CONTAINERS_CONF",
    "CONTAINERS_STORAGE_CONF",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
];

#[derive(Clone, Debug)]
pub struct Container {
    pub engine: ContainerEngine,
    pub image: String,
    /// The most that the server and its worker take. The container's limit lies above it, so
    /// that a greedy query fails alone.
    pub memory_ceiling_bytes: u64,
    pub threads: u64,
}

impl Container {
    /// `run`, up to the mounts. The container has no name, so that any number can run at once.
    pub(crate) fn hardened_run(&self) -> Launch {
        let needed_mib = self.memory_ceiling_bytes.div_ceil(MIB) + PAGE_CACHE_MIB;
        let memory_mib = needed_mib.next_multiple_of(MEMORY_STEP_MIB);
        let processes = self.threads.saturating_mul(4).max(256);
        let mut run = Launch::new(self.engine.program(), ENGINE_VARIABLES);
        run.flag("run")
            .flag("-i")
            .flag("--rm")
            .flag("--init")
            .option("--pull", "never")
            .option("--network", "none")
            .flag("--read-only")
            .option("--cap-drop", "ALL")
            .option("--security-opt", "no-new-privileges")
            .option("--pids-limit", processes)
            .option("--memory", format!("{memory_mib}m"))
            .option("--memory-swap", format!("{memory_mib}m"))
            // A volume with no name is on disk, is this container's alone, and goes with it.
            .option("--mount", "type=volume,dst=/tmp")
            // A log driver would keep a copy of every reply.
            .option("--log-driver", "none")
            .option("--label", "app=livefire-mcp");
        self.engine.add_identity(&mut run);
        run
    }

    /// One volume for each user, as ledgers are private.
    pub fn ledger_volume(&self) -> String {
        format!("livefire-ledger-{}", self.engine.user())
    }
}
