//! The commands that ask a graph something.

use std::io::{self, Write};

use colline_graph::query::{self, Direction, Gaps, Via};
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
    fn via(&self) -> Via {
        if self.no_row_edges { Via::Values } else { Via::Rows }
    }
}

pub(super) fn reach(direction: Direction, name: &str, walk: &Walk, inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = query::reach(&analysis.lineage, &analysis.lineage.find(name)?, direction, walk.via(), walk.depth);
        show(&answer, &answer.gaps, &walk.printing, answers::reach)
    })
}

pub(super) fn tagged(tag: &str, walk: &Walk, inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = query::tagged(&analysis.lineage, tag, walk.via(), walk.depth);
        if answer.tagged.is_empty() {
            let columns = analysis.lineage.nodes().iter().flat_map(|node| &node.columns);
            let known: std::collections::BTreeSet<&str> = columns
                .flat_map(|column| column.tags.iter().chain(column.meta.keys()))
                .map(|tag| tag.as_str())
                .collect();
            let advice = if known.is_empty() {
                "no column has any".into()
            } else {
                format!("columns have {}", Vec::from_iter(known.into_iter().take(20)).join(", "))
            };
            return Err(Failure::Refused(format!("no column has the dbt tag or meta {tag}; {advice}")));
        }
        show(&answer, &answer.gaps, &walk.printing, answers::tagged)
    })
}

pub(super) fn impact(Question { name, printing, inputs }: Question) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = query::impact(&analysis.lineage, &analysis.lineage.find(&name)?);
        show(&answer, &answer.gaps, &printing, answers::impact)
    })
}

pub(super) fn explain(Question { name, printing, inputs }: Question) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = colline_graph::explain(&analysis.lineage, &analysis.lineage.find(&name)?);
        show(&answer, &answer.gaps, &printing, answers::explanation)
    })
}

pub(super) fn unused(printing: &Printing, inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let answer = query::unused(&analysis.lineage);
        show(&answer, &answer.gaps, printing, answers::unused)
    })
}
