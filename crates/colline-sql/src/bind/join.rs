//! Binds joins, and the keys that USING and NATURAL merge.

use std::rc::Rc;

use colline_graph::{DiagnosticCode, marker};

use super::Binder;
use super::row::{Row, Slot};
use super::scope::{From, Scope, Source};
use super::tail::{Claim, TailKind};
use crate::name::Name;
use crate::plan::{ColumnId, Expr, Operator};
use crate::span::Span;
use crate::syntax::{Constraint, Join, JoinKind, Reference, SelectItem};

/// A key of USING or NATURAL, and its column on each side.
struct Key {
    name: Name,
    left: ColumnId,
    right: ColumnId,
    /// Its name in USING, or the whole of a NATURAL JOIN.
    span: Span,
}

impl Binder<'_> {
    pub(super) fn with_join(&mut self, left: From, join: &Join, outer: &Scope, beside: &Scope) -> From {
        match join {
            Join::Table { kind, table, constraint } => {
                let right = self.table_item(table, outer, &beside.inner(&left));
                self.join(left, right, *kind, constraint, beside)
            }
            Join::Array(items) => self.array_join(left, items, beside),
            Join::Reshape(reshape, alias) => {
                let reshaped = self.reshape(reshape, &left, outer);
                self.aliased(reshaped, alias.as_ref())
            }
        }
    }

    pub(super) fn join(
        &mut self,
        left: From,
        right: From,
        kind: JoinKind,
        constraint: &Constraint,
        outer: &Scope,
    ) -> From {
        let keys = self.in_clause("USING", |binder| binder.join_keys(&left.row, &right.row, constraint));
        self.record_using(kind, constraint, [&left, &right], keys.iter().map(|key| (key.span, [key.left, key.right])));
        let kept = match kind {
            JoinKind::LeftSemi | JoinKind::LeftAnti => Some(left.clone()),
            JoinKind::RightSemi | JoinKind::RightAnti => Some(right.clone()),
            JoinKind::Inner | JoinKind::Left | JoinKind::Right | JoinKind::Full | JoinKind::Cross => None,
        };
        let (inputs, mut sources) = ([left.relation, right.relation], left.sources);
        sources.extend(right.sources);
        let row = self.joined_row(Rc::unwrap_or_clone(left.row), &right.row, &keys, kind);
        let both = From { relation: inputs[0], row: Rc::new(row), sources };

        let mut conditions: Vec<Expr> = keys
            .iter()
            .map(|key| Expr::equals(Expr::column(key.left, key.span), Expr::column(key.right, key.span)))
            .collect();
        conditions.extend(self.in_clause("JOIN", |binder| binder.exprs(&constraint.conditions, &outer.inner(&both))));
        self.check_row_clause(&conditions, "JOIN", constraint.span, &outer.inner(&both));
        From {
            relation: self.plan.add_clause(Operator::Join(kind, conditions), inputs, constraint.span),
            ..kept.unwrap_or(both)
        }
    }

    fn join_keys(&mut self, left: &Row, right: &Row, constraint: &Constraint) -> Vec<Key> {
        if constraint.natural {
            if !left.is_closed() || !right.is_closed() {
                let detail = "a table's columns are not known, so the keys of its NATURAL JOIN may be incomplete";
                self.in_clause("NATURAL JOIN", |binder| {
                    binder.report_at(DiagnosticCode::UnknownStar, marker::STAR, constraint.span, detail)
                });
            }
            let shared = left.known().filter_map(|(name, left)| {
                Some(Key { name: name.clone(), left, right: *right.find(name).first()?, span: constraint.span })
            });
            return shared.collect();
        }
        let mut keys = Vec::new();
        for path in &constraint.using {
            let mut side = |row: &Row| {
                self.made_guess = false;
                let column = self.prove_in_row(row, path.last());
                match column {
                    Some(column) => self.note_use(column, path.last(), path),
                    None => self.report(DiagnosticCode::UnknownColumn, path, "one side of the join has no such column"),
                }
                column
            };
            if let (Some(left), Some(right)) = (side(left), side(right)) {
                let name =
                    Some(&self.plan.column(left).name).filter(|name| name.matches(path.last())).unwrap_or(path.last());
                keys.push(Key { name: name.clone(), left, right, span: path.span() });
            }
        }
        keys
    }

    /// Each key appears once. An inner join's comes from both sides, and an outer join's from those that it keeps.
    fn joined_row(&mut self, left: Row, right: &Row, keys: &[Key], kind: JoinKind) -> Row {
        let mut slots = left.into_slots();
        if keys.is_empty() {
            slots.extend_from_slice(right.slots());
            return slots.into();
        }
        let mut merged = Vec::new();
        for key in keys {
            let column = match kind {
                JoinKind::Left | JoinKind::LeftSemi | JoinKind::LeftAnti => key.left,
                JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti => key.right,
                JoinKind::Inner | JoinKind::Cross => self.merged(key.name.clone(), vec![key.left, key.right]),
                JoinKind::Full => self.computed(
                    key.name.clone(),
                    Expr::call("COALESCE", vec![Expr::column(key.left, key.span), Expr::column(key.right, key.span)]),
                ),
            };
            // One column may have two names, as in `SELECT a, a AS b`.
            let is_own =
                |slot: &Slot| matches!(slot, Slot::Known(name, id) if *id == key.left && name.matches(&key.name));
            match slots.iter_mut().find(|slot| self.rules.using_keeps_order && is_own(slot)) {
                Some(slot) => *slot = Slot::Known(key.name.clone(), column),
                None => {
                    slots.retain(|slot| !matches!(slot, Slot::Known(name, _) if name.matches(&key.name)));
                    merged.push(Slot::Known(key.name.clone(), column));
                }
            }
        }
        let is_key =
            |slot: &&Slot| matches!(slot, Slot::Known(name, _) if keys.iter().any(|key| key.name.matches(name)));
        merged.into_iter().chain(slots).chain(right.slots().iter().filter(|slot| !is_key(slot)).cloned()).collect()
    }

    /// An array with an alias gives a new column. One without is replaced by its elements.
    fn array_join(&mut self, left: From, items: &[SelectItem], outer: &Scope) -> From {
        let (mut slots, mut sources, mut calls) = (left.row.slots().to_vec(), left.sources.clone(), Vec::new());
        for item in items {
            let prefix = if let Some(Reference::Name(path)) = item.expr.as_reference() {
                format!("{}.", path.last().text)
            } else {
                "\0".into()
            };
            let fields: Vec<_> =
                left.row.known().filter_map(|(name, id)| Some((name.text.strip_prefix(&prefix)?, id))).collect();
            if !fields.is_empty() {
                // A nested column, whose fields are stored apart.
                let name = item.aliases.first().cloned().unwrap_or_else(|| Name::exact(prefix.trim_end_matches('.')));
                let element = |(field, id)| {
                    Slot::Known(
                        Name::exact(field),
                        self.computed(Name::exact(field), Expr::call("ARRAYJOIN", vec![Expr::column(id, item.span())])),
                    )
                };
                sources.push(Source::unnamed(left.relation, fields.into_iter().map(element).collect()).renamed(name));
                continue;
            }
            let array = self.in_clause("ARRAY JOIN", |binder| binder.expr(&item.expr, &outer.inner(&left)));
            let call = Expr::call("ARRAYJOIN", vec![array]);
            let own = if let Some(Reference::Name(path)) = item.expr.as_reference() { Some(path.last()) } else { None };
            if let Some(name) = item.aliases.first().or(own) {
                let element = self.computed(name.clone(), call.clone());
                slots.retain(|slot| !matches!(slot, Slot::Known(known, _) if known.matches(name)));
                slots.push(Slot::Known(name.clone(), element));
                let fields = vec![self.add_tail(TailKind::Fields(element), Claim::Weak)];
                sources.push(Source {
                    element: Some(element),
                    ..Source::unnamed(left.relation, fields.into()).renamed(name.clone())
                });
            }
            calls.push(call);
        }
        let span = Span::new(items[0].at, items[items.len() - 1].end);
        From {
            relation: self.plan.add_clause(Operator::Expand(calls), [left.relation], span),
            row: Rc::new(slots.into()),
            sources,
        }
    }
}
