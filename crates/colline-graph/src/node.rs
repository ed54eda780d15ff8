use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Config, FieldPath, Identity, Text};

/// The `meta` that a dbt project gives a table or a column.
pub type Meta = BTreeMap<Text, serde_json::Value>;

/// A dataset: a table, a view, or one of the markers `__result__` and `__file__`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// The dotted name, unique in its graph. Outside the default namespace it is `NAMESPACE/NAME`.
    pub id: Text,
    /// Its place in the graph.
    pub kind: NodeKind,
    /// Its columns, in the table's order.
    pub columns: Vec<Column>,
    /// Its namespace, when that is not the graph's default.
    pub namespace: Option<Text>,
    /// Its name within `namespace`.
    pub name: Option<Text>,
    /// Its other names, from symlinks and configured aliases.
    pub aliases: Vec<Identity>,
    /// Whether it lasts only as long as the script that makes it.
    pub temporary: bool,
    /// Its `unique_id` in a dbt project.
    pub dbt: Option<Text>,
    /// How dbt builds it, such as `view`, `incremental` or `seed`.
    pub materialized: Option<Text>,
    /// The rest of what its dbt project says of how it is built.
    pub config: Option<Box<Config>>,
    /// For a view, dataset or model of a BI tool or a semantic layer, that tool, such as `looker`. Its fields are its columns.
    pub platform: Option<Text>,
    /// Those of its fields that the tool defines as measures or metrics.
    pub measures: Vec<Text>,
    /// What its project says of it.
    pub description: Option<Text>,
    /// Its dbt tags.
    pub tags: Vec<Text>,
    /// Its dbt `meta`.
    pub meta: Meta,
    /// Its declared keys.
    pub keys: Vec<Key>,
    /// Those of its versions that hold the rows of others.
    pub versions: Vec<Version>,
}

impl Node {
    /// A table with these columns. Its kind is worked out from the edges when the graph is built.
    pub fn new<C: Into<Column>>(id: impl Into<Text>, columns: impl IntoIterator<Item = C>) -> Self {
        Self {
            id: id.into(),
            kind: NodeKind::Source,
            columns: columns.into_iter().map(Into::into).collect(),
            namespace: None,
            name: None,
            aliases: Vec::new(),
            temporary: false,
            dbt: None,
            materialized: None,
            config: None,
            platform: None,
            measures: Vec::new(),
            description: None,
            tags: Vec::new(),
            meta: Meta::new(),
            keys: Vec::new(),
            versions: Vec::new(),
        }
    }

    /// Whether it exists only inside a BI tool or a semantic layer, and not in a database. It is then in that tool's namespace.
    pub fn is_inside_tool(&self) -> bool {
        self.platform.is_some() && self.platform == self.namespace
    }

    /// The column of exactly this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}

/// A node's place in the graph: the document's `type`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeKind {
    /// Not built here.
    Source,
    /// Built here, and read by something else.
    Transform,
    /// Built here, and read by nothing else.
    Target,
    /// A type that another tool wrote.
    Other(Text),
}

impl NodeKind {
    /// The name that the document uses.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Source => "source",
            Self::Transform => "transform",
            Self::Target => "target",
            Self::Other(name) => name,
        }
    }

    pub(crate) fn named(name: Text) -> Self {
        let known = [Self::Source, Self::Transform, Self::Target];
        known.into_iter().find(|kind| name == kind.as_str()).unwrap_or(Self::Other(name))
    }
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: Text,
    /// Its type: as it is declared, as it is inferred from its query, or as the column that it copies has it.
    pub data_type: Option<Text>,
    /// While a graph is built, the type that it gets if nothing declares one.
    #[doc(hidden)]
    pub inferred_type: Option<Text>,
    /// Its comment, as declared here or on the column that it copies.
    pub label: Option<Text>,
    /// It is declared `NOT NULL`. That does not spread to its copies.
    pub not_null: bool,
    /// Its dbt tags. They do not spread to its copies.
    pub tags: Vec<Text>,
    /// Its dbt `meta`.
    pub meta: Meta,
    /// Those of its fields that have tags or `meta` of their own, by their paths.
    pub tagged_fields: BTreeMap<FieldPath, FieldTags>,
    /// How many queries of the history read it.
    pub reads: u64,
}

/// What a project says of one field of a column.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct FieldTags {
    /// Its tags.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Text>,
    /// Its dbt `meta`.
    #[serde(skip_serializing_if = "Meta::is_empty")]
    pub meta: Meta,
}

impl Column {
    /// A column with no type and no label.
    pub fn new(name: impl Into<Text>) -> Self {
        Self {
            name: name.into(),
            data_type: None,
            inferred_type: None,
            label: None,
            not_null: false,
            tags: Vec::new(),
            meta: Meta::new(),
            tagged_fields: BTreeMap::new(),
            reads: 0,
        }
    }

    /// The column with this type.
    #[must_use]
    pub fn with_type(self, data_type: impl Into<Text>) -> Self {
        Self { data_type: Some(data_type.into()), ..self }
    }

    /// The column with this label.
    #[must_use]
    pub fn with_label(self, label: impl Into<Text>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}

impl<T: Into<Text>> From<T> for Column {
    fn from(name: T) -> Self {
        Self::new(name)
    }
}

/// A primary, unique or foreign key, from DDL, a catalog or a dbt constraint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Key {
    /// What the key declares.
    pub kind: KeyKind,
    /// Its columns.
    pub columns: Vec<Text>,
    /// The table that a foreign key refers to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<Text>,
    /// The columns that a foreign key refers to. Empty means that table's primary key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub referenced_columns: Vec<Text>,
    /// The name of its constraint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    /// The platform records it but lets rows break it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unenforced: bool,
    /// Its one column as it is written, where that has capitals between its words that `columns` has lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<Text>,
}

impl Key {
    /// A key over these columns, which refers to no table yet.
    pub fn new<T: Into<Text>>(kind: KeyKind, columns: impl IntoIterator<Item = T>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self {
            kind,
            columns,
            references: None,
            referenced_columns: Vec::new(),
            name: None,
            unenforced: false,
            spelling: None,
        }
    }
}

/// A column's name as it is written, if its case shows words that its name in the graph does not.
pub fn lost_spelling(written: &str, in_graph: &str) -> Option<Text> {
    let written = written.trim_matches(['"', '`', '[', ']']);
    let has_words = written.contains(char::is_lowercase) && written.chars().skip(1).any(char::is_uppercase);
    (has_words && written != in_graph && written.eq_ignore_ascii_case(in_graph)).then(|| written.into())
}

/// What a key declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyKind {
    /// `PRIMARY KEY`.
    Primary,
    /// `UNIQUE`.
    Unique,
    /// `FOREIGN KEY`.
    Foreign,
}

/// A state of a table that still holds what other states held, as after an INSERT or an UPDATE.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Version {
    /// Its number, as edges give it.
    pub version: u32,
    /// The versions whose rows it holds.
    pub keeps: Vec<u32>,
}

impl Version {
    /// A version that holds the rows of `keeps`.
    pub fn new(version: u32, keeps: Vec<u32>) -> Self {
        Self { version, keeps }
    }
}

/// How many of the node's columns are a table's own, and not markers. The node that stands for files has none.
pub fn real_column_count(node: &Node) -> usize {
    let is_real = |column: &&Column| crate::marker::is_real_column(&column.name);
    if node.id == crate::marker::FILE { 0 } else { node.columns.iter().filter(is_real).count() }
}
