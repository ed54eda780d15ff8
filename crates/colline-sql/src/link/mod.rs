//! Links scripts, in any order, into one graph.
//!
//! Scripts are parsed in parallel. Each table name is then resolved, and tied to the statement that defines the
//! table as that statement's reader sees it. Statements are bound in parallel in that order, and their edges merged.

mod assemble;
mod definitions;
mod model;
mod nodes;
mod outputs;
mod plans;
mod schedule;
mod script;
mod session;
mod tables;
mod versions;

use std::collections::BTreeMap;

use colline_graph::{Draft, Lineage, LineageBuilder};
pub use model::{Model, column_id, table_id};
pub use outputs::output_columns;
pub use plans::Plans;
pub(crate) use plans::{Planned, changes_own_rows};
use rayon::prelude::*;
pub use script::Script;

use self::nodes::VARIABLE_PREFIX;
use self::script::ParsedScript;
use self::tables::{Lookups, Tables};
use crate::limits::WORKER_STACK_BYTES;
use crate::{Catalog, Dialect};

/// How scripts are read.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub dialect: Dialect,
    pub default_database: Option<String>,
    pub default_schema: Option<String>,
    pub namespace: Option<String>,
    /// The values of placeholders.
    pub variables: BTreeMap<String, String>,
    pub depth: Depth,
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

/// The lineage of these scripts. It is the same in whatever order they are given, and on any number of threads.
pub fn analyze(
    scripts: Vec<Script>,
    settings: &Settings,
    catalog: &dyn Catalog,
    workers: &Workers,
) -> (Lineage, Plans) {
    let (graph, plans) = link(scripts, settings, catalog, workers);
    (without_variables(graph.build()), plans)
}

/// As [`analyze`], with what `describe` adds.
pub fn analyze_described(
    scripts: Vec<Script>,
    settings: &Settings,
    catalog: &dyn Catalog,
    workers: &Workers,
    describe: impl FnOnce(Draft),
) -> (Lineage, Plans) {
    let (graph, plans) = link(scripts, settings, catalog, workers);
    (without_variables(Draft::build(graph, describe)), plans)
}

fn without_variables(lineage: Lineage) -> Lineage {
    lineage.without(|node| node.id.starts_with(VARIABLE_PREFIX))
}

fn link(
    mut scripts: Vec<Script>,
    settings: &Settings,
    catalog: &dyn Catalog,
    workers: &Workers,
) -> (LineageBuilder, Plans) {
    workers.run(|| {
        scripts.par_sort_by_cached_key(Script::sort_key);
        let mut parsed: Vec<ParsedScript> =
            scripts.into_par_iter().map(|script| ParsedScript::new(script, settings)).collect();
        model::name_models(&mut parsed, settings);

        // A catalog's view is one more script, which can name further views.
        let mut lookups = Lookups::new(catalog, settings.dialect.rules());
        let mut added = std::collections::BTreeSet::new();
        let tables = loop {
            let tables = Tables::resolve(&parsed, settings, &mut lookups);
            let new_views = tables.catalog_views().filter(|(table, _)| added.insert(table.node.clone()));
            let views: Vec<ParsedScript> =
                new_views.map(|(table, found)| ParsedScript::of_view(table, found, settings)).collect();
            if views.is_empty() {
                break tables;
            }
            parsed.extend(views);
        };
        let mut outcomes = schedule::bind_all(&mut parsed, &tables, settings);
        let plans = if settings.depth > Depth::Graph {
            Plans::take(&mut outcomes.statements, &tables)
        } else {
            Plans::default()
        };
        let graph = assemble::assemble(&parsed, &tables, outcomes, settings);
        // Building the graph takes one thread, so another frees these meanwhile.
        rayon::spawn(move || drop((parsed, tables)));
        (graph, plans)
    })
}
