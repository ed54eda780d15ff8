//! Logged queries: what a reader of history needs to know of each, and how the linker treats their units.

use std::collections::BTreeMap;

use colline_graph::history::RENAME;
use colline_graph::{Category, Job, Text, marker};
use rustc_hash::FxHashSet;

use super::outcome::Outcome;
use super::outline::{Effect, Naming, Outline, OutlinedMention};
use super::parsed::ParsedUnit;
use super::session::Session;
use super::{Origin, Settings};
use crate::Dialect;
use crate::derive::{Places, ReadLineage};
use crate::name::Name;
use crate::parse::parse_script;
use crate::plan::{Dataset, Mode};
use crate::problem::Offset;
use crate::syntax::{Body, Events, Statement, StatementKind, WriteKind};

/// One query in a unit of history. It stands for all the queries of its shape.
#[derive(Clone, Debug, PartialEq)]
pub struct LoggedQuery {
    /// Where it starts in the unit's text.
    pub start: usize,
    /// The name of its job.
    pub name: Text,
    pub defaults: Defaults,
    /// The tables that are not simply stored ones, each with the `mention` of its [`TableStep`].
    pub tables: Vec<(u32, Lifespan)>,
    pub executions: u64,
    pub last_executed: Option<Text>,
    pub users: Vec<Text>,
    /// The log that has its last run, and the line there.
    pub file: Text,
    pub line: u32,
}

/// How long a table of a logged query lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifespan {
    /// It is the session's own. The tables of one unit that have the same number are one table.
    Session(u32),
    /// Every session sees it, and it is only a step on the way to another table.
    Scratch,
    /// Some other session has a temporary table of this name.
    Doubtful,
}

/// The database and the schemas that a session's names are looked for in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Defaults {
    dialect: Dialect,
    database: Option<Name>,
    schemas: Vec<Name>,
}

impl Defaults {
    /// `database` and `schema` are spelled as the warehouse stores them. What they leave open comes from `settings`.
    pub fn new(settings: &Settings, database: Option<&str>, schema: Option<&str>) -> Self {
        let rules = settings.dialect.rules();
        let name = |text: &str| Name::listed(text.trim_matches(['"', '`']), rules);
        let mut session = Session::new(settings);
        if let Some(database) = database {
            session.database = Some(name(database));
        }
        if let Some(schema) = schema {
            session.schemas = vec![name(schema)];
        }
        // There, "database" and "schema" are two words for one thing.
        if !rules.databases_hold_schemas && (database.is_some() || schema.is_some()) {
            session.database = schema.or(database).map(name);
            session.schemas.clear();
        }
        Self { dialect: settings.dialect, database: session.database, schemas: session.schemas }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether a name may be in any of several schemas.
    pub fn has_search_path(&self) -> bool {
        self.schemas.len() > 1
    }

    /// The database and the schemas, as one text that differs for others.
    pub fn describe(&self) -> String {
        let schemas: Vec<&str> = self.schemas.iter().map(|schema| schema.text.as_str()).collect();
        format!("{}.{}", self.database.as_ref().map_or("", |name| &name.text), schemas.join(","))
    }

    pub(super) fn session(&self) -> Session {
        Session { rules: self.dialect.rules(), database: self.database.clone(), schemas: self.schemas.clone() }
    }

    /// What a query does to tables and to its session, when it runs under these defaults.
    pub fn outline(&self, sql: &str) -> QueryOutline {
        let naming = Naming { rules: self.dialect.rules(), namespace: None };
        let mut session = self.session();
        let mut outline = QueryOutline::default();
        let mut first_mention = 0;
        for statement in parse_script(sql, self.dialect, &BTreeMap::new()) {
            if let StatementKind::Use(choice) = &statement.kind {
                session.apply(choice);
                let (database, schemas) = (session.database.clone(), session.schemas.clone());
                outline.defaults_after = Some(Self { dialect: self.dialect, database, schemas });
            }
            for problem in &statement.problems {
                outline.is_unreadable |= problem.diagnostic.category == Category::Syntax;
                outline.has_problems = true;
            }
            let is_engines = |path: &[Name]| {
                path.iter().any(|part| ["pg_", "system$"].iter().any(|prefix| part.folded().starts_with(prefix)))
            };
            outline.calls_routine |= statement.calls.iter().any(|it| !it.is_built_in && !is_engines(&it.path.parts));
            outline.defines_routine |= statement.flow.routine > 0;
            outline.add_steps(&statement, &Outline::new(&statement, &session, &naming), first_mention, &naming);
            first_mention += statement.mentions.len() as u32;
        }
        outline
    }
}

/// What one logged query does, as far as following its session needs to know.
#[derive(Default)]
pub struct QueryOutline {
    /// In the order in which they happen.
    pub steps: Vec<TableStep>,
    /// Set if it chooses a database or a schema.
    pub defaults_after: Option<Defaults>,
    /// It calls a routine that is not known to be the engine's.
    pub calls_routine: bool,
    pub defines_routine: bool,
    /// Some of it is not SQL of the dialect.
    pub is_unreadable: bool,
    /// Linking it would give a diagnostic.
    pub has_problems: bool,
}

/// What a query does to one table that it names. The names are in lower case.
pub struct TableStep {
    /// The number of the name among all those of the query.
    pub mention: u32,
    pub action: TableAction,
    /// The name, qualified by the defaults.
    pub stored_name: String,
    /// The name of the temporary table that it means if there is one. A name in a stored schema means none.
    pub temporary_name: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TableAction {
    Reads,
    /// It changes the table's rows.
    Writes,
    Alters,
    Empties,
    Creates,
    CreatesTemporary,
    /// It creates the table, perhaps a temporary one, unless that is already there.
    CreatesIfAbsent {
        is_temporary: bool,
    },
    Drops,
    /// It gives the table another name.
    Renames,
    /// It gives another table this name.
    TakesName,
    Swaps,
}

/// Schemas that hold a session's temporary tables.
const SESSION_SCHEMAS: [&str; 4] = ["pg_temp", "_session", "session", "temp"];

impl QueryOutline {
    fn add_steps(&mut self, statement: &Statement, outline: &Outline, first_mention: u32, naming: &Naming) {
        let first_step = self.steps.len();
        for (slot, mention) in outline.mentions.iter().enumerate().filter(|(_, mention)| !mention.is_cte) {
            let stored_name = mention.name.key.to_lowercase();
            let temporary_name = match mention.written() {
                _ if naming.rules.temporaries_have_schemas => Some(stored_name.clone()),
                [table] => Some(table.folded().into()),
                // BigQuery logs a script's temporary table in a dataset of the script's own.
                [.., schema, table]
                    if SESSION_SCHEMAS.iter().any(|name| schema.is(name)) || schema.text.starts_with("_script") =>
                {
                    Some(table.folded().into())
                }
                _ => None,
            };
            let action = action_on(statement, slot, mention, naming);
            self.steps.push(TableStep { mention: first_mention + slot as u32, action, stored_name, temporary_name });
        }
        // A statement reads its tables before it makes one.
        self.steps[first_step..].sort_by_key(|step| !matches!(step.action, TableAction::Reads | TableAction::Renames));
    }
}

fn action_on(statement: &Statement, slot: usize, mention: &OutlinedMention, naming: &Naming) -> TableAction {
    match (&statement.kind, mention.effect) {
        (_, Effect::Creates { if_absent: true, temporary, .. }) => {
            TableAction::CreatesIfAbsent { is_temporary: temporary }
        }
        (_, Effect::Creates { temporary: true, .. }) => TableAction::CreatesTemporary,
        (_, Effect::Creates { .. }) => TableAction::Creates,
        (_, Effect::Alters) => TableAction::Alters,
        (_, Effect::Drops) => TableAction::Drops,
        (StatementKind::Truncate(_), _) => TableAction::Empties,
        (StatementKind::Rename(pairs), effect) => {
            match (pairs.iter().any(|(old, _)| old.slot == slot), effect == Effect::TakesName) {
                (true, true) => TableAction::Swaps,
                (true, false) => TableAction::Renames,
                (false, _) => TableAction::TakesName,
            }
        }
        (StatementKind::Query(query), _) if query.events() != Events::default() => {
            // Where the target may be an alias, or there are several, any table may be the one that changes.
            let has_plain_target = !naming.rules.transact
                && !naming.rules.mysql_forms
                && query.with.ctes.iter().all(|cte| !matches!(cte.query.body, Body::Writes(_)))
                && matches!(&query.body, Body::Writes(writes)
                    if matches!(&writes[..], [only] if !matches!(only.kind, WriteKind::InsertMany(..))));
            if mention.is_written || !has_plain_target { TableAction::Writes } else { TableAction::Reads }
        }
        _ => TableAction::Reads,
    }
}

impl ParsedUnit {
    /// The logged query that has this offset, if the unit is of history.
    pub(super) fn logged_query(&self, at: Offset) -> Option<&LoggedQuery> {
        let Origin::History { queries, .. } = &self.unit.origin else { return None };
        queries[..queries.partition_point(|query| query.start <= at as usize)].last()
    }

    /// The file that an offset is in.
    pub(super) fn file_at(&self, at: Offset) -> Option<Text> {
        self.logged_query(at).map(|query| query.file.clone()).or_else(|| self.unit.path.clone())
    }

    /// The defaults that the names of its routines and calls start from.
    pub(super) fn first_session(&self) -> Session {
        match self.logged_query(Offset::MAX) {
            Some(query) => query.defaults.session(),
            None => Session::new(&self.settings),
        }
    }

    /// As `outline`, where each query has its own defaults, and its reader says which tables are temporary.
    pub(super) fn outline_history(&mut self, queries: &[LoggedQuery]) {
        let mut statements = self.statements.iter_mut().peekable();
        for (position, query) in queries.iter().enumerate() {
            let end = queries.get(position + 1).map_or(usize::MAX, |next| next.start);
            let is_in_query = |syntax: &Option<Box<Statement>>| syntax.as_ref().is_none_or(|it| (it.at as usize) < end);
            let mut session = query.defaults.session();
            let mut numbers = 0..;
            while let Some(statement) = statements.next_if(|statement| is_in_query(&statement.syntax)) {
                let Some(syntax) = &statement.syntax else { continue };
                if let StatementKind::Use(choice) = &syntax.kind {
                    session.apply(choice);
                }
                statement.outline = Outline::new(syntax, &session, &self.naming);
                for (mention, number) in statement.outline.mentions.iter_mut().zip(&mut numbers) {
                    if let Effect::Creates { temporary, .. } = &mut mention.effect {
                        *temporary = false;
                    }
                    let listed = query.tables.iter().find(|(listed, _)| *listed == number);
                    mention.lifespan = listed.map(|(_, lifespan)| *lifespan);
                }
            }
        }
    }
}

impl LoggedQuery {
    /// The name of the job of one of its statements, which are numbered from 1.
    pub(super) fn job_name(&self, statement: usize) -> Text {
        if statement == 1 { self.name.clone() } else { format!("{}.{statement}", self.name).into() }
    }

    pub(super) fn describe(&self, job: &mut Job, outcome: &Outcome) {
        job.executions = self.executions;
        job.last_executed.clone_from(&self.last_executed);
        job.users.clone_from(&self.users);
        if outcome.renames {
            job.action = Some(RENAME.into());
        }
    }
}

impl Outcome {
    /// Makes `mentions` all the columns that a logged statement names, and `reads` all those that it reads. The rows that
    /// it only returns are left out of the graph.
    pub(super) fn take_as_logged(&mut self) {
        let lineage = &mut self.lineage;
        let mut written = FxHashSet::default();
        for write in lineage.writes.iter().filter(|write| write.mode == Mode::Amend && self.moves_rows && !self.builds)
        {
            for column in write.columns.iter().filter(|column| marker::is_real_column(column)) {
                if matches!(write.target, Dataset::Table(..)) && written.insert((write.target.clone(), column.clone()))
                {
                    lineage.mentions.push((write.target.clone(), column.clone()));
                }
            }
        }
        for read in lineage.reads.iter_mut().filter(|read| matches!(read.reading.dataset, Dataset::Table(..))) {
            let dataset = &read.reading.dataset;
            let named = read.places.columns.iter().filter(|(column, _)| marker::is_real_column(column));
            lineage.mentions.extend(named.map(|(column, _)| (dataset.clone(), column.clone())));
            read.places.columns.retain(|(column, _)| !written.contains(&(dataset.clone(), column.clone())));
        }
        for write in lineage.writes.iter().filter(|write| write.mode != Mode::Standing) {
            let values = write.edges.iter().map(|(reading, edge)| (reading, &edge.source_column));
            for (reading, column) in
                values.chain(write.row_edges.iter().map(|(reading, edge)| (reading, &edge.source_column)))
            {
                let known = lineage.reads.iter().position(|read| read.reading == *reading);
                let position = known.unwrap_or_else(|| {
                    lineage.reads.push(ReadLineage { reading: reading.clone(), places: Places::default() });
                    lineage.reads.len() - 1
                });
                lineage.reads[position].places.columns.push((column.clone(), self.at));
            }
        }
        lineage.reads.retain(|read| !read.places.columns.is_empty() || lineage.inputs.contains(&read.reading.dataset));
        for read in &mut lineage.reads {
            read.places.table = Some(self.at);
            read.places.columns.sort_unstable();
            read.places.columns.dedup_by(|later, first| later.0 == first.0);
        }

        lineage.writes.retain(|write| !write.target.is_result());
        if lineage.writes.is_empty() {
            lineage.formulas.clear();
            lineage.clauses.clear();
            lineage.digests = None;
        }
        // The engine ran it, so it is valid, whatever its masked literals and the columns of today suggest.
        self.problems.retain(|problem| problem.diagnostic.category != Category::Invalid);
    }
}
