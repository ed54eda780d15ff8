//! Takes the readers' units through the one linker, and joins saved documents and events to its graph.

use std::path::PathBuf;
use std::sync::Arc;

use colline_graph::openlineage::{Naming, joined};
use colline_graph::{DEFAULT_NAMESPACE, Diagnostic, Draft, Lineage};
use colline_sql::{Catalog, Depth, Linker, MemoryCatalog, Plans, Settings, Unit, Workers};
use colline_verify::RESULTS_FILE;

use crate::catalogs::Catalogs;
use crate::inputs::Inputs;
use crate::live::Connection;
use crate::readers::{DatabaseReader, DbtReader, EstateReader, HistoryReader, Reader, SqlFiles, Surroundings};
use crate::{Analysis, Analyzer, Error, Update, schema, verify};

/// How many times the inputs are linked at most, when templates ask about tables that depend on other such answers.
/// It is odd, so that an answer which keeps undoing itself ends as not given, and the template says so.
const MAX_ROUNDS: usize = 99;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    /// Nothing is kept for a later update.
    OneUse,
    Lasting,
}

/// The inputs as they were last read, and the linker that has their units.
pub(crate) struct Linking {
    pub readers: Readers,
    pub linker: Linker,
    lifetime: Lifetime,
    pub catalogs: Catalogs,
    /// Those of files that could not be read, and of schema files.
    pub diagnostics: Vec<Diagnostic>,
    additions: Additions,
    /// How many times the present readers had rendered a model, as of the last update.
    renderings: usize,
    is_code_only: bool,
}

pub(crate) struct Readers {
    pub scripts: SqlFiles,
    pub projects: Vec<DbtReader>,
    pub others: Vec<Box<dyn Reader>>,
    /// One of those may take a SQL file for its own.
    pub has_estate: bool,
}

/// What is done to the linker's graph.
struct Additions {
    settings: Settings,
    documents: Vec<Lineage>,
    /// The file of the results of `colline verify`.
    results: Option<PathBuf>,
    reported: Vec<Lineage>,
    naming: Naming,
    tags: crate::Tags,
    hides_temporary: bool,
}

impl Readers {
    pub(crate) fn all(&self) -> impl Iterator<Item = &dyn Reader> {
        let projects = self.projects.iter().map(|project| project as &dyn Reader);
        projects.chain([&self.scripts as &dyn Reader]).chain(self.others.iter().map(|other| &**other as &dyn Reader))
    }

    pub(crate) fn all_mut(&mut self) -> impl Iterator<Item = &mut dyn Reader> {
        let projects = self.projects.iter_mut().map(|project| project as &mut dyn Reader);
        let others = self.others.iter_mut().map(|other| &mut **other as &mut dyn Reader);
        projects.chain([&mut self.scripts as &mut dyn Reader]).chain(others)
    }

    /// How many of them have something to read.
    fn count(&self) -> usize {
        self.projects.len() + usize::from(!self.scripts.is_empty()) + self.others.len()
    }

    fn describe(&mut self, draft: &mut Draft, diagnostics: &[Diagnostic]) {
        self.all_mut().for_each(|reader| reader.describe_own_tables(draft));
        self.all().for_each(|reader| reader.describe_the_rest(draft));
        draft.diagnostics.extend_from_slice(diagnostics);
    }
}

impl Linking {
    /// Analyses inputs that have just been read. Unless that fails, it takes what it can use from `previous`.
    pub(crate) fn start(
        analyzer: &Analyzer,
        mut inputs: Inputs,
        depth: Depth,
        lifetime: Lifetime,
        mut previous: Option<&mut Self>,
        workers: &Workers,
    ) -> Result<(Self, Analysis, Update), Error> {
        let is_code_only = analyzer.is_code_only;
        if is_code_only {
            inputs.logs.clear();
            inputs.reported.clear();
        }
        let connection = analyzer.connection.as_deref().map(Connection::new).transpose()?;
        // Results are matched to the SQL by its text. A new verification starts from none.
        let results = Some(inputs.sources.root.join(RESULTS_FILE));
        let results = results.filter(|file| file.is_absolute() && file.is_file() && depth != Depth::Queries);
        let settings = Settings {
            depth: if results.is_some() { Depth::Queries } else { depth },
            ..analyzer.script_settings(connection.as_ref(), &inputs)
        };
        let mut given = analyzer.catalogs.clone();
        given.push(read_schema_files(analyzer, &settings, &mut inputs, workers)?);
        given.extend(connection.as_ref().map(|connection| connection.catalog.clone()));
        let mut catalogs = Catalogs::new(given, &inputs.documents);

        add_warehouse_readers(analyzer, connection.as_ref(), &settings, &mut inputs, workers)?;
        let dbt_project = inputs.projects.first().map(|found| found.project.name().to_owned());
        let (scripts, estate) = workers.run(|| read_estate(&mut inputs, &settings));
        if let (Some(error), true) = (inputs.if_empty, estate.reading.is_empty()) {
            return Err(error);
        }
        let mut made_units = [scripts.units(), estate.units()].concat();
        made_units.retain(|unit| unit.source_map.is_some());
        let has_estate =
            !estate.reading.is_empty() || !estate.reading.files.is_empty() || !estate.reading.claimed.is_empty();
        let mut readers = Readers { scripts, projects: Vec::new(), others: inputs.readers, has_estate };
        if has_estate {
            readers.others.push(Box::new(estate));
        }
        readers.others.extend(workers.run(|| inputs.tools.into_reader(&settings, &analyzer.naming)));
        for found in inputs.projects {
            let defaults = analyzer.project_settings(&found.project, &settings);
            let catalog = Arc::new(catalogs.outside_projects(defaults.namespace()));
            let mut earlier = previous.iter().flat_map(|previous| &previous.readers.projects);
            let earlier = earlier.find(|earlier| earlier.id == found.id);
            let namespace = settings.namespace();
            readers.projects.push(workers.run(|| DbtReader::new(found, defaults, namespace, catalog, earlier)));
        }
        readers.all().for_each(|reader| reader.list_tables(&mut catalogs));

        let may_link_again =
            lifetime == Lifetime::Lasting || (readers.count() > 1 && readers.all().any(Reader::has_questions));
        let mut linker = if may_link_again { Linker::lasting } else { Linker::for_one_use }(settings.clone());
        if let Some(previous) = &mut previous
            && *previous.linker.settings() == settings
        {
            std::mem::swap(&mut linker, &mut previous.linker);
            linker.forget_surroundings();
        }
        let mut analysis = Analysis {
            lineage: Lineage::default(),
            sources: inputs.sources,
            rendered: Default::default(),
            made_units,
            disabled: readers.projects.iter().flat_map(|project| project.disabled_model_files.clone()).collect(),
            plans: Plans::default(),
            declared: inputs.declared,
            folders: inputs.folders,
            database: connection.map(|connection| connection.database),
            dbt_project,
        };
        let additions = Additions {
            settings,
            documents: inputs.documents,
            results,
            reported: inputs.reported,
            naming: analyzer.naming.clone(),
            tags: analyzer.tags.clone(),
            hides_temporary: analyzer.hide_temporary && depth == Depth::Graph,
        };
        let diagnostics = inputs.diagnostics;
        let mut linking =
            Self { readers, linker, lifetime, catalogs, diagnostics, additions, renderings: 0, is_code_only };
        let update = workers.run(|| linking.update(&mut analysis));
        Ok((linking, analysis, update))
    }

    /// Brings the analysis up to date with the readers' units. It must run on one of the workers.
    pub(crate) fn update(&mut self, analysis: &mut Analysis) -> Update {
        let mut update = Update::default();
        if self.readers.count() == 0 {
            analysis.lineage = Lineage::builder().diagnostics(self.diagnostics.clone(), 0).build();
        } else {
            self.link_until_answered(analysis, &mut update);
        }
        if !self.additions.is_empty() {
            let lineage = std::mem::take(&mut analysis.lineage);
            analysis.lineage = self.additions.apply(lineage, &analysis.plans, self.lifetime);
        }
        self.readers.projects.iter_mut().for_each(|project| project.update_sql(&mut analysis.rendered));
        let renderings: usize = self.readers.projects.iter().map(DbtReader::renderings).sum();
        update.models_rendered = renderings - std::mem::replace(&mut self.renderings, renderings);
        update
    }

    pub(crate) fn has_more_than_code(&self) -> bool {
        !self.additions.reported.is_empty() || self.readers.all().flat_map(Reader::units).any(|unit| !is_code(&unit))
    }

    /// Links the units, and again for as long as that gives some template a new answer about another input's table.
    fn link_until_answered(&mut self, analysis: &mut Analysis, update: &mut Update) {
        let Self { readers, linker, catalogs, diagnostics, lifetime, is_code_only, .. } = self;
        // Once the additions are made, the analysis no longer has the linker's own graph.
        let mut has_own_graph = self.additions.is_empty();
        for round in 1..=MAX_ROUNDS {
            let units = readers.all().flat_map(Reader::units).filter(|unit| !*is_code_only || is_code(unit));
            let work = linker.link(units.collect(), &|namespace| catalogs.of(namespace));
            update.units_parsed += work.units_parsed;
            update.statements_bound += work.statements_bound;
            analysis.plans = linker.plans();
            if *lifetime == Lifetime::OneUse && !readers.all().any(Reader::has_questions) {
                linker.expect_no_more_links();
            }

            let may_patch = has_own_graph && readers.all().all(Reader::can_patch);
            if !(may_patch && linker.patch(&mut analysis.lineage, |draft| readers.describe(draft, diagnostics))) {
                analysis.lineage = Lineage::default();
                analysis.lineage = linker.assemble(|draft| readers.describe(draft, diagnostics));
                update.rebuilt_graph = true;
            }
            has_own_graph = true;

            let surroundings = Surroundings { linker, lineage: &analysis.lineage, catalogs };
            let mut has_learnt = false;
            if round < MAX_ROUNDS && linker.is_lasting() {
                readers.all_mut().for_each(|reader| has_learnt |= reader.learn(&surroundings));
            }
            if !has_learnt {
                return;
            }
        }
    }
}

fn is_code(unit: &Unit) -> bool {
    !unit.is_history() && unit.model.as_ref().is_none_or(|model| model.layer.is_none())
}

/// Reads the programs and the projects that are not dbt's, and then the SQL files that those leave.
fn read_estate(inputs: &mut Inputs, settings: &Settings) -> (SqlFiles, EstateReader) {
    let estate = inputs.estate.estate(&inputs.files, &inputs.sources.root, settings);
    let reader = EstateReader::new(&estate, &inputs.estate);
    let mut scripts = std::mem::take(&mut inputs.scripts);
    scripts.retain(|script| script.name.as_ref().is_none_or(|name| !reader.reading.claimed.contains(name)));
    let scripts = SqlFiles::new(inputs.files.clone(), estate, scripts);
    let sources = &mut inputs.sources;
    for name in reader.reading.files.iter().chain(scripts.companions()) {
        if sources.files.insert(name.clone(), sources.root.join(name)).is_none() {
            sources.count += 1;
        }
    }
    (scripts, reader)
}

/// Adds the readers of what a warehouse itself says: its definitions and its history. They need the settings.
fn add_warehouse_readers(
    analyzer: &Analyzer,
    connection: Option<&Connection>,
    settings: &Settings,
    inputs: &mut Inputs,
    workers: &Workers,
) -> Result<(), Error> {
    let mut database = DatabaseReader::default();
    database.add(schema::definitions(std::mem::take(&mut inputs.exports), settings.dialect), settings);
    if let Some(connection) = connection
        && (inputs.is_database_alone || analyzer.reads_whole_database)
    {
        match (connection.definitions)() {
            Ok(definitions) => database.add(definitions, &Settings { dialect: connection.dialect, ..settings.clone() }),
            Err(cause) if inputs.is_database_alone => return Err(Error::Connection(cause)),
            Err(cause) => database.report_failure(&cause),
        }
    }
    if !database.is_empty() {
        inputs.readers.push(Box::new(database));
    }
    let logs = std::mem::take(&mut inputs.logs);
    inputs.sources.logs = logs.len();
    if !logs.is_empty() {
        inputs.readers.push(Box::new(workers.run(|| HistoryReader::read(logs, settings, analyzer.keeping))?));
    }
    Ok(())
}

fn read_schema_files(
    analyzer: &Analyzer,
    settings: &Settings,
    inputs: &mut Inputs,
    workers: &Workers,
) -> Result<Arc<dyn Catalog>, Error> {
    let mut catalog = MemoryCatalog::default();
    for file in &analyzer.schema_files {
        let text = inputs.files.text(file).map_err(Error::reading(file))?;
        inputs.diagnostics.extend(schema::read(
            file,
            text,
            settings,
            workers,
            &mut catalog,
            &mut inputs.declared,
            &mut inputs.exports,
        )?);
    }
    Ok(Arc::new(catalog))
}

impl Additions {
    fn has_events(&self) -> bool {
        !self.reported.is_empty() || self.naming != Naming::default()
    }

    fn is_empty(&self) -> bool {
        self.documents.is_empty()
            && self.tags.is_empty()
            && self.results.is_none()
            && !self.has_events()
            && !self.hides_temporary
    }

    fn apply(&mut self, mut lineage: Lineage, plans: &Plans, lifetime: Lifetime) -> Lineage {
        let has_events = self.has_events();
        let take = |graphs: &mut Vec<Lineage>| match lifetime {
            Lifetime::OneUse => std::mem::take(graphs),
            Lifetime::Lasting => graphs.clone(),
        };
        for document in take(&mut self.documents) {
            // A document that is the only input stays just as it was saved.
            lineage = if lineage == Lineage::default() { document } else { lineage.combine(document) };
        }
        if let Some(file) = &self.results {
            lineage = verify::with_results(lineage, plans, file);
        }
        if has_events {
            let reported = take(&mut self.reported);
            lineage = self.with_events(lineage, reported);
        }
        lineage = self.tags.apply(lineage);
        if self.hides_temporary { lineage.without_temporary() } else { lineage }
    }

    fn with_events(&self, declared: Lineage, reported: Vec<Lineage>) -> Lineage {
        let in_namespace = |namespace: &str| Lineage::builder().namespace(namespace).build();
        let saved = reported.iter().map(Lineage::namespace).find(|namespace| *namespace != DEFAULT_NAMESPACE);
        let published = reported.iter().find(|graph| graph.metadata().is_some()).map(Lineage::namespace);
        let declared = match self.settings.namespace.as_deref().or(saved).or(published) {
            Some(namespace) if declared.nodes().is_empty() => in_namespace(namespace).combine(declared),
            _ => declared,
        };
        let dialect = declared.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
        let settings = Settings { dialect: dialect.unwrap_or(self.settings.dialect), ..Settings::default() };
        let reported = reported.into_iter().fold(in_namespace(DEFAULT_NAMESPACE), Lineage::combine);
        joined(declared, reported, &self.naming, &|name| colline_sql::column_id(name, &settings))
    }
}
