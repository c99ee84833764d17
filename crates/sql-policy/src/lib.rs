//! Decides from its parse tree whether a statement may run.
