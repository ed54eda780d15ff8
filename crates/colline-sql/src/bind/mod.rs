//! Resolves a statement's names to columns of a plan. It never fails: what it cannot resolve is a problem.

mod constructors;
mod create;
mod dependent;
mod expr;
mod fields;
mod from;
mod insert;
mod join;
mod methods;
mod misplaced;
mod output_name;
mod pipe;
mod query;
mod recording;
mod reshape;
mod resolve;
mod results;
mod routine;
mod row;
mod scope;
mod select;
mod set_operation;
mod star;
mod table_argument;
mod table_function;
mod tail;
mod through_view;
mod update;
mod validity;
mod variables;

use std::rc::Rc;

use colline_graph::{DiagnosticCode, Text};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use self::query::BoundCte;
pub(crate) use self::recording::{Item, KeySide, RecordedRow, Recording};
use self::routine::CallWrite;
use self::row::{Row, Slot};
use self::scope::{From, Scope};

use self::tail::Tail;
use crate::name::{Name, dotted};
use crate::plan::{ColumnId, Dataset, Definition, Expr, Mode, Naming, Operator, Plan, RelationId, Write};
use crate::problem::Problem;
use crate::rules::Rules;
use crate::schema::{ResolvedTable, Schema, TableId};
use crate::span::Span;
use crate::summary::Callee;
use crate::syntax::{
    self, Body, CallMention, Condition, Control, Path, Statement, StatementKind, TableName, TriggerRows,
};

pub(crate) struct BoundStatement {
    pub plan: Plan,
    /// The tables that it creates or changes, as they are afterwards.
    pub schemas: Vec<(TableId, Schema)>,
    pub problems: Vec<Problem>,
}

/// `tables` has the statement's mentions, resolved, and `script` is the text that its offsets point into.
/// `callees` has the routines of those of its calls that a script defines, by slot.
pub(crate) fn bind(
    statement: &Statement,
    tables: &[ResolvedTable],
    callees: &[(u32, Vec<Callee>)],
    script: &str,
    rules: &'static Rules,
) -> BoundStatement {
    bind_with(statement, tables, callees, script, rules, None).0
}

/// As [`bind`], for an editor. No lineage may be derived from the plan.
pub(crate) fn bind_recording(
    statement: &Statement,
    tables: &[ResolvedTable],
    callees: &[(u32, Vec<Callee>)],
    script: &str,
    rules: &'static Rules,
) -> (BoundStatement, Box<Recording>) {
    let (bound, recording) = bind_with(statement, tables, callees, script, rules, Some(Box::default()));
    (bound, recording.unwrap_or_default())
}

fn bind_with(
    statement: &Statement,
    tables: &[ResolvedTable],
    callees: &[(u32, Vec<Callee>)],
    script: &str,
    rules: &'static Rules,
    recording: Option<Box<Recording>>,
) -> (BoundStatement, Option<Box<Recording>>) {
    let mut binder = Binder {
        rules,
        script,
        tables,
        calls: &statement.calls,
        callees,
        control: statement.control.as_deref(),
        report: statement.report.as_ref(),
        trigger: statement.trigger.as_deref(),
        statement_span: Span::new(statement.at, statement.end),
        place: Span::new(statement.at, statement.end),
        plan: Plan {
            columns: Vec::with_capacity(128),
            operators_named_by_token: rules.operators_named_by_token,
            ..Plan::default()
        },
        schemas: Vec::new(),
        problems: Vec::new(),

        call_writes: Vec::new(),
        dropped_rows: None,
        tails: Vec::new(),
        ctes: Vec::new(),
        with_values: Vec::new(),
        lambda_parameters: Vec::new(),
        repeated_column: None,
        proposed_row: None,
        structs: fields::Structs::default(),
        local_values: Vec::new(),
        hidden: FxHashSet::default(),
        automatic: FxHashSet::default(),
        creating_write: None,
        stored_target: None,
        made_guess: false,
        is_surely_ambiguous: false,
        candidates: 0,
        clause: "SELECT",
        recording,
    };
    let trigger_rows = binder.trigger_rows();
    binder.statement(statement, &Scope::new(&trigger_rows, None));
    binder.write_watchers();
    binder.add_call_writes();
    binder.describe_results();
    (BoundStatement { plan: binder.plan, schemas: binder.schemas, problems: binder.problems }, binder.recording)
}

struct Binder<'a> {
    rules: &'static Rules,
    script: &'a str,
    tables: &'a [ResolvedTable],
    calls: &'a [CallMention],
    callees: &'a [(u32, Vec<Callee>)],
    control: Option<&'a Control>,
    /// The id of the node of a bare query's rows, if they have one of their own.
    report: Option<&'a Text>,
    trigger: Option<&'a TriggerRows<TableName>>,
    statement_span: Span,
    /// The innermost name, select item or clause that is being bound. What the SQL only implies is placed there.
    place: Span,
    plan: Plan,
    schemas: Vec<(TableId, Schema)>,
    problems: Vec<Problem>,

    call_writes: Vec<CallWrite>,
    /// The rows of a query that are only looked at, as PERFORM's are.
    dropped_rows: Option<RelationId>,
    tails: Vec<Tail>,
    /// The CTEs in scope, innermost last.
    ctes: Vec<BoundCte>,
    /// ClickHouse's `WITH a + b AS total`, which is bound wherever it is used.
    with_values: Vec<Rc<(Name, syntax::Expr)>>,
    lambda_parameters: Vec<Name>,
    /// The column that `COLUMNS(…)` stands for just now.
    repeated_column: Option<ColumnId>,
    /// The row that MySQL's `VALUES(x)` reads.
    proposed_row: Option<Rc<Row>>,
    structs: fields::Structs,
    /// The names of BigQuery's `WITH(name AS value, …)` that are in scope, innermost last.
    local_values: Vec<(Name, ColumnId)>,
    /// The stored columns that a star leaves out.
    hidden: FxHashSet<ColumnId>,
    /// The stored columns that the engine fills. A copy of a `serial` is a plain integer.
    automatic: FxHashSet<ColumnId>,
    /// The position of the write that makes a table of a query.
    creating_write: Option<usize>,
    /// The slot of a name that is written to, and so means a table even where a CTE has it.
    stored_target: Option<usize>,
    /// Set when a look-up has had to choose among several columns, until its reference reports that.
    made_guess: bool,
    /// That guess is among tables which are all known to have the name.
    is_surely_ambiguous: bool,
    /// How many tails its ambiguous names could be in, in all.
    candidates: usize,
    /// The subject of problems.
    clause: &'static str,
    recording: Option<Box<Recording>>,
}

/// A query's rows.
#[derive(Clone)]
struct Bound {
    relation: RelationId,
    row: Row,
}

/// A column of a write's target, and the value that it is given.
#[derive(Clone)]
struct Filled {
    name: Name,
    column: ColumnId,
    span: Span,
}

impl<'a> Binder<'a> {
    fn statement(&mut self, statement: &Statement, scope: &Scope) {
        match &statement.kind {
            StatementKind::Query(query) => {
                let bound = self.query(query, scope);
                if !matches!(query.body, Body::Writes(_)) {
                    self.write_result(&bound);
                }
                self.write_through_views();
            }
            StatementKind::Create(create) => self.create(create, scope),
            StatementKind::Alter(table, changes) => self.alter(table, changes),
            StatementKind::Rename(pairs) => self.rename(pairs),
            StatementKind::Dependent(dependent) => self.dependent(dependent, scope),
            StatementKind::Drop(_) | StatementKind::Truncate(_) | StatementKind::Use(_) | StatementKind::Unreadable => {
            }
        }
    }

    /// A bare query's rows go to whoever runs it, and to the caller of its routine.
    fn write_result(&mut self, rows: &Bound) {
        if !self.control.is_some_and(|control| control.only_returns) {
            let columns = self.by_own_names(&rows.row);
            let id = self.report.cloned().unwrap_or(colline_graph::marker::RESULT.into());
            self.write(Dataset::Result(id), rows.relation, columns, Mode::Amend);
        }
        if let Some(result) = self.control.and_then(|control| control.returns.as_ref()) {
            let columns = self.held_columns(&rows.row, self.field_names(result), true);
            self.write_variable(result, rows.relation, columns);
        }
    }

    /// Gives the statement's rows to each variable that only asks whether there were any.
    fn write_watchers(&mut self) {
        let Some(rows) = self.plan.writes.last().map(|write| write.rows).or(self.dropped_rows) else { return };
        for watcher in self.control.into_iter().flat_map(|control| &control.watchers) {
            self.write(Dataset::Variable(*watcher), rows, Vec::new(), Mode::Amend);
        }
    }

    /// `NEW` and `OLD`, which a trigger's statements see from outside.
    fn trigger_rows(&mut self) -> From {
        let mut rows = self.no_tables();
        if let Some(trigger) = self.trigger {
            rows.sources =
                trigger.rows.clone().map(|name| self.scan_table(&trigger.table, true, false).renamed(name)).into();
        }
        rows
    }

    fn table(&self, name: &TableName) -> &'a ResolvedTable {
        &self.tables[name.slot]
    }

    fn dataset(&self, name: &TableName) -> Dataset {
        let table = self.table(name);
        Dataset::Table(table.id, table.node.clone())
    }

    /// Adds a write. A column that is written twice takes both values, and the first one's span.
    fn write(&mut self, target: Dataset, rows: RelationId, filled: Vec<Filled>, mode: Mode) {
        let mut by_name: IndexMap<Text, SmallVec<[ColumnId; 1]>, _> =
            IndexMap::with_capacity_and_hasher(filled.len(), FxBuildHasher);
        let mut spans = Vec::with_capacity(filled.len());
        for Filled { name, column, span } in filled {
            let values = by_name.entry(name.text).or_default();
            if values.is_empty() {
                spans.push(span);
            }
            values.push(column);
        }
        let mut columns = Vec::with_capacity(by_name.len());
        for (name, values) in by_name {
            let column =
                if let [only] = values[..] { only } else { self.merged(Name::exact(&name), values.into_vec()) };
            columns.push((name, column));
        }
        self.plan.writes.push(Write { target, rows, columns, spans, mode });
    }

    fn merged(&mut self, name: Name, columns: Vec<ColumnId>) -> ColumnId {
        if let [only] = columns[..] { only } else { self.plan.add_column(name, Definition::Merged(columns)) }
    }

    /// The column that an expression gives. A bare column is itself.
    fn computed(&mut self, name: Name, expr: Expr) -> ColumnId {
        match expr.as_column() {
            Some(column) if self.row_read_by(&expr).is_none() => column,
            _ => self.plan.add_column(name, Definition::Computed { expr, aggregate: None }),
        }
    }

    fn filtered(
        &mut self,
        input: RelationId,
        condition: &Condition,
        scope: &Scope,
        clause: &'static str,
    ) -> RelationId {
        let bound =
            self.in_clause(clause, |binder| binder.at(condition.span, |binder| binder.expr(&condition.expr, scope)));
        match clause {
            "WHERE" => self.check_row_clause(std::slice::from_ref(&bound), clause, condition.span, scope),
            "HAVING" => self.check_no_window(std::slice::from_ref(&bound), clause, condition.span),
            _ => {}
        }
        self.plan.add_clause(Operator::Filter(bound), [input], condition.span)
    }

    /// Runs `bind` with `place` as the innermost thing that is being bound.
    fn at<T>(&mut self, place: Span, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place);
        let bound = bind(self);
        self.place = outer;
        bound
    }

    /// The column's value, read at the place that is being bound.
    fn read(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.place)
    }

    fn read_all(&mut self, slots: &[Slot]) -> Vec<Expr> {
        slots.iter().map(|slot| Expr::column(self.slot_column(slot), self.place)).collect()
    }

    /// Records that the SQL names a column at `span`.
    fn note_naming(&mut self, column: ColumnId, name: &Name, span: Span) {
        self.plan.namings.push(Naming { column, name: name.text.clone(), span });
    }

    fn in_clause<T>(&mut self, clause: &'static str, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.clause, clause);
        let bound = bind(self);
        self.clause = outer;
        bound
    }

    fn report(&mut self, code: DiagnosticCode, path: &Path, detail: impl Into<Text>) {
        let written = self
            .script
            .get(path.at as usize..path.at as usize + usize::from(path.length))
            .filter(|text| !text.is_empty());
        let reference = written.map_or_else(|| dotted(&path.parts), Text::from);
        self.report_at(code, reference, path.span(), detail);
    }

    /// Reports a fault in the text at `span`, which is about `reference` but need not spell it.
    fn report_at(&mut self, code: DiagnosticCode, reference: impl Into<Text>, span: Span, detail: impl Into<Text>) {
        self.problems.push(Problem::new(code, self.clause, detail, span).about(reference));
    }

    fn not_modelled(&mut self, subject: &str, detail: &str, span: Span) {
        self.problems.push(Problem::new(DiagnosticCode::UnsupportedSql, subject, detail, span));
    }
}
