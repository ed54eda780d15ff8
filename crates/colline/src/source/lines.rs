//! Between offsets and positions.

use std::ops::Range;

use crate::Position;

/// The lines of a text, however they end.
pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    /// Finds where each line starts.
    pub fn new(text: &'t str) -> Self {
        let mut starts = vec![0];
        for (offset, end) in text.match_indices(['\n', '\r']) {
            if end == "\n" || !text[offset + 1..].starts_with('\n') {
                starts.push(offset + 1);
            }
        }
        Self { text, starts }
    }

    /// The bytes of a line, from 1, without its end. One past the last line is empty, at the end of the text.
    pub fn line(&self, number: u32) -> Range<usize> {
        let start = self.starts.get(number.saturating_sub(1) as usize).copied().unwrap_or(self.text.len());
        start..self.text[start..].find(['\n', '\r']).map_or(self.text.len(), |length| start + length)
    }

    /// A column past the end of its line stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        let line = self.line(position.line);
        let letter = self.text[line.clone()].char_indices().nth(position.column.saturating_sub(1) as usize);
        letter.map_or(line.end, |(offset, _)| line.start + offset)
    }

    /// The line and the column of an offset.
    pub fn position(&self, offset: usize) -> Position {
        let line = self.starts.partition_point(|start| *start <= offset);
        let before = &self.text[self.starts[line - 1]..self.text.floor_char_boundary(offset)];
        Position { line: line as u32, column: before.chars().count() as u32 + 1 }
    }

    /// Those of both ends of a range.
    pub fn positions(&self, bytes: Range<usize>) -> Range<Position> {
        self.position(bytes.start)..self.position(bytes.end)
    }
}
