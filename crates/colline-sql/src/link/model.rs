//! Makes a bare query the definition of a table: a file's by its name, and a dbt model's by its relation.

use colline_graph::{DiagnosticCode, Text};

use super::parsed::ParsedUnit;
use super::session::Session;
use super::{BareQueries, Model, Settings, Unit};
use crate::name::{Name, dotted, parse_dotted};
use crate::parse::{Setting, parse_among_others};
use crate::problem::Problem;
use crate::rules::Rules;
use crate::syntax::{
    Body, Create, Destination, Element, Mention, Path, Query, Routine, Script, Statement, StatementKind, TableName,
    WriteKind,
};

/// A file that holds one bare query is a model, named by its unit or else after the file. Where files share a name, each
/// takes its path.
pub(super) struct FileModel {
    /// The position of the query among the file's statements.
    statement: usize,
    /// That of the same query, as a template gives it under other conditions.
    pub other_rendering: Option<usize>,
    pub name: Vec<Name>,
    /// The name is from the file's own, which another file may have too.
    pub is_named_after_file: bool,
    /// Whether another file has that name. It is not known until the query is made the model's definition.
    pub is_name_shared: Option<bool>,
}

impl FileModel {
    pub(super) fn find(unit: &Unit, statements: &[Statement], rules: &Rules) -> Option<Self> {
        let is_report = unit.table.is_none() && matches!(unit.bare_queries, BareQueries::Reports(_));
        if unit.model.is_some() || unit.is_hook || unit.origin != super::Origin::Code || is_report {
            return None;
        }
        let certain = statements.iter().take_while(|it| !unit.is_conditional_at(it.at as usize)).count();
        let statement = lone_query(&statements[..certain], unit)?;
        let other_rendering = lone_query(&statements[certain..], unit).map(|position| certain + position);
        let name = match &unit.table {
            Some(table) => parse_dotted(table, rules, Name::unquoted),
            None => name_of_file(unit.stem()?.rsplit('/').next()?, rules),
        };
        Some(Self { statement, other_rendering, name, is_named_after_file: unit.table.is_none(), is_name_shared: None })
    }
}

impl ParsedUnit {
    /// Makes the file's bare query the definition of its model.
    pub(super) fn define_file_model(&mut self, is_name_shared: bool) {
        let Some(model) = &mut self.file_model else { return };
        let Some(statement) = &mut self.statements[model.statement].syntax else { return };
        model.is_name_shared = Some(is_name_shared);
        let mut name = model.name.clone();
        if is_name_shared {
            let detail = "several files have this name, so each model takes its path, and readers are not linked";
            let problem = Problem::new(DiagnosticCode::DuplicateModel, "a model's name", detail, statement.at);
            statement.problems.push(problem.about(dotted(&model.name)));
            name = name_of_file(self.unit.stem().unwrap_or_default(), self.naming.rules);
        }
        define_by_own_query(statement, name.clone());
        if let Some(other) = model.other_rendering.and_then(|position| self.statements[position].syntax.as_mut()) {
            define_by_later_run(other, name);
        }
    }

    /// Whether it defines one table by two queries, as an incremental model does.
    pub(super) fn has_later_run(&self) -> bool {
        self.unit.model.as_ref().is_some_and(|model| model.later_runs_from.is_some())
            || self.file_model.as_ref().is_some_and(|model| model.other_rendering.is_some())
    }

    /// Whether this node is the table that the unit's declared columns are of.
    pub(super) fn declares_columns_of(&self, node: &Text) -> bool {
        if self.unit.columns.is_empty() {
            return false;
        }
        let Some(table) = self.unit.model.as_ref().map(|model| &model.relation).or(self.unit.table.as_ref()) else {
            return self.file_model.is_some();
        };
        self.naming.in_namespace(table_id(table, &self.settings)).eq_ignore_ascii_case(node)
    }
}

fn name_of_file(stem: &str, rules: &Rules) -> Vec<Name> {
    let name = |part| if rules.tables_keep_case { Name::loose(part) } else { Name::unquoted(part, rules) };
    stem.split('.').map(name).collect()
}

impl Model {
    /// Whether one text is parsed and bound alike for the two.
    pub(super) fn is_read_like(&self, other: &Self) -> bool {
        self.relation == other.relation
            && self.later_runs_from == other.later_runs_from
            && self.is_open == other.is_open
            && self.reads == other.reads
            && self.layer == other.layer
    }

    pub(super) fn script(&self, text: &str, settings: &Settings, setting: Setting) -> Script {
        let parts = parse_dotted(&self.relation, settings.dialect.rules(), Name::unquoted);
        let defining = |text: &str, setting: Setting, is_later_run: bool| {
            let mut script = parse_among_others(text, settings.dialect, &settings.variables, setting);
            if let Some(statement) = script.statements.iter_mut().rfind(|statement| is_bare_query(statement)) {
                let define = if is_later_run { define_by_later_run } else { define_by_own_query };
                define(statement, parts.clone());
                if let (StatementKind::Create(create), Some(layer)) = (&mut statement.kind, &self.layer) {
                    layer.define(create);
                }
            }
            script
        };
        let (first, later) = text.split_at(text.floor_char_boundary(self.later_runs_from.unwrap_or(text.len())));
        let mut script = defining(first, setting, false);
        if !later.is_empty() {
            // Each is parsed alone, so that a stray quote in one spares the other. The padding keeps offsets true.
            let setting = Setting { first_number: 1 << 30, ..setting };
            let later = defining(&(" ".repeat(first.len()) + later), setting, true);
            for routine in later.routines {
                script
                    .routines
                    .push(Routine { first_statement: routine.first_statement + script.statements.len(), ..routine });
            }
            script.statements.extend(later.statements);
        }
        script
    }
}

/// The name within its namespace of a table that SQL spells so.
pub fn table_id(relation: &str, settings: &Settings) -> Text {
    dotted(&Session::new(settings).candidates(&parse_dotted(relation, settings.dialect.rules(), Name::unquoted))[0])
}

/// The name in the graph of a column that a catalog spells so.
pub fn column_id(name: &str, settings: &Settings) -> Text {
    Name::listed(name, settings.dialect.rules()).text
}

/// The position of the one bare query, if the script does nothing else but set things up for it.
fn lone_query(statements: &[Statement], unit: &Unit) -> Option<usize> {
    // A file that is known to be a table's may also prepare with routines that read tables, and with temporary tables.
    let prepares = |statement: &Statement| {
        let is_temporary = matches!(&statement.kind, StatementKind::Create(create) if create.temporary);
        only_sets_up(statement) || (unit.table.is_some() && (statement.flow.routine > 0 || is_temporary))
    };
    let mut working = statements.iter().enumerate().filter(|(_, statement)| !prepares(statement));
    let ((position, statement), None) = (working.next()?, working.next()) else { return None };
    is_bare_query(statement).then_some(position)
}

pub(super) fn is_bare_query(statement: &Statement) -> bool {
    statement.flow.routine == 0 && statement.kind.is_bare_query()
}

fn define_by_own_query(statement: &mut Statement, parts: Vec<Name>) {
    if let StatementKind::Query(query) = std::mem::replace(&mut statement.kind, StatementKind::Unreadable) {
        make_model(statement, parts, *query, Vec::new());
    }
}

fn define_by_later_run(statement: &mut Statement, parts: Vec<Name>) {
    define_by_own_query(statement, parts);
    statement.flow.conditional = false;
    if let StatementKind::Create(create) = &mut statement.kind {
        create.if_not_exists = true;
    }
}

fn only_sets_up(statement: &Statement) -> bool {
    match &statement.kind {
        StatementKind::Use(_) | StatementKind::Dependent(_) | StatementKind::Unreadable => true,
        StatementKind::Query(query) => {
            let assigns = |kind: &WriteKind| match kind {
                WriteKind::Insert(insert) => matches!(insert.into, Destination::Variables(_) | Destination::Nowhere),
                _ => false,
            };
            matches!(&query.body, Body::Writes(writes) if writes.iter().all(|write| assigns(&write.kind)))
                || (statement.flow.routine > 0 && statement.mentions.iter().all(|mention| mention.is_cte))
        }
        _ => false,
    }
}

pub(super) fn make_model(statement: &mut Statement, parts: Vec<Name>, query: Query, elements: Vec<Element>) {
    statement.mentions.push(Mention { parts: parts.clone(), is_cte: false, span: 0..0, has_alias: true });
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
