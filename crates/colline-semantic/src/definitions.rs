//! What every tool's reader yields: views with fields, charts that use them, and what could not be read.

use colline_graph::{Diagnostic, DiagnosticCode, KeyKind, Text};
use colline_sql::Dialect;
use colline_yaml::Tree;
use rayon::prelude::*;

use crate::File;
use crate::sql::{At, Sql};

/// A view's position among its tool's.
pub(crate) type ViewId = usize;

pub(crate) struct Definitions<'f> {
    pub platform: &'static str,
    pub files: Vec<&'f File>,
    /// The dbt project that they are of. It spells the names of their tables.
    pub project: Option<Text>,
    pub views: Vec<View>,
    pub charts: Vec<Chart>,
    pub problems: Vec<Problem>,
    /// Some file could not be parsed, so a name that is missing may well be defined there.
    pub has_damaged_file: bool,
}

/// A view, a dataset, a metric, or a query that some of those read.
#[derive(Default)]
pub(crate) struct View {
    /// Such as `view` and `orders`. Where several have one name, their folders' names go between the two.
    pub name: [String; 2],
    pub at: At,
    pub description: Option<String>,
    pub connection: Connection,
    pub body: Body,
    pub sources: Vec<Source>,
    pub fields: Vec<Field>,
    /// The conditions of its joins.
    pub joins: Vec<Sql>,
    pub filters: Vec<Sql>,
    /// What it names and takes no value from.
    pub mentions: Vec<Sql>,
    pub keys: Vec<ViewKey>,
    /// An aggregate of another view's field is of that view's own rows.
    pub aggregates_by_table: bool,
}

#[derive(Default)]
pub(crate) enum Body {
    #[default]
    Fields,
    /// The user's own SQL, in each form that its template can take.
    Query(Vec<Sql>),
    /// Rows from outside any database that we know, such as a file's.
    Outside,
}

#[derive(Clone, Default)]
pub(crate) struct Connection {
    /// What the tool calls it.
    pub name: Option<String>,
    pub dialect: Option<Dialect>,
}

/// An item of a view's FROM.
#[derive(Clone)]
pub(crate) struct Source {
    pub table: Sql,
    pub alias: String,
    /// The user's text gives the alias itself.
    pub has_alias: bool,
}

pub(crate) struct Field {
    pub name: String,
    pub at: At,
    pub description: Option<String>,
    pub value: Sql,
    pub is_measure: bool,
    /// It is only there for other fields of the view to name, and is no column.
    pub is_hidden: bool,
}

pub(crate) struct ViewKey {
    pub kind: KeyKind,
    pub fields: Vec<String>,
    /// The view and the fields that a foreign key refers to.
    pub target: Option<(ViewId, Vec<String>)>,
    /// The entity that the tool says it is of.
    pub entity: Option<String>,
}

/// A dashboard, a chart or a saved query.
#[derive(Default)]
pub(crate) struct Chart {
    pub name: String,
    pub kind: &'static str,
    pub at: At,
    /// Each is a field that exists.
    pub fields: Vec<(ViewId, String)>,
    /// The views whose rows it counts or shows, though it names no field of them.
    pub views: Vec<ViewId>,
    /// It only adds to an exposure that its dbt project declares.
    pub is_addition: bool,
}

/// A diagnostic before it has a line.
pub(crate) struct Problem {
    pub diagnostic: Diagnostic,
    pub at: At,
    /// The view whose answers it touches. With none, it could hide a part of any answer.
    pub view: Option<ViewId>,
}

impl View {
    pub(crate) fn new(kind: &str, name: &str, at: At) -> Self {
        Self { name: [kind.into(), name.into()], at, ..Self::default() }
    }

    /// A query that the view of this name reads.
    pub(crate) fn query(name: &str, at: At, forms: Vec<Sql>, connection: Connection) -> Self {
        Self { body: Body::Query(forms), connection, ..Self::new("query", name, at) }
    }
}

impl Source {
    pub(crate) fn new(table: impl Into<Sql>, alias: &str) -> Self {
        Self { table: table.into(), alias: alias.into(), has_alias: false }
    }
}

impl Field {
    pub(crate) fn new(name: &str, at: At, value: Sql) -> Self {
        Self { name: name.into(), at, description: None, value, is_measure: false, is_hidden: false }
    }

    pub(crate) fn described(self, description: Option<&str>) -> Self {
        Self { description: description.map(|text| text.trim().into()), ..self }
    }
}

impl ViewKey {
    pub(crate) fn primary(fields: Vec<String>) -> Self {
        Self { kind: KeyKind::Primary, fields, target: None, entity: None }
    }

    pub(crate) fn foreign(fields: Vec<String>, view: ViewId, targets: Vec<String>) -> Self {
        Self { kind: KeyKind::Foreign, fields, target: Some((view, targets)), entity: None }
    }
}

impl Chart {
    pub(crate) fn new(kind: &'static str, name: &str, at: At) -> Self {
        Self { name: name.into(), kind, at, ..Self::default() }
    }

    /// Uses all that a part of it does.
    pub(crate) fn include(&mut self, part: &Self) {
        self.fields.extend_from_slice(&part.fields);
        self.views.extend_from_slice(&part.views);
    }

    pub(crate) fn subject(&self) -> String {
        format!("the {} {}", self.kind.replace('_', " "), self.name)
    }
}

impl Problem {
    pub(crate) fn new(code: DiagnosticCode, subject: &str, detail: &str, at: At) -> Self {
        Self { diagnostic: Diagnostic::of(code, subject).with_detail(detail), at, view: None }
    }

    pub(crate) fn unsupported(subject: &str, detail: &str, at: At) -> Self {
        Self::new(DiagnosticCode::UnsupportedDefinition, subject, detail, at)
    }

    /// `kind` is what the tool calls the thing that is missing, such as `dataset`.
    pub(crate) fn unknown_view(subject: &str, kind: &str, name: &str, at: At) -> Self {
        let problem = Self::new(DiagnosticCode::UnknownView, subject, &format!("no input defines this {kind}"), at);
        Self { diagnostic: problem.diagnostic.with_reference(name), ..problem }
    }

    pub(crate) fn unknown_field(subject: &str, owner: &str, name: &str, at: At) -> Self {
        let detail = format!("{subject} names it, and {owner} has no such field");
        let problem = Self::new(DiagnosticCode::UnknownColumn, subject, &detail, at);
        Self { diagnostic: problem.diagnostic.with_reference(name), ..problem }
    }

    pub(crate) fn in_view(self, view: ViewId) -> Self {
        Self { view: Some(view), ..self }
    }
}

impl<'f> Definitions<'f> {
    pub(crate) fn new(platform: &'static str, files: Vec<&'f File>) -> Self {
        let (views, charts, problems) = Default::default();
        Self { platform, files, project: None, views, charts, problems, has_damaged_file: false }
    }

    pub(crate) fn add_view(&mut self, view: View) -> ViewId {
        self.views.push(view);
        self.views.len() - 1
    }

    /// Says that nothing of a file could be read.
    pub(crate) fn report_damage(&mut self, code: DiagnosticCode, subject: &str, cause: &str, at: At) {
        self.has_damaged_file = true;
        self.problems.push(Problem::new(code, subject, cause, at));
    }

    /// The files that `is_wanted` takes, as YAML, each with its start. One that cannot be parsed is reported.
    pub(crate) fn parse_yaml(&mut self, is_wanted: impl Fn(&File) -> bool + Sync) -> Vec<(At, Tree)> {
        let wanted = self.files.par_iter().enumerate().filter(|(_, file)| is_wanted(file));
        let parsed: Vec<_> = wanted.map(|(position, file)| (position, Tree::parse_expanded(&file.text))).collect();
        let mut trees = Vec::new();
        for (file, tree) in parsed {
            let text = self.files[file].text.clone();
            match tree {
                Ok(tree) => trees.push((At { file, offset: 0 }, tree)),
                Err(_) if text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#')) => {}
                Err(fault) => {
                    let at = At { file, offset: offset_of_line(&text, fault.line.unwrap_or(1)) };
                    if text.lines().any(|line| line.trim_start().starts_with("{%")) {
                        let cause = "its YAML is made by Jinja, which colline does not run here";
                        self.report_damage(DiagnosticCode::UnsupportedDefinition, "a YAML file", cause, at);
                    } else {
                        self.report_damage(DiagnosticCode::InvalidDefinition, "a YAML file", fault.cause, at);
                    }
                }
            }
        }
        trees
    }
}

/// Lines count from 1.
pub(crate) fn offset_of_line(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
}
