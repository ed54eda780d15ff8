//! Writes JSON in the document's two layouts: on one line, or indented by two spaces with each array of scalars on
//! one line. serde_json has neither that layout nor a way to skip escaping keys, which is half of its time here.

use std::io::{self, Write};

const FLUSH_AT: usize = 1 << 16;

pub(super) struct Json<W> {
    writer: W,
    buffer: Vec<u8>,
    /// The first failure to write. Nothing is written after it.
    failure: io::Result<()>,
    is_indented: bool,
    depth: usize,
    /// Nothing is in the open object or array yet.
    is_first: bool,
}

/// Something that has a JSON form.
pub(super) trait Value {
    fn write<W: Write>(&self, json: &mut Json<W>);
}

impl<W: Write> Json<W> {
    /// Writes one object and a final newline.
    pub(super) fn document(writer: W, is_indented: bool, entries: impl FnOnce(&mut Self)) -> io::Result<()> {
        let mut json = Self {
            writer,
            buffer: Vec::with_capacity(2 * FLUSH_AT),
            failure: Ok(()),
            is_indented,
            depth: 0,
            is_first: true,
        };
        json.object(entries);
        json.buffer.push(b'\n');
        json.flush();
        json.failure.and_then(|()| json.writer.flush())
    }

    fn flush(&mut self) {
        if self.failure.is_ok() {
            self.failure = self.writer.write_all(&self.buffer);
        }
        self.buffer.clear();
    }

    #[inline]
    fn new_line(&mut self) {
        const BREAK: &[u8; 24] = b"\n                       ";
        if self.is_indented {
            // A copy of fixed length is several times faster than one of the exact length.
            let end = self.buffer.len() + 1 + 2 * self.depth;
            self.buffer.extend_from_slice(BREAK);
            self.buffer.truncate(end);
        }
    }

    #[inline]
    fn next_line(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.buffer.push(b',');
        }
        self.new_line();
    }

    fn container(&mut self, [open, close]: [u8; 2], items: impl FnOnce(&mut Self)) {
        self.buffer.push(open);
        (self.depth, self.is_first) = (self.depth + 1, true);
        items(self);
        self.depth -= 1;
        if !std::mem::take(&mut self.is_first) {
            self.new_line();
        }
        self.buffer.push(close);
    }

    pub(super) fn object(&mut self, entries: impl FnOnce(&mut Self)) {
        self.container(*b"{}", entries);
    }

    /// Starts an entry whose key needs no escaping. Its value must follow.
    #[inline(always)]
    pub(super) fn key(&mut self, key: &'static str) -> &mut Self {
        self.next_line();
        self.buffer.push(b'"');
        self.buffer.extend_from_slice(key.as_bytes());
        self.buffer.extend_from_slice(b"\": ");
        self.buffer.truncate(self.buffer.len() - usize::from(!self.is_indented));
        self
    }

    /// Starts an entry whose key is the user's text.
    pub(super) fn text_key(&mut self, key: &str) -> &mut Self {
        self.next_line();
        key.write(self);
        self.buffer.extend_from_slice(if self.is_indented { b": " } else { b":" });
        self
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, key: &'static str, value: &(impl Value + ?Sized)) {
        value.write(self.key(key));
    }

    #[inline(always)]
    pub(super) fn optional(&mut self, key: &'static str, value: Option<&(impl Value + ?Sized)>) {
        if let Some(value) = value {
            self.entry(key, value);
        }
    }

    /// An array of scalars, unless it would be empty.
    #[inline(always)]
    pub(super) fn list(&mut self, key: &'static str, items: &[impl Value]) {
        self.optional(key, Some(items).filter(|items| !items.is_empty()));
    }

    /// An array of objects, one for each item.
    pub(super) fn objects<T>(&mut self, items: impl IntoIterator<Item = T>, mut entries: impl FnMut(&mut Self, T)) {
        self.container(*b"[]", |json| {
            for item in items {
                json.next_line();
                json.object(|json| entries(json, item));
                if json.buffer.len() >= FLUSH_AT {
                    json.flush();
                }
            }
        });
    }

    /// An array of objects, unless it would be empty.
    #[inline(always)]
    pub(super) fn object_list<T>(&mut self, key: &'static str, items: &[T], entries: impl FnMut(&mut Self, &T)) {
        if !items.is_empty() {
            self.key(key).objects(items, entries);
        }
    }

    /// Any value, on one line.
    pub(super) fn serialized(&mut self, value: &(impl serde::Serialize + ?Sized)) {
        if let Err(cause) = serde_json::to_writer(&mut self.buffer, value) {
            self.failure = Err(cause.into());
        }
    }
}

impl Value for str {
    #[inline]
    fn write<W: Write>(&self, json: &mut Json<W>) {
        if self.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
            return json.serialized(self);
        }
        json.buffer.push(b'"');
        json.buffer.extend_from_slice(self.as_bytes());
        json.buffer.push(b'"');
    }
}

impl<T: Value> Value for [T] {
    fn write<W: Write>(&self, json: &mut Json<W>) {
        json.buffer.push(b'[');
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                json.buffer.extend_from_slice(if json.is_indented { b", " } else { b"," });
            }
            item.write(json);
        }
        json.buffer.push(b']');
    }
}

impl Value for crate::Text {
    #[inline]
    fn write<W: Write>(&self, json: &mut Json<W>) {
        self.as_str().write(json);
    }
}

/// Scalars whose form serde already knows.
macro_rules! serialized {
    ($($scalar:ty),*) => {$(
        impl Value for $scalar {
            fn write<W: Write>(&self, json: &mut Json<W>) {
                json.serialized(self);
            }
        }
    )*};
}

serialized!(
    bool,
    u32,
    u64,
    usize,
    crate::Category,
    crate::Certainty,
    crate::KeyKind,
    crate::OperationKind,
    crate::RelationType,
    crate::RowKind
);
