//! A YAML document, with the place of each value in its text.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

/// Far deeper than any property file.
const MAX_DEPTH: usize = 100;

/// How many values and bytes of text all of a document's aliases may stand for.
const MAX_EXPANSION: usize = 20_000_000;

/// What one value counts for beside its text.
const VALUE_WEIGHT: usize = 16;

/// How far past the word before it a word of a value is looked for in the document.
const MAX_GAP: usize = 256;

#[derive(Clone)]
pub struct Tree {
    pub value: Value,
    /// From its first character to its last. A value that is left out has an empty range.
    pub range: Range<usize>,
    /// It is written between brackets or braces.
    pub is_flow: bool,
    /// It has an anchor or is an alias, so it stands in several places.
    pub is_shared: bool,
}

#[derive(Clone)]
pub enum Value {
    Null,
    Text(String),
    List(Vec<Tree>),
    /// Keys and values in turn.
    Map(Vec<Tree>),
}

/// Why a text cannot be read. It quotes none of the text, which could hold a password.
pub struct Fault {
    pub cause: &'static str,
    /// From 1.
    pub line: Option<usize>,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.cause)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ", at line {line}"))
    }
}

/// The values that anchors have named so far.
#[derive(Default)]
struct Anchored {
    by_id: BTreeMap<usize, Tree>,
    copied: usize,
}

impl Anchored {
    fn copy(&mut self, tree: &Tree) -> Result<Tree, Fault> {
        self.copied += tree.weight(0);
        if self.copied > MAX_EXPANSION {
            return Err(Fault { cause: "it holds too many values, once its aliases are expanded", line: None });
        }
        Ok(tree.clone())
    }

    fn remember(&mut self, id: usize, tree: &Tree) -> Result<(), Fault> {
        let copy = self.copy(tree)?;
        self.by_id.insert(id, copy);
        Ok(())
    }

    fn recall(&mut self, id: usize) -> Result<Option<Tree>, Fault> {
        let Some(tree) = self.by_id.remove(&id) else { return Ok(None) };
        let copy = self.copy(&tree)?;
        self.by_id.insert(id, tree);
        Ok(Some(copy))
    }
}

impl Tree {
    /// The first document as it is written, in which an alias has no value.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        Self::read(text, None)
    }

    /// The first document as it is meant: an alias has its anchor's value, and `<<` gives a mapping the keys that it lacks.
    pub fn parse_expanded(text: &str) -> Result<Self, Fault> {
        Self::read(text, Some(Anchored::default()))
    }

    fn read(text: &str, mut anchored: Option<Anchored>) -> Result<Self, Fault> {
        let mut open: Vec<Self> = Vec::new();
        let mut open_anchors: Vec<usize> = Vec::new();
        for parsed in Parser::new_from_str(text) {
            let (event, span) =
                parsed.map_err(|error| Fault { cause: "it is not valid YAML", line: Some(error.marker().line()) })?;
            let mut anchor = 0;
            let mut range = span.byte_range().unwrap_or_default();
            let start = |value, style, anchor_id: usize| Self {
                value,
                range: range.clone(),
                is_flow: style == StructureStyle::Flow,
                is_shared: anchor_id != 0,
            };
            let finished = match event {
                _ if open.len() > MAX_DEPTH => return Err(Fault { cause: "it is nested too deeply", line: None }),
                Event::SequenceStart { style, anchor_id, .. } => {
                    open.push(start(Value::List(Vec::new()), style, anchor_id));
                    open_anchors.push(anchor_id);
                    continue;
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    open.push(start(Value::Map(Vec::new()), style, anchor_id));
                    open_anchors.push(anchor_id);
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(mut closed) = open.pop() else { continue };
                    anchor = open_anchors.pop().unwrap_or_default();
                    let written = closed.children().iter().filter(|child| !child.range.is_empty());
                    closed.range.end = if closed.is_flow {
                        range.end
                    } else {
                        written.map(|child| child.range.end).max().unwrap_or(closed.range.end)
                    };
                    if anchored.is_some() {
                        closed.merge_keys();
                    }
                    closed
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    anchor = anchor_id;
                    let written = text.get(range.clone()).unwrap_or_default().trim_end();
                    let is_null = matches!(style, ScalarStyle::Plain { .. }) && ["", "~", "null"].contains(&&*value);
                    // The parser places a value that is left out at whatever comes next.
                    range.end = range.start + if is_null && written != value { 0 } else { written.len() };
                    let value = if is_null { Value::Null } else { Value::Text(value.into_owned()) };
                    Self { value, range, is_flow: false, is_shared: anchor_id != 0 }
                }
                Event::Alias { anchor_id, .. } => {
                    let meant = match &mut anchored {
                        Some(anchored) => anchored.recall(anchor_id)?,
                        None => None,
                    };
                    meant.unwrap_or(Self { value: Value::Null, range, is_flow: false, is_shared: true })
                }
                _ => continue,
            };
            if anchor != 0
                && let Some(anchored) = &mut anchored
            {
                anchored.remember(anchor, &finished)?;
            }
            match open.last_mut().map(|parent| &mut parent.value) {
                Some(Value::List(children) | Value::Map(children)) => children.push(finished),
                _ => return Ok(finished),
            }
        }
        Err(Fault { cause: "it holds no properties", line: None })
    }

    /// What a copy costs. Aliases can nest a value more deeply than any text does, and such a copy costs too much.
    fn weight(&self, depth: usize) -> usize {
        if depth > MAX_DEPTH {
            return MAX_EXPANSION;
        }
        let of_children: usize = self.children().iter().map(|child| child.weight(depth + 1)).sum();
        VALUE_WEIGHT + self.text().map_or(0, str::len) + of_children
    }

    /// Puts the entries that `<<` gives before the mapping's own, since the last of two counts.
    fn merge_keys(&mut self) {
        let Value::Map(children) = &mut self.value else { return };
        let Some(position) = children.as_chunks().0.iter().position(|[key, _]| key.text() == Some("<<")) else {
            return;
        };
        let merged = children.remove(2 * position + 1);
        children.remove(2 * position);
        let mappings = match merged.value {
            Value::List(mappings) => mappings,
            _ => vec![merged],
        };
        for mapping in mappings {
            if let Value::Map(entries) = mapping.value {
                children.splice(..0, entries);
            }
        }
    }

    /// A mapping's keys that are texts, each with its value.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let children = if let Value::Map(children) = &self.value { &children[..] } else { &[] };
        children.as_chunks().0.iter().filter_map(|[key, value]| Some((key.text()?, value)))
    }

    /// A list's items. Any other value stands for a list of one, and a null for an empty list.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            Value::Text(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    /// The items under a key.
    pub fn list(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::items)
    }

    /// The value under a key, unless it is null or a blank text.
    pub fn given(&self, key: &str) -> Option<&Self> {
        let value = self.get(key)?;
        match &value.value {
            Value::Null => None,
            Value::Text(text) if text.trim().is_empty() => None,
            _ => Some(value),
        }
    }

    /// The text under a key, trimmed, unless it is blank.
    pub fn text_of(&self, key: &str) -> Option<&str> {
        Some(self.given(key)?.text()?.trim())
    }

    /// What a key says, if that is a yes or a no in the words of any version of YAML.
    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.text_of(key)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// Pairs of an offset in its text and one in the document, from which the two run in step. The first is of offset 0.
    /// Quotes, escapes and folded lines put them out of step, so each word is looked for.
    pub fn places_in(&self, document: &str) -> Vec<(usize, usize)> {
        let text = self.text().unwrap_or_default();
        let mut places = vec![(0, self.range.start)];
        let mut in_document = self.range.start;
        let mut in_text = 0;
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            let end = document.floor_char_boundary(self.range.end.min(in_document + word.len() + MAX_GAP));
            if !word.is_empty()
                && let Some(gap) = document.get(in_document..end).and_then(|near| near.find(word))
            {
                in_document += gap;
                let (last_in_text, last_in_document) = places[places.len() - 1];
                if in_text == 0 {
                    places[0].1 = in_document;
                } else if last_in_document + (in_text - last_in_text) != in_document {
                    places.push((in_text, in_document));
                }
                in_document += word.len();
            }
            in_text += piece.len();
        }
        places
    }

    pub fn children(&self) -> &[Self] {
        match &self.value {
            Value::List(children) | Value::Map(children) => children,
            Value::Null | Value::Text(_) => &[],
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// A mapping's key of this name, and its value. Of two, the last counts.
    pub fn entry(&self, key: &str) -> Option<(&Self, &Self)> {
        let Value::Map(children) = &self.value else { return None };
        children.as_chunks().0.iter().rfind(|[own, _]| own.text() == Some(key)).map(|[key, value]| (key, value))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The item of a list that has this `name`, in any case and with or without quotes.
    pub fn named(&self, name: &str) -> Option<&Self> {
        let has_name = |item: &&Self| {
            item.get("name")
                .and_then(Self::text)
                .is_some_and(|own| own.trim_matches(['"', '`']).eq_ignore_ascii_case(name))
        };
        self.children().iter().rfind(has_name)
    }
}
