//! Definitions, references and renames.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use colline_project::MacroPlace;
use colline_sql::names::{Extent, Link, Meaning, Usage};

use super::symbol::{Found, Symbol, is_call_of};
use super::{Editor, Location};
use crate::rename::{Start, rename_from};
use crate::source::{Lines, Spread, is_same_name, jinja, origins, seed_heading, sql_words, words, yaml_mentions};
use crate::{ColumnRef, Position, Rename, RenameError, Text, marker};

impl Editor {
    pub fn definitions(&self, path: &Path, position: Position) -> Vec<Location> {
        let mut found = self.symbol_at(path, position).map(|found| self.definitions_of(&found)).unwrap_or_default();
        sort(&mut found);
        found
    }

    fn definitions_of(&self, found: &Found) -> Vec<Location> {
        match &found.symbol {
            Symbol::Column(links) => {
                let defining = |link: &Link| match link {
                    Link::Local(local) => vec![self.at(&found.file, found.names.locals[*local].extent)],
                    Link::Stored(column) => self.column_definitions(column),
                };
                links.iter().flat_map(defining).collect()
            }
            Symbol::Table(table) => self.table_definitions(table),
            Symbol::Cte(extent) => vec![self.at(&found.file, *extent)],
            Symbol::Macro(place) => vec![self.macro_definition(place)],
            Symbol::Star(_) => Vec::new(),
        }
    }

    fn at(&self, file: &str, extent: Extent) -> Location {
        self.locate(file, extent.start..extent.end)
    }

    fn at_bytes(&self, file: &str, text: &str, bytes: Range<usize>) -> Location {
        self.locate(file, Lines::new(text).positions(bytes))
    }

    /// Where its name is written, which is further up if a star hands it on. Failing that, where its table is defined.
    fn column_definitions(&self, column: &ColumnRef) -> Vec<Location> {
        let project = self.project();
        let name = &column.column;
        let mut found = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![column.table.clone()];
        while let Some(table) = pending.pop() {
            if !seen.insert(table.clone()) {
                continue;
            }
            let is_column = |it: &ColumnRef| it.table == table && is_same_name(&it.column, name);
            for file in project.files_defining(&table) {
                let names = project.names(&file);
                for occurrence in names.occurrences.iter().filter(|occurrence| occurrence.usage == Usage::Definition) {
                    if matches!(&occurrence.meaning, Meaning::Column(links) if matches!(&links[..], [Link::Stored(it)] if is_column(it)))
                    {
                        found.push(self.at(&file, occurrence.extent));
                    }
                }
                let is_star = |it: &ColumnRef| it.table == table && it.column == marker::STAR;
                let output = names.outputs.iter().find(|(output, _)| is_column(output));
                let Some((_, links)) = output.or_else(|| names.outputs.iter().find(|(output, _)| is_star(output)))
                else {
                    continue;
                };
                let first_given = origins(&names, links);
                for link in if let [Link::Local(_)] = first_given[..] { &first_given } else { links } {
                    match link {
                        Link::Local(local) => found.push(self.at(&file, names.locals[*local].extent)),
                        Link::Stored(stored) => pending.push(stored.table.clone()),
                    }
                }
            }
            for declared in project.dbt_tables().into_iter().filter(|declared| declared.table == table) {
                let Some(delimiter) = declared.delimiter else { continue };
                let text = project.text(&declared.file).unwrap_or_default();
                found.extend(
                    seed_heading(&text, delimiter, name).map(|bytes| self.at_bytes(&declared.file, &text, bytes)),
                );
            }
        }
        if found.is_empty() {
            found.extend(self.in_yaml(&seen, name).into_iter().next());
        }
        if found.is_empty() { self.table_definitions(&column.table) } else { found }
    }

    fn table_definitions(&self, table: &Text) -> Vec<Location> {
        let project = self.project();
        let mut found = Vec::new();
        for file in project.files_defining(table) {
            let names = project.names(&file);
            found.extend(names.tables.iter().find(|it| it.table == *table).map(|created| self.at(&file, created.name)));
        }
        let mut declared = project.dbt_tables();
        declared.sort_by_key(|declared| declared.source.is_some());
        if let (true, Some(declared)) = (found.is_empty(), declared.iter().find(|declared| declared.table == *table)) {
            let text = project.text(&declared.file).unwrap_or_default();
            let is_entry =
                |word: &Range<usize>| text[..word.start].trim_end_matches([' ', '\'', '"']).ends_with("name:");
            let after_source =
                declared.source.iter().flat_map(|source| words(&text, 0..text.len(), source)).find(is_entry);
            let entry = after_source
                .and_then(|source| words(&text, source.end..text.len(), &declared.name).into_iter().find(is_entry));
            found.push(self.at_bytes(&declared.file, &text, entry.unwrap_or(0..0)));
        }
        if found.is_empty() {
            let start = |line: Option<u32>| Position { line: line.unwrap_or(1), column: 1 };
            for job in self.lineage().jobs().iter().filter(|job| job.outputs.contains(table)) {
                found.extend(job.file.as_ref().map(|file| self.locate(file, start(job.line)..start(job.line))));
            }
        }
        found
    }

    pub(super) fn macro_definition(&self, place: &MacroPlace) -> Location {
        let text = self.project().text(&place.file).unwrap_or_default();
        let body_end = Lines::new(&text).line(place.body_line).end;
        let name = place.header.split(['(', ' ']).next().unwrap_or_default();
        let is_header =
            |word: &Range<usize>| ["macro", "test"].iter().any(|it| text[..word.start].trim_end().ends_with(it));
        self.at_bytes(&place.file, &text, words(&text, 0..body_end, name).into_iter().rfind(is_header).unwrap_or(0..0))
    }

    /// Where dbt's YAML names this column of any of these tables.
    fn in_yaml(&self, tables: &BTreeSet<Text>, column: &str) -> Vec<Location> {
        let project = self.project();
        let mut found = Vec::new();
        for file in project.dbt_yaml_files() {
            let text = project.text(&file).unwrap_or_default();
            if words(&text, 0..text.len(), column).is_empty() {
                continue;
            }
            let naming = |range: &Range<usize>| sql_words(&text, range.clone(), column);
            for (table, mention) in yaml_mentions(project, &file, &text, |mention| !naming(&mention.range).is_empty()) {
                if tables.contains(&table) {
                    found.extend(naming(&mention.range).into_iter().map(|word| self.at_bytes(&file, &text, word)));
                }
            }
        }
        found
    }

    /// A column's are all the places that a rename of it would reach.
    pub fn references(&self, path: &Path, position: Position, with_definitions: bool) -> Vec<Location> {
        let Some(found) = self.symbol_at(path, position) else { return Vec::new() };
        let project = self.project();
        let in_file = |file: &str, meaning: &Meaning| -> Vec<Location> {
            let occurrences = project.names(file).occurrences.into_iter();
            let uses = occurrences.filter(|it| it.meaning == *meaning && it.usage != Usage::Qualifier);
            uses.map(|occurrence| self.at(file, occurrence.extent)).collect()
        };
        let mut references = Vec::new();
        let mut definitions = Vec::new();
        match &found.symbol {
            Symbol::Column(links) => {
                for origin in origins(&found.names, links) {
                    references.extend(self.column_references(&found, &origin));
                    match origin {
                        Link::Local(local) => definitions.push(self.at(&found.file, found.names.locals[local].extent)),
                        Link::Stored(column) => definitions.extend(self.column_definitions(&column)),
                    }
                }
            }
            Symbol::Table(table) => {
                for file in project.files_naming(table) {
                    references.extend(in_file(&file, &Meaning::Table(table.clone())));
                }
            }
            Symbol::Cte(extent) => references = in_file(&found.file, &Meaning::Cte(*extent)),
            Symbol::Macro(place) => references = self.calls_of(place),
            Symbol::Star(_) => {}
        }
        if !matches!(found.symbol, Symbol::Column(_)) {
            definitions = self.definitions_of(&found);
        }
        references.retain(|reference| !definitions.contains(reference));
        if with_definitions {
            references.extend(definitions);
        }
        sort(&mut references);
        references
    }

    fn column_references(&self, found: &Found, origin: &Link) -> Vec<Location> {
        let mut spread;
        match origin {
            Link::Stored(column) => {
                spread = Spread::new(self.project(), column.column.clone());
                spread.add_table(&column.table);
            }
            Link::Local(local) => {
                let local = &found.names.locals[*local];
                spread = Spread::new(self.project(), local.name.clone());
                spread.add_item(&found.file, local.extent);
            }
        }
        spread.follow();
        let mut references = self.in_yaml(&spread.tables, &spread.name);
        for file in spread.files.keys() {
            references.extend(spread.occurrences(file).map(|occurrence| self.at(file, occurrence.extent)));
        }
        references
    }

    fn calls_of(&self, place: &MacroPlace) -> Vec<Location> {
        let project = self.project();
        let mut calls = Vec::new();
        for file in project.files().filter(|file| !file.ends_with(".csv") && project.is_dbt_file(file)) {
            let text = project.text(file).unwrap_or_default();
            if !text.contains(&place.name) {
                continue;
            }
            for call in jinja::tags(&text).iter().flat_map(|tag| &tag.calls) {
                if is_call_of(&text[call.name.clone()], place) {
                    calls.push(self.at_bytes(file, &text, call.name.clone()));
                }
            }
        }
        calls
    }

    /// The name that a rename here would change, if there is one.
    pub fn renamed_name(&self, path: &Path, position: Position) -> Option<Location> {
        let found = self.symbol_at(path, position)?;
        self.start_of_rename(&found)?;
        Some(self.locate(&found.file, found.range))
    }

    fn start_of_rename(&self, found: &Found) -> Option<Start> {
        let Symbol::Column(links) = &found.symbol else { return None };
        let item = |local: usize| {
            let local = &found.names.locals[local];
            Start::Item { file: found.file.clone(), extent: local.extent, name: local.name.clone() }
        };
        let column = match origins(&found.names, links).into_iter().next()? {
            Link::Local(local) => return Some(item(local)),
            Link::Stored(column) => column,
        };
        // A select item that only copies a source's column is where the project's own name for it starts.
        let project = self.project();
        let is_seed = project.dbt_tables().iter().any(|table| table.table == column.table && table.delimiter.is_some());
        let is_source = !is_seed && project.files_defining(&column.table).is_empty();
        let here = found.names.locals.iter().position(|it| it.extent.start == found.range.start && it.sql.is_none());
        Some(match here {
            Some(local) if is_source => item(local),
            _ => Start::Column(column),
        })
    }

    /// The error says why there is no rename.
    pub fn rename(&mut self, path: &Path, position: Position, new_name: &str) -> Result<Rename, String> {
        if let Some((path, _)) = self.documents.iter().find(|(_, document)| document.unparsed.is_some()) {
            let file = self.project().file_name(path).unwrap_or_default();
            return Err(format!("{file} has a syntax error, so its references cannot all be found; mend that first"));
        }
        let start = self.symbol_at(path, position).and_then(|found| self.start_of_rename(&found));
        let start = start.ok_or("only a column can be renamed")?;
        rename_from(&mut self.workspace, &start, new_name).map_err(|error| match &error {
            RenameError::Refused { unedited, .. } => {
                unedited.iter().fold(error.to_string(), |message, place| format!("{message}\n{place}"))
            }
            _ => error.to_string(),
        })
    }
}

fn sort(locations: &mut Vec<Location>) {
    locations.sort_by(|a, b| (&a.file, a.range.start).cmp(&(&b.file, b.range.start)));
    locations.dedup();
}
