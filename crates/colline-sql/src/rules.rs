//! A dialect is data. Code asks about a behaviour named here, never which dialect it has.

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
    /// A line that starts with `.` is a command to the client.
    pub dot_commands: bool,
    /// A lone `GO` ends a batch.
    pub go_batches: bool,

    // Grammar.
    /// Statements need no semicolons, and IF and WHILE govern the one that follows.
    pub transact: bool,
    /// DECLARE opens a section that lasts until BEGIN.
    pub declare_sections: bool,
    /// `SELECT a INTO x` assigns a variable, never creates a table.
    pub into_assigns: bool,
    /// `SELECT FROM t`, and any keyword after AS.
    pub empty_select_lists: bool,
    /// `INTERVAL -1 DAY`. Elsewhere `interval - 1` subtracts from a column.
    pub signed_intervals: bool,
    /// `KEY i (a)` and `INDEX i (a)` can stand among a table's columns.
    pub inline_indexes: bool,
    /// Inside a query, a procedure's variable is written `:x`, and a bare name is a column.
    pub variables_need_colon: bool,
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
    pub bare_date_parts: DateParts,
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
    /// The schema that an unqualified name is in when nothing else is set.
    pub implicit_schema: Option<&'static str>,
    pub unnamed_outputs: UnnamedOutputs,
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
    /// `SELECT a + 1 AS b, b * 2`, and `WHERE b > 0`.
    pub lateral_aliases: bool,
    /// `SELECT a + 1 AS a, a * 2` doubles the sum.
    pub aliases_shadow_columns: bool,
    /// `SELECT a + 1 AS a … GROUP BY a` groups by the sum.
    pub aliases_shadow_in_grouping: bool,
    /// A CTE can read itself without the word RECURSIVE.
    pub implicit_recursion: bool,
    /// Under WITH RECURSIVE, a CTE can read one that is listed after it.
    pub ctes_read_later_ones: bool,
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
    /// Its position between a prefix and a suffix.
    Position(&'static str, &'static str),
}

pub(crate) const ANSI: Rules = Rules {
    double_quoted_strings: false,
    backtick_names: false,
    bracket_names: false,
    backslash_escapes: false,
    dollar_strings: false,
    triple_quoted_strings: false,
    hash_comments: false,
    slash_comments: false,
    nested_comments: false,
    executable_comments: false,
    hash_names: false,
    at_variables: true,
    custom_operators: false,
    spaced_operators: false,
    stages: false,
    names_start_with_digits: false,
    project_paths: false,
    sqlplus: false,
    dot_commands: false,
    go_batches: false,
    transact: false,
    declare_sections: false,
    into_assigns: false,
    empty_select_lists: false,
    signed_intervals: true,
    inline_indexes: false,
    variables_need_colon: false,
    trailing_commas: false,
    colon_paths: false,
    arrow_lambdas: false,
    json_arrows: false,
    clickhouse_forms: false,
    columns_expression: false,
    prefix_aliases: false,
    convert_type_first: false,
    bare_date_parts: DateParts::Never,
    value_words: &["user", "system_user", "current_path"],
    folding: Folding::Upper,
    tables_keep_case: false,
    databases_hold_schemas: true,
    use_chooses_database: false,
    implicit_schema: None,
    unnamed_outputs: UnnamedOutputs::Text,
    pivot_names_keep_quotes: false,
    pivot_alias_first: false,
    pivot_drops_lone_alias: false,
    unpivot_values_first: false,
    values_columns: ("column", 1),
    lateral_aliases: false,
    aliases_shadow_columns: false,
    aliases_shadow_in_grouping: false,
    implicit_recursion: false,
    ctes_read_later_ones: false,
    implicit_lateral: false,
    struct_fields: false,
    row_values: false,
    paths_in_from: false,
    unnest_gives_values: false,
    using_keeps_order: false,
    create_fills_by_name: false,
    hidden_columns: &[],
    operators_named_by_token: false,
};

pub(crate) const GENERIC: Rules = Rules {
    inline_indexes: true,
    backtick_names: true,
    dollar_strings: true,
    hash_names: true,
    go_batches: true,
    trailing_commas: true,
    colon_paths: true,
    arrow_lambdas: true,
    json_arrows: true,
    bare_date_parts: DateParts::Either,
    value_words: &["sysdate", "systimestamp"],
    folding: Folding::Lenient,
    lateral_aliases: true,
    implicit_recursion: true,
    paths_in_from: true,
    ..ANSI
};

pub(crate) const POSTGRES: Rules = Rules {
    ctes_read_later_ones: true,
    custom_operators: true,
    signed_intervals: false,
    empty_select_lists: true,
    dollar_strings: true,
    nested_comments: true,
    at_variables: false,
    declare_sections: true,
    json_arrows: true,
    value_words: &["user", "system_user"],
    folding: Folding::Lower,
    implicit_schema: Some("public"),
    unnamed_outputs: UnnamedOutputs::Function,
    row_values: true,
    hidden_columns: &["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"],
    operators_named_by_token: true,
    ..ANSI
};

pub(crate) const REDSHIFT: Rules = Rules {
    ctes_read_later_ones: false,
    custom_operators: false,
    empty_select_lists: false,
    backslash_escapes: true,
    hash_names: true,
    convert_type_first: true,
    bare_date_parts: DateParts::First,
    value_words: &["user", "sysdate", "current_user_id", "current_aws_account", "current_namespace"],
    folding: Folding::Ignored,
    lateral_aliases: true,
    struct_fields: true,
    row_values: false,
    paths_in_from: true,
    hidden_columns: &["$path", "$size"],
    operators_named_by_token: false,
    ..POSTGRES
};

pub(crate) const DUCKDB: Rules = Rules {
    ctes_read_later_ones: false,
    custom_operators: false,
    values_columns: ("col", 0),
    empty_select_lists: false,
    dot_commands: true,
    declare_sections: false,
    trailing_commas: true,
    arrow_lambdas: true,
    columns_expression: true,
    prefix_aliases: true,
    value_words: &[],
    folding: Folding::Ignored,
    implicit_schema: Some("main"),
    unnamed_outputs: UnnamedOutputs::Text,
    lateral_aliases: true,
    implicit_lateral: true,
    struct_fields: true,
    using_keeps_order: true,
    hidden_columns: &["rowid"],
    operators_named_by_token: false,
    ..POSTGRES
};

pub(crate) const MYSQL: Rules = Rules {
    inline_indexes: true,
    values_columns: ("column_", 0),
    double_quoted_strings: true,
    backtick_names: true,
    backslash_escapes: true,
    hash_comments: true,
    executable_comments: true,
    names_start_with_digits: true,
    into_assigns: true,
    json_arrows: true,
    bare_date_parts: DateParts::FirstOfThree,
    value_words: &["utc_date", "utc_time", "utc_timestamp"],
    folding: Folding::Ignored,
    databases_hold_schemas: false,
    create_fills_by_name: true,
    hidden_columns: &["_rowid"],
    ..ANSI
};

pub(crate) const TSQL: Rules = Rules {
    inline_indexes: true,
    spaced_operators: true,
    unpivot_values_first: true,
    bracket_names: true,
    nested_comments: true,
    hash_names: true,
    go_batches: true,
    transact: true,
    convert_type_first: true,
    bare_date_parts: DateParts::First,
    value_words: &["user", "system_user"],
    folding: Folding::Ignored,
    use_chooses_database: true,
    implicit_schema: Some("dbo"),
    implicit_recursion: true,
    hidden_columns: &["identitycol", "rowguidcol"],
    ..ANSI
};

pub(crate) const SNOWFLAKE: Rules = Rules {
    variables_need_colon: true,
    pivot_names_keep_quotes: true,
    backslash_escapes: true,
    dollar_strings: true,
    slash_comments: true,
    stages: true,
    declare_sections: true,
    into_assigns: true,
    trailing_commas: true,
    colon_paths: true,
    arrow_lambdas: true,
    bare_date_parts: DateParts::First,
    value_words: &[],
    use_chooses_database: true,
    implicit_schema: Some("public"),
    lateral_aliases: true,
    implicit_recursion: true,
    hidden_columns: &[
        "metadata$action",
        "metadata$isupdate",
        "metadata$row_id",
        "metadata$filename",
        "metadata$file_row_number",
    ],
    ..ANSI
};

pub(crate) const BIGQUERY: Rules = Rules {
    ctes_read_later_ones: true,
    unpivot_values_first: true,
    pivot_alias_first: true,
    double_quoted_strings: true,
    backtick_names: true,
    backslash_escapes: true,
    triple_quoted_strings: true,
    hash_comments: true,
    project_paths: true,
    trailing_commas: true,
    bare_date_parts: DateParts::Last,
    value_words: &["current_datetime"],
    folding: Folding::Ignored,
    tables_keep_case: true,
    unnamed_outputs: UnnamedOutputs::Position("f", "_"),
    aliases_shadow_in_grouping: true,
    struct_fields: true,
    row_values: true,
    paths_in_from: true,
    unnest_gives_values: true,
    hidden_columns: &["_partitiontime", "_partitiondate", "_table_suffix", "_file_name"],
    ..ANSI
};

pub(crate) const HIVE: Rules = Rules {
    values_columns: ("col", 1),
    double_quoted_strings: true,
    backtick_names: true,
    backslash_escapes: true,
    names_start_with_digits: true,
    value_words: &[],
    folding: Folding::Ignored,
    databases_hold_schemas: false,
    implicit_schema: Some("default"),
    unnamed_outputs: UnnamedOutputs::Position("_c", ""),
    struct_fields: true,
    hidden_columns: &["input__file__name", "block__offset__inside__file", "grouping__id"],
    ..ANSI
};

pub(crate) const SPARK: Rules = Rules {
    pivot_drops_lone_alias: true,
    dollar_strings: true,
    nested_comments: true,
    colon_paths: true,
    arrow_lambdas: true,
    bare_date_parts: DateParts::FirstOfThree,
    databases_hold_schemas: true,
    unnamed_outputs: UnnamedOutputs::Text,
    lateral_aliases: true,
    hidden_columns: &["_metadata", "grouping__id"],
    ..HIVE
};

pub(crate) const TRINO: Rules = Rules {
    values_columns: ("_col", 0),
    backtick_names: true,
    dollar_strings: true,
    arrow_lambdas: true,
    value_words: &["current_path"],
    folding: Folding::Ignored,
    unnamed_outputs: UnnamedOutputs::Position("_col", ""),
    struct_fields: true,
    hidden_columns: &["$path", "$file_modified_time", "$file_size", "$partition", "$bucket"],
    ..ANSI
};

pub(crate) const CLICKHOUSE: Rules = Rules {
    inline_indexes: true,
    values_columns: ("c", 1),
    backtick_names: true,
    backslash_escapes: true,
    dollar_strings: true,
    hash_comments: true,
    nested_comments: true,
    trailing_commas: true,
    arrow_lambdas: true,
    clickhouse_forms: true,
    columns_expression: true,
    bare_date_parts: DateParts::FirstOfThree,
    value_words: &["inf", "nan"],
    folding: Folding::Exact,
    databases_hold_schemas: false,
    implicit_schema: Some("default"),
    lateral_aliases: true,
    aliases_shadow_columns: true,
    struct_fields: true,
    using_keeps_order: true,
    create_fills_by_name: true,
    hidden_columns: &[
        "_part",
        "_partition_id",
        "_table",
        "_file",
        "_path",
        "_shard_num",
        "_topic",
        "_offset",
        "_timestamp",
    ],
    ..ANSI
};

pub(crate) const SQLITE: Rules = Rules {
    ctes_read_later_ones: true,
    backtick_names: true,
    bracket_names: true,
    dot_commands: true,
    json_arrows: true,
    value_words: &[],
    folding: Folding::Ignored,
    databases_hold_schemas: false,
    implicit_schema: Some("main"),
    implicit_recursion: true,
    using_keeps_order: true,
    hidden_columns: &["rowid", "oid", "_rowid_"],
    ..ANSI
};

pub(crate) const ORACLE: Rules = Rules {
    spaced_operators: true,
    pivot_names_keep_quotes: true,
    hash_names: true,
    at_variables: false,
    sqlplus: true,
    declare_sections: true,
    into_assigns: true,
    value_words: &[
        "user",
        "uid",
        "sysdate",
        "systimestamp",
        "rownum",
        "rowid",
        "level",
        "dbtimezone",
        "sessiontimezone",
        "ora_rowscn",
    ],
    databases_hold_schemas: false,
    implicit_recursion: true,
    ..ANSI
};
