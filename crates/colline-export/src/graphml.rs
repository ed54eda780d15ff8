use std::io::{self, Write};

use crate::diagram::{Diagram, End, id, xml};

const KEYS: [(&str, &str); 7] = [
    ("node", "label"),
    ("node", "type"),
    ("node", "table"),
    ("node", "column"),
    ("edge", "transformation"),
    ("edge", "expression"),
    ("edge", "certainty"),
];

impl Diagram {
    /// A flat graph, which every reader takes. A column is a node that names its table.
    pub fn write_graphml(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">"
        )?;
        KEYS.iter().try_for_each(|(owner, key)| {
            writeln!(out, "  <key id=\"{key}\" for=\"{owner}\" attr.name=\"{key}\" attr.type=\"string\"/>")
        })?;
        writeln!(out, "  <graph id=\"lineage\" edgedefault=\"directed\">")?;
        let linked: std::collections::BTreeSet<End> =
            self.links.keys().flat_map(|(source, target)| [*source, *target]).collect();
        for (position, name, shape) in self.shapes() {
            if shape.columns.is_empty() || linked.contains(&(position, None)) {
                writeln!(
                    out,
                    "    <node id=\"{}\">{}</node>",
                    id((position, None)),
                    data(&[("label", name), ("type", &shape.kind)])
                )?;
            }
            for (at, column) in shape.columns.iter().enumerate() {
                let values = [
                    ("label", &*format!("{name}.{column}")),
                    ("type", &shape.kind),
                    ("table", name),
                    ("column", column),
                ];
                writeln!(out, "    <node id=\"{}\">{}</node>", id((position, Some(at))), data(&values))?;
            }
        }
        for ((source, target), link) in &self.links {
            let values = [
                ("transformation", &*link.kind),
                ("expression", link.expression.as_deref().unwrap_or_default()),
                ("certainty", link.certainty.as_str()),
            ];
            writeln!(out, "    <edge source=\"{}\" target=\"{}\">{}</edge>", id(*source), id(*target), data(&values))?;
        }
        writeln!(out, "  </graph>\n</graphml>")
    }
}

fn data(values: &[(&str, &str)]) -> String {
    values
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| format!("<data key=\"{key}\">{}</data>", xml(value)))
        .collect()
}
