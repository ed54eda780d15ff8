//! Reads a database's own definitions, from a connection or from exports of its catalog. Each is a unit.

use std::path::Path;
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode, Draft, marker};
use colline_sql::{Origin, Settings, Unit, quoted_name};

use super::{Edited, Reader};

/// The project of the units, which see one another's tables before the code's.
const PROJECT: &str = "<database>";

/// A table, a view, a routine or a trigger.
pub(crate) struct Definition {
    /// The parts of its name.
    pub name: Vec<String>,
    /// The statements that make it, or why they are not known.
    pub sql: Result<String, &'static str>,
    /// Whether the names in those are looked for beside it.
    pub sets_defaults: bool,
}

#[derive(Default)]
pub(crate) struct DatabaseReader {
    units: Vec<Arc<Unit>>,
    diagnostics: Vec<Diagnostic>,
}

impl DatabaseReader {
    pub(crate) fn is_empty(&self) -> bool {
        self.units.is_empty() && self.diagnostics.is_empty()
    }

    pub(crate) fn add(&mut self, definitions: Vec<Definition>, settings: &Settings) {
        let shared = Arc::new(Settings { variables: Default::default(), ..settings.clone() });
        for Definition { name, sql, sets_defaults } in definitions {
            let path = format!("{}{}", marker::DATABASE, name.join("/"));
            let sql = match sql {
                Ok(sql) => sql,
                Err(cause) => {
                    let diagnostic = Diagnostic::of(DiagnosticCode::HiddenDefinition, name.join("."));
                    self.report(diagnostic.with_detail(cause), &path);
                    continue;
                }
            };
            let mut unit = Unit::new(Some(&path), sql);
            unit.origin = Origin::Database;
            unit.project = Some(PROJECT.into());
            unit.defaults = Some(if sets_defaults { Arc::new(beside(&name, &shared)) } else { shared.clone() });
            self.units.push(Arc::new(unit));
        }
    }

    /// Says that the database's definitions could not be read, so that no answer seems to cover them.
    pub(crate) fn report_failure(&mut self, cause: &str) {
        let diagnostic = Diagnostic::of(DiagnosticCode::CatalogUnavailable, "a database")
            .with_reference("the database's views, routines and triggers");
        self.report(diagnostic.with_detail(cause), marker::DATABASE);
    }

    fn report(&mut self, mut diagnostic: Diagnostic, path: &str) {
        diagnostic.file = Some(path.into());
        diagnostic.line = Some(1);
        self.diagnostics.push(diagnostic);
    }
}

/// The settings whose defaults are the database and the schema of this name.
fn beside(name: &[String], settings: &Settings) -> Settings {
    let quoted = |part: &String| Some(quoted_name(part, settings.dialect));
    match name {
        [database, schema, _] => {
            Settings { default_database: quoted(database), default_schema: quoted(schema), ..settings.clone() }
        }
        [database, _] if !colline_sql::databases_hold_schemas(settings.dialect) => {
            Settings { default_database: quoted(database), default_schema: None, ..settings.clone() }
        }
        [schema, _] => Settings { default_schema: quoted(schema), ..settings.clone() },
        _ => settings.clone(),
    }
}

impl Reader for DatabaseReader {
    fn units(&self) -> Vec<Arc<Unit>> {
        self.units.clone()
    }

    /// An export is not among the source files, so a change to one has all the inputs read again.
    fn edit(&mut self, _name: &str, _path: &Path) -> Edited {
        Edited::Done
    }

    fn describe_the_rest(&self, draft: &mut Draft) {
        draft.diagnostics.extend_from_slice(&self.diagnostics);
    }

    fn can_patch(&self) -> bool {
        self.diagnostics.is_empty()
    }
}
