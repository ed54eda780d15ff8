//! What could be typed at the cursor.
//!
//! For a column, a marker is put at the cursor and the SQL is bound, so that the binder's own scopes answer. Half-typed SQL
//! is first given whatever small ending makes it parse.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use colline_project::{ProjectTable, real_path};
use colline_sql::names::{CURSOR, FileNames, Link};

use super::Editor;
use super::symbol::word_at;
use crate::source::{Lines, is_word_letter, jinja, origins, words};
use crate::{Position, Text, marker};

/// What may be missing before the cursor and after it.
const REPAIRS: [(&str, &str); 8] =
    [("", ""), ("", ","), ("", ")"), (",", ""), ("", "),"), ("", "))"), ("", " then 1 end"), ("", " end")];

/// The words after which a table is named.
const BEFORE_TABLE: [&str; 4] = ["from", "join", "into", "update"];

/// The words that can follow a table in FROM, and are not its alias.
const AFTER_TABLE: [&str; 17] = [
    "cross", "full", "group", "having", "inner", "join", "left", "limit", "natural", "on", "order", "qualify", "right",
    "select", "union", "using", "where",
];

/// The name of the file of SQL that is analysed apart from the file that it is from.
const LOOSE_FILE: &str = "completion";

pub struct Completion {
    pub label: String,
    /// What takes the place of the word at the cursor.
    pub text: String,
    pub kind: CompletionKind,
    pub detail: Option<String>,
    pub description: Option<Text>,
}

#[derive(Clone, Copy)]
pub enum CompletionKind {
    Column,
    Table,
    Macro,
}

impl Completion {
    fn new(label: &str, kind: CompletionKind) -> Self {
        Self { label: label.into(), text: label.into(), kind, detail: None, description: None }
    }
}

impl Editor {
    /// The range that a choice replaces, and the choices.
    pub fn complete(&self, path: &Path, position: Position) -> Option<(Range<Position>, Vec<Completion>)> {
        let file = self.project().file_name(path)?;
        let text = self.documents.get(&real_path(path)).map_or_else(|| self.shown_text(file), |it| it.text.clone());
        let lines = Lines::new(&text);
        let cursor = lines.offset(position);
        let word = word_at(&text, cursor);
        let before = &text[..word.start];
        let path_start = before.trim_end_matches(|letter| is_word_letter(letter) || letter == '.').len();
        let previous = before[..path_start].trim_end();
        let previous = previous[word_at(previous, previous.len())].to_lowercase();

        let opening = ["{{", "{%"].iter().filter_map(|opener| before.rfind(opener)).max();
        let tag = opening.filter(|start| !before[*start..].contains("}}") && !before[*start..].contains("%}"));
        let (replaced, mut choices) = match tag {
            Some(start) => (word.start, self.in_tag(file, &before[start..])),
            None if BEFORE_TABLE.contains(&previous.as_str()) => (path_start, self.tables(file)),
            None => (word.start, self.columns(file, &text, word.clone(), &before[path_start..])),
        };
        let mut seen = std::collections::BTreeSet::new();
        choices.retain(|choice| seen.insert((choice.label.clone(), choice.detail.clone())));
        Some((lines.positions(replaced..cursor), choices))
    }

    /// `code` is the tag, as far as the word that is being typed.
    fn in_tag(&self, file: &str, code: &str) -> Vec<Completion> {
        let project = self.project();
        let Some(before_quote) = code.strip_suffix(['\'', '"']) else {
            let package = code.strip_suffix('.').map(|code| &code[word_at(code, code.len())]);
            let macros =
                project.dbt_macros(file).into_iter().filter(|it| package.is_none_or(|wanted| it.package == wanted));
            let choice = |found: colline_project::MacroPlace| Completion {
                detail: Some(format!("{}.{}", found.package, found.header)),
                ..Completion::new(&found.name, CompletionKind::Macro)
            };
            return macros.map(choice).collect();
        };
        let Some((callee, arguments)) = before_quote.rsplit_once('(') else { return Vec::new() };
        let first_argument = arguments.split_once(',').map(|(first, _)| first.trim().trim_matches(['\'', '"']));
        let callee = callee.trim_end();
        let mut choices = Vec::new();
        for table in project.dbt_tables() {
            match (&callee[word_at(callee, callee.len())], &table.source, first_argument) {
                ("ref", None, _) => choices.push(self.dbt_table_choice(&table)),
                ("source", Some(source), None) => choices.push(Completion::new(source, CompletionKind::Table)),
                ("source", Some(source), Some(wanted)) if source == wanted => {
                    choices.push(self.dbt_table_choice(&table))
                }
                _ => {}
            }
        }
        choices
    }

    fn dbt_table_choice(&self, table: &ProjectTable) -> Completion {
        Completion {
            detail: Some(table.table.to_string()),
            description: self.lineage().node(&table.table).and_then(|node| node.description.clone()),
            ..Completion::new(&table.name, CompletionKind::Table)
        }
    }

    fn tables(&self, file: &str) -> Vec<Completion> {
        let project = self.project();
        let ctes = project.names(file).ctes;
        let mut choices: Vec<Completion> =
            ctes.iter().map(|cte| Completion::new(&cte.name, CompletionKind::Table)).collect();
        if project.is_dbt_file(file) {
            for table in project.dbt_tables().iter().filter(|table| table.file != file) {
                let text = match &table.source {
                    Some(source) => format!("{{{{ source('{source}', '{}') }}}}", table.name),
                    None => format!("{{{{ ref('{}') }}}}", table.name),
                };
                choices.push(Completion { text, ..self.dbt_table_choice(table) });
            }
            return choices;
        }
        for node in self.lineage().nodes().iter().filter(|node| node.id != marker::RESULT && node.id != marker::FILE) {
            let name = node.name.as_ref().unwrap_or(&node.id);
            let name = if node.temporary { colline_graph::last_part(name) } else { name };
            choices.push(Completion {
                description: node.description.clone(),
                ..Completion::new(name, CompletionKind::Table)
            });
        }
        choices
    }

    /// `qualifier` is empty, or ends with a dot.
    fn columns(&self, file: &str, text: &str, word: Range<usize>, qualifier: &str) -> Vec<Completion> {
        let (before, after) = (&text[..word.start - qualifier.len()], &text[word.end..]);
        let mut drafts: Vec<String> =
            REPAIRS.iter().map(|(start, end)| format!("{before}{start}{qualifier}{CURSOR}{end}{after}")).collect();
        let statement_start = before.rfind(';').map_or(0, |semicolon| semicolon + 1);
        let open = before[statement_start..]
            .matches('(')
            .count()
            .saturating_sub(before[statement_start..].matches(')').count());
        let closed = format!("{before}{qualifier}{CURSOR}{}", ")".repeat(open));
        drafts.extend([format!("{closed} select 1"), closed]);
        // With a second fault in the statement, its tables are all that can be told.
        let statement_end = after.find(';').map_or(text.len(), |semicolon| word.end + semicolon);
        let tables = tables_in(&text[statement_start..statement_end]);
        drafts.push(format!("select {qualifier}{CURSOR} from {}", tables.join(", ")));

        let project = self.project();
        for draft in drafts {
            let (units, file) = match project.units_with(file, &draft) {
                Some(units) => (units, file),
                None => (vec![Arc::new(project.loose_unit(Some(LOOSE_FILE), draft))], LOOSE_FILE),
            };
            let choices = self.visible_columns(&project.try_units(units).names(file), &text[word.clone()]);
            if !choices.is_empty() {
                return choices;
            }
        }
        Vec::new()
    }

    fn visible_columns(&self, names: &FileNames, typed: &str) -> Vec<Completion> {
        let mut choices = Vec::new();
        for (table, columns) in names.visible.iter().flatten() {
            let detail = |data_type: Option<&Text>| {
                let parts: Vec<&str> = data_type.into_iter().chain(table).map(Text::as_str).collect();
                if parts.is_empty() { None } else { Some(parts.join(" · ")) }
            };
            for column in columns {
                let stored = origins(names, &column.links).into_iter().filter_map(|origin| match origin {
                    Link::Stored(stored) => Some(stored),
                    Link::Local(_) => None,
                });
                let stored: Vec<_> = stored.collect();
                if column.name != marker::STAR {
                    let listed = stored.first().and_then(|stored| self.listed(stored));
                    choices.push(Completion {
                        text: column.spelling.clone(),
                        detail: detail(listed.and_then(|it| it.data_type.as_ref()).or(column.data_type.as_ref())),
                        description: listed.and_then(|listed| listed.label.clone()),
                        ..Completion::new(&column.name, CompletionKind::Column)
                    });
                    continue;
                }
                // Of an open table, the graph has the columns that are documented or read. The word in hand is read too.
                let known =
                    stored.iter().filter_map(|star| self.lineage().node(&star.table)).flat_map(|node| &node.columns);
                for listed in known.filter(|listed| marker::is_real_column(&listed.name) && listed.name != typed) {
                    choices.push(Completion {
                        detail: detail(listed.data_type.as_ref()),
                        description: listed.label.clone(),
                        ..Completion::new(&listed.name, CompletionKind::Column)
                    });
                }
            }
        }
        choices
    }
}

/// What follows each FROM and JOIN, with its alias.
fn tables_in(statement: &str) -> Vec<String> {
    let tags = jinja::tags(statement);
    let mut tables = Vec::new();
    for keyword in ["from", "join"].iter().flat_map(|keyword| words(statement, 0..statement.len(), keyword)) {
        let start = statement.len() - statement[keyword.end..].trim_start().len();
        let is_of_name = |letter| is_word_letter(letter) || ".\"`[]".contains(letter);
        let end = match tags.iter().find(|tag| tag.range.start == start) {
            Some(tag) => tag.range.end,
            None => statement.len() - statement[start..].trim_start_matches(is_of_name).len(),
        };
        let following =
            statement[end..].split_whitespace().find(|word| !word.eq_ignore_ascii_case("as")).unwrap_or_default();
        let alias = &following[word_at(following, 0)];
        let alias = if AFTER_TABLE.contains(&alias.to_lowercase().as_str()) { "" } else { alias };
        if end > start {
            tables.push(format!("{} {alias}", &statement[start..end]));
        }
    }
    tables
}
