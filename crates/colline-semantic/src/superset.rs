//! Superset's exports: a YAML file for each database, dataset, chart and dashboard, which name one another by `uuid`.

use colline_sql::Dialect;
use colline_yaml::Tree;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::definitions::{Chart, Connection, Definitions, Field, Problem, Source, View, ViewId};
use crate::sql::{At, Code, Piece, Sql};
use crate::template;

/// The parameters of a chart that hold columns.
const COLUMN_KEYS: [&str; 24] = [
    "all_columns",
    "all_columns_x",
    "all_columns_y",
    "column",
    "columns",
    "dimension",
    "entity",
    "geojson",
    "groupby",
    "groupby_b",
    "groupbyColumns",
    "groupbyRows",
    "id",
    "js_columns",
    "line_column",
    "name",
    "parent",
    "series",
    "series_columns",
    "source",
    "source_category",
    "target",
    "target_category",
    "x_axis",
];

/// Those that hold metrics.
const METRIC_KEYS: [&str; 14] = [
    "metric",
    "metric_2",
    "metrics",
    "metrics_b",
    "percent_metrics",
    "secondary_metric",
    "series_limit_metric",
    "size",
    "timeseries_limit_metric",
    "timeseries_limit_metric_b",
    "tooltip_metrics",
    "x",
    "y",
    "y_axis_metric",
];

/// The keys of a map's positions that hold columns.
const SPATIAL_KEYS: [&str; 4] = ["latCol", "lonCol", "lonlatCol", "geohashCol"];

/// What Superset gives a query that has no columns in it.
const USER_VALUES: [&str; 8] =
    ["current_user", "filter_values", "from_dttm", "to_dttm", "url_param", "cache_key_wrapper", "time_grain", "row_"];

struct Dataset {
    id: ViewId,
    /// Their names, in lower case.
    columns: FxHashSet<String>,
    /// The field of each metric, by its name in lower case.
    metrics: FxHashMap<String, String>,
}

struct Jinja;

impl template::Dialect for Jinja {
    fn values(&mut self, expression: &str, _: At) -> Vec<Sql> {
        if USER_VALUES.iter().any(|name| expression.contains(name)) { vec!["(NULL)".into()] } else { Vec::new() }
    }
}

pub(crate) fn read(definitions: &mut Definitions) {
    let trees = definitions.parse_yaml(|_| true);
    let having = |key: &'static str| trees.iter().filter(move |(_, tree)| tree.get(key).is_some());
    let uuid = |tree: &Tree| tree.text_of("uuid").unwrap_or_default().to_owned();
    let databases: FxHashMap<String, Connection> =
        having("sqlalchemy_uri").map(|(_, database)| (uuid(database), connection(database))).collect();
    let mut datasets = FxHashMap::default();
    for (start, dataset) in having("table_name") {
        let connection = dataset.text_of("database_uuid").and_then(|uuid| databases.get(uuid));
        datasets
            .insert(uuid(dataset), add_dataset(*start, dataset, connection.cloned().unwrap_or_default(), definitions));
    }
    let mut charts = FxHashMap::default();
    for (start, tree) in having("slice_name") {
        let chart = Chart::new("chart", tree.text_of("slice_name").unwrap_or_default(), *start);
        let mut reader = ChartReader { chart, own_view: None, fixed_place: None, definitions };
        if let Some(dataset) = reader.dataset(tree.given("dataset_uuid"), &datasets) {
            reader.add_parameters(tree, dataset);
        }
        let chart = reader.chart;
        charts.insert(uuid(tree), definitions.charts.len());
        definitions.charts.push(chart);
    }
    for (start, tree) in having("dashboard_title") {
        let chart = Chart::new("dashboard", tree.text_of("dashboard_title").unwrap_or_default(), *start);
        let mut reader = ChartReader { chart, own_view: None, fixed_place: None, definitions };
        reader.add_charts(tree, &charts);
        reader.add_native_filters(tree, &datasets);
        let dashboard = reader.chart;
        definitions.charts.push(dashboard);
    }
}

/// Only the scheme of its address is looked at, since the rest can hold a password.
fn connection(database: &Tree) -> Connection {
    let scheme = database.text_of("sqlalchemy_uri").and_then(|address| address.split(['+', ':']).next());
    let dialect = match scheme.unwrap_or_default() {
        "awsathena" => Some(Dialect::Trino),
        "clickhousedb" => Some(Dialect::ClickHouse),
        "starrocks" | "doris" | "pydoris" => Some(Dialect::MySql),
        name => name.parse().ok(),
    };
    Connection { name: database.text_of("database_name").map(Into::into), dialect }
}

fn forms(value: &Tree, start: At, view: ViewId, definitions: &mut Definitions) -> Vec<Sql> {
    let code = Code::of_yaml(value, start.file, &definitions.files[start.file].text);
    let rendering = template::render(&code, &mut Jinja);
    if let Some((cause, at)) = rendering.doubt {
        let [kind, name] = &definitions.views[view].name;
        definitions.problems.push(Problem::unsupported(&format!("the {kind} {name}"), cause, at).in_view(view));
    }
    rendering.forms
}

fn add_dataset(start: At, tree: &Tree, connection: Connection, definitions: &mut Definitions) -> Dataset {
    let name = tree.text_of("table_name").unwrap_or_default();
    let at = start.of(tree.get("table_name").unwrap_or(tree));
    let source = match tree.given("sql") {
        Some(sql) => {
            let query = definitions.add_view(View::query(name, start.of(sql), Vec::new(), connection.clone()));
            definitions.views[query].body = crate::definitions::Body::Query(forms(sql, start, query, definitions));
            Source::new(Piece::View(query), "virtual_table")
        }
        None => {
            let catalog = tree.text_of("catalog").filter(|_| tree.given("schema").is_some());
            Source::new(Sql::table([catalog, tree.text_of("schema"), Some(name)].into_iter().flatten(), at), name)
        }
    };
    let description = tree.text_of("description").map(Into::into);
    let id =
        definitions.add_view(View { sources: vec![source], connection, description, ..View::new("dataset", name, at) });
    let mut dataset = Dataset { id, columns: FxHashSet::default(), metrics: FxHashMap::default() };
    for column in tree.list("columns") {
        let Some(written) = column.given("column_name") else { continue };
        let (name, at) = (written.text().unwrap_or_default(), start.of(written));
        let value = match column.given("expression") {
            Some(expression) => Sql::one_of(forms(expression, start, id, definitions)),
            None => Piece::Column(0, name.into(), at).into(),
        };
        dataset.columns.insert(name.to_lowercase());
        definitions.views[id].fields.push(Field::new(name, at, value).described(column.text_of("description")));
    }
    for metric in tree.list("metrics") {
        let (Some(name), Some(expression)) = (metric.text_of("metric_name"), metric.given("expression")) else {
            continue;
        };
        let field = if dataset.columns.contains(&name.to_lowercase()) { format!("{name}_metric") } else { name.into() };
        let value = Sql::one_of(forms(expression, start, id, definitions));
        let described = Field::new(&field, start.of(expression), value).described(metric.text_of("description"));
        definitions.views[id].fields.push(Field { is_measure: true, ..described });
        dataset.metrics.insert(name.to_lowercase(), field);
    }
    if let Some(predicate) = tree.given("fetch_values_predicate") {
        let named = forms(predicate, start, id, definitions);
        definitions.views[id].mentions.extend(named);
    }
    dataset
}

struct ChartReader<'r, 'f> {
    chart: Chart,
    /// The node that holds the chart's own SQL, and the dataset that it is over.
    own_view: Option<(ViewId, ViewId)>,
    /// Set while the tree in hand is parsed from a string, and so has no places in the file.
    fixed_place: Option<At>,
    definitions: &'r mut Definitions<'f>,
}

impl ChartReader<'_, '_> {
    fn place(&self, tree: &Tree) -> At {
        self.fixed_place.unwrap_or(self.chart.at.of(tree))
    }

    fn dataset<'d>(&mut self, uuid: Option<&Tree>, datasets: &'d FxHashMap<String, Dataset>) -> Option<&'d Dataset> {
        let name = uuid?.text()?;
        let found = datasets.get(name);
        if found.is_none() {
            self.definitions.problems.push(Problem::unknown_view(
                &self.chart.subject(),
                "dataset",
                name,
                self.place(uuid?),
            ));
        }
        found
    }

    fn add_parameters(&mut self, chart: &Tree, dataset: &Dataset) {
        let Some(mut parameters) = chart.given("params") else { return self.chart.views.push(dataset.id) };
        // Older exports hold them as JSON in a string.
        let parsed = parameters.text().and_then(|json| Tree::parse_expanded(json).ok());
        if let Some(parsed) = &parsed {
            self.fixed_place = Some(self.place(parameters));
            parameters = parsed;
        }
        // A table keeps the settings of the mode that it is not in.
        let unused: &[&str] = match parameters.text_of("query_mode") {
            Some("raw") => &["groupby", "metrics", "percent_metrics", "timeseries_limit_metric"],
            Some("aggregate") => &["all_columns", "order_by_cols"],
            _ => &[],
        };
        for (key, value) in parameters.entries().filter(|(key, _)| !unused.contains(key)) {
            for item in value.items() {
                match key {
                    _ if COLUMN_KEYS.contains(&key) => self.add_item(item, dataset, false),
                    _ if METRIC_KEYS.contains(&key) => self.add_item(item, dataset, true),
                    "adhoc_filters" | "adhoc_filters_b" => self.add_filter(item, dataset),
                    "granularity_sqla" => self.add_if_known(item.text(), dataset),
                    "order_by_cols" => self.add_if_known(item.text().and_then(|pair| pair.split('"').nth(1)), dataset),
                    _ => SPATIAL_KEYS.iter().for_each(|key| self.add_if_known(item.text_of(key), dataset)),
                }
            }
        }
        if self.chart.fields.is_empty() {
            self.chart.views.push(dataset.id);
        }
    }

    fn add_if_known(&mut self, column: Option<&str>, dataset: &Dataset) {
        self.chart.fields.extend(column.map(|name| (dataset.id, name.to_owned())));
    }

    /// A name, an aggregate of a column, or the chart's own SQL.
    fn add_item(&mut self, item: &Tree, dataset: &Dataset, is_metric: bool) {
        let column = item.get("column").and_then(|column| column.given("column_name"));
        match (item.given("sqlExpression"), column) {
            (Some(sql), _) if item.text_of("expressionType") != Some("SIMPLE") => {
                self.add_sql(sql, item.text_of("label"), dataset)
            }
            (_, Some(column)) => self.add_name(column, dataset, false),
            _ => self.add_name(item, dataset, is_metric),
        }
    }

    fn add_filter(&mut self, filter: &Tree, dataset: &Dataset) {
        match (filter.given("sqlExpression"), filter.given("subject")) {
            (Some(sql), _) if filter.text_of("expressionType") != Some("SIMPLE") => {
                self.add_sql(sql, Some("filter"), dataset)
            }
            // Every chart starts with this filter, which is in no query until it is given a range.
            _ if filter.text_of("comparator") == Some("No filter") => {
                self.add_if_known(filter.text_of("subject"), dataset)
            }
            (_, Some(subject)) => self.add_item(subject, dataset, filter.text_of("clause") == Some("HAVING")),
            _ => {}
        }
    }

    fn add_name(&mut self, item: &Tree, dataset: &Dataset, is_metric: bool) {
        let Some(name) = item.text().filter(|name| !name.is_empty()) else { return };
        let is_column = dataset.columns.contains(&name.to_lowercase());
        match dataset.metrics.get(&name.to_lowercase()) {
            Some(field) if is_metric || !is_column => self.chart.fields.push((dataset.id, field.clone())),
            _ if is_column => self.chart.fields.push((dataset.id, name.into())),
            _ => {
                let owner = &self.definitions.views[dataset.id].name[1];
                let problem = Problem::unknown_field(&self.chart.subject(), owner, name, self.place(item));
                self.definitions.problems.push(problem.in_view(dataset.id));
            }
        }
    }

    /// SQL of the chart's own runs on the dataset's table, so it can name columns that the dataset does not list.
    fn add_sql(&mut self, sql: &Tree, label: Option<&str>, dataset: &Dataset) {
        let id = match self.own_view {
            Some((id, over)) if over == dataset.id => id,
            _ => {
                let View { sources, connection, .. } = &self.definitions.views[dataset.id];
                let (sources, connection) = (sources.clone(), connection.clone());
                self.definitions.add_view(View {
                    sources,
                    connection,
                    ..View::new(self.chart.kind, &self.chart.name, self.chart.at)
                })
            }
        };
        self.own_view = Some((id, dataset.id));
        let mut value = Sql::one_of(forms(sql, self.chart.at, id, self.definitions));
        for piece in &mut value.0 {
            if let (Piece::Theirs(text, _), Some(at)) = (&mut *piece, self.fixed_place) {
                *piece = Piece::Decoded(std::mem::take(text), at);
            }
        }
        let at = self.place(sql);
        let fields = &mut self.definitions.views[id].fields;
        let mut name = label.unwrap_or("expression").split_whitespace().collect::<Vec<_>>().join(" ");
        if fields.iter().any(|field| field.name.to_lowercase() == name.to_lowercase()) {
            name = format!("{name} {}", fields.len() + 1);
        }
        fields.push(Field::new(&name, at, value));
        self.chart.fields.push((id, name));
    }

    fn add_charts(&mut self, dashboard: &Tree, charts: &FxHashMap<String, usize>) {
        for (_, part) in dashboard.get("position").into_iter().flat_map(Tree::entries) {
            let Some(uuid) = part.get("meta").and_then(|meta| meta.given("uuid")) else { continue };
            let name = uuid.text().unwrap_or_default();
            match charts.get(name) {
                Some(position) => self.chart.include(&self.definitions.charts[*position]),
                None => self.definitions.problems.push(Problem::unknown_view(
                    &self.chart.subject(),
                    "chart",
                    name,
                    self.place(uuid),
                )),
            }
        }
    }

    fn add_native_filters(&mut self, dashboard: &Tree, datasets: &FxHashMap<String, Dataset>) {
        for filter in dashboard.get("metadata").map_or(&[][..], |metadata| metadata.list("native_filter_configuration"))
        {
            for target in filter.list("targets") {
                let Some(dataset) = self.dataset(target.given("datasetUuid"), datasets) else { continue };
                if let Some(name) = target.get("column").and_then(|column| column.given("name")) {
                    self.add_name(name, dataset, false);
                }
                filter.list("adhoc_filters").iter().for_each(|narrowing| self.add_filter(narrowing, dataset));
            }
        }
    }
}
