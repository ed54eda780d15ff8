//! Turns the lineage of SQL that ran into links between datasets.
//!
//! The SQL comes from an event's `sql` facet, or from the tracker of Python jobs. Those differ only in how they tell which
//! dataset a table is, which is what [`DatasetNames`] asks.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::openlineage::{Descriptions, Usage, row_usages, stored_column, usages};
use colline_graph::resolve::Aspect;
use colline_graph::{Certainty, DataFile, Edge, Identity, Lineage, Node, Resolver, Text, marker};

use crate::Link;

/// What a script reads or writes.
#[derive(Clone, Copy)]
pub enum Relation<'g> {
    Table(&'g Node),
    File(&'g DataFile),
}

/// A dataset that a relation is, or may be.
pub struct DatasetMatch<'d> {
    pub dataset: Identity,
    /// Its columns as it spells them, if they are known.
    pub columns: &'d [Text],
    pub certainty: Certainty,
}

/// Tells which datasets a script's relations are. One that is no dataset has no match, and then no links.
pub trait DatasetNames {
    fn read(&self, relation: Relation) -> Vec<DatasetMatch<'_>>;
    fn written(&self, relation: Relation) -> Vec<DatasetMatch<'_>>;
}

/// What becomes of a star that the analysis could not expand.
#[derive(Clone, Copy, PartialEq)]
pub enum Stars {
    /// It stays a link of `*`, which a schema that comes later can expand.
    Kept,
    /// It gives only the links of the columns that are known to pass it, since OpenLineage has no star.
    Dropped,
}

/// The links into each dataset that the script writes. Those of one dataset are sorted, and it may have none.
pub fn observed_links(lineage: &Lineage, names: &dyn DatasetNames, stars: Stars) -> BTreeMap<Identity, Vec<Link>> {
    links_of(&Resolver::new(lineage), names, stars, None)
}

/// As [`observed_links`] with its stars dropped, where each link is described by the whole formula of its column.
pub fn described_links(lineage: &Lineage, names: &dyn DatasetNames) -> BTreeMap<Identity, Vec<Link>> {
    let resolver = Resolver::new(lineage);
    links_of(&resolver, names, Stars::Dropped, Some(Descriptions::composing_all(&resolver)))
}

fn links_of<'r, 'g>(
    resolver: &'r Resolver<'g>,
    names: &'r dyn DatasetNames,
    stars: Stars,
    descriptions: Option<Descriptions<'r, 'g>>,
) -> BTreeMap<Identity, Vec<Link>> {
    let lineage = resolver.lineage();
    let mut linker = Linker { resolver, names, descriptions, links: BTreeMap::new() };
    for edge in lineage.edges() {
        if edge.target_column != marker::DELETION {
            linker.add(&linker.crossing(edge));
            continue;
        }
        // What chooses the rows of a DELETE is a filter, and a row edge may say so already.
        let row_edges = linker.resolver.index.row_edges_from(&edge.source, &edge.source_column);
        if !row_edges.iter().any(|row_edge| row_edge.target == edge.target) {
            let usages = vec![Usage::new("INDIRECT", "FILTER", edge.expression.clone(), false)];
            linker.add(&Crossing { column: None, usages, ..linker.crossing(edge) });
        }
    }
    for edge in lineage.row_edges() {
        linker.add(&Crossing {
            source: End { table: &edge.source, files: &edge.files },
            target: End { table: &edge.target, files: if edge.source == marker::FILE { &[] } else { &edge.files } },
            field: edge.source_column.clone(),
            column: None,
            usages: linker.descriptions.as_ref().map_or_else(|| row_usages(edge), |composed| composed.of_rows(edge)),
            certainty: edge.certainty,
            except: &[],
        });
    }
    for node in lineage.nodes() {
        linker.add_columns_behind_star(node, stars);
    }
    for links in linker.links.values_mut() {
        if stars == Stars::Dropped {
            links.retain(|link| !link.has_star());
        }
        Link::merge_repeats(links);
    }
    linker.links
}

impl DatasetMatch<'_> {
    /// A dataset that the relation certainly is, and whose columns are not known.
    pub fn exact(dataset: Identity) -> Self {
        Self { dataset, columns: &[], certainty: Certainty::Exact }
    }
}

struct Linker<'r, 'g> {
    resolver: &'r Resolver<'g>,
    names: &'r dyn DatasetNames,
    descriptions: Option<Descriptions<'r, 'g>>,
    links: BTreeMap<Identity, Vec<Link>>,
}

/// A link whose ends are still in the script's own names.
struct Crossing<'g> {
    source: End<'g>,
    target: End<'g>,
    field: Text,
    column: Option<Text>,
    usages: Vec<Usage>,
    certainty: Certainty,
    except: &'g [Text],
}

/// A node, and the files that it stands for if it is that of files.
#[derive(Clone, Copy)]
struct End<'g> {
    table: &'g Text,
    files: &'g [DataFile],
}

impl<'g> Linker<'_, 'g> {
    fn crossing(&self, edge: &'g Edge) -> Crossing<'g> {
        Crossing {
            source: End { table: &edge.source, files: &edge.files },
            target: End { table: &edge.target, files: edge.files_written() },
            field: edge.source_column.clone(),
            column: Some(edge.target_column.clone()),
            usages: self
                .descriptions
                .as_ref()
                .map_or_else(|| usages(self.resolver, edge), |composed| composed.of_edge(edge)),
            certainty: edge.certainty,
            except: &edge.except,
        }
    }

    /// All of a script's statements become one job, so its links must say what the resolver could tell from those.
    fn add_columns_behind_star(&mut self, node: &'g Node, stars: Stars) {
        let index = &self.resolver.index;
        if node.id == marker::FILE || index.edges_into(&node.id, marker::STAR).is_empty() {
            return;
        }
        let Some(dataset) = self.resolver.dataset(&node.id) else { return };
        let mut crossings = Vec::new();
        let mut constants = BTreeSet::new();
        for name in node.columns.iter().map(|column| &column.name).filter(|name| **name != marker::STAR) {
            let hops = self.resolver.direct_sources(dataset, &Aspect::of_column(name));
            if hops.is_empty() && *name != marker::DELETION {
                constants.insert(name);
            }
            // A star that is kept carries the column itself, unless a link names that too.
            if stars == Stars::Kept && index.edges_into(&node.id, name).is_empty() {
                continue;
            }
            for hop in hops {
                let Some(write) = hop.flow.and_then(|flow| flow.value_write()) else { continue };
                if let Some(field) = hop.to.aspect.column()
                    && write.target_column == marker::STAR
                {
                    let column = Some(name.clone());
                    crossings.push(Crossing {
                        field,
                        column,
                        certainty: hop.certainty,
                        except: &[],
                        ..self.crossing(write)
                    });
                }
            }
        }
        for crossing in &crossings {
            self.add(crossing);
        }
        for target in self.names.written(Relation::Table(node)) {
            let links = self.links.get_mut(&target.dataset).into_iter().flatten();
            for link in links.filter(|link| link.column.as_deref() == Some(marker::STAR)) {
                link.except.extend(constants.iter().map(|name| (*name).clone()));
            }
        }
    }

    fn add(&mut self, crossing: &Crossing<'g>) {
        let names = self.names;
        let sources: Vec<DatasetMatch> =
            self.relations(crossing.source).into_iter().flat_map(|relation| names.read(relation)).collect();
        for target in self.relations(crossing.target).into_iter().flat_map(|relation| names.written(relation)) {
            let column = crossing.column.as_ref().map(|column| self.spelled(&target, crossing.target, column));
            // A query that is only taken to fill the dataset can have columns that the dataset lacks.
            let is_lacking = |column: &Text| *column != marker::STAR && !target.columns.contains(column);
            let is_guess = target.certainty != Certainty::Exact && !target.columns.is_empty();
            if is_guess && column.as_ref().is_some_and(is_lacking) {
                continue;
            }
            let link = |source: &DatasetMatch| {
                let field = self.spelled(source, crossing.source, &crossing.field);
                Link {
                    certainty: crossing.certainty.max(source.certainty).max(target.certainty),
                    except: crossing.except.to_vec(),
                    ..Link::new(column.clone(), source.dataset.clone(), field, crossing.usages.clone())
                }
            };
            let links: Vec<Link> = sources.iter().map(link).collect();
            self.links.entry(target.dataset).or_default().extend(links);
        }
    }

    fn relations(&self, end: End<'g>) -> Vec<Relation<'g>> {
        if *end.table == marker::FILE {
            return end.files.iter().map(Relation::File).collect();
        }
        self.resolver.lineage().node(end.table).map(Relation::Table).into_iter().collect()
    }

    /// A column as its dataset spells it, or else as its platform would store it.
    fn spelled(&self, found: &DatasetMatch, end: End, column: &Text) -> Text {
        let listed = found.columns.iter().filter(|listed| listed.eq_ignore_ascii_case(column));
        match listed.min_by_key(|listed| *listed != column) {
            Some(listed) => listed.clone(),
            None => stored_column(self.resolver.lineage(), end.table, column).into(),
        }
    }
}
