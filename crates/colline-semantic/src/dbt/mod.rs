//! dbt's semantic layer, in each form that it has had: semantic models of their own, those inside a model's properties,
//! the metrics from before there were any, and what a manifest makes of them.

mod filter;
mod metric;
mod model;

use colline_graph::Text;
use colline_yaml::Tree;
use indexmap::IndexMap;

use self::metric::Metric;
use self::model::SemanticModel;
use crate::File;
use crate::definitions::{Chart, Definitions, Problem, ViewId};
use crate::file::has_top_key;
use crate::sql::{At, Code, Sql};
use crate::template::{self, NoValues};

/// Gives the relation that a call such as `ref('orders')` means in a package, or the reason why there is none.
/// A model that is not enabled has no reason, since dbt leaves out what is built on it.
type Resolver<'p> = dyn Fn(&str, &str) -> Result<String, Option<String>> + 'p;

pub struct DbtProject<'p> {
    pub id: Text,
    /// Those that define semantic models, metrics or saved queries, each with the name of its package.
    pub files: Vec<(String, File)>,
    pub resolve: &'p Resolver<'p>,
}

/// Whether a YAML file may hold a part of dbt's semantic layer. It only looks for some words.
pub fn holds_dbt_semantics(text: &str) -> bool {
    ["semantic_models", "metrics", "saved_queries"].iter().any(|key| has_top_key(text, key))
        || (has_top_key(text, "models") && text.contains("semantic_model:"))
        || (has_top_key(text, "exposures") && text.contains("metric("))
}

/// A part of a file, and the start of that file.
#[derive(Clone, Copy)]
struct Item<'t> {
    start: At,
    tree: &'t Tree,
}

struct Semantics<'t> {
    models: Vec<SemanticModel<'t>>,
    metrics: IndexMap<&'t str, Metric<'t>>,
}

impl<'t> Item<'t> {
    fn at(self) -> At {
        self.start.of(self.tree)
    }

    fn get(self, key: &str) -> Option<Self> {
        Some(Self { tree: self.tree.given(key)?, ..self })
    }

    fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'t> {
        self.tree.list(key).iter().map(move |tree| Self { tree, ..self })
    }

    fn text(self, key: &str) -> Option<&'t str> {
        self.tree.text_of(key)
    }

    /// Its `name`, or itself if it is only a name.
    fn name(self) -> Option<&'t str> {
        self.tree.text().or(self.text("name"))
    }

    fn is_enabled(self) -> bool {
        self.tree.flag("enabled").or_else(|| self.tree.get("config")?.flag("enabled")) != Some(false)
    }

    /// One that is a template is left out.
    fn description(self) -> Option<&'t str> {
        self.text("description").filter(|text| !text.contains("{{"))
    }

    fn code(self, definitions: &Definitions) -> Code<'t> {
        Code::of_yaml(self.tree, self.start.file, &definitions.files[self.start.file].text)
    }

    /// Its text, as an expression of the node's table.
    fn sql(self, node: ViewId, definitions: &mut Definitions) -> Sql {
        let rendering = template::render(&self.code(definitions), &mut NoValues);
        if let Some((cause, at)) = rendering.doubt {
            definitions.problems.push(Problem::unsupported(&subject(node, definitions), cause, at).in_view(node));
        }
        Sql::one_of(rendering.forms)
    }
}

fn subject(node: ViewId, definitions: &Definitions) -> String {
    let [kind, name] = &definitions.views[node].name;
    format!("the {} {name}", kind.replace('_', " "))
}

pub(crate) fn read(project: &DbtProject, definitions: &mut Definitions) {
    let trees = definitions.parse_yaml(|_| true);
    let all = |key: &'static str| {
        trees
            .iter()
            .flat_map(move |(start, tree)| Item { start: *start, tree }.list(key))
            .filter(|item| item.is_enabled())
    };
    let mut semantics = Semantics { models: Vec::new(), metrics: IndexMap::new() };
    for item in all("semantic_models") {
        semantics.models.extend(SemanticModel::standing_alone(item, project, definitions));
    }
    for item in all("models") {
        let Some(model) = SemanticModel::inside_model(item, project, definitions) else { continue };
        for metric in item.list("metrics").filter(|metric| metric.is_enabled()) {
            semantics.declare(metric, Some(semantics.models.len()), definitions);
        }
        semantics.models.push(model);
    }
    for item in all("metrics") {
        if item.get("model").is_none() {
            semantics.declare(item, None, definitions);
        } else if let Some(model) = SemanticModel::of_old_metric(item, project, definitions) {
            semantics.declare(item, Some(semantics.models.len()), definitions);
            semantics.models.push(model);
        }
    }
    for position in 0..semantics.models.len() {
        for measure in semantics.models[position].item.list("measures") {
            if measure.tree.flag("create_metric") == Some(true)
                && !semantics.metrics.contains_key(measure.name().unwrap_or_default())
            {
                semantics.declare(measure, Some(position), definitions);
            }
        }
    }
    for model in &semantics.models {
        model.fill(&semantics, definitions);
    }
    for metric in semantics.metrics.values() {
        semantics.fill_metric(metric, definitions);
    }
    for query in all("saved_queries") {
        semantics.add_saved_query(query, definitions);
    }
    for exposure in all("exposures") {
        let mut chart =
            Chart { is_addition: true, ..Chart::new("exposure", exposure.name().unwrap_or_default(), exposure.at()) };
        for call in exposure.list("depends_on").filter(|call| call.name().is_some_and(|text| text.contains("metric(")))
        {
            let name = filter::strings(call.name().unwrap_or_default()).pop().unwrap_or_default();
            semantics.use_metric(name, call.at(), &mut chart, definitions);
        }
        definitions.charts.push(chart);
    }
}

impl Semantics<'_> {
    fn use_metric(&self, name: &str, at: At, chart: &mut Chart, definitions: &mut Definitions) {
        match self.metrics.get(name) {
            Some(metric) => chart.fields.push((metric.id, name.into())),
            None => definitions.problems.push(Problem::unknown_view(&chart.subject(), "metric", name, at)),
        }
    }

    fn add_saved_query(&self, query: Item, definitions: &mut Definitions) {
        let (Some(name), Some(parameters)) = (query.name(), query.get("query_params")) else { return };
        let mut chart = Chart::new("saved_query", name, query.at());
        let mut models = Vec::new();
        for metric in parameters.list("metrics") {
            let name = metric.name().unwrap_or_default();
            self.use_metric(name, metric.at(), &mut chart, definitions);
            models.extend(self.models_of(name));
        }
        let mut calls: Vec<(&str, At)> =
            parameters.list("group_by").filter_map(|it| Some((it.name()?, it.at()))).collect();
        for condition in filter::conditions(parameters.get("where")) {
            let values = condition.name().unwrap_or_default().split("{{").skip(1);
            calls.extend(values.filter_map(|rest| Some((rest.split_once("}}")?.0.trim(), condition.at()))));
        }
        for (call, at) in calls {
            for model in &models {
                match self.route(call, *model, None) {
                    Some(route) => chart.fields.extend(route.fields(self)),
                    None => {
                        let problem = Problem::unknown_field(
                            &chart.subject(),
                            self.models[*model].name,
                            filter::named_by(call),
                            at,
                        );
                        definitions.problems.push(problem.in_view(self.models[*model].id));
                    }
                }
            }
        }
        definitions.charts.push(chart);
    }
}
