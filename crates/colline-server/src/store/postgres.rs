use colline_events::Key;
use postgres::types::{ToSql, Type};
use postgres::{Client, Statement};
use rustc_hash::FxHashMap;

use super::session::Table;
use super::{Access, Row, Session, StoreError, Stored, Value};

/// A commit must wait for the disk whatever the server's default is, and a server that dies while it writes must not
/// keep the others waiting. A plan that was made while a table was small would scan it ever after, so scans are off.
const SETTINGS: &str = "set lock_timeout = '20s'; set idle_in_transaction_session_timeout = '60s'; set jit = off;
    set enable_seqscan = off;
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off';
    select set_config(name, 'lz4', false) from pg_settings where name = 'default_toast_compression' and 'lz4' = any(enumvals)";

/// The number is "colline" in ASCII.
const BEGIN_WRITING: &str = "begin isolation level read committed; select pg_advisory_xact_lock(27988534045273701)";
const BEGIN_READING: &str = "begin isolation level repeatable read read only; set local statement_timeout = '30s'";

pub(super) struct Postgres {
    client: Client,
    prepared: FxHashMap<String, Statement>,
    is_lost: bool,
}

type Parameter = Box<dyn ToSql + Sync>;

impl From<postgres::Error> for StoreError {
    fn from(error: postgres::Error) -> Self {
        Self(error.as_db_error().map_or_else(|| error.to_string(), |refusal| refusal.message().into()))
    }
}

impl Postgres {
    pub(super) fn new(mut client: Client) -> Stored<Self> {
        client.batch_execute(SETTINGS)?;
        Ok(Self { client, prepared: FxHashMap::default(), is_lost: false })
    }

    fn fetch(&mut self, sql: &str, parameters: Vec<(Parameter, Type)>) -> Stored<Vec<Row>> {
        let (parameters, types): (Vec<Parameter>, Vec<Type>) = parameters.into_iter().unzip();
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql.into(), self.client.prepare_typed(sql, &types)?);
        }
        let parameters: Vec<&(dyn ToSql + Sync)> = parameters.iter().map(|own| &**own).collect();
        let rows = self.client.query(&self.prepared[sql], &parameters)?;
        let value = |row: &postgres::Row, at: usize| match *row.columns()[at].type_() {
            Type::BYTEA => row.try_get(at).map(|bytes: Option<Vec<u8>>| bytes.unwrap_or_default().into()),
            _ => row.try_get(at).map(Value::Integer),
        };
        rows.iter().map(|row| Ok(Row((0..row.len()).map(|at| value(row, at)).collect::<Result<_, _>>()?))).collect()
    }
}

/// One column of many rows.
fn array(values: Vec<Value>) -> (Parameter, Type) {
    let (mut integers, mut all_bytes) = (Vec::new(), Vec::new());
    for value in values {
        match value {
            Value::Integer(value) => integers.push(value),
            Value::Bytes(bytes) => all_bytes.push(bytes),
        }
    }
    if integers.is_empty() { (Box::new(all_bytes), Type::BYTEA_ARRAY) } else { (Box::new(integers), Type::INT8_ARRAY) }
}

impl Session for Postgres {
    fn begin(&mut self, access: Access) -> Stored<()> {
        let result = self.client.batch_execute(if access == Access::Write { BEGIN_WRITING } else { BEGIN_READING });
        let waited = Some(&postgres::error::SqlState::LOCK_NOT_AVAILABLE);
        self.is_lost = result.as_ref().is_err_and(|error| error.code() != waited);
        Ok(result?)
    }

    fn is_lost(&self) -> bool {
        self.is_lost
    }

    fn run(&mut self, sql: &str) -> Stored<()> {
        Ok(self.client.batch_execute(&sql.replace(" without rowid", ""))?)
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Stored<Vec<Row>> {
        let parameter = |value: &Value| match value.clone() {
            Value::Integer(value) => (Box::new(value) as Parameter, Type::INT8),
            Value::Bytes(bytes) => (Box::new(bytes) as Parameter, Type::BYTEA),
        };
        self.fetch(sql, parameters.iter().map(parameter).collect())
    }

    fn query_each(&mut self, sql: &str, keys: &[Key]) -> Stored<Vec<Row>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let each = format!(
            "select found.* from unnest($1) as given (key), lateral ({} offset 0) as found",
            sql.replace("= $1", "= given.key")
        );
        self.fetch(&each, vec![array(keys.iter().map(|key| (*key).into()).collect())])
    }

    fn put(&mut self, table: &Table, rows: Vec<Vec<Value>>) -> Stored<()> {
        let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
        let mut columns = vec![Vec::new(); width];
        rows.into_iter().for_each(|row| columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value)));
        let numbers: Vec<String> = (1..=width).map(|number| format!("${number}")).collect();
        let sql = table.upsert(&format!("select * from unnest({})", numbers.join(", ")));
        self.fetch(&sql, columns.into_iter().map(array).collect()).map(drop)
    }

    fn contains(&self, column: &str) -> String {
        format!("position($1 in {column}) > 0")
    }

    fn has_table(&mut self, name: &str) -> Stored<bool> {
        // `to_regclass` could answer from a cache that is older than the lock.
        let sql = "select from pg_tables where tablename::text = $1 and schemaname = any(current_schemas(false))";
        Ok(!self.client.query(sql, &[&name])?.is_empty())
    }
}
