//! `--connect`, against real databases. These need programs that `cargo test` does not install, so `.ci/run` asks
//! for them with `--ignored`.

mod support;

use colline::{Analyzer, KeyKind, Lineage};
use support::{duckdb, new_postgres_database, postgres_server, psql};

const DEFINITIONS: &str = "
    create schema crm;
    create table crm.users (id integer primary key, \"Email\" varchar unique);
    comment on column crm.users.\"Email\" is 'Contact';
    create table crm.visits (user_id integer references crm.users (id), secs integer);
    create view totals as select user_id, sum(secs) as secs from crm.visits group by user_id;";
const SQL: &str = "create table o as select u.*, t.secs from crm.users u join totals t on t.user_id = u.id";

fn assert_describes_the_database(lineage: &Lineage) {
    assert!(lineage.diagnostics().is_empty(), "{:?}", lineage.diagnostics());
    let edges: Vec<String> = lineage
        .edges()
        .iter()
        .map(|edge| {
            format!("{}.{} {}.{}", edge.source, edge.source_column, edge.target, edge.target_column).to_lowercase()
        })
        .collect();
    assert_eq!(
        edges,
        [
            "crm.users.email o.email",
            "crm.users.id o.id",
            "crm.visits.secs totals.secs",
            "crm.visits.user_id totals.user_id",
            "totals.secs o.secs"
        ]
    );
    let columns = &lineage.node("o").unwrap().columns;
    assert_eq!(
        (columns[0].data_type.as_ref().unwrap().to_lowercase(), columns[1].label.as_deref()),
        ("integer".into(), Some("Contact"))
    );
    assert_eq!(
        lineage.node("crm.users").unwrap().keys.iter().map(|key| key.kind).collect::<Vec<_>>(),
        [KeyKind::Primary, KeyKind::Unique]
    );
    assert_eq!(lineage.node("crm.visits").unwrap().keys[0].references.as_deref(), Some("crm.users"));
}

fn assert_goes_on_without_the_catalog(address: &str, cause: &str) {
    let lineage = Analyzer::new().connect(address).analyze_sql("create table o as select a from t").unwrap();
    assert_eq!(lineage.edges()[0].endpoints(), ("t", "a", "o", "a"));
    let message = lineage.diagnostics()[0].to_string();
    assert!(message.starts_with("catalog lookup failed for t: ") && message.contains(cause), "{message}");
    assert!(!lineage.to_json().contains("hunter2"));
}

#[test]
#[ignore = "needs the duckdb program"]
fn duckdb_is_read_and_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my shop.duckdb");
    duckdb(&file, DEFINITIONS);
    let before = std::fs::read(&file).unwrap();
    let lineage = Analyzer::new().connect(file.to_str().unwrap()).analyze_sql(SQL).unwrap();
    assert_describes_the_database(&lineage);
    assert_eq!(lineage.namespace(), format!("duckdb://{}", file.display()));
    assert!(std::fs::read(&file).unwrap() == before);
}

#[test]
#[ignore = "needs psql, and a server of its own in COLLINE_TEST_POSTGRES"]
fn postgres_is_read_through_a_role_with_no_rights_on_the_data() {
    let url = new_postgres_database("live");
    psql("live", &format!("{DEFINITIONS} grant usage on schema crm to live_user"));
    for mode in ["disable", "require"] {
        let lineage = Analyzer::new().connect(format!("{url}?sslmode={mode}")).analyze_sql(SQL).unwrap();
        assert_describes_the_database(&lineage);
        assert_eq!(lineage.namespace(), format!("postgres://{}", postgres_server()));
    }
    assert_goes_on_without_the_catalog(&format!("{url}?sslmode=verify-full"), "certificate");
    assert_goes_on_without_the_catalog(&url.replace("hunter2", "hunter2x"), "refused the user or the password");
}

#[test]
fn a_server_that_never_answers_and_a_missing_file_cost_only_the_catalog() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assert_goes_on_without_the_catalog(
        &format!("postgres://me:hunter2@{}/db?connect_timeout=1", silent.local_addr().unwrap()),
        "did not answer",
    );
    assert_goes_on_without_the_catalog(
        tempfile::tempdir().unwrap().path().join("none.duckdb").to_str().unwrap(),
        "cannot read",
    );
}

#[test]
#[ignore = "needs psql, and a server of its own in COLLINE_TEST_POSTGRES"]
fn a_key_of_postgres_covers_its_partitions_but_not_its_heirs() {
    let url = new_postgres_database("heirs");
    let definitions = "
        create table part (id int primary key) partition by range (id);
        create table part_1 partition of part for values from (0) to (10);
        create table child (id int primary key, part_id int references part (id));
        create table base (id int primary key);
        create table heir () inherits (base);
        create table fact (id int primary key, base_id int not null references base (id), amount int);";
    psql("heirs", definitions);
    let sql = "create table totals as select sum(f.amount) as total from fact f join base b on b.id = f.base_id;
        create view all_parts as select c.id from child c, part, part_1;";
    let terms = "terms: [{name: Total, definition: A sum., kind: measure, columns: [totals.total]}]";
    let folder = support::folder_of(&[("q.sql", sql), ("definitions.yml", terms)]);
    let ontology = support::colline(folder.path(), &format!("ontology --format json --connect {url}"), "").json();
    assert_eq!(ontology["measures"][0]["unsafe"]["rule"], "R2");
    let of_child = ontology["relationships"].as_array().unwrap().iter().filter(|it| it["from"]["table"] == "child");
    assert_eq!(of_child.map(|it| &it["to"]["table"]).collect::<Vec<_>>(), ["part"]);
}
