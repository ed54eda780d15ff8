//! A SQL file, read by its rule: with its own settings, as a template, and as the query of a table.

use std::sync::Arc;

use colline_sql::{BareQueries, Dialect, Unit};

use crate::template::{Template, has_jinja_blocks};
use crate::traced::SourceFile;
use crate::{Estate, Reading, bigquery_schema, notebook, sqlmesh};

/// Whether a SQL file is a SQLMesh model or a notebook with code in it, which [`Estate::read`] takes.
pub fn is_more_than_sql(text: &str) -> bool {
    sqlmesh::is_definition(text) || notebook::is_sql_notebook_with_code(text)
}

impl Estate {
    /// Reads a plain script into one unit. Its name is empty if it is from standard input.
    pub fn read_script(&self, name: &str, text: String) -> Reading {
        let rule = self.settings_of(name);
        let mut reading = Reading::default();
        let is_notebook = self.settings.dialect == Dialect::Generic && notebook::is_databricks_source(&text);
        let settings = rule.for_dialect(if is_notebook { Some(Dialect::Databricks) } else { None });

        let mut unit = if rule.jinja.unwrap_or_else(|| has_jinja_blocks(&text)) {
            let file = SourceFile::new(name, text);
            let template = Template::new(self, &settings.variables, name);
            let rendered = template.render_or_keep(&file.whole());
            reading.files = rendered.included;
            Unit { conditional: rendered.conditional, ..rendered.text.into_unit(&file) }
        } else {
            Unit::new(if name.is_empty() { None } else { Some(name) }, text)
        };
        unit.bare_queries = BareQueries::ReportsIfSeveral;
        unit.table = rule.table;
        if settings != self.settings {
            unit.defaults = Some(settings.clone());
        }
        bigquery_schema::add_the_one_beside(self, &mut unit, &settings, &mut reading);
        reading.units.push(Arc::new(unit));
        reading
    }
}
