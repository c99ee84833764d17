//! A copy of a filter that the optimiser offers to a table function.

use crate::error::Result;
use crate::ffi::sys::DUCKDB_V2_EXPRESSION_TYPE as Kind;
use crate::ffi::{copy_text, get, sys::*};
use crate::types::LogicalType;
use crate::value::{Scalar, Value};

/// Deeper or wider filters are not copied: DuckDB finds each child by counting from the first.
const DEEPEST: usize = 48;
const WIDEST: u64 = 2_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub operator: Operator,
    /// The result's type, as SQL spells it.
    pub type_name: String,
    pub operands: Vec<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    /// A position among the table's declared columns.
    Column(usize),
    Constant(Scalar),
    Call(String),
    Cast,
    Not,
    IsNull,
    IsNotNull,
    Compare(Comparison),
    In,
    NotIn,
    /// The operands are the value, the lower bound and the upper bound. DuckDB does not say
    /// whether the bounds are included.
    Between,
    And,
    Or,
    /// The operands are each condition and its result, then the `ELSE`.
    Case,
    Coalesce,
    /// Anything else. Its operands may be missing.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Expression {
    /// `columns` gives the declared column behind each column reference.
    ///
    /// # Safety
    /// `raw` is a live expression.
    pub(crate) unsafe fn copy(
        raw: duckdb_v2_expression_handle,
        columns: &[usize],
        depth: usize,
    ) -> Result<Self> {
        // SAFETY: the caller's promise; a child lives as long as its parent.
        unsafe {
            let logical_type = LogicalType {
                raw: get!(duckdb_v2_expression_get_return_type(raw))?,
            };
            let mut copy = Self {
                operator: Operator::Other,
                type_name: logical_type.to_sql()?,
                operands: Vec::new(),
            };
            let count = get!(duckdb_v2_expression_get_child_count(raw))?;
            if depth == DEEPEST || count > WIDEST {
                return Ok(copy);
            }
            copy.operator = operator(raw, columns)?;
            for index in 0..count {
                let child = get!(duckdb_v2_expression_get_child(raw, index))?;
                copy.operands.push(Self::copy(child, columns, depth + 1)?);
            }
            Ok(copy)
        }
    }
}

/// # Safety
/// `raw` is a live expression.
unsafe fn operator(raw: duckdb_v2_expression_handle, columns: &[usize]) -> Result<Operator> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    // SAFETY: the caller's promise. DuckDB checks that each accessor fits the kind of node.
    unsafe {
        let kind = get!(duckdb_v2_expression_get_type(raw))?;
        Ok(match kind {
            Kind::DUCKDB_V2_EXPRESSION_TYPE_BOUND_COLUMN_REF => {
                let index = get!(duckdb_v2_expression_column_ref_get_index(raw))?;
                let column = columns.get(index as usize);
                column.map_or(Operator::Other, |&column| Operator::Column(column))
            }
            Kind::DUCKDB_V2_EXPRESSION_TYPE_VALUE_CONSTANT => {
                let value = Value {
                    raw: get!(duckdb_v2_expression_constant_get_value(raw))?,
                };
                value.scalar().map_or(Operator::Other, Operator::Constant)
            }
            Kind::DUCKDB_V2_EXPRESSION_TYPE_BOUND_FUNCTION => {
                let name = get!(duckdb_v2_expression_function_get_name(raw))?;
                Operator::Call(copy_text(name))
            }
            Kind::DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_CAST => Operator::Cast,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_NOT => Operator::Not,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_IS_NULL => Operator::IsNull,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_IS_NOT_NULL => Operator::IsNotNull,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_EQUAL => Operator::Compare(Equal),
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_NOTEQUAL => Operator::Compare(NotEqual),
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_LESSTHAN => Operator::Compare(Less),
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_GREATERTHAN => Operator::Compare(Greater),
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_LESSTHANOREQUALTO => {
                Operator::Compare(LessOrEqual)
            }
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_GREATERTHANOREQUALTO => {
                Operator::Compare(GreaterOrEqual)
            }
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_IN => Operator::In,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_NOT_IN => Operator::NotIn,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_COMPARE_BETWEEN => Operator::Between,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_CONJUNCTION_AND => Operator::And,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_CONJUNCTION_OR => Operator::Or,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_CASE_EXPR => Operator::Case,
            Kind::DUCKDB_V2_EXPRESSION_TYPE_OPERATOR_COALESCE => Operator::Coalesce,
            _ => Operator::Other,
        })
    }
}
