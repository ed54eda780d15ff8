//! The names in a file, and what each one means. An editor and a rename work from these.
//!
//! Lineage follows values, and this follows names: in `SELECT a AS b`, a reference to `b` leads to the alias and no further.

mod collect;
mod declarations;
mod spelling;

pub(crate) use collect::Collector;
use colline_graph::{ColumnRef, Position, Text};
pub use spelling::NewName;

use crate::Dialect;

/// A name that stands for the cursor. Where SQL has it, [`FileNames::visible`] lists what could stand there.
pub const CURSOR: &str = "colline_cursor__";

/// What one file's SQL names. Text that a template gives several times is listed as often.
#[derive(Default)]
pub struct FileNames {
    pub dialect: Dialect,
    pub occurrences: Vec<Occurrence>,
    pub locals: Vec<Local>,
    /// The columns that take their names from a query, or from another table. One named `*` hands on any name.
    pub outputs: Vec<(ColumnRef, Vec<Link>)>,
    pub tables: Vec<CreatedTable>,
    pub ctes: Vec<NamedCte>,
    pub stars: Vec<(Extent, Vec<RowColumn>)>,
    pub joins: Vec<Using>,
    /// The file's own text that was read as SQL.
    pub analysed: Vec<Extent>,
    /// The columns that [`CURSOR`] could be, by the name of their table in FROM. The select list's aliases have none.
    pub visible: Option<Vec<(Option<Text>, Vec<RowColumn>)>>,
}

/// A range of the user's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    pub start: Position,
    pub end: Position,
    /// The SQL is the file's own text here. Otherwise the range is empty, and is at the code that makes the SQL.
    pub is_verbatim: bool,
}

/// Where a column's name comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Stored(ColumnRef),
    /// A position among the file's `locals`.
    Local(usize),
}

/// One name in the SQL.
pub struct Occurrence {
    pub extent: Extent,
    /// With any quotes.
    pub written: Text,
    pub meaning: Meaning,
    pub usage: Usage,
}

#[derive(Clone, PartialEq)]
pub enum Meaning {
    /// It has several links if it is ambiguous, and none if it is not resolved.
    Column(Vec<Link>),
    /// The id of its node.
    Table(Text),
    /// Where the CTE's name is given.
    Cte(Extent),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Definition,
    Reference,
    /// A name in USING, which is listed once for each side.
    JoinKey,
    /// The `o` of `o.id`.
    Qualifier,
}

/// A column of a select list, or of a list of names.
pub struct Local {
    pub name: Text,
    pub form: LocalForm,
    /// Its name, or its expression if it has no name.
    pub extent: Extent,
    /// Where an alias could be added.
    pub alias_at: Option<Position>,
    /// The column whose name it takes. There is none if it has an alias.
    pub named_after: Vec<Link>,
    /// The columns that its value reads.
    pub reads: Vec<Link>,
    /// The SQL of its select item, unless that is only a name.
    pub sql: Option<String>,
    pub data_type: Option<Text>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LocalForm {
    Aliased,
    Unaliased,
}

/// A table that a statement creates.
pub struct CreatedTable {
    pub table: Text,
    /// Its name. That of a model is an empty range where its file's source starts.
    pub name: Extent,
    pub statement: Extent,
}

pub struct NamedCte {
    pub name: Text,
    pub extent: Extent,
    pub end: Position,
    pub columns: Vec<RowColumn>,
}

/// A column of a star, a CTE or a table in FROM. One named `*` stands for those that are not known.
pub struct RowColumn {
    pub name: Text,
    /// As SQL must spell it.
    pub spelling: String,
    pub data_type: Option<Text>,
    pub links: Vec<Link>,
}

/// A join's `USING (…)`.
pub struct Using {
    pub extent: Extent,
    /// A key has a value of its own, as against that of one side.
    pub is_full: bool,
    pub keys: Vec<UsingKey>,
}

pub struct UsingKey {
    pub extent: Extent,
    pub written: Text,
    /// For each side, its column and the name that qualifies it. A table that a template names has no such name.
    pub sides: [(Vec<Link>, Option<String>); 2],
}

impl Extent {
    /// Whether a cursor at this position is on it, or just after it.
    pub fn touches(&self, position: Position) -> bool {
        self.is_verbatim && self.start <= position && position <= self.end
    }
}
