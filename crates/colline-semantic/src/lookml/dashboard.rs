//! Dashboards, which are YAML. Each element is a query of one explore, or several that are merged.

use colline_yaml::Tree;
use indexmap::IndexMap;

use super::Project;
use super::code::references;
use super::explore::Explore;
use crate::definitions::{Chart, Definitions, Problem};
use crate::sql::At;

/// The keys of a query that list fields.
const FIELD_KEYS: [&str; 7] = ["fields", "dimensions", "measures", "pivots", "sorts", "fill_fields", "field"];

pub(super) fn read(start: At, top: &Tree, project: &Project, definitions: &mut Definitions) {
    for tree in top.items() {
        let Some(name) = tree.text_of("title").or(tree.text_of("dashboard")) else { continue };
        let mut dashboard = Chart::new("dashboard", name, start.of(tree));
        let mut charts: IndexMap<String, Chart> = IndexMap::new();
        for element in tree.list("elements") {
            let title = element.text_of("title").or(element.text_of("name")).unwrap_or_default();
            let title = format!("{name}: {title}");
            let chart = charts.entry(title.clone()).or_insert_with(|| Chart::new("chart", &title, start.of(element)));
            for query in [element].into_iter().chain(element.list("merged_queries")) {
                add_query(start, query, chart, project, definitions);
            }
        }
        for filter in tree.list("filters") {
            add_query(start, filter, &mut dashboard, project, definitions);
        }
        for chart in charts.into_values() {
            dashboard.include(&chart);
            definitions.charts.push(chart);
        }
        definitions.charts.push(dashboard);
    }
}

/// The names such as `orders.total` that a query has. One with no dot is of its own calculations.
fn field_names(query: &Tree) -> Vec<(String, &Tree)> {
    let mut names: Vec<(String, &Tree)> = Vec::new();
    let listeners = query.get("listen").into_iter().flat_map(Tree::entries).map(|(_, field)| field);
    for item in FIELD_KEYS.iter().flat_map(|key| query.list(key)).chain(listeners) {
        names.extend(item.text().and_then(|text| text.split_whitespace().next()).map(|name| (name.into(), item)));
    }
    for own in query.list("dynamic_fields") {
        // Older exports hold the list as JSON in one string.
        let parsed = own.text().and_then(|json| Tree::parse(json).ok());
        for each in parsed.as_ref().unwrap_or(own).items() {
            names.extend(
                each.text_of("based_on").into_iter().chain(names_in_conditions(each)).map(|name| (name.into(), own)),
            );
        }
    }
    names.extend(names_in_conditions(query).map(|name| (name.into(), query)));
    names.retain(|(name, _)| name.contains('.'));
    names
}

fn names_in_conditions(owner: &Tree) -> impl Iterator<Item = &str> {
    let expressions = ["expression", "filter_expression"].into_iter().filter_map(|key| owner.text_of(key));
    owner
        .get("filters")
        .into_iter()
        .flat_map(Tree::entries)
        .map(|(name, _)| name)
        .chain(expressions.flat_map(references))
}

/// A query names its model. Failing that, its explore is the one that its file sees, or the nearest by folder.
fn find_explore<'p, 't>(
    start: At,
    query: &Tree,
    name: &str,
    project: &'p Project<'t>,
    definitions: &Definitions,
) -> Option<&'p Explore<'t>> {
    let files = &definitions.files;
    let mut models: Vec<usize> = project.connections.keys().copied().collect();
    models.retain(|file| Some(files[*file].stem()) == query.text_of("model"));
    models.sort_unstable();
    if let Some(found) = models.into_iter().chain([start.file]).find_map(|file| project.explore_named(name, file)) {
        return Some(found);
    }
    let shared_folders = |file: usize| {
        files[file].path.split('/').zip(files[start.file].path.split('/')).take_while(|(a, b)| a == b).count()
    };
    let namesakes: Vec<usize> =
        project.explore_blocks.by_name.get(name)?.iter().map(|it| project.explore_blocks.file(*it)).collect();
    let most = namesakes.iter().map(|file| shared_folders(*file)).max()?;
    match namesakes.into_iter().filter(|file| shared_folders(*file) == most).collect::<Vec<_>>()[..] {
        [only] => project.explore_named(name, only),
        _ => None,
    }
}

fn add_query(start: At, query: &Tree, chart: &mut Chart, project: &Project, definitions: &mut Definitions) {
    let Some(name) = query.text_of("explore") else { return };
    let Some(explore) = find_explore(start, query, name, project, definitions) else {
        return definitions.problems.push(Problem::unknown_view(&chart.subject(), "explore", name, start.of(query)));
    };
    let names = field_names(query);
    let scope = explore.scope(explore.id, project, &mut definitions.problems);
    let mut aliases = Vec::new();
    for (name, place) in &names {
        let alias = name.split('.').next().unwrap_or_default();
        aliases.push(alias);
        match scope.owner(name) {
            Some((view, field)) if view.shows(field) => chart.fields.push((view.id, field.into())),
            // The explore has reported the view that it lacks.
            None if explore.has_alias(alias) => {}
            _ => {
                let problem = Problem::unknown_field(&chart.subject(), &scope.subject, name, start.of(place));
                scope.problems.push(problem.in_view(explore.id));
            }
        }
    }
    chart.views.push(explore.id);
    chart.fields.extend(explore.columns_for(&aliases).into_iter().map(|column| (explore.id, column)));
}
