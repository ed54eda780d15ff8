use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use colline_graph::{Digest, Notation};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::add_catalog;
use super::ephemeral::without_injected_ctes;
use crate::context::{Macro, Macros, Relation};
use crate::load::{Package, fixtures, read_seed, references_in, test_arguments, trust_yaml};
use crate::resource::{
    Code, DeclaredExposure, DeclaredTest, Kind, Map, Reference, Resource, Template, merge_config, scalar,
};
use crate::semantics::ManifestEntries;
use crate::setting::Setting;
use crate::{Error, Options, Project};

const SCHEMA_PREFIX: &str = "schemas.getdbt.com/dbt/manifest/v";
const OLDEST_VERSION: u32 = 4;

/// Whether JSON text is a manifest, however its keys are ordered.
pub fn is_manifest(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Header {
        metadata: Json,
    }
    let names_schema =
        |header: Header| header.metadata["dbt_schema_version"].as_str().is_some_and(|url| url.contains(SCHEMA_PREFIX));
    // One that is cut short should be refused as the manifest that it is.
    text.contains(SCHEMA_PREFIX) && serde_json::from_str(text).map_or(true, names_schema)
}

#[derive(Deserialize)]
struct Manifest {
    metadata: Json,
    nodes: BTreeMap<String, Entry>,
    #[serde(default)]
    sources: BTreeMap<String, Entry>,
    #[serde(default)]
    exposures: BTreeMap<String, Json>,
    #[serde(default)]
    semantic_models: BTreeMap<String, Json>,
    #[serde(default)]
    metrics: BTreeMap<String, Json>,
    #[serde(default)]
    saved_queries: BTreeMap<String, Json>,
    #[serde(default)]
    unit_tests: BTreeMap<String, Json>,
    #[serde(default)]
    macros: BTreeMap<String, MacroEntry>,
    #[serde(default)]
    disabled: Option<BTreeMap<String, Vec<Entry>>>,
}

#[derive(Deserialize)]
struct MacroEntry {
    package_name: String,
    macro_sql: String,
    #[serde(default)]
    original_file_path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    resource_type: String,
    package_name: String,
    name: String,
    source_name: Option<String>,
    version: Json,
    latest_version: Json,
    fqn: Vec<String>,
    database: Option<String>,
    schema: Option<String>,
    alias: Option<String>,
    identifier: Option<String>,
    relation_name: Option<String>,
    original_file_path: String,
    patch_path: Option<String>,
    language: Option<String>,
    #[serde(alias = "raw_sql")]
    raw_code: Option<String>,
    #[serde(alias = "compiled_sql")]
    compiled_code: Option<String>,
    extra_ctes: Vec<Json>,
    depends_on: Json,
    config: Map,
    description: Json,
    tags: Json,
    meta: Json,
    source_meta: Json,
    columns: Map,
    constraints: Json,
    test_metadata: Json,
    column_name: Option<String>,
    attached_node: Option<String>,
}

pub(crate) fn project(path: &Path, text: &str, options: &Options) -> Result<Project, Error> {
    let failed = |cause: String| Error { path: path.into(), cause };
    let manifest: Manifest = serde_json::from_str(text).map_err(|cause| {
        failed(format!("it is not a dbt manifest that can be read: {}", Notation::Json.describe(cause)))
    })?;
    let version = manifest.metadata["dbt_schema_version"]
        .as_str()
        .and_then(|url| url.split_once(SCHEMA_PREFIX)?.1.strip_suffix(".json")?.parse().ok());
    if version.is_some_and(|version: u32| version < OLDEST_VERSION) {
        return Err(failed("this manifest is from before dbt 1.0; read the project's folder instead".into()));
    }
    // A manifest holds neither vars nor seeds, but the project is often just above it.
    let above =
        path.parent().and_then(Path::parent).and_then(|folder| Package::read(folder, String::new(), options).ok());
    let above = above.filter(|above| manifest.metadata["project_name"].as_str().is_none_or(|name| name == above.name));
    let setting = Arc::new(setting(&manifest, above.as_ref(), options));

    let disabled =
        manifest.disabled.iter().flatten().flat_map(|(_, entries)| entries).map(|entry| entry.name.clone()).collect();
    let mut project = Project { disabled, ..Project::empty(setting.clone()) };
    for entry in manifest.nodes.values().chain(manifest.sources.values()) {
        if entry.test_metadata.is_object() {
            project.tests.extend(entry.test(&setting));
        } else if let Some(mut resource) = entry.resource(&manifest, &setting) {
            if let Some(file) =
                above.as_ref().filter(|_| resource.kind == Kind::Seed).map(|above| above.folder.join(&*resource.file))
            {
                // A seed that cannot be read takes its columns from the catalog.
                _ = read_seed(&file, &mut resource, &setting);
            }
            project.resources.push(resource);
        }
    }
    for test in manifest.unit_tests.values() {
        project.fixtures.extend(fixtures(test, test["package_name"].as_str().unwrap_or_default(), &setting));
    }
    let home = |entry: &Json| {
        let package = scalar(&entry["package_name"]).unwrap_or_default();
        let file = shown(&setting, &package, entry["original_file_path"].as_str().unwrap_or_default());
        (package, file)
    };
    let mut semantics = ManifestEntries::default();
    let by_kind = [
        ("semantic_models", manifest.semantic_models),
        ("metrics", manifest.metrics),
        ("saved_queries", manifest.saved_queries),
    ];
    for (kind, entries) in by_kind {
        for entry in entries.into_values() {
            let (package, file) = home(&entry);
            semantics.add(kind, entry, &package, &file);
        }
    }
    for exposure in manifest.exposures.into_values() {
        let (package, file) = home(&exposure);
        semantics.add_exposure(&exposure, &package, &file);
        project.exposures.push(DeclaredExposure {
            package,
            depends_on: dependencies(&exposure["depends_on"]),
            properties: exposure,
            file: file.into(),
        });
    }
    project.semantic_files = semantics.into_files();
    add_catalog(&path.with_file_name("catalog.json"), options, &mut project);
    trust_yaml(&mut project);
    Ok(project)
}

fn setting(manifest: &Manifest, above: Option<&Package>, options: &Options) -> Setting {
    let built =
        || manifest.nodes.values().filter(|entry| ["model", "seed", "snapshot"].contains(&&*entry.resource_type));
    // Before v10 a manifest does not name its project.
    let commonest_package = || {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        built().for_each(|entry| *counts.entry(&entry.package_name).or_default() += 1);
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(name, _)| name.clone())
    };
    let root =
        scalar(&manifest.metadata["project_name"]).or(above.map(|above| above.name.clone())).or_else(commonest_package);
    let mut setting = Setting::new(options, &root.unwrap_or_default());
    let plain = built()
        .min_by_key(|entry| ["schema", "database"].map(|key| entry.config.get(key).is_some_and(Json::is_string)));
    let output = json!({
        "type": manifest.metadata["adapter_type"],
        "database": plain.map(|entry| &entry.database),
        "schema": plain.map(|entry| &entry.schema),
    });
    setting.aim(output.as_object().cloned().unwrap_or_default(), options.target.as_deref().unwrap_or("dev"), "");
    setting.projects.extend(above.map(|above| (above.name.clone(), above.project.clone())));

    let is_built_in = |package: &str| {
        package.strip_prefix("dbt_").is_some_and(|adapter| setting.adapter.prefixes.iter().any(|own| own == adapter))
    };
    let macros = manifest.macros.values().flat_map(|entry| {
        let package = if is_built_in(&entry.package_name) { "dbt" } else { &entry.package_name };
        Macro::all_in(package, Some(&entry.original_file_path), &entry.macro_sql).0
    });
    let macros = Macros::new(macros.collect());
    setting.set_macros(macros);
    setting
}

/// A file's path from the root project's folder.
fn shown(setting: &Setting, package: &str, path: &str) -> String {
    let path = path.replace('\\', "/");
    if package == setting.root { path } else { format!("dbt_packages/{package}/{path}") }
}

fn dependencies(depends_on: &Json) -> Vec<Reference> {
    crate::resource::texts(&depends_on["nodes"]).into_iter().map(Reference::Id).collect()
}

impl Entry {
    fn relation(&self, setting: &Setting) -> Relation {
        let parts = [
            self.database.clone(),
            self.schema.clone(),
            self.identifier.clone().or(self.alias.clone()).or(Some(self.name.clone())),
        ];
        let (mut relation, adapter) = (Relation::new(&setting.adapter, parts, setting.quoting(&[])), &setting.adapter);
        if let Some(written) = &self.relation_name {
            relation.is_quoted = [0, 1, 2]
                .map(|at| relation.parts[at].as_ref().is_some_and(|part| written.contains(&adapter.quoted(part))));
        }
        relation.is_view = self.config.get("materialized").is_some_and(|kind| kind == "view");
        relation
    }

    fn code(&self, manifest: &Manifest, setting: &Setting) -> Code {
        let template = self.raw_code.as_deref().unwrap_or_default().replace("\r\n", "\n");
        match (&*self.resource_type, &self.compiled_code) {
            ("seed" | "source", _) => Code::None,
            _ if self.language.as_deref() == Some("python") => Code::Python(Template::whole("")),
            (_, Some(sql)) => {
                let injected = |cte| {
                    let cte: &Json = cte;
                    Some((cte["sql"].as_str()?, manifest.nodes.get(cte["id"].as_str()?)?.relation(setting).to_string()))
                };
                let injected: Vec<_> = self.extra_ctes.iter().filter_map(injected).collect();
                Code::Compiled { sql: without_injected_ctes(sql, &injected).replace("\r\n", "\n"), template }
            }
            (_, None) => Code::Template(Template::whole(&template)),
        }
    }

    fn python_digest(&self) -> Option<Digest> {
        let code = self.raw_code.as_ref().filter(|_| self.language.as_deref() == Some("python"))?;
        Some(Digest::EMPTY.with_text(code.replace("\r\n", "\n").trim()))
    }

    fn resource(&self, manifest: &Manifest, setting: &Setting) -> Option<Resource> {
        let kind = [Kind::Model, Kind::Seed, Kind::Snapshot, Kind::Source, Kind::Test]
            .into_iter()
            .find(|kind| kind.as_str() == self.resource_type)?;
        let mut config = Map::new();
        for layer in [
            json!({"meta": self.source_meta}),
            json!({"tags": self.tags, "meta": self.meta}),
            self.config.clone().into(),
        ] {
            merge_config(
                &mut config,
                layer
                    .as_object()?
                    .iter()
                    .filter(|(_, value)| !value.is_null())
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect(),
            );
        }
        let file = shown(setting, &self.package_name, &self.original_file_path);
        Some(Resource {
            source: self.source_name.clone(),
            version: scalar(&self.version),
            is_latest: scalar(&self.version) == scalar(&self.latest_version),
            fqn: self.fqn.clone(),
            original_path: self.original_file_path.clone(),
            config,
            properties: json!({"description": self.description, "columns": Json::from_iter(self.columns.values().cloned()), "constraints": self.constraints}),
            properties_file: self.patch_path.as_ref().and_then(|path| path.split_once("://")).map(|(package, path)| shown(setting, package, path).into()),
            relation: self.relation(setting),
            depends_on: dependencies(&self.depends_on),
            python_digest: self.python_digest(),
            ..Resource::new(kind, &self.package_name, &self.name, file.into(), self.code(manifest, setting))
        })
        .filter(|resource| crate::resource::is_enabled(&resource.config))
    }

    fn test(&self, setting: &Arc<Setting>) -> Option<DeclaredTest> {
        let arguments = test_arguments(&self.test_metadata["kwargs"]);
        let tested = || references_in(arguments.get("model")?.as_str()?, setting, &self.package_name).pop();
        let kind = ["namespace", "name"].into_iter().filter_map(|key| scalar(&self.test_metadata[key]));
        Some(DeclaredTest {
            name: self.name.clone(),
            kind: kind.collect::<Vec<_>>().join("."),
            package: self.package_name.clone(),
            subject: self
                .attached_node
                .clone()
                .map(Reference::Id)
                .or_else(tested)
                .or_else(|| dependencies(&self.depends_on).pop())?,
            column: self.column_name.clone().or_else(|| scalar(arguments.get("column_name")?)),
            config: self.config.clone(),
            file: Some(shown(setting, &self.package_name, &self.original_file_path).into()),
            arguments,
        })
    }
}
