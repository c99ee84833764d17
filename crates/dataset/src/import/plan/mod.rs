//! A plan gives different options to different inputs. `docs/plans.md` describes it.

mod document;
mod glob;
mod pattern;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use livefire_common::files::parent_of;
use livefire_common::{Code, Failure, quoted, sha256_hex};
use serde::Serialize;

use crate::import::encoding::decode;
use crate::import::inputs::{self, Input};
use crate::import::notes::Topic;
use crate::import::options::Options;
use crate::import::package::kind::may_have_members;
use document::Table;
use pattern::Pattern;

const MAX_BYTES: usize = 1 << 20;

pub(crate) struct Plan {
    /// As the user gave it.
    file: PathBuf,
    /// The real path of the folder that it lies in.
    folder: PathBuf,
    /// One for each table.
    rules: Vec<(Pattern, Options)>,
    recorded: RecordedPlan,
}

/// A plan as the provenance has it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RecordedPlan {
    sha256: String,
    input: Vec<Table>,
}

impl Plan {
    pub(crate) fn read(file: &Path) -> Result<Self, Failure> {
        let invalid = |problem: String| {
            let hint = "Nothing was written. A plan is TOML: [[input]] tables, each with a `path` \
                        and any of timezone, clock_offset, year, date_order, time_field, \
                        sourcetype and host.";
            refusal(file, &problem, hint)
        };
        let mut bytes = Vec::new();
        let folder = File::open(file)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .and_then(|_| fs::canonicalize(parent_of(file)))
            .map_err(|error| invalid(format!("it cannot be read: {error}")))?;
        if bytes.len() > MAX_BYTES {
            return Err(invalid(format!("it is over {} MiB", MAX_BYTES >> 20)));
        }
        let (mut window, _) = decode(&bytes, Box::new(&bytes[..]));
        window.skip(|_| false);
        let text = str::from_utf8(window.peek(2 * MAX_BYTES));
        let text = text.map_err(|_| invalid("it is not UTF-8".to_owned()))?;
        let tables = document::tables(text).map_err(invalid)?;

        let rule = |(table, number): (&Table, usize)| {
            let pattern = Pattern::new(&table.path, &folder);
            let pattern = pattern.map_err(|problem| format!("`path` {problem}"));
            (table.options().and_then(|options| Ok((pattern?, options))))
                .map_err(|problem| invalid(format!("input {number}: {problem}")))
        };
        Ok(Self {
            rules: tables.iter().zip(1..).map(rule).collect::<Result<_, _>>()?,
            recorded: RecordedPlan {
                sha256: sha256_hex(&bytes),
                input: tables,
            },
            file: file.to_owned(),
            folder,
        })
    }

    pub(crate) fn recorded(&self) -> &RecordedPlan {
        &self.recorded
    }

    /// The files at or below `paths` or, with none, those that the patterns name.
    pub(crate) fn inputs(&self, paths: &[PathBuf]) -> Result<Vec<Input>, Failure> {
        let patterns = || self.rules.iter().map(|(pattern, _)| pattern);
        let mut inputs = if paths.is_empty() {
            let mut starts = Vec::from_iter(patterns().map(|it| it.start().to_owned()));
            starts.sort();
            starts.dedup();
            // So the names are those of the patterns, and a later batch has the same.
            let is_beside_logs = starts.iter().all(|start| start.starts_with(&self.folder));
            let base = is_beside_logs.then(|| self.folder.clone());
            inputs::list_wanted(&starts, base, &|path, is_folder| {
                patterns().any(|pattern| pattern.wants(path, is_folder))
            })?
        } else {
            inputs::list(paths)?
        };
        let itself = self.folder.join(self.file.file_name().unwrap_or_default());
        if let Some(input) = inputs.iter_mut().find(|input| input.path == itself) {
            input.bytes = 0;
            input.obstacle = Some((Topic::PassedOver, "the plan, not a log".to_owned()));
        }

        // Only a pattern that leads into an archive has to wait for its answer.
        for (index, pattern) in patterns().enumerate() {
            if !inputs.iter().any(|input| {
                pattern.covers(input, &input.name).is_some()
                    || input.obstacle.is_none()
                        && pattern.may_match_in(input, &input.name)
                        && may_have_members(&input.path)
            }) {
                return Err(self.unmatched(index));
            }
        }
        Ok(inputs)
    }

    fn unmatched(&self, index: usize) -> Failure {
        let pattern = quoted(&self.recorded.input[index].path);
        let hint = format!(
            "Nothing was written. Correct the pattern, or remove its table. It is matched from \
             {}, and against the names that the summary shows. `*` stays within one folder, and \
             `**` does not.",
            self.folder.display()
        );
        let problem = format!("input {}: {pattern} matches nothing", index + 1);
        refusal(&self.file, &problem, &hint)
    }
}

fn refusal(file: &Path, problem: &str, hint: &str) -> Failure {
    let message = format!("cannot use the plan {}: {problem}", file.display());
    Failure::new(Code::ImportPlanInvalid, message, hint)
}

/// Applies a plan, if there is one, and keeps track of the patterns that have matched.
pub(crate) struct Matcher<'a> {
    plan: Option<&'a Plan>,
    rules: &'a [(Pattern, Options)],
    has_matched: Vec<bool>,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(plan: Option<&'a Plan>) -> Self {
        let rules = plan.map_or(&[][..], |plan| &plan.rules);
        Self {
            plan,
            rules,
            has_matched: vec![false; rules.len()],
        }
    }

    /// The options for `name`, which is that of `input` or of a member of it, if any table
    /// matches. A later table overrides an earlier one key by key, and any table a flag.
    pub(crate) fn options(
        &mut self,
        input: &Input,
        name: &str,
        flags: &Options,
    ) -> Option<Options> {
        let mut planned = None;
        for ((pattern, options), has_matched) in self.rules.iter().zip(&mut self.has_matched) {
            if let Some(host) = pattern.covers(input, name) {
                *has_matched = true;
                let earlier = planned.unwrap_or_else(|| flags.clone());
                planned = Some(document::with_host(options, host).or(earlier));
            }
        }
        planned
    }

    /// An archive that the dataset has already is not opened, so a pattern may well match in it.
    pub(crate) fn excuse_members_of(&mut self, input: &Input, name: &str) {
        for ((pattern, _), has_matched) in self.rules.iter().zip(&mut self.has_matched) {
            *has_matched |= pattern.may_match_in(input, name);
        }
    }

    pub(crate) fn check_all_matched(&self) -> Result<(), Failure> {
        match self.plan.zip(self.has_matched.iter().position(|it| !it)) {
            Some((plan, index)) => Err(plan.unmatched(index)),
            None => Ok(()),
        }
    }
}
