//! The tables that the exports name.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::query::{Exposed, tagged};
use colline_graph::resolve::Via;
use colline_graph::{Column, ColumnRef, Promise, Text, marker};

use super::Context;
use super::entities::holders;
use super::keys::evidence_of;
use crate::ontology::Relation;
use crate::{Entity, Measure, Reference, Relationship};

pub(super) fn for_exports(
    context: &Context,
    entities: &[Entity],
    relationships: &[Relationship],
    references: &[Reference],
    measures: &[Measure],
    sensitive_tags: &[String],
) -> BTreeMap<Text, Relation> {
    let holders = holders(entities);
    let safe = || measures.iter().filter(|measure| measure.fault.is_none());
    let joined: Vec<&ColumnRef> = safe().flat_map(|measure| &measure.joins).flat_map(|(from, to)| [from, to]).collect();
    let read: Vec<ColumnRef> =
        safe().filter_map(|measure| measure.expression.as_ref()).flat_map(|own| own.columns()).collect();
    let other_keys = keys_of_no_entity(context, references);
    let mut keyed: Vec<ColumnRef> = relationships.iter().flat_map(|own| [own.from.clone(), own.to.clone()]).collect();
    let ends = references.iter().flat_map(|own| [(&own.from, &own.from_columns), (&own.to, &own.to_columns)]);
    for (table, columns) in ends.chain(other_keys.iter().map(|(table, columns)| (table, columns))) {
        keyed.extend(columns.iter().map(|column| ColumnRef::new(table, column)));
    }
    let keyed_tables: BTreeSet<&Text> = keyed.iter().map(|column| &column.table).collect();
    let tables = (holders.keys().copied())
        .chain(keyed_tables.iter().copied())
        .chain(safe().flat_map(|measure| &measure.sources))
        .chain(joined.iter().map(|column| &column.table));

    let mut relations = BTreeMap::new();
    for node in tables.filter_map(|id| context.tables.get(id)) {
        relations.entry(node.id.clone()).or_insert_with(|| {
            let is_stored = |column: &&Column| column.name != marker::STAR && column.name != marker::DELETION;
            let columns: Vec<Column> = node.columns.iter().filter(is_stored).cloned().collect();
            let names = || columns.iter().map(|column| &column.name);
            Relation {
                name: node.name.as_ref().unwrap_or(&node.id).clone(),
                description: node.description.clone(),
                entity: holders.get(&node.id).copied(),
                quoted_in_lower_case: names()
                    .filter(|name| context.plans.is_quoted_in_lower_case(&node.id, name))
                    .cloned()
                    .collect(),
                counted_by: names().find(|name| context.guarantees.is_not_null(&node.id, name)).cloned(),
                is_keyed: keyed_tables.contains(&node.id) && !node.temporary,
                sensitive: BTreeMap::new(),
                named: BTreeSet::new(),
                primary_key: Vec::new(),
                unique_keys: Vec::new(),
                columns,
            }
        });
    }
    // A column that is reached through a star, or that only a term names, is not listed yet.
    let keys = entities.iter().flat_map(|entity| &entity.keys).map(|key| &key.column);
    for column in read.iter().chain(joined.iter().copied()).chain(keys).chain(&keyed) {
        let Some(own) = relations.get_mut(&column.table) else { continue };
        own.named.insert(column.column.clone());
        if own.columns.iter().all(|listed| listed.name != column.column) {
            own.columns.push(Column::new(&column.column));
        }
    }
    for (position, entity) in entities.iter().enumerate() {
        for key in entity.keys.iter().filter(|key| key.unique) {
            match relations.get_mut(&key.column.table) {
                Some(own) if own.entity == Some(position) && own.primary_key.is_empty() => {
                    own.primary_key = vec![key.column.column.clone()]
                }
                Some(own) => own.unique_keys.push(vec![key.column.column.clone()]),
                None => {}
            }
        }
    }
    for (table, columns) in other_keys {
        match relations.get_mut(&table) {
            Some(own) if own.has_key(&columns) => {}
            Some(own) if own.primary_key.is_empty() && own.entity.is_none() => own.primary_key = columns,
            Some(own) => own.unique_keys.push(columns),
            None => {}
        }
    }
    mark_sensitive(context, sensitive_tags, &mut relations);
    relations
}

/// The keys of several columns, and those that a reference leads to. A table's primary key comes first.
fn keys_of_no_entity(context: &Context, references: &[Reference]) -> Vec<(Text, Vec<Text>)> {
    let mut keys = Vec::new();
    let targets: BTreeSet<&Text> = references.iter().map(|reference| &reference.to).collect();
    for node in context.tables.all().filter(|node| !node.temporary) {
        let mut unique: Vec<_> = context
            .guarantees
            .of(&node.id)
            .iter()
            .filter(|own| own.promise == Promise::Unique && !own.is_refuted)
            .collect();
        unique.retain(|own| own.columns.len() > 1 || targets.contains(&node.id));
        unique.sort_by_key(|own| evidence_of(context, &node.id, own).kind != "primary_key");
        for key in unique {
            let columns = key.columns.iter().map(|name| Some(context.tables.column(&node.id, name)?.name.clone()));
            keys.extend(columns.collect::<Option<Vec<Text>>>().map(|columns| (node.id.clone(), columns)));
        }
    }
    keys
}

fn mark_sensitive(context: &Context, tags: &[String], relations: &mut BTreeMap<Text, Relation>) {
    let has_marks =
        |column: &Column| !column.tags.is_empty() || !column.meta.is_empty() || !column.tagged_fields.is_empty();
    if !context
        .tables
        .all()
        .any(|node| !node.tags.is_empty() || !node.meta.is_empty() || node.columns.iter().any(has_marks))
    {
        return;
    }
    for tag in tags {
        let found = tagged(context.lineage, tag, Via::Values, None);
        let shown = found.uses.into_iter().filter(|own| own.exposed <= Exposed::Derived).map(|own| own.subject);
        for subject in found.tagged.into_iter().chain(shown) {
            if let (Some(relation), Some(column)) = (relations.get_mut(&subject.table), subject.column) {
                relation.sensitive.entry(column).or_insert_with(|| tag.clone());
            }
        }
    }
}
