//! The tools, as a client is told of them.

use std::sync::Arc;

use rmcp::model::{JsonObject, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::Failure;

#[derive(Clone, Copy)]
pub(super) enum Tool {
    Search,
    Describe,
    Upstream,
    Downstream,
    Impact,
    Explain,
    Check,
    CheckSql,
}

/// Those of all the tools. Each tool takes the ones that it declares.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    pub name: String,
    pub query: String,
    pub sql: String,
    pub revision: Option<String>,
    pub fail_on: Option<FailOn>,
    pub depth: Option<std::num::NonZeroU32>,
    pub values_only: bool,
    pub offset: usize,
    pub limit: Option<std::num::NonZeroUsize>,
    pub gaps: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FailOn {
    Build,
    Breaking,
    Any,
}

impl Tool {
    pub(super) const ALL: [Self; 8] = [
        Self::Search,
        Self::Describe,
        Self::Upstream,
        Self::Downstream,
        Self::Impact,
        Self::Explain,
        Self::Check,
        Self::CheckSql,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Describe => "describe",
            Self::Upstream => "upstream",
            Self::Downstream => "downstream",
            Self::Impact => "impact",
            Self::Explain => "explain",
            Self::Check => "check",
            Self::CheckSql => "check_sql",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Search => "Find tables and columns by words in their names, descriptions and tags.",
            Self::Describe => {
                "A table's file, inputs and readers, and each column's type, description and direct sources."
            }
            Self::Upstream => "What a table or column comes from, nearest first, each with its path, file and line.",
            Self::Downstream => "What a table or column reaches, nearest first, each with its path, file and line.",
            Self::Impact => {
                "What breaks if a table or column is dropped or renamed, and whose values, rows, tests and dashboards \
                 change with it."
            }
            Self::Explain => {
                "A column's formula down to the source columns, with each step's joins, filters and grouping."
            }
            Self::Check => {
                "What has changed in the work tree since a git commit, and whether that fails a build or alters results."
            }
            Self::CheckSql => {
                "Analyse a query against the project, without running it: unknown tables and columns, invalid SQL, joins \
                 that can multiply a sum, and each output's sources. It may use dbt's ref() and source()."
            }
        }
    }

    fn required(self) -> Option<&'static str> {
        match self {
            Self::Search => Some("query"),
            Self::Check => None,
            Self::CheckSql => Some("sql"),
            Self::Describe | Self::Upstream | Self::Downstream | Self::Impact | Self::Explain => Some("name"),
        }
    }

    fn properties(self) -> JsonObject {
        let described = |kind: &str, description: &str| json!({"type": kind, "description": description});
        let counting =
            |least: u32, description: &str| json!({"type": "integer", "minimum": least, "description": description});
        let name = described("string", "A table or TABLE.COLUMN. A dbt name or a unique suffix will do.");
        let mut properties = object(match self {
            Self::Search => {
                json!({"query": described("string", "Words that must all be found. With none, all tables are listed.")})
            }
            Self::Describe | Self::Impact | Self::Explain => json!({"name": name}),
            Self::Upstream | Self::Downstream => json!({
                "name": name,
                "depth": counting(1, "Go at most this many steps away."),
                "values_only": described("boolean", "Leave out the columns that only join, filter, group or sort."),
            }),
            Self::Check => json!({
                "revision": described("string", "A commit or a branch. The default is HEAD."),
                "fail_on": {"type": "string", "enum": ["build", "breaking", "any"], "description": "The default is breaking."},
            }),
            Self::CheckSql => json!({"sql": described("string", "One or more statements, in the project's dialect.")}),
        });
        properties.extend(object(json!({
            "offset": counting(0, "The next_offset of the page before."),
            "limit": counting(1, "How many items to give, in up to 64 KB. By default, as many as fit in 8 KB."),
            "gaps": described("boolean", "List what could not be analysed, in place of the answer's items."),
        })));
        properties
    }

    pub(super) fn declaration(self) -> rmcp::model::Tool {
        let input = json!({
            "type": "object",
            "properties": self.properties(),
            "required": Vec::from_iter(self.required()),
            "additionalProperties": false,
        });
        rmcp::model::Tool::new(self.name(), self.description(), object(input))
            .with_raw_output_schema(Arc::new(object(super::page::schema())))
            .with_annotations(ToolAnnotations::new().read_only(true).idempotent(true).open_world(false))
    }

    pub(super) fn arguments(self, mut given: JsonObject) -> Result<Arguments, Failure> {
        given.retain(|_, value| !value.is_null());
        let properties = self.properties();
        let known = || properties.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        for (key, value) in &given {
            if !properties.contains_key(key) {
                return Err(Failure::Refused(format!("{} has no argument {key}; it has {}", self.name(), known())));
            }
            if let Err(cause) = serde_json::from_value::<Arguments>(json!({key: value})) {
                return Err(Failure::Refused(format!("the argument {key} is wrong: {cause}")));
            }
        }
        if let Some(missing) = self.required().filter(|key| !given.contains_key(*key)) {
            return Err(Failure::Refused(format!("{} needs the argument {missing}", self.name())));
        }
        serde_json::from_value(given.into()).map_err(|cause| Failure::Refused(cause.to_string()))
    }
}

fn object(value: Value) -> JsonObject {
    if let Value::Object(entries) = value { entries } else { JsonObject::new() }
}
