use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_graph::{Category, Diagnostic, Lineage, NodeKind};
use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect, MemoryCatalog, Script, Settings, Workers};
use rayon::prelude::*;

use crate::discover::{Discovery, Found};
use crate::live::Connection;
use crate::text::{read_all, read_text};
use crate::{Error, schema};

/// Works out lineage. Each method that takes `self` sets one of the command line's options.
#[derive(Clone, Default)]
#[must_use]
pub struct Analyzer {
    settings: Settings,
    dialect: Option<Dialect>,
    schema_files: Vec<PathBuf>,
    catalogs: Vec<Arc<dyn Catalog>>,
    connection: Option<String>,
    threads: usize,
    hide_temporary: bool,
}

/// A graph, and what is needed to show its diagnostics in their sources.
pub struct Analysis {
    pub lineage: Lineage,
    /// Where each script is, by the name that the graph gives it.
    pub scripts: BTreeMap<String, PathBuf>,
    pub standard_input: Option<String>,
    /// How many SQL files and saved documents were read.
    pub files: usize,
}

impl Analyzer {
    /// An analyzer for the generic dialect, with no catalog.
    pub fn new() -> Self {
        Self::default()
    }

    /// The dialect of the SQL. Without one it is that of the connection, or generic.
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
        self.settings.namespace = Some(namespace.into());
        self
    }

    /// The value of a placeholder such as `${name}`.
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

    /// Reads table definitions from a PostgreSQL URL or a DuckDB file. Nothing is written there.
    pub fn connect(self, address: impl Into<String>) -> Self {
        Self { connection: Some(address.into()), ..self }
    }

    /// How many threads to use; 0 means one for each core. The result does not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Whether to leave temporary tables out, and join the edges across them.
    pub fn hide_temporary(self, hide_temporary: bool) -> Self {
        Self { hide_temporary, ..self }
    }

    /// The lineage of one script. Its bare queries target `__result__`.
    pub fn analyze_sql(&self, sql: &str) -> Result<Lineage, Error> {
        self.link(Inputs { scripts: vec![Script::new(None, sql.into())], ..Inputs::default() }, &self.workers()?)
    }

    /// One graph from SQL files, folders of them, and saved documents. `colline.toml` is not read.
    pub fn analyze_paths<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Result<Lineage, Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        analyze(self, &paths, &mut io::empty()).map(|analysis| analysis.lineage)
    }

    fn workers(&self) -> Result<Workers, Error> {
        // Each thread reserves a large stack, and more than this many cannot help.
        Workers::new(self.threads.min(256)).map_err(Error::Threads)
    }

    fn link(&self, mut inputs: Inputs, workers: &Workers) -> Result<Lineage, Error> {
        let connection = self.connection.as_deref().map(Connection::new).transpose()?;
        let mut settings = self.settings.clone();
        settings.dialect =
            self.dialect.or(connection.as_ref().map(|connection| connection.dialect)).unwrap_or_default();
        let saved_namespace = inputs.documents.first().map(|document| document.namespace().into());
        settings.namespace = settings
            .namespace
            .or(connection.as_ref().map(|connection| connection.namespace.clone()))
            .or(saved_namespace);

        let mut listed = MemoryCatalog::default();
        for file in &self.schema_files {
            inputs.diagnostics.extend(schema::read(file, &settings, workers, &mut listed)?);
        }
        let mut saved = MemoryCatalog::default();
        for document in inputs.documents.iter().filter(|document| {
            !inputs.scripts.is_empty() && Some(document.namespace()) == settings.namespace.as_deref()
        }) {
            schema::add_nodes(document.nodes().iter().filter(|node| node.kind != NodeKind::Source), &mut saved);
        }
        let own: [Arc<dyn Catalog>; 1] = [Arc::new(listed)];
        let catalogs = self
            .catalogs
            .iter()
            .cloned()
            .chain(own)
            .chain(connection.map(|connection| connection.catalog))
            .chain([Arc::new(saved) as _]);
        let catalog = FirstOf(catalogs.collect());

        let fresh =
            (!inputs.scripts.is_empty()).then(|| colline_sql::analyze(inputs.scripts, &settings, &catalog, workers));
        let diagnosed =
            (!inputs.diagnostics.is_empty()).then(|| Lineage::builder().diagnostics(inputs.diagnostics, 0).build());
        let lineage =
            fresh.into_iter().chain(inputs.documents).chain(diagnosed).reduce(Lineage::combine).unwrap_or_default();
        Ok(if self.hide_temporary { lineage.without_temporary() } else { lineage })
    }
}

/// What the command line does with its paths, of which `-` stands for `standard_input`.
pub fn analyze(analyzer: &Analyzer, paths: &[PathBuf], standard_input: &mut dyn io::Read) -> Result<Analysis, Error> {
    let (dashes, on_disk): (Vec<&Path>, Vec<&Path>) =
        paths.iter().map(PathBuf::as_path).partition(|path| path.as_os_str() == "-");
    let (mut discovery, workers) = (Discovery::of(&on_disk)?, analyzer.workers()?);
    let files = std::mem::take(&mut discovery.files);
    if files.is_empty() && dashes.is_empty() {
        return Err(Error::NothingFound(
            paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "),
        ));
    }
    let count = files.len() + dashes.len().min(1);
    let read = |mut file: Found| (file.failure.take().map_or_else(|| read_text(&file.path), Err), file);
    let (mut inputs, mut scripts) = (Inputs::default(), BTreeMap::new());
    for (text, file) in workers.run(|| files.into_par_iter().map(read).collect::<Vec<_>>()) {
        let name = discovery.relative(&file.path);
        match text {
            Ok(text) if file.is_named && is_json(&file.path, &text) => inputs.add_document(&file.path, &text)?,
            Ok(text) => {
                inputs.scripts.push(Script::new(Some(&name), text));
                scripts.insert(name, file.path);
            }
            Err(cause) if file.is_named => return Err(Error::Read { path: file.path, cause }),
            Err(cause) => {
                let mut diagnostic =
                    Diagnostic::new(Category::NotModelled, "a file that cannot be read").with_detail(cause.to_string());
                (diagnostic.file, diagnostic.line, diagnostic.column) = (Some(name.into()), Some(1), Some(1));
                inputs.diagnostics.push(diagnostic);
            }
        }
    }
    let name = Path::new("standard input");
    let standard_input =
        dashes.first().map(|_| read_all(standard_input, 0).map_err(Error::reading(name))).transpose()?;
    match &standard_input {
        Some(text) if is_json(name, text) => inputs.add_document(name, text)?,
        Some(text) => inputs.scripts.push(Script::new(None, text.clone())),
        None => {}
    }
    Ok(Analysis { lineage: analyzer.link(inputs, &workers)?, scripts, standard_input, files: count })
}

/// SQL can start with a brace too, where that is a template's.
fn is_json(path: &Path, text: &str) -> bool {
    let opens_object =
        text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
    opens_object || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

#[derive(Default)]
struct Inputs {
    scripts: Vec<Script>,
    documents: Vec<Lineage>,
    diagnostics: Vec<Diagnostic>,
}

impl Inputs {
    fn add_document(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        self.documents.push(Lineage::from_json(text).map_err(|cause| Error::Document { path: path.into(), cause })?);
        Ok(())
    }
}

/// The first catalog that has the table answers. A failure counts only if none of the others has it.
struct FirstOf(Vec<Arc<dyn Catalog>>);

impl Catalog for FirstOf {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let mut failure = None;
        for catalog in &self.0 {
            match catalog.table(name) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), Err)
    }
}
