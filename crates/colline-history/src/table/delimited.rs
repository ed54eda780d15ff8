//! CSV, as a client, a server or a spreadsheet saves it.

use std::io::{self, BufRead, BufReader, Read};

use csv::{ByteRecord, ReaderBuilder};

use super::{Decode, Form, Layout, Visit};
use crate::fields::{Column, Field, Row, System};

/// How many rows of titles and notes may come before the header.
const MAX_ROWS_BEFORE_HEADER: usize = 50;

/// PostgreSQL's csvlog has no header. These are its first columns, less those that we do not read.
const CSVLOG: [&str; 20] = [
    "log_time",
    "user_name",
    "database_name",
    "",
    "",
    "session_id",
    "session_line_num",
    "command_tag",
    "",
    "",
    "",
    "error_severity",
    "",
    "message",
    "",
    "",
    "",
    "",
    "",
    "statement",
];

/// A line that is put after the file. If it ends up inside a cell, that cell's quote never closed.
const END_MARK: &[u8] = b"\n\x1a\n";

pub(super) struct Header {
    pub separator: u8,
    columns: Vec<Column>,
    /// How many rows there are before the first one of data.
    rows_to_skip: usize,
    /// A row may have more cells than there are `columns`.
    is_open: bool,
}

fn reader<R: Read>(separator: u8, bytes: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(bytes)
}

/// The separator is whichever gives a header.
pub(super) fn layout(start: &str) -> Option<Layout> {
    let mut of_one_column = None;
    for separator in *b",;\t|" {
        let rows = reader(separator, start.as_bytes()).into_records().map_while(Result::ok);
        let mut is_first = true;
        for (number, row) in rows.take(MAX_ROWS_BEFORE_HEADER).enumerate() {
            // A script can have a line such as `query, user` among the columns that it selects.
            if row.get(0).is_some_and(starts_statement) {
                break;
            }
            let is_csvlog = row.len() > CSVLOG.len() && is_session_of_postgres(&row[5]);
            let names: Vec<&str> = if is_csvlog { CSVLOG.into() } else { row.iter().collect() };
            let columns: Vec<Column> = names.iter().copied().map(Column::named).collect();
            let is_on_top = std::mem::take(&mut is_first);
            let Some(system) = System::of(&columns) else { continue };
            let read_count = columns.iter().filter(|column| column.is_read()).count();
            let rows_to_skip = if is_csvlog { 0 } else { number + 1 };
            let header = Header { separator, columns, rows_to_skip, is_open: is_csvlog };
            let layout = Layout { system, form: Form::Delimited(header) };
            if read_count > 1 {
                return Some(layout);
            }
            if is_on_top && of_one_column.is_none() {
                of_one_column = Some(layout);
            }
        }
    }
    of_one_column
}

fn starts_statement(cell: &str) -> bool {
    let word = cell.split_whitespace().next().unwrap_or_default();
    ["select", "with", "create", "insert", "update", "merge"].iter().any(|verb| word.eq_ignore_ascii_case(verb))
}

/// Two hexadecimal numbers with a dot between them.
fn is_session_of_postgres(cell: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    cell.split_once('.').is_some_and(|(time, process)| time.len() == 8 && is_number(time) && is_number(process))
}

pub(super) fn for_each_row(header: &Header, bytes: impl Read, decode: Decode, visit: &mut Visit) -> io::Result<()> {
    let lines = WithLineFeeds { bytes: BufReader::with_capacity(1 << 16, bytes), follows_return: false };
    let mut reader = reader(header.separator, lines.chain(END_MARK));
    let read: Vec<(usize, &Column)> = header.columns.iter().enumerate().filter(|(_, it)| it.is_read()).collect();
    // A row may leave out its last cells if they are empty, but one that lacks its query was cut short.
    let is_needed = |column: &Column| column.is(Field::Query) || column.is(Field::Piece) || column.is(Field::Message);
    let shortest = header.columns.iter().position(is_needed).map_or(1, |position| position + 1);
    let mut record = ByteRecord::new();
    let mut row = Row::default();
    let mut rows_to_skip = header.rows_to_skip;
    while reader.read_byte_record(&mut record)? {
        if rows_to_skip > 0 {
            rows_to_skip -= 1;
            continue;
        }
        if is_note(&record) || repeats_header(&record, &read) {
            continue;
        }
        // The reader has passed the row and its line break, and any blank lines before it.
        let breaks = memchr::memchr_iter(b'\n', record.as_slice()).count() as u64;
        let line = u32::try_from(reader.position().line().saturating_sub(breaks + 1)).unwrap_or(u32::MAX).max(1);
        let is_too_long = !header.is_open && record.iter().skip(header.columns.len()).any(|cell| !cell.is_empty());
        if record.len() < shortest || is_too_long || record.as_slice().ends_with(END_MARK) {
            visit(line, None)?;
            continue;
        }
        row.clear();
        for (position, column) in &read {
            let cell = record.get(*position).unwrap_or_default();
            match std::str::from_utf8(cell) {
                Ok(text) => row.set(column, text),
                Err(_) => row.set(column, &decode(cell.to_vec())),
            }
        }
        visit(line, Some(&row))?;
    }
    Ok(())
}

/// A blank row, a rule under the header, a comment, or a footer such as `(12 rows)`.
fn is_note(record: &ByteRecord) -> bool {
    let text = record.as_slice().trim_ascii();
    let is_one_cell = record.iter().skip(1).all(<[u8]>::is_empty);
    let is_footer = text.starts_with(b"(") && (text.ends_with(b" rows)") || text.ends_with(b" row)"));
    text.iter().all(|byte| b"-+: \x1a".contains(byte)) || (is_one_cell && (is_footer || text.starts_with(b"# ")))
}

/// Files that were joined keep their headers.
fn repeats_header(record: &ByteRecord, read: &[(usize, &Column)]) -> bool {
    read.iter().all(|(position, column)| {
        let letters = record.get(*position).unwrap_or_default().iter().filter(|byte| byte.is_ascii_alphanumeric());
        letters.map(u8::to_ascii_lowercase).eq(column.key.bytes())
    })
}

/// Gives each line the same ending, so that lines can be counted and a comment in a query ends with its line.
struct WithLineFeeds<R> {
    bytes: R,
    follows_return: bool,
}

impl<R: BufRead> Read for WithLineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.follows_return) && self.bytes.fill_buf()?.starts_with(b"\n") {
            self.bytes.consume(1);
        }
        let waiting = self.bytes.fill_buf()?;
        let waiting = &waiting[..waiting.len().min(buffer.len())];
        let length = memchr::memchr(b'\r', waiting).map_or(waiting.len(), |at| at + 1);
        buffer[..length].copy_from_slice(&waiting[..length]);
        self.bytes.consume(length);
        if let Some(last @ b'\r') = buffer[..length].last_mut() {
            *last = b'\n';
            self.follows_return = true;
        }
        Ok(length)
    }
}
