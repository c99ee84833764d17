//! What every other crate needs: the error document, safe handling of untrusted text, and files.

mod code;
mod counts;
mod failure;
pub mod files;
pub mod json;
mod new_directory;
mod temp_dir;
mod text;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

pub use code::{Code, Stage};
pub use counts::{counted, number};
pub use failure::{Failure, invalid_argument};
pub use new_directory::NewDirectory;
pub use temp_dir::LockedTempDir;
pub use text::{
    excerpt, is_directive, is_unprintable, printable, printable_lines, quoted, spreadsheet_text,
};

/// The SHA-256 of `bytes` in lower-case hex, which is how every digest is written.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The same for all that `reader` gives, which need not fit in memory.
pub fn sha256_hex_of_reader(mut reader: impl Read) -> io::Result<String> {
    const READ_BYTES: usize = 128 << 10;
    let mut digest = Sha256::new();
    let mut buffer = vec![0; READ_BYTES];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(hex::encode(digest.finalize())),
            Ok(count) => digest.update(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// Sixteen hex digits that nobody can guess, as the operating system keys the hasher.
pub fn random_hex() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// Ignores poisoning: our mutexes guard values that are consistent after every single step.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
