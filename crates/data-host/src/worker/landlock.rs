//! Takes away the right to write files, run programs and use TCP (Linux 5.13 and later).
//!
//! DuckDB's `allowed_paths` grants writing as well as reading, so without this only the policy
//! would stand between a `COPY` and the dataset.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

// From <linux/landlock.h>.
const CREATE_RULESET_VERSION: libc::c_ulong = 1;
const RULE_PATH_BENEATH: libc::c_ulong = 1;
const EXECUTE: u64 = 1 << 0;
const WRITE_FILE: u64 = 1 << 1;
/// Removing and making every kind of file.
const CHANGE_DIRECTORIES: u64 = 0b1_1111_1111 << 4;
const TRUNCATE: u64 = 1 << 14;
const BIND_AND_CONNECT_TCP: u64 = 0b11;

#[repr(C)]
struct RulesetAttributes {
    handled_access_fs: u64,
    /// An older kernel accepts this field while it is zero.
    handled_access_net: u64,
}

#[repr(C, packed)]
struct PathBeneath {
    allowed_access: u64,
    parent_fd: i32,
}

/// Binds this thread and those that it starts. An error where the kernel has no Landlock.
pub(super) fn forbid_writes_outside(writable: Option<&Path>) -> io::Result<()> {
    let none: libc::c_ulong = 0;
    // SAFETY: with this flag the call takes no attributes, and returns the interface's version.
    let version = checked(unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            none,
            none,
            CREATE_RULESET_VERSION,
        )
    })?;
    let writes = WRITE_FILE | CHANGE_DIRECTORIES | if version >= 3 { TRUNCATE } else { 0 };
    let attributes = RulesetAttributes {
        handled_access_fs: writes | EXECUTE,
        handled_access_net: if version >= 4 {
            BIND_AND_CONNECT_TCP
        } else {
            0
        },
    };
    // SAFETY: the size is that of the attributes, and the result is a new descriptor of ours.
    let ruleset = unsafe {
        let (start, size) = (&raw const attributes, size_of::<RulesetAttributes>());
        let descriptor = checked(libc::syscall(
            libc::SYS_landlock_create_ruleset,
            start,
            size,
            none,
        ))?;
        OwnedFd::from_raw_fd(descriptor as i32)
    };
    let ruleset = libc::c_long::from(ruleset.as_raw_fd());
    if let Some(directory) = writable {
        let directory = File::open(directory)?;
        let rule = PathBeneath {
            allowed_access: writes,
            parent_fd: directory.as_raw_fd(),
        };
        // SAFETY: the rule has the layout that its type names, and both descriptors are open.
        checked(unsafe {
            libc::syscall(
                libc::SYS_landlock_add_rule,
                ruleset,
                RULE_PATH_BENEATH,
                &raw const rule,
                none,
            )
        })?;
    }
    let on: libc::c_ulong = 1;
    // SAFETY: both calls take only numbers.
    unsafe {
        checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, none, none, none).into())?;
        checked(libc::syscall(
            libc::SYS_landlock_restrict_self,
            ruleset,
            none,
        ))
        .map(drop)
    }
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}
