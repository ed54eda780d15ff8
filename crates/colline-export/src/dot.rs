use std::io::{self, Write};

use colline_graph::Certainty;

use crate::diagram::{COLOURS, Diagram, End, ROWS, xml};

impl Diagram {
    /// A Graphviz digraph. Each column is a port of its table.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "digraph lineage {{\n  rankdir=LR\n  ranksep=1\n  node [fontname=\"Helvetica\" fontsize=11]\n  edge [color=\"#666666\" arrowsize=0.7]"
        )?;
        for (position, name, shape) in self.shapes() {
            let (_, fill, line) = COLOURS.into_iter().find(|(kind, ..)| shape.kind == *kind).unwrap_or(COLOURS[0]);
            if shape.columns.is_empty() {
                let outline = if shape.kind == "task" { "ellipse" } else { "box" };
                writeln!(
                    out,
                    "  t{position} [shape={outline} style=\"filled,rounded\" fillcolor=\"{fill}\" color=\"{line}\" label=<{}>]",
                    label(name)
                )?;
                continue;
            }
            writeln!(
                out,
                "  t{position} [shape=plain label=<<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"4\" color=\"{line}\">"
            )?;
            writeln!(out, "    <tr><td port=\"name\" bgcolor=\"{fill}\"><b>{}</b></td></tr>", label(name))?;
            for (at, column) in shape.columns.iter().enumerate() {
                writeln!(out, "    <tr><td port=\"c{at}\" align=\"left\">{}</td></tr>", label(column))?;
            }
            writeln!(out, "  </table>>]")?;
        }
        for ((source, target), link) in &self.links {
            let style = match (link.kind.as_str(), link.certainty) {
                (ROWS, _) => " [style=dashed]",
                (_, Certainty::Ambiguous) => " [style=dotted]",
                ("aggregation", _) => " [color=\"#b5542b\" penwidth=2]",
                ("transformation", _) => " [color=\"#2b62b5\"]",
                _ => "",
            };
            writeln!(out, "  {} -> {}{style}", self.port(*source, "e"), self.port(*target, "w"))?;
        }
        writeln!(out, "}}")
    }

    fn port(&self, (shape, column): End, side: &str) -> String {
        match column {
            Some(column) => format!("t{shape}:c{column}:{side}"),
            None if self.shapes[shape].columns.is_empty() => format!("t{shape}"),
            None => format!("t{shape}:name:{side}"),
        }
    }
}

/// Graphviz fills in `\N` and its kin even here, and refuses an empty label.
fn label(text: &str) -> String {
    if text.is_empty() { " ".into() } else { xml(text).replace('\\', "\\\\") }
}
