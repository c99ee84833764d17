//! What must be known about a row's `raw` before its words and its stored fields can be trusted.

use livefire_logs::search::is_disguised;
use serde::{Deserialize, Serialize};

use crate::json_member::is_json_object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RowFlags(u8);

bitflags::bitflags! {
    impl RowFlags: u8 {
        const NULL = 1;
        /// It is not a JSON object, so `->>` may fail on it.
        const NOT_JSON = 2;
        /// [`is_disguised`] holds, so its words do not show all its text.
        const DISGUISED = 4;
        /// The columns of fields say nothing about it.
        const UNSURVEYED = 8;
        /// The columns of fields hold what `field` reads when it is given the sourcetype.
        const NEEDS_SOURCETYPE = 16;
    }
}

impl RowFlags {
    /// Those of `wanted` that hold for this `raw`. Only a survey finds the last two.
    pub(crate) fn of(text: Option<&[u8]>, wanted: Self) -> Self {
        let Some(text) = text else {
            return wanted & Self::NULL;
        };
        let mut flags = wanted & (Self::NOT_JSON | Self::DISGUISED);
        if flags.contains(Self::NOT_JSON) && is_json_object(text) {
            flags.remove(Self::NOT_JSON);
        }
        if flags.contains(Self::DISGUISED) && !is_disguised(text) {
            flags.remove(Self::DISGUISED);
        }
        flags
    }
}
