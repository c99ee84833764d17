//! The digests of a reply. `docs/queries.md` gives the exact bytes.

use livefire_common::json;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::answer::{Caps, Column};

pub(crate) fn sql_sha256(statement: &str) -> String {
    sha256(statement)
}

pub fn request_sha256(statement: &str, caps: &Caps) -> String {
    let request = json!({
        "sql_sha256": sql_sha256(statement),
        "max_rows": caps.max_rows,
        "max_output_bytes": caps.max_output_bytes,
        "max_cell_bytes": caps.max_cell_bytes,
    });
    sha256(&request.to_string())
}

pub fn result_sha256(columns: &[Column], rows: &[Vec<Value>]) -> String {
    let (columns, rows) = (json::text(columns), json::text(rows));
    sha256(&format!(r#"{{"columns":{columns},"rows":{rows}}}"#))
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text.as_bytes()))
}
