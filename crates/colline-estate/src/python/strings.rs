//! Python's ways to make one string from others.

use super::calls::Call;
use super::interpreter::Interpreter;
use super::library::parent_path;
use super::texts::Texts;
use super::value::Value;
use crate::scan::is_word_letter;
use crate::traced::{Place, Traced};

/// The methods of a string, a path or a wrapped query that give it back, as far as its SQL goes.
const UNCHANGING: [&str; 10] = [
    "encode",
    "decode",
    "resolve",
    "absolute",
    "as_posix",
    "as_string",
    "bindparams",
    "columns",
    "execution_options",
    "expanduser",
];

impl<'m> Interpreter<'m> {
    pub(super) fn text_method(&mut self, texts: &Texts, name: &str, call: &Call<'m>) -> Value<'m> {
        self.spend(texts.bytes() / 256);
        let place = &call.place;
        let first = call.positional.first();
        let stripped = first.and_then(Value::constant).map(|letters| letters.chars().collect::<Vec<_>>());
        let is_stripped =
            |letter: char| stripped.as_ref().map_or(letter.is_whitespace(), |letters| letters.contains(&letter));
        match (name, first) {
            ("format", _) => texts.flat_map(|text| self.brace_format(text, call)).into(),
            ("format_map", Some(mapping)) => {
                texts.flat_map(|text| self.brace_format(text, &Call::by_mapping(mapping, place))).into()
            }
            ("substitute" | "safe_substitute", _) => texts.flat_map(|text| self.dollar_format(text, call)).into(),
            ("render", _) => self.render_in_code(texts, call),
            ("join", Some(items)) => self.join(texts, items, place),
            ("replace", Some(old)) if let (Some(old), Some(new)) = (old.constant(), call.positional.get(1)) => {
                let new = self.to_texts(new, place);
                texts.flat_map(|text| new.map(|new| text.replace(old, new))).into()
            }
            ("strip", _) => texts.map(|text| Some(text.part(text.as_str().trim_matches(is_stripped)))).into(),
            ("lstrip", _) => texts.map(|text| Some(text.part(text.as_str().trim_start_matches(is_stripped)))).into(),
            ("rstrip", _) => texts.map(|text| Some(text.part(text.as_str().trim_end_matches(is_stripped)))).into(),
            ("lower", _) => texts.map(|text| Some(text.with_case(str::make_ascii_lowercase))).into(),
            ("upper", _) => texts.map(|text| Some(text.with_case(str::make_ascii_uppercase))).into(),
            ("split", Some(separator))
                if let (Some(text), Some(separator), 1) =
                    (texts.only(), separator.constant(), call.positional.len()) =>
            {
                Value::list(text.as_str().split(separator).map(|part| text.part(part).into()).collect())
            }
            ("startswith", Some(start)) if let (Some(text), Some(start)) = (texts.constant(), start.constant()) => {
                Value::Bool(text.starts_with(start))
            }
            ("endswith", Some(end)) if let (Some(text), Some(end)) = (texts.constant(), end.constant()) => {
                Value::Bool(text.ends_with(end))
            }
            ("joinpath", _) => self.join_paths(&[&[Value::Text(texts.clone())], &call.positional[..]].concat(), place),
            ("with_name", Some(name)) => self.join_paths(&[parent_path(texts.first()).into(), name.clone()], place),
            ("open", _) => Value::File(texts.clone()),
            ("read_text", _) => self.read_file(texts, call.module),
            _ if UNCHANGING.contains(&name) => Value::Text(texts.clone()),
            _ => Value::unknown(name),
        }
    }

    fn join(&mut self, separator: &Texts, items: &Value<'m>, place: &Place) -> Value<'m> {
        let Some(items) = items.items() else {
            return if matches!(items, Value::Unknown(_)) { items.clone() } else { Value::unknown("items") };
        };
        let mut parts = vec![Traced::made("", place).into()];
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                parts.push(separator.clone());
            }
            parts.push(self.to_texts(item, place));
        }
        self.concat(&parts).into()
    }

    pub(super) fn join_paths(&mut self, parts: &[Value<'m>], place: &Place) -> Value<'m> {
        self.join(&Traced::made("/", place).into(), &Value::list(parts.to_vec()), place)
    }

    /// A value in a field of a pattern. Of the formats, only a number's leading zeros can change a name.
    pub(super) fn formatted(&self, value: &Value<'m>, is_quoted: bool, format: &str, place: &Place) -> Texts {
        let width = format.strip_prefix('0').and_then(|rest| rest.trim_end_matches('d').parse::<u8>().ok());
        let texts = self.to_texts(value, place);
        match (value, width) {
            (Value::Integer(number), Some(width)) => {
                Traced::made(format!("{number:0width$}", width = width.into()), place).into()
            }
            _ if is_quoted => texts.map(|text| Some(Traced::compose("'{}'", &[text], place))).unwrap_or(texts),
            _ => texts,
        }
    }

    /// `str.format`.
    fn brace_format(&mut self, pattern: &Traced, call: &Call<'m>) -> Option<Texts> {
        let text = pattern.as_str();
        let mut parts: Vec<Texts> = Vec::new();
        let (mut copied, mut searched, mut next_position) = (0, 0, 0);
        while let Some(distance) = text[searched..].find(['{', '}']) {
            let start = searched + distance;
            searched = start + 1;
            if text[start..].starts_with("{{") || text[start..].starts_with("}}") {
                parts.push(pattern.slice(copied..searched).into());
                searched += 1;
                copied = searched;
                continue;
            }
            let Some(field) = text[start..].strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0)) else {
                continue;
            };
            searched += field.len() + 1;
            if is_our_placeholder(pattern, start) {
                continue;
            }
            let (field, format) = field.split_once(':').unwrap_or((field, ""));
            let (path, conversion) = field.split_once('!').unwrap_or((field, ""));
            let mut names = path.split(['.', '[']).map(|name| name.trim_end_matches(']'));
            let place = pattern.place_at(start);
            let mut value = match names.next().unwrap_or_default() {
                "" => {
                    next_position += 1;
                    call.positional.get(next_position - 1).cloned().unwrap_or(Value::unknown("value"))
                }
                name => {
                    let by_position = name.parse::<usize>().ok().and_then(|position| call.positional.get(position));
                    by_position
                        .or(call.named(name))
                        .cloned()
                        .map_or(Value::unknown(name), |value| with_name(value, name))
                }
            };
            for name in names {
                value = value.get(name).cloned().unwrap_or_else(|| self.attribute(&value, name, &place));
            }
            parts.extend([
                pattern.slice(copied..start).into(),
                self.formatted(&value, conversion == "r", format, &place),
            ]);
            copied = searched;
        }
        parts.push(pattern.from(copied).into());
        self.concat(&parts)
    }

    /// The operator `%`.
    pub(super) fn percent_format(&mut self, pattern: &Traced, given: &Value<'m>, place: &Place) -> Option<Texts> {
        let text = pattern.as_str();
        let mut values = given.one_or_many().into_iter();
        let mut parts: Vec<Texts> = Vec::new();
        let mut copied = 0;
        while let Some(distance) = text[copied..].find('%') {
            let start = copied + distance;
            let rest = &text[start + 1..];
            let (name, rest) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).unwrap_or(("", rest));
            let conversion = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || "#-+.".contains(letter));
            let format = &rest[..rest.len() - conversion.len()];
            parts.push(pattern.slice(copied..start).into());
            copied = text.ceil_char_boundary(text.len() - conversion.len() + 1);
            let value = match name {
                _ if conversion.starts_with('%') => Value::made("%", place),
                "" => values.next().unwrap_or(Value::unknown("value")),
                _ => given.get(name).cloned().unwrap_or(Value::unknown(name)),
            };
            parts.push(self.formatted(&value, conversion.starts_with('r'), format, &pattern.place_at(start)));
        }
        parts.push(pattern.from(copied).into());
        self.concat(&parts)
    }

    /// `string.Template`.
    fn dollar_format(&mut self, pattern: &Traced, call: &Call<'m>) -> Option<Texts> {
        let text = pattern.as_str();
        let mut parts: Vec<Texts> = Vec::new();
        let mut copied = 0;
        for (start, _) in text.match_indices('$') {
            let is_braced = text[start + 1..].starts_with('{');
            let rest = &text[start + 1 + usize::from(is_braced)..];
            let name = &rest[..rest.find(|letter| !is_word_letter(letter)).unwrap_or(rest.len())];
            if start < copied || name.is_empty() || pattern.is_made_at(start) {
                continue;
            }
            let given = call.named(name).or_else(|| call.positional.first()?.get(name));
            let value = given.cloned().map_or(Value::unknown(name), |value| with_name(value, name));
            parts.extend([pattern.slice(copied..start).into(), self.to_texts(&value, &pattern.place_at(start))]);
            copied = start + 1 + name.len() + 2 * usize::from(is_braced);
        }
        parts.push(pattern.from(copied).into());
        self.concat(&parts)
    }
}

/// Whether the brace at this offset is that of a placeholder that an earlier step has put in.
fn is_our_placeholder(pattern: &Traced, brace: usize) -> bool {
    pattern.as_str()[..brace].ends_with('$') && pattern.is_made_at(brace)
}

/// A value that has no variable is called after its field.
fn with_name<'m>(value: Value<'m>, field: &str) -> Value<'m> {
    match &value {
        Value::Unknown(unknown) if unknown.name == unknown.last() && field.parse::<usize>().is_err() => {
            super::interpreter::named(value, field)
        }
        _ => value,
    }
}
