//! Rows that are held as text, which every engine can cast back to its types.

use colline_graph::Text;
use colline_sql::{DataKind, Target, string_literal};

use crate::quoted;

pub(crate) type Cell = Option<String>;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Text,
    /// As the engine spells it. One that is not known is guessed for each model, from how that uses the column.
    pub data_type: Option<String>,
}

impl Column {
    /// A user's spelling of a type is never sent to the engine, since it is text from anywhere.
    pub fn declared(name: &Text, data_type: Option<&str>) -> Self {
        Self { name: name.clone(), data_type: data_type.and_then(portable_type) }
    }

    pub(crate) fn kind(&self) -> Option<DataKind> {
        DataKind::of(self.data_type.as_deref()?)
    }

    /// The type of a list's items.
    pub(crate) fn item_kind(&self) -> Option<DataKind> {
        DataKind::of(self.data_type.as_deref()?.strip_suffix("[]")?)
    }

    pub(crate) fn type_name(&self) -> &str {
        self.data_type.as_deref().unwrap_or("VARCHAR")
    }
}

/// The name that both engines have for such values.
pub(crate) fn type_of(kind: DataKind) -> &'static str {
    match kind {
        DataKind::Integer => "INTEGER",
        DataKind::BigInteger => "BIGINT",
        DataKind::Decimal => "DECIMAL(18, 4)",
        DataKind::Float => "DOUBLE PRECISION",
        DataKind::Boolean => "BOOLEAN",
        DataKind::Text => "VARCHAR",
        DataKind::Date => "DATE",
        DataKind::Time => "TIME",
        DataKind::Timestamp => "TIMESTAMP",
        DataKind::ZonedTimestamp => "TIMESTAMPTZ",
    }
}

fn portable_type(declared: &str) -> Option<String> {
    let lower = declared.trim().to_lowercase();
    let item = lower.strip_suffix("[]").or_else(|| lower.strip_prefix("array<")?.strip_suffix('>'));
    match (item, &*lower) {
        (Some(item), _) => Some(format!("{}[]", type_of(DataKind::of(item)?))),
        (_, "uuid" | "json" | "interval") => Some(lower.to_uppercase()),
        _ => DataKind::of(&lower).map(|kind| type_of(kind).into()),
    }
}

impl Table {
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let find = |test: &dyn Fn(&Text) -> bool| self.columns.iter().position(|column| test(&column.name));
        find(&|own| *own == name).or_else(|| find(&|own| own.eq_ignore_ascii_case(name)))
    }

    pub(crate) fn values(&self, column: usize) -> impl Iterator<Item = &Cell> {
        self.rows.iter().map(move |row| &row[column])
    }

    /// A select list that casts each `cell` of a row to its column, and a string of the rows as JSON arrays.
    pub fn casts_and_json(&self, cell: impl Fn(usize) -> String) -> (String, String) {
        let cast = |(column, at): (&Column, usize)| {
            format!("CAST({} AS {}) AS {}", cell(at), column.type_name(), quoted(&column.name))
        };
        let rows = serde_json::to_string(&self.rows).unwrap_or_default();
        (self.columns.iter().zip(0..).map(cast).collect::<Vec<_>>().join(", "), string_literal(&rows, Target::Ansi))
    }

    /// Gives each column that has no type the narrowest that all its values spell.
    pub fn infer_types(&mut self) {
        for at in 0..self.columns.len() {
            let fits = |kind: &DataKind| self.values(at).flatten().all(|value| crate::values::spells(value, *kind));
            let kinds = [
                DataKind::BigInteger,
                DataKind::Float,
                DataKind::Boolean,
                DataKind::Date,
                DataKind::Timestamp,
                DataKind::Text,
            ];
            let kind = kinds.into_iter().find(fits).filter(|_| self.values(at).any(Option::is_some));
            let is_small = || self.values(at).flatten().all(|value| value.parse::<i32>().is_ok());
            let kind =
                kind.map(|kind| if kind == DataKind::BigInteger && is_small() { DataKind::Integer } else { kind });
            self.columns[at].data_type = self.columns[at].data_type.take().or(kind.map(|kind| type_of(kind).into()));
        }
    }
}
