use colline::{Analyzer, Column, Edge, JsonOptions, Lineage, Node, NodeKind, RowKind, Transformation};
use serde_json::{Value, json};

use crate::{cases, shop};

const VERSION_1: &str = include_str!("../fixtures/document-v1.json");

fn written(lineage: &Lineage, options: JsonOptions) -> String {
    let mut bytes = Vec::new();
    lineage.write_json(&mut bytes, options).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub(crate) fn assert_round_trip(lineage: &Lineage) {
    for (compact, indirect) in [(false, false), (true, false), (false, true)] {
        let options = JsonOptions::default().compact(compact).indirect(indirect);
        let text = written(lineage, options);
        let read = Lineage::from_json(&text).unwrap();
        assert_eq!(&read, lineage);
        assert_eq!(written(&read, options), text);
    }
}

#[test]
fn every_case_survives_being_written_and_read() {
    for case in cases::all() {
        let lineage = case.analyzer().analyze_sql(&case.sql).unwrap();
        assert_round_trip(&lineage);
        let saved = Lineage::from_json(&lineage.to_json()).unwrap();
        assert_eq!(saved.without_temporary(), lineage.without_temporary(), "{}", case.title);
    }
    assert_round_trip(&shop());
}

#[test]
fn a_stored_version_1_document_opens_whole() {
    assert_eq!(Lineage::from_json(VERSION_1).unwrap().to_json(), VERSION_1);
}

#[test]
fn a_graph_made_by_hand_has_only_the_four_endpoints() {
    let lineage = Lineage::builder().node(Node::new("b", ["x", "y"])).edge(Edge::new("b", "y", "a", "z")).build();
    let expected = r#"{
  "format_version": 1,
  "nodes": [
    {
      "id": "a",
      "type": "target",
      "columns": ["z"]
    },
    {
      "id": "b",
      "type": "source",
      "columns": ["x", "y"]
    }
  ],
  "edges": [
    {
      "source": "b",
      "source_column": "y",
      "target": "a",
      "target_column": "z"
    }
  ]
}
"#;
    assert_eq!(lineage.to_json(), expected);
}

#[test]
fn types_spread_round_a_cycle_and_end() {
    let copy = |from, to| Edge::new(from, "x", to, "x").computed(Transformation::Identity, "x");
    let lineage = Lineage::builder()
        .node(Node::new("a", [Column::new("x").with_type("int")]))
        .edges([copy("a", "b"), copy("b", "c"), copy("c", "b")])
        .build();
    assert_eq!(lineage.node("c").unwrap().columns[0].data_type.as_deref(), Some("int"));
}

#[test]
fn indirect_gives_a_row_edge_to_each_column_that_has_no_value_edge_from_it() {
    let lineage = Analyzer::new().analyze_sql("create table o as select a, b from t where a > 0 order by a").unwrap();
    let document: Value = serde_json::from_str(&written(&lineage, JsonOptions::default().indirect(true))).unwrap();
    let kinds: Vec<Value> = document["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| {
            json!([edge["source_column"], edge["target_column"], edge["transformation"], edge["transformations"]])
        })
        .collect();
    assert_eq!(
        json!(kinds),
        json!([["a", "a", "identity", null], ["a", "b", "filter", ["filter", "sort"]], ["b", "b", "identity", null]])
    );
    assert_eq!(document["metadata"]["edge_count"], 3);
}

#[test]
fn what_dplyneage_accepts_is_read() {
    let edge = |column, kind| json!({"source": "s", "source_column": "k", "target": "t", "target_column": column, "transformation": kind, "extra": 1});
    let document = json!({
        "format_version": 1.0,
        "metadata": {"models": [], "team": "finance"},
        "nodes": [{"id": "s", "type": "seed", "columns": "k", "types": {"k": "int"}}],
        "edges": [edge("a", "identity"), edge("a", "identity"), edge("b", "join"), edge("c", "novel"), edge("__deletion__", "filter")],
    });
    let lineage = Lineage::from_json(&format!("\u{feff} {document}")).unwrap();
    assert_eq!(lineage.node("s").unwrap().kind, NodeKind::Other("seed".into()));
    assert_eq!(lineage.edges().iter().map(|edge| &*edge.target_column).collect::<Vec<_>>(), ["__deletion__", "a", "c"]);
    assert_eq!(
        (lineage.row_edges()[0].endpoints(), &lineage.row_edges()[0].kinds[..]),
        (("s", "k", "t"), &[RowKind::Join][..])
    );
    assert_eq!(lineage.node("t").unwrap().column("a").unwrap().data_type, None, "reading does not spread types");
    assert!(lineage.to_json().contains(r#""team": "finance""#));
}

#[test]
fn a_refusal_names_the_key_and_its_place() {
    let node = r#"{"id": "a", "type": "source", "columns": []}"#;
    let refusals = [
        (r#"{"nodes": [], "edges": []}"#.to_string(), r#"the top of the document has no "format_version""#),
        (r#"{"format_version": 2, "nodes": 7}"#.into(), r#"unknown "format_version" 2"#),
        (r#"{"format_version": "1", "nodes": [], "edges": []}"#.into(), r#"unknown "format_version" "1""#),
        (r#"{"format_version": 1, "nodes": []}"#.into(), r#"has no "edges""#),
        (format!(r#"{{"format_version": 1, "nodes": [{node}, {{"id": "b", "columns": []}}], "edges": []}}"#), r#"node 2 has no "type""#),
        (r#"{"format_version": 1, "nodes": [], "edges": [{"source": "a", "source_column": "x", "target": null, "target_column": "y"}]}"#.into(), r#"edge 1 has no "target""#),
        (r#"{"format_version": 1, "nodes": [{"id": 3}], "edges": []}"#.into(), r#""nodes", item 1, "id": invalid type"#),
        ("[]".into(), "expected a JSON object"),
        (format!(r#"{{"format_version": 1, "metadata": {{"x": {}"#, "[".repeat(100_000)), "EOF while parsing"),
    ];
    for (text, expected) in refusals {
        let message = Lineage::from_json(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn graphs_join_in_one_namespace_and_stay_apart_in_two() {
    let graph = |namespace: &str, sql| Analyzer::new().namespace(namespace).analyze_sql(sql).unwrap();
    let (writer, reader) = ("create table b as select x from a", "create table c as select x from b");
    let ids = |lineage: Lineage| {
        lineage.nodes().iter().map(|node| format!("{} {}", node.kind.as_str(), node.id)).collect::<Vec<_>>()
    };
    assert_eq!(ids(graph("db", writer).combine(graph("db", reader))), ["source a", "transform b", "target c"]);
    assert_eq!(
        ids(graph("db", writer).combine(graph("far", reader))),
        ["source a", "target b", "source far/b", "target far/c"]
    );
}

#[test]
fn a_large_document_is_the_same_bytes_on_any_number_of_threads() {
    let edge =
        |number| colline::Edge::new(format!("t{}", number % 7), format!("c{number}"), "all", format!("c{number}"));
    let lineage = Lineage::builder().edges((0..13_000).map(edge)).build();
    for compact in [false, true] {
        let [one, two, many] = [1, 2, 9].map(|threads| {
            let mut bytes = Vec::new();
            lineage.write_json(&mut bytes, JsonOptions::default().compact(compact).threads(threads)).unwrap();
            String::from_utf8(bytes).unwrap()
        });
        assert!(one == two && one == many && Lineage::from_json(&many).unwrap() == lineage);
    }
    let full = lineage.write_json(&mut [0; 500_000][..], JsonOptions::default().threads(4));
    assert_eq!(full.unwrap_err().kind(), std::io::ErrorKind::WriteZero);
}
