//! Turns log files into a dataset.
