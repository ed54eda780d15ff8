//! Binds one statement, and keeps what the graph and the plans need of it.

use std::sync::Arc;

use colline_graph::{DiagnosticCode, Excerpt, Part, Text};
use rustc_hash::FxHashSet;

use super::layer::in_terms_of_fields;
use super::outline::Outline;
use super::parsed::ParsedUnit;
use super::plans::PlannedSemantics;
use super::shared_rows::SharedRows;
use super::similar_names::SimilarName;
use super::{Depth, Planned};
use crate::bind::{BoundStatement, bind};
use crate::derive::{StatementLineage, WriteLineage, derive};
use crate::plan::Dataset;
use crate::problem::{Offset, Problem};
use crate::runnable::OwnQuery;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::summary::Callee;
use crate::syntax::{
    Change, Destination, Element, Events, Flow, RoutineKind, Statement, StatementKind, TableName, VariableId,
};

/// A statement once it is bound.
#[derive(Default)]
pub(super) struct Bound {
    pub outcome: Outcome,
    /// The tables that it creates or changes, as they are afterwards.
    pub schemas: Vec<(TableId, Arc<Schema>)>,
    pub planned: Option<Arc<Planned>>,
    /// With the id of the table that each writes.
    pub excerpts: Vec<(Text, Excerpt)>,
    /// What it was bound with. Only a linker that lives on keeps that.
    pub context: Option<Box<Context>>,
    /// If it is in a cycle, a number that only the statements bound along with it have.
    pub cycle: Option<usize>,
}

/// All that binding a statement depends on, beside its own unit.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Context {
    /// By slot.
    pub tables: Vec<ResolvedTable>,
    /// The tables that it reads and that are defined further down its script.
    pub defined_later: Vec<TableId>,
    /// The id of each table that it needs and that the catalog could not look up, and the cause.
    pub failed_lookups: Vec<(Text, Text)>,
    /// The id of each table that it needs, that nothing defines, and that another logged session has as a temporary one.
    pub doubtful_tables: Vec<Text>,
    /// The slot of each table that its own cycle defines, and the position of that definition in the cycle.
    pub from_cycle: Vec<(usize, usize)>,
    /// The names in it that nearly match another table's.
    pub similar_names: Vec<SimilarName>,
    /// The routines of each call that a script defines, by slot.
    pub callees: Vec<(u32, Vec<Callee>)>,
    pub routine: Option<Box<OwnRoutine>>,
}

/// What a statement needs to know of the routine that it is in.
#[derive(Clone, PartialEq)]
pub(super) struct OwnRoutine {
    /// Its name in the graph.
    pub name: Text,
    pub kind: RoutineKind,
    /// The variables of its results.
    pub results: [VariableId; 2],
    /// The variable that holds the conditions of its calls, if any has one.
    pub entry: Option<VariableId>,
    pub is_called: bool,
}

/// What a statement gives the graph.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub at: Offset,
    pub flow: Flow,
    /// The task that it belongs to.
    pub task: Option<Text>,
    /// The variable that it sets, which names a job that has no output.
    pub variable: Option<Text>,
    /// It makes a table from a query.
    pub builds: bool,
    /// It is a query, changes rows, or makes a table from a query.
    pub moves_rows: bool,
    /// It renames or swaps tables.
    pub renames: bool,
    /// It is a view, and reads its tables whenever it is read.
    pub is_view: bool,
    /// The SQL itself says so, where a model's query only stands for whatever builds its table.
    pub creates_view: bool,
    /// The tables that it reads and that are defined further down its script.
    pub defined_later: Vec<TableId>,
    /// The tables that it drops, empties or renames away.
    pub cleared: Vec<TableId>,
    /// The tables that it makes hold the same rows.
    pub shared_rows: Vec<SharedRows>,
    /// The index, policy or table whose definition names columns, which names a job that has no output.
    pub dependent: Option<Text>,
    pub routine: Option<Box<OwnRoutine>>,
    /// The table of the trigger that it is in.
    pub trigger_table: Option<TableId>,
    /// The name of each routine that it calls, and where.
    pub calls: Vec<(Text, Offset)>,
    /// What its writes do, for the triggers that they fire.
    pub events: Events,
    pub lineage: StatementLineage,
    /// Its writes to its routine's results, which only that routine's summary reads.
    pub returned: Vec<WriteLineage>,
    pub problems: Vec<Problem>,
}

impl Bound {
    fn unbound(statement: &Statement, context: &Context) -> Self {
        Self {
            outcome: Outcome::of_syntax(statement, context),
            schemas: Vec::new(),
            planned: None,
            excerpts: Vec::new(),
            context: None,
            cycle: None,
        }
    }

    /// A statement that is left out, because those before it have spent the analysis's budget.
    pub(super) fn skipped(statement: &Statement, context: &Context, budget: usize) -> Self {
        let mut bound = Self::unbound(statement, context);
        let detail = format!("it is skipped, since the statements before it make over {budget} columns and edges");
        bound.outcome.problems.push(Problem::new(DiagnosticCode::LimitExceeded, "a statement", detail, statement.at));
        bound
    }

    pub(super) fn new(statement: &Statement, unit: &ParsedUnit, context: &Context, depth: Depth) -> Self {
        // Plans are for the code's measures and for running it.
        let depth = if unit.unit.is_history() { Depth::Graph } else { depth };
        let mut bound = Self::unbound(statement, context);
        bound.outcome.creates_view = bound.outcome.is_view && unit.unit.model.is_none() && unit.file_model.is_none();
        // A tool runs its own query whenever a field of it is read.
        bound.outcome.creates_view |= unit.layer().is_some_and(|layer| layer.fields.is_none());
        let text = &unit.unit.text;
        let model = unit.unit.model.as_ref();
        let analysed = Problem::guard(statement.at, || {
            let mut bound = bind(statement, &context.tables, &context.callees, text, unit.naming.rules);
            if let Some(layer) = unit.layer() {
                layer.doubt_tables(&mut bound.plan);
                in_terms_of_fields(&mut bound.problems, statement);
            }
            (derive(&bound.plan, unit.has_later_run()), bound)
        });
        let (lineage, BoundStatement { mut plan, mut schemas, problems }) = match analysed {
            Ok(analysed) => analysed,
            Err(problem) => {
                bound.outcome.problems.push(*problem);
                return bound;
            }
        };

        // What only loads rows is data, and not code to show.
        let is_code = bound.outcome.builds || !lineage.inputs.is_empty();
        if is_code && depth >= Depth::Excerpts {
            bound.excerpts = unit.excerpts(statement, &plan);
        }
        if model.is_some_and(|model| model.is_open) {
            schemas.iter_mut().for_each(|(_, schema)| schema.open());
        }
        for (id, schema) in &mut schemas {
            if context.tables.iter().any(|table| table.id == *id && unit.declares_columns_of(&table.node)) {
                schema.close_with(&unit.unit.columns, unit.naming.rules);
            }
        }
        bound.outcome.lineage = lineage;
        bound.outcome.add_control(statement, context);
        // A file's bare query only stands for a table, and can have one name twice when it is run as it is.
        let is_repeat = |problem: &Problem| problem.diagnostic.code == Some(DiagnosticCode::RepeatedName);
        bound.outcome.problems.extend(problems.into_iter().filter(|it| unit.file_model.is_none() || !is_repeat(it)));
        if unit.unit.is_history() {
            bound.outcome.take_as_logged();
        }
        bound.schemas = schemas.into_iter().map(|(id, schema)| (id, Arc::new(schema))).collect();
        if depth > Depth::Graph {
            plan.columns.shrink_to_fit();
            let query = match depth {
                Depth::Queries => OwnQuery::of(statement, &plan, text, &context.tables, &unit.settings),
                _ => Err("its text was not kept"),
            };
            let before = context.tables.iter().filter_map(|table| Some((table.id, table.schema.clone()?)));
            bound.planned = Some(Arc::new(Planned {
                plan,
                dialect: unit.settings.dialect,
                hazard: statement.hazard,
                schemas: bound.schemas.iter().cloned().chain(before).collect(),
                builds: bound.outcome.builds,
                query,
                semantics: statement.kind.semantics().map(|given| PlannedSemantics::new(given, &context.tables)),
            }));
        }
        bound
    }

    pub(super) fn schema(&self, table: TableId) -> Option<Arc<Schema>> {
        self.schemas.iter().find(|(id, _)| *id == table).map(|(_, schema)| schema.clone())
    }
}

impl Outcome {
    /// What is known before the statement is bound.
    fn of_syntax(statement: &Statement, context: &Context) -> Self {
        let table = |name: &TableName| context.tables[name.slot].id;
        let mut outcome = Self {
            at: statement.at,
            flow: statement.flow,
            task: statement.task.clone(),
            defined_later: context.defined_later.clone(),
            problems: statement.problems.clone(),
            routine: context.routine.clone(),
            trigger_table: statement.trigger.as_ref().map(|trigger| table(&trigger.table)),
            ..Self::default()
        };
        for (slot, callees) in &context.callees {
            let at = statement.calls[*slot as usize].path.at;
            outcome.calls.extend(callees.iter().map(|callee| (callee.summary.name.clone(), at)));
        }
        for (node, cause) in &context.failed_lookups {
            let problem = Problem::new(DiagnosticCode::CatalogUnavailable, "a table", cause, statement.at);
            outcome.problems.push(problem.about(node));
        }
        for node in &context.doubtful_tables {
            let detail = "the log has it as a temporary table, and does not show this session making it";
            outcome
                .problems
                .push(Problem::new(DiagnosticCode::UnknownSession, "a query", detail, statement.at).about(node));
        }
        outcome.problems.extend(context.similar_names.iter().map(|similar| similar.problem(statement)));
        outcome.shared_rows = SharedRows::declared_by(statement, &context.tables);
        match &statement.kind {
            StatementKind::Dependent(dependent) => outcome.dependent = Some(dependent.name.clone()),
            StatementKind::Alter(table, changes)
                if changes.iter().any(|change| matches!(change, Change::Add(Element::Uses { .. }))) =>
            {
                outcome.dependent = Some(context.tables[table.slot].node.clone());
            }
            StatementKind::Create(create) => {
                outcome.builds = create.query.is_some();
                outcome.moves_rows = outcome.builds;
                outcome.is_view = create.is_view;
            }
            StatementKind::Drop(names) | StatementKind::Truncate(names) => {
                outcome.cleared = names.iter().map(table).collect()
            }
            StatementKind::Rename(pairs) => {
                outcome.renames = true;
                outcome.cleared = pairs.iter().map(|(old, _)| table(old)).collect();
                outcome.cleared.retain(|old| !pairs.iter().any(|(_, new)| table(new) == *old));
            }
            StatementKind::Query(query) => {
                outcome.moves_rows = true;
                outcome.events = query.events();
                if let Some(Destination::Variables(targets)) = statement.kind.destination() {
                    outcome.variable = targets.first().map(|target| target.name.clone());
                }
            }
            StatementKind::Alter(..) | StatementKind::Use(_) | StatementKind::Unreadable => {}
        }
        outcome
    }

    /// Adds what the blocks and the routine around the statement say of its lineage.
    fn add_control(&mut self, statement: &Statement, context: &Context) {
        let Some(control) = &statement.control else { return };
        let lineage = &mut self.lineage;
        // `pkg.total%TYPE` looks just like a table's column, and a composite type like a table.
        let is_known = context.tables.first().is_some_and(|table| table.schema.is_some());
        if control.only_names && !is_known && statement.trigger.is_none() {
            *lineage = StatementLineage::default();
        }
        let moves_rows = matches!(statement.kind, StatementKind::Query(_)) || (self.builds && !self.is_view);
        if moves_rows {
            lineage.add_guards(control, self.routine.as_ref().and_then(|routine| routine.entry));
        }
        if let Some(routine) = &self.routine {
            let is_result = |write: &mut WriteLineage| matches!(&write.target, Dataset::Variable(it) if routine.results.contains(it));
            self.returned = lineage.writes.extract_if(.., is_result).collect();
        }
    }

    /// A model's first build and its later runs are one job, and make one version of its table.
    fn absorb_later_run(&mut self, later: &mut Self) {
        let ([write], [later_write]) = (&mut self.lineage.writes[..], &mut later.lineage.writes[..]) else { return };
        write.columns.append(&mut later_write.columns);
        write.places.columns.append(&mut later_write.places.columns);
        write.edges.append(&mut later_write.edges);
        write.row_edges.append(&mut later_write.row_edges);
        let mut later_lineage = std::mem::take(&mut later.lineage);
        let formulas = later_lineage.formulas.iter_mut().flat_map(|formula| &mut formula.parts);
        for part in formulas.chain(later_lineage.clauses.iter_mut().flat_map(|(clause, _)| &mut clause.parts)) {
            if let Part::Step { step } = part {
                *step += self.lineage.formulas.len() as u32;
            }
        }
        later_lineage.formulas.retain(|formula| formula.table.is_none() || !self.lineage.formulas.contains(formula));
        later_lineage.clauses.retain(|(clause, _)| self.lineage.clauses.iter().all(|(first, _)| first != clause));
        if let (Some(first), Some(later)) = (&mut self.lineage.digests, later_lineage.digests) {
            first.rows = first.rows.with_digest(later.rows);
            first.columns.extend(later.columns);
        }
        self.lineage.expands |= later_lineage.expands;
        self.lineage.formulas.extend(later_lineage.formulas);
        self.lineage.clauses.extend(later_lineage.clauses);
        self.lineage.inputs.extend(later_lineage.inputs);
        self.lineage.reads.extend(later_lineage.reads);
        self.lineage.mentions.extend(later_lineage.mentions);
        let values = write.edges.iter().map(|(reading, edge)| (&reading.dataset, &edge.source_column));
        let rows = write
            .row_edges
            .iter()
            .filter(|(_, edge)| edge.names_its_column())
            .map(|(reading, edge)| (&reading.dataset, &edge.source_column));
        let on_edges: FxHashSet<_> = values.chain(rows).collect();
        self.lineage.mentions.retain(|(dataset, column)| !on_edges.contains(&(dataset, column)));
        self.problems.append(&mut later.problems);
    }
}

impl ParsedUnit {
    pub(super) fn outcomes(&self) -> impl DoubleEndedIterator<Item = (usize, &Outcome)> {
        let numbered = self.statements.iter().enumerate();
        numbered.filter_map(|(position, statement)| Some((position, &statement.bound.as_ref()?.outcome)))
    }

    /// The positions of the statements of a model's first build and of its later runs, if it has both.
    pub(super) fn two_runs(&self) -> Option<(usize, usize)> {
        if self.unit.model.is_none() && !self.has_later_run() {
            return None;
        }
        let mut queries = self.outcomes().filter(|(_, outcome)| outcome.builds);
        let (first_position, first) = queries.next()?;
        let (later_position, later) = queries.next_back()?;
        match (&first.lineage.writes[..], &later.lineage.writes[..]) {
            ([write], [later_write]) if write.target == later_write.target => Some((first_position, later_position)),
            _ => None,
        }
    }
}

/// What one unit gives the graph.
pub(super) struct UnitOutcomes {
    /// In the order of its statements.
    pub statements: Vec<Outcome>,
    /// The position of the statement that builds its model.
    pub model_statement: Option<usize>,
}

impl UnitOutcomes {
    pub(super) fn copy(unit: &ParsedUnit) -> Self {
        let statements = unit.outcomes().map(|(_, outcome)| outcome.clone()).collect();
        Self::new(statements, unit.model_statement(), unit.two_runs())
    }

    /// Leaves the unit's statements unbound.
    pub(super) fn take(unit: &mut ParsedUnit) -> Self {
        let model_statement = unit.model_statement();
        let two_runs = unit.two_runs();
        let mut statements = Vec::with_capacity(unit.statements.len());
        for statement in &mut unit.statements {
            statement.outline = Outline::default();
            statements.extend(statement.bound.take().map(|bound| bound.outcome));
        }
        Self::new(statements, model_statement, two_runs)
    }

    fn new(mut statements: Vec<Outcome>, model_statement: Option<usize>, two_runs: Option<(usize, usize)>) -> Self {
        if let Some((first, later)) = two_runs
            && let Ok([first, later]) = statements.get_disjoint_mut([first, later])
        {
            first.absorb_later_run(later);
        }
        Self { statements, model_statement }
    }
}
