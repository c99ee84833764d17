//! Generates the synthetic demo dataset and its answer key.
