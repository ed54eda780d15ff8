//! What a session remembers beside its tables: its defaults, and its prepared statements.

use rustc_hash::FxHashMap;

use super::Event;
use crate::record::Record;
use crate::shapes::{Shapes, as_logged};

#[derive(Default)]
pub(super) struct Commands {
    /// The defaults that the rows gave when the session last chose its own, and those that it chose.
    chosen: Option<(u32, u32)>,
    /// The shape of each by its name, and what is in the holes of that.
    prepared: FxHashMap<String, (u32, Box<str>)>,
    has_discarded: bool,
}

impl Commands {
    /// Gives the query that the record runs, if it runs one.
    pub(super) fn run<'r>(&mut self, record: &'r Record, shapes: &mut Shapes) -> Option<Event<'r>> {
        let (mut shape, mut holes) = self.query_of(record, shapes)?;
        let defaults = match self.chosen {
            Some((of_rows, chosen)) if of_rows == record.defaults && !record.has_schema => chosen,
            _ => record.defaults,
        };
        let mut outlined = shapes.outlined(shape, defaults);
        if outlined.outline.defaults_after.is_some() && !holes.is_empty() {
            // A hole must not outlast its query, as a part of a schema's name.
            let text = as_logged(shapes.text(shape), &std::mem::take(&mut holes)).into_owned();
            shape = shapes.shape_of(&text);
            outlined = shapes.outlined(shape, defaults);
        }
        if let Some(after) = &outlined.outline.defaults_after {
            self.chosen = Some((record.defaults, shapes.number_of_defaults(after)));
        }
        Some(Event { record, outlined, holes, follows_discard: std::mem::take(&mut self.has_discarded) })
    }

    /// The shape and the holes of the query that a command stands for.
    fn query_of(&mut self, record: &Record, shapes: &mut Shapes) -> Option<(u32, Box<str>)> {
        let text = shapes.text(record.shape);
        let (verb, rest) = text.split_once(' ').unwrap_or((text, ""));
        let name = || as_logged(rest.split([' ', '(']).next().unwrap_or_default(), &record.holes).into_owned();
        let is_one_statement = || !rest.contains(';');
        match verb {
            "prepare"
                if is_one_statement()
                    && let Some((_, query)) = rest.split_once(" as ") =>
            {
                let (name, query) = (name(), query.to_owned());
                let prepared = (shapes.shape_of(&query), record.holes.clone());
                // With no session, as in pg_stat_statements, the row counts the runs of what it prepares.
                if record.session == 0 {
                    return Some(prepared);
                }
                self.prepared.insert(name, prepared);
                return None;
            }
            "execute"
                if is_one_statement()
                    && let Some(prepared) = self.prepared.get(&name()) =>
            {
                return Some(prepared.clone());
            }
            "declare"
                if is_one_statement()
                    && let Some((_, query)) = rest.split_once(" cursor ").and_then(|(_, it)| it.split_once("for ")) =>
            {
                let query = query.to_owned();
                return Some((shapes.shape_of(&query), record.holes.clone()));
            }
            "fetch" | "move" | "close" | "deallocate" if is_one_statement() => return None,
            "discard" | "reset" if is_one_statement() => {
                self.has_discarded |= verb == "discard" && matches!(rest, "all" | "temp" | "temporary");
                if matches!(rest, "all" | "search_path") {
                    self.chosen = None;
                }
                return None;
            }
            _ => {}
        }
        Some((record.shape, record.holes.clone()))
    }
}
