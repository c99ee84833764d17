//! The first reading of a ledger: its chain, its rules, its head and its dataset.

use livefire_common::{Code, Failure, Stage, excerpt};
use livefire_data_host::QueryEngine;
use livefire_ledger::{Body, Grounding, HuntReader, Opened, Totals};

const DIGEST_LENGTH: usize = 64;

/// A ledger whose links and rules hold.
pub(super) struct Audit {
    pub opened: Opened,
    pub records: usize,
    pub totals: Totals,
    pub head_sha256: String,
    pub is_sealed: bool,
    pub torn_tail_bytes: Option<u64>,
    pub flags: Vec<FlagRecord>,
}

pub(super) struct FlagRecord {
    pub flag_id: String,
    pub record: u64,
    pub query_ids: Vec<String>,
    pub grounding: Grounding,
}

impl Audit {
    pub fn of(mut reader: HuntReader) -> Result<Self, Failure> {
        let (mut opened, mut records, mut totals) = (None, 0, Totals::default());
        let mut flags = Vec::new();
        for record in reader.by_ref() {
            let record = record?;
            (records, totals) = (records + 1, record.totals);
            match record.body {
                Body::Opened(first) => opened = Some(first),
                Body::Flag(flag) => flags.push(FlagRecord {
                    flag_id: flag.flag_id,
                    record: record.sequence,
                    query_ids: flag.claim.query_ids,
                    grounding: flag.grounding,
                }),
                _ => {}
            }
        }
        let (Some(opened), Some(head_sha256)) = (opened, reader.head_sha256()) else {
            return Err(Failure::new(
                Code::LedgerEmpty,
                "the ledger holds no record",
                "Check --hunt-id and --ledger-dir, or copy the ledger again.",
            ));
        };
        Ok(Self {
            opened,
            records,
            totals,
            head_sha256: head_sha256.to_owned(),
            is_sealed: reader.is_sealed(),
            torn_tail_bytes: reader.torn_tail().map(|torn| torn.bytes),
            flags,
        })
    }

    pub fn check_head(&self, expected: Option<&str>) -> Result<(), Failure> {
        match expected.map(str::trim) {
            Some(expected) if !expected.eq_ignore_ascii_case(&self.head_sha256) => {
                Err(Failure::new(
                    Code::HeadMismatch,
                    format!(
                        "record {} is the last, and its digest is {}, not {}",
                        self.records,
                        self.head_sha256,
                        excerpt(expected, DIGEST_LENGTH)
                    ),
                    "Check --head against finalize_flags' `ledger_head_sha256`. If it is right, \
                     the ledger was rewritten, cut short or added to since: do not rely on it.",
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn check_dataset(&self, engine: &QueryEngine) -> Result<(), Failure> {
        let (opened, bound) = (&self.opened, engine.dataset());
        let named = excerpt(&opened.dataset_sha256, DIGEST_LENGTH);
        let files = bound.files().len() as u64;
        if opened.dataset_sha256 == bound.dataset_sha256()
            && (opened.rows, opened.parquet_files) == (bound.rows(), files)
        {
            return Ok(());
        }
        let mismatch = Failure::new(
            Code::DatasetMismatch,
            format!(
                "record 1 names the dataset {named} ({} rows in {} files), and the one bound is {} \
                 ({} rows in {files} files)",
                opened.rows,
                opened.parquet_files,
                bound.dataset_sha256(),
                bound.rows(),
            ),
            "Bind the dataset that the hunt ran on, with --output-root, --catalogue or --demo.",
        );
        Err(Failure {
            stage: Stage::Dataset,
            ..mismatch
        })
    }
}
