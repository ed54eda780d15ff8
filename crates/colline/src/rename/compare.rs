//! Whether a graph is another one with some columns renamed, and differs in nothing else.
//!
//! Each graph is written out as facts in plain words, the first under the new name. A fact that only one has is the reason
//! for a refusal.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::Plan;
use crate::source::{is_same_name, sql_words};
use crate::{Diagnostic, Job, Lineage, Node, Part, RowKind, Text, marker};

pub(super) struct Renaming<'r> {
    pub old: &'r str,
    pub new: &'r str,
    /// The tables whose column takes the new name.
    pub tables: &'r BTreeSet<Text>,
    pub plan: &'r Plan,
}

/// One of the two graphs.
struct Side<'s> {
    renaming: &'s Renaming<'s>,
    lineage: &'s Lineage,
    is_original: bool,
    /// The tables in whose SQL a USING became an ON.
    rejoined: BTreeSet<&'s Text>,
}

impl Renaming<'_> {
    pub(super) fn difference(&self, original: &Lineage, edited: &Lineage) -> Option<String> {
        if let Some(fault) = self.new_diagnostic(original, edited) {
            let place = fault.file.as_ref().map(|file| format!(" at {file}:{}", fault.line.unwrap_or(1)));
            return Some(format!("the result would have a new fault{}: {fault}", place.unwrap_or_default()));
        }
        let has_old_name = |node: &&Node| node.columns.iter().any(|column| is_same_name(&column.name, self.old));
        let unrenamed = self.tables.iter().filter_map(|table| edited.node(table)).find(has_old_name);
        if let (Some(node), false) = (unrenamed, self.plan.blocked.is_empty()) {
            return Some(format!("{} would keep the old name, which is in a place that cannot be edited", node.id));
        }
        let side = |lineage, is_original| {
            let is_rejoined =
                |job: &&Job| job.file.as_ref().is_some_and(|file| self.plan.rewritten_joins.contains(file));
            let rejoined = original.jobs().iter().filter(is_rejoined).flat_map(|job| &job.outputs).collect();
            Side { renaming: self, lineage, is_original, rejoined }
        };
        let (original, edited) = (side(original, true), side(edited, false));
        for facts in [Side::columns, Side::flows, Side::formulas, Side::declarations] {
            let (before, after) = (facts(&original), facts(&edited));
            if let Some((gained, _)) = after.iter().find(|(fact, _)| !before.contains_key(*fact)) {
                return Some(format!("other lineage would change, since afterwards {gained}"));
            }
            if let Some((lost, _)) = before.iter().find(|(fact, must_stay)| **must_stay && !after.contains_key(*fact)) {
                return Some(format!("other lineage would change, since it would no longer hold that {lost}"));
            }
        }
        None
    }

    /// A message can hold the column's name, so diagnostics are only counted.
    fn new_diagnostic<'g>(&self, original: &Lineage, edited: &'g Lineage) -> Option<&'g Diagnostic> {
        let mut counts = BTreeMap::new();
        for known in original.diagnostics() {
            *counts.entry((&known.file, &known.code)).or_insert(0) += 1;
        }
        let mut diagnostics: Vec<&Diagnostic> = edited.diagnostics().iter().collect();
        diagnostics.sort_by_key(|diagnostic| !original.diagnostics().contains(diagnostic));
        diagnostics.into_iter().find(|diagnostic| {
            let count = counts.entry((&diagnostic.file, &diagnostic.code)).or_insert(0);
            *count -= 1;
            *count < 0
        })
    }
}

/// Each has whether the edited graph must have it too.
type Facts = BTreeMap<String, bool>;

impl Side<'_> {
    /// A column's name as it is to be, in lower case.
    fn name(&self, table: &str, column: &str) -> String {
        let Renaming { old, new, tables, .. } = self.renaming;
        // These two stand for the results of many statements, of which only some take the new name.
        let is_shared = table == marker::RESULT || table == marker::FILE;
        let (column, field) = column.split_at(column.find('.').unwrap_or(column.len()));
        let is_renamed = is_same_name(column, old) && (is_shared || (self.is_original && tables.contains(table)));
        [if is_renamed { new } else { column }, field].concat().to_lowercase()
    }

    fn column(&self, table: &str, column: &str) -> String {
        format!("{table}.{}", self.name(table, column))
    }

    fn names<'n>(&self, table: &str, columns: impl IntoIterator<Item = &'n Text>) -> String {
        let names: BTreeSet<String> = columns.into_iter().map(|column| self.name(table, column)).collect();
        Vec::from_iter(names).join(", ")
    }

    fn columns(&self) -> Facts {
        let mut facts = Facts::new();
        let built: BTreeSet<&Text> =
            self.lineage.jobs().iter().filter(|job| !job.amends).flat_map(|job| &job.outputs).collect();
        for Node { id, columns, .. } in self.lineage.nodes() {
            let has_order =
                built.contains(id) && *id != marker::RESULT && columns.iter().all(|it| it.name != marker::STAR);
            for (position, column) in columns.iter().enumerate() {
                let place = if has_order { format!(" in place {}", position + 1) } else { String::new() };
                facts.insert(format!("{id} has the column {}{place}", self.name(id, &column.name)), true);
            }
        }
        facts
    }

    /// The key of an inner USING comes from both sides, and after an ON from one. Both have the same values.
    fn flows(&self) -> Facts {
        let joining = self.lineage.row_edges().iter().filter(|edge| edge.kinds.contains(&RowKind::Join));
        let rejoined = joining.filter(|edge| self.rejoined.contains(&edge.target));
        let keys: BTreeSet<_> = rejoined.map(|edge| edge.endpoints()).collect();
        let mut facts = Facts::new();
        for edge in self.lineage.edges() {
            let (source, column, target, target_column) = edge.endpoints();
            let fact = format!("{} comes from {}", self.column(target, target_column), self.column(source, column));
            facts.insert(fact, !keys.contains(&(source, column, target)));
        }
        for edge in self.lineage.row_edges() {
            for kind in &edge.kinds {
                let column = self.column(&edge.source, &edge.source_column);
                let fact = format!("{column} decides the rows of {}, by {}", edge.target, kind.as_str());
                facts.insert(fact, *kind == RowKind::Join || !keys.contains(&edge.endpoints()));
            }
        }
        facts
    }

    fn formulas(&self) -> Facts {
        let mut facts = Facts::new();
        for job in self.lineage.jobs().iter().filter(|job| job.outputs.iter().all(|it| !self.rejoined.contains(it))) {
            for (position, formula) in job.formulas.iter().enumerate() {
                let value = match &formula.table {
                    Some(table) => self.column(table, &formula.column),
                    None => format!("step {position} of {}", job.name),
                };
                facts.insert(format!("{value} is {}", self.sql(&formula.parts)), true);
            }
            for clause in &job.clauses {
                facts.insert(format!("{} has {}", job.name, self.sql(&clause.parts)), true);
            }
            for mention in &job.mentions {
                facts.insert(format!("{} names {}", job.name, self.column(&mention.table, &mention.column)), true);
            }
        }
        facts
    }

    fn sql(&self, parts: &[Part]) -> String {
        let mut sql = String::new();
        for part in parts {
            match part {
                Part::Column { table, column, repeat, .. } => {
                    sql += &self.column(table, column);
                    sql += &"'".repeat(*repeat as usize);
                }
                Part::Step { step, .. } => sql += &format!("step {step}"),
                Part::Text(text) => sql += &self.with_new_name(text),
                _ => {}
            }
        }
        sql
    }

    /// The text of a subquery or of a struct can hold the name, as an alias.
    fn with_new_name(&self, text: &str) -> String {
        // The space keeps a text that is one string from being taken for a value in quotes.
        let mut text = format!(" {text}");
        for name in [self.renaming.old, self.renaming.new] {
            for word in sql_words(&text, 0..text.len(), name).into_iter().rev() {
                text.replace_range(word, self.renaming.new);
            }
        }
        text.split_off(1)
    }

    fn declarations(&self) -> Facts {
        let mut facts = Vec::new();
        for node in self.lineage.nodes() {
            let id = &node.id;
            for key in &node.keys {
                facts.push(format!("{id} has a key on {}", self.names(id, &key.columns)));
                if let Some(table) = &key.references {
                    facts.push(format!("{id} refers to {table} ({})", self.names(table, &key.referenced_columns)));
                }
            }
            for required in node.config.iter().flat_map(|config| &config.requires) {
                facts.push(format!("{} names {}", required.by, self.column(id, &required.column)));
            }
            for column in &node.columns {
                let name = self.column(id, &column.name);
                if column.label.is_some() {
                    facts.push(format!("{name} has a description"));
                }
                // The tags of `colline.toml` are read once, and so are not in the edited graph.
                if node.dbt.is_some() {
                    facts.extend(column.meta.keys().map(|key| format!("{name} has the meta {key}")));
                }
            }
        }
        for test in self.lineage.tests() {
            let shown = format!("the test {} of {}", test.kind.as_ref().unwrap_or(&test.name), test.table);
            facts.push(format!("{shown} reads {}", self.names(&test.table, test.columns.iter().chain(&test.reads))));
            facts.extend(test.unresolved.iter().map(|name| format!("{shown} names {name}, which no table has")));
            let referenced = test.references.iter().zip(&test.referenced_column);
            facts.extend(referenced.map(|(table, column)| format!("{shown} looks in {}", self.column(table, column))));
        }
        facts.into_iter().map(|fact| (fact, true)).collect()
    }
}
