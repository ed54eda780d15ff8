//! dbt's second pass over one model, which gives its SQL.

use std::sync::Arc;

use super::{Registry, origins, snapshot};
use crate::Origin;
use crate::context::{Execution, Output, Pass, Progress, Session, Use};
use crate::resource::{Code, Doubt, Kind, Reference, Resource, line_and_column};

/// Between an incremental model's two queries.
const LATER_RUNS: &str = "\n;\n-- When is_incremental() is true:\n";

#[derive(Clone, Default)]
pub(crate) struct Rendered {
    /// `None` if it is not SQL, or could not be rendered at all.
    pub sql: Option<String>,
    pub later_runs_from: Option<usize>,
    pub origins: Vec<Origin>,
    /// Those of both of dbt's passes.
    pub references: Vec<Reference>,
    /// The resources that it refers to.
    pub reads: Vec<usize>,
    pub doubts: Vec<Doubt>,
    pub is_early: bool,
    /// It asked for some table's columns or values, or whether one exists.
    pub asks_about_tables: bool,
    pub uses: Vec<Use>,
}

pub(super) fn render(registry: &Arc<Registry>, index: usize) -> Rendered {
    render_as(registry, index, &registry.resources[index])
}

/// Renders `resource` as if it stood at this position.
pub(super) fn render_as(registry: &Arc<Registry>, index: usize, resource: &Resource) -> Rendered {
    let mut rendered = Rendered { references: resource.depends_on.clone(), ..Rendered::default() };
    rendered.reads = registry.resolve_all(&resource.package, &rendered.references);
    match &resource.code {
        Code::Compiled { sql, template } => {
            rendered.sql = Some(sql.clone());
            rendered.origins = origins::of_compiled(sql, template);
        }
        Code::Template(template) => {
            let execution = Execution::of(registry, index);
            let (first, progress) = attempt(template.text(), &execution);
            let is_incremental = progress.asked_if_built && resource.materialized().contains("incremental");
            rendered.note(progress, registry, resource);
            let Some(first) = first else { return rendered };
            rendered.append(first, "");
            if is_incremental {
                let parents =
                    rendered.reads.iter().copied().filter(|parent| registry.builder(*parent) != index).collect();
                let first_build = Some(Arc::new((rendered.sql.clone().unwrap_or_default(), parents)));
                let (later, progress) = attempt(template.text(), &Execution { first_build, ..execution });
                // The first build has made the table, so a later run cannot hide any of its columns.
                let known = rendered.doubts.len();
                rendered.note(progress, registry, resource);
                rendered.doubts[known..].iter_mut().for_each(|doubt| doubt.opens = false);
                if let Some(later) = later.filter(|later| Some(&later.text) != rendered.sql.as_ref()) {
                    rendered.later_runs_from = rendered.sql.as_ref().map(String::len);
                    rendered.append(later, LATER_RUNS);
                }
            }
        }
        Code::None | Code::Python(_) | Code::Csv(..) => {}
    }
    if let (Some((before, after)), Some(sql)) = (wrapping(resource), &mut rendered.sql) {
        *sql = format!("{before}{}{after}", sql.trim_end().trim_end_matches(';'));
        let query_end = sql.len() - after.len();
        rendered.origins.iter_mut().for_each(|origin| origin.in_output += before.len());
        rendered.origins.retain(|origin| origin.in_output < query_end);
        rendered.origins.push(Origin { in_output: query_end, in_template: 0, is_verbatim: false });
    }
    rendered
}

/// The SQL that goes before and after a resource's own text, where that is not the whole of its query.
fn wrapping(resource: &Resource) -> Option<(String, String)> {
    let relation = &resource.relation;
    match resource.materialized() {
        _ if resource.kind == Kind::Snapshot => Some(snapshot::wrapping(resource)),
        "semantic_view" => Some((format!("CREATE OR REPLACE SEMANTIC VIEW {relation}\n"), "\n".into())),
        "metric_view" => Some((
            format!("CREATE OR REPLACE VIEW {relation} WITH METRICS LANGUAGE YAML AS $metrics$\n"),
            "\n$metrics$".into(),
        )),
        _ => None,
    }
}

/// Renders a template. If a placeholder makes the SQL unreadable, and it can be read without, it is left out.
fn attempt(template: &str, execution: &Execution) -> (Option<Output>, Progress) {
    let registry = &execution.registry;
    let run = |execution: Execution| {
        let session =
            Session::new(&registry.setting, &registry.resources[execution.index].package, Pass::Executing(execution));
        (session.render(template), session.finish())
    };
    let is_readable = |output: &Option<Output>| {
        output.as_ref().is_some_and(|output| registry.engine.output_columns(&output.text, Vec::new()).is_some())
    };
    let first = run(execution.clone());
    if first.0.is_none() || first.1.is_early || first.1.doubts.is_empty() || is_readable(&first.0) {
        return first;
    }
    let names: Vec<String> = first.1.doubts.iter().filter_map(|doubt| doubt.reference.clone()).collect();
    let choices = names.iter().map(|name| vec![name.clone()]).chain((names.len() > 1).then(|| names.clone()));
    choices
        .map(|omitted| run(Execution { omitted, ..execution.clone() }))
        .find(|other| is_readable(&other.0))
        .unwrap_or(first)
}

impl Rendered {
    fn note(&mut self, progress: Progress, registry: &Registry, resource: &Resource) {
        if progress.references != self.references {
            self.references.extend(progress.references);
            self.references.sort_unstable();
            self.references.dedup();
            self.reads = registry.resolve_all(&resource.package, &self.references);
        }
        self.uses.extend(progress.uses);
        self.uses.sort_unstable();
        self.uses.dedup();
        self.uses.shrink_to_fit();
        self.is_early |= progress.is_early;
        self.asks_about_tables |= progress.asked_about_tables;
        let new: Vec<Doubt> = progress.doubts.into_iter().filter(|doubt| !self.doubts.contains(doubt)).collect();
        self.doubts.extend(new);
    }

    fn append(&mut self, output: Output, separator: &str) {
        let sql = self.sql.get_or_insert_default();
        sql.push_str(separator);
        self.origins
            .extend(output.origins.iter().map(|origin| Origin { in_output: origin.in_output + sql.len(), ..*origin }));
        sql.push_str(&output.text);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.doubts.iter().any(|doubt| doubt.opens)
    }

    pub(super) fn first_build(&self) -> Option<&str> {
        self.sql.as_deref().map(|sql| &sql[..self.later_runs_from.unwrap_or(sql.len())])
    }
}

impl Resource {
    /// The line and column in its file of an offset in its template.
    pub(crate) fn place(&self, offset: usize) -> (u32, u32) {
        match &self.code {
            Code::Template(template) => {
                line_and_column(&template.file_text, (template.range.start + offset).min(template.range.end))
            }
            _ => (1, 1),
        }
    }
}
