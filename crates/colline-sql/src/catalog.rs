//! Where the columns of tables come from when the scripts do not define them.

use std::sync::Arc;

use colline_graph::{Column, Key, Text};
use rustc_hash::FxHashMap;

use crate::name::{Name, lower, parse_dotted};
use crate::rules;

/// Why a look-up failed. It becomes a `catalog_unavailable` diagnostic, so it must hold no credentials.
pub type CatalogError = Box<dyn std::error::Error + Send + Sync>;

/// A source of table definitions.
pub trait Catalog: Send + Sync {
    /// The table of this name, or `None` if the catalog has none.
    ///
    /// `name` has the name's parts, such as `["sales", "orders"]`, qualified as far as the SQL and the defaults go.
    /// A part that the dialect reads without case is in lower case.
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError>;
}

impl<C: Catalog + ?Sized> Catalog for Arc<C> {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        C::table(self, name)
    }
}

/// What a catalog knows of a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CatalogTable {
    /// Its columns, in order. One named `*` says that it has others too.
    pub columns: Vec<Column>,
    /// Where its columns are not all known, names that it is said to have. They settle which table a name is in.
    pub documented: Vec<Text>,
    /// Its keys.
    pub keys: Vec<Key>,
    /// A view's query, or the statement that created it. The view's own lineage is then part of the graph.
    pub view_sql: Option<String>,
    /// The parts of its full name, when that may differ from the name that was asked for.
    pub name: Vec<Text>,
}

impl CatalogTable {
    /// A table with exactly these columns.
    pub fn new<C: Into<Column>>(columns: impl IntoIterator<Item = C>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// A catalog of tables that are listed beforehand.
///
/// A name finds the table that has it, ignoring case, or else the only one whose name ends with it.
#[derive(Clone, Debug, Default)]
pub struct MemoryCatalog {
    by_last_part: FxHashMap<String, Vec<CatalogTable>>,
}

impl MemoryCatalog {
    /// The catalog with one more table. `name` is dotted, and a part that holds a dot is quoted.
    #[must_use]
    pub fn with_table<C: Into<Column>>(mut self, name: &str, columns: impl IntoIterator<Item = C>) -> Self {
        self.insert(name, CatalogTable::new(columns));
        self
    }

    /// Adds a table, in place of any that has this very name. `name` is ignored if the table gives its own.
    pub fn insert(&mut self, name: &str, mut table: CatalogTable) {
        if table.name.is_empty() {
            table.name = parse_dotted(name, &rules::GENERIC, |part, _| Name::exact(part))
                .into_iter()
                .map(|part| part.text)
                .collect();
        }
        let namesakes = self.by_last_part.entry(lower(&table.name[table.name.len() - 1]).into()).or_default();
        namesakes.retain(|other| other.name != table.name);
        namesakes.push(table);
    }
}

impl Catalog for MemoryCatalog {
    fn table(&self, name: &[&str]) -> Result<Option<CatalogTable>, CatalogError> {
        let namesakes =
            name.last().and_then(|last| self.by_last_part.get(&*lower(last))).map_or(&[][..], Vec::as_slice);
        let agrees = |table: &&CatalogTable| {
            // A bare `orders` in the catalog says nothing of `archive.orders`.
            (table.name.len() > 1 || name.len() == 1)
                && table.name.iter().rev().zip(name.iter().rev()).all(|(own, asked)| lower(own) == lower(asked))
        };
        let mut found: Vec<&CatalogTable> = namesakes.iter().filter(agrees).collect();
        let preferences: [&dyn Fn(&CatalogTable) -> bool; 3] = [
            &|table| table.name.len() == name.len(),
            &|table| table.name.iter().rev().zip(name.iter().rev()).all(|(own, asked)| own == asked),
            &|table| {
                table
                    .name
                    .iter()
                    .rev()
                    .nth(1)
                    .is_some_and(|schema| ["public", "dbo", "main", "default"].contains(&&*lower(schema)))
            },
        ];
        for is_preferred in preferences {
            if found.iter().any(|table| is_preferred(table)) {
                found.retain(|table| is_preferred(table));
            }
        }
        if found.len() > 1 {
            let names: Vec<String> = found.iter().take(5).map(|table| table.name.join(".")).collect();
            return Err(format!("it could be {}; qualify the name or give --default-schema", names.join(" or ")).into());
        }
        Ok(found.pop().cloned())
    }
}
