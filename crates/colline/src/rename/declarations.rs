//! The edits outside SQL: a seed's header, a model's settings, tests and descriptions, and colline's own files.

use std::ops::Range;

use colline_project::{Mention, ProjectTable, names_columns, seed_file, settings_of_columns};

use super::Unedited;
use super::edits::Edits;
use crate::Text;
use crate::source::{Lines, is_word_letter, jinja, seed_heading, sql_words, words, yaml_mentions};

impl Edits<'_> {
    pub(super) fn edit_declarations(&mut self) -> Result<(), String> {
        let spread = self.spread;
        for table in spread.project.dbt_tables().iter().filter(|table| spread.tables.contains(&table.table)) {
            self.edit_own_file(table)?;
        }
        for node in spread.tables.iter().filter_map(|table| spread.project.lineage().node(table)) {
            if let (None, Some(file)) = (&node.dbt, node.config.as_ref().and_then(|config| config.file.as_ref())) {
                self.edit_settings(file)?;
            }
        }
        for file in spread.project.dbt_yaml_files() {
            self.edit_yaml(&file.into())?;
        }
        for file in spread.project.declaration_files() {
            self.edit_dotted_names(&file.into());
        }
        Ok(())
    }

    /// A seed's header, or a model's `config()`.
    fn edit_own_file(&mut self, table: &ProjectTable) -> Result<(), String> {
        let (file, name) = (&table.file, &self.spread.name);
        let Some(text) = self.text(file) else { return Ok(()) };
        if let Some(delimiter) = table.delimiter {
            self.edit_seed(file, &[delimiter]);
            return Ok(());
        }
        let is_of_columns = |key: &Range<usize>| names_columns(jinja::unquoted(&text, key));
        for tag in jinja::tags(&text) {
            let calls = tag.calls.iter().filter(|call| &text[call.name.clone()] == "config");
            for literal in calls.flat_map(|call| &call.literals) {
                let mut keys = literal.keyword.iter().chain(&literal.key).peekable();
                if keys.peek().is_some() && keys.all(is_of_columns) {
                    for word in sql_words(&text, literal.range.clone(), name) {
                        self.replace_word(file, word)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The file has one of these delimiters.
    fn edit_seed(&mut self, file: &Text, delimiters: &[char]) {
        let Some(text) = self.text(file) else { return };
        for delimiter in delimiters {
            if let Some(heading) = seed_heading(&text, *delimiter, &self.spread.name) {
                let needs_quotes = self.new.text.contains(*delimiter) && !text[..heading.start].ends_with('"');
                let quote = if needs_quotes { "\"" } else { "" };
                return self.replace(file, heading, format!("{quote}{}{quote}", self.new.text));
            }
        }
    }

    /// A SQLMesh `MODEL` and its seed, or a Dataform `config`.
    fn edit_settings(&mut self, file: &Text) -> Result<(), String> {
        let Some(text) = self.text(file) else { return Ok(()) };
        for setting in settings_of_columns(&text) {
            for word in sql_words(&text, setting, &self.spread.name) {
                self.replace_word(file, word)?;
            }
        }
        if let Some(seed) = seed_file(file, &text) {
            self.edit_seed(&seed.into(), &[',', ';', '\t', '|']);
        }
        Ok(())
    }

    fn edit_yaml(&mut self, file: &Text) -> Result<(), String> {
        let spread = self.spread;
        let Some(text) = self.text(file) else { return Ok(()) };
        if words(&text, 0..text.len(), &spread.name).is_empty() && !text.contains("fixture:") {
            return Ok(());
        }
        let found = |mention: &Mention| sql_words(&text, mention.range.clone(), &spread.name);
        let mentions = yaml_mentions(spread.project, file, &text, |it| it.is_fixture || !found(it).is_empty());
        for (table, mention) in mentions.iter().filter(|(table, _)| spread.tables.contains(table)) {
            if mention.is_fixture {
                let line = Lines::new(&text).position(mention.range.start).line;
                let reason = format!("a unit test has rows of {table} in a fixture's own file, which is not read");
                self.notes.push(Unedited::new(Some(file), Some(line), reason));
                continue;
            }
            for word in found(mention) {
                self.replace_word(file, word)?;
            }
        }
        Ok(())
    }

    /// `TABLE.COLUMN`, as a term or a tag gives it.
    fn edit_dotted_names(&mut self, file: &Text) {
        let spread = self.spread;
        let Some(text) = self.text(file) else { return };
        for word in words(&text, 0..text.len(), &spread.name) {
            let Some(before) = text[..word.start].strip_suffix('.') else { continue };
            let start = before.trim_end_matches(|letter| is_word_letter(letter) || ".*?-".contains(letter)).len();
            let dotted = &text[start..word.end];
            if dotted.contains(['*', '?']) {
                let line = Lines::new(&text).position(start).line;
                let reason = format!("the pattern {dotted} will not match the new name");
                self.notes.push(Unedited::new(Some(file), Some(line), reason));
            } else if spread.project.lineage().find(dotted).is_ok_and(|found| spread.tables.contains(&found.table)) {
                self.replace(file, word, self.new.text.clone());
            }
        }
    }
}
