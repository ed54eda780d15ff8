//! Joins the rows that make one query: the pieces of Redshift's long texts, and BigQuery's scripts and their statements.

use std::io;

use crate::entry::{Entry, Outcome, Part, REDSHIFT_PIECE, unescaped};
use crate::record::hash_of;
use crate::spill::Spill;

/// The rows that wait for the others of their id, which may be anywhere in any log.
#[derive(Default)]
pub(crate) struct Pieces(Spill);

impl Pieces {
    pub(crate) fn hold(&mut self, entry: &Entry) -> io::Result<()> {
        let mut written = Ok(());
        self.0.push(hash_of(&id_of(entry)), |bytes| written = serde_json::to_writer(bytes, entry))?;
        Ok(written?)
    }

    /// Gives `add` each query that succeeded.
    pub(crate) fn join(self, mut add: impl FnMut(&Entry) -> io::Result<()>) -> io::Result<()> {
        self.0.drain(|items| {
            let mut entries: Vec<Entry> = items.map(serde_json::from_slice).collect::<Result<_, _>>()?;
            entries.sort_by(|a, b| (id_of(a), piece_number(a)).cmp(&(id_of(b), piece_number(b))));
            for rows in entries.chunk_by_mut(|a, b| id_of(a) == id_of(b)) {
                let count = join_pieces(rows);
                let has_statements = rows.iter().any(|row| part_of(row) == Some(Part::StatementOfScript));
                for row in &rows[..count] {
                    let is_logged_in_parts = has_statements && part_of(row) == Some(Part::Script);
                    if row.outcome != Outcome::Failed && !is_logged_in_parts {
                        add(row)?;
                    }
                }
            }
            Ok(())
        })
    }
}

fn id_of<'e>(entry: &'e Entry) -> &'e str {
    entry.part.as_ref().map_or("", |(id, _)| id)
}

fn part_of(entry: &Entry) -> Option<Part> {
    entry.part.as_ref().map(|(_, part)| *part)
}

fn piece_number(entry: &Entry) -> Option<u64> {
    if let Some(Part::Piece(number)) = part_of(entry) { Some(number) } else { None }
}

/// Gives the first row the text of the pieces, which come last and in order. Gives how many rows are then queries.
fn join_pieces(rows: &mut [Entry]) -> usize {
    let first_piece = rows.partition_point(|row| piece_number(row).is_none());
    if first_piece == rows.len() {
        for head in rows.iter_mut().filter(|row| part_of(row) == Some(Part::Head)) {
            head.query = unescaped(&head.query, false).into();
        }
        return rows.len();
    }
    let mut text = String::new();
    let mut next = 0;
    let mut has_gap = false;
    for piece in &rows[first_piece..] {
        let number = piece_number(piece).unwrap_or(0);
        if number < next {
            continue;
        }
        has_gap |= number > next;
        next = number.saturating_add(1);
        text.push_str(&piece.query);
        // An export that trims each piece loses the space between two words.
        if (REDSHIFT_PIECE * 3 / 4..REDSHIFT_PIECE).contains(&piece.query.len()) {
            text.push(' ');
        }
    }
    rows[0].query = unescaped(&text, false).into();
    rows[0].is_cut = has_gap;
    1
}
