//! Every choice is a hash of the seed and of what is being chosen. So none depends on the order
//! of the work, or on the platform.

use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Copy)]
pub(crate) struct Seed(pub(crate) u64);

impl Seed {
    /// A seed of its own for one kind of choice.
    pub(crate) fn of(self, purpose: &str) -> Self {
        Self(self.draw(purpose.as_bytes()))
    }

    pub(crate) fn draw(self, subject: &[u8]) -> u64 {
        xxh3_64_with_seed(subject, self.0)
    }
}
