//! Analyses a query that is in no file against a workspace.

use std::sync::Arc;

use colline_graph::Guarantees;
use colline_sql::Composer;

use crate::source::{Lines, jinja};
use crate::{Lineage, NameError, Text, Workspace, marker};

pub struct CheckedQuery {
    /// The query's own, from the tables that it reads. Its diagnostics' lines are those of the query.
    pub lineage: Lineage,
    /// The names that the project does not have, each with the likeliest ones that it has.
    pub unknown_tables: Vec<(String, Vec<String>)>,
    /// The line of each join that can make an aggregate count a row twice, and what is wrong with it.
    pub repeating_joins: Vec<(u32, String)>,
}

/// Only `ref` and `source` are filled in. Any other template is not run, since one can read the environment.
/// The workspace must keep its plans, or no join is known to be safe by how its table is built.
pub fn check_query(workspace: &Workspace, query: &str) -> CheckedQuery {
    let project = workspace.inspect();
    let mut unknown_tables = Vec::new();
    let mut sql = query.to_owned();
    for tag in jinja::tags(query).iter().rev() {
        let Some(call) = tag.calls.first() else { continue };
        let relation = match call.table(query) {
            _ if &query[call.name.clone()] == "config" => String::new(),
            Some(name) if let Some(table) = project.dbt_table(&name, "") => table.relation,
            Some(_) => {
                let asked = call
                    .literals
                    .iter()
                    .rfind(|it| it.keyword.is_none())
                    .map_or("", |it| jinja::unquoted(query, &it.range));
                unknown_tables.push((query[call.name.start..call.end].to_owned(), likeliest(project.lineage(), asked)));
                continue;
            }
            None => continue,
        };
        let line_ends = "\n".repeat(query[tag.range.clone()].matches('\n').count());
        sql.replace_range(tag.range.clone(), &(relation + &line_ends));
    }

    let unit = Arc::new(project.loose_unit(None, sql));
    let trial = project.try_units(vec![unit.clone()]);
    let made: Vec<&Text> = trial.lineage.jobs().iter().filter(|job| !job.amends).flat_map(|job| &job.outputs).collect();
    for node in trial.lineage.nodes() {
        let is_table = node.id != marker::RESULT && node.id != marker::FILE && !node.id.contains("{{");
        if is_table && !made.contains(&&node.id) && project.lineage().node(&node.id).is_none() {
            unknown_tables
                .push((node.id.to_string(), likeliest(project.lineage(), colline_graph::last_part(&node.id))));
        }
    }

    let (plans, first_statement) = workspace.analysis().plans.followed_by(&trial.plans());
    let guarantees = Guarantees::new(project.lineage());
    let lines = Lines::new(&unit.text);
    let mut repeating_joins = Vec::new();
    for sum in
        Composer::new(project.lineage(), &plans, &guarantees, colline_sql::Over::Sources).repeated_sums(first_statement)
    {
        let cause = match sum.keys {
            Some(keys) => format!("the join is on {keys}, which is not known to be unique"),
            None => "the join has no equality between its sides".into(),
        };
        let line = lines.position(sum.join_offset).line;
        repeating_joins.push((line, format!("{} can count a row several times: {cause}", sum.aggregate)));
    }
    CheckedQuery { lineage: trial.lineage, unknown_tables, repeating_joins }
}

fn likeliest(lineage: &Lineage, name: &str) -> Vec<String> {
    match lineage.find(name) {
        Ok(found) => vec![found.table.to_string()],
        Err(NameError::Unknown { suggestions: names, .. } | NameError::Ambiguous { candidates: names, .. }) => names,
        Err(_) => Vec::new(),
    }
}
