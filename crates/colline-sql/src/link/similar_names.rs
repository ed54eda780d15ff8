//! Finds names that may be of one table and are not joined, such as `raw.orders` and `shop.raw.orders`.
//!
//! One is the other with fewer qualifiers. They are taken to be two tables if both are created, if the catalog lists
//! them apart, if one statement names both, or if one is built from the other.

use colline_graph::{DiagnosticCode, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::StatementId;
use super::parsed::ParsedUnit;
use super::tables::{Table, Tables};
use crate::name::{dotted, lower};
use crate::problem::Problem;
use crate::schema::TableId;
use crate::span::Span;
use crate::syntax::{Body, Destination, Query, Statement, TableKind, TableName, WriteKind};

/// How many steps back from a table the other of its pair is looked for.
const MAX_SEARCHED_STEPS: usize = 2_000;

/// A pair of names, at the mention that it is reported at.
#[derive(Clone, PartialEq)]
pub(super) struct SimilarName {
    slot: usize,
    shorter: Text,
    longer: Text,
}

impl SimilarName {
    /// Its reference is the longer name, so that an answer which passes either table can find it.
    pub(super) fn problem(&self, statement: &Statement) -> Problem {
        let Self { shorter, longer, .. } = self;
        let span = &statement.mentions[self.slot].span;
        let span = if span.is_empty() { Span::empty(statement.at) } else { Span::new(span.start, span.end) };
        let detail = format!(
            "{shorter} and {longer} are not joined; if they are one table, qualify the name or give --default-database or --default-schema"
        );
        Problem::new(DiagnosticCode::SimilarNames, format!("the name {shorter}, which may mean"), detail, span)
            .about(longer)
    }
}

/// The table that a statement's own INSERT, UPDATE, DELETE or MERGE names first.
pub(super) fn written_table(query: &Query) -> Option<&TableName> {
    let Body::Writes(writes) = &query.body else { return None };
    let target = match &writes.first()?.kind {
        WriteKind::Insert(insert) => {
            return if let Destination::Table(table, _) = &insert.into { Some(table) } else { None };
        }
        WriteKind::InsertMany(..) => return None,
        WriteKind::Update(update) => &update.chosen.targets.first()?.first,
        WriteKind::Delete(delete) => &delete.targets.first()?.first,
        WriteKind::Merge(merge) => &merge.target,
    };
    if let TableKind::Named(table) = &target.kind { Some(table) } else { None }
}

/// The pairs, by the statement that reports each.
pub(super) fn find(units: &[ParsedUnit], tables: &Tables) -> FxHashMap<StatementId, Vec<SimilarName>> {
    let mut found: FxHashMap<StatementId, Vec<SimilarName>> = FxHashMap::default();
    let mut pairs = candidates(tables);
    let mut listed: FxHashSet<_> = pairs.iter().flat_map(|&(one, other)| [(one, other), (other, one)]).collect();
    pairs.extend(tables.unjoined.iter().filter(|pair| pair.0 != pair.1 && listed.insert(**pair)));
    if pairs.is_empty() {
        return found;
    }
    let uses = Uses::new(units, tables);
    let mut reported = FxHashSet::default();
    for (shorter, longer) in pairs {
        let (Some(of_shorter), Some(of_longer)) = (uses.first_mentions.get(&shorter), uses.first_mentions.get(&longer))
        else {
            continue;
        };
        if uses.are_named_together(shorter, longer)
            || uses.is_built_from(shorter, longer)
            || uses.is_built_from(longer, shorter)
        {
            continue;
        }
        // A statement lists only so many diagnostics, and a short name can match any number of long ones.
        let (statement, slot) = if reported.insert(shorter) { *of_shorter } else { *of_longer };
        let pair =
            SimilarName { slot, shorter: tables.get(shorter).node.clone(), longer: tables.get(longer).node.clone() };
        found.entry(statement).or_default().push(pair);
    }
    found
}

/// Each shorter name with each longer one that ends with it, in the order of their ids' texts.
fn candidates(tables: &Tables) -> Vec<(TableId, TableId)> {
    let is_lasting =
        |table: &Table| !table.temporary && !table.is_cte && !table.is_inside_tool && !is_system_view(table);
    let lasting = || tables.iter().filter(|(_, table)| is_lasting(table));
    let widths = || lasting().map(|(_, table)| table.parts.len());
    let mut pairs = Vec::new();
    let longest = widths().max().unwrap_or(0);
    if widths().min() == Some(longest) {
        return pairs;
    }
    let key =
        |table: &Table, from: usize| (table.namespace.clone(), Text::from(&*lower(&dotted(&table.parts[from..]))));
    let mut by_name: FxHashMap<_, Vec<TableId>> = FxHashMap::default();
    for (id, table) in lasting().filter(|(_, table)| table.parts.len() < longest) {
        by_name.entry(key(table, 0)).or_default().push(id);
    }
    for (longer, table) in lasting() {
        for from in 1..table.parts.len() {
            for shorter in by_name.get(&key(table, from)).into_iter().flatten() {
                if could_be_one(tables.get(*shorter), table) {
                    pairs.push((*shorter, longer));
                }
            }
        }
    }
    pairs.sort_by_key(|(shorter, longer)| (&tables.get(*shorter).node, &tables.get(*longer).node));
    pairs
}

/// Every database has these, and nobody writes them or drops their columns.
fn is_system_view(table: &Table) -> bool {
    matches!(&table.parts[..], [.., schema, _] if ["sys", "information_schema", "pg_catalog"].iter().any(|name| schema.is(name)))
}

fn could_be_one(shorter: &Table, longer: &Table) -> bool {
    let listed_apart = match (shorter.found(), longer.found()) {
        (Some(one), Some(other)) => one.name != other.name,
        _ => false,
    };
    let are_both_created = shorter.is_created && longer.is_created;
    !are_both_created && !listed_apart
}

/// Where each table is named.
#[derive(Default)]
struct Uses {
    /// The first statement that reads, writes or creates each table, and the slot there.
    first_mentions: FxHashMap<TableId, (StatementId, usize)>,
    /// In order.
    statements: FxHashMap<TableId, Vec<StatementId>>,
    /// The tables that each one's writers name.
    sources: FxHashMap<TableId, Vec<TableId>>,
}

impl Uses {
    fn new(units: &[ParsedUnit], tables: &Tables) -> Self {
        let mut uses = Self::default();
        for (id, statement) in units.iter().flat_map(|unit| &unit.statements).enumerate() {
            let mentioned = tables.mentioned_by(id);
            let mut target = None;
            for (slot, (mention, table)) in statement.outline.mentions.iter().zip(mentioned).enumerate() {
                if mention.needs_schema || mention.effect.creates() {
                    uses.first_mentions.entry(*table).or_insert((id, slot));
                }
                if mention.is_written || mention.effect.creates() {
                    target = Some(*table);
                }
                uses.statements.entry(*table).or_default().push(id);
            }
            if let Some(target) = target {
                uses.sources.entry(target).or_default().extend(mentioned);
            }
        }
        uses
    }

    fn are_named_together(&self, one: TableId, other: TableId) -> bool {
        let mut lists = [&self.statements[&one], &self.statements[&other]];
        lists.sort_by_key(|list| list.len());
        lists[0].iter().any(|statement| lists[1].binary_search(statement).is_ok())
    }

    fn is_built_from(&self, target: TableId, source: TableId) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = std::collections::VecDeque::from([target]);
        let mut steps = 0;
        while let Some(table) = pending.pop_front() {
            for next in self.sources.get(&table).into_iter().flatten() {
                steps += 1;
                if *next == source || steps > MAX_SEARCHED_STEPS {
                    return *next == source;
                }
                if seen.insert(*next) {
                    pending.push_back(*next);
                }
            }
        }
        false
    }
}
