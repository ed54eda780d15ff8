//! The commands that ask a graph something.

use std::io::{self, Write};

use colline::WalkOptions;
use colline::answers::{Direction, Gaps};
use serde::Serialize;

use super::arguments::{Question, Walk};
use super::inputs::Inputs;
use super::output::{Printing, write_json};
use super::{Failure, Outcome, answers};

fn show<A: Serialize>(
    answer: &A,
    gaps: &Gaps,
    printing: &Printing,
    as_text: fn(&A, &mut dyn Write) -> io::Result<()>,
) -> Result<Outcome, Failure> {
    printing.write(|out| write_json(answer, out), |out| as_text(answer, out).and_then(|()| answers::gaps(gaps, out)))
}

impl Walk {
    fn options(&self) -> WalkOptions {
        WalkOptions::default().depth(self.depth).row_edges(!self.no_row_edges)
    }
}

pub(super) fn reach(direction: Direction, name: &str, walk: &Walk, inputs: Inputs) -> Result<Outcome, Failure> {
    let inputs = if direction == Direction::Downstream { inputs.with_whole_database() } else { inputs };
    inputs.with_analysis(|analysis| {
        let answer = if direction == Direction::Upstream {
            colline::upstream(&analysis.lineage, name, walk.options())?
        } else {
            colline::downstream(&analysis.lineage, name, walk.options())?
        };
        show(&answer, &answer.gaps, &walk.printing, answers::reach)
    })
}

pub(super) fn tagged(tag: &str, walk: &Walk, inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_whole_database().with_analysis(|analysis| {
        let answer = colline::downstream_of_tag(&analysis.lineage, tag, walk.options())?;
        show(&answer, &answer.gaps, &walk.printing, answers::tagged)
    })
}

pub(super) fn impact(Question { name, printing, inputs }: Question) -> Result<Outcome, Failure> {
    inputs.with_whole_database().with_analysis(|analysis| {
        let answer = colline::impact(&analysis.lineage, &name)?;
        show(&answer, &answer.gaps, &printing, answers::impact)
    })
}

pub(super) fn explain(Question { name, printing, inputs }: Question) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = colline::explain(&analysis.lineage, &name)?;
        show(&answer, &answer.gaps, &printing, answers::explanation)
    })
}

pub(super) fn unused(roots: &[String], printing: &Printing, inputs: Inputs) -> Result<Outcome, Failure> {
    let leaves_database_unsearched = inputs.leaves_database_unsearched();
    inputs.with_analysis(|analysis| {
        let mut answer = colline::unused_by(&analysis.lineage, roots)?;
        if leaves_database_unsearched {
            let note = "the database's own views, routines and triggers were not searched; `colline impact` does that";
            answer.gaps.notes.push(note.into());
        }
        show(&answer, &answer.gaps, printing, answers::unused)
    })
}

pub(super) fn audit(tag: &str, printing: &Printing, inputs: Inputs) -> Result<Outcome, Failure> {
    let tags = inputs.config()?.tags;
    inputs.with_analysis(|analysis| {
        for pattern in tags.unmatched(tag, &analysis.lineage) {
            super::output::say(&format!("warning: no column matches {pattern}, which colline.toml tags {tag}"));
        }
        let answer = colline::audit(&analysis.lineage, tag)?;
        let outcome = show(&answer, &answer.gaps, printing, answers::audit)?;
        Ok(if answer.untagged.is_empty() { outcome } else { Outcome::Findings })
    })
}
