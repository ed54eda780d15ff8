//! Reads a dbt project or manifest. Each model is one unit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_dbt::{Build, Edit, Engine, Project, Query, Script, Table};
use colline_graph::{Column, ColumnRef, Draft, Node, Text, marker};
use colline_semantic::Layers;
use colline_sql::{Anchor, Catalog, CatalogError, CatalogTable, MemoryCatalog, Model, Settings, SourceMap, Unit};
use rayon::prelude::*;

use super::questions::{Questions, Surroundings};
use super::{Edited, Reader};
use crate::catalogs::{Catalogs, FirstOf, ProjectTables};
use crate::inputs::FoundProject;

pub(crate) struct DbtReader {
    /// The path of its folder or its manifest, which tells it from the other projects.
    pub id: Text,
    pub build: Build,
    pub settings: Arc<Settings>,
    questions: Arc<Questions>,
    /// By the model's position in the build.
    units: BTreeMap<usize, Arc<Unit>>,
    /// The models' hooks, by the same positions.
    hooks: BTreeMap<usize, Arc<Unit>>,
    /// Those that are of no model.
    scripts: Vec<Arc<Unit>>,
    semantic_layer: Layers,
    /// The models whose SQL has not been given out since it was last rendered.
    newly_rendered: Vec<usize>,
    /// How many times the project reads each of its files, by the file's name in the graph.
    files: BTreeMap<String, usize>,
    /// Its own folder, and its packages'.
    pub folders: Vec<PathBuf>,
    pub disabled_model_files: BTreeSet<String>,
}

impl DbtReader {
    /// Renders the project, whose SQL is read with `settings`, in a graph whose own namespace is `graph_namespace`.
    /// `previous` is the same project as it was last read.
    pub(crate) fn new(
        FoundProject { id, project }: FoundProject,
        settings: Settings,
        graph_namespace: &str,
        catalog: Arc<dyn Catalog>,
        previous: Option<&Self>,
    ) -> Self {
        let settings = Arc::new(settings);
        let questions = previous.map(|previous| previous.questions.clone()).unwrap_or_default();
        let mut files = BTreeMap::new();
        for (name, _) in project.files() {
            *files.entry(name.clone()).or_default() += 1;
        }
        let folders = project.folders().to_vec();
        let disabled_model_files = project.disabled_model_files().iter().map(ToString::to_string).collect();
        let engine = SqlEngine {
            namespace: Some(settings.namespace()).filter(|namespace| *namespace != graph_namespace).map(Text::from),
            settings: settings.clone(),
            known: Arc::new(KnownTables { questions: questions.clone(), listed: catalog.clone() }),
            listed: catalog,
        };
        let mut build = Project::render(project, Arc::new(engine), previous.map(|previous| &previous.build));
        let semantic_layer = build.read_semantic_layer(&id, |project| Layers::of_dbt(project, &settings));
        let mut reader = Self {
            id,
            build,
            settings,
            questions,
            units: BTreeMap::new(),
            hooks: BTreeMap::new(),
            scripts: Vec::new(),
            semantic_layer,
            newly_rendered: Vec::new(),
            files,
            folders,
            disabled_model_files,
        };
        reader.make_units(reader.build.models());
        reader.scripts = reader.build.scripts().iter().map(|script| reader.script_unit(script.clone())).collect();
        reader
    }

    /// How many times a model has been rendered since the project was read.
    pub(crate) fn renderings(&self) -> usize {
        self.build.renderings()
    }

    /// Brings the SQL of each model, by its unique id, up to date.
    pub(crate) fn update_sql(&mut self, by_id: &mut BTreeMap<String, String>) {
        for position in self.newly_rendered.drain(..) {
            let Some(unit) = self.units.get(&position) else { continue };
            let Some(model) = &unit.model else { continue };
            if self.build.has_sql(position) {
                by_id.insert(model.id.to_string(), unit.text.clone());
            } else {
                by_id.remove(model.id.as_str());
            }
        }
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The units that one of its files would give if it had this text.
    pub(crate) fn preview(&self, name: &str, text: &str) -> Vec<Arc<Unit>> {
        self.build.preview(name, text, |query| Arc::new(self.unit(query)))
    }

    fn make_units(&mut self, models: Vec<usize>) {
        let units_of = |model: &usize| {
            let mut query = self.build.query(*model)?;
            let hooks = query.hooks.take().map(|script| self.script_unit(script));
            Some((*model, Arc::new(self.unit(query)), hooks))
        };
        for (model, unit, hooks) in models.par_iter().filter_map(units_of).collect::<Vec<_>>() {
            self.units.insert(model, unit);
            self.hooks.remove(&model);
            self.hooks.extend(hooks.map(|hooks| (model, hooks)));
        }
        self.newly_rendered.extend(models);
    }

    fn script_unit(&self, script: Script) -> Arc<Unit> {
        Arc::new(Unit {
            path: Some(script.file),
            text: script.sql,
            source_map: Some(SourceMap { anchors: Vec::new(), file_text: script.file_text, start: script.start }),
            defaults: Some(self.settings.clone()),
            project: Some(self.id.clone()),
            is_hook: script.is_hook,
            ..Unit::default()
        })
    }

    fn unit(&self, query: Query) -> Unit {
        let anchors = query.origins.iter().map(|origin| Anchor {
            in_unit: origin.in_output,
            in_file: query.template_start + origin.in_template,
            is_verbatim: origin.is_verbatim,
        });
        Unit {
            path: Some(query.file.clone()),
            text: query.sql.unwrap_or_default().to_owned(),
            source_map: Some(SourceMap {
                anchors: anchors.collect(),
                file_text: query.file_text,
                start: query.template_start,
            }),
            defaults: Some(self.settings.clone()),
            model: Some(Model {
                id: query.id.into(),
                name: query.name.into(),
                relation: query.relation,
                later_runs_from: query.later_runs_from,
                is_open: query.is_open,
                is_private: query.is_ephemeral,
                reads: query.reads,
                diagnostics: query.diagnostics,
                explains_placeholders: query.explains_placeholders,
                layer: None,
            }),
            project: Some(self.id.clone()),
            ..Unit::default()
        }
    }
}

impl Reader for DbtReader {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.units
            .values()
            .chain(self.hooks.values())
            .chain(&self.scripts)
            .chain(self.semantic_layer.units())
            .cloned()
            .collect()
    }

    fn edit(&mut self, name: &str, path: &Path) -> Edited {
        match self.files.get(name) {
            None => Edited::Done,
            Some(1) if let Edit::Rendered(models) = self.build.edit(name, path) => {
                self.make_units(models);
                Edited::Done
            }
            Some(_) => Edited::NeedsReading,
        }
    }

    fn list_tables(&self, catalogs: &mut Catalogs) {
        catalogs.add_project(ProjectTables {
            project: self.id.clone(),
            namespace: self.settings.namespace().into(),
            certain: self.build.seeds(),
            cataloged: self.build.cataloged(),
            documented: self.build.documented_sources(),
        });
    }

    fn has_questions(&self) -> bool {
        !self.questions.is_empty() && self.build.asks_about_tables()
    }

    fn learn(&mut self, surroundings: &Surroundings) -> bool {
        if !self.has_questions() || !self.questions.answer(&self.id, self.settings.namespace(), surroundings) {
            return false;
        }
        let models = self.build.ask_again();
        self.make_units(models);
        true
    }

    fn describe_own_tables(&mut self, draft: &mut Draft) {
        self.build.describe_own_tables(draft);
    }

    fn describe_the_rest(&self, draft: &mut Draft) {
        self.build.describe_sources_and_users(draft);
        self.semantic_layer.describe(draft);
    }

    fn can_patch(&self) -> bool {
        // A patch replaces all the diagnostics of a file, which a model shares with its hooks.
        !self.build.compares_with_catalog() && self.hooks.is_empty() && self.semantic_layer.is_empty()
    }
}

pub(crate) fn add_tables(tables: impl IntoIterator<Item = Table>, catalog: &mut MemoryCatalog) {
    for Table { name, columns } in tables.into_iter().filter(|table| !table.name.is_empty()) {
        let mut table = CatalogTable::new(columns);
        table.name = name;
        catalog.insert("", table);
    }
}

/// What a template is told of the tables outside its project.
struct KnownTables {
    questions: Arc<Questions>,
    listed: Arc<dyn Catalog>,
}

impl Catalog for KnownTables {
    /// The code that builds a table comes before a catalog, unless it leaves the columns open.
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let Some(built) = self.questions.ask(name) else { return self.listed.table(name) };
        if built.columns.iter().any(|column| column.name == marker::STAR)
            && let Ok(Some(listed)) = self.listed.table(name)
        {
            return Ok(Some(listed));
        }
        let mut table = CatalogTable::new(built.columns);
        table.name = built.name;
        Ok(Some(table))
    }
}

struct SqlEngine {
    settings: Arc<Settings>,
    /// The project's namespace, if that is not the graph's own.
    namespace: Option<Text>,
    /// The user's catalogs and saved documents.
    listed: Arc<dyn Catalog>,
    /// Those, and what the other inputs build.
    known: Arc<dyn Catalog>,
}

/// A look-up that fails is reported when the SQL that reads the table is analysed.
fn columns_in(catalog: &dyn Catalog, name: &[Text]) -> Option<Vec<Column>> {
    let ask = |parts: &[Text]| catalog.table(&parts.iter().map(Text::as_str).collect::<Vec<_>>()).ok()?;
    let folded: Vec<Text> = name.iter().map(|part| part.to_lowercase().into()).collect();
    let table = ask(name).or_else(|| ask(&folded))?;
    (!table.columns.is_empty()).then_some(table.columns)
}

impl Engine for SqlEngine {
    fn output_columns(&self, sql: &str, parents: Vec<Table>) -> Option<Vec<Column>> {
        let mut of_parents = MemoryCatalog::default();
        add_tables(parents, &mut of_parents);
        colline_sql::output_columns(sql, &self.settings, &FirstOf(vec![Arc::new(of_parents), self.known.clone()]))
    }

    fn named_columns(&self, sql: &str, parents: Vec<Table>) -> Option<(Vec<ColumnRef>, Vec<Text>)> {
        let mut of_parents = MemoryCatalog::default();
        add_tables(parents, &mut of_parents);
        colline_sql::named_columns(sql, &self.settings, &of_parents).map(|named| (named.found, named.unresolved))
    }

    fn listed_columns(&self, name: &[Text]) -> Option<Vec<Column>> {
        columns_in(&self.listed, name)
    }

    fn known_columns(&self, name: &[Text]) -> Option<Vec<Column>> {
        columns_in(&self.known, name)
    }

    fn table_id(&self, relation: &str) -> Text {
        let name = colline_sql::table_id(relation, &self.settings);
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{name}").into(),
            None => name,
        }
    }

    fn new_node(&self, id: &Text) -> Node {
        let mut node = Node::new(id, [""; 0]);
        if let Some(namespace) = &self.namespace {
            node.namespace = Some(namespace.clone());
            node.name = id.get(namespace.len() + 1..).map(Text::from);
        }
        node
    }

    fn column_id(&self, name: &str) -> Text {
        colline_sql::column_id(name, &self.settings)
    }

    fn enforces_keys(&self) -> bool {
        colline_sql::enforces_keys(self.settings.dialect)
    }
}
