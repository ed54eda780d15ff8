//! A project's resources: how a reference finds one, and what is known of each one's columns.

use std::sync::{Arc, OnceLock};

use colline_graph::{Column, Diagnostic, DiagnosticCode, marker};
use minijinja::Value;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde_json::Value as Json;

use super::{Rendered, unknown_columns};
use crate::context::graph;
use crate::load::Rows;
use crate::mesh::OtherProjects;
use crate::resource::{Code, DeclaredTest, Fixture, Kind, Reference, Resource, items, placed, scalar};
use crate::setting::Setting;
use crate::{Engine, Project, Table};

/// How many models a diagnostic lists.
const MAX_LISTED: usize = 10;

#[derive(Clone)]
pub(crate) struct Registry {
    pub setting: Arc<Setting>,
    pub engine: Arc<dyn Engine>,
    pub resources: Vec<Resource>,
    pub tests: Vec<DeclaredTest>,
    /// By the position of the resource whose columns each names.
    pub fixtures: FxHashMap<usize, Vec<Fixture>>,
    pub others: OtherProjects,
    disabled: FxHashSet<String>,
    by_name: FxHashMap<String, Vec<usize>>,
    by_id: FxHashMap<String, usize>,
    /// A source can be a table that the project builds. This has the builder.
    by_relation: FxHashMap<String, usize>,
    /// Each resource's parents have lower levels than it has, except in a cycle.
    levels: OnceLock<Vec<usize>>,
    cycles: OnceLock<Vec<Diagnostic>>,
    rendered: Vec<OnceLock<Rendered>>,
    columns: Vec<OnceLock<Vec<Column>>>,
    graph: OnceLock<Value>,
}

/// The question is about a model that is not rendered yet.
pub(crate) struct Early;

impl Registry {
    pub(super) fn new(project: Project, engine: Arc<dyn Engine>, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut registry = Self {
            setting: project.setting,
            engine,
            resources: Vec::with_capacity(project.resources.len()),
            tests: project.tests,
            fixtures: FxHashMap::default(),
            others: project.others,
            disabled: project.disabled.into_iter().collect(),
            by_name: FxHashMap::default(),
            by_id: FxHashMap::default(),
            by_relation: FxHashMap::default(),
            levels: OnceLock::new(),
            cycles: OnceLock::new(),
            rendered: Vec::new(),
            columns: Vec::new(),
            graph: OnceLock::new(),
        };
        let mut resources = project.resources;
        // Where two share a relation, the first one owns it.
        resources.sort_by_key(|resource| (resource.is_ephemeral(), resource.kind == Kind::Source));
        resources.into_iter().for_each(|resource| registry.add(resource, diagnostics));
        for fixture in project.fixtures {
            if let Ok(index) = registry.resolve(&fixture.package, &fixture.table) {
                registry.fixtures.entry(index).or_default().push(fixture);
            }
        }
        registry.rendered.resize_with(registry.resources.len(), OnceLock::new);
        registry.columns.resize_with(registry.resources.len(), OnceLock::new);
        registry
    }

    fn add(&mut self, mut resource: Resource, diagnostics: &mut Vec<Diagnostic>) {
        let (index, id) = (self.resources.len(), resource.id());
        let mut report = |resource: &Resource, other: &Resource, what: &str| {
            let diagnostic =
                Diagnostic::of(DiagnosticCode::DuplicateModel, format!("a {}'s {what}", resource.kind.as_str()))
                    .with_reference(resource.name.as_str())
                    .with_detail(format!("{} has the same {what}, which dbt refuses", other.file));
            diagnostics.push(placed(diagnostic, &resource.file, (1, 1)));
        };
        if let Some(other) = self.by_id.get(&id) {
            return report(&resource, &self.resources[*other], "name");
        }
        if resource.kind.is_table() {
            match self.by_relation.get(&resource.relation.key()) {
                // An ephemeral model is no table, so it may share a table's name. Its node may not.
                Some(_) if resource.is_ephemeral() => {
                    resource.relation.parts[2] =
                        Some(format!("__dbt__cte__{}__{}", resource.package, resource.full_name().replace('.', "_")));
                }
                Some(other) if resource.kind != Kind::Source => report(&resource, &self.resources[*other], "relation"),
                _ => {}
            }
            self.by_relation.entry(resource.relation.key()).or_insert(index);
            self.by_name.entry(resource.name.clone()).or_default().push(index);
        }
        self.by_id.insert(id, index);
        self.resources.push(resource);
    }

    fn level(&self, index: usize) -> usize {
        self.levels.get_or_init(|| self.rank())[index]
    }

    fn rank(&self) -> Vec<usize> {
        let parents: Vec<Vec<usize>> =
            self.resources.iter().map(|resource| self.resolve_all(&resource.package, &resource.depends_on)).collect();
        let mut graph: DiGraph<(), ()> = DiGraph::new();
        parents.iter().for_each(|_| _ = graph.add_node(()));
        for (child, parents) in parents.iter().enumerate() {
            graph.extend_with_edges(
                parents.iter().map(|parent| (NodeIndex::new(child), NodeIndex::new(self.builder(*parent)))),
            );
        }
        let mut levels = vec![0; parents.len()];
        for cycle in petgraph::algo::kosaraju_scc(&graph) {
            let level = cycle
                .iter()
                .flat_map(|node| graph.neighbors(*node))
                .map(|parent| levels[parent.index()])
                .max()
                .unwrap_or(0)
                + 1;
            cycle.iter().for_each(|node| levels[node.index()] = level);
        }
        levels
    }

    /// The models and snapshots that are not rendered yet, level by level.
    pub(super) fn unrendered_by_level(&self) -> Vec<Vec<usize>> {
        let mut levels = Vec::new();
        for (index, resource) in self.resources.iter().enumerate() {
            if resource.is_query() && self.rendered(index).is_none() {
                let level = self.level(index);
                levels.resize_with(levels.len().max(level + 1), Vec::new);
                levels[level].push(index);
            }
        }
        levels
    }

    /// Puts a model that has the same name and relation in the place of another. It is not rendered yet.
    pub(super) fn replace(&mut self, index: usize, resource: Resource) {
        if resource.depends_on != self.resources[index].depends_on {
            self.levels.take();
            self.cycles.take();
        }
        self.resources[index] = resource;
        self.forget_rendered(index);
    }

    pub(super) fn forget_rendered(&mut self, index: usize) {
        self.rendered[index].take();
    }

    /// Takes out the columns that are known so far: all, or those of a model and of all that could be made from it.
    pub(super) fn take_columns(&mut self, model: Option<usize>) -> Vec<(usize, Vec<Column>)> {
        let mut taken = Vec::new();
        for index in 0..self.columns.len() {
            if self.columns[index].get().is_some() && model.is_none_or(|model| self.level(index) >= self.level(model)) {
                taken.extend(self.columns[index].take().map(|columns| (index, columns)));
            }
        }
        taken
    }

    pub(super) fn restore_columns(&self, taken: Vec<(usize, Vec<Column>)>) {
        for (index, columns) in taken {
            self.columns[index].get_or_init(|| columns);
        }
    }

    /// What a reference in `package` means, or why it means nothing.
    pub(crate) fn resolve(&self, package: &str, reference: &Reference) -> Result<usize, String> {
        let (name, wanted_package, version, source) = match reference {
            Reference::Id(id) => return self.by_id.get(id).copied().ok_or_else(|| format!("{id} is not enabled")),
            Reference::Model { package, name, version } => (name, package.as_ref(), version.as_ref(), None),
            Reference::Source { source, table } => (table, None, None, Some(source)),
        };
        let fits = |index: &&usize| {
            let resource = &self.resources[**index];
            resource.source.as_ref() == source
                && wanted_package.is_none_or(|wanted| *wanted == resource.package)
                && version.map_or(resource.is_latest, |version| resource.version.as_ref() == Some(version))
        };
        let prefers_own = self.setting.has_flag("require_ref_searches_node_package_before_root");
        let order = if prefers_own { [package, &self.setting.root] } else { [&self.setting.root, package] };
        let rank = |index: &&usize| {
            order.iter().position(|package| *package == self.resources[**index].package).unwrap_or(order.len())
        };
        self.by_name.get(name).into_iter().flatten().filter(fits).min_by_key(rank).copied().ok_or_else(
            || match source {
                Some(source) if !self.is_disabled(name) => format!("the source {source}.{name} is not declared"),
                _ if self.is_disabled(name) => format!("{name} is disabled"),
                _ if self.surely_lacks(reference) => format!("no model, seed or snapshot is named {name}"),
                _ => format!("no model, seed or snapshot is named {name}; is its package installed?"),
            },
        )
    }

    pub(crate) fn resolve_all(&self, package: &str, references: &[Reference]) -> Vec<usize> {
        let mut found: Vec<usize> =
            references.iter().filter_map(|reference| self.resolve(package, reference).ok()).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Whether a reference that means nothing could not mean anything in a package or a project that we lack.
    pub(crate) fn surely_lacks(&self, reference: &Reference) -> bool {
        match reference {
            Reference::Model { package: Some(package), .. } => self.setting.projects.contains_key(package),
            Reference::Model { name, .. } => !self.setting.lacks_packages || self.is_disabled(name),
            Reference::Source { .. } => !self.setting.lacks_packages,
            Reference::Id(_) => false,
        }
    }

    /// A diagnostic for each circle of `ref`s, at the first of its models by name.
    pub(crate) fn cycles(&self) -> &[Diagnostic] {
        self.cycles.get_or_init(|| {
            let mut graph: DiGraphMap<usize, (), FxBuildHasher> = DiGraphMap::default();
            for (index, resource) in self.resources.iter().enumerate().filter(|(_, resource)| resource.is_query()) {
                graph.extend(
                    self.resolve_all(&resource.package, &resource.depends_on).into_iter().map(|parent| (index, parent)),
                );
            }
            let mut diagnostics = Vec::new();
            for mut cycle in petgraph::algo::kosaraju_scc(&graph) {
                if cycle.len() == 1 && !graph.contains_edge(cycle[0], cycle[0]) {
                    continue;
                }
                cycle.sort_by_key(|index| &self.resources[*index].name);
                let names: Vec<String> =
                    cycle.iter().take(MAX_LISTED).map(|index| self.resources[*index].full_name()).collect();
                let detail = format!("dbt cannot order {}, whose references form a cycle", names.join(", "));
                let diagnostic = Diagnostic::of(DiagnosticCode::ModelCycle, "a model").with_detail(detail);
                diagnostics.push(placed(diagnostic, &self.resources[cycle[0]].file, (1, 1)));
            }
            diagnostics
        })
    }

    /// The owner of a relation, by its key.
    pub(crate) fn find(&self, key: &str) -> Option<usize> {
        let in_default_database =
            || self.by_relation.get(&format!("{}.{key}", self.setting.platform.database.as_ref()?.to_lowercase()));
        self.by_relation.get(key).or_else(in_default_database).copied()
    }

    /// The resource that builds a source's table, or else the one that is given.
    pub(crate) fn builder(&self, index: usize) -> usize {
        let resource = &self.resources[index];
        if resource.kind == Kind::Source { self.find(&resource.relation.key()).unwrap_or(index) } else { index }
    }

    pub(crate) fn disables(&self, reference: &Reference) -> bool {
        matches!(reference, Reference::Model { name, .. } if self.is_disabled(name))
    }

    pub(crate) fn is_disabled(&self, name: &str) -> bool {
        self.disabled.contains(name)
    }

    pub(crate) fn parent_ids(&self, index: usize) -> Vec<String> {
        let resource = &self.resources[index];
        self.resolve_all(&resource.package, &resource.depends_on)
            .into_iter()
            .map(|parent| self.resources[parent].id())
            .collect()
    }

    pub(crate) fn graph(&self) -> Value {
        self.graph.get_or_init(|| graph(self)).clone()
    }

    /// Whether any template has read `graph`.
    pub(super) fn has_shown_graph(&self) -> bool {
        self.graph.get().is_some()
    }

    pub(crate) fn rendered(&self, index: usize) -> Option<&Rendered> {
        self.rendered[index].get()
    }

    /// Called only between rounds, so that an answer does not depend on which thread is ahead.
    pub(super) fn set_rendered(&self, index: usize, rendered: Rendered) {
        self.rendered[index].get_or_init(|| rendered);
    }

    /// A table's columns. It and its ancestors are analysed when they are first asked about.
    pub(crate) fn columns(&self, index: usize) -> Result<Vec<Column>, Early> {
        let (mut pending, mut needed, mut seen) = (vec![index], Vec::new(), FxHashSet::default());
        while let Some(next) = pending.pop() {
            if self.columns[next].get().is_none() && seen.insert(next) {
                needed.push(next);
                if self.resources[next].is_query() {
                    pending.extend(self.earlier_parents(next, self.rendered(next).ok_or(Early)?));
                }
            }
        }
        needed.sort_unstable_by_key(|index| self.level(*index));
        for next in needed {
            self.columns[next].get_or_init(|| self.own_columns(next));
        }
        Ok(self.columns[index].get().cloned().unwrap_or_else(unknown_columns))
    }

    fn earlier_parents(&self, index: usize, rendered: &Rendered) -> Vec<usize> {
        let builders = rendered.reads.iter().map(|parent| self.builder(*parent));
        builders
            .filter(|parent| self.level(*parent) < self.level(index) || !self.resources[*parent].is_query())
            .collect()
    }

    fn own_columns(&self, index: usize) -> Vec<Column> {
        let resource = &self.resources[index];
        if let Some((rendered, sql)) =
            self.rendered(index).and_then(|rendered| Some((rendered, rendered.first_build()?)))
        {
            let mut columns = self
                .query_columns(sql, &self.earlier_parents(index, rendered))
                .unwrap_or_else(|Early| unknown_columns());
            if rendered.is_open() && columns.iter().all(|column| column.name != marker::STAR) {
                columns.extend(unknown_columns());
            }
            return columns;
        }
        let documented = || {
            let column = |(name, entry): (String, &Json)| {
                scalar(&entry["data_type"]).into_iter().fold(Column::new(name), Column::with_type)
            };
            resource
                .documented_columns()
                .filter(|(name, _)| !name.contains('.'))
                .map(column)
                .chain(unknown_columns())
                .collect()
        };
        let listed = || self.engine.known_columns(&resource.relation.name()).or(resource.cataloged.clone());
        let mut columns = self.typed_seed_columns(resource).or_else(listed).unwrap_or_else(documented);
        // Snowflake lists a name that was not quoted in upper case.
        if self.setting.adapter.dialect == "snowflake" && resource.setting("quote_columns") != true {
            columns
                .iter_mut()
                .filter(|column| column.name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
                .for_each(|column| column.name = column.name.to_uppercase().into());
        }
        columns
    }

    /// A seed's header, with the types that `column_types` declares or that dbt is sure to infer.
    pub(crate) fn seed_columns(&self, seed: &Resource) -> Option<Vec<Column>> {
        let mut columns = declared_seed_columns(seed)?;
        let inferred = seed.seed_data.iter().flat_map(|data| &data.types);
        for (column, portable) in columns.iter_mut().zip(inferred) {
            if column.data_type.is_none() {
                column.data_type = portable.and_then(|name| self.setting.adapter.seed_type(name)).map(Into::into);
            }
        }
        Some(columns)
    }

    /// A template is told the likely type of every column.
    fn typed_seed_columns(&self, seed: &Resource) -> Option<Vec<Column>> {
        let mut columns = declared_seed_columns(seed)?;
        if let Some(rows) = self.rows(seed).filter(|_| columns.iter().any(|column| column.data_type.is_none())) {
            for (position, column) in columns.iter_mut().enumerate() {
                column
                    .data_type
                    .get_or_insert_with(|| self.setting.adapter.type_named(rows.data_type(position)).into());
            }
        }
        Some(columns)
    }

    fn rows(&self, seed: &Resource) -> Option<Rows> {
        if let Code::Csv(path, _) = &seed.code { Rows::read(path, seed, &self.setting.options) } else { None }
    }

    /// The columns of a query that reads these resources.
    pub(crate) fn query_columns(&self, sql: &str, reads: &[usize]) -> Result<Vec<Column>, Early> {
        let table = |index: &usize| {
            Ok(Table { name: self.resources[*index].relation.name(), columns: self.columns(self.builder(*index))? })
        };
        let parents = reads.iter().map(table).collect::<Result<_, _>>()?;
        Ok(self.engine.output_columns(sql, parents).unwrap_or_else(unknown_columns))
    }

    /// A column's distinct values, from a seed's rows or from a test that lists them.
    pub(crate) fn values(&self, index: usize, column: &str) -> Option<Vec<Json>> {
        let (resource, column) = (&self.resources[index], column.trim().trim_matches(['"', '`']));
        let from_rows = || {
            let headings = declared_seed_columns(resource)?;
            let position = headings.iter().position(|heading| heading.name.eq_ignore_ascii_case(column))?;
            Some(self.rows(resource)?.values(position))
        };
        let lists_them = |test: &&DeclaredTest| {
            test.kind == "accepted_values"
                && test.column.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(column))
                && self.resolve(&test.package, &test.subject) == Ok(index)
        };
        from_rows().or_else(|| {
            Some(items(self.tests.iter().find(lists_them)?.arguments.get("values")?).to_vec())
                .filter(|values| !values.is_empty())
        })
    }
}

/// A seed's header, with the types that `column_types` declares.
fn declared_seed_columns(seed: &Resource) -> Option<Vec<Column>> {
    let Code::Csv(_, Some(header)) = &seed.code else { return None };
    let types = seed.setting("column_types");
    let in_any_case =
        |name: &String| Some(types.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1);
    let declared = |name: &String| scalar(types.get(name).or_else(|| in_any_case(name))?);
    Some(
        header
            .iter()
            .map(|name| declared(name).into_iter().fold(Column::new(name.as_str()), Column::with_type))
            .collect(),
    )
}
