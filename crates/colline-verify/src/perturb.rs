//! The ways in which one column is changed.

use std::collections::BTreeMap;

use colline_sql::DataKind;

use crate::table::{Cell, Column};
use crate::values::{nth, shifted, spells};

/// So far that a shifted value is unlikely to be any other column's, and still fits a SMALLINT.
const FAR: i64 = 10_007;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    FarShift,
    Nulls,
    Shuffle,
    /// Each value becomes the next one, so that groups stay whole and joins still match.
    Rotation,
    NearShift,
    /// To the constants that the SQL compares the column with.
    Constants,
    SomeNulls,
    FarShiftDown,
}

impl Change {
    /// Every column gets these.
    pub(crate) const FIRST: [Self; 3] = [Self::FarShift, Self::Nulls, Self::Shuffle];

    /// These follow for as long as an edge of the column is not confirmed.
    pub(crate) const FURTHER: [Self; 5] =
        [Self::Rotation, Self::NearShift, Self::Constants, Self::SomeNulls, Self::FarShiftDown];

    /// The column's new values, unless they would be the same.
    pub(crate) fn apply(self, column: &Column, values: &[Cell], constants: &[String]) -> Option<Vec<Cell>> {
        let shift = |steps: i64| {
            let moved = |value: &Cell| match (value, column.kind()) {
                (Some(text), Some(kind)) => shifted(text, kind, steps).or(value.clone()),
                (Some(text), None) if column.item_kind().is_some_and(DataKind::is_number) => Some(with_digit(text)),
                (None, Some(kind)) => Some(nth(steps, kind)),
                _ => value.clone(),
            };
            values.iter().map(moved).collect()
        };
        let changed: Vec<Cell> = match self {
            Self::FarShift => shift(FAR),
            Self::NearShift => shift(1),
            Self::FarShiftDown => shift(-FAR),
            Self::Nulls => vec![None; values.len()],
            Self::SomeNulls => {
                values.iter().zip(0..).map(|(value, at)| value.clone().filter(|_| at % 2 == 1)).collect()
            }
            Self::Shuffle => {
                let mut shuffled = values.to_vec();
                fastrand::Rng::with_seed(values.len() as u64).shuffle(&mut shuffled);
                shuffled
            }
            Self::Rotation => {
                let distinct: std::collections::BTreeSet<&String> = values.iter().flatten().collect();
                let next: BTreeMap<_, _> = distinct.iter().zip(distinct.iter().cycle().skip(1)).collect();
                values.iter().map(|value| value.as_ref().map(|value| (*next[&value]).clone())).collect()
            }
            Self::Constants => {
                let fitting =
                    constants.iter().filter(|constant| column.kind().is_some_and(|kind| spells(constant, kind)));
                fitting.cycle().take(values.len()).cloned().map(Some).collect()
            }
        };
        Some(changed).filter(|changed| changed.len() == values.len() && changed != values)
    }
}

/// A list of numbers, with a 1 before each.
fn with_digit(list: &str) -> String {
    let mut out = String::new();
    for letter in list.chars() {
        out.extend((letter.is_ascii_digit() && out.ends_with(['[', '{', ',', ' ', '-'])).then_some('1'));
        out.push(letter);
    }
    out
}
