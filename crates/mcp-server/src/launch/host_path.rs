//! A path as a configuration file and a container engine need it.

use std::fmt;
use std::path::{Component, Path};

use livefire_common::{Code, Failure};
use serde::Serialize;

/// An absolute UTF-8 path on the machine that starts the server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HostPath(String);

impl HostPath {
    /// Symlinks stay as the user wrote them, unless a `..` makes their target matter.
    pub fn new(path: &Path) -> Result<Self, Failure> {
        let unusable = |cause: &dyn fmt::Display| {
            Failure::new(
                Code::PathUnusable,
                format!(
                    "`{}` cannot go into a launch command: {cause}",
                    path.display()
                ),
                "Give an absolute path in UTF-8; a symlink with such a name will do.",
            )
        };
        let mut absolute = std::path::absolute(path).map_err(|error| unusable(&error))?;
        if absolute
            .components()
            .any(|part| part == Component::ParentDir)
        {
            absolute = absolute.canonicalize().unwrap_or(absolute);
        }
        let text = absolute
            .to_str()
            .ok_or_else(|| unusable(&"it is not UTF-8"))?;
        Ok(Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
