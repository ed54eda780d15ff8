//! Metrics. Each has a node with one column. An input that a metric filters in its own way has a node too.

use colline_graph::DiagnosticCode;

use super::filter::{self, FilterReader};
use super::model::{aggregate, expression};
use super::{Item, Semantics, subject};
use crate::definitions::{Definitions, Field, Problem, View, ViewId};
use crate::sql::{At, Piece, Sql};
use crate::template::{self, Dialect};

/// How many filtered inputs one metric may have, with those of its inputs.
const MAX_INPUTS: usize = 100;

pub(super) struct Metric<'t> {
    pub id: ViewId,
    item: Item<'t>,
    /// The position of the semantic model that it stands in.
    model: Option<usize>,
}

/// An aggregate of one semantic model's rows.
struct Measure<'t> {
    model: usize,
    /// What states the aggregate, and what states its expression.
    stated: Item<'t>,
    expression: Item<'t>,
    /// The name of its semantic model's field, if it has one.
    field: Option<&'t str>,
}

enum Input<'t> {
    Measure(Item<'t>),
    Metric(Item<'t>),
}

impl<'t> Metric<'t> {
    /// A parameter, wherever some version of dbt has put it.
    fn parameter(&self, key: &str) -> Option<Item<'t>> {
        let parameters = self.item.get("type_params");
        let nested = ["cumulative_type_params", "conversion_type_params"].map(|group| parameters?.get(group));
        nested.into_iter().chain([parameters, Some(self.item)]).flatten().find_map(|owner| owner.get(key))
    }

    fn kind(&self) -> String {
        self.item.text("type").or(self.item.text("calculation_method")).unwrap_or("simple").to_lowercase()
    }

    fn inputs(&self) -> Vec<Input<'t>> {
        let items = |key: &'static str| {
            self.parameter(key)
                .into_iter()
                .flat_map(|list| list.tree.items().iter().map(move |tree| Item { tree, ..list }))
        };
        let measures = ["measure", "base_measure", "conversion_measure"].into_iter().flat_map(items);
        let of_metrics = [
            "numerator",
            "denominator",
            "metrics",
            "input_metrics",
            "metric",
            "input_metric",
            "base_metric",
            "conversion_metric",
        ];
        measures.map(Input::Measure).chain(of_metrics.into_iter().flat_map(items).map(Input::Metric)).collect()
    }
}

/// Makes the node of one metric, and those of its inputs.
struct Builder<'b, 't, 'f> {
    semantics: &'b Semantics<'t>,
    definitions: &'b mut Definitions<'f>,
    name: &'t str,
    inputs: usize,
}

impl<'t> Semantics<'t> {
    pub(super) fn declare(&mut self, item: Item<'t>, model: Option<usize>, definitions: &mut Definitions) {
        let Some(name) = item.name() else { return };
        let id = definitions.add_view(View { aggregates_by_table: true, ..View::new("metric", name, item.at()) });
        if self.metrics.contains_key(name) {
            definitions.views.pop();
            let problem =
                Problem::unsupported(&format!("the metric {name}"), "an earlier metric has its name", item.at());
            return definitions.problems.push(problem.in_view(self.metrics[name].id));
        }
        self.metrics.insert(name, Metric { id, item, model });
    }

    fn measure_named(&self, name: &'t str) -> Option<Measure<'t>> {
        self.models.iter().enumerate().find_map(|(position, model)| {
            let stated = model.measure(name)?;
            let field = if model.element(name).is_none() { Some(name) } else { None };
            Some(Measure { model: position, stated, expression: stated, field })
        })
    }

    /// The aggregate that a metric states itself.
    fn own_measure(&self, metric: &Metric<'t>) -> Option<Measure<'t>> {
        if let Some(stated) = metric.parameter("metric_aggregation_params") {
            let model = self.models.iter().position(|model| Some(model.name) == stated.text("semantic_model"))?;
            let owners = [Some(stated), metric.item.get("type_params")];
            let expression =
                owners.into_iter().flatten().find(|owner| owner.get("expr").is_some()).unwrap_or(metric.item);
            return Some(Measure { model, stated, expression, field: None });
        }
        if metric.item.get("create_metric").is_some() {
            return self.measure_named(metric.item.name()?);
        }
        metric.item.get("agg").or(metric.item.get("model"))?;
        Some(Measure { model: metric.model?, stated: metric.item, expression: metric.item, field: None })
    }

    /// Whether some metric is just this measure, and so stands for it among the ontology's.
    pub(super) fn has_plain_metric(&self, measure: &str) -> bool {
        self.metrics.iter().any(|(name, metric)| match metric.parameter("measure") {
            _ if metric.kind() != "simple" || !filter::conditions(metric.item.get("filter")).is_empty() => false,
            Some(input) => input.name() == Some(measure) && filter::conditions(input.get("filter")).is_empty(),
            None => *name == measure && metric.item.get("create_metric").is_some(),
        })
    }

    /// The positions of the semantic models whose rows a metric aggregates.
    pub(super) fn models_of(&self, name: &str) -> Vec<usize> {
        let (mut models, mut seen) = (Vec::new(), Vec::new());
        let mut waiting: Vec<&Metric> = self.metrics.get(name).into_iter().collect();
        while let Some(metric) = waiting.pop() {
            if seen.contains(&metric.id) {
                continue;
            }
            seen.push(metric.id);
            models.extend(self.own_measure(metric).map(|measure| measure.model));
            for input in metric.inputs() {
                match input {
                    Input::Metric(item) if let Some(found) = item.name().and_then(|name| self.metrics.get(name)) => {
                        waiting.push(found)
                    }
                    Input::Metric(item) | Input::Measure(item) => {
                        models
                            .extend(item.name().and_then(|name| self.measure_named(name)).map(|measure| measure.model));
                    }
                }
            }
        }
        models.sort_unstable();
        models.dedup();
        models
    }

    pub(super) fn fill_metric(&self, metric: &Metric<'t>, definitions: &mut Definitions) {
        let name = metric.item.name().unwrap_or_default();
        let value = Builder { semantics: self, definitions, name, inputs: 0 }.value(metric, metric.id, &[]);
        let field = Field::new(name, metric.item.at(), value).described(metric.item.description());
        definitions.views[metric.id].fields.push(Field { is_measure: true, ..field });
    }
}

impl<'t> Builder<'_, 't, '_> {
    /// A metric's value in a node. `outer` are the filters of the metrics that take it as an input.
    fn value(&mut self, metric: &Metric<'t>, node: ViewId, outer: &[Item<'t>]) -> Sql {
        let filters = [outer, &filter::conditions(metric.item.get("filter"))].concat();
        let (kind, at) = (metric.kind(), metric.item.at());
        if let Some(measure) = self.semantics.own_measure(metric) {
            return filled(self.aggregate(&measure, node, &filters), metric.item);
        }
        let inputs = metric.inputs();
        let mut values: Vec<(&str, Sql)> = Vec::new();
        for input in &inputs {
            let (Input::Measure(item) | Input::Metric(item)) = input;
            let own_filters = [filters.clone(), filter::conditions(item.get("filter"))].concat();
            let mut value = filled(self.input(input, node, &own_filters, kind == "simple" && inputs.len() == 1), *item);
            if let Some(offset) = item.get("offset_window").or(item.get("offset_to_grain")) {
                let name = item.name().unwrap_or_default();
                value = Sql::call("OVER_TIME", [value, span(offset)].into_iter().chain(self.times(name, at)));
            }
            values.push((item.text("alias").or(item.name()).unwrap_or_default(), value));
        }
        let name = metric.item.name().unwrap_or_default();
        match (kind.as_str(), &mut values[..]) {
            ("simple", [(_, only)]) => std::mem::take(only),
            ("ratio", [(_, a), (_, b)]) => Sql::fill("{} / NULLIF({}, 0)", [std::mem::take(a), std::mem::take(b)]),
            ("derived" | "expression", _)
                if let Some(text) = ["expr", "expression", "sql"].iter().find_map(|key| metric.parameter(key)) =>
            {
                let code = text.code(self.definitions);
                if code.text.contains("{{") {
                    return Sql::one_of(template::render(&code, self).forms);
                }
                code.with_words(|word, _| {
                    values.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, value)| value.clone())
                })
            }
            ("cumulative" | "conversion", [_, ..]) => {
                let mut parts: Vec<Sql> = values.into_iter().map(|(_, value)| value).collect();
                parts.extend(["window", "grain_to_date"].iter().filter_map(|key| metric.parameter(key)).map(span));
                parts.extend(self.times(name, at));
                let properties = metric.parameter("constant_properties").into_iter().flat_map(|list| list.tree.items());
                let compared = properties.flat_map(|pair| pair.entries().filter_map(|(_, name)| name.text()));
                for element in metric.parameter("entity").and_then(Item::name).into_iter().chain(compared) {
                    let models = self.semantics.models_of(name).into_iter().map(|model| &self.semantics.models[model]);
                    parts.extend(
                        models
                            .filter(|model| model.element(element).is_some())
                            .map(|model| Sql::field(model.id, element, at)),
                    );
                }
                Sql::call("OVER_TIME", parts)
            }
            _ => {
                let detail = "it lacks the inputs that its type needs, or colline does not know the type";
                self.definitions
                    .problems
                    .push(Problem::unsupported(&format!("the metric {name}"), detail, at).in_view(node));
                Sql::call("UNREAD", values.into_iter().map(|(_, value)| value))
            }
        }
    }

    /// The dimensions that a metric's rows are placed in time by.
    fn times(&self, metric: &str, at: At) -> Vec<Sql> {
        let semantics = self.semantics;
        let own_time = semantics.metrics.get(metric).and_then(|metric| {
            let measure =
                semantics.own_measure(metric).or_else(|| semantics.measure_named(metric.parameter("measure")?.name()?));
            measure?.stated.text("agg_time_dimension")
        });
        let models = semantics.models_of(metric).into_iter().map(|model| &semantics.models[model]);
        models
            .filter_map(|model| Some(Sql::field(model.id, model.element(own_time.or(model.time)?)?.name, at)))
            .collect()
    }

    /// With `is_whole`, the node has no other input, so it can read the table itself.
    fn input(&mut self, input: &Input<'t>, node: ViewId, filters: &[Item<'t>], is_whole: bool) -> Sql {
        let semantics = self.semantics;
        let (Input::Measure(item) | Input::Metric(item)) = input;
        let (name, at) = (item.name().unwrap_or_default(), item.at());
        let metric = if matches!(input, Input::Metric(_)) { semantics.metrics.get(name) } else { None };
        match (metric, semantics.measure_named(name)) {
            (Some(metric), _) if filters.is_empty() => Sql::field(metric.id, name, at),
            (Some(metric), _) => self.in_own_node(name, at, |builder, own| builder.value(metric, own, filters)),
            (None, Some(measure)) if is_whole || (filters.is_empty() && measure.field.is_some()) => {
                self.aggregate(&measure, node, filters)
            }
            (None, Some(measure)) => {
                self.in_own_node(name, at, |builder, own| builder.aggregate(&measure, own, filters))
            }
            (None, None) => {
                let kind = if matches!(input, Input::Metric(_)) { "metric" } else { "measure" };
                let problem = Problem::unknown_view(&subject(node, self.definitions), kind, name, at);
                self.definitions.problems.push(problem.in_view(node));
                Sql::null()
            }
        }
    }

    fn in_own_node(&mut self, name: &str, at: At, value_in: impl FnOnce(&mut Self, ViewId) -> Sql) -> Sql {
        self.inputs += 1;
        if self.inputs > MAX_INPUTS {
            let detail = format!("a metric is limited to {MAX_INPUTS} filtered inputs, and cannot be its own input");
            let own = &self.semantics.metrics[self.name];
            let problem = Problem::new(
                DiagnosticCode::LimitExceeded,
                &format!("the metric {}", self.name),
                &detail,
                own.item.at(),
            );
            self.definitions.problems.push(problem.in_view(own.id));
            return Sql::null();
        }
        let node = View::new("metric_input", &format!("{}__{name}", self.name), at);
        let node = self.definitions.add_view(View { aggregates_by_table: true, ..node });
        let value = value_in(self, node);
        self.definitions.views[node].fields.push(Field::new(name, at, value));
        Sql::field(node, name, at)
    }

    fn aggregate(&mut self, measure: &Measure<'t>, node: ViewId, filters: &[Item<'t>]) -> Sql {
        let model = &self.semantics.models[measure.model];
        if let (Some(field), []) = (measure.field, filters) {
            return Sql::field(model.id, field, self.definitions.views[node].at);
        }
        self.definitions.views[node].sources = vec![model.source.clone()];
        self.definitions.views[node].aggregates_by_table = false;
        let time = measure.stated.text("agg_time_dimension");
        let mut reader =
            FilterReader { semantics: self.semantics, model: measure.model, time, node, definitions: self.definitions };
        let mut conditions: Vec<Sql> = filters.iter().map(|filter| reader.condition(*filter)).collect();
        for old in measure.stated.list("filters") {
            let parts = ["field", "operator", "value"]
                .map(|key| Piece::Decoded(old.text(key).unwrap_or_default().into(), old.at()).into());
            conditions.push(Sql::joined(" ", parts));
        }
        aggregate(measure.stated, expression(measure.expression, node, self.definitions), conditions, model)
    }
}

/// A window such as `7 days`, which a manifest splits in two.
fn span(window: Item) -> Sql {
    let parts: Vec<&str> =
        window.tree.text().into_iter().chain(window.text("count")).chain(window.text("granularity")).collect();
    Sql::literal(parts.join(" ").trim_end_matches('s'))
}

fn filled(value: Sql, owner: Item) -> Sql {
    let stated = owner.get("fill_nulls_with").or_else(|| owner.get("type_params")?.get("fill_nulls_with"));
    match stated.and_then(|stated| stated.name()?.parse::<i64>().ok()) {
        Some(number) => Sql::call("COALESCE", [value, Piece::Ours(number.to_string().into()).into()]),
        None => value,
    }
}

/// Before dbt 1.6, an expression named its inputs as `{{ metric('revenue') }}`.
impl Dialect for Builder<'_, '_, '_> {
    fn values(&mut self, call: &str, at: At) -> Vec<Sql> {
        let name = filter::named_by(call);
        self.semantics.metrics.get(name).map(|metric| Sql::field(metric.id, name, at)).into_iter().collect()
    }
}
