//! The order of units, which decides only what their SQL leaves open, such as which of two migrations runs first.
//!
//! Models come first, by their ids. Files follow by their names, with numbers compared by value, so that `V2` is before
//! `V10`. A folder's name counts only if it is numbered, as `2024_init`, `v2` and `release-1.4` are. Files that are still
//! level are ordered by their text, so that renaming any other folder changes nothing. A database's own definitions
//! come before all of those, and query history after them.

use std::cmp::Ordering;

use super::{Origin, Unit};

/// The part of a unit's place in the order that its name gives.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SortKey {
    Database(String),
    Model(String),
    File(String),
    History(usize),
}

impl SortKey {
    pub(super) fn of(unit: &Unit) -> Self {
        match unit.origin {
            Origin::Database => return Self::Database(unit.path.as_deref().unwrap_or_default().into()),
            Origin::History { order, .. } => return Self::History(order),
            Origin::Code => {}
        }
        if let Some(model) = &unit.model {
            return Self::Model(with_padded_numbers(&model.id));
        }
        let path = unit.path.as_deref().unwrap_or_default();
        let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
        let mut parts: Vec<&str> = folders.split('/').filter(|folder| is_numbered(folder)).collect();
        parts.push(file);
        Self::File(with_padded_numbers(&parts.join("/")))
    }
}

/// Orders two units that have the same [`SortKey`].
pub(super) fn break_tie(a: &Unit, b: &Unit) -> Ordering {
    (&a.text, &a.path, &a.project).cmp(&(&b.text, &b.path, &b.project))
}

fn is_numbered(folder: &str) -> bool {
    let starts_with_number = folder.trim_start_matches(['v', 'V']).starts_with(|first: char| first.is_ascii_digit());
    let is_version = |three: &[u8]| three[0].is_ascii_digit() && three[1] == b'.' && three[2].is_ascii_digit();
    starts_with_number || folder.as_bytes().windows(3).any(is_version)
}

fn with_padded_numbers(text: &str) -> String {
    /// The digits of the largest number that is compared by its value.
    const WIDTH: usize = 20;
    let mut padded = String::with_capacity(text.len() + WIDTH);
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            padded.extend(std::iter::repeat_n('0', WIDTH.saturating_sub(run.len())));
        }
        padded.push_str(&String::from_utf8_lossy(run));
    }
    padded
}
