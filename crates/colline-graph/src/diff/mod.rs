//! What changed between two graphs, and whether it breaks anything.

mod affected;
mod arrangement;
mod columns;
mod config;
mod faults;
mod renames;
mod requirements;
mod review;
mod rows;
mod spread;
mod values;
mod ways;
mod writes;

use std::cell::{OnceCell, RefCell};
use std::cmp::Ordering;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use self::affected::{Affected, AffectedModel, affected};
pub use self::requirements::{Unmet, unmet_requirements};
pub use self::review::{Entry, EntryKind, ReachedTable, Review};
pub use self::spread::Reason;
use crate::query::ShortNames;
use crate::resolve::{Aspect, Index};
use crate::{Diagnostic, Job, Lineage, Node, NodeKind, Position, Resolver, Text, marker};

/// What only the caller can tell.
pub struct Judge<'j> {
    /// Whether two different texts are the same expression. It is asked only where a document has no digests.
    pub is_same_expression: &'j dyn Fn(&str, &str) -> bool,
    /// Whether two names are of one type.
    pub is_same_type: &'j dyn Fn(&str, &str) -> bool,
    /// Whether two types are sure to differ in more than their sizes.
    pub are_different_types: &'j dyn Fn(&str, &str) -> bool,
    /// Whether a file's SQL differs between the sides, or `None` if a side has no sources.
    pub has_changed: &'j dyn Fn(&str) -> Option<bool>,
}

/// What changed between two graphs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff {
    /// The changes, by kind.
    pub findings: Vec<Finding>,
    /// What could not be compared.
    pub notes: Vec<String>,
    /// The same changes as a reviewer reads them, with all that they reach.
    pub review: Review,
}

/// The kind of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// A column has a new source.
    AddedEdge,
    /// A column has lost a source.
    RemovedEdge,
    /// A column is computed from one of its sources in another way.
    ChangedEdge,
    /// A table has a new column.
    AddedColumn,
    /// A table has lost a column.
    RemovedColumn,
    /// The formula of a column that has no edge to say so, such as a constant.
    ChangedColumn,
    /// A column has another type.
    ChangedType,
    /// A join, a filter, a grouping or an order.
    ChangedRows,
    /// A removed column and an added one are computed alike.
    RenamedColumn,
    /// A removed table and an added one have the same columns and sources.
    RenamedTable,
    /// A statement names something that is no longer there.
    DanglingReference,
    /// Something changed that could not be analysed in full.
    Unanalysed,
    /// A statement or a project is now one that its engine, or dbt, refuses.
    Invalid,
    /// A dbt model's columns or types are not those of its enforced contract.
    BrokenContract,
    /// A dbt setting, such as `unique_key`.
    ChangedConfig,
}

impl Change {
    /// Every kind, in the order of a report.
    pub const ALL: &[Self] = &[
        Self::AddedEdge,
        Self::RemovedEdge,
        Self::ChangedEdge,
        Self::AddedColumn,
        Self::RemovedColumn,
        Self::ChangedColumn,
        Self::ChangedType,
        Self::ChangedRows,
        Self::RenamedColumn,
        Self::RenamedTable,
        Self::DanglingReference,
        Self::Unanalysed,
        Self::Invalid,
        Self::BrokenContract,
        Self::ChangedConfig,
    ];

    /// Its words in a report, and the key of its list in JSON.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::AddedEdge => ("added edge", "added_edges"),
            Self::RemovedEdge => ("removed edge", "removed_edges"),
            Self::ChangedEdge => ("changed edge", "changed_edges"),
            Self::AddedColumn => ("added column", "added_columns"),
            Self::RemovedColumn => ("removed column", "removed_columns"),
            Self::ChangedColumn => ("changed column", "changed_columns"),
            Self::ChangedType => ("changed type of", "changed_types"),
            Self::ChangedRows => ("changed rows of", "changed_rows"),
            Self::RenamedColumn => ("likely renamed column", "renamed_columns"),
            Self::RenamedTable => ("likely renamed table", "renamed_tables"),
            Self::DanglingReference => ("dangling reference in", "dangling_references"),
            Self::Unanalysed => ("could not analyse", "unanalysed"),
            Self::Invalid => ("invalid", "invalid"),
            Self::BrokenContract => ("broken contract of", "broken_contracts"),
            Self::ChangedConfig => ("changed configuration of", "changed_configs"),
        }
    }
}

/// Whether a change can break something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// Something that is read may fail, or give other results.
    Breaking,
    /// It only adds, or nothing reads what it changes.
    NonBreaking,
}

/// What a change does, from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// Something will fail.
    Build,
    /// Results can differ.
    Values,
    /// All that was there stays as it was.
    Additive,
}

impl Level {
    /// The name that a report uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Values => "values",
            Self::Additive => "additive",
        }
    }
}

/// One change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    #[serde(skip)]
    pub change: Change,
    /// Whether it can break something.
    pub severity: Severity,
    /// Whether it fails a build, changes results, or only adds.
    pub level: Level,
    /// Its table has not changed. It only lists other columns, because other ones are read.
    #[serde(skip)]
    pub(crate) is_incidental: bool,
    /// What changed.
    #[serde(flatten)]
    pub about: About,
    /// The kind of clause, the diagnostic's message, or a remark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The formula, clause, type or name as it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The same, as it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
    /// The tables whose statements named a removed column.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub named_by: BTreeSet<Text>,
    /// The relative path of the file that has the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line of the expression, the clause or the reference. Where there is none, it is the statement's first line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column in that line, in characters from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_column: Option<u32>,
}

/// What a [`Finding`] is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum About {
    /// A value edge.
    #[non_exhaustive]
    Edge {
        /// The table that is read.
        source: Text,
        /// The column that is read.
        source_column: Text,
        /// The table that is written.
        target: Text,
        /// The column that is written.
        target_column: Text,
    },
    /// A column.
    #[non_exhaustive]
    Column {
        /// Its table.
        table: Text,
        /// Its name.
        column: Text,
    },
    /// A whole table.
    #[non_exhaustive]
    Table {
        /// Its id.
        table: Text,
    },
    /// A statement that could not be read, and so has no table.
    #[non_exhaustive]
    File {},
}

impl Finding {
    /// Moves it to a place in a job, or to the job's start.
    fn place_in(&mut self, job: &Job, at: Option<Position>) {
        self.file = job.file.clone();
        self.line = at.map(|at| at.line).or(job.line);
        self.line_column = at.map(|at| at.column);
    }
}

impl About {
    /// The column that is changed.
    pub fn column(&self) -> Option<&Text> {
        match self {
            Self::Edge { target_column: column, .. } | Self::Column { column, .. } => Some(column),
            Self::Table { .. } | Self::File {} => None,
        }
    }

    fn of_table(table: &Text) -> Self {
        Self::Table { table: table.clone() }
    }

    fn of_column(table: &Text, column: &Text) -> Self {
        Self::Column { table: table.clone(), column: column.clone() }
    }

    /// The table that is changed.
    pub fn table(&self) -> Option<&Text> {
        match self {
            Self::Edge { target: table, .. } | Self::Column { table, .. } | Self::Table { table } => Some(table),
            Self::File {} => None,
        }
    }
}

struct Side<'g> {
    lineage: &'g Lineage,
    resolver: Resolver<'g>,
    names: OnceCell<ShortNames>,
}

struct Comparison<'g> {
    old: Side<'g>,
    new: Side<'g>,
    judge: &'g Judge<'g>,
    /// Whether each column that was asked about was used.
    used: RefCell<FxHashMap<(Text, Text), bool>>,
    diff: Diff,
}

/// What changed from `old` to `new`.
pub fn diff(old: &Lineage, new: &Lineage, judge: &Judge) -> Diff {
    let mut comparison = Comparison::of(old, new, judge);
    comparison.diff.review = comparison.review();
    comparison.diff
}

impl<'g> Comparison<'g> {
    fn of(old: &'g Lineage, new: &'g Lineage, judge: &'g Judge) -> Self {
        let mut comparison =
            Self { old: Side::new(old), new: Side::new(new), judge, used: RefCell::default(), diff: Diff::default() };
        comparison.compare_values();
        comparison.compare_columns();
        comparison.compare_rows();
        comparison.excuse_the_unrecorded();
        comparison.compare_arrangements();
        comparison.compare_writes();
        comparison.compare_configs();
        comparison.compare_faults();
        comparison.compare_requirements();
        comparison.diff.findings.sort_by(|a, b| (a.change, &a.about).cmp(&(b.change, &b.about)));
        comparison
    }

    /// The tables that have a finding so far of which `test` holds.
    fn tables_with(&self, test: impl Fn(&Finding) -> bool) -> FxHashSet<Text> {
        self.diff.findings.iter().filter(|finding| test(finding)).filter_map(|it| it.about.table()).cloned().collect()
    }
}

impl<'g> Side<'g> {
    fn new(lineage: &'g Lineage) -> Self {
        Self { lineage, resolver: Resolver::new(lineage), names: OnceCell::new() }
    }

    fn index(&self) -> &Index<'g> {
        &self.resolver.index
    }

    /// Only colline's own graphs have jobs, and with them formulas and clauses.
    fn has_jobs(&self) -> bool {
        !self.lineage.jobs.is_empty()
    }

    /// Whether an earlier release saved it. That one kept no places, no digests and no configuration.
    fn is_from_earlier_release(&self) -> bool {
        let is_bare = |job: &Job| job.reads.is_empty() && job.writes.is_empty() && job.digests.is_none();
        self.has_jobs() && self.lineage.jobs.iter().all(is_bare) && !self.has_configs()
    }

    /// Whether a diagnostic is of the fields of a BI tool's view, as against a query that all of them are read from.
    fn is_in_fields(&self, diagnostic: &Diagnostic) -> bool {
        let Some(job) = faults::job_of(self.lineage, diagnostic) else { return false };
        !job.view && job.outputs.iter().any(|table| self.lineage.node(table).is_some_and(Node::is_inside_tool))
    }

    fn has_configs(&self) -> bool {
        self.lineage.nodes.iter().any(|node| node.config.is_some())
    }

    fn short_name(&self, table: &str) -> String {
        self.names.get_or_init(|| ShortNames::new(self.lineage)).of(table)
    }

    /// The job that writes what a finding is about, and the place where it computes the column.
    fn writer(&self, about: &About) -> Option<(&'g Job, Option<Position>)> {
        let (table, column) = match about {
            About::Edge { target: table, target_column: column, .. } | About::Column { table, column } => {
                (table, column)
            }
            About::Table { .. } | About::File {} => return Some((self.index().main_writer(about.table()?)?, None)),
        };
        let edges = self.index().edges_into(table, column);
        let own_edge = match about {
            About::Edge { source, source_column, .. } => {
                edges.binary_search_by(|edge| (&edge.source, &edge.source_column).cmp(&(source, source_column))).ok()
            }
            _ => None,
        };
        let maker = edges.get(own_edge.unwrap_or(0)).and_then(|edge| {
            self.index().makers(&edge.source, table, &edge.jobs[..edge.jobs.len().min(1)]).first().copied()
        });
        let job = maker.or_else(|| self.index().main_writer(table))?;
        let is_written =
            self.lineage.node(table).is_some_and(|node| !edges.is_empty() || node.column(column).is_some());
        Some((job, if is_written { job.place_of_write(table, column) } else { None }))
    }
}

impl Comparison<'_> {
    /// Adds a finding at the place that writes its table or its column.
    fn add(&mut self, change: Change, is_breaking: bool, about: About) -> &mut Finding {
        let writer = self.new.writer(&about).or_else(|| self.old.writer(&about));
        let node = about.table().and_then(|table| self.new.lineage.node(table).or(self.old.lineage.node(table)));
        let finding = self.diff.findings.push_mut(Finding {
            change,
            severity: if is_breaking { Severity::Breaking } else { Severity::NonBreaking },
            level: match change {
                Change::AddedEdge | Change::AddedColumn => Level::Additive,
                Change::DanglingReference | Change::Invalid | Change::BrokenContract => Level::Build,
                _ => Level::Values,
            },
            is_incidental: false,
            about,
            detail: None,
            old: None,
            new: None,
            named_by: BTreeSet::new(),
            file: None,
            line: None,
            line_column: None,
        });
        if let Some((job, at)) = writer {
            finding.place_in(job, at);
        } else if let Some(file) = node.and_then(|node| node.config.as_ref()?.file.clone()) {
            finding.file = Some(file);
            finding.line = Some(1);
        }
        finding
    }

    /// Whether anything could depend on a column, as things were: it is read, or its table is read outside the graph.
    fn was_used(&self, table: &Text, column: &Text) -> bool {
        *self.used.borrow_mut().entry((table.clone(), column.clone())).or_insert_with(|| {
            let resolver = &self.old.resolver;
            let is_read = |dataset| {
                resolver.is_read(dataset, &Aspect::of_column(column))
                    || !resolver.jobs_mentioning(dataset, column).is_empty()
            };
            self.was_an_end(table)
                || !resolver.unread_readers(table).is_empty()
                || resolver.dataset(table).is_some_and(is_read)
                || (*table == marker::FILE && resolver.files().any(is_read))
                || (!marker::is_real_column(column) && self.was_read(table))
        })
    }

    fn was_an_end(&self, table: &Text) -> bool {
        let lineage = self.old.lineage;
        let is_end =
            |node: &Node| !matches!(node.kind, NodeKind::Source | NodeKind::Transform) || node.platform.is_some();
        lineage.node(table).is_none_or(is_end)
            || lineage.exposures.iter().any(|exposure| exposure.tables.contains(table))
    }

    fn were_rows_used(&self, table: &Text) -> bool {
        self.was_an_end(table) || self.was_read(table)
    }

    fn was_read(&self, table: &Text) -> bool {
        let index = self.old.index();
        !index.readers(table).is_empty()
            || !index.edges_from_table(table).is_empty()
            || !index.row_edges_from_table(table).is_empty()
    }
}

/// Walks two sorted lists together.
fn paired<'i, T, K: Ord>(
    mut old: &'i [T],
    mut new: &'i [T],
    key: impl Fn(&'i T) -> K,
) -> impl Iterator<Item = (Option<&'i T>, Option<&'i T>)> {
    std::iter::from_fn(move || {
        let order = match (old.first(), new.first()) {
            (Some(a), Some(b)) => key(a).cmp(&key(b)),
            (None, None) => return None,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        Some((
            order.is_le().then(|| old.split_off_first()).flatten(),
            order.is_ge().then(|| new.split_off_first()).flatten(),
        ))
    })
}
