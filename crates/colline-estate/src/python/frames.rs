//! Data frames, as far as they carry a query's rows to a table.
//!
//! A frame that is stored as it was read is the INSERT or CREATE that it amounts to. Of one that has been changed, only the
//! queries that it is made from are known, and its table says so.

use std::rc::Rc;

use colline_graph::{Diagnostic, DiagnosticCode};
use colline_sql::Dialect;

use super::calls::{Call, Function};
use super::interpreter::Interpreter;
use super::sinks::dialect_of;
use super::value::{Unknown, Value};
use crate::scan;
use crate::traced::{Place, Traced};

/// How many queries a frame is known to be made from, at most. The others stay reports.
const MAX_QUERIES: usize = 100;

/// The methods that keep a frame's rows and columns.
const KEEPING: [&str; 27] = [
    "cache",
    "persist",
    "repartition",
    "coalesce",
    "checkpoint",
    "localCheckpoint",
    "toPandas",
    "to_pandas",
    "df",
    "to_df",
    "fetchdf",
    "fetch_df",
    "pl",
    "arrow",
    "to_arrow",
    "to_dataframe",
    "result",
    "copy",
    "collect",
    "lazy",
    "format",
    "option",
    "options",
    "partitionBy",
    "trigger",
    "using",
    "queryName",
];

/// The methods that store a frame in the table that their first argument names.
const STORING: [&str; 10] = [
    "saveAsTable",
    "save_as_table",
    "insertInto",
    "toTable",
    "writeTo",
    "to_sql",
    "to_gbq",
    "write_database",
    "to_table",
    "insert_into",
];
const VIEWING: [&str; 5] = ["createOrReplaceTempView", "createTempView", "registerTempTable", "create_view", "to_view"];

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The positions of their statements among the findings. If it is not changed, its rows are those of one of them.
    pub queries: Vec<usize>,
    pub is_changed: bool,
    /// Storing it adds to its table.
    pub appends: bool,
    /// It is stored by position, and not by name.
    pub is_positional: bool,
    /// It is stored as a temporary view.
    pub is_view: bool,
}

impl From<Frame> for Value<'_> {
    fn from(frame: Frame) -> Self {
        Self::Frame(Rc::new(frame))
    }
}

impl Frame {
    /// A frame that comes from no query of which we know.
    fn opaque() -> Self {
        Self { is_changed: true, ..Self::default() }
    }

    fn of(value: &Value) -> Self {
        if let Value::Frame(frame) = value { Self::clone(frame) } else { Self::opaque() }
    }
}

impl<'m> Interpreter<'m> {
    /// What is made in some unknown way from these values, if any of them is a frame.
    pub(super) fn changed_frame<'v>(values: impl IntoIterator<Item = &'v Value<'m>>) -> Option<Value<'m>>
    where
        'm: 'v,
    {
        let mut changed: Option<Frame> = None;
        for value in values {
            let items = if let Value::List(list) = value { &list.items[..] } else { std::slice::from_ref(value) };
            for item in items {
                if let Value::Frame(frame) = item {
                    changed.get_or_insert_with(Frame::opaque).queries.extend(&frame.queries);
                }
            }
        }
        let mut changed = changed?;
        changed.queries.sort_unstable();
        changed.queries.dedup();
        changed.queries.truncate(MAX_QUERIES);
        Some(changed.into())
    }

    /// The method's result, and the frame if the method changes it.
    pub(super) fn frame_method(
        &mut self,
        frame: &Frame,
        name: &str,
        call: &Call<'m>,
    ) -> (Value<'m>, Option<Value<'m>>) {
        if self.store_frame(frame, name, call) {
            return (Value::unknown(name), None);
        }
        if name == "mode" || name == "outputMode" {
            return (Frame { appends: call.values().any(is_append), ..frame.clone() }.into(), None);
        }
        if KEEPING.contains(&name) {
            return (frame.clone().into(), None);
        }
        // DuckDB's `execute` gives its connection back.
        if ["execute", "sql"].contains(&name)
            && let Some(dialect) = frame.queries.first().map(|query| self.findings.statements[*query].dialect)
            && let Some(sql) = call.positional.first()
        {
            return (self.run_sql(sql, dialect, &call.place).into(), None);
        }
        let itself = frame.clone().into();
        let changed = Self::changed_frame([&itself].into_iter().chain(call.values())).unwrap_or(itself);
        let is_in_place = call.named("inplace").is_some() || ["insert", "pop", "update"].contains(&name);
        (changed.clone(), if is_in_place { Some(changed) } else { None })
    }

    /// Gives whether the method stores the frame.
    fn store_frame(&mut self, frame: &Frame, method: &str, call: &Call<'m>) -> bool {
        let is_view = VIEWING.contains(&method);
        let table = call.argument(0, &["name", "tableName", "table_name", "destination_table"]);
        let (Some(table), true) = (table, is_view || STORING.contains(&method)) else { return false };
        let is_positional = method.starts_with("insert");
        let appends = frame.appends
            || is_positional
            || ["toTable", "writeTo"].contains(&method)
            || call.values().skip(1).any(is_append);
        let table = match call.named("schema") {
            Some(schema) => self.qualified(&[Some(schema), Some(table)], &call.place),
            None => table.clone(),
        };
        self.write_frame(&Frame { appends, is_positional, is_view, ..frame.clone() }, &table, &call.place);
        true
    }

    /// The parts that are given, with dots between them.
    pub(super) fn qualified(&mut self, parts: &[Option<&Value<'m>>], place: &Place) -> Value<'m> {
        let mut texts = Vec::new();
        for part in parts.iter().flatten() {
            texts.extend([Traced::made(".", place).into(), self.to_texts(part, place)]);
        }
        self.concat(texts.get(1..).unwrap_or_default()).into()
    }

    /// A call of something unknown that reads or writes a table without SQL.
    pub(super) fn frame_call(&mut self, callee: &Unknown<'m>, call: &Call<'m>) -> Option<Value<'m>> {
        let (name, place) = (callee.last(), &call.place);
        let first = call.argument(0, &["name", "tableName", "table_name"]);
        let is_pipeline = callee.comes_from(&["dlt", "pipelines"]);
        let dialect = dialect_of(&callee.origin);
        let reads_tables =
            matches!(dialect, Some(Dialect::Spark | Dialect::Databricks | Dialect::Snowflake | Dialect::DuckDb));
        match (name, first) {
            ("resolve_table" | "table", Some(table)) if self.context.is_in_model => {
                self.findings.model_reads.extend(table.texts().map(|name| name.first().as_str().to_owned()));
                Some(table.clone())
            }
            ("table", Some(table)) if reads_tables && !is_pipeline && !callee.comes_from(&["writeStream"]) => {
                Some(self.read_table(table, dialect, place))
            }
            ("read" | "read_stream" | "readStream", Some(table)) if is_pipeline => {
                Some(self.read_table(table, dialect, place))
            }
            ("read_sql_table", Some(table)) => {
                let table = self.qualified(&[call.named("schema"), Some(table)], place);
                Some(self.read_table(&table, None, place))
            }
            ("register", Some(view)) if dialect == Some(Dialect::DuckDb) => {
                self.write_frame(&Frame { is_view: true, ..Frame::of(call.positional.get(1)?) }, view, place);
                Some(Value::None)
            }
            ("write_pandas", _) => {
                let table = call.argument(2, &["table_name"])?;
                let table = self.qualified(&[call.named("database"), call.named("schema"), Some(table)], place);
                self.write_frame(&Frame { appends: true, ..Frame::of(call.argument(1, &["df"])?) }, &table, place);
                Some(Value::None)
            }
            ("load_table_from_dataframe", Some(frame)) => {
                self.write_frame(
                    &Frame { appends: true, ..Frame::of(frame) },
                    call.argument(1, &["destination"])?,
                    place,
                );
                Some(Value::None)
            }
            _ if is_pipeline && (name.starts_with("apply_changes") || name.starts_with("create_auto_cdc")) => {
                let source = self.read_table(call.argument(1, &["source"])?, dialect, place);
                let is_changed = call.any_named(&["column_list", "except_column_list"]).is_some();
                self.write_frame(
                    &Frame { appends: true, is_changed, ..Frame::of(&source) },
                    call.argument(0, &["target"])?,
                    place,
                );
                Some(Value::None)
            }
            // Other libraries have methods of these names too, which give SQL or a table and take no name.
            (_, Some(Value::Text(_) | Value::Unknown(_)))
                if !["to_table", "to_view", "create_view"].contains(&name) && callee.import.is_none() =>
            {
                let has_connection = name != "to_sql" || call.argument(1, &["con"]).is_some();
                let frame = Frame { appends: callee.comes_from(&["writeStream"]), ..Frame::opaque() };
                if has_connection && self.store_frame(&frame, name, call) { Some(Value::None) } else { None }
            }
            _ => None,
        }
    }

    /// A frame of all that a table has.
    pub(super) fn read_table(&mut self, table: &Value<'m>, dialect: Option<Dialect>, place: &Place) -> Value<'m> {
        let queries =
            self.to_texts(table, place).map(|table| Some(Traced::compose("SELECT * FROM {}", &[table], place)));
        self.run_sql(&queries.into(), dialect, place).into()
    }

    /// Notes the statement that storing a frame amounts to, in place of its queries.
    pub(super) fn write_frame(&mut self, frame: &Frame, table: &Value<'m>, place: &Place) {
        let pattern = match frame {
            Frame { is_view: true, .. } => "CREATE OR REPLACE TEMPORARY VIEW {} AS\n{}",
            Frame { is_positional: true, is_changed: false, .. } => "INSERT INTO {}\n{}",
            Frame { appends: true, .. } => "INSERT INTO {} BY NAME\n{}",
            _ => "CREATE OR REPLACE TABLE {} AS\n{}",
        };
        let dialect = frame.queries.first().and_then(|query| self.findings.statements[*query].dialect);
        let mut queries = Vec::new();
        for query in &frame.queries {
            let statement = &mut self.findings.statements[*query];
            statement.is_absorbed |= !self.context.is_silent;
            queries.push(statement.sql.part(statement.sql.as_str().trim_end().trim_end_matches(';')));
        }
        if frame.is_changed || queries.is_empty() {
            queries = vec![unknown_columns_of(&queries, place)];
        }
        let tables = self.to_texts(table, place);
        for table in tables.iter() {
            for query in &queries {
                let statement = Traced::compose(pattern, &[&as_name(table), query], place);
                self.add_statement(statement, dialect, queries.len() > 1 || tables.only().is_none());
            }
        }
    }

    /// DuckDB reads a frame by its variable's name, so each that a statement names is a view before it.
    pub(super) fn expose_frames(&mut self, sql: &Value<'m>, call: &Call<'m>) {
        let (Some(texts), Some(scope)) = (sql.texts(), call.scope) else { return };
        let tokens: Vec<scan::Token> = scan::tokens(texts.first().as_str()).collect();
        for (position, pair) in tokens.windows(2).enumerate() {
            let is_bare = tokens.get(position + 2).is_none_or(|next| !next.is_any(&[".", "("]));
            if !pair[0].is_any(&["from", "join"]) || !is_bare {
                continue;
            }
            let frame = match self.lookup(scope, pair[1].text) {
                Some(Value::Frame(frame)) => Frame::clone(&frame),
                Some(Value::Unknown(made)) if made.comes_from(&["pandas", "polars", "pyarrow", "geopandas"]) => {
                    Frame::opaque()
                }
                _ => continue,
            };
            let name = Value::made(pair[1].text, &call.place);
            let before = self.findings.statements.len();
            self.write_frame(&Frame { is_view: true, ..frame }, &name, &call.place);
            self.findings.statements[before..].iter_mut().for_each(|view| view.dialect = Some(Dialect::DuckDb));
        }
    }

    /// Follows a function that a pipeline of Databricks stores the result of. Gives whether the decorator is such a one.
    pub(super) fn follow_pipeline_table(&mut self, function: &Function<'m>, decorator: &Unknown<'m>) -> bool {
        let kinds =
            ["table", "view", "create_table", "create_view", "materialized_view", "temporary_view", "append_flow"];
        if !decorator.comes_from(&["dlt", "pipelines"]) || !kinds.contains(&decorator.last()) {
            return false;
        }
        let appends = decorator.last() == "append_flow";
        let name = if appends { decorator.argument("target") } else { decorator.argument("name") };
        let table = name.or(decorator.argument("0")).cloned().unwrap_or(Value::made(function.name, &function.place));
        let result = self.call_function(function, &Call { is_open: false, ..Call::open(&function.place, self.entry) });
        self.write_frame(&Frame { appends, ..Frame::of(&result) }, &table, &function.place);
        true
    }
}

fn is_append(value: &Value) -> bool {
    value.constant() == Some("append")
}

/// A table's name as SQL can read it. A library takes names with dashes, which SQL must quote.
pub(super) fn as_name(table: &Traced) -> Traced {
    let needs_quotes = table.as_str().contains(['-', ':', ' ']) && !table.as_str().contains(['`', '"', '[']);
    if !needs_quotes {
        return table.clone();
    }
    let quoted = |part| Traced::compose("`{}`", &[&table.part(part)], &table.place_at(0));
    Traced::join(&table.as_str().split(['.', ':']).map(quoted).collect::<Vec<_>>(), ".")
}

/// A query whose columns are not known, and that reads these others.
fn unknown_columns_of(queries: &[Traced], place: &Place) -> Traced {
    let detail = "only the tables that it is made from are known; `colline run` can follow its columns";
    let diagnostic = Diagnostic::of(DiagnosticCode::OtherLanguage, "a data frame").with_detail(detail);
    let mut query = Traced::compose("SELECT {}", &[&Traced::placeholder("data_frame", place, diagnostic)], place);
    for (position, source) in queries.iter().enumerate() {
        let pattern = format!("{} ({{}}\n) AS frame_{position}", if position == 0 { " FROM" } else { "," });
        query.push(&Traced::compose(&pattern, &[source], place));
    }
    query
}
