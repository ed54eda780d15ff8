//! The way from an offset in a unit's SQL to a line and a column in the user's own file.

use std::sync::{Arc, OnceLock};

use colline_graph::Position;

/// Where each part of a unit's text came from, when that text was made from a file by a template or the like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceMap {
    /// The whole of the user's file.
    pub file_text: Arc<str>,
    /// The offset in the file at which the unit's source starts. Text before the first anchor is placed there.
    pub start: usize,
    /// In the order of the unit's text.
    pub anchors: Vec<Anchor>,
}

/// The start of a run of a unit's text, which lasts until the next anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    pub in_unit: usize,
    pub in_file: usize,
    /// The run is copied from the file. Any other run is placed as a whole at the code that made it.
    pub is_verbatim: bool,
}

impl SourceMap {
    /// The offset in the file of an offset in the unit, and whether the text there is the file's own.
    pub(super) fn file_offset(&self, offset: usize) -> (usize, bool) {
        let passed = self.anchors.partition_point(|anchor| anchor.in_unit <= offset);
        match self.anchors[..passed].last() {
            Some(anchor) if anchor.is_verbatim => (anchor.in_file + offset - anchor.in_unit, true),
            Some(anchor) => (anchor.in_file, false),
            None => (self.start, false),
        }
    }
}

/// The index of one file's lines, which its units share. A file can hold a thousand views.
#[derive(Clone, Default)]
pub struct FileLines(Arc<OnceLock<Arc<LineIndex>>>);

impl FileLines {
    /// The line and the column of an offset. `text` must be the same at each call.
    pub fn position(&self, text: &str, offset: usize) -> Position {
        self.index(text).position(text, offset)
    }

    pub(super) fn index(&self, text: &str) -> &Arc<LineIndex> {
        self.0.get_or_init(|| Arc::new(LineIndex::new(text)))
    }
}

/// It only follows from a text, which is compared by itself.
impl PartialEq for FileLines {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for FileLines {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("FileLines")
    }
}

/// How many bytes are counted at most to find a column.
const BLOCK_BYTES: usize = 64;

/// Finds a position in a text, at a cost that does not grow with the length of its line.
#[derive(Default)]
pub(super) struct LineIndex {
    /// The offset of each line but the first.
    line_starts: Vec<u32>,
    /// How many characters start before each block of bytes. It is empty for ASCII text.
    characters_before_block: Vec<u32>,
}

impl LineIndex {
    pub(super) fn new(text: &str) -> Self {
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline as u32 + 1).collect();
        let mut characters_before_block = Vec::new();
        if !text.is_ascii() {
            let mut count = 0;
            characters_before_block.push(count);
            for block in text.as_bytes().chunks(BLOCK_BYTES) {
                count += characters_in(block);
                characters_before_block.push(count);
            }
        }
        Self { line_starts, characters_before_block }
    }

    /// `text` must be the text that was indexed.
    pub(super) fn position(&self, text: &str, offset: usize) -> Position {
        let offset = text.floor_char_boundary(offset);
        let lines_before = self.line_starts.partition_point(|start| *start as usize <= offset);
        let line_start = self.line_starts[..lines_before].last().map_or(0, |start| *start as usize);
        let column = self.characters_before(text, offset) - self.characters_before(text, line_start) + 1;
        Position { line: lines_before as u32 + 1, column }
    }

    fn characters_before(&self, text: &str, offset: usize) -> u32 {
        let block = offset / BLOCK_BYTES;
        match self.characters_before_block.get(block) {
            Some(before) => before + characters_in(&text.as_bytes()[block * BLOCK_BYTES..offset]),
            None => offset as u32,
        }
    }
}

/// How many characters start in these bytes of UTF-8.
fn characters_in(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|byte| **byte & 0b1100_0000 != 0b1000_0000).count() as u32
}
