//! One Ossie model: what was authored, then what was derived.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{Column, ColumnRef, Text};
use colline_sql::{DataKind, Names, Target};
use serde_json::{Value as Json, json};

use super::Omissions;
use super::layer::{self, Layer, Table, distinct, note_keys_not_unique, notes, refusal, word};
use super::ossie_authored::{Authored, extension};
use super::yaml::Yaml;
use crate::term::Origin;
use crate::{Measure, Ontology};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OssieVersion {
    /// 0.1.1.
    #[default]
    Release,
    /// 0.2.0.dev0.
    Draft,
}

type Join<'o> = (&'o ColumnRef, &'o ColumnRef);

pub(super) fn write(ontology: &Ontology, version: OssieVersion, omissions: &mut Omissions) -> Option<String> {
    let mut authored = Authored::new(ontology, version, omissions);
    note_keys_not_unique(ontology, omissions);
    let (measures, needed) = metrics_and_their_joins(ontology, omissions);
    let joined: Vec<&Text> = needed.iter().flat_map(|(from, to)| [&from.table, &to.table]).collect();
    let mut layer = Layer::new(ontology, Target::Ansi, measures, &joined, authored.dataset_names());
    layer
        .tables
        .iter_mut()
        .for_each(|(id, table)| authored.dataset_of(id).into_iter().for_each(|name| table.alias = name.into()));
    let relationships = relationships(&layer, needed, &authored, omissions);
    let metrics: Vec<Json> =
        layer.measures.iter().map(|measure| metric(&layer, measure, &mut authored, version)).collect();
    let derived: Vec<_> = layer.tables.iter().filter(|(id, _)| authored.dataset_of(id).is_none()).collect();
    if derived.is_empty() && authored.datasets.is_empty() {
        return None;
    }

    let mut yaml = Yaml::default();
    yaml.text("version", if version == OssieVersion::Release { "0.1.1" } else { "0.2.0.dev0" });
    if version == OssieVersion::Release {
        yaml.open_if("semantic_model", true);
        yaml.item();
    }
    authored.head.entry("name").or_insert_with(|| ontology.name.as_str().into());
    let extensions = authored.head.shift_remove("custom_extensions");
    yaml.content(&authored.head.into());
    yaml.open_if("datasets", true);
    authored.datasets.iter().for_each(|dataset| yaml.list_value(dataset));
    derived.into_iter().for_each(|(id, table)| dataset(&mut yaml, &layer, id, table, version, omissions));
    yaml.close();
    for (key, items) in
        [("relationships", [authored.relationships, relationships]), ("metrics", [authored.metrics, metrics])]
    {
        yaml.open_if(key, items.iter().any(|items| !items.is_empty()));
        items.iter().flatten().for_each(|item| yaml.list_value(item));
        yaml.close();
    }
    extensions.inspect(|extensions| yaml.entry("custom_extensions", extensions));
    Some(yaml.finish())
}

/// A metric of several tables is right only if the model joins them as its SQL did, and in no other way.
fn metrics_and_their_joins<'o>(ontology: &'o Ontology, omissions: &mut Omissions) -> (Vec<&'o Measure>, Vec<Join<'o>>) {
    let unordered = |(from, to): Join<'o>| if from <= to { (from, to) } else { (to, from) };
    let mut ways: BTreeMap<(&Text, &Text), BTreeSet<Join>> = BTreeMap::new();
    let declared =
        ontology.relationships.iter().filter(|own| own.cardinality.is_some()).map(|own| (&own.from, &own.to));
    let of_measures = ontology.measures.iter().filter(|measure| measure.sources.len() > 1 && measure.fault.is_none());
    for (a, b) in
        declared.chain(of_measures.flat_map(|measure| &measure.joins).map(|(from, to)| (from, to))).map(unordered)
    {
        ways.entry((&a.table, &b.table)).or_default().insert((a, b));
    }
    let (mut measures, mut needed) = (Vec::new(), Vec::new());
    for measure in ontology.measures.iter().filter(|measure| measure.term.origin != Origin::Ossie) {
        let joins: Vec<Join> =
            measure.joins.iter().filter(|_| measure.sources.len() > 1).map(|(from, to)| (from, to)).collect();
        let is_only_way = |join: &Join<'o>| {
            ways.get(&(&unordered(*join).0.table, &unordered(*join).1.table)).is_none_or(|all| all.len() == 1)
        };
        let reason = refusal(measure, Target::Ansi).or_else(|| match () {
            () if !connects(&joins, &measure.sources) => {
                Some("its tables are not joined by keys that a relationship could give".into())
            }
            () if !joins.iter().all(is_only_way) => Some("its tables are related in several ways".into()),
            () => (measure.sources.len() > 1 && !names_every_table(ontology, measure))
                .then(|| "it counts the rows of one of several tables, which has no column that is never NULL".into()),
        });
        match reason {
            Some(reason) => omissions.measure(measure, &reason),
            None => {
                measures.push(measure);
                needed.extend(joins);
            }
        }
    }
    (measures, needed)
}

fn connects(joins: &[Join], tables: &[Text]) -> bool {
    let mut reached: BTreeSet<&Text> = tables.iter().take(1).collect();
    for _ in joins {
        let ends = joins.iter().map(|(from, to)| [&from.table, &to.table]);
        reached.extend(ends.filter(|ends| ends.iter().any(|end| reached.contains(end))).flatten().collect::<Vec<_>>());
    }
    tables.iter().all(|table| reached.contains(table))
}

fn names_every_table(ontology: &Ontology, measure: &Measure) -> bool {
    struct Counter<'o>(&'o Ontology, std::cell::RefCell<BTreeSet<Option<Text>>>);
    impl Names for Counter<'_> {
        fn column(&self, column: &ColumnRef) -> String {
            self.1.borrow_mut().insert(Some(column.table.clone()));
            "x".into()
        }

        fn rows(&self, table: &Text) -> String {
            let has_column = self.0.relations.get(table).is_some_and(|own| own.counted_by.is_some());
            self.1.borrow_mut().insert(has_column.then(|| table.clone()));
            "x".into()
        }
    }
    let counter = Counter(ontology, BTreeSet::new().into());
    measure.expression.iter().for_each(|expression| drop(expression.sql(Target::Ansi, &counter)));
    counter.1.into_inner().into_iter().eq(measure.sources.iter().cloned().map(Some))
}

fn relationships<'o>(
    layer: &Layer<'o>,
    needed: Vec<Join<'o>>,
    authored: &Authored,
    omissions: &mut Omissions,
) -> Vec<Json> {
    let mut joins: Vec<Join> = Vec::new();
    let mut seen = BTreeSet::new();
    for relationship in &layer.ontology.relationships {
        let join = (&relationship.from, &relationship.to);
        if relationship.evidence.iter().any(|own| own.kind == "ossie") {
            seen.insert(join);
        } else if [join.0, join.1].iter().all(|end| layer.tables.contains_key(&end.table)) {
            match relationship.cardinality {
                Some(_) => joins.push(join),
                None => omissions.other(layer::Join::from(relationship), "its target is not known to be unique"),
            }
        }
    }
    let mut taken = authored.relationship_names();
    let is_new = |(from, to): &Join<'o>| !seen.contains(&(*to, *from)) && seen.insert((*from, *to));
    let written = |(from, to): Join| {
        let (from_name, to_name) = (&layer.tables[&from.table].alias, &layer.tables[&to.table].alias);
        json!({
            "name": taken.claim(&format!("{from_name}_to_{to_name}")),
            "from": from_name,
            "to": to_name,
            "from_columns": [from.column],
            "to_columns": [to.column],
        })
    };
    let mut all: Vec<Json> = joins.into_iter().chain(needed).filter(is_new).map(written).collect();
    for reference in &layer.ontology.references {
        match (layer.tables.get(&reference.from), layer.tables.get(&reference.to)) {
            _ if reference.evidence.iter().any(|own| own.kind == "ossie") => {}
            (Some(from), Some(to)) if to.relation.has_key(&reference.to_columns) => all.push(json!({
                "name": taken.claim(&format!("{}_to_{}", from.alias, to.alias)),
                "from": from.alias,
                "to": to.alias,
                "from_columns": reference.from_columns,
                "to_columns": reference.to_columns,
            })),
            _ => omissions.other(layer::Join::from(reference), "its target is not a key"),
        }
    }
    all
}

fn expression(sql: String) -> Json {
    json!({"dialects": [{"dialect": "ANSI_SQL", "expression": sql}]})
}

/// What a metric's extension holds.
pub(super) fn metric_facts(measure: &Measure) -> Json {
    let term = &measure.term;
    let mut facts = json!({"status": term.status, "owner": term.owner, "approved": term.approved, "verification": measure.confidence});
    facts.as_object_mut().into_iter().for_each(|facts| facts.retain(|_, value| !value.is_null()));
    facts
}

fn metric(layer: &Layer, measure: &Measure, authored: &mut Authored, version: OssieVersion) -> Json {
    struct Fields<'l, 'a>(&'l Layer<'l>, std::cell::RefCell<&'l mut Authored<'a>>);
    impl Names for Fields<'_, '_> {
        fn column(&self, ColumnRef { table, column, .. }: &ColumnRef) -> String {
            let stored = self.0.column(table, column);
            let field = self.1.borrow_mut().field(table, column, || expression(stored.clone()));
            let field = field
                .filter(|field| *column != **field)
                .map_or(stored.clone(), |field| self.0.speller.name(&field, false));
            format!("{}.{field}", self.0.speller.name(&self.0.tables[table].alias, false))
        }

        /// `*` does not say which dataset is counted.
        fn rows(&self, table: &Text) -> String {
            let counted = self.0.tables.get(table).and_then(|own| own.relation.counted_by.as_ref());
            counted.map_or("*".into(), |column| self.column(&ColumnRef::new(table, column)))
        }
    }
    let (term, name) = (&measure.term, authored.metric_names.claim(&word(&measure.name)));
    let sql = measure.expression.as_ref().and_then(|own| own.sql(Target::Ansi, &Fields(layer, authored.into())).ok());
    let mut metric = json!({"name": name, "expression": expression(sql.unwrap_or_default())});
    term.definition.iter().for_each(|definition| metric["description"] = definition.as_str().into());
    metric["ai_context"]["synonyms"] = json!(distinct(term.names()));
    if let notes @ [_, ..] = &notes(term)[..] {
        metric["ai_context"]["instructions"] = notes.join(" ").into();
    }
    let mut facts = metric_facts(measure);
    facts["datasets"] = measure.sources.iter().map(|table| layer.tables[table].alias.as_str()).collect();
    metric["custom_extensions"] = json!([extension("COLLINE", &facts, version)]);
    metric
}

/// Written as it goes, since a large project has tens of thousands of fields.
fn dataset(yaml: &mut Yaml, layer: &Layer, id: &Text, table: &Table, version: OssieVersion, omissions: &mut Omissions) {
    let relation = table.relation;
    yaml.item();
    yaml.text("name", &table.alias);
    yaml.text("source", &layer.speller.table(&relation.name));
    yaml.texts("primary_key", relation.primary_key.iter());
    if !relation.unique_keys.is_empty() {
        yaml.entry("unique_keys", &relation.unique_keys.iter().map(|key| json!(key)).collect());
    }
    let entity = relation.entity.map(|at| &layer.ontology.entities[at]);
    let definition = entity.and_then(|entity| entity.term.as_ref()?.definition.as_deref());
    relation.description.as_deref().or(definition).inspect(|text| yaml.text("description", text));
    if entity.is_some_and(|entity| entity.term.is_some()) {
        yaml.entry("ai_context", &json!({"synonyms": table.synonyms(layer.ontology)}));
    }
    // A key or a metric can only name a field.
    let is_needed =
        |column: &Column| relation.named.contains(&column.name) || relation.counted_by.as_ref() == Some(&column.name);
    let fields: Vec<&Column> = relation
        .columns
        .iter()
        .filter(|column| is_needed(column) || layer.may_show(id, &column.name, omissions))
        .collect();
    yaml.open_if("fields", !fields.is_empty());
    fields.into_iter().for_each(|column| field(yaml, column, &layer.column(id, &column.name), version));
    yaml.close();
    if let Some(entity) = entity {
        yaml.entry("custom_extensions", &json!([extension("COLLINE", &json!({"entity": entity.name}), version)]));
    }
    yaml.close();
}

fn field(yaml: &mut Yaml, column: &Column, sql: &str, version: OssieVersion) {
    yaml.item();
    yaml.text("name", &column.name);
    yaml.open_if("expression", true);
    yaml.open_if("dialects", true);
    yaml.item();
    yaml.raw("dialect", "ANSI_SQL");
    yaml.text("expression", sql);
    (0..3).for_each(|_| yaml.close());
    column.label.as_deref().inspect(|label| yaml.text("description", label));
    let kind = column.data_type.as_deref().and_then(DataKind::of);
    if matches!(kind, Some(DataKind::Date | DataKind::Timestamp | DataKind::ZonedTimestamp)) {
        yaml.entry("dimension", &json!({"is_time": true}));
    }
    let datatype = kind.filter(|_| version == OssieVersion::Draft).map(|kind| match kind {
        DataKind::Integer | DataKind::BigInteger => "Integer",
        DataKind::Decimal => "Decimal",
        DataKind::Float => "Float",
        DataKind::Boolean => "Boolean",
        DataKind::Text => "String",
        DataKind::Date => "Date",
        DataKind::Time => "Time",
        DataKind::Timestamp => "DateTime",
        DataKind::ZonedTimestamp => "DateTimeTz",
    });
    datatype.inspect(|name| yaml.raw("datatype", name));
    yaml.close();
}
