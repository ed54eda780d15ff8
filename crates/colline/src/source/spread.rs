//! Follows one name from a column to all that take it: through stars and bare references, as far as an alias.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use colline_project::Inspection;
use colline_sql::names::{Extent, FileNames, Link, LocalForm, Meaning, Occurrence};

use super::is_same_name;
use crate::{Text, marker};

pub(crate) struct Spread<'w> {
    pub project: Inspection<'w>,
    pub name: Text,
    /// The tables whose column of that name is reached.
    pub tables: BTreeSet<Text>,
    /// The files that may name any of those columns.
    pub files: BTreeMap<Text, ReachedFile>,
    /// The tables whose readers have not been looked at yet.
    pending: Vec<Text>,
}

pub(crate) struct ReachedFile {
    pub names: Rc<FileNames>,
    /// The positions of the locals where the name starts.
    pub starts: BTreeSet<usize>,
    /// Those, and the locals that take their name from something that is reached.
    locals: BTreeSet<usize>,
}

impl<'w> Spread<'w> {
    pub(crate) fn new(project: Inspection<'w>, name: Text) -> Self {
        Self { project, name, tables: BTreeSet::new(), files: BTreeMap::new(), pending: Vec::new() }
    }

    pub(crate) fn file(&mut self, file: &Text) -> &mut ReachedFile {
        self.files.entry(file.clone()).or_insert_with(|| ReachedFile {
            names: Rc::new(self.project.names(file)),
            starts: BTreeSet::new(),
            locals: BTreeSet::new(),
        })
    }

    /// Gives whether the table is new to it.
    pub(crate) fn add_table(&mut self, table: &Text) -> bool {
        let is_new = self.tables.insert(table.clone());
        if is_new {
            self.pending.push(table.clone());
        }
        is_new
    }

    /// Starts from the select item that is written here. A template can give it several times.
    pub(crate) fn add_item(&mut self, file: &Text, extent: Extent) {
        let name = self.name.clone();
        let reached = self.file(file);
        for (position, local) in reached.names.locals.iter().enumerate() {
            if local.extent == extent && is_same_name(&local.name, &name) {
                reached.starts.insert(position);
            }
        }
    }

    /// Goes on from what has been added, to the end.
    pub(crate) fn follow(&mut self) {
        let mut files: BTreeSet<Text> = self.files.keys().cloned().collect();
        loop {
            for table in std::mem::take(&mut self.pending) {
                files.extend(self.project.files_naming(&table));
            }
            let Some(file) = files.pop_first() else { return };
            self.follow_within(&file);
        }
    }

    fn follow_within(&mut self, file: &Text) {
        let reached = self.file(file);
        reached.locals.extend(&reached.starts);
        let names = reached.names.clone();
        // Only in a recursive CTE does a local take its name from a later one.
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (position, local) in names.locals.iter().enumerate() {
                if self.reaches(file, &local.named_after) {
                    has_grown |= self.file(file).locals.insert(position);
                }
            }
        }
        let named: Vec<_> =
            names.outputs.iter().filter(|(output, _)| is_same_name(&output.column, &self.name)).collect();
        for (output, links) in &named {
            if self.reaches(file, links) {
                self.add_table(&output.table);
            }
        }
        for (output, links) in names.outputs.iter().filter(|(output, _)| output.column == marker::STAR) {
            let is_reached = |link: &Link| matches!(link, Link::Stored(star) if self.tables.contains(&star.table));
            if links.iter().any(is_reached) && named.iter().all(|(known, _)| known.table != output.table) {
                self.add_table(&output.table);
            }
        }
    }

    /// Whether a column that has these links in this file takes the name.
    pub(crate) fn reaches(&self, file: &Text, links: &[Link]) -> bool {
        links.iter().any(|link| match link {
            Link::Stored(stored) => is_same_name(&stored.column, &self.name) && self.tables.contains(&stored.table),
            Link::Local(position) => self.files.get(file).is_some_and(|reached| reached.locals.contains(position)),
        })
    }

    /// Each place in a file that has the name.
    pub(crate) fn occurrences<'s>(&'s self, file: &'s Text) -> impl Iterator<Item = &'s Occurrence> {
        let all = self.files.get(file).into_iter().flat_map(|reached| &reached.names.occurrences);
        all.filter(move |occurrence| matches!(&occurrence.meaning, Meaning::Column(links) if self.reaches(file, links)))
    }
}

/// Where a name is first given within its file: by an alias, by an expression, or by a table that the file reads.
pub(crate) fn origins(names: &FileNames, links: &[Link]) -> Vec<Link> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending: Vec<&Link> = links.iter().rev().collect();
    while let Some(link) = pending.pop() {
        if !seen.insert(link) {
            continue;
        }
        let local = if let Link::Local(position) = link { Some(&names.locals[*position]) } else { None };
        match local {
            Some(local) if local.form == LocalForm::Unaliased && !local.named_after.is_empty() => {
                pending.extend(local.named_after.iter().rev());
            }
            _ => found.push(link.clone()),
        }
    }
    found
}
