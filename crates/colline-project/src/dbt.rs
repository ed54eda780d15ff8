//! Joins a dbt project to the SQL engine.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_dbt::{Engine, Project, Table};
use colline_graph::{Column, Lineage, Text};
use colline_sql::{Catalog, CatalogTable, MemoryCatalog, Model, Plans, Script, Settings, Workers};

use crate::catalogs::FirstOf;

/// The project's lineage. `rendered` gains each model's SQL, by its unique id.
pub(crate) fn analyze(
    project: Project,
    settings: Settings,
    catalog: Arc<dyn Catalog>,
    workers: &Workers,
    rendered: &mut BTreeMap<String, String>,
) -> (Lineage, Plans) {
    let engine = Arc::new(SqlEngine { settings, catalog });
    let build = workers.run(|| project.render(engine.clone()));
    let mut scripts = Vec::new();
    for query in build.queries() {
        let model = Model { relation: query.relation, later_runs_from: query.later_runs_from, is_open: query.is_open };
        scripts.push(Script::of_model(&query.id, query.sql.into(), model));
        rendered.insert(query.id, query.sql.into());
    }
    let mut documented = MemoryCatalog::default();
    for source in build.documented_sources() {
        let mut table = CatalogTable::default();
        (table.name, table.documented) = (source.name, source.columns.into_iter().map(|column| column.name).collect());
        documented.insert("", table);
    }
    let catalog = FirstOf(vec![
        catalog_of(build.seeds()),
        engine.catalog.clone(),
        catalog_of(build.cataloged()),
        Arc::new(documented),
    ]);
    workers.run(|| {
        colline_sql::analyze_described(scripts, &engine.settings, &catalog, workers, |draft| build.describe(draft))
    })
}

pub(crate) fn add_tables(tables: impl IntoIterator<Item = Table>, catalog: &mut MemoryCatalog) {
    for Table { name, columns } in tables.into_iter().filter(|table| !table.name.is_empty()) {
        let mut table = CatalogTable::new(columns);
        table.name = name;
        catalog.insert("", table);
    }
}

fn catalog_of(tables: Vec<Table>) -> Arc<dyn Catalog> {
    let mut catalog = MemoryCatalog::default();
    add_tables(tables, &mut catalog);
    Arc::new(catalog)
}

struct SqlEngine {
    settings: Settings,
    catalog: Arc<dyn Catalog>,
}

impl Engine for SqlEngine {
    fn output_columns(&self, sql: &str, parents: Vec<Table>) -> Option<Vec<Column>> {
        colline_sql::output_columns(sql, &self.settings, &FirstOf(vec![catalog_of(parents), self.catalog.clone()]))
    }

    /// A look-up that fails is reported when the SQL that reads the table is analysed.
    fn listed_columns(&self, name: &[Text]) -> Option<Vec<Column>> {
        let ask = |parts: &[Text]| self.catalog.table(&parts.iter().map(Text::as_str).collect::<Vec<_>>()).ok()?;
        let folded: Vec<Text> = name.iter().map(|part| part.to_lowercase().into()).collect();
        ask(name).or_else(|| ask(&folded)).map(|table| table.columns).filter(|columns| !columns.is_empty())
    }

    fn table_id(&self, relation: &str) -> Text {
        colline_sql::table_id(relation, &self.settings)
    }

    fn column_id(&self, name: &str) -> Text {
        colline_sql::column_id(name, &self.settings)
    }

    fn enforces_keys(&self) -> bool {
        colline_sql::enforces_keys(self.settings.dialect)
    }
}
