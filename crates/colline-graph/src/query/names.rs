//! The parts of a table's id, and its shortest name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Lineage, Text};

/// A table's own name, without its schema, its namespace or its script.
pub fn last_part(id: &str) -> &str {
    let (id, marks): (&str, &[u8]) = id.strip_suffix('"').map_or((id, b"./"), |rest| (rest, b"\""));
    let last = &id[id.bytes().rposition(|byte| marks.contains(&byte)).map_or(0, |at| at + 1)..];
    last.bytes().position(|byte| byte == b'@').filter(|at| *at > 0).map_or(last, |at| &last[..at])
}

/// Each part of a node's name, and whether that has it in quotes.
pub fn name_parts(mut name: &str) -> Vec<(&str, bool)> {
    let mut parts = Vec::new();
    loop {
        let quoted = name
            .strip_prefix('"')
            .and_then(|rest| rest.split_once("\".").or_else(|| Some((rest.strip_suffix('"')?, ""))));
        let (part, rest) = quoted.or(name.split_once('.')).unwrap_or((name, ""));
        parts.push((part, quoted.is_some()));
        if rest.is_empty() {
            return parts;
        }
        name = rest;
    }
}

/// Each table's shortest name that no other table of the graph has.
pub struct ShortNames {
    counts: FxHashMap<Text, usize>,
    /// The views inside BI tools keep their whole ids, so that they take no table's short name from it.
    inside_tools: FxHashSet<Text>,
}

const EXTENSIONS: &str =
    "arrow avro bz2 csv dta feather gz h5 ipc json jsonl ndjson orc parquet pkl tsv txt xls xlsx xml zip zst";

fn suffixes(id: &str) -> impl Iterator<Item = &str> {
    let is_outside_quotes = move |at: &usize| id[*at..].matches('"').count().is_multiple_of(2);
    // A file goes by its name, and never by its extension alone.
    let is_file = id.contains('/')
        && id.rsplit_once('.').is_some_and(|(_, last)| EXTENSIONS.split(' ').any(|known| known == last));
    let starts = id.rmatch_indices(if is_file { '/' } else { '.' }).map(|(at, _)| at + 1);
    starts.filter(is_outside_quotes).map(move |at| &id[at..]).chain([id])
}

impl ShortNames {
    pub fn new(lineage: &Lineage) -> Self {
        let mut counts: FxHashMap<Text, usize> = FxHashMap::default();
        let mut inside_tools = FxHashSet::default();
        for node in &lineage.nodes {
            if node.is_inside_tool() {
                inside_tools.insert(node.id.clone());
            } else {
                suffixes(&node.id).for_each(|suffix| *counts.entry(suffix.into()).or_default() += 1);
            }
        }
        Self { counts, inside_tools }
    }

    pub fn of(&self, id: &str) -> String {
        if self.inside_tools.contains(id) {
            return id.into();
        }
        suffixes(id).find(|suffix| self.counts.get(*suffix) == Some(&1) && !suffix.contains('/')).unwrap_or(id).into()
    }
}
