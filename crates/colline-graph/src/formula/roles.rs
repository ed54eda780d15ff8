//! What a formula does with each column that it reads.

use rustc_hash::FxHashMap;

use super::tokens::{Kind, tokens};
use super::{Definition, Definitions, Part};
use crate::{Derivation, Edge, Text};

/// The ways in which one column is used. Each is true if any of its uses is so.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Roles {
    /// Its value reaches the result in the clear.
    pub clear: bool,
    pub hashed: bool,
    pub counted: bool,
    /// It chooses among values, as in `CASE WHEN`.
    pub conditional: bool,
    /// It partitions or orders a window.
    pub window: bool,
}

/// What encloses a use.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Frame {
    Plain,
    Count,
    Hash,
    Condition,
    Window,
}

fn frame_of(function: &str) -> Frame {
    let name = function.to_uppercase();
    let is_digest = name
        .strip_prefix("SHA")
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(|first: char| first.is_ascii_digit()));
    match &*name {
        "OVER" => Frame::Window,
        "FILTER" | "IF" | "IFF" | "IIF" | "COUNTIF" | "COUNT_IF" => Frame::Condition,
        "COUNT" | "COUNT_BIG" | "APPROX_COUNT_DISTINCT" | "APPROX_DISTINCT" => Frame::Count,
        "FARM_FINGERPRINT" | "DIGEST" | "CRC32" | "CHECKSUM" | "CRYPT" => Frame::Hash,
        _ if is_digest
            || name.starts_with("MD5")
            || name.starts_with("HMAC")
            || (name.contains("HASH") && !name.contains("GEOHASH")) =>
        {
            Frame::Hash
        }
        _ => Frame::Plain,
    }
}

impl Roles {
    fn within(self, frame: Frame) -> Self {
        let (is_value, none) =
            (self.clear || self.hashed || self.counted, Self { clear: false, hashed: false, counted: false, ..self });
        match frame {
            Frame::Plain => self,
            Frame::Count => Self { counted: is_value, ..none },
            Frame::Hash => Self { hashed: is_value, ..none },
            Frame::Condition => Self { conditional: is_value || self.conditional, ..none },
            Frame::Window => Self { window: is_value || self.window, ..none },
        }
    }

    fn add(&mut self, other: Self) {
        self.clear |= other.clear;
        self.hashed |= other.hashed;
        self.counted |= other.counted;
        self.conditional |= other.conditional;
        self.window |= other.window;
    }
}

type ByColumn = FxHashMap<(Text, Text), Roles>;

impl Definition<'_> {
    /// The roles of each stored column that it names.
    pub(crate) fn roles(&self) -> ByColumn {
        let mut of_steps: FxHashMap<u32, ByColumn> = FxHashMap::default();
        for (step, formula) in self.steps() {
            of_steps.insert(step, roles(&formula.parts, &of_steps));
        }
        roles(&self.parts, &of_steps)
    }
}

fn roles(parts: &[Part], of_steps: &FxHashMap<u32, ByColumn>) -> ByColumn {
    // For each open bracket or CASE, what it is and the name before it.
    let (mut found, mut open, mut last_name) = (ByColumn::default(), Vec::<(Frame, &str)>::new(), "");
    for part in parts {
        let frame = open.iter().map(|(frame, _)| *frame).fold(Frame::Plain, |a, b| if b > a { b } else { a });
        match part {
            Part::Column { table, column, .. } => {
                found
                    .entry((table.clone(), column.clone()))
                    .or_default()
                    .add(Roles { clear: true, ..Roles::default() }.within(frame));
            }
            Part::Step { step } => {
                for (column, roles) in of_steps.get(step).into_iter().flatten() {
                    found.entry(column.clone()).or_default().add(roles.within(frame));
                }
            }
            Part::Text(text) => {
                for (kind, token) in tokens(text).filter(|(kind, _)| *kind != Kind::Space) {
                    match (token, open.last_mut()) {
                        ("(" | "[" | "{", _) => open.push((frame_of(last_name), last_name)),
                        ("CASE", _) => open.push((Frame::Condition, token)),
                        ("WHEN", Some((frame, "CASE"))) => *frame = Frame::Condition,
                        ("THEN" | "ELSE", Some((frame, "CASE"))) | (",", Some((frame, "IF" | "IFF" | "IIF"))) => {
                            *frame = Frame::Plain
                        }
                        (")" | "]" | "}", _) | ("END", Some((_, "CASE"))) => drop(open.pop()),
                        _ => {}
                    }
                    last_name = if kind == Kind::Name { token } else { "" };
                }
            }
        }
    }
    found
}

impl Definitions<'_> {
    /// What the jobs that make an edge do with its source. Where that is not known, it is in the clear.
    pub(crate) fn roles_of(&self, edge: &Edge) -> Roles {
        let (source, mut all) = ((edge.source.clone(), edge.source_column.clone()), Roles::default());
        if !edge.is_identity() {
            let definitions = self.of(&edge.target, &edge.target_column);
            definitions
                .iter()
                .filter_map(|definition| definition.roles().remove(&source))
                .for_each(|roles| all.add(roles));
        }
        // An edge that was joined across a hidden table has each step, and no formula.
        let hashes = |derivation: &Derivation| {
            derivation
                .operations
                .iter()
                .filter_map(|step| step.function_name.as_ref())
                .any(|name| frame_of(name) == Frame::Hash)
        };
        all.hashed |= all == Roles::default() && !edge.derivations.is_empty() && edge.derivations.iter().all(hashes);
        Roles { clear: all.clear || all == Roles::default(), ..all }
    }
}
