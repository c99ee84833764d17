//! Shares out memory between DuckDB, the rest of its worker, the server and the spill files.

use std::num::NonZeroU64;
use std::path::Path;
use std::{env, io};

use serde::{Deserialize, Serialize};

use crate::cgroup;

const MIB: u64 = 1 << 20;
/// Heap that a worker gets however low the memory limit is.
const BASE_HEAP: u64 = 128 * MIB;
/// The server's own memory, the program's code and the worker's stacks.
const OUTSIDE_HEAP: u64 = 192 * MIB;
const LEAST_SPILL_WANTED: u64 = 8192 * MIB;
/// How many servers run in this container. Kubernetes kills them all if they overfill it together.
const SERVERS_VARIABLE: &str = "LIVEFIRE_SERVERS_PER_CONTAINER";

/// DuckDB does not count strings, lists and plans against its limit, so the heap gets as much again.
fn heap(memory_limit: u64) -> u64 {
    2 * memory_limit + BASE_HEAP
}

pub(crate) fn ceiling(memory_limit: u64) -> u64 {
    heap(memory_limit) + OUTSIDE_HEAP
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct MemoryPlan {
    /// DuckDB's `memory_limit`.
    pub engine_bytes: u64,
    /// What the operating system lets the worker allocate.
    pub heap_bytes: u64,
    pub spill_bytes: u64,
}

/// The file system that holds the spill directory.
#[derive(Clone, Copy, Default)]
struct SpillSpace {
    total_bytes: u64,
    free_bytes: u64,
    in_memory: bool,
}

impl MemoryPlan {
    pub fn for_this_machine(memory_limit: u64, spill_directory: Option<&Path>) -> io::Result<Self> {
        let space = spill_directory.and_then(spill_space).unwrap_or_default();
        Ok(match (cgroup::memory_limit(), servers_per_container()?) {
            (Some(container), servers @ 2..) => {
                Self::sharing(memory_limit, container, servers, space)
            }
            (container, _) => Self::new(memory_limit, container, space),
        })
    }

    /// The servers fill one tmpfs between them, so it is set aside once, and the rest is divided.
    fn sharing(memory_limit: u64, container: u64, servers: u64, mut space: SpillSpace) -> Self {
        let mut divided = container;
        if std::mem::take(&mut space.in_memory) {
            divided -= space.total_bytes.min(container / 4);
        }
        // With less than this, no query would run at all.
        let share = (divided / servers).max(divided.min(2 * OUTSIDE_HEAP));
        Self::new(memory_limit, Some(share), space)
    }

    fn new(memory_limit: u64, container_limit: Option<u64>, space: SpillSpace) -> Self {
        let mut heap_bytes = heap(memory_limit);
        let wanted = LEAST_SPILL_WANTED.max(8 * memory_limit);
        let mut spill_bytes = wanted.min(space.free_bytes / 4 * 3);
        if let Some(container) = container_limit {
            let mut usable = container.saturating_sub(OUTSIDE_HEAP).max(container / 2);
            if space.in_memory {
                spill_bytes = spill_bytes.min(usable.saturating_sub(heap_bytes).max(usable / 4));
                usable -= spill_bytes;
            }
            heap_bytes = heap_bytes.min(usable);
        }
        Self {
            engine_bytes: memory_limit.min(heap_bytes / 2),
            heap_bytes,
            spill_bytes,
        }
    }
}

fn servers_per_container() -> io::Result<u64> {
    let Some(value) = env::var_os(SERVERS_VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(1);
    };
    let servers = value.to_string_lossy().parse().map(NonZeroU64::get);
    servers.map_err(|_| {
        io::Error::other(format!(
            "{SERVERS_VARIABLE} has to be a whole number above zero"
        ))
    })
}

fn spill_space(directory: &Path) -> Option<SpillSpace> {
    let space = rustix::fs::statvfs(directory).ok()?;
    #[cfg(target_os = "linux")]
    let in_memory = rustix::fs::statfs(directory).ok()?.f_type == libc::TMPFS_MAGIC;
    #[cfg(not(target_os = "linux"))]
    let in_memory = false;
    Some(SpillSpace {
        total_bytes: space.f_blocks.saturating_mul(space.f_frsize),
        free_bytes: space.f_bavail.saturating_mul(space.f_frsize),
        in_memory,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TMPFS: SpillSpace = SpillSpace {
        total_bytes: 1024 * MIB,
        free_bytes: 1024 * MIB,
        in_memory: true,
    };

    #[test]
    fn the_default_limit_is_kept_in_the_default_container() {
        let plan = MemoryPlan::new(512_000_000, Some(2048 * MIB), TMPFS);
        assert_eq!(plan.engine_bytes, 512_000_000);
        assert_eq!(plan.heap_bytes, heap(512_000_000));
        assert!(plan.spill_bytes > 700 * MIB);
    }

    #[test]
    fn heap_and_a_tmpfs_together_fit_any_container() {
        for container in [512, 1024, 2048, 8192].map(|mebibytes| mebibytes * MIB) {
            for limit in [64 * MIB, 512 * MIB, 16_384 * MIB] {
                let plan = MemoryPlan::new(limit, Some(container), TMPFS);
                assert!(plan.heap_bytes + plan.spill_bytes + OUTSIDE_HEAP <= container);
                assert!(plan.engine_bytes <= limit.min(plan.heap_bytes / 2));
            }
        }
    }

    #[test]
    fn servers_that_share_a_container_fit_it_together() {
        for container in [6, 8, 18, 64].map(|gibibytes| gibibytes * 1024 * MIB) {
            for limit in [64 * MIB, 512 * MIB, 16_384 * MIB] {
                let plan = MemoryPlan::sharing(limit, container, 13, TMPFS);
                assert!(13 * (plan.heap_bytes + OUTSIDE_HEAP) + TMPFS.total_bytes <= container);
                assert!(plan.spill_bytes > 700 * MIB);
            }
        }
    }

    #[test]
    fn the_default_limit_is_kept_in_the_default_pod() {
        let plan = MemoryPlan::sharing(512_000_000, 18 * 1024 * MIB, 13, TMPFS);
        assert_eq!(plan.heap_bytes, heap(512_000_000));
    }

    #[test]
    fn a_container_too_small_to_divide_still_runs_queries() {
        let plan = MemoryPlan::sharing(512_000_000, 2048 * MIB, 13, TMPFS);
        assert_eq!(plan.heap_bytes, OUTSIDE_HEAP);
    }
}
