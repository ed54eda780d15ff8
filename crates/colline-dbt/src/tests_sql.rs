//! The columns that a test's own SQL names: its query, its expression or its filter.

use std::sync::Arc;

use colline_graph::{Column, ColumnRef, Node, NodeKind, Test, Text, marker};
use minijinja::Value;
use minijinja::value::Kwargs;
use serde_json::Value as Json;

use crate::Table;
use crate::context::{Execution, Pass, Session};
use crate::load::TEST_CONFIG_KEYS;
use crate::render::Registry;
use crate::resource::{Code, DeclaredTest, scalar, texts};
use colline_jinja::from_json;

/// The arguments of the common packages' tests that hold SQL over the tested table.
const SQL_ARGUMENTS: [&str; 7] =
    ["row_condition", "from_condition", "condition", "group_by_columns", "column_A", "column_B", "partition_by"];

/// What a test's queries name.
#[derive(Default)]
pub(crate) struct Named {
    found: Vec<ColumnRef>,
    unresolved: Vec<Text>,
}

/// Reads tests' SQL against the columns that the graph's nodes have.
pub(crate) struct TestReader<'r> {
    pub registry: &'r Arc<Registry>,
    /// The id of each resource's node.
    pub ids: &'r [Text],
    pub nodes: &'r [Node],
}

impl TestReader<'_> {
    /// A test that is written as a query, by its position among the resources.
    pub(crate) fn read_query(&self, index: usize) -> Named {
        let test = &self.registry.resources[index];
        let sql = match &test.code {
            Code::Compiled { sql, .. } => Some(sql.clone()),
            Code::Template(template) => self.rendered(index, |session| Some(session.render(template.text())?.text)),
            _ => None,
        };
        self.read(sql.into_iter().collect(), &self.registry.resolve_all(&test.package, &test.depends_on))
    }

    /// A generic test of the resource at `index`.
    pub(crate) fn read_generic(&self, test: &DeclaredTest, index: usize) -> Named {
        let argument = |key: &str| test.arguments.get(key).unwrap_or(&Json::Null);
        let mut expressions: Vec<String> = test.config.get("where").and_then(scalar).into_iter().collect();
        if test.kind.starts_with("dbt_utils.") || test.kind.starts_with("dbt_expectations.") {
            expressions.extend(SQL_ARGUMENTS.iter().flat_map(|key| texts(argument(key))));
        }
        match (test.kind.as_str(), scalar(argument("expression"))) {
            ("dbt_utils.expression_is_true", Some(expression)) => {
                expressions.push(format!("{} {expression}", test.column.as_deref().unwrap_or_default()));
            }
            ("dbt_utils.recency", _) => expressions.extend(scalar(argument("field"))),
            _ => {}
        }
        expressions.retain(|expression| !crate::context::is_template(expression));
        let relation = &self.registry.resources[index].relation;
        let mut queries: Vec<String> =
            expressions.iter().map(|it| format!("select ({it}\n) from {relation}")).collect();
        queries.extend(self.own_test_query(test, index));
        self.read(queries, &[index])
    }

    /// The query of a generic test that the project itself defines.
    fn own_test_query(&self, test: &DeclaredTest, index: usize) -> Option<String> {
        let (setting, name) = (&self.registry.setting, format!("test_{}", test.kind));
        if !setting.macros.has_macro(&setting.root, &name) {
            return None;
        }
        let is_argument = |key: &str| {
            !TEST_CONFIG_KEYS.contains(&key)
                && !["arguments", "config", "name", "description", "test_name", "tags", "model"].contains(&key)
        };
        let mut arguments =
            vec![("model".to_owned(), Value::from_object(self.registry.resources[index].relation.clone()))];
        arguments.extend(test.column.iter().map(|column| ("column_name".into(), column.as_str().into())));
        for (key, value) in test.arguments.iter().filter(|(key, _)| is_argument(key)) {
            // dbt would evaluate this first.
            if ["ref(", "source(", "var(", "{{"].iter().any(|call| value.to_string().contains(call)) {
                return None;
            }
            arguments.push((key.clone(), from_json(value)));
        }
        let arguments: Kwargs = arguments.into_iter().collect();
        self.rendered(index, |session| Some(session.call_macro(&name, &[arguments.into()])?.to_string()))
    }

    /// There is nothing if any of it is in doubt.
    fn rendered(&self, index: usize, render: impl FnOnce(&Arc<Session>) -> Option<String>) -> Option<String> {
        let pass = Pass::Executing(Execution::of(self.registry, index));
        let session = Session::new(&self.registry.setting, &self.registry.resources[index].package, pass);
        render(&session).filter(|_| session.finish().doubts.is_empty())
    }

    fn read(&self, queries: Vec<String>, parents: &[usize]) -> Named {
        let mut named = Named::default();
        for sql in queries {
            let tables = parents.iter().filter_map(|parent| self.table(*parent)).collect();
            let (found, unresolved) = self.registry.engine.named_columns(&sql, tables).unwrap_or_default();
            named.found.extend(found);
            named.unresolved.extend(unresolved);
        }
        named
    }

    fn table(&self, index: usize) -> Option<Table> {
        let node = &self.nodes[self.nodes.binary_search_by(|node| node.id.cmp(&self.ids[index])).ok()?];
        let mut columns: Vec<Column> = node.columns.iter().map(|column| Column::new(&column.name)).collect();
        // A source's node lists only the columns that are read.
        if columns.is_empty() || (node.kind == NodeKind::Source && node.materialized.is_none()) {
            columns.push(Column::new(marker::STAR));
        }
        Some(Table { name: self.registry.resources[index].relation.name(), columns })
    }
}

impl Named {
    /// Gives a test what is named of its table.
    pub(crate) fn add_to(&self, test: &mut Test) {
        let own_name = test.table.rsplit('/').next().unwrap_or_default();
        let of_table = self.found.iter().filter(|found| found.table.eq_ignore_ascii_case(own_name));
        test.reads = of_table.map(|found| found.column.clone()).filter(|name| !test.columns.contains(name)).collect();
        test.unresolved.clone_from(&self.unresolved);
        for names in [&mut test.reads, &mut test.unresolved] {
            names.sort();
            names.dedup();
        }
    }
}
