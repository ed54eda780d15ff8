//! Tables that hold the same rows: a partition and its table, a child and its parent, and a table and a wildcard.
//!
//! Each is a node of its own, and edges that hold at all times copy the columns between them. Edges both ways would
//! make a cycle that no table ends, so the rows of a whole go down to a part only if some statement reads that part.

use colline_graph::{Edge, Job, Role, Text, Transformation, marker};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::Datasets;
use super::outcome::Outcome;
use super::tables::Tables;
use crate::plan::Dataset;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::syntax::{Change, Element, Kinship, Statement, StatementKind};

/// All the rows of `part` are rows of `whole`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SharedRows {
    part: TableId,
    whole: TableId,
    /// The whole has rows of its own, so it needs edges from the part only if it is read.
    is_inherited: bool,
    /// A write to the whole can change the part.
    passes_down: bool,
}

impl SharedRows {
    pub(super) fn tables(self) -> [TableId; 2] {
        [self.part, self.whole]
    }

    /// The table whose keys do not cover the part's rows, though a query of it reads them.
    pub(super) fn parent_of_heir(self) -> Option<TableId> {
        if self.is_inherited && self.passes_down { Some(self.whole) } else { None }
    }

    pub(super) fn declared_by(statement: &Statement, tables: &[ResolvedTable]) -> Vec<Self> {
        let (own, elements): (_, Vec<&Element>) = match &statement.kind {
            StatementKind::Create(create) => (&create.table, create.elements.iter().collect()),
            StatementKind::Alter(table, changes) => (
                table,
                changes
                    .iter()
                    .filter_map(|change| if let Change::Add(added) = change { Some(added) } else { None })
                    .collect(),
            ),
            _ => return Vec::new(),
        };
        let mut declared = Vec::new();
        for element in elements {
            let Element::Kin(kinship, other) = element else { continue };
            let (part, whole) = if *kinship == Kinship::HasPart { (other, own) } else { (own, other) };
            let is_inherited = matches!(kinship, Kinship::Inherits | Kinship::HasHistory);
            let passes_down = *kinship != Kinship::HasHistory;
            declared.push(Self { part: tables[part.slot].id, whole: tables[whole.slot].id, is_inherited, passes_down });
        }
        declared
    }
}

/// The tables of one graph that share rows, each pair with the file and the line that declares it.
#[derive(Default)]
pub(super) struct Sharing {
    pairs: Vec<(SharedRows, Option<Text>, Option<u32>)>,
    /// The tables that statements read, other than those that declare a pair.
    read: FxHashSet<TableId>,
    has_wildcard: bool,
}

impl Sharing {
    /// Starts with the pairs of each wildcard, such as `logs.hits_*`, and the tables that it matches.
    pub(super) fn of_wildcards(tables: &Tables) -> Self {
        let mut wildcards: Vec<_> = tables.iter().filter(|(_, table)| table.node.ends_with('*')).collect();
        let mut sharing = Self { has_wildcard: !wildcards.is_empty(), ..Self::default() };
        if wildcards.is_empty() {
            return sharing;
        }
        wildcards.sort_by_key(|(_, table)| &table.node);
        let mut named: Vec<_> = tables
            .iter()
            .filter(|(_, table)| !table.temporary && !table.is_cte && !table.node.ends_with('*'))
            .collect();
        named.sort_by_key(|(_, table)| &table.node);
        for (whole, wildcard) in wildcards {
            let prefix = wildcard.node.trim_end_matches('*');
            let from_first = &named[named.partition_point(|(_, table)| table.node.as_str() < prefix)..];
            for (part, table) in from_first.iter().take_while(|(_, table)| table.node.starts_with(prefix)) {
                if table.parts.len() == wildcard.parts.len() {
                    sharing.pairs.push((
                        SharedRows { part: *part, whole, is_inherited: false, passes_down: false },
                        None,
                        None,
                    ));
                }
            }
        }
        sharing
    }

    /// Whether any table of the graph could share rows with another.
    pub(super) fn is_used(&self) -> bool {
        self.has_wildcard || !self.pairs.is_empty()
    }

    /// Notes what a statement declares or reads. `place` gives its file and its line.
    pub(super) fn note(&mut self, outcome: &Outcome, place: impl Fn() -> (Option<Text>, u32)) {
        for pair in &outcome.shared_rows {
            let (file, line) = place();
            self.pairs.push((*pair, file, Some(line)));
        }
        if outcome.shared_rows.is_empty() {
            for input in &outcome.lineage.inputs {
                if let Dataset::Table(id, _) = input {
                    self.read.insert(*id);
                }
            }
        }
    }

    /// Adds the edges, with a job for each table that takes another's rows.
    pub(super) fn add_to(&self, datasets: &mut Datasets, edges: &mut Vec<Edge>, jobs: &mut Vec<Job>) {
        if self.pairs.is_empty() {
            return;
        }
        let read_from_above = self.reached(|pair| (pair.whole, pair.part));
        let read_from_below = self.reached(|pair| (pair.part, pair.whole));
        let mut seen = FxHashSet::default();
        for (pair, file, line) in &self.pairs {
            let goes_up = !pair.is_inherited || read_from_above.contains(&pair.whole);
            let goes_down = pair.passes_down && read_from_below.contains(&pair.part);
            for (source, target, is_needed) in [(pair.part, pair.whole, goes_up), (pair.whole, pair.part, goes_down)] {
                if is_needed && source != target && seen.insert((source, target)) {
                    let mut job = copy(source, target, datasets, edges);
                    job.file.clone_from(file);
                    job.line = *line;
                    jobs.push(job);
                }
            }
        }
    }

    /// The tables that are read, and all that `step` leads to from those.
    fn reached(&self, step: impl Fn(&SharedRows) -> (TableId, TableId)) -> FxHashSet<TableId> {
        let mut next: FxHashMap<TableId, Vec<TableId>> = FxHashMap::default();
        let mut pending = Vec::new();
        for (from, to) in self.pairs.iter().map(|(pair, ..)| step(pair)) {
            next.entry(from).or_default().push(to);
            if self.read.contains(&from) {
                pending.push(from);
            }
        }
        let mut reached = FxHashSet::default();
        while let Some(table) = pending.pop() {
            if reached.insert(table) {
                pending.extend(next.get(&table).into_iter().flatten());
            }
        }
        reached
    }
}

/// Adds an edge for each column that the two tables have or could have, and gives the job of those edges.
fn copy(source: TableId, target: TableId, datasets: &mut Datasets, edges: &mut Vec<Edge>) -> Job {
    let unknown = Schema::unknown();
    let [(source, given), (target, taken)] = [source, target].map(|id| {
        let entry = datasets.table_entry(id);
        entry.is_used = true;
        (entry.id.clone(), entry.schema.unwrap_or(&unknown))
    });
    let mut job = Job::new(format!("{target} from {source}"));
    let (listing, other) = if given.is_closed() || !taken.is_closed() { (given, taken) } else { (taken, given) };
    for column in listing.columns.iter().filter(|column| !other.is_closed() || other.position(&column.name).is_some()) {
        let name = &column.name.text;
        let mut edge = Edge::new(source.clone(), name.clone(), target.clone(), name.clone());
        edge.transformation = Some(Transformation::Identity);
        edge.expression = Some(name.clone());
        edge.roles = Role::Value.into();
        edge.by_star = *name != marker::STAR;
        edge.jobs = vec![job.name.clone()];
        edges.push(edge);
    }
    job.inputs = vec![source];
    job.outputs = vec![target];
    job
}
