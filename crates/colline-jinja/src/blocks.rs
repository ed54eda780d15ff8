//! Finds a file's `macro`, `snapshot` and `docs` blocks without parsing them, so that a fault in one spares the others.

use std::ops::Range;

pub struct Block<'t> {
    /// What follows the keyword in the opening tag: a name, and any parameters.
    pub header: &'t str,
    pub start: usize,
    /// Less the space that the tags strip. `None` if the block is never closed.
    pub body: Option<Range<usize>>,
}

impl<'t> Block<'t> {
    pub fn name(&self) -> &'t str {
        self.header.split(|letter: char| letter == '(' || letter.is_whitespace()).next().unwrap_or_default()
    }
}

/// The outermost blocks that open with `keyword`.
pub fn blocks<'t>(text: &'t str, keyword: &str) -> Vec<Block<'t>> {
    let (mut found, mut open) = (Vec::new(), Vec::<Tag>::new());
    for tag in (Tags { text, at: 0 }) {
        if tag.keyword == keyword {
            open.push(tag);
        } else if tag.keyword.strip_prefix("end") == Some(keyword)
            && let Some(opening) = open.pop()
            && open.is_empty()
        {
            let inner = &text[opening.range.end..tag.range.start];
            let stripped = if opening.strips_after { inner.trim_start() } else { inner };
            let start = tag.range.start - stripped.len();
            let length = if tag.strips_before { stripped.trim_end() } else { stripped }.len();
            found.push(Block { header: opening.rest, start: opening.range.start, body: Some(start..start + length) });
        }
    }
    found.extend(open.first().map(|opening| Block { header: opening.rest, start: opening.range.start, body: None }));
    found
}

struct Tag<'t> {
    range: Range<usize>,
    keyword: &'t str,
    rest: &'t str,
    strips_before: bool,
    strips_after: bool,
}

/// The `{% … %}` tags outside comments and raw blocks.
struct Tags<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Iterator for Tags<'t> {
    type Item = Tag<'t>;

    fn next(&mut self) -> Option<Tag<'t>> {
        loop {
            let start = self.at + self.text[self.at..].find('{')?;
            let rest = &self.text[start + 1..];
            self.at = start + 1;
            match rest.bytes().next() {
                Some(b'#') => self.at += rest.find("#}")? + 2,
                Some(b'{') => self.at += closing(rest, "}}").unwrap_or(0),
                Some(b'%') => {
                    let inner = &rest[1..1 + closing(&rest[1..], "%}")?];
                    self.at += inner.len() + 3;
                    let words = inner.trim_matches(['-', '+']).trim();
                    let (keyword, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
                    if keyword == "raw" {
                        self.at += self.text[self.at..].find("endraw")?;
                        continue;
                    }
                    let (strips_before, strips_after) = (inner.starts_with('-'), inner.ends_with('-'));
                    return Some(Tag {
                        range: start..self.at,
                        keyword,
                        rest: rest.trim(),
                        strips_before,
                        strips_after,
                    });
                }
                _ => {}
            }
        }
    }
}

/// Where `close` first is outside strings; or first at all, if a quote is never closed.
fn closing(text: &str, close: &str) -> Option<usize> {
    let (bytes, mut quote, mut at) = (text.as_bytes(), None, 0);
    while at < bytes.len() {
        match (quote, bytes[at]) {
            (Some(_), b'\\') => at += 1,
            (Some(open), byte) if byte == open => quote = None,
            (None, byte @ (b'\'' | b'"')) => quote = Some(byte),
            (None, _) if bytes[at..].starts_with(close.as_bytes()) => return Some(at),
            // Prose in a docs block can hold a stray `{{`.
            (None, b'{') if bytes.get(at + 1) == Some(&b'%') => return None,
            _ => {}
        }
        at += 1;
    }
    text.find(close)
}
