//! The calls that run SQL: cursors, sessions, clients and hooks.

use colline_graph::{Diagnostic, DiagnosticCode};
use colline_sql::Dialect;

use super::calls::Call;
use super::findings::Statement;
use super::frames::Frame;
use super::interpreter::Interpreter;
use super::texts::Texts;
use super::value::{Unknown, Value};
use crate::scan::{self, Kind};
use crate::traced::{Place, Traced};

/// The names under which SQL is passed.
const SQL_ARGUMENTS: [&str; 9] =
    ["sql", "query", "operation", "statement", "sqlQuery", "hql", "sql_text", "command", "query_or_table"];

/// Whatever these are given is SQL.
const ALWAYS_RUN: [&str; 11] = [
    "executemany",
    "executescript",
    "exec_driver_sql",
    "execute_string",
    "read_sql",
    "read_sql_query",
    "read_gbq",
    "read_database",
    "read_database_uri",
    "copy_expert",
    "query_and_wait",
];

/// Whatever these are given is SQL, if they are methods of some engine's object.
const RUN_ON_ENGINE: [&str; 16] = [
    "execute",
    "sql",
    "query",
    "run",
    "get_records",
    "get_first",
    "get_pandas_df",
    "get_df",
    "fetch",
    "fetchrow",
    "fetchval",
    "fetchdf",
    "from_query",
    "query_df",
    "command",
    "execute_async",
];

/// How an object that runs SQL is usually named.
const HANDLES: [&str; 9] = ["cursor", "cur", "conn", "con", "connection", "connect", "engine", "cnx", "db"];

/// How the name of a library, a class or a connection starts, for each dialect.
const ENGINES: [(Dialect, &[&str]); 14] = [
    (Dialect::DuckDb, &["duckdb", "motherduck"]),
    (Dialect::Snowflake, &["snowflake", "snowpark"]),
    (Dialect::BigQuery, &["bigquery", "gbq"]),
    (Dialect::Databricks, &["databricks", "dlt"]),
    (Dialect::Spark, &["spark", "pyspark", "sqlcontext"]),
    (Dialect::Redshift, &["redshift"]),
    (Dialect::Postgres, &["postgres", "psycopg", "pg8000", "asyncpg"]),
    (Dialect::MySql, &["mysql", "pymysql", "mariadb"]),
    (Dialect::TSql, &["mssql", "pymssql"]),
    (Dialect::Sqlite, &["sqlite", "aiosqlite"]),
    (Dialect::Oracle, &["oracle"]),
    (Dialect::Trino, &["trino", "presto", "athena", "pyathena"]),
    (Dialect::ClickHouse, &["clickhouse"]),
    (Dialect::Hive, &["hive", "pyhive", "impala"]),
];

/// The dialect that the first telling word of some names stands for.
pub(super) fn dialect_of(names: &str) -> Option<Dialect> {
    let names = names.to_lowercase();
    let of_word = |word: &str| ENGINES.iter().find(|(_, starts)| starts.iter().any(|start| word.starts_with(start)));
    names.split(['.', '_', '-']).find_map(of_word).map(|(dialect, _)| *dialect)
}

/// Whether a text starts as a statement that reads or writes a table does.
pub(super) fn is_like_sql(text: &str) -> bool {
    let words: Vec<scan::Token> = scan::tokens(text).filter(|token| token.kind == Kind::Word).take(6).collect();
    let has_later = |wanted: &[&str]| words.iter().skip(1).any(|word| word.is_any(wanted));
    let has_anywhere = |wanted: &str| scan::tokens(text).any(|token| token.is(wanted));
    let Some(first) = words.first() else { return false };
    match first.text.to_lowercase().as_str() {
        "select" => has_anywhere("from"),
        "with" => has_later(&["as"]) && has_anywhere("select"),
        "insert" | "merge" | "replace" => has_later(&["into", "overwrite"]),
        "delete" => has_later(&["from"]),
        "update" => has_anywhere("set") && has_anywhere("="),
        "create" | "alter" | "drop" | "truncate" => has_later(&["table", "view", "procedure", "function"]),
        "copy" | "unload" => has_anywhere("from") || has_anywhere("to"),
        "call" => has_anywhere("("),
        _ => false,
    }
}

/// Whether a text is SQL and no sentence, wherever it may go.
pub(super) fn is_surely_sql(text: &str) -> bool {
    let Some(first) = scan::tokens(text).find(|token| !token.is("(")) else { return false };
    let is_upper_case = !first.text.contains(char::is_lowercase);
    let is_lower_case = !first.text.contains(char::is_uppercase);
    first.is_any(&["select", "with", "insert", "merge", "delete", "update", "create"])
        && (is_upper_case || (is_lower_case && text.contains(['*', '_', '=', '('])))
        && is_like_sql(text)
}

fn is_only_placeholder(text: &Traced) -> bool {
    let name = text.as_str().trim().trim_end_matches(';').strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| !name.contains('}'))
}

impl<'m> Interpreter<'m> {
    pub(super) fn sql_call(&mut self, callee: &Unknown<'m>, call: &Call<'m>) -> Option<Value<'m>> {
        let name = callee.last();
        let holder = callee.origin.strip_suffix(name).unwrap_or_default();
        let connection = match call.argument(1, &["con", "connection"]) {
            Some(Value::Unknown(connection)) if name.starts_with("read_") => connection.origin.as_str(),
            _ => "",
        };
        let dialect = dialect_of(connection).or_else(|| dialect_of(&callee.origin));
        let is_handle = |word: &str| HANDLES.contains(&word.to_lowercase().as_str());
        let is_engine = dialect.is_some() || holder.split(['.', '_']).any(is_handle);
        // `session.query(User)` and `subprocess.run` are no calls with SQL.
        let is_of_engine_alone = ["query", "run", "fetch", "command"].contains(&name);
        let takes_only_sql = ALWAYS_RUN.contains(&name)
            || (RUN_ON_ENGINE.contains(&name) && if is_of_engine_alone { dialect.is_some() } else { is_engine });
        let lower_name = name.to_lowercase();
        let may_take_sql =
            RUN_ON_ENGINE.contains(&name) || ["sql", "query", "execute"].iter().any(|word| lower_name.contains(word));

        let is_sql = |value: &&Value| {
            value.one_or_many().iter().filter_map(Value::texts).any(|it| is_like_sql(it.first().as_str()))
        };
        let sql = if takes_only_sql {
            call.argument(0, &SQL_ARGUMENTS)?
        } else if may_take_sql {
            call.values().find(is_sql)?
        } else {
            call.any_named(&SQL_ARGUMENTS).filter(is_sql)?
        };
        if let (Some(table), true) = (sql.texts(), name == "read_sql" || name == "read_gbq")
            && !table.first().as_str().trim().contains(char::is_whitespace)
            && !is_only_placeholder(table.first())
        {
            return Some(self.read_table(sql, dialect, &call.place));
        }
        if dialect == Some(Dialect::DuckDb) {
            self.expose_frames(sql, call);
        }
        let frame = self.run_sql(sql, dialect, &call.place);
        if let Some(Value::Unknown(configuration)) = call.named("job_config")
            && let Some(table) = configuration.argument("destination")
            && !frame.queries.is_empty()
        {
            let appends = configuration.argument("write_disposition").is_some_and(super::transfers::is_append);
            self.write_frame(&Frame { appends, ..frame.clone() }, table, &call.place);
        }
        // A cursor's `execute` gives the cursor back in some libraries.
        Some(if frame.queries.is_empty() { call.result_of(callee) } else { frame.into() })
    }

    /// Notes the statements of a string, or of a list of them. Gives the rows of those that are queries.
    pub(super) fn run_sql(&mut self, sql: &Value<'m>, dialect: Option<Dialect>, place: &Place) -> Frame {
        let mut frame = Frame::default();
        for item in sql.one_or_many() {
            match &item {
                Value::Text(texts) => frame.queries.extend(self.run_texts(texts, dialect, place)),
                _ => self.report_unknown_sql(&item, place),
            }
        }
        frame
    }

    fn run_texts(&mut self, texts: &Texts, dialect: Option<Dialect>, place: &Place) -> Vec<usize> {
        let mut queries = Vec::new();
        for text in texts.iter().filter(|text| !text.is_blank()) {
            if is_only_placeholder(text) {
                self.report_unknown_sql(&Value::None, place);
                continue;
            }
            let position = self.add_statement(text.clone(), dialect, texts.only().is_none());
            if scan::is_query(text.as_str()) {
                queries.extend(position);
            }
        }
        queries
    }

    /// Gives the statement's position among the findings.
    pub(super) fn add_statement(
        &mut self,
        sql: Traced,
        dialect: Option<Dialect>,
        is_one_of_several: bool,
    ) -> Option<usize> {
        if self.context.is_silent {
            return None;
        }
        self.spend(sql.len() / 256);
        self.findings.note_use(&sql);
        self.findings.statements.push(Statement {
            sql,
            dialect,
            task: self.context.task.clone(),
            is_conditional: self.context.is_conditional || is_one_of_several,
            uncalled: self.context.uncalled,
            is_absorbed: false,
        });
        Some(self.findings.statements.len() - 1)
    }

    pub(super) fn report_unknown_sql(&mut self, sql: &Value<'m>, place: &Place) {
        // A SQLMesh model says by itself which tables it reads.
        if self.context.is_in_model {
            return;
        }
        let detail = match sql {
            Value::Unknown(unknown) if unknown.origin == "file.sql" => "it is read from a file that could not be found",
            _ => "its text is only known when the program runs",
        };
        self.report(Diagnostic::of(DiagnosticCode::DynamicSql, "SQL in Python").with_detail(detail), place);
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic, place: &Place) {
        if !self.context.is_silent {
            self.findings.diagnostics.push((self.context.uncalled, place.report(diagnostic)));
        }
    }
}
