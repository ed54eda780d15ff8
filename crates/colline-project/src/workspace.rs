//! An analysis that lives on, and follows edits to its files.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use colline_graph::Lineage;
use colline_sql::{Depth, Workers};
use rayon::prelude::*;

use crate::changes::Stamps;
use crate::discover::{Discovery, is_sql};
use crate::files::{Files, real_path};
use crate::inputs::{Inputs, on_disk};
use crate::linking::{Lifetime, Linking};
use crate::readers::Edited;
use crate::{Analysis, Analyzer, Error, Inspection};

/// The lineage of some paths, kept up to date as their files are edited. [`Analyzer::workspace`] opens one.
///
/// Say what has changed, and then call [`update`](Self::update). The graph is then the one that
/// [`Analyzer::analyze_paths`] would give if all unsaved text were saved. Nothing is ever written to disk.
///
/// ```
/// # use colline_project::Analyzer;
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// std::fs::write(folder.join("tables.sql"), "create table orders (amount numeric, tax numeric)")?;
/// std::fs::write(folder.join("sales.sql"), "select amount as total from orders")?;
/// std::fs::write(folder.join("report.sql"), "select * from sales")?;
/// let mut workspace = Analyzer::new().workspace([folder])?;
///
/// workspace.set_text(folder.join("sales.sql"), "select tax as total from orders");
/// let update = workspace.update()?;
///
/// let edges = workspace.lineage().edges();
/// assert!(edges.iter().any(|edge| edge.endpoints() == ("orders", "tax", "sales", "total")));
/// // `sales` has the same columns and types as before, so `report` was left alone.
/// assert_eq!(update.statements_bound, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Workspace {
    pub(crate) request: Request,
    pub(crate) linking: Linking,
    analysis: Analysis,
    /// The name in the graph of each file that was read, by its real path. A file that is linked to has several.
    pub(crate) names: BTreeMap<PathBuf, Vec<String>>,
    stamps: Stamps,
    /// The real paths of the files that have changed since the last update.
    changed: BTreeSet<PathBuf>,
    /// The inputs must be read again, as they must after an update that failed.
    needs_reading: bool,
}

/// What one [`Workspace::update`] had to do again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// How many times a dbt model was rendered.
    pub models_rendered: usize,
    /// How many SQL files, models and views were parsed.
    pub units_parsed: usize,
    /// How many statements had their names resolved and their lineage worked out.
    pub statements_bound: usize,
    /// Whether the graph was put together again as a whole, and not patched in place.
    pub rebuilt_graph: bool,
}

/// What is to be analysed, and how.
pub(crate) struct Request {
    analyzer: Analyzer,
    pub paths: Vec<PathBuf>,
    depth: Depth,
    pub files: Arc<Files>,
    pub workers: Workers,
}

/// What the command line does with its paths, of which `-` stands for `standard_input`.
///
/// It is a workspace that is used once, and so keeps nothing for an update.
pub fn analyze(
    analyzer: &Analyzer,
    paths: &[PathBuf],
    standard_input: &mut dyn io::Read,
    depth: Depth,
) -> Result<Analysis, Error> {
    let request = Request::new(analyzer, paths, depth)?;
    let (linking, analysis, _) = request.read(standard_input, Lifetime::OneUse, None)?;
    // The caller need not wait while a large project's templates are freed.
    request.workers.run(|| rayon::spawn(move || drop(linking)));
    Ok(analysis)
}

/// Analyses two versions of the same inputs in turn. The second is rendered, parsed and bound only where it differs.
#[derive(Default)]
pub struct TwoVersions {
    first: Option<Linking>,
}

impl TwoVersions {
    /// As [`analyze`], for the first version and then for the second.
    pub fn analyze(
        &mut self,
        analyzer: &Analyzer,
        paths: &[PathBuf],
        standard_input: &mut dyn io::Read,
        depth: Depth,
    ) -> Result<Analysis, Error> {
        let request = Request::new(analyzer, paths, depth)?;
        let mut first = self.first.take();
        let lifetime = if first.is_some() { Lifetime::OneUse } else { Lifetime::Lasting };
        let (linking, analysis, _) = request.read(standard_input, lifetime, first.as_mut())?;
        match first {
            Some(first) => request.workers.run(|| rayon::spawn(move || drop((first, linking)))),
            None => self.first = Some(linking),
        }
        Ok(analysis)
    }
}

impl Request {
    fn new(analyzer: &Analyzer, paths: &[PathBuf], depth: Depth) -> Result<Self, Error> {
        let workers = analyzer.workers()?;
        Ok(Self { analyzer: analyzer.clone(), paths: paths.to_vec(), depth, files: Arc::default(), workers })
    }

    fn read(
        &self,
        standard_input: &mut dyn io::Read,
        lifetime: Lifetime,
        previous: Option<&mut Linking>,
    ) -> Result<(Linking, Analysis, Update), Error> {
        let Self { analyzer, paths, depth, files, workers } = self;
        let inputs = Inputs::read(paths, standard_input, analyzer, files, *depth, workers)?;
        Linking::start(analyzer, inputs, *depth, lifetime, previous, workers)
    }

    /// The real paths of what was asked for.
    pub(crate) fn real_paths(&self) -> Vec<PathBuf> {
        let schema_files = self.analyzer.schema_files.iter().map(PathBuf::as_path);
        on_disk(&self.paths).into_iter().chain(schema_files).map(real_path).collect()
    }
}

impl Workspace {
    /// For the command line, which has standard input and keeps more than the graph.
    #[doc(hidden)]
    pub fn open(
        analyzer: &Analyzer,
        paths: &[PathBuf],
        standard_input: &mut dyn io::Read,
        depth: Depth,
    ) -> Result<Self, Error> {
        let request = Request::new(analyzer, paths, depth)?;
        // These come first, so that a file that is saved while it is being read is read again.
        let stamps = Stamps::of(&request.real_paths());
        let (linking, analysis, _) = request.read(standard_input, Lifetime::Lasting, None)?;
        let mut workspace = Self {
            request,
            linking,
            analysis,
            names: BTreeMap::new(),
            stamps,
            changed: BTreeSet::new(),
            needs_reading: false,
        };
        workspace.note_files();
        Ok(workspace)
    }

    /// The graph as of the last update that succeeded.
    pub fn lineage(&self) -> &Lineage {
        &self.analysis.lineage
    }

    /// The folder that the paths of the graph's jobs and diagnostics start from.
    pub fn root(&self) -> &Path {
        &self.analysis.sources.root
    }

    #[doc(hidden)]
    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    #[doc(hidden)]
    pub fn inspect(&self) -> Inspection<'_> {
        Inspection(self)
    }

    /// Reads `text` in place of the file from now on, as for an editor's unsaved buffer. The file need not exist yet.
    pub fn set_text(&mut self, path: impl AsRef<Path>, text: impl Into<String>) {
        let path = real_path(path.as_ref());
        self.request.files.set_unsaved(path.clone(), Some(text.into()));
        self.changed.insert(path);
    }

    /// As [`set_text`](Self::set_text), for the text that the file is known to have. It needs no update.
    #[doc(hidden)]
    pub fn hold_text(&mut self, path: &Path, text: String) {
        self.request.files.set_unsaved(real_path(path), Some(text));
    }

    /// Looks at the workspace without its query history, BI tools and events, which no edit to the code can change.
    /// `look` is given the graph with them too, if there are any.
    #[doc(hidden)]
    pub fn with_code_only<T>(&mut self, look: impl FnOnce(&mut Self, Option<&Lineage>) -> T) -> Result<T, Error> {
        if !self.linking.has_more_than_code() {
            return Ok(look(self, None));
        }
        let whole = self.lineage().clone();
        let seen = self.read_again(true).map(|_| look(self, Some(&whole)));
        self.read_again(false)?;
        seen
    }

    fn read_again(&mut self, is_code_only: bool) -> Result<Update, Error> {
        self.request.analyzer.is_code_only = is_code_only;
        self.needs_reading = true;
        self.update()
    }

    /// Reads the file from disk again, and not from the text that [`set_text`](Self::set_text) gave.
    pub fn clear_text(&mut self, path: impl AsRef<Path>) {
        let path = real_path(path.as_ref());
        self.request.files.set_unsaved(path.clone(), None);
        self.changed.insert(path);
    }

    /// Says that a file or a folder was written, added or removed on disk.
    pub fn file_changed(&mut self, path: impl AsRef<Path>) {
        self.changed.insert(real_path(path.as_ref()));
    }

    /// Finds the files that have changed on disk, by their sizes and times, for a caller that is not told of them.
    /// Gives whether there were any since it last looked.
    pub fn look_for_changes(&mut self) -> bool {
        let mut stamps = Stamps::of(&self.request.real_paths());
        stamps.add(self.found_paths());
        let changed: Vec<PathBuf> = self.stamps.differences(&stamps).map(|path| real_path(path)).collect();
        self.stamps = stamps;
        self.changed.extend(changed.iter().cloned());
        !changed.is_empty()
    }

    /// Brings the graph up to date with every change that it has been told of.
    ///
    /// It fails where [`Analyzer::analyze_paths`] would, as when `dbt_project.yml` is not valid YAML. The graph then stays
    /// as it was, and the next update tries again.
    pub fn update(&mut self) -> Result<Update, Error> {
        let changed = std::mem::take(&mut self.changed);
        if changed.is_empty() && !self.needs_reading {
            return Ok(Update::default());
        }
        if !self.needs_reading && self.edit(&changed) == Edited::Done {
            return Ok(self.request.workers.run(|| self.linking.update(&mut self.analysis)));
        }
        self.needs_reading = true;
        let mut standard_input = self.analysis.sources.standard_input.as_deref().unwrap_or_default().as_bytes();
        let update;
        (self.linking, self.analysis, update) =
            self.request.read(&mut standard_input, Lifetime::Lasting, Some(&mut self.linking))?;
        self.needs_reading = false;
        self.note_files();
        Ok(update)
    }

    /// Tells the readers of these files.
    fn edit(&mut self, changed: &BTreeSet<PathBuf>) -> Edited {
        if self.request.analyzer.schema_files.iter().any(|file| changed.contains(&real_path(file))) {
            return Edited::NeedsReading;
        }
        let is_added_or_removed = |path: &PathBuf| !self.names.contains_key(path) || !self.request.files.exists(path);
        let added_or_removed: Vec<&PathBuf> = changed.iter().filter(|path| is_added_or_removed(path)).collect();
        if !added_or_removed.is_empty() && self.find_scripts_again(&added_or_removed).is_none() {
            return Edited::NeedsReading;
        }
        for name in changed.iter().filter_map(|path| self.names.get(path)).flatten() {
            let Some(path) = self.analysis.sources.files.get(name) else { continue };
            let readers = &mut self.linking.readers;
            if self.request.workers.run(|| readers.all_mut().any(|reader| reader.edit(name, path) != Edited::Done)) {
                return Edited::NeedsReading;
            }
        }
        Edited::Done
    }

    /// Adds and removes SQL files so that they are those in the paths. Gives `None` if more than that may have changed.
    fn find_scripts_again(&mut self, added_or_removed: &[&PathBuf]) -> Option<()> {
        let Request { analyzer, paths, files, workers, .. } = &self.request;
        let readers = &mut self.linking.readers;
        let project_folders = readers.projects.iter().flat_map(|project| &project.folders);
        let project_folders: Vec<PathBuf> = project_folders.map(|folder| real_path(folder)).collect();
        let is_script = |path: &PathBuf| is_sql(path) && !project_folders.iter().any(|folder| path.starts_with(folder));
        if !added_or_removed.iter().all(|path| is_script(path))
            || !self.linking.diagnostics.is_empty()
            || readers.has_estate
        {
            return None;
        }
        let discovery = workers.run(|| Discovery::of(&on_disk(paths), &analyzer.dbt_options(files.clone()))).ok()?;
        let in_folders = discovery.files.iter().filter(|file| !file.is_named);
        let found: BTreeMap<String, &PathBuf> =
            in_folders.map(|file| (discovery.relative(&file.path), &file.path)).collect();
        if found.is_empty() || found.len() < discovery.files.len() {
            return None;
        }

        let sources = &mut self.analysis.sources;
        let known: BTreeSet<String> = readers.scripts.names().cloned().collect();
        for name in known.iter().filter(|name| !found.contains_key(*name)) {
            if readers.scripts.remove(name) != Edited::Done {
                return None;
            }
            sources.files.remove(name);
            sources.count -= 1;
        }
        for (name, path) in found.into_iter().filter(|(name, _)| !known.contains(name)) {
            let text = files.text(path).ok()?;
            if workers.run(|| readers.scripts.set(&name, text, false)) != Edited::Done {
                return None;
            }
            sources.files.insert(name, path.clone());
            sources.count += 1;
        }
        self.note_files();
        Some(())
    }

    /// Notes the names and the stamps of the files that have just been found.
    fn note_files(&mut self) {
        let files = &self.analysis.sources.files;
        let real_paths: Vec<(PathBuf, &String)> =
            self.request.workers.run(|| files.par_iter().map(|(name, path)| (real_path(path), name)).collect());
        self.names.clear();
        for (path, name) in real_paths {
            self.names.entry(path).or_default().push(name.clone());
        }
        let mut stamps = std::mem::take(&mut self.stamps);
        stamps.add(self.found_paths());
        self.stamps = stamps;
    }

    /// What was read that a walk of the given paths may miss, such as a package, or the project of a model that was named.
    fn found_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let given = self.request.real_paths();
        let folders = self.analysis.folders.iter().filter(move |folder| !given.contains(folder));
        folders.chain(self.analysis.sources.files.values())
    }
}
