//! What is known of a table when a statement is bound.

mod columns;
mod keys;

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Column, Text};

pub(crate) use self::columns::{ColumnKey, Columns};
use self::keys::Keys;
use crate::name::Name;
use crate::rules::Rules;
use crate::types::Type;

/// A table, numbered within one analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TableId(pub u32);

/// A table's name in a statement, resolved.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ResolvedTable {
    pub id: TableId,
    /// Its node's id.
    pub node: Text,
    /// Its name, qualified as far as the SQL and the defaults go.
    pub parts: Arc<[Name]>,
    pub schema: Option<Arc<Schema>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Schema {
    /// One named `*` stands for columns that we cannot name. With none, the schema is closed.
    pub columns: Columns,
    pub keys: Keys,
    /// They come from its own DDL, so it has no others.
    pub lists_all_keys: bool,
    /// Names that are said to be among those behind the `*`.
    pub documented: Arc<[Name]>,
    /// For a view, what a write to it changes.
    pub base: Option<Arc<Base>>,
    pub semantics: Option<Arc<SchemaSemantics>>,
}

/// What makes a view one of a BI tool or a semantic layer.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SchemaSemantics {
    pub platform: Text,
    /// The names of the columns that are measures.
    pub measures: Vec<Text>,
}

/// The stored columns that a view shows unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Base {
    /// The id and the node of the first table in its FROM, which a DELETE changes.
    pub table: (TableId, Text),
    /// For each such column of the view, its table and its name there. Under `*` is the table of those that are not known.
    pub columns: BTreeMap<Text, ((TableId, Text), Text)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SchemaColumn {
    pub name: Name,
    /// As it is declared.
    pub data_type: Option<Text>,
    /// That type, or the one that is inferred from its query.
    pub value_type: Type,
    /// It is a plain copy of another table's column.
    pub copies_its_type: bool,
    pub label: Option<Text>,
    pub not_null: bool,
    /// The engine fills it, so an INSERT with no list of columns may leave it out.
    pub automatic: bool,
    /// A star leaves it out, and so does an INSERT with no list of columns.
    pub is_hidden: bool,
    /// It is listed by PARTITIONED BY, and not among the stored fields.
    pub is_partition: bool,
}

impl SchemaColumn {
    pub(crate) fn new(name: Name) -> Self {
        Self {
            name,
            data_type: None,
            value_type: Type::Unknown,
            copies_its_type: false,
            label: None,
            not_null: false,
            automatic: false,
            is_hidden: false,
            is_partition: false,
        }
    }

    /// A column as a catalog lists it.
    pub(crate) fn listed(column: Column, rules: &Rules) -> Self {
        let mut listed = Self::new(Name::listed(&column.name, rules));
        listed.declare_type(column.data_type, rules);
        Self { label: column.label, not_null: column.not_null, ..listed }
    }

    pub(crate) fn declare_type(&mut self, data_type: Option<Text>, rules: &Rules) {
        if let Some(text) = data_type {
            self.value_type = Type::read(&text, &rules.types);
            self.data_type = Some(text);
        }
    }

    /// Its type in the dialect's usual spelling, if it neither declares one nor copies one.
    pub(crate) fn inferred_type(&self, rules: &Rules) -> Option<Text> {
        if self.data_type.is_some() || self.copies_its_type { None } else { self.value_type.spelling(&rules.types) }
    }
}

impl From<&SchemaColumn> for Column {
    fn from(own: &SchemaColumn) -> Self {
        let mut column = Self::new(&own.name.text);
        (column.data_type, column.label, column.not_null) = (own.data_type.clone(), own.label.clone(), own.not_null);
        column
    }
}

impl Schema {
    pub(crate) fn unknown() -> Self {
        Self { columns: Columns::from_iter([SchemaColumn::new(Name::star())]), ..Self::default() }
    }

    pub(crate) fn open(&mut self) {
        if self.is_closed() {
            self.columns.push(SchemaColumn::new(Name::star()));
        }
    }

    /// Puts the declared columns that it does not have yet in the place of its `*`.
    pub(crate) fn close_with(&mut self, declared: &[Column], rules: &Rules) {
        let Some(star) = self.position(&Name::star()) else { return };
        self.columns.remove(star);
        for column in declared {
            let listed = SchemaColumn::listed(column.clone(), rules);
            if self.position(&listed.name).is_none() {
                self.columns.push(listed);
            }
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.position(&Name::star()).is_none()
    }

    /// The column that a write has this name for.
    pub(crate) fn column(&self, name: &Text) -> Option<&SchemaColumn> {
        Some(&self.columns[self.position(&Name::exact(name))?])
    }

    pub(crate) fn position(&self, name: &Name) -> Option<ColumnKey> {
        self.columns.position(name)
    }
}
