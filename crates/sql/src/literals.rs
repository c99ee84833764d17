//! Which strings a statement looks for, and in what. The warnings and the report's coverage ask.

use regex::{Regex, RegexBuilder};

use crate::{Call, Expr, ExprKind, Node, Query, Table};

const MAX_REGEX_BYTES: usize = 1 << 20;

/// How a string literal is matched against its subject.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Match {
    /// Any comparison, or membership of a list.
    Whole,
    Like,
    ILike,
    LikeWithEscape,
    Prefix,
    Suffix,
    Substring,
    HasText,
    Regex,
    WholeRegex,
    /// A search whose outcome is not simply "it matches", such as `strpos` or `regexp_replace`.
    Other {
        is_regex: bool,
    },
}

/// A string literal that an expression is compared with, or that a function is given.
#[derive(Clone, Copy)]
pub struct LiteralUse<'t> {
    pub text: &'t str,
    /// `None` if the function searches nothing.
    pub how: Option<Match>,
    /// The first operand that is not a literal.
    pub subject: Option<Expr<'t>>,
    /// Whether a match counts for a row or against it.
    pub polarity: Polarity,
    /// What the innermost query around it reads from.
    pub from: Option<Table<'t>>,
}

impl Match {
    pub(crate) fn of_function(name: &str) -> Option<Self> {
        Some(match name.trim_start_matches('!') {
            "~~" => Self::Like,
            "~~*" => Self::ILike,
            "starts_with" | "prefix" | "^@" => Self::Prefix,
            "ends_with" | "suffix" => Self::Suffix,
            "contains" => Self::Substring,
            "has_text" => Self::HasText,
            "regexp_matches" => Self::Regex,
            "regexp_full_match" => Self::WholeRegex,
            "instr" | "strpos" | "position" | "~~~" => Self::Other { is_regex: false },
            name if name.ends_with("like_escape") => Self::LikeWithEscape,
            name if name.contains("regex") => Self::Other { is_regex: true },
            _ => return None,
        })
    }
}

impl LiteralUse<'_> {
    pub fn is_regex(&self) -> bool {
        matches!(
            self.how,
            Some(Match::Regex | Match::WholeRegex | Match::Other { is_regex: true })
        )
    }

    pub fn is_on_column(&self, name: &str) -> bool {
        self.subject.is_some_and(|subject| subject.is_column(name))
    }

    /// A regular expression for the values that match, for use on short names.
    pub fn matcher(&self, ignore_case: bool) -> Option<Regex> {
        let (how, exact) = (self.how?, regex::escape(self.text));
        let pattern = match how {
            Match::Whole => format!("^{exact}$"),
            Match::Like | Match::ILike => {
                format!("^{}$", exact.replace('_', ".").replace('%', ".*"))
            }
            Match::Prefix => format!("^{exact}"),
            Match::Suffix => format!("{exact}$"),
            Match::Substring | Match::HasText => exact,
            Match::Regex => self.text.to_owned(),
            Match::WholeRegex => format!("^(?:{})$", self.text),
            Match::LikeWithEscape | Match::Other { .. } => return None,
        };
        RegexBuilder::new(&pattern)
            .case_insensitive(ignore_case || matches!(how, Match::ILike | Match::HasText))
            .size_limit(MAX_REGEX_BYTES)
            .build()
            .ok()
    }
}

/// Whether a true value at some place counts for a row (`true`) or against it, if that is known.
pub type Polarity = Option<bool>;

impl<'t> Query<'t> {
    pub fn literal_uses(self) -> Vec<LiteralUse<'t>> {
        let tests_for_null = self.exprs().any(|expr| expr.kind() == ExprKind::IsNull);
        let (mut uses, mut reads) = (Vec::new(), Vec::<(Table<'t>, Polarity)>::new());
        let mut pending = vec![(*self, Some(true), None, None)];
        while let Some((node, polarity, from, cte_name)) = pending.pop() {
            let is_selected_from = |name| {
                let its_reads = || reads.iter().filter(|(table, _)| table.is_named(name));
                its_reads().next().is_some() && its_reads().all(|(_, read)| *read == Some(true))
            };
            let polarity = polarity.filter(|_| cte_name.is_none_or(is_selected_from));
            reads.extend(node.as_table().map(|table| (table, polarity)));
            let from = node.as_query().map_or(from, Query::from);
            if let Some(expr) = node.as_expr() {
                uses.extend(uses_in(expr, polarity, from));
            }
            // A CTE is visited after all that can read it, as it counts only if all of them select.
            let ctes = Vec::from_iter(node.as_query().into_iter().flat_map(Query::ctes));
            let is_cte = |child: &Node<'t>| ctes.iter().any(|cte| cte.query.is_at(*child));
            let others = Vec::from_iter(node.children().filter(|child| !is_cte(child)));
            let unnamed = others.into_iter().rev().map(|child| (None, child));
            let named = ctes.iter().map(|cte| (Some(cte.name), *cte.query));
            for (name, child) in named.chain(unnamed) {
                let polarity = passed_down(node, polarity, child, tests_for_null);
                pending.push((child, polarity, from, name));
            }
        }
        uses
    }
}

fn passed_down(
    parent: Node<'_>,
    polarity: Polarity,
    child: Node<'_>,
    tests_for_null: bool,
) -> Polarity {
    if let Some(query) = parent.as_query() {
        // Under `NOT IN`, a subquery's rows are there to be left out, whatever it filters by.
        let is_subtracted = query.subtracted_arms().any(|arm| arm.is_at(child));
        // An output or a sort key keeps every row, unless it has a filter of its own.
        let is_value = child.as_expr().is_some()
            && !query.filters().any(|it| it.is_at(child))
            && child.queries().next().is_none()
            && !child.calls().any(Call::has_filter);
        return polarity.filter(|&selects| selects && !is_subtracted && !is_value);
    }
    let Some(expr) = parent.as_expr() else {
        let kept = parent
            .as_table()
            .and_then(|it| it.kept_side(tests_for_null));
        return polarity.filter(|_| kept.is_none_or(|kept| kept.is_at(child)));
    };
    let is_conditional = expr.as_call().is_some_and(|call| call.name() == "if");
    match expr.kind() {
        ExprKind::Not => polarity.map(|selects| !selects),
        // These can turn a test round, as in `(a = 'x') IS FALSE`.
        ExprKind::Case | ExprKind::Equal | ExprKind::NotEqual | ExprKind::Inequality => None,
        _ => polarity.filter(|_| !is_conditional),
    }
}

fn uses_in<'t>(expr: Expr<'t>, polarity: Polarity, from: Option<Table<'t>>) -> Vec<LiteralUse<'t>> {
    let (how, is_true_on_match) = match (expr.kind(), expr.as_call().map(|call| call.name())) {
        (ExprKind::Equal, _) => (Some(Match::Whole), Some(true)),
        (ExprKind::NotEqual, _) => (Some(Match::Whole), Some(false)),
        (ExprKind::Inequality, _) => (Some(Match::Whole), None),
        (_, Some(name)) if name != "list_value" => {
            (Match::of_function(&name), Some(!name.starts_with('!')))
        }
        _ => return Vec::new(),
    };
    let operands = expr.operands();
    let subject = operands
        .iter()
        .copied()
        .find(|operand| strings(*operand).is_empty());
    let polarity = polarity.zip(is_true_on_match).map(|(a, b)| a == b);
    let uses = operands.into_iter().flat_map(|operand| {
        // `x IN ['a', 'b']` is parsed as `contains(['a', 'b'], x)`.
        let is_membership = how == Some(Match::Substring) && operand.string().is_none();
        let how = if is_membership {
            Some(Match::Whole)
        } else {
            how
        };
        strings(operand).into_iter().map(move |text| LiteralUse {
            text,
            how,
            subject,
            polarity,
            from,
        })
    });
    uses.collect()
}

/// The text of a string literal, or of each one in a list.
fn strings(operand: Expr<'_>) -> Vec<&str> {
    match operand.as_call().filter(|call| call.name() == "list_value") {
        Some(list) => list
            .operands()
            .into_iter()
            .filter_map(Expr::string)
            .collect(),
        None => Vec::from_iter(operand.string()),
    }
}
