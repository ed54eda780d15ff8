//! A model's audits, as the tests of its table.

use serde_json::Value as Json;

use super::KnownColumns;
use super::header::{self, Properties};
use super::macros::Expander;
use super::project::Project;
use crate::Declared;
use crate::declared::DeclaredTest;
use crate::scan;
use crate::traced::{Place, Traced};

/// The arguments of the built-in audits that name columns, and those that hold SQL over the model.
const COLUMN_ARGUMENTS: [&str; 6] = ["column", "columns", "column_a", "column_b", "target_column", "partition_by"];
const SQL_ARGUMENTS: [&str; 2] = ["criteria", "condition"];

impl Properties {
    /// The entries of a mapping in YAML or Python, each as the SQL that it stands for.
    pub(super) fn from_data(data: &Json, place: &Place) -> Self {
        fn sql(value: &Json) -> String {
            match value {
                Json::String(text) => text.clone(),
                Json::Array(items) => format!("({})", items.iter().map(sql).collect::<Vec<_>>().join(", ")),
                other => other.to_string(),
            }
        }
        let entries = data.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Self(entries.map(|(name, value)| (name.clone(), Traced::made(sql(value), place))).collect())
    }
}

impl Project<'_> {
    /// `written` is an item of a header's `audits`.
    pub(super) fn add_audit(&self, written: &Traced, expander: &mut Expander, table: &mut Declared) {
        let (name, arguments) = header::call(written);
        let expanded = arguments.0.iter().map(|(key, value)| (key.clone(), expander.expand(value)));
        self.add_tests(&name, Properties(expanded.collect()), table);
    }

    pub(super) fn add_audit_from_data(&self, name: &str, arguments: &Json, table: &mut Declared) {
        self.add_tests(&name.to_lowercase(), Properties::from_data(arguments, &table.place), table);
    }

    fn add_tests(&self, audit: &str, arguments: Properties, table: &mut Declared) {
        let model = table.relation.rsplit('.').next().unwrap_or_default().trim_matches(['"', '`']).to_owned();
        let name = format!("{audit}_{model}");
        if let Some((defaults, query)) = self.audits.get(audit) {
            let known = KnownColumns::new();
            let mut expander = Expander::new(self, &known, Properties([&defaults.0[..], &arguments.0].concat()));
            expander.enter_model(&table.relation, &table.settings);
            let query = scan::split(query, ";").pop().map(|query| expander.expand(&query).as_str().to_owned());
            return table.tests.push(DeclaredTest { name, kind: None, columns: Vec::new(), query });
        }

        let listed = |keys: &[&str]| {
            keys.iter().filter_map(|key| arguments.get(key)).flat_map(header::items).collect::<Vec<_>>()
        };
        let (columns, mut expressions): (Vec<Traced>, Vec<Traced>) =
            listed(&COLUMN_ARGUMENTS).into_iter().partition(|item| scan::tokens(item.as_str()).count() == 1);
        expressions.extend(listed(&SQL_ARGUMENTS));
        let columns: Vec<String> = columns.iter().map(|column| scan::unquoted(column).as_str().into()).collect();
        let selected = Traced::join(&expressions, ", ");
        let query = if expressions.is_empty() {
            None
        } else {
            Some(format!("SELECT {} FROM {}", selected.as_str(), table.relation))
        };
        // These two check each column by itself, and are known to the ontology by dbt's names.
        let of_each = match audit.trim_end_matches("_non_blocking") {
            "not_null" => "not_null",
            "unique_values" => "unique",
            _ => return table.tests.push(DeclaredTest { name, kind: Some(audit.into()), columns, query }),
        };
        for column in columns {
            let kind = Some(of_each.into());
            table.tests.push(DeclaredTest {
                name: format!("{name}_{column}"),
                kind,
                columns: vec![column],
                query: query.clone(),
            });
        }
    }
}
