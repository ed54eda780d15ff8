//! What the parser must know of particular functions. Names are in lower case.

use crate::rules::DateParts;

/// Functions that are called without brackets, in every dialect that has them.
pub(super) fn is_value_word(word: &str) -> bool {
    matches!(
        word,
        "current_date"
            | "current_time"
            | "current_timestamp"
            | "current_user"
            | "current_role"
            | "current_schema"
            | "current_catalog"
            | "session_user"
            | "localtime"
            | "localtimestamp"
    )
}

pub(super) fn is_date_part(word: &str) -> bool {
    let singular = word.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(word);
    let singular = singular.strip_prefix("sql_tsi_").unwrap_or(singular);
    matches!(
        singular,
        "year"
            | "quarter"
            | "month"
            | "week"
            | "day"
            | "hour"
            | "minute"
            | "second"
            | "millisecond"
            | "microsecond"
            | "nanosecond"
            | "decade"
            | "century"
            | "centurie"
            | "millennium"
            | "millennia"
            | "epoch"
            | "isoyear"
            | "isoweek"
            | "iso_week"
            | "isowk"
            | "isoww"
            | "dayofweek"
            | "dayofyear"
            | "dayofmonth"
            | "dayofweekiso"
            | "dayofweek_iso"
            | "weekday"
            | "weekofyear"
            | "weekiso"
            | "week_iso"
            | "yearofweek"
            | "yearofweekiso"
            | "yearday"
            | "dow"
            | "doy"
            | "woy"
            | "isodow"
            | "dow_iso"
            | "y"
            | "yy"
            | "yyy"
            | "yyyy"
            | "yr"
            | "q"
            | "qq"
            | "qtr"
            | "m"
            | "mm"
            | "mon"
            | "w"
            | "wk"
            | "ww"
            | "wy"
            | "d"
            | "dd"
            | "dy"
            | "dw"
            | "h"
            | "hh"
            | "hr"
            | "mi"
            | "n"
            | "min"
            | "s"
            | "ss"
            | "sec"
            | "ms"
            | "msec"
            | "millisec"
            | "us"
            | "usec"
            | "mc"
            | "microsec"
            | "ns"
            | "nsec"
            | "nanosec"
            | "tz"
            | "tzoffset"
            | "tzh"
            | "tzm"
            | "timezone_hour"
            | "timezone_minute"
            | "epoch_second"
            | "epoch_millisecond"
            | "epoch_microsecond"
            | "epoch_nanosecond"
            | "year_month"
            | "day_hour"
            | "day_minute"
            | "day_second"
            | "day_microsecond"
            | "hour_minute"
            | "hour_second"
            | "hour_microsecond"
            | "minute_second"
            | "minute_microsecond"
            | "second_microsecond"
    )
}

/// Whether this argument of the function is a unit such as `day` when written as a bare word.
pub(super) fn takes_date_part(function: &str, position: usize, count: usize, style: DateParts) -> bool {
    let shifts = matches!(
        function,
        "dateadd"
            | "datediff"
            | "datediff_big"
            | "datesub"
            | "date_add"
            | "date_sub"
            | "date_diff"
            | "timeadd"
            | "timediff"
            | "timestampadd"
            | "timestampdiff"
            | "timestampsub"
            | "timestamp_add"
            | "timestamp_sub"
            | "timestamp_diff"
            | "date_bucket"
    );
    let takes_first =
        matches!(function, "date_trunc" | "datetrunc" | "date_part" | "datepart" | "datename" | "pgdate_part");
    let first_of_three = position == 0 && count >= 3 && shifts;
    let first = first_of_three || (position == 0 && takes_first) || (position == 1 && function == "last_day");
    let last = (position == 1 && (function.ends_with("_trunc") || function == "last_day"))
        || (position == 2 && function.ends_with("_diff"));
    match style {
        DateParts::Never => false,
        DateParts::FirstOfThree => first_of_three,
        DateParts::First => first,
        DateParts::Last => last,
        DateParts::Either => first || last,
    }
}

/// Whether this argument of the function is a type or a keyword, whatever it says.
pub(super) fn takes_keyword(function: &str, position: usize, convert_type_first: bool) -> bool {
    match function {
        "convert" | "try_convert" => position == usize::from(!convert_type_first),
        "identity" => position == 0 && convert_type_first,
        "get_format" => position == 0,
        "normalize" | "normalize_and_casefold" => position == 1,
        _ => false,
    }
}

/// Methods of T-SQL's xml, spatial and hierarchy types, which look like functions in a schema.
pub(super) fn is_method(name: &str) -> bool {
    matches!(
        name,
        "value"
            | "query"
            | "exist"
            | "nodes"
            | "tostring"
            | "getlevel"
            | "getancestor"
            | "isdescendantof"
            | "getstringval"
            | "getclobval"
    ) || matches!(
        name,
        "stdistance"
            | "stintersects"
            | "stcontains"
            | "stwithin"
            | "stastext"
            | "starea"
            | "stbuffer"
            | "stlength"
            | "write"
    )
}

pub(super) fn is_aggregate(name: &str) -> bool {
    const FAMILIES: [&str; 14] = [
        "approx_",
        "regr_",
        "stddev",
        "var_",
        "covar_",
        "percentile",
        "quantile",
        "uniq",
        "grouparray",
        "groupuniq",
        "groupbit",
        "hll_count.",
        "topk",
        "stats_",
    ];
    // ClickHouse makes aggregates from others by suffixes: `sumIf`, `avgMerge`.
    const COMBINATORS: [&str; 8] = ["if", "array", "state", "merge", "ornull", "ordefault", "distinct", "map"];
    let is_plain = matches!(
        name,
        "sum"
            | "count"
            | "avg"
            | "min"
            | "max"
            | "mean"
            | "median"
            | "mode"
            | "total"
            | "product"
            | "count_big"
            | "count_if"
            | "any_value"
            | "arbitrary"
            | "every"
            | "bool_and"
            | "bool_or"
            | "logical_and"
            | "logical_or"
            | "bit_and"
            | "bit_or"
            | "bit_xor"
            | "listagg"
            | "group_concat"
            | "collect_list"
            | "collect_set"
            | "collect"
            | "list"
            | "histogram"
            | "corr"
            | "variance"
            | "var"
            | "varp"
            | "std"
            | "stdev"
            | "stdevp"
            | "varpop"
            | "varsamp"
            | "skew"
            | "skewness"
            | "kurtosis"
            | "max_by"
            | "min_by"
            | "arg_max"
            | "arg_min"
            | "argmax"
            | "argmin"
            | "first"
            | "last"
            | "anylast"
            | "anyheavy"
            | "hll"
            | "checksum"
            | "geomean"
            | "geometric_mean"
            | "entropy"
            | "mad"
            | "xmlagg"
            | "arrayagg"
            | "json_arrayagg"
            | "json_objectagg"
            | "json_group_array"
            | "json_group_object"
            | "try_sum"
            | "try_avg"
            | "map_union"
            | "wm_concat"
            | "variance_pop"
            | "variance_samp"
            | "ratio_to_report"
    );
    is_plain
        || name.ends_with("_agg")
        || FAMILIES.iter().any(|family| name.starts_with(family))
        || COMBINATORS.iter().any(|suffix| {
            name.strip_suffix(suffix).is_some_and(|stem| stem == "any" || (!stem.is_empty() && is_aggregate(stem)))
        })
}
