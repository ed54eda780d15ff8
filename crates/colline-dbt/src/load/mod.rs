//! A project's files, read as `dbt parse` reads them.

mod configure;
mod namespace;
mod packages;
mod profile;
mod properties;
mod python;
mod resources;
mod seed;
mod unit_tests;

use std::path::Path;
use std::sync::Arc;

use colline_graph::Column;
pub(crate) use colline_jinja::parse_yaml;
pub(crate) use configure::configure_again;
pub use packages::{Layout, PROJECT_FILE, holds_models, local_packages};
pub(crate) use packages::{Package, read_text};
pub(crate) use properties::{TEST_CONFIG_KEYS, references_in, test_arguments};
use rayon::prelude::*;
pub(crate) use seed::{Rows, SeedData, read as read_seed};
use serde_json::json;
pub(crate) use unit_tests::fixtures;

use self::resources::Contents;
use crate::context::Macros;
use crate::resource::{Code, Kind, Resource, Template, is_enabled, merge_config, scalar};
use crate::setting::Setting;
use crate::{Error, Options, Project};

/// How the version of the view over a model's latest version ends.
pub(crate) const VERSION_POINTER: &str = "__latest_version_pointer";

pub(crate) fn project(folder: &Path, options: &Options) -> Result<Project, Error> {
    let mut diagnostics = Vec::new();
    let options = &with_environment(folder, options);
    let mut packages = packages::all(folder, options, &mut diagnostics)?;
    if let Some(profile) = options.flag("PROFILE") {
        packages[0].project["profile"] = profile.into();
    }
    let mut setting = Setting::new(options, &packages[0].name);
    setting.lacks_packages = !diagnostics.is_empty() || packages[0].lacks_packages(options);
    profile::apply(&packages[0], &mut setting, &mut diagnostics)?;
    setting.projects = packages.iter().map(|package| (package.name.clone(), package.project.clone())).collect();

    let has_jinja_suffixes = setting.has_flag("allow_jinja_file_extensions");
    let mut contents: Vec<Contents> =
        packages.iter().map(|package| Contents::of(package, has_jinja_suffixes, options)).collect();
    setting.set_macros(Macros::new(contents.iter_mut().flat_map(|contents| contents.macros.drain(..)).collect()));
    // The root project's docs blocks come last, and so win.
    setting.docs = contents.iter_mut().rev().flat_map(|contents| contents.docs.drain(..)).collect();
    let setting = Arc::new(setting);

    let mut project = Project { diagnostics, ..Project::empty(setting.clone()) };
    project.folders = packages.iter().map(|package| package.folder.clone()).collect();
    let mut property_files = Vec::new();
    for mut contents in contents {
        project.resources.append(&mut contents.resources);
        project.diagnostics.append(&mut contents.diagnostics);
        project.files.append(&mut contents.files);
        project.semantic_files.append(&mut contents.semantic_files);
        property_files.append(&mut contents.properties);
    }
    properties::apply(property_files, &mut project);

    project.resources.par_iter_mut().for_each(|resource| configure::configure(resource, &setting));
    let (enabled, disabled): (_, Vec<_>) =
        project.resources.into_iter().partition(|resource| is_enabled(&resource.config));
    project.disabled =
        disabled.iter().flat_map(|resource| [resource.name.clone(), resource.relation.identifier().into()]).collect();
    project.disabled_model_files =
        disabled.into_iter().filter(|resource| resource.kind == Kind::Model).map(|model| model.file).collect();
    project.resources = enabled;
    let pointers: Vec<Resource> =
        project.resources.iter().filter_map(|model| version_pointer(model, &setting)).collect();
    project.resources.extend(pointers);
    project.resources.extend(run_hooks(&packages[0]));

    // On a pull request the catalog is stale, so it is trusted only for what the project does not build by SQL.
    crate::artifacts::add_catalog(&packages[0].folder.join(packages[0].catalog()), options, &mut project);
    for resource in project.resources.iter_mut().filter(|resource| matches!(resource.code, Code::Template(_))) {
        resource.cataloged = None;
    }
    trust_yaml(&mut project);
    Ok(project)
}

/// The options, with the variables of the project's `.env` file and the target that the environment chooses.
fn with_environment(folder: &Path, options: &Options) -> Options {
    let text = read_text(&folder.join(packages::DOT_ENV_FILE), options).unwrap_or_default();
    let dot_env = dotenvy::from_read_iter(text.as_bytes()).flatten().collect();
    let mut options = Options { dot_env: Arc::new(dot_env), ..options.clone() };
    options.target = options.target.clone().or_else(|| options.flag("TARGET"));
    options
}

/// If the options say so, takes the columns that YAML lists for a source as its schema. A catalog comes first.
pub(crate) fn trust_yaml(project: &mut Project) {
    if !project.setting.options.trusts_yaml {
        return;
    }
    for source in project.resources.iter_mut().filter(|it| it.kind == Kind::Source && it.cataloged.is_none()) {
        let mut columns = Vec::new();
        // A dotted name is a field of a struct.
        for (name, entry) in source.documented_columns().filter(|(name, _)| !name.contains('.')) {
            let column = columns.push_mut(Column::new(name.trim_matches(['"', '`'])));
            column.data_type = scalar(&entry["data_type"]).map(Into::into);
        }
        if !columns.is_empty() {
            source.cataloged = Some(columns);
        }
    }
}

/// The view that dbt builds under a model's own name, over its latest version.
fn version_pointer(model: &Resource, setting: &Setting) -> Option<Resource> {
    let pointer = model.setting("latest_version_pointer");
    let by_default = || setting.has_flag("latest_version_pointer_enabled_by_default");
    let is_wanted = pointer.as_bool().or(pointer["enabled"].as_bool()).unwrap_or_else(by_default);
    let version = model.version.as_ref().filter(|_| is_wanted && model.is_latest)?;
    let code =
        Template::whole(&format!("select * from {{{{ ref({}, {}) }}}}", json!(model.package), json!(model.name)));
    let mut view = Resource::new(Kind::Model, &model.package, &model.name, model.file.clone(), Code::Template(code));
    view.version = Some(format!("{version}{VERSION_POINTER}"));
    view.is_latest = false;
    view.depends_on = vec![crate::resource::Reference::Id(model.id())];
    view.relation = model.relation.clone();
    view.relation.parts[2] = Some(scalar(&pointer["alias"]).unwrap_or(model.name.clone()));
    view.relation.is_view = true;
    if view.relation.key() == model.relation.key() { None } else { Some(view) }
}

/// The root project's `on-run-start` and `on-run-end`.
fn run_hooks(root: &Package) -> Option<Resource> {
    let file = root.shown(Path::new(PROJECT_FILE)).into();
    let mut operation = Resource::new(Kind::Operation, &root.name, "on-run", file, Code::None);
    let hooks = [("pre_hook", "on-run-start"), ("post_hook", "on-run-end")];
    merge_config(
        &mut operation.config,
        hooks.iter().map(|(key, own)| ((*key).into(), root.project[own].clone())).collect(),
    );
    if operation.hooks().is_empty() { None } else { Some(operation) }
}
