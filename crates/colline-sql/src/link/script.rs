//! A script, before and after parsing.

use colline_graph::{Category, Text};
use rustc_hash::FxHashMap;

use super::Settings;
use super::tables::{Found, Table};
use crate::limits::MAX_SCRIPT_BYTES;
use crate::name::Name;
use crate::parse::parse_script;
use crate::problem::{Offset, Problem};
use crate::syntax::{
    Body, ColumnDefinition, Create, Destination, Element, Mention, Path, Query, Statement, StatementKind, TableKind,
    TableName, WriteKind,
};

/// SQL text, and where it is from.
#[derive(Clone, Debug)]
pub struct Script {
    path: Option<Text>,
    text: String,
}

impl Script {
    /// `path` is relative, with `/` between its parts. Text from standard input has none.
    pub fn new(path: Option<&str>, mut text: String) -> Self {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { path: path.map(Into::into), text }
    }

    /// Orders paths as people number them, so that the migration `V2` comes before `V10`.
    pub(super) fn sort_key(&self) -> (String, Option<Text>) {
        let path = self.path.as_deref().unwrap_or_default().as_bytes();
        let runs = path.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_utf8_lossy);
        let padded = runs.map(|run| {
            if run.starts_with(|first: char| first.is_ascii_digit()) { format!("{run:0>20}") } else { run.into() }
        });
        (padded.collect(), self.path.clone())
    }
}

pub(super) struct ParsedScript {
    pub path: Option<Text>,
    pub text: String,
    pub statements: Vec<Statement>,
    line_starts: Vec<Offset>,
}

impl ParsedScript {
    pub(super) fn new(Script { path, text }: Script, settings: &Settings) -> Self {
        let refusal = if text.len() > MAX_SCRIPT_BYTES {
            Some(Problem::new(
                Category::NotModelled,
                "a very large script",
                format!("a script is limited to {MAX_SCRIPT_BYTES} bytes"),
                0,
            ))
        } else {
            let is_binary =
                text.bytes().take(8_192).filter(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)).nth(1).is_some();
            is_binary.then(|| Problem::new(Category::Syntax, "the file", "it holds binary data, not SQL text", 0))
        };
        let Some(refusal) = refusal else {
            let line_starts = text.match_indices('\n').map(|(index, _)| index as Offset + 1).collect();
            return Self {
                statements: parse_script(&text, settings.dialect, &settings.variables),
                path,
                text,
                line_starts,
            };
        };
        Self { path, text: String::new(), statements: vec![Statement::unreadable(refusal)], line_starts: Vec::new() }
    }

    /// A catalog's view, as a script that creates it with the catalog's columns.
    pub(super) fn of_view(table: &Table, found: &Found, settings: &Settings) -> Self {
        let mut script = Self::new(Script::new(None, found.view_sql.clone().unwrap_or_default()), settings);
        let mut statement = script.statements.drain(..).next().unwrap_or_else(|| {
            Statement::unreadable(Problem::new(Category::Syntax, "a view", "its definition is empty", 0))
        });
        let query = match std::mem::replace(&mut statement.kind, StatementKind::Unreadable) {
            StatementKind::Query(query) => Some(*query),
            StatementKind::Create(create) => create.query,
            _ => None,
        };
        let unread = || {
            Query::all_of(
                TableKind::Opaque {
                    subject: "a catalog's view",
                    detail: format!("the definition of {} could not be read", table.node).into(),
                },
                0,
            )
        };
        let columns = found.schema.columns.iter().map(|column| ColumnDefinition {
            data_type: column.data_type.clone(),
            label: column.label.clone(),
            ..ColumnDefinition::new(column.name.clone())
        });
        make_model(
            &mut statement,
            table.parts.to_vec(),
            query.unwrap_or_else(unread),
            columns.map(Element::Column).collect(),
        );
        script.statements.push(statement);
        script
    }

    /// The line of an offset, from 1.
    pub(super) fn line(&self, at: Offset) -> u32 {
        self.line_starts.partition_point(|start| *start <= at) as u32 + 1
    }

    /// The column of an offset, in characters from 1.
    pub(super) fn column(&self, at: Offset) -> u32 {
        let start = (self.line(at) as usize).checked_sub(2).map_or(0, |line| self.line_starts[line] as usize);
        self.text.get(start..self.text.floor_char_boundary(at as usize)).map_or(0, |before| before.chars().count())
            as u32
            + 1
    }

    /// The path without its extension.
    pub(super) fn stem(&self) -> Option<&str> {
        let path = self.path.as_deref()?;
        Some(path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(path, |(stem, _)| stem))
    }

    /// The position of the one bare query, if the script does nothing else but set things up for it.
    fn lone_query(&self) -> Option<usize> {
        let mut working = self.statements.iter().enumerate().filter(|(_, statement)| !only_sets_up(statement));
        let ((position, statement), None) = (working.next()?, working.next()) else { return None };
        let is_bare = matches!(&statement.kind, StatementKind::Query(query) if !matches!(query.body, Body::Writes(_)));
        (is_bare && statement.flow.routine == 0).then_some(position)
    }
}

fn only_sets_up(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Use(_) | StatementKind::Unreadable => true,
        StatementKind::Query(query) => {
            let assigns = |kind: &WriteKind| match kind {
                WriteKind::Insert(insert) => matches!(insert.into, Destination::Variables(_)),
                _ => false,
            };
            matches!(&query.body, Body::Writes(writes) if writes.iter().all(|write| assigns(&write.kind)))
                || (statement.flow.routine > 0 && statement.mentions.is_empty())
        }
        _ => false,
    }
}

fn make_model(statement: &mut Statement, parts: Vec<Name>, query: Query, elements: Vec<Element>) {
    statement.mentions.push(Mention { parts: parts.clone(), is_cte: false });
    let table = TableName {
        path: Path { parts, at: statement.at, length: 0, variable: None },
        slot: statement.mentions.len() - 1,
    };
    statement.kind = StatementKind::Create(Box::new(Create {
        is_view: true,
        or_replace: true,
        temporary: false,
        elements,
        ..Create::new(table, Some(query))
    }));
}

/// A file that holds one bare query is a model named after the file. Where files share a name, each takes its path.
pub(super) fn name_models(scripts: &mut [ParsedScript], settings: &Settings) {
    let rules = settings.dialect.rules();
    let name = |text: &str| -> Vec<Name> {
        text.split('.')
            .map(|part| if rules.tables_keep_case { Name::loose(part) } else { Name::unquoted(part, rules) })
            .collect()
    };
    let own_name = |script: &ParsedScript| Some((script.lone_query()?, name(script.stem()?.rsplit('/').next()?)));
    let models: Vec<Option<(usize, Vec<Name>)>> = scripts.iter().map(own_name).collect();
    let mut counts: FxHashMap<&[Name], usize> = FxHashMap::default();
    models.iter().flatten().for_each(|(_, name)| *counts.entry(name).or_default() += 1);

    for (script, model) in scripts.iter_mut().zip(&models) {
        let Some((position, own)) = model else { continue };
        let is_shared = counts[&own[..]] > 1;
        let parts = if is_shared { name(script.stem().unwrap_or_default()) } else { own.clone() };
        let statement = &mut script.statements[*position];
        if is_shared {
            let detail = "several files have this name, so each model takes its path, and readers are not linked";
            statement.problems.push(
                Problem::new(Category::Ambiguous, "a model's name", detail, statement.at)
                    .about(crate::name::dotted(own)),
            );
        }
        if let StatementKind::Query(query) = std::mem::replace(&mut statement.kind, StatementKind::Unreadable) {
            make_model(statement, parts, *query, Vec::new());
        }
    }
}
