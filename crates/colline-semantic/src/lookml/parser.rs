//! LookML's syntax: keys with words, strings, SQL that ends at `;;`, lists and blocks.

use crate::sql::{At, Code};

/// Far deeper than any project's blocks.
const MAX_DEPTH: usize = 50;

/// A key and its value. An item of a list may have no key.
pub(super) struct Entry<'t> {
    pub key: &'t str,
    pub at: At,
    /// Its word, its string without the quotes, its SQL, or its block's name.
    pub text: &'t str,
    text_offset: usize,
    /// The entries of its block, or the items of its list.
    pub children: Vec<Entry<'t>>,
}

impl<'t> Entry<'t> {
    pub(super) fn all(&self, key: &'static str) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(move |child| child.key == key)
    }

    pub(super) fn get(&self, key: &'static str) -> Option<&Self> {
        self.all(key).next_back()
    }

    pub(super) fn text_of(&self, key: &'static str) -> Option<&'t str> {
        Some(self.get(key)?.text)
    }

    pub(super) fn code(&self) -> Code<'t> {
        Code::new(self.text, At { offset: self.text_offset, ..self.at })
    }
}

/// The blocks that define one thing: those that it extends or refines, and last its own.
#[derive(Clone, Default)]
pub(super) struct Blocks<'t>(pub Vec<&'t Entry<'t>>);

impl<'t> Blocks<'t> {
    pub(super) fn get(&self, key: &'static str) -> Option<&'t Entry<'t>> {
        self.0.iter().rev().find_map(|block| block.get(key))
    }

    pub(super) fn text_of(&self, key: &'static str) -> Option<&'t str> {
        Some(self.get(key)?.text)
    }

    pub(super) fn all(&self, key: &'static str) -> impl Iterator<Item = &'t Entry<'t>> {
        self.0.iter().flat_map(move |block| block.all(key))
    }

    pub(super) fn at(&self) -> At {
        self.0.last().map_or_else(At::default, |own| own.at)
    }

    pub(super) fn description(&self) -> Option<String> {
        Some(self.text_of("description")?.replace("\\\"", "\"").replace("\\\\", "\\"))
    }
}

/// Why a file cannot be read, and the offset of the fault.
type Fault = (&'static str, usize);

struct Parser<'t> {
    text: &'t str,
    file: usize,
    position: usize,
}

/// The file, as one block.
pub(super) fn parse(text: &str, file: usize) -> Result<Entry<'_>, Fault> {
    let children = Parser { text, file, position: 0 }.entries(None, 0)?;
    Ok(Entry { key: "", at: At { file, offset: 0 }, text: "", text_offset: 0, children })
}

fn holds_code(key: &str) -> bool {
    key == "sql" || key == "html" || key.starts_with("sql_") || key.starts_with("expression") || key.ends_with("_sql")
}

impl<'t> Parser<'t> {
    /// The next byte that is not space, a comma or a comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.position)? {
                b'#' => self.position += self.text[self.position..].find('\n')?,
                b' ' | b'\t' | b'\n' | b',' | b';' => self.position += 1,
                byte => return Some(byte),
            }
        }
    }

    fn word(&mut self) -> &'t str {
        let rest = &self.text[self.position..];
        let length = rest.bytes().position(|byte| b" \t\n,:{}[]\"#".contains(&byte)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    fn string(&mut self) -> Result<&'t str, Fault> {
        let start = self.position + 1;
        let mut end = start;
        loop {
            match self.text.as_bytes().get(end) {
                Some(b'"') => break,
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
                None => return Err(("a string does not end", self.position)),
            }
        }
        self.position = end + 1;
        Ok(&self.text[start..end])
    }

    /// Those up to the bracket that closes them, or to the end of the file.
    fn entries(&mut self, closer: Option<u8>, depth: usize) -> Result<Vec<Entry<'t>>, Fault> {
        let opened = self.position.saturating_sub(1);
        if depth > MAX_DEPTH {
            return Err(("it is nested too deeply", opened));
        }
        let mut entries = Vec::new();
        loop {
            let next = self.peek();
            if next == closer {
                self.position += 1;
                return Ok(entries);
            }
            if next.is_none() {
                return Err(("a bracket is not closed", opened));
            }
            let at = At { file: self.file, offset: self.position };
            let first = if next == Some(b'"') { self.string()? } else { self.word() };
            if self.position == at.offset {
                return Err(("a key is expected", at.offset));
            }
            let mut entry = Entry { key: "", at, text: first, text_offset: at.offset, children: Vec::new() };
            if self.peek() == Some(b':') {
                self.position += 1;
                entry.key = first;
                self.value(&mut entry, closer == Some(b']'), depth)?;
            } else if closer != Some(b']') {
                return Err(("a colon is expected after the key", at.offset));
            }
            entries.push(entry);
        }
    }

    fn value(&mut self, entry: &mut Entry<'t>, is_in_list: bool, depth: usize) -> Result<(), Fault> {
        entry.text_offset = self.position;
        if holds_code(entry.key) && !is_in_list {
            let length =
                self.text[self.position..].find(";;").ok_or(("its SQL does not end in ;;", entry.at.offset))?;
            entry.text = &self.text[self.position..self.position + length];
            self.position += length + 2;
            return Ok(());
        }
        entry.text = if self.peek() == Some(b'"') { self.string()? } else { self.word() };
        let closer = match self.peek() {
            Some(b'{') => b'}',
            Some(b'[') if entry.text.is_empty() => b']',
            _ => return Ok(()),
        };
        self.position += 1;
        entry.children = self.entries(Some(closer), depth + 1)?;
        Ok(())
    }
}
