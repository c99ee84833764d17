//! The next step after each kind of error that hunters meet.

/// An error whose message holds one of `symptoms`, in a statement that holds `in_statement`.
struct Rule {
    symptoms: &'static [&'static str],
    /// This is in lower case, and empty for any statement.
    in_statement: &'static str,
    hint: &'static str,
}

const fn rule(symptoms: &'static [&'static str], hint: &'static str) -> Rule {
    Rule {
        symptoms,
        in_statement: "",
        hint,
    }
}

/// The first that applies is used.
const RULES: &[Rule] = &[
    rule(
        &["Malformed JSON"],
        "Some of these rows are not JSON, and JSON operators fail on them. Replace raw->>'Name' with field(raw, 'Name'), which reads JSON, XML and text alike and gives NULL where the field is absent.",
    ),
    rule(
        &["as base64"],
        "Replace decode(from_base64(x)) with decode_base64(x): it gives text, detects UTF-16, and is NULL for what is not Base64.",
    ),
    rule(
        &["Invalid input for hex digit"],
        "Replace decode(unhex(x)) with decode_hex(x): it gives text, and is NULL for what is not hex, so coalesce(decode_hex(x), x) keeps plain values.",
    ),
    Rule {
        symptoms: &["Failed to decode string"],
        in_statement: "url_decode",
        hint: "Replace url_decode(x) with decode_url(x), which accepts any bytes.",
    },
    rule(
        &["could not convert blob to UTF8"],
        r"The bytes are not UTF-8. decode_base64(x), decode_hex(x) and decode_hex(hex(blob)) give text for any bytes, writing the odd ones as \xNN; the column raw is raw_bytes as text.",
    ),
    rule(
        &[
            "inet extension",
            "extension \"inet\"",
            "extension 'inet",
            "name INET",
            "name inet",
            "name \"INET\"",
            "name \"inet\"",
            "`<<=`",
            "`>>=`",
        ],
        "There is no INET type. Replace ip::INET <<= '10.0.0.0/8'::INET with cidr_match('10.0.0.0/8', ip), or use is_private_ip(ip); both take text.",
    ),
    Rule {
        symptoms: &[
            "aggregate function calls cannot be nested",
            "cannot contain aggregates",
            "must appear in the GROUP BY",
        ],
        in_statement: "entropy(",
        hint: "entropy() is an aggregate over rows. For the randomness of one string, replace entropy(x) with text_entropy(x). Any other inner aggregate goes in a subquery.",
    },
    rule(
        &["aggregate function calls cannot be nested"],
        "Compute the inner aggregate in a subquery, then aggregate its result: SELECT avg(n) FROM (SELECT host, count(*) AS n FROM events GROUP BY host).",
    ),
    Rule {
        symptoms: &["must appear in the GROUP BY"],
        in_statement: "group by all",
        hint: "GROUP BY ALL does not cover expressions in ORDER BY or HAVING. Sort outside the grouping: SELECT * FROM (SELECT … GROUP BY ALL) ORDER BY …; or list the groups: GROUP BY 1, 2.",
    },
    rule(
        &["must appear in the GROUP BY"],
        "Write GROUP BY ALL to group by every plain column, or wrap the column in any_value(…).",
    ),
    rule(
        &["TIMESTAMP WITH TIME ZONE -> TIME"],
        "Cast through TIMESTAMP, which is UTC here: replace x::TIME with x::TIMESTAMP::TIME, or use strftime(x, '%H:%M:%S').",
    ),
    rule(
        &[
            "Could not convert string",
            "Cannot compare values of type VARCHAR",
        ],
        "Fields are text. Compare with a quoted value, as in field(raw, 'EventID') = '1', or convert with TRY_CAST(x AS BIGINT), which is NULL where x is not a number.",
    ),
    rule(
        &[
            "'sum(VARCHAR",
            "'avg(VARCHAR",
            "'+(VARCHAR",
            "'-(VARCHAR",
            "'*(VARCHAR",
            "'/(VARCHAR",
            "'&(VARCHAR",
        ],
        "Fields are text. Convert with TRY_CAST(x AS BIGINT) or TRY_CAST(x AS DOUBLE) before arithmetic.",
    ),
    rule(
        &["according to format specifier"],
        "try_strptime(x, format) is NULL where the text does not fit. The column event_time already holds each event's time.",
    ),
    rule(
        &["invalid escape sequence", "trailing \\"],
        r"In a regular expression, write a literal backslash as \\. For a plain path, has_text(raw, 'Folder\File') needs no escaping.",
    ),
    rule(
        &["invalid perl operator"],
        "Regular expressions are RE2, with no lookaround. Capture a group instead: regexp_extract(raw, 'user=(\\w+)', 1); or read the field with field(raw, 'user').",
    ),
];

pub(crate) fn by_kind_of_error(statement: &str, message: &str) -> Option<String> {
    // DuckDB quotes the statement after the cause, and a literal in it is no symptom.
    let cause = message.split("\nLINE ").next().unwrap_or(message);
    let statement = statement
        .to_ascii_lowercase()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    // Our own `text_entropy(` is not the aggregate.
    let statement = statement.replace("text_entropy(", "");
    let applies = |rule: &&Rule| {
        statement.contains(rule.in_statement)
            && rule.symptoms.iter().any(|symptom| cause.contains(symptom))
    };
    RULES.iter().find(applies).map(|rule| rule.hint.to_owned())
}
