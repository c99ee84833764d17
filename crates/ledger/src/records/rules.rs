//! A hunt's rules, as a pure fold over its records.
//!
//! A writer keeps the same rules through the same `check` methods, before it appends.

use std::collections::{HashMap, HashSet};

use livefire_common::{quoted, sha256_hex};

use crate::records::{
    Body, FailedQuery, Flag, Kind, Query, QueryReference, Record, Series, Terms, Totals,
};

/// What the records so far allow of the next one. It holds no rows and no statements.
#[derive(Default)]
pub(crate) struct Rules {
    is_opened: bool,
    is_sealed: bool,
    terms: Terms,
    totals: Totals,
    /// A digest of each query's reference, by its number.
    references: Vec<String>,
    submission_ids: HashSet<String>,
    replacements: HashMap<String, String>,
}

impl Rules {
    pub(crate) fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    /// Takes in the next record, or says what is wrong with it.
    pub(crate) fn apply(&mut self, record: &Record) -> Result<(), String> {
        require(!self.is_sealed, "follows the seal")?;
        let opens = matches!(record.body, Body::Opened(_));
        require(self.is_opened || opens, "comes before the hunt was opened")?;
        require(!(self.is_opened && opens), "opens the hunt a second time")?;
        self.is_opened = true;
        if matches!(record.body, Body::Query(_) | Body::FailedQuery(_)) {
            let allowed = self.terms.check_allows_query(self.totals);
            allowed.map_err(|refusal| breaks_rule(&refusal.message))?;
        }
        let kind = match &record.body {
            Body::Opened(opened) => {
                self.terms = opened.terms.clone();
                Kind::Opened
            }
            Body::Query(query) => self.apply_query(query).map(|()| Kind::Query)?,
            Body::FailedQuery(failed) => check_failed(failed).map(|()| Kind::FailedQuery)?,
            Body::Flag(flag) => self.apply_flag(flag).map(|()| Kind::Flag)?,
            Body::Finalization(finalization) => {
                let allowed = record.writer.role.check_may_finalize();
                let checked = allowed.and_then(|()| finalization.check(self.totals.flags));
                checked.map_err(|refusal| breaks_rule(&refusal.message))?;
                self.is_sealed = true;
                Kind::Finalization
            }
            Body::Unknown => Kind::Unknown,
        };
        self.totals = self.totals.with_one_more(kind);
        require(
            record.totals == self.totals,
            "has totals that the records before it do not add up to",
        )
    }

    fn apply_query(&mut self, query: &Query) -> Result<(), String> {
        check_next(Series::Query, &query.query_id, self.totals.queries)?;
        check_statement(&query.statement, &query.sql_sha256)?;
        require(
            query.row_count == query.rows.len() as u64,
            "has a row_count that is not the number of its rows",
        )?;
        require(
            query
                .rows
                .iter()
                .all(|row| row.len() == query.columns.len()),
            "has a row that does not fit its columns",
        )?;
        self.references.push(fingerprint(&query.reference()));
        Ok(())
    }

    fn apply_flag(&mut self, flag: &Flag) -> Result<(), String> {
        let claim = &flag.claim;
        check_next(Series::Flag, &flag.flag_id, self.totals.flags)?;
        let cited = claim
            .check()
            .and_then(|()| claim.check_replaces(self.totals.flags, &self.replacements))
            .and_then(|()| claim.cited_numbers(self.totals.queries))
            .map_err(|refusal| breaks_rule(&refusal.message))?;
        self.replacements
            .extend(claim.replaces.clone().zip(Some(flag.flag_id.clone())));
        require(
            self.submission_ids
                .insert(claim.client_submission_id.clone()),
            "has the client_submission_id of an earlier flag",
        )?;
        require(
            cited.len() == flag.query_references.len(),
            "does not have one reference per cited query",
        )?;
        for (number, reference) in cited.into_iter().zip(&flag.query_references) {
            if self.references[number as usize - 1] != fingerprint(reference) {
                let id = Series::Query.id(number);
                return Err(format!("cites {id} otherwise than its record has it"));
            }
        }
        let addresses = claim.event_addresses.iter().map(String::as_str).collect();
        let grounding = &flag.grounding;
        require(
            grounding.indicators.accounts_for(claim.indicator_values())
                && grounding.event_addresses.accounts_for(addresses),
            "has a grounding for other values than its own",
        )
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

fn breaks_rule(refusal: &str) -> String {
    format!("breaks a rule: {refusal}")
}

fn check_next(series: Series, id: &str, count: u64) -> Result<(), String> {
    let next = series.id(count + 1);
    if id != next {
        return Err(format!("has the id {} where {next} is next", quoted(id)));
    }
    Ok(())
}

fn check_statement(statement: &str, sql_sha256: &str) -> Result<(), String> {
    require(
        sha256_hex(statement.as_bytes()) == sql_sha256,
        "has a sql_sha256 that is not its statement's",
    )
}

fn check_failed(failed: &FailedQuery) -> Result<(), String> {
    if failed.statement_bytes > failed.statement.len() as u64 {
        return Ok(());
    }
    check_statement(&failed.statement, &failed.sql_sha256)
}

fn fingerprint(reference: &QueryReference) -> String {
    sha256_hex(livefire_common::json::text(reference))
}
