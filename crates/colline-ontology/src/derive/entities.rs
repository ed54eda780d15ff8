//! Entities: the keys of one name, the tables that hold them, and the terms that describe them.

use std::collections::BTreeMap;

use colline_graph::Text;

use super::keys::{Keys, namesake};
use super::{Bound, Context};
use crate::naming::{singular, snake};
use crate::{Confidence, Entity, EntityKey, Term, TermKind};

/// Sorted by name.
pub(super) fn of_keys(context: &Context, keys: &Keys) -> Vec<Entity> {
    let mut entities: BTreeMap<&String, Entity> = BTreeMap::new();
    let mut by_table: BTreeMap<&Text, Vec<(&String, &Text)>> = BTreeMap::new();
    for (column, key) in keys {
        let evidence: Vec<_> = key.evidence.iter().cloned().chain(context.counted(column, None)).collect();
        let confidence = Confidence::of(&evidence);
        let entity = entities.entry(&key.entity).or_insert_with(|| Entity {
            name: key.entity.clone(),
            confidence,
            keys: Vec::new(),
            relations: Vec::new(),
            term: None,
        });
        entity.confidence = entity.confidence.min(confidence);
        let unique = context.is_unique(column);
        entity.keys.push(EntityKey { column: column.clone(), unique, confidence, evidence });
        by_table.entry(&column.table).or_default().push((&key.entity, &column.column));
    }
    for (table, own) in by_table {
        let Some(namesake) = context.tables.get(table).filter(|node| !node.temporary).map(namesake) else { continue };
        // A term may have renamed the entity that the table is named for.
        let is_named_for = |(entity, column): &(&String, &Text)| {
            singular(entity) == namesake || crate::naming::identifier_stem(column).is_some_and(|stem| stem == namesake)
        };
        let held = own.iter().min_by_key(|key| (*key.0 != namesake, !is_named_for(key), key.0));
        if let Some(entity) = held.and_then(|(name, _)| entities.get_mut(name)) {
            entity.relations.push(table.clone());
        }
    }
    entities.into_values().collect()
}

pub(super) fn position(entities: &[Entity], name: &str) -> Option<usize> {
    entities.binary_search_by(|entity| entity.name.as_str().cmp(name)).ok()
}

/// The position of the entity that each table holds.
pub(super) fn holders(entities: &[Entity]) -> BTreeMap<&Text, usize> {
    entities.iter().zip(0..).flat_map(|(entity, at)| entity.relations.iter().map(move |table| (table, at))).collect()
}

/// Gives each entity its term. Returns the terms that are no entity's and no measure's.
pub(super) fn describe(entities: &mut [Entity], mut terms: Vec<Bound>, keys: &Keys) -> Vec<Term> {
    // A term that names an entity comes before one that only describes it, and that before one of the same name.
    terms.sort_by_key(|bound| (bound.columns.is_empty(), !bound.names_keys, bound.term.kind != Some(TermKind::Entity)));
    let mut others = Vec::new();
    for Bound { term, columns, .. } in terms.into_iter().filter(|bound| bound.term.kind != Some(TermKind::Measure)) {
        let by_name =
            |name: &String| [snake(name), singular(&snake(name))].iter().find_map(|name| position(entities, name));
        let found = match (columns.first(), term.kind) {
            (Some(column), Some(TermKind::Entity)) => keys.get(column).and_then(|key| position(entities, &key.entity)),
            (None, Some(TermKind::Entity)) => term.names().find_map(by_name),
            _ => None,
        };
        match found.map(|at| &mut entities[at].term) {
            Some(own @ None) => *own = Some(term),
            // An exported class comes back under its entity's name.
            Some(Some(own)) if own.iri.is_none() && term.iri.is_some() => own.iri = term.iri,
            _ => others.push(term),
        }
    }
    others.sort_by(|a, b| a.name.cmp(&b.name));
    others
}
