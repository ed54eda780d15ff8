//! A statement's text, and which of its lines each written column depends on.

use std::collections::BTreeSet;
use std::ops::Range;

use colline_graph::{Excerpt, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::parse::without_credentials;
use crate::plan::{ColumnId, Definition, Plan, Write};
use crate::problem::Offset;
use crate::rules::Rules;
use crate::syntax::{self, Reference};

const MAX_BYTES: usize = 200_000;

/// Where the binder met things, which a plan does not say.
#[derive(Default)]
pub(crate) struct Places {
    items: Vec<Item>,
    /// The names that choose rows.
    pub rows: Vec<Offset>,
}

/// An output of a SELECT, or an assignment.
struct Item {
    span: Range<Offset>,
    column: ColumnId,
    name: Text,
    /// Where its list starts.
    list: Offset,
    /// It is a name or a star, and so has the same column as what it copies.
    is_bare: bool,
    reads: Vec<Text>,
}

impl Places {
    pub(crate) fn add(
        &mut self,
        list: Offset,
        span: Range<Offset>,
        expr: &syntax::Expr,
        name: &Text,
        column: ColumnId,
    ) {
        let (mut reads, mut end) = (Vec::new(), span.end);
        expr.for_each_reference(&mut |reference| match reference {
            Reference::Name(path) => {
                reads.extend(path.parts.iter().map(|part| part.text.clone()));
                end = end.max(path.at);
            }
            Reference::Star(_) => reads.push(name.clone()),
            _ => {}
        });
        let is_bare = matches!(expr.as_reference(), Some(Reference::Name(_) | Reference::Star(_)));
        self.items.push(Item { span: span.start..end, column, name: name.clone(), list, is_bare, reads });
    }
}

/// One for each write, in their order.
pub(crate) fn excerpts(
    script: &str,
    span: Range<Offset>,
    plan: &Plan,
    places: &Places,
    rules: &'static Rules,
) -> Vec<Excerpt> {
    let start = script.floor_char_boundary(span.start as usize);
    let indent = script[..start].len() - script[..start].trim_end_matches([' ', '\t']).len();
    let whole = script.get(start - indent..span.end as usize).unwrap_or_default();
    let kept = &whole[..whole.floor_char_boundary(MAX_BYTES)];
    let breaks: Vec<usize> = kept.match_indices('\n').map(|(at, _)| start - indent + at).collect();
    let line = |at: Offset| breaks.partition_point(|own| *own < at as usize) as u32;
    let is_kept = |at: Offset| (start..=start + kept.len()).contains(&(at as usize));
    let mut by_column: FxHashMap<ColumnId, Vec<&Item>> = FxHashMap::default();
    for item in places.items.iter().filter(|item| is_kept(item.span.start)) {
        by_column.entry(item.column).or_default().push(item);
    }
    let rows: BTreeSet<u32> = places.rows.iter().copied().filter(|at| is_kept(*at)).map(line).collect();
    let excerpt = |write: &Write| {
        let lines = |(name, column): &(Text, ColumnId)| {
            let spans = items_of(plan, name, *column, &by_column).into_iter().map(|item| &item.span);
            let lines: BTreeSet<u32> = spans.flat_map(|span| line(span.start)..=line(span.end)).collect();
            (name.clone(), lines.into_iter().collect())
        };
        Excerpt {
            script: None,
            line: 1,
            text: without_credentials(kept, rules),
            omitted: whole[kept.len()..].lines().count(),
            columns: write.columns.iter().map(lines).collect(),
            rows: rows.iter().copied().collect(),
        }
    };
    plan.writes.iter().map(excerpt).collect()
}

fn items_of<'p>(
    plan: &Plan,
    name: &Text,
    root: ColumnId,
    by_column: &FxHashMap<ColumnId, Vec<&'p Item>>,
) -> Vec<&'p Item> {
    // The root and the arms of a set operation are taken by position, whatever their names.
    let (mut by_position, mut seen, mut pending) = (vec![root], FxHashSet::default(), vec![root]);
    let mut candidates: Vec<&Item> = Vec::new();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        candidates.extend(by_column.get(&id).into_iter().flatten());
        match &plan.column(id).definition {
            Definition::Computed { expr, .. } => expr.for_each_column(&mut |input| pending.push(input)),
            Definition::Set(_, inputs) | Definition::Merged(inputs) => {
                by_position.extend(inputs);
                pending.extend(inputs);
            }
            Definition::Guess(_, inputs) => pending.extend(inputs),
            Definition::Copy { via: input, .. } | Definition::Except(input, _) | Definition::Recursive(Some(input)) => {
                pending.push(*input)
            }
            Definition::Stored { .. } | Definition::Recursive(None) | Definition::Unknown => {}
        }
    }
    // In `SELECT a, a + 1 AS b`, b needs a's column but not its line. A copy counts if something else reads its name.
    let (mut bare, mut found): (Vec<&Item>, Vec<&Item>) = candidates.into_iter().partition(|item| item.is_bare);
    let mut wanted: FxHashSet<(Text, Option<Offset>)> = FxHashSet::from_iter([(name.to_lowercase().into(), None)]);
    let mut read = 0;
    loop {
        for item in &found[read..] {
            wanted.extend(item.reads.iter().map(|name| (name.to_lowercase().into(), Some(item.list))));
        }
        read = found.len();
        let mut readers: FxHashMap<&str, Vec<Option<Offset>>> = FxHashMap::default();
        #[allow(clippy::iter_over_hash_type, reason = "the order of readers does not matter")]
        for (name, list) in &wanted {
            readers.entry(name).or_default().push(*list);
        }
        let is_read = |item: &mut &Item| {
            readers
                .get(&*item.name.to_lowercase())
                .is_some_and(|lists| lists.iter().any(|list| *list != Some(item.list)))
        };
        found.extend(bare.extract_if(.., is_read));
        if found.len() == read {
            let lists: FxHashSet<Offset> = found.iter().map(|item| item.list).collect();
            found.extend(bare.extract_if(.., |item| by_position.contains(&item.column) && !lists.contains(&item.list)));
        }
        if found.len() == read {
            return found;
        }
    }
}
