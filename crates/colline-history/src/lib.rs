//! Query history to units, in memory that follows the number of different queries and not the length of the log.
//!
//! ```text
//! bytes ─ table ─ rows ─ entry ─ entries ─ shapes ─ records ─ spill ─ session ─ scripts ─ units
//! ```
//!
//! Each query is reduced to its shape as it is read, and a small record of it is put aside under its session. Each session
//! is then replayed in order, to find which earlier queries filled the temporary tables that a query reads. A query and
//! those make a script, and each different script is one unit.

mod entry;
mod fields;
mod pieces;
mod record;
mod scripts;
mod session;
mod shapes;
mod spill;
mod table;
mod time;
mod unread;

use std::io::{self, Read};

use colline_graph::{Diagnostic, Text};
use colline_sql::{Settings, Unit};

use self::entry::{Entry, Reading};
use self::fields::System;
use self::pieces::Pieces;
use self::record::Record;
use self::scripts::Scripts;
use self::shapes::Shapes;
use self::spill::Spill;
pub use self::table::{Decode, Layout, START_BYTES};
use self::unread::{Cause, Unread};

/// What of a log may reach the graph, beyond its lineage.
#[derive(Clone, Copy, Default)]
pub struct Keeping {
    /// The literals of one query of each shape.
    pub literals: bool,
    pub users: bool,
}

/// The logs of one analysis, while they are being read.
pub struct History {
    shapes: Shapes,
    scripts: Scripts,
    /// Records, by their sessions.
    sessions: Spill,
    pieces: Pieces,
    unread: Unread,
    files: Vec<Text>,
}

/// What some logs give the linker.
pub struct Folded {
    pub units: Vec<Unit>,
    pub diagnostics: Vec<Diagnostic>,
}

impl History {
    /// `settings` give the dialect and the defaults where a log does not.
    pub fn new(settings: &Settings, keeping: Keeping) -> Self {
        Self {
            shapes: Shapes::new(settings, keeping),
            scripts: Scripts::default(),
            sessions: Spill::default(),
            pieces: Pieces::default(),
            unread: Unread::default(),
            files: Vec::new(),
        }
    }

    /// Reads one log. A session can go on from one log into the next.
    pub fn read(&mut self, name: &str, layout: &Layout, bytes: impl Read, decode: Decode) -> io::Result<()> {
        let file = self.files.len() as u32;
        self.files.push(name.into());
        let mut has_query = false;
        let mut number = 0;
        layout.for_each_row(bytes, decode, &mut |line, row| {
            number += 1;
            let reading = match row {
                Some(row) => {
                    Entry::read(row, layout.system, layout.escapes_text(), entry::Place { file, line, row: number })
                }
                None => Reading::Unread(Cause::Damaged),
            };
            match reading {
                Reading::Entry(entry) => {
                    has_query = true;
                    if entry.part.is_some() { self.pieces.hold(&entry)? } else { self.add(&entry)? }
                }
                Reading::Unread(cause) => self.unread.note(file, line, cause, 1),
                Reading::Nothing => {}
            }
            Ok(())
        })?;
        if layout.system == System::PostgresLog && !has_query {
            self.unread.note(file, 1, Cause::NoStatements, 1);
        }
        Ok(())
    }

    fn add(&mut self, entry: &Entry) -> io::Result<()> {
        let entry::Place { file, line, .. } = entry.place;
        if let Some(cause) = entry.doubt {
            self.unread.note(file, line, cause, entry.count);
        }
        let record = match self.shapes.record(entry) {
            Ok(record) => record,
            Err(cause) => {
                self.unread.note(file, line, cause, entry.count);
                return Ok(());
            }
        };
        match record.session {
            0 => self.replay(&mut [record]),
            session => self.sessions.push(session, |bytes| record.write(bytes)),
        }
    }

    fn replay(&mut self, session: &mut [Record]) -> io::Result<()> {
        session::replay(session, &mut self.shapes, &mut self.scripts, &mut self.unread);
        self.scripts.check_limit(self.shapes.count())
    }

    pub fn finish(mut self) -> io::Result<Folded> {
        std::mem::take(&mut self.pieces).join(|entry| self.add(entry))?;
        for place in &self.shapes.respelled {
            self.unread.note(place.file, place.line, Cause::Spelling, 1);
        }
        std::mem::take(&mut self.sessions).drain(|items| {
            let mut records: Vec<Record> = items.filter_map(Record::read).collect();
            records.sort_unstable_by_key(|record| (record.session, record.file, record.row));
            records.chunk_by_mut(|a, b| a.session == b.session).try_for_each(|session| self.replay(session))
        })?;
        let mut folded = self.scripts.into_units(&self.shapes, &self.files);
        folded.diagnostics.extend(self.unread.into_diagnostics(&self.files));
        Ok(folded)
    }
}
