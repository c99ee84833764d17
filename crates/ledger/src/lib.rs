//! Appends and reads hash-chained records, durably, from many processes.
