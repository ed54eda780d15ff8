//! Follows the cells of a notebook that are not Python, and the magics inside those that are.

use colline_graph::{Diagnostic, DiagnosticCode};
use colline_sql::{Dialect, placeholder_names};
use ruff_text_size::TextRange;

use super::interpreter::{Code, Interpreter, ScopeId, assumed_default};
use super::modules::{Module, Part};
use super::value::Value;
use crate::notebook::Cell;
use crate::scan::{self, Kind};
use crate::traced::Traced;

impl<'m> Interpreter<'m> {
    pub(super) fn run_parts(&mut self, parsed: &'m Module, module: usize, scope: ScopeId) {
        for part in &parsed.parts {
            match part {
                Part::Code { source, body } => _ = self.run(body, Code { source, module, scope }),
                Part::Other(Cell::Sql(sql, dialect)) => _ = self.sql_cell(sql, *dialect, parsed.is_jupyter, scope),
                Part::Other(Cell::Run(path)) => {
                    let other = self.modules.run_by(module, path);
                    let names = other.and_then(|other| self.deeper(|this| this.run_module(other)));
                    self.take_all_names(names, scope);
                }
                Part::Other(Cell::Other(language, place)) => {
                    let diagnostic = Diagnostic::of(DiagnosticCode::OtherLanguage, "a notebook's cell");
                    self.report(
                        diagnostic.with_detail(format!("it is in {language}, and may read or write any table")),
                        place,
                    );
                }
                Part::Other(Cell::Python(_)) => {}
            }
        }
    }

    /// A line such as `rows = %sql SELECT 1`.
    pub(super) fn line_magic(&mut self, command: &str, range: TextRange, code: Code<'m>) -> Value<'m> {
        let line = code.source.slice(range.start().to_usize()..range.end().to_usize());
        match line.as_str().split_once("%sql ") {
            Some((_, sql)) if super::sinks::is_like_sql(sql) && command.starts_with("sql") => {
                let sql = line.part(sql.split_once("<<").map_or(sql, |(_, query)| query));
                let sql = sql.replace("\\\n", &Traced::made("\n", &sql.place_at(0))).unwrap_or(sql);
                self.sql_cell(&sql, None, true, code.scope)
            }
            _ => Value::unknown("magic"),
        }
    }

    /// Jupyter's magics fill a placeholder from Python's variables, and Databricks from its widgets.
    fn sql_cell(&mut self, sql: &Traced, dialect: Option<Dialect>, sees_variables: bool, scope: ScopeId) -> Value<'m> {
        self.note_widgets(sql);
        let mut sql = sql.clone();
        let text = sql.as_str().to_owned();
        for name in placeholder_names(&text) {
            let in_python = if sees_variables { self.lookup(scope, name) } else { None };
            if let Some(Value::Text(value)) = in_python {
                for written in
                    [format!("{{{{{name}}}}}"), format!("{{{{ {name} }}}}"), format!("{{{name}}}"), format!("${name}")]
                {
                    sql = sql.replace(&written, value.first()).unwrap_or(sql);
                }
            } else if self.variable(name).is_none() && self.findings.widgets.contains_key(name) {
                let at = name.as_ptr().addr() - text.as_ptr().addr();
                sql.doubt_at(at.min(sql.len()), assumed_default(name));
            }
        }
        self.run_sql(&sql.clone().into(), dialect, &sql.place_at(0)).into()
    }

    /// `CREATE WIDGET TEXT name DEFAULT 'value'`.
    fn note_widgets(&mut self, sql: &Traced) {
        let tokens: Vec<scan::Token> = scan::tokens(sql.as_str()).collect();
        for words in tokens.windows(5) {
            if let [widget, _, name, default, value] = words
                && widget.is("widget")
                && default.is("default")
                && matches!(value.kind, Kind::String | Kind::Quoted)
                && value.text.len() > 2
            {
                let value = scan::unquoted(&sql.slice(value.range.clone()));
                self.findings.widgets.insert(name.text.trim_matches('`').into(), value.as_str().into());
            }
        }
    }
}
