//! The models that a change needs built again.

use serde::Serialize;

use super::spread::Spread;
use super::{Comparison, Judge, Reason, paired};
use crate::query::Gaps;
use crate::{DiagnosticCode, Lineage, Node, NodeKind, Subject, Text, marker};

/// What dbt adds to a model's id for the view that points to its latest version. That view is built with the model.
const POINTER_SUFFIX: &str = "__latest_version_pointer";

/// The models whose rows or columns a change can make differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Affected {
    /// The models, seeds and snapshots, by name. With no dbt project, they are the tables that the SQL builds.
    pub models: Vec<AffectedModel>,
    /// Why there may be others.
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A model to build again.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AffectedModel {
    /// Its name, as `dbt build --select` takes it.
    pub name: Text,
    /// The id of its node.
    pub table: Text,
    /// Why it must be built again.
    pub reason: Reason,
    /// The changed column or table that reaches it, unless the change is its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Subject>,
}

/// The models to build again when `old` becomes `new`. `drops_views` says whether building a table drops its views.
pub fn affected(old: &Lineage, new: &Lineage, judge: &Judge, drops_views: bool) -> Affected {
    let comparison = Comparison::of(old, new, judge);
    let mut spread = comparison.spread(comparison.diff.findings.iter());
    comparison.add_unlisted_changes(&mut spread);
    if drops_views {
        comparison.add_dropped_views(&mut spread);
    }
    let has_project = new.nodes.iter().any(|node| node.dbt.is_some());
    let mut models = Vec::new();
    for (table, cause) in spread.tables {
        let Some(node) = new.node(&table).filter(|node| !node.temporary && !node.is_inside_tool()) else { continue };
        let name = match node.dbt_name() {
            Some(name) if node.materialized.is_some() => name.trim_end_matches(POINTER_SUFFIX).into(),
            None if !has_project && comparison.is_built(node) => table.clone(),
            _ => continue,
        };
        models.push(AffectedModel { name, table, reason: cause.reason, from: cause.from });
    }
    models.sort_by(|a, b| a.name.cmp(&b.name));
    models.dedup_by(|a, b| a.name == b.name);

    // A job's own gaps are made up for by listing it. One that is of no job could hide any model.
    let mut diagnostics = new.diagnostics.clone();
    diagnostics.retain(|it| it.job.is_none() && it.code != Some(DiagnosticCode::MissingProfile));
    let mut notes = comparison.diff.notes.clone();
    let is_unrecorded = has_project && !comparison.old.has_configs();
    if is_unrecorded {
        notes.push("the old side holds no configuration and no seeds' data, so a change in those is not seen".into());
    }
    Affected { models, gaps: Gaps { complete: diagnostics.is_empty() && notes.is_empty(), diagnostics, notes } }
}

impl Comparison<'_> {
    fn is_built(&self, node: &Node) -> bool {
        let is_marker = node.id == marker::FILE || node.id == marker::RESULT;
        !is_marker && (node.kind != NodeKind::Source || !self.new.index().writers(&node.id).is_empty())
    }

    /// What needs a build and is no finding: a model with no known columns, the order of columns, and a model that its
    /// readers hold a copy of, or no longer do.
    fn add_unlisted_changes(&self, spread: &mut Spread) {
        for pair in paired(&self.old.lineage.nodes, &self.new.lineage.nodes, |node| &node.id) {
            match pair {
                (None, Some(new)) => spread.note(&new.id, Reason::New, None),
                (Some(old), Some(new)) => {
                    if old.dbt != new.dbt || (self.new.declares(new) && self.has_other_order(old, new)) {
                        spread.note(&new.id, Reason::Changed, None);
                    }
                    if old.temporary != new.temporary {
                        for reader in self.new.index().readers(&new.id).iter().flat_map(|job| &job.outputs) {
                            spread.note(reader, Reason::Changed, Some(Subject::table(&new.id)));
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn has_other_order(&self, old: &Node, new: &Node) -> bool {
        let is_same = old.columns.iter().map(|it| &it.name).eq(new.columns.iter().map(|it| &it.name));
        let given = |side: &super::Side, node: &Node| -> Vec<Text> {
            node.columns.iter().filter(|it| !side.only_assumes(node, it)).map(|it| it.name.clone()).collect()
        };
        !is_same && given(&self.old, old) != given(&self.new, new)
    }

    fn add_dropped_views(&self, spread: &mut Spread) {
        let mut next = 0;
        while let Some(table) = spread.tables.get_index(next).map(|(table, _)| table.clone()) {
            next += 1;
            if self.new.lineage.node(&table).is_none_or(|node| node.materialized.is_none()) {
                continue;
            }
            for reader in self.new.index().readers(&table).iter().flat_map(|job| &job.outputs) {
                let materialized = self.new.lineage.node(reader).and_then(|node| node.materialized.as_deref());
                if matches!(materialized, Some("view" | "materialized_view" | "ephemeral")) {
                    spread.note(reader, Reason::DroppedView, Some(Subject::table(&table)));
                }
            }
        }
    }
}
