//! The tables that are a session's own, each with the queries that have made it what it is.
//!
//! Those are its temporary tables, and the stored ones that it makes only to swap them in or to drop them again.

use std::borrow::Cow;
use std::rc::Rc;

use colline_sql::{TableAction, TableStep};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Event;
use super::names::sounds_passing;
use crate::scripts::Scripts;
use crate::shapes::{Shapes, as_logged};

/// How many queries may lead up to one.
const MAX_CHAIN: usize = 1_000;

/// Positions among a session's [`Link`]s, in order.
type Chain = Rc<[usize]>;

#[derive(Default)]
pub(super) struct SessionTables {
    /// The stored tables that it does not leave behind.
    passing: FxHashSet<String>,
    /// A number for each name that has been one of its own.
    numbers: FxHashMap<String, u32>,
    /// Those that exist now, by that number.
    live: FxHashMap<u32, Table>,
    links: Vec<Link>,
}

#[derive(Clone)]
struct Table {
    /// The queries that gave it its columns.
    definition: Chain,
    /// Those, and the ones that gave it its rows.
    contents: Chain,
}

/// A query that has changed one of the session's tables.
struct Link {
    query: u32,
    /// The session's tables that it names, in the order of its steps.
    tables: Vec<u32>,
    /// For each of those that it reads, the queries that had filled it.
    sources: Vec<Vec<u32>>,
    /// The script that ends with it.
    script: usize,
}

impl SessionTables {
    pub(super) fn new(events: &[Event]) -> Self {
        Self { passing: passing_tables(events), ..Self::default() }
    }

    /// Adds the event's query and its script. Gives `false` if too many queries lead up to it.
    pub(super) fn run(&mut self, event: &Event, shapes: &Shapes, scripts: &mut Scripts) -> bool {
        if event.follows_discard {
            self.live.clear();
        }
        let outline = &event.outlined.outline;
        // The position of each step that is on one of the session's tables, with that table's number.
        let mut steps: Vec<(usize, u32)> = Vec::new();
        let mut chain: Vec<usize> = Vec::new();
        for (position, step) in outline.steps.iter().enumerate() {
            let Some(number) = self.table_of(step, event, &steps) else { continue };
            let is_made_here = steps.iter().any(|(_, earlier)| *earlier == number);
            steps.push((position, number));
            let needed = match (self.live.get(&number), step.action) {
                _ if is_made_here => continue,
                (Some(table), TableAction::Empties) => &table.definition,
                (Some(_), action) if replaces(action) || action == TableAction::Drops => continue,
                (Some(table), _) => &table.contents,
                (None, _) => continue,
            };
            chain.extend_from_slice(needed);
        }

        let is_idle = |position: usize| match outline.steps[position].action {
            TableAction::Drops => true,
            TableAction::Empties => steps.iter().all(|(of_session, _)| *of_session != position),
            _ => false,
        };
        let is_worth_linking = if outline.steps.is_empty() {
            outline.calls_routine || outline.has_problems
        } else {
            // The index of a temporary table says nothing of lineage, and often has a made-up name.
            let is_passing_index =
                steps.len() == outline.steps.len() && creates_index(shapes.text(event.outlined.shape));
            !(0..outline.steps.len()).all(is_idle) && !event.outlined.is_of_system && !is_passing_index
        };
        let mut is_within_limit = true;
        if is_worth_linking || outline.defines_routine {
            chain.sort_unstable();
            chain.dedup();
            if chain.len() >= MAX_CHAIN {
                is_within_limit = false;
                chain.truncate(MAX_CHAIN - 1);
            }
            let query = scripts.query(event.record, &event.outlined, &event.holes, &steps, shapes);
            let tables: Vec<u32> = steps.iter().map(|(_, number)| *number).collect();
            let earlier = chain.iter().map(|link| &self.links[*link]);
            earlier.clone().for_each(|link| scripts.note_covered(link.script));
            let script =
                scripts.script(earlier.map(|link| (link.query, &link.tables[..])).chain([(query, &tables[..])]));
            if steps.iter().any(|(position, _)| outline.steps[*position].action != TableAction::Reads) {
                chain.push(self.links.len());
                let read = steps.iter().filter(|(position, _)| outline.steps[*position].action == TableAction::Reads);
                let sources = read.map(|(_, number)| self.queries_behind(*number)).collect();
                self.links.push(Link { query, tables, sources, script });
            }
        }
        for (position, number) in steps {
            self.apply(outline.steps[position].action, number, &chain);
        }
        is_within_limit
    }

    /// The number of the step's table, if that is one of the session's own. `earlier` has the event's steps so far.
    fn table_of(&mut self, step: &TableStep, event: &Event, earlier: &[(usize, u32)]) -> Option<u32> {
        let is_temporary =
            matches!(step.action, TableAction::CreatesTemporary | TableAction::CreatesIfAbsent { is_temporary: true });
        if self.live.is_empty() && earlier.is_empty() && self.passing.is_empty() && !is_temporary {
            return None;
        }
        let stored = name_in(&step.stored_name, event);
        let temporary = step.temporary_name.as_ref().map(|name| name_in(name, event));
        if is_temporary {
            // With no session to follow, a scratch table's name is all that ties it to its readers.
            if event.record.session == 0 && super::names::is_scratch_name(&stored) {
                return None;
            }
            return Some(self.number(temporary.as_ref().unwrap_or(&stored)));
        }
        let exists = |name: &Cow<str>| {
            let number = *self.numbers.get(&**name)?;
            let is_there = self.live.contains_key(&number) || earlier.iter().any(|(_, made)| *made == number);
            if is_there { Some(number) } else { None }
        };
        if replaces(step.action) || matches!(step.action, TableAction::CreatesIfAbsent { .. }) {
            // A temporary table that is renamed stays temporary.
            let steps = &event.outlined.outline.steps;
            let renames_temporary = |(position, number): &(usize, u32)| {
                let renamed = &steps[*position];
                renamed.action == TableAction::Renames
                    && !self.passing.contains(&*name_in(&renamed.stored_name, event))
                    && self.live.contains_key(number)
            };
            if step.action == TableAction::TakesName && earlier.iter().any(renames_temporary) {
                return Some(self.number(temporary.as_ref().unwrap_or(&stored)));
            }
            return if self.passing.contains(&*stored) { Some(self.number(&stored)) } else { None };
        }
        temporary.as_ref().and_then(exists).or_else(|| exists(&stored))
    }

    fn number(&mut self, name: &str) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(name.into()).or_insert(next)
    }

    fn queries_behind(&self, number: u32) -> Vec<u32> {
        let Some(table) = self.live.get(&number) else { return Vec::new() };
        let mut queries: Vec<u32> = table.contents.iter().map(|link| self.links[*link].query).collect();
        queries.sort_unstable();
        queries.dedup();
        queries
    }

    /// `chain` ends with the query that does this.
    fn apply(&mut self, action: TableAction, number: u32, chain: &[usize]) {
        let known = self.live.get(&number);
        let table = match (action, known) {
            (TableAction::Reads, _) | (TableAction::CreatesIfAbsent { .. }, Some(_)) => return,
            (TableAction::Drops | TableAction::Renames, _) => {
                self.live.remove(&number);
                return;
            }
            (TableAction::Writes, Some(table)) if self.adds_nothing(chain, &table.contents) => return,
            (TableAction::Writes | TableAction::Empties, Some(table)) => {
                Table { definition: table.definition.clone(), contents: chain.into() }
            }
            _ => {
                let chain: Chain = chain.into();
                Table { definition: chain.clone(), contents: chain }
            }
        };
        self.live.insert(number, table);
    }

    /// Whether the chain's last query has filled the table before, and no query is new since then, as in a loop.
    fn adds_nothing(&self, chain: &[usize], contents: &[usize]) -> bool {
        // A table with a made-up name is another one each time round, so it is known by what filled it.
        let key = |link: &usize| (self.links[*link].query, &self.links[*link].sources);
        let Some((last, _)) = chain.split_last() else { return true };
        let Some(before) = contents.iter().rposition(|link| key(link) == key(last)) else { return false };
        let known: FxHashSet<u32> = contents[..=before].iter().map(|link| self.links[*link].query).collect();
        chain.iter().all(|link| known.contains(&self.links[*link].query))
    }
}

fn creates_index(shape: &str) -> bool {
    (shape.starts_with("create index ") || shape.starts_with("create unique index ")) && !shape.contains(';')
}

fn replaces(action: TableAction) -> bool {
    matches!(action, TableAction::Creates | TableAction::CreatesTemporary | TableAction::TakesName)
}

fn name_in<'n>(name: &'n str, event: &Event) -> Cow<'n, str> {
    match as_logged(name, &event.holes) {
        Cow::Owned(filled) => filled.to_lowercase().into(),
        same => same,
    }
}

/// The stored tables that a session makes, and whose last use there is to be renamed, swapped out or dropped.
fn passing_tables(events: &[Event]) -> FxHashSet<String> {
    // For each table that is made, whether it is ever renamed or swapped.
    let mut made: FxHashMap<String, bool> = FxHashMap::default();
    let mut passing = FxHashSet::default();
    for event in events {
        let outlined = &event.outlined;
        for (step, has_scratch_name) in outlined.outline.steps.iter().zip(&outlined.has_scratch_name) {
            let action = step.action;
            let makes = matches!(
                action,
                TableAction::Creates | TableAction::TakesName | TableAction::CreatesIfAbsent { is_temporary: false }
            );
            if *has_scratch_name
                || (made.is_empty() && !makes)
                || matches!(action, TableAction::Reads | TableAction::Writes)
            {
                continue;
            }
            let name = name_in(&step.stored_name, event).into_owned();
            if makes {
                passing.remove(&name);
                made.insert(name, action == TableAction::TakesName);
                continue;
            }
            let Some(is_moved) = made.get_mut(&name) else { continue };
            *is_moved |= matches!(action, TableAction::Renames | TableAction::Swaps);
            let is_gone = match action {
                TableAction::Renames => true,
                TableAction::Drops => *is_moved || sounds_passing(&name),
                TableAction::Swaps => sounds_passing(name.rsplit('.').next().unwrap_or_default()),
                _ => false,
            };
            if is_gone {
                passing.insert(name);
            }
        }
    }
    passing
}
