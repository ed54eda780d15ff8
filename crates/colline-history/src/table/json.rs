//! JSON objects, one a line or in an array. A damaged one costs only itself.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Decode, Form, Layout, Visit};
use crate::fields::{Column, Row, System};

/// How many objects are looked at to find a log's columns. An export may leave out the keys whose values are null.
const SAMPLED_OBJECTS: usize = 200;

/// An object that is longer is taken to be damaged.
const MAX_OBJECT_BYTES: usize = 64 << 20;

pub(super) fn layout(start: &str) -> Option<Layout> {
    let first_line = start[start.find('{')?..].split(['\n', '\r']).next()?;
    let is_one_a_line = first_line.trim_end() != "{";
    [is_one_a_line, !is_one_a_line].into_iter().find_map(|is_one_a_line| {
        let mut objects = Objects::new(start.as_bytes(), is_one_a_line);
        let mut columns = Vec::new();
        for _ in 0..SAMPLED_OBJECTS {
            let Some((_, is_whole)) = objects.next().ok()? else { break };
            if is_whole && let Ok(keys) = serde_json::from_slice::<serde_json::Map<_, _>>(&objects.text) {
                columns.extend(keys.keys().map(|key| Column::named(key)));
            }
        }
        Some(Layout { system: System::of(&columns)?, form: Form::Json { is_one_a_line } })
    })
}

pub(super) fn for_each_row(is_one_a_line: bool, bytes: impl Read, decode: Decode, visit: &mut Visit) -> io::Result<()> {
    let mut objects = Objects::new(BufReader::with_capacity(1 << 16, bytes), is_one_a_line);
    let mut filler = Filler::default();
    while let Some((line, is_whole)) = objects.next()? {
        let text = match std::str::from_utf8(&objects.text) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => Cow::Owned(decode(objects.text.clone())),
        };
        filler.row.clear();
        let is_read = is_whole && serde_json::Deserializer::from_str(&text).deserialize_map(&mut filler).is_ok();
        visit(line, if is_read { Some(&filler.row) } else { None })?;
    }
    Ok(())
}

/// Fills a row from an object.
#[derive(Default)]
struct Filler {
    row: Row,
    /// The keys of the objects so far, by position, since most objects have the keys of the one before.
    keys: Vec<(String, Column)>,
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct JsonText<'t>(#[serde(borrow)] Cow<'t, str>);

impl<'t> Visitor<'t> for &mut Filler {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut position = 0;
        while let Some(JsonText(key)) = entries.next_key()? {
            match self.keys[position..].iter().position(|(known, _)| *known == key) {
                Some(ahead) => self.keys.swap(position, position + ahead),
                None => self.keys.insert(position, (key.to_string(), Column::named(&key))),
            }
            let (_, column) = &self.keys[position];
            position += 1;
            if !column.is_read() {
                entries.next_value::<IgnoredAny>()?;
                continue;
            }
            let value = entries.next_value::<&RawValue>()?.get();
            if value.starts_with('"') {
                self.row.set(column, &serde_json::from_str::<JsonText>(value).map_err(serde::de::Error::custom)?.0);
            } else {
                self.row.set(column, value);
            }
        }
        self.keys.truncate(position + SAMPLED_OBJECTS);
        Ok(())
    }
}

/// Cuts a stream into its outermost objects.
struct Objects<R> {
    bytes: R,
    /// No object goes on past its line.
    is_one_a_line: bool,
    line: u32,
    follows_return: bool,
    /// That of the last object.
    text: Vec<u8>,
}

impl<R: BufRead> Objects<R> {
    fn new(bytes: R, is_one_a_line: bool) -> Self {
        Self { bytes, is_one_a_line, line: 1, follows_return: false, text: Vec::new() }
    }

    /// The line of the next object, and whether that is whole. A line of other text is an object that is not.
    fn next(&mut self) -> io::Result<Option<(u32, bool)>> {
        self.text.clear();
        loop {
            let Some(&byte) = self.bytes.fill_buf()?.first() else { return Ok(None) };
            let line = self.line;
            match byte {
                b'{' => return Ok(Some((line, self.read_object()?))),
                // Files that were joined keep their brackets and their byte order marks.
                b' ' | b'\t' | b'\r' | b'\n' | b'[' | b']' | b',' | 0 | 0x1a | 0x1e | 0xef | 0xbb | 0xbf => {
                    self.count_line(byte);
                    self.bytes.consume(1);
                }
                _ => {
                    self.skip_line()?;
                    return Ok(Some((line, false)));
                }
            }
        }
    }

    fn count_line(&mut self, byte: u8) {
        let is_break = byte == b'\r' || (byte == b'\n' && !self.follows_return);
        self.line = self.line.saturating_add(is_break.into());
        self.follows_return = byte == b'\r';
    }

    fn skip_line(&mut self) -> io::Result<()> {
        self.follows_return = false;
        loop {
            let waiting = self.bytes.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', waiting);
            let length = end.unwrap_or(waiting.len());
            self.bytes.consume(length);
            if end.is_some() || length == 0 {
                return Ok(());
            }
        }
    }

    /// Gives whether the object closes.
    fn read_object(&mut self) -> io::Result<bool> {
        self.follows_return = false;
        let mut depth = 0_usize;
        let mut is_in_string = false;
        let mut is_escaped = false;
        while self.text.len() <= MAX_OBJECT_BYTES {
            let waiting = self.bytes.fill_buf()?;
            if waiting.is_empty() {
                break;
            }
            let mut end = None;
            for (at, byte) in waiting.iter().enumerate() {
                match byte {
                    b'\n' | b'\r' if is_in_string || self.is_one_a_line => {
                        end = Some((at, false));
                        break;
                    }
                    _ if is_escaped => is_escaped = false,
                    b'\\' => is_escaped = is_in_string,
                    b'"' => is_in_string = !is_in_string,
                    _ if is_in_string => {}
                    b'\n' => self.line = self.line.saturating_add(1),
                    b'{' => depth += 1,
                    b'}' if depth == 1 => {
                        end = Some((at + 1, true));
                        break;
                    }
                    b'}' => depth -= 1,
                    _ => {}
                }
            }
            let length = end.map_or(waiting.len(), |(length, _)| length);
            self.text.extend_from_slice(&waiting[..length]);
            self.bytes.consume(length);
            if let Some((_, is_whole)) = end {
                return Ok(is_whole);
            }
        }
        Ok(false)
    }
}
