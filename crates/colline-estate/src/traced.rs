//! Text that knows where each of its parts is in the user's files, however it has been cut and joined.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use colline_sql::{Anchor, Remark, SourceMap, Unit};

use crate::scan::{self, Kind};

/// The longest text that is made from others.
pub(crate) const MAX_MADE_BYTES: usize = 4 << 20;

pub(crate) struct SourceFile {
    /// It is empty for standard input.
    pub name: Text,
    /// Its lines end in `\n`.
    pub text: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
}

#[derive(Clone)]
pub(crate) struct Place {
    pub file: Arc<SourceFile>,
    pub offset: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Traced {
    text: String,
    /// In order. Each lasts until the next.
    runs: Vec<Run>,
    /// In order.
    notes: Vec<Note>,
}

#[derive(Clone)]
struct Run {
    start: usize,
    place: Place,
    /// It is the file's own text, and was not made by the code at its place.
    is_verbatim: bool,
}

/// What could not be worked out at one offset of the text.
#[derive(Clone)]
struct Note {
    at: usize,
    place: Place,
    diagnostic: Arc<Diagnostic>,
    /// It is about a value, which changes no lineage if it stands in a string.
    is_about_value: bool,
}

impl SourceFile {
    pub(crate) fn new(name: &str, text: String) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: Unit::new(None, text).text.into(), line_starts: OnceLock::new() })
    }

    pub(crate) fn at(self: &Arc<Self>, offset: usize) -> Place {
        Place { file: self.clone(), offset }
    }

    pub(crate) fn whole(self: &Arc<Self>) -> Traced {
        Traced::verbatim(self, 0..self.text.len())
    }

    /// The place at a line and a column, each from 1.
    pub(crate) fn at_line(self: &Arc<Self>, line: usize, column: usize) -> Place {
        let start = self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        self.at(start + column.saturating_sub(1))
    }

    fn line_starts(&self) -> &[usize] {
        let find = || [0].into_iter().chain(self.text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        self.line_starts.get_or_init(find)
    }

    fn path(&self) -> Option<Text> {
        if self.name.is_empty() { None } else { Some(self.name.clone()) }
    }
}

impl Place {
    /// The diagnostic, at this place.
    pub(crate) fn report(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let offset = self.file.text.floor_char_boundary(self.offset);
        let starts = self.file.line_starts();
        let line = starts.partition_point(|start| *start <= offset);
        diagnostic.file = self.file.path();
        diagnostic.line = Some(line as u32);
        diagnostic.column = Some(self.file.text[starts[line - 1]..offset].chars().count() as u32 + 1);
        diagnostic
    }

    fn is_in(&self, file: &SourceFile) -> bool {
        self.file.name == file.name
    }
}

/// The text that the parser reads as a name or a constant with no value.
pub(crate) fn placeholder_text(name: &str) -> String {
    format!("${{{}}}", name.replace(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter), "_"))
}

impl Traced {
    pub(crate) fn verbatim(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        let run = Run { start: 0, place: file.at(range.start), is_verbatim: true };
        Self { text: file.text[range].into(), runs: vec![run], notes: Vec::new() }
    }

    /// Text that the code at a place makes.
    pub(crate) fn made(text: impl Into<String>, place: &Place) -> Self {
        let run = Run { start: 0, place: place.clone(), is_verbatim: false };
        Self { text: text.into(), runs: vec![run], notes: Vec::new() }
    }

    /// What stands for a value that is not known, with the diagnostic that says why.
    pub(crate) fn placeholder(name: &str, place: &Place, diagnostic: Diagnostic) -> Self {
        let text = placeholder_text(name);
        let diagnostic = diagnostic.with_reference(text.as_str());
        Self::made(text, place).with_doubt(place, diagnostic)
    }

    /// The text, with a diagnostic that says that its value is not certain.
    pub(crate) fn with_doubt(mut self, place: &Place, diagnostic: Diagnostic) -> Self {
        self.add_note(Note { at: 0, place: place.clone(), diagnostic: diagnostic.into(), is_about_value: true });
        self
    }

    /// Says that the value at an offset is not certain.
    pub(crate) fn doubt_at(&mut self, at: usize, diagnostic: Diagnostic) {
        self.add_note(Note { at, place: self.place_at(at), diagnostic: diagnostic.into(), is_about_value: true });
    }

    /// Adds a diagnostic of the statement that is at an offset.
    pub(crate) fn remark(&mut self, at: usize, place: &Place, diagnostic: Diagnostic) {
        self.add_note(Note { at, place: place.clone(), diagnostic: diagnostic.into(), is_about_value: false });
    }

    fn add_note(&mut self, note: Note) {
        self.notes.insert(self.notes.partition_point(|other| other.at <= note.at), note);
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether no part of it is in doubt.
    pub(crate) fn is_certain(&self) -> bool {
        self.notes.is_empty()
    }

    /// Whether all of it is the user's own text.
    pub(crate) fn is_verbatim(&self) -> bool {
        self.runs.iter().all(|run| run.is_verbatim)
    }

    pub(crate) fn is_made_at(&self, offset: usize) -> bool {
        self.run_at(offset).is_some_and(|run| !run.is_verbatim)
    }

    fn run_at(&self, offset: usize) -> Option<&Run> {
        self.runs[..self.runs.partition_point(|run| run.start <= offset)].last()
    }

    pub(crate) fn place_at(&self, offset: usize) -> Place {
        match self.run_at(offset) {
            Some(run) if run.is_verbatim => run.place.file.at(run.place.offset + offset - run.start),
            Some(run) => run.place.clone(),
            None => SourceFile::new("", String::new()).at(0),
        }
    }

    /// The offset of its first part that comes from at or after a place, or else its end.
    pub(crate) fn offset_nearest(&self, place: &Place) -> usize {
        let is_later = |run: &&Run| run.place.is_in(&place.file) && run.place.offset >= place.offset;
        self.runs.iter().find(is_later).map_or(self.len(), |run| run.start)
    }

    /// Where each of its parts is from.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Place> {
        self.runs.iter().map(|run| &run.place)
    }

    /// The file that has the longest of its parts.
    pub(crate) fn main_file(&self) -> Option<&Arc<SourceFile>> {
        let ends = self.runs.iter().skip(1).map(|run| run.start).chain([self.len()]);
        let longest = self.runs.iter().zip(ends).max_by_key(|(run, end)| (run.is_verbatim, end - run.start));
        longest.map(|(run, _)| &run.place.file)
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.floor_char_boundary(range.end).max(start);
        let mut runs = Vec::new();
        if let Some(run) = self.run_at(start) {
            runs.push(Run { start: 0, place: self.place_at(start), is_verbatim: run.is_verbatim });
        }
        let later = &self.runs[self.runs.partition_point(|run| run.start <= start)..];
        for run in later.iter().take_while(|run| run.start < end) {
            runs.push(Run { start: run.start - start, ..run.clone() });
        }
        let from_start = &self.notes[self.notes.partition_point(|note| note.at < start)..];
        let within = from_start.iter().take_while(|note| note.at < end || end == self.len());
        let notes = within.map(|note| Note { at: note.at - start, ..note.clone() }).collect();
        Self { text: self.text[start..end].into(), runs, notes }
    }

    pub(crate) fn from(&self, start: usize) -> Self {
        self.slice(start..self.len())
    }

    /// A part of this very text, as `str`'s methods give it.
    pub(crate) fn part(&self, part: &str) -> Self {
        let start = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        self.slice(start..start + part.len())
    }

    pub(crate) fn trimmed(&self) -> Self {
        self.part(self.text.trim())
    }

    pub(crate) fn push(&mut self, other: &Self) {
        let shift = self.len();
        self.runs.extend(other.runs.iter().map(|run| Run { start: run.start + shift, ..run.clone() }));
        self.notes.extend(other.notes.iter().map(|note| Note { at: note.at + shift, ..note.clone() }));
        self.text.push_str(&other.text);
    }

    /// Adds text of our own, which is placed where the text so far ends.
    pub(crate) fn push_str(&mut self, text: &str) {
        if self.runs.last().is_some_and(|run| run.is_verbatim) {
            self.runs.push(Run { start: self.len(), place: self.place_at(self.len()), is_verbatim: false });
        }
        self.text.push_str(text);
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.runs.truncate(self.runs.partition_point(|run| run.start <= length));
        for note in self.notes.iter_mut().rev().take_while(|note| note.at > length) {
            note.at = length;
        }
    }

    /// The pattern, with the parts in the places of its `{}`s in turn. Its own text is placed at `place`.
    pub(crate) fn compose(pattern: &str, parts: &[&Self], place: &Place) -> Self {
        let mut composed = Self::default();
        for (position, piece) in pattern.split("{}").enumerate() {
            if !piece.is_empty() {
                composed.push(&Self::made(piece, place));
            }
            if let Some(part) = parts.get(position) {
                composed.push(part);
            }
        }
        composed
    }

    pub(crate) fn join<'t>(parts: impl IntoIterator<Item = &'t Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 {
                joined.push_str(separator);
            }
            joined.push(part);
        }
        joined
    }

    /// There is no result if it would be too long.
    pub(crate) fn replace(&self, old: &str, new: &Self) -> Option<Self> {
        let mut replaced = Self::default();
        let mut copied = 0;
        for (start, _) in self.text.match_indices(old) {
            replaced.push(&self.slice(copied..start));
            replaced.push(new);
            copied = start + old.len();
            if replaced.len() > MAX_MADE_BYTES {
                return None;
            }
        }
        replaced.push(&self.from(copied));
        Some(replaced)
    }

    /// The text with its ASCII letters in another case. The names in its placeholders stay as they are.
    pub(crate) fn with_case(&self, change: fn(&mut str)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.text);
        for (start, _) in self.text.match_indices("${").filter(|(start, _)| self.is_made_at(*start)) {
            let end = self.text[start..].find('}').map_or(start, |length| start + length);
            changed.text.replace_range(start..end, &self.text[start..end]);
        }
        changed
    }

    /// What a quoted literal means. `written` is the text between its quotes, whose escapes give `value`.
    pub(crate) fn unescaped(written: &Self, value: &str) -> Self {
        if written.text == value {
            return written.clone();
        }
        let mut traced = Self::default();
        let (mut read, mut rest) = (0, value);
        while !rest.is_empty() {
            let unread = &written.text[read..];
            let same = unread.bytes().zip(rest.bytes()).take_while(|(a, b)| a == b && *a != b'\\').count();
            let same = rest.floor_char_boundary(same);
            if same > 0 {
                traced.push(&written.slice(read..read + same));
                (read, rest) = (read + same, &rest[same..]);
                continue;
            }
            let (taken, given) = escape_lengths(unread, rest);
            traced.push(&Self::made(&rest[..given], &written.place_at(read)));
            (read, rest) = (written.text.ceil_char_boundary(read + taken), &rest[given..]);
        }
        if traced.runs.is_empty() { Self::made("", &written.place_at(0)) } else { traced }
    }

    /// The unit whose text this is, in `file`. A part from another file is placed with the part before it.
    pub(crate) fn into_unit(self, file: &Arc<SourceFile>) -> Unit {
        let start = self.places().find(|place| place.is_in(file)).map_or(0, |place| place.offset);
        let mut anchors: Vec<Anchor> = Vec::with_capacity(self.runs.len());
        for run in &self.runs {
            anchors.push(match anchors.last() {
                _ if run.place.is_in(file) => {
                    Anchor { in_unit: run.start, in_file: run.place.offset, is_verbatim: run.is_verbatim }
                }
                Some(last) => {
                    Anchor { in_unit: run.start, in_file: offset_in_file(last, run.start), is_verbatim: false }
                }
                None => Anchor { in_unit: run.start, in_file: start, is_verbatim: false },
            });
        }
        let mut remarks = Vec::new();
        for note in self.notes_that_matter() {
            let anchor = anchors[..anchors.partition_point(|anchor| anchor.in_unit <= note.at)].last();
            let nearby = anchor.map_or(start, |anchor| offset_in_file(anchor, note.at));
            let in_file = if note.place.is_in(file) { note.place.offset } else { nearby };
            remarks.push(Remark { in_unit: note.at, in_file, diagnostic: Diagnostic::clone(&note.diagnostic) });
        }
        let source_map = Some(SourceMap { file_text: file.text.clone(), start, anchors });
        Unit { path: file.path(), text: self.text, source_map, remarks, ..Unit::default() }
    }

    /// Its diagnostics, each at its own place.
    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        self.notes.iter().map(|note| note.place.report(Diagnostic::clone(&note.diagnostic))).collect()
    }

    /// Whether a template's unknown part stands where it could be any columns.
    pub(crate) fn may_hide_columns(&self) -> bool {
        let is_unrendered = |note: &&Note| note.diagnostic.code == Some(DiagnosticCode::UnrenderedTemplate);
        self.notes.iter().filter(is_unrendered).any(|note| !note.is_about_value)
    }

    /// All but those about a value that stands in a string or a comment.
    fn notes_that_matter(&self) -> Vec<&Note> {
        if self.notes.is_empty() {
            return Vec::new();
        }
        let names_table = |start: usize| {
            let before = self.text[..start].trim_end().trim_end_matches('(').trim_end();
            before.get(before.len().saturating_sub(10)..).is_some_and(|word| word.eq_ignore_ascii_case("identifier"))
        };
        let is_inert = |token: &scan::Token| {
            token.kind == Kind::Comment || (token.kind == Kind::String && !names_table(token.range.start))
        };
        let inert: Vec<Range<usize>> = scan::all_tokens(&self.text).filter(is_inert).map(|token| token.range).collect();
        let is_in_inert =
            |at: usize| inert.get(inert.partition_point(|range| range.end <= at)).is_some_and(|range| range.start < at);
        self.notes.iter().filter(|note| !(note.is_about_value && is_in_inert(note.at))).collect()
    }
}

fn offset_in_file(anchor: &Anchor, in_unit: usize) -> usize {
    anchor.in_file + if anchor.is_verbatim { in_unit - anchor.in_unit } else { 0 }
}

/// How many bytes the escape at the start of `written` takes, and how many of `value` it gives.
fn escape_lengths(written: &str, value: &str) -> (usize, usize) {
    let first = value.chars().next().unwrap_or_default();
    let taken = match written.as_bytes() {
        [b'\\', b'\n', ..] if first != '\\' => return (2, 0),
        // The second of a doubled brace gives nothing.
        [b'{' | b'}', ..] => return (1, 0),
        [b'\\', b'\\', ..] if !value.starts_with("\\\\") || written.starts_with("\\\\\\") => 2,
        [b'\\', ..] if first == '\\' => 1,
        [b'\\', b'x', ..] => 4,
        [b'\\', b'u', ..] if first.len_utf16() == 2 => 12,
        [b'\\', b'u', ..] => 6,
        [b'\\', b'U', ..] => 10,
        [b'\\', ..] => 2,
        _ => 1,
    };
    (taken, first.len_utf8())
}
