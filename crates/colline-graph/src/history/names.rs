//! Joins the tables of a saved history to those of the code. A log names a table in full, and code seldom does.
//!
//! The linker does the same for a log that is read along with the code.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{DEFAULT_NAMESPACE, Diagnostic, DiagnosticCode, Job, Lineage, Text, name_parts};

/// The schemas that a name with none is in.
const IMPLICIT_SCHEMAS: [&str; 4] = ["public", "dbo", "main", "default"];

impl Lineage {
    /// A log does not say where its warehouse is, so unless it was told, it is of the same one as the other graph.
    pub(crate) fn take_namespace_of(&mut self, other: &Self) {
        if self.is_only_history() && self.namespace() == DEFAULT_NAMESPACE && other.namespace.is_some() {
            self.namespace.clone_from(&other.namespace);
        }
    }

    /// Gives each table that only history names the shorter name that the other graph's code has for it.
    pub(crate) fn take_names_of(&mut self, other: &Self) {
        if !self.has_history() {
            return;
        }
        let in_other_code = other.tables_of_code();
        let in_own_code = self.tables_of_code();
        let mut claims: BTreeMap<(&str, usize), Vec<&Text>> = BTreeMap::new();
        for id in self.nodes.iter().map(|node| &node.id) {
            if in_own_code.contains(id.as_str()) || in_other_code.contains(id.as_str()) {
                continue;
            }
            if let Some(shorter) = implied_names(id).into_iter().find(|name| in_other_code.contains(name)) {
                claims.entry((shorter, name_parts(id).len())).or_default().push(id);
            }
        }
        let mut ids: FxHashMap<Text, Text> = FxHashMap::default();
        for ((shorter, _), claimants) in claims {
            // Where two databases have the table, nothing says which one the code is for.
            if let [only] = claimants[..] {
                ids.insert(only.clone(), shorter.into());
            }
        }
        if !ids.is_empty() {
            self.rename_nodes(&ids);
            *self = std::mem::take(self).normalized();
        }
    }

    /// Reports each table of the history whose name ends with that of a table which only the code has.
    pub(super) fn report_unjoined_names(&mut self) {
        let in_code = self.tables_of_code();
        if in_code.is_empty() {
            return;
        }
        let mut in_history: BTreeMap<&str, &Job> = BTreeMap::new();
        for job in self.jobs.iter().filter(|job| job.is_logged()) {
            in_history.extend(job.tables_read().chain(&job.outputs).map(|table| (table.as_str(), job)));
        }
        let similar = self.diagnostics.iter().filter(|it| it.code == Some(DiagnosticCode::SimilarNames));
        let reported: FxHashSet<&str> = similar.filter_map(|diagnostic| diagnostic.reference.as_deref()).collect();
        let mut found = Vec::new();
        for (&longer, job) in in_history.iter().filter(|(id, _)| !in_code.contains(**id) && !reported.contains(**id)) {
            let mut endings = longer.match_indices('.').map(|(dot, _)| &longer[dot + 1..]);
            let Some(shorter) = endings.find(|name| in_code.contains(name) && !in_history.contains_key(name)) else {
                continue;
            };
            let detail = format!(
                "{shorter} and {longer} are not joined; if they are one table, give --default-database or --default-schema"
            );
            let diagnostic =
                Diagnostic::of(DiagnosticCode::SimilarNames, format!("the name {shorter}, which may mean"));
            found.push(diagnostic.with_reference(longer).with_detail(detail).in_job(job));
        }
        self.diagnostics.append(&mut found);
    }

    fn tables_of_code(&self) -> FxHashSet<&str> {
        let of_code = self.jobs.iter().filter(|job| !job.is_logged());
        let tables = of_code.flat_map(|job| job.tables_read().chain(&job.outputs));
        tables.filter(|id| self.node(id).is_some_and(|node| !node.temporary)).map(Text::as_str).collect()
    }
}

/// The name without its database, and then without a schema that goes without saying.
fn implied_names(id: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut rest = id;
    if let [(_, false), _, _] = name_parts(id)[..]
        && let Some((_, in_database)) = id.split_once('.')
    {
        names.push(in_database);
        rest = in_database;
    }
    if let Some((schema, table)) = rest.split_once('.')
        && IMPLICIT_SCHEMAS.contains(&schema)
    {
        names.push(table);
    }
    names
}
