//! What stands in a secret's place.

use hmac::{Hmac, KeyInit, Mac};
use livefire_common::{Code, Failure};
use percent_encoding::percent_decode;
use sha2::Sha256;

/// A placeholder has only characters that no log format escapes or splits at.
const PREFIX: &str = "REDACTED_";
const DIGEST_BYTES: usize = 8;
/// A URL may be the parameter of another.
const MAX_URL_ENCODINGS: usize = 3;

/// Gives equal secrets equal placeholders. Its key is never stored, so nobody can compute the
/// placeholder of a guess.
pub(crate) struct Placeholders(Hmac<Sha256>);

impl Placeholders {
    pub(crate) fn new() -> Result<Self, Failure> {
        let mut key = [0; 64];
        getrandom::fill(&mut key).map_err(|error| {
            Failure::new(
                Code::InternalError,
                format!("the operating system gave no random key: {error}"),
                "Nothing was written. Try again, or on another machine.",
            )
        })?;
        Ok(Self(Hmac::new(&key.into())))
    }

    /// A secret has the same placeholder whether or not a URL has encoded it.
    pub(crate) fn of(&self, secret: &str) -> String {
        let mut bytes = secret.as_bytes().to_vec();
        for _ in 0..MAX_URL_ENCODINGS {
            bytes = percent_decode(&bytes).collect();
        }
        for space in bytes.iter_mut().filter(|byte| **byte == b' ') {
            *space = b'+';
        }
        let digest = self.0.clone().chain_update(bytes).finalize().into_bytes();
        format!("{PREFIX}{}", hex::encode(&digest[..DIGEST_BYTES]))
    }
}

/// What follows the placeholder that `text` starts with, if it starts with one.
pub(crate) fn after_placeholder(text: &str) -> Option<&str> {
    let (digits, rest) = text
        .strip_prefix(PREFIX)?
        .split_at_checked(2 * DIGEST_BYTES)?;
    (digits.bytes().all(|it| it.is_ascii_hexdigit())).then_some(rest)
}

pub fn holds_placeholder(text: &str) -> bool {
    let mut starts = text.match_indices(PREFIX);
    starts.any(|(start, _)| after_placeholder(&text[start..]).is_some())
}
