//! What a build can tell an editor: where its tables and macros are, and the SQL of text that is not saved.

use colline_graph::Text;
use colline_jinja::blocks;

use super::{Build, Query, model};
use crate::resource::{Code, Kind, Reference, Resource, Template};

/// How a template or a property file names a table.
#[derive(Clone, Debug, PartialEq)]
pub enum TableName {
    /// A model, a seed or a snapshot.
    Model {
        package: Option<String>,
        name: String,
        version: Option<String>,
    },
    Source {
        source: String,
        table: String,
    },
}

/// A model, a seed, a snapshot or a table of a source.
#[derive(Clone)]
pub struct ProjectTable {
    pub name: String,
    /// The source that it is in.
    pub source: Option<String>,
    /// The id of its node.
    pub table: Text,
    /// As SQL spells it.
    pub relation: String,
    /// That of a source is a property file.
    pub file: Text,
    /// What parts a seed's columns. Any other table has none.
    pub delimiter: Option<char>,
}

/// A macro that a file of the project or of a package defines.
#[derive(Clone)]
pub struct MacroPlace {
    pub package: String,
    pub name: String,
    /// Its name and its parameters.
    pub header: String,
    pub file: String,
    /// The line on which its body starts.
    pub body_line: u32,
}

impl Build {
    pub fn tables(&self) -> Vec<ProjectTable> {
        (0..self.registry.resources.len()).filter_map(|index| self.table_at(index)).collect()
    }

    /// The table that a name means in this file.
    pub fn table_named(&self, name: &TableName, file: &str) -> Option<ProjectTable> {
        let registry = &self.registry;
        let in_file =
            registry.resources.iter().find(|it| it.file == file || it.properties_file.as_deref() == Some(file));
        let package = in_file.map_or(&registry.setting.root, |resource| &resource.package);
        let reference = match name.clone() {
            TableName::Model { package, name, version } => Reference::Model { package, name, version },
            TableName::Source { source, table } => Reference::Source { source, table },
        };
        self.table_at(registry.resolve(package, &reference).ok()?)
    }

    fn table_at(&self, index: usize) -> Option<ProjectTable> {
        let resource = &self.registry.resources[index];
        let delimiter = resource.setting("delimiter").as_str().and_then(|text| text.chars().next()).unwrap_or(',');
        Some(ProjectTable {
            name: resource.name.clone(),
            source: resource.source.clone(),
            table: self.node_ids.of(index)?.clone(),
            relation: resource.relation.to_string(),
            file: resource.file.clone(),
            delimiter: if resource.kind == Kind::Seed { Some(delimiter) } else { None },
        })
    }

    /// Those of the root project come first.
    pub fn macros(&self) -> Vec<MacroPlace> {
        let mut macros = self.registry.setting.macros.places();
        macros.sort_by_key(|found| found.package != self.registry.setting.root);
        macros
    }

    /// Renders the models, snapshots or test of a file from this text, and changes nothing. A test has no relation.
    pub fn preview<T>(&self, file: &str, text: &str, take: impl Fn(Query) -> T) -> Vec<T> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let mut taken = Vec::new();
        for (index, saved) in self.registry.resources.iter().enumerate().filter(|(_, saved)| saved.file == file) {
            let Code::Template(template) = &saved.code else { continue };
            let range = match saved.kind {
                Kind::Model | Kind::Test if !saved.is_version_pointer() => Some(0..text.len()),
                // One that YAML declares has a text of our own making.
                Kind::Snapshot if template.range.start > 0 => blocks(&text, "snapshot")
                    .into_iter()
                    .find(|block| block.name() == saved.name)
                    .and_then(|it| it.body),
                _ => None,
            };
            let Some(range) = range else { continue };
            let code = Code::Template(Template { range, ..Template::whole(&text) });
            let edited = Resource { code, doubts: Vec::new(), ..saved.clone() };
            let rendered = model::render_as(&self.registry, index, &edited);
            let mut query = self.query_of(&edited, &rendered);
            if saved.kind == Kind::Test {
                query.relation = colline_graph::marker::RESULT.into();
            }
            taken.push(take(query));
        }
        taken
    }
}

impl Resource {
    fn is_version_pointer(&self) -> bool {
        self.version.as_ref().is_some_and(|version| version.ends_with(crate::load::VERSION_POINTER))
    }
}
