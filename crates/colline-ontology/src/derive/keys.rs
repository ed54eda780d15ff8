//! Keys, and the entity that each is of.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{Basis, ColumnRef, Guarantee, KeyKind, Node, Promise, last_part};

use super::{Bound, Context};
use crate::naming::{entity_of_grain, entity_of_table, identifier_stem, snake};
use crate::term::Origin;
use crate::{Evidence, Finding, Place, TermKind};

pub(super) type Keys = BTreeMap<ColumnRef, Key>;

pub(super) struct Key {
    pub entity: String,
    pub evidence: Vec<Evidence>,
    pub naming: Naming,
}

/// Where an entity's name came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    Stem,
    Table,
    Term,
}

/// The entity that a table is named for.
pub(super) fn namesake(node: &Node) -> String {
    entity_of_table(node.dbt_name().filter(|name| !name.contains('.')).unwrap_or(last_part(&node.id)))
}

pub(super) fn evidence_of(context: &Context, table: &colline_graph::Text, guarantee: &Guarantee) -> Evidence {
    match guarantee.basis {
        Basis::Key(key) => {
            let (kind, words) = match key.kind {
                KeyKind::Primary => ("primary_key", "primary key"),
                KeyKind::Unique => ("unique_key", "unique constraint"),
                _ => ("foreign_key", "foreign key"),
            };
            let detail = if key.unenforced { format!("{words}, not enforced") } else { words.into() };
            Evidence::declared(kind, detail, context.place_of(table))
        }
        Basis::Test(test) => {
            let place = Place { file: test.file.as_deref().map(Into::into), line: None };
            Evidence::declared("test", format!("{} test", test.kind.as_deref().unwrap_or_default()), place)
        }
        Basis::Stated(position) => context.stated[position].clone(),
        Basis::Definition => Evidence::declared("not_null", "NOT NULL", context.place_of(table)),
    }
}

/// Those that keys and tests show.
pub(super) fn declared(context: &Context) -> Keys {
    let mut keys = Keys::new();
    for node in context.tables.all().filter(|node| !node.temporary) {
        let unique = || context.guarantees.of(&node.id).iter().filter(|own| own.promise == Promise::Unique);
        for guarantee in unique() {
            let [name] = &guarantee.columns[..] else { continue };
            let Some(column) = context.tables.column(&node.id, name) else { continue };
            let spelling = unique().filter(|own| own.columns == guarantee.columns).find_map(|own| match own.basis {
                Basis::Key(key) => key.spelling.as_ref(),
                Basis::Test(test) => test.spelling.as_ref(),
                Basis::Stated(_) | Basis::Definition => None,
            });
            let stem = identifier_stem(spelling.unwrap_or(&column.name));
            let is_primary =
                matches!(evidence_of(context, &node.id, guarantee).kind, "primary_key" | "identifier_field");
            if is_primary || stem.is_some() {
                let stem = stem.filter(|stem| !stem.is_empty());
                let naming = if stem.is_some() { Naming::Stem } else { Naming::Table };
                let entity = stem.unwrap_or_else(|| namesake(node));
                keys.insert(
                    ColumnRef::new(&node.id, &column.name),
                    Key { entity, evidence: uniqueness(context, &node.id, name), naming },
                );
            }
        }
    }
    keys
}

pub(super) fn uniqueness(
    context: &Context,
    table: &colline_graph::Text,
    column: &colline_graph::Text,
) -> Vec<Evidence> {
    let own = context
        .guarantees
        .of(table)
        .iter()
        .filter(|own| own.promise == Promise::Unique && own.columns == [column.clone()]);
    let mut evidence: Vec<Evidence> = own.map(|guarantee| evidence_of(context, table, guarantee)).collect();
    evidence.dedup();
    evidence
}

/// Adds the keys that entity terms bind, and those that grains imply.
pub(super) fn add_named(context: &Context, keys: &mut Keys, terms: &[Bound], warnings: &mut Vec<Finding>) {
    let mut renames: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for Bound { term, columns, .. } in terms.iter().filter(|bound| bound.names_keys) {
        let entity = Some(snake(&term.name)).filter(|name| !name.is_empty()).unwrap_or("entity".into());
        for column in columns {
            let evidence = uniqueness(context, &column.table, &column.column);
            let key =
                keys.entry(column.clone()).or_insert(Key { entity: String::new(), evidence, naming: Naming::Stem });
            if key.naming == Naming::Term {
                warnings.push(term.place.says(format!(
                    "{} is already the key of {}",
                    context.name(column),
                    key.entity
                )));
                continue;
            }
            let former = std::mem::replace(&mut key.entity, entity.clone());
            key.naming = Naming::Term;
            key.evidence.push(if term.origin == Origin::Pack {
                Evidence::inferred("pack", format!("the pack's term {}", term.name), term.place.clone())
            } else {
                renames.entry(former).or_default().insert(entity.clone());
                Evidence::declared("term", format!("the term {}", term.name), term.place.clone())
            });
        }
    }
    // The other keys of an entity follow it to its new name, unless terms have split it.
    for key in keys.values_mut().filter(|key| key.naming != Naming::Term) {
        if let Some(only) = renames.get(&key.entity).filter(|names| names.len() == 1).and_then(BTreeSet::first) {
            key.entity.clone_from(only);
        }
    }
    let mut entities: BTreeSet<String> = keys.values().map(|key| crate::naming::singular(&key.entity)).collect();
    entities.extend(renames.into_keys());
    for Bound { term, columns, .. } in terms.iter().filter(|bound| bound.term.kind == Some(TermKind::Measure)) {
        let Some(entity) = term.grain.as_deref().and_then(entity_of_grain).filter(|name| !entities.contains(name))
        else {
            continue;
        };
        for node in columns.iter().filter_map(|column| context.tables.get(&column.table)).filter(|node| !node.temporary)
        {
            let Some(beside) = context.tables.column(&node.id, &format!("{entity}_id")) else { continue };
            let key = Key { entity: entity.clone(), evidence: Vec::new(), naming: Naming::Stem };
            let evidence = Evidence::inferred("grain", format!("the grain of {}", term.name), term.place.clone());
            keys.entry(ColumnRef::new(&node.id, &beside.name)).or_insert(key).evidence.push(evidence);
        }
    }
}
