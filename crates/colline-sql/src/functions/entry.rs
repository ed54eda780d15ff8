//! What the table says of a function.

use crate::DataKind;

#[derive(Debug)]
pub(crate) struct Function {
    /// In upper case, with white space between them.
    pub(super) names: &'static str,
    pub(super) platforms: Platforms,
    pub kind: FunctionKind,
    pub meaning: Meaning,
    pub reveals: Reveals,
    pub choosers: Choosers,
    /// Its result differs from one call to the next, within one statement too.
    pub is_volatile: bool,
    pub nulls: Nulls,
    pub gives: Gives,
    pub translation: Option<Translation>,
    pub grammar: Grammar,
    /// Its columns in FROM.
    pub shape: Shape,
    pub in_select: InSelect,
    pub expects: Expects,
    pub carries: Carries,
    pub holds: Holds,
}

/// A set of platforms. A dialect has the functions of one, and generic SQL those of all.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Platforms(pub(super) u16);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FunctionKind {
    Scalar,
    /// It folds a group of rows into one value, or with OVER a window of them.
    Aggregate,
    /// It is only ever called with OVER.
    Window,
}

/// The functions that an analysis treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    Ordinary,
    /// `CAST(value AS type)`.
    Cast,
    /// A cast that gives NULL where it fails.
    SafeCast,
    /// It takes `*` for the rows.
    CountRows,
    /// The first argument that is not NULL.
    Coalesce,
    ZeroIfNull,
    NullIf,
    /// `MIN` or `MAX`, which SQLite makes scalar when it has several arguments.
    Extreme,
    /// `STRUCT(a AS x, b)`.
    Struct,
    /// `NAMED_STRUCT('x', a)`, or an object or a map whose keys are written so.
    NamedStruct,
    /// `from_json(text, 'a INT, b STRING')`, whose second argument lists its fields.
    ParsesAs,
    /// `GET(object, 'key')`.
    Member,
    /// `JSON_EXTRACT_PATH(doc, 'a', 'b')`.
    ByKeys,
    /// `JSON_VALUE(doc, '$.a.b')`.
    ByPath,
    /// `PARSE_JSON(text)`, which gives the same keys in another type.
    Reencodes,
    /// BigQuery's `WITH(name AS value, result)`.
    LocalNames,
    /// An array of structs, from the elements of its arrays side by side.
    Zip,
    /// A row for each element. A struct's fields can be its columns.
    Unnest,
    /// A row for each element.
    Explode,
    /// A row for each element, and a column for each of its fields.
    Inline,
    /// MySQL's `VALUES(column)` in an upsert.
    ProposedValue,
    /// The values that UNPIVOT puts into one column.
    Unpivot,
    /// A method of T-SQL's or Oracle's xml, spatial and hierarchy types, which looks like a function in a schema.
    Method,
    /// `VALUE`, which is the xml method after a dot and MariaDB's name for `VALUES(column)` without one.
    MethodOrProposedValue,
}

/// What a function's result shows of its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reveals {
    /// Their values, for all that we know.
    Value,
    Hash,
    Count,
}

/// The arguments that only choose among the others, or among rows, and whose values never reach the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choosers {
    None,
    /// `IF(condition, a, b)`.
    First,
    /// `NULLIF(value, other)` and `MAX_BY(value, key)`.
    Second,
    /// `multiIf(condition, a, condition, b, otherwise)`.
    Conditions,
    /// `DECODE(subject, search, a, search, b, otherwise)`. With two arguments it decodes bytes, and none chooses.
    SubjectAndSearches,
}

/// What a function does with NULL arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Nulls {
    /// Any makes it NULL.
    Spread,
    SpreadFromFirst,
    /// It is NULL only if all are. An aggregate leaves them out, and of no rows is NULL.
    Skipped,
    /// An aggregate that leaves them out, and of no rows is 0.
    Uncounted,
    /// It gives one of the arguments after its first.
    Chosen,
    Unknown,
}

/// How a function's value follows from its arguments', which a translation must keep. [`Returns`](super::Returns) has its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gives {
    /// That of one of its arguments.
    Argument,
    /// A number of the type of its argument.
    Number,
    /// The same, but a sum of integers is wider than they are.
    Total,
    /// A number of its argument's type, unless that is an integer, where dialects differ.
    Rounded,
    /// A whole number, whose type differs between dialects.
    Whole,
    Fixed(DataKind),
    Unknown,
}

/// How a function is written in another platform's SQL. `docs/measures.md` lists those that can be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Translation {
    pub least_arguments: usize,
    pub most_arguments: usize,
    pub writing: Writing,
    pub takes_distinct: bool,
    pub caveat: Caveat,
}

/// A template, or a meaning that differs between dialects and so is written by code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Writing {
    /// For standard SQL, Snowflake and Databricks. `$0` is an argument, `#0` one beside an operator, and `$*` all.
    Template([&'static str; 3]),
    CountIf,
    NullIf,
    If,
    IfNotNull,
    /// `GREATEST` or `LEAST`, by this name.
    Extreme(&'static str),
    Remainder,
    QuotientOrNull,
    QuotientOrZero,
    Concatenation,
    Extract,
    DaysBetween,
}

/// How a function's meaning can differ from the usual one in some dialect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Caveat {
    None,
    IntegerOfIntegers,
    HalvesToEven,
    OfPopulation,
    TypeOfFirst,
    CountsBytes,
    InexactMedian,
    Collation,
}

/// What is unusual in how a function's arguments are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grammar {
    Plain,
    /// `DATEADD(day, 1, d)`.
    UnitFirstOfThree,
    /// `DATE_DIFF(day, a, b)` or `DATE_DIFF(a, b, day)`.
    UnitFirstOfThreeOrThird,
    /// `DATETIME_DIFF(a, b, day)`.
    UnitThird,
    /// `DATEPART(day, d)`.
    UnitFirst,
    /// `DATE_TRUNC(day, d)` or `DATE_TRUNC(d, day)`.
    UnitFirstOrSecond,
    /// `TIMESTAMP_TRUNC(d, day)`.
    UnitSecond,
    /// `LAST_DAY(d, month)`, in every dialect that has bare units.
    UnitAlwaysSecond,
    /// `TRUNC(d, month)` or `TRUNC(n, digits)`.
    UnitOrDigitsSecond,
    /// `EXTRACT(day FROM d)`.
    UnitFrom,
    /// `CONVERT(int, x)` or `CONVERT(x, int)`, as the dialect has it.
    Convert,
    /// T-SQL's `IDENTITY(int, 1, 1)`.
    TypeFirst,
    /// The argument at this position, from 0, is a keyword.
    KeywordAt(usize),
    /// `TRIM(LEADING 'x' FROM s)`.
    Trim,
    /// `JSON_OBJECT(KEY k VALUE v)`.
    JsonKeys,
    /// `JSON_TRANSFORM(doc, SET '$.a' = x)`.
    JsonEdits,
    /// `WITH(name AS value, result)`.
    LocalNames,
    /// `dictGet(dictionary, 'attribute', key)` or `dictHas(dictionary, key)`.
    Lookup,
    /// `XMLPARSE(DOCUMENT x)`.
    Xml,
    /// `XMLELEMENT(NAME n, x)`.
    XmlNameFirst,
    /// `read_csv('a.csv', header = true)`.
    Options,
}

/// The columns of a function in FROM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// Each argument's elements are a column, or if they are structs, several.
    Zipped,
    /// One column, which takes the alias's name if there is one.
    Single,
    /// These columns. One that starts with `#` only counts rows.
    Named(&'static [&'static str]),
    /// These columns, or for another type of argument, others.
    Usually(&'static [&'static str]),
    /// `stack(2, a, b, c, d)` makes two rows of two columns.
    Stack,
    /// Some of the columns of the table that it is given, and more.
    OfTable(OfTable),
    /// `VECTOR_SEARCH` gives a row of each of its two tables as a struct, and the distance between them.
    Neighbours,
    /// `crosstab` gives its query's first columns as they are, and spreads the last one over the rest.
    Crosstab,
    /// Columns that the data or the arguments name.
    Open,
    /// Those of the files that its first argument names. With `lists`, the strings after that are files too.
    Files {
        lists: bool,
    },
    /// Those of something outside the scripts, such as another server's query.
    Outside,
    Unknown,
}

/// What a function gives in a select list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InSelect {
    OneValue,
    /// Several rows for one.
    Rows,
    /// Several rows, and the columns of its shape.
    RowsAndColumns,
}

/// What a function's arguments must be, for making up rows that it accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expects {
    Anything,
    NumberFirst,
    TextFirst,
    Times,
    Lists,
    /// A text, then a regular expression.
    TextAndPattern,
}

/// How close a function's result is to its arguments' values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Carries {
    /// It is one of them.
    Value,
    /// It may be close to them.
    Likeness,
    /// It is a count, a length or a difference.
    Nothing,
}

/// How a function's result holds the structs that it is given, each of them unchanged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Holds {
    /// It does not, or which struct it gives depends on all their fields, as with `MAX`.
    Nothing,
    /// It is one of them, as with `ANY_VALUE`.
    One,
    /// It is an array of them, as with `ARRAY_AGG`.
    Array,
    /// It is an element of the array that it is given, as with `UNNEST`.
    Element,
}

/// The columns of a function that takes a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct OfTable {
    pub keeps: Keeps,
    /// The columns that it adds. One that starts with `#` has no source, and one that ends with `*` is any name that starts so.
    pub adds: &'static [&'static str],
    /// The column of its table that those are made from, unless the arguments name some. With none, they are made from all.
    pub reads: Option<&'static str>,
}

/// The columns of its table that a function gives unchanged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keeps {
    All,
    /// Those that the argument of this name lists.
    Listed(&'static str),
    /// Those that the arguments name, or all of them if the argument of this name is left out.
    NamedOrAllWithout(&'static str),
    /// Those that no argument names.
    Unnamed,
}

impl Platforms {
    pub(crate) const POSTGRES: Self = Self(1);
    pub(crate) const REDSHIFT: Self = Self(1 << 1);
    pub(crate) const DUCKDB: Self = Self(1 << 2);
    pub(crate) const MYSQL: Self = Self(1 << 3);
    pub(crate) const TSQL: Self = Self(1 << 4);
    pub(crate) const SNOWFLAKE: Self = Self(1 << 5);
    pub(crate) const BIGQUERY: Self = Self(1 << 6);
    pub(crate) const HIVE: Self = Self(1 << 7);
    pub(crate) const SPARK: Self = Self(1 << 8);
    pub(crate) const TRINO: Self = Self(1 << 9);
    pub(crate) const CLICKHOUSE: Self = Self(1 << 10);
    pub(crate) const SQLITE: Self = Self(1 << 11);
    pub(crate) const ORACLE: Self = Self(1 << 12);
    pub(crate) const ALL: Self = Self(u16::MAX);

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Function {
    /// Whether the argument at this position, of `count`, only chooses among the others or among rows.
    pub(crate) fn only_chooses(&self, position: usize, count: usize) -> bool {
        let is_last = position + 1 == count;
        match self.choosers {
            Choosers::None => false,
            Choosers::First => position == 0,
            Choosers::Second => position == 1,
            Choosers::Conditions => position.is_multiple_of(2) && !is_last,
            Choosers::SubjectAndSearches => count >= 3 && (position == 0 || (position % 2 == 1 && !is_last)),
        }
    }

    /// Whether it builds a nested value or takes one apart.
    pub(crate) fn holds_parts(&self) -> bool {
        matches!(self.holds, Holds::Array | Holds::Element)
            || matches!(self.meaning, Meaning::Struct | Meaning::NamedStruct | Meaning::Zip)
    }

    /// Whether it can make several rows of one in a select list.
    pub(crate) fn gives_rows(&self) -> bool {
        self.in_select != InSelect::OneValue
    }
}

/// The steps by which the table builds its entries.
impl Function {
    pub(super) const fn scalar(names: &'static str) -> Self {
        Self {
            names,
            platforms: Platforms::ALL,
            kind: FunctionKind::Scalar,
            meaning: Meaning::Ordinary,
            reveals: Reveals::Value,
            choosers: Choosers::None,
            is_volatile: false,
            nulls: Nulls::Unknown,
            gives: Gives::Unknown,
            translation: None,
            grammar: Grammar::Plain,
            shape: Shape::Unknown,
            in_select: InSelect::OneValue,
            expects: Expects::Anything,
            carries: Carries::Likeness,
            holds: Holds::Nothing,
        }
    }

    pub(super) const fn aggregate(names: &'static str) -> Self {
        Self { kind: FunctionKind::Aggregate, ..Self::scalar(names) }
    }

    pub(super) const fn window(names: &'static str) -> Self {
        Self { kind: FunctionKind::Window, ..Self::scalar(names) }
    }

    pub(super) const fn table(names: &'static str, shape: Shape, in_select: InSelect) -> Self {
        Self { shape, in_select, ..Self::scalar(names) }
    }

    pub(super) const fn only(self, platforms: &[Platforms]) -> Self {
        let mut bits = 0;
        let mut index = 0;
        while index < platforms.len() {
            bits |= platforms[index].0;
            index += 1;
        }
        Self { platforms: Platforms(bits), ..self }
    }

    pub(super) const fn means(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    pub(super) const fn reveals(self, reveals: Reveals) -> Self {
        Self { reveals, ..self }
    }

    pub(super) const fn chooses_by(self, choosers: Choosers) -> Self {
        Self { choosers, ..self }
    }

    pub(super) const fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    pub(super) const fn gives(self, gives: Gives, nulls: Nulls) -> Self {
        Self { gives, nulls, ..self }
    }

    pub(super) const fn grammar(self, grammar: Grammar) -> Self {
        Self { grammar, ..self }
    }

    pub(super) const fn expects(self, expects: Expects) -> Self {
        Self { expects, ..self }
    }

    pub(super) const fn carries(self, carries: Carries) -> Self {
        Self { carries, ..self }
    }

    pub(super) const fn holds(self, holds: Holds) -> Self {
        Self { holds, ..self }
    }

    pub(super) const fn translated(self, translation: Translation) -> Self {
        Self { translation: Some(translation), ..self }
    }
}

impl Translation {
    /// Of a function that takes one argument.
    pub(super) const fn new(writing: Writing) -> Self {
        Self { least_arguments: 1, most_arguments: 1, writing, takes_distinct: false, caveat: Caveat::None }
    }

    pub(super) const fn arguments(self, least_arguments: usize, most_arguments: usize) -> Self {
        Self { least_arguments, most_arguments, ..self }
    }

    pub(super) const fn with_distinct(self) -> Self {
        Self { takes_distinct: true, ..self }
    }

    pub(super) const fn unless(self, caveat: Caveat) -> Self {
        Self { caveat, ..self }
    }
}
