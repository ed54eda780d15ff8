//! A column's formula over source columns, and whether that formula alone gives the column's value.
//!
//! It does if each source row reaches the column's aggregate exactly once, and each group then reaches the column.
//! `compose` follows the value down, and `rows` judges each operator on the way back up. What is unknown is unsafe.

mod compose;
mod equalities;
mod keys;
mod nulls;
mod origins;
mod repeats;
mod rows;
mod tables;
mod value;

use std::cell::{Cell, OnceCell, RefCell};

use colline_graph::{ColumnRef, Guarantees, Lineage, Text};
use rustc_hash::FxHashMap;

use self::keys::WholeCopy;
use self::origins::Slot;
pub use self::repeats::RepeatedSum;
use self::tables::Unanalysed;
use self::value::{Level, Value};
use crate::plan::{Plan, RelationId};
use crate::span::Span;
use crate::translate::Expression;
use crate::{Plans, limits::with_stack};

/// The tables that a formula is written over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Over {
    /// Those that no SQL builds.
    #[default]
    Sources,
    /// The stored tables that its aggregates read, however those are built.
    Models,
}

/// A column in terms of source columns.
#[derive(Clone)]
pub struct Composed {
    /// There is none if it would be too long to use.
    pub expression: Option<Expression>,
    pub is_aggregate: bool,
    /// The source tables whose rows it reads, sorted.
    pub tables: Vec<Text>,
    /// The joins on its way, where they equate source columns. The second of each pair is unique.
    pub joins: Vec<(ColumnRef, ColumnRef)>,
    pub fault: Option<Fault>,
}

/// Why a formula may not give its column's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// As `docs/measures.md` numbers them.
    pub rule: &'static str,
    /// The table whose SQL is at issue.
    pub table: Text,
    /// A clause that goes after the table's name.
    pub reason: Text,
    /// The file and the line of the clause or the expression at fault. A fault of the whole table has none.
    pub place: Option<(Option<Text>, u32)>,
}

/// It remembers what it works out, so that many measures cost little more than one.
pub struct Composer<'a> {
    lineage: &'a Lineage,
    plans: &'a Plans,
    guarantees: &'a Guarantees<'a>,
    over: Over,
    /// Whether the value in hand is an aggregate's argument. Only [`Over::Models`] needs to know, and sets it.
    is_in_aggregate: Cell<bool>,
    unanalysed: Unanalysed<'a>,
    statements: Vec<OnceCell<StatementFacts>>,
    /// By table and column, or with no column a table's rows. `None` marks one that is being worked out.
    stored: Memo<(Text, Option<Text>, bool), Option<Value>>,
    computed: Memo<(usize, Slot, bool), Value>,
    /// By the column that they copy.
    promising_copies: OnceCell<FxHashMap<ColumnRef, Vec<WholeCopy>>>,
    unique: Memo<(usize, RelationId, Vec<Slot>), bool>,
    kept: Memo<(usize, RelationId, usize), bool>,
}

type Memo<K, V> = RefCell<FxHashMap<K, V>>;

struct StatementFacts {
    /// For each relation, the one that reads it and its place among that one's inputs. A CTE's body has none.
    parents: Vec<Option<(RelationId, usize)>>,
    /// What makes every column of the statement unsafe: a rule, a reason and the clause.
    hazard: Option<(&'static str, Text, Option<Span>)>,
    /// The joins and the grouping that only stand for what a semantic layer does for each query.
    of_layer: Vec<RelationId>,
}

/// A statement, as the maker of one table.
#[derive(Clone, Copy)]
struct Build<'a> {
    statement: usize,
    plan: &'a Plan,
    write: &'a crate::plan::Write,
    table: &'a Text,
}

impl<'a> Composer<'a> {
    pub fn new(lineage: &'a Lineage, plans: &'a Plans, guarantees: &'a Guarantees<'a>, over: Over) -> Self {
        Self {
            lineage,
            plans,
            guarantees,
            over,
            is_in_aggregate: Cell::new(false),
            promising_copies: OnceCell::new(),
            unanalysed: Unanalysed::new(lineage),
            statements: plans.statements.iter().map(|_| OnceCell::new()).collect(),
            stored: RefCell::default(),
            computed: RefCell::default(),
            unique: RefCell::default(),
            kept: RefCell::default(),
        }
    }

    pub fn compose(&self, column: &ColumnRef) -> Composed {
        let value = with_stack(|| self.read_value(&column.table, Some(&column.column)));
        let mut tables: Vec<Text> = value.uses.iter().map(|own| own.table.clone()).collect();
        tables.sort();
        tables.dedup();
        let reads_nothing = || Fault::new("M2", &column.table, "computes it from no source column");
        Composed {
            fault: value.fault.or_else(|| tables.is_empty().then(reads_nothing)),
            expression: value.expression,
            is_aggregate: value.level == Level::Aggregate,
            tables,
            joins: value.joins.to_vec(),
        }
    }

    /// The value, with this place for a fault of the build's own that has none yet.
    fn placed(&self, mut value: Value, build: Build, span: impl FnOnce() -> Option<Span>) -> Value {
        if let Some(fault) = &mut value.fault
            && fault.place.is_none()
            && fault.table == *build.table
        {
            fault.place = span().map(|span| self.plans.place(build.statement, span.start));
        }
        value
    }
}

impl Fault {
    fn new(rule: &'static str, table: &Text, reason: impl Into<Text>) -> Self {
        Self { rule, table: table.clone(), reason: reason.into(), place: None }
    }
}
