//! The result of `analyze`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use colline::{
    Category, Certainty, Diagnostic, DiagnosticCode, Dialect, Edge, Lineage, Node, NodeKind, Provenance, Text, marker,
};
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

pub(super) fn write_text(analysis: &Analysis, shows_all_diagnostics: bool, out: &mut dyn Write) -> io::Result<()> {
    let lineage = &analysis.lineage;
    write_tables(lineage, out)?;
    diagnostics::write_in_sources(analysis, shows_all_diagnostics, out)?;

    let dialect = lineage.metadata().and_then(|metadata| metadata.dialect.as_deref());
    writeln!(
        out,
        "Read {}{}: {}.",
        if analysis.sources.count == 0 { "the database".into() } else { counted(analysis.sources.count, "file") },
        dialect.map(|dialect| format!(" as {}", printable(dialect))).unwrap_or_default(),
        counted(lineage.jobs().len(), "job")
    )?;
    if lineage.has_history() {
        let usage = colline::usage(lineage);
        writeln!(
            out,
            "Of the jobs, {} stand for {} logged queries, which `colline usage` ranks.",
            usage.shapes, usage.queries
        )?;
    }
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
    let causes = causes_of_breaks(lineage);
    if !causes.is_empty() {
        writeln!(out, "The graph falls apart where {}.", causes.join(", and where "))?;
        writeln!(out, "`colline init` proposes the [[files]] rules and the variables that would join it.")?;
    }
    Ok(())
}

/// Why tables that should be joined are not, as far as colline.toml can mend that.
fn causes_of_breaks(lineage: &Lineage) -> Vec<String> {
    let with_code =
        |code: DiagnosticCode| lineage.diagnostics().iter().filter(move |it| it.code.as_ref() == Some(&code));
    let is_file_model = |diagnostic: &&Diagnostic| diagnostic.job.is_some();
    let shared_names = with_code(DiagnosticCode::DuplicateModel).filter(is_file_model).count();
    let has_unfilled =
        with_code(DiagnosticCode::MissingVariable).chain(with_code(DiagnosticCode::RuntimeName)).next().is_some();
    let is_unfilled = |node: &&Node| has_unfilled && node.id.contains(['{', '(']);
    let counts = [
        (shared_names, "bare query", "bare queries", "a file's name that others have too"),
        (
            lineage.nodes().iter().filter(is_unfilled).count(),
            "table",
            "tables",
            "a placeholder with no value in the name",
        ),
        (
            with_code(DiagnosticCode::SimilarNames).count(),
            "name",
            "names",
            "fewer qualifiers than another that may be the same table",
        ),
    ];
    let sentence = |(count, one, several, what): (usize, &str, &str, &str)| match count {
        0 => None,
        1 => Some(format!("1 {one} has {what}")),
        _ => Some(format!("{count} {several} have {what}")),
    };
    counts.into_iter().filter_map(sentence).collect()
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
    let mut summary = serde_json::json!({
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
    let causes = causes_of_breaks(lineage);
    if !causes.is_empty() {
        summary["falls_apart"] = causes.into();
    }
    super::output::write_json(&summary, out)
}
