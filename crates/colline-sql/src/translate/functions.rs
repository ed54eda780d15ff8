//! The table of functions that can be translated. `docs/measures.md` lists them, and `checks/functions.py` runs them.

use crate::DataKind;

pub(super) struct Function {
    pub names: &'static [&'static str],
    /// The least and the most arguments.
    pub arity: (usize, usize),
    pub nulls: Nulls,
    pub gives: Gives,
    pub writing: Writing,
}

/// What a function does with NULL arguments.
#[derive(Clone, Copy, PartialEq)]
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
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gives {
    /// One of its arguments.
    Argument,
    /// A number of the type of its argument.
    Number,
    /// A number whose type differs between dialects if its argument is an integer.
    Rounded,
    Fixed(DataKind),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writing {
    /// For standard SQL, Snowflake and Databricks. `$0` is an argument, `#0` one beside an operator, and `$*` all.
    Template([&'static str; 3]),
    /// Its meaning differs between dialects, so `calls.rs` has it by name.
    Special,
}

const MANY: usize = usize::MAX;

const fn all(template: &'static str) -> Writing {
    Writing::Template([template; 3])
}

macro_rules! functions {
    ($($($name:literal)|+ ($least:expr, $most:expr) $nulls:ident $gives:expr => $writing:expr;)*) => {{
        use DataKind::{BigInteger, Boolean, Date, Float, Integer, Text};
        use Gives::{Argument, Fixed, Number, Rounded, Unknown};
        use Writing::{Special, Template};
        &[$(Function { names: &[$($name),+], arity: ($least, $most), nulls: Nulls::$nulls, gives: $gives, writing: $writing }),*]
    }};
}

const FUNCTIONS: &[Function] = functions! {
    "SUM" (1, 1) Skipped Number => all("SUM($0)");
    "MIN" (1, 1) Skipped Argument => all("MIN($0)");
    "MAX" (1, 1) Skipped Argument => all("MAX($0)");
    "AVG" | "MEAN" (1, 1) Skipped Fixed(Float) => all("AVG($0)");
    "COUNT" | "COUNT_BIG" (1, 1) Uncounted Fixed(BigInteger) => all("COUNT($0)");
    "COUNT_IF" | "COUNTIF" (1, 1) Other Fixed(BigInteger) => Special;
    "STDDEV_SAMP" | "STDEV" | "STDDEV" (1, 1) Skipped Fixed(Float) => all("STDDEV_SAMP($0)");
    "STDDEV_POP" | "STDEVP" (1, 1) Skipped Fixed(Float) => all("STDDEV_POP($0)");
    "VAR_SAMP" | "VARIANCE" (1, 1) Skipped Fixed(Float) => all("VAR_SAMP($0)");
    "VAR_POP" | "VARP" (1, 1) Skipped Fixed(Float) => all("VAR_POP($0)");
    "MEDIAN" (1, 1) Skipped Fixed(Float) => Template(["PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY $0)", "MEDIAN($0)", "MEDIAN($0)"]);
    "BOOL_OR" | "LOGICAL_OR" | "BOOLOR_AGG" (1, 1) Skipped Fixed(Boolean) =>
        Template(["(MAX(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END) = 1)", "BOOLOR_AGG($0)", "BOOL_OR($0)"]);
    "BOOL_AND" | "LOGICAL_AND" | "BOOLAND_AGG" | "EVERY" (1, 1) Skipped Fixed(Boolean) =>
        Template(["(MIN(CASE WHEN $0 THEN 1 WHEN NOT #0 THEN 0 END) = 1)", "BOOLAND_AGG($0)", "BOOL_AND($0)"]);

    "COALESCE" | "IFNULL" | "NVL" | "ISNULL" (2, MANY) Skipped Argument => all("COALESCE($*)");
    "NULLIF" (2, 2) SpreadFromFirst Argument => Special;
    "ZEROIFNULL" (1, 1) Other Number => all("COALESCE($0, 0)");
    "NULLIFZERO" (1, 1) Spread Number => all("NULLIF($0, 0)");
    "IF" | "IFF" | "IIF" (3, 3) Chosen Argument => Special;
    "NVL2" (3, 3) Chosen Argument => Special;
    "GREATEST" | "LEAST" (2, 6) Skipped Argument => Special;

    "ABS" (1, 1) Spread Number => all("ABS($0)");
    "SIGN" (1, 1) Spread Rounded => all("SIGN($0)");
    "FLOOR" (1, 1) Spread Rounded => all("FLOOR($0)");
    "CEIL" | "CEILING" (1, 1) Spread Rounded => Template(["CEILING($0)", "CEIL($0)", "CEIL($0)"]);
    "ROUND" (1, 2) Spread Rounded => all("ROUND($*)");
    "SQRT" (1, 1) Spread Fixed(Float) => all("SQRT($0)");
    "EXP" (1, 1) Spread Fixed(Float) => all("EXP($0)");
    "LN" (1, 1) Spread Fixed(Float) => all("LN($0)");
    "LOG10" (1, 1) Spread Fixed(Float) => Template(["LOG10($0)", "LOG(10, $0)", "LOG10($0)"]);
    "POWER" | "POW" (2, 2) Spread Fixed(Float) => all("POWER($0, $1)");
    "MOD" (2, 2) Spread Number => Special;
    "SAFE_DIVIDE" | "TRY_DIVIDE" | "DIV0" (2, 2) Spread Fixed(Float) => Special;

    "LOWER" (1, 1) Spread Fixed(Text) => all("LOWER($0)");
    "UPPER" (1, 1) Spread Fixed(Text) => all("UPPER($0)");
    "LENGTH" | "CHAR_LENGTH" | "CHARACTER_LENGTH" (1, 1) Spread Fixed(Integer) =>
        Template(["CHAR_LENGTH($0)", "LENGTH($0)", "LENGTH($0)"]);
    "CONCAT" (2, MANY) Other Fixed(Text) => Special;

    "CAST" (1, 1) Spread Unknown => Special;
    "DATE" (1, 1) Spread Fixed(Date) => all("CAST($0 AS DATE)");
    "YEAR" (1, 1) Spread Fixed(Integer) => all("EXTRACT(YEAR FROM $0)");
    "MONTH" (1, 1) Spread Fixed(Integer) => all("EXTRACT(MONTH FROM $0)");
    "DAY" (1, 1) Spread Fixed(Integer) => all("EXTRACT(DAY FROM $0)");
    "EXTRACT" (1, 1) Other Unknown => Special;
    "DATEDIFF" | "DATE_DIFF" (2, 3) Other Fixed(Integer) => Special;
};

pub(super) fn function(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.names.contains(&name))
}

pub(crate) fn nulls_of(name: &str) -> Option<Nulls> {
    function(name).map(|function| function.nulls)
}
