//! Finds, checks and hashes the files of a dataset.
