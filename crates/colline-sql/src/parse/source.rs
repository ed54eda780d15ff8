//! Text to lex, and the way back from it to the script as saved.

use std::collections::BTreeMap;
use std::ops::Range;

use super::lexer::Token;
use crate::problem::Offset;
use crate::rules::Rules;
use crate::span::Span;

/// A script after its placeholders are filled, or the SQL inside one of its strings.
pub(super) struct Source {
    pub text: String,
    /// `text` with ASCII lower-cased, so that keywords can be matched as they stand.
    pub lower: String,
    /// It is all ASCII, so `lower` is its whole lower case.
    pub is_ascii: bool,
    /// From each of these offsets in `text`, it runs in step with the script from the offset beside it.
    anchors: Vec<(u32, Offset)>,
    /// Where the values of placeholders are in `text`, in order.
    fillings: Vec<Range<u32>>,
}

impl Source {
    pub(super) fn new(text: String, anchors: Vec<(u32, Offset)>) -> Self {
        Self { lower: text.to_ascii_lowercase(), is_ascii: text.is_ascii(), text, anchors, fillings: Vec::new() }
    }

    /// Whether these bytes of the text are just the value of one placeholder.
    pub(super) fn is_filled(&self, bytes: Range<u32>) -> bool {
        let position = self.fillings.partition_point(|filling| filling.start < bytes.start);
        self.fillings.get(position) == Some(&bytes)
    }

    pub(super) fn script_offset(&self, offset: u32) -> Offset {
        if self.anchors.is_empty() {
            return offset;
        }
        let passed = self.anchors.partition_point(|anchor| anchor.0 <= offset);
        passed.checked_sub(1).map_or(offset, |last| self.anchors[last].1.saturating_add(offset - self.anchors[last].0))
    }

    /// Where a token of the text is in the script.
    pub(super) fn span(&self, token: Token) -> Span {
        Span::new(self.script_offset(token.start), self.script_offset(token.end))
    }

    /// The script with the placeholders filled that `variables`, or its own client commands, give values for.
    pub(super) fn filled(script: &str, variables: &BTreeMap<String, String>, rules: &Rules) -> Self {
        let mut values: BTreeMap<String, &str> = BTreeMap::new();
        let given: BTreeMap<String, &str> =
            variables.iter().map(|(name, value)| (without_scope(name).to_lowercase(), &**value)).collect();
        let (mut text, mut anchors) = (String::with_capacity(script.len()), Vec::new());
        let mut fillings = Vec::new();
        let mut line_start = 0;
        for line_end in memchr::memchr_iter(b'\n', script.as_bytes()).map(|at| at + 1).chain([script.len()]) {
            let line = &script[line_start..line_end];
            let (filled_from, mut copied, mut searched) = (text.len(), 0, 0);
            while !(given.is_empty() && values.is_empty())
                && let Some(found) = line[searched..].find(['$', '{', ':', '%', '&'])
            {
                let start = searched + found;
                searched = start + 1;
                let Some(found) = placeholder(line, start, rules.braced_ampersands) else { continue };
                let name = found.name.to_lowercase();
                let Some(value) = given.get(&name).or(values.get(&name)) else { continue };
                text.push_str(&line[copied..start]);
                let value_start = text.len() as u32;
                text.extend([found.quote, value, found.quote]);
                fillings.push(value_start..text.len() as u32);
                (copied, searched) = (start + found.length, start + found.length);
                anchors.push((text.len() as u32, (line_start + copied) as Offset));
            }
            text.push_str(&line[copied..]);
            if text.len() - filled_from == line.len()
                && let Some((name, value)) = definition(line)
            {
                values.insert(name.to_lowercase(), value);
            }
            line_start = line_end;
        }
        Self { fillings, ..Self::new(text, anchors) }
    }
}

struct Placeholder<'a> {
    name: &'a str,
    length: usize,
    /// psql's `:'x'` and `:"x"` put the value in quotes.
    quote: &'static str,
}

/// The names that `--var` must give to fill the placeholders of a table's name or an expression.
pub fn placeholder_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut searched = 0;
    while let Some(distance) = text[searched..].find(['$', '{', ':', '%', '&']) {
        let start = searched + distance;
        searched = start + 1;
        if let Some(found) = placeholder(text, start, false)
            && !found.name.is_empty()
            && found.name.chars().all(|letter| letter.is_alphanumeric() || "_.-".contains(letter))
        {
            names.push(found.name);
            searched = start + found.length;
        }
    }
    names
}

/// The name without the scope that Hive or Airflow puts before it.
fn without_scope(name: &str) -> &str {
    ["hivevar:", "hiveconf:", "params.", "var.value."].iter().find_map(|scope| name.strip_prefix(scope)).unwrap_or(name)
}

fn placeholder(line: &str, start: usize, has_braced_ampersands: bool) -> Option<Placeholder<'_>> {
    const ENCLOSED: [(&str, &str, &str); 8] = [
        ("&{", "}", ""),
        ("${", "}", ""),
        ("$(", ")", ""),
        ("{{", "}}", ""),
        ("{", "}", ""),
        ("%(", ")s", ""),
        (":'", "'", "'"),
        (":\"", "\"", "\""),
    ];
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let rest = &line[start..];
    if rest.starts_with(':') && line[..start].ends_with(|before: char| is_name(before) || ":)]\"".contains(before)) {
        return None;
    }
    if let Some((open, close, quote)) = ENCLOSED.iter().find(|form| rest.starts_with(form.0)) {
        let nearby = &rest[open.len()..rest.floor_char_boundary(256)];
        let inner = &nearby[..nearby.find(close)?];
        let name = inner.trim();
        let name = name.strip_prefix("var(").map_or(name, |call| call.trim_matches(['\'', '"', ')', ' ']));
        let name = without_scope(name);
        return Some(Placeholder { name, length: open.len() + inner.len() + close.len(), quote });
    }
    let sigil = if rest.starts_with("&&") { 2 } else { 1 };
    let end = rest[sigil..].find(|letter| !is_name(letter)).map_or(rest.len(), |length| sigil + length);
    // In SQL*Plus a dot ends the name and is dropped: `&schema..orders`. SnowSQL has braces for that.
    let dot = usize::from(!has_braced_ampersands && rest.starts_with('&') && rest[end..].starts_with('.'));
    (!rest.starts_with('%')).then(|| Placeholder { name: &rest[sigil..end], length: end + dot, quote: "" })
}

/// The variable that a line of psql, sqlcmd, SQL*Plus or Hive defines.
fn definition(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    line.bytes().next().filter(|first| matches!(first, b'\\' | b':' | b'd' | b'D' | b's' | b'S'))?;
    let command = ["\\set ", ":setvar ", "define ", "set hivevar:"]
        .into_iter()
        .find(|command| line.get(..command.len()).is_some_and(|start| start.eq_ignore_ascii_case(command)))?;
    let (name, value) = line[command.len()..].trim_start().split_once([' ', '=', '\t'])?;
    let value = value.trim().trim_start_matches('=').trim_end_matches(';').trim();
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    // Hive pastes the value quotes and all, and MATCH_RECOGNIZE has a DEFINE of its own.
    let is_pattern = value.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("as "));
    (!is_pattern).then_some((name, unquoted.filter(|_| command != "set hivevar:").unwrap_or(value)))
}
