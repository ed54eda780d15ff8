use std::collections::BTreeMap;

use colline::{Certainty, Lineage, RowKind, marker};

/// A line for each target column, and one for each kind of row edge into each target.
pub(crate) fn describe_edges(lineage: &Lineage) -> String {
    let mark = |certainty| match certainty {
        Certainty::Exact => "",
        Certainty::Inferred => "~",
        _ => "?",
    };
    let table = |id: &str, files: &[colline::DataFile]| match id {
        marker::FILE => format!(
            "<{}>",
            files.iter().map(|file| format!("{} {}", file.namespace, file.name)).collect::<Vec<_>>().join(", ")
        ),
        _ => id.into(),
    };
    let mut lines: BTreeMap<(bool, String), Vec<String>> = BTreeMap::new();
    for edge in lineage.edges() {
        let written = if edge.source == marker::FILE { &edge.target_files } else { &edge.files };
        let target = if edge.target == marker::RESULT { String::new() } else { table(&edge.target, written) + "." };
        let except: String = edge.except.iter().map(|name| format!(" -{name}")).collect();
        let source =
            format!("{}.{}{}{except}", table(&edge.source, &edge.files), edge.source_column, mark(edge.certainty));
        lines.entry((false, format!("{target}{}", edge.target_column))).or_default().push(source);
    }
    for edge in lineage.row_edges() {
        for kind in edge.kinds.iter().copied().map(RowKind::as_str) {
            let target = if edge.target == marker::RESULT { String::new() } else { format!(" {}", edge.target) };
            lines.entry((true, format!("({kind}{target})"))).or_default().push(format!(
                "{}.{}{}",
                edge.source,
                edge.source_column,
                mark(edge.certainty)
            ));
        }
    }
    lines.into_iter().map(|((_, target), sources)| format!("{target} <- {}\n", sources.join(", "))).collect()
}
