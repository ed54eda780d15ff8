//! Finds and reads one package's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use colline_graph::{Diagnostic, DiagnosticCode, Digest};
use rayon::prelude::*;
use serde_json::Value as Json;

use super::{Package, parse_yaml, python, read_text};
use crate::Options;
use crate::context::Macro;
use crate::resource::{Code, Kind, Resource, Template, line_and_column, placed};
use colline_jinja::blocks;

#[derive(Default)]
pub(super) struct Contents {
    pub resources: Vec<Resource>,
    pub macros: Vec<Macro>,
    pub docs: Vec<(String, String)>,
    pub properties: Vec<PropertyFile>,
    pub semantic_files: Vec<(String, colline_semantic::File)>,
    pub diagnostics: Vec<Diagnostic>,
    pub files: Vec<(String, PathBuf)>,
}

pub(super) struct PropertyFile {
    pub package: String,
    pub shown_as: String,
    /// The folders between its kind's own and it.
    pub folders: Vec<String>,
    pub content: Json,
}

/// A file, with the kind of folder that it is in.
struct File<'p> {
    package: &'p Package,
    kind: &'static str,
    /// From the package's folder.
    path: PathBuf,
    /// From its kind's folder.
    within: PathBuf,
    /// Its name, less any suffix such as `.j2`.
    name: PathBuf,
}

/// What may follow `.sql` or `.md`, where the project allows it.
const JINJA_SUFFIXES: [&str; 3] = [".j2", ".jinja2", ".jinja"];

impl Contents {
    pub(super) fn of(package: &Package, has_jinja_suffixes: bool, options: &Options) -> Self {
        // A file that two kinds of folder hold is read as each only where they read it differently.
        let mut files: BTreeMap<(PathBuf, &str), File> = BTreeMap::new();
        for kind in super::packages::FOLDER_KINDS {
            for mut file in
                package.folders(kind).iter().flat_map(|folder| walk(package, kind, Path::new(folder), options))
            {
                if has_jinja_suffixes {
                    file.drop_jinja_suffix();
                }
                let reading = match (file.extension().as_str(), kind) {
                    ("yml" | "yaml" | "md", _) => "any",
                    ("sql" | "py", "model" | "function") | ("sql", "snapshot" | "macro" | "test") | ("csv", "seed") => {
                        kind
                    }
                    _ => continue,
                };
                files.entry((file.path.clone(), reading)).or_insert(file);
            }
        }
        let files: Vec<File> = files.into_values().collect();
        let mut all = Self::default();
        for mut own in files.par_iter().map(|file| file.read(options)).collect::<Vec<_>>() {
            all.resources.append(&mut own.resources);
            all.macros.append(&mut own.macros);
            all.docs.append(&mut own.docs);
            all.properties.append(&mut own.properties);
            all.semantic_files.append(&mut own.semantic_files);
            all.diagnostics.append(&mut own.diagnostics);
            all.files.append(&mut own.files);
        }
        all
    }
}

/// As dbt does, it honours `.dbtignore` and not `.gitignore`, and skips hidden files but not hidden folders.
fn walk<'p>(package: &'p Package, kind: &'static str, folder: &Path, options: &Options) -> Vec<File<'p>> {
    let (root, ignored) =
        (package.folder.join(folder), ignore::gitignore::Gitignore::new(package.folder.join(".dbtignore")).0);
    let walker = ignore::WalkBuilder::new(&root)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let saved = walker.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let saved = saved.filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.to_owned()));
    let file = |within: PathBuf| {
        let is_backup = within.file_name()?.to_string_lossy().starts_with(['.', '#', '~']);
        let path = folder.join(&within);
        let is_ignored = !ignored.is_empty()
            && folder.is_relative()
            && ignored.matched_path_or_any_parents(&path, false).is_ignore();
        let name = within.file_name()?.into();
        (!is_backup && !is_ignored).then_some(File { package, kind, path, within, name })
    };
    saved.chain(options.files.unsaved_within(&root)).filter_map(file).collect()
}

impl File<'_> {
    fn extension(&self) -> String {
        self.name.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    fn drop_jinja_suffix(&mut self) {
        let name = self.name.to_string_lossy();
        let mut shorter = JINJA_SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix));
        if let Some(name) = shorter.find(|name| name.ends_with(".sql") || name.ends_with(".md")) {
            self.name = name.into();
        }
    }

    fn folders(&self) -> Vec<String> {
        self.within.parent().into_iter().flatten().map(|part| part.to_string_lossy().into()).collect()
    }

    fn read(&self, options: &Options) -> Contents {
        let (path, shown_as, package) =
            (self.package.folder.join(&self.path), self.package.shown(&self.path), &self.package.name);
        let (stem, extension) = (self.name.file_stem().unwrap_or_default().to_string_lossy(), self.extension());
        let resource = |kind, name: &str, code| Resource {
            fqn: [package.clone()]
                .into_iter()
                .chain(self.folders())
                .chain((kind == Kind::Snapshot).then(|| stem.to_string()))
                .chain([name.into()])
                .collect(),
            original_path: self.path.to_string_lossy().replace('\\', "/"),
            ..Resource::new(kind, package, name, shown_as.as_str().into(), code)
        };
        let mut contents = Contents { files: vec![(shown_as.clone(), path.clone())], ..Contents::default() };
        let mut report = |code, subject: &str, detail: &str, place| {
            contents.diagnostics.push(placed(Diagnostic::of(code, subject).with_detail(detail), &shown_as, place));
        };
        if extension == "csv" {
            contents.resources.push(resource(Kind::Seed, &stem, Code::Csv(path, None)));
            return contents;
        }
        let text = match read_text(&path, options) {
            Ok(text) => text,
            Err(cause) => {
                report(DiagnosticCode::UnreadableFile, "a file that cannot be read", &cause.to_string(), (1, 1));
                return contents;
            }
        };
        match (&*extension, self.kind) {
            ("yml" | "yaml", _) => match parse_yaml(&text) {
                Ok(content) => {
                    if colline_semantic::holds_dbt_semantics(&text) {
                        let file = colline_semantic::File::new(&shown_as, &shown_as, &text);
                        contents.semantic_files.push((package.clone(), file));
                    }
                    contents.properties.push(PropertyFile {
                        package: package.clone(),
                        shown_as,
                        folders: self.folders(),
                        content,
                    });
                }
                Err(error) => report(DiagnosticCode::InvalidYaml, "a YAML file", &error.cause, error.place),
            },
            ("md", _) => {
                contents.docs.extend(
                    blocks(&text, "docs")
                        .iter()
                        .filter_map(|block| Some((block.name().into(), text[block.body.clone()?].into()))),
                );
                contents.files.clear();
            }
            ("py", "function") => contents.resources.push(resource(Kind::Function, &stem, Code::None)),
            (_, "function") => {
                contents.resources.push(resource(Kind::Function, &stem, Code::Template(Template::whole(&text))));
            }
            ("py", _) => {
                let model =
                    contents.resources.push_mut(resource(Kind::Model, &stem, Code::Python(python::calls(&text))));
                model.python_digest = Some(Digest::EMPTY.with_text(text.trim()));
            }
            (_, "model") => {
                contents.resources.push(resource(Kind::Model, &stem, Code::Template(Template::whole(&text))))
            }
            (_, "snapshot") => {
                for block in blocks(&text, "snapshot") {
                    match block.body.clone() {
                        Some(range) => {
                            contents.resources.push(resource(
                                Kind::Snapshot,
                                block.name(),
                                Code::Template(Template { range, ..Template::whole(&text) }),
                            ));
                        }
                        None => report(
                            DiagnosticCode::InvalidTemplate,
                            block.name(),
                            "it has no endsnapshot",
                            line_and_column(&text, block.start),
                        ),
                    }
                }
            }
            (_, "test") if !self.within.starts_with("generic") => {
                contents.resources.push(resource(Kind::Test, &stem, Code::Template(Template::whole(&text))));
            }
            _ => {
                let (macros, unclosed) = Macro::all_in(package, Some(&shown_as), &text);
                unclosed.into_iter().for_each(|at| {
                    report(DiagnosticCode::InvalidTemplate, "a macro", "it has no endmacro", line_and_column(&text, at))
                });
                contents.macros = macros;
            }
        }
        contents
    }
}
