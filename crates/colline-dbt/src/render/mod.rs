//! Renders each model after those that it may ask about.

mod model;
mod registry;
mod snapshot;

use std::sync::Arc;

use colline_graph::{Column, Diagnostic, Draft, marker};
pub(crate) use model::Rendered;
use rayon::prelude::*;
pub(crate) use registry::{Early, Registry, seed_columns};

use crate::resource::{DeclaredExposure, Kind, Resource};
use crate::{Engine, Project, Table};

/// A project whose models are rendered.
pub struct Build {
    pub(crate) registry: Arc<Registry>,
    pub(crate) exposures: Vec<DeclaredExposure>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// A model's SQL.
pub struct Query<'b> {
    /// Its `unique_id`. The engine must give this as the script's path.
    pub id: String,
    pub relation: String,
    pub sql: &'b str,
    /// Where in `sql` the query of an incremental model's later runs starts.
    pub later_runs_from: Option<usize>,
    /// It may have other columns than its SQL shows.
    pub is_open: bool,
}

pub(crate) fn project(mut project: Project, engine: Arc<dyn Engine>) -> Build {
    let (exposures, mut diagnostics) =
        (std::mem::take(&mut project.exposures), std::mem::take(&mut project.diagnostics));
    let registry = Arc::new(Registry::new(project, engine, &mut diagnostics));
    let mut levels = registry.levels().into_iter();
    let mut waiting: Vec<usize> = Vec::new();
    // A model that asks about one that is no parent of it waits for that one, for as long as any is still being rendered.
    let mut is_last_chance = false;
    loop {
        let level = levels.next();
        let has_more_levels = level.is_some();
        waiting.extend(level.into_iter().flatten());
        if waiting.is_empty() && !has_more_levels {
            return Build { registry, exposures, diagnostics };
        }
        let round: Vec<Rendered> = waiting.par_iter().map(|index| model::render(&registry, *index)).collect();
        let before = waiting.len();
        for (index, rendered) in std::mem::take(&mut waiting).into_iter().zip(round) {
            if rendered.is_early && !is_last_chance {
                waiting.push(index)
            } else {
                registry.set_rendered(index, rendered)
            }
        }
        is_last_chance = !has_more_levels && waiting.len() == before;
    }
}

impl Build {
    /// The SQL of each model that has any.
    pub fn queries(&self) -> impl Iterator<Item = Query<'_>> {
        self.registry.resources.iter().enumerate().filter_map(|(index, resource)| {
            let rendered = self.registry.rendered(index)?;
            Some(Query {
                sql: rendered.sql.as_deref()?,
                id: resource.id(),
                relation: resource.relation.to_string(),
                later_runs_from: rendered.later_runs_from,
                is_open: rendered.is_open(),
            })
        })
    }

    /// The seeds, whose files say what their columns are.
    pub fn seeds(&self) -> Vec<Table> {
        let seeds =
            self.registry.resources.iter().filter_map(|resource| Some((resource, registry::seed_columns(resource)?)));
        seeds.map(|(resource, columns)| Table { name: resource.relation.name(), columns }).collect()
    }

    /// What `catalog.json` lists of the tables that have no SQL.
    pub fn cataloged(&self) -> Vec<Table> {
        let has_sql = |index| self.registry.rendered(index).is_some_and(|rendered| rendered.sql.is_some());
        let unbuilt = self
            .registry
            .resources
            .iter()
            .enumerate()
            .filter(|(index, resource)| resource.kind != Kind::Test && !has_sql(*index));
        unbuilt
            .filter_map(|(_, resource)| {
                Some(Table { name: resource.relation.name(), columns: resource.cataloged.clone()? })
            })
            .collect()
    }

    /// The columns that YAML documents for each source. They are no schema.
    pub fn documented_sources(&self) -> Vec<Table> {
        let sources = self.registry.resources.iter().filter(|resource| resource.kind == Kind::Source);
        let table = |source: &Resource| Table {
            name: source.relation.name(),
            columns: source.documented_columns().map(|(name, _)| Column::new(name)).collect(),
        };
        sources.map(table).filter(|table| !table.columns.is_empty()).collect()
    }

    /// Adds what the project says of its tables to the graph of its queries, and points diagnostics to its files.
    pub fn describe(&self, draft: Draft) {
        crate::describe::describe(self, draft);
    }
}

pub(crate) fn unknown_columns() -> Vec<Column> {
    vec![Column::new(marker::STAR)]
}
