//! Cuts a `.sqlx` file into its blocks, and its SQL into text and JavaScript.

use colline_graph::{Diagnostic, DiagnosticCode};

use crate::scan::is_word_letter;
use crate::traced::Traced;

#[derive(Default)]
pub(super) struct Sqlx {
    /// With its braces.
    pub config: Option<Traced>,
    pub scripts: Vec<Traced>,
    pub before: Vec<Piece>,
    pub query: Vec<Piece>,
    pub after: Vec<Piece>,
}

pub(super) enum Piece {
    Sql(Traced),
    /// With the `${` and the `}` around it.
    JavaScript(Traced),
}

const BLOCKS: [&str; 5] = ["config", "js", "pre_operations", "post_operations", "input"];

pub(super) fn parse(text: &Traced) -> Result<Sqlx, Box<Diagnostic>> {
    let mut sqlx = Sqlx::default();
    let unclosed = |offset: usize| {
        let diagnostic =
            Diagnostic::of(DiagnosticCode::InvalidSource, "a .sqlx file").with_detail("this brace does not close");
        Box::new(text.place_at(offset).report(diagnostic))
    };
    let mut position = 0;
    while position < text.len() {
        position = read_sql(text, position, false, &mut sqlx.query).map_err(unclosed)?;
        let Some((name, open)) = block_at(text.as_str(), position) else { break };
        position = match name {
            "config" | "js" => end_of_javascript(text.as_str(), open).ok_or_else(|| unclosed(open))?,
            "pre_operations" => read_sql(text, open + 1, true, &mut sqlx.before).map_err(unclosed)?,
            "post_operations" => read_sql(text, open + 1, true, &mut sqlx.after).map_err(unclosed)?,
            _ => read_sql(text, open + 1, true, &mut Vec::new()).map_err(unclosed)?,
        };
        match name {
            "config" => sqlx.config = Some(text.slice(open..position)),
            "js" => sqlx.scripts.push(text.slice(open + 1..position - 1)),
            _ => {}
        }
    }
    Ok(sqlx)
}

/// The name of the block that starts at an offset, and the offset of its brace.
fn block_at(text: &str, position: usize) -> Option<(&'static str, usize)> {
    let name = BLOCKS.into_iter().find(|name| text[position..].starts_with(name))?;
    let mut rest = text[position + name.len()..].trim_start();
    if name == "input" {
        rest = rest.strip_prefix('"')?.trim_start_matches(|letter| letter != '{' && letter != '\n');
    }
    let is_word = !text[..position].ends_with(is_word_letter);
    if is_word && rest.starts_with('{') { Some((name, text.len() - rest.len())) } else { None }
}

/// Reads SQL up to the next block, or in a block past its closing brace. Fails with the offset of a brace that stays open.
fn read_sql(text: &Traced, start: usize, is_in_block: bool, pieces: &mut Vec<Piece>) -> Result<usize, usize> {
    let whole = text.as_str();
    let (mut position, mut copied) = (start, start);
    let mut quote: Option<char> = None;
    while let Some(letter) = whole[position..].chars().next() {
        let rest = &whole[position..];
        let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        position += match letter {
            '$' if rest.starts_with("${") => {
                let end = end_of_javascript(whole, position + 1).ok_or(position + 1)?;
                pieces.extend([Piece::Sql(text.slice(copied..position)), Piece::JavaScript(text.slice(position..end))]);
                copied = end;
                end - position
            }
            '\\' if quote.is_some() => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '\'' | '"' | '`' if quote.is_none_or(|open| open == letter) => {
                quote = if quote.is_none() { Some(letter) } else { None };
                1
            }
            _ if quote.is_some() => letter.len_utf8(),
            // A line of three dashes stands between statements.
            '-' if rest.starts_with("---") && line().trim() == "---" => {
                pieces.extend([
                    Piece::Sql(text.slice(copied..position)),
                    Piece::Sql(Traced::made(";", &text.place_at(position))),
                ]);
                copied = position + 3;
                3
            }
            '-' | '#' if rest.starts_with("--") || letter == '#' => line().len(),
            '/' if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
            '}' if is_in_block => {
                pieces.push(Piece::Sql(text.slice(copied..position)));
                return Ok(position + 1);
            }
            _ if !is_in_block && block_at(whole, position).is_some() => break,
            _ => letter.len_utf8(),
        };
    }
    pieces.push(Piece::Sql(text.slice(copied..position)));
    if is_in_block { Err(start - 1) } else { Ok(position) }
}

/// The offset just after the brace that closes the one at `open`.
fn end_of_javascript(text: &str, open: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    // Each is a brace, a quote, or the slash of a regular expression.
    let mut opened: Vec<u8> = Vec::new();
    let mut position = open;
    loop {
        let rest = bytes.get(position..)?;
        let starts_pattern =
            || bytes[..position].trim_ascii_end().last().is_some_and(|before| b"(,=:".contains(before));
        let mut length = 1;
        match (opened.last(), rest) {
            (_, []) => return None,
            (Some(b'\'' | b'"' | b'`' | b'/'), [b'\\', ..]) => length = 2,
            (Some(b'`'), [b'$', b'{', ..]) => {
                opened.push(b'{');
                length = 2;
            }
            (Some(quote @ (b'\'' | b'"' | b'`' | b'/')), [byte, ..]) if byte == quote => _ = opened.pop(),
            (Some(b'\'' | b'"' | b'`' | b'/'), _) => {}
            (_, [b'/', b'/', ..]) => length = rest.iter().position(|byte| *byte == b'\n')?,
            (_, [b'/', b'*', ..]) => length = text[position..].find("*/")? + 2,
            (_, [b'/', ..]) if starts_pattern() => opened.push(b'/'),
            (_, [byte @ (b'{' | b'\'' | b'"' | b'`'), ..]) => opened.push(*byte),
            (_, [b'}', ..]) => _ = opened.pop(),
            _ => {}
        }
        position += length;
        if opened.is_empty() {
            return Some(position);
        }
    }
}
