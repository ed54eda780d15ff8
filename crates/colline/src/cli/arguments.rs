use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use colline::Dialect;
use colline_project::Config;

/// Column-level data lineage from SQL, with no warehouse and no build step.
#[derive(Parser)]
#[command(
    name = "colline",
    version,
    after_help = "Exit status: 0 done, even with diagnostics; 1 findings; 2 could not run."
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Summarise the lineage, and show each diagnostic in its source
    #[command(alias = "analyse")]
    Analyze {
        /// How to print the summary
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Write the lineage for another program
    Export(Export),
    /// Print a dbt model's SQL, as it was analysed
    Render {
        /// The model's name, or its table's
        model: String,
        #[command(flatten)]
        inputs: Inputs,
    },
}

#[derive(Args)]
pub(super) struct Export {
    /// What to write
    #[arg(value_enum)]
    pub format: ExportFormat,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the document on one line
    #[arg(long)]
    pub compact: bool,
    /// Also write each row edge into `edges`, once for every column of its target
    #[arg(long)]
    pub indirect: bool,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum ExportFormat {
    /// The lineage document
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
}

/// The arguments of every command that reads paths.
#[derive(Args)]
#[command(next_help_heading = "Reading (all but --connect can be set in colline.toml)")]
pub(super) struct Inputs {
    /// SQL files, folders, dbt projects or manifests, saved lineage documents, or - for standard input
    #[arg(value_name = "PATH", default_value = ".", help_heading = None)]
    pub paths: Vec<PathBuf>,
    #[arg(long, help = dialect_help())]
    dialect: Option<Dialect>,
    /// Table definitions: JSON, DDL, an information_schema CSV, or dbt's catalog.json; may be repeated
    #[arg(long, value_name = "FILE")]
    schema: Vec<PathBuf>,
    /// Read table definitions from a PostgreSQL URL or a DuckDB file; nothing is written there
    #[arg(long, value_name = "URL|FILE", env = "COLLINE_CONNECT", hide_env_values = true)]
    pub connect: Option<String>,
    /// The database of names that give none
    #[arg(long, value_name = "NAME")]
    default_database: Option<String>,
    /// The schema of names that give none
    #[arg(long, value_name = "NAME")]
    default_schema: Option<String>,
    /// The OpenLineage namespace of the tables [default: the connection's or the dbt profile's, or "default"]
    #[arg(long)]
    namespace: Option<String>,
    /// The value of a dbt var, or of a placeholder such as ${NAME}; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    var: Vec<(String, String)>,
    /// The target of a dbt profile [default: the profile's]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Leave temporary tables and ephemeral models out, and join the edges across them
    #[arg(long)]
    hide_temporary: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "COUNT")]
    threads: Option<usize>,
    /// Exit with 1 if there is any diagnostic
    #[arg(long)]
    strict: bool,
}

impl Inputs {
    /// The configuration, with each flag in place of its key.
    pub(super) fn over(self, config: Config) -> Config {
        Config {
            dialect: self.dialect.or(config.dialect),
            schema: if self.schema.is_empty() { config.schema } else { self.schema },
            default_database: self.default_database.or(config.default_database),
            default_schema: self.default_schema.or(config.default_schema),
            namespace: self.namespace.or(config.namespace),
            var: config.var.into_iter().chain(self.var).collect(),
            target: self.target.or(config.target),
            threads: self.threads.or(config.threads),
            strict: self.strict || config.strict,
            hide_temporary: self.hide_temporary || config.hide_temporary,
        }
    }
}

fn dialect_help() -> String {
    let names: Vec<&str> = Dialect::ALL.iter().map(|dialect| dialect.name()).collect();
    format!("The dialect of the SQL: {} [default: the dbt adapter's, or generic]", names.join(", "))
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected NAME=VALUE")
}
