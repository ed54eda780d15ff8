//! How a log may be saved, what of it stays private, and how it is followed.

use std::io::Write;

use colline::{Analyzer, Dialect, Lineage};
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::describe;
use crate::support::{colline, folder_of};

const ROWS: [[&str; 3]; 2] = [
    ["7", "2031-01-01 10:00:01", "create temp table t as -- the \"first\" step\nselect prénom, b from s"],
    ["7", "2031-01-01 10:00:02", "insert into o (x) select prénom from t"],
];

fn csv(separator: &str) -> String {
    let row = |cells: &[&str; 3]| cells.map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).join(separator) + "\n";
    ["Session ID", "START_TIME", "query"].join(separator) + "\n" + &ROWS.iter().map(row).collect::<String>()
}

fn objects() -> Vec<Value> {
    ROWS.iter()
        .map(|[session, time, query]| json!({"session_id": session, "start_time": time, "query": query}))
        .collect()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Lineage {
    let folder = folder_of(&[(name, bytes)]);
    Analyzer::new().analyze_paths([folder.path().join(name)]).unwrap()
}

#[test]
fn a_log_gives_the_same_graph_however_it_was_saved() {
    let lines: String = objects().iter().map(|object| format!("{object}\n")).collect();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let latin1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<u8>>();
    let forms: [(&str, Vec<u8>); 14] = [
        ("plain.csv", csv(",").into()),
        ("semicolons.csv", format!("sep=;\nQueries of January\n\n{}\n;;\n(2 rows)\n", csv(";")).into()),
        ("tabs.txt", csv("\t").into()),
        ("windows.csv", format!("\u{feff}{}", csv(",").replace('\n', "\r\n")).into()),
        ("mac.csv", csv(",").replace('\n', "\r").into()),
        ("utf16.csv", utf16(&format!("\u{feff}{}", csv(",")))),
        ("unmarked.csv", utf16(&csv(","))),
        ("latin1.csv", latin1(&csv(","))),
        ("packed.csv.gz", gzipped(csv(",").as_bytes())),
        ("lines.jsonl", lines.clone().into()),
        ("latin1.ndjson", latin1(&lines)),
        ("members.gz", lines.split_inclusive('\n').flat_map(|line| gzipped(line.as_bytes())).collect()),
        ("array.json", json!(objects()).to_string().into()),
        ("indented.json", serde_json::to_string_pretty(&objects()).unwrap().into()),
    ];
    let expected = "o.x <- s.prénom~\nreads of s: b 1, prénom 1\n2 queries of 2 shapes, last 2031-01-01T10:00:02Z\n";
    for (name, bytes) in forms {
        assert_eq!(describe(&read(name, bytes)), expected, "{name}");
    }
    let folder = tempfile::tempdir().unwrap();
    let piped = colline(folder.path(), "export json -", &csv(","));
    assert_eq!(describe(&Lineage::from_json(&piped.out).unwrap()), expected);
}

#[test]
fn a_log_that_is_cut_off_inside_a_query_says_so() {
    let whole = csv(",");
    let lines = format!("{}\n{}\n", objects()[0], objects()[1]);
    for (name, text) in [("log.csv", &whole), ("log.jsonl", &lines)] {
        for end in text.find("insert").unwrap()..text.trim_end().len() {
            let lineage = read(name, &text.as_bytes()[..end]);
            assert_eq!(lineage.diagnostics().len(), 1, "{name} at {end}");
            assert_eq!(lineage.node("s").unwrap().column("b").unwrap().reads, 1);
        }
    }
    let packed = gzipped(whole.as_bytes());
    let folder = folder_of(&[("log.gz", &packed[..packed.len() - 12])]);
    assert_eq!(colline(folder.path(), "analyze log.gz", "").code, 2);
}

#[test]
fn times_are_read_in_each_usual_spelling() {
    for time in [
        "2031-01-01T10:00:00Z",
        "2031-01-01 10:00:00.123456 UTC",
        "2031-01-01 02:00:00.000 -0800",
        "2031-01-01 15:30:00+05:30",
        "2031-01-01 11:00:00 CET",
        "2031-01-01 13:00:00.5+03",
        "2031/01/01 10:00",
        "1925028000",
        "1925028000123",
        "1.925028E9",
    ] {
        let lineage = read("log.csv", format!("query,start_time\nselect a from t,{time}"));
        assert_eq!(lineage.jobs()[0].last_executed.as_deref(), Some("2031-01-01T10:00:00Z"), "{time}");
    }
}

#[test]
fn a_text_that_the_warehouse_cut_is_left_out_though_it_parses() {
    let padded = |length: usize| format!("select a /*{}*/ from t", " ".repeat(length - 20));
    for (header, status, length) in [("execution_status", "SUCCESS", 100_000), ("status", "success", 4_000)] {
        let log = |length| read("log.csv", format!("query_id,{header},query_text\n1,{status},{}", padded(length)));
        assert_eq!(describe(&log(length)), "line 2: could not read 1 logged query: the warehouse cut the text short\n");
        assert_eq!(log(length - 1).jobs().len(), 1);
    }
}

#[test]
fn redshifts_pieces_are_joined_in_any_order_and_across_files() {
    let first = format!("insert into o (x)\\nselect /*{}*/ a", "-".repeat(3_967));
    assert_eq!(first.len(), 3_999);
    let folder = folder_of(&[
        (
            "history.csv",
            format!("query_id,status,database_name,query_text\n1,success,dev,{first} \n2,failed,dev,select b"),
        ),
        ("text.csv", format!("query_id,sequence,text\n1,1,from s\n2,0,select b from s\n1,0,{first}\n3,1,from s")),
    ]);
    let lineage =
        Analyzer::new().analyze_paths(["history.csv", "text.csv"].map(|name| folder.path().join(name))).unwrap();
    assert_eq!(
        describe(&lineage),
        "dev.public.o.x <- dev.public.s.a~\nreads of dev.public.s: a 1\n1 queries of 1 shapes\n\
         line 5: could not read 1 logged query: the warehouse cut the text short\n"
    );
}

#[test]
fn no_literal_and_no_user_reaches_any_output_unless_it_is_asked_for() {
    let queries = [
        "insert into o (x, y) select case when a = 'hush' then 'hush' end, b * 424242 from s where c in ('hush', 424242)",
        "/* hush */ select 'hush', -424242, $$hush$$, e'hush', date 'hush' from s order by 424242 - a limit 424242 -- hush",
        "update o set x = 'hush' where y is distinct from 'hush' and substring(x from 'hush') similar to 'hush'",
        "insert into o values ('hush', 424242), ('hush', array['hush'])",
        "create table d (a text default 'hush' check (a <> 'hush')); comment on column d.a is 'hush'",
        "create view v as select coalesce(a, 'hush') || 'hush', lower('hush') from s having count(*) > 424242",
        "do $$ begin insert into o (x) select 'hush' || a from s; end $$",
        "call unknown('hush', 424242)",
        "alter user someone password 'hush'",
        "select a from s where 'hush' = = 424242",
        "select 'hush",
    ];
    let log: String =
        queries.iter().map(|query| format!("{}\n", json!({"query": query, "user": "hush-user"}))).collect();
    let folder = folder_of(&[("log.jsonl", log)]);
    for dialect in ["postgres", "snowflake", "generic"] {
        let commands =
            ["analyze", "usage", "impact s.a", "explain o", "export json", "export csv", "export openlineage"];
        for command in commands {
            let run = colline(folder.path(), &format!("{command} log.jsonl --dialect {dialect}"), "");
            let said = run.out + &run.err;
            assert!(run.code == 0 && !said.contains("hush") && !said.contains("424242"), "{command}: {said}");
        }
    }
    let literals = colline(folder.path(), "export json log.jsonl --keep-literals", "").out;
    assert!(literals.contains("b * 424242") && !literals.contains("hush-user"));
    let users = colline(folder.path(), "usage log.jsonl --keep-users", "").out;
    assert!(users.contains("hush-user") && !users.contains("424242"));
}

#[test]
fn a_workspace_follows_edits_to_the_code_and_to_the_log() {
    let folder =
        folder_of(&[("code/o.sql", "select a from s"), ("log.csv", "query\ncreate table o as select b from s")]);
    let paths = ["code", "log.csv"].map(|name| folder.path().join(name));
    let analyzer = Analyzer::new().dialect(Dialect::Postgres);
    let mut workspace = analyzer.workspace(&paths).unwrap();
    for (name, text) in [("code/o.sql", "select b from s"), ("log.csv", "query\nselect b from o\nselect * from o")] {
        std::fs::write(folder.path().join(name), text).unwrap();
        workspace.file_changed(folder.path().join(name));
        workspace.update().unwrap();
        assert_eq!(*workspace.lineage(), analyzer.analyze_paths(&paths).unwrap());
    }
    assert_eq!(workspace.lineage().node("o").unwrap().columns[0].reads, 2);
}
