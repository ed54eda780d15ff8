//! Follows a column down through plans and tables, and puts each operand's formula in its place.

use colline_graph::{ColumnRef, Text, set_name};

use super::nulls::{of_no_rows, or_zero, vanishes};
use super::origins::Slot;
use super::tables::Maker;
use super::value::{Empty, Level, Use, Value};
use super::{Build, Composer, Fault, Over};
use crate::expr::{Call, LiteralKind, WordKind};
use crate::functions::{Meaning, Nulls};
use crate::limits::with_stack;
use crate::plan::{Dataset, Definition, Expr, Input, Operator, RelationId};
use crate::syntax::SetKind;
use crate::translate::{Expression, Leaf};

/// An expression whose operands are worked out.
type Operands = crate::expr::Expr<Value>;

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
struct Place<'p> {
    /// The rows that its columns are of.
    rows: RelationId,
    /// The SELECT that has it, whose other outputs it may use.
    projection: Option<RelationId>,
    /// In a semantic view's metric, the table whose rows `COUNT(*)` counts. One that is a query has no id.
    home: Option<&'p Option<Text>>,
}

impl Composer<'_> {
    /// A table's column, or with none its rows, followed down as far as the formula is to go.
    pub(super) fn read_value(&self, table: &Text, column: Option<&Text>) -> Value {
        if self.over == Over::Sources || !self.is_stored(table) {
            return self.stored_value(table, column);
        }
        if column.is_some() && !self.is_in_aggregate.get() {
            let value = self.stored_value(table, column);
            if value.level == Level::Aggregate {
                return value;
            }
        }
        self.source_value(table, column)
    }

    fn source_value(&self, table: &Text, column: Option<&Text>) -> Value {
        let listed = column.and_then(|name| self.lineage.node(table)?.column(name)?.data_type.as_deref());
        let leaf = column.map_or(Leaf::Rows(table.clone()), |name| Leaf::column(ColumnRef::new(table, name), listed));
        Value::of_source(table, Expression::leaf(leaf))
    }

    /// As the SQL that builds the table gives it.
    fn stored_value(&self, table: &Text, column: Option<&Text>) -> Value {
        let key = (table.clone(), column.cloned(), self.is_in_aggregate.get());
        let as_source = || self.source_value(table, column);
        match self.stored.borrow().get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => return as_source().with_fault(|| Fault::new("R8", table, "is built from itself")),
            None => {}
        }
        self.stored.borrow_mut().insert(key.clone(), None);
        let built = |build| {
            let unwritten = || as_source().with_fault(|| Fault::new("M2", table, "does not get it from its query"));
            with_stack(|| self.built_value(build, column)).unwrap_or_else(unwritten)
        };
        let value = match self.maker(table) {
            Maker::Source => as_source(),
            Maker::Query(build) => built(build),
            Maker::Unsafe(fault, build) => Value { fault: Some(fault), ..build.map_or_else(as_source, built) },
        };
        self.stored.borrow_mut().insert(key, Some(value.clone()));
        value
    }

    fn built_value(&self, build: Build, column: Option<&Text>) -> Option<Value> {
        let Some(name) = column else { return Some(self.first_table_rows(build, build.write.rows)) };
        let value = self.value(build, &build.output(name)?, build.write.rows);
        let mut value = self.placed(value, build, || {
            let position = build.write.columns.iter().position(|(written, _)| written == name)?;
            build.write.spans.get(position).copied()
        });
        let planned = &self.plans.statements[build.statement];
        let schema =
            planned.schemas.iter().find(|(id, _)| matches!(build.write.target, Dataset::Table(own, _) if own == *id));
        let declared = schema.and_then(|(_, schema)| schema.columns.iter().find(|own| own.name.text == *name));
        if let Some(data_type) = declared.and_then(|declared| declared.data_type.as_ref()) {
            value.expression = value.expression.and_then(|expression| expression.stored_as(data_type, planned.dialect));
        }
        Some(value)
    }

    /// The rows of the table that FROM starts with, as `top` gives them.
    fn first_table_rows(&self, build: Build, top: RelationId) -> Value {
        let (mut hops, mut at) = (Vec::new(), top);
        while let Some(first) = build.plan.relation(at).inputs.first() {
            hops.push((std::mem::replace(&mut at, *first), 0));
        }
        hops.reverse();
        let value = match build.plan.scan(at).map(|scan| &scan.dataset) {
            Some(Dataset::Table(_, table)) => self.read_value(table, None),
            Some(_) => self.unknown(build, "*", "reads files or a variable"),
            None => Value::default(),
        };
        self.lifted(build, value, &hops, None)
    }

    /// A column, as `top` gives it.
    fn value(&self, build: Build, slot: &Slot, top: RelationId) -> Value {
        let members =
            slot.members(build.plan).into_iter().map(|member| with_stack(|| self.member_value(build, &member, top)));
        // The sides of a USING have the same value, so either will do.
        let safest =
            members.reduce(|first, next| if first.fault.is_some() && next.fault.is_none() { next } else { first });
        safest.unwrap_or_else(|| self.unknown(build, "?", "has a column that could not be resolved"))
    }

    fn member_value(&self, build: Build, slot: &Slot, top: RelationId) -> Value {
        let (plan, column) = (build.plan, build.plan.column(slot.column));
        let unknown = |reason| self.unknown(build, slot.name.as_ref().unwrap_or(&column.name.text), reason);
        let hops = slot.anchor(plan).and_then(|anchor| self.hops(build.statement, anchor, top));
        let own = match (&column.definition, &hops) {
            (Definition::Set(..), _) => return self.remembered(build, slot, || self.set_value(build, slot)),
            (Definition::Computed { .. }, _) if slot.name.is_some() => {
                return unknown("computes columns behind a star");
            }
            // A FULL JOIN's key, or a field, is computed where it is used.
            (Definition::Computed { .. }, None) => {
                return self.evaluated(build, slot, Place { rows: top, projection: None, home: None });
            }
            (Definition::Computed { .. }, Some(_)) => self.output_value(build, slot),
            (Definition::Stored { .. }, Some(_)) => match slot.stored(plan) {
                Some(stored) => self.read_value(&stored.table, Some(&stored.column)),
                None => unknown("reads files, a variable or a whole row"),
            },
            (Definition::Copy { via, reuse, .. }, Some(_)) => {
                self.remembered(build, slot, || self.value(build, &slot.at(*via), plan.relation(*reuse).inputs[0]))
            }
            (Definition::Guess(..) | Definition::Merged(_), _) => {
                unknown("has a name that could be of several columns")
            }
            _ => unknown("has a column that could not be resolved"),
        };
        self.lifted(build, own, &hops.unwrap_or_default(), None)
    }

    fn remembered(&self, build: Build, slot: &Slot, work_out: impl FnOnce() -> Value) -> Value {
        let key = (build.statement, slot.clone(), self.is_in_aggregate.get());
        let known = self.computed.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = with_stack(work_out);
            self.computed.borrow_mut().insert(key, value.clone());
            value
        })
    }

    fn unknown(&self, build: Build, text: &str, reason: &str) -> Value {
        let expression = Some(Expression::leaf(Leaf::Opaque(text.into())));
        Value { expression, level: Level::Row, fault: Some(Fault::new("M2", build.table, reason)), ..Value::default() }
    }

    /// It is always unsafe, but its arms' formulas are still shown.
    fn set_value(&self, build: Build, slot: &Slot) -> Value {
        let Definition::Set(operator, arms) = &build.plan.column(slot.column).definition else {
            return Value::default();
        };
        let arm = |id| {
            let slot = slot.at(id);
            Operands::Ref(self.value(build, &slot, slot.anchor(build.plan).unwrap_or(build.write.rows)))
        };
        let name = set_name(crate::derive::of_set(*operator).kind, operator.all);
        let (rule, reason) = match (operator.kind, operator.all) {
            (SetKind::Union, true) => ("M2", "combines the branches of a UNION ALL"),
            _ => ("R1", "has a UNION, INTERSECT or EXCEPT that removes rows"),
        };
        let value = self.combined(build, &Operands::call(name, arms.iter().copied().map(arm).collect()));
        Value { fault: Some(Fault::new(rule, build.table, reason)), ..value }
    }

    /// What a SELECT computes, as that SELECT gives it.
    fn output_value(&self, build: Build, slot: &Slot) -> Value {
        let plan = build.plan;
        let Some(projection) = slot.anchor(plan) else { return Value::default() };
        let input = |id: &RelationId| plan.relation(*id).inputs.first().copied();
        let mut beneath = std::iter::successors(input(&projection), input);
        let grouping = beneath
            .find(|id| !matches!(plan.relation(*id).operator, Operator::Filter(_)))
            .filter(|id| matches!(plan.relation(*id).operator, Operator::Aggregate(_)));
        let rows = input(&grouping.unwrap_or(projection)).unwrap_or(projection);
        let mut value = self.evaluated(build, slot, Place { rows, projection: Some(projection), home: None });
        // Once selected, a constant marks the rows that have it, as `1 AS found` does beneath an outer join.
        if value.level == Level::Constant {
            value.absorb(&self.first_table_rows(build, rows));
            if value.uses.iter().any(|own| own.is_padded) {
                value = value.with_fault(|| padding_fault(build));
            }
        }
        let value = self.placed(value, build, || {
            plan.outputs.iter().find(|output| output.column == slot.column).map(|output| output.span)
        });
        let own_grouping = grouping.filter(|_| value.level == Level::Aggregate && self.aggregates_here(build, slot));
        self.lifted(build, value, &self.hops(build.statement, rows, projection).unwrap_or_default(), own_grouping)
    }

    /// Whether the column's aggregates are those of its own SELECT, and not of one beneath.
    fn aggregates_here(&self, build: Build, slot: &Slot) -> bool {
        let (mut pending, mut seen) = (vec![slot.column], rustc_hash::FxHashSet::default());
        let mut is_all_own = true;
        while let Some(id) = pending.pop() {
            match &build.plan.column(id).definition {
                _ if !seen.insert(id) => {}
                Definition::Computed { expr, .. } if build.plan.column(id).projection == slot.anchor(build.plan) => {
                    outside_aggregates(expr, &mut pending)
                }
                _ => is_all_own = false,
            }
        }
        is_all_own
    }

    fn evaluated(&self, build: Build, slot: &Slot, place: Place) -> Value {
        let Definition::Computed { expr, .. } = &build.plan.column(slot.column).definition else {
            return self.value(build, slot, place.rows);
        };
        let semantics = self.plans.statements[build.statement].semantics.as_ref();
        let home = semantics.and_then(|semantics| semantics.homes.get(&build.plan.column(slot.column).name.text));
        let place = Place { home: home.or(place.home), ..place };
        let work_out = || self.combined(build, &self.operands(build, expr, place));
        if place.projection.is_some() { self.remembered(build, slot, work_out) } else { with_stack(work_out) }
    }

    /// The expression with each column, and each call of an aggregate, as a value.
    fn operands(&self, build: Build, expr: &Expr, place: Place) -> Operands {
        match expr {
            Expr::Ref(Input::Column(id, _)) => {
                let (slot, column) = (Slot::from(*id), build.plan.column(*id));
                let is_alias = column.projection == place.projection && place.projection.is_some();
                Operands::Ref(if is_alias {
                    self.evaluated(build, &slot, place)
                } else {
                    self.value(build, &slot, place.rows)
                })
            }
            Expr::Ref(Input::Subquery(..)) => Operands::Ref(self.unknown(
                build,
                &crate::derive::print(build.plan, expr),
                "computes it with a subquery",
            )),
            _ => {
                let was_in_aggregate = self.is_in_aggregate.get();
                self.is_in_aggregate.set(was_in_aggregate || (self.over == Over::Models && expr.is_grouping_call()));
                let operands = match expr.map_children(&mut |child| with_stack(|| self.operands(build, child, place))) {
                    windowed if windowed.is_windowed_call() => {
                        let fault = Some(Fault::new("M2", build.table, "computes it with a window function"));
                        Operands::Ref(Value { fault, ..self.combined(build, &windowed) })
                    }
                    Operands::Call(call) if call.is_aggregate => Operands::Ref(self.aggregate(build, call, place)),
                    node => node,
                };
                self.is_in_aggregate.set(was_in_aggregate);
                operands
            }
        }
    }

    fn aggregate(&self, build: Build, mut call: Box<Call<Value>>, place: Place) -> Value {
        let nulls = call.function.nulls;
        let varies = |part: &Operands| matches!(part, Operands::Ref(value) if value.level != Level::Constant);
        let mut rows = None;
        if !call.arguments.iter().any(|argument| argument.any(&varies)) {
            let counted = rows.insert(match place.home {
                Some(Some(table)) => self.read_value(table, None),
                Some(None) => self.unknown(build, "*", "counts the rows of a query"),
                None => self.first_table_rows(build, place.rows),
            });
            let counts_all = |argument: &Operands| {
                matches!(argument, Operands::Word(WordKind::AllRows, _) | Operands::Literal(LiteralKind::Integer, _))
            };
            if call.function.meaning == Meaning::CountRows
                && call.has_plain_arguments()
                && call.arguments.iter().all(counts_all)
            {
                call.arguments = vec![Operands::Ref(counted.clone())];
            }
        }
        let counts_padding = |padded: &Use| {
            let is_null = |value: &Value| {
                value.uses.contains(padded) && !value.expression.as_ref().is_some_and(Expression::is_rows)
            };
            let skips_nulls = matches!(nulls, Nulls::Skipped | Nulls::Uncounted) && call.inner_clauses.is_empty();
            !(skips_nulls && matches!(&call.arguments[..], [only] if vanishes(only, &is_null)))
        };
        let mut value = self.gathered(build, &Operands::Call(call.clone()));
        rows.iter().for_each(|rows| value.absorb(rows));
        if value.level == Level::Aggregate {
            value.fault = Some(Fault::new("M2", build.table, "aggregates an aggregate"));
        } else if value.uses.iter().any(|own| own.is_padded && counts_padding(own)) {
            value = value.with_fault(|| padding_fault(build));
        }
        value.uses.iter_mut().for_each(|own| own.is_padded = false);
        let of_no_rows = match nulls {
            Nulls::Uncounted => Empty::Zero,
            Nulls::Skipped if self.plans.statements[build.statement].dialect.rules().values.pads_with_nulls => {
                Empty::Null
            }
            _ => Empty::Other,
        };
        Value { level: Level::Aggregate, of_no_rows, ..value }
    }

    /// The formula, and all that its operands read.
    fn gathered(&self, build: Build, expr: &Operands) -> Value {
        let mut value = Value::default();
        expr.for_each_reference(&mut |operand| value.absorb(operand));
        let dialect = self.plans.statements[build.statement].dialect;
        value.expression = Expression::new(expr, dialect, &|operand| operand.expression.clone());
        match value.table_read_twice().map(|table| colline_graph::last_part(table).to_owned()) {
            Some(table) => {
                value.with_fault(|| Fault::new("R4", build.table, format!("combines different rows of {table}")))
            }
            None => value,
        }
    }

    /// The value of an expression that has no aggregate of its own.
    fn combined(&self, build: Build, expr: &Operands) -> Value {
        if let Some(only) = expr.as_reference() {
            return only.clone();
        }
        let mut value = self.gathered(build, expr);
        let has = |test: &dyn Fn(&Value) -> bool| expr.any(&|part| matches!(part, Operands::Ref(own) if test(own)));
        if value.level == Level::Aggregate && has(&|operand| operand.level == Level::Row) {
            return value.with_fault(|| Fault::new("M2", build.table, "mixes an aggregate with the value of one row"));
        }
        let spreads = |padded: &Use| vanishes(expr, &|operand: &Value| operand.uses.contains(padded));
        let mut counts_padding = value.uses.iter().any(|own| own.is_padded && !spreads(own));
        if has(&|operand| operand.misses_groups) && or_zero(expr).is_none_or(|only| only.of_no_rows != Empty::Zero) {
            // It must stay NULL, and not hide the value of an operand that has rows in that group.
            value.misses_groups = true;
            counts_padding |= !vanishes(expr, &|operand: &Value| operand.misses_groups) || value.uses.len() > 1;
        }
        value.of_no_rows = of_no_rows(expr, &|operand: &Value| operand.of_no_rows);
        if counts_padding { value.with_fault(|| padding_fault(build)) } else { value }
    }
}

fn padding_fault(build: Build) -> Fault {
    Fault::new("R8", build.table, "gives a value to the rows that an outer join adds")
}

fn outside_aggregates(expr: &Expr, columns: &mut Vec<crate::plan::ColumnId>) {
    match expr {
        Expr::Ref(Input::Column(id, _)) => columns.push(*id),
        _ if expr.is_grouping_call() => {}
        _ => expr.for_each_child(&mut |child| with_stack(|| outside_aggregates(child, columns))),
    }
}
