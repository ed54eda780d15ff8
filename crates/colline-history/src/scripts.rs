//! The different queries of the logs with their counts, and the different scripts that sessions make of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::rc::Rc;
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode, Digest, Text};
use colline_sql::{Lifespan, LoggedQuery, Origin, Settings, TableAction, Unit, hole_number};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Folded;
use crate::record::Record;
use crate::shapes::{Outlined, Shapes, filled};
use crate::time::{Time, format_time};

/// Each takes some kilobytes until the graph is made.
const MAX_DIFFERENT_QUERIES: usize = 1_000_000;

/// A scratch table's name ends with a number at least this long if it is made up for one run.
const SHORTEST_SUFFIX: usize = 6;

/// The project of the units, which see one another's definitions first.
const PROJECT: &str = "<history>";

#[derive(Default)]
pub(crate) struct Scripts {
    /// By the digests that name their jobs.
    queries: IndexMap<Digest, Query, FxBuildHasher>,
    /// The position of a query, by all that its digest depends on.
    positions: FxHashMap<Box<[u8]>, u32>,
    /// Each has, for each of its queries, that query's position and then the numbers of the session's tables that it names.
    /// The value says whether a longer script holds all of it.
    scripts: IndexMap<Box<[u32]>, bool, FxBuildHasher>,
}

/// All the logged queries that have one shape and name the same stored tables.
struct Query {
    outlined: Rc<Outlined>,
    /// What goes in each hole of its shape.
    fillings: Vec<String>,
    /// The positions of the steps that are on a session's own tables.
    session_steps: Vec<usize>,
    executions: u64,
    users: BTreeSet<u32>,
    /// The time, the log, the row and the line of the last one.
    last: (Option<Time>, u32, u64, u32),
    /// Some of them have no session.
    lacks_session: bool,
}

impl Scripts {
    pub(crate) fn check_limit(&self, shapes: usize) -> io::Result<()> {
        if shapes.max(self.scripts.len()) <= MAX_DIFFERENT_QUERIES {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "history is limited to {MAX_DIFFERENT_QUERIES} different queries at once; export a document of each day, and combine those"
        )))
    }

    /// Counts a record, and gives the position of its query. `steps` are those on the session's own tables.
    pub(crate) fn query(
        &mut self,
        record: &Record,
        outlined: &Rc<Outlined>,
        holes: &str,
        steps: &[(usize, u32)],
        shapes: &Shapes,
    ) -> u32 {
        let fillings = fillings(outlined, holes, steps);
        let mut key = Vec::with_capacity(32);
        for number in [outlined.shape, outlined.defaults, steps.len() as u32] {
            key.extend_from_slice(&number.to_le_bytes());
        }
        steps.iter().for_each(|(position, _)| key.extend_from_slice(&position.to_le_bytes()));
        fillings.iter().for_each(|filling| key.extend(filling.bytes().chain([0])));

        let position = self.positions.get(&key[..]).copied().unwrap_or_else(|| {
            let query = Query {
                outlined: outlined.clone(),
                fillings,
                session_steps: steps.iter().map(|(position, _)| *position).collect(),
                executions: 0,
                users: BTreeSet::new(),
                last: Default::default(),
                lacks_session: false,
            };
            let entry = self.queries.entry(query.digest(shapes));
            let position = entry.index() as u32;
            entry.or_insert(query);
            self.positions.insert(key.into(), position);
            position
        });
        let query = &mut self.queries[position as usize];
        query.executions = query.executions.saturating_add(record.count);
        query.last = query.last.max((record.time, record.file, record.row, record.line));
        query.lacks_session |= record.session == 0;
        if record.user != 0 {
            query.users.insert(record.user);
        }
        position
    }

    /// The position of the script of these queries, each with the numbers that its session has for its tables.
    pub(crate) fn script<'t>(&mut self, queries: impl Iterator<Item = (u32, &'t [u32])>) -> usize {
        let mut script = Vec::new();
        let mut numbers: FxHashMap<u32, u32> = FxHashMap::default();
        for (query, tables) in queries {
            script.push(query);
            for table in tables {
                let next = numbers.len() as u32;
                script.push(*numbers.entry(*table).or_insert(next));
            }
        }
        self.scripts.get_index_of(&script[..]).unwrap_or_else(|| self.scripts.insert_full(script.into(), false).0)
    }

    /// Says that a longer script holds all of this one, which then needs no unit.
    pub(crate) fn note_covered(&mut self, script: usize) {
        self.scripts[script] = true;
    }

    pub(crate) fn into_units(self, shapes: &Shapes, files: &[Text]) -> Folded {
        let mut session_names = FxHashSet::default();
        let mut read_as_stored = FxHashSet::default();
        for query in self.queries.values() {
            session_names.extend(query.session_steps.iter().map(|step| query.stem(*step)));
        }
        let mut logged = Vec::with_capacity(self.queries.len());
        for (digest, query) in &self.queries {
            let mut tables = Vec::new();
            for (position, step) in query.outlined.outline.steps.iter().enumerate() {
                if query.session_steps.contains(&position) {
                    continue;
                }
                let needs_rows = matches!(step.action, TableAction::Reads | TableAction::Writes | TableAction::Renames);
                if query.outlined.has_scratch_name[position] {
                    tables.push((step.mention, Lifespan::Scratch));
                } else if needs_rows && !session_names.is_empty() && session_names.contains(&query.stem(position)) {
                    tables.push((step.mention, Lifespan::Doubtful));
                    read_as_stored.insert(query.stem(position));
                }
            }
            logged.push(query.logged(*digest, tables, shapes, files));
        }

        let mut diagnostics = Vec::new();
        for (query, logged) in self.queries.values().zip(&logged).filter(|(query, _)| query.lacks_session) {
            for step in query.session_steps.iter().filter(|step| read_as_stored.contains(&query.stem(**step))) {
                let mut diagnostic = Diagnostic::of(DiagnosticCode::UnknownSession, "a query")
                    .with_reference(query.stem(*step))
                    .with_detail("it is a temporary table, and the log has no session that shows what reads it");
                diagnostic.job = Some(logged.name.clone());
                diagnostic.file = Some(logged.file.clone());
                diagnostic.line = Some(logged.line);
                diagnostics.push(diagnostic);
            }
        }

        let mut settings: BTreeMap<&str, Arc<Settings>> = BTreeMap::new();
        let mut units = Vec::new();
        for (script, _) in self.scripts.iter().filter(|(_, is_covered)| !**is_covered) {
            let (mut unit, last) = self.unit(script, &logged, shapes);
            let dialect = shapes.defaults(last.outlined.defaults).dialect();
            let of_dialect = || Arc::new(Settings { dialect, variables: BTreeMap::new(), ..shapes.settings.clone() });
            unit.defaults = Some(settings.entry(dialect.name()).or_insert_with(of_dialect).clone());
            units.push((last.last, unit));
        }
        units.sort_by(|(a_last, a), (b_last, b)| (a_last, &a.path).cmp(&(b_last, &b.path)));
        for (position, (_, unit)) in units.iter_mut().enumerate() {
            if let Origin::History { order, .. } = &mut unit.origin {
                *order = position;
            }
        }
        Folded { units: units.into_iter().map(|(_, unit)| unit).collect(), diagnostics }
    }

    /// Gives the script's last query too. `logged` has each query, less its session's tables.
    fn unit(&self, mut script: &[u32], logged: &[LoggedQuery], shapes: &Shapes) -> (Unit, &Query) {
        let mut last = &self.queries[script[0] as usize];
        let mut text = String::new();
        let mut queries = Vec::new();
        let mut digest = Digest::EMPTY;
        while let Some((&position, rest)) = script.split_first() {
            last = &self.queries[position as usize];
            let numbers;
            (numbers, script) = rest.split_at(last.session_steps.len());
            let mut query = LoggedQuery { start: text.len(), ..logged[position as usize].clone() };
            digest = digest.with_text(&query.name);
            for (step, number) in last.session_steps.iter().zip(numbers) {
                query.tables.push((last.outlined.outline.steps[*step].mention, Lifespan::Session(*number)));
                digest = digest.with_count(*number as usize);
            }
            text.push_str(&last.filled(&shapes.sql(&last.outlined)));
            text.push_str(";\n");
            queries.push(query);
        }
        queries.shrink_to_fit();
        let unit = Unit {
            path: Some(digest.into()),
            text,
            project: Some(PROJECT.into()),
            origin: Origin::History { order: 0, queries },
            ..Unit::default()
        };
        (unit, last)
    }
}

/// What a query has in its holes, less what only tells one run's scratch or session's table from another's.
fn fillings(outlined: &Outlined, holes: &str, session_steps: &[(usize, u32)]) -> Vec<String> {
    let mut fillings: Vec<String> = holes.split_terminator('\0').map(String::from).collect();
    if fillings.is_empty() {
        return fillings;
    }
    for (position, step) in outlined.outline.steps.iter().enumerate() {
        let table = step.stored_name.rsplit('.').next().unwrap_or_default();
        let Some(hole) = table.chars().find_map(hole_number).filter(|hole| *hole < fillings.len()) else { continue };
        if session_steps.iter().any(|(of_session, _)| *of_session == position) {
            fillings[hole] = format!("n{hole}");
        } else if outlined.has_scratch_name[position]
            && table.ends_with(|last| hole_number(last).is_some())
            && fillings[hole].len() >= SHORTEST_SUFFIX
        {
            fillings[hole].clear();
        }
    }
    fillings
}

impl Query {
    fn filled(&self, text: &str) -> String {
        filled(text, |hole| self.fillings.get(hole)).into_owned()
    }

    /// A step's table, without any made-up part.
    fn stem(&self, step: usize) -> String {
        filled(&self.outlined.outline.steps[step].stored_name, |_| Some("")).into_owned()
    }

    /// It is the same in every log, so that the documents of different days name one shape alike.
    fn digest(&self, shapes: &Shapes) -> Digest {
        let outline = &self.outlined.outline;
        let mut digest = Digest::EMPTY.with_text(&self.filled(shapes.text(self.outlined.shape)));
        for (position, step) in outline.steps.iter().enumerate() {
            let is_of_session = self.session_steps.contains(&position);
            digest = digest.with_text(&if is_of_session { String::new() } else { self.filled(&step.stored_name) });
        }
        // The defaults also choose among routines, and among the schemas of a search path.
        let defaults = shapes.defaults(self.outlined.defaults);
        if outline.calls_routine || outline.defines_routine || defaults.has_search_path() {
            digest = digest.with_text(&defaults.describe());
        }
        digest
    }

    fn logged(&self, digest: Digest, tables: Vec<(u32, Lifespan)>, shapes: &Shapes, files: &[Text]) -> LoggedQuery {
        let (time, file, _, line) = self.last;
        LoggedQuery {
            start: 0,
            name: format!("query {digest}").into(),
            defaults: shapes.defaults(self.outlined.defaults).clone(),
            tables,
            executions: self.executions,
            last_executed: time.map(format_time),
            users: self.users.iter().map(|user| shapes.user(*user).clone()).collect(),
            file: files[file as usize].clone(),
            line,
        }
    }
}
