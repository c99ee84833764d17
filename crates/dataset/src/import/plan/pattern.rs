//! Which files and members the `path` of one table in a plan stands for.

use std::fs;
use std::path::{Path, PathBuf};

use super::glob::{Glob, has_wildcard};
use crate::import::inputs::{Input, path_as_text};

pub(super) struct Pattern {
    /// The real path of the deepest folder that the pattern spells out.
    pub(super) root: PathBuf,
    /// The rest of the pattern.
    below_root: Glob,
    /// The same, as far as it is about files on disk.
    on_disk: Glob,
    /// The one file that it spells out, if it does.
    file: Option<PathBuf>,
    /// All of it, for an input's name.
    whole: Option<Glob>,
}

impl Pattern {
    /// A relative pattern starts in `folder`.
    pub(super) fn new(text: &str, folder: &Path) -> Result<Self, String> {
        let parts = Vec::from_iter(text.split('/').filter(|part| !matches!(*part, "" | ".")));
        let mut root = match text.starts_with('/') {
            true => PathBuf::from("/"),
            false => folder.to_owned(),
        };
        let mut rest = &parts[..];
        while let [part, others @ ..] = rest
            && !has_wildcard(part)
            && let Ok(real) = fs::canonicalize(root.join(part))
            && real.is_dir()
        {
            (root, rest) = (real, others);
        }
        let mut on_disk = rest.to_vec();
        let before_last = &rest[..rest.len().saturating_sub(1)];
        if let Some(archive) = before_last.iter().position(|part| part.ends_with('!')) {
            on_disk.truncate(archive + 1);
            on_disk[archive] = on_disk[archive].trim_end_matches('!');
        }
        let file = (on_disk.first().filter(|part| !has_wildcard(part)))
            .map(|name| root.join(name))
            .filter(|file| file.exists());
        Ok(Self {
            below_root: Glob::new(rest)?,
            on_disk: Glob::new(&on_disk)?,
            // An absolute pattern, or `.`, is about one place and no other.
            whole: match text.starts_with('/') || parts.is_empty() {
                true => None,
                false => Some(Glob::new(&parts)?),
            },
            file,
            root,
        })
    }

    /// Where to look for its files.
    pub(super) fn start(&self) -> &Path {
        self.file.as_ref().unwrap_or(&self.root)
    }

    /// Whether a file matches, or is an archive that the pattern leads into with `!/`. Of a
    /// folder, whether it may hold such a file.
    pub(super) fn wants(&self, path: &Path, is_folder: bool) -> bool {
        self.relative(path).is_some_and(|path| match is_folder {
            true => self.on_disk.may_match_in(&path),
            false => self.on_disk.covers(&path).is_some(),
        })
    }

    /// Whether it matches `name`, which is that of `input` or of a member of it. If so, gives
    /// what `{host}` stands for.
    pub(super) fn covers(&self, input: &Input, name: &str) -> Option<Option<String>> {
        self.readings(input, name)
            .find_map(|(glob, path)| Some(glob.covers(&path)?.map(str::to_owned)))
    }

    /// Whether it may match a member of `name`.
    pub(super) fn may_match_in(&self, input: &Input, name: &str) -> bool {
        self.readings(input, name)
            .any(|(glob, path)| glob.may_match_in(&path))
    }

    /// A pattern is tried on where a file lies, and then on its name in the summary.
    fn readings(&self, input: &Input, name: &str) -> impl Iterator<Item = (&Glob, String)> {
        let members = &name[input.name.len()..];
        let by_place = (self.relative(&input.path)).map(|path| (&self.below_root, path + members));
        let by_name = self.whole.as_ref().map(|glob| (glob, format!("/{name}")));
        by_place.into_iter().chain(by_name)
    }

    fn relative(&self, path: &Path) -> Option<String> {
        let below = path.strip_prefix(&self.root).ok()?;
        Some(format!("/{}", path_as_text(below)))
    }
}
