//! The edits to SQL and to templates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use colline_sql::Dialect;
use colline_sql::names::{Extent, LocalForm, NewName, Usage, Using};

use super::{RenamedFile, Unedited};
use crate::source::jinja::{self, Tag};
use crate::source::{Lines, Spread, sql_words};
use crate::{Position, Text};

/// Which strings of a template's tags are edited, where they hold the name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strings {
    /// Those of a tag whose SQL names the column, as `{{ euros('cents') }}` does.
    ThatNameIt,
    /// All, in the files that read the column's table.
    All,
}

pub(super) struct Edits<'e> {
    pub spread: &'e Spread<'e>,
    pub new: &'e NewName,
    files: BTreeMap<Text, FileEdits>,
    /// The places that have the name and were not edited. A template may give the new name there all the same.
    pub blocked: Vec<Unedited>,
    /// What will keep the old name, though the lineage does not show it.
    pub notes: Vec<Unedited>,
    rewritten_joins: BTreeSet<Text>,
}

struct FileEdits {
    text: Rc<str>,
    /// By the bytes that each replaces.
    replacements: BTreeMap<(usize, usize), String>,
}

/// The edits, once they are all known.
pub(super) struct Plan {
    pub files: Vec<RenamedFile>,
    pub blocked: Vec<Unedited>,
    pub notes: Vec<Unedited>,
    /// The files in which a USING became an ON.
    pub rewritten_joins: BTreeSet<Text>,
}

/// A file of SQL or a template, while its edits are worked out.
struct Script<'s> {
    file: &'s Text,
    text: &'s str,
    lines: Lines<'s>,
    tags: Vec<Tag>,
    dialect: Dialect,
}

impl<'e> Edits<'e> {
    /// The error says why there can be none.
    pub(super) fn plan(spread: &'e Spread<'e>, new: &'e NewName, strings: Strings) -> Result<Self, String> {
        let mut edits = Self {
            spread,
            new,
            files: BTreeMap::new(),
            blocked: Vec::new(),
            notes: Vec::new(),
            rewritten_joins: BTreeSet::new(),
        };
        for file in spread.files.keys() {
            edits.edit_script(file, strings)?;
        }
        edits.edit_declarations()?;
        Ok(edits)
    }

    /// There is none if the file is not the project's to change.
    pub(super) fn text(&mut self, file: &Text) -> Option<Rc<str>> {
        if !self.files.contains_key(file) {
            if file.split('/').any(|folder| folder == "dbt_packages" || folder == "dbt_modules") {
                return None;
            }
            let text = self.spread.project.text(file).ok()?.into();
            self.files.insert(file.clone(), FileEdits { text, replacements: BTreeMap::new() });
        }
        Some(self.files[file].text.clone())
    }

    /// The file's text must have been asked for.
    pub(super) fn replace(&mut self, file: &Text, bytes: Range<usize>, text: String) {
        if let Some(edits) = self.files.get_mut(file) {
            edits.replacements.insert((bytes.start, bytes.end), text);
        }
    }

    /// Puts the new name in place of a word outside SQL, where it can have no quotes.
    pub(super) fn replace_word(&mut self, file: &Text, word: Range<usize>) -> Result<(), String> {
        if !self.new.is_plain {
            return Err(format!(
                "{} needs quotes in SQL, and {file} names the column where it can have none",
                self.new.text
            ));
        }
        self.replace(file, word, self.new.text.clone());
        Ok(())
    }

    fn edit_script(&mut self, file: &Text, strings: Strings) -> Result<(), String> {
        let spread = self.spread;
        let reached = &spread.files[file];
        let Some(text) = self.text(file) else {
            let reason = "it is named in a file that is not the project's to edit";
            self.blocked
                .extend(spread.occurrences(file).map(|occurrence| Unedited::at(file, occurrence.extent, reason)));
            return Ok(());
        };
        let dialect = reached.names.dialect;
        let script = Script { file, text: &text, lines: Lines::new(&text), tags: jinja::tags(&text), dialect };

        for occurrence in spread.occurrences(file).filter(|occurrence| occurrence.usage != Usage::JoinKey) {
            self.edit_name(&script, occurrence.extent, &occurrence.written)?;
        }
        for local in reached.starts.iter().map(|position| &reached.names.locals[*position]) {
            match local.alias_at {
                Some(end) => {
                    let end = script.lines.offset(end);
                    let alias = format!(" {} {}", script.keyword("as"), self.new.spelled(dialect, ""));
                    self.replace(file, end..end, alias);
                }
                None if local.form == LocalForm::Aliased => {}
                None => self.blocked.push(Unedited::at(file, local.extent, "a template makes the column here")),
            }
        }
        for join in &reached.names.joins {
            self.edit_join(&script, join)?;
        }
        if strings == Strings::All && self.new.is_plain {
            for tag in &script.tags {
                self.edit_strings(&script, tag)?;
            }
        }
        Ok(())
    }

    fn edit_name(&mut self, script: &Script, extent: Extent, written: &str) -> Result<(), String> {
        let bytes = script.bytes(extent);
        if extent.is_verbatim && script.text[bytes.clone()] == *written {
            self.replace(script.file, bytes, self.new.spelled(script.dialect, written));
            return Ok(());
        }
        let reason = match script.tags.iter().find(|tag| tag.range.contains(&bytes.start)) {
            Some(tag) if self.edit_strings(script, tag)? => return Ok(()),
            Some(_) => "a macro or a template makes the name here",
            None => "the name is made here, and is not written as SQL",
        };
        self.blocked.push(Unedited::at(script.file, extent, reason));
        Ok(())
    }

    /// Gives whether any of the tag's strings has the name.
    fn edit_strings(&mut self, script: &Script, tag: &Tag) -> Result<bool, String> {
        let strings = tag.sql_strings(script.text).into_iter();
        let found: Vec<_> = strings.flat_map(|string| sql_words(script.text, string, &self.spread.name)).collect();
        for word in &found {
            self.replace_word(script.file, word.clone())?;
        }
        Ok(!found.is_empty())
    }

    /// Where only one side of a key takes the new name, `USING (a)` becomes `ON x.a = y.b`.
    fn edit_join(&mut self, script: &Script, join: &Using) -> Result<(), String> {
        let spread = self.spread;
        let renamed: Vec<[bool; 2]> = join
            .keys
            .iter()
            .map(|key| key.sides.each_ref().map(|(links, _)| spread.reaches(script.file, links)))
            .collect();
        if renamed.iter().all(|[left, right]| left == right) {
            for (key, _) in join.keys.iter().zip(renamed).filter(|(_, [left, _])| *left) {
                self.edit_name(script, key.extent, &key.written)?;
            }
            return Ok(());
        }
        let bytes = script.bytes(join.extent);
        let written = &script.text[bytes.clone()];
        if join.is_full || !join.extent.is_verbatim || written.contains("--") || written.contains("/*") {
            let place = format!("{}:{}", script.file, join.extent.start.line);
            return Err(format!(
                "only one side of the USING at {place} would take the name; write that join with ON first"
            ));
        }
        let mut equalities = Vec::new();
        for (key, renamed) in join.keys.iter().zip(renamed) {
            let side = |side: usize| {
                let name = if renamed[side] {
                    self.new.spelled(script.dialect, &key.written)
                } else {
                    key.written.to_string()
                };
                key.sides[side].1.as_ref().map_or(name.clone(), |table| format!("{table}.{name}"))
            };
            equalities.push(format!("{} = {}", side(0), side(1)));
        }
        let condition = equalities.join(&format!(" {} ", script.keyword("and")));
        self.replace(script.file, bytes, format!("{} {condition}", script.keyword("on")));
        self.rewritten_joins.insert(script.file.clone());
        Ok(())
    }

    pub(super) fn finish(mut self) -> Plan {
        let mut files = Vec::new();
        for (file, FileEdits { text, replacements }) in
            self.files.into_iter().filter(|(_, it)| !it.replacements.is_empty())
        {
            let lines = Lines::new(&text);
            let mut new = String::new();
            let mut edits = Vec::new();
            let mut copied = 0;
            for ((start, end), replacement) in replacements {
                if start < copied {
                    continue;
                }
                new.extend([&text[copied..start], &replacement]);
                copied = end;
                edits.push((lines.positions(start..end), replacement));
            }
            new += &text[copied..];
            let path = self.spread.project.path(&file);
            files.push(RenamedFile { file: file.to_string(), path, old: text.to_string(), new, edits });
        }
        self.blocked.sort();
        self.blocked.dedup();
        Plan { files, blocked: self.blocked, notes: self.notes, rewritten_joins: self.rewritten_joins }
    }
}

impl Plan {
    pub(super) fn edits(&self, file: &str, position: Position) -> bool {
        let mut of_file = self.files.iter().filter(|edited| edited.file == file).flat_map(|edited| &edited.edits);
        of_file.any(|(range, _)| range.contains(&position))
    }
}

impl Script<'_> {
    fn bytes(&self, extent: Extent) -> Range<usize> {
        let start = self.lines.offset(extent.start);
        start..self.lines.offset(extent.end).max(start)
    }

    /// A keyword in the case that the file has its own in.
    fn keyword(&self, word: &str) -> String {
        let is_upper = self.text.matches("SELECT").count() > self.text.matches("select").count();
        if is_upper { word.to_uppercase() } else { word.into() }
    }
}
