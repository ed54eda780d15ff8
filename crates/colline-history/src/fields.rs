//! The columns that we read from a log, whatever its system calls them, and which system a set of columns is from.

use colline_sql::Dialect;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field {
    Query,
    Database,
    Schema,
    Session,
    User,
    Time,
    Count,
    Status,
    Error,
    Id,
    /// BigQuery's script that the query is a statement of.
    Parent,
    /// SELECT, SCRIPT and the like.
    Kind,
    JobType,
    DestinationProject,
    DestinationDataset,
    DestinationTable,
    /// ClickHouse's QueryStart, QueryFinish or exception.
    Event,
    IsInitial,
    /// The number of a piece of a long text.
    Sequence,
    Piece,
    /// The number of a line of PostgreSQL's log, in its session.
    LineNumber,
    Severity,
    Message,
    /// The statement that an error is of.
    FailedStatement,
    CommandTag,
}

const FIELD_COUNT: usize = Field::CommandTag as usize + 1;

/// Each field's names, in lower case and without punctuation. Where a row has several of them, the first counts.
const NAMES: [(Field, &[&str]); FIELD_COUNT] = [
    (Field::Query, &["querytext", "statementtext", "querytxt", "sqltext", "query"]),
    (
        Field::Database,
        &["databasename", "dbname", "datname", "currentdatabase", "catalogname", "catalog", "projectid", "database"],
    ),
    (Field::Schema, &["schemaname", "schema", "defaultdatasetdatasetid"]),
    (Field::Session, &["sessionid", "sessioninfosessionid", "session"]),
    (Field::User, &["username", "useremail", "executedby", "user", "usename", "rolname", "userid"]),
    (
        Field::Time,
        &[
            "starttime",
            "querystarttimemicroseconds",
            "eventtimemicroseconds",
            "querystarttime",
            "eventtime",
            "creationtime",
            "createtime",
            "logtime",
            "timestamp",
            "lastexecuted",
        ],
    ),
    (Field::Count, &["calls", "executions", "executioncount", "querycount", "count"]),
    (Field::Status, &["executionstatus", "querystate", "status", "state"]),
    (Field::Error, &["errorresultreason", "errorresultmessage", "errorresult", "errorcode"]),
    (Field::Id, &["queryid", "jobid", "statementid"]),
    (Field::Parent, &["parentjobid"]),
    (Field::Kind, &["statementtype", "querytype"]),
    (Field::JobType, &["jobtype"]),
    (Field::DestinationProject, &["destinationtableprojectid"]),
    (Field::DestinationDataset, &["destinationtabledatasetid"]),
    (Field::DestinationTable, &["destinationtabletableid", "destinationtable"]),
    (Field::Event, &["type"]),
    (Field::IsInitial, &["isinitialquery"]),
    (Field::Sequence, &["sequence"]),
    (Field::Piece, &["text"]),
    (Field::LineNumber, &["linenum", "sessionlinenum"]),
    (Field::Severity, &["errorseverity"]),
    (Field::Message, &["message"]),
    (Field::FailedStatement, &["statement"]),
    (Field::CommandTag, &["ps", "commandtag"]),
];

/// The columns that hold a record, whose fields are read as columns of their own.
const RECORDS: [&str; 4] = ["destinationtable", "sessioninfo", "errorresult", "defaultdataset"];

/// What clients and spreadsheets write for a value that is missing.
const NULLS: [&str; 8] = ["null", "\\n", "(null)", "[null]", "<null>", "none", "nan", "n/a"];

/// What we make of one column of a log.
#[derive(Clone)]
pub(crate) struct Column {
    /// Its name, in lower case and without punctuation.
    pub key: String,
    /// Its field, and its place among that field's names.
    field: Option<(Field, u8)>,
    is_record: bool,
}

impl Column {
    pub(crate) fn named(name: &str) -> Self {
        let key: String = name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect();
        let field = NAMES.iter().find_map(|(field, names)| {
            let rank = names.iter().position(|name| *name == key)?;
            Some((*field, rank as u8))
        });
        Self { is_record: RECORDS.contains(&key.as_str()), field, key }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.field.is_some() || self.is_record
    }

    pub(crate) fn is(&self, field: Field) -> bool {
        self.field.is_some_and(|(of_column, _)| of_column == field)
    }
}

/// One row of a log. It can be filled again and again, and keeps its memory.
#[derive(Default)]
pub(crate) struct Row {
    /// By field, with the rank of the name that each was given under.
    cells: [(String, u8); FIELD_COUNT],
}

impl Row {
    pub(crate) fn clear(&mut self) {
        self.cells.iter_mut().for_each(|(text, _)| text.clear());
    }

    /// It is empty if the row does not have it.
    pub(crate) fn get(&self, field: Field) -> &str {
        &self.cells[field as usize].0
    }

    pub(crate) fn set(&mut self, column: &Column, text: &str) {
        if column.is_record
            && text.trim_start().starts_with('{')
            && let Ok(serde_json::Value::Object(record)) = serde_json::from_str(text)
        {
            for (name, value) in record {
                // BigQuery's console puts a record inside another that has the column's own name.
                let is_wrapper = Column::named(&name).key == column.key;
                let inner = if is_wrapper { column.clone() } else { Column::named(&format!("{}{name}", column.key)) };
                self.set(&inner, &value.as_str().map_or_else(|| value.to_string(), Into::into));
            }
            return;
        }
        let Some((field, rank)) = column.field else { return };
        let value = text.trim();
        // A count that has been lost is not a count of one.
        let is_null = field != Field::Count && NULLS.iter().any(|null| null.eq_ignore_ascii_case(value));
        let is_missing = value.is_empty() || is_null;
        let (cell, rank_of_cell) = &mut self.cells[field as usize];
        if is_missing || (!cell.is_empty() && *rank_of_cell < rank) {
            return;
        }
        cell.clear();
        // A piece of a long text can start or end between two words.
        cell.push_str(if matches!(field, Field::Query | Field::Piece) { text } else { value });
        *rank_of_cell = rank;
    }
}

/// What wrote a log.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum System {
    Snowflake,
    BigQuery,
    Databricks,
    Redshift,
    Trino,
    ClickHouse,
    PostgresLog,
    PostgresStatistics,
    Other,
}

impl System {
    /// There is none if these are not the columns of a log.
    pub(crate) fn of(columns: &[Column]) -> Option<Self> {
        let has = |keys: &[&str]| columns.iter().any(|column| keys.contains(&column.key.as_str()));
        let has_field = |field| columns.iter().any(|column| column.is(field));
        if has_field(Field::Severity) && has_field(Field::Message) {
            return Some(Self::PostgresLog);
        }
        if has_field(Field::Piece) && has_field(Field::Sequence) && has_field(Field::Id) {
            return Some(Self::Redshift);
        }
        if !has_field(Field::Query) {
            return None;
        }
        Some(if has(&["statementtext"]) {
            Self::Databricks
        } else if has(&["querytext"]) && has(&["executionstatus", "warehousename"]) {
            Self::Snowflake
        } else if has(&["querytext"]) && has(&["status"]) && has_field(Field::Id) && !has_field(Field::Schema) {
            Self::Redshift
        } else if has(&["projectid", "parentjobid", "useremail"]) && has(&["jobid", "creationtime", "statementtype"]) {
            Self::BigQuery
        } else if has(&["querystate"]) {
            Self::Trino
        } else if has(&["currentdatabase", "isinitialquery"]) || (has(&["type"]) && has(&["eventtime"])) {
            Self::ClickHouse
        } else if has(&["calls"]) && has(&["dbid", "datname", "totalexectime", "totaltime", "toplevel"]) {
            Self::PostgresStatistics
        } else {
            Self::Other
        })
    }

    /// `chosen` is the dialect of the analysis.
    pub(crate) fn dialect(self, chosen: Dialect) -> Dialect {
        match self {
            Self::Snowflake => Dialect::Snowflake,
            Self::BigQuery => Dialect::BigQuery,
            Self::Databricks => Dialect::Databricks,
            Self::Trino => Dialect::Trino,
            Self::ClickHouse => Dialect::ClickHouse,
            Self::PostgresLog | Self::PostgresStatistics => Dialect::Postgres,
            // Its columns have common names, which another system's log may have too.
            Self::Redshift if chosen == Dialect::Generic => Dialect::Redshift,
            Self::Redshift | Self::Other => chosen,
        }
    }
}
