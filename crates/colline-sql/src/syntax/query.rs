use colline_graph::{DataFile, Text};

use super::{Destination, Events, Expr, Path, Reference, Star, TableName, VariableId, Write, WriteKind};
use crate::expr::Window;
use crate::name::Name;
use crate::problem::Offset;
use crate::span::Span;

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub with: With,
    pub body: Body,
    pub order_by: Clause,
    /// The operands of LIMIT, OFFSET and FETCH.
    pub limit: Clause,
    pub pipes: Vec<Pipe>,
    pub at: Offset,
    /// It is `at` where the user did not write the query.
    pub end: Offset,
}

impl Query {
    pub(crate) fn new(body: Body, at: Offset) -> Self {
        Self {
            with: With::default(),
            body,
            order_by: Clause::default(),
            limit: Clause::default(),
            pipes: Vec::new(),
            at,
            end: at,
        }
    }

    /// `SELECT items FROM table`.
    pub(crate) fn select(items: Vec<SelectItem>, table: Option<TableKind>, at: Offset) -> Self {
        let from = table.map(|kind| Table::new(kind, at).into()).into_iter().collect();
        Self::new(Body::Select(Box::new(Select { items, from, ..Select::default() })), at)
    }

    /// What its writes do to their tables, those of its CTEs too.
    pub(crate) fn events(&self) -> Events {
        let mut events = Events::default();
        for body in self.with.ctes.iter().map(|cte| &cte.query.body).chain([&self.body]) {
            let Body::Writes(writes) = body else { continue };
            for write in writes {
                match &write.kind {
                    WriteKind::Insert(insert) if matches!(insert.into, Destination::Variables(_)) => {}
                    WriteKind::Insert(insert) => {
                        events.inserts = true;
                        events.updates |= insert.upsert.as_ref().is_some_and(|upsert| !upsert.assignments.is_empty());
                    }
                    WriteKind::InsertMany(..) => events.inserts = true,
                    WriteKind::Update(_) => events.updates = true,
                    WriteKind::Delete(_) => events.deletes = true,
                    WriteKind::Merge(_) => events = Events { inserts: true, updates: true, deletes: true },
                }
            }
        }
        events
    }

    /// `SELECT * FROM call`.
    pub(crate) fn rows_of(call: Expr, at: Offset) -> Self {
        Self::all_of(TableKind::Functions(vec![TableFunction { call, columns: Vec::new() }]), at)
    }

    /// `SELECT * FROM table`.
    pub(crate) fn all_of(table: TableKind, at: Offset) -> Self {
        Self::select(vec![SelectItem::star(at)], Some(table), at)
    }
}

/// The expressions of a clause such as ORDER BY, and where the clause is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clause {
    pub exprs: Vec<Expr>,
    pub span: Span,
}

impl Clause {
    pub(crate) fn is_empty(&self) -> bool {
        self.exprs.is_empty()
    }

    /// Adds a clause that goes on with this one, as OFFSET does with LIMIT.
    pub(crate) fn extend(&mut self, later: Self) {
        self.span = if self.is_empty() { later.span } else { Span::new(self.span.start, later.span.end) };
        self.exprs.extend(later.exprs);
    }
}

/// The condition of a clause such as WHERE, and where the clause is.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct With {
    pub recursive: bool,
    pub ctes: Vec<Cte>,
    /// ClickHouse's `WITH a + b AS total`.
    pub values: Vec<(Name, Expr)>,
    pub end: Offset,
}

#[derive(Clone, Debug)]
pub(crate) struct Cte {
    pub name: Name,
    /// Where its name is. It is empty where the user did not write it.
    pub span: Span,
    pub columns: Vec<Name>,
    pub query: Query,
    /// The columns that SEARCH and CYCLE add, each with the columns that it is made from.
    pub added: Vec<(Name, Vec<Path>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Select(Box<Select>),
    /// Arms joined by the same operator, so that a long UNION is one node.
    Set(SetOperator, Vec<Body>),
    Nested(Box<Query>),
    Values(Vec<Vec<Expr>>),
    /// One data-changing statement, or the several inserts of Hive's `FROM … INSERT … INSERT …`.
    Writes(Vec<Write>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SetOperator {
    pub kind: SetKind,
    pub all: bool,
    pub matching: Matching,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SetKind {
    Union,
    Intersect,
    Except,
}

/// How a set operation lines up its arms' columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Matching {
    Position,
    /// By name, giving the columns of every arm.
    AllNames,
    /// By name, giving the columns of the first arm.
    FirstNames,
    /// By name, giving the columns that all arms have.
    CommonNames,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Select {
    /// Empty for DISTINCT, and the keys for DISTINCT ON.
    pub distinct: Option<Clause>,
    /// The operand of TOP.
    pub top: Clause,
    pub row_form: RowForm,
    pub items: Vec<SelectItem>,
    /// Expressions that are named and give no column, as are the outputs that Redshift's EXCLUDE takes out again.
    pub excluded: Vec<Expr>,
    pub from: Vec<Joined>,
    /// WHERE and PREWHERE.
    pub filters: Vec<Condition>,
    /// START WITH and CONNECT BY.
    pub hierarchy: Clause,
    pub group_by: Option<GroupBy>,
    pub having: Option<Condition>,
    pub qualify: Option<Condition>,
    pub windows: Vec<(Name, Window<Reference>)>,
    /// It stands for the definition of a semantic view, which no engine runs as a query.
    pub is_semantic_view: bool,
}

/// What each row of a SELECT is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum RowForm {
    #[default]
    Columns,
    /// `SELECT AS STRUCT a, b`.
    Struct,
    /// `SELECT AS VALUE s`, whose columns are the fields of `s`.
    Value,
}

impl Body {
    /// Whether each of its rows is one struct, as BigQuery's `SELECT AS STRUCT` makes it.
    pub(crate) fn gives_structs(&self) -> bool {
        let mut body = self;
        loop {
            body = match body {
                Self::Select(select) => return select.row_form != RowForm::Columns,
                Self::Set(_, arms) => &arms[0],
                Self::Nested(query) => &query.body,
                Self::Values(_) | Self::Writes(_) => return false,
            };
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SelectItem {
    pub expr: Expr,
    /// Several for a generator: `explode(m) AS (k, v)`.
    pub aliases: Vec<Name>,
    pub at: Offset,
    pub end: Offset,
}

impl SelectItem {
    pub(crate) fn unnamed(expr: Expr, at: Offset) -> Self {
        Self { expr, aliases: Vec::new(), at, end: at }
    }

    /// An item with no alias that is written here.
    pub(crate) fn placed(expr: Expr, span: Span) -> Self {
        Self { expr, aliases: Vec::new(), at: span.start, end: span.end }
    }

    pub(crate) fn of_star(star: Star) -> Self {
        let span = star.span();
        Self::placed(Expr::Ref(Reference::Star(Box::new(star))), span)
    }

    pub(crate) fn span(&self) -> Span {
        Span::new(self.at, self.end)
    }

    pub(crate) fn star(at: Offset) -> Self {
        Self::of_star(Star { at, ..Star::default() })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct GroupBy {
    /// `GROUP BY ALL`.
    pub all: bool,
    /// The keys, with ROLLUP, CUBE and GROUPING SETS taken apart.
    pub keys: Vec<Expr>,
    /// Which of those it has.
    pub forms: Vec<Text>,
    pub span: Span,
}

/// An item of FROM.
#[derive(Clone, Debug)]
pub(crate) struct Joined {
    pub first: Table,
    pub joins: Vec<Join>,
}

impl Joined {
    /// The name of the table, if these items are just one.
    pub(crate) fn lone_name(items: &[Self]) -> Option<&TableName> {
        let [Self { first: Table { kind: TableKind::Named(name), .. }, joins }] = items else { return None };
        if joins.is_empty() { Some(name) } else { None }
    }
}

impl From<Table> for Joined {
    fn from(first: Table) -> Self {
        Self { first, joins: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Join {
    Table {
        kind: JoinKind,
        table: Table,
        constraint: Constraint,
    },
    /// ClickHouse's ARRAY JOIN.
    Array(Vec<SelectItem>),
    /// PIVOT, UNPIVOT or the like, of all that is joined so far.
    Reshape(Box<Reshape>, Option<Alias>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Cross,
    LeftSemi,
    LeftAnti,
    RightSemi,
    RightAnti,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Constraint {
    /// ON and MATCH_CONDITION.
    pub conditions: Vec<Expr>,
    pub using: Vec<Path>,
    pub natural: bool,
    /// The whole join, from its first keyword.
    pub span: Span,
}

impl Constraint {
    /// That of a join with no condition.
    pub(crate) fn placed(span: Span) -> Self {
        Self { span, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub kind: TableKind,
    pub alias: Option<Alias>,
    pub lateral: bool,
    pub sampled: bool,
    pub at: Offset,
    /// Where it ends, before any alias. It is `at` where the user did not write it.
    pub end: Offset,
}

impl Table {
    pub(crate) fn new(kind: TableKind, at: Offset) -> Self {
        Self { kind, alias: None, lateral: false, sampled: false, at, end: at }
    }

    pub(crate) fn span(&self) -> Span {
        Span::new(self.at, self.end)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Alias {
    pub name: Option<Name>,
    pub columns: Vec<Name>,
    /// The name of an element's position: `WITH OFFSET AS i`, `AT i` or `WITH ORDINALITY`.
    pub position: Option<Name>,
}

#[derive(Clone, Debug)]
pub(crate) enum TableKind {
    Named(TableName),
    Derived(Box<Query>),
    /// One call, or the several of `ROWS FROM`.
    Functions(Vec<TableFunction>),
    Nested(Box<Joined>),
    Files(Vec<DataFile>),
    /// The rows that a cursor or record variable holds.
    Variable(VariableId),
    /// Rows from somewhere that we cannot see, and why.
    Opaque {
        subject: &'static str,
        detail: Text,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct TableFunction {
    /// A call, or any expression that gives a collection.
    pub call: Expr,
    /// The columns of `COLUMNS (…)` or `WITH (…)`, each with its default, or with the word that makes it a counter.
    pub columns: Vec<(Name, Option<Expr>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reshape {
    Pivot(Pivot),
    Unpivot(Unpivot),
    Match(MatchRecognize),
    /// A clause that we do not model.
    Opaque(&'static str, Span),
}

impl Reshape {
    /// Records where the clause is, once all of it is read.
    pub(crate) fn place(&mut self, span: Span) {
        match self {
            Self::Pivot(pivot) => pivot.span = span,
            Self::Unpivot(unpivot) => unpivot.span = span,
            Self::Match(clause) => clause.span = span,
            Self::Opaque(..) => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pivot {
    pub aggregates: Vec<SelectItem>,
    pub keys: Vec<Expr>,
    /// The name that each listed value gives its column. `None` when the data decides.
    pub values: Option<Vec<Name>>,
    /// Subqueries that choose the values.
    pub choosers: Vec<Expr>,
    /// `None` groups by every column that the pivot does not use.
    pub group_by: Option<Vec<SelectItem>>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Unpivot {
    pub values: Vec<Name>,
    pub labels: Vec<Name>,
    /// Each item is a column, or a tuple with one column for each value.
    pub items: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MatchRecognize {
    pub partition_by: Vec<SelectItem>,
    pub order_by: Vec<Expr>,
    pub measures: Vec<SelectItem>,
    pub all_rows: bool,
    /// The pattern's variables, which qualify the input's columns.
    pub variables: Vec<Name>,
    /// The conditions of DEFINE, as one list.
    pub definitions: Option<Condition>,
    pub span: Span,
}

/// A step after `|>`.
#[derive(Clone, Debug)]
pub(crate) enum Pipe {
    /// A step that makes a new row: SELECT and AGGREGATE.
    Select(Box<Select>),
    /// A step that keeps the tables' aliases: EXTEND, SET, DROP and RENAME.
    Amend(Vec<SelectItem>),
    Where(Condition),
    OrderBy(Clause),
    Limit(Clause),
    Distinct(Span),
    Alias(Name),
    Join(Box<Join>),
    Set(SetOperator, Vec<Query>),
}
