//! The statements that an operator of Airflow's amounts to, by its arguments.

use super::airflow::Task;
use super::frames::as_name;
use super::interpreter::Interpreter;
use super::value::Value;
use crate::scan;
use crate::traced::{Place, Traced};

const SQL: [&str; 7] = ["sql", "hql", "bql", "select_query", "source_sql", "sql_query", "query"];
const BEFORE: [&str; 3] = ["preoperator", "mysql_preoperator", "mssql_preoperator"];
const AFTER: [&str; 2] = ["postoperator", "mysql_postoperator"];

/// The arguments that can only name the table that is written.
const DESTINATIONS: [&str; 7] = [
    "destination_project_dataset_table",
    "destination_dataset_table",
    "destination_table",
    "target_table_name",
    "hive_table",
    "mysql_table",
    "mssql_table",
];

/// Those that can only name the table that is read.
const SOURCES: [&str; 4] =
    ["source_project_dataset_table", "source_project_dataset_tables", "source_table", "dataset_table"];

/// How an operator's name calls a place that holds files, with the scheme of its addresses.
const STORES: [(&str, &str); 8] = [
    ("GCS", "gs"),
    ("GoogleCloudStorage", "gs"),
    ("S3", "s3"),
    ("Wasb", "wasbs"),
    ("AzureBlobStorage", "wasbs"),
    ("ExternalStage", ""),
    ("Samba", "smb"),
    ("Local", "file"),
];

/// One end of a transfer.
enum End {
    Query(Traced),
    Table(Traced),
    Files(Traced),
}

pub(super) fn is_append(disposition: &Value) -> bool {
    match disposition {
        Value::Unknown(member) => member.last() == "WRITE_APPEND",
        _ => disposition.constant() == Some("WRITE_APPEND"),
    }
}

impl<'m> Interpreter<'m> {
    /// In the order that they run. They are templates still.
    pub(super) fn statements_of_task(&mut self, task: &Task<'_, 'm>) -> Vec<Traced> {
        let call = task.call;
        if task.class.starts_with("BigQuery")
            && let Some(configuration) = call.named("configuration")
        {
            return self.bigquery_job(task, configuration);
        }
        let mut statements = call.any_named(&BEFORE).map(|sql| self.sql_of(task, sql)).unwrap_or_default();
        let (from, to) = task.class.trim_end_matches("Operator").split_once("To").unwrap_or_default();
        let table = call.any_named(&["table", "table_name"]);
        let table = table
            .map(|table| self.qualified(&[call.named("database"), call.named("schema"), Some(table)], &call.place));

        let is_sql = |value: &&Value| {
            task.dialect.is_some()
                || call.named("query").is_none()
                || value.texts().is_some_and(|it| scan::is_query(it.first().as_str()))
        };
        // A plain `table` is read by a transfer, and written by a load of files.
        let transferred = if to.is_empty() { None } else { table.as_ref() };
        let sources: Vec<End> = if let Some(sql) = call.any_named(&SQL).filter(is_sql) {
            self.sql_of(task, sql).into_iter().map(End::Query).collect()
        } else if let Some(files) = self.files(task, from) {
            files
        } else if let Some(tables) = call.any_named(&SOURCES).or(transferred) {
            self.tables(tables, &call.place)
        } else {
            table.iter().flat_map(|table| self.checks(task, table)).map(End::Query).collect()
        };
        let loaded = if matches!(sources.first(), Some(End::Files(_))) { table.as_ref() } else { None };
        let destination = match call.any_named(&DESTINATIONS).or(loaded) {
            Some(table) => self.tables(table, &call.place).pop(),
            None => self.files(task, to).and_then(|mut files| files.pop()),
        };
        let replaces = call.named("write_disposition").is_some_and(|disposition| !is_append(disposition));
        statements.extend(self.transfers(task, sources, destination, replaces));
        statements.extend(call.any_named(&AFTER).map(|sql| self.sql_of(task, sql)).unwrap_or_default());
        statements
    }

    /// A job as BigQuery's own API describes it.
    fn bigquery_job(&mut self, task: &Task<'_, 'm>, configuration: &Value<'m>) -> Vec<Traced> {
        let place = &task.call.place;
        let Some(job) = ["query", "copy", "load", "extract"].iter().find_map(|kind| configuration.get(kind)) else {
            self.report_unknown_sql(configuration, place);
            return Vec::new();
        };
        let addresses = |this: &Self, list: &Value<'m>| {
            list.one_or_many()
                .iter()
                .map(|address| End::Files(this.to_texts(address, place).first().clone()))
                .collect::<Vec<_>>()
        };
        let sources = if let Some(tables) = job.get("sourceTable").or(job.get("sourceTables")) {
            self.tables(tables, place)
        } else if let Some(list) = job.get("sourceUris") {
            addresses(self, list)
        } else {
            self.sql_of(task, job.get("query").unwrap_or(job)).into_iter().map(End::Query).collect()
        };
        let destination = match job.get("destinationTable") {
            Some(table) => self.tables(table, place).pop(),
            None => job.get("destinationUris").and_then(|list| addresses(self, list).pop()),
        };
        self.transfers(task, sources, destination, !job.get("writeDisposition").is_some_and(is_append))
    }

    fn tables(&mut self, names: &Value<'m>, place: &Place) -> Vec<End> {
        let mut tables = Vec::new();
        for mut name in names.one_or_many() {
            if let Value::Dict(_) = name {
                name = self.qualified(&["projectId", "datasetId", "tableId"].map(|key| name.get(key)), place);
            }
            tables.extend(self.to_texts(&name, place).iter().map(|name| End::Table(table_name(name))));
        }
        tables
    }

    /// The files of an operator, if this side of its name is a place that holds some.
    fn files(&mut self, task: &Task<'_, 'm>, side: &str) -> Option<Vec<End>> {
        let (call, place) = (task.call, &task.call.place);
        let (_, scheme) = STORES.iter().find(|(name, _)| side.ends_with(name))?;
        let text = |value: &Value<'m>| self.to_texts(value, place).first().clone();
        if let Some(addresses) = call.any_named(&["destination_cloud_storage_uris", "source_uris"]) {
            return Some(addresses.one_or_many().iter().map(|address| End::Files(text(address))).collect());
        }
        let bucket = call.any_named(&["bucket", "s3_bucket", "bucket_name", "container_name", "stage"]).map(text)?;
        let paths =
            call.any_named(&["source_objects", "s3_key", "s3_keys", "filename", "files", "blob_name", "prefix"]);
        let pattern = if scheme.is_empty() { "@{}/{}".into() } else { format!("{scheme}://{{}}/{{}}") };
        let paths = paths.map_or(vec![Traced::default()], |paths| paths.one_or_many().iter().map(text).collect());
        Some(paths.iter().map(|path| End::Files(Traced::compose(&pattern, &[&bucket, path], place))).collect())
    }

    /// The queries of an operator that checks a table's columns.
    fn checks(&mut self, task: &Task<'_, 'm>, table: &Value<'m>) -> Vec<Traced> {
        let (call, place) = (task.call, &task.call.place);
        let columns = call.named("column_mapping").and_then(Value::items).unwrap_or_default();
        let thresholds = call.named("metrics_thresholds").and_then(Value::items).unwrap_or_default();
        let checks = call.named("checks").map_or(&[][..], Value::entries).iter();
        let conditions = checks.filter_map(|(_, check)| check.get("check_statement").cloned());
        let checked =
            columns.into_iter().chain(thresholds).chain(conditions).chain(call.named("partition_clause").cloned());
        let checked: Vec<Traced> = checked.map(|item| self.to_texts(&item, place).first().clone()).collect();
        let table = table_name(self.to_texts(table, place).first());
        checked.iter().map(|item| Traced::compose("SELECT {} FROM {}", &[item, &table], place)).collect()
    }

    fn transfers(
        &mut self,
        task: &Task<'_, 'm>,
        sources: Vec<End>,
        destination: Option<End>,
        replaces: bool,
    ) -> Vec<Traced> {
        let place = &task.call.place;
        let fields = task.call.named("selected_fields").map(Value::one_or_many).unwrap_or_default();
        let fields: Vec<Traced> = fields.iter().map(|field| self.to_texts(field, place).first().clone()).collect();
        let selected = if fields.is_empty() { Traced::made("*", place) } else { Traced::join(&fields, ", ") };
        // BigQuery matches columns by name, and the operators that insert rows go by position.
        let appending =
            if task.class.contains("BigQuery") { "INSERT INTO {} BY NAME\n{}" } else { "INSERT INTO {}\n{}" };

        let mut statements = Vec::new();
        for source in sources {
            let script = match (source, &destination) {
                (End::Files(files), Some(End::Table(table))) => {
                    statements.push(Traced::compose("COPY {} FROM '{}'", &[table, &files], place));
                    continue;
                }
                (End::Files(_), _) => continue,
                (End::Table(table), _) => Traced::compose("SELECT {} FROM {}", &[&selected, &table], place),
                (End::Query(script), _) => script,
            };
            let (mut statement, query) = cut_before_last_statement(&script);
            statement.push(&match &destination {
                Some(End::Table(table)) if replaces && statements.is_empty() => {
                    Traced::compose("CREATE OR REPLACE TABLE {} AS\n{}", &[table, &query], place)
                }
                Some(End::Table(table)) => Traced::compose(appending, &[table, &query], place),
                Some(End::Files(files)) => Traced::compose("COPY ({}\n) TO '{}'", &[&query, files], place),
                Some(End::Query(_)) | None => {
                    statements.push(script);
                    continue;
                }
            });
            statements.push(statement);
        }
        statements
    }
}

/// What a script does first, such as defining a function, and its last statement without a semicolon.
fn cut_before_last_statement(script: &Traced) -> (Traced, Traced) {
    let tokens: Vec<scan::Token> = scan::tokens(script.as_str()).collect();
    let is_closed = tokens.last().is_some_and(|last| last.is(";"));
    let body = &tokens[..tokens.len() - usize::from(is_closed)];
    let start = body.iter().rfind(|token| token.is(";")).map_or(0, |semicolon| semicolon.range.end);
    let end = if is_closed { tokens[body.len()].range.start } else { script.len() };
    (if start == 0 { Traced::default() } else { script.slice(0..start) }, script.slice(start..end))
}

/// Without the partition that BigQuery lets a name end in, as in `events$20270101`.
fn table_name(name: &Traced) -> Traced {
    let text = name.as_str();
    let is_partition =
        |(start, _): &(usize, &str)| !text[start + 1..].starts_with('{') || text[start + 1..].starts_with("{{");
    let name = name.slice(0..text.match_indices('$').find(is_partition).map_or(text.len(), |(start, _)| start));
    // The dots and spaces of a template are no part of its name.
    if name.as_str().contains("{{") { name } else { as_name(&name) }
}
