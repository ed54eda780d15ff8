//! Between the library's places, which count characters from 1, and the client's, which count its own units from 0.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use colline::editor::{Editor, Lines, Location};
use colline::{Position, Text};
use gen_lsp_types::{self as lsp, Uri};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Default)]
pub(super) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// A file that the client has open.
pub(super) struct Document {
    /// As the client spells it.
    pub uri: Uri,
    pub text: String,
    pub version: i32,
}

impl Encoding {
    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|encoding| encoding.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    fn width(self, letter: char) -> u32 {
        match self {
            Self::Utf8 => letter.len_utf8() as u32,
            Self::Utf16 => letter.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }

    /// The offset of a client's position. One past the end of its line stands for that end.
    pub(super) fn offset(self, text: &str, position: lsp::Position) -> usize {
        let line = Lines::new(text).line(position.line.saturating_add(1));
        let mut units = 0;
        for (offset, letter) in text[line.clone()].char_indices() {
            if units >= position.character {
                return line.start + offset;
            }
            units += self.width(letter);
        }
        line.end
    }

    pub(super) fn position(self, text: &str, position: lsp::Position) -> Position {
        let unmarked = without_mark(text);
        Lines::new(unmarked).position(self.offset(text, position).saturating_sub(text.len() - unmarked.len()))
    }
}

pub(super) fn without_mark(text: &str) -> &str {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// Converts the places of one answer, and reads each file once for that.
pub(super) struct Places<'p> {
    editor: &'p Editor,
    documents: &'p BTreeMap<PathBuf, Document>,
    encoding: Encoding,
    lines: BTreeMap<Text, Vec<String>>,
}

impl<'p> Places<'p> {
    pub(super) fn new(editor: &'p Editor, documents: &'p BTreeMap<PathBuf, Document>, encoding: Encoding) -> Self {
        Self { editor, documents, encoding, lines: BTreeMap::new() }
    }

    pub(super) fn uri(&self, file: &str) -> Option<Uri> {
        let path = self.editor.project().path(file);
        self.documents.get(&path).map(|open| open.uri.clone()).or_else(|| Uri::from_file_path(&path).ok())
    }

    pub(super) fn location(&mut self, location: &Location) -> Option<lsp::Location> {
        Some(lsp::Location { uri: self.uri(&location.file)?, range: self.range(&location.file, &location.range) })
    }

    pub(super) fn locations(&mut self, locations: &[Location]) -> Vec<lsp::Location> {
        locations.iter().filter_map(|location| self.location(location)).collect()
    }

    pub(super) fn range(&mut self, file: &str, range: &Range<Position>) -> lsp::Range {
        lsp::Range { start: self.position(file, range.start), end: self.position(file, range.end.max(range.start)) }
    }

    /// As `range`, but an empty one takes in the word that it starts, so that there is something to underline.
    pub(super) fn visible_range(&mut self, file: &str, range: &Range<Position>) -> lsp::Range {
        let mut end = range.end;
        if range.is_empty() {
            let rest = without_mark(self.line(file, end.line)).chars().skip(end.column.saturating_sub(1) as usize);
            end.column +=
                rest.take_while(|letter| letter.is_alphanumeric() || "_.".contains(*letter)).count().max(1) as u32;
        }
        self.range(file, &(range.start..end))
    }

    /// The text of a range that is on one line.
    pub(super) fn text(&mut self, Location { file, range }: &Location) -> String {
        let line = without_mark(self.line(file, range.start.line));
        line.chars().take(range.end.column as usize - 1).skip(range.start.column as usize - 1).collect()
    }

    fn position(&mut self, file: &str, position: Position) -> lsp::Position {
        let encoding = self.encoding;
        let line = self.line(file, position.line);
        let before = position.column.saturating_sub(1) as usize + usize::from(line.starts_with(BYTE_ORDER_MARK));
        let character = line.chars().take(before).map(|letter| encoding.width(letter)).sum();
        lsp::Position { line: position.line.saturating_sub(1), character }
    }

    fn line(&mut self, file: &str, number: u32) -> &str {
        let lines = self.lines.entry(file.into()).or_insert_with(|| {
            let open = self.documents.get(&self.editor.project().path(file));
            let text = open.map_or_else(|| self.editor.shown_text(file), |open| open.text.clone());
            text.replace("\r\n", "\n").split(['\n', '\r']).map(Into::into).collect()
        });
        lines.get(number.saturating_sub(1) as usize).map_or("", String::as_str)
    }
}
