//! A dialect is data. Code asks about a behaviour named here, never which dialect it has.

mod dialects;
mod precedences;
mod types;
mod values;

pub(crate) use dialects::*;
pub(crate) use precedences::{Precedence, Precedences};
pub(crate) use types::{Brackets, DecimalSizes, TypeRules};
pub(crate) use values::{Division, IntegerCast, Values};

use crate::functions::Platforms;

pub(crate) struct Rules {
    // What the text means.
    /// `"x"` is a string, not a name.
    pub double_quoted_strings: bool,
    pub backtick_names: bool,
    /// `[x]` is a name.
    pub bracket_names: bool,
    /// `'it\'s'`.
    pub backslash_escapes: bool,
    /// `$$text$$` and `$tag$text$tag$`.
    pub dollar_strings: bool,
    pub triple_quoted_strings: bool,
    pub hash_comments: bool,
    /// `// comment`.
    pub slash_comments: bool,
    pub nested_comments: bool,
    /// `a--b` subtracts, since a comment needs a space after its dashes.
    pub dashes_need_space: bool,
    /// `/*! … */` holds SQL that runs.
    pub executable_comments: bool,
    /// `#scratch` is a name.
    pub hash_names: bool,
    /// `@x` is a variable, not an operator and a name.
    pub at_variables: bool,
    /// Any run of operator characters is one operator, since extensions define their own.
    pub custom_operators: bool,
    /// `< =` is `<=`.
    pub spaced_operators: bool,
    /// `@stage/path` is a place that holds files.
    pub stages: bool,
    /// `1st_day` is a name.
    pub names_start_with_digits: bool,
    /// `my-project.d.t` and `` `my-project.d.t` `` are tables of three parts.
    pub project_paths: bool,
    /// `&name` is a placeholder, and a lone `/` ends a batch.
    pub sqlplus: bool,
    /// `&{name}` is a placeholder.
    pub braced_ampersands: bool,
    /// A line that starts with `.` is a command to the client.
    pub dot_commands: bool,
    /// A lone `GO` ends a batch.
    pub go_batches: bool,

    // What the engine checks.
    /// It refuses what standard SQL does, such as an aggregate in WHERE or two columns of one name.
    pub is_strict: bool,
    /// `MAX(SUM(x))` can be valid.
    pub nests_aggregates: bool,
    /// An INSERT that lists no columns can leave the last ones out.
    pub takes_short_rows: bool,
    /// It refuses an unqualified name that two tables have, and does not take the first.
    pub refuses_ambiguous_names: bool,
    pub ungrouped_columns: UngroupedColumns,

    // Grammar.
    /// Statements need no semicolons, and IF and WHILE govern the one that follows.
    pub transact: bool,
    /// DECLARE opens a section that lasts until BEGIN.
    pub declare_sections: bool,
    /// `SELECT a INTO x` assigns a variable, never creates a table.
    pub into_assigns: bool,
    /// Routines and variables can be in packages, `rows(i)` is an element, and a function needs no brackets.
    pub has_packages: bool,
    /// `$1` is a routine's first parameter, which need not have a name.
    pub positional_parameters: bool,
    /// A table's name is the type of its rows too.
    pub tables_are_types: bool,
    /// `@x` lasts as long as the connection, and routines see it.
    pub session_variables: bool,
    /// A macro can be given a table's name with no quotes.
    pub bare_names_as_arguments: bool,
    /// Routines of one name can differ in their parameters.
    pub overloads_routines: bool,
    /// A function that a user defines can read tables.
    pub functions_read_tables: bool,
    /// `SELECT FROM t`, and any keyword after AS.
    pub empty_select_lists: bool,
    /// `INTERVAL -1 DAY`. Elsewhere `interval - 1` subtracts from a column.
    pub signed_intervals: bool,
    /// `KEY i (a)` and `INDEX i (a)` can stand among a table's columns.
    pub inline_indexes: bool,
    /// Inside a query, a procedure's variable is written `:x`, and a bare name is a column.
    pub variables_need_colon: bool,
    /// `VALUES (1) AS t (a)` as a query, a view with only USING, and an arm of `FROM … INSERT` with its own FROM.
    pub hive_forms: bool,
    /// `name.upper()` is `upper(name)`.
    pub chained_calls: bool,
    /// A column's DEFAULT can be computed from the other columns of its row.
    pub defaults_read_columns: bool,
    /// `shape.area()` can be a method of a column, and not a function in a schema.
    pub column_methods: bool,
    /// `->>` ends a statement, whose rows a later one reads as `$1`.
    pub chains_statements: bool,
    /// `PIVOT t ON k` is a query.
    pub pivot_statements: bool,
    /// `FROM "data.csv"` reads a file.
    pub quoted_files: bool,
    /// `UNNEST(xs) AS u` has a column called `unnest`, not `u`.
    pub unnest_names_column: bool,
    /// A routine's body can be a bare SET or WITH, and `BINARY x` is an operator.
    pub mysql_forms: bool,
    /// `SELECT a, FROM t`.
    pub trailing_commas: bool,
    /// `payload:device.os`.
    pub colon_paths: bool,
    /// `x -> x + 1` in an argument is a lambda.
    pub arrow_lambdas: bool,
    /// `doc -> 'key'` reads JSON.
    pub json_arrows: bool,
    /// `a ? b : c`, `t FINAL`, `FORMAT JSON`, `WITH 1 AS x` and `f(a)(b)`.
    pub clickhouse_forms: bool,
    /// `COLUMNS('regex')` and `COLUMNS(*)` stand for several columns.
    pub columns_expression: bool,
    /// `SELECT total: a + b`.
    pub prefix_aliases: bool,
    /// `CONVERT(int, x)` rather than `CONVERT(x, int)`.
    pub convert_type_first: bool,
    /// Any name before a string is its type, as in `uint256 '1'`. Elsewhere the string may be an alias.
    pub named_type_constants: bool,
    pub bare_date_parts: DateParts,
    pub precedences: Precedences,
    /// Whose entries in the table of functions it has.
    pub platforms: Platforms,
    /// Words that are values, not columns, when they stand alone and unquoted.
    pub value_words: &'static [&'static str],

    // Names.
    pub folding: Folding,
    /// Table names differ by case even where column names do not.
    pub tables_keep_case: bool,
    /// Whether a database holds schemas. If not, "database" is another word for schema.
    pub databases_hold_schemas: bool,
    /// `USE x` chooses a database, not a schema.
    pub use_chooses_database: bool,
    /// `CREATE DATABASE` and `CREATE SCHEMA` also do what `USE` does.
    pub create_chooses_defaults: bool,
    /// The schema that `CREATE GLOBAL TEMPORARY VIEW` puts its view in.
    pub global_temporary_schema: Option<&'static str>,
    /// Schemas that hold no tables of their own: `LIVE.orders` is the table that is created as `orders`.
    pub virtual_schemas: &'static [&'static str],
    /// The schema that an unqualified name is in when nothing else is set.
    pub implicit_schema: Option<&'static str>,
    /// A temporary table is in a schema as any other is, and hides the stored table of its name there.
    pub temporaries_have_schemas: bool,
    pub unnamed_outputs: UnnamedOutputs,
    /// A table or a subquery that would have a name twice puts this and a number after the second, as in `id_1`.
    pub repeated_name_separator: Option<&'static str>,
    /// `PIVOT (… IN ('Q1'))` makes a column whose name has the quotes.
    pub pivot_names_keep_quotes: bool,
    /// `PIVOT (SUM(x) AS total … IN ('q1'))` makes `total_q1`, not `q1_total`.
    pub pivot_alias_first: bool,
    /// The alias of a pivot's only aggregate is left out of its columns' names.
    pub pivot_drops_lone_alias: bool,
    /// UNPIVOT puts its value column before its name column.
    pub unpivot_values_first: bool,
    /// The columns of VALUES have this prefix, and are numbered from this number.
    pub values_columns: (&'static str, usize),

    // Scoping.
    /// `SELECT a + 1 AS b, b * 2`.
    pub lateral_aliases: bool,
    /// `SELECT a + 1 AS b … WHERE b > 0`.
    pub aliases_in_where: bool,
    /// A join's condition sees the select list's aliases.
    pub aliases_in_joins: bool,
    /// `SELECT a + 1 AS a, a * 2` doubles the sum.
    pub aliases_shadow_columns: bool,
    /// `SELECT a + 1 AS a … GROUP BY a` groups by the sum.
    pub aliases_shadow_in_grouping: bool,
    /// `SELECT max(b) AS a … HAVING a > 0` tests the maximum, unless `a` is a key of GROUP BY.
    pub aliases_shadow_in_having: bool,
    /// A CTE can read itself without the word RECURSIVE.
    pub implicit_recursion: bool,
    /// Under WITH RECURSIVE, a CTE can read one that is listed after it.
    pub ctes_read_later_ones: bool,
    /// `WITH c AS (…) UPDATE c` changes the table under the CTE, and not a table that is called `c`.
    pub ctes_are_writable: bool,
    /// A subquery in FROM sees the items before it without the word LATERAL.
    pub implicit_lateral: bool,
    /// In `a.b`, `a` can be a column.
    pub struct_fields: bool,
    /// A table's alias is a value: the whole row.
    pub row_values: bool,
    /// `FROM orders o, o.items` reads an array.
    pub paths_in_from: bool,
    /// `UNNEST(xs) AS x` names the element, whose fields are columns too.
    pub unnest_gives_values: bool,
    /// `*` over `JOIN … USING` leaves the keys where the left table has them, not first.
    pub using_keeps_order: bool,
    /// `CREATE TABLE t (a int) AS SELECT b` matches the query's columns to the list by name.
    pub create_fills_by_name: bool,
    /// Columns that every table has and `*` leaves out.
    pub hidden_columns: &'static [&'static str],
    /// An OPERATOR's `op_type` is its token, `+`, rather than `ADDITION`.
    pub operators_named_by_token: bool,

    // What runs.
    /// The platform refuses rows that break a primary, unique or foreign key.
    pub keys_are_enforced: bool,
    /// A write to a view changes the table under it.
    pub views_pass_writes: bool,
    pub values: Values,
    pub types: TypeRules,
}

/// What case does to a name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Folding {
    /// Unquoted names are lower-cased; quoted ones are exact.
    Lower,
    /// Unquoted names are upper-cased; quoted ones are exact.
    Upper,
    /// Case never matters.
    Ignored,
    /// Case never matters, but a quoted name keeps its spelling.
    Lenient,
    /// Case always matters.
    Exact,
}

/// What the engine does with an output that is neither a key of GROUP BY nor inside an aggregate.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UngroupedColumns {
    Refused,
    /// It is allowed if the keys hold its table's primary key.
    AllowedByKey,
    Allowed,
}

/// Where a date function takes its unit as a bare word.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DateParts {
    Never,
    /// `DATEADD(day, 1, d)` and `DATE_TRUNC(month, d)`.
    First,
    /// `TIMESTAMPADD(day, 1, d)`, but `DATE_TRUNC('month', d)`.
    FirstOfThree,
    /// `DATE_TRUNC(d, MONTH)`.
    Last,
    Either,
}

/// The name of an output that has no alias and is not a column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UnnamedOutputs {
    /// Its text.
    Text,
    /// Its function, the column inside its cast, or `?column?`.
    Function,
    /// This prefix and its position, from 0.
    Position(&'static str),
    /// `f0_`, `f1_` and so on, counting only such outputs.
    Counted,
}
