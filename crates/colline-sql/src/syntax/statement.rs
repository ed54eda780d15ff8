use colline_graph::{DataFile, KeyKind, Text};

use super::{
    CallMention, Clause, Condition, Constraint, Control, Expr, Joined, Path, Query, SelectItem, Table, TableName,
    Target, TriggerRows,
};
use crate::name::Name;
use crate::problem::{Offset, Problem};
use crate::span::Span;

#[derive(Debug)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub at: Offset,
    pub end: Offset,
    /// The table names in it, by slot.
    pub mentions: Vec<Mention>,
    /// The calls in it, by slot.
    pub calls: Vec<CallMention>,
    pub flow: Flow,
    /// There is none for a statement that is outside all routines and blocks.
    pub control: Option<Box<Control>>,
    /// The task or pipe that runs it.
    pub task: Option<Text>,
    /// For a bare query, the id of the node of its rows, if they have one of their own.
    pub report: Option<Text>,
    /// The table that `NEW`, `OLD`, `inserted` and `deleted` stand for.
    pub trigger: Option<Box<TriggerRows<TableName>>>,
    pub hazard: Option<Hazard>,
    pub problems: Vec<Problem>,
}

/// Syntax that changes a query's rows, of which its plan shows nothing or too little.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hazard {
    Lateral,
    Values,
    /// Time travel, a partition, a stream or ClickHouse's FINAL.
    PartOfTable,
    /// ANY, POSITIONAL or PASTE.
    UnusualJoin,
    MatchRecognize,
    /// `WITH NO DATA`.
    NoData,
    /// `ON CONFLICT`, `INSERT IGNORE` and the like.
    SkipsConflicts,
}

impl Statement {
    pub(crate) fn unreadable(problem: Problem) -> Self {
        let at = problem.at;
        Self { problems: vec![problem], ..Self::empty(at) }
    }

    /// A statement that does nothing, and keeps the place of one that has been taken out.
    pub(crate) fn empty(at: Offset) -> Self {
        Self {
            kind: StatementKind::Unreadable,
            at,
            end: at,
            mentions: Vec::new(),
            calls: Vec::new(),
            flow: Flow::default(),
            control: None,
            task: None,
            report: None,
            trigger: None,
            hazard: None,
            problems: Vec::new(),
        }
    }
}

impl StatementKind {
    /// Where the statement puts its rows, if all that it does is one INSERT or what amounts to one.
    pub(crate) fn destination(&self) -> Option<&Destination> {
        let Self::Query(query) = self else { return None };
        let super::Body::Writes(writes) = &query.body else { return None };
        let [Write { kind: WriteKind::Insert(insert), .. }] = &writes[..] else { return None };
        Some(&insert.into)
    }

    /// Whether it is a query whose rows go nowhere but to whoever runs it.
    pub(crate) fn is_bare_query(&self) -> bool {
        matches!(self, Self::Query(query) if !matches!(query.body, super::Body::Writes(_)))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub parts: Vec<Name>,
    /// A CTE in scope has this name, so it need not wait for a table's definition.
    pub is_cte: bool,
    pub span: std::ops::Range<Offset>,
    /// It is false only for an item of FROM that could have one.
    pub has_alias: bool,
}

/// When a statement runs, relative to the others of its script.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Flow {
    /// 0 for the script's own statements. Each routine's body runs at another time, and has a number of its own.
    pub routine: u32,
    /// It is in a branch or a loop, so it may not run.
    pub conditional: bool,
    /// The outermost loop that it is in.
    pub in_loop: Option<u32>,
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    /// A query, or a data-changing statement.
    Query(Box<Query>),
    Create(Box<Create>),
    Alter(TableName, Vec<Change>),
    Drop(Vec<TableName>),
    Truncate(Vec<TableName>),
    /// Each table on the left takes the name on its right, all at once. A swap is two such pairs.
    Rename(Vec<(TableName, TableName)>),
    Use(Use),
    Dependent(Box<Dependent>),
    /// Its problems say why it gives no lineage.
    Unreadable,
}

#[derive(Debug)]
pub(crate) enum Use {
    Database(Name),
    /// A schema, with its database if that is given.
    Schema(Vec<Name>),
    SearchPath(Vec<Name>),
}

#[derive(Debug)]
pub(crate) struct Create {
    pub table: TableName,
    /// Its rows are worked out whenever it is read.
    pub is_view: bool,
    /// It is a view that holds no rows, so a write to it changes the table under it.
    pub passes_writes: bool,
    pub temporary: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub elements: Vec<Element>,
    pub query: Option<Query>,
    /// The query's columns go to the listed ones of the same name, not of the same position.
    pub by_name: bool,
    /// Set if its columns are the fields of a semantic layer.
    pub semantics: Option<std::sync::Arc<Semantics>>,
}

/// What a semantic layer's view says beyond the SELECT that stands for it.
#[derive(Debug, Default)]
pub(crate) struct Semantics {
    pub platform: Text,
    /// The SELECT is ours. The layer joins its tables only for the fields that need them, and groups as it is asked.
    pub has_fields: bool,
    /// Each aggregate is of the rows of the table that it reads, whichever place that has in FROM.
    pub aggregates_by_table: bool,
    /// The columns that are measures.
    pub measures: Vec<Name>,
    pub labels: Vec<(Name, Text)>,
    /// Where each field is, in order.
    pub spans: Vec<(Span, Text)>,
    /// The keys that it states, each with the slot of its table.
    pub keys: Vec<(usize, KeyDefinition)>,
    /// Where each table has measures of its own rows: the name of each measure's value, and its table's slot.
    pub homes: Vec<(Name, Option<usize>)>,
}

impl Semantics {
    pub(crate) fn of(platform: &str) -> Self {
        Self { platform: platform.into(), ..Self::default() }
    }
}

impl KeyDefinition {
    /// A key that a semantic layer states, and that nothing enforces.
    pub(crate) fn stated(kind: KeyKind, columns: Vec<Name>, references: Option<(TableName, Vec<Name>)>) -> Self {
        Self { kind, columns, references, name: None, unenforced: true, spelling: None }
    }
}

impl StatementKind {
    pub(crate) fn semantics(&self) -> Option<&Semantics> {
        if let Self::Create(create) = self { create.semantics.as_deref() } else { None }
    }
}

impl Create {
    pub(crate) fn new(table: TableName, query: Option<Query>) -> Self {
        let temporary = table.path.last().text.starts_with(['#', '@']);
        Self {
            table,
            is_view: false,
            passes_writes: false,
            temporary,
            or_replace: false,
            if_not_exists: false,
            elements: Vec::new(),
            query,
            by_name: false,
            semantics: None,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Element {
    Column(ColumnDefinition),
    /// A column of `PARTITIONED BY`, which comes after those of the query.
    Partition(ColumnDefinition),
    Like(TableName),
    Key(KeyDefinition),
    /// Another table that holds some of the same rows.
    Kin(Kinship, TableName),
    /// The names in a check, an index, a policy or an option. Unless `are_columns`, some may be keywords.
    Uses {
        names: Vec<Path>,
        are_columns: bool,
    },
}

/// What a table is to another that holds some of the same rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kinship {
    PartitionOf,
    Inherits,
    /// It shows all the rows of the other: that is its partition, or it is a Distributed table over that.
    HasPart,
    /// The other keeps its earlier rows.
    HasHistory,
}

/// Something that holds no rows and fails without the columns that it names, such as an index or a policy.
#[derive(Debug)]
pub(crate) struct Dependent {
    pub name: Text,
    /// The tables whose columns its expressions see.
    pub tables: Vec<(TableName, Vec<Expr>)>,
    /// Its expressions that belong to no table, and name columns only in their subqueries.
    pub others: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnDefinition {
    pub name: Name,
    /// Where its name is. It is empty where the user did not write it.
    pub span: Span,
    pub data_type: Option<Text>,
    pub label: Option<Text>,
    /// Whether it is `NOT NULL`, if the statement says.
    pub not_null: Option<bool>,
    /// The expression of a generated column.
    pub generated: Option<Expr>,
    /// The engine fills it, so an INSERT with no list of columns may leave it out.
    pub automatic: bool,
    /// Whether a star leaves it out, if the statement says.
    pub is_hidden: Option<bool>,
}

impl ColumnDefinition {
    pub(crate) fn new(name: Name) -> Self {
        Self {
            name,
            span: Span::default(),
            data_type: None,
            label: None,
            not_null: None,
            generated: None,
            automatic: false,
            is_hidden: None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct KeyDefinition {
    pub kind: KeyKind,
    pub columns: Vec<Name>,
    pub references: Option<(TableName, Vec<Name>)>,
    pub name: Option<Name>,
    pub unenforced: bool,
    /// Its one column as it is written, where folding loses its words.
    pub spelling: Option<Text>,
}

#[derive(Debug)]
pub(crate) enum Change {
    Add(Element),
    Drop(Name),
    /// Drops the key whose constraint has this name, or with none the primary key.
    DropKey(Option<Name>),
    Rename(Path, Name),
    /// A new type or label for a column.
    Describe(ColumnDefinition),
    /// Hive's REPLACE COLUMNS, which gives new names to the stored values by position.
    Replace(Vec<Element>),
    /// Puts a column after another, or first.
    Move(Name, Option<Name>),
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub kind: WriteKind,
    pub returning: Vec<Returning>,
}

#[derive(Clone, Debug)]
pub(crate) enum WriteKind {
    Insert(Box<Insert>),
    /// `INSERT ALL` and `INSERT FIRST`.
    InsertMany(Vec<InsertArm>, Box<Query>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
}

/// RETURNING or OUTPUT, and where its rows go if not to an enclosing query.
#[derive(Clone, Debug)]
pub(crate) struct Returning {
    pub items: Vec<SelectItem>,
    pub into: Option<Destination>,
}

#[derive(Clone, Debug)]
pub(crate) enum Destination {
    Table(TableName, Vec<Path>),
    Files(Vec<DataFile>),
    Variables(Vec<Target>),
    /// The rows are only looked at, as by `IF EXISTS (…)`.
    Nowhere,
}

impl Destination {
    /// Moves the slots of its tables up, for a statement that has this many mentions before them.
    pub(crate) fn move_slots(&mut self, earlier: usize) {
        match self {
            Self::Table(table, _) => table.slot += earlier,
            Self::Variables(targets) => {
                for target in targets {
                    if let super::Fields::Like(table) = &mut target.fields {
                        table.slot += earlier;
                    }
                }
            }
            Self::Files(_) | Self::Nowhere => {}
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Insert {
    pub into: Destination,
    pub source: Query,
    pub alias: Option<Name>,
    /// The columns of `PARTITION (…)`, and whether each is given a constant.
    pub partitions: Vec<(Path, bool)>,
    /// It replaces all the table's rows.
    pub overwrite: bool,
    pub by_name: bool,
    pub upsert: Option<Upsert>,
    /// ClickHouse's `(* EXCEPT (a))`, in place of a list of columns.
    pub starred: Option<Box<super::Star>>,
}

impl WriteKind {
    /// What a diff calls this way of changing a table.
    pub(crate) fn words(&self) -> &'static str {
        match self {
            Self::Insert(insert) => match &insert.upsert {
                _ if insert.overwrite => "INSERT OVERWRITE",
                Some(upsert) if upsert.assignments.is_empty() => "INSERT ON CONFLICT DO NOTHING",
                Some(_) => "INSERT ON CONFLICT DO UPDATE",
                None => "INSERT",
            },
            Self::InsertMany(..) => "INSERT",
            Self::Update(_) => "UPDATE",
            Self::Delete(_) => "DELETE",
            Self::Merge(_) => "MERGE",
        }
    }
}

impl Insert {
    pub(crate) fn new(into: Destination, source: Query) -> Self {
        Self {
            into,
            source,
            alias: None,
            partitions: Vec::new(),
            overwrite: false,
            by_name: false,
            upsert: None,
            starred: None,
        }
    }

    pub(crate) fn into_statement(self) -> StatementKind {
        let at = self.source.at;
        let write = Write { kind: WriteKind::Insert(Box::new(self)), returning: Vec::new() };
        StatementKind::Query(Box::new(Query::new(super::Body::Writes(vec![write]), at)))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Upsert {
    /// The columns of `ON CONFLICT (…)`.
    pub keys: Vec<Expr>,
    pub assignments: Vec<Assignment>,
    pub conditions: Vec<Condition>,
    /// MySQL's name for the proposed row, and for its columns.
    pub row_alias: Option<super::Alias>,
}

#[derive(Clone, Debug)]
pub(crate) struct InsertArm {
    pub condition: Option<Condition>,
    pub into: Destination,
    pub values: Option<Vec<SelectItem>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    /// Several for `SET (a, b) = …`.
    pub columns: Vec<Path>,
    pub value: Expr,
    /// From its first column to the end of its value.
    pub span: Span,
}

/// What UPDATE and DELETE share: the tables, and the clauses that choose rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chosen {
    /// The tables before SET, or after DELETE. One may be only another name for an item of `from`.
    pub targets: Vec<Joined>,
    pub from: Vec<Joined>,
    pub filter: Option<Condition>,
    pub order_by: Clause,
    /// It has LIMIT or TOP.
    pub is_limited: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub chosen: Chosen,
    pub assignments: Vec<Assignment>,
}

pub(crate) type Delete = Chosen;

#[derive(Clone, Debug)]
pub(crate) struct Merge {
    pub target: Table,
    pub source: Joined,
    pub on: Constraint,
    pub arms: Vec<MergeArm>,
}

#[derive(Clone, Debug)]
pub(crate) struct MergeArm {
    pub sees: Sees,
    pub conditions: Vec<Condition>,
    pub action: MergeAction,
}

impl MergeArm {
    /// What a diff calls it.
    pub(crate) fn words(&self) -> String {
        let case = match self.sees {
            Sees::Both => "MATCHED",
            Sees::Source => "NOT MATCHED",
            Sees::Target => "NOT MATCHED BY SOURCE",
        };
        let action = match (&self.action, self.sees) {
            (MergeAction::Delete, _) => "DELETE",
            (MergeAction::Nothing, _) => "DO NOTHING",
            (_, Sees::Source) => "INSERT",
            _ => "UPDATE",
        };
        format!("WHEN {case} THEN {action}")
    }
}

/// The sides of a MERGE that have a row in an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sees {
    Both,
    Source,
    Target,
}

#[derive(Clone, Debug)]
pub(crate) enum MergeAction {
    Update(Vec<Assignment>),
    Insert(Vec<Path>, Vec<SelectItem>),
    /// `INSERT ROW`: the source's columns by position.
    InsertRow(Vec<Path>),
    /// `INSERT *` and `UPDATE SET *`: the source's columns by name, less these.
    CopyByName(Vec<Path>),
    Delete,
    Nothing,
}
