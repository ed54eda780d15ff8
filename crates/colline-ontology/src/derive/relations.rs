//! The tables that the exports name.

use std::collections::BTreeMap;

use colline_graph::{Column, ColumnRef, Text, marker};
use colline_sql::Plans;

use super::Context;
use super::entities::holders;
use crate::ontology::Relation;
use crate::{Entity, Measure};

pub(super) fn for_exports(
    context: &Context,
    plans: &Plans,
    entities: &[Entity],
    measures: &[Measure],
) -> BTreeMap<Text, Relation> {
    let holders = holders(entities);
    let safe = || measures.iter().filter(|measure| measure.fault.is_none());
    let joined: Vec<&ColumnRef> = safe().flat_map(|measure| &measure.joins).flat_map(|(from, to)| [from, to]).collect();
    let read: Vec<ColumnRef> =
        safe().filter_map(|measure| measure.expression.as_ref()).flat_map(|own| own.columns()).collect();
    let tables = (holders.keys().copied())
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
                    .filter(|name| plans.is_quoted_in_lower_case(&node.id, name))
                    .cloned()
                    .collect(),
                counted_by: names().find(|name| context.guarantees.is_not_null(&node.id, name)).cloned(),
                primary_key: None,
                unique_keys: Vec::new(),
                columns,
            }
        });
    }
    // A column that is reached through a star, or that only a term names, is not listed yet.
    let keys = entities.iter().flat_map(|entity| &entity.keys).map(|key| &key.column);
    for column in read.iter().chain(joined.iter().copied()).chain(keys) {
        if let Some(own) =
            relations.get_mut(&column.table).filter(|own| own.columns.iter().all(|listed| listed.name != column.column))
        {
            own.columns.push(Column::new(&column.column));
        }
    }
    for (position, entity) in entities.iter().enumerate() {
        for key in entity.keys.iter().filter(|key| key.unique) {
            match relations.get_mut(&key.column.table) {
                Some(own) if own.entity == Some(position) && own.primary_key.is_none() => {
                    own.primary_key = Some(key.column.column.clone())
                }
                Some(own) => own.unique_keys.push(key.column.column.clone()),
                None => {}
            }
        }
    }
    relations
}
