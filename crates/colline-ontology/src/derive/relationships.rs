//! Relationships, from tests, foreign keys, models, packs and joins.

use std::collections::BTreeMap;

use colline_graph::{ColumnRef, Promise};

use super::entities::holders;
use super::keys::evidence_of;
use super::{Context, Link};
use crate::{Cardinality, Confidence, Entity, Evidence, Relationship};

/// A relationship lists at most this many of the joins that show it.
const MAX_JOINS: usize = 5;

pub(super) fn derive(context: &Context, entities: &[Entity], given: Vec<Link>) -> Vec<Relationship> {
    let holders = holders(entities);
    let keys: BTreeMap<&ColumnRef, usize> = entities
        .iter()
        .zip(0..)
        .flat_map(|(entity, at)| entity.keys.iter().map(move |key| (&key.column, at)))
        .collect();
    let mut found: BTreeMap<(ColumnRef, ColumnRef), Vec<Evidence>> = BTreeMap::new();
    for Link { from, to, evidence } in declared(context).chain(given) {
        found.entry((from, to)).or_default().push(evidence);
    }
    for ([left, right], target) in context.composer.equated_columns() {
        let links = |(from, to): &(&ColumnRef, &ColumnRef)| {
            holders.get(&from.table).zip(keys.get(to)).is_some_and(|(own, other)| own != other)
        };
        let is_known = |(from, to): &(&ColumnRef, &ColumnRef)| found.contains_key(&((*from).clone(), (*to).clone()));
        let mut directions = [(&left, &right), (&right, &left)];
        // Where both are keys, the one that refers is the one that is not its own table's entity's.
        directions.sort_by_key(|(from, to)| (keys.get(from) == holders.get(&from.table), *from, *to));
        let Some((from, to)) = directions.into_iter().find(is_known).or_else(|| directions.into_iter().find(links))
        else {
            continue;
        };
        let (place, name) = target.map(|table| (context.place_of(&table), context.names.of(&table))).unzip();
        let evidence = Evidence::inferred(
            "join",
            format!("join in {}", name.as_deref().unwrap_or("a query")),
            place.unwrap_or_default(),
        );
        let own = found.entry((from.clone(), to.clone())).or_default();
        if own.len() < MAX_JOINS && !own.contains(&evidence) {
            own.push(evidence);
        }
    }
    let relationship = |((from, to), mut evidence): ((ColumnRef, ColumnRef), Vec<Evidence>)| {
        evidence.extend(context.counted(&from, Some(&to)));
        let target = keys.get(&to).or(holders.get(&to.table))?;
        let cardinality = if context.is_unique(&from) { Cardinality::OneToOne } else { Cardinality::ManyToOne };
        Some(Relationship {
            from_entity: holders.get(&from.table).map(|at| entities[*at].name.clone()),
            to_entity: entities[*target].name.clone(),
            cardinality: context.is_unique(&to).then_some(cardinality),
            tested: evidence.iter().any(|own| own.kind == "test"),
            confidence: Confidence::of(&evidence),
            from,
            to,
            evidence,
        })
    };
    found.into_iter().filter_map(relationship).collect()
}

fn declared<'c>(context: &'c Context) -> impl Iterator<Item = Link> + 'c {
    let guarantees =
        context.tables.all().flat_map(|node| context.guarantees.of(&node.id).iter().map(move |own| (node, own)));
    guarantees.filter(|(node, _)| !node.temporary).filter_map(|(node, guarantee)| {
        let (Promise::References(table, targets), [column]) = (&guarantee.promise, &guarantee.columns[..]) else {
            return None;
        };
        let listed = |table, name| Some(ColumnRef::new(table, &context.tables.column(table, name)?.name));
        let (from, to) = (listed(node.id.as_str(), column)?, listed(table.as_str(), &targets[0])?);
        Some(Link { from, to, evidence: evidence_of(context, &node.id, guarantee) })
    })
}
