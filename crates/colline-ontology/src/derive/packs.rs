//! Finds the schemas that packs describe, and binds their terms there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use colline_graph::{ColumnRef, Node, last_part};
use rustc_hash::FxHashSet;

use super::{Bound, Context, Link};
use crate::read::Pack;
use crate::term::{Origin, Placed};
use crate::{Evidence, Place, Status, Term, TermKind};

/// How the columns start that loaders add.
const LOADER_COLUMNS: [&str; 7] = ["_fivetran_", "_airbyte_", "_sdc_", "_dlt_", "__hevo", "_rivery_", "_meltano_"];

/// A table that has one of these keeps a row for each version of a record.
const VERSION_COLUMNS: [&str; 6] =
    ["_fivetran_active", "_fivetran_start", "_airbyte_active_row", "_dlt_valid_from", "dbt_valid_from", "__start_at"];

#[derive(Default)]
struct Schema<'a> {
    /// Its own, and those of the dbt sources in it.
    names: Vec<&'a str>,
    /// By the word that a pack has for each.
    tables: BTreeMap<String, &'a Node>,
}

/// Adds the packs' terms. Gives the names of the packs that match, and their relationships.
pub(super) fn bind(context: &Context, packs: &[Pack], terms: &mut Vec<Bound>) -> (Vec<String>, Vec<Link>) {
    let schemas = schemas(context, packs);
    let mut matches: Vec<_> = (packs.iter().flat_map(|pack| schemas.values().map(move |schema| (pack, schema))))
        .filter_map(|(pack, schema)| Some((Reverse(schema.strength(pack)?), pack, schema)))
        .collect();
    matches.sort_by_key(|(strength, pack, _)| (*strength, &pack.name));

    let own_names: FxHashSet<String> = terms.iter().map(|bound| bound.term.name.to_lowercase()).collect();
    let mut taken: FxHashSet<ColumnRef> = terms.iter().flat_map(|bound| bound.columns.iter().cloned()).collect();
    let (mut names, mut links, own) = (Vec::new(), Vec::new(), terms.len());
    for (_, pack, schema) in matches {
        names.extend(Some(pack.name.clone()).filter(|name| !names.contains(name)));
        for term in &pack.terms {
            let name = named_for_source(&pack.name, &term.name);
            let columns: Vec<ColumnRef> =
                term.columns.iter().filter_map(|own| schema.current_column(&own.text)).collect();
            if columns.is_empty()
                || own_names.contains(&name.to_lowercase())
                || columns.iter().any(|own| taken.contains(own))
            {
                continue;
            }
            taken.extend(columns.iter().cloned());
            // The same system may be loaded into several schemas.
            let position =
                terms[own..].iter().position(|bound| bound.term.name == name).map_or(terms.len(), |at| own + at);
            terms.extend((position == terms.len()).then(|| draft(pack, term, name)));
            terms[position].term.columns.extend(columns.iter().map(|column| Placed::from(context.name(column))));
            terms[position].columns.extend(columns);
        }
        for (from, to) in &pack.relationships {
            let evidence = Evidence::inferred(
                "pack",
                format!("the {} pack", pack.name),
                Place { line: from.line, ..pack.place.clone() },
            );
            links.extend(schema.current_column(&from.text).zip(schema.current_column(to)).map(|(from, to)| Link {
                from,
                to,
                evidence,
            }));
        }
    }
    (names, links)
}

fn draft(pack: &Pack, term: &Term, name: String) -> Bound {
    let renamed = |names: &[Placed]| names.iter().map(|own| named_for_source(&pack.name, &own.text).into()).collect();
    let is_identifier = |column: &Placed| crate::naming::identifier_stem(last_part(&column.text)).is_some();
    let kind =
        term.kind.unwrap_or(if term.columns.iter().all(is_identifier) { TermKind::Entity } else { TermKind::Term });
    let term = Term {
        name,
        kind: Some(kind),
        status: Status::Draft,
        columns: Vec::new(),
        broader: renamed(&term.broader),
        related: renamed(&term.related),
        origin: Origin::Pack,
        ..term.clone()
    };
    Bound { term, columns: Vec::new(), names_keys: kind == TermKind::Entity }
}

/// `Charge` of `stripe` is `Stripe charge`.
fn named_for_source(source: &str, name: &str) -> String {
    if name.to_lowercase().starts_with(&format!("{} ", source.to_lowercase())) {
        return name.into();
    }
    let split = |text: &str| text.chars().next().map_or(0, char::len_utf8);
    let ((source_first, source_rest), (first, rest)) = (source.split_at(split(source)), name.split_at(split(name)));
    let first = if rest.starts_with(char::is_uppercase) { first.into() } else { first.to_lowercase() };
    format!("{}{source_rest} {first}{rest}", source_first.to_uppercase())
}

fn schemas<'a>(context: &'a Context, packs: &[Pack]) -> BTreeMap<&'a str, Schema<'a>> {
    let mut schemas: BTreeMap<&str, Schema> = BTreeMap::new();
    for node in context.tables.all().filter(|node| !node.temporary && !packs.is_empty()) {
        let qualifier = node.id.rsplit_once('.').map_or("", |(qualifier, _)| qualifier);
        let schema = schemas
            .entry(qualifier)
            .or_insert_with(|| Schema { names: vec![last_part(qualifier)], ..Schema::default() });
        let source =
            node.dbt.as_deref().filter(|id| id.starts_with("source.")).and_then(|_| node.dbt_name()?.split_once('.'));
        schema.names.extend(source.map(|(source, _)| source).filter(|source| !schema.names.contains(source)));
        for name in source.map(|(_, table)| table).into_iter().chain([last_part(&node.id)]) {
            schema.tables.entry(Pack::table_word(name)).or_insert(node);
        }
    }
    schemas
}

impl Schema<'_> {
    fn column(&self, table_word: &str, column_word: &str) -> Option<ColumnRef> {
        let node = self.tables.get(table_word)?;
        let column = node.columns.iter().find(|column| Pack::column_word(&column.name) == column_word)?;
        Some(ColumnRef::new(&node.id, &column.name))
    }

    /// A pack's `table.column`, in a table that has one row for each record.
    fn current_column(&self, written: &str) -> Option<ColumnRef> {
        let (table, column) = written.rsplit_once('.')?;
        let table = Pack::table_word(table);
        let node = self.tables.get(&table)?;
        let keeps_versions = node.materialized.as_deref() == Some("snapshot")
            || node.columns.iter().any(|column| VERSION_COLUMNS.contains(&&*column.name.to_lowercase()));
        self.column(&table, &Pack::column_word(column)).filter(|_| !keeps_versions)
    }

    /// If the pack matches: how much of the name its best glob spells out, then how many tables and columns it has.
    fn strength(&self, pack: &Pack) -> Option<(usize, usize, usize)> {
        let globs = pack.schemas.iter().filter(|glob| self.names.iter().any(|name| glob.is_match(name)));
        let spelled = |glob: &str| {
            2 * glob.chars().filter(|letter| !"*?".contains(*letter)).count() + usize::from(!glob.contains(['*', '?']))
        };
        let by_name = globs.map(|glob| 1 + spelled(glob.glob().glob())).max();
        let is_loaded = || {
            let mut columns = self.tables.values().flat_map(|node| &node.columns);
            columns.any(|column| LOADER_COLUMNS.iter().any(|start| column.name.to_lowercase().starts_with(start)))
        };
        let has_all = |tables: &[(String, Vec<String>)]| {
            let has = |(table, columns): &(String, Vec<String>)| {
                self.tables.contains_key(table) && columns.iter().all(|column| self.column(table, column).is_some())
            };
            tables.iter().all(has)
        };
        let blocks = pack
            .blocks
            .iter()
            .filter(|block| has_all(&block.tables) && (by_name.is_some() || (!block.needs_name && is_loaded())));
        let held: Vec<&(String, Vec<String>)> = blocks.flat_map(|block| &block.tables).collect();
        let keyed: FxHashSet<_> = (pack.terms.iter().filter(|term| term.kind == Some(TermKind::Entity)))
            .flat_map(|term| &term.columns)
            .filter_map(|key| Some(self.current_column(&key.text)?.table))
            .collect();
        let tables: FxHashSet<&String> = held.iter().map(|(table, _)| table).collect();
        let columns = held.iter().map(|(_, columns)| columns.len()).sum();
        (!held.is_empty() || (by_name.is_some() && keyed.len() >= 2)).then_some((
            by_name.unwrap_or(0),
            tables.len(),
            columns,
        ))
    }
}
