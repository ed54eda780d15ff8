//! Column-level data lineage from SQL: where each column comes from, and how it is computed.
//!
//! # Analyse text
//!
//! ```
//! use colline::{Analyzer, Certainty, Dialect, Transformation};
//!
//! let sql = "create table totals as select customer_id, sum(amount) as total from orders group by 1";
//! let lineage = Analyzer::new().dialect(Dialect::Postgres).analyze_sql(sql)?;
//!
//! let edge = lineage.edges().iter().find(|edge| edge.target_column == "total").unwrap();
//! assert_eq!(edge.endpoints(), ("orders", "amount", "totals", "total"));
//! assert_eq!(edge.transformation, Some(Transformation::Aggregation));
//! assert_eq!(edge.expression.as_deref(), Some("SUM(amount)"));
//! // Nothing says what columns `orders` has.
//! assert_eq!(edge.certainty, Certainty::Inferred);
//! # Ok::<(), colline::Error>(())
//! ```
//!
//! # Ask, compare and export
//!
//! [`upstream`], [`downstream`], [`downstream_of_tag`], [`impact`], [`explain`], [`unused`] and [`select`] ask a graph what
//! the commands of those names do. [`diff`] and [`check`] compare two, and [`export`] writes one for other programs.
//!
//! ```
//! use colline::{Analyzer, CheckOptions};
//!
//! let old = Analyzer::new().analyze_sql("create view totals as select sum(amount) as total from orders")?;
//! let new = Analyzer::new().analyze_sql("create view totals as select sum(price) as total from orders")?;
//!
//! assert_eq!(colline::explain(&new, "totals.total")?.columns[0].formula, "SUM(orders.price)");
//! assert!(!colline::check(&old, &new, &CheckOptions::default()).passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Analyse a folder
//!
//! Files are linked in whatever order they need. What could not be worked out is in [`Lineage::diagnostics`].
//! A [`Project`] also follows `colline.toml`, and keeps the sources beside the graph. A [`Workspace`] follows edits,
//! and [`rename`](rename()) works on one.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! std::fs::write(folder.join("a_report.sql"), "select *, discount from orders")?;
//! std::fs::write(folder.join("tables.sql"), "create table orders (id int, amount numeric)")?;
//!
//! let lineage = colline::Analyzer::new().analyze_paths([folder])?;
//!
//! let amount = lineage.node("a_report").unwrap().column("amount").unwrap();
//! assert_eq!(amount.data_type.as_deref(), Some("numeric"));
//! assert_eq!(lineage.diagnostics()[0].to_string(), "unresolved reference in SELECT: discount");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Supply a catalog
//!
//! [`MemoryCatalog`] holds a fixed list of tables. For anything else, implement [`Catalog`].
//!
//! ```
//! use colline::{Analyzer, Catalog, CatalogError, CatalogTable, Column};
//!
//! struct Warehouse;
//!
//! impl Catalog for Warehouse {
//!     fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
//!         let columns = [Column::new("id").with_type("bigint"), Column::new("email").with_label("Contact address")];
//!         Ok((name == ["crm", "users"]).then(|| CatalogTable::new(columns)))
//!     }
//! }
//!
//! let lineage = Analyzer::new().catalog(Warehouse).analyze_sql("create view people as select * from crm.users")?;
//!
//! let email = lineage.node("people").unwrap().column("email").unwrap();
//! assert_eq!(email.label.as_deref(), Some("Contact address"));
//! # Ok::<(), colline::Error>(())
//! ```
//!
//! # Build a graph by hand, and write and read the document
//!
//! ```
//! use colline::{Edge, JsonOptions, Lineage, Node, NodeKind, Transformation};
//!
//! let lineage = Lineage::builder()
//!     .node(Node::new("orders", ["id", "amount"]))
//!     .edge(Edge::new("orders", "amount", "daily", "total").computed(Transformation::Aggregation, "SUM(amount)"))
//!     .build();
//! assert_eq!(lineage.node("daily").unwrap().kind, NodeKind::Target);
//!
//! let mut line = Vec::new();
//! lineage.write_json(&mut line, JsonOptions::default().compact(true))?;
//! assert_eq!(Lineage::from_json(std::str::from_utf8(&line)?)?, lineage);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! All are on by default. Asking for what one would have added is an error that names it.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | The `colline` program |
//! | `server` | Its commands `view`, `serve` and `store` |
//! | `editors` | Its commands `lsp` and `mcp` |
//! | `databases` | PostgreSQL, MySQL and MariaDB, for [`Analyzer::connect`] |
//! | `http` | [`export::Backend`], and a colline server's URL as a path |

#![warn(missing_docs)]

mod annotate;
pub mod answers;
mod comparison;
#[cfg(feature = "editors")]
#[doc(hidden)]
pub mod editor;
pub mod export;
mod project;
mod questions;
mod rename;
// Some of it only an editor needs.
#[cfg_attr(not(feature = "editors"), allow(dead_code, unreachable_pub))]
mod source;

pub use colline_graph::{
    Category, Certainty, Clause, ClauseKind, Column, ColumnRef, Config, DataFile, Derivation, Diagnostic,
    DiagnosticCode, Digest, Digests, DocumentError, Edge, Exposure, FORMAT_VERSION, FieldLink, FieldPath, FieldTags,
    Formula, Identity, Job, JsonOptions, Key, KeyCheck, KeyKind, Lineage, LineageBuilder, Meta, Metadata, Model,
    NameError, Node, NodeKind, Operation, OperationKind, Part, Position, Provenance, RelationType, Requirement,
    RequirementKind, Role, Roles, RoutineCall, RowEdge, RowKind, Subject, TableUse, Test, Text, Transformation,
    Verification, Version, VersionPair, marker,
};
pub use colline_project::{Analyzer, Error, Update, Workspace, propose_config};
pub use colline_sql::{Catalog, CatalogError, CatalogTable, Dialect, MemoryCatalog, UnknownDialect};

pub use self::annotate::{Annotations, FileEdit, annotate};
pub use self::comparison::{CheckOptions, FailOn, Verdict, affected, check, diff};
pub use self::project::{Analyzed, Project, ReadOptions};
pub use self::questions::{
    Name, UnknownTag, WalkOptions, audit, downstream, downstream_of_tag, explain, impact, select, unused, unused_by,
    upstream, usage, usage_of,
};
pub use self::rename::{Rename, RenameError, RenamedFile, Unedited, rename};
