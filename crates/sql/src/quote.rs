//! Quotes text for the statements that take no parameters.

/// A string literal that reads as exactly `text`.
pub fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A quoted name that reads as exactly `name`.
pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
