//! Checks keys and relationships over whole tables. Made-up rows prove nothing, so tables of those are left unchecked.

use colline_graph::{KeyCheck, Text};

use crate::engine::attempt;
use crate::supply::Supply;
use crate::{Failure, quoted};

pub(crate) fn check<'k>(
    keys: impl Iterator<Item = &'k KeyCheck>,
    supply: &mut Supply,
) -> Result<Vec<KeyCheck>, Failure> {
    let mut checks = Vec::new();
    for key in keys {
        let Some((table, column)) = whole(supply, &key.table, &key.column)? else { continue };
        let (repeats, missing) = match key.references.as_ref().zip(key.referenced_column.as_ref()) {
            None => (format!("count({column}) - count(DISTINCT {column})"), "0".into()),
            Some((other, wanted)) => {
                let Some((other, wanted)) = whole(supply, other, wanted)? else { continue };
                let unmatched = format!(
                    "f.{column} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM {other} AS t WHERE t.{wanted} = f.{column})"
                );
                ("0".into(), format!("(SELECT count(*) FROM {table} AS f WHERE {unmatched})"))
            }
        };
        let query = format!(
            "SELECT count(*) AS a, count(*) - count({column}) AS b, {repeats} AS c, {missing} AS d FROM {table}"
        );
        let rows = attempt(supply.engine.rows(&query))?.unwrap_or_default();
        let counts: Vec<u64> = rows.iter().flatten().flatten().filter_map(|count| count.parse().ok()).collect();
        if let [rows @ (1..), nulls, repeats, missing] = counts[..] {
            let mut check = key.clone();
            (check.rows, check.nulls, check.repeats, check.missing) = (rows, nulls, repeats, missing);
            checks.push(check);
        }
    }
    Ok(checks)
}

/// The engine's names of a table and of its column.
fn whole(supply: &mut Supply, table: &Text, column: &Text) -> Result<Option<(String, String)>, Failure> {
    let supplied = supply.table(table)?;
    let name = supplied.sample.position(column).map(|at| quoted(&supplied.sample.columns[at].name));
    Ok(supplied.whole.clone().zip(name))
}
