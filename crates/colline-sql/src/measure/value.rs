//! What is known of a value at one point on its way up from its sources.

use std::rc::Rc;

use colline_graph::{ColumnRef, Text};
use smallvec::SmallVec;

use super::Fault;
use crate::translate::Expression;

/// A value lists at most this many joins, and only a measure of several tables needs any.
const MAX_JOINS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Value {
    pub expression: Option<Expression>,
    pub level: Level,
    pub uses: SmallVec<[Use; 2]>,
    /// An aggregate's value for a group that has no rows.
    pub of_no_rows: Empty,
    /// An outer join has made this aggregate NULL for such a group, though `of_no_rows` is something else.
    pub misses_groups: bool,
    pub joins: Rc<[(ColumnRef, ColumnRef)]>,
    /// The first that was met.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Constant,
    Row,
    Aggregate,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Empty {
    Null,
    Zero,
    #[default]
    Other,
}

/// One reading of a source table.
#[derive(Clone, PartialEq)]
pub(super) struct Use {
    pub table: Text,
    /// A digest of the joins that it came through. Two uses with the same are of the same row.
    pub route: u64,
    /// An outer join has added rows in which it is NULL.
    pub is_padded: bool,
}

impl Value {
    pub(super) fn of_source(table: &Text, expression: Expression) -> Self {
        let uses = [Use { table: table.clone(), route: 0, is_padded: false }].into_iter().collect();
        Self { expression: Some(expression), level: Level::Row, uses, ..Self::default() }
    }

    pub(super) fn with_fault(mut self, fault: impl FnOnce() -> Fault) -> Self {
        self.fault.get_or_insert_with(fault);
        self
    }

    /// Takes on what an operand reads, and its fault.
    pub(super) fn absorb(&mut self, operand: &Self) {
        self.fault = self.fault.take().or_else(|| operand.fault.clone());
        self.level = self.level.max(operand.level);
        for added in &operand.uses {
            let is_faulty = self.fault.is_some();
            // The routes of an unsafe value do not matter, and could double at each table.
            let is_same = |own: &&mut Use| own.table == added.table && (own.route == added.route || is_faulty);
            match self.uses.iter_mut().find(is_same) {
                Some(own) => own.is_padded |= added.is_padded,
                None => self.uses.push(added.clone()),
            }
        }
        if self.joins.is_empty() {
            self.joins = operand.joins.clone();
        } else {
            operand.joins.iter().for_each(|join| self.add_join(join.clone()));
        }
    }

    pub(super) fn add_join(&mut self, join: (ColumnRef, ColumnRef)) {
        if self.joins.len() < MAX_JOINS && !self.joins.contains(&join) {
            self.joins = self.joins.iter().cloned().chain([join]).collect();
        }
    }

    /// A table of which it reads two different rows.
    pub(super) fn table_read_twice(&self) -> Option<&Text> {
        let repeats = |(at, own): &(usize, &Use)| self.uses[..*at].iter().any(|other| other.table == own.table);
        self.uses.iter().enumerate().find(repeats).map(|(_, own)| &own.table)
    }
}
