//! Every way that the policy says no. `tests/refusals.json` holds the golden texts.

use std::fmt;

use livefire_common::{Code, Failure};

use crate::policy::functions::{self, GENERATORS};
use crate::policy::screen::{MAX_NESTING, MAX_STATEMENT_BYTES};

const ONE_SELECT: &str = "Send one SELECT (or WITH … SELECT) over `events`.";

/// Where in the statement, if that is known. Displays as ` (line 1, column 8)` or as nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place(Option<(u64, u64)>);

impl Place {
    pub(crate) fn at(line: u64, column: u64) -> Self {
        Self(Some((line, column)))
    }

    pub(crate) fn of(sql: &str, byte_offset: usize) -> Self {
        Self(sql.get(..byte_offset).map(|before| {
            let line = before.rsplit('\n').next().unwrap_or_default();
            let earlier_lines = before.matches('\n').count();
            (earlier_lines as u64 + 1, line.chars().count() as u64 + 1)
        }))
    }

    /// The reverse of [`Place::of`].
    pub(crate) fn offset_in(self, sql: &str) -> Option<usize> {
        let (line, column) = self.0?;
        let earlier_lines = sql
            .split_inclusive('\n')
            .take(line.checked_sub(1)? as usize);
        let start: usize = earlier_lines.map(str::len).sum();
        Some(
            start
                + sql[start..]
                    .char_indices()
                    .nth(column.checked_sub(1)? as usize)?
                    .0,
        )
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some((line, column)) => write!(f, " (line {line}, column {column})"),
            None => Ok(()),
        }
    }
}

fn listed<T: AsRef<str>>(names: &[T]) -> String {
    let quoted = names.iter().map(|name| format!("`{}`", name.as_ref()));
    quoted.collect::<Vec<_>>().join(", ")
}

pub(crate) fn empty() -> Failure {
    Failure::new(
        Code::StatementEmpty,
        "The text holds no statement",
        ONE_SELECT,
    )
}

pub(crate) fn too_large(bytes: usize) -> Failure {
    Failure::new(
        Code::StatementTooLarge,
        format!("The statement has {bytes} bytes, and the limit is {MAX_STATEMENT_BYTES}"),
        "Split a long list of values over several queries, or compute it with a subquery.",
    )
}

pub(crate) fn too_complex() -> Failure {
    Failure::new(
        Code::StatementTooComplex,
        "The statement has too many parts to check",
        "Split it into several queries.",
    )
}

pub(crate) fn too_deep() -> Failure {
    Failure::new(
        Code::StatementTooDeep,
        format!("The statement nests more than {MAX_NESTING} levels deep"),
        "Check that brackets are closed. Use CTEs for nested steps, and concat() or IN for long chains.",
    )
}

pub(crate) fn nul_byte(place: Place) -> Failure {
    Failure::new(
        Code::SyntaxError,
        format!("The statement holds a NUL byte{place}"),
        "Write chr(0) for it.",
    )
}

/// `rest` is the statement from the offending token on.
pub(crate) fn syntax_error(sql: &str, engine_said: &str, rest: &str, place: Place) -> Failure {
    let mut words = rest.split_whitespace().map(str::to_ascii_uppercase);
    let (word, next) = (words.next(), words.next().unwrap_or_default());
    let locks = ["UPDATE", "SHARE", "NO", "KEY"].contains(&next.trim_end_matches([';', ')']));
    match word.as_deref() {
        Some("INTO") => not_a_select("SELECT INTO", place),
        Some("FOR") if locks => not_a_select("A locking clause", place),
        _ => Failure::new(
            Code::SyntaxError,
            format!("{engine_said:.300}{place}"),
            syntax_hint(sql, engine_said),
        ),
    }
}

fn syntax_hint(sql: &str, engine_said: &str) -> &'static str {
    let opening = format!("{:.16}", sql.trim_start()).to_ascii_lowercase();
    let opens_with = |words: &[&str]| words.iter().any(|word| opening.starts_with(word));
    if opens_with(&["```"]) {
        "Send the bare statement, without Markdown fences."
    } else if opens_with(&["index=", "sourcetype=", "search ", "|", "events |"]) {
        "This is DuckDB SQL, not SPL or KQL: SELECT … FROM events WHERE sourcetype = '…'."
    } else if opens_with(&["select top "]) {
        "DuckDB has no TOP: end the query with LIMIT n."
    } else if engine_said.contains("unterminated") {
        "Close the quote or comment. Inside a string, write '' for a quote; a backslash escapes nothing."
    } else {
        "The dialect is DuckDB's. Check commas and brackets, put strings in 'single quotes', and \
         put a reserved word used as a name in \"double quotes\"."
    }
}

pub(crate) fn not_a_select(what: &str, place: Place) -> Failure {
    let hint = match what {
        "EXPLAIN" => "Plans are not shown. DESCRIBE SELECT … gives a query's columns and types.",
        "CREATE" | "SELECT INTO" => {
            "Nothing is kept between queries. Name an intermediate result with WITH name AS (SELECT …)."
        }
        _ => ONE_SELECT,
    };
    Failure::new(
        Code::StatementNotSelect,
        format!("{what} is not allowed: only queries run{place}"),
        hint,
    )
}

pub(crate) fn several_statements(place: Place) -> Failure {
    Failure::new(
        Code::MultipleStatements,
        format!("The text holds more than one statement{place}"),
        "Send one statement per call, or combine them with UNION ALL BY NAME.",
    )
}

pub(crate) fn pivot_without_values(place: Place) -> Failure {
    Failure::new(
        Code::PivotNeedsValues,
        format!("PIVOT must list its values with IN (...){place}"),
        "Add IN (...) with literal values: PIVOT events ON sourcetype IN ('a', 'b') USING count(*) \
         GROUP BY host. SELECT DISTINCT finds them.",
    )
}

pub(crate) fn parameter(place: Place) -> Failure {
    Failure::new(
        Code::ParameterNotAllowed,
        format!("The statement has a parameter, and nothing to bind to it{place}"),
        "Write the value itself in place of ? or $name. A JSON path is a string: '$.name'.",
    )
}

pub(crate) fn relation(path: &[&str], place: Place, exposed: &[String]) -> Failure {
    let name = path.join(".");
    // A path is not repeated, so that no error ever holds one.
    let what = if path.iter().any(|part| part.contains(['/', '\\', '.'])) {
        "A file or a URL".to_owned()
    } else {
        format!("`{name:.100}`")
    };
    let advice = if path.len() > 1 {
        "Use the bare name, with no schema before it."
    } else {
        "sql_schema lists the columns; a kind of log is a `sourcetype` value, not a table."
    };
    Failure::new(
        Code::RelationNotExposed,
        format!("{what} is not an exposed relation{place}"),
        format!(
            "Query {}, or a CTE defined earlier. {advice}",
            listed(exposed)
        ),
    )
}

pub(crate) fn show(exposed: &[String]) -> Failure {
    Failure::new(
        Code::ShowNotAllowed,
        "SHOW is not allowed: it reads the engine's settings and catalogue",
        format!(
            "Query {}. sql_schema or DESCRIBE events lists the columns.",
            listed(exposed)
        ),
    )
}

pub(crate) fn table_function(name: &str, place: Place) -> Failure {
    Failure::new(
        Code::TableFunctionNotAllowed,
        format!("The table function `{name:.100}` is not allowed{place}"),
        format!(
            "The logs are in `events`. The only table functions are {}, unqualified.",
            listed(&GENERATORS)
        ),
    )
}

pub(crate) fn function(name: &str, place: Place, extra: &[String]) -> Failure {
    let equivalent = functions::equivalent(name, extra).map(|call| format!("Write {call}."));
    if let Some(reason) = functions::reason_to_deny(name) {
        let otherwise = "Leave it out. database_info reports the dataset and the limits.";
        return Failure::new(
            Code::FunctionNotAllowed,
            format!("The function `{name:.100}` is not allowed: it {reason}{place}"),
            equivalent.unwrap_or_else(|| otherwise.to_owned()),
        );
    }
    let hint = equivalent.unwrap_or_else(|| match &functions::resembling(name, extra)[..] {
        _ if GENERATORS.contains(&name) => format!("It is a table function: FROM {name}(…)."),
        [] => {
            "DuckDB's core, JSON and ICU functions exist; no other extension is loaded.".to_owned()
        }
        names => format!("Did you mean {}?", listed(names)),
    });
    Failure::new(
        Code::UnknownFunction,
        format!("The function or operator `{name:.100}` does not exist{place}"),
        hint,
    )
}

pub(crate) fn unsupported(what: &str) -> Failure {
    Failure::new(
        Code::ConstructNotSupported,
        format!("The policy does not know {what:.100}, so it cannot allow it"),
        "Say the same with plain SELECT, JOIN and WITH clauses.",
    )
}
