//! Where the columns that have a tag end up, and in what form.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

use super::walk::{By, Spot};
use super::{Direction, Gaps, Via};
use crate::formula::Definitions;
use crate::{Column, Edge, Lineage, Subject, Text};

#[derive(Serialize)]
pub struct Tagged {
    pub tag: String,
    /// The columns that have it.
    pub tagged: Vec<Subject>,
    pub uses: Vec<TagUse>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A column that a tagged one reaches, or a table whose rows one decides.
#[derive(Serialize)]
pub struct TagUse {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(rename = "use")]
    pub exposed: Exposed,
    /// The tagged column.
    pub from: Subject,
}

/// From the form that shows the most. Of several paths, the one that shows the most counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposed {
    Copied,
    Derived,
    Hashed,
    /// It only filters, joins, groups or sorts the table.
    FilterOnly,
}

/// `tag` is a tag, a key of `meta` that is not false, a value there, or `key=value`.
fn has_tag(column: &Column, tag: &str) -> bool {
    let is = |value: &Value, wanted: &str| {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().any(|item| item.as_str().map_or_else(|| item.to_string(), Into::into).eq_ignore_ascii_case(wanted))
    };
    let in_meta = |(key, value): (&Text, &Value)| match tag.split_once('=') {
        Some((wanted_key, wanted)) => key.eq_ignore_ascii_case(wanted_key) && is(value, wanted),
        None => {
            (key.eq_ignore_ascii_case(tag) && !["false", "no", "null", "0", ""].iter().any(|no| is(value, no)))
                || is(value, tag)
        }
    };
    column.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)) || column.meta.iter().any(in_meta)
}

pub fn tagged(lineage: &Lineage, tag: &str, via: Via, depth: Option<u32>) -> Tagged {
    let definitions = Definitions::new(lineage);
    let columns = lineage.nodes.iter().flat_map(|node| node.columns.iter().map(move |column| (node, column)));
    let starts: Vec<Subject> = columns
        .filter(|(_, column)| has_tag(column, tag))
        .map(|(node, column)| Subject::column(&node.id, &column.name))
        .collect();
    let (mut uses, mut passed) = (Vec::new(), BTreeSet::new());
    for from in &starts {
        let start = Spot { table: from.table.clone(), column: from.column.clone(), version: None };
        let mut best: FxHashMap<Spot, Exposed> = FxHashMap::from_iter([(start.clone(), Exposed::Copied)]);
        let (mut pending, mut found) =
            (std::collections::VecDeque::from([(start, Exposed::Copied, 0)]), BTreeMap::new());
        while let Some((spot, so_far, distance)) = pending.pop_front() {
            passed.insert(spot.table.clone());
            for link in definitions.index.links(&spot, Direction::Downstream, via) {
                let exposed = match link.by {
                    By::Edge(edge) if link.to.column.is_some() => so_far.max(form(&definitions, edge)),
                    _ => Exposed::FilterOnly,
                };
                found
                    .entry(link.to.subject())
                    .and_modify(|known: &mut Exposed| *known = exposed.min(*known))
                    .or_insert(exposed);
                if exposed != Exposed::FilterOnly
                    && depth.is_none_or(|most| distance + 1 < most)
                    && best.get(&link.to).is_none_or(|known| exposed < *known)
                {
                    best.insert(link.to.clone(), exposed);
                    pending.push_back((link.to, exposed, distance + 1));
                }
            }
        }
        let with_values: BTreeSet<Text> =
            found.keys().filter(|subject| subject.column.is_some()).map(|subject| subject.table.clone()).collect();
        found.retain(|subject, _| {
            subject != from && (subject.column.is_some() || !with_values.contains(&subject.table))
        });
        uses.extend(found.into_iter().map(|(subject, exposed)| TagUse { subject, exposed, from: from.clone() }));
    }
    uses.sort_by(|a, b| (a.exposed, &a.subject).cmp(&(b.exposed, &b.subject)));
    Tagged { tag: tag.into(), tagged: starts, uses, gaps: definitions.index.gaps(Direction::Downstream, &passed) }
}

fn form(definitions: &Definitions, edge: &Edge) -> Exposed {
    let roles = definitions.roles_of(edge);
    match () {
        () if edge.is_copy() => Exposed::Copied,
        () if roles.hashed && !(roles.clear || roles.counted || roles.conditional || roles.window) => Exposed::Hashed,
        () => Exposed::Derived,
    }
}
