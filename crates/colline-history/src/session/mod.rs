//! Replays one session: what each query's defaults were, and which earlier queries filled the tables that it reads.

mod commands;
pub(crate) mod names;
mod order;
mod tables;

use std::rc::Rc;

use self::commands::Commands;
use self::tables::SessionTables;
use crate::entry::Outcome;
use crate::record::Record;
use crate::scripts::Scripts;
use crate::shapes::{Outlined, Shapes};
use crate::unread::{Cause, Unread};

/// A query that succeeded, with what it does.
struct Event<'r> {
    record: &'r Record,
    outlined: Rc<Outlined>,
    /// What is in the holes of its shape.
    holes: Box<str>,
    /// The session's temporary tables were all dropped just before it.
    follows_discard: bool,
}

/// `records` are in the order of the logs.
pub(crate) fn replay(records: &mut [Record], shapes: &mut Shapes, scripts: &mut Scripts, unread: &mut Unread) {
    let is_shuffled = order::sort(records);
    let mut commands = Commands::default();
    let mut events = Vec::with_capacity(records.len());
    for (position, record) in records.iter().enumerate() {
        if record.outcome == Outcome::Failed || has_failed(record, records.get(position + 1)) {
            continue;
        }
        match commands.run(record, shapes) {
            Some(event) if event.outlined.outline.is_unreadable => {
                unread.note(record.file, record.line, Cause::Syntax, record.count);
            }
            event => events.extend(event),
        }
    }
    order::settle_ties(&mut events, is_shuffled);

    let mut tables = SessionTables::new(&events);
    for event in &events {
        if !tables.run(event, shapes, scripts) {
            unread.note(event.record.file, event.record.line, Cause::LongChain, event.record.count);
        }
    }
}

fn has_failed(record: &Record, next: Option<&Record>) -> bool {
    record.outcome == Outcome::Started
        && next.is_some_and(|next| next.outcome == Outcome::Failed && [0, record.text_hash].contains(&next.text_hash))
}
