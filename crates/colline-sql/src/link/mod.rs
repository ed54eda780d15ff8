//! Links units of SQL, in any order, into one graph.
//!
//! Units are parsed in parallel. Each table name is then resolved, and tied to the statement that defines the
//! table as that statement's reader sees it. Statements are bound in parallel in that order, and their edges merged.
//! A [`Linker`] can keep each of those results, and then works out again only what an edit changes.

mod assemble;
mod binary;
mod by_name;
mod calls;
mod definitions;
mod diagnostics;
mod footprint;
mod fuller_names;
mod history;
mod inspect;
mod instances;
mod jobs;
mod layer;
mod linker;
mod lookups;
mod model;
mod nodes;
mod order;
mod outcome;
mod outline;
mod outputs;
mod parsed;
mod plans;
mod reports;
mod schedule;
mod session;
mod shared_rows;
mod shortcut;
mod similar_names;
mod source_map;
mod summarise;
mod tables;
mod triggers;
mod unit;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{DEFAULT_NAMESPACE, Lineage};
pub use history::{Defaults, Lifespan, LoggedQuery, QueryOutline, TableAction, TableStep};
pub use layer::{Fragment, Joining, Layer, LayerField, fault_in, quoted_in_layer, quoted_text};
pub use linker::{DefinedTable, Linker, Work};
pub use model::{column_id, table_id};
pub use outputs::{NamedColumns, named_columns, output_columns};
pub(crate) use plans::{Planned, changes_own_rows};
pub use plans::{Plans, StatedKey};
pub use source_map::{Anchor, FileLines, SourceMap};
pub use unit::{BareQueries, Model, Origin, Remark, Unit};

use crate::limits::WORKER_STACK_BYTES;
use crate::{Catalog, Dialect};

/// How SQL is read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub dialect: Dialect,
    pub default_database: Option<String>,
    pub default_schema: Option<String>,
    pub namespace: Option<String>,
    /// The values of placeholders.
    pub variables: BTreeMap<String, String>,
    /// It holds for a whole analysis, so a unit's own defaults do not change it.
    pub depth: Depth,
    /// Once statements have made this many columns and edges, the rest are skipped with a diagnostic. It is for SQL that
    /// others send, which is linked once and on one thread.
    pub budget: Option<usize>,
}

impl Settings {
    /// The namespace of the tables, whether or not one was chosen.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)
    }
}

/// How much of an analysis is kept. Each has all of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    #[default]
    Graph,
    /// Which take as much memory as the graph does.
    Plans,
    /// Each statement's text, to show.
    Excerpts,
    /// Each query's text, to run.
    Queries,
}

/// Threads whose stacks are deep enough for any input within the limits.
pub struct Workers(rayon::ThreadPool);

impl Workers {
    /// With 0 threads, there is one for each core.
    pub fn new(threads: usize) -> std::io::Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(WORKER_STACK_BYTES).build();
        pool.map(Self).map_err(std::io::Error::other)
    }

    /// Runs work whose parallel parts use these threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(work)
    }
}

/// The lineage of these units. It is the same in whatever order they are given, and on any number of threads.
pub fn analyze(units: Vec<Unit>, settings: &Settings, catalog: &dyn Catalog, workers: &Workers) -> (Lineage, Plans) {
    workers.run(|| {
        let mut linker = Linker::for_one_use(settings.clone());
        linker.link(units.into_iter().map(Arc::new).collect(), &|_| catalog);
        let plans = linker.plans();
        (linker.assemble(|_| {}), plans)
    })
}
