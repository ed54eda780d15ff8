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

use std::cell::{OnceCell, RefCell};

use colline_graph::{ColumnRef, Guarantees, Lineage, Text};
use rustc_hash::FxHashMap;

use self::origins::Slot;
pub use self::repeats::RepeatedSum;
use self::tables::Unanalysed;
use self::value::{Level, Value};
use crate::plan::{Plan, RelationId};
use crate::translate::Expression;
use crate::{Plans, limits::with_stack};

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
}

/// It remembers what it works out, so that many measures cost little more than one.
pub struct Composer<'a> {
    lineage: &'a Lineage,
    plans: &'a Plans,
    guarantees: &'a Guarantees<'a>,
    unanalysed: Unanalysed<'a>,
    statements: Vec<OnceCell<StatementFacts>>,
    /// By table and column, or with no column a table's rows. `None` marks one that is being worked out.
    stored: Memo<(Text, Option<Text>), Option<Value>>,
    computed: Memo<(usize, Slot), Value>,
    unique: Memo<(usize, RelationId, Vec<Slot>), bool>,
    kept: Memo<(usize, RelationId, usize), bool>,
}

type Memo<K, V> = RefCell<FxHashMap<K, V>>;

struct StatementFacts {
    /// For each relation, the one that reads it and its place among that one's inputs. A CTE's body has none.
    parents: Vec<Option<(RelationId, usize)>>,
    /// What makes every column of the statement unsafe: a rule and a reason.
    hazard: Option<(&'static str, Text)>,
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
    pub fn new(lineage: &'a Lineage, plans: &'a Plans, guarantees: &'a Guarantees<'a>) -> Self {
        Self {
            lineage,
            plans,
            guarantees,
            unanalysed: Unanalysed::new(lineage),
            statements: plans.statements.iter().map(|_| OnceCell::new()).collect(),
            stored: RefCell::default(),
            computed: RefCell::default(),
            unique: RefCell::default(),
            kept: RefCell::default(),
        }
    }

    pub fn compose(&self, column: &ColumnRef) -> Composed {
        let value = with_stack(|| self.stored_value(&column.table, Some(&column.column)));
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
}

impl Fault {
    fn new(rule: &'static str, table: &Text, reason: impl Into<Text>) -> Self {
        Self { rule, table: table.clone(), reason: reason.into() }
    }
}
