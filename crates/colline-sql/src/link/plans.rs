//! The bound statements of an analysis, kept for the questions that its graph cannot answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_graph::{Column, Excerpt, Key, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::outcome::Bound;
use super::parsed::{ParsedUnit, file_text};
use super::source_map::LineIndex;
use super::tables::Tables;
use crate::Dialect;
use crate::name::Case;
use crate::plan::{Dataset, Definition, Mode, Operator, Plan, Write};
use crate::problem::Offset;
use crate::runnable::OwnQuery;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::syntax::{Hazard, Semantics};

/// The plans of the statements in a graph's own namespace.
#[derive(Clone, Default)]
pub struct Plans {
    pub(crate) statements: Vec<Arc<Planned>>,
    /// By the id of the table that they write. There are none below [`Depth::Excerpts`](super::Depth).
    pub excerpts: BTreeMap<Text, Vec<Excerpt>>,
    writes: BTreeMap<Text, Vec<TableWrite>>,
    listed: FxHashMap<Text, Arc<Schema>>,
    /// By table and column. The graph spells these as it does the names that are not quoted.
    quoted_lower: FxHashSet<(Text, Text)>,
    /// The unit of each statement.
    units: Vec<Arc<PlacedUnit>>,
    /// The partitions, children and parents, which take rows from one another with no statement.
    sharing_rows: FxHashSet<Text>,
    parents_of_heirs: BTreeSet<Text>,
}

struct PlacedUnit {
    unit: Arc<Unit>,
    file_lines: Arc<LineIndex>,
}

/// A key that a semantic view or a metric view states of a table under it.
pub struct StatedKey {
    /// The id of the view.
    pub view: Text,
    pub table: Text,
    pub key: Key,
}

/// A statement's [`Semantics`], with its tables resolved.
pub(crate) struct PlannedSemantics {
    pub has_fields: bool,
    pub aggregates_by_table: bool,
    keys: Vec<(Text, Key)>,
    /// A home that is a query has no table.
    pub homes: FxHashMap<Text, Option<Text>>,
}

impl PlannedSemantics {
    pub(super) fn new(semantics: &Semantics, tables: &[ResolvedTable]) -> Box<Self> {
        let mut keys = Vec::new();
        for (slot, stated) in &semantics.keys {
            let mut key = Key::new(stated.kind, stated.columns.iter().map(|name| &name.text));
            if let Some((table, columns)) = &stated.references {
                key.references = Some(tables[table.slot].node.clone());
                key.referenced_columns = columns.iter().map(|name| name.text.clone()).collect();
            }
            keys.push((tables[*slot].node.clone(), key));
        }
        let homes =
            semantics.homes.iter().map(|(name, slot)| (name.text.clone(), slot.map(|slot| tables[slot].node.clone())));
        let Semantics { has_fields, aggregates_by_table, .. } = *semantics;
        Box::new(Self { has_fields, aggregates_by_table, keys, homes: homes.collect() })
    }
}

pub(crate) struct Planned {
    pub plan: Plan,
    pub dialect: Dialect,
    pub hazard: Option<Hazard>,
    /// Its tables, as they are declared.
    pub schemas: Vec<(TableId, Arc<Schema>)>,
    /// It makes a table from a query.
    pub builds: bool,
    pub query: Result<OwnQuery, &'static str>,
    pub semantics: Option<Box<PlannedSemantics>>,
}

/// A write that gives a table rows, or changes them.
#[derive(Clone, Copy)]
pub(crate) struct TableWrite {
    pub statement: usize,
    /// Its position among the plan's writes.
    pub write: usize,
    /// It only brings rows in from files or from its own text.
    pub is_load: bool,
    /// The table then holds its rows and no others.
    pub is_whole: bool,
}

impl Plans {
    pub(super) fn of(units: &[ParsedUnit], tables: &Tables) -> Self {
        let mut plans = Self::default();
        for unit in units.iter().filter(|unit| unit.naming.namespace.is_none() && !unit.unit.is_history()) {
            let mut empty = FxHashSet::default();
            for bound in unit.statements.iter().filter_map(|statement| statement.bound.as_ref()) {
                plans.add(bound, tables, &mut empty);
            }
            let placed = Arc::new(PlacedUnit { unit: unit.unit.clone(), file_lines: unit.file_lines.clone() });
            plans.units.resize(plans.statements.len(), placed);
        }
        for (_, table) in tables.iter() {
            plans.listed.extend(table.found().map(|found| (table.node.clone(), found.schema.clone())));
        }
        plans
    }

    /// `empty` has the tables that the script has so far left with no rows.
    fn add(&mut self, bound: &Bound, tables: &Tables, empty: &mut FxHashSet<TableId>) {
        let outcome = &bound.outcome;
        let runs_once = !outcome.flow.conditional && outcome.flow.in_loop.is_none();
        for shared in &outcome.shared_rows {
            self.sharing_rows.extend(shared.tables().map(|id| tables.get(id).node.clone()));
            self.parents_of_heirs.extend(shared.parent_of_heir().map(|id| tables.get(id).node.clone()));
        }
        empty.extend(outcome.cleared.iter().filter(|_| runs_once));
        for (table, excerpt) in bound.excerpts.iter().cloned() {
            let own = self.excerpts.entry(table).or_default();
            match own.last_mut().filter(|last| last.line == excerpt.line && last.text == excerpt.text) {
                // A MERGE writes its table once for each arm.
                Some(last) if last.script == excerpt.script => excerpt
                    .columns
                    .into_iter()
                    .for_each(|(name, lines)| last.columns.entry(name).or_default().extend(lines)),
                _ => own.push(excerpt),
            }
        }
        let Some(planned) = bound.planned.clone() else { return };
        let plan = &planned.plan;
        for column in plan.columns.iter().filter(|column| column.name.case == Case::QuotedLower) {
            let read = if let Definition::Stored { scan, .. } = column.definition { plan.scan(scan) } else { None };
            if let Some(Dataset::Table(_, node)) = read.map(|scan| &scan.dataset) {
                self.quoted_lower.insert((node.clone(), column.name.text.clone()));
            }
        }
        for (id, schema) in &planned.schemas {
            let quoted = schema.columns.iter().filter(|column| column.name.case == Case::QuotedLower);
            self.quoted_lower.extend(quoted.map(|column| (tables.get(*id).node.clone(), column.name.text.clone())));
        }
        let reads = |test: fn(&Dataset) -> bool| {
            let mut scans = (0..plan.relations.len()).filter_map(|index| plan.scan(index.into()));
            scans.any(|scan| !scan.is_target && test(&scan.dataset))
        };
        for (position, write) in plan.writes.iter().enumerate().filter(|(_, write)| write.mode != Mode::Standing) {
            let Dataset::Table(id, node) = &write.target else { continue };
            let only_declares = write.columns.is_empty() && write.mode != Mode::Delete;
            if only_declares || (write.mode == Mode::Delete && plan.scan(write.rows).is_some()) {
                empty.extend((runs_once && write.mode != Mode::Amend).then_some(id));
                continue;
            }
            let changes_own_rows = changes_own_rows(plan, write);
            let is_load = !changes_own_rows
                && !reads(|dataset| matches!(dataset, Dataset::Table(..)))
                && (!outcome.builds || reads(|dataset| matches!(dataset, Dataset::Files(_))));
            let was_empty = empty.remove(id) && outcome.flow.in_loop.is_none();
            let is_whole = !changes_own_rows && (outcome.builds || write.mode == Mode::Replace || was_empty);
            let own = TableWrite { statement: self.statements.len(), write: position, is_load, is_whole };
            self.writes.entry(node.clone()).or_default().push(own);
        }
        self.statements.push(planned);
    }

    /// These plans and then the statements of `later`, whose writes do not count. Also gives the position of the first of those.
    pub fn followed_by(&self, later: &Self) -> (Self, usize) {
        let mut plans = self.clone();
        plans.statements.extend(later.statements.iter().cloned());
        (plans, self.statements.len())
    }

    pub(crate) fn writes(&self, table: &str) -> &[TableWrite] {
        self.writes.get(table).map_or(&[], Vec::as_slice)
    }

    /// The user's file and line of an offset in a statement's unit.
    pub(crate) fn place(&self, statement: usize, at: Offset) -> (Option<Text>, u32) {
        let PlacedUnit { unit, file_lines } = &*self.units[statement];
        let offset = unit.source_map.as_ref().map_or(at as usize, |map| map.file_offset(at as usize).0);
        (unit.path.clone(), file_lines.position(file_text(unit), offset).line)
    }

    pub(crate) fn shares_rows(&self, table: &str) -> bool {
        self.sharing_rows.contains(table)
    }

    /// The tables that others inherit from. A query of one reads its heirs' rows too, which its keys do not cover.
    pub fn parents_of_heirs(&self) -> impl Iterator<Item = &Text> {
        self.parents_of_heirs.iter()
    }

    pub fn stated_keys(&self) -> Vec<StatedKey> {
        let mut stated = Vec::new();
        for planned in &self.statements {
            let (Some(semantics), Some(write)) = (&planned.semantics, planned.plan.writes.first()) else { continue };
            let Dataset::Table(_, view) = &write.target else { continue };
            for (table, key) in &semantics.keys {
                stated.push(StatedKey { view: view.clone(), table: table.clone(), key: key.clone() });
            }
        }
        stated
    }

    /// Whether the column is `"a"`, in a dialect where `a` means `"A"`.
    pub fn is_quoted_in_lower_case(&self, table: &Text, column: &Text) -> bool {
        !self.quoted_lower.is_empty() && self.quoted_lower.contains(&(table.clone(), column.clone()))
    }

    /// All that a catalog or a dbt project lists of a table. The graph has only the columns that are read.
    pub fn listed_columns(&self, table: &str) -> Vec<Column> {
        let Some(schema) = self.listed.get(table) else { return Vec::new() };
        let known = schema.columns.iter().filter(|column| !column.name.is_star()).map(Column::from);
        known.chain(schema.documented.iter().map(|name| Column::new(&name.text))).collect()
    }
}

/// Whether it is an UPDATE, a DELETE or a MERGE.
pub(crate) fn changes_own_rows(plan: &Plan, write: &Write) -> bool {
    let is_target = |id: &_| matches!(&plan.relation(*id).operator, Operator::Scan(scan) if scan.is_target);
    crate::derive::reached_relations(plan, write).iter().any(is_target)
}
