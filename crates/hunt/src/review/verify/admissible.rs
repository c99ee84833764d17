//! Decides whether a page is an answer that a query could give.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use livefire_common::{Failure, Stage};
use livefire_ledger::CutBy;
use livefire_sql::Query;
use serde_json::Value;

use super::candidates::Candidates;
use super::cells::{CUT_SLACK, Comparison, text_of};
use super::page::{Page, weight};
use super::prefilter;
use super::sql::{Runner, is_query_error};

/// Sort keys are compared up to this length, whatever the record's caps.
const LEAST_CELL_BYTES: usize = 32 << 10;

pub(super) enum Admissibility {
    Possible,
    Impossible(String),
    Undecided(&'static str),
}

/// A page, and how closely it must agree with the query.
pub(super) struct AdmissibilityCheck<'a> {
    pub runner: Runner<'a>,
    pub page: &'a Page<'a>,
    /// There is one for each of the page's columns.
    pub comparisons: &'a [Comparison],
    pub key_comparison: &'a Comparison,
}

impl AdmissibilityCheck<'_> {
    /// `names` are all the query's columns, of which the page may hold only the first.
    pub fn in_order(&self, query: Query<'_>, names: &[String]) -> Result<Admissibility, Failure> {
        if let Some(candidates) = Candidates::with_keys(self.runner, query, names)? {
            match self.examine(&candidates) {
                Err(failure) if is_query_error(&failure) => {}
                outcome => return outcome,
            }
        }
        Ok(match self.in_any_order(query, names)? {
            Admissibility::Possible => {
                Admissibility::Undecided("its rows exist, but their order could not be checked")
            }
            admissibility => admissibility,
        })
    }

    pub fn in_any_order(
        &self,
        query: Query<'_>,
        names: &[String],
    ) -> Result<Admissibility, Failure> {
        self.examine(&Candidates::without_keys(self.runner, query, names.len())?)
    }

    fn examine(&self, candidates: &Candidates) -> Result<Admissibility, Failure> {
        let retained = self.page.rows.len();
        let mut keys = Vec::new();
        self.runner.0.scan(
            &candidates.positions(retained + 1),
            self.cell_bytes(),
            |key| {
                keys.push(key);
                ControlFlow::Continue(())
            },
        )?;
        if keys.len() != retained + usize::from(self.page.has_more_rows()) {
            let more = |is_more| if is_more { "more than " } else { "" };
            return Ok(Admissibility::Impossible(format!(
                "it says that the statement gives {}{retained} rows, and it gives {}{}",
                more(self.page.has_more_rows()),
                more(keys.len() > retained),
                keys.len().min(retained),
            )));
        }
        let condition = prefilter::condition(self.page, self.comparisons);
        let admissibility = match self.find_rows(candidates, &keys, &condition) {
            // Pushed down, the condition may meet rows that the query's own filter keeps from it.
            Err(failure) if is_query_error(&failure) || failure.stage == Stage::Policy => {
                self.find_rows(candidates, &keys, "true")?
            }
            outcome => outcome?,
        };
        if matches!(admissibility, Admissibility::Possible)
            && !self.could_have_filled_up(candidates, &keys)?
        {
            let reason = "it says that the reply was full, and the next row would have fitted";
            return Ok(Admissibility::Impossible(reason.to_owned()));
        }
        Ok(admissibility)
    }

    /// Matches each retained row to a candidate of its own.
    fn find_rows(
        &self,
        candidates: &Candidates,
        keys: &[Vec<Value>],
        condition: &str,
    ) -> Result<Admissibility, Failure> {
        let page = self.page;
        let outline = self.outliner();
        let mut waiting = HashMap::<_, Vec<usize>>::new();
        for (row, cells) in page.rows.iter().enumerate().rev() {
            waiting.entry(outline(cells)).or_default().push(row);
        }
        let mut missing = page.rows.len();
        let mut groups_taken = HashSet::new();
        let (mut misplaced, mut contested) = (HashSet::new(), HashSet::new());

        let offer = |candidate: Vec<Value>| {
            let Some(rows) = waiting.get_mut(&outline(&candidate)) else {
                return ControlFlow::Continue(());
            };
            let taker = rows.iter().rposition(|&row| {
                if !self.has_cells(row, &candidate) {
                    return false;
                }
                misplaced.insert(row);
                self.has_key(candidates, &keys[row], &candidate)
            });
            if let Some(taker) = taker {
                let group: Vec<_> = candidates
                    .groups
                    .iter()
                    .map(|&it| candidate[it].clone())
                    .collect();
                if group.is_empty() || groups_taken.insert(group) {
                    rows.remove(taker);
                    missing -= 1;
                } else {
                    contested.extend(rows.iter().copied());
                }
            }
            match missing {
                0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        };
        if !page.rows.is_empty() {
            self.runner
                .0
                .scan(&candidates.matching(condition), self.cell_bytes(), offer)?;
        }

        // A row that does not show its group may have taken the only one that another row had.
        let shows = |&it: &usize| it < page.columns.len() && !page.has_cut_cell_in(it);
        let is_certain =
            |row: &usize| candidates.groups.iter().all(shows) || !contested.contains(row);
        Ok(
            match waiting.into_values().flatten().filter(is_certain).min() {
                None if missing == 0 => Admissibility::Possible,
                None => Admissibility::Undecided(
                    "its rows could not be told apart by DISTINCT ON group",
                ),
                Some(row) => Admissibility::Impossible(match misplaced.contains(&row) {
                    true => format!("row {} is out of place, or there too often", row + 1),
                    false => format!("the statement gives no such row as its row {}", row + 1),
                }),
            },
        )
    }

    /// If the byte cap is said to have ended the page, some next row must be too large for it.
    fn could_have_filled_up(
        &self,
        candidates: &Candidates,
        keys: &[Vec<Value>],
    ) -> Result<bool, Failure> {
        let (room, width) = (self.page.room(), self.page.columns.len());
        let is_unknown = self.comparisons.contains(&Comparison::Ignored);
        if self.page.cut.rows_cut_by != Some(CutBy::OutputBytes) || room == 0 || is_unknown {
            return Ok(true);
        }
        let next_key = &keys[self.page.rows.len()];
        let cell_bytes = self.cell_bytes();
        let mut could = false;
        self.runner
            .0
            .scan(&candidates.matching("true"), cell_bytes, |mut candidate| {
                if self.has_key(candidates, next_key, &candidate) {
                    candidate.truncate(width);
                    let was_cut = |cell| text_of(cell).len() + CUT_SLACK >= cell_bytes;
                    could = candidate.iter().any(was_cut) || weight(&[candidate]) > room;
                }
                if could {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?;
        Ok(could)
    }

    /// Where to cut candidates' cells: past the end of any retained cell, so that a cut one equals none.
    fn cell_bytes(&self) -> usize {
        let longest = self
            .page
            .rows
            .iter()
            .flatten()
            .map(|cell| text_of(cell).len())
            .max();
        LEAST_CELL_BYTES.max(longest.unwrap_or(0) + 4 * CUT_SLACK)
    }

    /// What a row must share, byte for byte, with any row that it can match.
    fn outliner(&self) -> impl Fn(&[Value]) -> Vec<Vec<u8>> + use<> {
        let shared_bytes = |(column, comparison): (usize, &Comparison)| {
            let sql_type = &self.page.columns[column].sql_type;
            let may_round = ["DOUBLE", "FLOAT", "JSON", "VARIANT"]
                .iter()
                .any(|it| sql_type.contains(it));
            match (comparison, self.page.cut.cell_bytes) {
                (Comparison::Exact | Comparison::Rounded, Some(cap))
                    if self.page.has_cut_cell_in(column) && !may_round =>
                {
                    (cap as usize).saturating_sub(CUT_SLACK)
                }
                (Comparison::Exact | Comparison::Rounded, _) if !may_round => usize::MAX,
                _ => 0,
            }
        };
        let lengths: Vec<_> = self
            .comparisons
            .iter()
            .enumerate()
            .map(shared_bytes)
            .collect();
        move |row| {
            let start = |(cell, &length)| text_of(cell).bytes().take(length).collect();
            row.iter().zip(&lengths).map(start).collect()
        }
    }

    fn has_cells(&self, row: usize, candidate: &[Value]) -> bool {
        let mut pairs = self.page.rows[row].iter().zip(candidate).enumerate();
        pairs.all(|(column, (retained, fresh))| {
            self.comparisons[column].accepts(retained, self.page.cut_to(row, column), fresh)
        })
    }

    fn has_key(&self, candidates: &Candidates, key: &[Value], candidate: &[Value]) -> bool {
        let mut parts = candidates.order.iter().zip(key);
        parts.all(|(part, value)| {
            self.key_comparison
                .accepts(value, None, &candidate[part.column])
        })
    }
}
