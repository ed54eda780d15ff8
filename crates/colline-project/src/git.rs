//! A commit's files, copied to a temporary folder. The work tree and the index are left alone.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use colline_dbt::{Layout, PROJECT_FILE};

use crate::discover::{absolute, has_extension, may_be_read};
use crate::{Analyzer, Config, Error, Listing};

/// What a project can need besides its SQL.
const OTHER_EXTENSIONS: [&str; 9] = ["yml", "yaml", "csv", "py", "md", "json", "j2", "jinja", "jinja2"];
const SETTINGS: [&str; 4] = ["colline.toml", ".gitignore", ".dbtignore", "pyvenv.cfg"];

/// A file of one of these names can make its folder a project of SQLMesh or Dataform.
const PROJECT_SETTINGS: [&str; 5] =
    ["config.yaml", "config.yml", "config.py", "workflow_settings.yaml", "dataform.json"];

const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

pub struct Revision {
    folder: tempfile::TempDir,
    /// The copy of the path that was asked for.
    pub path: PathBuf,
    listing: Option<Listing>,
}

struct Entry {
    mode: String,
    object: String,
    /// From the top of the outermost repository.
    path: PathBuf,
    /// The checkout of the repository or the submodule that has the object.
    repository: Arc<Path>,
}

/// The top of the repository that a folder is in, found without running git.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    // A partial clone would otherwise fetch what it lacks.
    command.arg("-C").arg(folder).env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    command
}

fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|cause| format!("the git program cannot be run: {cause}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr).lines().next().unwrap_or_default().replace("fatal: ", ""))
    }
}

fn tree_of(revision: &str, folder: &Path) -> Result<String, String> {
    output(git(folder).args(["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{tree}}")]))
}

impl Revision {
    /// Whether the current folder's repository has it.
    pub fn is_known(revision: &str) -> bool {
        tree_of(revision, Path::new(".")).is_ok()
    }

    /// `path` as it is in `revision`. It need not exist in the work tree.
    pub fn read(revision: &str, path: &Path) -> Result<Self, Error> {
        Self::copy(revision, path).map_err(|cause| Error::Git { revision: revision.into(), cause })
    }

    fn copy(revision: &str, path: &Path) -> Result<Self, String> {
        let whole = std::path::absolute(path).map_err(|cause| cause.to_string())?;
        let existing = whole.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("/"));
        let located = output(git(existing).args(["rev-parse", "--show-toplevel", "--show-prefix"]))?;
        let (top, prefix) = located.split_once('\n').unwrap_or_default();
        let (top, within) = (
            Path::new(top),
            Path::new(prefix.trim_end_matches('\n')).join(whole.strip_prefix(existing).unwrap_or(&whole)),
        );
        let within: PathBuf = within.components().collect();
        let tree = tree_of(revision, top)
            .map_err(|_| "there is no such revision here; a shallow clone may need `git fetch`")?;
        let entries = entries(top, Path::new(""), tree.trim(), &within)?;

        let unlisted_copy_in = |place: &Path| {
            let folder = tempfile::Builder::new().prefix("colline-").tempdir_in(place)?;
            let copy = Self { path: absolute(folder.path(), true)?.join(&within), folder, listing: None };
            copy.fill(top, &entries, &within).map(|()| copy)
        };
        let copy_in = |place: &Path| {
            let (mut copy, listing) = Listing::of(|| unlisted_copy_in(place), |copy| copy.folder.path())?;
            copy.listing = Some(listing);
            io::Result::Ok(copy)
        };
        // Thousands of small files cost far less in memory, where there is room for them.
        let in_memory = std::env::var_os("TMPDIR").is_none().then(|| copy_in(Path::new("/dev/shm")).ok()).flatten();
        let copy = in_memory.map_or_else(|| copy_in(&std::env::temp_dir()), Ok).map_err(|cause| cause.to_string())?;
        if copy.path.exists() { Ok(copy) } else { Err(format!("it has no SQL or dbt project at {}", path.display())) }
    }

    fn fill(&self, top: &Path, entries: &[Entry], within: &Path) -> io::Result<()> {
        let root = self.folder.path();
        // It ends the search for `colline.toml` and for ignore files, as the real one does.
        std::fs::create_dir(root.join(".git"))?;
        let is_named = |entry: &Entry, names: &[&str]| {
            entry.path.file_name().is_some_and(|name| names.iter().any(|own| name == *own))
        };
        let projects =
            entries.iter().filter(|entry| is_named(entry, &[PROJECT_FILE])).filter_map(|entry| entry.path.parent());
        let projects: Vec<&Path> = projects.collect();
        // A dbt project can take its packages and its macros from anywhere in the repository.
        let has_project = projects.iter().any(|project| project.starts_with(within) || within.starts_with(project));
        let with_settings = entries.iter().filter(|entry| is_named(entry, &PROJECT_SETTINGS));
        let around = with_settings.filter_map(|entry| entry.path.parent()).filter(|folder| within.starts_with(folder));
        let nearby = around.max().unwrap_or(within);
        let is_wanted = |entry: &&Entry| {
            let is_near = entry.path.starts_with(nearby) || has_project;
            entry.path == within
                || is_named(entry, &SETTINGS)
                || (is_near && (may_be_read(&entry.path) || entry.mode == LINK_MODE))
                || (has_project
                    && has_extension(&entry.path, &OTHER_EXTENSIONS)
                    && projects.iter().any(|project| entry.path.starts_with(project)))
        };
        write_files(top, root, &entries.iter().filter(is_wanted).collect::<Vec<_>>())?;

        // The commit's own settings name further files. Where it lacks one, the work tree's stands in.
        let schemas =
            Config::for_paths(std::slice::from_ref(&self.path)).map(|config| config.schema).unwrap_or_default();
        let real_root = absolute(root, true)?;
        let mut named: Vec<PathBuf> =
            schemas.iter().filter_map(|schema| inside(schema.strip_prefix(&real_root).ok()?)).collect();
        let (mut folders, options) = (Vec::new(), Analyzer::new().dbt_options(Default::default()));
        for project in projects.iter().filter(|_| has_project) {
            let Some(layout) = Layout::of(&root.join(project), &options) else { continue };
            folders.extend(layout.folders.iter().filter_map(|folder| inside(&project.join(folder))));
            named.extend(layout.untracked.iter().filter_map(|path| inside(&project.join(path))));
        }
        folders.retain(|folder| !projects.iter().any(|project| folder.starts_with(project)));
        let is_named_too = |entry: &&Entry| {
            let is_in = |folder: &PathBuf| entry.path.starts_with(folder);
            named.contains(&entry.path) || (has_extension(&entry.path, &OTHER_EXTENSIONS) && folders.iter().any(is_in))
        };
        write_files(
            top,
            root,
            &entries.iter().filter(is_named_too).filter(|entry| !is_wanted(entry)).collect::<Vec<_>>(),
        )?;

        let submodules = entries.iter().filter(|entry| entry.mode == SUBMODULE_MODE).map(|entry| entry.path.clone());
        let borrowed = submodules
            .chain(named)
            .filter(|path| top.join(path).exists() && root.join(path).symlink_metadata().is_err());
        borrowed.into_iter().try_for_each(|path| link(&top.join(&path), root, &path))
    }
}

/// The path with no `..` in it, if it stays inside the folder that it starts from.
fn inside(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut plain, part| match part {
        Component::Normal(name) => Some(plain.join(name)),
        Component::CurDir => Some(plain),
        Component::ParentDir => plain.pop().then_some(plain),
        Component::RootDir | Component::Prefix(_) => None,
    })
}

/// The files of a tree of the repository that is checked out at `folder`, with those of its submodules at their own
/// commits. A submodule that cannot be read stays an entry, unless `wanted` needs it.
fn entries(top: &Path, folder: &Path, tree: &str, wanted: &Path) -> Result<Vec<Entry>, String> {
    let repository: Arc<Path> = top.join(folder).into();
    let entry = |line: &str| {
        let (facts, path) = line.split_once('\t')?;
        let [mode, _, object] = facts.split(' ').collect::<Vec<_>>()[..] else { return None };
        let path = folder.join(inside(Path::new(path))?);
        Some(Entry { mode: mode.into(), object: object.into(), path, repository: repository.clone() })
    };
    let mut all = Vec::new();
    for entry in output(git(&repository).args(["ls-tree", "-r", "-z", tree]))?.split('\0').filter_map(entry) {
        let is_checked_out = entry.mode == SUBMODULE_MODE && top.join(&entry.path).join(".git").exists();
        if !is_checked_out {
            all.push(entry);
            continue;
        }
        let is_needed = entry.path.starts_with(wanted) || top.join(&entry.path).join(PROJECT_FILE).is_file();
        match entries(top, &entry.path, &entry.object, wanted) {
            Ok(files) => all.extend(files),
            Err(_) if is_needed => {
                let (path, commit) = (entry.path.display(), &entry.object);
                return Err(format!("the submodule {path} lacks its commit {commit}; run `git fetch` there"));
            }
            Err(_) => all.push(entry),
        }
    }
    Ok(all)
}

/// Whether writing here would go through a link, and so perhaps outside the copy.
fn is_behind_link(root: &Path, path: &Path) -> bool {
    path.ancestors().any(|above| !above.as_os_str().is_empty() && root.join(above).is_symlink())
}

fn link(target: &Path, root: &Path, path: &Path) -> io::Result<()> {
    if is_behind_link(root, path) || root.join(path).exists() {
        return Ok(());
    }
    std::fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, root.join(path));
    #[cfg(not(unix))]
    return if target.is_file() { std::fs::copy(target, root.join(path)).map(drop) } else { Ok(()) };
}

fn write_files(top: &Path, root: &Path, entries: &[&Entry]) -> io::Result<()> {
    let files: Vec<&Entry> = entries.iter().copied().filter(|entry| entry.mode != SUBMODULE_MODE).collect();
    files.chunk_by(|a, b| a.repository == b.repository).try_for_each(|files| write_files_of_one(top, root, files))
}

/// One `git cat-file` gives all these files of one repository.
fn write_files_of_one(top: &Path, root: &Path, entries: &[&Entry]) -> io::Result<()> {
    let mut child = git(&entries[0].repository)
        .args(["cat-file", "--batch", "--buffer"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (Some(mut requests), Some(answers)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(io::Error::other("git has no pipes"));
    };
    let asked: String = entries.iter().flat_map(|entry| [&entry.object, "\n"]).collect();
    let written = std::thread::scope(|scope| {
        scope.spawn(move || requests.write_all(asked.as_bytes()));
        let (mut answers, mut links, mut made) = (BufReader::new(answers), Vec::new(), Path::new(""));
        for entry in entries {
            let mut header = String::new();
            answers.read_line(&mut header)?;
            let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
            let mut content = answers.by_ref().take(
                size.ok_or_else(|| io::Error::other(format!("git lacks the content of {}", entry.path.display())))?,
            );
            if entry.mode == LINK_MODE {
                links.push((io::read_to_string(content)?, &entry.path));
            } else {
                let folder = entry.path.parent().unwrap_or(made);
                if std::mem::replace(&mut made, folder) != folder && !is_behind_link(root, folder) {
                    std::fs::create_dir_all(root.join(folder))?;
                }
                io::copy(&mut content, &mut std::fs::File::create_new(root.join(&entry.path))?)?;
            }
            answers.read_exact(&mut [0])?;
        }
        // A link out of the repository means there what it means in the work tree.
        links.into_iter().try_for_each(|(target, path)| {
            let from_top = path.with_file_name(&target);
            link(&inside(&from_top).map_or(top.join(&from_top), |plain| root.join(plain)), root, path)
        })
    });
    child.wait()?;
    written
}
