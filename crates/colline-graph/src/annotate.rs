//! Types and labels travel along identity edges, any number of hops.

use rustc_hash::FxHashMap;

use crate::numbering::Names;
use crate::{Column, Lineage, marker};

/// What has reached a column so far. It only moves rightwards, so a cycle ends.
#[derive(Clone, Copy, PartialEq)]
enum Reached {
    Nothing,
    /// A value, by its number.
    One(u32),
    Conflict,
}

/// `copies` are the identity edges, as numbers.
pub(crate) fn spread(graph: &mut Lineage, copies: &[[u32; 4]], names: &mut Names) {
    let (mut types, mut labels) = (Vec::new(), Vec::new());
    for column in columns(graph) {
        types.push(column.data_type.as_ref().map(|text| names.number(text)));
        labels.push(column.label.as_ref().map(|text| names.number(text)));
    }
    if types.iter().chain(&labels).all(Option::is_none) {
        return;
    }
    let links = identity_links(graph, copies, names);
    let reached = propagate(&types, &links).into_iter().zip(propagate(&labels, &links));
    for (column, (data_type, label)) in columns(graph).zip(reached) {
        for (field, value) in [(&mut column.data_type, data_type), (&mut column.label, label)] {
            if let Reached::One(number) = value {
                *field = Some(names.name(number).clone());
            }
        }
    }
}

fn columns(graph: &mut Lineage) -> impl Iterator<Item = &mut Column> {
    graph.nodes.iter_mut().flat_map(|node| &mut node.columns)
}

/// Sorted pairs of a column and a copy of it, each numbered by its place among all the graph's columns.
fn identity_links(graph: &Lineage, copies: &[[u32; 4]], names: &mut Names) -> Vec<(usize, usize)> {
    let mut places = FxHashMap::default();
    places.reserve(graph.nodes.iter().map(|node| node.columns.len()).sum());
    for node in &graph.nodes {
        let table = names.number(&node.id);
        node.columns.iter().for_each(|column| _ = places.insert((table, names.number(&column.name)), places.len()));
    }
    let star = names.number(&marker::STAR.into());
    let named = copies.iter().filter(|key| key[1] != star && key[3] != star);
    let mut links: Vec<_> = named.map(|key| (places[&(key[0], key[1])], places[&(key[2], key[3])])).collect();
    links.sort_unstable();
    links
}

fn propagate(own: &[Option<u32>], links: &[(usize, usize)]) -> Vec<Reached> {
    let mut reached: Vec<Reached> = own.iter().map(|value| value.map_or(Reached::Nothing, Reached::One)).collect();
    let mut pending: Vec<usize> = (0..own.len()).filter(|&column| own[column].is_some()).collect();
    while let Some(column) = pending.pop() {
        let first = links.partition_point(|link| link.0 < column);
        for &(_, copy) in links[first..].iter().take_while(|link| link.0 == column) {
            if own[copy].is_some() || reached[copy] == reached[column] || reached[copy] == Reached::Conflict {
                continue;
            }
            reached[copy] = if reached[copy] == Reached::Nothing { reached[column] } else { Reached::Conflict };
            pending.push(copy);
        }
    }
    reached
}
