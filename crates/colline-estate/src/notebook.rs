//! Cuts Jupyter notebooks and Databricks sources into their cells.

use std::sync::Arc;

use colline_graph::Diagnostic;
use colline_sql::Dialect;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::json_text;
use crate::traced::{Place, SourceFile, Traced};

const HEADER: &str = "Databricks notebook source";
const CELL_BREAK: &str = "COMMAND ----------";
const MAGIC: &str = "MAGIC";

/// The languages that can read and write tables, and that we do not read.
const OTHER_LANGUAGES: [&str; 5] = ["scala", "r", "java", "julia", "sparkr"];

/// The magics of a cell that holds no code of ours.
const INERT_MAGICS: [&str; 14] = [
    "md",
    "md-sandbox",
    "markdown",
    "sh",
    "bash",
    "script",
    "fs",
    "html",
    "javascript",
    "js",
    "latex",
    "writefile",
    "configure",
    "skip",
];

pub(crate) enum Cell {
    Python(Traced),
    Sql(Traced, Option<Dialect>),
    /// The path of a notebook that it runs, whose variables it then has.
    Run(String),
    /// Code in this language.
    Other(String, Place),
}

pub(crate) fn is_databricks_source(text: &str) -> bool {
    let first_line = &text[..text.floor_char_boundary(HEADER.len() + 8)];
    first_line.trim_start_matches(['\u{feff}', '#', '-', ' ']).starts_with(HEADER)
}

/// Whether SQL text is a notebook that has widgets, or cells that the parser would take for comments.
pub(crate) fn is_sql_notebook_with_code(text: &str) -> bool {
    let has_code = |line: &str| {
        let magic = line.strip_prefix("-- MAGIC").and_then(|rest| rest.trim_start().strip_prefix('%'));
        let is_widget = line.trim_start().get(..13).is_some_and(|start| start.eq_ignore_ascii_case("create widget"));
        is_widget || magic.is_some_and(|magic| !INERT_MAGICS.contains(&first_word(magic)))
    };
    is_databricks_source(text) && text.split(['\n', '\r']).any(has_code)
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

pub(crate) fn cells_of_databricks_source(file: &Arc<SourceFile>) -> Vec<Cell> {
    let (comment, language) = if file.text.starts_with('#') { ("#", "python") } else { ("--", "sql") };
    let whole = file.whole();
    let mut cells = Vec::new();
    let mut code = Traced::default();
    for line in whole.as_str().split_inclusive('\n') {
        let commented = line.strip_prefix(comment).map(|rest| rest.trim_start_matches(' '));
        match commented {
            Some(rest) if rest.starts_with(CELL_BREAK) => {
                cells.extend(cell(&std::mem::take(&mut code), language, Some(Dialect::Databricks)));
            }
            Some(rest) if rest.starts_with(HEADER) || rest.starts_with("DBTITLE") => {}
            Some(rest) if let Some(magic) = rest.strip_prefix(MAGIC) => {
                code.push(&whole.part(magic.strip_prefix(' ').unwrap_or(magic)));
            }
            _ => code.push(&whole.part(line)),
        }
    }
    cells.extend(cell(&code, language, Some(Dialect::Databricks)));
    cells
}

#[derive(Deserialize)]
struct Notebook<'f> {
    #[serde(borrow)]
    cells: Vec<JupyterCell<'f>>,
    #[serde(default)]
    metadata: Json,
}

#[derive(Deserialize)]
struct JupyterCell<'f> {
    cell_type: String,
    #[serde(borrow)]
    source: Option<&'f RawValue>,
    #[serde(default)]
    metadata: Json,
}

pub(crate) fn cells_of_jupyter_notebook(file: &Arc<SourceFile>) -> Result<Vec<Cell>, Box<Diagnostic>> {
    if file.text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let Notebook { cells, metadata } = json_text::parse(file, "a notebook")?;
    let of_databricks = &metadata["application/vnd.databricks.v1+notebook"];
    let languages =
        [&of_databricks["language"], &metadata["kernelspec"]["language"], &metadata["language_info"]["name"]];
    let language = languages.into_iter().find_map(Json::as_str).unwrap_or("python");
    let dialect = if of_databricks.is_object() { Some(Dialect::Databricks) } else { None };
    let mut found = Vec::new();
    for JupyterCell { cell_type, source, metadata } in cells {
        let (Some(source), "code") = (source, cell_type.as_str()) else { continue };
        let code = Traced::join(&json_text::strings(file, source), "");
        let language = metadata["language"].as_str().unwrap_or(language).to_lowercase();
        found.extend(cell(&code, &language, dialect));
    }
    Ok(found)
}

/// `language` and `dialect` are the notebook's, which a magic on the cell's first line changes.
fn cell(code: &Traced, language: &str, dialect: Option<Dialect>) -> Option<Cell> {
    let code = code.part(code.as_str().trim_start_matches(['\n', ' ']));
    if code.is_blank() {
        return None;
    }
    let magic = code.as_str().strip_prefix('%').map(|rest| rest.trim_start_matches('%'));
    let Some(magic) = magic else { return Some(cell_in(code, language, dialect)) };
    let name = first_word(magic);
    let after_name = &magic[magic.find(name).unwrap_or(0) + name.len()..];
    let is_of_whole_cell = code.as_str().starts_with("%%") || dialect == Some(Dialect::Databricks);
    // In Jupyter, the rest of the first line has the magic's own options unless it starts the query.
    let has_options =
        code.as_str().starts_with("%%") && !crate::scan::is_query(after_name.lines().next().unwrap_or(""));
    let body = code.part(if has_options {
        &after_name[after_name.find('\n').unwrap_or(after_name.len())..]
    } else {
        after_name
    });
    match name.to_lowercase().as_str() {
        "run" => Some(Cell::Run(run_path(after_name))),
        _ if !is_of_whole_cell => Some(cell_in(code, language, dialect)),
        "sql" | "read_sql" => Some(Cell::Sql(body, dialect)),
        "bigquery" => Some(Cell::Sql(body, Some(Dialect::BigQuery))),
        "sparksql" => Some(Cell::Sql(body, Some(Dialect::Spark))),
        "python" | "py" | "pyspark" | "spark" | "time" | "timeit" | "capture" => Some(Cell::Python(body.trimmed())),
        other if OTHER_LANGUAGES.contains(&other) => Some(Cell::Other(name.into(), code.place_at(0))),
        _ => None,
    }
}

fn cell_in(code: Traced, language: &str, dialect: Option<Dialect>) -> Cell {
    match language {
        "sparksql" => Cell::Sql(code, Some(Dialect::Spark)),
        _ if language.contains("sql") => Cell::Sql(code, dialect),
        _ if OTHER_LANGUAGES.contains(&language) => Cell::Other(language.into(), code.place_at(0)),
        _ => Cell::Python(code),
    }
}

fn run_path(arguments: &str) -> String {
    let arguments = arguments.trim_start();
    match arguments.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next().unwrap_or_default().into(),
        None => first_word(arguments).into(),
    }
}
