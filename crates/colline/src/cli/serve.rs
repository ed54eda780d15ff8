//! `serve`, and `store` for its database.

use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Subcommand};
use colline_project::{Config, postgres_connector};
use colline_server::{Database, Keys, Options, ServeError, Store, StoreError};

use super::output::{Output, say};
use super::summary::counted;
use super::{Failure, Outcome};

#[derive(Args)]
#[command(after_help = "API keys come from COLLINE_WRITE_KEYS and COLLINE_READ_KEYS, each a list with commas. \
                        A key that writes may read too.")]
pub(super) struct Serve {
    /// HOST:PORT, or a port on 127.0.0.1
    #[arg(
        long,
        visible_alias = "port",
        value_name = "ADDRESS",
        env = "COLLINE_LISTEN",
        default_value = "127.0.0.1:5000"
    )]
    listen: String,
    #[command(flatten)]
    location: Location,
    /// Listen beyond loopback with no API key
    #[arg(long)]
    allow_anonymous: bool,
    /// Another host name that the server goes by, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Forget runs, jobs and datasets that have had no event for this long [default: keep all]
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    retention: Option<u32>,
    /// The largest body of a request, once unzipped too
    #[arg(long, value_name = "MEGABYTES", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=512))]
    max_body: u32,
    /// How long a request's headers, its body and its answer may each take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3_600))]
    timeout: u64,
    /// Log every request, and not only those that are refused
    #[arg(long)]
    log_requests: bool,
}

#[derive(Args)]
pub(super) struct Location {
    /// An SQLite file, or a PostgreSQL URL
    #[arg(
        long,
        value_name = "FILE|URL",
        env = "COLLINE_DATABASE",
        hide_env_values = true,
        default_value = "colline.db"
    )]
    database: String,
}

#[derive(Subcommand)]
pub(super) enum StoreAction {
    /// Write every event as a line of JSON, oldest first
    Export {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        location: Location,
    },
    /// Derive jobs, runs, datasets and lineage again from the raw events
    Rebuild(Location),
    /// Forget runs, jobs and datasets that have had no event for some time
    Prune {
        /// How long each may go without an event
        #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u32).range(1..))]
        retention: u32,
        #[command(flatten)]
        location: Location,
    },
}

impl Location {
    fn database(&self) -> Result<Database, Failure> {
        match self.database.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Ok(Database::Postgres(Arc::new(postgres_connector(&self.database)?)))
            }
            // Something else with a password in it must not become a file's name.
            None if !self.database.is_empty() && !self.database.contains("password=") => {
                Ok(Database::Sqlite(self.database.clone().into()))
            }
            _ => Err(Failure::Refused(
                "--database is the path of an SQLite file, or postgres://USER@HOST/DATABASE".into(),
            )),
        }
    }

    fn existing(&self) -> Result<Store, Failure> {
        match self.database()? {
            Database::Sqlite(file) if !file.exists() => {
                Err(Failure::Refused(format!("there is no database at {}", file.display())))
            }
            database => Ok(Store::open(database)?),
        }
    }
}

impl From<ServeError> for Failure {
    fn from(error: ServeError) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        ServeError::from(error).into()
    }
}

pub(super) fn run(arguments: Serve) -> Result<Outcome, Failure> {
    let keys = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    let port = arguments.listen.trim_start_matches(':').parse::<u16>();
    colline_server::serve(Options {
        database: arguments.location.database()?,
        listen: port.map_or(arguments.listen, |port| format!("127.0.0.1:{port}")),
        keys: Keys::new(&keys("COLLINE_READ_KEYS"), &keys("COLLINE_WRITE_KEYS")),
        allow_anonymous: arguments.allow_anonymous,
        hosts: arguments.allow_host,
        max_body: (arguments.max_body as usize) << 20,
        timeout: Duration::from_secs(arguments.timeout),
        retention_days: arguments.retention,
        naming: Config::for_paths(&[])?.events,
        logs_requests: arguments.log_requests,
        write_log: say,
    })?;
    Ok(Outcome::Done)
}

pub(super) fn maintain(action: StoreAction) -> Result<Outcome, Failure> {
    match action {
        StoreAction::Export { output, location } => {
            let (store, mut failure) = (location.existing()?, None);
            let written = output.write(|out| {
                store.export(out).unwrap_or_else(|error| Err(std::io::Error::other(failure.insert(error).clone())))
            });
            return failure.map_or(written, |error| Err(error.into()));
        }
        StoreAction::Rebuild(location) => {
            let store = location.existing()?;
            let renamed = Config::for_paths(&[])?.events.map(|naming| store.set_naming(&naming)).transpose()?.flatten();
            say(&format!("Rebuilt from {}.", counted(renamed.map_or_else(|| store.rebuild(), Ok)? as usize, "event")));
        }
        StoreAction::Prune { retention, location } => {
            say(&format!("Deleted {}.", counted(location.existing()?.prune(retention, &|| true)? as usize, "event")));
        }
    }
    Ok(Outcome::Done)
}
