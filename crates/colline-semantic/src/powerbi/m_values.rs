//! Runs a Power Query with no data, to find the tables that it reads. Both branches of each choice count.

use std::rc::Rc;

use colline_sql::Dialect;
use rustc_hash::FxHashMap;

use super::m_syntax::{Expression, Function};
use super::m_tables::Rows;
use crate::definitions::{Body, Connection, Definitions, Problem, Source, View, ViewId};
use crate::sql::{At, Piece, Sql};

/// How many expressions are worked out for one table.
const MAX_STEPS: usize = 100_000;
const MAX_DEPTH: usize = 1_000;
const MAX_TEXT_BYTES: usize = 1 << 20;

/// The first parts of the names of the connectors to databases.
const CONNECTORS: [(&str, Option<Dialect>); 14] = [
    ("Sql", Some(Dialect::TSql)),
    ("PostgreSQL", Some(Dialect::Postgres)),
    ("MySQL", Some(Dialect::MySql)),
    ("MariaDB", Some(Dialect::MySql)),
    ("Oracle", Some(Dialect::Oracle)),
    ("Snowflake", Some(Dialect::Snowflake)),
    ("GoogleBigQuery", Some(Dialect::BigQuery)),
    ("AmazonRedshift", Some(Dialect::Redshift)),
    ("AmazonAthena", Some(Dialect::Trino)),
    ("Databricks", Some(Dialect::Databricks)),
    ("DatabricksMultiCloud", Some(Dialect::Databricks)),
    ("Teradata", None),
    ("Odbc", None),
    ("OleDb", None),
];

/// Those of the functions that only compute. Any other brings data from somewhere.
const COMPUTING: [&str; 23] = [
    "Binary",
    "Character",
    "Combiner",
    "Comparer",
    "Csv",
    "Currency",
    "Date",
    "DateTime",
    "DateTimeZone",
    "Duration",
    "Int64",
    "Json",
    "Lines",
    "List",
    "Logical",
    "Number",
    "Record",
    "Splitter",
    "Table",
    "Text",
    "Time",
    "Type",
    "Value",
];

#[derive(Clone)]
pub(super) enum Value<'e> {
    Text(Rc<str>),
    List(Rc<[Value<'e>]>),
    Record(Rc<[(&'e str, Value<'e>)]>),
    Function(&'e Function, Option<usize>),
    /// A server, or a database, a schema or a table on one, by the parts of its name so far.
    Database(Rc<[Rc<str>]>),
    Table(Rc<Rows>),
    /// Something else, with the function that brought its data from outside, if any did.
    Other(Option<&'e str>),
}

impl<'e> Value<'e> {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A value that is no list stands for a list of one.
    pub(super) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    fn field(&self, wanted: &str) -> Option<&Self> {
        let Self::Record(fields) = self else { return None };
        fields.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub(super) fn origin(&self) -> Option<&'e str> {
        match self {
            Self::Other(origin) => *origin,
            Self::List(items) => {
                items.iter().find_map(|item| if let Self::Other(origin) = item { *origin } else { None })
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
enum Binding<'e> {
    Waiting(&'e Expression),
    Started,
    Known(Value<'e>),
}

/// The names of one `let` or one call. The first is the model's own queries.
struct Frame<'e> {
    parent: Option<usize>,
    names: FxHashMap<&'e str, Binding<'e>>,
}

/// Works out the queries of one table of a model, and gives its node their sources and conditions.
pub(super) struct Evaluator<'e, 'd, 'f> {
    pub node: ViewId,
    pub at: At,
    pub definitions: &'d mut Definitions<'f>,
    frames: Vec<Frame<'e>>,
    steps: usize,
    depth: usize,
    /// The rows that come from outside any database, which all have one node.
    outside: Option<Rc<Rows>>,
    has_reported: bool,
}

impl<'e, 'd, 'f> Evaluator<'e, 'd, 'f> {
    pub(super) fn new(
        queries: &[(&'e str, &'e Expression)],
        node: ViewId,
        at: At,
        definitions: &'d mut Definitions<'f>,
    ) -> Self {
        let names = queries.iter().map(|(name, query)| (*name, Binding::Waiting(query))).collect();
        let frames = vec![Frame { parent: None, names }];
        Self { node, at, definitions, frames, steps: 0, depth: 0, outside: None, has_reported: false }
    }

    pub(super) fn view(&mut self) -> &mut View {
        &mut self.definitions.views[self.node]
    }

    /// Only the first is reported, since the others often follow from it.
    pub(super) fn report(&mut self, detail: &str) {
        if !std::mem::replace(&mut self.has_reported, true) {
            let subject = format!("the table {}", self.view().name[1]);
            self.definitions.problems.push(Problem::unsupported(&subject, detail, self.at).in_view(self.node));
        }
    }

    pub(super) fn read_table(&mut self, table: Sql) -> Rc<Rows> {
        let position = self.view().sources.len();
        self.view().sources.push(Source::new(table, &format!("source_{position}")));
        Rc::new(Rows::Source(position))
    }

    pub(super) fn read_query(&mut self, sql: &str) -> Rc<Rows> {
        let text = Piece::Decoded(sql.trim().trim_end_matches(';').into(), self.at);
        let (name, connection) = (self.view().name[1].clone(), self.view().connection.clone());
        let query = self.definitions.add_view(View::query(&name, self.at, vec![text.into()], connection));
        self.read_table(Piece::View(query).into())
    }

    pub(super) fn read_outside(&mut self, detail: &str) -> Rc<Rows> {
        self.report(detail);
        if let Some(rows) = &self.outside {
            return rows.clone();
        }
        let name = self.view().name[1].clone();
        let node = self.definitions.add_view(View { body: Body::Outside, ..View::new("source", &name, self.at) });
        let rows = self.read_table(Piece::View(node).into());
        self.outside.insert(rows).clone()
    }

    pub(super) fn rows(&mut self, value: &Value) -> Rc<Rows> {
        match (value, value.origin()) {
            (Value::Table(rows), _) => rows.clone(),
            (Value::Database(path), _) if !path.is_empty() => {
                self.read_table(Sql::table(path.iter().map(|part| &**part), self.at))
            }
            (Value::Database(_), _) => {
                self.read_outside("the name of the table that it reads is only known when it runs")
            }
            (_, Some(origin)) => {
                self.read_outside(&format!("its rows come from {origin}, which is no database that colline reads"))
            }
            (_, None) => Rc::new(Rows::Constants),
        }
    }

    pub(super) fn named(&mut self, name: &'e str, mut frame: Option<usize>) -> Option<Value<'e>> {
        while let Some(position) = frame {
            frame = self.frames[position].parent;
            // A step that has its query's name means the query.
            match self.frames[position].names.get(name).cloned() {
                Some(Binding::Known(value)) => return Some(value),
                Some(Binding::Waiting(expression)) => {
                    self.frames[position].names.insert(name, Binding::Started);
                    let value = self.evaluate(expression, position);
                    self.frames[position].names.insert(name, Binding::Known(value.clone()));
                    return Some(value);
                }
                Some(Binding::Started) if frame.is_none() => return Some(Value::Other(None)),
                Some(Binding::Started) | None => {}
            }
        }
        None
    }

    fn open_frame(&mut self, parent: Option<usize>, names: FxHashMap<&'e str, Binding<'e>>) -> usize {
        self.frames.push(Frame { parent, names });
        self.frames.len() - 1
    }

    pub(super) fn evaluate(&mut self, expression: &'e Expression, frame: usize) -> Value<'e> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            self.steps = MAX_STEPS;
            self.report("its Power Query takes more steps than are followed");
            return Value::Other(None);
        }
        self.depth += 1;
        let value = self.work_out(expression, frame);
        self.depth -= 1;
        value
    }

    fn all(&mut self, expressions: &'e [Expression], frame: usize) -> Vec<Value<'e>> {
        expressions.iter().map(|expression| self.evaluate(expression, frame)).collect()
    }

    fn work_out(&mut self, expression: &'e Expression, frame: usize) -> Value<'e> {
        match expression {
            Expression::Text(text) => Value::Text(text.as_str().into()),
            Expression::Constant => Value::Other(None),
            // The library's constants, such as `JoinKind.Inner`, stand for themselves.
            Expression::Name(name) => match self.named(name, Some(frame)) {
                Some(value) => value,
                None if name.contains('.') => Value::Text(name.as_str().into()),
                // A file that could not be read may define it, and has been reported.
                None => {
                    self.has_reported |= self.definitions.has_damaged_file;
                    Value::Other(Some(name))
                }
            },
            Expression::List(items) => Value::List(self.all(items, frame).into()),
            Expression::Record(fields) => {
                let inner = self.open_frame(
                    Some(frame),
                    fields.iter().map(|(name, it)| (name.as_str(), Binding::Waiting(it))).collect(),
                );
                Value::Record(
                    fields
                        .iter()
                        .filter_map(|(name, _)| Some((name.as_str(), self.named(name, Some(inner))?)))
                        .collect(),
                )
            }
            Expression::Let(steps, body) => {
                let inner = self.open_frame(
                    Some(frame),
                    steps.iter().map(|(name, it)| (name.as_str(), Binding::Waiting(it))).collect(),
                );
                self.evaluate(body, inner)
            }
            Expression::Function(function) => Value::Function(function, Some(frame)),
            Expression::Call(callee, arguments) => self.call(callee, arguments, frame),
            Expression::Field(owner, name) => match self.evaluate(owner, frame) {
                database @ Value::Database(_) if name == "Data" => database,
                owner => owner.field(name).cloned().unwrap_or_else(|| self.computed_from(&[owner])),
            },
            Expression::Item(owner, key) => match (self.evaluate(owner, frame), self.evaluate(key, frame)) {
                (Value::Database(path), key) => navigate(&path, &key),
                (owner, _) => self.computed_from(&[owner]),
            },
            Expression::Choice(_, branches) => {
                let mut values = self.all(branches, frame);
                values.dedup_by(|a, b| a.text().is_some() && a.text() == b.text());
                if values.len() == 1 { values.remove(0) } else { self.union_or_other(&values) }
            }
            Expression::Operation(operands, is_concatenation) => {
                let values = self.all(operands, frame);
                match values.iter().map(Value::text).collect::<Option<Vec<&str>>>() {
                    _ if !is_concatenation => self.computed_from(&values),
                    Some(texts) if texts.iter().map(|text| text.len()).sum::<usize>() <= MAX_TEXT_BYTES => {
                        Value::Text(texts.concat().into())
                    }
                    _ => self.union_or_other(&values),
                }
            }
        }
    }

    /// A value that is made from a table's data could itself be made into rows, which are then not followed.
    fn computed_from(&self, values: &[Value<'e>]) -> Value<'e> {
        let has_data = values.iter().any(|value| {
            matches!(value, Value::Database(_))
                || matches!(value, Value::Table(rows) if !matches!(**rows, Rows::Constants))
        });
        Value::Other(values.iter().find_map(Value::origin).or(if has_data {
            Some("the values of another table")
        } else {
            None
        }))
    }

    fn union_or_other(&mut self, values: &[Value<'e>]) -> Value<'e> {
        if values.iter().any(|value| matches!(value, Value::Table(_) | Value::Database(_))) {
            Value::Table(self.union(values))
        } else {
            self.computed_from(values)
        }
    }

    fn call(&mut self, callee: &'e Expression, arguments: &'e [Expression], frame: usize) -> Value<'e> {
        let arguments = self.all(arguments, frame);
        let function = match callee {
            Expression::Name(name) => self.named(name, Some(frame)).ok_or(name.as_str()),
            _ => Ok(self.evaluate(callee, frame)),
        };
        match function {
            Ok(Value::Function(function, home)) => {
                let given = arguments.into_iter().chain(std::iter::repeat(Value::Other(None))).map(Binding::Known);
                let inner = self.open_frame(home, function.parameters.iter().map(String::as_str).zip(given).collect());
                self.evaluate(&function.body, inner)
            }
            Ok(other) => Value::Other(other.origin().or(Some("a function that is only known when it runs"))),
            Err(name) => self.call_library(name, &arguments),
        }
    }

    fn call_library(&mut self, name: &'e str, arguments: &[Value<'e>]) -> Value<'e> {
        let (family, own_name) = name.split_once('.').unwrap_or((name, ""));
        if let Some((_, dialect)) = CONNECTORS.iter().find(|(known, _)| *known == family) {
            let server = arguments.first().and_then(Value::text).map(Into::into);
            self.view().connection = Connection { name: server, dialect: *dialect };
            let query =
                if own_name == "Query" { arguments.get(1) } else { arguments.iter().find_map(|it| it.field("Query")) };
            if let Some(query) = query {
                return self.native_query(query);
            }
            let database = if own_name == "Database" { arguments.get(1).and_then(Value::text) } else { None };
            return Value::Database(database.filter(|name| !name.is_empty()).map(Rc::from).into_iter().collect());
        }
        match (family, arguments) {
            (_, [Value::Database(_), query, ..]) if name == "Value.NativeQuery" => self.native_query(query),
            ("Table", [first, rest @ ..]) if let Some(rows) = self.step(own_name, first, rest) => Value::Table(rows),
            _ if COMPUTING.contains(&family) || name.starts_with('#') => self.computed_from(arguments),
            _ => Value::Other(arguments.iter().find_map(Value::origin).or(Some(name))),
        }
    }

    fn native_query(&mut self, query: &Value) -> Value<'e> {
        Value::Table(match query.text() {
            Some(sql) => self.read_query(sql),
            None => self.read_outside("the text of its SQL is only known when it runs"),
        })
    }
}

/// One step down from a server: `{[Name = "sales"]}` or `{[Schema = "dbo", Item = "orders"]}`.
fn navigate<'e>(path: &[Rc<str>], key: &Value<'e>) -> Value<'e> {
    let keys: &[&str] = if key.field("Item").is_some() { &["Catalog", "Schema", "Item"] } else { &["Schema", "Name"] };
    let parts: Option<Vec<&str>> = keys.iter().filter_map(|name| key.field(name)).map(Value::text).collect();
    let is_database = key.field("Kind").and_then(Value::text) == Some("Database");
    match parts {
        Some(parts) if !parts.is_empty() => {
            let above = if is_database || parts.len() == 3 { &[] } else { path };
            Value::Database(above.iter().cloned().chain(parts.into_iter().map(Rc::from)).collect())
        }
        // A name fits the code's without its database.
        _ if is_database => Value::Database(Rc::new([])),
        _ => Value::Other(Some("a table whose name is only known when it runs")),
    }
}
