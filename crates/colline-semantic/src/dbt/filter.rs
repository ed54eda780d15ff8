//! A filter's `Dimension('customer__region')` and the like, and the joins that lead to what each names.

use super::{Item, Semantics};
use crate::definitions::{Definitions, Problem, ViewId};
use crate::sql::{At, Sql};
use crate::template::{self, Dialect};

const GRAINS: [&str; 7] = ["minute", "hour", "day", "week", "month", "quarter", "year"];

/// The way from one semantic model to a dimension, an entity or a metric. Each model is known by its position.
pub(super) struct Route<'t> {
    /// For each join: the model that it is from, its entity, and the model that it is to.
    joins: Vec<(usize, &'t str, usize)>,
    end: End<'t>,
}

enum End<'t> {
    Element(usize, &'t str),
    Metric(ViewId, &'t str),
}

/// What a call has between quotes.
pub(super) fn strings(call: &str) -> Vec<&str> {
    call.split(['\'', '"']).skip(1).step_by(2).collect()
}

pub(super) fn named_by(call: &str) -> &str {
    strings(call).first().copied().unwrap_or(call)
}

/// The texts of a `filter`, which is one, a list, or what a manifest makes of those.
pub(super) fn conditions(filter: Option<Item>) -> Vec<Item> {
    let Some(filter) = filter else { return Vec::new() };
    let listed = filter.get("where_filters").unwrap_or(filter);
    let items = listed.tree.items().iter().map(|tree| Item { tree, ..filter });
    items.map(|item| item.get("where_sql_template").unwrap_or(item)).filter(|item| item.tree.text().is_some()).collect()
}

impl Route<'_> {
    /// All the fields that a query takes on the way.
    pub(super) fn fields(&self, semantics: &Semantics) -> Vec<(ViewId, String)> {
        let id = |model: usize| semantics.models[model].id;
        let mut fields = vec![match self.end {
            End::Element(model, name) => (id(model), name.into()),
            End::Metric(metric, name) => (metric, name.into()),
        }];
        for (from, entity, to) in &self.joins {
            fields.extend([(id(*from), (*entity).into()), (id(*to), (*entity).into())]);
        }
        fields
    }
}

impl<'t> Semantics<'t> {
    /// `time` is the dimension that `metric_time` means, if that is not the model's own.
    pub(super) fn route(&self, call: &str, start: usize, time: Option<&'t str>) -> Option<Route<'t>> {
        let name = named_by(call);
        let listed = call
            .split_once('[')
            .map(|(_, rest)| strings(rest.split(']').next().unwrap_or_default()))
            .unwrap_or_default();
        if call.starts_with("Metric(") {
            let (name, metric) = self.metrics.get_key_value(name)?;
            let mut joins = Vec::new();
            for entity in listed.iter().filter_map(|entity| self.models[start].entity(entity)) {
                let grouped =
                    self.models_of(name).into_iter().filter(|model| self.models[*model].entity(entity.name).is_some());
                joins.extend(grouped.map(|model| (start, entity.name, model)));
            }
            return Some(Route { joins, end: End::Metric(metric.id, name) });
        }
        let mut path: Vec<&str> = listed.into_iter().chain(name.split("__")).collect();
        if path.first() == Some(&"metric_time") {
            path = vec![time.or(self.models[start].time)?];
        }
        self.follow(start, &path).or_else(|| match &path[..] {
            [rest @ .., grain] if GRAINS.contains(grain) => self.follow(start, rest),
            _ => None,
        })
    }

    /// `path` is some entities, and then a name. MetricFlow joins two models deep at most.
    fn follow(&self, start: usize, path: &[&str]) -> Option<Route<'t>> {
        let model = &self.models[start];
        let here = |name: &str| Some(Route { joins: Vec::new(), end: End::Element(start, model.element(name)?.name) });
        match path {
            [name] => here(name),
            [entity, name]
                if model.entity(entity).is_none_or(|it| it.is_key())
                    && let Some(route) = here(name) =>
            {
                Some(route)
            }
            [entity, rest @ ..] if rest.len() <= 2 => {
                let entity = model.entity(entity)?.name;
                let is_target =
                    |other: &usize| *other != start && self.models[*other].entity(entity).is_some_and(|it| it.is_key());
                (0..self.models.len()).filter(is_target).find_map(|other| {
                    let mut route = self.follow(other, rest)?;
                    route.joins.insert(0, (start, entity, other));
                    Some(route)
                })
            }
            _ => None,
        }
    }
}

/// Reads the filters of a node whose source is one semantic model's table.
pub(super) struct FilterReader<'r, 't, 'f> {
    pub semantics: &'r Semantics<'t>,
    pub model: usize,
    pub time: Option<&'t str>,
    pub node: ViewId,
    pub definitions: &'r mut Definitions<'f>,
}

impl FilterReader<'_, '_, '_> {
    pub(super) fn condition(&mut self, text: Item) -> Sql {
        let code = text.code(self.definitions);
        let rendering = template::render(&code, self);
        if let Some((cause, at)) = rendering.doubt {
            let problem = Problem::unsupported(&super::subject(self.node, self.definitions), cause, at);
            self.definitions.problems.push(problem.in_view(self.node));
        }
        Sql::one_of(rendering.forms)
    }

    /// One of the node's own model is written out, so that it is of the same rows.
    fn element(&self, model: usize, name: &str, at: At) -> Sql {
        let owner = &self.semantics.models[model];
        match owner.element(name) {
            Some(element) if model == self.model => element.value.clone().bracketed(),
            _ => Sql::field(owner.id, name, at),
        }
    }
}

impl Dialect for FilterReader<'_, '_, '_> {
    fn values(&mut self, call: &str, at: At) -> Vec<Sql> {
        if !["Dimension(", "TimeDimension(", "Entity(", "Metric("].iter().any(|start| call.starts_with(start)) {
            return Vec::new();
        }
        let Some(route) = self.semantics.route(call, self.model, self.time) else {
            let subject = super::subject(self.node, self.definitions);
            let problem = Problem::unknown_field(&subject, self.semantics.models[self.model].name, named_by(call), at);
            self.definitions.problems.push(problem.in_view(self.node));
            return vec![Sql::null()];
        };
        for (from, entity, to) in route.joins {
            let join = Sql::fill("{} = {}", [self.element(from, entity, at), self.element(to, entity, at)]);
            self.definitions.views[self.node].joins.push(join);
        }
        vec![match route.end {
            End::Element(model, name) => self.element(model, name, at),
            End::Metric(metric, name) => Sql::call("BY_ENTITY", [Sql::field(metric, name, at)]),
        }]
    }
}
