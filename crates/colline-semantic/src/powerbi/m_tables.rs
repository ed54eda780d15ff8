//! What Power Query's steps do to a table's columns.

use std::rc::Rc;

use colline_graph::Digest;
use rustc_hash::FxHashMap;

use super::m_syntax::{Expression, Function};
use super::m_values::{Evaluator, Value};
use crate::sql::{At, Piece, Sql};

/// The steps that keep all the rows and all the columns.
const KEEPING_ALL: [&str; 7] =
    ["AddKey", "Buffer", "ReorderColumns", "ReplaceErrorValues", "Sort", "StopFolding", "TransformColumnTypes"];

/// Those that keep the columns, and may drop rows.
const DROPPING_ROWS: [&str; 9] = [
    "AlternateRows",
    "Distinct",
    "FirstN",
    "LastN",
    "Range",
    "RemoveFirstN",
    "RemoveLastN",
    "RemoveRowsWithErrors",
    "Skip",
];

/// Those that give something other than a table.
const OF_OTHER_VALUES: [&str; 12] = [
    "Column",
    "ColumnCount",
    "ColumnNames",
    "ColumnsOfType",
    "Contains",
    "First",
    "HasColumns",
    "IsEmpty",
    "RowCount",
    "ToColumns",
    "ToRecords",
    "ToRows",
];

/// How many pieces one column's value may have, and how many steps are gone through to find it.
const MAX_PIECES: usize = 2_000;
const MAX_VISITS: usize = 2_000;

pub(super) enum Rows {
    /// The node's source at this position.
    Source(usize),
    Constants,
    /// The columns that a step makes or removes. Any other is of the rows before it, if it keeps those.
    Step(FxHashMap<String, Column>, Option<Rc<Rows>>),
    Union(Vec<Rc<Rows>>),
    Join(Rc<Rows>, Rc<Rows>),
}

#[derive(Clone)]
pub(super) enum Column {
    Value(Sql),
    /// The rows of another table that a merge has matched.
    Nested(Rc<Rows>),
    Removed,
}

impl Rows {
    fn find(&self, name: &str, at: At, visits: &mut usize) -> Column {
        *visits += 1;
        match self {
            _ if *visits > MAX_VISITS => Column::Removed,
            Self::Source(source) => Column::Value(Piece::Column(*source, name.into(), at).into()),
            Self::Constants => Column::Value("POWER_QUERY()".into()),
            Self::Step(columns, before) => match (columns.get(name), before) {
                (Some(column), _) => column.clone(),
                (None, Some(before)) => before.find(name, at, visits),
                (None, None) => Column::Removed,
            },
            Self::Union(parts) => {
                let mut values = Vec::new();
                for part in parts {
                    match part.find(name, at, visits) {
                        Column::Value(value) if !values.contains(&value) => values.push(value),
                        nested @ Column::Nested(_) => return nested,
                        _ => {}
                    }
                }
                if values.is_empty() { Column::Removed } else { Column::Value(Sql::one_of(values)) }
            }
            Self::Join(left, right) => match (left.find(name, at, visits), right.find(name, at, visits)) {
                (Column::Removed, column) | (column, Column::Removed) => column,
                // Either table may have it, which the engine can tell from a name with no qualifier.
                (Column::Value(a), Column::Value(b)) if is_untouched(&a, name) && is_untouched(&b, name) => {
                    Column::Value(Piece::Name(name.into(), at).into())
                }
                (Column::Value(a), column) if is_untouched(&a, name) => column,
                (column, _) => column,
            },
        }
    }
}

fn is_untouched(value: &Sql, name: &str) -> bool {
    matches!(&value.0[..], [Piece::Column(_, own, _) | Piece::Name(own, _)] if own == name)
}

/// The names in a list of names, or in one of lists that each start with a name.
fn names<'v>(list: Option<&'v Value>) -> Vec<&'v str> {
    list.into_iter().flat_map(Value::items).filter_map(|item| item.items().first()?.text()).collect()
}

/// A list of lists, of which one may be given without the outer braces.
fn pairs<'v, 'e>(list: Option<&'v Value<'e>>) -> Vec<&'v [Value<'e>]> {
    match list.map(Value::items) {
        Some(only @ [Value::Text(_), _, ..]) => vec![only],
        Some(items) => items.iter().map(Value::items).collect(),
        None => Vec::new(),
    }
}

/// What a step computes. The digest makes a change to the step a change to the column.
fn computed(how: &str, values: Vec<Sql>) -> Sql {
    Sql::call("POWER_QUERY", [Sql::literal(&Digest::EMPTY.with_text(how).to_string())].into_iter().chain(values))
}

fn text_of(values: &[Value]) -> String {
    let text = |value: &Value| {
        if let Value::Function(function, _) = value {
            function.text.clone()
        } else {
            value.text().unwrap_or_default().into()
        }
    };
    values.iter().map(text).collect::<Vec<_>>().join(", ")
}

impl Evaluator<'_, '_, '_> {
    pub(super) fn column(&mut self, rows: &Rows, name: &str, at: At) -> Sql {
        match rows.find(name, at, &mut 0) {
            Column::Value(value) if value.0.len() <= MAX_PIECES => return value,
            Column::Nested(_) => {}
            Column::Value(_) => self.report("its Power Query takes more steps than are followed"),
            Column::Removed => self.report(&format!("no step that is followed gives its column {name}")),
        }
        Sql::null()
    }

    fn columns(&mut self, rows: &Rows, names: &[&str]) -> Vec<Sql> {
        names.iter().map(|name| self.column(rows, name, self.at)).collect()
    }

    /// A refresh fails if a step names a column that is gone, even to remove it.
    fn mention(&mut self, rows: &Rows, names: &[&str], arguments: &[Value]) {
        if arguments.iter().any(|argument| argument.text().is_some_and(|text| text.starts_with("MissingField."))) {
            return;
        }
        for name in names {
            if let Column::Value(value) = rows.find(name, self.at, &mut 0)
                && matches!(&value.0[..], [Piece::Column(..)])
            {
                self.view().mentions.push(value);
            }
        }
    }

    /// What a function makes of each row.
    fn of_each_row(&mut self, rows: &Rows, function: &Function) -> Sql {
        let mut fields = Vec::new();
        function.body.fields_of(function.parameters.first().map_or("", String::as_str), &mut fields);
        let mut values = self.columns(rows, &fields);
        if matches!(&*function.body, Expression::Field(owner, _) if matches!(**owner, Expression::Name(_)))
            && values.len() == 1
        {
            return values.remove(0);
        }
        computed(&function.text, values)
    }

    pub(super) fn union(&mut self, values: &[Value]) -> Rc<Rows> {
        let mut parts: Vec<Rc<Rows>> = values.iter().map(|value| self.rows(value)).collect();
        parts.dedup_by(|a, b| Rc::ptr_eq(a, b));
        if parts.len() == 1 {
            return parts.remove(0);
        }
        self.view().filters.push(computed("Combine", Vec::new()));
        Rc::new(Rows::Union(parts))
    }

    fn join(&mut self, left: &Rows, arguments: &[Value]) -> Option<Rc<Rows>> {
        let right = self.rows(arguments.get(1)?);
        let keys = (self.columns(left, &names(arguments.first())), self.columns(&right, &names(arguments.get(2))));
        for (a, b) in keys.0.into_iter().zip(keys.1) {
            self.view().joins.push(Sql::fill("{} = {}", [a, b]));
        }
        // A merge is a left join unless it says otherwise, and the node's SELECT has only those.
        if let Some(kind) = arguments
            .iter()
            .filter_map(Value::text)
            .find(|it| it.starts_with("JoinKind.") && *it != "JoinKind.LeftOuter")
        {
            self.view().filters.push(computed(kind, Vec::new()));
        }
        Some(right)
    }

    /// The rows that `Table.name(first, arguments)` gives, unless it gives no table.
    pub(super) fn step(&mut self, name: &str, first: &Value, arguments: &[Value]) -> Option<Rc<Rows>> {
        if name == "Combine" {
            return Some(self.union(first.items()));
        }
        if name.starts_with("From") || OF_OTHER_VALUES.contains(&name) {
            return None;
        }
        let rows = self.rows(first);
        let listed = names(arguments.first());
        let mut made: Vec<(&str, Column)> = Vec::new();
        let mut keeps_others = true;
        match (name, arguments) {
            _ if KEEPING_ALL.contains(&name) => {
                let named = if name == "ReorderColumns" {
                    listed
                } else {
                    pairs(arguments.first()).iter().filter_map(|it| it.first()?.text()).collect()
                };
                self.mention(&rows, &named, arguments);
            }
            _ if DROPPING_ROWS.contains(&name) => {
                let values = self.columns(&rows, &listed);
                self.view().filters.push(computed(name, values));
            }
            ("SelectRows", [Value::Function(function, _)]) => {
                let condition = self.of_each_row(&rows, function);
                self.view().filters.push(condition);
            }
            ("SelectColumns", [Value::List(_) | Value::Text(_), ..]) => {
                self.mention(&rows, &listed, arguments);
                made.extend(listed.iter().map(|name| (*name, rows.find(name, self.at, &mut 0))));
                keeps_others = false;
            }
            ("RemoveColumns", _) => {
                self.mention(&rows, &listed, arguments);
                made.extend(listed.iter().map(|name| (*name, Column::Removed)));
            }
            ("RenameColumns", [Value::List(_), ..]) => {
                let renamed: Vec<(&str, &str)> = pairs(arguments.first())
                    .iter()
                    .filter_map(|it| Some((it.first()?.text()?, it.get(1)?.text()?)))
                    .collect();
                self.mention(&rows, &renamed.iter().map(|(old, _)| *old).collect::<Vec<_>>(), arguments);
                made.extend(renamed.iter().map(|(old, _)| (*old, Column::Removed)));
                made.extend(renamed.iter().map(|(old, new)| (*new, rows.find(old, self.at, &mut 0))));
            }
            ("AddColumn", [Value::Text(new), Value::Function(function, _), ..]) => {
                made.push((new, Column::Value(self.of_each_row(&rows, function))))
            }
            ("AddIndexColumn", [Value::Text(new), ..]) => made.push((new, Column::Value(computed(name, Vec::new())))),
            ("DuplicateColumn", [Value::Text(old), Value::Text(new), ..]) => {
                made.push((new, rows.find(old, self.at, &mut 0)))
            }
            ("TransformColumns", [Value::List(_), ..]) => {
                for pair in pairs(arguments.first()) {
                    let Some(changed) = pair.first().and_then(Value::text) else { continue };
                    made.push((changed, Column::Value(computed(&text_of(pair), self.columns(&rows, &[changed])))));
                }
            }
            ("ReplaceValue" | "FillDown" | "FillUp", [.., changed]) => {
                for changed in names(Some(changed)) {
                    let mut values = self.columns(&rows, &[changed]);
                    for argument in arguments.iter().take(2) {
                        if let Value::Function(function, _) = argument {
                            values.push(self.of_each_row(&rows, function));
                        }
                    }
                    made.push((changed, Column::Value(computed(&text_of(arguments), values))));
                }
            }
            ("SplitColumn", [_, _, new, ..]) | ("CombineColumns", [_, _, new]) => {
                let value = computed(name, self.columns(&rows, &listed));
                made.extend(listed.iter().map(|name| (*name, Column::Removed)));
                made.extend(names(Some(new)).into_iter().map(|new| (new, Column::Value(value.clone()))));
            }
            ("NestedJoin", [_, _, _, Value::Text(new), ..]) => {
                made.push((new, Column::Nested(self.join(&rows, arguments)?)))
            }
            ("Join", [_, _, _, ..]) => return Some(Rc::new(Rows::Join(rows.clone(), self.join(&rows, arguments)?))),
            ("ExpandTableColumn" | "ExpandRecordColumn", [Value::Text(whole), inner @ Value::List(_), rest @ ..]) => {
                let old = names(Some(inner));
                let new = if matches!(rest, [Value::List(_), ..]) { names(rest.first()) } else { old.clone() };
                made.push((whole, Column::Removed));
                for (old, new) in old.into_iter().zip(new) {
                    let column = match rows.find(whole, self.at, &mut 0) {
                        Column::Nested(other) => other.find(old, self.at, &mut 0),
                        _ => Column::Value(computed(old, self.columns(&rows, &[whole]))),
                    };
                    made.push((new, column));
                }
            }
            ("ExpandListColumn", [_]) => {
                let values = self.columns(&rows, &listed);
                self.view().filters.push(computed(name, values));
            }
            ("Group", [_, aggregates, ..]) => {
                made.extend(listed.iter().map(|name| (*name, rows.find(name, self.at, &mut 0))));
                for pair in pairs(Some(aggregates)) {
                    if let [Value::Text(new), Value::Function(function, _), ..] = pair {
                        made.push((new, Column::Value(computed(name, vec![self.of_each_row(&rows, function)]))));
                    }
                }
                let keys = self.columns(&rows, &listed);
                self.view().filters.push(computed(name, keys));
                keeps_others = false;
            }
            _ if self.view().sources.is_empty() => {}
            _ => {
                self.report(&format!(
                    "its step Table.{name} is not followed, so each column is taken to pass through it"
                ));
                self.view().filters.push(computed(name, Vec::new()));
            }
        }
        if made.is_empty() && keeps_others {
            return Some(rows);
        }
        let columns = made.into_iter().map(|(name, column)| (name.to_owned(), column)).collect();
        Some(Rc::new(Rows::Step(columns, if keeps_others { Some(rows) } else { None })))
    }
}
