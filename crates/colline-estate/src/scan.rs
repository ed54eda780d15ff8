//! Just enough of SQL's tokens to cut text that is not SQL yet, whatever its dialect.

use std::ops::Range;

use crate::traced::Traced;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A name, a keyword or a number.
    Word,
    /// In single quotes.
    String,
    /// In double quotes or backticks.
    Quoted,
    Comment,
    /// One character.
    Symbol,
}

#[derive(Clone, Debug)]
pub(crate) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub range: Range<usize>,
}

impl Token<'_> {
    /// Whether it is this word or symbol, in any case.
    pub(crate) fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub(crate) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// How it changes the number of open brackets.
    pub(crate) fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub(crate) fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Those of a text, with its comments.
pub(crate) fn all_tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let rest = text[position..].trim_start();
        let start = text.len() - rest.len();
        let first = rest.chars().next()?;
        let (kind, length) = match first {
            '-' if rest.starts_with("--") => (Kind::Comment, rest.find('\n').unwrap_or(rest.len())),
            '/' if rest.starts_with("/*") => (Kind::Comment, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
            '\'' => (Kind::String, quoted_length(rest)),
            '"' | '`' => (Kind::Quoted, quoted_length(rest)),
            _ if is_word_letter(first) => (Kind::Word, rest.find(|it| !is_word_letter(it)).unwrap_or(rest.len())),
            _ => (Kind::Symbol, first.len_utf8()),
        };
        position = start + length;
        Some(Token { kind, text: &rest[..length], range: start..position })
    })
}

/// Those of a text, without its comments.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    all_tokens(text).filter(|token| token.kind != Kind::Comment)
}

/// Dialects differ on `\'`. It is taken to end a string only where nothing else is in it, as in `ESCAPE '\'`.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut index = 1;
    while let Some(&byte) = bytes.get(index) {
        let is_lone_backslash = index == 1 && bytes.get(2) == Some(&bytes[0]) && bytes.get(3) != Some(&bytes[0]);
        if (byte == b'\\' && !is_lone_backslash) || (byte == bytes[0] && bytes.get(index + 1) == Some(&byte)) {
            index += 2;
        } else if byte == bytes[0] {
            return index + 1;
        } else {
            index += 1;
        }
    }
    text.len()
}

/// The offset just after the bracket that closes the one at `open`.
pub(crate) fn closing(text: &str, open: usize) -> Option<usize> {
    let mut depth = 0;
    for token in tokens(&text[open..]) {
        depth += token.nesting();
        if depth <= 0 {
            return Some(open + token.range.end);
        }
    }
    None
}

/// The parts between the separators that no bracket encloses, each from its first token to its last. None is empty.
pub(crate) fn split(text: &Traced, separator: &str) -> Vec<Traced> {
    let mut parts = Vec::new();
    let mut current: Option<Range<usize>> = None;
    let mut depth = 0;
    for token in tokens(text.as_str()) {
        depth += token.nesting();
        if depth <= 0 && token.is(separator) {
            parts.extend(current.take().map(|range| text.slice(range)));
        } else {
            current.get_or_insert(token.range.clone()).end = token.range.end;
        }
    }
    parts.extend(current.map(|range| text.slice(range)));
    parts
}

/// What is inside the brackets that enclose a whole text, or else the text.
pub(crate) fn unbracketed(text: &Traced) -> Traced {
    let text = text.trimmed();
    if text.as_str().starts_with(['(', '[']) && closing(text.as_str(), 0) == Some(text.len()) {
        return text.slice(1..text.len() - 1);
    }
    text
}

/// What is inside the quotes of a text that is one string or quoted name, or else the text.
pub(crate) fn unquoted(text: &Traced) -> Traced {
    let text = text.trimmed();
    let is_one = |token: Token| matches!(token.kind, Kind::String | Kind::Quoted) && token.range.end == text.len();
    if text.len() > 1 && tokens(text.as_str()).next().is_some_and(is_one) {
        text.slice(1..text.len() - 1)
    } else {
        text
    }
}

/// Whether the text starts as a query does.
pub(crate) fn is_query(text: &str) -> bool {
    tokens(text).find(|token| !token.is("(")).is_some_and(|first| first.is_any(&["select", "with", "from", "values"]))
}
