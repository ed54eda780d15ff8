//! Databricks' metric views, one for each table.

use std::collections::BTreeMap;

use colline_graph::{Column, Text, name_parts};
use colline_sql::Target;

use super::Omissions;
use super::layer::{Join, Layer, Table, comment, distinct, note_keys_not_unique, word};
use super::yaml::Yaml;
use crate::naming::{DistinctNames, identifier_stem};
use crate::{Measure, Ontology};

const MAX_SYNONYMS: usize = 10;
const MAX_LABEL_CHARACTERS: usize = 255;

pub(super) fn write(ontology: &Ontology, omissions: &mut Omissions) -> Option<String> {
    let layer = Layer::of_single_tables(ontology, Target::Databricks, omissions);
    note_keys_not_unique(ontology, omissions);
    let mut joins: BTreeMap<&Text, Vec<Join>> = BTreeMap::new();
    for relationship in layer.joins_to_keys(omissions) {
        joins.entry(relationship.from).or_default().push(relationship);
    }
    let measures = layer.measures_by_table();
    let mut views = Vec::new();
    for (id, table) in &layer.tables {
        let mut view =
            View { layer: &layer, id, table, omissions, yaml: Yaml::default(), taken: DistinctNames::default() };
        view.write(joins.get(id).map_or(&[], Vec::as_slice), measures.get(id).map_or(&[], Vec::as_slice));
        let name = layer.speller.name(&format!("{}_metrics", table.alias), false);
        // The mark names the entity, for which a metric view has no place.
        let entity =
            table.relation.entity.map(|at| format!("-- Entity: {}\n", ontology.entities[at].name)).unwrap_or_default();
        views.push(format!(
            "{entity}CREATE OR REPLACE VIEW {name} WITH METRICS LANGUAGE YAML AS $$\n{}$$;\n",
            view.yaml.finish()
        ));
    }
    (!views.is_empty()).then(|| views.join("\n"))
}

struct View<'v> {
    layer: &'v Layer<'v>,
    id: &'v Text,
    table: &'v Table<'v>,
    omissions: &'v mut Omissions,
    yaml: Yaml,
    /// Fields and measures share their names.
    taken: DistinctNames,
}

impl View<'_> {
    fn write(&mut self, relationships: &[Join], measures: &[&Measure]) {
        let (layer, relation) = (self.layer, self.table.relation);
        self.yaml.raw("version", "1.1");
        self.yaml.text("source", &layer.speller.table(&relation.name));
        self.comment(relation.description.as_deref(), "the table");
        let joins = self.joins(relationships);
        let names = self.taken.claim_all(relation.columns.iter().map(|column| column.name.as_str()));
        let measure_names: Vec<String> =
            measures.iter().map(|measure| self.taken.claim(&word(&measure.name))).collect();

        self.yaml.open_if("fields", relation.columns.len() > relation.sensitive.len() || !joins.is_empty());
        for (column, name) in relation.columns.iter().zip(names) {
            if layer.may_show(self.id, &column.name, self.omissions) {
                self.field(&name, "source", self.id, column);
            }
        }
        for (join, relationship) in joins.iter().zip(relationships) {
            let joined = layer.tables[relationship.to].relation;
            for column in joined.columns.iter().filter(|column| !joined.sensitive.contains_key(&column.name)) {
                let name = self.taken.claim(&format!("{join}_{}", column.name));
                self.field(&name, &layer.speller.name(join, false), relationship.to, column);
            }
        }
        self.yaml.close();
        self.yaml.open_if("measures", !measures.is_empty());
        measures.iter().zip(measure_names).for_each(|(measure, name)| self.measure(measure, &name));
        self.yaml.close();
    }

    /// Gives their names.
    fn joins(&mut self, relationships: &[Join]) -> Vec<String> {
        let (layer, mut taken) = (self.layer, DistinctNames::default());
        taken.reserve("source");
        self.yaml.open_if("joins", !relationships.is_empty());
        let join = |Join { from, from_columns, to, to_columns, .. }: &Join| {
            let target = &layer.tables[to];
            let recurs = relationships.iter().filter(|other| other.to == *to).count() > 1;
            let of_column = || {
                identifier_stem(&from_columns[0])
                    .filter(|stem| !stem.is_empty())
                    .unwrap_or_else(|| word(&from_columns[0]))
            };
            let of_table = || name_parts(&target.relation.name).pop().map(|(last, _)| word(last)).unwrap_or_default();
            let name = taken.claim(&if recurs { of_column() } else { of_table() });
            let equality = |(own, other): (&Text, &Text)| {
                format!(
                    "source.{} = {}.{}",
                    layer.column(from, own),
                    layer.speller.name(&name, false),
                    layer.column(to, other)
                )
            };
            let condition: Vec<String> = from_columns.iter().zip(*to_columns).map(equality).collect();
            self.yaml.item();
            self.yaml.text("name", &name);
            self.yaml.text("source", &layer.speller.table(&target.relation.name));
            self.yaml.text("on", &condition.join(" AND "));
            self.yaml.open_if("rely", true);
            self.yaml.raw("at_most_one_match", "true");
            self.yaml.close();
            self.yaml.close();
            name
        };
        let names = relationships.iter().map(join).collect();
        self.yaml.close();
        names
    }

    fn field(&mut self, name: &str, qualifier: &str, table: &Text, column: &Column) {
        self.yaml.item();
        self.yaml.text("name", name);
        self.yaml.text("expr", &format!("{qualifier}.{}", self.layer.column(table, &column.name)));
        self.comment(column.label.as_deref(), name);
        self.yaml.close();
    }

    fn measure(&mut self, measure: &Measure, name: &str) {
        self.yaml.item();
        self.yaml.text("name", name);
        self.yaml.text("expr", &self.layer.formula(measure, "source"));
        if self.fits(&measure.term.name, "the display name", name) {
            self.yaml.text("display_name", &measure.term.name);
        }
        let mut synonyms = distinct(&measure.term.synonyms);
        synonyms.retain(|synonym| self.fits(synonym, "a synonym", name));
        if synonyms.len() > MAX_SYNONYMS {
            self.omissions.other(format!("the synonyms of {name} after the tenth"), "a measure may have ten");
        }
        self.yaml.texts("synonyms", synonyms.iter().take(MAX_SYNONYMS));
        self.comment(comment(&measure.term).as_deref(), name);
        self.yaml.close();
    }

    fn fits(&mut self, label: &str, what: &str, owner: &str) -> bool {
        let is_long = label.chars().count() > MAX_LABEL_CHARACTERS;
        if is_long {
            self.omissions
                .other(format!("{what} of {owner} in {}", self.table.alias), "it is longer than 255 characters");
        }
        !is_long && self.is_quotable(label, what, owner)
    }

    fn is_quotable(&mut self, text: &str, what: &str, owner: &str) -> bool {
        if text.contains("$$") {
            self.omissions.other(
                format!("{what} of {owner} in {}", self.table.alias),
                "two dollar signs in it would end the view",
            );
        }
        !text.contains("$$")
    }

    fn comment(&mut self, text: Option<&str>, owner: &str) {
        if let Some(text) = text.filter(|text| self.is_quotable(text, "the comment", owner)) {
            self.yaml.text("comment", text);
        }
    }
}
