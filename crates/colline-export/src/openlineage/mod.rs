//! Events for each table or file that is built.

mod facets;
mod runs;

use colline_graph::openlineage::model::{Dataset, EXPORT_INTEGRATION, JobFacets, OutgoingEvent, Published};
use colline_graph::openlineage::{GraphPart, split};
use colline_graph::{Diagnostic, DiagnosticCode, FNV_START, Identity, JsonOptions, Lineage, Resolver, Text, fnv1a};
use serde_json::value::RawValue;

use self::facets::Writer;

/// A larger part is left out, so that its event stays within what a server takes.
const MAX_PART_BYTES: usize = 8 << 20;
const MAX_PART_VALUES: usize = 500_000;

pub struct EventOptions {
    /// The namespace of the jobs. Without one it is the graph's.
    pub job_namespace: Option<String>,
    /// In seconds since 1970. Without one it is now.
    pub time: Option<i64>,
    /// Whether each job has a run, with a START and a COMPLETE event.
    pub runs: bool,
}

/// The events, and a diagnostic for each that is too large to carry its part of the graph.
///
/// `stored` is `lineage` without its temporary tables. Those are no datasets, so the standard facets are made from it.
pub fn events(lineage: &Lineage, stored: &Lineage, options: &EventOptions) -> (Vec<OutgoingEvent>, Vec<Diagnostic>) {
    let resolver = Resolver::new(stored);
    let writer = Writer::new(&resolver, options.runs);
    let built = writer.built();
    let ids: Vec<&Text> = built.iter().map(|(dataset, _)| resolver.id(*dataset)).collect();
    let parts = split(&Resolver::new(lineage), &ids);
    let documents: Vec<String> = parts.iter().map(document).collect();
    let graph = Text::from(format!("{:016x}", fnv1a(FNV_START, documents.iter().flat_map(|text| text.bytes()))));

    let time = match options.time.and_then(|seconds| chrono::DateTime::from_timestamp(seconds, 0)) {
        Some(time) => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
        // Of two exports within one second, a backend must be able to tell the later.
        None => chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
    };
    let job_namespace = options.job_namespace.as_deref().unwrap_or(stored.namespace());
    let (mut events, mut diagnostics) = (Vec::new(), Vec::new());
    for (number, (((dataset, name), part), text)) in built.into_iter().zip(parts).zip(documents).enumerate() {
        let is_too_large = text.len() > MAX_PART_BYTES || text.matches(',').count() > MAX_PART_VALUES;
        if is_too_large {
            let detail =
                "its whole lineage is too large for one event, which has only the standard facets and certainty";
            diagnostics.push(Diagnostic::of(DiagnosticCode::LimitExceeded, ids[number]).with_detail(detail));
        }
        let (mut facets, uncertain) = writer.output_facets(dataset);
        facets.published = Some(Published {
            dataset: name.clone(),
            uncertain,
            graph: graph.clone(),
            part: number,
            needs: part.needs.into_iter().collect(),
            borrowed: part.borrowed,
            document: if is_too_large { None } else { RawValue::from_string(text).ok() },
            computation: None,
        });
        let is_model = resolver.node(dataset).is_some_and(|node| node.dbt.is_some());
        let job_facets = JobFacets::of_batch(EXPORT_INTEGRATION, if is_model { "MODEL" } else { "QUERY" });
        let mut event = OutgoingEvent::of_job(Identity::new(job_namespace, ids[number]), job_facets, time.clone());
        event.inputs = Some(writer.inputs(dataset));
        event.outputs = Some(vec![Dataset::new(name, Some(facets))]);
        events.push(event);
    }
    (if options.runs { runs::as_runs(events) } else { events }, diagnostics)
}

fn document(part: &GraphPart) -> String {
    let mut bytes = Vec::new();
    part.lineage.write_json(&mut bytes, JsonOptions::default().compact(true)).expect("a vector takes any bytes");
    String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()
}
