//! Makes a unit of each view, an exposure of each chart, and a diagnostic of each problem.

mod select;
mod text;

use std::sync::Arc;

use colline_graph::{ColumnRef, Diagnostic, DiagnosticCode, Exposure, Key, Text};
use colline_sql::{Joining, Layer, Model, Settings, SourceMap, Unit};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::select::Lowered;
use crate::definitions::{Body, Chart, Definitions, Problem, View, ViewId};
use crate::{Description, Environment, Layers};

/// A tool's definitions, once each view has its name.
struct Named<'d> {
    definitions: &'d Definitions<'d>,
    /// By view.
    names: Vec<Vec<Text>>,
    ids: Vec<Text>,
    /// The position of each field, by its name in lower case. Of two that have one name, the first counts.
    fields: Vec<FxHashMap<String, usize>>,
}

pub(crate) fn add(mut definitions: Definitions, environment: &Environment, layers: &mut Layers) {
    let mut problems = std::mem::take(&mut definitions.problems);
    let named = Named::new(&definitions);
    let lower = |id: ViewId| named.unit(id, environment);
    for (unit, mut found) in (0..definitions.views.len()).into_par_iter().filter_map(lower).collect::<Vec<_>>() {
        layers.units.push(unit);
        problems.append(&mut found);
    }
    for (id, view) in definitions.views.iter().enumerate() {
        if view.description.is_some() || !view.keys.is_empty() {
            layers.descriptions.push(named.description(id, view));
        }
    }
    for chart in &definitions.charts {
        let exposure = named.exposure(chart);
        if chart.is_addition {
            layers.additions.push(exposure);
        } else if !exposure.tables.is_empty() {
            layers.exposures.push(exposure);
        }
    }
    if definitions.has_damaged_file {
        use DiagnosticCode::{UnknownColumn, UnknownView};
        problems.retain(|problem| !matches!(problem.diagnostic.code, Some(UnknownColumn | UnknownView)));
    }
    // What several views take from one definition is reported once.
    problems.sort_by_cached_key(|problem| (problem.at, problem.view, problem.diagnostic.to_string()));
    problems.dedup_by(|a, b| a.at == b.at && a.view == b.view && a.diagnostic == b.diagnostic);
    layers.diagnostics.extend(problems.into_iter().map(|problem| named.diagnostic(problem)));
}

impl<'d> Named<'d> {
    fn new(definitions: &'d Definitions<'d>) -> Self {
        let with_path = |view: &'d View| (&view.name[..], definitions.files[view.at.file].path.as_str());
        let names = crate::names::distinct(&definitions.views.iter().map(with_path).collect::<Vec<_>>());
        let names: Vec<Vec<Text>> =
            names.iter().map(|parts| parts.iter().map(|part| part.as_str().into()).collect()).collect();
        let positions = |view: &View| {
            let numbered = view.fields.iter().enumerate().rev();
            numbered.map(|(position, field)| (field.name.to_lowercase(), position)).collect()
        };
        Self {
            definitions,
            ids: names.iter().map(|name| Layer::node_id(definitions.platform, name)).collect(),
            names,
            fields: definitions.views.par_iter().map(positions).collect(),
        }
    }

    fn field_position(&self, view: ViewId, name: &str) -> Option<usize> {
        self.fields[view].get(&name.to_lowercase()).copied()
    }

    /// A field's name, as its node spells it.
    fn column(&self, view: ViewId, name: &str) -> Option<Text> {
        let field = &self.definitions.views[view].fields[self.field_position(view, name)?];
        if field.is_hidden { None } else { Some(field.name.as_str().into()) }
    }

    fn unit(&self, id: ViewId, environment: &Environment) -> Option<(Arc<Unit>, Vec<Problem>)> {
        let Definitions { platform, files, project, views, .. } = self.definitions;
        let view = &views[id];
        if matches!(view.body, Body::Outside) {
            return None;
        }
        let aliased = |name: &String| {
            (environment.aliased)(&format!("{platform}://{name}")).or_else(|| (environment.aliased)(name))
        };
        let namespace = view.connection.name.as_ref().and_then(aliased);
        let joining = match (project, &namespace) {
            (Some(_), _) => Joining::AsWritten,
            (None, Some(_)) => Joining::InNamespace,
            (None, None) => Joining::ByName,
        };
        let shared = environment.settings;
        let dialect = view.connection.dialect.unwrap_or(shared.dialect);
        let settings =
            Settings { dialect, namespace: namespace.or_else(|| shared.namespace.clone()), ..shared.clone() };

        let file = files[view.at.file];
        let Lowered { text, fields, views, problems } = select::lower(self, id, dialect);
        let (text, mut anchors) = text.into_parts(view.at);
        if !file.has_places {
            anchors.clear();
        }
        let layer = Layer {
            platform: (*platform).into(),
            views,
            fields,
            joining,
            aggregates_by_table: view.aggregates_by_table,
            file_lines: file.lines.clone(),
        };
        let model = Model {
            id: self.ids[id].clone(),
            name: view.name[1].as_str().into(),
            relation: Layer::placeholder(0),
            layer: Some(Arc::new(layer)),
            ..Model::default()
        };
        let start = if file.has_places { view.at.offset } else { 0 };
        let unit = Unit {
            path: Some(file.name.clone()),
            text,
            source_map: Some(SourceMap { file_text: file.text.clone(), start, anchors }),
            defaults: Some(Arc::new(settings)),
            model: Some(model),
            project: project.clone(),
            ..Unit::default()
        };
        Some((Arc::new(unit), problems))
    }

    fn description(&self, id: ViewId, view: &View) -> Description {
        let columns = |view: ViewId, names: &[String]| {
            names.iter().map(|name| self.column(view, name)).collect::<Option<Vec<Text>>>()
        };
        let mut keys = Vec::new();
        for stated in view.keys.iter().filter(|key| !key.fields.is_empty()) {
            let Some(names) = columns(id, &stated.fields) else { continue };
            let mut key = Key::new(stated.kind, names);
            key.unenforced = true;
            key.name = stated.entity.as_deref().map(Into::into);
            if let Some((target, fields)) = &stated.target {
                let Some(names) = columns(*target, fields) else { continue };
                key.references = Some(self.ids[*target].clone());
                key.referenced_columns = names;
            }
            keys.push(key);
        }
        Description { id: self.ids[id].clone(), text: view.description.as_deref().map(|text| text.trim().into()), keys }
    }

    fn exposure(&self, chart: &Chart) -> Exposure {
        let mut exposure = Exposure::default();
        exposure.name = chart.name.as_str().into();
        exposure.kind = Some(chart.kind.into());
        exposure.file = Some(self.definitions.files[chart.at.file].name.clone());
        exposure.tables.extend(chart.views.iter().map(|view| self.ids[*view].clone()));
        for (view, name) in &chart.fields {
            if let Some(column) = self.column(*view, name) {
                exposure.tables.push(self.ids[*view].clone());
                exposure.columns.push(ColumnRef::new(&self.ids[*view], column));
            }
        }
        exposure.tables.sort();
        exposure.tables.dedup();
        exposure.columns.sort();
        exposure.columns.dedup();
        exposure
    }

    fn diagnostic(&self, Problem { mut diagnostic, at, view }: Problem) -> Diagnostic {
        let file = self.definitions.files[at.file];
        let position = file.lines.position(&file.text, if file.has_places { at.offset } else { 0 });
        diagnostic.job = view.map(|view| self.ids[view].clone());
        diagnostic.file = Some(file.name.clone());
        diagnostic.line = Some(position.line);
        diagnostic.column = Some(position.column);
        diagnostic
    }
}
