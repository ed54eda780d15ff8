//! Finds where a table's column gets its name.

use colline_sql::names::{FileNames, Link, LocalForm, Meaning, Usage};

use super::Unedited;
use crate::source::{Spread, is_same_name, origins};
use crate::{Text, marker};

/// Starts the spread where the name is given. If a star only hands it to this table, that is further up.
/// It gives a note if nothing here defines the table, and the error says why the definition cannot be edited.
pub(super) fn start_at(spread: &mut Spread, asked: &Text) -> Result<Option<Unedited>, String> {
    let lineage = spread.project.lineage();
    if lineage.node(asked).is_none() {
        return Err(format!("{asked} is not in the project's code, but in a BI tool, query history or events"));
    }
    let seeds: Vec<_> = spread.project.dbt_tables().into_iter().filter(|table| table.delimiter.is_some()).collect();
    let mut pending = vec![asked.clone()];
    while let Some(table) = pending.pop() {
        let is_seed = seeds.iter().any(|seed| seed.table == table)
            || lineage.node(&table).is_some_and(|node| node.materialized.as_deref() == Some("seed"));
        if !spread.add_table(&table) || is_seed {
            continue;
        }
        if start_in_sql(spread, &table, &mut pending) {
            continue;
        }
        if let Some(job) = lineage.jobs().iter().find(|job| !job.amends && job.outputs.contains(&table)) {
            let place = job.file.as_ref().map(|file| format!(", in {file}")).unwrap_or_default();
            return Err(format!("{table} is built by code that colline cannot edit{place}"));
        }
        if table != *asked {
            return Err(format!(
                "a star takes it from {table}, which no file here defines; list it in place of the star"
            ));
        }
        let reason = format!("no file here defines {table}, so its own column must be renamed where it is made");
        return Ok(Some(Unedited::new(None, None, reason)));
    }
    Ok(None)
}

/// Gives whether some SQL defines the column. The tables that it takes the name from unchanged are added to `upstream`.
fn start_in_sql(spread: &mut Spread, table: &Text, upstream: &mut Vec<Text>) -> bool {
    let name = spread.name.clone();
    let is_column =
        |link: &Link| matches!(link, Link::Stored(it) if it.table == *table && is_same_name(&it.column, &name));
    let mut is_defined = false;
    let mut behind_stars = Vec::new();
    for file in spread.project.files_naming(table) {
        let names = spread.file(&file).names.clone();
        is_defined |= names.occurrences.iter().any(|occurrence| {
            occurrence.usage == Usage::Definition
                && matches!(&occurrence.meaning, Meaning::Column(links) if links.iter().any(is_column))
        });
        for (output, links) in names.outputs.iter().filter(|(output, _)| output.table == *table) {
            let found = if output.column == marker::STAR {
                &mut behind_stars
            } else if is_same_name(&output.column, &name) {
                is_defined = true;
                &mut *upstream
            } else {
                continue;
            };
            for link in links.iter().flat_map(|link| best_place(&names, link)) {
                match link {
                    Link::Local(position) => _ = spread.file(&file).starts.insert(position),
                    Link::Stored(stored) => found.push(stored.table),
                }
            }
        }
    }
    if !is_defined && !behind_stars.is_empty() {
        upstream.append(&mut behind_stars);
        return true;
    }
    is_defined
}

/// Where to give an output another name: at the alias that it has, or else at the last select item that can take one.
fn best_place(names: &FileNames, output: &Link) -> Vec<Link> {
    let first_given = origins(names, std::slice::from_ref(output));
    let is_written_alias = |link: &Link| matches!(link, Link::Local(at) if names.locals[*at].form == LocalForm::Aliased && names.locals[*at].extent.is_verbatim);
    if first_given.iter().all(is_written_alias) {
        return first_given;
    }
    let mut link = output;
    // A recursive CTE's names can lead round in a circle.
    for _ in 0..names.locals.len() {
        let Link::Local(position) = link else { break };
        let local = &names.locals[*position];
        if local.alias_at.is_some() && local.extent.is_verbatim {
            return vec![link.clone()];
        }
        let [earlier] = &local.named_after[..] else { break };
        link = earlier;
    }
    first_given
}
