//! The literals that any match of a regular expression must hold.
//!
//! DuckDB runs RE2, and we parse with `regex-syntax`. Where the two read a pattern differently,
//! or may, nothing is concluded. Flags are ignored, since literals are sought in any case.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{Ast, ClassSet, ClassSetItem, RepetitionKind, RepetitionRange};

use super::Predicate;

/// Alternatives are multiplied out up to this many, which gives longer literals.
const MAX_SPELLINGS: usize = 16;

/// `holding` says what is known of a row whose text holds a literal.
pub(super) fn required(pattern: &str, holding: &impl Fn(&str) -> Predicate) -> Predicate {
    let parsed = Parser::new().parse(pattern).ok();
    let facts = parsed.and_then(|ast| facts(&ast, holding));
    facts.map_or(Predicate::ALWAYS, |facts| facts.into_predicate(holding))
}

enum Facts {
    /// The expression matches only these strings.
    Spellings(Vec<String>),
    Required(Predicate),
}

impl Facts {
    const NOTHING: Self = Self::Required(Predicate::ALWAYS);

    fn empty() -> Self {
        Self::Spellings(vec![String::new()])
    }

    fn into_predicate(self, holding: &impl Fn(&str) -> Predicate) -> Predicate {
        match self {
            Self::Spellings(all) => Predicate::any(all.iter().map(|one| holding(one))),
            Self::Required(predicate) => predicate,
        }
    }
}

/// Gives `None` if RE2 may see another structure in the whole pattern.
fn facts(ast: &Ast, holding: &impl Fn(&str) -> Predicate) -> Option<Facts> {
    let each = |asts: &[Ast]| -> Option<Vec<Facts>> {
        asts.iter().map(|ast| facts(ast, holding)).collect()
    };
    Some(match ast {
        Ast::Empty(_) | Ast::Flags(_) => Facts::empty(),
        Ast::Literal(literal) => Facts::Spellings(vec![literal.c.to_string()]),
        // An assertion ends a literal, because RE2 reads `\<` as a character.
        Ast::Assertion(_) | Ast::Dot(_) | Ast::ClassPerl(_) | Ast::ClassUnicode(_) => {
            Facts::NOTHING
        }
        Ast::ClassBracketed(class) => match &class.kind {
            ClassSet::Item(item) if is_flat(item) => Facts::NOTHING,
            _ => return None,
        },
        Ast::Group(group) => facts(&group.ast, holding)?,
        Ast::Repetition(repetition) => {
            use RepetitionRange::{AtLeast, Bounded, Exactly};
            match (&repetition.op.kind, facts(&repetition.ast, holding)?) {
                (RepetitionKind::ZeroOrOne, Facts::Spellings(mut spellings)) => {
                    spellings.push(String::new());
                    Facts::Spellings(spellings)
                }
                (
                    RepetitionKind::OneOrMore
                    | RepetitionKind::Range(Exactly(1..) | AtLeast(1..) | Bounded(1.., _)),
                    once,
                ) => Facts::Required(once.into_predicate(holding)),
                _ => Facts::NOTHING,
            }
        }
        Ast::Alternation(alternation) => alternatives(each(&alternation.asts)?, holding),
        Ast::Concat(concat) => sequence(each(&concat.asts)?, holding),
    })
}

/// RE2 has no classes within classes, and so ends such a class earlier.
fn is_flat(item: &ClassSetItem) -> bool {
    match item {
        ClassSetItem::Bracketed(_) => false,
        ClassSetItem::Union(union) => union.items.iter().all(is_flat),
        _ => true,
    }
}

fn alternatives(branches: Vec<Facts>, holding: &impl Fn(&str) -> Predicate) -> Facts {
    let spelt: Option<Vec<&[String]>> = branches
        .iter()
        .map(|branch| match branch {
            Facts::Spellings(spellings) => Some(spellings.as_slice()),
            Facts::Required(_) => None,
        })
        .collect();
    if let Some(spelt) = spelt {
        return Facts::Spellings(spelt.concat());
    }
    let branches = branches.into_iter();
    Facts::Required(Predicate::any(
        branches.map(|branch| branch.into_predicate(holding)),
    ))
}

fn sequence(parts: Vec<Facts>, holding: &impl Fn(&str) -> Predicate) -> Facts {
    let mut required = Vec::new();
    let mut run = vec![String::new()];
    for part in parts {
        match part {
            Facts::Spellings(next) if next.len() == 1 => {
                run.iter_mut().for_each(|start| start.push_str(&next[0]));
            }
            Facts::Spellings(next) if run.len() * next.len() <= MAX_SPELLINGS => {
                let extend = |start| next.iter().map(move |end| format!("{start}{end}"));
                run = run.iter().flat_map(extend).collect();
            }
            Facts::Spellings(next) => {
                required.push(Facts::Spellings(std::mem::replace(&mut run, next)));
            }
            other => {
                let ended = std::mem::replace(&mut run, vec![String::new()]);
                required.extend([Facts::Spellings(ended), other]);
            }
        }
    }
    if required.is_empty() {
        return Facts::Spellings(run);
    }
    required.push(Facts::Spellings(run));
    let required = required.into_iter();
    Facts::Required(Predicate::all(
        required.map(|facts| facts.into_predicate(holding)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(predicate: &Predicate) -> String {
        let join = |members: &[Predicate], operator| {
            let members: Vec<_> = members.iter().map(describe).collect();
            format!("({})", members.join(operator))
        };
        match predicate {
            Predicate::All(members) => join(members, " & "),
            Predicate::Any(members) => join(members, " | "),
            Predicate::Holds(literal) => String::from_utf8_lossy(literal.text.needle()).into(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn required_literals() {
        let cases = [
            (r"(?i)Mimikatz", "mimikatz"),
            (r"Code=(4720|1102)\b", "(code=4720 | code=1102)"),
            (r"net1?\.exe|wmic", "(net1.exe | net.exe | wmic)"),
            (r"union.+select|\.\./", "((union & select) | ../)"),
            (r"(abc)+(def)*ghi{0,2}", "abc"),
            (r"abc|.", "()"),
            (r"one\<two", "(one & two)"),
            (r"abc[x[y]|z]def", "()"),
            (r"\Qabc\E", "()"),
        ];
        for (pattern, expected) in cases {
            let found = required(pattern, &|one| match one.len() {
                ..3 => Predicate::ALWAYS,
                _ => Predicate::may_hold(one.as_bytes()),
            });
            assert_eq!(describe(&found), expected, "{pattern}");
        }
    }
}
