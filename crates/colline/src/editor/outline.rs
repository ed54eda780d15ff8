//! A file's symbols, those of the whole project, and what depends on a file's tables.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use colline_sql::names::{FileNames, Link, Meaning, Usage};

use super::{Editor, Location};
use crate::{Position, Subject, Text, WalkOptions, marker};

const MAX_FOUND_SYMBOLS: usize = 300;

pub struct Outlined {
    pub name: String,
    pub kind: OutlinedKind,
    /// A column's type, or for one that a search has found, its table.
    pub detail: Option<Text>,
    /// Where its name is.
    pub location: Location,
    /// All of it, which holds its name and its children.
    pub whole: Range<Position>,
    pub children: Vec<Outlined>,
}

#[derive(Clone, Copy)]
pub enum OutlinedKind {
    Table,
    Cte,
    Column,
    Macro,
}

/// What depends on a table.
pub struct Dependants {
    pub table: Text,
    /// Where the table is defined.
    pub location: Location,
    /// Where each table that reads it directly does so.
    pub direct: Vec<Location>,
    /// How many tables it reaches, directly or not.
    pub total: usize,
    pub is_complete: bool,
}

impl Outlined {
    fn new(name: &str, kind: OutlinedKind, detail: Option<Text>, location: Location) -> Self {
        Self { name: name.into(), kind, detail, whole: location.range.clone(), location, children: Vec::new() }
    }

    /// Takes in a child, unless a template has given it already.
    fn adopt(&mut self, child: Self) {
        if self.children.iter().all(|known| known.name != child.name || known.location != child.location) {
            self.whole = self.whole.start.min(child.whole.start)..self.whole.end.max(child.whole.end);
            self.children.push(child);
        }
    }
}

impl Editor {
    pub fn outline(&self, path: &Path) -> Vec<Outlined> {
        let project = self.project();
        let Some(file) = project.file_name(path) else { return Vec::new() };
        let names = project.names(file);
        let start = Position { line: 1, column: 1 };
        let mut top =
            Outlined::new(file, OutlinedKind::Table, None, Location { file: file.into(), range: start..start });
        let mut ctes: Vec<_> = names.ctes.iter().collect();
        for created in &names.tables {
            let name = self.locate(file, created.name.start..created.name.end);
            let mut table = Outlined::new(&created.table, OutlinedKind::Table, None, name);
            let statement = created.statement.start..created.statement.end;
            table.whole.end = table.whole.end.max(self.locate(file, statement.clone()).range.end);
            for cte in ctes.extract_if(.., |cte| statement.contains(&cte.extent.start)) {
                table.adopt(self.outline_cte(file, &names, cte));
            }
            self.add_columns(file, &names, &created.table, &mut table);
            // An incremental model has a second query.
            if top.children.iter().all(|known| {
                known.name != table.name || known.location.range.start.line != table.location.range.start.line
            }) {
                top.adopt(table);
            }
        }
        ctes.into_iter().for_each(|cte| top.adopt(self.outline_cte(file, &names, cte)));
        for place in project.dbt_macros(file).iter().filter(|place| place.file == file) {
            top.adopt(Outlined::new(&place.name, OutlinedKind::Macro, None, self.macro_definition(place)));
        }
        top.children
    }

    fn outline_cte(&self, file: &str, names: &FileNames, cte: &colline_sql::names::NamedCte) -> Outlined {
        let mut outlined =
            Outlined::new(&cte.name, OutlinedKind::Cte, None, self.locate(file, cte.extent.start..cte.extent.end));
        outlined.whole = self.locate(file, cte.extent.start..cte.end).range;
        for column in &cte.columns {
            let [Link::Local(local)] = column.links[..] else { continue };
            let extent = names.locals[local].extent;
            if cte.extent.start <= extent.start && extent.end <= cte.end {
                let location = self.locate(file, extent.start..extent.end);
                outlined.adopt(Outlined::new(&column.name, OutlinedKind::Column, column.data_type.clone(), location));
            }
        }
        outlined
    }

    /// Adds the columns whose names the file writes out.
    fn add_columns(&self, file: &str, names: &FileNames, table: &Text, outlined: &mut Outlined) {
        let mut columns = Vec::new();
        for occurrence in names.occurrences.iter().filter(|occurrence| occurrence.usage == Usage::Definition) {
            if let Meaning::Column(links) = &occurrence.meaning
                && let [Link::Stored(column)] = &links[..]
            {
                columns.push((column, occurrence.extent));
            }
        }
        for (column, links) in &names.outputs {
            if let [Link::Local(local)] = links[..] {
                columns.push((column, names.locals[local].extent));
            }
        }
        for (column, extent) in columns.into_iter().filter(|(column, _)| column.table == *table) {
            let data_type = self.listed(column).and_then(|listed| listed.data_type.clone());
            let location = self.locate(file, extent.start..extent.end);
            outlined.adopt(Outlined::new(&column.column, OutlinedKind::Column, data_type, location));
        }
    }

    /// The tables, and then the columns, whose names hold this text in any case.
    pub fn find_symbols(&self, query: &str) -> Vec<Outlined> {
        let query = query.to_lowercase();
        let mut tables = Vec::new();
        let mut columns = Vec::new();
        let mut seen = BTreeSet::new();
        for job in self.lineage().jobs().iter().filter(|job| !job.amends) {
            let Some(file) = &job.file else { continue };
            let start = Position { line: job.line.unwrap_or(1), column: 1 };
            for node in job.outputs.iter().filter_map(|table| self.lineage().node(table)) {
                if node.id == marker::RESULT || node.id == marker::FILE || !seen.insert(&node.id) {
                    continue;
                }
                if node.id.to_lowercase().contains(&query) {
                    tables.push((&node.id, OutlinedKind::Table, None, file, start));
                }
                for column in node.columns.iter().filter(|column| column.name.to_lowercase().contains(&query)) {
                    let at = job.place_of_write(&node.id, &column.name).unwrap_or(start);
                    columns.push((&column.name, OutlinedKind::Column, Some(node.id.clone()), file, at));
                }
            }
        }
        let found = tables.into_iter().chain(columns).take(MAX_FOUND_SYMBOLS);
        found.map(|(name, kind, table, file, at)| Outlined::new(name, kind, table, self.locate(file, at..at))).collect()
    }

    /// Those of each table that a file defines.
    pub fn dependants(&self, path: &Path) -> Vec<Dependants> {
        let Some(file) = self.project().file_name(path) else { return Vec::new() };
        let lineage = self.lineage();
        let resolver = colline_graph::Resolver::new(lineage);
        let mut all: Vec<Dependants> = Vec::new();
        for created in self.project().names(file).tables {
            let table = created.table;
            if all.iter().any(|known| known.table == table) {
                continue;
            }
            let Ok(reach) = crate::downstream(lineage, Subject::table(&table), WalkOptions::default()) else {
                continue;
            };
            let mut reached: BTreeSet<&Text> = reach.tables.iter().map(|reached| &reached.subject.table).collect();
            let mut readers = BTreeSet::new();
            let mut direct = Vec::new();
            for job in resolver.index.readers(&table).iter().filter(|job| !job.outputs.contains(&table)) {
                let reader = job.outputs.first().unwrap_or(&job.name);
                reached.insert(reader);
                if let (true, Some(file)) = (readers.insert(reader), &job.file) {
                    let at =
                        job.place_of_read(&table, None).unwrap_or(Position { line: job.line.unwrap_or(1), column: 1 });
                    direct.push(self.locate(file, at..at));
                }
            }
            let location = self.locate(file, created.name.start..created.name.end);
            all.push(Dependants { total: reached.len(), is_complete: reach.gaps.complete, table, location, direct });
        }
        all
    }
}
