use std::error::Error as _;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect};
use postgres::Client;
use postgres::config::{Host, SslMode};
use postgres::error::SqlState;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::Tls;
use super::{Connection, Database, Description};
use crate::Error;
use crate::readers::Definition;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
const SESSION: &str = "set default_transaction_read_only = on; set statement_timeout = '10s'";

pub(super) fn connection(address: &str) -> Result<Connection, Error> {
    let server = Arc::new(server(address)?);
    let namespace =
        format!("postgres://{}:{}", host(&server.config), server.config.get_ports().first().unwrap_or(&5432));
    Ok(Connection {
        database: Database::Postgres(server.clone()),
        catalog: Arc::new(Postgres { server: server.clone(), client: Mutex::new(None) }),
        definitions: Box::new(move || server.read_definitions()),
        dialect: Dialect::Postgres,
        namespace,
    })
}

type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// A connection that is being opened. It gives its client, and the task that must run for as long as that is used.
type Connecting = Pending<Result<(tokio_postgres::Client, Pending<()>), String>>;

/// What opens connections that may write, for the server's own database. Its errors hold no credentials.
pub fn postgres_connector(address: &str) -> Result<impl Fn() -> Connecting + Send + Sync + use<>, Error> {
    let mut server = server(address)?;
    // Without these, a write to a machine that has vanished would wait for a quarter of an hour.
    server.config.tcp_user_timeout(SILENCE_TIMEOUT).keepalives_idle(SILENCE_TIMEOUT).application_name("colline");
    Ok(move || -> Connecting {
        let (config, tls) = (server.config.clone(), server.tls.connector());
        let in_plain_text = server.in_plain_text();
        Box::pin(async move {
            let tls = tls?;
            let connected = match (config.connect(tls.clone()).await, in_plain_text) {
                (Err(error), Some(plain)) if is_refused_by_rule(&error) => plain.connect(tls).await.or(Err(error)),
                (other, _) => other,
            };
            let (client, connection) = connected.map_err(|error| describe_error(&error))?;
            Ok((client, Box::pin(async move { drop(connection.await) }) as Pending<()>))
        })
    })
}

fn host(config: &Config) -> &str {
    if let Some(Host::Tcp(host)) = config.get_hosts().first() { host } else { "localhost" }
}

fn server(address: &str) -> Result<PostgresServer, Error> {
    let (mut config, tls) = super::libpq::settings(address).map_err(Error::Connection)?;
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    Ok(PostgresServer { config, tls })
}

pub(crate) struct PostgresServer {
    config: Config,
    tls: Tls,
}

struct Postgres {
    server: Arc<PostgresServer>,
    /// A failure to connect is kept, so that it is waited for only once.
    client: Mutex<Option<Result<Client, String>>>,
}

impl PostgresServer {
    pub(crate) fn connector(&self) -> Result<MakeRustlsConnect, String> {
        self.tls.connector()
    }

    /// The driver's own time-out covers only the socket, not a server that accepts it and then says nothing.
    pub(crate) fn connect(&self) -> Result<Client, String> {
        let (config, tls, (sender, receiver)) =
            (postgres::Config::from(self.config.clone()), self.tls.connector()?, std::sync::mpsc::channel());
        let limit = *config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        let in_plain_text = self.in_plain_text().map(postgres::Config::from);
        std::thread::spawn(move || {
            let connected = match (config.connect(tls.clone()), in_plain_text) {
                (Err(error), Some(plain)) if is_refused_by_rule(&error) => plain.connect(tls).or(Err(error)),
                (other, _) => other,
            };
            sender.send(connected.and_then(|mut client| client.batch_execute(SESSION).map(|()| client))).ok()
        });
        receiver
            .recv_timeout(limit)
            .map_err(|_| "the server did not answer in time")?
            .map_err(|error| describe_error(&error))
    }

    /// What to try next, where the settings take either and the server takes this user only without TLS.
    fn in_plain_text(&self) -> Option<Config> {
        if self.config.get_ssl_mode() != SslMode::Prefer {
            return None;
        }
        Some(self.config.clone().ssl_mode(SslMode::Disable).clone())
    }

    fn read_definitions(&self) -> Result<Vec<Definition>, String> {
        let mut client = self.connect()?;
        let rows = client
            .batch_execute("set search_path = ''; set statement_timeout = '120s'; set jit = off")
            .and_then(|()| client.query(include_str!("postgres_definitions.sql"), &[]))
            .map_err(|error| describe_error(&error))?;
        let definition = |row: &postgres::Row| {
            let sql = row.try_get::<_, Option<String>>(1)?.ok_or("it was dropped while the database was being read");
            Ok(Definition { name: row.try_get(0)?, sql, sets_defaults: false })
        };
        rows.iter().map(definition).collect::<Result<_, postgres::Error>>().map_err(|error| describe_error(&error))
    }
}

/// Whether `pg_hba.conf` has no line for the connection, as against a wrong password.
fn is_refused_by_rule(error: &postgres::Error) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

impl Catalog for Postgres {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let mut client = self.client.lock().unwrap_or_else(PoisonError::into_inner);
        let client = client.get_or_insert_with(|| self.server.connect()).as_mut().map_err(|cause| cause.clone())?;
        let (database, local) = name.split_at(name.len().saturating_sub(2));
        let quoted: Vec<String> = local.iter().map(|part| format!("\"{}\"", part.replace('"', "\"\""))).collect();
        let row = client
            .query_opt(include_str!("postgres.sql"), &[&quoted.join("."), &database.last()])
            .map_err(|error| describe_error(&error))?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(serde_json::from_str::<Description>(row.try_get(0)?)?.into()))
    }
}

pub(crate) fn describe_error(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        // The server's own text names the user.
        (Some(refusal), _) if refusal.code().code().starts_with("28") => {
            "the server refused the user or the password".into()
        }
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
