//! The findings as a reviewer reads them: one entry for each change that was made, and all that the changes reach.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::renames::Renames;
use super::ways::shown;
use super::{Change, Comparison, Finding, Level, Reason, Side};
use crate::{Exposure, Node, NodeKind, Test, Text, marker};

/// A diff, as a reviewer reads it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// What will fail, then what changes values, then what is only added.
    #[serde(skip)]
    pub entries: Vec<Entry>,
    /// The tables whose values or rows can differ: the changed ones, and then those that they reach, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<ReachedTable>,
    /// The dbt tests on any of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Test>,
    /// The exposures that read any of those tables.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exposures: Vec<Exposure>,
}

impl Review {
    /// The names of the tests, each once.
    pub fn test_names(&self) -> BTreeSet<&str> {
        self.tests.iter().map(|test| test.name.as_str()).collect()
    }

    /// Who answers for the tables and the exposures.
    pub fn owners(&self) -> BTreeSet<&str> {
        let of_exposures = self.exposures.iter().flat_map(|exposure| &exposure.owner);
        of_exposures.chain(self.tables.iter().flat_map(|table| &table.owner)).map(Text::as_str).collect()
    }
}

/// One change that was made, with all the findings that it gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What happened.
    pub kind: EntryKind,
    /// The worst level of its findings.
    pub level: Level,
    /// The table's shortest name, with the column if it is about one.
    pub name: String,
    /// The formula, clause, value or name as it was.
    pub old: Option<String>,
    /// The same, as it is now.
    pub new: Option<String>,
    /// What else there is to say.
    pub detail: Option<String>,
    /// The relative path of the file that has the change.
    pub file: Option<Text>,
    /// The line in that file.
    pub line: Option<u32>,
    /// It only follows from another entry, as when a star passes a new column on.
    pub follows: bool,
    /// The positions of its findings among the diff's.
    pub findings: Vec<usize>,
}

/// The kind of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum EntryKind {
    /// A dangling reference, invalid SQL or a broken contract.
    Fault,
    /// A table or a column is gone.
    Removed,
    /// A table or a column has another name.
    Renamed,
    /// A column has another formula, type or data.
    Changed,
    /// A table has other rows.
    Rows,
    /// A table has another setting.
    Config,
    /// Something changed that could not be analysed in full.
    Unanalysed,
    /// A table or a column is new.
    Added,
}

/// A table whose values or rows can differ.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReachedTable {
    /// The id of its node.
    pub table: Text,
    /// Its shortest name.
    #[serde(skip)]
    pub name: String,
    /// How the change comes to it.
    pub reason: Reason,
    /// The id of the table that the change comes from, unless the change is its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Text>,
    /// Its columns that can differ. There are none if its rows can, since any column then may.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Text>,
    /// Who answers for it, by the `owner` in its dbt `meta`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Text>,
}

/// What some findings are all about.
#[derive(PartialEq, Eq, Hash)]
enum Topic<'f> {
    /// A table that is new, gone or renamed. A renamed one has its old id.
    Table(&'f Text),
    /// A renamed column has its old name.
    Column(&'f Text, &'f Text),
    /// The finding at this position.
    Alone(usize),
}

fn owner(node: &Node) -> Option<Text> {
    let owner = node.meta.get("owner")?;
    Some(owner.as_str().or(owner["name"].as_str()).or(owner["email"].as_str())?.into())
}

impl Side<'_> {
    /// Whether it has the table, and does not only read a table of that name that something else makes.
    fn builds(&self, table: &Text) -> bool {
        self.lineage.node(table).is_some_and(|node| self.declares(node))
    }

    fn has_column(&self, table: &Text, column: &Text) -> bool {
        self.lineage.node(table).is_some_and(|node| node.column(column).is_some())
    }

    fn formula(&self, table: &Text, column: &Text) -> Option<String> {
        let definitions = self.resolver.definitions_of(table, column);
        shown(&definitions.iter().map(|(_, definition)| self.way(definition, None)).collect::<Vec<_>>())
    }

    fn takes_by_star(&self, table: &Text, column: &Text) -> bool {
        let edges = self.index().edges_into(table, column);
        !edges.is_empty() && edges.iter().all(|edge| edge.by_star)
    }

    /// A dbt model's own name is the one that people know it by.
    fn known_name(&self, table: &Text) -> String {
        let model = self.lineage.node(table).and_then(Node::dbt_name);
        model.map_or_else(|| self.short_name(table), Into::into)
    }
}

impl Comparison<'_> {
    pub(super) fn review(&self) -> Review {
        let mut review = Review { entries: self.entries(), ..Review::default() };
        let spread = self.spread(self.diff.findings.iter().filter(|finding| finding.level != Level::Additive));
        let new = self.new.lineage;
        for (table, cause) in &spread.tables {
            let Some(node) = new.node(table).filter(|node| node.id != marker::RESULT) else { continue };
            let names = node.columns.iter().map(|column| &column.name);
            let changed = names.filter(|name| !spread.has_rows(table) && spread.has_column(table, name));
            review.tables.push(ReachedTable {
                table: table.clone(),
                name: self.new.known_name(table),
                reason: cause.reason,
                from: cause.from.as_ref().map(|from| from.table.clone()),
                columns: changed.cloned().collect(),
                owner: owner(node),
            });
        }
        let is_touched = |table: &Text| spread.tables.contains_key(table);
        let is_reached = |test: &&Test| test.is_reached(is_touched, |table, column| spread.has_column(table, column));
        review.tests = new.tests.iter().filter(is_reached).cloned().collect();
        let has_changed = |table: &Text, column: &Text| spread.has_column(table, column);
        let mut exposures: BTreeMap<_, &Exposure> = BTreeMap::new();
        // One that used a field which is now gone no longer lists that field.
        for exposure in self.old.lineage.exposures.iter().filter(|it| it.is_reached(|_| false, has_changed)) {
            let first = new.exposures.partition_point(|other| other.name < exposure.name);
            let namesakes = new.exposures[first..].iter().take_while(|other| other.name == exposure.name);
            for same in namesakes.filter(|other| other.file == exposure.file && other.kind == exposure.kind) {
                exposures.insert((&same.name, &same.kind, &same.file), same);
            }
        }
        for exposure in new.exposures.iter().filter(|it| it.is_reached(is_touched, has_changed)) {
            exposures.insert((&exposure.name, &exposure.kind, &exposure.file), exposure);
        }
        review.exposures = exposures.into_values().cloned().collect();
        review
    }

    fn entries(&self) -> Vec<Entry> {
        let renames = self.renames();
        let old_tables: BTreeMap<&Text, &Text> = renames.tables.iter().map(|(old, new)| (new, old)).collect();
        let old_columns: BTreeMap<(&Text, &Text), &Text> =
            renames.columns.iter().map(|((table, old), (new, _))| ((table, new), old)).collect();
        let mut topics: IndexMap<Topic, Vec<usize>> = IndexMap::new();
        for (position, finding) in self.diff.findings.iter().enumerate() {
            let is_remark = matches!(finding.change, Change::Unanalysed | Change::DanglingReference);
            let topic = match (finding.about.table(), finding.about.column()) {
                (None, _) => Topic::Alone(position),
                _ if is_remark || finding.level == Level::Build => Topic::Alone(position),
                (Some(table), _) if !finding.is_incidental && self.old.builds(table) != self.new.builds(table) => {
                    Topic::Table(old_tables.get(table).unwrap_or(&table))
                }
                (Some(table), Some(column)) => {
                    Topic::Column(table, old_columns.get(&(table, column)).unwrap_or(&column))
                }
                (Some(_), None) => Topic::Alone(position),
            };
            topics.entry(topic).or_default().push(position);
        }
        let mut entries: Vec<Entry> =
            topics.into_iter().map(|(topic, all)| self.entry(&topic, all, &renames)).collect();
        entries.sort_by(|a, b| {
            let rank =
                |entry: &Entry| (entry.level, entry.kind == EntryKind::Unanalysed, entry.kind > EntryKind::Renamed);
            (rank(a), &a.file, a.line, &a.name).cmp(&(rank(b), &b.file, b.line, &b.name))
        });
        entries
    }

    fn entry(&self, topic: &Topic, positions: Vec<usize>, renames: &Renames) -> Entry {
        let findings: Vec<&Finding> = positions.iter().map(|position| &self.diff.findings[*position]).collect();
        // The place of what is there now is better than that of what is gone.
        let placed = findings.iter().find(|it| matches!(it.change, Change::ChangedEdge | Change::AddedColumn));
        let first = placed.unwrap_or(&findings[0]);
        let name = |table: &Text| if self.new.builds(table) { &self.new } else { &self.old }.known_name(table);
        let mut entry = Entry {
            kind: EntryKind::Changed,
            level: findings.iter().map(|finding| finding.level).min().unwrap_or(Level::Additive),
            name: first.about.table().map_or_else(|| first.file.as_deref().unwrap_or("a statement").into(), name),
            old: None,
            new: None,
            detail: None,
            file: first.file.clone(),
            line: first.line,
            follows: findings.iter().all(|finding| finding.is_incidental),
            findings: positions,
        };
        match *topic {
            Topic::Table(table) => {
                entry.name = name(table);
                self.describe_table(&mut entry, table, renames);
            }
            Topic::Column(table, column) => {
                entry.name += &format!(".{column}");
                self.describe_column(&mut entry, table, column, &findings, renames);
            }
            Topic::Alone(_) => self.describe_alone(&mut entry, first, renames),
        }
        entry
    }

    fn describe_table(&self, entry: &mut Entry, table: &Text, renames: &Renames) {
        if let Some(renamed) = renames.tables.get(table) {
            entry.kind = EntryKind::Renamed;
            let name = self.new.known_name(renamed);
            entry.new = Some(if name == entry.name { renamed.to_string() } else { name });
            return;
        }
        let is_added = self.new.builds(table);
        entry.kind = if is_added { EntryKind::Added } else { EntryKind::Removed };
        let side = if is_added { &self.new } else { &self.old };
        if let Some(job) = side.index().main_writer(table) {
            entry.line = job.line;
        }
        entry.detail = side.lineage.node(table).map(|node| {
            let is_model = node.dbt.is_some() && node.kind != NodeKind::Source;
            let noun = if is_model { "model" } else { node.materialized.as_deref().unwrap_or("table") };
            match crate::real_column_count(node) {
                0 => format!("a {noun}"),
                1 => format!("a {noun} of 1 column"),
                count => format!("a {noun} of {count} columns"),
            }
        });
    }

    fn describe_column(
        &self,
        entry: &mut Entry,
        table: &Text,
        column: &Text,
        findings: &[&Finding],
        renames: &Renames,
    ) {
        entry.detail = findings.iter().find_map(|finding| finding.detail.clone());
        if let Some((name, follows)) = renames.columns.get(&(table.clone(), column.clone())) {
            entry.kind = EntryKind::Renamed;
            entry.new = Some(name.to_string());
            entry.follows |= follows;
            return;
        }
        let has = |change| findings.iter().any(|finding| finding.change == change && !finding.is_incidental);
        if has(Change::AddedColumn) || !self.old.has_column(table, column) {
            entry.kind = EntryKind::Added;
            entry.new = self.new.formula(table, column);
            entry.follows |= self.new.takes_by_star(table, column) && self.has_other_source(table, column, true);
        } else if has(Change::RemovedColumn) || !self.new.has_column(table, column) {
            entry.kind = EntryKind::Removed;
            entry.old = self.old.formula(table, column);
            entry.follows |= self.old.takes_by_star(table, column) && self.has_other_source(table, column, false);
        } else if let Some(retyped) = findings.first().filter(|finding| finding.change == Change::ChangedType) {
            entry.detail = Some("type".into());
            entry.old.clone_from(&retyped.old);
            entry.new.clone_from(&retyped.new);
            let copied = self.new.index().edges_into(table, column);
            let is_inherited = |edge: &&crate::Edge| {
                let source = self.new.lineage.node(&edge.source).and_then(|node| node.column(&edge.source_column));
                let was = self.old.lineage.node(&edge.source).and_then(|node| node.column(&edge.source_column));
                edge.is_identity() && source.map(|it| &it.data_type) != was.map(|it| &it.data_type)
            };
            entry.follows |= copied.iter().any(is_inherited);
        } else {
            // Of several writes, a finding has just those that differ.
            let stated =
                findings.iter().find(|finding| finding.change != Change::ChangedType && finding.old != finding.new);
            (entry.old, entry.new) = match stated {
                Some(finding) => (finding.old.clone(), finding.new.clone()),
                None => (self.old.formula(table, column), self.new.formula(table, column)),
            };
            // A name that no longer resolves is reported as a fault, and leaves its column with no source.
            entry.follows |= self.only_follows(renames, table, Some(column)) || self.has_lost_source(findings);
            if entry.old == entry.new {
                (entry.old, entry.new) = (None, None);
            }
        }
    }

    /// Whether a column that a star takes has come to, or gone from, the table that it is taken from.
    fn has_other_source(&self, table: &Text, column: &Text, is_added: bool) -> bool {
        let (having, lacking) = if is_added { (&self.new, &self.old) } else { (&self.old, &self.new) };
        let is_other = |edge: &&crate::Edge| {
            lacking.builds(&edge.source) && !lacking.has_column(&edge.source, &edge.source_column)
        };
        having.index().edges_into(table, column).iter().all(is_other)
    }

    fn has_lost_source(&self, findings: &[&Finding]) -> bool {
        let is_gone = |finding: &&Finding| match &finding.about {
            super::About::Edge { source, source_column, target, .. } if finding.change == Change::RemovedEdge => {
                let has_fault = self.new.index().writers(target).iter().any(|job| {
                    self.new
                        .lineage
                        .diagnostics
                        .iter()
                        .any(|it| it.job.as_ref() == Some(&job.name) && it.category == crate::Category::Unresolved)
                });
                has_fault && !self.new.has_column(source, source_column)
            }
            _ => false,
        };
        findings.iter().all(|finding| finding.change != Change::AddedEdge) && findings.iter().any(is_gone)
    }

    /// Whether it is on the line of a dangling reference, which is then what has changed it.
    fn is_at_fault(&self, finding: &Finding) -> bool {
        let findings = crate::resolve::equal_range(&self.diff.findings, |other| {
            (other.change, &other.about).cmp(&(Change::DanglingReference, &finding.about))
        });
        findings
            .iter()
            .any(|fault| fault.level == Level::Build && (&fault.file, fault.line) == (&finding.file, finding.line))
    }

    fn describe_alone(&self, entry: &mut Entry, finding: &Finding, renames: &Renames) {
        entry.kind = match finding.change {
            _ if finding.level == Level::Build => EntryKind::Fault,
            Change::ChangedRows => EntryKind::Rows,
            Change::ChangedConfig => EntryKind::Config,
            _ => EntryKind::Unanalysed,
        };
        entry.old.clone_from(&finding.old);
        entry.new.clone_from(&finding.new);
        entry.detail.clone_from(&finding.detail);
        entry.follows |= match (entry.kind, finding.about.table()) {
            (EntryKind::Rows, Some(table)) => self.only_follows(renames, table, None) || self.is_at_fault(finding),
            (EntryKind::Unanalysed, _) => finding.level == Level::Additive,
            _ => false,
        };
    }
}
