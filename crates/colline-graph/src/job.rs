use serde::{Deserialize, Serialize};

use crate::{Clause, Digests, Formula, Text};

/// A statement, model or task, with the tables that it reads and writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Job {
    /// Its output's or model's name, with `#2`, `#3`… after the first job of that name.
    pub name: Text,
    /// Its OpenLineage namespace, if events report it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Text>,
    /// The ids of the nodes that it reads.
    #[serde(default)]
    pub inputs: Vec<Text>,
    /// The ids of the nodes that it writes.
    #[serde(default)]
    pub outputs: Vec<Text>,
    /// The relative path of its source file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line that it starts on, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// How many logged queries it stands for. A job of the code has 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub executions: u64,
    /// When the last of those started, in UTC, as in `2031-01-31T23:59:00Z`. Its `file` and `line` are that query's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_executed: Option<Text>,
    /// Who ran those, if their names were kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<Text>,
    /// Stored columns that it names but that are on none of its edges. A logged job lists all that it names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<ColumnRef>,
    /// It adds to or changes a table that is already there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amends: bool,
    /// It defines a view, so whatever reads its output runs it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub view: bool,
    /// It is a statement of a dbt hook.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hook: bool,
    /// It makes several rows of one value, as UNNEST does, so values can decide its rows with no row edge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expands: bool,
    /// How it changes a table that is already there, such as `INSERT OVERWRITE` or the arms of a MERGE.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Text>,
    /// Fingerprints of how its tables, clauses and values are put together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digests: Option<Digests>,
    /// The procedure, function or trigger that it is a statement of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine: Option<Text>,
    /// The routines that it calls, and the triggers that it fires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<RoutineCall>,
    /// Which version of each table it reads, and where it first names the table and each of its columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<TableUse>,
    /// Which version of each table it writes, and where it computes each column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<TableUse>,
    /// How it computes each column that is no plain copy, and the steps that those need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formulas: Vec<Formula>,
    /// What decides its rows, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<Clause>,
}

impl Job {
    /// A job that reads and writes nothing yet.
    pub fn new(name: impl Into<Text>) -> Self {
        Self {
            name: name.into(),
            namespace: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            file: None,
            line: None,
            executions: 0,
            last_executed: None,
            users: Vec::new(),
            mentions: Vec::new(),
            amends: false,
            view: false,
            hook: false,
            expands: false,
            action: None,
            digests: None,
            routine: None,
            calls: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            formulas: Vec::new(),
            clauses: Vec::new(),
        }
    }

    /// Where it first names a column of a table that it reads. Failing that, or with no column, where it names the table.
    pub fn place_of_read(&self, table: &str, column: Option<&str>) -> Option<Position> {
        let of_table = || self.reads.iter().filter(|used| used.table == table);
        let of_column = column.and_then(|column| of_table().find_map(|used| used.place_of(column)));
        of_column.or_else(|| of_table().find_map(|used| used.at))
    }

    /// Where it computes a column of a table that it writes. That of a column which a star gives is the star's.
    pub fn place_of_write(&self, table: &str, column: &str) -> Option<Position> {
        let place_of =
            |name| self.writes.iter().filter(|used| used.table == table).find_map(|used| used.place_of(name));
        place_of(column).or_else(|| place_of(crate::marker::STAR))
    }

    /// Its inputs, and the other tables that it looks at, such as the target of an UPDATE.
    pub(crate) fn tables_read(&self) -> impl Iterator<Item = &Text> {
        let is_new = |(position, used): &(usize, &TableUse)| {
            self.inputs.binary_search(&used.table).is_err()
                && self.reads[..*position].iter().all(|earlier| earlier.table != used.table)
        };
        self.inputs.iter().chain(self.reads.iter().enumerate().filter(is_new).map(|(_, used)| &used.table))
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A job's call of a routine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RoutineCall {
    /// The `routine` of the jobs that it runs.
    pub routine: Text,
    /// Where the job's file first makes the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
}

impl RoutineCall {
    /// A call of the routine that has this name.
    pub fn new(routine: impl Into<Text>, at: Option<Position>) -> Self {
        Self { routine: routine.into(), at }
    }
}

/// How a job reads or writes one table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TableUse {
    /// The node's id.
    pub table: Text,
    /// The version that is read or written, where the table has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// Where the job's file names the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
    /// The columns that are read or written, each with its place in the job's file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<(Text, Position)>,
}

impl TableUse {
    /// A use of every version of a table, with no place.
    pub fn new(table: impl Into<Text>) -> Self {
        Self { table: table.into(), version: None, at: None, columns: Vec::new() }
    }

    fn place_of(&self, column: &str) -> Option<Position> {
        self.columns.iter().find(|(name, _)| *name == column).map(|(_, at)| *at)
    }
}

/// A place in a source file. The document has it as `[line, column]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(from = "[u32; 2]", into = "[u32; 2]")]
pub struct Position {
    /// The line, from 1.
    pub line: u32,
    /// The column in that line, in characters from 1.
    pub column: u32,
}

impl From<[u32; 2]> for Position {
    fn from([line, column]: [u32; 2]) -> Self {
        Self { line, column }
    }
}

impl From<Position> for [u32; 2] {
    fn from(position: Position) -> Self {
        [position.line, position.column]
    }
}

/// A column of a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ColumnRef {
    /// The node's id.
    pub table: Text,
    /// The column's name.
    pub column: Text,
}

impl ColumnRef {
    /// This column of this node.
    pub fn new(table: impl Into<Text>, column: impl Into<Text>) -> Self {
        Self { table: table.into(), column: column.into() }
    }
}
