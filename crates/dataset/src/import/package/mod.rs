//! What logs come packed in.

pub(crate) mod gzip;
