//! Reads what the paths hold, and tells each kind of input from the others.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_dbt::{Options, Project};
use colline_graph::openlineage::is_reported;
use colline_graph::{Diagnostic, DiagnosticCode, Lineage, Text};
use colline_sql::Workers;
use rayon::prelude::*;

use crate::discover::{Discovery, Found, has_extension};
use crate::files::Files;
use crate::ontology::Declared;
use crate::readers::{FoundEstate, Log, Reader, Script, ToolFiles, is_of_tool};
use crate::schema::Export;
use crate::text::read_all;
use crate::{Analyzer, Depth, Error};

pub(crate) struct Inputs {
    pub files: Arc<Files>,
    pub scripts: Vec<Script>,
    pub estate: FoundEstate,
    /// The error to give if the estate's readers find no SQL, since nothing else was found.
    pub if_empty: Option<Error>,
    /// By their own names, which no folder's name changes.
    pub projects: Vec<FoundProject>,
    /// The readers of every other kind of input. Each has something to read.
    pub readers: Vec<Box<dyn Reader>>,
    pub tools: ToolFiles,
    /// By their files' own names.
    pub documents: Vec<Lineage>,
    /// What events say, from files, saved documents and servers.
    pub reported: Vec<Lineage>,
    /// The names and texts of files of events, until they are read together.
    pub events: Vec<(String, String)>,
    pub logs: Vec<Log>,
    /// Of a warehouse's catalog.
    pub exports: Vec<Export>,
    /// No path was given, so the connection is all that there is to read.
    pub is_database_alone: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    pub declared: Vec<Declared>,
    pub folders: Vec<PathBuf>,
}

pub(crate) struct FoundProject {
    /// The path of its manifest, or that of its folder from the graph's root, which a commit's copy has too.
    pub id: Text,
    pub project: Project,
}

/// What is needed to show a place in its source.
#[derive(Default)]
pub struct Sources {
    /// The folder that the graph's paths start from.
    pub root: PathBuf,
    /// Where each source file is, by the name that the graph gives it.
    pub files: BTreeMap<String, PathBuf>,
    pub standard_input: Option<String>,
    /// How many files were read.
    pub count: usize,
    /// How many of those are query history. They are not among `files`, since their text is private, and of any size.
    pub logs: usize,
}

impl Inputs {
    pub(crate) fn new(files: Arc<Files>) -> Self {
        Self {
            scripts: Vec::new(),
            estate: FoundEstate::default(),
            if_empty: None,
            files,
            projects: Vec::new(),
            readers: Vec::new(),
            tools: ToolFiles::default(),
            documents: Vec::new(),
            reported: Vec::new(),
            events: Vec::new(),
            logs: Vec::new(),
            exports: Vec::new(),
            is_database_alone: false,
            diagnostics: Vec::new(),
            sources: Sources::default(),
            declared: Vec::new(),
            folders: Vec::new(),
        }
    }

    /// `-` stands for `standard_input`.
    pub(crate) fn read(
        paths: &[PathBuf],
        standard_input: &mut dyn io::Read,
        analyzer: &Analyzer,
        texts: &Arc<Files>,
        depth: Depth,
        workers: &Workers,
    ) -> Result<Self, Error> {
        if paths.is_empty() && analyzer.connection.is_some() {
            return Ok(Self { is_database_alone: true, ..Self::new(texts.clone()) });
        }
        let options = &analyzer.dbt_options(texts.clone());
        let urls: Vec<&str> = paths.iter().filter_map(|path| as_url(path)).collect();
        let reads_standard_input = paths.iter().any(|path| path.as_os_str() == "-");
        let mut discovery = workers.run(|| Discovery::of(&on_disk(paths), options))?;
        let rules = Arc::new(analyzer.file_rules.under(&discovery.root));
        discovery.skip(&rules);
        let files = std::mem::take(&mut discovery.files);
        let declared = if depth > Depth::Graph { crate::ontology::find(&discovery) } else { Vec::new() };
        let has_input = !files.is_empty()
            || !discovery.projects.is_empty()
            || reads_standard_input
            || !declared.is_empty()
            || !urls.is_empty();
        let mut inputs = Self { declared, folders: discovery.folders.clone(), ..Self::new(texts.clone()) };
        inputs.sources.count = files.len() + usize::from(reads_standard_input) + urls.len();
        inputs.estate.rules = rules;
        inputs.estate.names = discovery.others.iter().map(|path| discovery.relative(path)).collect();
        for folder in &discovery.projects {
            let shown = discovery.relative(folder);
            let options = Options { shown_as: if shown.is_empty() { shown } else { shown + "/" }, ..options.clone() };
            let project = workers.run(|| Project::from_folder(folder, &options))?;
            inputs.sources.count += project.files().len();
            inputs.sources.files.extend(project.files().iter().cloned());
            inputs.add_project(discovery.relative(folder).as_ref(), project);
        }
        let files = inputs.take_tables(files, &discovery)?;
        let read = |mut file: Found| (file.failure.take().map_or_else(|| texts.text(&file.path), Err), file);
        let (mut others, mut of_tools) = (Vec::new(), Vec::new());
        for (text, file) in workers.run(|| files.into_par_iter().map(read).collect::<Vec<_>>()) {
            let name = discovery.relative(&file.path);
            match text {
                Ok(_) if has_extension(&file.path, &["py", "ipynb", "sqlx"]) => {
                    inputs.estate.names.insert(name.clone());
                    inputs.sources.files.insert(name, file.path);
                }
                Ok(text) if file.is_named && colline_estate::is_compiled_graph(&text) => {
                    inputs.estate.compiled_graphs.push(name.clone());
                    inputs.sources.files.insert(name, file.path);
                }
                // A pipe can be read only once, and so whole.
                Ok(text)
                    if file.is_named
                        && !file.path.is_file()
                        && let Some(log) = Log::in_text(&text, &name) =>
                {
                    inputs.logs.push(log)
                }
                Ok(text) if file.is_named && is_of_tool(&file.path, &text) => of_tools.push(file.path),
                Ok(text) if file.is_named && is_other_than_sql(&file.path, &text) => {
                    others.push((file.path, name, text))
                }
                Ok(text) => inputs.add_sql(name, text, file),
                Err(cause) if file.is_named => return Err(Error::Read { path: file.path, cause }),
                Err(cause) => inputs.report_unreadable(name, &cause),
            }
        }
        inputs.sources.count -= of_tools.len();
        workers.run(|| ToolFiles::collect(&discovery, of_tools, &mut inputs));
        others.sort_by(|(a, _, a_text), (b, _, b_text)| (a.file_name(), a_text).cmp(&(b.file_name(), b_text)));
        for (path, name, text) in others {
            if is_events(&path, &text) {
                inputs.events.push((name, text));
            } else {
                inputs.add_json(&path, &text, options, workers)?;
            }
        }
        if !has_input && inputs.readers.is_empty() && inputs.tools.is_empty() {
            let shown: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
            inputs.if_empty = Some(Error::NothingFound(shown.join(", ")));
        }
        let name = Path::new("standard input");
        let given =
            reads_standard_input.then(|| read_all(standard_input, 0).map_err(Error::reading(name))).transpose()?;
        match &given {
            Some(text) if let Some(log) = Log::in_text(text, "<stdin>") => inputs.logs.push(log),
            Some(text) if is_events(name, text) => inputs.events.push(("<stdin>".into(), text.clone())),
            Some(text) if is_json(name, text) => inputs.add_json(name, text, options, workers)?,
            Some(text) => inputs.scripts.push(Script { name: None, text: text.clone(), is_named: true }),
            None => {}
        }
        inputs.projects.sort_by_key(|found| (found.project.name().to_owned(), found.project.platform().clone()));
        colline_dbt::introduce(&mut Vec::from_iter(inputs.projects.iter_mut().map(|found| &mut found.project)));
        for url in urls {
            let (shown, text) = colline_export::fetch_document(url).map_err(Error::Server)?;
            inputs
                .reported
                .push(Lineage::from_json(&text).map_err(|cause| Error::Document { path: shown.into(), cause })?);
        }
        if !inputs.events.is_empty() {
            let read = colline_events::read_files(&std::mem::take(&mut inputs.events));
            inputs.reported.push(read.map_err(|(name, cause)| Error::invalid(Path::new(&name), cause))?);
        }
        (inputs.sources.standard_input, inputs.sources.root) = (given, discovery.root);
        Ok(inputs)
    }

    fn add_sql(&mut self, name: String, text: String, file: Found) {
        self.estate.names.insert(name.clone());
        // No walk has listed the schema that may lie beside a file that is given by name.
        if file.is_named {
            let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
            let beside = colline_estate::schema_names(&name).into_iter();
            let there = beside.filter(|schema| file.path.with_file_name(&schema[folder.len()..]).is_file());
            self.estate.names.extend(there);
        }
        if colline_estate::is_more_than_sql(&text) {
            self.estate.special.insert(name.clone());
        } else {
            self.scripts.push(Script { name: Some(name.clone()), text, is_named: file.is_named });
        }
        self.sources.files.insert(name, file.path);
    }

    /// Takes the logs and the exports of catalogs from among the files that were given by name. Gives the other files.
    fn take_tables(&mut self, files: Vec<Found>, discovery: &Discovery) -> Result<Vec<Found>, Error> {
        let mut others = Vec::with_capacity(files.len());
        for file in files {
            let path = &file.path;
            if !file.is_named || crate::discover::is_sql(path) {
                others.push(file);
            } else if let Some(log) = Log::in_file(path, discovery.relative(path))? {
                self.logs.push(log);
            } else if let Some(export) = Export::in_file(path) {
                self.exports.push(export.map_err(|cause| Error::invalid(path, cause))?);
            } else if has_extension(path, &["csv", "tsv", "gz"]) && !crate::text::is_gzipped_json(path) {
                let cause = "it is neither query history, which has a column called query or query_text, nor an export of columns, views or routines";
                return Err(Error::invalid(path, cause));
            } else {
                others.push(file);
            }
        }
        Ok(others)
    }

    pub(crate) fn report_unreadable(&mut self, name: String, cause: &io::Error) {
        let mut diagnostic =
            Diagnostic::of(DiagnosticCode::UnreadableFile, "a file that cannot be read").with_detail(cause.to_string());
        (diagnostic.file, diagnostic.line, diagnostic.column) = (Some(name.into()), Some(1), Some(1));
        self.diagnostics.push(diagnostic);
    }

    fn add_project(&mut self, path: &Path, project: Project) {
        self.projects.push(FoundProject { id: path.to_string_lossy().as_ref().into(), project });
    }

    fn add_json(&mut self, path: &Path, text: &str, options: &Options, workers: &Workers) -> Result<(), Error> {
        if colline_dbt::is_manifest(text) {
            self.add_project(path, workers.run(|| Project::from_manifest(path, text, options))?);
        } else {
            let document = Lineage::from_json(text).map_err(|cause| Error::Document { path: path.into(), cause })?;
            if is_reported(&document) { self.reported.push(document) } else { self.documents.push(document) }
        }
        Ok(())
    }
}

/// The paths that are neither an address nor `-`.
pub(crate) fn on_disk(paths: &[PathBuf]) -> Vec<&Path> {
    paths.iter().map(PathBuf::as_path).filter(|path| as_url(path).is_none() && path.as_os_str() != "-").collect()
}

/// Whether a file that is given by name holds events, a manifest or a saved document.
pub(crate) fn is_other_than_sql(path: &Path, text: &str) -> bool {
    is_events(path, text) || is_json(path, text)
}

pub(crate) fn as_url(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.starts_with("http://") || text.starts_with("https://"))
}

fn is_events(path: &Path, text: &str) -> bool {
    has_extension(path, &["jsonl", "ndjson"]) || colline_events::holds_events(text)
}

/// SQL can start with a brace too, where that is a template's.
fn is_json(path: &Path, text: &str) -> bool {
    let opens_object =
        text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']));
    opens_object || has_extension(path, &["json"]) || crate::text::is_gzipped_json(path)
}
