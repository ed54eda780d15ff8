//! The files that `--schema` takes. Each is told by its content, whatever it is called.

mod csv;
mod exports;
mod json;

use std::path::Path;

use colline_graph::{Category, Diagnostic, Node, marker};
use colline_ontology::{FileKind, IcebergTable};
use colline_sql::{CatalogTable, MemoryCatalog, Settings, Unit, Workers};

pub(crate) use self::exports::{Export, definitions};
use crate::Error;
use crate::discover::has_extension;
use crate::ontology::Declared;

/// Adds the file's tables to the catalog. Gives the diagnostics of DDL that could be read only in part.
/// An Iceberg file is added to `declared` too, for its identifier fields. An export of views or routines is added to `exports`.
pub(crate) fn read(
    path: &Path,
    text: String,
    settings: &Settings,
    workers: &Workers,
    catalog: &mut MemoryCatalog,
    declared: &mut Vec<Declared>,
    exports: &mut Vec<Export>,
) -> Result<Vec<Diagnostic>, Error> {
    if text.contains("\"format-version\"")
        && let Ok(Some(table)) = IcebergTable::read(&path.to_string_lossy(), &text)
    {
        catalog.insert(&table.name.join("."), CatalogTable::new(table.columns));
        declared.push(Declared { path: path.into(), kind: FileKind::Iceberg, is_named: true });
        return Ok(Vec::new());
    }
    let export = if has_extension(path, &["sql", "ddl"]) { None } else { Export::read(&text) };
    let read = if let Some(export) = export {
        export.map(|export| match export {
            Export::Columns(tables) => tables.into_iter().for_each(|table| catalog.insert("", table)),
            code => exports.push(code),
        })
    } else if has_extension(path, &["json"]) || text.trim_start().starts_with('{') {
        json::read(&text, catalog)
    } else if has_extension(path, &["csv", "tsv"]) {
        csv::tables(&text).map(drop)
    } else {
        return read_ddl(path, text, settings, workers, catalog);
    };
    read.map(|()| Vec::new()).map_err(|cause| Error::invalid(path, cause))
}

fn read_ddl(
    path: &Path,
    text: String,
    settings: &Settings,
    workers: &Workers,
    catalog: &mut MemoryCatalog,
) -> Result<Vec<Diagnostic>, Error> {
    let name = path.file_name().map(|name| name.to_string_lossy());
    let (lineage, _) = colline_sql::analyze(vec![Unit::new(name.as_deref(), text)], settings, catalog, workers);
    let defined: Vec<&Node> =
        lineage.jobs().iter().flat_map(|job| &job.outputs).filter_map(|id| lineage.node(id)).collect();
    let unread: Vec<Diagnostic> =
        lineage.diagnostics().iter().filter(|diagnostic| diagnostic.category == Category::Syntax).cloned().collect();
    if defined.is_empty() {
        let first = unread.first().map(|diagnostic| format!(" (line {}: {diagnostic})", diagnostic.line.unwrap_or(1)));
        let cause = format!(
            "it defines no table; a schema file is JSON, CREATE TABLE statements, or a CSV of information_schema.columns{}",
            first.unwrap_or_default()
        );
        return Err(Error::invalid(path, cause));
    }
    add_nodes(defined.into_iter(), catalog);
    Ok(unread)
}

pub(crate) fn add_nodes<'n>(nodes: impl Iterator<Item = &'n Node>, catalog: &mut MemoryCatalog) {
    for node in nodes.filter(|node| node.id != marker::RESULT && node.id != marker::FILE && !node.temporary) {
        let mut table =
            CatalogTable::new(node.columns.iter().filter(|column| column.name != marker::DELETION).cloned());
        table.keys.clone_from(&node.keys);
        catalog.insert(&node.id, table);
    }
}
