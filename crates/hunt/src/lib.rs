//! Runs and retains a hunt's queries, and keeps the rules for its flags.
