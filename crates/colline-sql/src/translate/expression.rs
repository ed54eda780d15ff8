//! An expression over source columns. Each piece of it remembers the dialect that it was written in.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{ColumnRef, Text};

use crate::expr::{Brackets, Expr};
use crate::limits::{MAX_FORMULA_NODES, with_stack};
use crate::parse::parse_script;
use crate::syntax::{Body, Reference, StatementKind};
use crate::{DataKind, Dialect};

#[derive(Clone)]
pub struct Expression(pub(super) Arc<Piece>);

pub(super) struct Piece {
    pub expr: Expr<Leaf>,
    pub dialect: Dialect,
    /// Its nodes, counting a piece each time that it is used.
    size: usize,
}

#[derive(Clone)]
pub(crate) enum Leaf {
    Column(ColumnRef, Option<Text>),
    /// The rows of a table, as `COUNT(*)` counts them.
    Rows(Text),
    /// SQL that can be shown but not used.
    Opaque(Text),
    Piece(Expression),
}

impl Leaf {
    pub(crate) fn column(column: ColumnRef, data_type: Option<&str>) -> Self {
        Self::Column(column, data_type.map(Into::into))
    }
}

impl Expression {
    pub fn column(column: ColumnRef, data_type: Option<&str>) -> Self {
        Self::leaf(Leaf::column(column, data_type))
    }

    pub(crate) fn leaf(leaf: Leaf) -> Self {
        Self(Arc::new(Piece { expr: Expr::Ref(leaf), dialect: Dialect::Generic, size: 1 }))
    }

    /// There is none if an operand has none, or if it would be too long.
    pub(crate) fn new<R>(expr: &Expr<R>, dialect: Dialect, operand: &dyn Fn(&R) -> Option<Self>) -> Option<Self> {
        let mut size = 0;
        let expr = substituted(expr.unbracketed(), false, operand, &mut size)?;
        Some(Self(Arc::new(Piece { expr, dialect, size })))
    }

    /// Reads one expression. `resolve` gives the meaning of each dotted name in it.
    pub fn parse(
        sql: &str,
        dialect: Dialect,
        resolve: &dyn Fn(&[&str]) -> Result<Self, String>,
    ) -> Result<Self, String> {
        let statements = parse_script(&format!("SELECT ({sql}\n)"), dialect, &BTreeMap::new());
        if let Some(problem) = statements.iter().flat_map(|statement| &statement.problems).next() {
            let detail = problem.diagnostic.detail.as_deref().unwrap_or("it is not SQL");
            return Err(detail.split("; it would parse").next().unwrap_or(detail).into());
        }
        let only = match &statements[..] {
            [statement] if let StatementKind::Query(query) = &statement.kind => match &query.body {
                Body::Select(select) if select.from.is_empty() && select.items.len() == 1 => {
                    Some(&select.items[0].expr)
                }
                _ => None,
            },
            _ => None,
        };
        let only = only.filter(|expr| expr.tuple_items().len() == 1).ok_or("it is not one expression")?;
        let failure = std::cell::RefCell::new(None);
        let operand = |reference: &Reference| match reference {
            Reference::Name(path) => {
                let parts: Vec<&str> = path.parts.iter().map(|part| part.text.as_str()).collect();
                resolve(&parts).map_err(|cause| failure.replace(Some(cause))).ok()
            }
            Reference::Star(_) => Some(Self::leaf(Leaf::Rows(Text::default()))),
            _ => Some(Self::leaf(Leaf::Opaque("a subquery or a variable".into()))),
        };
        Self::new(only, dialect, &operand).ok_or_else(|| failure.take().unwrap_or("it is too long".into()))
    }

    /// The value once it is put into a column of this type.
    pub(crate) fn stored_as(self, data_type: &Text, dialect: Dialect) -> Option<Self> {
        let is_unchanged = match (&self.0.expr, DataKind::of(data_type)) {
            (Expr::Ref(Leaf::Column(_, Some(own))), _) if own.eq_ignore_ascii_case(data_type) => true,
            // Text that does not fit is refused, not cut.
            (_, Some(DataKind::Text | DataKind::Boolean)) => true,
            (_, Some(kind)) => kind.is_integer() && super::kind_of(&self).is_some_and(DataKind::is_integer),
            _ => false,
        };
        if is_unchanged {
            return Some(self);
        }
        let cast = Expr::cast(Expr::Ref(()), data_type.to_uppercase().into(), false);
        Self::new(&cast, dialect, &|()| Some(self.clone()))
    }

    pub(crate) fn is_rows(&self) -> bool {
        matches!(self.0.expr, Expr::Ref(Leaf::Rows(_)))
    }

    /// Whether it is more than a stored column.
    pub fn is_computed(&self) -> bool {
        !matches!(self.0.expr, Expr::Ref(Leaf::Column(..)))
    }

    pub fn has_aggregate(&self) -> bool {
        let aggregates = |part: &Expr<Leaf>| match part {
            Expr::Ref(Leaf::Piece(inner)) => inner.has_aggregate(),
            _ => part.is_grouping_call(),
        };
        self.0.expr.any(&aggregates)
    }

    /// If it is one aggregate of one column and nothing more: the function's name, whether it has DISTINCT, and the column.
    pub fn plain_aggregate(&self) -> Option<(&str, bool, &ColumnRef)> {
        match self.0.expr.unbracketed() {
            Expr::Ref(Leaf::Piece(inner)) => inner.plain_aggregate(),
            Expr::Call(call) if call.is_aggregate && call.inner_clauses.is_empty() && call.outer_clauses.is_empty() => {
                let [Expr::Ref(Leaf::Column(column, _))] = &call.arguments[..] else { return None };
                if call.window.is_some() { None } else { Some((call.name.as_str(), call.is_distinct, column)) }
            }
            _ => None,
        }
    }

    /// The columns that it names, each once.
    pub fn columns(&self) -> Vec<ColumnRef> {
        let mut columns = Vec::new();
        self.0.expr.for_each_reference(&mut |leaf| match leaf {
            Leaf::Column(column, _) => columns.push(column.clone()),
            Leaf::Piece(inner) => columns.extend(inner.columns()),
            Leaf::Rows(_) | Leaf::Opaque(_) => {}
        });
        columns.sort();
        columns.dedup();
        columns
    }

    /// As its statements spell it.
    pub fn text(&self, table_name: &dyn Fn(&Text) -> String) -> String {
        let mut out = String::new();
        self.write(table_name, &mut out);
        out
    }

    fn write(&self, table_name: &dyn Fn(&Text) -> String, out: &mut String) {
        self.0.expr.print(out, &mut |leaf, out| match leaf {
            Leaf::Column(column, _) => {
                out.extend([&table_name(&column.table), "."]);
                crate::derive::identifier(&column.column, out);
            }
            Leaf::Rows(_) => out.push('*'),
            Leaf::Opaque(text) => out.push_str(text),
            Leaf::Piece(inner) => with_stack(|| inner.write(table_name, out)),
        });
    }
}

/// `is_tight` says that an operator stands beside the expression.
fn substituted<R>(
    expr: &Expr<R>,
    is_tight: bool,
    operand: &dyn Fn(&R) -> Option<Expression>,
    size: &mut usize,
) -> Option<Expr<Leaf>> {
    // The operators of a chain count as nodes too.
    *size += if let Expr::Chain(chain) = expr { 1 + chain.links.len() } else { 1 };
    if *size > MAX_FORMULA_NODES {
        return None;
    }
    let Expr::Ref(reference) = expr else {
        let is_tight = expr.is_operator() || matches!(expr, Expr::Field(_) | Expr::Subscript(_) | Expr::Constructor(_));
        let mut is_whole = true;
        let node = expr.map_children(&mut |child| {
            let child = if is_whole { with_stack(|| substituted(child, is_tight, operand, size)) } else { None };
            is_whole = child.is_some();
            child.unwrap_or(Expr::Phrase(Vec::new()))
        });
        return is_whole.then_some(node);
    };
    let inner = operand(reference)?;
    *size += inner.0.size;
    if *size > MAX_FORMULA_NODES {
        return None;
    }
    Some(match &inner.0.expr {
        Expr::Ref(leaf) => Expr::Ref(leaf.clone()),
        node if is_tight && node.is_operator() => Expr::List(Brackets::Round, vec![Expr::Ref(Leaf::Piece(inner))]),
        _ => Expr::Ref(Leaf::Piece(inner)),
    })
}
