//! Records people's judgements of a hunt's flags, and reads them back against its ledger.

use std::io::{BufReader, ErrorKind};
use std::path::Path;

use jiff::Timestamp;
use livefire_common::json::merged;
use livefire_common::{Code, Failure, counted, quoted};
use livefire_ledger::{
    ChainReader, Ledger, LedgerError, Review, ReviewRecord, ReviewVerdict, Series, Severity,
    ledger_failure, open_to_read, reviews_path,
};
use serde_json::{Value, json};

use crate::review::history::History;
use crate::tools::normalise::{self, MAX_KEY, MAX_PROSE};

pub(crate) struct DatedReview {
    /// Its place in the chain of reviews, from 1.
    pub(crate) sequence: u64,
    pub(crate) time: Timestamp,
    pub(crate) review: Review,
}

/// The state of a hunt's chain of reviews. The reviews themselves are with their flags.
#[derive(Default)]
pub(crate) struct Reviews {
    pub(crate) count: usize,
    pub(crate) head_sha256: Option<String>,
    /// Why reading stopped early. Only the reviews before that place count.
    pub(crate) fault: Option<Failure>,
}

/// Reviews whose links hold, and which have not been compared with the ledger yet.
pub(crate) struct UncheckedReviews {
    name: String,
    /// Each comes with its digest.
    reviews: Vec<(DatedReview, String)>,
    fault: Option<LedgerError>,
}

impl Reviews {
    pub(crate) fn read(ledger_dir: &Path, hunt_id: &str) -> Result<UncheckedReviews, Failure> {
        let (path, mut reviews) = (reviews_path(ledger_dir, hunt_id)?, Vec::new());
        let read = open_to_read(&path).and_then(|file| {
            ChainReader::new(BufReader::new(file)).try_for_each(|entry| {
                let entry = entry?;
                if let ReviewRecord::Review(review) = entry.fields()? {
                    let (sequence, time) = (entry.sequence, entry.time);
                    reviews.push((
                        DatedReview {
                            sequence,
                            time,
                            review,
                        },
                        entry.sha256(),
                    ));
                }
                Ok(())
            })
        });
        let is_absent = |error: &LedgerError| {
            use ErrorKind::{NotADirectory, NotFound};
            matches!(error, LedgerError::Io(it) if matches!(it.kind(), NotFound | NotADirectory))
        };
        Ok(UncheckedReviews {
            name: path.display().to_string(),
            reviews,
            fault: read.err().filter(|error| !is_absent(error)),
        })
    }
}

impl UncheckedReviews {
    /// Gives each review to its flag, as far as they fit the ledger.
    pub(crate) fn attach(self, history: &mut History) -> Reviews {
        let (mut state, mut fault) = (Reviews::default(), self.fault);
        for (dated, sha256) in self.reviews {
            match flag_number(&dated.review, history) {
                Ok(number) => history.submissions[number - 1].reviews.push(dated),
                Err(problem) => {
                    let place = format!("record {}", dated.sequence);
                    fault = Some(LedgerError::Broken { place, problem });
                    break;
                }
            }
            (state.count, state.head_sha256) = (state.count + 1, Some(sha256));
        }
        state.fault = fault.map(|error| Failure {
            hint:
                "These are the hunt's reviews. Restore the file from a copy, or make it readable. \
                   If it is of an earlier hunt with this name, move it away."
                    .to_owned(),
            ..ledger_failure(&self.name, &error)
        });
        state
    }
}

fn flag_number(review: &Review, history: &History) -> Result<usize, String> {
    (review.check()).map_err(|refusal| format!("breaks a rule: {}", refusal.message))?;
    let flags = history.flags_at_head.get(&review.ledger_head_sha256);
    let flags = flags.ok_or("names a head that the hunt's ledger does not have")?;
    let number = Series::Flag.number(&review.flag_id, *flags);
    Ok(number.ok_or("is about a flag that the hunt did not have at that head")? as usize)
}

/// What a reviewer says.
pub struct ReviewRequest<'a> {
    pub flag_id: &'a str,
    pub reviewer: &'a str,
    pub verdict: ReviewVerdict,
    pub severity: Option<Severity>,
    pub note: &'a str,
}

/// Appends a review, and says what has become of its flag. The ledger is only read.
pub fn add_review(
    ledger_dir: &Path,
    hunt_id: &str,
    request: &ReviewRequest<'_>,
) -> Result<Value, Failure> {
    let mut history = History::read(ledger_dir, hunt_id)?;
    if let Some(fault) = history.any_fault() {
        return Err(fault.clone());
    }
    let review = Review {
        ledger_head_sha256: history.head_sha256.clone().unwrap_or_default(),
        flag_id: request.flag_id.to_owned(),
        reviewer: normalise::text("reviewer", request.reviewer, MAX_KEY)?,
        verdict: request.verdict,
        severity: request.severity,
        note: normalise::text("note", request.note, MAX_PROSE)?,
    };
    review.check()?;
    let number = flag_number(&review, &history).map_err(|_| unknown_flag(&review, &history))?;

    let path = reviews_path(ledger_dir, hunt_id)?;
    let record = ReviewRecord::Review(review.clone());
    let append = || {
        Ok(Ledger::open(&path)?
            .lock()?
            .append(&record, u64::MAX)?
            .clone())
    };
    let entry = append().map_err(|error| ledger_failure(&path.display().to_string(), &error))?;

    let (sequence, time, recorded) = (entry.sequence, entry.time, json!(review));
    let dated = DatedReview {
        sequence,
        time,
        review,
    };
    history.submissions[number - 1].reviews.push(dated);
    let submission = &history.submissions[number - 1];
    let outcome = json!({
        "title": submission.flag.claim.title,
        "severity": submission.severity(),
        "agent_severity": submission.flag.claim.severity,
        "disposition": submission.disposition(),
        "finding_id": history.finding_of(submission).map(|it| &it.flag.flag_id),
        "reviews": sequence,
        "warnings": history.unreviewed_corrections(),
        "reviews_head_sha256": entry.sha256(),
    });
    Ok(merged([json!({"hunt_id": hunt_id}), recorded, outcome]))
}

fn unknown_flag(review: &Review, history: &History) -> Failure {
    let (flag, flags) = (
        quoted(&review.flag_id),
        counted(history.totals.flags, "flag"),
    );
    Failure::new(
        Code::UnknownFlag,
        format!(
            "{flag} is not a flag of {}, which has {flags}",
            history.hunt_id
        ),
        "Give an id such as flag-000003, which the report shows under each finding's title. A \
         finding's number is not its id.",
    )
}
