//! Reads fields from log events, and searches and decodes their text.
//!
//! Events are untrusted. Nothing here fails, recurses with the depth of its input, or takes more
//! than linear time; what cannot be read is `None`.

mod audit;
mod decode;
mod entropy;
mod escapes;
mod field;
mod formats;
pub mod json;
pub mod mapping;
mod network;
mod pattern;
pub mod search;
pub mod sources;
pub mod survey;
#[cfg(test)]
mod tests;
pub mod text;
pub mod time;
pub mod values;

pub use audit::is_audit_encoded;
pub use decode::{decode_base64, decode_hex, decode_url};
pub use entropy::text_entropy;
pub use escapes::{bytes_as_text, hex_byte, unescape_bytes, unescape_json, unescape_xml};
pub use field::{AS_WRITTEN, FieldName, Listing, fields, list_fields};
pub use formats::header::{Header, Line, label, windows_sourcetype};
pub use formats::windows_text::starts_windows_text;
pub use formats::zeek::{zeek_columns, zeek_log_in_file};
pub use formats::{Format, has_positional_fields};
pub use network::{Cidr, bare_address, is_private_ip, is_public_suffix, registered_domain};
pub use pattern::pattern;
