//! OpenLineage events, made briefly.

use serde_json::{Value, json};

pub(crate) fn run_id(number: u64) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// So many seconds into 2026.
pub(crate) fn time(second: u64) -> String {
    format!("2026-01-01T{:02}:{:02}:{:02}Z", second / 3_600, second / 60 % 60, second % 60)
}

/// Jobs are in the namespace `etl`, and datasets in `db`.
pub(crate) fn event(kind: &str, second: u64, job: &str, run: u64, inputs: &[&str], outputs: &[&str]) -> Value {
    let datasets =
        |names: &[&str]| names.iter().map(|name| json!({"namespace": "db", "name": name})).collect::<Value>();
    json!({
        "eventType": kind, "eventTime": time(second), "run": {"runId": run_id(run)}, "job": {"namespace": "etl", "name": job},
        "inputs": datasets(inputs), "outputs": datasets(outputs),
    })
}

/// The column `x` is a copy of the source's.
pub(crate) fn column_facet(source: &str) -> Value {
    let transformations = json!([{"type": "DIRECT", "subtype": "IDENTITY"}]);
    json!({"fields": {"x": {"inputFields": [{"namespace": "db", "name": source, "field": "x", "transformations": transformations}]}}})
}

/// A run that completes, at the second of its number.
pub(crate) fn column_event(job: &str, run: u64, input: &str, output: &str) -> Value {
    let mut event = event("COMPLETE", run, job, run, &[input], &[output]);
    event["outputs"][0]["facets"] = json!({"columnLineage": column_facet(input)});
    event
}

pub(crate) fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}
