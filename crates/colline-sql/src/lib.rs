//! SQL to lineage: text is parsed to our syntax tree, bound to plans, and the plans' edges are linked into one graph.
//! Nothing here reads a file or opens a connection.

mod bind;
mod catalog;
mod compare;
mod debug;
mod derive;
mod dialect;
mod excerpt;
mod expr;
mod functions;
mod limits;
mod link;
mod measure;
mod name;
pub mod names;
mod parse;
mod plan;
mod problem;
mod rules;
mod runnable;
mod schema;
mod secrets;
mod span;
mod summary;
mod syntax;
mod translate;
mod types;

pub use catalog::{Catalog, CatalogError, CatalogTable, MemoryCatalog};
pub use compare::is_same_expression;
pub use debug::{debug_plans, debug_tree};
pub use dialect::{Dialect, UnknownDialect, databases_hold_schemas, enforces_keys, folds_to_upper_case};
pub use limits::{MAX_SCRIPT_BYTES, with_stack};
pub use link::{
    Anchor, BareQueries, DefinedTable, Depth, FileLines, Fragment, Joining, Layer, LayerField, Linker, Model,
    NamedColumns, Plans, Remark, Settings, SourceMap, StatedKey, Unit, Work, Workers, analyze, column_id, fault_in,
    named_columns, output_columns, quoted_in_layer, quoted_text, table_id,
};
pub use link::{Defaults, Lifespan, LoggedQuery, Origin, QueryOutline, TableAction, TableStep};
pub use measure::{Composed, Composer, Fault, Over, RepeatedSum};
pub use name::quoted_name;
pub use parse::{Shape, hole_number, with_zeros};
pub use parse::{mask_credentials, mask_in_expression, mask_script, placeholder_names};
pub use runnable::{Hints, Runnable, Wish};
pub use secrets::{address_without_credentials, holds_secret, mask_message};
pub use translate::{Expression, Names, Target, string_literal};
pub use types::{DataKind, are_different_types, is_same_type};
