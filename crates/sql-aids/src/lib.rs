//! The hunter's SQL functions, relations, hints and warnings.
