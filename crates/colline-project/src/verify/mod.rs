//! Verification's engines, its CSV files, and the file that keeps its results.

mod duckdb;
#[cfg(feature = "postgres")]
mod postgres;
mod seeds;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use colline_graph::{ColumnRef, Diagnostic, DiagnosticCode, KeyCheck, Lineage, Text, with_verification};
use colline_ontology::Ontology;
use colline_sql::Plans;
use colline_verify::{Engine, Failure, Options, Project, RESULTS_FILE, Report, Results};

use self::seeds::Seeds;
use crate::live::Database;
use crate::{Analysis, Error, read_text};

pub struct VerifyOptions<'a> {
    /// The lineage to check, if it is not the analysis's own.
    pub claimed: Option<&'a Lineage>,
    /// The tables to check. With none, all are.
    pub selected: Option<BTreeSet<Text>>,
    pub sample_rows: usize,
    pub rounds: usize,
    pub limits: Limits,
    /// With 0, there is one for each core.
    pub threads: usize,
    pub progress: &'a (dyn Fn(usize, usize, &str) + Sync),
}

/// What ends a query.
#[derive(Clone)]
pub struct Limits {
    pub time_out: Duration,
    /// Once it is set, the query that is running is ended, and no other starts.
    pub interrupted: Arc<AtomicBool>,
}

/// How often a wait looks for an interruption.
const POLL: Duration = Duration::from_millis(50);

/// Each has a process or a connection of its own.
const MAX_ENGINES: usize = 8;

impl Analysis {
    /// The analysis must have kept its queries.
    pub fn verify(&self, ontology: &Ontology, options: VerifyOptions) -> Result<Report, Failure> {
        let check = |from: &ColumnRef, to: Option<&ColumnRef>| {
            let mut check = KeyCheck::default();
            (check.table, check.column) = (from.table.clone(), from.column.clone());
            (check.references, check.referenced_column) = to.map(|to| (to.table.clone(), to.column.clone())).unzip();
            check
        };
        let keys = ontology.entities.iter().flat_map(|entity| &entity.keys).map(|key| check(&key.column, None));
        let relationships = ontology.relationships.iter().map(|own| check(&own.from, Some(&own.to)));
        let seeds = Seeds::find(self);
        let project = Project {
            lineage: &self.lineage,
            plans: &self.plans,
            claimed: options.claimed.unwrap_or(&self.lineage),
            selected: options.selected,
            keys: keys.chain(relationships).collect(),
            seed: &|table| seeds.read(table),
        };
        let connect = || -> Result<Box<dyn Engine>, Failure> {
            let limits = options.limits.clone();
            Ok(match &self.database {
                #[cfg(feature = "postgres")]
                Some(Database::Postgres(server)) => Box::new(postgres::Postgres::connect(server, limits)?),
                #[cfg(feature = "mysql")]
                Some(Database::MySql) => {
                    return Err(Failure::Unavailable(
                        "verify runs SQL on PostgreSQL or DuckDB, and not on MySQL".into(),
                    ));
                }
                Some(Database::DuckDb(file)) => Box::new(duckdb::DuckDb::start(Some(file), limits)?),
                None => Box::new(duckdb::DuckDb::start(None, limits)?),
            })
        };
        let scratch = || -> Result<Box<dyn Engine>, Failure> {
            Ok(Box::new(duckdb::DuckDb::start(None, options.limits.clone())?))
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if options.threads == 0 { cores } else { options.threads }.min(MAX_ENGINES);
        colline_verify::verify(
            &project,
            &Options {
                sample_rows: options.sample_rows,
                rounds: options.rounds,
                threads,
                connect: &connect,
                scratch: &scratch,
                progress: options.progress,
            },
        )
    }

    /// Where results are kept. SQL on standard input has no such place.
    pub fn results_file(&self) -> Option<PathBuf> {
        Some(&self.sources.root).filter(|root| !root.as_os_str().is_empty()).map(|root| root.join(RESULTS_FILE))
    }
}

/// A file that is not there has no results.
pub fn read_results(file: &Path) -> Result<Results, Error> {
    match read_text(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Results::default()),
        text => Results::from_json(&text.map_err(Error::reading(file))?).map_err(|cause| Error::invalid(file, cause)),
    }
}

/// Results that cannot be read cost one diagnostic.
pub(crate) fn with_results(lineage: Lineage, plans: &Plans, file: &Path) -> Lineage {
    let cause = match read_results(file) {
        Ok(results) => return results.apply(lineage, plans),
        Err(Error::Invalid { cause, .. }) => cause,
        Err(Error::Read { cause, .. }) => cause.to_string(),
        Err(other) => other.to_string(),
    };
    let mut diagnostic =
        Diagnostic::of(DiagnosticCode::UnreadableFile, "the results of colline verify").with_detail(cause);
    (diagnostic.file, diagnostic.line, diagnostic.column) = (Some(RESULTS_FILE.into()), Some(1), Some(1));
    with_verification(lineage, |_| None, Vec::new(), vec![diagnostic])
}
