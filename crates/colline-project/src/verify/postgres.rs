//! PostgreSQL as an engine. Each query runs alone in a read-only transaction, so a role needs only SELECT.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};

use colline_verify::{Column, Engine, Failure, Table, quoted};
use postgres::error::SqlState;
use postgres::types::{Kind, Type};
use postgres::{Client, SimpleQueryMessage, Transaction};

use super::{Limits, POLL};
use crate::live::{PostgresServer, describe_error};

/// Volatile functions whose names are common words, and that reach nothing outside the query.
const HARMLESS: [&str; 3] = ["random", "system", "bernoulli"];

pub(super) struct Postgres {
    client: Client,
    limits: Limits,
    /// The functions that may do anything, such as read a file or open a connection.
    volatile: BTreeSet<String>,
    /// The thread that cancels on an interruption ends when this is dropped.
    _watching: Sender<()>,
}

impl Postgres {
    pub(super) fn connect(server: &PostgresServer, limits: Limits) -> Result<Self, Failure> {
        let unavailable = |cause: String| Failure::Unavailable(format!("cannot use the connection: {cause}"));
        let mut client = server.connect().map_err(unavailable)?;
        let settings = format!(
            "SET statement_timeout = {}; SET standard_conforming_strings = on; SET datestyle = ISO; SET jit = off; \
             SET max_parallel_workers_per_gather = 0",
            limits.time_out.as_millis().clamp(1, i32::MAX as u128)
        );
        let functions = "SELECT DISTINCT lower(proname::text) FROM pg_catalog.pg_proc WHERE provolatile = 'v' AND prorettype <> 'trigger'::regtype";
        let rows = client.batch_execute(&settings).and_then(|()| client.query(functions, &[]));
        let volatile =
            rows.map_err(|error| unavailable(describe_error(&error)))?.iter().map(|row| row.get(0)).collect();

        let (token, tls, interrupted) =
            (client.cancel_token(), server.connector().map_err(unavailable)?, limits.interrupted.clone());
        let (watching, ended) = channel();
        std::thread::spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if interrupted.load(Ordering::Relaxed) {
                    let _ = token.cancel_query(tls.clone());
                }
            }
        });
        Ok(Self { client, limits, volatile, _watching: watching })
    }

    /// The transaction is rolled back.
    fn reading<T>(&mut self, read: impl FnOnce(&mut Transaction) -> Result<T, postgres::Error>) -> Result<T, Failure> {
        let result =
            self.client.build_transaction().read_only(true).start().and_then(|mut transaction| read(&mut transaction));
        if self.limits.interrupted.load(Ordering::Relaxed) {
            return Err(Failure::Interrupted);
        }
        result.map_err(|error| match error.code() {
            Some(&SqlState::QUERY_CANCELED) => Failure::TimedOut,
            _ if error.is_closed() => Failure::Unavailable("the connection was lost".into()),
            _ => Failure::Rejected(describe_error(&error)),
        })
    }
}

fn type_name(data_type: &Type) -> String {
    match data_type.kind() {
        Kind::Array(item) => type_name(item) + "[]",
        Kind::Domain(base) => type_name(base),
        _ if data_type.schema() == "pg_catalog" => data_type.name().into(),
        _ => format!("{}.{}", quoted(data_type.schema()), quoted(data_type.name())),
    }
}

impl Engine for Postgres {
    fn columns(&mut self, query: &str) -> Result<Vec<Column>, Failure> {
        let statement = self.reading(|transaction| transaction.prepare(query))?;
        let column =
            |own: &postgres::Column| Column { name: own.name().into(), data_type: Some(type_name(own.type_())) };
        Ok(statement.columns().iter().map(column).collect())
    }

    /// Only the simple protocol gives every type as text, and only preparing refuses a second statement.
    fn rows(&mut self, query: &str) -> Result<Vec<Vec<Option<String>>>, Failure> {
        let messages =
            self.reading(|transaction| transaction.prepare(query).and_then(|_| transaction.simple_query(query)))?;
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).map(Into::into)).collect()),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(row).collect())
    }

    fn literal(&self, table: &Table) -> String {
        let (columns, rows) = table.casts_and_json(|at| format!("r ->> {at}"));
        format!("SELECT {columns} FROM jsonb_array_elements({rows}) AS r")
    }

    fn list(&self, items: &[String]) -> String {
        format!("{{{}}}", items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(","))
    }

    /// Every word counts, even in a comment, since `('x').f` is a call too, and a comment can stand before a bracket.
    fn forbids(&mut self, query: &str) -> Result<Option<String>, Failure> {
        let lower = query.to_lowercase();
        if lower.contains("u&\"") {
            return Ok(Some("it has a name with Unicode escapes, which could be any function's".into()));
        }
        let mut words = lower.split(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
        let found = words.find(|word| self.volatile.contains(*word) && !HARMLESS.contains(word));
        Ok(found.map(|name| {
            format!("it names {name}, a volatile function, which could write or reach outside the database")
        }))
    }

    fn has_database(&self) -> bool {
        true
    }
}
