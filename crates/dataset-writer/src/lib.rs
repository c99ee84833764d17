//! Writes events as a dataset in the open-bots layout.
