//! A statement with every name resolved. Lineage, and any other analysis, is derived from this alone.

use std::sync::Arc;

use colline_graph::{Certainty, DataFile, FieldPath, RowKind, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::name::Name;
use crate::problem::Offset;
use crate::schema::TableId;
use crate::span::Span;
use crate::syntax::{JoinKind, SetOperator, VariableId};
use crate::types::{Type, Types};

/// A column, unique in its plan. Each scan and each use of a CTE has its own, so a self join is no special case.
/// A column's inputs have lower ids than it has, except for that of a `Recursive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ColumnId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RelationId(u32);

pub(crate) type Expr = crate::expr::Expr<Input>;

#[derive(Clone, Debug)]
pub(crate) enum Input {
    /// A column, and where the SQL names it. One that is not named has the span of the star or clause that implies it.
    Column(ColumnId, Span),
    /// A subquery, and the columns whose values it gives. EXISTS gives none.
    Subquery(RelationId, Box<[ColumnId]>),
}

#[derive(Default)]
pub(crate) struct Plan {
    pub columns: Vec<Column>,
    pub relations: Vec<Relation>,
    pub writes: Vec<Write>,
    /// Each place where the SQL names a column, inside an expression or not, in the order of binding.
    pub namings: Vec<Naming>,
    /// Each column of each select list, and each assignment.
    pub outputs: Vec<Output>,
    /// Each ROLLUP, CUBE or GROUPING SETS, with the aggregate that has it.
    pub grouping_forms: Vec<(RelationId, Text)>,
    /// The columns whose values decide which rows a DISTINCT, a set operation or an UNPIVOT keeps, by that relation.
    pub deciding_columns: Vec<(RelationId, ColumnId)>,
    /// The dialect's rule for the `op_type` of operations.
    pub operators_named_by_token: bool,
    /// What it does to a table that is already there. A MERGE has one for each arm.
    pub actions: Vec<Action>,
    /// The types that schemas give to stored columns, and those of the columns of VALUES.
    pub declared_types: Vec<(ColumnId, Type)>,
    pub types: Types,
    /// The fields of each struct that it builds and writes, and of the structs inside those.
    pub layouts: FxHashMap<ColumnId, Layout>,
    /// The written columns whose targets may give their fields other names.
    pub renamed_structs: FxHashSet<ColumnId>,
    /// The values of `SET info.city = …`, each with its field.
    pub assigned_fields: FxHashMap<ColumnId, FieldPath>,
    /// The values of the keys of a document or a map that it builds, each with that whole, which decides their type.
    pub documents_of_members: FxHashMap<ColumnId, ColumnId>,
    /// The whole rows that expressions read, by their first column and the place that reads them.
    pub whole_rows: FxHashSet<(ColumnId, Span)>,
    /// The rows of the subqueries that are `SELECT AS STRUCT`.
    pub struct_subqueries: FxHashSet<RelationId>,
    /// The columns of functions in FROM that give a single value for each row.
    pub series: Vec<ColumnId>,
}

/// The fields of a struct or a document, or of those in an array.
#[derive(Debug)]
pub(crate) struct Layout {
    /// How many arrays are around it, and so around each field's column too.
    pub depth: usize,
    /// Its fields have positions, as the keys of a document do not.
    pub is_ordered: bool,
    /// One with no name stands for those whose names are not known.
    pub fields: Vec<(Option<Text>, ColumnId)>,
}

/// One way in which a statement changes a table.
#[derive(Debug)]
pub(crate) struct Action {
    /// Such as `INSERT OVERWRITE`.
    pub words: Text,
    /// The columns that an arm of a MERGE sets.
    pub assigned: Vec<Text>,
}

/// A place where the SQL names a column, as against reaching it by a star or by its position.
#[derive(Debug)]
pub(crate) struct Naming {
    pub column: ColumnId,
    /// What the column is called there, which can be an alias.
    pub name: Text,
    pub span: Span,
}

/// A column as a select list or an assignment gives it.
#[derive(Debug)]
pub(crate) struct Output {
    pub column: ColumnId,
    pub name: Text,
    pub form: OutputForm,
    /// The whole item.
    pub span: Span,
    /// Where its list starts.
    pub list: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OutputForm {
    /// A name alone, which has the same column as what it copies.
    Name,
    /// One of the columns of a star.
    Star,
    Expression,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub name: Name,
    pub definition: Definition,

    /// The SELECT that computes it, if one does.
    pub projection: Option<RelationId>,
}

#[derive(Debug)]
pub(crate) enum Definition {
    /// A column of a dataset, by its name there. `*` stands for those that we cannot name.
    Stored { scan: RelationId, name: Text, certainty: Certainty },
    /// A CTE's column `via`, in one use of that CTE. `of` is its original, which is never a copy itself.
    Copy { of: ColumnId, via: ColumnId, reuse: RelationId },
    /// `aggregate` is the grouping that its aggregates fold, if it has any.
    Computed { expr: Expr, aggregate: Option<RelationId> },
    /// One column from each arm.
    Set(SetOperator, Vec<ColumnId>),
    /// Each of these, unchanged: the key of a USING, or what several arms of a MERGE write.
    Merged(Vec<ColumnId>),
    /// One of these, but we cannot be sure which, or that it is this one.
    Guess(Certainty, Vec<ColumnId>),
    /// A star, less these names.
    Except(ColumnId, Vec<Text>),
    /// A recursive CTE's column as its own body reads it.
    Recursive(Option<ColumnId>),
    /// A problem says why.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Relation {
    pub operator: Operator,
    pub inputs: Vec<RelationId>,
    /// The name of a scan's table, or the clause of a filter, join, grouping, sort, limit, pivot or table function.
    /// Any other relation has none.
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) enum Operator {
    Scan(Scan),
    /// Rows that are written out, or the one row of a SELECT with no FROM.
    Values,
    Project,
    Filter(Expr),
    Join(JoinKind, Vec<Expr>),
    /// Groups by these keys.
    Aggregate(Vec<Expr>),
    /// Keeps one row for each value of these keys, or of the whole row.
    Distinct(Vec<Expr>),
    Sort(Vec<Expr>),
    /// LIMIT, OFFSET, TOP or a sample, and what it counts by.
    Limit(Vec<Expr>),
    Set,
    /// A table function, with its calls.
    Expand(Vec<Expr>),
    /// Groups by the first keys. The others choose the values that become columns.
    Pivot(Vec<Expr>, Vec<Expr>),
    Unpivot,
    /// One use of a CTE, whose relation is bound once.
    Reuse,
    /// The rows that a recursive CTE has made so far.
    Recursion,
    /// The rows that a routine looks at, and the values that decide them, each with how and by which condition.
    Routine(Vec<Expr>, Vec<(RowKind, Option<Text>)>),
    /// Something that we do not model. A problem says what.
    Opaque,
}

#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub dataset: Dataset,
    /// A table's name without its schema, as expressions print it.
    pub table_name: Option<Text>,
    /// It is what an UPDATE, DELETE or MERGE changes, and so an input only if it feeds a value.
    pub is_target: bool,
    /// It sees the statement's own write, as RETURNING does.
    pub after_write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dataset {
    Table(TableId, Text),
    Files(Arc<[DataFile]>),
    Variable(VariableId),
    /// The statement's own rows, with the id of their node.
    Result(Text),
}

impl Dataset {
    pub(crate) fn is_result(&self) -> bool {
        matches!(self, Self::Result(_))
    }
}

#[derive(Debug)]
pub(crate) struct Write {
    pub target: Dataset,
    pub rows: RelationId,
    pub columns: Vec<(Text, ColumnId)>,
    /// For each of `columns`, its name in a list of targets or a SET, or else its select item or star.
    pub spans: Vec<Span>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    /// Nothing that the target held is left.
    Replace,
    /// It adds or changes rows.
    Amend,
    /// It removes the rows.
    Delete,
    /// It holds of every version of the target, as a generated column's expression does.
    Standing,
    /// It gives a routine's parameter the argument of one call, beside those of the others.
    Passed,
}

impl ColumnId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl RelationId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<usize> for RelationId {
    fn from(index: usize) -> Self {
        Self(index as u32)
    }
}

impl Plan {
    pub(crate) fn add_column(&mut self, name: Name, definition: Definition) -> ColumnId {
        self.columns.push(Column { name, definition, projection: None });
        ColumnId(self.columns.len() as u32 - 1)
    }

    pub(crate) fn add_relation(&mut self, operator: Operator, inputs: impl Into<Vec<RelationId>>) -> RelationId {
        self.relations.push(Relation { operator, inputs: inputs.into(), span: None });
        RelationId(self.relations.len() as u32 - 1)
    }

    /// Adds a relation that the SQL writes at `span`.
    pub(crate) fn add_clause(
        &mut self,
        operator: Operator,
        inputs: impl Into<Vec<RelationId>>,
        span: Span,
    ) -> RelationId {
        let id = self.add_relation(operator, inputs);
        self.relations[id.index()].span = Some(span);
        id
    }

    /// Adds the relation that computes the columns from the `first` on, less those of the SELECTs inside it.
    pub(crate) fn add_projection(&mut self, input: RelationId, first: usize) -> RelationId {
        let projection = self.add_relation(Operator::Project, [input]);
        self.columns[first..].iter_mut().for_each(|column| _ = column.projection.get_or_insert(projection));
        projection
    }

    pub(crate) fn column(&self, id: ColumnId) -> &Column {
        &self.columns[id.index()]
    }

    pub(crate) fn relation(&self, id: RelationId) -> &Relation {
        &self.relations[id.index()]
    }

    /// The column that this is a plain copy of, or itself.
    pub(crate) fn original(&self, id: ColumnId) -> ColumnId {
        if let Definition::Copy { of, .. } = self.column(id).definition { of } else { id }
    }

    /// For each column, the first place that names it, or names a copy of it, a union with it or a guess at it.
    pub(crate) fn first_namings(&self) -> Vec<Option<Span>> {
        let mut first: Vec<Option<Span>> = vec![None; self.columns.len()];
        let note = |first: &mut [Option<Span>], id: ColumnId, span: Span| {
            let known = &mut first[id.index()];
            *known = Some(known.map_or(span, |earlier| earlier.min(span)));
        };
        for naming in &self.namings {
            note(&mut first, naming.column, naming.span);
        }
        for (index, column) in self.columns.iter().enumerate().rev() {
            let Some(span) = first[index] else { continue };
            match &column.definition {
                Definition::Copy { of, .. } => note(&mut first, *of, span),
                Definition::Set(_, inputs) | Definition::Merged(inputs) | Definition::Guess(_, inputs) => {
                    inputs.iter().for_each(|input| note(&mut first, *input, span));
                }
                Definition::Stored { .. }
                | Definition::Computed { .. }
                | Definition::Except(..)
                | Definition::Recursive(_)
                | Definition::Unknown => {}
            }
        }
        first
    }

    pub(crate) fn column_ids(&self) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.columns.len() as u32).map(ColumnId)
    }

    pub(crate) fn scan(&self, id: RelationId) -> Option<&Scan> {
        if let Operator::Scan(scan) = &self.relation(id).operator { Some(scan) } else { None }
    }

    /// The scan and the stored name of the column that this is a plain copy of.
    pub(crate) fn stored(&self, id: ColumnId) -> Option<(RelationId, &Text)> {
        if let Definition::Stored { scan, name, .. } = &self.column(self.original(id)).definition {
            Some((*scan, name))
        } else {
            None
        }
    }
}

impl Operator {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (first, second): (&[Expr], &[Expr]) = match self {
            Self::Filter(condition) => (std::slice::from_ref(condition), &[]),
            Self::Join(_, all)
            | Self::Aggregate(all)
            | Self::Distinct(all)
            | Self::Sort(all)
            | Self::Limit(all)
            | Self::Routine(all, _)
            | Self::Expand(all) => (all, &[]),
            Self::Pivot(keys, choosers) => (keys, choosers),
            Self::Scan(_)
            | Self::Values
            | Self::Project
            | Self::Set
            | Self::Unpivot
            | Self::Reuse
            | Self::Recursion
            | Self::Opaque => (&[], &[]),
        };
        first.iter().chain(second)
    }
}

impl Expr {
    pub(crate) fn column(id: ColumnId, span: Span) -> Self {
        Self::Ref(Input::Column(id, span))
    }

    pub(crate) fn as_column(&self) -> Option<ColumnId> {
        if let Some(Input::Column(id, _)) = self.as_reference() { Some(*id) } else { None }
    }

    /// Visits each column whose value it takes, those that its subqueries select included.
    pub(crate) fn for_each_column(&self, visit: &mut impl FnMut(ColumnId)) {
        self.for_each_reference(&mut |input| match input {
            Input::Column(id, _) => visit(*id),
            Input::Subquery(_, values) => values.iter().copied().for_each(&mut *visit),
        });
    }
}

impl Operator {
    /// Whether it can be the last of a query, and so what a CTE or a subquery in FROM stands for.
    pub(crate) fn ends_query(&self) -> bool {
        matches!(self, Self::Project | Self::Reuse | Self::Set | Self::Sort(_) | Self::Limit(_) | Self::Distinct(_))
    }
}
