//! Reads fields from log events, searches and decodes their text.
