//! The result of `analyze`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use colline::{Category, Certainty, Diagnostic, Dialect, Edge, Lineage, Node, NodeKind, Provenance, Text, marker};
use colline_graph::real_column_count;
use colline_project::Analysis;

use super::diagnostics;
use super::output::printable;

const MAX_LISTED_TABLES: usize = 100;
const MAX_LISTED_INPUTS: usize = 4;

fn is_table(node: &&Node) -> bool {
    node.id != marker::FILE
}

fn tables_of_kind(lineage: &Lineage, kind: &NodeKind) -> usize {
    lineage.nodes().iter().filter(is_table).filter(|node| node.kind == *kind).count()
}

fn edges_of_certainty(lineage: &Lineage, certainty: Certainty) -> usize {
    lineage.edges().iter().filter(|edge| edge.certainty == certainty).count()
}

fn star_edges(lineage: &Lineage) -> usize {
    lineage.edges().iter().filter(|edge| edge.source_column == marker::STAR && edge.source != marker::FILE).count()
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn write_text(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let lineage = &analysis.lineage;
    write_tables(lineage, out)?;
    diagnostics::write_in_sources(analysis, out)?;

    let dialect = lineage.metadata().and_then(|metadata| metadata.dialect.as_deref());
    writeln!(
        out,
        "Read {}{}: {}.",
        counted(analysis.sources.count, "file"),
        dialect.map(|dialect| format!(" as {}", printable(dialect))).unwrap_or_default(),
        counted(lineage.jobs().len(), "job")
    )?;
    let kinds = [NodeKind::Source, NodeKind::Transform, NodeKind::Target]
        .map(|kind| counted(tables_of_kind(lineage, &kind), kind.as_str()));
    let tables = || lineage.nodes().iter().filter(is_table);
    writeln!(
        out,
        "{} ({}) with {}.",
        counted(tables().count(), "table"),
        kinds.join(", "),
        counted(tables().map(real_column_count).sum(), "column")
    )?;
    let [exact, inferred, ambiguous] = [Certainty::Exact, Certainty::Inferred, Certainty::Ambiguous]
        .map(|certainty| edges_of_certainty(lineage, certainty));
    let (edges, row_edges) =
        (counted(lineage.edges().len(), "column edge"), counted(lineage.row_edges().len(), "row edge"));
    writeln!(out, "{edges} ({exact} exact, {inferred} inferred, {ambiguous} ambiguous) and {row_edges}.")?;
    let [declared, observed, both] = [Provenance::Declared, Provenance::Observed, Provenance::Both]
        .map(|provenance| lineage.edges().iter().filter(|edge| edge.provenance == provenance).count());
    if observed + both > 0 {
        writeln!(out, "Of the column edges, {declared} are declared, {observed} observed in runs, and {both} both.")?;
    }
    if star_edges(lineage) > 0 {
        writeln!(out, "{} from a star that could not be expanded.", counted(star_edges(lineage), "edge"))?;
    }
    let is_guess = |edge: &&Edge| edge.certainty != Certainty::Exact || edge.source_column == marker::STAR;
    if lineage.edges().iter().filter(is_guess).any(|edge| edge.source != marker::FILE) {
        writeln!(out, "Some tables' columns are not known. Add their DDL, --schema or --connect to make these exact.")?;
    }
    writeln!(out, "{}.", diagnostics::tally(lineage))?;
    let could_be_dialect = |own: &Diagnostic| matches!(own.category, Category::Syntax | Category::Unresolved);
    if dialect == Some(Dialect::Generic.name()) && lineage.diagnostics().iter().any(could_be_dialect) {
        writeln!(
            out,
            "The SQL was read as generic. Naming its dialect, with --dialect or in colline.toml, may settle some."
        )?;
    }
    Ok(())
}

/// A line for each table that is built, with what it reads.
fn write_tables(lineage: &Lineage, out: &mut dyn Write) -> io::Result<()> {
    let mut inputs: BTreeMap<&Text, Vec<&Text>> = BTreeMap::new();
    let edges = lineage.edges().iter().map(|edge| (&edge.source, &edge.target));
    let jobs = lineage.jobs().iter().flat_map(|job| {
        job.outputs.iter().take(1).flat_map(|output| job.inputs.iter().map(move |input| (input, output)))
    });
    for (source, target) in edges.chain(lineage.row_edges().iter().map(|edge| (&edge.source, &edge.target))).chain(jobs)
    {
        let known = inputs.entry(target).or_default();
        if let (Err(position), true) = (known.binary_search(&source), source != target) {
            known.insert(position, source);
        }
    }
    let built: Vec<&Node> =
        lineage.nodes().iter().filter(is_table).filter(|node| node.kind != NodeKind::Source).collect();
    let listed = &built[..built.len().min(MAX_LISTED_TABLES)];
    let Some(width) = listed.iter().map(|node| node.id.chars().count().clamp("TABLE".len(), 60)).max() else {
        return Ok(());
    };
    writeln!(out, "{:width$}  {:9}  COLUMNS  READS", "TABLE", "TYPE")?;
    for node in listed {
        let inputs = inputs.get(&node.id).map_or(&[][..], Vec::as_slice);
        let mut names: Vec<String> = inputs.iter().take(MAX_LISTED_INPUTS).map(|id| printable(id).into()).collect();
        names.extend(
            (inputs.len() > MAX_LISTED_INPUTS).then(|| format!("and {} more", inputs.len() - MAX_LISTED_INPUTS)),
        );
        let columns =
            format!("{}{}", real_column_count(node), if node.column(marker::STAR).is_some() { "+*" } else { "" });
        let line = format!(
            "{:width$}  {:9}  {columns:>7}  {}",
            printable(&node.id),
            printable(node.kind.as_str()),
            names.join(", ")
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    if built.len() > listed.len() {
        writeln!(out, "and {} more, which `colline export json` lists", built.len() - listed.len())?;
    }
    writeln!(out)
}

pub(super) fn write_json(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let lineage = &analysis.lineage;
    let tables = || lineage.nodes().iter().filter(is_table);
    let summary = serde_json::json!({
        "files": analysis.sources.count,
        "jobs": lineage.jobs().len(),
        "tables": tables().count(),
        "sources": tables_of_kind(lineage, &NodeKind::Source),
        "transforms": tables_of_kind(lineage, &NodeKind::Transform),
        "targets": tables_of_kind(lineage, &NodeKind::Target),
        "columns": tables().map(real_column_count).sum::<usize>(),
        "edges": lineage.edges().len(),
        "inferred_edges": edges_of_certainty(lineage, Certainty::Inferred),
        "ambiguous_edges": edges_of_certainty(lineage, Certainty::Ambiguous),
        "star_edges": star_edges(lineage),
        "row_edges": lineage.row_edges().len(),
        "diagnostics": lineage.diagnostics(),
        "diagnostics_omitted": lineage.diagnostics_omitted(),
    });
    super::output::write_json(&summary, out)
}
