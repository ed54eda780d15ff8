//! Types and labels travel along identity edges, any number of hops.

use rustc_hash::FxHashMap;

use crate::{Column, Lineage, Text, marker};

/// What has reached a column so far. It only moves rightwards, so a cycle ends.
#[derive(Clone, PartialEq)]
enum Reached {
    Nothing,
    One(Text),
    Conflict,
}

pub(crate) fn spread(graph: &mut Lineage) {
    let fields: [fn(&mut Column) -> &mut Option<Text>; 2] =
        [|column| &mut column.data_type, |column| &mut column.label];
    let mut copies = None;
    for field in fields {
        let own: Vec<Option<Text>> = columns(graph).map(|column| field(column).clone()).collect();
        if own.iter().all(Option::is_none) {
            continue;
        }
        let reached = propagate(&own, copies.get_or_insert_with(|| identity_links(graph)));
        for (column, value) in columns(graph).zip(reached) {
            if let Reached::One(value) = value {
                *field(column) = Some(value);
            }
        }
    }
}

fn columns(graph: &mut Lineage) -> impl Iterator<Item = &mut Column> {
    graph.nodes.iter_mut().flat_map(|node| &mut node.columns)
}

/// Sorted pairs of a column and a copy of it, each numbered by its place among all the graph's columns.
fn identity_links(graph: &Lineage) -> Vec<(usize, usize)> {
    let mut count = 0..;
    let numbers: FxHashMap<&Text, FxHashMap<&Text, usize>> = (graph.nodes.iter())
        .map(|node| (&node.id, node.columns.iter().map(|column| &column.name).zip(&mut count).collect()))
        .collect();
    let mut links = Vec::new();
    for edge in graph.edges.iter().filter(|edge| edge.is_identity()) {
        let (sources, targets) = (&numbers[&edge.source], &numbers[&edge.target]);
        if edge.source_column != marker::STAR && edge.target_column != marker::STAR {
            links.push((sources[&edge.source_column], targets[&edge.target_column]));
        }
    }
    links.sort_unstable();
    links
}

fn propagate(own: &[Option<Text>], links: &[(usize, usize)]) -> Vec<Reached> {
    let mut reached: Vec<Reached> =
        own.iter().map(|value| value.clone().map_or(Reached::Nothing, Reached::One)).collect();
    let mut pending: Vec<usize> = (0..own.len()).filter(|&column| own[column].is_some()).collect();
    while let Some(column) = pending.pop() {
        let first = links.partition_point(|link| link.0 < column);
        for &(_, copy) in links[first..].iter().take_while(|link| link.0 == column) {
            if own[copy].is_some() || reached[copy] == reached[column] || reached[copy] == Reached::Conflict {
                continue;
            }
            reached[copy] = if reached[copy] == Reached::Nothing { reached[column].clone() } else { Reached::Conflict };
            pending.push(copy);
        }
    }
    reached
}
