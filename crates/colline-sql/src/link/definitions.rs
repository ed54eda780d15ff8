//! Which statement's definition of a table each reader sees.
//!
//! That is the last one before it in its own script, else the last in the other scripts, else the catalog's,
//! else one further down its own script.

use super::script::ParsedScript;
use super::tables::Tables;
use crate::schema::TableId;
use crate::syntax::StatementKind;

/// A statement, numbered through all the scripts in turn.
pub(super) type StatementId = usize;

pub(super) struct Definitions {
    by_table: Vec<OfTable>,
}

#[derive(Default)]
struct OfTable {
    /// In the order of the statements.
    in_order: Vec<Definition>,
    /// Each script's last, with the scripts that only alter the table after those that create it.
    finals: Vec<Definition>,
}

#[derive(Clone, Copy)]
struct Definition {
    script: usize,
    statement: StatementId,
    strength: Strength,
    /// The table cannot have been there before, or it is a view, which dumps list in any order.
    serves_earlier_readers: bool,
    is_dropped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    CreatesIfAbsent,
    Creates,
    Alters,
}

#[derive(Clone, Copy)]
pub(super) enum Provider {
    Earlier(StatementId),
    /// The script is out of order, so the reader sees the table's rows from later on too.
    Later(StatementId),
}

impl Definitions {
    pub(super) fn new(scripts: &[ParsedScript], tables: &Tables) -> Self {
        let mut by_table: Vec<OfTable> = (0..tables.len()).map(|_| OfTable::default()).collect();
        let mut dropped_in = vec![None; tables.len()];
        let statements = scripts
            .iter()
            .enumerate()
            .flat_map(|(script, parsed)| parsed.statements.iter().map(move |statement| (script, statement)));
        for (id, (script, statement)) in statements.enumerate() {
            let table = |name: &crate::syntax::TableName| tables.mentions[id][name.slot].0 as usize;
            let definition = |strength, serves_earlier_readers| Definition {
                script,
                statement: id,
                strength,
                serves_earlier_readers,
                is_dropped: false,
            };
            match &statement.kind {
                StatementKind::Create(create) => {
                    let strength = if create.if_not_exists { Strength::CreatesIfAbsent } else { Strength::Creates };
                    let is_first =
                        !create.or_replace && !create.temporary && dropped_in[table(&create.table)] != Some(script);
                    by_table[table(&create.table)].add(definition(strength, is_first || create.is_view));
                }
                StatementKind::Rename(pairs) => {
                    pairs.iter().for_each(|(_, new)| by_table[table(new)].add(definition(Strength::Creates, false)))
                }
                StatementKind::Alter(name, _) => by_table[table(name)].add(definition(Strength::Alters, false)),
                StatementKind::Drop(names) => {
                    for index in names.iter().map(table) {
                        dropped_in[index] = Some(script);
                        by_table[index]
                            .in_order
                            .last_mut()
                            .filter(|last| last.script == script)
                            .into_iter()
                            .for_each(|last| last.is_dropped = true);
                    }
                }
                StatementKind::Query(_)
                | StatementKind::Truncate(_)
                | StatementKind::Use(_)
                | StatementKind::Unreadable => {}
            }
        }
        for table in &mut by_table {
            for own in table.in_order.chunk_by(|a, b| a.script == b.script) {
                let strength = own.iter().map(|definition| definition.strength).min().unwrap_or(Strength::Alters);
                table.finals.push(Definition { strength, ..own[own.len() - 1] });
            }
            table.finals.sort_by_key(|last| (last.strength, !last.is_dropped));
        }
        Self { by_table }
    }

    /// `runs_later` says that the reader is a view or is in a routine, so that its place in the script says little.
    pub(super) fn provider(
        &self,
        id: TableId,
        tables: &Tables,
        script: usize,
        reader: StatementId,
        runs_later: bool,
    ) -> Option<Provider> {
        let OfTable { in_order, finals } = &self.by_table[id.0 as usize];
        let (before, after) = in_order.split_at(in_order.partition_point(|definition| definition.statement < reader));
        if let Some(own) = before.last().filter(|definition| definition.script == script) {
            return Some(Provider::Earlier(own.statement));
        }
        // A migration sees the migrations before it.
        let own_place = after
            .first()
            .filter(|next| next.script == script)
            .and_then(|_| finals.iter().position(|last| last.script == script && last.strength == Strength::Alters));
        let creates_here = after.first().is_some_and(|next| next.script == script && next.strength != Strength::Alters);
        let mut others = finals[..own_place.unwrap_or(finals.len())].iter().rev();
        if let Some(other) =
            others.find(|last| last.script != script && !(creates_here && last.strength == Strength::Alters))
        {
            return Some(Provider::Earlier(other.statement));
        }
        let next = after
            .first()
            .filter(|next| creates_here && next.statement != reader && (next.serves_earlier_readers || runs_later));
        next.filter(|_| tables.get(id).found().is_none()).map(|next| Provider::Later(next.statement))
    }

    /// The definition that stands when every script has run.
    pub(super) fn last(&self, id: TableId) -> Option<StatementId> {
        self.by_table[id.0 as usize].finals.last().map(|last| last.statement)
    }
}

impl OfTable {
    fn add(&mut self, definition: Definition) {
        let exists = self.in_order.last().is_some_and(|last| last.script == definition.script && !last.is_dropped);
        if !(exists && definition.strength == Strength::CreatesIfAbsent) {
            self.in_order.push(definition);
        }
    }
}
