//! A hunt as every review command sees it.
//!
//! The first reading of the ledger keeps everything but the rows, which may take gigabytes. A
//! second reading hands those out one query at a time.

mod submission;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use livefire_common::{Code, Failure, excerpt, json};
use livefire_ledger::rule_versions::{Rule, RuleVersions, changed_since};
use livefire_ledger::{
    Body, Decision, Disposition, HuntReader, Opened, Query, Record, ReviewVerdict, Series,
    Settings, Terms, Totals, Writer,
};

use crate::review::reviews::Reviews;
pub(crate) use submission::{Submission, citations, grounded_values};

const STATEMENT_CHARACTERS_KEPT: usize = 1500;

/// A query that was tried.
pub(crate) struct Attempt {
    pub(crate) sequence: u64,
    pub(crate) writer: Writer,
    /// A long statement is shortened.
    pub(crate) statement: String,
    pub(crate) purpose: Option<String>,
    pub(crate) settings: Settings,
    pub(crate) result: Result<Answered, Failure>,
}

pub(crate) struct Answered {
    pub(crate) query_id: String,
    pub(crate) row_count: u64,
    pub(crate) truncated: bool,
}

#[derive(Default)]
pub(crate) struct History {
    ledger_dir: PathBuf,
    pub(crate) hunt_id: String,
    /// This is `None` while the ledger is still empty.
    pub(crate) opened: Option<Opened>,
    /// The versions of the release that opened it.
    pub(crate) rule_versions: RuleVersions,
    /// The times of the first record and of the last.
    pub(crate) period: Option<(Timestamp, Timestamp)>,
    pub(crate) records: usize,
    pub(crate) totals: Totals,
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) submissions: Vec<Submission>,
    pub(crate) is_sealed: bool,
    /// The lead's, from the seal.
    pub(crate) summary: Option<String>,
    /// Each record's digest, with the number of flags that the hunt had by then.
    pub(crate) flags_at_head: HashMap<String, u64>,
    /// The first record's digest, which no other hunt shares.
    pub(crate) first_sha256: String,
    pub(crate) reviews: Reviews,
    pub(crate) head_sha256: Option<String>,
    pub(crate) torn_tail_bytes: Option<u64>,
    /// Why reading stopped early. All else here comes from the records before that place.
    pub(crate) fault: Option<Failure>,
}

impl History {
    /// Fails where not even the first record is sound; a later fault is kept as `fault`.
    pub(crate) fn read(ledger_dir: &Path, hunt_id: &str) -> Result<Self, Failure> {
        Self::fold(ledger_dir, hunt_id, |reader| reader)
    }

    /// The same as [`Self::read`], for `verify`, which gives a query with a wrong digest a verdict.
    pub(crate) fn read_for_replay(ledger_dir: &Path, hunt_id: &str) -> Result<Self, Failure> {
        Self::fold(ledger_dir, hunt_id, HuntReader::without_digest_checks)
    }

    fn fold(
        ledger_dir: &Path,
        hunt_id: &str,
        configure: impl FnOnce(HuntReader) -> HuntReader,
    ) -> Result<Self, Failure> {
        // The reviews are read first, so that the ledger has every head that they name.
        let reviews = Reviews::read(ledger_dir, hunt_id)?;
        let mut reader = configure(HuntReader::open(ledger_dir, hunt_id)?);
        let mut history = Self {
            ledger_dir: ledger_dir.to_owned(),
            hunt_id: hunt_id.to_owned(),
            ..Self::default()
        };
        while let Some(record) = reader.next() {
            match record {
                Ok(record) => {
                    history.add(record, reader.head_sha256().unwrap_or_default());
                }
                Err(fault) if history.opened.is_none() => return Err(fault),
                Err(fault) => history.fault = Some(fault),
            }
        }
        history.torn_tail_bytes = reader.torn_tail().map(|torn| torn.bytes);
        history.reviews = reviews.attach(&mut history);
        Ok(history)
    }

    fn add(&mut self, record: Record, sha256: &str) {
        self.head_sha256 = Some(sha256.to_owned());
        (self.flags_at_head).insert(sha256.to_owned(), record.totals.flags);
        let start = self.period.map_or(record.time, |(start, _)| start);
        self.period = Some((start, record.time));
        self.records += 1;
        self.totals = record.totals;
        let (statement, purpose, settings, result) = match record.body {
            Body::Query(query) => {
                let answered = Answered {
                    query_id: query.query_id,
                    row_count: query.row_count,
                    truncated: query.truncated,
                };
                (query.statement, query.purpose, query.settings, Ok(answered))
            }
            Body::FailedQuery(failed) => (
                failed.statement,
                failed.purpose,
                failed.settings,
                Err(failed.error),
            ),
            Body::Flag(flag) => {
                if let Some(id) = &flag.claim.replaces
                    && let Some(replaced) = self
                        .submissions
                        .iter_mut()
                        .find(|it| &it.flag.flag_id == id)
                {
                    replaced.replaced_by = Some(flag.flag_id.clone());
                }
                return self.submissions.push(Submission {
                    sequence: record.sequence,
                    time: record.time,
                    rule_versions: record.rule_versions,
                    flag,
                    writer: record.writer,
                    totals: record.totals,
                    decision: None,
                    replaced_by: None,
                    reviews: Vec::new(),
                });
            }
            Body::Finalization(finalization) => {
                self.summary = finalization.summary;
                return self.seal(finalization.decisions);
            }
            Body::Opened(opened) => {
                self.first_sha256 = sha256.to_owned();
                self.rule_versions = record.rule_versions;
                return self.opened = Some(opened);
            }
            Body::Unknown => return,
        };
        self.attempts.push(Attempt {
            sequence: record.sequence,
            writer: record.writer,
            statement: excerpt(&statement, STATEMENT_CHARACTERS_KEPT),
            purpose,
            settings,
            result,
        });
    }

    fn seal(&mut self, decisions: Vec<Decision>) {
        let mut by_flag: HashMap<_, _> = decisions
            .into_iter()
            .map(|decision| (decision.flag_id.clone(), decision))
            .collect();
        for submission in &mut self.submissions {
            submission.decision = by_flag.remove(&submission.flag.flag_id);
        }
        self.is_sealed = true;
    }

    /// Shows `visit` each successful query with its rows, and its place in `attempts`.
    pub(crate) fn for_each_query(
        &self,
        mut visit: impl FnMut(usize, &Query),
    ) -> Result<(), Failure> {
        self.reread(Code::LedgerBroken, |place, _, query| {
            visit(place, query);
            Ok(())
        })
    }

    /// Reads the same records again, though an open hunt may have grown since. The commands were
    /// released with different codes for a ledger that is rewritten meanwhile.
    pub(crate) fn reread(
        &self,
        if_rewritten: Code,
        mut visit: impl FnMut(usize, &Record, &Query) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        // An equal head proves that these are the bytes that were read before.
        let mut reader = HuntReader::open(&self.ledger_dir, &self.hunt_id)?.without_digest_checks();
        let mut places = 0..self.attempts.len();
        for record in reader.by_ref().take(self.records) {
            let record = record?;
            if let Body::Query(query) = &record.body
                && let Some(place) = places.next()
            {
                visit(place, &record, query)?;
            } else if let Body::FailedQuery(_) = record.body {
                places.next();
            }
        }
        if reader.head_sha256() != self.head_sha256.as_deref() {
            return Err(Failure::new(
                if_rewritten,
                format!(
                    "the ledger of {} was rewritten while it was being read",
                    self.hunt_id
                ),
                "Run the command again once nothing else is changing the file.",
            ));
        }
        Ok(())
    }

    pub(crate) fn terms(&self) -> Terms {
        (self.opened.as_ref()).map_or_else(Terms::default, |it| it.terms.clone())
    }

    /// The `ledger_state` of `database_info`, or `broken`.
    pub(crate) fn state(&self) -> &'static str {
        match (&self.fault, self.is_sealed) {
            (Some(_), _) => "broken",
            (None, true) => "sealed",
            (None, false) => "open",
        }
    }

    /// Whether the release that opened the hunt had our version of `rule`. A record of another
    /// version may then be a forger's, and gets no benefit of the doubt under `--strict`.
    pub(crate) fn began_under(&self, rule: Rule) -> bool {
        changed_since(&self.rule_versions, rule).is_none()
    }

    pub(crate) fn flag(&self, flag_id: &str) -> Option<&Submission> {
        let number = Series::Flag.number(flag_id, self.submissions.len() as u64)?;
        self.submissions.get(number as usize - 1)
    }

    /// The finding that a flag is, or is merged into, once people have had the last word. A flag
    /// that is merged into a withdrawn one falls with it, unless it was itself confirmed.
    pub(crate) fn finding_of<'h>(&'h self, submission: &'h Submission) -> Option<&'h Submission> {
        let holds = |it: &Submission| match it.verdict() {
            Some(ReviewVerdict::Confirmed) => true,
            Some(ReviewVerdict::Withdrawn) => false,
            Some(ReviewVerdict::Disputed) | None => it.stands(),
        };
        holds(submission).then_some(())?;
        let decision = submission.decision.as_ref();
        match decision.and_then(|it| self.flag(it.canonical_flag_id.as_ref()?)) {
            Some(canonical) if holds(canonical) => Some(canonical),
            Some(_) if submission.verdict() != Some(ReviewVerdict::Confirmed) => None,
            _ => Some(submission),
        }
    }

    /// A flag that a person withdrew or disputed, and that an agent then corrected to this one.
    pub(crate) fn overruled_before(&self, correction: &Submission) -> Option<&Submission> {
        let replaced = |it: &Submission| self.flag(it.flag.claim.replaces.as_ref()?);
        let earlier = std::iter::successors(replaced(correction), |it| replaced(it));
        let reviewed = earlier
            .take(self.submissions.len())
            .find(|it| it.verdict().is_some())?;
        let came_first = reviewed.reviews.iter().any(|it| it.time < correction.time);
        (came_first && reviewed.verdict() != Some(ReviewVerdict::Confirmed)).then_some(reviewed)
    }

    /// The earlier flag whose review bears on a correction: an overruled one, or else the one that
    /// it replaces.
    pub(crate) fn corrected_by(&self, correction: &Submission) -> Option<&Submission> {
        let replaced = self.flag(correction.flag.claim.replaces.as_ref()?);
        self.overruled_before(correction).or(replaced)
    }

    /// Names each finding with no review that corrects a flag with one. Agents do not see reviews.
    pub(crate) fn unreviewed_corrections(&self) -> Vec<String> {
        let warning = |it: &Submission| {
            let earlier = self.corrected_by(it)?;
            let verdict = json::name(&earlier.verdict()?);
            (it.verdict().is_none() && self.finding_of(it).is_some()).then(|| {
                let (later, earlier) = (&it.flag.flag_id, &earlier.flag.flag_id);
                format!("{later} corrects {earlier}, which was {verdict}, and has no review itself")
            })
        };
        self.submissions.iter().filter_map(warning).collect()
    }

    /// What is wrong with the ledger or with its reviews.
    pub(crate) fn any_fault(&self) -> Option<&Failure> {
        self.fault.as_ref().or(self.reviews.fault.as_ref())
    }

    /// The flags with this disposition, in the order submitted.
    pub(crate) fn flags_with(&self, wanted: Disposition) -> impl Iterator<Item = &Submission> {
        (self.submissions.iter()).filter(move |each| each.disposition() == Some(wanted))
    }
}
