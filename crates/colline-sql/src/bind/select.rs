//! Binds SELECT and its clauses.

use colline_graph::DiagnosticCode;

use super::row::{Row, Slot};
use super::scope::{Alias, Aliases, From, Scope};
use super::star::repeating_star;
use super::tail::{Claim, TailKind};
use super::{Binder, Bound};
use crate::expr::{Sorted, WordKind};
use crate::limits::MAX_ROW_WIDTH;
use crate::name::Name;
use crate::plan::{ColumnId, Definition, Expr, Input, Operator, Output, OutputForm, RelationId};
use crate::problem::{Offset, Problem};
use crate::span::Span;
use crate::syntax::{self, Clause, GroupBy, Path, Reference, Select, SelectItem};

/// A row with more tails than this has them as one.
const MAX_SEPARATE_TAILS: usize = 8;

impl Binder<'_> {
    pub(super) fn tables_of(&mut self, select: &Select, outer: &Scope) -> From {
        if !self.rules.aliases_in_joins {
            return self.tables(&select.from, outer);
        }
        let none = self.no_tables();
        self.tables(&select.from, &Scope { coming_items: &select.items, ..outer.inner(&none) })
    }

    /// `order_by` is bound here, since it sees the tables as well as the outputs.
    pub(super) fn select(&mut self, select: &Select, order_by: &Clause, from: &From, outer: &Scope) -> Bound {
        let scope = Scope { windows: &select.windows, ..outer.inner(from) };
        let (lateral, shadows) = (self.rules.lateral_aliases, self.rules.aliases_shadow_columns);
        let sees = |is_visible, wins: bool| {
            scope.sees.set(if wins || shadows {
                Aliases::BeforeColumns
            } else if is_visible {
                Aliases::AfterColumns
            } else {
                Aliases::Hidden
            })
        };
        let first_output = self.plan.columns.len();

        sees(lateral, false);
        let is_hierarchical = !select.hierarchy.is_empty();
        if is_hierarchical {
            let level = self.computed(Name::loose("level"), Expr::engine_value("LEVEL"));
            scope.aliases.borrow_mut().push(Alias { name: Name::loose("level"), column: level, hides_column: false });
            sees(true, false);
        }
        let mut row = self.in_clause("SELECT", |binder| binder.outputs(&select.items, &scope));
        if select.row_form == syntax::RowForm::Value {
            row = self.value_table(row);
        }

        self.exprs(&select.excluded, &scope);

        let mut relation = from.relation;
        if is_hierarchical {
            let conditions = self.in_clause("CONNECT BY", |binder| binder.exprs(&select.hierarchy.exprs, &scope));
            relation = self.plan.add_clause(
                Operator::Join(syntax::JoinKind::Inner, conditions),
                [relation],
                select.hierarchy.span,
            );
        }
        sees(self.rules.aliases_in_where, false);
        for condition in &select.filters {
            relation = self.filtered(relation, condition, &scope, "WHERE");
        }
        let has_later_clause = select.group_by.is_some() || select.having.is_some() || select.qualify.is_some();
        if from.sources.len() > 1 && (has_later_clause || !order_by.is_empty()) {
            scope.outputs.get_or_init(|| row.clone());
        }
        sees(true, self.rules.aliases_shadow_in_grouping);
        let ungrouped = relation;
        relation = self.grouped(relation, select.group_by.as_ref(), &row, first_output, &scope);
        // A semantic view lists metrics beside dimensions, and a window's MEASURES hold aggregates of their own.
        let is_checked = match &select.group_by {
            Some(group_by) => !group_by.all,
            None => !select.is_semantic_view && select.windows.is_empty(),
        };
        let grouping = relation;
        if let Some(condition) = &select.having {
            relation = self.having(relation, condition, select.group_by.as_ref(), &scope);
        }
        if let Some(condition) = &select.qualify {
            relation = self.filtered(relation, condition, &scope, "QUALIFY");
        }
        relation = self.plan.add_projection(relation, first_output);

        sees(true, true);
        if let Some(distinct) = &select.distinct {
            let keys =
                self.in_clause("DISTINCT ON", |binder| binder.keys(&distinct.exprs, distinct.span, &row, &scope));
            let compares_all = keys.is_empty();
            relation = self.plan.add_clause(Operator::Distinct(keys), [relation], distinct.span);
            if compares_all {
                self.note_deciding(relation, row.slots());
            }
        }
        relation = self.sorted(relation, order_by, &row, &scope);
        if grouping != ungrouped && is_checked {
            self.check_grouping([grouping, relation], &row, first_output, &scope);
        }
        if !select.top.is_empty() {
            let count = self.exprs(&select.top.exprs, outer);
            relation = self.plan.add_clause(Operator::Limit(count), [relation], select.top.span);
        }
        Bound { relation, row }
    }

    fn having(
        &mut self,
        input: RelationId,
        condition: &syntax::Condition,
        group_by: Option<&GroupBy>,
        scope: &Scope,
    ) -> RelationId {
        let sees = scope.sees.get();
        if self.rules.aliases_shadow_in_having {
            scope.sees.set(Aliases::BeforeColumns);
            for key in group_by.iter().flat_map(|group_by| &group_by.keys) {
                if let Some(Reference::Name(path)) = key.as_reference() {
                    scope.group_keys.borrow_mut().push(path.last().clone());
                }
            }
        }
        let relation = self.filtered(input, condition, scope, "HAVING");
        scope.sees.set(sees);
        scope.group_keys.take();
        relation
    }

    pub(super) fn outputs(&mut self, items: &[SelectItem], scope: &Scope) -> Row {
        let mut slots = Vec::with_capacity(items.len());
        let mut spans = Vec::with_capacity(items.len());
        // The slots of the items that were bound before their turn.
        let mut early = if self.rules.aliases_shadow_columns { vec![None; items.len()] } else { Vec::new() };
        scope.aliases.borrow_mut().reserve(items.iter().filter(|item| !item.aliases.is_empty()).count());
        self.plan.outputs.reserve(items.len());
        for (index, item) in items.iter().enumerate() {
            if self.rules.aliases_shadow_columns {
                self.bind_later_aliases(items, index, index, &mut early, scope);
            }
            let first_slot = slots.len();
            match early.get_mut(index).and_then(Option::take) {
                Some(bound) => slots.extend(bound),
                None => self.at(item.span(), |binder| binder.item_slots(item, scope, &mut slots)),
            }
            spans.resize(slots.len(), item.span());
            for slot in &slots[first_slot..] {
                if let Slot::Known(name, column) = slot {
                    self.note_output(*column, name, &item.expr, item.span(), items[0].at);
                }
            }
            if slots.len() > MAX_ROW_WIDTH {
                let detail =
                    format!("a row is limited to {MAX_ROW_WIDTH} columns, so only the first of each name is kept");
                self.problems.push(Problem::new(
                    DiagnosticCode::LimitExceeded,
                    "a very wide query",
                    detail,
                    item.span(),
                ));
                let mut seen = rustc_hash::FxHashSet::default();
                let is_kept = |(slot, _): &(Slot, Span)| match slot {
                    Slot::Known(name, _) => seen.len() < MAX_ROW_WIDTH && seen.insert(name.clone()),
                    Slot::Tail(_) => true,
                };
                (slots, spans) = slots.into_iter().zip(spans).filter(is_kept).unzip();
            }
        }
        self.with_few_tails(Row::from(slots).with_spans(spans))
    }

    fn item_slots(&mut self, item: &SelectItem, scope: &Scope, slots: &mut Vec<Slot>) {
        let repeating = if self.rules.columns_expression { repeating_star(&item.expr) } else { None };
        match (&item.expr, repeating) {
            (syntax::Expr::Ref(Reference::Star(star)), _) if item.aliases.is_empty() => {
                slots.extend(self.star(star, scope))
            }
            // Trino's `r.* AS (x, y)`.
            (syntax::Expr::Ref(Reference::Star(star)), None) if item.aliases.len() > 1 => {
                let row = self.star(star, scope).into();
                slots.extend(self.with_column_names(row, &item.aliases).into_slots());
            }
            (syntax::Expr::Ref(Reference::Star(star)), _) => self.repeated_outputs(item, star, scope, slots),
            (_, Some(star)) => self.repeated_outputs(item, star, scope, slots),
            (_, None) => self.output(item, scope, slots),
        }
    }

    /// Records that `written`, at `span` in the list that starts at `list`, gives this column.
    pub(super) fn note_output(
        &mut self,
        column: ColumnId,
        name: &Name,
        written: &syntax::Expr,
        span: Span,
        list: Offset,
    ) {
        let form = match written.as_reference() {
            Some(Reference::Name(_)) => OutputForm::Name,
            Some(Reference::Star(_)) => OutputForm::Star,
            _ => OutputForm::Expression,
        };
        self.plan.outputs.push(Output { column, name: name.text.clone(), form, span, list });
    }

    /// The row, with its tails as one in the place of the first if it has many.
    fn with_few_tails(&mut self, row: Row) -> Row {
        if row.tails().count() <= MAX_SEPARATE_TAILS {
            return row;
        }
        let mut all_tails = Some(self.add_tail(TailKind::Any(row.tails().collect()), Claim::Table));
        let mut slots = Vec::new();
        let mut spans = Vec::new();
        for (slot, span) in row.slots().iter().zip(row.spans()) {
            slots.extend(if let Slot::Tail(_) = slot { all_tails.take() } else { Some(slot.clone()) });
            spans.resize(slots.len(), *span);
        }
        Row::from(slots).with_spans(spans)
    }

    /// In ClickHouse an output can use the alias of one that comes after it, which is then bound first.
    fn bind_later_aliases(
        &mut self,
        items: &[SelectItem],
        user: usize,
        current: usize,
        early: &mut [Option<Vec<Slot>>],
        scope: &Scope,
    ) {
        let mut names = Vec::new();
        items[user].expr.for_each_reference(&mut |reference| {
            names.extend(if let Reference::Name(path) = reference { Some(&path.parts[0]) } else { None })
        });
        for (index, item) in items.iter().enumerate().skip(current + 1) {
            if early[index].is_none()
                && matches!(&item.aliases[..], [alias] if names.iter().any(|name| name.matches(alias)))
            {
                early[index] = Some(Vec::new());
                crate::limits::with_stack(|| self.bind_later_aliases(items, index, current, early, scope));
                self.output(item, scope, early[index].get_or_insert_default());
            }
        }
    }

    fn output(&mut self, item: &SelectItem, scope: &Scope, slots: &mut Vec<Slot>) {
        // `SELECT a AS b, b AS a` swaps two columns. It does not copy an alias.
        let sees = scope.sees.get();
        let is_swap = |path: &Path| {
            item.aliases.len() == 1
                && scope.alias(&path.parts[0]).is_some_and(|alias| self.plan.stored(alias.column).is_some())
        };
        if sees == Aliases::AfterColumns
            && !scope.from.row.is_closed()
            && matches!(item.expr.as_reference(), Some(Reference::Name(path)) if is_swap(path))
        {
            scope.sees.set(Aliases::Hidden);
        }
        let value = self.expr(&item.expr, scope);
        scope.sees.set(sees);
        self.check_single_value(&value);
        if let Some(generated) = self.generator_outputs(&value, &item.aliases) {
            return slots.extend(generated);
        }
        // A placeholder that is a whole output could be any columns. The parser has reported it.
        if item.aliases.is_empty()
            && matches!(&value, Expr::Word(WordKind::Placeholder, text) if text.starts_with("${") || text.starts_with("{{"))
        {
            return slots.push(self.unknown_tail());
        }
        let name = item.aliases.first().cloned().unwrap_or_else(|| self.default_name(&item.expr, &value, slots));
        let column = self.computed(name.clone(), value);
        let column = self.record_select_item(column, &name, item);
        if !item.aliases.is_empty() {
            let hides_column = item
                .expr
                .any(&|part| matches!(part, syntax::Expr::Ref(Reference::Name(path)) if path.last().matches(&name)));
            scope.aliases.borrow_mut().push(Alias { name: name.clone(), column, hides_column });
        }
        slots.push(Slot::Known(name, column));
    }

    /// `sum(COLUMNS('^kwh_(.*)')) AS "total_\1"` is one output for each column.
    fn repeated_outputs(&mut self, item: &SelectItem, star: &syntax::Star, scope: &Scope, slots: &mut Vec<Slot>) {
        let regex = self.star_regex(star);
        for slot in self.star(star, scope) {
            let column = self.slot_column(&slot);
            let outer = self.repeated_column.replace(column);
            let value =
                if item.expr.as_reference().is_some() { self.read(column) } else { self.expr(&item.expr, scope) };
            self.repeated_column = outer;
            slots.push(match (slot, item.aliases.first()) {
                (Slot::Known(own, _), alias) => {
                    let groups = regex.as_ref().and_then(|regex| regex.captures(&own.text));
                    let group = |index| {
                        groups
                            .as_ref()
                            .and_then(|groups| groups.get(index))
                            .filter(|_| index > 0)
                            .map_or(&*own.text, |found| found.as_str())
                    };
                    let fill = |alias: &Name| {
                        Name::exact((0..10).fold(alias.text.to_string(), |name, index| {
                            name.replace(&format!("\\{index}"), group(index))
                        }))
                    };
                    let name = alias.map_or_else(|| own.clone(), fill);
                    Slot::Known(name.clone(), self.computed(name, value))
                }
                (Slot::Tail(_), _) => {
                    let column = self.computed(Name::star(), value);
                    self.add_tail(TailKind::Every(column), Claim::Table)
                }
            });
        }
    }

    /// Adds the grouping, if there is one, and ties it to the aggregates among the columns from `first_output` on.
    fn grouped(
        &mut self,
        input: RelationId,
        group_by: Option<&GroupBy>,
        row: &Row,
        first_output: usize,
        scope: &Scope,
    ) -> RelationId {
        let is_aggregate = |column: &crate::plan::Column| match &column.definition {
            Definition::Computed { expr, aggregate: None } => expr.any(&Expr::is_grouping_call),
            _ => false,
        };
        let aggregates: Vec<usize> =
            (first_output..self.plan.columns.len()).filter(|index| is_aggregate(&self.plan.columns[*index])).collect();
        let span = group_by.map(|group_by| group_by.span);
        let keys = match group_by {
            None if aggregates.is_empty() => return input,
            None => Vec::new(),
            Some(GroupBy { all: true, span, .. }) => {
                let columns = self.columns_of(row.slots());
                columns
                    .into_iter()
                    .filter(|id| self.is_group_key(*id, first_output))
                    .map(|id| Expr::column(id, *span))
                    .collect()
            }
            Some(group_by) => {
                let keys = self.in_clause("GROUP BY", |binder| binder.keys(&group_by.keys, group_by.span, row, scope));
                self.check_row_clause(&keys, "GROUP BY", group_by.span, scope);
                self.check_grouped_positions(group_by, row, first_output, scope);
                keys
            }
        };
        // With no GROUP BY, the first aggregate's select item stands for the clause.
        let first_aggregate = || {
            self.plan.outputs.iter().rfind(|output| output.column.index() == aggregates[0]).map(|output| output.span)
        };
        let span = span.or_else(first_aggregate).unwrap_or(self.place);
        let relation = self.plan.add_clause(Operator::Aggregate(keys), [input], span);
        self.plan
            .grouping_forms
            .extend(group_by.iter().flat_map(|group_by| &group_by.forms).map(|form| (relation, form.clone())));
        for index in aggregates {
            if let Definition::Computed { aggregate, .. } = &mut self.plan.columns[index].definition {
                *aggregate = Some(relation);
            }
        }
        relation
    }

    /// Reports `SELECT a, SUM(b) … GROUP BY 1, 2`.
    fn check_grouped_positions(&mut self, group_by: &GroupBy, row: &Row, first_output: usize, scope: &Scope) {
        // Some engines take the number as a constant, and then run `SELECT SUM(b) … GROUP BY 1`.
        if !row.is_closed() || row.slots().len() < 2 {
            return;
        }
        let outputs = self.columns_of(row.slots());
        for position in group_by.keys.iter().filter_map(|key| key.as_integer()?.checked_sub(1)) {
            let Some(output) = outputs.get(position).filter(|output| output.index() >= first_output) else { continue };
            if let Definition::Computed { expr, .. } = &self.plan.column(*output).definition
                && expr.any(&|part| part.is_grouping_call() || part.is_windowed_call())
            {
                let key = expr.clone();
                self.check_row_clause(&[key], "GROUP BY", group_by.span, scope);
            }
        }
    }

    /// Whether an output holds no aggregate or window, of its own or through an alias.
    fn is_group_key(&self, output: ColumnId, first_output: usize) -> bool {
        let (mut pending, mut seen) = (vec![output], rustc_hash::FxHashSet::default());
        while let Some(id) = pending.pop() {
            match &self.plan.column(id).definition {
                _ if id.index() < first_output || !seen.insert(id) => {}
                Definition::Computed { expr, .. }
                    if expr.any(&|part| part.is_grouping_call() || part.is_windowed_call()) =>
                {
                    return false;
                }
                // A subquery's own aggregates do not make it one.
                Definition::Computed { expr, .. } => expr.for_each_reference(&mut |input| {
                    pending.extend(if let Input::Column(id, _) = input { Some(*id) } else { None })
                }),
                Definition::Guess(_, candidates) => pending.extend(candidates),
                _ => {}
            }
        }
        true
    }

    pub(super) fn sorted(&mut self, input: RelationId, order_by: &Clause, row: &Row, scope: &Scope) -> RelationId {
        if order_by.is_empty() {
            return input;
        }
        let keys = self.in_clause("ORDER BY", |binder| binder.keys(&order_by.exprs, order_by.span, row, scope));
        self.plan.add_clause(Operator::Sort(keys), [input], order_by.span)
    }

    /// Keys of grouping or sorting, where a number is an output's position and an output's name needs no qualifier.
    fn keys(&mut self, keys: &[syntax::Expr], clause: Span, row: &Row, scope: &Scope) -> Vec<Expr> {
        let mut bound = Vec::with_capacity(keys.len());
        for key in keys {
            let (value, order) = match key {
                syntax::Expr::Sorted(sorted) => (&sorted.value, Some(&sorted.order)),
                _ => (key, None),
            };
            let directed = |column, span| match order {
                Some(order) => {
                    Expr::Sorted(Box::new(Sorted { value: Expr::column(column, span), order: order.clone() }))
                }
                None => Expr::column(column, span),
            };
            if value.is_word(WordKind::AllOutputs) {
                bound.extend(self.columns_of(row.slots()).into_iter().map(|column| directed(column, clause)));
            } else if let Some(position @ 1..=MAX_ROW_WIDTH) = value.as_integer() {
                match self.by_position(row, position, false).get(position - 1) {
                    Some(column) => bound.push(directed(*column, clause)),
                    None => self.report_at(
                        DiagnosticCode::ColumnCount,
                        position.to_string(),
                        clause,
                        "the query has fewer outputs",
                    ),
                }
            } else if let Some(Reference::Name(path)) = value.as_reference()
                && let ([name], [output]) = (&path.parts[..], &row.find(path.last())[..])
                && (scope.sees.get() == Aliases::BeforeColumns || scope.alias(name).is_none())
            {
                self.note_naming(self.named_by_key(*output), name, path.span());
                bound.push(directed(*output, path.span()));
            } else {
                bound.push(self.expr(key, scope));
            }
        }
        bound
    }
}
