//! What Linux's control groups, v1 or v2, say about this process's memory.

use std::fs;
use std::path::Path;

/// The lowest memory limit of this process's control group and those above it.
pub(crate) fn memory_limit() -> Option<u64> {
    let limits = read_upwards("memory.limit_in_bytes", "memory.max");
    limits.iter().filter_map(|it| it.trim().parse().ok()).min()
}

/// How many of the group's processes the kernel has killed for want of memory.
pub(crate) fn oom_kills() -> Option<u64> {
    let events = read_upwards("memory.oom_control", "memory.events");
    let mut lines = events.first()?.lines();
    lines.find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

/// One file of the memory controller, in each group that has it, from this process's own upwards.
fn read_upwards(v1_file: &str, v2_file: &str) -> Vec<String> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let files_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", v2_file),
            "memory" => ("/sys/fs/cgroup/memory", v1_file),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(Path::new(mount).join(group).join(file)).ok();
        let group = Path::new(group.trim_start_matches('/'));
        Some(Vec::from_iter(group.ancestors().filter_map(read)))
    };
    memberships.lines().filter_map(files_of).flatten().collect()
}
