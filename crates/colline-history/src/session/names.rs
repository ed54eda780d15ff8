//! What a table's name says of it. Each name is qualified, and in lower case.

use colline_sql::{TableAction, TableStep};

/// Whether dbt or a loader names a table so, which it makes only on the way to the table that the name tells.
pub(crate) fn is_scratch_name(name: &str) -> bool {
    let mut parts = name.rsplit('.');
    let table = parts.next().unwrap_or_default();
    let schema = parts.next().unwrap_or_default();
    ["__dbt_tmp", "__dbt_backup", "_airbyte_tmp", "_ab_soft_reset"].iter().any(|mark| table.contains(mark))
        || (schema.starts_with("fivetran_") && schema.ends_with("_staging"))
}

/// Whether people name a table so when they mean to drop it again.
pub(super) fn sounds_passing(name: &str) -> bool {
    const WORDS: [&str; 12] =
        ["tmp", "temp", "stage", "staging", "stg", "scratch", "new", "old", "backup", "swap", "load", "work"];
    name.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| WORDS.contains(&word))
}

/// Whether the step only reads one of the engine's own tables, as clients do all the time.
pub(crate) fn is_system_table(step: &TableStep) -> bool {
    const SCHEMAS: [&str; 6] =
        ["information_schema", "pg_catalog", "account_usage", "performance_schema", "sys", "system"];
    const PREFIXES: [&str; 6] = ["pg_", "stl_", "stv_", "svl_", "svv_", "sys_query_"];
    let is_in_schema = step.stored_name.rsplit('.').skip(1).any(|part| SCHEMAS.contains(&part));
    let has_prefix = |name: &String| PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    step.action == TableAction::Reads && (is_in_schema || step.temporary_name.as_ref().is_some_and(has_prefix))
}
