//! Makes a statement of what the reader has gathered, with all that the blocks and routines around it say of it.

use colline_graph::DiagnosticCode;

use super::block::Block;
use super::reader::Reader;
use super::returns::Returned;
use super::script::Walker;
use crate::name::Name;
use crate::problem::{Offset, Problem};
use crate::syntax::{
    Body, Choice, Control, Destination, Flow, Insert, Statement, StatementKind, VariableId, WriteKind,
};

impl Walker {
    /// The block that the next statement is in.
    pub(super) fn current_block(&self) -> &Block {
        let routine = self.routines.last();
        let own_blocks = self.blocks.get(routine.map_or(0, |open| open.outer_blocks)..).unwrap_or_default();
        let quoted = self.quoted_base.as_ref().filter(|(routines, _)| *routines == self.routines.len());
        let innermost = self.governor.as_ref().or(own_blocks.last()).or(quoted.map(|(_, base)| base));
        innermost.or(routine.map(|open| &open.base)).unwrap_or(&self.script_block)
    }

    pub(super) fn flow(&self) -> Flow {
        let block = self.current_block();
        Flow {
            routine: self.routines.last().map_or(0, |routine| routine.number),
            conditional: block.conditional,
            in_loop: block.in_loop,
        }
    }

    pub(super) fn report(&mut self, problem: Problem) {
        self.statements.push(Statement { flow: self.flow(), ..Statement::unreadable(problem) });
    }

    /// Takes back the statements from this position on, and the routines that they define.
    pub(super) fn drop_statements_from(&mut self, first: usize) {
        self.statements.truncate(first);
        self.defined.retain(|routine| routine.first_statement < first || routine.number <= self.counter_before_step);
        self.dumped.clear();
    }

    /// Adds a statement, with the mentions and problems that the reader has gathered for it.
    pub(super) fn emit(&mut self, reader: &Reader, kind: Option<StatementKind>, at: Offset) {
        let kind = kind.map(|kind| self.with_destination(reader, kind));
        let trigger = self.routines.last().and_then(|open| open.trigger.as_ref());
        let trigger = trigger.map(|rows| Box::new(rows.with_table(reader.mention(rows.table.clone()))));
        self.note_variables(reader);
        let control = self.control(reader);
        let mut state = reader.state();
        let mut statement = Statement {
            kind: StatementKind::Unreadable,
            at,
            end: reader.end_offset(),
            mentions: std::mem::take(&mut state.mentions),
            calls: std::mem::take(&mut state.calls),
            flow: self.flow(),
            control,
            task: self.routines.last().and_then(|routine| routine.task.clone()),
            report: None,
            trigger,
            hazard: state.hazard.take(),
            problems: std::mem::take(&mut state.problems),
        };
        match kind {
            Some(kind) => statement.kind = kind,
            None if statement.problems.is_empty() => return,
            None => {}
        }
        match constant_insert(&statement) {
            Some(names) if self.dumped.contains(&names) => return,
            Some(names) => _ = self.dumped.insert(names),
            None => self.dumped.clear(),
        }
        self.statements.push(statement);
    }

    /// Gives a bare query the place that its rows go to: that of the dynamic SQL which it is in, or its routine's result.
    fn with_destination(&mut self, reader: &Reader, kind: StatementKind) -> StatementKind {
        if !kind.is_bare_query() || reader.state().control.returns.is_some() {
            return kind;
        }
        let Some(delivery) = self.delivery.clone().filter(|delivery| !delivery.is_returned) else {
            self.note_returning(reader, Returned::Rows);
            // The last query of a function in SQL is its result.
            let is_function = self.defined_routine().is_some_and(|routine| routine.is_function());
            if let Some(result) = &mut reader.state().control.returns {
                result.is_partial = !is_function || self.delivery.is_some();
            }
            return kind;
        };
        let StatementKind::Query(query) = kind else { return kind };
        let mut into = delivery.into;
        let mut state = reader.state();
        into.move_slots(state.mentions.len());
        state.mentions.extend(delivery.mentions);
        state.assigns_rows = true;
        Insert::new(into, *query).into_statement()
    }

    /// Brings what is known of the variables up to date with the statement in hand.
    fn note_variables(&mut self, reader: &Reader) {
        let mut state = reader.state();
        let pasted = std::mem::take(&mut state.pasted_parameters);
        if pasted != 0
            && let Some(routine) = self.defined_routine_mut()
        {
            routine.pasted_parameters |= pasted;
        }
        for (position, variable) in state.trusted.drain(..) {
            if let Some(call) = self.statements.get_mut(position) {
                call.control.get_or_insert_default().trusted.push(variable);
            }
        }
        if let Some(status) = state.status.take() {
            self.watch_latest_query(status);
        }
        let branches = self.current_block().branches;
        let mut variables = self.variables.borrow_mut();
        variables.constants.leave_branches(branches);
        for variable in state.passed.drain(..) {
            variables.constants.pass(variable, self.statements.len());
        }
        for (variable, constant) in std::mem::take(&mut state.assigned) {
            if let Some(place) = variables.constants.assign(variable, constant) {
                let detail = "its text may be another each time that it runs";
                state.problems.push(Problem::new(DiagnosticCode::DynamicSql, "dynamic SQL", detail, place));
            }
        }
    }

    /// Makes the rows of the routine's latest statement that names a table decide this variable.
    fn watch_latest_query(&mut self, status: VariableId) {
        /// Assignments and conditions can stand between the two.
        const MAX_DISTANCE: usize = 8;
        let routine = self.flow().routine;
        let own_mentions = usize::from(self.in_trigger());
        let mut latest =
            self.statements.iter_mut().rev().take(MAX_DISTANCE).take_while(|it| it.flow.routine == routine);
        if let Some(query) = latest.find(|statement| {
            statement.mentions.len() > own_mentions && matches!(statement.kind, StatementKind::Query(_))
        }) {
            query.control.get_or_insert_default().watchers.push(status);
        }
    }

    fn control(&self, reader: &Reader) -> Option<Box<Control>> {
        let mut state = reader.state();
        let mut control = std::mem::take(&mut state.control);
        control.choice = match (std::mem::take(&mut state.assigns_rows), std::mem::take(&mut state.assigns_output)) {
            (true, _) => Choice::Rows,
            (false, true) => Choice::Outputs,
            (false, false) => Choice::Values,
        };
        let block = self.current_block();
        control.guard = block.guard;
        control.early_exit = self.routines.last().map_or(self.early_exit_of_batch, |open| open.early_exit);
        let is_plain = control.guard.is_none() && control.early_exit.is_none() && control.watchers.is_empty();
        if self.routines.is_empty() && is_plain && !control.only_names {
            return None;
        }
        control.conditions.clone_from(&block.conditions);
        let variables = self.variables.borrow();
        control.qualifiers = variables.qualifiers().filter(|name| !variables.has(&name.text)).cloned().collect();
        control.package = variables.package().cloned();
        Some(Box::new(control))
    }
}

/// The table and columns of an INSERT of constants. A dump has a million of these, and those alike make one job.
fn constant_insert(statement: &Statement) -> Option<Vec<Name>> {
    let StatementKind::Query(query) = &statement.kind else { return None };
    let Body::Writes(writes) = &query.body else { return None };
    let [write] = &writes[..] else { return None };
    let WriteKind::Insert(insert) = &write.kind else { return None };
    let (Destination::Table(table, columns), Body::Values(rows)) = (&insert.into, &insert.source.body) else {
        return None;
    };
    let is_constant = !rows.iter().flatten().any(|value| value.any(&|part| matches!(part, crate::expr::Expr::Ref(_))));
    let is_plain = insert.upsert.as_ref().is_none_or(|upsert| upsert.assignments.is_empty())
        && write.returning.is_empty()
        && !insert.overwrite
        && statement.control.is_none();
    if !is_constant || !is_plain || !statement.problems.is_empty() || statement.mentions.len() != 1 {
        return None;
    }
    let mut names = table.path.parts.clone();
    names.push(Name::star());
    names.extend(columns.iter().flat_map(|column| column.parts.clone()));
    // With no list of columns, the row's width says which ones it fills.
    if columns.is_empty() {
        names.push(Name::loose(rows.first().map_or(0, Vec::len).to_string().as_str()));
    }
    // A call of a routine can read tables, so it is no constant.
    let called = statement.calls.iter().filter(|call| !call.is_built_in);
    names.extend(called.flat_map(|call| [Name::star(), call.path.last().clone()]));
    Some(names)
}
