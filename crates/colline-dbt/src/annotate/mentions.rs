//! The values in a property file, or in `dbt_project.yml`, that name a table's columns.

use std::ops::Range;

use crate::TableName;
use colline_yaml::{Tree, Value};

/// A setting, or a test's argument, names columns if its key has one of these in it.
const COLUMN_KEYS: [&str; 22] = [
    "column",
    "cols",
    "unique_key",
    "updated_at",
    "event_time",
    "partition",
    "cluster",
    "zorder",
    "sort",
    "dist",
    "indexes",
    "predicates",
    "field",
    "expression",
    "condition",
    "where",
    "filter",
    "group_by",
    "order_by",
    "include",
    "exclude",
    "fail_calc",
];

/// Inside such a setting, these keys hold something else.
const OTHER_KEYS: [&str; 6] = ["data_type", "granularity", "type", "sort_type", "column_type", "column_type_list"];

/// The arguments of a test that are about the table which it compares with.
const OTHER_TABLE_KEYS: [&str; 7] = [
    "field",
    "to_condition",
    "to_columns",
    "compare_expression",
    "compare_group_by",
    "compare_row_condition",
    "compare_column",
];

/// Whether a key of a configuration is one whose value names columns.
pub fn names_columns(key: &str) -> bool {
    let key = key.trim_start_matches('+');
    COLUMN_KEYS.iter().any(|part| key.contains(part)) && !OTHER_KEYS.contains(&key)
}

/// Text that is a column's name, a list of names, or SQL over one table.
pub struct Mention {
    pub table: TableName,
    /// With any quotes of YAML.
    pub range: Range<usize>,
    /// It is the name of a unit test's fixture, whose own file has the columns.
    pub is_fixture: bool,
}

/// `read_call` gives the table of a text such as `ref('orders')`.
pub fn column_mentions(text: &str, read_call: &dyn Fn(&str) -> Option<TableName>) -> Result<Vec<Mention>, String> {
    let tree = Tree::parse(text).map_err(|fault| fault.to_string())?;
    let mut finder = Finder { text, read_call, found: Vec::new() };
    for section in ["models", "seeds", "snapshots"].into_iter().filter_map(|key| tree.get(key)) {
        match section.value {
            Value::List(_) => section.children().iter().for_each(|entry| finder.add_model(entry)),
            _ => finder.add_project_settings(section),
        }
    }
    for source in items(&tree, "sources") {
        for table in items(source, "tables") {
            if let (Some(source), Some(name)) = (text_of(source, "name"), text_of(table, "name")) {
                finder.add_entry(table, &TableName::Source { source, table: name });
            }
        }
    }
    items(&tree, "unit_tests").iter().for_each(|test| finder.add_unit_test(test));
    Ok(finder.found)
}

fn items<'t>(owner: &'t Tree, key: &str) -> &'t [Tree] {
    owner.get(key).map_or(&[], Tree::children)
}

fn text_of(owner: &Tree, key: &str) -> Option<String> {
    Some(owner.get(key)?.text()?.to_owned())
}

fn entries(map: &Tree) -> impl Iterator<Item = (&str, &Tree)> {
    let children = if let Value::Map(children) = &map.value { &children[..] } else { &[] };
    children.as_chunks().0.iter().filter_map(|[key, value]| Some((key.text()?, value)))
}

fn model(name: &str, version: Option<String>) -> TableName {
    TableName::Model { package: None, name: name.into(), version }
}

struct Finder<'f> {
    text: &'f str,
    read_call: &'f dyn Fn(&str) -> Option<TableName>,
    found: Vec<Mention>,
}

impl Finder<'_> {
    fn add(&mut self, range: Range<usize>, table: &TableName) {
        self.found.push(Mention { table: table.clone(), range, is_fixture: false });
    }

    /// Adds a text, or each one in a list or a mapping.
    fn add_texts(&mut self, value: &Tree, table: &TableName) {
        match &value.value {
            Value::Text(_) => self.add(value.range.clone(), table),
            Value::List(listed) => listed.iter().for_each(|item| self.add_texts(item, table)),
            Value::Map(_) => {
                for (_, inner) in entries(value).filter(|(key, _)| !OTHER_KEYS.contains(key)) {
                    self.add_texts(inner, table);
                }
            }
            Value::Null => {}
        }
    }

    fn add_keys(&mut self, map: &Tree, table: &TableName) {
        if let Value::Map(children) = &map.value {
            children.iter().step_by(2).for_each(|key| self.add(key.range.clone(), table));
        }
    }

    fn add_model(&mut self, entry: &Tree) {
        let Some(name) = text_of(entry, "name") else { return };
        let versions = items(entry, "versions");
        if versions.is_empty() {
            self.add_entry(entry, &model(&name, None));
        }
        for version in versions {
            let table = model(&name, text_of(version, "v"));
            self.add_entry(entry, &table);
            self.add_entry(version, &table);
        }
    }

    fn add_entry(&mut self, entry: &Tree, table: &TableName) {
        for column in items(entry, "columns") {
            for name in ["name", "include", "exclude"].into_iter().filter_map(|key| column.get(key)) {
                self.add_texts(name, table);
            }
            self.add_checks(column, table);
        }
        self.add_checks(entry, table);
        entry.get("loaded_at_field").into_iter().for_each(|field| self.add_texts(field, table));
        for settings in ["config", "freshness"].into_iter().filter_map(|key| entry.get(key)) {
            self.add_settings(settings, table);
        }
    }

    fn add_settings(&mut self, settings: &Tree, table: &TableName) {
        for (key, value) in entries(settings) {
            match key.trim_start_matches('+') {
                "column_types" => self.add_keys(value, table),
                "freshness" => self.add_settings(value, table),
                key if names_columns(key) => self.add_texts(value, table),
                _ => {}
            }
        }
    }

    /// In `dbt_project.yml`, a key is a package's, a folder's or a model's name.
    fn add_project_settings(&mut self, level: &Tree) {
        for (name, inner) in entries(level).filter(|(name, _)| !name.starts_with('+')) {
            self.add_settings(inner, &model(name, None));
            self.add_project_settings(inner);
        }
    }

    fn add_checks(&mut self, owner: &Tree, table: &TableName) {
        for constraint in items(owner, "constraints") {
            self.add_arguments(constraint, table);
        }
        for test in items(owner, "tests").iter().chain(items(owner, "data_tests")) {
            let arguments = match entries(test).next() {
                Some((_, arguments)) if test.get("test_name").is_none() => arguments,
                _ => test,
            };
            self.add_arguments(arguments, table);
        }
    }

    fn add_arguments(&mut self, arguments: &Tree, table: &TableName) {
        let call = ["to", "compare_model"].into_iter().find_map(|key| arguments.get(key)?.text());
        let other_table = call.and_then(self.read_call);
        for (key, value) in entries(arguments) {
            match (key, &other_table) {
                ("arguments" | "config", _) => self.add_arguments(value, table),
                (key, Some(other)) if OTHER_TABLE_KEYS.contains(&key) => self.add_texts(value, other),
                (key, None) if call.is_some() && OTHER_TABLE_KEYS.contains(&key) => {}
                (key, _) if names_columns(key) => self.add_texts(value, table),
                _ => {}
            }
        }
    }

    fn add_unit_test(&mut self, test: &Tree) {
        let Some(tested) = text_of(test, "model").map(|name| model(&name, None)) else { return };
        test.get("expect").into_iter().for_each(|rows| self.add_rows(rows, &tested));
        for given in items(test, "given") {
            let input = text_of(given, "input").unwrap_or_default();
            let table = if input == "this" { Some(tested.clone()) } else { (self.read_call)(&input) };
            table.into_iter().for_each(|table| self.add_rows(given, &table));
        }
    }

    fn add_rows(&mut self, fixture: &Tree, table: &TableName) {
        if let Some(name) = fixture.get("fixture") {
            self.found.push(Mention { table: table.clone(), range: name.range.clone(), is_fixture: true });
        }
        let Some(rows) = fixture.get("rows") else { return };
        match (rows.text(), text_of(fixture, "format").as_deref()) {
            (Some(csv), Some("csv")) => {
                let header = csv.trim().lines().next().unwrap_or_default().trim_end();
                if let Some(within) = self.text[rows.range.clone()].find(header) {
                    let start = rows.range.start + within;
                    self.add(start..start + header.len(), table);
                }
            }
            (Some(_), _) => self.add(rows.range.clone(), table),
            (None, _) => rows.children().iter().for_each(|row| self.add_keys(row, table)),
        }
    }
}
