use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_dbt::{Options, Project};
use colline_graph::Lineage;
use colline_graph::openlineage::Naming;
use colline_sql::{Catalog, Depth, Dialect, Plans, Settings, Unit, Workers};

use crate::files::Files;
use crate::inputs::{Inputs, Sources};
use crate::linking::{Lifetime, Linking};
use crate::live::{Connection, Database};
use crate::ontology::Declared;
use crate::readers::{PlacedRules, Script};
use crate::{Error, Workspace, analyze};

/// Works out lineage. Each method that takes `self` sets one of the command line's options.
#[derive(Clone, Default)]
#[must_use]
pub struct Analyzer {
    settings: Settings,
    dialect: Option<Dialect>,
    pub(crate) schema_files: Vec<PathBuf>,
    pub(crate) catalogs: Vec<Arc<dyn Catalog>>,
    pub(crate) connection: Option<String>,
    pub(crate) reads_whole_database: bool,
    /// Query history, BI tools and events are left out.
    pub(crate) is_code_only: bool,
    pub(crate) keeping: colline_history::Keeping,
    target: Option<String>,
    trusts_yaml: bool,
    threads: usize,
    pub(crate) hide_temporary: bool,
    pub(crate) naming: Naming,
    pub(crate) tags: crate::Tags,
    pub(crate) file_rules: PlacedRules,
}

/// A graph, and what is needed to show its diagnostics in their sources.
pub struct Analysis {
    pub lineage: Lineage,
    pub sources: Sources,
    /// The SQL of each dbt model, by its unique id.
    pub rendered: BTreeMap<String, String>,
    /// The units outside dbt whose SQL is made by a template or a program, as the inputs were last read.
    pub made_units: Vec<Arc<Unit>>,
    /// The files of the dbt models that the target leaves disabled.
    pub disabled: BTreeSet<String>,
    /// There are none at [`Depth::Graph`].
    pub plans: Plans,
    pub(crate) declared: Vec<Declared>,
    /// The folders and projects that were given.
    pub folders: Vec<PathBuf>,
    pub(crate) database: Option<Database>,
    /// The first of the dbt projects' names.
    pub(crate) dbt_project: Option<String>,
}

impl Analysis {
    /// That of its dbt project, or of its folder.
    pub fn name(&self) -> String {
        let folder = || self.sources.root.file_name().map(|name| name.to_string_lossy().into_owned());
        self.dbt_project.clone().or_else(folder).unwrap_or("project".into())
    }
}

impl Analyzer {
    /// An analyzer for the generic dialect, with no catalog.
    pub fn new() -> Self {
        Self::default()
    }

    /// The dialect of the SQL. Without one it is that of the dbt adapter or the connection, or generic.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// The database of names that give none.
    pub fn default_database(mut self, name: impl Into<String>) -> Self {
        self.settings.default_database = Some(name.into());
        self
    }

    /// The schema of names that give none.
    pub fn default_schema(mut self, name: impl Into<String>) -> Self {
        self.settings.default_schema = Some(name.into());
        self
    }

    /// The OpenLineage namespace of the tables.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = Some(colline_sql::address_without_credentials(&namespace.into()));
        self
    }

    /// The target of a dbt project's profile.
    pub fn target(self, name: impl Into<String>) -> Self {
        Self { target: Some(name.into()), ..self }
    }

    /// Whether the columns that dbt's YAML lists for a source are all that it has. A catalog still comes first.
    pub fn trust_yaml(self, trusts_yaml: bool) -> Self {
        Self { trusts_yaml, ..self }
    }

    /// The value of a placeholder such as `${name}`, or of a dbt var. dbt reads the value as YAML.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.variables.insert(name.into(), value.into());
        self
    }

    /// Adds a file of table definitions: JSON, DDL, an information_schema CSV or dbt's `catalog.json`.
    pub fn schema_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.schema_files.push(path.into());
        self
    }

    /// Adds a catalog. Catalogs are asked in the order given, before schema files and the connection.
    pub fn catalog(mut self, catalog: impl Catalog + 'static) -> Self {
        self.catalogs.push(Arc::new(catalog));
        self
    }

    /// Reads table definitions from a PostgreSQL or MySQL URL, or a DuckDB file. Nothing is written there.
    /// With no paths, the whole database is what is analysed.
    pub fn connect(self, address: impl Into<String>) -> Self {
        Self { connection: Some(address.into()), ..self }
    }

    /// Whether to add all the connection's views, routines and triggers to the paths, as `colline impact` does.
    pub fn whole_database(self, reads_whole_database: bool) -> Self {
        Self { reads_whole_database, ..self }
    }

    /// Whether the expressions of query history keep the literals of one query of each shape. They are masked by default.
    pub fn keep_literals(mut self, keeps_literals: bool) -> Self {
        self.keeping.literals = keeps_literals;
        self
    }

    /// Whether the jobs of query history list who ran them.
    pub fn keep_users(mut self, keeps_users: bool) -> Self {
        self.keeping.users = keeps_users;
        self
    }

    /// How many threads to use; 0 means one for each core. The result does not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Whether to leave temporary tables out, and join the edges across them.
    pub fn hide_temporary(self, hide_temporary: bool) -> Self {
        Self { hide_temporary, ..self }
    }

    #[doc(hidden)]
    pub fn hides_temporary(&self) -> bool {
        self.hide_temporary
    }

    /// The lineage of one script. Its bare queries target `__result__`.
    pub fn analyze_sql(&self, sql: &str) -> Result<Lineage, Error> {
        let workers = self.workers()?;
        let mut inputs = Inputs::new(Arc::default());
        inputs.scripts.push(Script { name: None, text: sql.into(), is_named: false });
        let (_, analysis, _) = Linking::start(self, inputs, Depth::Graph, Lifetime::OneUse, None, &workers)?;
        Ok(analysis.lineage)
    }

    /// One graph from SQL files, folders, dbt projects and manifests, saved documents, files of OpenLineage events or of
    /// query history, and the URLs of colline servers. `colline.toml` is not read.
    pub fn analyze_paths<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Result<Lineage, Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        analyze(self, &paths, &mut io::empty(), Depth::Graph).map(|analysis| analysis.lineage)
    }

    /// Analyses the same paths as [`Self::analyze_paths`], and keeps what it needs to follow edits to them.
    pub fn workspace<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Result<Workspace, Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        Workspace::open(self, &paths, &mut io::empty(), Depth::Graph)
    }

    pub(crate) fn workers(&self) -> Result<Workers, Error> {
        // Each thread reserves a large stack, and more than this many cannot help.
        Workers::new(self.threads.min(256)).map_err(Error::Threads)
    }

    pub(crate) fn dbt_options(&self, files: Arc<Files>) -> Options {
        Options {
            dialect: self.dialect.map(|dialect| dialect.name().into()),
            target: self.target.clone(),
            variables: self.settings.variables.clone(),
            default_database: self.settings.default_database.clone(),
            default_schema: self.settings.default_schema.clone(),
            trusts_yaml: self.trusts_yaml,
            dot_env: Arc::default(),
            shown_as: String::new(),
            files,
        }
    }

    /// What the options leave open comes from the connection, then the first dbt project, then the first document.
    /// [`Inputs`] orders those so that no folder's name decides.
    pub(crate) fn script_settings(&self, connection: Option<&Connection>, inputs: &Inputs) -> Settings {
        let mut settings = self.settings.clone();
        let platform = inputs.projects.first().map(|found| found.project.platform());
        settings.dialect = (self.dialect.or(connection.map(|connection| connection.dialect)))
            .or_else(|| platform?.dialect.parse().ok())
            .unwrap_or_default();
        settings.default_database = settings.default_database.or_else(|| platform?.database.clone());
        settings.namespace = (settings.namespace.or(connection.map(|connection| connection.namespace.clone())))
            .or_else(|| inputs.projects.first()?.project.namespace())
            .or(inputs.documents.first().map(|document| document.namespace().into()));
        settings
    }

    pub(crate) fn project_settings(&self, project: &Project, shared: &Settings) -> Settings {
        let platform = project.platform();
        let is_chosen = self.settings.namespace.is_some() || self.connection.is_some();
        Settings {
            dialect: platform.dialect.parse().ok().filter(|own| *own != Dialect::Generic).unwrap_or(shared.dialect),
            default_database: platform.database.clone(),
            default_schema: platform.schema.clone(),
            namespace: if is_chosen { None } else { project.namespace() }.or(shared.namespace.clone()),
            variables: BTreeMap::new(),
            depth: shared.depth,
            budget: shared.budget,
        }
    }
}
