//! Which statement's definition of a table each reader sees.
//!
//! That is the last one before it in its own unit, else the last in the other units of its project, else the last in any
//! other unit, else the catalog's, else one further down its own unit.

use super::outline::Effect;
use super::parsed::ParsedUnit;
use super::tables::Tables;
use crate::schema::TableId;

/// A statement, numbered through all the units in turn.
pub(super) type StatementId = usize;

pub(super) struct Definitions<'d> {
    units: &'d [ParsedUnit],
    tables: &'d Tables,
    by_table: Vec<TableDefinitions>,
}

#[derive(Default)]
struct TableDefinitions {
    /// In the order of the statements.
    in_order: Vec<Definition>,
    /// Each unit's last. Those of the units that only alter the table come after those that create it.
    finals: Vec<Definition>,
    /// The last unit so far that drops it.
    dropped_in: Option<usize>,
    is_in_several_projects: bool,
}

#[derive(Clone, Copy)]
struct Definition {
    /// The position of its unit.
    unit: usize,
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

impl Provider {
    pub(super) fn statement(self) -> StatementId {
        let (Self::Earlier(statement) | Self::Later(statement)) = self;
        statement
    }
}

impl<'d> Definitions<'d> {
    pub(super) fn new(units: &'d [ParsedUnit], tables: &'d Tables) -> Self {
        let mut by_table: Vec<TableDefinitions> = (0..tables.id_limit()).map(|_| TableDefinitions::default()).collect();
        let mut id = 0;
        for (position, unit) in units.iter().enumerate() {
            for statement in &unit.statements {
                for (mention, table) in statement.outline.mentions.iter().zip(tables.mentioned_by(id)) {
                    by_table[table.0 as usize].note(mention.effect, position, id);
                }
                id += 1;
            }
        }
        by_table.iter_mut().for_each(|table| table.find_finals(units));
        Self { units, tables, by_table }
    }

    /// `runs_later` says that the reader is a view or is in a routine, so that its place in the script says little.
    pub(super) fn provider(&self, id: TableId, unit: usize, reader: StatementId, runs_later: bool) -> Option<Provider> {
        let table = &self.by_table[id.0 as usize];
        let (before, after) = table.in_order.split_at(table.in_order.partition_point(|other| other.statement < reader));
        if let Some(previous) = before.last()
            && previous.unit == unit
        {
            return Some(Provider::Earlier(previous.statement));
        }

        let next_here = after.first().filter(|next| next.unit == unit);
        let finals = match next_here {
            Some(next) if next.strength != Strength::Alters => table.creating_finals(),
            // A migration sees the migrations before it.
            Some(_) => &table.finals[..table.place_of_altering(unit).unwrap_or(table.finals.len())],
            None => &table.finals,
        };
        let project = &self.units[unit].unit.project;
        let is_visible = |other: &&Definition| other.unit != unit && self.units[other.unit].unit.is_visible_in(project);
        let mut others = finals.iter().rev().filter(is_visible);
        if table.is_in_several_projects
            && let Some(other) = others.clone().find(|other| self.units[other.unit].unit.project == *project)
        {
            return Some(Provider::Earlier(other.statement));
        }
        if let Some(other) = others.next() {
            return Some(Provider::Earlier(other.statement));
        }

        let next = next_here?;
        let is_usable = next.strength != Strength::Alters
            && next.statement != reader
            && (next.serves_earlier_readers || runs_later)
            && self.tables.get(id).found().is_none();
        is_usable.then_some(Provider::Later(next.statement))
    }

    /// For each table by its id, the definition that stands when every unit has run.
    pub(super) fn lasts(&self) -> Vec<Option<StatementId>> {
        let last = |table: &TableDefinitions| {
            let of_code = table.finals.iter().rfind(|last| !self.units[last.unit].unit.is_history());
            of_code.or(table.finals.last()).map(|last| last.statement)
        };
        self.by_table.iter().map(last).collect()
    }
}

impl TableDefinitions {
    fn note(&mut self, effect: Effect, unit: usize, statement: StatementId) {
        let last_here = self.in_order.last_mut().filter(|last| last.unit == unit);
        let (strength, serves_earlier_readers) = match effect {
            Effect::Nothing => return,
            Effect::Drops => {
                self.dropped_in = Some(unit);
                if let Some(last) = last_here {
                    last.is_dropped = true;
                }
                return;
            }
            Effect::Creates { if_absent: true, .. } if last_here.is_some_and(|last| !last.is_dropped) => return,
            Effect::Creates { if_absent, or_replace, temporary, is_view } => {
                let is_first = !or_replace && !temporary && self.dropped_in != Some(unit);
                (if if_absent { Strength::CreatesIfAbsent } else { Strength::Creates }, is_first || is_view)
            }
            Effect::TakesName => (Strength::Creates, false),
            Effect::Alters => (Strength::Alters, false),
        };
        self.in_order.push(Definition { unit, statement, strength, serves_earlier_readers, is_dropped: false });
    }

    fn find_finals(&mut self, units: &[ParsedUnit]) {
        for in_unit in self.in_order.chunk_by(|a, b| a.unit == b.unit) {
            let strength = in_unit.iter().map(|definition| definition.strength).min().unwrap_or(Strength::Alters);
            self.finals.push(Definition { strength, ..in_unit[in_unit.len() - 1] });
        }
        self.finals.sort_by_key(Definition::rank);
        let project = |definition: &Definition| &units[definition.unit].unit.project;
        self.is_in_several_projects = self.finals.windows(2).any(|pair| project(&pair[0]) != project(&pair[1]));
    }

    fn creating_finals(&self) -> &[Definition] {
        &self.finals[..self.finals.partition_point(|last| last.strength != Strength::Alters)]
    }

    /// The place among `finals` of a unit that only alters the table.
    fn place_of_altering(&self, unit: usize) -> Option<usize> {
        let find =
            |is_kept| self.finals.binary_search_by_key(&(Strength::Alters, is_kept, unit), Definition::rank).ok();
        find(true).or_else(|| find(false))
    }
}

impl Definition {
    /// Of several units' definitions, the one of the highest rank stands.
    fn rank(&self) -> (Strength, bool, usize) {
        (self.strength, !self.is_dropped, self.unit)
    }
}
