//! How one job computes one column: by the job's formula if it has one, else as the edges say.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::tokens::{Kind, is_atom, is_enclosed, quoted, tokens, unquoted};
use super::{Clause, Formula, Part};
use crate::query::Index;
use crate::{Edge, Job, OperationKind, Text, marker};

/// What stands for a value that several places could give.
pub(super) const ONE_OF: &str = "ONE_OF";

/// One way in which a column is computed from stored columns.
#[derive(Clone, PartialEq)]
pub struct Definition<'g> {
    pub job: Option<&'g Job>,
    pub parts: Cow<'g, [Part]>,
    /// It is only the outermost step, since the document holds no more.
    pub is_partial: bool,
}

/// Finds definitions in one graph.
pub struct Definitions<'g> {
    pub index: Index<'g>,
    formulas: FxHashMap<(&'g str, &'g str), Vec<(&'g Job, &'g Formula)>>,
}

impl<'g> Definitions<'g> {
    pub fn new(lineage: &'g crate::Lineage) -> Self {
        let mut formulas: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (job, formula) in lineage.jobs.iter().flat_map(|job| job.formulas.iter().map(move |formula| (job, formula)))
        {
            if let Some(table) = &formula.table {
                formulas.entry((table.as_str(), formula.column.as_str())).or_default().push((job, formula));
            }
        }
        Self { index: Index::new(lineage), formulas }
    }

    pub(crate) fn stated(&self, table: &str, column: &str) -> Vec<(&'g Job, &'g Formula)> {
        self.formulas.get(&(table, column)).cloned().unwrap_or_default()
    }

    /// One for each job that writes the column. A source's column has none.
    pub fn of(&self, table: &str, column: &str) -> Vec<Definition<'g>> {
        let (stated, edges) = (self.stated(table, column), self.index.edges_into(table, column));
        let mut found: Vec<Definition> = stated
            .iter()
            .map(|(job, formula)| Definition { job: Some(job), parts: (&formula.parts).into(), is_partial: false })
            .collect();
        let writers = self.index.writers(table);
        let mut jobs: Vec<Option<&Job>> = Vec::new();
        for edge in edges {
            let named = writers.iter().copied().filter(|job| edge.jobs.contains(&job.name)).map(Some);
            let only =
                || writers.iter().copied().find(|job| job.inputs.contains(&edge.source)).or(writers.first().copied());
            jobs.extend(
                named.chain(edge.jobs.is_empty().then(only)).filter(|job| !jobs.contains(job)).collect::<Vec<_>>(),
            );
        }
        for job in jobs
            .into_iter()
            .filter(|job| stated.iter().all(|(own, _)| Some(own.name.as_str()) != job.map(|job| job.name.as_str())))
        {
            let is_own = |edge: &&&Edge| edge.jobs.is_empty() || job.is_none_or(|job| edge.jobs.contains(&job.name));
            let own: Vec<&Edge> = edges.iter().filter(is_own).copied().collect();
            found.push(Definition { job, ..Definition::of_edges(&own) });
        }
        found.dedup();
        found
    }
}

impl<'g> Definition<'g> {
    pub(crate) fn of_clause(job: &'g Job, clause: &'g Clause) -> Self {
        Self { job: Some(job), parts: (&clause.parts).into(), is_partial: false }
    }

    /// `edges` all go to one column.
    pub(crate) fn of_edges(edges: &[&Edge]) -> Self {
        let operations = || edges.iter().flat_map(|edge| &edge.derivations).map(|derivation| &derivation.operations);
        // Where jobs share an edge, the one that computes has a formula, so this one copies.
        let is_copy = |edge: &&Edge| {
            edge.is_identity() || (edge.jobs.len() > 1 && edge.derivations.iter().any(|own| own.operations.is_empty()))
        };
        let sources = || edges.iter().map(|edge| Part::column(&edge.source, &edge.source_column));
        let expression = edges.iter().find_map(|edge| edge.expression.as_ref());
        let (parts, is_partial) = match (edges.iter().all(is_copy), expression) {
            (true, _) => {
                let set = operations().flatten().next().map(|operation| set_name(operation.kind, operation.all));
                (called(set.unwrap_or(ONE_OF), sources().collect()), false)
            }
            (false, Some(expression)) => {
                let parts = resolved(expression, edges);
                let names = |source: Part| parts.contains(&source);
                let is_partial = operations().any(|own| own.len() > 1) || !sources().all(names);
                (parts, is_partial)
            }
            (false, None) => {
                ([vec![Part::text("?(")], separated(sources().collect()), vec![Part::text(")")]].concat(), true)
            }
        };
        Self { job: None, parts: parts.into(), is_partial }
    }

    pub(super) fn step(&self, step: u32) -> Option<&'g Formula> {
        self.job?.formulas.get(step as usize)
    }

    /// The steps that it needs, in order. A step may only use earlier ones, whatever a document says.
    pub(super) fn steps(&self) -> Vec<(u32, &'g Formula)> {
        let used = |parts: &[Part], before: u32| {
            parts
                .iter()
                .filter_map(|part| {
                    if let Part::Step { step } = part { Some(*step).filter(|step| *step < before) } else { None }
                })
                .collect::<Vec<_>>()
        };
        let (mut found, mut pending) = (std::collections::BTreeMap::new(), used(&self.parts, u32::MAX));
        while let Some(step) = pending.pop() {
            if let Some(formula) = self.step(step).filter(|formula| found.insert(step, *formula).is_none()) {
                pending.extend(used(&formula.parts, step));
            }
        }
        found.into_iter().collect()
    }

    /// The stored columns that it reads.
    pub fn columns(&self) -> Vec<(Text, Text)> {
        let steps = self.steps();
        let parts = self.parts.iter().chain(steps.iter().flat_map(|(_, formula)| &formula.parts));
        parts
            .filter_map(|part| {
                if let Part::Column { table, column, .. } = part { Some((table.clone(), column.clone())) } else { None }
            })
            .collect()
    }

    /// Its SQL with its steps written in. A step that is very long is written once, after the rest, and used by number.
    pub fn text(&self, table_name: &dyn Fn(&Text) -> String) -> String {
        const LONGEST_REPEATED: usize = 2_000;
        let (mut texts, mut long) = (FxHashMap::<u32, String>::default(), Vec::new());
        let print = |parts: &[Part], texts: &FxHashMap<u32, String>| {
            joined(parts, |part| match part {
                Part::Column { table, column, repeat } => column_text(&table_name(table), column, *repeat),
                Part::Step { step } => texts.get(step).cloned().unwrap_or("?".into()),
                Part::Text(text) => text.to_string(),
            })
        };
        for (step, formula) in self.steps() {
            let mut text = print(&formula.parts, &texts);
            if text.len() > LONGEST_REPEATED {
                let name = format!("step_{}", long.len() + 1);
                long.push(format!("; {name} = {}", std::mem::replace(&mut text, name.clone())));
            }
            texts.insert(step, text);
        }
        print(&self.parts, &texts) + &long.concat()
    }
}

pub(super) fn column_text(table: &str, column: &str, repeat: u32) -> String {
    let suffix = if repeat > 0 { format!("_{}", repeat.saturating_add(1)) } else { String::new() };
    format!("{table}{suffix}.{}", quoted(column))
}

/// The parts' SQL, with brackets around each value that needs them.
pub(super) fn joined(parts: &[Part], mut value: impl FnMut(&Part) -> String) -> String {
    let mut out = String::new();
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Text(text) => out.push_str(text),
            _ => {
                let text = value(part);
                if is_enclosed(&out, Part::text_at(parts, at + 1)) || is_atom(&text) {
                    out.push_str(&text)
                } else {
                    out.extend(["(", &text, ")"])
                }
            }
        }
    }
    out
}

/// How a formula writes the arms of a set operation: as the arguments of a call.
pub fn set_name(kind: OperationKind, all: bool) -> &'static str {
    match (kind, all) {
        (OperationKind::Union, false) => "UNION",
        (OperationKind::Union, true) => "UNION_ALL",
        (OperationKind::Intersect, false) => "INTERSECT",
        (OperationKind::Intersect, true) => "INTERSECT_ALL",
        (OperationKind::Except, false) => "EXCEPT",
        (OperationKind::Except, true) => "EXCEPT_ALL",
        _ => ONE_OF,
    }
}

fn separated(values: Vec<Part>) -> Vec<Part> {
    values.into_iter().flat_map(|value| [Part::text(", "), value]).skip(1).collect()
}

pub(super) fn called(name: &str, values: Vec<Part>) -> Vec<Part> {
    if values.len() == 1 && name == ONE_OF {
        values
    } else {
        [vec![Part::text(format!("{name}("))], separated(values), vec![Part::text(")")]].concat()
    }
}

/// Finds the edges' source columns in their expression. colline writes a formula wherever this could go wrong.
fn resolved(expression: &str, edges: &[&Edge]) -> Vec<Part> {
    let all: Vec<(Kind, &str)> = tokens(expression).collect();
    let mut by_column: FxHashMap<String, Vec<&Edge>> = FxHashMap::default();
    edges.iter().for_each(|edge| by_column.entry(edge.source_column.to_lowercase()).or_default().push(edge));
    let named = |name: &str| by_column.get(&unquoted(name).to_lowercase()).map_or(&[][..], Vec::as_slice);
    let is_called = |at: usize| all.get(at).is_some_and(|(_, token)| *token == "(");
    let source_at = |at: usize| -> Option<(&Edge, usize)> {
        let ((Kind::Name, name), false) = (all[at], at > 0 && [".", ":"].contains(&all[at - 1].1)) else { return None };
        let qualified = match all[at + 1..] {
            [(_, "."), (kind, column), ..] if (kind == Kind::Name || column == marker::STAR) && !is_called(at + 3) => {
                named(column)
            }
            _ => &[],
        };
        let is_table = |edge: &&&Edge| crate::query::last_part(&edge.source).eq_ignore_ascii_case(&unquoted(name));
        // Another tool leaves the query's own aliases in.
        let by_alias = || Some(qualified).filter(|found| found.len() == 1 && named(name).is_empty())?.first();
        let bare = || Some((*named(name).first().filter(|_| !is_called(at + 1))?, 1));
        qualified.iter().find(is_table).or_else(by_alias).map(|edge| (*edge, 3)).or_else(bare)
    };
    let (mut parts, mut text, mut at) = (Vec::new(), String::new(), 0);
    while at < all.len() {
        match source_at(at) {
            Some((edge, length)) => {
                parts.extend((!text.is_empty()).then(|| Part::text(std::mem::take(&mut text))));
                parts.push(Part::column(&edge.source, &edge.source_column));
                at += length;
            }
            None => {
                text.push_str(all[at].1);
                at += 1;
            }
        }
    }
    parts.extend((!text.is_empty()).then(|| Part::text(text)));
    parts
}
