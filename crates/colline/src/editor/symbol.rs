//! What the cursor is on.

use std::ops::Range;
use std::path::Path;

use colline_project::{Inspection, MacroPlace};
use colline_sql::names::{Extent, FileNames, Link, Meaning, Occurrence};

use super::Editor;
use crate::source::jinja::{self, Tag};
use crate::source::{Lines, is_same_name, is_word_letter, origins, yaml_mentions};
use crate::{ColumnRef, Position, Text};

pub(super) struct Found {
    pub file: Text,
    pub names: FileNames,
    /// In the text that was analysed.
    pub range: Range<Position>,
    pub symbol: Symbol,
}

pub(super) enum Symbol {
    Column(Vec<Link>),
    Table(Text),
    Cte(Extent),
    /// A position among the file's stars.
    Star(usize),
    Macro(MacroPlace),
}

impl Editor {
    pub(super) fn symbol_at(&self, path: &Path, shown: Position) -> Option<Found> {
        let project = self.project();
        let file = project.file_name(path)?;
        let position = self.shift(file).map_or(Some(shown), |shift| shift.to_analysed(shown))?;
        let names = project.names(file);
        let (range, symbol) = in_sql(&names, position).or_else(|| {
            let text = project.text(file).ok()?;
            let lines = Lines::new(&text);
            let offset = lines.offset(position);
            let (bytes, symbol) = match jinja::tags(&text).iter().find(|tag| tag.range.contains(&offset)) {
                Some(tag) => {
                    in_call(project, file, &text, tag, offset).or_else(|| in_string(&names, &text, tag, offset))?
                }
                None if file.ends_with(".yml") || file.ends_with(".yaml") => in_yaml(project, file, &text, offset)?,
                None => return None,
            };
            Some((lines.positions(bytes), symbol))
        })?;
        Some(Found { file: file.into(), names, range, symbol })
    }
}

fn symbol_of(occurrence: &Occurrence) -> Symbol {
    match occurrence.meaning.clone() {
        Meaning::Column(links) => Symbol::Column(links),
        Meaning::Table(table) => Symbol::Table(table),
        Meaning::Cte(extent) => Symbol::Cte(extent),
    }
}

fn in_sql(names: &FileNames, position: Position) -> Option<(Range<Position>, Symbol)> {
    let touched = names.occurrences.iter().filter(|occurrence| occurrence.extent.touches(position));
    if let Some(found) = touched.min_by_key(|occurrence| occurrence.extent.end == position) {
        return Some((found.extent.start..found.extent.end, symbol_of(found)));
    }
    let star = names.stars.iter().position(|(extent, _)| extent.touches(position))?;
    let (extent, _) = names.stars[star];
    Some((extent.start..extent.end, Symbol::Star(star)))
}

/// A `ref`, a `source` or a macro's name.
fn in_call(project: Inspection, file: &str, text: &str, tag: &Tag, offset: usize) -> Option<(Range<usize>, Symbol)> {
    for call in tag.calls.iter().rev().filter(|call| (call.name.start..=call.end).contains(&offset)) {
        if let Some(name) = call.table(text) {
            return Some((call.name.start..call.end, Symbol::Table(project.dbt_table(&name, file)?.table)));
        }
        if offset <= call.name.end {
            let found =
                project.dbt_macros(file).into_iter().find(|found| is_call_of(&text[call.name.clone()], found))?;
            return Some((call.name.clone(), Symbol::Macro(found)));
        }
    }
    None
}

pub(super) fn is_call_of(called: &str, found: &MacroPlace) -> bool {
    match called.rsplit_once('.') {
        Some((package, name)) => package == found.package && name == found.name,
        None => called == found.name,
    }
}

/// A column that a macro is given by its name, as in `{{ euros('cents') }}`.
fn in_string(names: &FileNames, text: &str, tag: &Tag, offset: usize) -> Option<(Range<usize>, Symbol)> {
    tag.sql_strings(text).iter().find(|string| string.contains(&offset))?;
    let word = word_at(text, offset);
    let lines = Lines::new(text);
    let is_made_here = |occurrence: &&Occurrence| {
        is_same_name(&occurrence.written, &text[word.clone()])
            && tag.range.contains(&lines.offset(occurrence.extent.start))
    };
    let found = names.occurrences.iter().find(is_made_here)?;
    Some((word, symbol_of(found)))
}

fn in_yaml(project: Inspection, file: &str, text: &str, offset: usize) -> Option<(Range<usize>, Symbol)> {
    let word = word_at(text, offset);
    let (table, _) = yaml_mentions(project, file, text, |mention| mention.range.contains(&word.start)).pop()?;
    let column =
        project.lineage().node(&table)?.columns.iter().find(|it| is_same_name(&it.name, &text[word.clone()]))?;
    Some((word, Symbol::Column(vec![Link::Stored(ColumnRef::new(table, &column.name))])))
}

pub(super) fn word_at(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].trim_end_matches(is_word_letter).len();
    start..text.len() - text[offset..].trim_start_matches(is_word_letter).len()
}

impl Found {
    /// The tables' columns that take their name from a local of this file.
    pub(super) fn outputs_of(&self, local: usize) -> Vec<&ColumnRef> {
        let name = &self.names.locals[local].name;
        let named = self.names.outputs.iter().filter(|(output, _)| output.column == *name);
        let from_local = named.filter(|(_, links)| origins(&self.names, links).contains(&Link::Local(local)));
        from_local.map(|(output, _)| output).collect()
    }
}
