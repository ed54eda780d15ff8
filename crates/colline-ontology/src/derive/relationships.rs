//! Relationships, from tests, foreign keys, models, packs and joins.

use std::collections::BTreeMap;

use colline_graph::{ColumnRef, Promise};

use super::entities::holders;
use super::keys::evidence_of;
use super::{Context, Link};
use crate::{Cardinality, Confidence, Entity, Evidence, Reference, Relationship};

/// A relationship lists at most this many of the joins that show it.
const MAX_JOINS: usize = 5;

/// `references` are those of several columns that are known so far.
pub(super) fn derive(
    context: &Context,
    entities: &[Entity],
    given: Vec<Link>,
    mut references: Vec<Reference>,
) -> (Vec<Relationship>, Vec<Reference>) {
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
    references.splice(..0, of_several_columns(context));
    for ((from, to), evidence) in
        found.iter().filter(|((_, to), _)| !keys.contains_key(to) && !holders.contains_key(&to.table))
    {
        let end = |column: &ColumnRef| (column.table.clone(), vec![column.column.clone()]);
        references.extend(evidence.first().map(|first| Reference::new(end(from), end(to), first.clone())));
    }
    let ends = |own: &Reference| (own.from.clone(), own.from_columns.clone(), own.to.clone(), own.to_columns.clone());
    references.sort_by_cached_key(ends);
    references.dedup_by_key(|own| ends(own));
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
    (found.into_iter().filter_map(relationship).collect(), references)
}

fn of_several_columns(context: &Context) -> Vec<Reference> {
    let mut references = Vec::new();
    for node in context.tables.all().filter(|node| !node.temporary) {
        for guarantee in context.guarantees.of(&node.id).iter().filter(|own| own.columns.len() > 1) {
            if let Promise::References(table, targets) = &guarantee.promise {
                let evidence = evidence_of(context, &node.id, guarantee);
                references.push(Reference::new(
                    (node.id.clone(), guarantee.columns.clone()),
                    (table.clone(), targets.clone()),
                    evidence,
                ));
            }
        }
    }
    references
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
