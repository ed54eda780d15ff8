//! A semantic model: the entities, dimensions and measures of one model's table.

use colline_graph::{DiagnosticCode, KeyKind};

use super::{DbtProject, Item, Semantics};
use crate::definitions::{Definitions, Field, Problem, Source, View, ViewId, ViewKey};
use crate::sql::{At, Piece, Sql};

pub(super) struct SemanticModel<'t> {
    pub name: &'t str,
    pub id: ViewId,
    pub item: Item<'t>,
    pub source: Source,
    pub entities: Vec<Element<'t>>,
    pub dimensions: Vec<Element<'t>>,
    /// The dimension that `metric_time` means, unless a measure has its own.
    pub time: Option<&'t str>,
}

/// An entity or a dimension.
pub(super) struct Element<'t> {
    pub name: &'t str,
    kind: &'t str,
    at: At,
    description: Option<&'t str>,
    pub value: Sql,
}

impl Element<'_> {
    /// Whether it is an entity that other semantic models can join this one by.
    pub(super) fn is_key(&self) -> bool {
        ["primary", "unique", "natural"].iter().any(|kind| self.kind.eq_ignore_ascii_case(kind))
    }
}

/// An item's `expr`, or else the column of its name.
pub(super) fn expression(item: Item, node: ViewId, definitions: &mut Definitions) -> Sql {
    match ["expr", "expression", "sql"].iter().find_map(|key| item.get(key)) {
        Some(expression) => expression.sql(node, definitions),
        None => Piece::Decoded(item.name().unwrap_or_default().into(), item.at()).into(),
    }
}

/// The aggregate that `item` states, of the rows that pass the conditions.
pub(super) fn aggregate(item: Item, value: Sql, conditions: Vec<Sql>, model: &SemanticModel) -> Sql {
    let kind =
        ["agg", "calculation_method", "type"].iter().find_map(|key| item.text(key)).unwrap_or_default().to_lowercase();
    let is_constant = matches!(&value.0[..], [Piece::Theirs(text, _)] if ["1", "*"].contains(&text.as_str()));
    let counts_rows = is_constant && ["sum", "count"].contains(&kind.as_str());
    if counts_rows && conditions.is_empty() {
        return "COUNT(*)".into();
    }
    let value = match kind.as_str() {
        _ if counts_rows => "1".into(),
        "sum_boolean" => Sql::fill("CASE WHEN {} THEN 1 ELSE 0 END", [value]),
        _ => value,
    };
    let value = value.only_where(conditions);
    let whole = match kind.as_str() {
        _ if counts_rows => Sql::call("COUNT", [value]),
        "sum" | "sum_boolean" => Sql::call("SUM", [value]),
        "count" | "min" | "max" | "median" => Sql::call(&kind.to_uppercase(), [value]),
        "average" | "avg" => Sql::call("AVG", [value]),
        "count_distinct" => Sql::fill("COUNT(DISTINCT {})", [value]),
        _ => {
            let rank = item.get("agg_params").unwrap_or(item).text("percentile").unwrap_or(&kind);
            Sql::call("AT_PERCENTILE", [Sql::call("MEDIAN", [value]), Sql::literal(rank)])
        }
    };
    let Some(window) = item.get("non_additive_dimension") else { return whole };
    let groups = ["window_groupings", "group_by"].into_iter().flat_map(|key| window.list(key));
    let elements = [window].into_iter().chain(groups).filter_map(|named| model.element(named.name()?));
    Sql::call("OVER_TIME", [whole].into_iter().chain(elements.map(|element| element.value.clone())))
}

impl<'t> SemanticModel<'t> {
    fn new(
        name: &'t str,
        call: &str,
        item: Item<'t>,
        project: &DbtProject,
        definitions: &mut Definitions,
    ) -> Option<Self> {
        let relation = match (project.resolve)(&project.files[item.start.file].0, call) {
            Ok(relation) => relation,
            Err(cause) => {
                let subject = format!("the semantic model {name}");
                definitions.problems.push(Problem::new(DiagnosticCode::UnknownModel, &subject, &cause?, item.at()));
                return None;
            }
        };
        let place = item.get("model").unwrap_or(item).at();
        let source = Source::new(Piece::Decoded(relation, place), name);
        let description = item.description().map(Into::into);
        let node = View { description, sources: vec![source.clone()], ..View::new("semantic_model", name, item.at()) };
        let time = item.get("defaults").unwrap_or(item).text("agg_time_dimension");
        Some(Self {
            name,
            id: definitions.add_view(node),
            item,
            source,
            entities: Vec::new(),
            dimensions: Vec::new(),
            time,
        })
    }

    pub(super) fn standing_alone(item: Item<'t>, project: &DbtProject, definitions: &mut Definitions) -> Option<Self> {
        let mut model = Self::new(item.name()?, item.text("model")?, item, project, definitions)?;
        model.add_elements(item, definitions);
        Some(model)
    }

    /// The newest form, in which a column says that it is an entity or a dimension.
    pub(super) fn inside_model(item: Item<'t>, project: &DbtProject, definitions: &mut Definitions) -> Option<Self> {
        let switch = item.get("semantic_model")?;
        if item.tree.flag("semantic_model") == Some(false) || !switch.is_enabled() {
            return None;
        }
        let call = format!("ref('{}')", item.name()?);
        let mut model = Self::new(switch.text("name").or(item.name())?, &call, item, project, definitions)?;
        for column in item.list("columns") {
            for (key, elements) in [("entity", &mut model.entities), ("dimension", &mut model.dimensions)] {
                let (Some(stated), Some(own_name)) = (column.get(key), column.name()) else { continue };
                elements.push(Element {
                    name: stated.text("name").unwrap_or(own_name),
                    kind: stated.text("type").or(stated.tree.text()).unwrap_or_default(),
                    at: column.at(),
                    description: stated.description().or(column.description()),
                    value: Piece::Decoded(own_name.into(), column.at()).into(),
                });
            }
        }
        if let Some(derived) = item.get("derived_semantics") {
            model.add_elements(derived, definitions);
        }
        Some(model)
    }

    /// Before dbt 1.6, a metric named its own model and dimensions.
    pub(super) fn of_old_metric(item: Item<'t>, project: &DbtProject, definitions: &mut Definitions) -> Option<Self> {
        let mut model = Self::new(item.name()?, item.text("model")?, item, project, definitions)?;
        model.time = item.text("timestamp");
        for dimension in item.list("dimensions").chain(item.get("timestamp")) {
            model.dimensions.extend(model.read_element(dimension, definitions));
        }
        Some(model)
    }

    fn add_elements(&mut self, owner: Item<'t>, definitions: &mut Definitions) {
        for entity in owner.list("entities") {
            self.entities.extend(self.read_element(entity, definitions));
        }
        for dimension in owner.list("dimensions") {
            self.dimensions.extend(self.read_element(dimension, definitions));
        }
    }

    fn read_element(&self, item: Item<'t>, definitions: &mut Definitions) -> Option<Element<'t>> {
        let (name, kind) = (item.name()?, item.text("type").unwrap_or_default());
        Some(Element {
            name,
            kind,
            at: item.at(),
            description: item.description(),
            value: expression(item, self.id, definitions),
        })
    }

    pub(super) fn entity(&self, name: &str) -> Option<&Element<'t>> {
        self.entities.iter().find(|entity| entity.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn element(&self, name: &str) -> Option<&Element<'t>> {
        self.dimensions.iter().find(|dimension| dimension.name.eq_ignore_ascii_case(name)).or_else(|| self.entity(name))
    }

    pub(super) fn measure(&self, name: &str) -> Option<Item<'t>> {
        self.item.list("measures").find(|measure| measure.name() == Some(name))
    }

    pub(super) fn fill(&self, semantics: &Semantics<'t>, definitions: &mut Definitions) {
        let mut fields: Vec<Field> = Vec::new();
        for element in self.entities.iter().chain(&self.dimensions) {
            // One column is often both an entity and a dimension.
            if fields.iter().all(|field| field.name != element.name) {
                fields.push(Field::new(element.name, element.at, element.value.clone()).described(element.description));
            }
        }
        for measure in self.item.list("measures") {
            let Some(name) = measure.name().filter(|name| self.element(name).is_none()) else { continue };
            let value = aggregate(measure, expression(measure, self.id, definitions), Vec::new(), self);
            let field = Field::new(name, measure.at(), value).described(measure.description());
            fields.push(Field { is_measure: !semantics.has_plain_metric(name), ..field });
        }
        let mut keys = Vec::new();
        for entity in &self.entities {
            let names = vec![entity.name.to_owned()];
            let is_home =
                |other: &&Self| other.entity(entity.name).is_some_and(|it| it.kind.eq_ignore_ascii_case("primary"));
            let key = match entity.kind.to_lowercase().as_str() {
                "primary" => ViewKey::primary(names),
                "unique" => ViewKey { kind: KeyKind::Unique, ..ViewKey::primary(names) },
                "foreign" if let Some(home) = semantics.models.iter().find(is_home) => {
                    ViewKey::foreign(names.clone(), home.id, names)
                }
                _ => continue,
            };
            keys.push(ViewKey { entity: Some(entity.name.into()), ..key });
        }
        let node = &mut definitions.views[self.id];
        (node.fields, node.keys) = (fields, keys);
    }
}
