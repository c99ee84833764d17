//! The rules and the lookups of a launch: where they are, and whether a container can read them.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure};
use livefire_sigma::RuleFiles;
use walkdir::{DirEntry, WalkDir};

use crate::launch::host_path::HostPath;

const RULES: &str = "/rules";
const LOOKUPS: &str = "/lookups";

/// One `--rules` or `--lookup`.
#[derive(Clone, Debug)]
pub struct SuppliedFile {
    /// Rules have none.
    lookup_name: Option<String>,
    pub(super) path: HostPath,
    /// A file keeps its name there. Its extension says how to read it, and a rule's is digested.
    pub(super) mount_point: String,
}

impl SuppliedFile {
    pub fn all(rules: Option<&Path>, lookups: &[(String, PathBuf)]) -> Result<Vec<Self>, Failure> {
        let below = |folder: &str, path: &Path| {
            let name = path.file_name().unwrap_or_default();
            format!("{folder}/{}", name.display())
        };
        let mut all = Vec::new();
        if let Some(path) = rules {
            all.push(Self {
                lookup_name: None,
                path: HostPath::new(path)?,
                mount_point: match RuleFiles::is_yaml(path) {
                    true => below(RULES, path),
                    false => RULES.to_owned(),
                },
            });
        }
        for (number, (name, file)) in (1..).zip(lookups) {
            let path = HostPath::new(file)?;
            if path.as_str().contains('\n') {
                return Err(Failure::new(
                    Code::PathUnusable,
                    format!("`{path}` cannot go into --lookup, which line breaks part"),
                    "Give a path without one; a symlink with such a name will do.",
                ));
            }
            all.push(Self {
                lookup_name: Some(name.clone()),
                path,
                mount_point: below(&format!("{LOOKUPS}/{number}"), file),
            });
        }
        Ok(all)
    }

    /// The option, for a program that sees the file at `path`.
    pub(super) fn option(&self, path: String) -> (&'static str, String) {
        match &self.lookup_name {
            Some(name) => ("--lookup", format!("{name}={path}")),
            None => ("--rules", path),
        }
    }

    /// Refuses a link that leads nowhere in a container, whose server would then have fewer rules.
    pub fn check_links(&self) -> Result<(), Failure> {
        let stays_inside = |link: &DirEntry| {
            let target = fs::read_link(link.path()).unwrap_or_default();
            let ups = target.iter().filter(|part| *part == "..").count();
            target.is_relative() && ups < link.depth()
        };
        let adds_rules = |link: &DirEntry| {
            RuleFiles::is_yaml(link.path()) || RuleFiles::read(link.path()).is_ok()
        };
        let mut links = (self.entries()).filter(|it| it.depth() > 0 && it.path_is_symlink());
        match links.find(|link| !stays_inside(link) && adds_rules(link)) {
            None => Ok(()),
            Some(link) => Err(Failure::new(
                Code::RulesUnreadable,
                format!(
                    "a container cannot follow the link `{}`, as only `{}` is mounted",
                    link.path().display(),
                    self.path
                ),
                "Give --rules a copy without links, as `cp -RL` makes, or use --runtime native.",
            )),
        }
    }

    /// Tells of a file that the container's user may be denied. That user has our ids, but neither
    /// our further groups nor root's privileges. An ACL may allow it all the same.
    pub fn note_if_unreadable(&self) -> Option<String> {
        let (uid, gid) = (
            rustix::process::geteuid().as_raw(),
            rustix::process::getegid().as_raw(),
        );
        let is_denied = |it: Metadata| {
            let needed = if it.is_dir() { 0o5 } else { 0o4 };
            let granted = match (it.uid() == uid, it.gid() == gid) {
                (true, _) => it.mode() >> 6,
                (_, true) => it.mode() >> 3,
                _ => it.mode(),
            };
            granted & needed != needed
        };
        let is_read = |it: &DirEntry| {
            it.depth() == 0 || it.file_type().is_dir() || RuleFiles::is_yaml(it.path())
        };
        let mut read = self.entries().filter(is_read);
        let denied = read.find(|it| fs::metadata(it.path()).is_ok_and(is_denied))?;
        Some(format!(
            "The server will not start if the container's user, {uid}:{gid} with no other groups \
             or privileges, cannot read `{}`. Allow it, with chmod -R a+rX.",
            denied.path().display()
        ))
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        let walk = WalkDir::new(self.path.as_str()).into_iter();
        walk.filter_entry(RuleFiles::is_searched).flatten()
    }
}
