//! colline's own facets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Certainty, Clause, Formula, Identity, Part, Text};

/// What colline knows of a dataset's lineage, beyond what the standard facets can say.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "CollineLineageDatasetFacet"))]
pub struct Published {
    /// The dataset that the facet was made for. On any other dataset it is ignored.
    pub dataset: Identity,
    /// The inputs of the `columnLineage` facet that are not exact.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertain: Vec<UncertainInput>,
    /// A digest of the whole graph. Parts fit together only if they have the same one. It is empty for a tracked run.
    pub graph: Text,
    /// The number of this part, from 0.
    pub part: usize,
    /// The earlier parts that hold some of this dataset's lineage. Without them, the standard facets are read instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<usize>,
    /// The sorted ids of the nodes that another part holds, and that this one lists only as far as it uses them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub borrowed: Vec<Text>,
    /// The part of the graph that builds the dataset, as a lineage document. It is absent if it is too large to send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<serde_json::Map<String, serde_json::Value>>"))]
    pub document: Option<Box<RawValue>>,
    /// How a tracked run computed the dataset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub computation: Option<Computation>,
}

/// The formulas and clauses by which a tracked run made one dataset.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Computation {
    /// The dataset that each table in the formulas and clauses stands for.
    pub datasets: BTreeMap<Text, Identity>,
    /// Those of the dataset's columns, and the steps that they need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formulas: Vec<Formula>,
    /// What decides the dataset's rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<Clause>,
}

impl Computation {
    /// Adds formulas and clauses that count their steps from the first of those formulas.
    pub fn append(&mut self, mut formulas: Vec<Formula>, mut clauses: Vec<Clause>) {
        let earlier = self.formulas.len() as u32;
        let of_formulas = formulas.iter_mut().flat_map(|formula| &mut formula.parts);
        for part in of_formulas.chain(clauses.iter_mut().flat_map(|clause| &mut clause.parts)) {
            if let Part::Step { step } = part {
                *step = step.saturating_add(earlier);
            }
        }
        self.formulas.append(&mut formulas);
        self.clauses.append(&mut clauses);
    }

    /// Every piece of its formulas and clauses.
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        let of_formulas = self.formulas.iter_mut().flat_map(|formula| &mut formula.parts);
        of_formulas.chain(self.clauses.iter_mut().flat_map(|clause| &mut clause.parts))
    }
}

/// An input of the `columnLineage` facet that is inferred or ambiguous.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UncertainInput {
    /// The column that it feeds. An input that decides the rows has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<Text>,
    /// The namespace of the dataset that is read.
    pub namespace: Text,
    /// The name of that dataset.
    pub name: Text,
    /// The column that is read.
    pub field: Text,
    /// How sure it is that this is the source.
    pub certainty: Certainty,
}

/// Says that a job or a dataset is deleted, as of its event's time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "CollineDeletionFacet"))]
pub struct Deletion {}

#[test]
fn the_published_schema_is_that_of_the_types() {
    use serde_json::json;

    let mut generator = schemars::SchemaGenerator::default();
    let facets = [generator.subschema_for::<Published>(), generator.subschema_for::<Deletion>()];
    let mut types = generator.take_definitions(true);
    for name in ["CollineLineageDatasetFacet", "CollineDeletionFacet"] {
        let uri = json!({"type": "string", "format": "uri"});
        types[name]["allOf"] =
            json!([{"required": ["_producer", "_schemaURL"], "properties": {"_producer": uri, "_schemaURL": uri}}]);
    }
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": super::OWN_SCHEMA,
        "title": "colline's OpenLineage facets",
        "type": "object",
        "properties": {"colline_lineage": facets[0], "colline_deletion": facets[1]},
        "$defs": types,
    });
    let text = format!("{schema:#}\n");
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/facets.schema.json");
    if std::env::var_os("FILL_CASES").is_some() {
        std::fs::write(&file, &text).unwrap();
    }
    let stored = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(stored == text, "docs/facets.schema.json is stale; run the tests with FILL_CASES=1");
}
