//! Answers one bounded SELECT over a bound dataset, in a worker process.
