//! Digests of how a statement is put together.
//!
//! Formulas and clauses list a statement's parts. They do not say which arm of a union a filter is in, which side of a
//! self join a column is from, or what a window sees. These digests do, and CTEs, aliases and the order of filters
//! still leave them unchanged.

use std::cell::{Cell, RefCell};

use colline_graph::{Digest, Digests, Text, marker};
use rustc_hash::FxHashMap;

use super::digest::Digester;
use super::print::join_words;
use super::reach::deciding_columns;
use crate::functions::InSelect;
use crate::limits::with_stack;
use crate::plan::{ColumnId, Dataset, Definition, Expr, Input, Mode, Operator, Plan, RelationId};
use crate::syntax::JoinKind;

/// What a relation's rows are.
#[derive(Clone, Copy)]
struct Rows {
    unfiltered: Digest,
    /// The filters that may be applied last, in any order.
    filters: Digest,
    /// It counts only once a LIMIT chooses by it.
    order: Digest,
}

/// A column's value.
#[derive(Clone, Copy)]
struct Value {
    digest: Digest,
    /// It depends on its place in the statement, so its formula does not say all of it.
    is_placed: bool,
}

struct Arranger<'p> {
    plan: &'p Plan,
    rows: Vec<Cell<Option<Rows>>>,
    values: Vec<Cell<Option<Value>>>,
    /// For a scan or a use of a CTE, how many others of the same table or CTE were met before it.
    repeats: Vec<Cell<usize>>,
    met: RefCell<FxHashMap<Repeated<'p>, usize>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Repeated<'p> {
    Scan(&'p Dataset),
    Cte(RelationId),
}

/// There are none for a statement that writes nothing, or that only loads rows.
pub(super) fn digests(plan: &Plan) -> Option<Digests> {
    let reads_any = plan.relations.iter().any(|relation| matches!(relation.operator, Operator::Scan(_)));
    let is_code = |mode: Mode| mode != Mode::Standing && (reads_any || mode == Mode::Replace);
    if !plan.writes.iter().any(|write| is_code(write.mode)) {
        return None;
    }
    let arranger = Arranger {
        plan,
        rows: vec![Cell::new(None); plan.relations.len()],
        values: vec![Cell::new(None); plan.columns.len()],
        repeats: vec![Cell::new(0); plan.relations.len()],
        met: RefCell::default(),
    };
    let writes = || plan.writes.iter().filter(|write| is_code(write.mode));
    let mut rows = plan.actions.iter().fold(Digest::EMPTY, |digest, action| digest.with_text(&action.words));
    for write in writes() {
        rows = rows.with_digest(arranger.rows(write.rows).whole());
    }
    for generator in expressions(plan).filter(|expr| expr.any(&makes_rows)) {
        rows = rows.beside(arranger.expression(generator).digest);
    }
    let mut columns = Vec::new();
    if arranger.may_place_values() {
        for (name, id) in writes().flat_map(|write| &write.columns) {
            let mut value = arranger.value(*id);
            for (arm, _) in plan.actions.iter().enumerate().filter(|(_, action)| action.assigned.contains(name)) {
                value = Value { digest: value.digest.with_count(arm), is_placed: true };
            }
            if value.is_placed {
                columns.push((name.clone(), value.digest));
            }
        }
    }
    Some(Digests::new(rows, columns))
}

/// Whether values make its rows, as in `FROM t, UNNEST(t.items)`, `SELECT explode(items)` and `FROM (VALUES …)`.
pub(super) fn expands(plan: &Plan) -> bool {
    let is_made_of_values = |operator: &Operator| matches!(operator, Operator::Expand(_) | Operator::Recursion);
    let is_listed = |part: &Expr| part.as_call().is_some_and(|call| call.name == "VALUES");
    plan.relations.iter().any(|relation| is_made_of_values(&relation.operator))
        || expressions(plan).any(|expr| is_listed(expr) || expr.any(&makes_rows))
}

fn makes_rows(part: &Expr) -> bool {
    part.as_call().is_some_and(|call| call.function.in_select != InSelect::OneValue)
}

/// The words of all that a statement does to tables that are already there.
pub(super) fn action(plan: &Plan) -> Option<Text> {
    let words: Vec<&str> = plan.actions.iter().map(|action| action.words.as_str()).collect();
    if words.is_empty() { None } else { Some(words.join(" ").into()) }
}

fn expressions(plan: &Plan) -> impl Iterator<Item = &Expr> {
    plan.columns.iter().filter_map(|column| match &column.definition {
        Definition::Computed { expr, .. } => Some(expr),
        _ => None,
    })
}

fn word(text: &str) -> Digest {
    Digest::EMPTY.with_text(text)
}

fn is_subquery(part: &Expr) -> bool {
    matches!(part, Expr::Ref(Input::Subquery(..)))
}

impl Rows {
    fn of(unfiltered: Digest) -> Self {
        Self { unfiltered, filters: Digest::EMPTY, order: Digest::EMPTY }
    }

    fn whole(self) -> Digest {
        self.unfiltered.with_digest(self.filters)
    }
}

impl<'p> Arranger<'p> {
    /// Most statements have no value that depends on its place, and are spared a second digest of each column.
    fn may_place_values(&self) -> bool {
        let plan = self.plan;
        let count = |test: fn(&Operator) -> bool| plan.relations.iter().filter(|it| test(&it.operator)).count();
        self.repeats.iter().any(|repeats| repeats.get() > 0)
            || count(|operator| matches!(operator, Operator::Set)) > 0
            || count(|operator| matches!(operator, Operator::Aggregate(_))) > 1
            || expressions(plan).any(|expr| expr.any(&|part| part.is_windowed_call() || is_subquery(part)))
    }

    fn rows(&self, id: RelationId) -> Rows {
        let known = &self.rows[id.index()];
        if let Some(rows) = known.get() {
            return rows;
        }
        // A QUALIFY needs the window that needs these rows, and gets this in their place.
        known.set(Some(Rows::of(word("these rows"))));
        let rows = with_stack(|| self.own_rows(id));
        known.set(Some(rows));
        rows
    }

    fn own_rows(&self, id: RelationId) -> Rows {
        let relation = self.plan.relation(id);
        let inputs: Vec<Rows> = relation.inputs.iter().map(|input| self.rows(*input)).collect();
        let first = inputs.first().copied().unwrap_or(Rows::of(Digest::EMPTY));
        let operands = || relation.operator.expressions().map(|expr| self.expression(expr).digest);
        let in_order = || operands().fold(Digest::EMPTY, Digest::with_digest);
        let in_any_order = || operands().fold(Digest::EMPTY, Digest::beside);
        let over_inputs = |name: &str| {
            let compared = deciding_columns(self.plan, id).map(|column| self.value(column).digest);
            let digest = inputs.iter().fold(word(name), |digest, input| digest.with_digest(input.whole()));
            digest.with_digest(compared.fold(Digest::EMPTY, Digest::beside))
        };
        match &relation.operator {
            Operator::Scan(scan) => {
                self.note_repeat(id, Repeated::Scan(&scan.dataset));
                Rows::of(self.dataset(&scan.dataset))
            }
            Operator::Reuse => {
                self.note_repeat(id, Repeated::Cte(relation.inputs.first().copied().unwrap_or(id)));
                first
            }
            Operator::Project => first,
            Operator::Filter(condition) if !condition.any(&Expr::is_windowed_call) => {
                Rows { filters: first.filters.beside(in_order()), ..first }
            }
            Operator::Filter(_) => Rows::of(over_inputs("QUALIFY").with_digest(in_order())),
            Operator::Join(kind, _) => join(*kind, &inputs, in_any_order()),
            Operator::Sort(_) => {
                let picks_rows = relation.inputs.iter().any(
                    |input| matches!(&self.plan.relation(*input).operator, Operator::Distinct(keys) if !keys.is_empty()),
                );
                let rows = if picks_rows { Rows::of(first.whole().with_digest(in_order())) } else { first };
                Rows { order: in_order(), ..rows }
            }
            Operator::Limit(_) => Rows::of(over_inputs("LIMIT").with_digest(first.order).with_digest(in_order())),
            Operator::Aggregate(_) => {
                let forms = self.plan.grouping_forms.iter().filter(|(grouping, _)| *grouping == id);
                let digest = over_inputs("GROUP BY").with_digest(in_any_order());
                Rows::of(forms.fold(digest, |digest, (_, form)| digest.with_text(form)))
            }
            Operator::Distinct(keys) if keys.is_empty() => Rows::of(over_inputs("DISTINCT")),
            Operator::Distinct(_) => {
                Rows::of(over_inputs("DISTINCT ON").with_digest(first.order).with_digest(in_any_order()))
            }
            Operator::Set => Rows::of(over_inputs("set")),
            Operator::Values => Rows::of(over_inputs("VALUES")),
            Operator::Expand(_) => Rows::of(over_inputs("expand").with_digest(in_order())),
            Operator::Pivot(..) => Rows::of(over_inputs("PIVOT").with_digest(in_order())),
            Operator::Unpivot => Rows::of(over_inputs("UNPIVOT")),
            Operator::Routine(..) | Operator::Recursion | Operator::Opaque => Rows::of(over_inputs("other")),
        }
    }

    fn note_repeat(&self, id: RelationId, what: Repeated<'p>) {
        let mut met = self.met.borrow_mut();
        let count = met.entry(what).or_default();
        self.repeats[id.index()].set(*count);
        *count += 1;
    }

    /// Edges tell files apart, and a variable's name does not matter.
    fn dataset(&self, dataset: &Dataset) -> Digest {
        match dataset {
            Dataset::Table(_, node) => word(node),
            Dataset::Files(_) | Dataset::Variable(_) | Dataset::Result(_) => word(marker::RESULT),
        }
    }

    /// A value of the use of a table or a CTE that `relation` is.
    fn in_use(&self, mut value: Value, relation: RelationId, what: &Repeated) -> Value {
        self.rows(relation);
        let repeats = self.repeats[relation.index()].get();
        if repeats > 0 {
            value.digest = value.digest.with_count(repeats);
        }
        value.is_placed |= self.met.borrow().get(what).is_some_and(|count| *count > 1);
        value
    }

    fn value(&self, id: ColumnId) -> Value {
        let known = &self.values[id.index()];
        if let Some(value) = known.get() {
            return value;
        }
        known.set(Some(Value { digest: word("this value"), is_placed: false }));
        let value = with_stack(|| self.own_value(id));
        known.set(Some(value));
        value
    }

    fn own_value(&self, id: ColumnId) -> Value {
        let column = self.plan.column(id);
        let all_of = |ids: &[ColumnId], is_placed: bool| {
            let mut all = Value { digest: Digest::EMPTY, is_placed };
            for value in ids.iter().map(|id| self.value(*id)) {
                all.digest = all.digest.with_digest(value.digest);
                all.is_placed |= value.is_placed;
            }
            all
        };
        match &column.definition {
            Definition::Stored { scan, name, .. } if let Some(scanned) = self.plan.scan(*scan) => {
                let value = Value { digest: self.dataset(&scanned.dataset).with_text(name), is_placed: false };
                self.in_use(value, *scan, &Repeated::Scan(&scanned.dataset))
            }
            Definition::Copy { via, reuse, .. } => {
                let cte = self.plan.relation(*reuse).inputs.first().copied().unwrap_or(*reuse);
                self.in_use(self.value(*via), *reuse, &Repeated::Cte(cte))
            }
            Definition::Computed { expr, aggregate } => {
                let mut value = self.expression(expr);
                let window = column.projection.filter(|_| expr.any(&Expr::is_windowed_call));
                for seen in aggregate.iter().chain(&window) {
                    value = Value { digest: value.digest.with_digest(self.rows(*seen).whole()), is_placed: true };
                }
                value
            }
            Definition::Except(only, _) => self.value(*only),
            Definition::Merged(ids) | Definition::Guess(_, ids) if ids.len() == 1 => self.value(ids[0]),
            Definition::Merged(ids) | Definition::Guess(_, ids) => all_of(ids, false),
            Definition::Set(_, ids) => all_of(ids, true),
            Definition::Stored { .. } | Definition::Recursive(_) | Definition::Unknown => {
                Value { digest: word("?"), is_placed: false }
            }
        }
    }

    fn expression(&self, expr: &Expr) -> Value {
        let mut subqueries = Vec::new();
        let mut is_placed = false;
        expr.for_each_reference(&mut |input| match input {
            Input::Column(id, _) => is_placed |= self.value(*id).is_placed,
            Input::Subquery(rows, _) => subqueries.push(self.rows(*rows).whole()),
        });
        let digest = Digester::digest(self.plan, expr, &|id| self.value(id).digest);
        Value {
            is_placed: is_placed || !subqueries.is_empty(),
            digest: subqueries.into_iter().fold(digest, Digest::with_digest),
        }
    }
}

/// A filter on a side whose rows the join never pads with NULL may as well come after the join.
fn join(kind: JoinKind, sides: &[Rows], conditions: Digest) -> Rows {
    let mut rows = Rows::of(word(join_words(kind)).with_digest(conditions));
    let mut unordered = Digest::EMPTY;
    for (position, side) in sides.iter().enumerate() {
        match kind {
            JoinKind::Inner | JoinKind::Cross => {
                unordered = unordered.beside(side.unfiltered);
                rows.filters = rows.filters.beside(side.filters);
            }
            JoinKind::Left | JoinKind::LeftSemi | JoinKind::LeftAnti if position == 0 => {
                rows.unfiltered = rows.unfiltered.with_digest(side.unfiltered);
                rows.filters = side.filters;
            }
            _ => rows.unfiltered = rows.unfiltered.with_digest(side.whole()),
        }
    }
    Rows { unfiltered: rows.unfiltered.with_digest(unordered), ..rows }
}
