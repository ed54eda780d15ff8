//! Expands stars.

use colline_graph::{DiagnosticCode, Text};
use regex_lite::{Regex, RegexBuilder};

use super::Binder;
use super::recording::Item;
use super::row::Slot;
use super::scope::Scope;
use super::tail::{Claim, TailKind};
use crate::name::Name;
use crate::plan::{ColumnId, Dataset, Definition, Expr};
use crate::syntax::{self, NameFilter, Path, Reference, Star, StarOf};

impl Binder<'_> {
    pub(super) fn star(&mut self, star: &Star, scope: &Scope) -> Vec<Slot> {
        let slots = self.at(star.span(), |binder| binder.modified_slots(star, scope));
        self.record_star(star.span(), &slots);
        slots
    }

    fn modified_slots(&mut self, star: &Star, scope: &Scope) -> Vec<Slot> {
        let mut slots = self.starred(star, scope);
        if !self.hidden.is_empty() && !matches!(star.of, StarOf::Listed(_)) {
            self.remove_hidden(&mut slots, scope);
        }
        if let Some(filter) = &star.filter {
            self.filter_names(&mut slots, filter, star);
        }
        let mut hidden = Vec::new();
        for path in &star.except {
            self.leave_out(&mut slots, path, scope, &mut hidden);
        }
        for replacement in &star.replace {
            let name = replacement.column.last();
            let value = self.expr(&replacement.value, scope);
            let column = self.computed(name.clone(), value);
            self.note_output(column, name, &replacement.value, replacement.span, star.at);
            match self.position(&slots, &replacement.column, scope) {
                Some(position) => {
                    let item = Item::Replaces(self.slot_column(&slots[position]));
                    let column = self.record_item(column, name, item);
                    let replaced = std::mem::replace(&mut slots[position], Slot::Known(name.clone(), column));
                    if self.may_be_behind_star(&replaced) {
                        hidden.push(name.clone());
                    }
                }
                None => {
                    hidden.push(name.clone());
                    slots.push(Slot::Known(name.clone(), column));
                }
            }
        }
        let renamed: Vec<_> =
            star.rename.iter().map(|(old, new)| (self.position(&slots, old, scope), old, new)).collect();
        for (position, old, new) in renamed {
            if let Some(position) = position {
                if self.may_be_behind_star(&slots[position]) {
                    hidden.push(old.last().clone());
                }
                let column = self.slot_column(&slots[position]);
                slots[position] = Slot::Known(new.clone(), self.record_item(column, new, Item::Listed(old.span().end)));
            } else if let Some(column) = self.in_row(&slots.clone().into(), old.last()) {
                self.note_naming(column, old.last(), old.span());
                hidden.push(old.last().clone());
                slots.push(Slot::Known(new.clone(), self.record_item(column, new, Item::Listed(old.span().end))));
            }
        }
        let applied = |slot| match slot {
            Slot::Tail(tail) => self.tail_without(tail, &hidden),
            known @ Slot::Known(..) => known,
        };
        let slots: Vec<Slot> = slots.into_iter().map(applied).collect();
        star.apply
            .iter()
            .fold(slots, |slots, function| slots.into_iter().map(|slot| self.applied(function, &slot, scope)).collect())
    }

    /// The slots before any modifier.
    fn starred(&mut self, star: &Star, scope: &Scope) -> Vec<Slot> {
        match &star.of {
            StarOf::Everything => {
                let is_shown = |slot: &&Slot| !matches!(slot, Slot::Tail(tail) if self.claim(*tail) == Claim::Weak);
                let mut slots = Vec::with_capacity(scope.from.row.slots().len());
                slots.extend(scope.from.row.slots().iter().filter(is_shown).cloned());
                slots
            }
            StarOf::Qualifier(path) => match scope.sources(&path.parts).first() {
                // The star of an array's element is its fields.
                Some(source) if let (Some(element), true) = (source.element, self.rules.unnest_gives_values) => {
                    self.fields_of(self.read(element))
                }
                Some(source) => source
                    .row
                    .slots()
                    .iter()
                    .filter(|slot| !matches!(slot, Slot::Tail(tail) if self.claim(*tail) == Claim::Weak))
                    .cloned()
                    .collect(),
                None if let (Some(variable), [_]) = (path.variable, &path.parts[..]) => {
                    self.scan(Dataset::Variable(variable), None, false, false).row.slots().to_vec()
                }
                None => {
                    let value = self.reference(path, scope);
                    self.fields_of(value)
                }
            },
            StarOf::Value(value) => match value.as_reference() {
                Some(Reference::Name(path)) if !scope.sources(&path.parts).is_empty() => {
                    self.starred(&Star { of: StarOf::Qualifier(path.clone()), ..Star::default() }, scope)
                }
                _ if let Some(rows) = self.rows_of_routine(value, scope) => rows.row.slots().to_vec(),
                _ => {
                    let value = self.expr(value, scope);
                    self.fields_of(value)
                }
            },
            StarOf::Listed(paths) => {
                let listed = |path: &Path| {
                    let value = self.reference(path, scope);
                    Slot::Known(path.last().clone(), self.computed(path.last().clone(), value))
                };
                paths.iter().map(listed).collect()
            }
        }
    }

    /// The fields of a struct, or the columns of a function that gives records. Those that are not known are a tail.
    pub(super) fn fields_of(&mut self, value: Expr) -> Vec<Slot> {
        if let Some(fields) = self.fields(&value) {
            return fields.row.slots().to_vec();
        }
        if let Some(slots) = self.record_columns(&value) {
            return slots;
        }
        let value = self.computed(Name::star(), value);
        vec![self.add_tail(TailKind::Fields(value), Claim::Table)]
    }

    /// Takes out the columns that their tables hide from a star. One that a subquery has selected by name stays.
    fn remove_hidden(&self, slots: &mut Vec<Slot>, scope: &Scope) {
        let is_hidden = |column: &ColumnId| {
            self.hidden.contains(column)
                && self
                    .plan
                    .stored(*column)
                    .is_some_and(|(scan, _)| scope.from.sources.iter().any(|source| source.relation == scan))
        };
        slots.retain(|slot| !matches!(slot, Slot::Known(_, column) if is_hidden(column)));
    }

    fn filter_names(&mut self, slots: &mut Vec<Slot>, filter: &NameFilter, star: &Star) {
        let NameFilter::Regex { keeps_matches, .. } = filter else {
            return self.not_modelled(
                "COLUMNS(…)",
                "only the engine can run its test, so every column is kept",
                star.span(),
            );
        };
        let Some(regex) = self.star_regex(star) else {
            return self.not_modelled(
                "a pattern of column names",
                "it could not be compiled, so every column is kept",
                star.span(),
            );
        };
        slots.retain(
            |slot| if let Slot::Known(name, _) = slot { regex.is_match(&name.text) == *keeps_matches } else { true },
        );
    }

    pub(super) fn star_regex(&self, star: &Star) -> Option<Regex> {
        let Some(NameFilter::Regex { pattern, .. }) = &star.filter else { return None };
        RegexBuilder::new(pattern).case_insensitive(self.rules.folding != crate::rules::Folding::Exact).build().ok()
    }

    /// Whether a known column could also be among those of a tail beside it, as one of a table that has a `*` is.
    /// A modifier that takes its name away must then take it from the tails too.
    fn may_be_behind_star(&self, slot: &Slot) -> bool {
        let Slot::Known(_, column) = slot else { return false };
        !matches!(self.plan.column(self.plan.original(*column)).definition, Definition::Computed { .. })
    }

    fn leave_out(&mut self, slots: &mut Vec<Slot>, path: &Path, scope: &Scope, hidden: &mut Vec<Name>) {
        self.record_cursor(path, scope);
        let qualifier = &path.parts[..path.parts.len() - 1];
        let source = if qualifier.is_empty() { None } else { scope.sources(qualifier).first().copied() };
        // Leaving out a struct's field keeps its column.
        if source.is_none() && !qualifier.is_empty() {
            return;
        }
        let known = source.map_or(&scope.from.row, |source| &source.row).find(path.last());
        // `a.* EXCEPT (id)` does not name the `id` of another table.
        for id in known.iter().filter(|id| slots.iter().any(|slot| matches!(slot, Slot::Known(_, held) if held == *id)))
        {
            self.note_naming(*id, path.last(), path.span());
        }
        let left_out: Vec<Slot> =
            slots.extract_if(.., |slot| is_column(slot, path, source.map(|_| &known[..]))).collect();
        if left_out.is_empty() {
            let open: Vec<_> =
                slots.iter().filter_map(|slot| if let Slot::Tail(tail) = slot { Some(*tail) } else { None }).collect();
            if open.is_empty() && known.is_empty() {
                self.report(DiagnosticCode::UnknownColumn, path, "the star has no such column");
            } else if let [only] = &source.map_or(open, |source| source.row.tails().collect())[..]
                && let Some(column) = self.tail_column(*only, path.last())
            {
                self.note_naming(column, path.last(), path.span());
            }
        } else if !left_out.iter().any(|slot| self.may_be_behind_star(slot)) {
            return;
        }
        let Some(source) = source else { return hidden.push(path.last().clone()) };
        for slot in slots {
            if let Slot::Tail(tail) = *slot
                && source.row.tails().any(|of_source| self.is_within(tail, of_source))
            {
                *slot = self.tail_without(tail, std::slice::from_ref(path.last()));
            }
        }
    }

    /// Where a modifier's column is among the known slots. A closed star that lacks it is reported.
    fn position(&mut self, slots: &[Slot], path: &Path, scope: &Scope) -> Option<usize> {
        let own = scope
            .sources(&path.parts[..path.parts.len() - 1])
            .first()
            .filter(|_| path.parts.len() > 1)
            .map(|source| source.row.find(path.last()));
        let position = slots.iter().position(|slot| is_column(slot, path, own.as_deref()));
        match position.map(|position| &slots[position]) {
            Some(Slot::Known(_, id)) => self.note_naming(*id, path.last(), path.span()),
            _ if slots.iter().all(|slot| matches!(slot, Slot::Known(..))) => {
                self.report(DiagnosticCode::UnknownColumn, path, "the star has no such column")
            }
            _ => {}
        }
        position
    }

    /// ClickHouse's `* APPLY(sum)`.
    fn applied(&mut self, (function, lambda): &(Text, Option<syntax::Expr>), slot: &Slot, scope: &Scope) -> Slot {
        let call = if let Some(syntax::Expr::Lambda(lambda)) = lambda {
            let column = self.slot_column(slot);
            let outer = self.local_values.len();
            self.local_values.extend(lambda.parameters.iter().map(|parameter| (parameter.clone(), column)));
            let body = self.expr(&lambda.body, scope);
            self.local_values.truncate(outer);
            body
        } else {
            Expr::call(&function.to_uppercase(), self.read_all(std::slice::from_ref(slot)))
        };
        match slot {
            Slot::Known(name, _) => {
                let name = Name::exact(format!("{function}({})", name.text));
                Slot::Known(name.clone(), self.computed(name, call))
            }
            Slot::Tail(_) => {
                let column = self.computed(Name::star(), call);
                self.add_tail(TailKind::Every(column), Claim::Table)
            }
        }
    }
}

/// Whether the slot has the path's name and, where the path is qualified, is one of that source's `own` columns.
fn is_column(slot: &Slot, path: &Path, own: Option<&[ColumnId]>) -> bool {
    matches!(slot, Slot::Known(name, id) if name.matches(path.last()) && own.is_none_or(|own| own.contains(id)))
}

/// The `COLUMNS(…)` for each of whose columns an expression is repeated.
pub(super) fn repeating_star(expr: &syntax::Expr) -> Option<&Star> {
    let mut found = None;
    expr.for_each_reference(&mut |reference| {
        if let Reference::Star(star) = reference {
            found = found.or(Some(&**star).filter(|star| star.repeats));
        }
    });
    found
}
