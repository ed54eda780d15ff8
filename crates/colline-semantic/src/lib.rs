//! BI tools and semantic layers, as SQL for the engine and facts for the graph. Nothing here does I/O.
//!
//! Each tool has a reader, which turns its files into `definitions`: views whose fields are pieces of SQL, and charts
//! that use fields. `lower` makes a unit of each view, so that the one engine binds it.

mod cube;
mod dbt;
mod definitions;
mod file;
mod lookml;
mod lower;
mod metric_view;
mod names;
mod powerbi;
mod sql;
mod superset;
mod template;

use std::sync::Arc;

use colline_graph::{Diagnostic, Draft, Exposure, Key, Text};
use colline_sql::{Settings, Unit};
pub use dbt::{DbtProject, holds_dbt_semantics};
pub use file::{File, Tool};

use self::definitions::Definitions;

/// What the tools' files are read beside.
pub struct Environment<'e> {
    /// How SQL is read, where a tool does not say.
    pub settings: &'e Settings,
    /// The namespace that an alias ties another to, such as `looker://warehouse`.
    pub aliased: &'e (dyn Fn(&str) -> Option<String> + Sync),
}

/// All that some tools' files define.
#[derive(Default)]
pub struct Layers {
    units: Vec<Arc<Unit>>,
    descriptions: Vec<Description>,
    exposures: Vec<Exposure>,
    /// Each adds to the exposure of its name and its file that a dbt project declares.
    additions: Vec<Exposure>,
    diagnostics: Vec<Diagnostic>,
}

/// What a view's unit does not say of its node.
struct Description {
    id: Text,
    text: Option<Text>,
    keys: Vec<Key>,
}

impl Layers {
    /// Reads the files of every tool but dbt. It uses the current rayon pool, and needs large stacks.
    pub fn read(files: &[(Tool, File)], environment: &Environment) -> Self {
        type Reader = for<'f> fn(&mut Definitions<'f>);
        let readers: [(Tool, Reader); 4] = [
            (Tool::Cube, cube::read),
            (Tool::Looker, lookml::read),
            (Tool::PowerBi, powerbi::read),
            (Tool::Superset, superset::read),
        ];
        let of_tool = |tool: Tool| files.iter().filter(move |(kind, _)| *kind == tool).map(|(_, file)| file);
        let mut layers = Self::default();
        for (tool, read) in readers {
            let mut definitions = Definitions::new(tool.platform(), of_tool(tool).collect());
            read(&mut definitions);
            lower::add(definitions, environment, &mut layers);
        }
        layers.units.extend(of_tool(Tool::Databricks).map(|file| metric_view::unit(file, environment.settings)));
        layers
    }

    /// Reads a dbt project's semantic models, metrics and saved queries.
    pub fn of_dbt(project: &DbtProject, settings: &Settings) -> Self {
        let mut definitions = Definitions::new("dbt", project.files.iter().map(|(_, file)| file).collect());
        definitions.project = Some(project.id.clone());
        dbt::read(project, &mut definitions);
        let mut layers = Self::default();
        lower::add(definitions, &Environment { settings, aliased: &|_| None }, &mut layers);
        layers
    }

    pub fn units(&self) -> &[Arc<Unit>] {
        &self.units
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.exposures.is_empty() && self.diagnostics.is_empty()
    }

    /// Adds the views' descriptions and keys, the dashboards and charts, and what could not be read.
    pub fn describe(&self, draft: &mut Draft) {
        for Description { id, text, keys } in &self.descriptions {
            if let Ok(position) = draft.nodes.binary_search_by(|node| node.id.cmp(id)) {
                draft.nodes[position].description.clone_from(text);
                draft.nodes[position].keys.extend_from_slice(keys);
            }
        }
        for addition in &self.additions {
            let is_it = |exposure: &&mut Exposure| exposure.name == addition.name && exposure.file == addition.file;
            if let Some(exposure) = draft.exposures.iter_mut().find(is_it) {
                exposure.tables.extend_from_slice(&addition.tables);
                exposure.columns.extend_from_slice(&addition.columns);
            }
        }
        draft.exposures.extend_from_slice(&self.exposures);
        draft.diagnostics.extend_from_slice(&self.diagnostics);
    }
}
