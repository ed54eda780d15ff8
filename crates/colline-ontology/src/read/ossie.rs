//! Ossie models of any version. They are told apart by shape, since a label has stood for several.

use colline_graph::Text;
use colline_sql::Dialect;
use serde_json::Value as Json;

use super::yaml::{Node, Report};
use crate::term::Origin;
use crate::{Place, Term, TermKind};

pub(crate) struct OssieModel {
    /// As it is written, to be written back.
    pub authored: Json,
    pub datasets: Vec<OssieDataset>,
    pub relationships: Vec<OssieRelationship>,
    pub metrics: Vec<OssieMetric>,
    pub place: Place,
}

pub(crate) struct OssieDataset {
    pub name: String,
    pub source: String,
    pub description: Option<String>,
    /// The primary key, which may be empty, then the unique keys.
    pub keys: Vec<Vec<String>>,
    pub fields: Vec<OssieField>,
    pub place: Place,
    /// The id of its table, once that is found.
    pub table: Option<Text>,
}

pub(crate) struct OssieField {
    pub name: String,
    pub sql: Option<(String, Dialect)>,
    pub description: Option<String>,
}

pub(crate) struct OssieRelationship {
    /// Each a dataset and its columns.
    pub ends: [(String, Vec<String>); 2],
    pub place: Place,
}

pub(crate) struct OssieMetric {
    pub term: Term,
    pub sql: Option<(String, Dialect)>,
    /// The one that it is written inside.
    pub dataset: Option<String>,
}

impl OssieField {
    /// The column, if the field is no more than that.
    pub(crate) fn column(&self) -> Option<String> {
        let (sql, _) = self.sql.as_ref()?;
        let is_plain = sql.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !sql.starts_with(|first: char| first.is_ascii_digit());
        let quoted =
            || Some(sql.strip_prefix('"')?.strip_suffix('"')?).filter(|inner| !inner.replace("\"\"", "").contains('"'));
        is_plain.then(|| sql.to_lowercase()).or_else(|| quoted().map(|inner| inner.replace("\"\"", "\"")))
    }
}

pub(super) fn read(text: &str, report: &mut Report) -> Vec<OssieModel> {
    let Some(top) = report.parse(text) else { return Vec::new() };
    let models = top.get("semantic_model").map_or(std::slice::from_ref(&top), Node::one_or_many);
    models.iter().filter_map(|node| model(node, report)).collect()
}

fn model(node: &Node, report: &mut Report) -> Option<OssieModel> {
    if node.items("datasets").is_empty() {
        report.fail(node.line, "an Ossie model needs datasets");
        return None;
    }
    let datasets = node.items("datasets").iter().filter_map(|node| dataset(node, report)).collect();
    let relationships = node.items("relationships").iter().filter_map(|node| relationship(node, report)).collect();
    let inner = node
        .items("datasets")
        .iter()
        .flat_map(|own| own.items("metrics").iter().map(move |metric| (metric, Some(own))));
    let metrics = node.items("metrics").iter().map(|metric| (metric, None)).chain(inner);
    let metrics = metrics.filter_map(|(node, dataset)| metric(node, dataset, report)).collect();
    Some(OssieModel { authored: node.to_json(), datasets, relationships, metrics, place: report.place(node.line) })
}

fn has_all(node: &Node, what: &str, fields: &[&str], report: &mut Report) -> Option<()> {
    let missing = fields.iter().find(|field| node.get(field).is_none());
    missing.inspect(|field| report.fail(node.line, format!("{what} needs {field}"))).is_none().then_some(())
}

fn names(node: &Node) -> Vec<String> {
    node.one_or_many().iter().filter_map(Node::text).collect()
}

fn dataset(node: &Node, report: &mut Report) -> Option<OssieDataset> {
    has_all(node, "a dataset", &["name", "source"], report)?;
    let mut field = |node: &Node| {
        has_all(node, "a field", &["name", "expression"], report)?;
        Some(OssieField {
            name: report.text(node, "name")?,
            sql: sql(node),
            description: report.text(node, "description"),
        })
    };
    let fields = node.items("fields").iter().filter_map(&mut field).collect();
    let primary = node.get("primary_key").map(names).unwrap_or_default();
    Some(OssieDataset {
        name: report.text(node, "name")?,
        source: report.text(node, "source")?,
        description: report.text(node, "description"),
        keys: [primary].into_iter().chain(node.items("unique_keys").iter().map(names)).collect(),
        fields,
        place: report.place(node.line),
        table: None,
    })
}

fn relationship(node: &Node, report: &mut Report) -> Option<OssieRelationship> {
    has_all(node, "a relationship", &["name", "from", "to", "from_columns", "to_columns"], report)?;
    let end = |side: &str| Some((node.get(side)?.text()?, names(node.get(&format!("{side}_columns"))?)));
    Some(OssieRelationship { ends: [end("from")?, end("to")?], place: report.place(node.line) })
}

fn metric(node: &Node, dataset: Option<&Node>, report: &mut Report) -> Option<OssieMetric> {
    has_all(node, "a metric", &["name", "expression"], report)?;
    let term = Term {
        name: report.text(node, "name")?,
        definition: report.text(node, "description"),
        kind: Some(TermKind::Measure),
        synonyms: node.get("ai_context").and_then(|context| context.get("synonyms")).map(names).unwrap_or_default(),
        origin: Origin::Ossie,
        place: report.place(node.line),
        ..Term::default()
    };
    Some(OssieMetric { term, sql: sql(node), dataset: dataset.and_then(|own| own.get("name")?.text()) })
}

/// The most portable SQL that a field or a metric has.
fn sql(node: &Node) -> Option<(String, Dialect)> {
    const DIALECTS: [(&str, Dialect); 5] = [
        ("ANSI_SQL", Dialect::Ansi),
        ("OSSIE_SQL_2026", Dialect::Ansi),
        ("SNOWFLAKE", Dialect::Snowflake),
        ("DATABRICKS", Dialect::Databricks),
        ("BIGQUERY", Dialect::BigQuery),
    ];
    let expression = node.get("expression")?;
    let listed = || expression.items("dialects").iter().chain(expression.items("nonportable_dialects"));
    let in_dialect = |(name, dialect): (&str, Dialect)| {
        let own = listed().find(|own| own.get("dialect").and_then(Node::text).as_deref() == Some(name))?;
        Some((own.get("expression")?.text()?, dialect))
    };
    let portable = expression.get("sql").unwrap_or(expression).text().map(|sql| (sql, Dialect::Ansi));
    portable.or_else(|| DIALECTS.into_iter().find_map(in_dialect))
}
