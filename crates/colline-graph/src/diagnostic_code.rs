//! The stable name of each thing that a diagnostic can say.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Category, Text};

/// Declares each code once, with its name in the document and its category.
macro_rules! codes {
    ($($(#[doc = $meaning:literal])+ $variant:ident = $name:literal in $category:ident,)+) => {
        /// What a [`Diagnostic`](crate::Diagnostic) is about. A code keeps its name in every release, while a message's
        /// words may change. `docs/diagnostics.md` gives an example of each.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(from = "Text", into = "Text")]
        #[non_exhaustive]
        pub enum DiagnosticCode {
            $($(#[doc = $meaning])+ $variant,)+
            /// A code that a later release or another tool wrote.
            Other(Text),
        }

        impl DiagnosticCode {
            /// Every code that this release gives.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name that the document uses, such as `unknown-column`.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)+
                    Self::Other(name) => name,
                }
            }

            /// The category of the diagnostics that have this code.
            pub fn category(&self) -> Category {
                match self {
                    $(Self::$variant => Category::$category,)+
                    Self::Other(_) => Category::Other,
                }
            }
        }
    };
}

codes! {
    /// The text is not SQL of the dialect.
    SyntaxError = "syntax-error" in Syntax,
    /// A quote or a comment never closes.
    UnclosedQuote = "unclosed-quote" in Syntax,
    /// The file holds binary data.
    BinaryFile = "binary-file" in Syntax,
    /// A YAML file of a project cannot be parsed.
    InvalidYaml = "invalid-yaml" in Syntax,
    /// A Python file, a notebook, or a file of SQLMesh or Dataform cannot be parsed.
    InvalidSource = "invalid-source" in Syntax,
    /// An OpenLineage event, or one of its facets, is malformed.
    InvalidEvent = "invalid-event" in Syntax,
    /// Some rows of a query history are damaged, cut short, or not SQL of the dialect.
    UnreadHistory = "unread-history" in Syntax,
    /// A file of a BI tool or a semantic layer cannot be parsed.
    InvalidDefinition = "invalid-definition" in Syntax,
    /// No table in scope has the column.
    UnknownColumn = "unknown-column" in Unresolved,
    /// No window has the name.
    UnknownWindow = "unknown-window" in Unresolved,
    /// The columns of a table function are not known.
    UnknownTableFunction = "unknown-table-function" in Unresolved,
    /// A position is past the end of a list of columns, or more names are listed than there are columns.
    ColumnCount = "column-count" in Unresolved,
    /// A star's columns are not known, and are needed to match columns by position or by name.
    UnknownStar = "unknown-star" in Unresolved,
    /// A table's name is only known when the statement runs.
    RuntimeName = "runtime-name" in Unresolved,
    /// A field, a chart or a report names a view, a dataset or a metric that no input defines.
    UnknownView = "unknown-view" in Unresolved,
    /// A catalog or an event gives a table other columns than its code does.
    ColumnMismatch = "column-mismatch" in Unresolved,
    /// Query history has a temporary table, and not the whole session that fills and reads it.
    UnknownSession = "unknown-session" in Unresolved,
    /// Several tables could have the column.
    AmbiguousColumn = "ambiguous-column" in Ambiguous,
    /// Several models have one name, or build one table.
    DuplicateModel = "duplicate-model" in Ambiguous,
    /// Two names may be of one dataset, and were not joined.
    SimilarNames = "similar-names" in Ambiguous,
    /// The SQL has a construct whose lineage colline does not work out.
    UnsupportedSql = "unsupported-sql" in NotModelled,
    /// A definition in a BI tool or a semantic layer has a part whose lineage colline does not work out.
    UnsupportedDefinition = "unsupported-definition" in NotModelled,
    /// The SQL's text is only known when it runs.
    DynamicSql = "dynamic-sql" in NotModelled,
    /// No input defines a procedure that is called.
    UnknownProcedure = "unknown-procedure" in NotModelled,
    /// No input defines a function that is called, and it is not the engine's.
    UnknownFunction = "unknown-function" in NotModelled,
    /// A routine, a model, a data frame or a notebook's cell is not written in SQL.
    OtherLanguage = "other-language" in NotModelled,
    /// A dbt hook could not be read, and may read or write data.
    UnreadHook = "unread-hook" in NotModelled,
    /// A model's SQL holds no query.
    EmptyModel = "empty-model" in NotModelled,
    /// The input is past a stated limit of size or nesting.
    LimitExceeded = "limit-exceeded" in NotModelled,
    /// A file cannot be read.
    UnreadableFile = "unreadable-file" in NotModelled,
    /// Events say which datasets a job reads and writes, but not which columns.
    NoColumnLineage = "no-column-lineage" in NotModelled,
    /// A tracked job did something to a data frame whose lineage colline does not work out.
    UnknownOperation = "unknown-operation" in NotModelled,
    /// Running the SQL showed an influence that the lineage lacks.
    UnexplainedInfluence = "unexplained-influence" in NotModelled,
    /// A catalog could not be asked about a table.
    CatalogUnavailable = "catalog-unavailable" in CatalogUnavailable,
    /// A database has views, routines or triggers whose definitions it does not show.
    HiddenDefinition = "hidden-definition" in NotModelled,
    /// A placeholder has no value.
    MissingVariable = "missing-variable" in Template,
    /// A template could not be rendered, or only in part.
    UnrenderedTemplate = "unrendered-template" in Template,
    /// A dbt package is not installed.
    MissingPackage = "missing-package" in Template,
    /// A dbt project's profile is not found, so the names of its tables are assumed.
    MissingProfile = "missing-profile" in Template,
    /// A `ref` or a `source` names something that the project does not have, or has disabled.
    UnknownModel = "unknown-model" in Template,
    /// A template calls a macro that its own project does not define.
    UnknownMacro = "unknown-macro" in Template,
    /// A template is not valid Jinja.
    InvalidTemplate = "invalid-template" in Template,
    /// Values meet whose types the engine is sure to refuse together.
    TypeMismatch = "type-mismatch" in Invalid,
    /// The arms of a set operation, an INSERT's values or a subquery have the wrong number of columns.
    WrongWidth = "wrong-width" in Invalid,
    /// A table would have two columns of one name.
    RepeatedName = "repeated-name" in Invalid,
    /// An aggregate or a window function is in a clause that cannot hold one.
    MisplacedAggregate = "misplaced-aggregate" in Invalid,
    /// Several tables in FROM are known to have the column, and the name does not say which is meant.
    AmbiguousName = "ambiguous-name" in Invalid,
    /// A query that groups its rows selects a column that is neither a key nor inside an aggregate.
    UngroupedColumn = "ungrouped-column" in Invalid,
    /// dbt models refer to one another in a circle.
    ModelCycle = "model-cycle" in Invalid,
    /// colline has a bug.
    InternalError = "internal-error" in Internal,
}

impl From<Text> for DiagnosticCode {
    fn from(name: Text) -> Self {
        let known = Self::ALL.iter().find(|code| name == code.as_str());
        known.cloned().unwrap_or(Self::Other(name))
    }
}

impl From<DiagnosticCode> for Text {
    fn from(code: DiagnosticCode) -> Self {
        code.as_str().into()
    }
}

impl fmt::Display for DiagnosticCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}
