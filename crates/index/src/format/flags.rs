//! What must be known about a row's `raw` before its tokens can be trusted.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct RowFlags(u8);

bitflags::bitflags! {
    impl RowFlags: u8 {
        const NULL = 1;
        /// It is not a JSON object, so `->>` may fail on it and it has no member tokens.
        const NOT_JSON = 2;
        /// [`livefire_logs::search::is_disguised`] holds, so its tokens do not show all its text.
        const DISGUISED = 4;
    }
}
