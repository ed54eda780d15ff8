//! The commands and their flags, which are also their help.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

#[cfg(not(feature = "editors"))]
use super::absent::{AnyArguments as Lsp, AnyArguments as Mcp};
#[cfg(not(feature = "server"))]
use super::absent::{AnyArguments as Serve, AnyArguments as StoreAction, AnyArguments as View};
#[cfg(feature = "editors")]
use super::inputs::Inputs as Mcp;
use super::inputs::{Inputs, Options, pair};
#[cfg(feature = "editors")]
use super::lsp::Lsp;
use super::output::{Output, Printing};
use super::run::Run;
#[cfg(feature = "server")]
use super::serve::{Serve, StoreAction};
#[cfg(feature = "server")]
use super::view::View;

/// Column-level data lineage from SQL, dbt projects and running Python jobs, with no warehouse and no build step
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
    /// Propose a colline.toml for a folder: its dialects, its missing variables, and the tables that its paths name
    Init {
        /// The folder to look at
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Save it in that folder, unless one is there
        #[arg(long, conflicts_with = "file")]
        write: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Summarise the lineage, and show each diagnostic in its source
    #[command(alias = "analyse")]
    Analyze {
        /// Show every diagnostic, and not one entry for a code that has many
        #[arg(long)]
        all_diagnostics: bool,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// List what a table or column comes from
    Upstream {
        #[arg(help = NAME_HELP)]
        name: String,
        #[command(flatten)]
        walk: Walk,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// List what a table or column reaches
    Downstream {
        #[arg(help = NAME_HELP, required_unless_present = "tag")]
        name: Option<String>,
        /// In place of NAME, follow every column with this dbt tag, meta key or KEY=VALUE
        #[arg(long)]
        tag: Option<String>,
        #[command(flatten)]
        walk: Walk,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Tell what breaks if a table or column is dropped, and what changes with it
    Impact(Question),
    /// Give a column's formula down to its sources, with each step's joins, filters and grouping
    Explain(Question),
    /// List the copies of tagged columns that lack the tag, and fail if there are any
    Audit {
        /// A dbt tag, a meta key or KEY=VALUE, or a tag of colline.toml
        #[arg(long)]
        tag: String,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Carry descriptions and tags down copies, and print that as a diff of the dbt YAML
    Annotate {
        /// Change the files
        #[arg(long)]
        write: bool,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Rename a column in its definition, its references and dbt's YAML, and print that as a diff
    Rename(super::rename::Rename),
    /// List the columns that reach no target, and the models that no exposure needs
    Unused {
        /// Take this table or column as what the project is for, in place of its targets; may be repeated
        #[arg(short, long, value_name = "NAME")]
        select: Vec<String>,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Rank tables and columns by how often query history reads them, and list the edges that ran and are in no code
    Usage {
        /// Only this table or column; may be repeated
        #[arg(short, long, value_name = "NAME")]
        select: Vec<String>,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// List what changed between two versions
    Diff(Comparison),
    /// List what changed between two versions, and fail if that breaks anything
    Check(Comparison),
    /// List the models to build again after a change, one a line, as `dbt build --select` takes them
    Affected {
        #[command(flatten)]
        sides: Sides,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        options: Options,
    },
    /// List the entities, relationships and measures, and the rules that they break
    Ontology {
        /// Print drafts of terms for the aggregates that the SQL computes, as a definitions.yml
        #[arg(long)]
        suggest: bool,
        /// The tables that measures are written over [default: sources]
        #[arg(long, value_name = "TABLES")]
        over: Option<Over>,
        #[command(flatten)]
        printing: Printing,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Check the lineage by running the SQL on changed copies of its inputs
    Verify(Verify),
    /// Open the lineage in a browser, and keep it up to date as the files change
    View(View),
    /// Serve an editor by the Language Server Protocol, on standard input and output
    Lsp(Lsp),
    /// Serve a coding agent by the Model Context Protocol, on standard input and output
    Mcp(Mcp),
    /// Write the lineage or the ontology for another program
    Export(Export),
    /// Print the SQL of a model, a task or a template, as it was analysed
    Render {
        /// The name of the model, its table, the task or the file
        model: String,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Run a command, and report what its Python reads and writes as OpenLineage events
    Run(Run),
    /// Collect OpenLineage events over HTTP, show them in the viewer, and answer Marquez's read routes
    Serve(Serve),
    /// Export, rebuild or prune the server's database
    #[cfg_attr(feature = "server", command(subcommand))]
    Store(StoreAction),
    /// Print a SQL file's syntax tree or plans
    #[command(hide = true)]
    Debug(super::debug::Debug),
    /// Answer questions about one graph, a line each, as the Python package asks them
    #[command(hide = true)]
    Session {
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Print a script that completes commands and flags in a shell
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

const NAME_HELP: &str = "A table or TABLE.COLUMN; a dbt name or a unique suffix will do";

#[derive(Args)]
pub(super) struct Question {
    #[arg(help = NAME_HELP)]
    pub name: String,
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub(super) struct Walk {
    /// Go at most this many edges away
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub depth: Option<u32>,
    /// Follow values only, and not the columns that join, filter, group or sort
    #[arg(long)]
    pub no_row_edges: bool,
    #[command(flatten)]
    pub printing: Printing,
}

#[derive(Args)]
pub(super) struct Verify {
    /// Only this table or column, with what it comes from and reaches; may be repeated
    #[arg(short, long, value_name = "NAME")]
    pub select: Vec<String>,
    /// Check the edges of this lineage document, not those that colline works out
    #[arg(long, value_name = "FILE")]
    pub claimed: Option<PathBuf>,
    /// How many rows of each input to copy
    #[arg(long, value_name = "COUNT", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=50_000))]
    pub rows: u32,
    /// How many sets of rows to try for a model while any of its edges is not confirmed
    #[arg(long, value_name = "COUNT", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=5))]
    pub rounds: u8,
    /// How long each query may run
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub timeout: u64,
    /// Do not keep the results in colline.verified.json
    #[arg(long)]
    pub no_save: bool,
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub(super) struct Sides {
    /// A PATH, or git:REV[:PATH]; a commit with no path is read at NEW's
    pub old: PathBuf,
    /// A PATH, or git:REV[:PATH]
    #[arg(default_value = ".")]
    pub new: PathBuf,
}

#[derive(Args)]
pub(super) struct Comparison {
    #[command(flatten)]
    pub sides: Sides,
    /// Which changes exit with 1 [default: breaking for check, none for diff]
    #[arg(long, value_enum, value_name = "CHANGES")]
    pub fail_on: Option<FailOn>,
    /// Let this table's or column's changes pass, unless they fail a build; may be repeated
    #[arg(long, value_name = "NAME")]
    pub accept: Vec<String>,
    /// How to print the changes [default: text, or github for check in GitHub Actions]
    #[arg(long, value_enum)]
    pub format: Option<ReportFormat>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum FailOn {
    Build,
    Breaking,
    Any,
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ReportFormat {
    /// For a terminal
    Text,
    /// Every change on a line of its own, edge by edge
    List,
    /// For a program
    Json,
    /// A comment for a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
    /// The viewer, with the changes in colour
    Html,
}

#[derive(Args)]
pub(super) struct Export {
    /// What to write: one of these, or a plugin that colline.toml enables
    #[arg(value_parser = FormatName)]
    pub format: String,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub inputs: Inputs,
}

#[derive(Args)]
pub(super) struct Writing {
    #[command(flatten)]
    pub output: Output,
    /// Only this table or column, with what it comes from and reaches; html keeps all, and opens there; may be repeated
    #[arg(short, long, value_name = "NAME")]
    pub select: Vec<String>,
    /// html: leave the statements' SQL out
    #[arg(long)]
    pub no_sql: bool,
    /// Diagrams: draw columns, not just tables
    #[arg(long)]
    pub columns: bool,
    /// Write each nested field that is read or written as a column of its own, such as address.city
    #[arg(long)]
    pub fields: bool,
    /// json: write the document on one line
    #[arg(long)]
    pub compact: bool,
    /// json: also write each row edge into `edges`, once for every column of its target
    #[arg(long)]
    pub indirect: bool,
    /// openlineage: post the events to this backend, with the key in OPENLINEAGE_API_KEY
    #[arg(long)]
    pub url: Option<String>,
    /// openlineage: the namespace of the jobs [default: OPENLINEAGE_NAMESPACE, or that of the tables]
    #[arg(long, value_name = "NAME")]
    pub job_namespace: Option<String>,
    /// openlineage: give each job a run, since Marquez and DataHub take column lineage only from runs
    #[arg(long)]
    pub runs: bool,
    /// ossie: the version of the format [default: 0.1.1]
    #[arg(long, value_enum, value_name = "VERSION")]
    pub ossie_version: Option<OssieVersion>,
    /// For the ontology: the tables that measures are written over [default: sources]
    #[arg(long, value_name = "TABLES")]
    pub over: Option<Over>,
    /// Plugins: an option to pass on; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub option: Vec<(String, String)>,
    /// Refuse to run any plugin
    #[arg(long)]
    pub no_plugins: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ExportFormat {
    /// The lineage document
    Json,
    /// A JobEvent for each table that is built, as JSON lines
    Openlineage,
    /// A Mermaid flowchart
    Mermaid,
    /// A Graphviz digraph
    Dot,
    /// A graph for Gephi, yEd or NetworkX
    Graphml,
    /// A row for each column edge
    Csv,
    /// The viewer, as one file that works offline
    Html,
    /// The ontology as an Apache Ossie semantic model
    Ossie,
    /// The ontology in OWL 2, as Turtle; --namespace gives its IRI
    Owl,
    /// The ontology as a Snowflake semantic view
    SemanticView,
    /// The ontology as Databricks metric views
    MetricView,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum OssieVersion {
    #[value(name = "0.1.1")]
    Release,
    #[value(name = "0.2.0.dev0")]
    Draft,
}

/// Lists the built-in formats in help and completions, and takes a plugin's name too.
#[derive(Clone)]
struct FormatName;

impl TypedValueParser for FormatName {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(ExportFormat::value_variants().iter().filter_map(ValueEnum::to_possible_value)))
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Over {
    Sources,
    Models,
}
