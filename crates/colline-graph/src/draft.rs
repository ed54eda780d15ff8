//! Lets a project say what it knows of the tables, once their lineage is worked out.

use crate::normalize::Numbered;
use crate::{Diagnostic, Exposure, Job, Lineage, LineageBuilder, Node, Test};

/// The parts of a graph other than its edges. The nodes are sorted, and list every column that an edge has.
pub struct Draft<'g> {
    pub nodes: &'g mut Vec<Node>,
    pub jobs: &'g mut Vec<Job>,
    pub diagnostics: &'g mut Vec<Diagnostic>,
    pub tests: &'g mut Vec<Test>,
    pub exposures: &'g mut Vec<Exposure>,
}

impl Draft<'_> {
    /// Builds the graph. `describe` comes before types and labels are spread, so that those it gives spread too.
    pub fn build(builder: LineageBuilder, describe: impl FnOnce(Draft)) -> Lineage {
        let mut numbered = Numbered::new(builder.graph);
        let Lineage { nodes, jobs, diagnostics, tests, exposures, .. } = &mut numbered.graph;
        describe(Draft { nodes, jobs, diagnostics, tests, exposures });
        numbered.normalize_all_but_edges();
        numbered.finished()
    }
}
