//! Finds the rules in a folder, and gives them a digest.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use livefire_common::{Code, Failure, counted, sha256_hex};
use regex::Regex;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_ENTRIES: usize = 200_000;

/// Other YAML, such as a checkout's tests and workflows, has none of these keys.
static RULE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r#"(?m-u)(^|[{,])[ \t]*["']?(detection|correlation|logsource)["']?[ \t]*:"#;
    Regex::new(keys).expect("the pattern is fixed")
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RuleFile {
    /// Its path inside the folder.
    pub(crate) name: String,
    pub(crate) text: String,
}

/// The text of a folder's rules, as it was when they were read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleFiles {
    sha256: String,
    pub(crate) files: Vec<RuleFile>,
}

impl RuleFiles {
    /// Reads the rules below `folder`, or the one file that it names.
    pub fn read(folder: &Path) -> Result<Self, Failure> {
        let walk = WalkDir::new(folder).follow_links(true).into_iter();
        let entries = walk.filter_entry(Self::is_searched);
        let (mut files, mut total_bytes) = (Vec::new(), 0);
        for (count, entry) in entries.enumerate() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if is_harmless(&error) => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    return Err(unreadable(&path, &io::Error::from(error)));
                }
            };
            if entry.file_type().is_file() && Self::is_yaml(entry.path()) {
                let file = read_file(folder, entry.path())?;
                total_bytes += file.as_ref().map_or(0, |it| it.text.len());
                files.extend(file);
            }
            if count >= MAX_ENTRIES || total_bytes > MAX_TOTAL_BYTES {
                let (entries, size) = (counted(MAX_ENTRIES, "file"), MAX_TOTAL_BYTES >> 20);
                let limit = format!("more than {entries} or {size} MiB of rules");
                return Err(unusable(
                    folder,
                    &format!("it holds {limit}"),
                    NAME_THE_FOLDER,
                ));
            }
        }
        if files.is_empty() {
            return Err(unusable(folder, "it holds no Sigma rule", NAME_THE_FOLDER));
        }
        Ok(Self::of(files))
    }

    pub(crate) fn of(mut files: Vec<RuleFile>) -> Self {
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let line = |file: &RuleFile| format!("{}  {}\n", sha256_hex(&file.text), file.name);
        let sha256 = sha256_hex(String::from_iter(files.iter().map(line)));
        Self { sha256, files }
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// Each file's path inside the folder, and its text. Written out, they have the same digest.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .map(|it| (it.name.as_str(), it.text.as_str()))
    }

    /// Hidden files and folders, such as a checkout's `.git`, are passed over.
    pub fn is_searched(entry: &DirEntry) -> bool {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }

    pub fn is_yaml(path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        extension.eq_ignore_ascii_case("yml") || extension.eq_ignore_ascii_case("yaml")
    }
}

const NAME_THE_FOLDER: &str =
    "Give --rules the folder that holds the rules' .yml files, unpacked, or one such file.";

/// A link in a circle adds no rule, and neither does a broken one without a rule's name.
fn is_harmless(error: &walkdir::Error) -> bool {
    let is_missing = (error.io_error()).is_some_and(|it| it.kind() == io::ErrorKind::NotFound);
    let is_broken_link =
        is_missing && error.depth() > 0 && !error.path().is_some_and(RuleFiles::is_yaml);
    error.loop_ancestor().is_some() || is_broken_link
}

/// Neither a file's encoding nor its line ends count, as a checkout may change them.
fn read_file(folder: &Path, path: &Path) -> Result<Option<RuleFile>, Failure> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|it| it.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, &error))?;
    let text = encoding_rs::UTF_8
        .decode(&bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    if !RULE_KEY.is_match(&text) {
        return Ok(None);
    }
    if bytes.len() > MAX_FILE_BYTES {
        let cause = format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(unusable(path, &cause, "Split it into several files."));
    }
    let inside = path
        .strip_prefix(folder)
        .ok()
        .filter(|it| *it != Path::new(""));
    let name = inside.map_or(path.file_name(), |it| Some(it.as_os_str()));
    let name = name.unwrap_or_default().to_string_lossy().into_owned();
    Ok(Some(RuleFile { name, text }))
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let hint = "Check the path and its permissions. In a container, it has to be mounted.";
    unusable(path, &error.to_string(), hint)
}

fn unusable(path: &Path, cause: &str, hint: &str) -> Failure {
    let message = format!("rules cannot be read from {}: {cause}", path.display());
    Failure::new(Code::RulesUnreadable, message, hint)
}
