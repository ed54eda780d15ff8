//! What a reader gives the linker: a piece of SQL, and all that the reader knows about it.

use std::ops::Range;
use std::sync::Arc;

use colline_graph::{Column, Diagnostic, Text};

use super::{Layer, LoggedQuery, Settings, SourceMap};

/// SQL text whose statements run in order, such as a script or a model's query.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unit {
    /// The user's file, as a relative path with `/` between its parts. Text from standard input has none.
    pub path: Option<Text>,
    pub text: String,
    /// Where the text came from in that file. With none, the text is the file's own.
    pub source_map: Option<SourceMap>,
    /// How it is read. With none, the settings of the analysis apply.
    pub defaults: Option<Arc<Settings>>,
    /// The table that it builds, if the SQL does not name that.
    pub model: Option<Model>,
    /// The project that it is in. Where several define a table, a unit sees its own project's definition.
    pub project: Option<Text>,
    /// It is run around a model's build. A query in it defines no table, and what cannot be parsed may be any command.
    pub is_hook: bool,
    /// Where the rows of its bare queries go, if it is no model.
    pub bare_queries: BareQueries,
    /// The table that it is meant to build, as SQL spells it. If it is one bare query, that defines the table.
    pub table: Option<String>,
    /// All the columns that are declared for the table that it builds. They close a query that leaves its own open.
    pub columns: Vec<Column>,
    /// The task that runs it, which names its jobs.
    pub task: Option<Text>,
    /// The parts of the text that may not run, in order. One can be another rendering of the query before it.
    pub conditional: Vec<Range<usize>>,
    /// What its reader could not work out, in the order of the text.
    pub remarks: Vec<Remark>,
    pub origin: Origin,
}

/// Where the rows of a unit's bare queries go.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum BareQueries {
    /// A file's only query is a model named after the file. Any other goes to `__result__`.
    #[default]
    Result,
    /// As `Result`, unless the analysis has several such other queries. Each is then a report, with a node of its own.
    ReportsIfSeveral,
    /// Each is a report, whose id starts with this.
    Reports(Text),
}

/// A reader's diagnostic about one place of a unit. It takes the job of the statement that is there.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub in_unit: usize,
    pub in_file: usize,
    /// If its reference is a placeholder, it explains that, and the parser's own diagnostic is left out.
    pub diagnostic: Diagnostic,
}

/// Where a unit's SQL was found.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Code,
    /// It is a database's own definition of something. The code's definition of the same table comes first.
    Database,
    /// It ran. Its edges are observed, and the code never sees the tables that it defines.
    History {
        /// Its place among the units of history, by when each last ran.
        order: usize,
        queries: Vec<LoggedQuery>,
    },
}

impl Origin {
    /// Where two origins spell one table differently, the lower rank gives its id.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Code => 0,
            Self::Database => 1,
            Self::History { .. } => 2,
        }
    }
}

/// Says that a unit is the query of a table that something else, such as dbt, builds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// It is unique in its project, and does not depend on the model's folder.
    pub id: Text,
    /// What a diagnostic calls it.
    pub name: Text,
    /// The table's name, as SQL spells it.
    pub relation: String,
    /// Where in the text a second query starts, which later runs use. It sees the first one's columns.
    pub later_runs_from: Option<usize>,
    /// The table may have columns that the query does not show.
    pub is_open: bool,
    /// It is never stored, as an ephemeral model is not, so only its own project can read it.
    pub is_private: bool,
    /// The tables that it depends on, as SQL spells them. They are its job's inputs, whatever the text names.
    pub reads: Vec<String>,
    /// What its reader could not work out, each with its place in the user's file.
    pub diagnostics: Vec<Diagnostic>,
    /// Those diagnostics give the cause of each placeholder in the text, so the placeholders need none of their own.
    pub explains_placeholders: bool,
    /// Set if it is a view inside a BI tool or a semantic layer.
    pub layer: Option<Arc<Layer>>,
}

impl Unit {
    /// A file's own text.
    pub fn new(path: Option<&str>, mut text: String) -> Self {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { path: path.map(Into::into), text, ..Self::default() }
    }

    /// Whether the two are parsed and bound alike.
    pub(super) fn is_read_like(&self, other: &Self) -> bool {
        let is_same_model = match (&self.model, &other.model) {
            (Some(model), Some(other)) => model.is_read_like(other),
            (model, other) => model == other,
        };
        is_same_model
            && self.text == other.text
            && self.defaults == other.defaults
            && self.is_hook == other.is_hook
            && self.bare_queries == other.bare_queries
            && self.table == other.table
            && self.columns == other.columns
            && self.task == other.task
            && self.conditional == other.conditional
            && self.origin == other.origin
    }

    /// Whether the text at this offset may not run.
    pub(super) fn is_conditional_at(&self, offset: usize) -> bool {
        let passed = self.conditional.partition_point(|part| part.end <= offset);
        self.conditional.get(passed).is_some_and(|part| part.contains(&offset))
    }

    /// Whether what it defines can be read from a unit of this project.
    pub(super) fn is_visible_in(&self, project: &Option<Text>) -> bool {
        self.project == *project || !(self.is_history() || self.model.as_ref().is_some_and(|model| model.is_private))
    }

    pub fn is_history(&self) -> bool {
        matches!(self.origin, Origin::History { .. })
    }

    /// The path without its extension.
    pub(super) fn stem(&self) -> Option<&str> {
        let path = self.path.as_deref()?;
        match path.rsplit_once('.') {
            Some((stem, extension)) if !extension.contains('/') => Some(stem),
            _ => Some(path),
        }
    }
}
