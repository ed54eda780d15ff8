//! Renders each model after those that it may ask about.

mod edit;
mod inspect;
mod model;
mod origins;
mod registry;
mod reuse;
mod scripts;
mod snapshot;

use std::sync::Arc;

use colline_graph::{Column, Diagnostic, DiagnosticCode, Text, marker};
pub use edit::Edit;
pub use inspect::{MacroPlace, ProjectTable, TableName};
pub(crate) use model::Rendered;
use rayon::prelude::*;
pub(crate) use registry::{Early, Registry};
pub use scripts::Script;

use crate::describe::NodeIds;
use crate::resource::{Code, DeclaredExposure, Doubt, Kind, Resource, placed};
use crate::{Engine, Origin, Project, Table};

/// A project whose models are rendered. A model is known by its position among the project's resources.
pub struct Build {
    pub(crate) registry: Arc<Registry>,
    pub(crate) exposures: Vec<DeclaredExposure>,
    pub(crate) semantic_files: Vec<(String, colline_semantic::File)>,
    /// Those that are of no model.
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) node_ids: NodeIds,
    /// The hooks of seeds and of the whole run, and the definitions of functions.
    scripts: Vec<Script>,
    /// How many times a model has been rendered for it.
    renderings: usize,
}

/// A model's SQL, and what else the project says of its lineage.
pub struct Query<'b> {
    /// Its `unique_id`.
    pub id: String,
    /// Its name, with its version.
    pub name: String,
    pub relation: String,
    /// There is none if it is not SQL, or could not be rendered at all.
    pub sql: Option<&'b str>,
    /// Where in `sql` the query of an incremental model's later runs starts.
    pub later_runs_from: Option<usize>,
    /// It may have other columns than its SQL shows.
    pub is_open: bool,
    pub is_ephemeral: bool,
    /// The relations that it refers to.
    pub reads: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Those diagnostics give the cause of each placeholder in its SQL.
    pub explains_placeholders: bool,
    /// As the graph names it.
    pub file: &'b Text,
    pub file_text: Arc<str>,
    /// Where in that text its template starts.
    pub template_start: usize,
    /// Where in the template each part of its SQL came from.
    pub origins: &'b [Origin],
    /// Those of its hooks that may read or write data.
    pub hooks: Option<Script>,
}

pub(crate) fn project(mut project: Project, engine: Arc<dyn Engine>, previous: Option<&Build>) -> Build {
    let exposures = std::mem::take(&mut project.exposures);
    let semantic_files = std::mem::take(&mut project.semantic_files);
    let mut diagnostics = std::mem::take(&mut project.diagnostics);
    let registry = Arc::new(Registry::new(project, engine, &mut diagnostics));
    for resource in registry.resources.iter().filter(|resource| matches!(resource.kind, Kind::Seed | Kind::Source)) {
        diagnostics.extend(resource.doubts.iter().map(|doubt| resource.diagnostic(doubt)));
    }
    if let Some(previous) = previous {
        reuse::carry_over(&previous.registry, &registry);
    }
    for exposure in &exposures {
        for reference in exposure.depends_on.iter().filter(|reference| registry.surely_lacks(reference)) {
            let Err(cause) = registry.resolve(&exposure.package, reference) else { continue };
            let subject = format!("the exposure {}", exposure.properties["name"].as_str().unwrap_or_default());
            let diagnostic = Diagnostic::of(DiagnosticCode::UnknownModel, &*subject).with_detail(cause);
            diagnostics.push(placed(diagnostic, &exposure.file, (1, 1)));
        }
    }
    let mut build = Build {
        registry,
        exposures,
        semantic_files,
        diagnostics,
        node_ids: NodeIds::default(),
        scripts: Vec::new(),
        renderings: 0,
    };
    build.render_the_rest();
    for index in (0..build.registry.resources.len()).filter(|index| !build.registry.resources[*index].is_query()) {
        let (script, diagnostics) = scripts::render(&build.registry, index);
        build.scripts.extend(script);
        build.diagnostics.extend(diagnostics);
    }
    build
}

impl Build {
    /// Renders the models that are not rendered yet.
    fn render_the_rest(&mut self) {
        let registry = &self.registry;
        let mut levels = registry.unrendered_by_level().into_iter();
        let mut waiting: Vec<usize> = Vec::new();
        // A model that asks about one that is no parent of it waits for that one, for as long as any is still being rendered.
        let mut is_last_chance = false;
        loop {
            let level = levels.next();
            let has_more_levels = level.is_some();
            waiting.extend(level.into_iter().flatten());
            if waiting.is_empty() && !has_more_levels {
                return;
            }
            let round: Vec<Rendered> = waiting.par_iter().map(|index| model::render(registry, *index)).collect();
            let before = waiting.len();
            for (index, rendered) in std::mem::take(&mut waiting).into_iter().zip(round) {
                if rendered.is_early && !is_last_chance {
                    waiting.push(index);
                } else {
                    registry.set_rendered(index, rendered);
                    self.renderings += 1;
                }
            }
            is_last_chance = !has_more_levels && waiting.len() == before;
        }
    }

    /// How many times a model has been rendered since the project was read.
    pub fn renderings(&self) -> usize {
        self.renderings
    }

    /// The positions of the models and snapshots.
    pub fn models(&self) -> Vec<usize> {
        (0..self.registry.resources.len()).filter(|index| self.registry.rendered(*index).is_some()).collect()
    }

    /// Whether a model is SQL that could be rendered.
    pub fn has_sql(&self, model: usize) -> bool {
        self.registry.rendered(model).is_some_and(|rendered| rendered.sql.is_some())
    }

    /// That of one of [`Self::models`].
    pub fn query(&self, model: usize) -> Option<Query<'_>> {
        let mut query = self.query_of(self.registry.resources.get(model)?, self.registry.rendered(model)?);
        let (hooks, unread_hooks) = scripts::render(&self.registry, model);
        query.hooks = hooks;
        query.diagnostics.extend(unread_hooks);
        Some(query)
    }

    /// It has no hooks.
    fn query_of<'q>(&self, resource: &'q Resource, rendered: &'q Rendered) -> Query<'q> {
        let doubts = resource.doubts.iter().chain(&rendered.doubts);
        let mut diagnostics: Vec<Diagnostic> = doubts.map(|doubt| resource.diagnostic(doubt)).collect();
        if let Code::Python(_) = resource.code {
            let diagnostic = Diagnostic::of(DiagnosticCode::OtherLanguage, "a Python model")
                .with_reference(resource.full_name())
                .with_detail("only the tables that it reads are known");
            diagnostics.push(placed(diagnostic, &resource.file, (1, 1)));
        }
        // Compiled SQL is not rendered, so nothing else looks at what it takes from other projects.
        if let Code::Compiled { .. } = resource.code {
            for fault in resource.depends_on.iter().filter_map(|it| self.registry.others.cross(it)?.fault) {
                let doubt = Doubt { code: DiagnosticCode::UnknownModel, ..Doubt::new(None, fault, false) };
                diagnostics.push(resource.diagnostic(&doubt));
            }
        }
        let parents = rendered.reads.iter().map(|read| &self.registry.resources[*read]);
        let (file_text, template_start) = match &resource.code {
            Code::Template(template) => (template.file_text.clone(), template.range.start),
            Code::Compiled { template, .. } => (template.as_str().into(), 0),
            Code::None | Code::Python(_) | Code::Csv(..) => (Arc::default(), 0),
        };
        let mut reads: Vec<String> =
            parents.filter(|parent| parent.has_node()).map(|parent| parent.relation.to_string()).collect();
        reads.extend(self.registry.others.relations(&rendered.references).map(|relation| relation.to_string()));
        Query {
            id: resource.id(),
            name: resource.full_name(),
            relation: resource.relation.to_string(),
            sql: rendered.sql.as_deref(),
            later_runs_from: rendered.later_runs_from,
            is_open: rendered.is_open(),
            is_ephemeral: resource.is_ephemeral(),
            reads,
            diagnostics,
            explains_placeholders: !rendered.doubts.is_empty(),
            file: &resource.file,
            file_text,
            template_start,
            origins: &rendered.origins,
            hooks: None,
        }
    }

    /// The SQL that is of no model: the hooks of seeds and of the whole run, and the definitions of functions.
    pub fn scripts(&self) -> &[Script] {
        &self.scripts
    }

    /// The seeds, whose files say what their columns are.
    pub fn seeds(&self) -> Vec<Table> {
        let seeds = self
            .registry
            .resources
            .iter()
            .filter_map(|resource| Some((resource, self.registry.seed_columns(resource)?)));
        seeds.map(|(resource, columns)| Table { name: resource.relation.name(), columns }).collect()
    }

    /// What `catalog.json` lists of the tables that have no SQL.
    pub fn cataloged(&self) -> Vec<Table> {
        let mut tables = Vec::new();
        for (index, resource) in self.registry.resources.iter().enumerate() {
            if let Some(columns) = &resource.cataloged
                && resource.has_node()
                && !self.has_sql(index)
            {
                tables.push(Table { name: resource.relation.name(), columns: columns.clone() });
            }
        }
        tables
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

    /// Whether some model's columns are compared with `catalog.json`, which takes the whole graph.
    pub fn compares_with_catalog(&self) -> bool {
        self.registry.resources.iter().any(|resource| resource.is_query() && resource.cataloged.is_some())
    }
}

impl Resource {
    fn diagnostic(&self, doubt: &Doubt) -> Diagnostic {
        placed(doubt.diagnostic(&self.full_name()), &self.file, self.place(doubt.at))
    }
}

pub(crate) fn unknown_columns() -> Vec<Column> {
    vec![Column::new(marker::STAR)]
}
