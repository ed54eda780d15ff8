//! Answers many questions about one graph, which is read once. The Python package asks them.
//!
//! Each line of the input is a question, and each line of the output is `{"answer": …}` or `{"error": …}`.

use std::io::{self, BufRead, Write};

use colline::{Lineage, WalkOptions};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::inputs::Inputs;
use super::{Failure, Outcome};

#[derive(Deserialize)]
#[serde(tag = "question", rename_all = "snake_case")]
enum Question {
    Upstream(Walk),
    Downstream(Walk),
    Impact { name: String },
    Explain { name: String },
    Unused { roots: Vec<String> },
    Usage { names: Vec<String> },
    Audit { tag: String },
}

#[derive(Deserialize)]
struct Walk {
    name: String,
    depth: Option<u32>,
    row_edges: bool,
}

impl Walk {
    fn options(&self) -> WalkOptions {
        WalkOptions::default().depth(self.depth).row_edges(self.row_edges)
    }
}

pub(super) fn run(inputs: Inputs) -> Result<Outcome, Failure> {
    inputs.with_analysis(|analysis| {
        let mut out = io::stdout().lock();
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            let reply = answer(&analysis.lineage, &line)
                .unwrap_or_else(|failure| json!({"error": failure.to_string()}).to_string());
            let written = writeln!(out, "{reply}").and_then(|()| out.flush());
            written.map_err(|cause| Failure::Write { place: "an answer".into(), cause })?;
        }
        Ok(Outcome::Done)
    })
}

fn answer(lineage: &Lineage, question: &str) -> Result<String, Failure> {
    match serde_json::from_str(question).map_err(|cause| Failure::Refused(cause.to_string()))? {
        Question::Upstream(walk) => reply(colline::upstream(lineage, &walk.name, walk.options())?),
        Question::Downstream(walk) => reply(colline::downstream(lineage, &walk.name, walk.options())?),
        Question::Impact { name } => reply(colline::impact(lineage, &name)?),
        Question::Explain { name } => reply(colline::explain(lineage, &name)?),
        Question::Unused { roots } => reply(colline::unused_by(lineage, &roots)?),
        Question::Usage { names } => reply(colline::usage_of(lineage, &names)?),
        Question::Audit { tag } => reply(colline::audit(lineage, &tag)?),
    }
}

fn reply(answer: impl Serialize) -> Result<String, Failure> {
    let text = serde_json::to_string(&answer).map_err(|cause| Failure::Refused(cause.to_string()))?;
    Ok(format!("{{\"answer\":{text}}}"))
}
