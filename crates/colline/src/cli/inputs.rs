//! The arguments of every command that reads paths, and the analysis that they ask for.

use std::io;
use std::path::PathBuf;

use clap::Args;
use colline::{Analyzer, Dialect};
use colline_project::{Analysis, Config, Depth, Workspace};

use super::{Failure, Outcome};

#[derive(Args)]
pub(super) struct Inputs {
    /// SQL or Python files, notebooks, folders, projects of dbt, SQLMesh or Dataform, manifests, saved lineage documents, files of OpenLineage events or of query history, exports of a catalog, the URL of a colline server, or - for standard input; with --connect and no SQL here, the whole database [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Reading (all but --connect and --whole-database can be set in colline.toml)")]
pub(super) struct Options {
    #[arg(long, help = dialect_help())]
    dialect: Option<Dialect>,
    /// Table definitions: JSON, DDL, an information_schema CSV, or dbt's catalog.json; may be repeated
    #[arg(long, value_name = "FILE")]
    schema: Vec<PathBuf>,
    /// Read table definitions from a PostgreSQL or MySQL URL, or a DuckDB file; nothing is written there
    #[arg(long, value_name = "URL|FILE", env = "COLLINE_CONNECT", hide_env_values = true)]
    connect: Option<String>,
    /// Read the connection's own views, routines and triggers too; with no PATH, read nothing else
    #[arg(long, requires = "connect")]
    whole_database: bool,
    /// The database of names that give none
    #[arg(long, value_name = "NAME")]
    default_database: Option<String>,
    /// The schema of names that give none
    #[arg(long, value_name = "NAME")]
    default_schema: Option<String>,
    /// The OpenLineage namespace of the tables [default: the connection's or the dbt profile's, or "default"]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The value of a dbt var, or of a placeholder such as ${NAME}; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    var: Vec<(String, String)>,
    /// The target of a dbt profile [default: the profile's]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Take the columns that dbt's YAML lists for a source as all that it has
    #[arg(long)]
    trust_yaml: bool,
    /// Leave temporary tables and ephemeral models out, and join the edges across them
    #[arg(long)]
    hide_temporary: bool,
    /// Query history: show the literals of one query of each shape, where they are otherwise masked
    #[arg(long)]
    keep_literals: bool,
    /// Query history: list who ran each query
    #[arg(long)]
    keep_users: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<usize>,
    /// Exit with 1 if there is any diagnostic, or any warning or violation in the ontology
    #[arg(long)]
    strict: bool,
    /// The command needs the connection's own views, routines and triggers beside the paths.
    #[arg(skip)]
    command_needs_database: bool,
}

impl Inputs {
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        if self.paths.is_empty() && !self.is_database_alone() { vec![".".into()] } else { self.paths.clone() }
    }

    /// In a folder of SQL, a connection is that SQL's catalog unless the database is asked for.
    fn is_database_alone(&self) -> bool {
        self.options.is_connected() && (self.options.whole_database || !colline_project::holds_sql(".".as_ref()))
    }

    /// For a command that works on the user's own files, and so never takes the database alone.
    pub(super) fn of_code(mut self) -> Self {
        if self.paths.is_empty() {
            self.paths.push(".".into());
        }
        self
    }

    /// For a question about what depends on something, which the connection's own definitions may.
    pub(super) fn with_whole_database(mut self) -> Self {
        self.options.command_needs_database = true;
        self
    }

    /// Whether there is a connection, and its own views, routines and triggers are left out.
    pub(super) fn leaves_database_unsearched(&self) -> bool {
        self.options.is_connected() && !self.options.adds_database() && !self.paths().is_empty()
    }

    pub(super) fn config(&self) -> Result<Config, Failure> {
        self.options.config(&self.paths())
    }

    /// Analyses the paths and shows the result. Under `--strict`, any diagnostic is a finding.
    pub(super) fn with_analysis(
        self,
        show: impl FnOnce(&Analysis) -> Result<Outcome, Failure>,
    ) -> Result<Outcome, Failure> {
        self.with_depth(Depth::Graph, show)
    }

    /// For a command to which `--namespace` means something else.
    pub(super) fn take_namespace(&mut self) -> Option<String> {
        self.options.namespace.take()
    }

    pub(super) fn with_depth(
        self,
        depth: Depth,
        show: impl FnOnce(&Analysis) -> Result<Outcome, Failure>,
    ) -> Result<Outcome, Failure> {
        let config = self.config()?;
        let analysis = self.options.analyze(&config, &self.paths(), depth)?;
        let outcome = show(&analysis)?;
        let has_findings = config.strict && !analysis.lineage.diagnostics().is_empty();
        // The process is about to end, and freeing a large graph piece by piece takes a tenth of the run.
        std::mem::forget(analysis);
        Ok(if has_findings { outcome.max(Outcome::Findings) } else { outcome })
    }
}

impl Options {
    /// The configuration of these paths, with each flag in place of its key.
    pub(super) fn config(&self, paths: &[PathBuf]) -> Result<Config, Failure> {
        let config = Config::for_paths(paths)?;
        Ok(Config {
            dialect: self.dialect.or(config.dialect),
            schema: if self.schema.is_empty() { config.schema } else { self.schema.clone() },
            default_database: self.default_database.clone().or(config.default_database),
            default_schema: self.default_schema.clone().or(config.default_schema),
            namespace: self.namespace.clone().or(config.namespace),
            var: config.var.into_iter().chain(self.var.clone()).collect(),
            target: self.target.clone().or(config.target),
            trust_yaml: self.trust_yaml || config.trust_yaml,
            threads: self.threads.or(config.threads),
            strict: self.strict || config.strict,
            keep_literals: self.keep_literals || config.keep_literals,
            keep_users: self.keep_users || config.keep_users,
            hide_temporary: self.hide_temporary || config.hide_temporary,
            ..config
        })
    }

    pub(super) fn analyze(&self, config: &Config, paths: &[PathBuf], depth: Depth) -> Result<Analysis, Failure> {
        Ok(colline_project::analyze(&self.analyzer(config), paths, &mut io::stdin().lock(), depth)?)
    }

    /// As `analyze`, for a command that follows edits.
    pub(super) fn workspace(
        &self,
        config: &Config,
        paths: &[PathBuf],
        standard_input: &mut dyn io::Read,
        depth: Depth,
    ) -> Result<Workspace, Failure> {
        Ok(Workspace::open(&self.analyzer(config), paths, standard_input, depth)?)
    }

    fn is_connected(&self) -> bool {
        self.connect.as_ref().is_some_and(|address| !address.is_empty())
    }

    fn adds_database(&self) -> bool {
        self.whole_database || self.command_needs_database
    }

    pub(super) fn analyzer(&self, config: &Config) -> Analyzer {
        match &self.connect {
            Some(address) if !address.is_empty() => {
                config.analyzer().connect(address).whole_database(self.adds_database())
            }
            _ => config.analyzer(),
        }
    }
}

fn dialect_help() -> String {
    let names: Vec<&str> = Dialect::ALL.iter().map(|dialect| dialect.name()).collect();
    format!("The dialect of the SQL: {} [default: the dbt adapter's, or generic]", names.join(", "))
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected NAME=VALUE")
}
