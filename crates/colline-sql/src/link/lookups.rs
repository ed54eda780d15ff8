//! Asks the catalogs about each name once.

use std::sync::Arc;

use colline_graph::{Text, lost_spelling};
use rustc_hash::FxHashMap;

use super::outline::QualifiedName;
use super::parsed::ParsedUnit;
use crate::name::Name;
use crate::rules::Rules;
use crate::schema::{Schema, SchemaColumn};
use crate::{Catalog, CatalogTable};

/// Gives the catalog of a namespace.
pub(super) type Catalogs<'c> = dyn Fn(&str) -> &'c (dyn Catalog + 'c) + 'c;

/// A catalog's answer, or why it could give none.
pub(super) type Lookup = Result<Option<Arc<Found>>, Text>;

/// A catalog's table, in our terms.
pub(super) struct Found {
    pub schema: Arc<Schema>,
    pub view_sql: Option<String>,
    pub name: Vec<Name>,
}

/// The answers so far. Each dialect spells a catalog's names in its own way, and so has its own.
#[derive(Default)]
pub(super) struct Lookups(FxHashMap<(Text, &'static str), Lookup>);

impl Lookups {
    pub(super) fn get(&mut self, name: &QualifiedName, asker: &ParsedUnit, catalogs: &Catalogs) -> Lookup {
        let ask = || {
            let parts: Vec<&str> = name.parts.iter().map(|part| part.text.as_str()).collect();
            match catalogs(asker.settings.namespace()).table(&parts) {
                Ok(table) => Ok(table.map(|table| Arc::new(Found::new(table, asker.naming.rules)))),
                Err(error) => Err(Text::from(error.to_string())),
            }
        };
        self.0.entry((name.id.clone(), asker.settings.dialect.name())).or_insert_with(ask).clone()
    }
}

impl Found {
    fn new(table: CatalogTable, rules: &Rules) -> Self {
        let documented = table.documented.iter().map(|name| Name::listed(name, rules)).collect();
        let mut keys = table.keys;
        for key in &mut keys {
            if let ([only], None) = (&key.columns[..], &key.spelling) {
                key.spelling = lost_spelling(only, &Name::listed(only, rules).text);
            }
            for name in key.columns.iter_mut().chain(&mut key.referenced_columns) {
                *name = Name::listed(name, rules).text;
            }
        }
        let columns = table.columns.into_iter().map(|column| SchemaColumn::listed(column, rules)).collect();
        let mut schema = Schema { columns, keys: keys.into_iter().collect(), documented, ..Schema::default() };
        if schema.columns.is_empty() {
            schema.open();
        }
        Self {
            schema: Arc::new(schema),
            view_sql: table.view_sql,
            name: table.name.iter().map(|part| Name::listed(part, rules)).collect(),
        }
    }
}
