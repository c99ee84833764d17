//! Every error code, under the stage that refuses with it. `docs/errors.md` explains each one.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The part of the product that refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Request,
    Dataset,
    Policy,
    Engine,
    Ledger,
}

macro_rules! codes {
    ($($stage:ident: $($code:ident),+;)+) => {
        /// Programs match a code's `snake_case` name, so a released code is never renamed.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Code {
            $($($code,)+)+
            /// A later release wrote this code into a ledger.
            #[serde(untagged)]
            Unknown(String),
        }

        impl Code {
            pub(crate) fn stage(&self) -> Stage {
                match self {
                    $($(Self::$code)|+ => Stage::$stage,)+
                    Self::Unknown(_) => Stage::Request,
                }
            }
        }
    };
}

codes! {
    Request:
        AnswerKeyMismatch, BundleDiffers, BundleFormatNewer, BundleWriteFailed, NotABundle,
        CallTimeout, ClientCheckFailed, ConfigInaccessible, ConfigInvalid, ConfigLocationUnknown,
        DemoRowsOutOfRange, DirectoryUnwritable, DuplicateDecision, FlagTooLarge, HuntPinned, ImageMissing,
        ImportDecompressionLimit, ImportIncomplete, ImportInterrupted, ImportNoEvents,
        ImportPathUnreadable, ImportPlanInvalid,
        IndexDirInsideDataset, IndexDirOccupied, IndexDirUnknown, IndexDirUnwritable, InternalError,
        InvalidAnswerKey, InvalidArgument, InvalidHuntId, InvalidJson, InvalidLimit, InvalidMerge,
        InvalidMessage, LaunchOptionsConflict, LookupInvalid, MessageTooLarge, MissingDecision,
        OutputWriteFailed, PathUnusable,
        ProgramMissing, ReportWriteFailed, RequestIdConflict, RulesUnreadable, RuntimeUnavailable,
        ServerCheckFailed,
        SubmissionIdConflict, TooManyCalls, UnknownFlag, UnknownQuery, UnknownReportFormat,
        WorkerCannotFinalize, WorkerCannotReview;
    Dataset:
        AddressesNotUnique, AnswerKeyWriteFailed, AppendConflict, AppendUnsupported, BronzeNotValid,
        CatalogueFormatNewer, CatalogueInvalid, CatalogueNotFound, ConversionNotPassed,
        DatasetChanged, DatasetDigestMismatch, DatasetEmpty, DatasetFileMissing, DatasetNotFound,
        DatasetPathNotPlain, DatasetUnreadable, DatasetWriteFailed, DestinationNotEmpty,
        DocumentTooLarge, FileCountMismatch, IndexUnsupported, ManifestInvalid, ManifestsDisagree,
        NotAnOutputRoot, ObjectDigestMismatch, ObjectSizeMismatch, OriginalsDiffer,
        OriginalsNotRecorded, ParquetFileDamaged, ParquetFileForeign, ParquetUnreadable,
        RowCountMismatch, TotalBytesMismatch;
    Policy:
        ConstructNotSupported, FunctionNotAllowed, MultipleStatements, ParameterNotAllowed,
        PivotNeedsValues, RelationNotExposed, ShowNotAllowed, StatementEmpty, StatementNotSelect,
        StatementTooComplex, StatementTooDeep, StatementTooLarge, SyntaxError,
        TableFunctionNotAllowed, UnknownFunction;
    Engine:
        DetectionsPending, IndexReadFailed, OutOfMemory, QueryCancelled, QueryFailed, QueryTimeout, ScratchUnavailable,
        WorkerCrashed, WorkerNotStarted;
    Ledger:
        DatasetMismatch, HeadMismatch, HuntAmbiguous, HuntMismatch, HuntNotFound, HuntSealed,
        HuntTermsMismatch, QueryBudgetSpent, LedgerBroken,
        LedgerBusy, LedgerChanged, LedgerDirUnknown, LedgerEmpty, LedgerFormatTooNew, LedgerFull,
        LedgerUnavailable, LookupMismatch, NotALedger, RecordTooLarge, ReplayDiffers, ReplayTooComplex,
        ReplayUnverifiable, RulesMismatch, TooManyFlags;
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_of_a_later_release_keeps_its_name() {
        let read = |name| serde_json::from_value::<Code>(serde_json::json!(name)).unwrap();
        assert_eq!(read("not_a_ledger"), Code::NotALedger);
        assert_eq!(read("budget_spent").to_string(), "budget_spent");
    }
}
