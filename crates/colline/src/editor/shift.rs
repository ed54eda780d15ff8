//! Between the text that an editor shows, and the last text of that file that could be parsed.

use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::Position;
use crate::source::Lines;

/// After this long, a rougher diff will do.
const DIFF_TIME: Duration = Duration::from_millis(50);

pub(super) struct Shift {
    analysed: String,
    shown: String,
    /// The runs that both have, in order.
    runs: Vec<Run>,
}

struct Run {
    in_analysed: usize,
    in_shown: usize,
    length: usize,
}

impl Shift {
    pub(super) fn new(analysed: String, shown: String) -> Self {
        let mut runs = Vec::new();
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(analysed.as_str(), shown.as_str());
        let (mut in_analysed, mut in_shown) = (0, 0);
        for operation in diff.ops() {
            let old = diff.old_slices()[operation.old_range()].concat();
            let new = diff.new_slices()[operation.new_range()].concat();
            let prefix = common_prefix(&old, &new);
            runs.push(Run { in_analysed, in_shown, length: prefix });
            in_analysed += old.len();
            in_shown += new.len();
            if operation.tag() == DiffTag::Replace {
                let ends = old[prefix..].chars().rev().zip(new[prefix..].chars().rev());
                let length: usize = ends.take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum();
                runs.push(Run { in_analysed: in_analysed - length, in_shown: in_shown - length, length });
            }
        }
        runs.retain(|run| run.length > 0);
        Self { analysed, shown, runs }
    }

    /// Text that is new has no place there.
    pub(super) fn to_analysed(&self, position: Position) -> Option<Position> {
        let offset = Lines::new(&self.shown).offset(position);
        let run = self.runs.iter().rfind(|run| (run.in_shown..=run.in_shown + run.length).contains(&offset))?;
        Some(Lines::new(&self.analysed).position(run.in_analysed + offset - run.in_shown))
    }

    /// Text that is gone is placed where it was.
    pub(super) fn to_shown(&self, position: Position) -> Position {
        let offset = Lines::new(&self.analysed).offset(position);
        let run = self.runs.iter().rfind(|run| run.in_analysed <= offset);
        Lines::new(&self.shown).position(run.map_or(0, |run| run.in_shown + run.length.min(offset - run.in_analysed)))
    }
}

/// How many bytes two texts start with alike.
pub(super) fn common_prefix(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}
