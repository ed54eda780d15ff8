//! An event as JSON text: making it tidy, and a digest that does not depend on how it was written.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Event, Key};

/// serde_json's own limit.
pub(crate) const MAX_NESTING: usize = 127;

const MAX_VALUES: usize = 1_000_000;

/// A list of more would take far more memory to answer than it took to send.
const MAX_EVENTS_IN_BODY: usize = 100_000;

/// The events of a request: one, an array, or one after another. The outer error is for a body that is not JSON.
pub fn events_of_body(body: &str) -> Result<Vec<Result<Event, String>>, String> {
    let text = tidy(body.trim_start_matches('\u{feff}'));
    let values = || serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    let items = match text.bytes().next() {
        None => return Err("the body is empty".into()),
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(&text),
        Some(_) => values().collect(),
    };
    let items = items.map_err(|error| {
        let as_sent = serde_json::Deserializer::from_str(body).into_iter::<IgnoredAny>().find_map(Result::err);
        format!("the body is not JSON: {}", as_sent.unwrap_or(error))
    })?;
    if items.len() > MAX_EVENTS_IN_BODY {
        return Err(format!("a request is limited to {MAX_EVENTS_IN_BODY} events"));
    }
    Ok(items.into_iter().map(|item| Event::read(item.get().into())).collect())
}

/// The text on one line. Python writes NaN, Infinity and half a surrogate pair, which are not JSON: they become null
/// and U+FFFD.
pub(crate) fn tidy(text: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'"' | b'N' | b'I' | b' ' | b'\t' | b'\n' | b'\r'))
    {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        if rest.starts_with('"') {
            rest = copy_string(rest, &mut out);
        } else if let Some(after) = rest.strip_prefix("NaN").or_else(|| rest.strip_prefix("Infinity")) {
            out.truncate(out.strip_suffix('-').map_or(out.len(), str::len));
            out.push_str("null");
            rest = after;
        } else if rest.starts_with(['N', 'I']) {
            out.push_str(&rest[..1]);
            rest = &rest[1..];
        } else {
            rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
            // `1 2` must not become a number.
            let is_gap = !out.is_empty() && !out.ends_with(['{', '[', ',', ':', '"', '}', ']']);
            out.extend((is_gap && !rest.is_empty() && !rest.starts_with(['}', ']', ','])).then_some(' '));
        }
    }
    out + rest
}

/// Gives what follows the string that `text` starts with.
fn copy_string<'t>(text: &'t str, out: &mut String) -> &'t str {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut copied, mut at) = (0, 1);
    while let Some(step) =
        text.as_bytes().get(at..).and_then(|rest| rest.iter().position(|byte| matches!(byte, b'"' | b'\\')))
    {
        at += step;
        if text.as_bytes()[at] == b'"' {
            out.push_str(&text[copied..=at]);
            return &text[at + 1..];
        }
        match unit(&text[at..]) {
            Some(0xd800..0xdc00) if matches!(unit(&text[at + 6..]), Some(0xdc00..0xe000)) => at += 12,
            Some(0xd800..0xe000) => {
                out.extend([&text[copied..at], "\\ufffd"]);
                at += 6;
                copied = at;
            }
            _ => at += 2,
        }
    }
    out.push_str(&text[copied..]);
    ""
}

/// The same for any order of keys and any way of escaping.
pub(crate) fn digest(text: &str) -> Result<Key, String> {
    // Each value can take a hundred times its text once it is read.
    if text.len() > MAX_VALUES && count_values(text) > MAX_VALUES {
        return Err(format!("it holds more than {MAX_VALUES} values"));
    }
    let (mut bytes, mut reader) = (Vec::with_capacity(text.len()), serde_json::Deserializer::from_str(text));
    match Canonical(&mut bytes).deserialize(&mut reader).and_then(|()| reader.end()) {
        Ok(()) => Ok(Key::of(&[&bytes])),
        Err(error) if error.to_string().starts_with("recursion") => {
            Err(format!("it is nested more than {MAX_NESTING} deep"))
        }
        Err(error) => Err(format!("it is not JSON: {}", without_position(&error))),
    }
}

/// Near enough: one for each comma outside a string.
fn count_values(mut text: &str) -> usize {
    let (mut count, mut skipped) = (0, String::new());
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'"' | b',')) {
        count += usize::from(text.as_bytes()[at] == b',');
        text = if text.as_bytes()[at] == b',' { &text[at + 1..] } else { copy_string(&text[at..], &mut skipped) };
        skipped.clear();
    }
    count
}

/// A position would be one in the tidy text, which nobody has seen.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause).chars().take(300).collect()
}

/// Writes a value as it is read, since a tree of it could take thirty times its size.
struct Canonical<'b>(&'b mut Vec<u8>);

impl Canonical<'_> {
    fn scalar<E>(self, tag: u8, bytes: &[u8]) -> Result<(), E> {
        self.0.push(tag);
        self.0.extend_from_slice(bytes);
        // No text holds this byte.
        self.0.push(0xff);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Canonical<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Canonical<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar(b'n', &[])
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(b'b', &[value.into()])
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.scalar(b'#', value.to_string().as_bytes())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar(b'#', value.to_string().as_bytes())
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.scalar(b'f', &value.to_le_bytes())
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.scalar(b'"', value.as_bytes())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while items.next_element_seed(Canonical(self.0))?.is_some() {}
        self.scalar(b']', &[])
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.0.push(b'{');
        let mut bounds = vec![self.0.len()];
        while entries.next_key_seed(Canonical(self.0))?.is_some() {
            entries.next_value_seed(Canonical(self.0))?;
            bounds.push(self.0.len());
        }
        let mut written: Vec<&[u8]> = bounds.windows(2).map(|pair| &self.0[pair[0]..pair[1]]).collect();
        if !written.is_sorted() {
            written.sort_unstable();
            let sorted = written.concat();
            self.0[bounds[0]..].copy_from_slice(&sorted);
        }
        self.scalar(b'}', &[])
    }
}
