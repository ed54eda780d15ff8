//! Several files, found on disk as people keep them.

use colline::{Analyzer, Dialect, Lineage};

use crate::support::describe_edges;
use crate::{folder_of, messages, shop};

fn analyze<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Lineage {
    Analyzer::new().dialect(Dialect::Postgres).analyze_paths([folder_of(files).path()]).unwrap()
}

#[test]
fn the_shop_is_exact_and_has_no_diagnostic() {
    let lineage = shop();
    assert_eq!(messages(&lineage), [""; 0]);
    let edges = describe_edges(&lineage);
    assert!(!edges.contains(['~', '?', '*']), "{edges}");
    assert!(edges.contains("mart.orders.net_revenue <- raw.refunds.amount_cents, staging.order_lines.revenue\n"));
    assert_eq!(
        lineage.node("mart.customers").unwrap().column("email").unwrap().label.as_deref(),
        Some("Where receipts are sent")
    );
}

#[test]
fn neither_the_order_of_paths_nor_the_number_of_threads_changes_a_byte() {
    let folder = folder_of(&[
        ("a.sql", "select * from b"),
        ("b.sql", "select x + 1 as y from c"),
        ("c.sql", "create table c (x int)"),
    ]);
    let paths = ["a.sql", "b.sql", "c.sql"].map(|name| folder.path().join(name));
    let forwards = Analyzer::new().threads(1).analyze_paths(&paths).unwrap();
    assert_eq!(describe_edges(&forwards), "a.y <- b.y\nb.y <- c.x\n");
    assert_eq!(Analyzer::new().threads(8).analyze_paths(paths.iter().rev()).unwrap().to_json(), forwards.to_json());
    assert_eq!(Analyzer::new().analyze_paths([folder.path(), &paths[0]]).unwrap().to_json(), forwards.to_json());
}

#[test]
fn two_files_that_need_each_other_are_ordered_by_statement() {
    let lineage = analyze(&[
        ("a.sql", "create table t (x int); create view w as select * from v"),
        ("b.sql", "create view v as select * from t"),
    ]);
    assert_eq!(describe_edges(&lineage), "v.x <- t.x\nw.x <- v.x\n");
}

#[test]
fn a_cycle_is_analysed() {
    let lineage = analyze(&[("a.sql", "select x from b"), ("b.sql", "select x + 1 as x from a")]);
    assert_eq!(describe_edges(&lineage), "a.x <- b.x\nb.x <- a.x\n");
}

#[test]
fn migrations_apply_in_numbered_order() {
    let lineage = analyze(&[
        ("V10.sql", "alter table t drop b"),
        ("V2.sql", "alter table t add b int, add c int"),
        ("V1.sql", "create table t (a int)"),
        ("A.sql", "select * from t"),
    ]);
    assert_eq!(describe_edges(&lineage), "a.a <- t.a\na.c <- t.c\n");
}

#[test]
fn a_temporary_name_gets_a_suffix_only_when_two_scripts_use_it() {
    let script = |source: &str, target: &str| {
        format!("create temp table s as select x from {source}; create table {target} as select x from s")
    };
    let lineage = analyze(&[("one.sql", script("a", "p")), ("jobs/two.sql", script("b", "q"))]);
    assert_eq!(
        describe_edges(&lineage),
        "p.x <- s@one.x\nq.x <- s@jobs/two.x\ns@jobs/two.x <- b.x~\ns@one.x <- a.x~\n"
    );
    assert!(analyze(&[("one.sql", script("a", "p"))]).node("s").unwrap().temporary);
}

#[test]
fn a_reader_in_another_file_sees_what_each_writer_leaves() {
    let lineage = analyze(&[
        ("a.sql", "create table t as select x from early; drop table t; create table t as select x from late"),
        ("b.sql", "insert into t select x from other"),
        ("r.sql", "create table r as select x from t"),
    ]);
    assert_eq!(describe_edges(&lineage.without(|node| node.id == "t")), "r.x <- late.x~, other.x~\n");
}

#[test]
fn only_a_lone_bare_query_is_a_model() {
    let lineage = analyze(&[
        ("Lone.sql", "set search_path = s; select a from t;"),
        ("two.sql", "select b from u; select c from u"),
    ]);
    assert_eq!(describe_edges(&lineage), "s.lone.a <- s.t.a~\ntwo_query_1.b <- u.b~\ntwo_query_2.c <- u.c~\n");
}

#[test]
fn models_whose_files_share_a_name_stay_apart() {
    let lineage = analyze(&[("x/report.sql", "select a from t"), ("y/report.sql", "select b from t")]);
    assert_eq!(describe_edges(&lineage), "x/report.a <- t.a~\ny/report.b <- t.b~\n");
    assert_eq!(messages(&lineage), ["ambiguous reference in a model's name: report"; 2]);
}

#[test]
fn a_saved_document_gives_its_tables_columns_to_fresh_sql() {
    let saved = analyze(&[("m.sql", "select a, b from t")]).to_json();
    let folder = folder_of(&[("saved.json", &*saved), ("n.sql", "select * from m")]);
    let lineage = Analyzer::new().analyze_paths(["saved.json", "n.sql"].map(|name| folder.path().join(name))).unwrap();
    assert_eq!(describe_edges(&lineage), "m.a <- t.a~\nm.b <- t.b~\nn.a <- m.a\nn.b <- m.b\n");
}

#[test]
fn a_file_gives_the_same_document_however_it_was_saved() {
    let sql = "-- café\ncreate table o as\nselect prénom || 'a\nb' as né,\u{a0}z.x\nfrom t;\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let clean = analyze(&[("dossier été/a b.SQL", sql)]);
    assert_eq!((clean.edges()[0].endpoints(), clean.diagnostics()[0].line), (("t", "prénom", "o", "né"), Some(4)));
    let variants = [
        format!("\u{feff}{sql}").into_bytes(),
        sql.replace('\n', "\r\n").into_bytes(),
        sql.replace('\n', "\r").into_bytes(),
        utf16(&format!("\u{feff}{}", sql.replace('\n', "\r\n")), u16::to_le_bytes),
        utf16(&format!("\u{feff}{sql}"), u16::to_be_bytes),
        utf16(sql, u16::to_le_bytes),
        sql.chars().map(|letter| letter as u8).collect(),
    ];
    for variant in variants {
        assert_eq!(analyze(&[("dossier été/a b.SQL", variant), ("empty.sql", Vec::new())]).to_json(), clean.to_json());
    }
}

#[cfg(unix)]
#[test]
fn a_walk_honours_gitignore_and_survives_links() {
    let folder = folder_of(&[
        (".gitignore", "build/\n"),
        ("build/old.sql", "select x from gone"),
        ("sql/m.sql", "select a from t"),
        ("notes.txt", "select"),
    ]);
    for (link, target) in [("sql/loop", ".."), ("again", "sql"), ("broken.sql", "nowhere")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let lineage = Analyzer::new().analyze_paths([folder.path()]).unwrap();
    assert_eq!(describe_edges(&lineage), "m.a <- t.a~\n");
    assert_eq!(lineage.jobs()[0].file.as_deref(), Some("sql/m.sql"));
    assert_eq!(
        lineage.diagnostics().iter().map(|diagnostic| diagnostic.file.as_deref()).collect::<Vec<_>>(),
        [Some("broken.sql")]
    );
}
