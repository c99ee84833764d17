//! How much of an answer a source of non-determinism can change, so that it excuses no more.

use livefire_sql::{ExprKind, Query, Stage};

use super::calls;
use super::cells::Comparison;
use super::nondeterminism::{Kind, Nondeterminism};

pub(super) enum AffectedPart {
    /// It changes which rows come first, and at most this one column of them.
    Order(Option<usize>),
    Everything,
}

impl Nondeterminism<'_> {
    /// `width` is the number of columns of `root`, the outermost query.
    pub fn affected_part(&self, root: Query<'_>, width: usize) -> AffectedPart {
        let could_be_a_group_key =
            root.is_grouped() && (self.kind == Kind::Volatile || !self.owner.is_at(*root));
        if root.is_distinct() || could_be_a_group_key {
            return AffectedPart::Everything;
        }
        if root
            .last_stage()
            .order()
            .iter()
            .any(|key| key.expr.holds(self.site))
        {
            return AffectedPart::Order(None);
        }
        let outputs = root.outputs();
        let decides_an_inner_pick = |column| {
            root.stages()
                .rev()
                .skip(1)
                .any(|it| sorts_by(root, it, column))
        };
        match outputs.iter().position(|output| output.holds(self.site)) {
            Some(column)
                if outputs.len() == width
                    && stands_alone(root, column)
                    && !decides_an_inner_pick(column) =>
            {
                AffectedPart::Order(Some(column))
            }
            _ => AffectedPart::Everything,
        }
    }

    /// If a column is nothing but this `list` or `string_agg`, unordered: how to compare it.
    pub fn shuffles(&self, root: Query<'_>, width: usize) -> Option<(usize, Comparison)> {
        let comparison = calls::shuffled(self.site.as_expr()?.as_call()?)?;
        let AffectedPart::Order(Some(column)) = self.affected_part(root, width) else {
            return None;
        };
        let is_whole_column = root.outputs()[column].is_at(self.site);
        (is_whole_column && !sorts_by(root, root.last_stage(), column))
            .then_some((column, comparison))
    }
}

/// Whether an output makes exactly one column, and no other output or filter reads it.
fn stands_alone(query: Query<'_>, column: usize) -> bool {
    let mut others = query.outputs();
    let own = others.remove(column);
    !own.may_expand()
        && !others.iter().any(|other| other.may_expand())
        && !(others.into_iter().chain(query.filters())).any(|it| it.mentions(own.alias()))
}

/// Whether any sort key of `stage` may read the output `column`.
fn sorts_by(query: Query<'_>, stage: Stage<'_>, column: usize) -> bool {
    let alias = query.outputs()[column].alias();
    stage.order().iter().any(|key| {
        key.expr.kind() == ExprKind::Star
            || key.expr.position() == Some(column)
            || key.expr.mentions(alias)
    })
}
