//! Exports of a warehouse's catalog, as CSV or as JSON rows: its columns, its views, or its routines.

use std::collections::BTreeSet;
use std::path::Path;

use colline_graph::Column;
use colline_sql::{CatalogTable, Dialect, quoted_name};
use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::csv::{self, find_header, key_of};
use crate::discover::has_extension;
use crate::readers::Definition;
use crate::text::{read_start, read_text};

/// How much of a file of JSON is looked at for the keys of an export.
const START_BYTES: u64 = 64 << 10;

/// What one export holds.
pub(crate) enum Export {
    Columns(Vec<CatalogTable>),
    /// Views or routines.
    Code(Vec<Listed>),
}

/// A row of an export of views or routines.
pub(crate) struct Listed {
    name: Vec<String>,
    sql: Option<String>,
    is_view: bool,
}

/// The position of each field that we read from an export of views or routines.
struct Header {
    keys: Vec<String>,
    qualifiers: [Option<usize>; 2],
    name: usize,
    sql: usize,
    is_view: bool,
}

impl Header {
    fn of(record: &::csv::StringRecord) -> Option<Self> {
        let keys: Vec<String> = record.iter().map(key_of).collect();
        let find = |names: &[&str]| names.iter().find_map(|name| keys.iter().position(|key| key == name));
        let routine = find(&["routinename", "procedurename", "functionname", "triggername"]);
        let sql = match routine {
            Some(_) => find(&["ddl", "routinedefinition", "proceduredefinition", "functiondefinition", "definition"])?,
            None => find(&["viewdefinition", "ddl", "createtablequery", "definition"])?,
        };
        Some(Self {
            qualifiers: [
                find(&["routinecatalog", "procedurecatalog", "functioncatalog", "tablecatalog", "databasename"]),
                find(&["routineschema", "procedureschema", "functionschema", "tableschema", "schemaname"]),
            ],
            name: routine.or(find(&["tablename", "viewname"]))?,
            sql,
            is_view: routine.is_none(),
            keys,
        })
    }
}

impl Export {
    /// There is none if the file is not named as a table of rows is, or cannot be read.
    pub(crate) fn in_file(path: &Path) -> Option<Result<Self, String>> {
        let is_json = has_extension(path, &["json", "jsonl", "ndjson"]);
        if !(has_extension(path, &["csv", "tsv"])
            || (is_json && may_be_rows(&read_start(path, Some(START_BYTES)).ok()?)))
        {
            return None;
        }
        Self::read(&read_text(path).ok()?)
    }

    /// There is none if the text has the header of no such export.
    pub(crate) fn read(text: &str) -> Option<Result<Self, String>> {
        let converted;
        let mut text = text;
        if text.trim_start().starts_with(['[', '{']) {
            converted = json_as_csv(text)?;
            text = &converted;
        }
        if find_header(text, |record| Header::of(&record)).is_some() {
            return Some(read_code(text).map(Self::Code));
        }
        if csv::has_header(text) { Some(csv::tables(text).map(Self::Columns)) } else { None }
    }
}

/// The statements that make all that some exports list.
pub(crate) fn definitions(exports: Vec<Export>, dialect: Dialect) -> Vec<Definition> {
    let mut tables = Vec::new();
    let mut code = Vec::new();
    for export in exports {
        match export {
            Export::Columns(mut listed) => tables.append(&mut listed),
            Export::Code(mut listed) => code.append(&mut listed),
        }
    }
    // An export of columns lists those of the views too.
    let views = code.iter().filter(|listed| listed.is_view && listed.sql.is_some());
    let views: BTreeSet<String> = views.map(|view| view.name.join(".")).collect();
    tables.retain(|table| !views.contains(&table.name.join(".")));
    let mut definitions: Vec<Definition> = tables.iter().map(|table| table_definition(table, dialect)).collect();
    definitions.extend(code.into_iter().map(|listed| listed.into_definition(dialect)));
    definitions
}

fn table_definition(table: &CatalogTable, dialect: Dialect) -> Definition {
    let name: Vec<String> = table.name.iter().map(|part| part.to_string()).collect();
    let column = |column: &Column| {
        // `information_schema` calls some types by words that are none, and a cell must not end the statement.
        let is_spelled = |name: &&str| {
            name.chars().all(|letter| letter.is_alphanumeric() || " _,()<>[]".contains(letter))
                && name.matches('(').count() == name.matches(')').count()
        };
        let data_type = column.data_type.as_deref().filter(is_spelled).unwrap_or_default();
        format!("{} {data_type}", quoted_name(&column.name, dialect))
    };
    let columns: Vec<String> = table.columns.iter().map(column).collect();
    let sql = format!("create table {} (\n{}\n)", full_name(&name, dialect), columns.join(",\n"));
    Definition { name, sql: Ok(sql), sets_defaults: false }
}

fn full_name(parts: &[String], dialect: Dialect) -> String {
    parts.iter().map(|part| quoted_name(part, dialect)).collect::<Vec<_>>().join(".")
}

impl Listed {
    fn into_definition(self, dialect: Dialect) -> Definition {
        let sql = match self.sql {
            None => Err("the export has no definition of it, as when the role does not own it"),
            Some(sql) if starts_with_create(&sql) => Ok(sql),
            Some(query) if self.is_view => Ok(format!("create view {} as {query}", full_name(&self.name, dialect))),
            Some(_) => Err("the export has only its body, and its whole CREATE statement is needed"),
        };
        Definition { name: self.name, sql, sets_defaults: true }
    }
}

fn starts_with_create(sql: &str) -> bool {
    let mut rest = sql.trim_start();
    while let Some(end) = [("--", "\n"), ("/*", "*/")].iter().find(|(open, _)| rest.starts_with(open)) {
        rest = rest.split_once(end.1).map_or("", |(_, after)| after.trim_start());
    }
    let word = rest.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
    word.eq_ignore_ascii_case("create") || word.eq_ignore_ascii_case("alter")
}

fn read_code(text: &str) -> Result<Vec<Listed>, String> {
    let Some((header, records)) = find_header(text, |record| Header::of(&record)) else { return Ok(Vec::new()) };
    let mut listed = Vec::new();
    for record in records {
        let record = record.map_err(|error| error.to_string())?;
        let cell = |index: Option<usize>| record.get(index?).filter(|cell| !matches!(*cell, "" | "NULL" | "\\N"));
        let is_note = record.iter().skip(1).all(str::is_empty) && cell(Some(header.sql)).is_none();
        if is_note || record.iter().map(key_of).eq(header.keys.iter().cloned()) {
            continue;
        }
        let is_too_long = record.iter().skip(header.keys.len()).any(|cell| !cell.is_empty());
        let (Some(name), false) = (cell(Some(header.name)), is_too_long) else {
            let line = record.position().map_or(0, |position| position.line());
            return Err(format!("line {line}: the row does not fit the header; a definition must be in quotes"));
        };
        let qualifiers = [cell(header.qualifiers[0]).filter(|catalog| *catalog != "def"), cell(header.qualifiers[1])];
        listed.push(Listed {
            name: qualifiers.into_iter().flatten().chain([name]).map(Into::into).collect(),
            sql: cell(Some(header.sql)).map(Into::into),
            is_view: header.is_view,
        });
    }
    Ok(listed)
}

/// Spares a manifest or a document, which can be large, from being parsed as an export.
fn may_be_rows(json: &str) -> bool {
    let start = json[..json.floor_char_boundary(START_BYTES as usize)].to_lowercase();
    ["table", "view", "routine", "procedure", "function"].iter().any(|kind| start.contains(&format!("\"{kind}_name\"")))
}

/// Rows that are objects, in an array or one after another.
fn json_as_csv(text: &str) -> Option<String> {
    if !may_be_rows(text) {
        return None;
    }
    let rows: Vec<Map<String, Value>> = match serde_json::from_str(text) {
        Ok(rows) => rows,
        Err(_) => serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().ok()?,
    };
    if rows.first()?.values().any(Value::is_object) {
        return None;
    }
    let keys: IndexSet<&String> = rows.iter().flat_map(Map::keys).collect();
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer.write_record(&keys).ok()?;
    for row in &rows {
        let cell = |key: &&String| match row.get(*key) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        writer.write_record(keys.iter().map(cell)).ok()?;
    }
    String::from_utf8(writer.into_inner().ok()?).ok()
}
