//! The `export` command.

use std::io::{self, IsTerminal};

use colline::export::{
    self, Backend, BackendOptions, Diagram, DiagramFormat, DiagramOptions, Event, HtmlOptions, Ontology,
    OntologyFormat, OntologyOptions, OpenLineageExport, OpenLineageOptions,
};
use colline::{JsonOptions, Lineage, Project};
use colline_project::Depth;

use super::arguments::{Export, ExportFormat, OssieVersion, Writing};
use super::inputs::Inputs;
use super::output::say;
use super::summary::counted;
use super::{Failure, Outcome, diagnostics, ontology, plugin};

/// More would only wait for the one that writes the bytes out.
const MOST_WRITERS: usize = 8;

pub(super) fn run(Export { format, writing, inputs }: Export) -> Result<Outcome, Failure> {
    let built_in = <ExportFormat as clap::ValueEnum>::from_str(&format, true).ok();
    writing.check_flags(built_in)?;
    let Some(built_in) = built_in else { return through_plugin(&format, &writing, inputs) };
    let of_graph = |inputs: Inputs, write: &dyn Fn(&Project, &Lineage) -> Result<Outcome, Failure>| {
        inputs.with_project(Depth::Graph, |project| with_selection(project, &writing, |part| write(project, part)))
    };
    let of_diagram = |inputs, format| of_graph(inputs, &|_, lineage| diagram(format, lineage, &writing));
    match built_in {
        ExportFormat::Json => of_graph(inputs, &|project, lineage| json(lineage, &writing, project.config().threads)),
        ExportFormat::Openlineage => {
            of_graph(inputs, &|project, lineage| events(lineage, &writing, project.config().strict))
        }
        ExportFormat::Csv => of_graph(inputs, &|_, lineage| csv(lineage, &writing)),
        ExportFormat::Mermaid => of_diagram(inputs, DiagramFormat::Mermaid),
        ExportFormat::Dot => of_diagram(inputs, DiagramFormat::Dot),
        ExportFormat::Graphml => of_diagram(inputs, DiagramFormat::GraphMl),
        ExportFormat::Html => html(&writing, inputs),
        ExportFormat::Ossie if writing.ossie_version == Some(OssieVersion::Draft) => {
            ontology::export(OntologyFormat::OssieDraft, &writing, inputs)
        }
        ExportFormat::Ossie => ontology::export(OntologyFormat::Ossie, &writing, inputs),
        ExportFormat::Owl => ontology::export(OntologyFormat::Owl, &writing, inputs),
        ExportFormat::SemanticView => ontology::export(OntologyFormat::SemanticView, &writing, inputs),
        ExportFormat::MetricView => ontology::export(OntologyFormat::MetricView, &writing, inputs),
    }
}

impl Writing {
    /// A flag that would do nothing is refused, so that no one relies on it.
    fn check_flags(&self, format: Option<ExportFormat>) -> Result<(), Failure> {
        use ExportFormat::{Html, Json, MetricView, Openlineage, Ossie, Owl, SemanticView};
        let is_ontology = matches!(format, Some(Ossie | Owl | SemanticView | MetricView));
        let flags = [
            (self.compact && format != Some(Json), "--compact is for json"),
            (self.no_sql && format != Some(Html), "--no-sql is for html"),
            (self.indirect && format != Some(Json), "--indirect is for json"),
            (
                (self.url.is_some() || self.job_namespace.is_some()) && format != Some(Openlineage),
                "--url and --job-namespace are for openlineage",
            ),
            (self.runs && format != Some(Openlineage), "--runs is for openlineage"),
            (
                self.over.is_some()
                    && !matches!(
                        format,
                        Some(Ossie | ExportFormat::Owl | ExportFormat::SemanticView | ExportFormat::MetricView)
                    ),
                "--over is for ossie, owl, semantic-view and metric-view",
            ),
            (self.ossie_version.is_some() && format != Some(Ossie), "--ossie-version is for ossie"),
            (
                (!self.select.is_empty() || self.columns) && is_ontology,
                "the whole ontology is written, so --select and --columns do not apply",
            ),
            (self.fields && is_ontology, "the ontology has no fields, so --fields does not apply"),
            (self.fields && format == Some(Html), "the page shows fields already, so --fields does not apply"),
            (!self.option.is_empty() && format.is_some(), "--option is for a plugin's format"),
        ];
        match flags.into_iter().find(|(is_misplaced, _)| *is_misplaced) {
            Some((_, cause)) => Err(Failure::Refused(cause.into())),
            None => Ok(()),
        }
    }
}

/// Writes the part that `--select` names, or else the whole graph, and warns of that part's diagnostics.
fn with_selection(
    project: &Project,
    writing: &Writing,
    write: impl FnOnce(&Lineage) -> Result<Outcome, Failure>,
) -> Result<Outcome, Failure> {
    let part;
    let mut lineage = project.lineage();
    if !writing.select.is_empty() {
        part = colline::select(lineage, &writing.select)?;
        lineage = &part;
    }
    let flattened;
    if writing.fields {
        flattened = lineage.with_fields_as_columns();
        lineage = &flattened;
    }
    let outcome = write(lineage);
    diagnostics::warn(lineage.diagnostics());
    outcome
}

pub(super) fn nothing(cause: &str) -> Result<Outcome, Failure> {
    say(&format!("warning: there is nothing to export: {cause}"));
    Ok(Outcome::Findings)
}

fn through_plugin(name: &str, writing: &Writing, inputs: Inputs) -> Result<Outcome, Failure> {
    plugin::check_enabled(name, &inputs.config()?, writing.no_plugins)?;
    inputs.with_project(Depth::Plans, |project| {
        with_selection(project, writing, |lineage| {
            let text = plugin::run(name, lineage, &Ontology::of(project, &OntologyOptions::default())?, writing)?;
            writing.output.write(|out| out.write_all(&text))
        })
    })
}

fn json(lineage: &Lineage, writing: &Writing, threads: Option<usize>) -> Result<Outcome, Failure> {
    let threads = match threads {
        None | Some(0) => std::thread::available_parallelism().map_or(1, usize::from),
        Some(count) => count,
    };
    let options =
        JsonOptions::default().compact(writing.compact).indirect(writing.indirect).threads(threads.min(MOST_WRITERS));
    writing.output.write(|out| export::json(lineage, out, options))
}

fn csv(lineage: &Lineage, writing: &Writing) -> Result<Outcome, Failure> {
    if lineage.edges().is_empty() {
        return nothing("there is no column edge");
    }
    writing.output.write(|out| export::csv(lineage, out))
}

fn diagram(format: DiagramFormat, lineage: &Lineage, writing: &Writing) -> Result<Outcome, Failure> {
    if lineage.nodes().is_empty() {
        return nothing("there is no table");
    }
    let diagram = Diagram::new(lineage, &DiagramOptions::default().columns(writing.columns || writing.fields));
    let count = diagram.link_count();
    if let Some(limit) = format.link_limit()
        && count > limit
    {
        say(&format!(
            "warning: {format:?} draws at most {limit} links by default, and this has {count}; choose a part with --select"
        ));
    }
    writing.output.write(|out| diagram.write(format, out))
}

fn html(writing: &Writing, inputs: Inputs) -> Result<Outcome, Failure> {
    if writing.output.file.is_none() && io::stdout().is_terminal() {
        return Err(Failure::Refused(
            "a page cannot be read in a terminal; give --output FILE, or use `colline view`".into(),
        ));
    }
    inputs.with_project(Depth::Excerpts, |project| {
        diagnostics::warn(project.lineage().diagnostics());
        if project.lineage().nodes().is_empty() {
            return nothing("there is no table");
        }
        let options = writing.select.iter().fold(HtmlOptions::default().sql(!writing.no_sql), HtmlOptions::open_at);
        let page = export::html(project, &options)?;
        if let Some(cause) = &page.ontology_error {
            say(&format!("warning: the ontology is left out: {cause}"));
        }
        writing.output.write(|out| out.write_all(page.text.as_bytes()))?;
        Ok(if project.config().strict && page.ontology_error.is_some() { Outcome::Findings } else { Outcome::Done })
    })
}

/// An environment variable that is empty counts as one that is not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn events(lineage: &Lineage, writing: &Writing, is_strict: bool) -> Result<Outcome, Failure> {
    let mut options = OpenLineageOptions::default().runs(writing.runs);
    if let Some(namespace) = writing.job_namespace.clone().or(variable("OPENLINEAGE_NAMESPACE")) {
        options = options.job_namespace(namespace);
    }
    if let Some(seconds) = variable("SOURCE_DATE_EPOCH").and_then(|seconds| seconds.parse().ok()) {
        options = options.time(seconds);
    }
    let OpenLineageExport { events, diagnostics: added, .. } = export::openlineage(lineage, &options);
    diagnostics::warn(&added);
    if events.is_empty() {
        return nothing("no table is built");
    }
    if writing.url.is_none() || writing.output.file.is_some() {
        writing.output.write(|out| events.iter().try_for_each(|event| writeln!(out, "{event}")))?;
    }
    if let Some(url) = &writing.url {
        send(url, &events)?;
    }
    Ok(if is_strict && !added.is_empty() { Outcome::Findings } else { Outcome::Done })
}

fn send(url: &str, events: &[Event]) -> Result<(), Failure> {
    if colline_export::is_disabled() {
        say("warning: nothing is sent, since OPENLINEAGE_DISABLED is true");
        return Ok(());
    }
    let mut options = BackendOptions::default();
    if let Some(endpoint) = variable("OPENLINEAGE_ENDPOINT") {
        options = options.endpoint(endpoint);
    }
    if let Some(key) = variable("OPENLINEAGE_API_KEY") {
        options = options.api_key(key);
    }
    let backend = Backend::new(url, &options)?;
    backend.send(events)?;
    say(&format!("Sent {} to {}.", counted(events.len(), "event"), backend.address()));
    Ok(())
}
