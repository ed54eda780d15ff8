//! Neither the order of events, nor their repetition, nor their batches can be seen in any answer.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::process::{Server, each};
use crate::support::colline;
use crate::support::events::{column_facet, event, lines, time};

on_both!(any_order_gives_one_state);

const TABLES: [&str; 4] = ["a", "b", "c", "d"];

/// Few names, runs and times, so that events collide in every way.
fn any_event() -> impl Strategy<Value = Value> {
    let kind = select(&["START", "RUNNING", "COMPLETE", "COMPLETE", "ABORT", "FAIL", "OTHER", "job", "dataset"][..]);
    let ends =
        (subsequence(&TABLES[..], 0..=2), subsequence(&TABLES[..], 0..=2), select(&TABLES[..]), select(&TABLES[..]));
    (kind, 0..6_u64, select(&["j", "k"][..]), 0..4_u64, ends, 0..10, 0..8).prop_map(|(kind, second, job, run, (inputs, outputs, one, other), of_dataset, of_job)| {
        let mut own = event(kind, second, job, run, &inputs, &outputs);
        let facets = match of_dataset {
            0..3 => json!({"columnLineage": column_facet(one)}),
            3 => json!({"columnLineage": {"_deleted": true}, "symlinks": {"_deleted": true}}),
            4 => json!({"symlinks": {"identifiers": [{"namespace": "db", "name": one}]}}),
            5 => json!({"schema": {"fields": [{"name": "x"}, {"name": one}]}}),
            _ => json!({}),
        };
        own["outputs"].as_array_mut().unwrap().iter_mut().for_each(|output| output["facets"] = facets.clone());
        own["job"]["facets"] = match of_job {
            0 => json!({"sql": {"query": format!("insert into {other} select * from {one}")}}),
            1 => json!({"jobType": {"emissionPattern": {"eventContentMode": "COMPLETE_SNAPSHOT"}}}),
            2 => json!({"lineage": {"entries": [{"type": "DATASET", "namespace": "db", "name": other, "inputs": [{"namespace": "db", "name": one}]}]}}),
            _ => json!({}),
        };
        own["run"]["facets"] = json!({"parent": {"job": {"namespace": "etl", "name": one}}});
        match kind {
            "job" => drop(own.as_object_mut().unwrap().remove("run")),
            "dataset" => own = json!({"eventTime": time(second), "dataset": {"namespace": "db", "name": other, "facets": facets}}),
            _ => {}
        }
        own
    })
}

fn all_answers(server: &Server) -> Vec<Value> {
    let mut paths: Vec<String> = ["document", "namespaces", "jobs", "events/lineage?limit=1000"].map(Into::into).into();
    for id in each(&server.get("search?q=a&limit=100")["results"], "/nodeId")
        .into_iter()
        .chain(TABLES.map(|name| format!("dataset:db:{name}")))
    {
        paths.extend([format!("lineage?nodeId={id}"), format!("column-lineage?withDownstream=true&nodeId={id}")]);
    }
    paths.extend(
        TABLES.iter().flat_map(|name| ["", "/versions"].map(|end| format!("namespaces/db/datasets/{name}{end}"))),
    );
    paths.extend(["j", "k"].map(|job| format!("namespaces/etl/jobs/{job}/runs")));
    paths.iter().map(|path| json!([path, server.send("GET", path, &[], ()).json()])).collect()
}

fn any_order_gives_one_state(database: &str) {
    let (mut runner, folder) = (TestRunner::deterministic(), tempfile::tempdir().unwrap());
    let rounds = std::env::var("PROPTEST_CASES").map_or(25, |count| count.parse().unwrap());
    for round in 0..rounds {
        let twice =
            |events: Vec<Value>| (Just(events.clone()), Just([&events[..], &events[..]].concat()).prop_shuffle());
        let (events, shuffled) =
            prop::collection::vec(any_event(), 2..24).prop_flat_map(twice).new_tree(&mut runner).unwrap().current();
        let own = match database.starts_with("postgres:") {
            true => crate::process::new_postgres_store("any_order_gives_one_state"),
            false => format!("{database}{round}"),
        };
        let (at_once, in_pieces) = (Server::new(&[]), Server::on(&own));
        at_once.post(&[json!(events)]);
        in_pieces.post(&shuffled.chunks(1 + round % 3).map(|piece| json!(piece)).collect::<Vec<_>>());
        let expected = all_answers(&at_once);
        let check = |step| {
            all_answers(&in_pieces)
                .iter()
                .zip(&expected)
                .for_each(|(found, wanted)| assert_eq!(found, wanted, "{step}\n{}", lines(&events)))
        };
        check("shuffled");
        assert_eq!(colline(folder.path(), &format!("store rebuild --database {own}"), "").code, 0);
        check("rebuilt");
        let (from_file, from_server) =
            (colline(folder.path(), "export json -", &lines(&shuffled)).json(), &expected[0][1]);
        for key in ["nodes", "edges", "row_edges"] {
            assert_eq!(from_file[key], from_server[key], "{}", lines(&events));
        }
    }
}
