//! The statements that make a MySQL database's tables, views, routines, triggers and events.

use std::collections::BTreeMap;

use colline_graph::{Key, KeyKind, Text};
use colline_sql::{Dialect, quoted_name};
use mysql::Conn;
use mysql::prelude::Queryable;

use super::connect::describe_error;
use super::{HIDDEN_VIEW, Table, read_tables, rows};
use crate::readers::Definition;

const HIDDEN_ROUTINES: &str = "the user may not see them; grant it SHOW_ROUTINE, or in MariaDB SELECT on mysql.proc";

/// The statement that makes something, or why it is not known.
type Statement = Result<String, &'static str>;

/// With no database `chosen`, those of all that the user sees.
pub(super) fn read(client: &mut Conn, chosen: Option<&str>) -> Result<Vec<Definition>, String> {
    const DATABASES: &str = "select schema_name from information_schema.schemata \
        where schema_name not in ('information_schema', 'mysql', 'performance_schema', 'sys')";
    let databases: Vec<String> = match chosen {
        Some(chosen) => vec![chosen.into()],
        None => client.query(DATABASES).map_err(|error| describe_error(&error))?,
    };
    let grants: Vec<String> = client.query("show grants").map_err(|error| describe_error(&error))?;
    let scheduler: Option<String> = client.query_first("select @@event_scheduler").map_err(|it| describe_error(&it))?;
    let mut definitions = Vec::new();
    for database in &databases {
        let mut add = |name: &str, sql| {
            definitions.push(Definition {
                name: vec![database.clone(), name.into()],
                sql,
                sets_defaults: chosen.is_none(),
            });
        };
        for (name, table) in read_tables(client, database, chosen)? {
            add(&name, table_sql(&name, &table));
        }
        for (name, sql) in read_routines(client, database)? {
            add(&name, sql);
        }

        // `information_schema` leaves out in silence what the user has no right to.
        let has = |right: &str, on: &str| grants.iter().any(|grant| gives(grant, right, on));
        let sees_routines =
            ["SHOW_ROUTINE", "SHOW CREATE ROUTINE", "EXECUTE", "ALTER ROUTINE"].iter().any(|it| has(it, database))
                || has("SELECT", "mysql")
                || grants.iter().any(|grant| grant.contains(" ON `mysql`.`proc` "));
        let missing = [
            ("tables", has("SELECT", database), "the user may see only some of them; grant it SELECT on the database"),
            ("routines", sees_routines, HIDDEN_ROUTINES),
            ("triggers", has("TRIGGER", database), "the user may not see them; grant it TRIGGER"),
            (
                "events",
                has("EVENT", database) || scheduler.as_deref() != Some("ON"),
                "the user may not see them; grant it EVENT",
            ),
        ];
        for (kind, _, cause) in missing.into_iter().filter(|(_, is_seen, _)| !is_seen) {
            add(&format!("<{kind}>"), Err(cause));
        }
    }
    Ok(definitions)
}

/// Whether a line of SHOW GRANTS gives this right on a whole database.
fn gives(grant: &str, right: &str, database: &str) -> bool {
    let Some((rights, rest)) = grant.strip_prefix("GRANT ").and_then(|rest| rest.split_once(" ON ")) else {
        return false;
    };
    let scope = rest.split_once(".* TO ").map(|(scope, _)| scope.trim_matches('`').replace('\\', ""));
    let covers = |scope: String| {
        scope == "*" || scope == database || scope.strip_suffix('%').is_some_and(|start| database.starts_with(start))
    };
    rights.split(',').any(|given| [right, "ALL PRIVILEGES"].contains(&given.trim())) && scope.is_some_and(covers)
}

fn quoted(name: &str) -> String {
    quoted_name(name, Dialect::MySql)
}

fn listed(names: &[Text]) -> String {
    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

fn table_sql(name: &str, table: &Table) -> Result<String, &'static str> {
    match table.listed.view_sql.as_deref() {
        Some("") => return Err(HIDDEN_VIEW),
        Some(query) => return Ok(format!("create view {} as {query}", quoted(name))),
        None => {}
    }
    let mut elements = Vec::new();
    for (position, column) in table.listed.columns.iter().enumerate() {
        let mut words = vec![quoted(&column.name), column.data_type.as_deref().unwrap_or_default().into()];
        // MySQL escapes the quotes of an expression's strings.
        words.extend(
            table.generated.get(&position).map(|it| format!("generated always as ({})", it.replace("\\'", "'"))),
        );
        if column.not_null {
            words.push("not null".into());
        }
        words.extend(
            column.label.iter().map(|it| format!("comment '{}'", it.replace('\\', "\\\\").replace('\'', "''"))),
        );
        elements.push(words.join(" "));
    }
    elements.extend(table.listed.keys.iter().map(key_sql));
    Ok(format!("create table {} (\n{}\n)", quoted(name), elements.join(",\n")))
}

fn key_sql(key: &Key) -> String {
    let columns = listed(&key.columns);
    match (key.kind, &key.references) {
        (KeyKind::Primary, _) => format!("primary key ({columns})"),
        (_, Some(table)) => {
            let table: Vec<String> = table.split('.').map(quoted).collect();
            format!("foreign key ({columns}) references {} ({})", table.join("."), listed(&key.referenced_columns))
        }
        _ => format!("unique ({columns})"),
    }
}

/// The name and the statement of each routine, trigger and event.
fn read_routines(client: &mut Conn, database: &str) -> Result<Vec<(String, Statement)>, String> {
    const PARAMETERS: &str = "select specific_name, routine_type, parameter_mode, parameter_name, dtd_identifier \
        from information_schema.parameters where specific_schema = ? and ordinal_position > 0 order by ordinal_position";
    const ROUTINES: &str = "select routine_name, routine_type, dtd_identifier, routine_definition \
        from information_schema.routines where routine_schema = ?";
    const TRIGGERS: &str = "select trigger_name, action_timing, event_manipulation, event_object_table, action_statement \
        from information_schema.triggers where trigger_schema = ?";
    const EVENTS: &str = "select event_name, event_definition from information_schema.events where event_schema = ?";
    let with_body =
        |head: String, body: String, cause| if body.is_empty() { Err(cause) } else { Ok(format!("{head} {body}")) };

    let mut parameters: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    for [routine, kind, mode, name, data_type] in rows(client, PARAMETERS, database)? {
        let mode = if kind == "PROCEDURE" { mode } else { String::new() };
        parameters.entry((routine, kind)).or_default().push(format!("{mode} {} {data_type}", quoted(&name)));
    }
    let mut routines = Vec::new();
    for [name, kind, result, body] in rows(client, ROUTINES, database)? {
        let parameters = parameters.remove(&(name.clone(), kind.clone())).unwrap_or_default().join(", ");
        let returns = if result.is_empty() { result } else { format!(" returns {result}") };
        let head = format!("create {kind} {}({parameters}){returns}", quoted(&name));
        routines.push((
            name,
            with_body(
                head,
                body,
                "the user may not see its body; grant it SHOW_ROUTINE, or in MariaDB SELECT on mysql.proc",
            ),
        ));
    }
    for [name, timing, event, table, body] in rows(client, TRIGGERS, database)? {
        let head = format!("create trigger {} {timing} {event} on {} for each row", quoted(&name), quoted(&table));
        routines.push((name, with_body(head, body, "the user may not see its body; grant it TRIGGER")));
    }
    for [name, body] in rows(client, EVENTS, database)? {
        let head = format!("create event {} on schedule every 1 day do", quoted(&name));
        routines.push((name, with_body(head, body, "the user may not see its body; grant it EVENT")));
    }
    Ok(routines)
}
