//! A statement's formulas, and the clauses that decide its rows, each with its digest.

use std::collections::BTreeMap;

use colline_graph::{Clause, ClauseKind, Digest, Formula, Part, Text, marker, set_name};
use rustc_hash::FxHashSet;

use super::digest::{Digester, binary, of_words};
use super::operation::of_set;
use super::print::{Printer, join_words, table_name};
use crate::plan::{ColumnId, Dataset, Definition, Expr, Mode, Operator, Plan, RelationId};
use crate::problem::Offset;
use crate::syntax::SetKind;

/// A step's number is its column's id until all the steps are known.
struct Speller<'p> {
    plan: &'p Plan,
    pending: Vec<ColumnId>,
    /// Those of the steps so far.
    digests: BTreeMap<ColumnId, Digest>,
}

/// `relations` are those that the writes depend on. With `spells_all`, a plain copy has a formula too.
pub(super) fn formulas_and_clauses(
    plan: &Plan,
    relations: &[RelationId],
    spells_all: bool,
) -> (Vec<Formula>, Vec<(Clause, Option<Offset>)>) {
    let mut speller = Speller { plan, pending: Vec::new(), digests: BTreeMap::new() };
    let reads_any = plan.relations.iter().any(|relation| matches!(relation.operator, Operator::Scan(_)));
    let mut outputs = Vec::new();
    // Rows that are only loaded are data, and have no formulas.
    for write in plan.writes.iter().filter(|write| reads_any || write.mode == Mode::Replace) {
        let Some(table) = node(&write.target) else { continue };
        for (name, id) in &write.columns {
            let is_wanted =
                if *name == marker::STAR { speller.is_computed(*id) } else { spells_all || !speller.is_copy(*id) };
            if is_wanted {
                outputs.push((*id, Formula::new(Some(table.clone()), name.clone(), speller.value(*id))));
            }
        }
    }
    let clauses: Vec<(RelationId, Clause)> =
        relations.iter().filter_map(|id| Some((*id, speller.clause(*id)?))).collect();
    let mut steps: BTreeMap<ColumnId, Formula> = BTreeMap::new();
    while let Some(id) = speller.pending.pop() {
        steps.entry(id).or_insert_with(|| Formula::new(None, plan.column(id).name.text.clone(), speller.value(id)));
    }

    // A column's inputs have lower ids than it has, so each step's digest is ready before it is needed.
    for (id, step) in &steps {
        let digest = speller.digest(*id, &step.parts);
        speller.digests.insert(*id, digest);
    }
    let step_ids: Vec<usize> = steps.keys().map(|id| id.index()).collect();
    let mut formulas = Vec::with_capacity(steps.len() + outputs.len());
    formulas.extend(steps.into_values());
    for (id, mut formula) in outputs {
        formula.digest = Some(speller.digest(id, &formula.parts));
        if let Definition::Computed { expr, .. } = &plan.column(speller.unwrapped(id)).definition {
            formula.data_type = expr.as_cast().map(|cast| cast.data_type.clone());
        }
        formulas.push(formula);
    }
    let mut placed_clauses = Vec::with_capacity(clauses.len());
    for (id, mut clause) in clauses {
        clause.digest = Some(speller.clause_digest(id));
        number_steps(&mut clause.parts, &step_ids);
        placed_clauses.push((clause, plan.relation(id).span.map(|span| span.start)));
    }
    formulas.iter_mut().for_each(|formula| number_steps(&mut formula.parts, &step_ids));
    (formulas, placed_clauses)
}

/// Puts each step's position in place of its column's id.
fn number_steps(parts: &mut [Part], step_ids: &[usize]) {
    for part in parts {
        if let Part::Step { step } = part {
            *step = step_ids.partition_point(|id| *id < *step as usize) as u32;
        }
    }
}

pub(super) fn node(dataset: &Dataset) -> Option<Text> {
    match dataset {
        Dataset::Table(_, node) | Dataset::Result(node) => Some(node.clone()),
        Dataset::Files(_) => Some(marker::FILE.into()),
        Dataset::Variable(_) => None,
    }
}

impl Speller<'_> {
    /// The column that this one is no more than a copy of.
    fn unwrapped(&self, mut id: ColumnId) -> ColumnId {
        loop {
            id = match &self.plan.column(id).definition {
                Definition::Copy { of, .. } | Definition::Except(of, _) => *of,
                Definition::Guess(_, only) | Definition::Merged(only) if only.len() == 1 => only[0],
                _ => return id,
            };
        }
    }

    fn stored(&self, id: ColumnId) -> Option<(&Dataset, &Text)> {
        let (scan, name) = self.plan.stored(self.unwrapped(id))?;
        Some((&self.plan.scan(scan)?.dataset, name))
    }

    fn is_computed(&self, id: ColumnId) -> bool {
        matches!(self.plan.column(self.unwrapped(id)).definition, Definition::Computed { .. })
    }

    /// Whether a column only copies stored ones, so that its edges say all of it.
    fn is_copy(&self, id: ColumnId) -> bool {
        match &self.plan.column(self.unwrapped(id)).definition {
            Definition::Stored { .. } | Definition::Unknown => true,
            // Edges have no order, and no repeats.
            Definition::Set(operator, arms) => {
                let sources: FxHashSet<_> = arms.iter().filter_map(|arm| self.stored(*arm)).collect();
                operator.kind == SetKind::Union && sources.len() == arms.len()
            }
            Definition::Merged(ids) | Definition::Guess(_, ids) => ids.iter().all(|id| self.stored(*id).is_some()),
            Definition::Computed { .. }
            | Definition::Copy { .. }
            | Definition::Except(..)
            | Definition::Recursive(_) => false,
        }
    }

    /// That of a column whose formula is `parts`.
    fn digest(&self, id: ColumnId, parts: &[Part]) -> Digest {
        match &self.plan.column(self.unwrapped(id)).definition {
            Definition::Computed { expr, .. } => self.expression_digest(expr),
            Definition::Set(_, ids) | Definition::Merged(ids) | Definition::Guess(_, ids) => {
                ids.iter().fold(of_words(parts), |digest, id| digest.with_digest(self.reference_digest(*id)))
            }
            _ => self.reference_digest(id),
        }
    }

    fn expression_digest(&self, expr: &Expr) -> Digest {
        Digester::digest(self.plan, expr, &|id| self.reference_digest(id))
    }

    /// A step counts as its whole formula, so moving an expression into a CTE changes no digest.
    fn reference_digest(&self, id: ColumnId) -> Digest {
        let id = self.unwrapped(id);
        let column = self.plan.column(id);
        match (self.stored(id), &column.definition) {
            (Some((Dataset::Table(_, table), name)), _) => Digest::EMPTY.with_text(table).with_text(name),
            (Some((Dataset::Files(_) | Dataset::Result(_), name)), _) => Digest::EMPTY.with_text("").with_text(name),
            (_, Definition::Unknown) => Digest::EMPTY.with_text("?"),
            _ => self
                .digests
                .get(&id)
                .copied()
                .unwrap_or_else(|| Digest::EMPTY.with_text("earlier").with_text(&column.name.text)),
        }
    }

    /// The order of a grouping's keys does not matter.
    fn clause_digest(&self, id: RelationId) -> Digest {
        let operator = &self.plan.relation(id).operator;
        let mut operands: Vec<Digest> = operator.expressions().map(|expr| self.expression_digest(expr)).collect();
        if matches!(operator, Operator::Aggregate(_)) {
            operands.sort_unstable();
        }
        let separator = if matches!(operator, Operator::Join(..)) { "AND" } else { "," };
        let mut digest = Digest::EMPTY.with_text(&self.heading(id).map(|(_, words, _)| words).unwrap_or_default());
        if let Some(operands) = operands.into_iter().reduce(|left, right| binary(left, separator, right)) {
            digest = digest.with_digest(operands);
        }
        self.grouping_forms(id).fold(digest, |digest, form| digest.with_text(form))
    }

    fn grouping_forms(&self, id: RelationId) -> impl Iterator<Item = &Text> {
        self.plan.grouping_forms.iter().filter(move |(grouping, _)| *grouping == id).map(|(_, form)| form)
    }

    fn value(&mut self, id: ColumnId) -> Vec<Part> {
        let (id, plan) = (self.unwrapped(id), self.plan);
        let (name, ids) = match &plan.column(id).definition {
            Definition::Computed { expr, .. } => return self.spelled(expr),
            Definition::Set(operator, arms) => (set_name(of_set(*operator).kind, operator.all), arms),
            Definition::Merged(ids) | Definition::Guess(_, ids) => ("ONE_OF", ids),
            _ => return vec![self.reference(id, 0)],
        };
        let arms: Vec<Part> = ids.iter().map(|id| self.reference(*id, 0)).collect();
        let separators =
            [Part::Text(format!("{name}(").into())].into_iter().chain(std::iter::repeat(Part::Text(", ".into())));
        separators.zip(arms).flat_map(<[Part; 2]>::from).chain([Part::Text(")".into())]).collect()
    }

    fn reference(&mut self, id: ColumnId, repeat: u32) -> Part {
        let id = self.unwrapped(id);
        let column = self.plan.column(id);
        match &column.definition {
            Definition::Stored { scan, name, .. } => match self.plan.scan(*scan).and_then(|scan| node(&scan.dataset)) {
                Some(table) => Part::Column { table, column: name.clone(), repeat },
                None => Part::Text(column.name.text.clone()),
            },
            Definition::Unknown => Part::Text("?".into()),
            Definition::Recursive(_) => Part::Text(format!("PREVIOUS({})", column.name.text).into()),
            _ => {
                self.pending.push(id);
                Part::Step { step: id.index() as u32 }
            }
        }
    }

    fn spelled(&mut self, expr: &Expr) -> Vec<Part> {
        let mut parts = Vec::new();
        self.spell("", expr, &mut parts);
        parts
    }

    fn spell(&mut self, before: &str, expr: &Expr, parts: &mut Vec<Part>) {
        push_text(before, parts);
        Printer::for_each_piece(self.plan, expr, &mut |text, column| {
            push_text(text, parts);
            match column.map(|(id, repeat)| self.reference(id, repeat)) {
                Some(Part::Text(text)) => push_text(&text, parts),
                other => parts.extend(other),
            }
        });
    }

    fn clause(&mut self, id: RelationId) -> Option<Clause> {
        let (kind, words, between) = self.heading(id)?;
        let mut parts = vec![Part::Text(words)];
        for (position, expr) in self.plan.relation(id).operator.expressions().enumerate() {
            self.spell(if position == 0 { " " } else { between }, expr, &mut parts);
        }
        for form in self.grouping_forms(id) {
            push_text(&format!(" WITH {form}"), &mut parts);
        }
        let mut clause = Clause::new(kind, parts);
        clause.keeps_first = matches!(&self.plan.relation(id).operator, Operator::Distinct(keys) if !keys.is_empty());
        Some(clause)
    }

    /// A clause's kind, its first words, and what stands between its expressions.
    fn heading(&self, id: RelationId) -> Option<(ClauseKind, Text, &'static str)> {
        let relation = self.plan.relation(id);
        Some(match &relation.operator {
            Operator::Filter(_) => (ClauseKind::Filter, "WHERE".into(), ""),
            Operator::Join(kind, conditions) => {
                let joined = relation.inputs.get(1).and_then(|right| self.joined(*right));
                let on = if conditions.is_empty() { "" } else { " ON" };
                (ClauseKind::Join, [join_words(*kind).trim(), &joined.unwrap_or_default(), on].concat().into(), " AND ")
            }
            Operator::Aggregate(keys) if !keys.is_empty() => (ClauseKind::GroupBy, "GROUP BY".into(), ", "),
            Operator::Distinct(keys) => {
                (ClauseKind::GroupBy, if keys.is_empty() { "DISTINCT" } else { "DISTINCT ON" }.into(), ", ")
            }
            Operator::Pivot(..) => (ClauseKind::GroupBy, "PIVOT BY".into(), ", "),
            Operator::Sort(_) => (ClauseKind::Sort, "ORDER BY".into(), ", "),
            Operator::Limit(counts) => {
                (ClauseKind::Limit, if counts.is_empty() { "SAMPLE" } else { "LIMIT" }.into(), ", ")
            }
            _ => return None,
        })
    }

    /// What is joined, by the table that it starts from. A CTE's name would make renaming it a change.
    fn joined(&self, id: RelationId) -> Option<String> {
        let inputs = std::iter::successors(Some(id), |id| self.plan.relation(*id).inputs.first().copied()).take(1_000);
        let keeps_rows =
            |id| matches!(self.plan.relation(id).operator, Operator::Scan(_) | Operator::Project | Operator::Reuse);
        let name = table_name(self.plan, inputs.clone().last()?)?;
        Some(if inputs.clone().all(keeps_rows) { format!(" {name}") } else { format!(" (SELECT ... FROM {name})") })
    }
}

fn push_text(text: &str, parts: &mut Vec<Part>) {
    match parts.last_mut() {
        _ if text.is_empty() => {}
        Some(Part::Text(last)) => *last = [last, text].concat().into(),
        _ => parts.push(Part::Text(text.into())),
    }
}
