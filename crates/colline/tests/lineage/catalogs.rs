//! Schema files, and catalogs given through the trait. `tests/live.rs` has those of real databases.

use colline::{Analyzer, Catalog, CatalogError, CatalogTable, Error, Lineage};

use crate::support::describe_edges;
use crate::{folder_of, messages};

fn with_schema(name: &str, content: &str) -> Result<Lineage, Error> {
    let folder = folder_of(&[(name, content)]);
    Analyzer::new().schema_file(folder.path().join(name)).analyze_sql("create table o as select * from shop.items")
}

fn columns(name: &str, content: &str) -> String {
    let lineage = with_schema(name, content).unwrap();
    let described = lineage.node("o").unwrap().columns.iter().map(|column| {
        format!(
            "{} {} {}",
            column.name,
            column.data_type.as_deref().unwrap_or("-"),
            column.label.as_deref().unwrap_or("-")
        )
    });
    described.collect::<Vec<_>>().join(", ")
}

#[test]
fn every_form_of_schema_gives_columns_in_order() {
    assert_eq!(columns("s.json", r#"{"shop.items": ["z", "a"]}"#), "z - -, a - -");
    assert_eq!(columns("s.json", r#"{"db.shop.items": {"z": "int", "a": "text"}}"#), "z int -, a text -");
    assert_eq!(columns("s.json", r#"{"shop": {"items": {"z": "int", "a": "text"}}}"#), "z int -, a text -");
    let forms = [
        ("s.json", r#"{"shop.items": {"z": {"type": "int", "label": "Zed; last"}, "a": {"type": "text"}}}"#),
        ("s.sql", "create table shop.items (z int comment 'Zed; last', a text); create index i on shop.items (a)"),
        (
            "catalog.json",
            r#"{"metadata": {}, "nodes": {}, "sources": {"source.x": {"metadata": {"database": "DB", "schema": "SHOP", "name": "ITEMS"},
            "columns": {"A": {"name": "A", "type": "text", "index": 2}, "Z": {"name": "Z", "type": "int", "index": 1, "comment": "Zed; last"}}}}}"#,
        ),
        (
            "s.csv",
            "table_schema,table_name,column_name,ordinal_position,data_type,comment\nshop,items,a,2.0,text,\nSHOP,Items,z,1,int,Zed; last\n",
        ),
        (
            "s.csv",
            "\u{feff}Columns of the shop;;\r\n\r\nTABLE_SCHEMA;Table Name;COLUMN_NAME;Data_Type;Comment\r\n;;;;\r\nshop;items;z;int;\"Zed; last\"\r\n shop ;items;a;text;\r\n",
        ),
        (
            "s.txt",
            "table_schema\ttable_name\tcolumn_name\tdata_type\tcomment\rshop\titems\tz\tint\tZed; last\rshop\titems\ta\ttext\tNULL\r(2 rows)",
        ),
    ];
    for (name, content) in forms {
        assert_eq!(columns(name, content), "z int Zed; last, a text -", "{content}");
    }
}

#[test]
fn a_bad_schema_file_is_refused_with_the_cause() {
    let refusals = [
        ("s.json", r#"{"t": ["a",]}"#, "line 1 column"),
        ("s.json", r#"{"t": 3}"#, r#"table "t": expected a list"#),
        ("s.csv", "a,b\n1,2\n", "table_name and column_name"),
        ("s.csv", "table_name,column_name,data_type\nt,a,int\nt,,int\n", "line 3: the row has no column_name"),
        ("s.csv", "table_name,column_name,data_type\nt,a,numeric(9,2)\n", "line 2: the row does not fit the header"),
        ("s.sql", "hello", "it defines no table"),
    ];
    for (name, content, expected) in refusals {
        let message = with_schema(name, content).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains(expected), "{message}");
    }
}

#[test]
fn a_name_that_fits_several_listed_tables_is_not_guessed() {
    let catalog = colline::MemoryCatalog::default().with_table("a.t", ["x"]).with_table("b.t", ["y"]);
    let lineage = Analyzer::new().catalog(catalog).analyze_sql("select * from t").unwrap();
    assert_eq!(describe_edges(&lineage), "* <- t.*\n");
    assert!(messages(&lineage)[0].starts_with("catalog lookup failed for t: it could be a.t or b.t"));
}

struct Flaky;

impl Catalog for Flaky {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let mut view = CatalogTable::new(["total"]);
        view.view_sql = Some("select a + b from down".into());
        match name {
            ["v"] => Ok(Some(view)),
            _ => Err("timed out".into()),
        }
    }
}

#[test]
fn a_view_is_followed_and_a_failed_look_up_costs_one_diagnostic() {
    let lineage = Analyzer::new().catalog(Flaky).analyze_sql("create table o as select * from v").unwrap();
    assert_eq!(describe_edges(&lineage), "o.total <- v.total\nv.total <- down.a~, down.b~\n");
    assert_eq!(messages(&lineage), ["catalog lookup failed for down: timed out"]);
}
