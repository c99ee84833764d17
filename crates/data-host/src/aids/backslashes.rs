//! Warnings on literals with backslashes, which SQL takes as they are and JSON doubles.

use livefire_sql::{Call, LiteralUse, Match, Query};

use crate::aids::quoted;

/// How much of an operand is searched for a call. Trees can be huge, and real operands are not.
const OPERAND_NODES: usize = 200;

/// There is at most one warning on a tab, and one on a path.
pub(crate) fn warnings(
    query: Query<'_>,
    literals: &[LiteralUse<'_>],
    found_nothing: bool,
) -> impl Iterator<Item = String> {
    let (tabs, others): (Vec<&LiteralUse<'_>>, Vec<_>) = (literals.iter())
        .filter(|literal| literal.text.contains('\\'))
        .partition(|literal| is_meant_as_tab(literal, found_nothing));
    let mut searches = others
        .into_iter()
        .filter(|literal| found_nothing && literal.how.is_some())
        .peekable();
    let reads_fields = searches.peek().is_some() && query.calls().any(unescapes);
    let path = searches.find_map(|literal| path_warning(literal, reads_fields));
    tabs.first()
        .map(|literal| tab_warning(literal.text))
        .into_iter()
        .chain(path)
}

fn unescapes(call: Call<'_>) -> bool {
    let function = call.name();
    ["field", "decode_", "json_", "->>"]
        .iter()
        .any(|start| function.starts_with(start))
}

/// What follows each backslash, if that always starts with `t`.
fn after_tabs(text: &str) -> Option<Vec<&str>> {
    text.split('\\')
        .skip(1)
        .map(|after| after.strip_prefix('t'))
        .collect()
}

/// `'\t'` and `'%\t53\t%'` are meant as tabs; `'%\temp\%'` and `'C:\temp'` are paths.
fn is_meant_as_tab(literal: &LiteralUse<'_>, found_nothing: bool) -> bool {
    let is_no_word = |after: &&str| !after.starts_with(|c: char| c.is_ascii_lowercase());
    let looks_like_one = matches!(literal.text, r"\n" | r"\r\n")
        || after_tabs(literal.text).is_some_and(|afters| afters.iter().any(is_no_word));
    // JSON writes a tab as these two characters, so a search for them that found rows was right.
    looks_like_one && !literal.is_regex() && (found_nothing || literal.how.is_none())
}

fn tab_warning(text: &str) -> String {
    let literal = quoted(text);
    format!(
        "In {literal} the backslash is an ordinary character, so it stands for no tab or newline. \
         Write e{literal}, or chr(9) for a tab. For a Zeek column, use field(raw, 'query', sourcetype)."
    )
}

/// `reads_fields` says that the statement unescapes something, which an alias may then stand for.
fn path_warning(literal: &LiteralUse<'_>, reads_fields: bool) -> Option<String> {
    let text = literal.text;
    // A regular expression doubles each backslash that it means literally.
    let backslash = if literal.is_regex() { r"\\" } else { r"\" };
    if !text.contains(backslash) || text == r"\" {
        return None;
    }
    let is_on_alias =
        literal.subject.and_then(|it| it.column()).is_some() && !literal.is_on_column("raw");
    let in_subject = literal
        .subject
        .into_iter()
        .flat_map(|subject| subject.exprs());
    if literal.how == Some(Match::HasText)
        || in_subject
            .take(OPERAND_NODES)
            .filter_map(|it| it.as_call())
            .any(unescapes)
        || (is_on_alias && reads_fields)
    {
        let is_doubled = !text.replace(&backslash.repeat(2), "").contains(backslash);
        return is_doubled.then(|| {
            format!(
                "{} may have missed: its backslashes are doubled, but SQL strings have no escapes, \
                 and the value is already unescaped. Write each backslash once.",
                quoted(text)
            )
        });
    }
    let or_tab = after_tabs(text).map_or("", |_| r" If \t means a tab, put e before the quote.");
    Some(format!(
        "{} may have missed: in raw, JSON doubles each backslash and other formats do not. \
         has_text(raw, {}) matches either way, as does comparing field(raw, 'Name').{or_tab}",
        quoted(text),
        quoted(&as_term(literal))
    ))
}

/// The part of a pattern that `has_text` can take.
fn as_term(literal: &LiteralUse<'_>) -> String {
    if literal.is_regex() {
        return r"Folder\File".to_owned();
    }
    let is_like = matches!(
        literal.how,
        Some(Match::Like | Match::ILike | Match::LikeWithEscape)
    );
    let parts = literal.text.split(|c| c == '%' && is_like);
    let longest = parts
        .filter(|part| part.contains('\\'))
        .max_by_key(|part| part.len());
    longest.unwrap_or_default().replace(r"\\", r"\")
}
