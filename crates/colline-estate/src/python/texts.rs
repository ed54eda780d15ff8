//! A string that can have several values, one for each way through the conditions that are not known.

use std::rc::Rc;

use crate::traced::{MAX_MADE_BYTES, Traced};

/// A string with more values than this is not known.
const MAX_ALTERNATIVES: usize = 16;

/// A condition, by its number, and whether it held.
pub(super) type Choice = (u32, bool);

/// There is at least one.
#[derive(Clone)]
pub(super) struct Texts(Rc<[Alternative]>);

#[derive(Clone)]
struct Alternative {
    text: Traced,
    /// Under which it is the value, so that two strings that one `if` sets are never mixed.
    choices: Vec<Choice>,
}

impl From<Traced> for Texts {
    fn from(text: Traced) -> Self {
        Self(Rc::new([Alternative { text, choices: Vec::new() }]))
    }
}

impl Texts {
    fn of(mut alternatives: Vec<Alternative>) -> Option<Self> {
        if alternatives.len() > 1
            && alternatives.iter().all(|other| other.text.as_str() == alternatives[0].text.as_str())
        {
            return Some(alternatives.swap_remove(0).text.into());
        }
        let is_too_long = alternatives.iter().any(|alternative| alternative.text.len() > MAX_MADE_BYTES);
        if is_too_long || !(1..=MAX_ALTERNATIVES).contains(&alternatives.len()) {
            None
        } else {
            Some(Self(alternatives.into()))
        }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &Traced> {
        self.0.iter().map(|alternative| &alternative.text)
    }

    pub(super) fn first(&self) -> &Traced {
        &self.0[0].text
    }

    /// Its text, if it has only one.
    pub(super) fn only(&self) -> Option<&Traced> {
        if self.0.len() == 1 { Some(self.first()) } else { None }
    }

    /// Its text, if nothing about it is in doubt.
    pub(super) fn constant(&self) -> Option<&str> {
        self.only().filter(|text| text.is_certain()).map(Traced::as_str)
    }

    pub(super) fn bytes(&self) -> usize {
        self.iter().map(Traced::len).sum()
    }

    pub(super) fn map(&self, mut change: impl FnMut(&Traced) -> Option<Traced>) -> Option<Self> {
        self.flat_map(|text| change(text).map(Self::from))
    }

    /// Each value that each of its values leads to, but for those whose choices contradict.
    pub(super) fn flat_map(&self, mut change: impl FnMut(&Traced) -> Option<Self>) -> Option<Self> {
        let mut alternatives = Vec::new();
        for outer in self.0.iter() {
            for inner in change(&outer.text)?.0.iter() {
                if !inner.choices.iter().any(|(condition, held)| outer.choices.contains(&(*condition, !held))) {
                    let mut choices = [&outer.choices[..], &inner.choices].concat();
                    choices.sort_unstable();
                    choices.dedup();
                    alternatives.push(Alternative { text: inner.text.clone(), choices });
                }
            }
        }
        Self::of(alternatives)
    }

    /// The parts one after another.
    pub(super) fn concat(parts: &[Self]) -> Option<Self> {
        let mut whole = Self::from(Traced::default());
        // Most parts have one value, and a run of those is joined at once.
        for run in parts.chunk_by(|a, b| a.0.len() == 1 && b.0.len() == 1) {
            if run.iter().map(Self::bytes).sum::<usize>() > MAX_MADE_BYTES {
                return None;
            }
            let next =
                if run.len() == 1 { run[0].clone() } else { Traced::join(run.iter().map(Self::first), "").into() };
            whole = whole.flat_map(|start| next.map(|end| Some(Traced::join([start, end], ""))))?;
        }
        Some(whole)
    }

    /// The value after a condition that is not known.
    pub(super) fn either(condition: u32, if_held: &Self, if_not: &Self) -> Option<Self> {
        // A clause that one arm adds only reads more, and a run of such conditions would double the values each time.
        for (longer, shorter) in [(if_held, if_not), (if_not, if_held)] {
            let adds_clause = |(long, short): (&Traced, &Traced)| {
                let added = long.as_str().strip_prefix(short.as_str());
                added.is_some_and(|added| added.is_empty() || added.contains(char::is_whitespace))
            };
            if longer.0.len() == shorter.0.len() && longer.iter().zip(shorter.iter()).all(adds_clause) {
                return Some(longer.clone());
            }
        }
        let mut alternatives = Vec::new();
        for (texts, held) in [(if_held, true), (if_not, false)] {
            for alternative in texts.0.iter() {
                let choices = [&alternative.choices[..], &[(condition, held)]].concat();
                alternatives.push(Alternative { text: alternative.text.clone(), choices });
            }
        }
        Self::of(alternatives)
    }
}
