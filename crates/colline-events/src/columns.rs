//! Reads the `columnLineage` and `lineage` facets.

use std::collections::BTreeSet;
use std::sync::Arc;

use colline_graph::openlineage::{Naming, Usage};
use colline_graph::{Certainty, Identity, Provenance, Text};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::Facets;
use crate::event::{Event, Named, RawFacets, identity};
use crate::json::without_position;

const MAX_PAIRS_THROUGH_JOB: usize = 1_000_000;

/// A source's field reaches a column of the output or, with no column, decides its rows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub column: Option<Text>,
    pub source: Identity,
    pub field: Text,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usages: Vec<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub certainty: Certainty,
    /// The names that a star leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<Text>,
    #[serde(skip)]
    pub provenance: Provenance,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Link {
    pub(crate) fn new(column: Option<Text>, source: Identity, field: Text, usages: Vec<Usage>) -> Self {
        let (certainty, provenance) = Default::default();
        Self { column, source, field, usages, certainty, except: Vec::new(), provenance }
    }

    /// Takes in another between the same two columns.
    pub fn absorb(&mut self, other: &Self) {
        self.usages.extend(other.usages.iter().cloned());
        self.usages.sort();
        self.usages.dedup();
        self.certainty = self.certainty.min(other.certainty);
        self.provenance.add(other.provenance);
    }

    /// Spark lists what decides the rows under every column.
    pub(crate) fn gives_value(&self) -> bool {
        self.column.is_some() && (self.usages.is_empty() || self.usages.iter().any(|usage| usage.row_kind().is_none()))
    }
}

/// What a dataset's facets say feeds it.
#[derive(Default)]
pub(crate) struct Stated {
    /// Only the `lineage` facet gives these, in place of all the job's inputs.
    pub inputs: Option<BTreeSet<Identity>>,
    pub links: Vec<Link>,
}

/// Both facets, since they differ only in their keys.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct JsonLineage {
    #[serde(alias = "dataset")]
    inputs: Option<Vec<JsonInput>>,
    fields: Option<IndexMap<Text, Option<JsonField>>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct JsonField {
    #[serde(alias = "inputFields")]
    inputs: Option<Vec<JsonInput>>,
    transformation_type: Option<Text>,
    transformation_description: Option<Text>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct JsonInput {
    namespace: Option<Text>,
    name: Option<Text>,
    #[serde(rename = "type")]
    kind: Option<Text>,
    field: Option<Text>,
    transformations: Option<Vec<JsonUsage>>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
struct JsonUsage {
    #[serde(rename = "type")]
    kind: Option<Text>,
    subtype: Option<Text>,
    description: Option<Text>,
    masking: Option<bool>,
}

impl JsonInput {
    fn is_job(&self) -> bool {
        self.kind.as_deref() == Some("JOB")
    }

    fn dataset(&self) -> Option<Identity> {
        Some(identity(self.namespace.as_ref()?, self.name.as_ref()?))
    }

    fn usages(&self) -> Vec<Usage> {
        let upper =
            |text: &Option<Text>| text.as_ref().filter(|own| !own.is_empty()).map(|own| own.to_uppercase().into());
        let usage = |json: &JsonUsage| Usage {
            kind: upper(&json.kind).unwrap_or("DIRECT".into()),
            subtype: upper(&json.subtype),
            masking: json.masking.unwrap_or_default(),
            description: description(&json.description),
        };
        self.transformations.iter().flatten().map(usage).collect()
    }
}

fn description(text: &Option<Text>) -> Option<Text> {
    let text = text.as_ref().filter(|text| !text.trim().is_empty())?;
    Some(if colline_sql::holds_secret(text) { colline_sql::mask_credentials(text).into() } else { text.clone() })
}

impl JsonField {
    /// What old producers say of the whole field.
    fn usage(&self) -> Option<Usage> {
        let (subtype, masking) = match self.transformation_type.as_ref()?.to_uppercase().as_str() {
            "" => return None,
            "IDENTITY" => ("IDENTITY", false),
            "AGGREGATION" => ("AGGREGATION", false),
            kind => ("TRANSFORMATION", kind == "MASKED"),
        };
        Some(Usage::new("DIRECT", subtype, description(&self.transformation_description), masking))
    }
}

/// The error says what is wrong with the facet.
pub(crate) fn stated(facets: &Facets, naming: &Naming) -> Result<Stated, String> {
    let found = crate::entity::COLUMN_FACETS.into_iter().find_map(|name| Some((name, facets.raw(name)?)));
    let Some((name, json)) = found else { return Ok(Stated::default()) };
    let json: JsonLineage =
        serde_json::from_str(json.get()).map_err(|error| format!("{name}: {}", without_position(&error)))?;
    let (mut inputs, mut links) = (BTreeSet::new(), Vec::new());
    let fields = json.fields.iter().flatten().filter_map(|(column, field)| Some((column, field.as_ref()?)));
    let of_fields = fields.flat_map(|(column, field)| {
        field.inputs.iter().flatten().map(move |input| (Some(column), field.usage(), input))
    });
    for (column, of_field, input) in of_fields.chain(json.inputs.iter().flatten().map(|input| (None, None, input))) {
        if input.is_job() {
            continue;
        }
        let source = naming.apply(input.dataset().ok_or(format!("{name}: an input has no namespace or no name"))?);
        let mut usages = input.usages();
        usages.extend(of_field.filter(|_| usages.is_empty()));
        links.extend(input.field.clone().map(|field| Link::new(column.cloned(), source.clone(), field, usages)));
        inputs.insert(source);
    }
    Ok(Stated { inputs: (name == "lineage").then_some(inputs), links })
}

#[derive(Deserialize)]
struct JsonEntries {
    #[serde(default)]
    entries: Vec<JsonEntry>,
    #[serde(default)]
    _deleted: bool,
}

#[derive(Deserialize)]
struct JsonEntry {
    #[serde(flatten)]
    target: JsonInput,
    #[serde(flatten)]
    lineage: JsonLineage,
}

impl Event {
    /// Gives each output its part of the job's `lineage` facet, as the facet that a dataset can have.
    pub(crate) fn take_job_lineage(&mut self) -> Vec<(Identity, Arc<RawValue>)> {
        let Some((job, facet)) = self.job.as_ref().and_then(|job| Some((&job.identity, job.facets.get("lineage")?)))
        else {
            return Vec::new();
        };
        let outputs = self.outputs.iter().map(|output| output.identity.clone());
        let entries = match serde_json::from_str(facet.get()) {
            Ok(JsonEntries { entries, _deleted: false }) => entries,
            Ok(_) => return outputs.map(|output| (output, facet.clone())).collect(),
            Err(_) => return Vec::new(),
        };
        let is_own_job = |input: &JsonInput| input.is_job() && input.dataset().is_none_or(|named| named == *job);
        let of_job = entries
            .iter()
            .filter(|entry| is_own_job(&entry.target))
            .flat_map(|entry| entry.lineage.inputs.iter().flatten());
        let of_job: Vec<JsonInput> = of_job.filter(|input| !input.is_job()).cloned().collect();
        // It then says little more than that every input feeds every output, which is what holds without it.
        if of_job.len().saturating_mul(entries.len()) > MAX_PAIRS_THROUGH_JOB {
            return Vec::new();
        }
        let mut targets: IndexMap<Identity, JsonLineage> =
            outputs.map(|output| (output, JsonLineage::default())).collect();
        for JsonEntry { target, lineage } in entries.into_iter().filter(|entry| !entry.target.is_job()) {
            let Some(own) = target.dataset().map(|dataset| targets.entry(dataset).or_default()) else { continue };
            let through_job = lineage.inputs.iter().flatten().any(is_own_job);
            let inputs = lineage.inputs.into_iter().flatten().chain(of_job.iter().filter(|_| through_job).cloned());
            own.inputs.get_or_insert_default().extend(inputs);
            own.fields.get_or_insert_default().extend(lineage.fields.into_iter().flatten());
        }
        let named = |identity| Named { identity, facets: RawFacets::new(), facets_of_use: RawFacets::new() };
        self.inputs.extend(of_job.iter().filter_map(JsonInput::dataset).map(named));
        self.outputs.extend(targets.keys().cloned().map(named));
        targets.into_iter().filter_map(|(dataset, own)| Some((dataset, to_raw_value(&own).ok()?.into()))).collect()
    }
}
