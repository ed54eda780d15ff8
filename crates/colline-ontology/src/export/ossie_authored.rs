//! Ossie models that were read, in the shape of the version that is written. What that has no key for is kept in
//! the `COLLINE` extension.

use std::collections::BTreeMap;

use colline_graph::Text;
use serde_json::{Map, Value as Json, json};

use super::Omissions;
use super::ossie::{OssieVersion, metric_facts};
use crate::Ontology;
use crate::naming::DistinctNames;
use crate::read::{OssieDataset, OssieModel};

type Object = Map<String, Json>;

const OURS: &str = "COLLINE";
const RELEASE_VENDORS: [&str; 6] = ["COMMON", "SNOWFLAKE", "SALESFORCE", "DBT", "DATABRICKS", "GOODDATA"];
const RELEASE_DIALECTS: [&str; 6] = ["ANSI_SQL", "SNOWFLAKE", "MDX", "TABLEAU", "DATABRICKS", "MAQL"];
const DRAFT_DIALECTS: [&str; 5] = ["BIGQUERY", "SIGMA", "THOUGHTSPOT", "DAX", "OSSIE_SQL_2026"];

const MODEL_KEYS: [&str; 3] = ["name", "description", "ai_context"];
const DATASET_KEYS: [&str; 7] = ["name", "source", "primary_key", "unique_keys", "description", "ai_context", "fields"];
const FIELD_KEYS: [&str; 7] = ["name", "expression", "dimension", "label", "description", "ai_context", "datatype"];
const RELATIONSHIP_KEYS: [&str; 6] = ["name", "from", "to", "from_columns", "to_columns", "ai_context"];
const METRIC_KEYS: [&str; 5] = ["name", "expression", "description", "ai_context", "datatype"];

#[derive(Default)]
pub(super) struct Authored<'o> {
    /// The model's own keys.
    pub head: Object,
    pub datasets: Vec<Json>,
    pub relationships: Vec<Json>,
    pub metrics: Vec<Json>,
    pub metric_names: DistinctNames,
    /// By table, its first dataset and that one's position.
    by_table: BTreeMap<&'o Text, (&'o OssieDataset, usize)>,
    version: OssieVersion,
}

/// 0.1.1 has a fixed list of vendors.
pub(super) fn extension(vendor: &str, data: &Json, version: OssieVersion) -> Json {
    if version == OssieVersion::Draft || RELEASE_VENDORS.contains(&vendor) {
        return json!({"vendor_name": vendor, "data": data.as_str().map_or_else(|| data.to_string(), Into::into)});
    }
    json!({"vendor_name": "COMMON", "data": json!({vendor: parsed(data)}).to_string()})
}

fn parsed(data: &Json) -> Json {
    data.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| data.clone())
}

fn items(value: &Json) -> &[Json] {
    match value {
        Json::Array(items) => items,
        Json::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn names(items: &[Json]) -> DistinctNames {
    let mut names = DistinctNames::default();
    items.iter().for_each(|item| _ = names.reserve(item["name"].as_str().unwrap_or_default()));
    names
}

impl<'o> Authored<'o> {
    pub(super) fn new(ontology: &'o Ontology, version: OssieVersion, omissions: &mut Omissions) -> Self {
        let mut authored = Self { version, ..Self::default() };
        for model in &ontology.authored {
            let clashes = |dataset: &&OssieDataset| {
                authored
                    .datasets
                    .iter()
                    .any(|own| own["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(&dataset.name)))
            };
            match model.datasets.iter().find(clashes) {
                Some(dataset) => {
                    let reason = format!("an earlier model has a dataset {} too", dataset.name);
                    omissions.other(format!("the model at {}", model.place), &reason);
                    let own = ontology
                        .measures
                        .iter()
                        .filter(|measure| model.metrics.iter().any(|own| own.term.place == measure.term.place));
                    own.for_each(|measure| omissions.measure(measure, &reason));
                }
                None => authored.add(ontology, model, omissions),
            }
        }
        authored
    }

    fn add(&mut self, ontology: &Ontology, model: &'o OssieModel, omissions: &mut Omissions) {
        let mut head = model.authored.as_object().cloned().unwrap_or_default();
        head.retain(|key, _| !["version", "datasets", "relationships", "metrics"].contains(&key.as_str()));
        let mut head = self.conformed(&head.into(), &MODEL_KEYS, Object::new());
        if self.datasets.is_empty() {
            self.head = head.as_object().cloned().unwrap_or_default();
        } else {
            // One model is written, so another's name and description become an extension of it.
            let own = self.head.entry("custom_extensions").or_insert(json!([])).as_array_mut();
            own.into_iter().for_each(|own| own.push(extension("COLLINE_MERGED_MODEL", &head.take(), self.version)));
        }
        let mut metrics: Vec<(&Json, Option<&str>)> =
            items(&model.authored["metrics"]).iter().map(|own| (own, None)).collect();
        for (written, dataset) in items(&model.authored["datasets"]).iter().zip(&model.datasets) {
            metrics.extend(items(&written["metrics"]).iter().map(|own| (own, Some(&*dataset.name))));
            let (mut own, mut facts) = (written.clone(), Object::new());
            let entity = dataset.table.as_ref().and_then(|table| ontology.relations.get(table)?.entity);
            facts.extend(entity.map(|at| ("entity".into(), ontology.entities[at].name.as_str().into())));
            let fields = items(&written["fields"])
                .iter()
                .map(|field| (field, self.conformed(field, &FIELD_KEYS, Object::new())));
            let (kept, lost): (Vec<_>, Vec<_>) = fields.partition(|(_, field)| !field["expression"].is_null());
            for (field, _) in &lost {
                omissions.other(
                    format!("field {}.{}", dataset.name, field["name"].as_str().unwrap_or_default()),
                    "this version has none of its dialects",
                );
            }
            own["fields"] =
                if kept.is_empty() { Json::Null } else { kept.into_iter().map(|(_, field)| field).collect() };
            own["metrics"] = Json::Null;
            if let Some(table) = &dataset.table {
                self.by_table.entry(table).or_insert((dataset, self.datasets.len()));
            }
            self.datasets.push(self.conformed(&own, &DATASET_KEYS, facts));
        }
        let mut taken = names(&self.relationships);
        for written in items(&model.authored["relationships"]) {
            let mut own = self.conformed(written, &RELATIONSHIP_KEYS, Object::new());
            own["name"] = taken.claim(written["name"].as_str().unwrap_or("relationship")).into();
            self.relationships.push(own);
        }
        for ((written, dataset), metric) in metrics.into_iter().zip(&model.metrics) {
            let is_own = |measure: &&crate::Measure| {
                measure.term.place == metric.term.place && measure.term.name == metric.term.name
            };
            let Some(measure) = ontology.measures.iter().find(is_own) else { continue };
            let mut facts = metric_facts(measure).as_object().cloned().unwrap_or_default();
            facts.extend(dataset.map(|name| ("datasets".into(), json!([name]))));
            let mut own = self.conformed(written, &METRIC_KEYS, facts);
            if own["expression"].is_null() {
                omissions.measure(measure, "this version has none of its dialects");
                continue;
            }
            own["name"] = self.metric_names.claim(&metric.term.name).into();
            self.metrics.push(own);
        }
    }

    /// An object with only these keys and its extensions. Those of our extension that it already has stand.
    fn conformed(&self, written: &Json, keys: &[&str], mut facts: Object) -> Json {
        let (mut object, mut extensions, mut others) = (Object::new(), Vec::new(), Object::new());
        for (key, value) in written.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match key.as_str() {
                "custom_extensions" | "nonportable_extensions" => {
                    for own in items(value) {
                        let (vendor, data) = (own["vendor_name"].as_str().unwrap_or("COMMON"), parsed(&own["data"]));
                        let is_wrapped = vendor == "COMMON" && data.as_object().is_some_and(|data| data.len() == 1);
                        match if vendor == OURS {
                            data.as_object()
                        } else {
                            data[OURS].as_object().filter(|_| is_wrapped)
                        } {
                            Some(ours) => facts.extend(
                                ours.clone().into_iter().filter(|(key, _)| key != "verification" && key != "entity"),
                            ),
                            None => extensions.push(extension(vendor, &own["data"], self.version)),
                        }
                    }
                }
                "expression" => {
                    let (dialects, unknown) = self.dialects(value);
                    object.extend((!dialects.is_empty()).then(|| (key.clone(), json!({"dialects": dialects}))));
                    others.extend((!unknown.is_empty()).then(|| ("dialects".into(), unknown.into())));
                }
                "datatype" if self.version == OssieVersion::Release => drop(others.insert(key.clone(), value.clone())),
                "primary_key" | "from_columns" | "to_columns" if keys.contains(&key.as_str()) => {
                    drop(object.insert(key.clone(), items(value).into()))
                }
                _ => drop(
                    if keys.contains(&key.as_str()) { &mut object } else { &mut others }
                        .insert(key.clone(), value.clone()),
                ),
            }
        }
        facts.extend((!others.is_empty()).then(|| ("authored".into(), others.into())));
        extensions.extend((!facts.is_empty()).then(|| extension(OURS, &facts.into(), self.version)));
        object.extend((!extensions.is_empty()).then(|| ("custom_extensions".into(), extensions.into())));
        object.into()
    }

    /// Those that the version has, and those that it does not.
    fn dialects(&self, expression: &Json) -> (Vec<Json>, Vec<Json>) {
        let listed = items(&expression["dialects"]).iter().chain(items(&expression["nonportable_dialects"]));
        let is_known = |own: &Json| {
            let name = own["dialect"].as_str().unwrap_or_default();
            RELEASE_DIALECTS.contains(&name) || (self.version == OssieVersion::Draft && DRAFT_DIALECTS.contains(&name))
        };
        let (mut known, unknown): (Vec<Json>, Vec<Json>) = listed.cloned().partition(is_known);
        let successor =
            unknown.iter().find(|own| own["dialect"] == "OSSIE_SQL_2026").and_then(|own| own["expression"].as_str());
        let portable = expression["sql"].as_str().or(expression.as_str()).or(successor);
        if let Some(sql) = portable.filter(|_| known.iter().all(|own| own["dialect"] != "ANSI_SQL")) {
            known.insert(0, json!({"dialect": "ANSI_SQL", "expression": sql}));
        }
        (known, unknown)
    }

    pub(super) fn dataset_names(&self) -> DistinctNames {
        names(&self.datasets)
    }

    pub(super) fn relationship_names(&self) -> DistinctNames {
        names(&self.relationships)
    }

    pub(super) fn dataset_of(&self, table: &Text) -> Option<&'o str> {
        self.by_table.get(table).map(|(dataset, _)| &*dataset.name)
    }

    /// The field that is this column, if its table has an authored dataset. One is added if that has none.
    pub(super) fn field(&mut self, table: &Text, column: &Text, expression: impl FnOnce() -> Json) -> Option<String> {
        let (dataset, position) = self.by_table.get(table)?;
        if let Some(field) =
            dataset.fields.iter().find(|field| field.column().is_some_and(|own| own.eq_ignore_ascii_case(column)))
        {
            return Some(field.name.clone());
        }
        let (expression, written) = (expression(), &mut self.datasets[*position]["fields"]);
        let mut fields = items(written).to_vec();
        if let Some(added) = fields.iter().find(|field| field["expression"] == expression) {
            return added["name"].as_str().map(Into::into);
        }
        let name = names(&fields).claim(column);
        fields.push(json!({"name": name, "expression": expression}));
        *written = fields.into();
        Some(name)
    }
}
