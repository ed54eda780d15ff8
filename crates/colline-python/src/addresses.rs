//! Makes one dataset of the many addresses that differ only in an item's id, such as `/items/1` and `/items/2`.

use std::collections::BTreeMap;

use colline_graph::Identity;

use crate::datasets::{Moves, Side};

const PLACEHOLDER: &str = "{id}";

/// So many addresses that differ only in parts with digits are one dataset.
const MIN_NUMBERED_ITEMS: usize = 5;

/// So many addresses that differ only in their last part are one dataset, whatever those parts are like.
const MIN_NAMED_ITEMS: usize = 50;

/// Adds each address that is merged to `moves`, with the dataset that takes its place.
pub(crate) fn merge_items(side: &mut Side, moves: &mut Moves) {
    merge_alike(side, moves, MIN_NUMBERED_ITEMS, |part, _| {
        part.contains(|letter: char| letter.is_ascii_digit()) && !is_version(part)
    });
    merge_alike(side, moves, MIN_NAMED_ITEMS, |_, is_last| is_last);
}

/// As in `/api/v2`.
fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|number| number.len() < 5 && number.parse::<f32>().is_ok())
}

/// `may_be_id` is given each part of a path, and whether that is its last.
fn merge_alike(side: &mut Side, moves: &mut Moves, least: usize, may_be_id: impl Fn(&str, bool) -> bool) {
    let mut groups: BTreeMap<Identity, Vec<Identity>> = BTreeMap::new();
    for address in side.keys().filter(|dataset| dataset.namespace.starts_with("http")) {
        let last = address.name.trim_end_matches('/').matches('/').count();
        let parts = address.name.split('/').enumerate();
        let shape: Vec<&str> =
            parts.map(|(at, part)| if may_be_id(part, at == last) { PLACEHOLDER } else { part }).collect();
        groups.entry(Identity::new(&address.namespace, shape.join("/"))).or_default().push(address.clone());
    }
    for group in groups.into_values().filter(|group| group.len() >= least) {
        // A part that all of them share is no id.
        let mut parts: Vec<&str> = group[0].name.split('/').collect();
        for address in &group {
            for (shared, part) in parts.iter_mut().zip(address.name.split('/')) {
                if *shared != part {
                    *shared = PLACEHOLDER;
                }
            }
        }
        let facets = group.iter().filter_map(|address| side.remove(address)).last().unwrap_or_default();
        let merged = Identity::new(&group[0].namespace, parts.join("/"));
        moves.extend(group.iter().map(|address| (address.clone(), merged.clone())));
        side.insert(merged, facets);
    }
}
