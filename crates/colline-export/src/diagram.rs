//! What every diagram draws: tables, tasks and the links between them.

use std::collections::BTreeMap;

use colline_graph::{Certainty, Job, Lineage, NodeKind, Text, marker};
use indexmap::{IndexMap, IndexSet};

pub struct Diagram {
    pub(crate) shapes: IndexMap<(Role, Text), Shape>,
    pub(crate) links: BTreeMap<(End, End), Link>,
}

/// A task can have a table's name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Table,
    Task,
}

pub(crate) struct Shape {
    /// A node's type, `file` or `task`.
    pub kind: Text,
    /// Empty in a diagram of tables.
    pub columns: IndexSet<Text>,
}

/// A shape and, if the link is a column's, that column, each by its position.
pub(crate) type End = (usize, Option<usize>);

pub(crate) struct Link {
    /// An edge's transformation, `values` for several, `rows` for row edges alone, or `task`.
    pub kind: Text,
    pub expression: Option<Text>,
    pub certainty: Certainty,
}

pub(crate) const ROWS: &str = "rows";

/// Whether the job has a name of its own, and is not just named for what it writes.
fn is_task(job: &Job) -> bool {
    let unnumbered =
        job.name.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map(|(name, _)| name);
    let is_output = |name: &str| {
        job.outputs.iter().any(|output| output == name || output.rsplit_once('/').is_some_and(|(_, own)| own == name))
    };
    !job.outputs.is_empty() && !is_output(&job.name) && !unnumbered.is_some_and(is_output)
}

impl Diagram {
    pub fn new(lineage: &Lineage, with_columns: bool) -> Self {
        let mut diagram = Self { shapes: IndexMap::new(), links: BTreeMap::new() };
        for node in lineage.nodes().iter().filter(|node| node.id != marker::FILE) {
            let columns = node.columns.iter().filter(|_| with_columns).map(|column| column.name.clone()).collect();
            let kind = if let NodeKind::Other(_) = node.kind { "transform" } else { node.kind.as_str() };
            diagram.shapes.insert((Role::Table, node.id.clone()), Shape { kind: kind.into(), columns });
        }
        let (tasks, statements): (Vec<&Job>, Vec<&Job>) = lineage.jobs().iter().partition(|job| is_task(job));
        // Between tables, a task stands in for the links that only it makes.
        let is_tasks = |source: &Text, target: &Text| {
            let links = |job: &&Job| job.inputs.contains(source) && job.outputs.contains(target);
            !with_columns
                && *source != marker::FILE
                && *target != marker::FILE
                && tasks.iter().any(links)
                && !statements.iter().any(links)
        };
        for edge in lineage.edges().iter().filter(|edge| !is_tasks(&edge.source, &edge.target)) {
            let kind = edge.transformation.as_ref().filter(|_| with_columns).map_or("values", |kind| kind.as_str());
            for (source, target) in pairs(edge.source_ids(), edge.target_ids()) {
                let ends = (
                    diagram.end(&source, with_columns.then_some(&edge.source_column)),
                    diagram.end(&target, with_columns.then_some(&edge.target_column)),
                );
                let link = Link {
                    kind: kind.into(),
                    expression: edge.expression.clone().filter(|_| with_columns),
                    certainty: edge.certainty,
                };
                diagram
                    .links
                    .entry(ends)
                    .and_modify(|known| known.certainty = known.certainty.min(edge.certainty))
                    .or_insert(link);
            }
        }
        for edge in lineage.row_edges().iter().filter(|edge| !is_tasks(&edge.source, &edge.target)) {
            for (source, target) in pairs(edge.source_ids(), edge.target_ids()) {
                let ends =
                    (diagram.end(&source, with_columns.then_some(&edge.source_column)), diagram.end(&target, None));
                diagram.links.entry(ends).or_insert(Link {
                    kind: ROWS.into(),
                    expression: None,
                    certainty: edge.certainty,
                });
            }
        }
        let plain = |kind: &str| Link { kind: kind.into(), expression: None, certainty: Certainty::Exact };
        let linked: IndexSet<(usize, usize)> =
            diagram.links.keys().map(|(source, target)| (source.0, target.0)).collect();
        let tables = |ids: &[Text]| ids.iter().filter(|id| **id != marker::FILE).cloned().collect::<Vec<_>>();
        for (source, target) in statements.iter().flat_map(|job| pairs(tables(&job.inputs), tables(&job.outputs))) {
            let ends = (diagram.end(&source, None), diagram.end(&target, None));
            if source != target && !linked.contains(&(ends.0.0, ends.1.0)) {
                diagram.links.insert(ends, plain(ROWS));
            }
        }
        for job in tasks {
            let task = (
                diagram
                    .shapes
                    .insert_full(
                        (Role::Task, job.name.clone()),
                        Shape { kind: "task".into(), columns: IndexSet::new() },
                    )
                    .0,
                None,
            );
            let inputs: Vec<(End, End)> =
                tables(&job.inputs).iter().map(|input| (diagram.end(input, None), task)).collect();
            let outputs: Vec<(End, End)> =
                tables(&job.outputs).iter().map(|output| (task, diagram.end(output, None))).collect();
            diagram.links.extend(inputs.into_iter().chain(outputs).map(|ends| (ends, plain("task"))));
        }
        diagram
    }

    pub fn link_count(&self) -> usize {
        self.links.len()
    }

    /// What is not a node is a file.
    fn end(&mut self, table: &Text, column: Option<&Text>) -> End {
        let entry = self.shapes.entry((Role::Table, table.clone()));
        let (position, shape) =
            (entry.index(), entry.or_insert_with(|| Shape { kind: "file".into(), columns: IndexSet::new() }));
        (position, column.map(|column| shape.columns.insert_full(column.clone()).0))
    }

    /// Each shape with its position and its name.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = (usize, &Text, &Shape)> {
        self.shapes.iter().enumerate().map(|(position, ((_, name), shape))| (position, name, shape))
    }
}

/// Names are never ids, so none can be taken for a keyword such as `end`.
pub(crate) fn id((shape, column): End) -> String {
    column.map_or(format!("t{shape}"), |column| format!("t{shape}c{column}"))
}

fn pairs(sources: Vec<Text>, targets: Vec<Text>) -> Vec<(Text, Text)> {
    sources.iter().flat_map(|source| targets.iter().map(move |target| (source.clone(), target.clone()))).collect()
}

/// Each kind of shape, with its fill and its outline.
pub(crate) const COLOURS: [(&str, &str, &str); 5] = [
    ("source", "#e3f2e6", "#4a8f5a"),
    ("transform", "#e8eefa", "#5b79b5"),
    ("target", "#fdf0dc", "#c48a2b"),
    ("file", "#f1f1f1", "#888888"),
    ("task", "#f3e8f8", "#8e5ba8"),
];

/// Text for XML, and for Graphviz's labels, which are XML too. XML cannot hold most control characters at all.
pub(crate) fn xml(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\'' | '\n' | '\t' | '[' | ']' => format!("&#{};", letter as u32),
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER.into(),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}
