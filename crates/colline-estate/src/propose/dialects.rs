//! Tells a folder's dialect by the forms that only some engines have.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use colline_sql::Dialect;
use rayon::prelude::*;
use regex::RegexSet;

use super::Proposal;
use crate::{Estate, folders_of};

/// How much of a file is looked at.
const SAMPLE_BYTES: u64 = 32 << 10;

/// Each form, with its dialect and how much it says.
const FORMS: [(Dialect, usize, &str); 25] = [
    (Dialect::BigQuery, 3, r"`[\w{}$ .-]*-[\w{}$ .-]*\.[\w{}$ -]+\.[\w{}$ *-]+`|#standardsql"),
    (
        Dialect::BigQuery,
        2,
        r"\b(safe_cast|safe_divide|countif|timestamp_seconds|timestamp_sub|generate_date_array|_table_suffix|_partitiontime|parse_date|format_date)\b",
    ),
    (Dialect::BigQuery, 1, r"\b(int64|float64)\b|`[\w{} .]+\.[\w{} .]+\.[\w{} .]+`|\boptions\s*\("),
    (
        Dialect::Databricks,
        6,
        r"databricks notebook source|\bstreaming (live )?table\b|\bread_files\(|\bcloud_files\(|\busing delta\b|\bzorder by\b",
    ),
    (Dialect::Spark, 3, r"\bspark3?-sql\b|\busing (iceberg|parquet)\b|/\*\+ *(coalesce|repartition|broadcast)"),
    (Dialect::Spark, 1, r"\blateral view\b|\binsert overwrite table\b|\bcollect_(list|set)\(|\bnamed_struct\("),
    (
        Dialect::Hive,
        2,
        r"\brow format (serde|delimited)\b|\bset hive\.|\$\{hive(var|conf):|\bstored as (textfile|orc|parquet|inputformat)\b",
    ),
    (
        Dialect::Snowflake,
        3,
        r"\blateral flatten\b|\btimestamp_(ntz|ltz|tz)\b|\bwarehouse\s*=|\buse warehouse\b|\bobject_construct\(|\bcreate (or replace )?(stage|stream|task|pipe)\b",
    ),
    (Dialect::Snowflake, 1, r"\biff\(|\bvariant\b|\bparse_json\(|\bzeroifnull\(|\bdiv0\("),
    (Dialect::Redshift, 4, r"\b(distkey|sortkey|diststyle|iam_role|no schema binding)\b"),
    (
        Dialect::Postgres,
        3,
        r"\bplpgsql\b|\bjsonb\b|\b(big)?serial\b|\bpg_catalog\b|\bcreate extension\b|\bset search_path\b",
    ),
    (
        Dialect::Postgres,
        1,
        r"\bon conflict\b|\bdistinct on\b|::(text|int|numeric)\b|\btimestamptz\b|\bgenerate_series\(",
    ),
    (Dialect::MySql, 3, r"\bauto_increment\b|\bengine\s*=\s*innodb\b|\bon duplicate key\b|(?m:^delimiter\s)"),
    (Dialect::TSql, 3, r"(?m:^go\s*$)|\[dbo\]|\bdbo\.|\bset nocount\b|\bwith \(nolock\)"),
    (Dialect::TSql, 1, r"\bnvarchar\b|\bselect top \(?\d|\bdeclare @|\bcross apply\b|\bdatetime2\b"),
    (Dialect::Oracle, 3, r"\bvarchar2\b|\bdbms_\w+\.|\bcreate (or replace )?package\b|\bconnect by\b"),
    (Dialect::Oracle, 1, r"\bfrom dual\b|\brownum\b|\bsysdate\b"),
    (Dialect::DuckDb, 3, r"\bread_(parquet|csv|csv_auto|json_auto)\(|\bduckdb\b|\bfrom '[\w ./:*-]+\.(csv|parquet)'"),
    (Dialect::DuckDb, 1, r"\* exclude\b|\blist_\w+\(|\bhugeint\b"),
    (Dialect::Trino, 3, r"\bapprox_distinct\(|\bexternal_location\b|\bdate_parse\(|\bfrom_iso8601_"),
    (Dialect::Trino, 1, r"\bwith ordinality\b|\barbitrary\("),
    (Dialect::ClickHouse, 4, r"mergetree\b|\blowcardinality\(|\btostartof\w+\("),
    (Dialect::ClickHouse, 1, r"\buint(8|32|64)\b|\barrayjoin\("),
    (Dialect::Sqlite, 3, r"\bpragma \w|\bwithout rowid\b|\bjulianday\("),
    (Dialect::Sqlite, 1, r"\bautoincrement\b"),
];

static PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(FORMS.map(|(_, _, form)| format!("(?i-u:{form})"))).expect("they are valid"));

/// The weight of the forms that some files have, by the name of their dialect.
type Scores = BTreeMap<&'static str, usize>;

pub(super) fn propose(estate: &Estate, files: &[&String], proposal: &mut Proposal) {
    let forms_of = |name: &&String| PATTERNS.matches(&estate.files.read(name, Some(SAMPLE_BYTES)).unwrap_or_default());
    let found: Vec<_> = files.par_iter().map(forms_of).collect();
    let mut overall = Scores::new();
    let mut by_folder: BTreeMap<&str, Scores> = BTreeMap::new();
    for (name, forms) in files.iter().zip(found) {
        // The first two levels of folders may each be of their own engine.
        let folders: Vec<&str> =
            folders_of(name).filter(|folder| (1..=2).contains(&folder.matches('/').count())).collect();
        for (dialect, weight, _) in forms.iter().map(|position| FORMS[position]) {
            *overall.entry(dialect.name()).or_default() += weight;
            for folder in &folders {
                *by_folder.entry(folder).or_default().entry(dialect.name()).or_default() += weight;
            }
        }
    }
    proposal.dialect = best(&overall).map(|(dialect, _)| dialect);
    let Some(usual) = proposal.dialect else { return };
    let is_of_hives_family = |dialect| matches!(dialect, Dialect::Hive | Dialect::Spark | Dialect::Databricks);
    for (folder, scores) in by_folder {
        let Some((dialect, score)) = best(&scores) else { continue };
        let is_clear = score >= 3 && score > 4 * scores.get(usual.name()).copied().unwrap_or(0);
        if is_clear
            && !(is_of_hives_family(dialect) && is_of_hives_family(usual))
            && proposal.dialect_of(folder).is_none()
        {
            proposal.dialects.insert(folder.into(), dialect);
        }
    }
}

fn best(scores: &Scores) -> Option<(Dialect, usize)> {
    let (name, score) = scores.iter().max_by_key(|(_, score)| **score)?;
    Some((name.parse().ok()?, *score))
}
