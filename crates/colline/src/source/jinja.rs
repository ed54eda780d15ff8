//! The tags of a template, with their calls and strings. It takes text that is half typed, which a parser would not.

use std::ops::Range;

use colline_project::TableName;

use super::is_word_letter;

/// The strings of these calls are no SQL.
const NAMING_CALLS: [&str; 6] = ["ref", "source", "var", "env_var", "config", "doc"];

/// `{{ … }}`, `{% … %}` or `{# … #}`.
pub(crate) struct Tag {
    pub range: Range<usize>,
    pub calls: Vec<Call>,
    /// The strings that are in no call.
    loose_strings: Vec<Range<usize>>,
}

pub(crate) struct Call {
    /// With any package before it.
    pub name: Range<usize>,
    /// Just after its closing bracket.
    pub end: usize,
    /// The strings and numbers among its arguments, but for those of inner calls.
    pub literals: Vec<Literal>,
}

pub(crate) struct Literal {
    /// With any quotes.
    pub range: Range<usize>,
    /// The name of the argument that it is in.
    pub keyword: Option<Range<usize>>,
    /// The last key before it in that argument, if that is a dict.
    pub key: Option<Range<usize>>,
}

/// A bracket that is open.
struct Open {
    /// The position of the innermost call that it is of, or is in.
    call: Option<usize>,
    is_call: bool,
    keyword: Option<Range<usize>>,
    key: Option<Range<usize>>,
}

pub(crate) fn tags(text: &str) -> Vec<Tag> {
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(start) = text[searched..].find('{').map(|length| searched + length) {
        let tag = match text.as_bytes().get(start + 1) {
            Some(b'{') => read_code(text, start, start + 2, "}}"),
            Some(b'%') => read_code(text, start, start + 2, "%}"),
            Some(b'#') => {
                let end = text[start..].find("#}").map_or(text.len(), |length| start + length + 2);
                Tag { range: start..end, calls: Vec::new(), loose_strings: Vec::new() }
            }
            _ => {
                searched = start + 1;
                continue;
            }
        };
        searched = tag.range.end;
        found.push(tag);
    }
    found
}

/// The table of a text such as `ref('orders')`.
pub(crate) fn table_called(code: &str) -> Option<TableName> {
    read_code(code, 0, 0, "}}").calls.iter().find_map(|call| call.table(code))
}

fn read_code(text: &str, start: usize, mut at: usize, closer: &str) -> Tag {
    let mut tag = Tag { range: start..text.len(), calls: Vec::new(), loose_strings: Vec::new() };
    let mut open: Vec<Open> = Vec::new();
    let mut dicts = 0usize;
    let mut name: Option<Range<usize>> = None;
    while let Some(letter) = text[at..].chars().next() {
        let rest = &text[at..];
        if rest.starts_with(closer) && (dicts == 0 || closer == "%}") {
            tag.range.end = at + closer.len();
            break;
        }
        let token = at..at + token_length(rest, letter);
        let after = text[token.end..].trim_start();
        at = token.end;
        match letter {
            _ if letter.is_whitespace() => continue,
            '\'' | '"' | '0'..='9' => match open.last_mut() {
                Some(inner) if dicts > 0 && after.starts_with(':') => inner.key = Some(token),
                Some(Open { call: Some(call), keyword, key, .. }) => {
                    tag.calls[*call].literals.push(Literal {
                        range: token,
                        keyword: keyword.clone(),
                        key: key.clone(),
                    });
                }
                _ => tag.loose_strings.push(token),
            },
            '(' if let Some(name) = name.clone() => {
                open.push(Open { call: Some(tag.calls.len()), is_call: true, keyword: None, key: None });
                tag.calls.push(Call { name, end: at, literals: Vec::new() });
            }
            '(' | '[' | '{' => {
                dicts += usize::from(letter == '{');
                let outer = open.last();
                let keyword = outer.and_then(|outer| outer.keyword.clone());
                let key = outer.and_then(|outer| outer.key.clone());
                open.push(Open { call: outer.and_then(|outer| outer.call), is_call: false, keyword, key });
            }
            ')' | ']' | '}' => {
                dicts = dicts.saturating_sub(usize::from(letter == '}'));
                if let Some(Open { call: Some(call), is_call: true, .. }) = open.pop() {
                    tag.calls[call].end = at;
                }
            }
            '=' if let Some(inner) = open.last_mut() => inner.keyword = name.clone(),
            ',' if let Some(inner @ Open { is_call: true, .. }) = open.last_mut() => inner.keyword = None,
            _ if is_word_letter(letter) => {
                name = Some(token);
                continue;
            }
            _ => {}
        }
        name = None;
    }
    tag
}

/// A quote that never closes is a token of its own.
fn token_length(rest: &str, first: char) -> usize {
    if is_word_letter(first) {
        return rest.find(|letter| !is_word_letter(letter) && letter != '.').unwrap_or(rest.len());
    }
    if first == '\'' || first == '"' {
        let mut letters = rest.char_indices().skip(1);
        while let Some((offset, letter)) = letters.next() {
            match letter {
                '\\' => _ = letters.next(),
                _ if letter == first => return offset + 1,
                _ => {}
            }
        }
    }
    first.len_utf8()
}

impl Tag {
    /// The strings that could end up in SQL.
    pub(crate) fn sql_strings(&self, text: &str) -> Vec<Range<usize>> {
        let calls = self.calls.iter().filter(|call| !NAMING_CALLS.contains(&&text[call.name.clone()]));
        let arguments = calls.flat_map(|call| &call.literals).map(|literal| &literal.range);
        self.loose_strings.iter().chain(arguments).cloned().collect()
    }
}

impl Call {
    /// The table, if this is a `ref` or a `source`.
    pub(crate) fn table(&self, text: &str) -> Option<TableName> {
        let value = |literal: &Literal| unquoted(text, &literal.range).to_owned();
        let (named, positional): (Vec<&Literal>, Vec<&Literal>) =
            self.literals.iter().partition(|literal| literal.keyword.is_some());
        let version = named.first().map(|literal| value(literal));
        match (&text[self.name.clone()], &positional[..]) {
            ("ref", [name]) => Some(TableName::Model { package: None, name: value(name), version }),
            ("ref", [package, name]) => {
                Some(TableName::Model { package: Some(value(package)), name: value(name), version })
            }
            ("source", [source, table]) => Some(TableName::Source { source: value(source), table: value(table) }),
            _ => None,
        }
    }
}

pub(crate) fn unquoted<'t>(text: &'t str, literal: &Range<usize>) -> &'t str {
    text[literal.clone()].trim_matches(['\'', '"'])
}
