//! One step along the edges, by version, through stars and through files.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

use super::Index;
use crate::{Certainty, DataFile, Edge, RowEdge, RowKind, Subject, Text, VersionPair, marker};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Upstream,
    Downstream,
}

/// How a path goes. One row edge on it makes it `Rows`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Values,
    Rows,
}

/// A column or, with none, a table's rows. Going down the version is the one written, and going up the one read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub table: Text,
    pub column: Option<Text>,
    pub version: Option<u32>,
}

pub(super) struct Link<'g> {
    pub to: Spot,
    pub by: By<'g>,
    pub certainty: Certainty,
}

#[derive(Clone, Copy)]
pub(super) enum By<'g> {
    Edge(&'g Edge),
    RowEdge(&'g RowEdge),
    /// A job reads one table and writes the other.
    Job,
    /// From a column to its own table's rows.
    Table,
}

/// How a spot was first reached.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub depth: u32,
    pub certainty: Certainty,
}

impl DataFile {
    /// What stands for it where a table's id would.
    pub fn id(&self) -> Text {
        let separator = if self.namespace.contains("://") { "/" } else { ":" };
        format!(
            "{}{separator}{}",
            self.namespace,
            if separator == "/" { self.name.trim_start_matches('/') } else { &self.name }
        )
        .into()
    }
}

fn ends(table: &Text, files: &[DataFile]) -> Vec<Text> {
    if *table == marker::FILE && !files.is_empty() {
        files.iter().map(DataFile::id).collect()
    } else {
        vec![table.clone()]
    }
}

impl Edge {
    /// Its source, or the files that that stands for.
    pub fn source_ids(&self) -> Vec<Text> {
        ends(&self.source, &self.files)
    }

    /// Its target, or the files that that stands for.
    pub fn target_ids(&self) -> Vec<Text> {
        ends(&self.target, if self.source == marker::FILE { &self.target_files } else { &self.files })
    }
}

impl RowEdge {
    /// Its source, or the files that that stands for.
    pub fn source_ids(&self) -> Vec<Text> {
        ends(&self.source, &self.files)
    }

    /// Its target, or the files that that stands for.
    pub fn target_ids(&self) -> Vec<Text> {
        ends(&self.target, if self.source == marker::FILE { &[] } else { &self.files })
    }
}

impl Spot {
    pub(super) fn subject(&self) -> Subject {
        Subject { table: self.table.clone(), column: self.column.clone() }
    }
}

/// Whether an edge of `node` ends at the spot. All files share one node, so there the edge's own ids decide.
fn is_at(spot: &Spot, node: &str, ids: impl FnOnce() -> Vec<Text>) -> bool {
    node != marker::FILE || ids().contains(&spot.table)
}

fn pairs(versions: &[VersionPair]) -> impl Iterator<Item = VersionPair> {
    versions.iter().copied().chain(versions.is_empty().then(VersionPair::default))
}

impl<'g> Index<'g> {
    /// A column, or all of a table's columns and its rows.
    pub(super) fn starts(&self, subject: &Subject) -> Vec<Spot> {
        let listed = self
            .lineage
            .node(&subject.table)
            .into_iter()
            .flat_map(|node| &node.columns)
            .map(|column| Some(column.name.clone()));
        let columns: Vec<Option<Text>> =
            if subject.column.is_some() { vec![subject.column.clone()] } else { listed.chain([None]).collect() };
        columns.into_iter().map(|column| Spot { table: subject.table.clone(), column, version: None }).collect()
    }

    /// Breadth first, so that each depth is the least.
    pub(super) fn walk(
        &self,
        starts: Vec<Spot>,
        direction: Direction,
        via: Via,
        most: Option<u32>,
    ) -> IndexMap<Spot, Arrival, FxBuildHasher> {
        let mut reached: IndexMap<Spot, Arrival, FxBuildHasher> =
            starts.into_iter().map(|spot| (spot, Arrival { depth: 0, certainty: Certainty::Exact })).collect();
        let mut pending: VecDeque<usize> = (0..reached.len()).collect();
        while let Some((spot, from)) = pending
            .pop_front()
            .and_then(|position| reached.get_index(position))
            .map(|(spot, from)| (spot.clone(), *from))
        {
            for link in self.links(&spot, direction, via) {
                let is_free = matches!(link.by, By::Table);
                let arrival =
                    Arrival { depth: from.depth + u32::from(!is_free), certainty: from.certainty.max(link.certainty) };
                if most.is_some_and(|most| arrival.depth > most) {
                    continue;
                }
                let entry = reached.entry(link.to);
                let (position, is_new) = (entry.index(), matches!(entry, indexmap::map::Entry::Vacant(_)));
                let known = entry.or_insert(arrival);
                let is_better = arrival.certainty < known.certainty || arrival.depth < known.depth;
                *known = Arrival {
                    depth: known.depth.min(arrival.depth),
                    certainty: known.certainty.min(arrival.certainty),
                };
                match (is_new || is_better, is_free) {
                    (true, true) => pending.push_front(position),
                    (true, false) => pending.push_back(position),
                    (false, _) => {}
                }
            }
        }
        reached
    }

    pub(super) fn links(&self, spot: &Spot, direction: Direction, via: Via) -> Vec<Link<'g>> {
        let mut links = Vec::new();
        match (direction, &spot.column) {
            (Direction::Downstream, Some(column)) => self.values_down(spot, column, via, &mut links),
            (Direction::Upstream, Some(column)) => {
                self.values_up(spot, column, &mut links);
                links.extend((via == Via::Rows).then(|| Link {
                    to: Spot { column: None, ..spot.clone() },
                    by: By::Table,
                    certainty: Certainty::Exact,
                }));
            }
            (Direction::Downstream, None) if via == Via::Rows => self.rows_down(spot, &mut links),
            (Direction::Upstream, None) if via == Via::Rows => self.rows_up(spot, &mut links),
            (_, None) => {}
        }
        links
    }

    /// A file is no node of its own. Its edges are those of the node that stands for all files.
    fn node_of<'t>(&self, table: &'t Text) -> &'t str {
        if self.lineage.node_index(table).is_some() { table } else { marker::FILE }
    }

    /// Whether the table has this column only behind its star, as far as its writers show.
    fn is_behind_star(&self, table: &str, column: &str) -> bool {
        self.edges_into(table, column).is_empty()
    }

    fn go_down(
        &self,
        spot: &Spot,
        versions: &[VersionPair],
        targets: Vec<Text>,
        link: Link<'g>,
        links: &mut Vec<Link<'g>>,
    ) {
        for pair in pairs(versions).filter(|pair| self.version_sees(&spot.table, pair.source, spot.version)) {
            links.extend(targets.iter().map(|table| Link {
                to: Spot { table: table.clone(), column: link.to.column.clone(), version: pair.target },
                ..link
            }));
        }
    }

    fn go_up(
        &self,
        spot: &Spot,
        versions: &[VersionPair],
        sources: Vec<Text>,
        link: Link<'g>,
        links: &mut Vec<Link<'g>>,
    ) {
        for pair in pairs(versions).filter(|pair| self.version_sees(&spot.table, spot.version, pair.target)) {
            links.extend(sources.iter().map(|table| Link {
                to: Spot { table: table.clone(), column: link.to.column.clone(), version: pair.source },
                ..link
            }));
        }
    }

    fn values_down(&self, spot: &Spot, column: &Text, via: Via, links: &mut Vec<Link<'g>>) {
        let (node, is_star) = (self.node_of(&spot.table), *column == marker::STAR);
        // What reaches a star may be any column that is read by name and that nothing is known to write.
        let is_read =
            |name: &Text| name == column || *name == marker::STAR || (is_star && self.is_behind_star(node, name));
        let edges = if is_star {
            [self.edges_from_table(node), &[]]
        } else {
            [self.edges_from(node, column), self.edges_from(node, marker::STAR)]
        };
        for edge in edges
            .into_iter()
            .flatten()
            .filter(|edge| is_read(&edge.source_column) && is_at(spot, node, || edge.source_ids()))
        {
            let is_forwarded = edge.source_column != *column
                && edge.source_column == marker::STAR
                && edge.target_column == marker::STAR;
            if is_forwarded && (edge.except.contains(column) || !self.is_behind_star(&edge.target, column)) {
                continue;
            }
            let reached =
                Some(if is_forwarded { column } else { &edge.target_column }).filter(|name| **name != marker::DELETION);
            let certainty =
                if edge.source_column == *column { edge.certainty } else { edge.certainty.max(Certainty::Inferred) };
            if reached.is_some() || via == Via::Rows {
                let link =
                    Link { to: Spot { column: reached.cloned(), ..spot.clone() }, by: By::Edge(edge), certainty };
                self.go_down(spot, &edge.versions, edge.target_ids(), link, links);
            }
        }
        for edge in self
            .row_edges_from_table(node)
            .iter()
            .filter(|edge| via == Via::Rows && is_read(&edge.source_column) && is_at(spot, node, || edge.source_ids()))
        {
            let link =
                Link { to: Spot { column: None, ..spot.clone() }, by: By::RowEdge(edge), certainty: edge.certainty };
            if self.decides_rows(edge) {
                self.go_down(spot, &edge.versions, edge.target_ids(), link, links);
            } else {
                // A table's order does not carry over to its readers, so the path ends there.
                links.extend(
                    edge.target_ids()
                        .into_iter()
                        .map(|table| Link { to: Spot { table, column: None, version: Some(UNREAD) }, ..link }),
                );
            }
        }
    }

    fn decides_rows(&self, edge: &RowEdge) -> bool {
        let limits = |job: &&crate::Job| job.clauses.iter().any(|clause| clause.kind == crate::ClauseKind::Limit);
        edge.kinds != [RowKind::Sort]
            || self.writers(&edge.target).is_empty()
            || self.writers(&edge.target).iter().any(limits)
    }

    fn rows_down(&self, spot: &Spot, links: &mut Vec<Link<'g>>) {
        if spot.version == Some(UNREAD) {
            return;
        }
        let (node, link) = (self.node_of(&spot.table), |certainty| Link { to: spot.clone(), by: By::Job, certainty });
        let mut linked: rustc_hash::FxHashSet<(&Text, &[VersionPair])> = Default::default();
        for edge in self.edges_from_table(node).iter().filter(|edge| is_at(spot, node, || edge.source_ids())) {
            if linked.insert((&edge.target, &edge.versions)) || edge.target == marker::FILE {
                self.go_down(spot, &edge.versions, edge.target_ids(), link(Certainty::Exact), links);
            }
        }
        for edge in self.row_edges_from_table(node).iter().filter(|edge| is_at(spot, node, || edge.source_ids())) {
            linked.insert((&edge.target, &edge.versions));
            self.go_down(spot, &edge.versions, edge.target_ids(), link(Certainty::Exact), links);
        }
        // `COUNT(*)` reads a table with no edge, and so does a model that could not be analysed.
        let outputs = self.readers(&spot.table).iter().flat_map(|job| &job.outputs);
        let unlinked = outputs.filter(|output| !linked.iter().any(|(target, _)| target == output));
        self.go_down(spot, &[], unlinked.cloned().collect(), link(Certainty::Exact), links);
    }

    fn values_up(&self, spot: &Spot, column: &Text, links: &mut Vec<Link<'g>>) {
        let node = self.node_of(&spot.table);
        let is_here = |edge: &&&Edge| is_at(spot, node, || edge.target_ids());
        let named: Vec<&&Edge> = self.edges_into(node, column).iter().filter(is_here).collect();
        let is_named_by = |star: &Edge| {
            named.iter().any(|edge| edge.jobs.is_empty() || edge.jobs.iter().any(|job| star.jobs.contains(job)))
        };
        let is_constant = |star: &Edge| {
            let mut formulas = self.makers(&star.source, node, &star.jobs).into_iter().flat_map(|job| &job.formulas);
            formulas.any(|formula| formula.column == *column && formula.table.as_deref() == Some(node))
        };
        let stars = self.edges_into(node, marker::STAR).iter().filter(is_here);
        let stars = stars.filter(|star| {
            *column != marker::STAR && !star.except.contains(column) && !is_named_by(star) && !is_constant(star)
        });
        for edge in named.iter().copied().chain(stars) {
            let is_forwarded = edge.target_column != *column;
            let reached = if is_forwarded && edge.source_column == marker::STAR { column } else { &edge.source_column };
            let certainty = if is_forwarded { edge.certainty.max(Certainty::Inferred) } else { edge.certainty };
            let link =
                Link { to: Spot { column: Some(reached.clone()), ..spot.clone() }, by: By::Edge(edge), certainty };
            self.go_up(spot, &edge.versions, edge.source_ids(), link, links);
        }
    }

    fn rows_up(&self, spot: &Spot, links: &mut Vec<Link<'g>>) {
        let node = self.node_of(&spot.table);
        let mut linked: rustc_hash::FxHashSet<(&Text, &[VersionPair])> = Default::default();
        for edge in self.row_edges_into(node).iter().filter(|edge| is_at(spot, node, || edge.target_ids())) {
            linked.insert((&edge.source, &edge.versions));
            let to = Spot { column: Some(edge.source_column.clone()), ..spot.clone() };
            self.go_up(
                spot,
                &edge.versions,
                edge.source_ids(),
                Link { to, by: By::RowEdge(edge), certainty: edge.certainty },
                links,
            );
        }
        let link = || Link { to: spot.clone(), by: By::Job, certainty: Certainty::Exact };
        for edge in self.edges_into_table(node).iter().filter(|edge| is_at(spot, node, || edge.target_ids())) {
            if linked.insert((&edge.source, &edge.versions)) || edge.source == marker::FILE {
                self.go_up(spot, &edge.versions, edge.source_ids(), link(), links);
            }
        }
        let inputs = self
            .writers(&spot.table)
            .iter()
            .filter(|job| self.sees_job(&spot.table, spot.version, job))
            .flat_map(|job| &job.inputs);
        let unlinked =
            inputs.filter(|input| **input != spot.table && !linked.iter().any(|(source, _)| source == input));
        self.go_up(spot, &[], unlinked.cloned().collect(), link(), links);
    }
}

/// A version that nothing reads.
const UNREAD: u32 = u32::MAX;
