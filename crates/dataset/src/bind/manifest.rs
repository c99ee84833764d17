//! What the two open-bots manifests say, and the gates that read them.
//!
//! Only some of their keys are known for certain. The others are looked for under their likely
//! spellings: an absent one is `not_reported`, and a wrong one is a refusal. But a spelling that
//! could mean something else never refuses a dataset. Where it disagrees, it gets a note.

use livefire_common::{Code, Failure};
use serde_json::Value;

use crate::bind::document::{Document, Member};
use crate::layout::key::{
    self, BRONZE_DIGEST, DUPLICATE_COUNT, LOOSE_BRONZE_DIGEST, LOOSE_DUPLICATE_COUNT,
    LOOSE_PARQUET_BYTES, PARQUET_BYTES,
};

const REBUILD: &str = "The conversion did not finish cleanly. Build the dataset again, with the \
                       program that made it; do not edit the manifest.";
const RECOPY: &str = "Files were added, lost or changed after the manifest was written. \
                      Copy the whole output directory again, or rebuild it.";

/// Manifests that report a clean conversion, and agree with each other.
pub(crate) struct Manifests {
    parquet: Document,
    pub(crate) rows: u64,
    pub(crate) bronze_sha256: Option<String>,
    pub(crate) duplicates_reported: bool,
    pub(crate) notes: Notes,
}

/// Says which keys were set aside, and why.
#[derive(Default)]
pub(crate) struct Notes(pub(crate) Vec<String>);

impl Notes {
    /// The members that `fits` accepts. Each other one gets a note that it is not `wanted`.
    fn keep<'a>(
        &mut self,
        mut members: Vec<Member<'a>>,
        wanted: &str,
        fits: impl Fn(Member) -> bool,
    ) -> Vec<Member<'a>> {
        for member in members.extract_if(.., |member| !fits(*member)) {
            let file = member.file.rsplit('/').next().unwrap_or_default();
            let found = Member { file, ..member }.expected(wanted);
            self.0.push(format!(
                "{found}. The key may mean something else, so it was not used."
            ));
        }
        members
    }

    /// An object under an unconfirmed key has a layout that we do not know.
    fn plain<'a>(&mut self, document: &'a Document, spellings: &[&str]) -> Vec<Member<'a>> {
        self.keep(document.likely(spellings), "a single value", |member| {
            !member.value.is_object()
        })
    }
}

impl Manifests {
    pub(crate) fn check(validation: &Document, parquet: Document) -> Result<Self, Failure> {
        let rows = check_bronze(validation)?;
        let mut notes = Notes::default();
        let duplicates_reported = check_addresses(validation, &mut notes)?;
        check_conversion(&parquet, rows)?;
        Ok(Self {
            bronze_sha256: bronze_digest(validation, &parquet, &mut notes)?,
            parquet,
            rows,
            duplicates_reported,
            notes,
        })
    }

    pub(crate) fn check_file_count(&self, found: u64) -> Result<(), Failure> {
        for member in self.parquet.confirmed(key::PARQUET_FILES)? {
            let (file, expected) = (member.file, member.count()?);
            if expected != found {
                return Err(Failure::new(
                    Code::FileCountMismatch,
                    format!("{file}: expected {expected} files (`parquet_files`), found {found}"),
                    RECOPY,
                ));
            }
        }
        Ok(())
    }

    /// Returns false when the manifest reports no total.
    pub(crate) fn check_total_bytes(&mut self, found: u64) -> Result<bool, Failure> {
        let mut totals = self.notes.plain(&self.parquet, PARQUET_BYTES);
        if totals.is_empty() {
            let payload = self.parquet.likely(&[key::RAW_BYTES]);
            totals = self.parquet.likely(LOOSE_PARQUET_BYTES);
            totals.retain(|total| payload.iter().all(|payload| payload.value != total.value));
            let wanted = format!("the files' size, {found}");
            totals = self
                .notes
                .keep(totals, &wanted, |total| total.count() == Ok(found));
        }
        for member in &totals {
            let (file, key, expected) = (member.file, member.key, member.count()?);
            if expected != found {
                return Err(Failure::new(
                    Code::TotalBytesMismatch,
                    format!("{file}: expected {expected} bytes of files (`{key}`), found {found}"),
                    RECOPY,
                ));
            }
        }
        Ok(!totals.is_empty())
    }
}

/// The first value under `key` that is not `wanted`.
fn other_than<'a>(
    document: &'a Document,
    key: &str,
    wanted: impl Into<Value>,
) -> Result<Option<Member<'a>>, Failure> {
    let wanted = wanted.into();
    let mut members = document.confirmed(key)?.into_iter();
    Ok(members.find(|member| *member.value != wanted))
}

/// Returns the row count.
fn check_bronze(validation: &Document) -> Result<u64, Failure> {
    for key in [key::SHA256_VALID, key::ROW_COUNT_VALID] {
        if let Some(member) = other_than(validation, key, true)? {
            let message = member.expected(true);
            return Err(Failure::new(Code::BronzeNotValid, message, REBUILD));
        }
    }
    let rows = validation.confirmed(key::ROWS)?[0].count()?;
    check_rows(validation, rows)?;
    Ok(rows)
}

/// Returns false when no count of duplicates is reported.
fn check_addresses(validation: &Document, notes: &mut Notes) -> Result<bool, Failure> {
    let not_unique = |message| Failure::new(Code::AddressesNotUnique, message, REBUILD);
    if let Some(member) = other_than(validation, key::ADDRESSES_UNIQUE, true)? {
        return Err(not_unique(member.expected(true)));
    }
    let mut counts = notes.plain(validation, DUPLICATE_COUNT);
    let loose = validation.likely(LOOSE_DUPLICATE_COUNT);
    counts.extend(notes.keep(loose, "0", |member| member.count() == Ok(0)));
    for member in &counts {
        if member.count()? != 0 {
            return Err(not_unique(member.expected(0)));
        }
    }
    Ok(!counts.is_empty())
}

fn check_conversion(parquet: &Document, rows: u64) -> Result<(), Failure> {
    if let Some(member) = other_than(parquet, key::STATUS, "PASS")? {
        return Err(Failure::new(
            Code::ConversionNotPassed,
            member.expected("\"PASS\""),
            REBUILD,
        ));
    }
    check_rows(parquet, rows)
}

fn check_rows(document: &Document, rows: u64) -> Result<(), Failure> {
    for member in document.confirmed(key::ROWS)? {
        if member.count()? != rows {
            let wanted = format!("{rows}, as in validation.json");
            return Err(disagreement(member.expected(wanted)));
        }
    }
    Ok(())
}

fn disagreement(message: String) -> Failure {
    Failure::new(
        Code::ManifestsDisagree,
        message,
        "The manifests come from different runs. Copy the whole output directory again, or rebuild it.",
    )
}

fn bronze_digest(
    validation: &Document,
    parquet: &Document,
    notes: &mut Notes,
) -> Result<Option<String>, Failure> {
    let named = [validation, parquet]
        .map(|it| notes.plain(it, BRONZE_DIGEST))
        .concat();
    let Some(first) = named.first() else {
        let mut loose = validation.likely(&[key::SHA256]);
        loose.extend(
            [validation, parquet]
                .map(|it| it.likely(LOOSE_BRONZE_DIGEST))
                .concat(),
        );
        let digests = notes.keep(loose, "a SHA-256", |member| member.sha256().is_ok());
        return digests.first().map(|member| member.sha256()).transpose();
    };
    let digest = first.sha256()?;
    for member in &named {
        if member.sha256()? != digest {
            return Err(disagreement(member.expected(&digest)));
        }
    }
    if validation.likely(BRONZE_DIGEST).is_empty() {
        notes.keep(validation.likely(&[key::SHA256]), &digest, |member| {
            member.sha256().as_ref() == Ok(&digest)
        });
    }
    Ok(Some(digest))
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = r#""rows": 3, "row_count_valid": true, "sha256_valid": true, "event_addresses_unique": true"#;
    const PASSED: &str = r#""status": "PASS", "rows": 3, "parquet_files": 1, "raw_bytes": 900"#;

    /// Both manifests with their confirmed keys, and then the given members.
    fn with(validation: &str, parquet: &str) -> Result<Manifests, Failure> {
        let document = |confirmed: &str, more: &str| {
            let text = format!(r#"{{{confirmed}, {more} "unknown": [1]}}"#);
            Document::parse("manifest".to_owned(), text.as_bytes()).unwrap()
        };
        Manifests::check(&document(VALID, validation), document(PASSED, parquet))
    }

    fn code<T>(result: Result<T, Failure>) -> String {
        result.err().expect("a refusal").code.to_string()
    }

    #[test]
    fn unconfirmed_keys_may_be_missing_or_null() {
        let mut manifests = with(r#""sha256": null, "duplicates": null,"#, "").unwrap();
        assert_eq!(manifests.bronze_sha256, None);
        assert!(!manifests.duplicates_reported);
        assert_eq!(manifests.check_total_bytes(100), Ok(false));
    }

    #[test]
    fn every_plain_spelling_is_enforced() {
        for key in DUPLICATE_COUNT.iter().chain(&["duplicateEventAddresses"]) {
            assert!(
                with(&format!(r#""{key}": 0,"#), "")
                    .unwrap()
                    .duplicates_reported
            );
            assert_eq!(
                code(with(&format!(r#""{key}": 2,"#), "")),
                "addresses_not_unique"
            );
        }
        for key in PARQUET_BYTES {
            let mut manifests = with("", &format!(r#""{key}": 100,"#)).unwrap();
            assert_eq!(manifests.check_total_bytes(100), Ok(true));
            assert_eq!(
                code(manifests.check_total_bytes(101)),
                "total_bytes_mismatch"
            );
        }
        for key in BRONZE_DIGEST {
            let manifests = with(&format!(r#""{key}": "{}","#, "AB".repeat(32)), "").unwrap();
            assert_eq!(manifests.bronze_sha256, Some("ab".repeat(32)));
            assert_eq!(
                code(with(&format!(r#""{key}": "abc","#), "")),
                "manifest_invalid"
            );
        }
    }

    #[test]
    fn a_vague_spelling_counts_where_it_agrees_and_is_otherwise_noted() {
        let digest = format!(r#""{}""#, "ab".repeat(32));
        let facts = [
            (LOOSE_DUPLICATE_COUNT, "0"),
            (LOOSE_PARQUET_BYTES, "100"),
            (LOOSE_BRONZE_DIGEST, &digest),
            (&[key::SHA256], &digest),
        ];
        for (keys, right) in facts {
            for (key, value) in keys
                .iter()
                .flat_map(|key| [right, "7", "true", r#""x""#, r#"{"a": 1}"#].map(|it| (key, it)))
            {
                let member = format!(r#""{key}": {value},"#);
                let in_parquet = keys == LOOSE_PARQUET_BYTES;
                let mut manifests = if in_parquet {
                    with("", &member)
                } else {
                    with(&member, "")
                }
                .unwrap();
                let is_reported = manifests.check_total_bytes(100).unwrap()
                    || manifests.duplicates_reported
                    || manifests.bronze_sha256.is_some();
                assert_eq!(is_reported, value == right, "{member}");
                assert_eq!(
                    manifests.notes.0.len(),
                    usize::from(value != right),
                    "{member}"
                );
            }
        }
    }

    #[test]
    fn a_vague_total_that_is_the_payloads_is_not_the_files_size() {
        let mut manifests = with("", r#""total_bytes": 900,"#).unwrap();
        assert_eq!(manifests.check_total_bytes(100), Ok(false));
    }

    #[test]
    fn the_manifests_must_name_one_bronze_export() {
        let named = |digit: &str| format!(r#""bronze_sha256": "{}","#, digit.repeat(64));
        assert!(with(&named("a"), &named("a")).is_ok());
        assert_eq!(code(with(&named("a"), &named("b"))), "manifests_disagree");
    }

    #[test]
    fn a_repeated_key_cannot_hide_a_failure() {
        let twice = r#""sha256_valid": false, "sha256_valid": true,"#;
        assert_eq!(code(with(twice, "")), "bronze_not_valid");
    }
}
