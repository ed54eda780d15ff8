//! What is taken in, and what is refused.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::process::{Server, each, rest_of};
use crate::support::events::{column_event, event, lines, run_id};

const GZIP: &[(&str, &str)] = &[("Content-Encoding", "gzip")];

fn zipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_body_may_be_zipped_chunked_an_array_or_lines() {
    let (server, one) = (Server::new(&[]), |run| column_event("j", run, "a", "b"));
    let in_chunks = ureq::SendBody::from_owned_reader(std::io::Cursor::new(zipped(one(2).to_string().as_bytes())));
    let statuses = [
        server.send("POST", "lineage", GZIP, zipped(one(1).to_string().as_bytes())).status,
        server
            .send("POST", "lineage", &[GZIP[0], ("Content-Type", "application/json; charset=UTF-8")], in_chunks)
            .status,
        server.send("POST", "lineage", &[], format!("\u{feff}{:#}", json!([one(3), one(4)]))).status,
        server.send("POST", "lineage/batch", &[], lines(&[one(5), one(6)])).status,
    ];
    assert_eq!(statuses, [201, 201, 201, 200]);
    assert_eq!(server.get("events/lineage?sortDirection=asc")["events"], (1..=6).map(one).collect::<Value>());
}

#[test]
fn a_repeat_is_dropped_however_it_is_written() {
    let server = Server::new(&[]);
    server.send("POST", "lineage", &[], r#"{"eventTime":"2026-01-01T00:00:00Z","job":{"namespace":"é","name":"j"}}"#);
    server.send(
        "POST",
        "lineage",
        &[],
        r#"{ "job": {"name": "j", "namespace": "\u00e9"}, "eventTime": "2026-01-01T00:00:00Z" }"#,
    );
    assert_eq!(server.get("events/lineage")["totalCount"], 1);
}

#[test]
fn a_batch_keeps_its_good_events_and_a_plain_post_keeps_all_or_none() {
    let (server, body) = (
        Server::new(&[]),
        json!([column_event("j", 1, "a", "b"), {"job": {"namespace": "n", "name": "j"}}, 7]).to_string(),
    );
    server.send("POST", "lineage", &[], &body).assert_refused(400, "index 1 is refused: it has no eventTime");
    assert_eq!(server.get("events/lineage")["totalCount"], 0);
    let report = server.send("POST", "lineage/batch", &[], &body).json();
    assert_eq!(report["status"], "partial_success");
    assert_eq!(
        report["summary"],
        json!({"received": 3, "successful": 1, "failed": 2, "retriable": 0, "non_retriable": 2})
    );
    assert_eq!(each(&report["failed_events"], "/index"), ["1", "2"]);
    assert_eq!(server.get("events/lineage")["totalCount"], 1);
}

#[test]
fn a_bad_body_gets_400_and_its_cause() {
    let server = Server::new(&[]);
    let with = |rest: &str| format!(r#"{{"eventTime":"2026-01-01T00:00:00Z",{rest}}}"#).into_bytes();
    let cases = [
        (Vec::new(), "empty"),
        (b"{\n  \"a\": 1 2}".to_vec(), "not JSON: expected `,` or `}` at line 2"),
        (b"[{}".to_vec(), "not JSON"),
        (b"\"\xff\"".to_vec(), "not UTF-8"),
        (zipped(b"{}"), "Content-Encoding"),
        (b"null".to_vec(), "not a JSON object"),
        (with(r#""x":1"#), "neither a job nor a dataset"),
        (with(r#""run":{"runId":"1"}"#), "no job"),
        (with(r#""run":{"runId":""},"job":{"namespace":"n","name":"j"}"#), "runId"),
        (with(r#""job":{"namespace":"n","name":"j"},"inputs":[{"namespace":"n","name":7}]"#), "inputs[0].name"),
        (
            with(&format!(
                r#""job":{{"namespace":"n","name":"j"}},"x":{}{}"#,
                "[".repeat(100_000),
                "]".repeat(100_000)
            )),
            "nested",
        ),
    ];
    let many = |item: &str, count| {
        with(&format!(r#""job":{{"namespace":"n","name":"j"}},"inputs":[{}]"#, vec![item; count].join(",")))
    };
    let too_many = [(many("0", 1_000_001), "values"), (many(r#"{"namespace":"n","name":"d"}"#, 50_001), "datasets")];
    cases
        .into_iter()
        .chain(too_many)
        .for_each(|(body, cause)| server.send("POST", "lineage", &[], body).assert_refused(400, cause));
    server.send("POST", "lineage", GZIP, "{}").assert_refused(400, "not gzip");
    server.send("POST", "lineage", &[("Content-Encoding", "br")], "{}").assert_refused(415, "gzip");
    server.send("DELETE", "namespaces/n", &[], ()).assert_refused(405, "method");
    assert_eq!(server.get("events/lineage")["totalCount"], 0);
}

#[test]
fn old_and_sloppy_events_are_read() {
    let server = Server::new(&[]);
    let body = r#"[
        {"eventType": "start", "eventTime": "2021-11-03T10:53:52.427343", "producer": "me", "run": {"runId": "2821819"},
         "job": {"namespace": "old", "name": "gs://x/job", "facets": []}, "inputs": null},
        {"eventType": "COMPLETE", "eventTime": "2021-11-03T12:54+02:00[Europe/Paris]", "job": {"namespace": "old", "name": "gs://x/job"},
         "run": {"runId": 2821819, "facets": {"gone": null, "odd": {"mean": NaN, "low": -Infinity, "path": "a\udc80 NaN \ud83d\ude00"},
                 "parentRun": {"run": {"runId": "7"}, "job": {"namespace": "old", "name": "dag"}}}}},
        {"eventTime": "2021-11-03 10:00:00+0000", "run": {"runId": "7"}, "job": {"namespace": "old", "name": "dag"}},
        {"eventTime": "2021-11-03T10:00Z", "run": {"runId": "7"}, "job": {"namespace": "other", "name": "dag"}}]"#;
    let reply = server.send("POST", "lineage", &[], body);
    assert_eq!(reply.status, 201, "{}", reply.text);
    let run = &server.get("namespaces/old/jobs/dag.gs%3A%2F%2Fx%2Fjob")["latestRun"];
    assert_eq!((&run["state"], &run["durationMs"]), (&json!("COMPLETED"), &json!(7_572)));
    assert_eq!(run["facets"]["odd"], json!({"mean": null, "low": null, "path": "a\u{fffd} NaN 😀"}));
    let id_in = |namespace: &str| server.get(&format!("namespaces/{namespace}/jobs/dag"))["latestRun"]["id"].clone();
    assert!(run["parentRunId"] == id_in("old") && id_in("old") != id_in("other"));
}

#[test]
fn a_body_is_limited_in_size_once_unzipped_too() {
    let (server, mut large) = (Server::new(&["--max-body", "1"]), event("START", 1, "j", 1, &[], &[]));
    large["run"]["facets"] = json!({"plan": {"text": "x".repeat(1 << 20)}});
    let body = large.to_string().into_bytes();
    server.send("POST", "lineage", &[], &body[..]).assert_refused(413, "1048576 bytes");
    server.send("POST", "lineage", GZIP, zipped(&body)).assert_refused(413, "unzipped");
    server.send("POST", "lineage", &[], ureq::SendBody::from_reader(&mut &body[..])).assert_refused(413, "limited");
    let roomy = Server::new(&[]);
    roomy.post(&[large.clone()]);
    assert_eq!(roomy.get(&format!("jobs/runs/{}", run_id(1)))["facets"], large["run"]["facets"]);
}

#[test]
fn a_client_that_stalls_is_let_go() {
    let server = Server::new(&["--timeout", "1"]);
    let (in_body, mut in_head) = (server.begin_post(100, b"{"), std::net::TcpStream::connect(&server.address).unwrap());
    in_head.write_all(b"GET /health HT").unwrap();
    assert!(rest_of(in_body).starts_with("HTTP/1.1 408"));
    assert!(!rest_of(in_head).contains("200"));
}

#[test]
fn overload_is_503_with_retry_after_and_then_passes() {
    let (server, body) = (Server::new(&[]), column_event("j", 1, "a", "b").to_string());
    let replies = || std::iter::repeat_with(|| server.send("POST", "lineage", &[], &body)).take(200);
    // A probe can take the room that a large body's last bytes need. That body is then the one refused, so all starts again.
    let overload = |_| {
        let held: Vec<_> = (0..2).map(|_| server.begin_post(32 << 20, &vec![b' '; (32 << 20) - 1])).collect();
        Some((replies().find(|reply| reply.status != 201)?, held))
    };
    let (refusal, held) = (0..20).find_map(overload).unwrap();
    refusal.assert_refused(503, "overloaded");
    assert_eq!(refusal.headers["retry-after"], "1");
    drop(held);
    assert!((0..10).flat_map(|_| replies()).any(|reply| reply.status == 201));
}

#[test]
fn a_request_that_has_begun_is_finished_at_shutdown() {
    let (server, body) = (Server::new(&["--log-requests"]), column_event("j", 1, "a", "b").to_string());
    let mut stream = server.begin_post(body.len(), b"{");
    assert_eq!(server.get("/health")["status"], "ok");
    server.ask_to_stop();
    while std::net::TcpStream::connect(&server.address).is_ok() {}
    stream.write_all(&body.as_bytes()[1..]).unwrap();
    assert!(rest_of(stream).starts_with("HTTP/1.1 201"));
    let log: Value = server.finish().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(each(&log, "/message"), ["listening", "request", "request", "stopped"]);
    assert_eq!((&log[2]["route"], &log[2]["status"]), (&json!("/api/v1/lineage"), &json!(201)));
}

#[test]
fn prometheus_is_given_counts() {
    let server = Server::new(&[]);
    server.post(&[column_event("j", 1, "a", "b")]);
    server.send("POST", "lineage", &[], "{}");
    let text = server.send("GET", "/metrics", &[], ()).text;
    for line in [
        "colline_events_accepted_total 1",
        "colline_events_refused_total 1",
        r#"colline_requests_total{route="/api/v1/lineage",status="400"} 1"#,
    ] {
        assert!(text.lines().any(|own| own == line), "{line} in {text}");
    }
}
