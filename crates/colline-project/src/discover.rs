//! Finds the files under the given paths, and names them relative to the folder that holds them all.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use colline_dbt::{Options, PROJECT_FILE};
use colline_estate::{Rules, SQL_EXTENSIONS};
use colline_ontology::FileKind;

use crate::Error;

/// Beside SQL, some reader may want a file with one of these. Each reader tells its own files from the rest.
const OTHER_EXTENSIONS: [&str; 12] =
    ["py", "ipynb", "sqlx", "js", "yml", "yaml", "json", "lkml", "lookml", "tmdl", "pbir", "bim"];
/// A template can include a file with one of these.
const TEMPLATE_EXTENSIONS: [&str; 4] = ["jinja", "jinja2", "j2", "tpl"];

pub(crate) struct Discovery {
    pub root: PathBuf,
    pub files: Vec<Found>,
    /// The files in the folders, outside dbt projects, that are not SQL and that some reader may want. They are sorted.
    pub others: Vec<PathBuf>,
    /// The folders of dbt projects.
    pub projects: Vec<PathBuf>,
    /// The folders and projects that were given.
    pub folders: Vec<PathBuf>,
    /// The files that were given and that only the ontology reads.
    pub declared: Vec<(PathBuf, FileKind)>,
}

pub(crate) struct Found {
    pub path: PathBuf,
    /// It was named, not found in a folder, so it may be a saved document and must be readable.
    pub is_named: bool,
    /// Why it, or the folder of this name, could not be looked at.
    pub failure: Option<io::Error>,
}

impl Discovery {
    pub(crate) fn of(paths: &[&Path], options: &Options) -> Result<Self, Error> {
        let (mut root, mut files, mut may_repeat): (Option<PathBuf>, _, _) = (None, Vec::new(), paths.len() > 1);
        let (mut named_projects, mut found_projects) = (Vec::new(), Vec::new());
        let (mut folders, mut declared, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let is_folder = path.metadata().map_err(Error::reading(path))?.is_dir();
            let path = absolute(path, is_folder).map_err(Error::reading(path))?;
            let project = project_of(&path, options);
            let folder = project.or(path.parent().filter(|_| !is_folder)).unwrap_or(&path);
            root = Some(root.map_or(folder.into(), |root| {
                root.components().zip(folder.components()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
            }));
            folders.extend((is_folder || project.is_some()).then(|| folder.to_owned()));
            let kind =
                path.file_name().and_then(|name| FileKind::named(&name.to_string_lossy())).filter(|_| !is_folder);
            match project {
                _ if let Some(kind) = kind => declared.push((path.clone(), kind)),
                Some(project) => named_projects.push(project.to_owned()),
                None if is_folder => {
                    may_repeat |= walk(&path, &mut files, &mut others, &mut found_projects);
                    files.extend(unsaved_sql(&path, &found_projects, options));
                }
                None => files.push(Found { path, is_named: true, failure: None }),
            }
        }
        if may_repeat {
            drop_repeats(&mut files);
        }
        // A project that is another's package is read as part of that one.
        if !found_projects.is_empty() {
            let all = found_projects.iter().chain(&named_projects);
            let packages: Vec<PathBuf> = all.flat_map(|folder| colline_dbt::local_packages(folder, options)).collect();
            found_projects.retain(|folder| folder.canonicalize().is_ok_and(|real| !packages.contains(&real)));
        }
        let projects: BTreeSet<PathBuf> = named_projects.into_iter().chain(found_projects).collect();
        let projects = projects.into_iter().collect();
        others.sort();
        others.dedup();
        Ok(Self { root: root.unwrap_or_default(), files, others, projects, folders, declared })
    }

    /// The path from the root, with `/` between its parts on every system.
    pub(crate) fn relative(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).ok().or(path.file_name().map(Path::new)).unwrap_or(path);
        slashed(relative)
    }

    /// Leaves out what was found in a folder and that a rule skips.
    pub(crate) fn skip(&mut self, rules: &Rules) {
        if rules.is_empty() {
            return;
        }
        let root = &self.root;
        let is_kept = |path: &Path| !rules.skips(&slashed(path.strip_prefix(root).unwrap_or(path)));
        self.files.retain(|file| file.is_named || is_kept(&file.path));
        self.others.retain(|path| is_kept(path));
        self.projects.retain(|folder| self.folders.contains(folder) || is_kept(&folder.join(PROJECT_FILE)));
    }
}

/// A relative path, with `/` between its parts on every system.
pub(crate) fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Whether a folder holds installed packages, whose code is not the project's.
fn holds_packages(folder: &Path) -> bool {
    let is_named = |name: &&str| folder.file_name().is_some_and(|last| last == *name);
    ["site-packages", "dist-packages", "node_modules", "__pycache__"].iter().any(is_named)
        || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
}

/// A file keeps its own name even when it is a link, since a model is named after it.
pub(crate) fn absolute(path: &Path, is_folder: bool) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !is_folder => Ok(Path::new(".").join(folder).canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

/// The dbt project that a path stands for. A model cannot be rendered alone, so it stands for its project too.
fn project_of<'p>(path: &'p Path, options: &Options) -> Option<&'p Path> {
    let folder = path.ancestors().find(|folder| folder.join(PROJECT_FILE).is_file())?;
    (folder == path || path == folder.join(PROJECT_FILE) || colline_dbt::holds_models(folder, path, options))
        .then_some(folder)
}

pub(crate) fn is_sql(path: &Path) -> bool {
    has_extension(path, &SQL_EXTENSIONS)
}

/// Whether a file of this name in a folder can be an input. A commit's copy has these, and a workspace watches them.
pub(crate) fn may_be_read(path: &Path) -> bool {
    let is_seed = || has_extension(path, &["csv"]) && path.iter().any(|part| part == "seeds");
    is_sql(path) || has_extension(path, &OTHER_EXTENSIONS) || has_extension(path, &TEMPLATE_EXTENSIONS) || is_seed()
}

/// In any case.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|other| own.eq_ignore_ascii_case(other)))
}

/// Only the project's own ignore files count, so that every machine finds the same files.
fn walker(folder: &Path) -> ignore::WalkBuilder {
    let in_repository = crate::repository_top(folder).is_some();
    let mut walker = ignore::WalkBuilder::new(folder);
    walker
        .follow_links(true)
        .git_global(false)
        .git_exclude(false)
        .ignore(false)
        .require_git(in_repository)
        .parents(in_repository);
    walker
}

/// All the folder's files, less installed packages and a dbt project's output.
pub(crate) fn own_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walker = walker(folder);
    walker.filter_entry(|entry| {
        let is_dbts = ["dbt_packages", "dbt_modules", "target"].iter().any(|name| entry.file_name() == *name);
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_others = (is_dbts && entry.path().with_file_name(PROJECT_FILE).is_file())
            || (is_folder && holds_packages(entry.path()));
        !is_others
    });
    walker
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
}

/// Adds the folder's files and dbt projects, and says whether it met a link.
fn walk(folder: &Path, files: &mut Vec<Found>, others: &mut Vec<PathBuf>, projects: &mut Vec<PathBuf>) -> bool {
    let mut walker = walker(folder);
    let (sender, found_projects) = mpsc::channel();
    walker.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder && holds_packages(entry.path()) {
            return false;
        }
        let is_project = is_folder && entry.path().join(PROJECT_FILE).is_file();
        !is_project || sender.send(entry.path().to_owned()).is_err()
    });
    let mut has_links = false;
    for entry in walker.build() {
        match entry {
            Ok(entry) => {
                has_links |= entry.path_is_symlink();
                if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                    continue;
                }
                if is_sql(entry.path()) {
                    files.push(Found { path: entry.into_path(), is_named: false, failure: None });
                } else if may_be_read(entry.path()) {
                    others.push(entry.into_path());
                }
            }
            // A link that loops, or a broken link to something that is not SQL, hides nothing.
            Err(ignore::Error::WithPath { path, err }) if is_sql(&path) || path.is_dir() => {
                let failure = err.io_error().map(|cause| io::Error::from(cause.kind()));
                files.extend(failure.is_some().then_some(Found { path, is_named: false, failure }));
            }
            Err(_) => {}
        }
    }
    projects.extend(found_projects.try_iter());
    has_links
}

/// The SQL files in the folder that are not on disk yet, and that are in none of these projects.
fn unsaved_sql(folder: &Path, projects: &[PathBuf], options: &Options) -> Vec<Found> {
    let mut paths: Vec<PathBuf> = options.files.unsaved_within(folder).iter().map(|path| folder.join(path)).collect();
    paths.retain(|path| is_sql(path) && !projects.iter().any(|project| path.starts_with(project)));
    paths.into_iter().map(|path| Found { path, is_named: false, failure: None }).collect()
}

/// Keeps each file once, under its real path if it was found by that too.
fn drop_repeats(files: &mut Vec<Found>) {
    let real = |file: &Found| file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
    files.sort_by_cached_key(|file| (real(file) != file.path, file.path.clone(), !file.is_named));
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(real(file)));
}

/// Whether there is a SQL file or a dbt project anywhere under a folder.
pub fn holds_sql(folder: &Path) -> bool {
    own_files(folder).any(|file| is_sql(&file) || file.ends_with(PROJECT_FILE))
}
