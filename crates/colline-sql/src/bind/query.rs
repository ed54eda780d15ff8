//! Binds a query: its CTEs, its body, and the clauses that end it.

use std::rc::Rc;

use super::row::{Row, Slot};
use super::scope::{Aliases, From, Scope, Source};
use super::tail::TailKind;
use super::{Binder, Bound};
use crate::limits::with_stack;
use crate::name::Name;
use crate::plan::{ColumnId, Definition, Expr, Operator, RelationId};
use crate::span::Span;
use crate::syntax::{self, Body, Clause, Cte, Query};
use crate::types::{Type, Typer};

/// The columns of a longer VALUES get no type. It is data, and not code.
const MAX_TYPED_ROWS: usize = 1_000;

/// A CTE is bound once. Each use has copies of its columns.
pub(super) struct BoundCte {
    name: Name,
    span: Span,
    relation: RelationId,
    row: Rc<Row>,
}

/// A CTE that may read itself, once its first arm has given it columns.
pub(super) struct Recursion<'q> {
    cte: &'q Cte,
    /// What the body reads in place of each of the CTE's known columns.
    stand_ins: Option<Vec<ColumnId>>,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &Query, scope: &Scope) -> Bound {
        self.query_with_from(query, scope, None).0
    }

    /// Also gives the FROM of a plain SELECT, which a pipe and MySQL's upsert go on to see.
    pub(super) fn query_with_from(
        &mut self,
        query: &Query,
        scope: &Scope,
        recursion: Option<&mut Recursion>,
    ) -> (Bound, Option<From>) {
        with_stack(|| {
            let outer = (self.ctes.len(), self.with_values.len(), self.repeated_column.take());
            self.with_values.extend(query.with.values.iter().cloned().map(Rc::new));
            for cte in &query.with.ctes {
                self.cte(cte, query.with.recursive || self.rules.implicit_recursion, scope);
            }
            let (mut bound, mut from) = if let Body::Select(select) = &query.body {
                let from = self.tables_of(select, scope);
                (self.select(select, &query.order_by, &from, scope), Some(from))
            } else {
                let bound = self.body(&query.body, scope, recursion);
                (self.sorted_outputs(bound, &query.order_by, scope), None)
            };
            if !query.limit.is_empty() {
                let rows = from
                    .clone()
                    .filter(|_| !self.rules.clickhouse_forms)
                    .unwrap_or_else(|| self.outputs_and_tables(&bound, from.as_ref()));
                let operands = self.in_clause("LIMIT", |binder| binder.exprs(&query.limit.exprs, &scope.inner(&rows)));
                bound.relation = self.plan.add_clause(Operator::Limit(operands), [bound.relation], query.limit.span);
            }
            if !query.pipes.is_empty() {
                bound = self.pipes(&query.pipes, bound, from.take(), scope);
            }
            self.ctes.truncate(outer.0);
            self.with_values.truncate(outer.1);
            self.repeated_column = outer.2;
            (bound, from)
        })
    }

    /// What ClickHouse's `LIMIT 1 BY x` sees: the outputs, then the tables' other columns.
    fn outputs_and_tables(&self, bound: &Bound, from: Option<&From>) -> From {
        let is_hidden = |slot: &&Slot| matches!(slot, Slot::Known(name, _) if !bound.row.find(name).is_empty());
        let others = from.iter().flat_map(|from| from.row.slots()).filter(|slot| !is_hidden(slot));
        let row = bound.row.slots().iter().chain(others).cloned().collect();
        From {
            relation: bound.relation,
            row: Rc::new(row),
            sources: from.map(|from| from.sources.clone()).unwrap_or_default(),
        }
    }

    fn sorted_outputs(&mut self, bound: Bound, order_by: &Clause, outer: &Scope) -> Bound {
        if order_by.is_empty() {
            return bound;
        }
        let from = From::of(Source::unnamed(bound.relation, bound.row.clone()));
        let scope = outer.inner(&from);
        scope.sees.set(Aliases::BeforeColumns);
        Bound { relation: self.sorted(bound.relation, order_by, &bound.row, &scope), ..bound }
    }

    fn body(&mut self, body: &Body, scope: &Scope, mut recursion: Option<&mut Recursion>) -> Bound {
        match body {
            Body::Select(select) => {
                let from = self.tables_of(select, scope);
                self.select(select, &Clause::default(), &from, scope)
            }
            Body::Set(operator, arms) => {
                let first = with_stack(|| self.body(&arms[0], scope, recursion.as_deref_mut()));
                if let Some(recursion) = recursion.filter(|recursion| recursion.stand_ins.is_none()) {
                    self.declare_recursion(recursion, &first.row);
                }
                let mut bound = vec![first];
                bound.extend(arms[1..].iter().map(|arm| self.body(arm, scope, None)));
                self.set_operation(*operator, bound)
            }
            Body::Nested(query) => self.query_with_from(query, scope, recursion).0,
            Body::Values(rows) => self.values(rows, scope),
            Body::Writes(writes) => {
                let returned = writes.iter().filter_map(|write| self.data_change(write, scope)).last();
                returned.unwrap_or_else(|| Bound {
                    relation: self.plan.add_relation(Operator::Values, []),
                    row: Row::default(),
                })
            }
        }
    }

    fn cte(&mut self, cte: &Cte, may_recurse: bool, scope: &Scope) {
        let mut recursion = Recursion { cte, stand_ins: None };
        let bound = self.query_with_from(&cte.query, scope, may_recurse.then_some(&mut recursion)).0;
        let row = self.with_distinct_names(bound.row);
        let row = self.at(cte.span, |binder| binder.with_column_names(row, &cte.columns));
        for (stand_in, (_, column)) in recursion.stand_ins.into_iter().flatten().zip(row.known()) {
            self.plan.columns[stand_in.index()].definition = Definition::Recursive(Some(column));
        }
        let row = self.with_added_columns(row, cte);
        self.record_cte(cte, &row);
        self.ctes.push(BoundCte {
            name: cte.name.clone(),
            span: cte.span,
            relation: bound.relation,
            row: Rc::new(row),
        });
    }

    fn declare_recursion(&mut self, recursion: &mut Recursion, first_arm: &Row) {
        let cte = recursion.cte;
        let slots = self.at(cte.span, |binder| binder.with_column_names(first_arm.clone(), &cte.columns)).into_slots();
        let stand_in = |slot| match slot {
            Slot::Known(name, _) => {
                Slot::Known(Name::clone(&name), self.plan.add_column(name, Definition::Recursive(None)))
            }
            tail @ Slot::Tail(_) => tail,
        };
        let row: Row = slots.into_iter().map(stand_in).collect();
        recursion.stand_ins = Some(row.known().map(|(_, id)| id).collect());
        let (relation, row) =
            (self.plan.add_relation(Operator::Recursion, []), self.with_added_columns(row, recursion.cte));
        self.ctes.push(BoundCte { name: cte.name.clone(), span: cte.span, relation, row: Rc::new(row) });
    }

    /// The row and the columns of SEARCH and CYCLE.
    fn with_added_columns(&mut self, row: Row, cte: &Cte) -> Row {
        let added = cte.added.iter().map(|(name, from)| {
            let mut inputs = Vec::new();
            for path in from {
                for column in row.find(path.last()) {
                    self.note_naming(column, path.last(), path.span());
                    inputs.push(Expr::column(column, path.span()));
                }
            }
            Slot::Known(name.clone(), self.computed(name.clone(), Expr::call("PATH", inputs)))
        });
        let added: Vec<Slot> = added.collect();
        row.into_slots().into_iter().chain(added).collect()
    }

    /// A use of the innermost CTE of this name.
    pub(super) fn reuse_cte(&mut self, name: &Name) -> Option<Source> {
        let cte = self.ctes.iter().rev().find(|cte| cte.name.matches(name))?;
        let (row, input) = (cte.row.clone(), cte.relation);
        let reuse = self.plan.add_relation(Operator::Reuse, [input]);
        if let Some(recording) = &mut self.recording {
            recording.cte_uses.insert(reuse, (self.place, cte.span));
        }
        let copy = |slot: &Slot| match slot {
            Slot::Known(name, id) => Slot::Known(
                name.clone(),
                self.plan.add_column(name.clone(), Definition::Copy { of: self.plan.original(*id), via: *id, reuse }),
            ),
            Slot::Tail(tail) => self.add_tail(TailKind::Reuse(*tail, reuse), self.claim(*tail)),
        };
        Some(Source::unnamed(reuse, row.slots().iter().map(copy).collect()).renamed(name.clone()))
    }

    /// Each column of VALUES has only the values in its own position.
    fn values(&mut self, rows: &[Vec<syntax::Expr>], scope: &Scope) -> Bound {
        let mut columns: Vec<Vec<Expr>> = vec![Vec::new(); rows.iter().map(Vec::len).max().unwrap_or(0)];
        let (mut digests, mut text) = (vec![0; columns.len()], String::new());
        let mut constant_types: Vec<Option<Type>> = vec![None; columns.len()];
        for (position, value) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            // Constants carry no lineage, and could be anyone's data. A digest is enough to tell that they changed.
            if value.any(&|part| matches!(part, syntax::Expr::Ref(_))) {
                columns[position].push(self.in_clause("VALUES", |binder| binder.expr(value, scope)));
            } else {
                if rows.len() <= MAX_TYPED_ROWS {
                    let constant = self.expr(value, scope);
                    let found = Typer::new(&self.plan, self.rules, self.place).expression(&constant);
                    let common =
                        constant_types[position].as_ref().map(|so_far| self.rules.types.common(so_far, &found));
                    constant_types[position] = Some(common.unwrap_or(found));
                }
                text.clear();
                value.print(&mut text, &mut |_, _| {});
                digests[position] = crate::derive::digest(digests[position], &text);
            }
        }
        let (prefix, first) = self.rules.values_columns;
        let column = |(values, number): (Vec<Expr>, usize)| {
            let name = Name::loose(format!("{prefix}{number}"));
            let values: Vec<ColumnId> = values.into_iter().map(|value| self.computed(name.clone(), value)).collect();
            let column = if values.is_empty() {
                let digest = Expr::syntax(format!("VALUES('digest {:08x}')", digests[number - first] as u32));
                let column = self.computed(name.clone(), digest);
                let found = constant_types[number - first].take().unwrap_or_default();
                self.plan.declared_types.push((column, found.settled(&self.rules.types)));
                column
            } else {
                self.merged(name.clone(), values)
            };
            Slot::Known(name, column)
        };
        let row = columns.into_iter().zip(first..).map(column).collect();
        Bound { relation: self.plan.add_relation(Operator::Values, []), row }
    }
}
