//! Where dialects give the same expression different values. A formula is translated by these.

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Values {
    pub division: Division,
    /// `x / 0` is NULL, not an error.
    pub null_on_zero_divisor: bool,
    /// A quotient of decimals is a decimal, not a float.
    pub exact_decimal_quotients: bool,
    /// The sum of BIGINTs is a decimal, so dividing it keeps the remainder.
    pub sums_widen_to_decimal: bool,
    /// `COUNT_IF` of nothing but NULLs is NULL.
    pub count_if_sums: bool,
    /// A DECIMAL holds whatever it is given, so its whole values divide as integers.
    pub loose_decimals: bool,
    /// DATE is a type, and has no time.
    pub plain_dates: bool,
    /// The mean of integers is an integer.
    pub integer_averages: bool,
    pub integer_cast: IntegerCast,
    /// The precision and scale of a DECIMAL that gives none. Without any, it holds every number exactly.
    pub bare_decimal: Option<(u8, u8)>,
    /// `ROUND(2.5)` is 2 where its argument is a float.
    pub floats_round_to_even: bool,
    /// `GREATEST(1, NULL)` is 1.
    pub extremes_skip_nulls: bool,
    /// `CONCAT('a', NULL)` is `'a'`.
    pub concat_skips_nulls: bool,
    /// `a || b` is text, and NULL if either is.
    pub standard_pipes: bool,
    /// `'a' = 'A'` under the usual collation.
    pub text_ignores_case: bool,
    pub like_ignores_case: bool,
    /// `LENGTH` counts bytes.
    pub length_in_bytes: bool,
    /// `STDDEV` and `VARIANCE` are those of a sample.
    pub sample_variance: bool,
    /// `DATEDIFF(day, a, b)` counts the midnights between them, not whole days.
    pub counts_day_boundaries: bool,
    /// An outer join pads with NULL, and an aggregate of no rows is NULL, not the type's zero.
    pub pads_with_nulls: bool,
    /// `DATE_DIFF(a, b, day)` of two times counts the whole days between them.
    pub times_differ_by_whole_days: bool,
    /// `ISNULL(a, b)` has the type of `a`, whatever `b` is.
    pub isnull_keeps_first_type: bool,
    /// A cast to a DECIMAL drops the digits that do not fit, and does not round.
    pub decimal_cast_truncates: bool,
    /// `7.5 % 2` is 1, since both sides are made integers first.
    pub remainder_of_integers: bool,
    /// `STDDEV` and `VARIANCE` of one row are 0, not NULL.
    pub one_row_varies_by_zero: bool,
}

/// What `7 / 2` is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Division {
    /// 3.5.
    Exact,
    /// 3.
    Truncates,
    /// The dialect does not say, so the operator is written as it is.
    Unstated,
}

/// What `CAST(2.5 AS INTEGER)` is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IntegerCast {
    /// 3.
    Rounds,
    /// 3, but 2 for a float.
    RoundsFloatsToEven,
    /// 2.
    Truncates,
    Unstated,
}

pub(super) const ANSI: Values = Values {
    division: Division::Unstated,
    null_on_zero_divisor: false,
    exact_decimal_quotients: true,
    sums_widen_to_decimal: false,
    count_if_sums: false,
    loose_decimals: false,
    plain_dates: true,
    integer_averages: false,
    integer_cast: IntegerCast::Unstated,
    bare_decimal: None,
    floats_round_to_even: false,
    extremes_skip_nulls: false,
    concat_skips_nulls: false,
    standard_pipes: true,
    text_ignores_case: false,
    like_ignores_case: false,
    length_in_bytes: false,
    sample_variance: true,
    counts_day_boundaries: true,
    pads_with_nulls: true,
    times_differ_by_whole_days: false,
    isnull_keeps_first_type: false,
    decimal_cast_truncates: false,
    remainder_of_integers: false,
    one_row_varies_by_zero: false,
};

pub(super) const POSTGRES: Values = Values {
    division: Division::Truncates,
    sums_widen_to_decimal: true,
    integer_cast: IntegerCast::RoundsFloatsToEven,
    floats_round_to_even: true,
    extremes_skip_nulls: true,
    concat_skips_nulls: true,
    ..ANSI
};

pub(super) const REDSHIFT: Values = Values {
    sums_widen_to_decimal: false,
    integer_averages: true,
    bare_decimal: Some((18, 0)),
    concat_skips_nulls: false,
    ..POSTGRES
};

pub(super) const DUCKDB: Values = Values {
    division: Division::Exact,
    exact_decimal_quotients: false,
    sums_widen_to_decimal: false,
    count_if_sums: true,
    bare_decimal: Some((18, 3)),
    floats_round_to_even: false,
    ..POSTGRES
};

pub(super) const MYSQL: Values = Values {
    division: Division::Exact,
    null_on_zero_divisor: true,
    integer_cast: IntegerCast::RoundsFloatsToEven,
    bare_decimal: Some((10, 0)),
    floats_round_to_even: true,
    standard_pipes: false,
    text_ignores_case: true,
    like_ignores_case: true,
    length_in_bytes: true,
    sample_variance: false,
    counts_day_boundaries: false,
    ..ANSI
};

pub(super) const TSQL: Values = Values {
    isnull_keeps_first_type: true,
    division: Division::Truncates,
    integer_averages: true,
    integer_cast: IntegerCast::Truncates,
    bare_decimal: Some((18, 0)),
    extremes_skip_nulls: true,
    concat_skips_nulls: true,
    text_ignores_case: true,
    like_ignores_case: true,
    ..ANSI
};

pub(super) const SNOWFLAKE: Values =
    Values { division: Division::Exact, integer_cast: IntegerCast::Rounds, bare_decimal: Some((38, 0)), ..ANSI };

pub(super) const BIGQUERY: Values =
    Values { bare_decimal: Some((38, 9)), times_differ_by_whole_days: true, ..SNOWFLAKE };

pub(super) const HIVE: Values = Values {
    division: Division::Exact,
    null_on_zero_divisor: true,
    integer_cast: IntegerCast::Truncates,
    bare_decimal: Some((10, 0)),
    sample_variance: false,
    counts_day_boundaries: false,
    ..ANSI
};

pub(super) const SPARK: Values = Values { extremes_skip_nulls: true, sample_variance: true, ..HIVE };

pub(super) const TRINO: Values = Values { division: Division::Truncates, counts_day_boundaries: false, ..SNOWFLAKE };

pub(super) const CLICKHOUSE: Values = Values {
    division: Division::Exact,
    integer_cast: IntegerCast::Truncates,
    bare_decimal: Some((10, 0)),
    floats_round_to_even: true,
    extremes_skip_nulls: true,
    length_in_bytes: true,
    pads_with_nulls: false,
    decimal_cast_truncates: true,
    ..ANSI
};

pub(super) const SQLITE: Values = Values {
    division: Division::Truncates,
    null_on_zero_divisor: true,
    integer_cast: IntegerCast::Truncates,
    loose_decimals: true,
    remainder_of_integers: true,
    plain_dates: false,
    concat_skips_nulls: true,
    like_ignores_case: true,
    ..ANSI
};

pub(super) const ORACLE: Values = Values {
    one_row_varies_by_zero: true,
    division: Division::Exact,
    integer_cast: IntegerCast::Rounds,
    plain_dates: false,
    concat_skips_nulls: true,
    standard_pipes: false,
    ..ANSI
};
