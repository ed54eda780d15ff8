//! Reports, in one `report.json` or with a file for each page and visual. Both name fields in the same way.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::dax::Dax;
use super::{Model, parse_json};
use crate::definitions::{Chart, Definitions, Problem};
use crate::sql::{At, Piece};

/// The keys under which Power BI keeps formats for fields long after they are gone.
const FORMAT_KEYS: [&str; 5] =
    ["objects", "vcObjects", "visualContainerObjects", "expansionStates", "cachedFilterDisplayItems"];

/// Those that hold saved states and caches, which no visual depends on.
const IGNORED_KEYS: [&str; 4] = ["bookmarks", "dataTransforms", "sections", "visualContainers"];

/// The files of one report, each with its start.
type Parts = Vec<(At, Json)>;

/// A page or a visual, and the start of its file.
type Part<'p> = (At, &'p Json);

struct Reader<'r, 'f> {
    model: &'r Model<'r>,
    /// The measures that the report adds to its model, by their names in lower case.
    own_measures: FxHashMap<String, String>,
    definitions: &'r mut Definitions<'f>,
}

pub(super) fn read_all(models: &[Model], definitions: &mut Definitions) {
    let files = definitions.files.clone();
    let mut reports: BTreeMap<&str, Parts> = BTreeMap::new();
    for (position, file) in files.iter().enumerate() {
        let name = file.own_name();
        if (name.ends_with(".json") || name.ends_with(".pbir"))
            && let Some(mut json) = parse_json(position, definitions)
        {
            unpack(&mut json, 0);
            let end = file
                .path
                .to_ascii_lowercase()
                .rfind(".report/")
                .map_or(file.folder().len(), |end| end + ".report".len());
            reports.entry(&file.path[..end]).or_default().push((At { file: position, offset: 0 }, json));
        }
    }
    for (folder, parts) in &reports {
        let name = base_name(folder);
        let reference = parts.iter().find(|(_, json)| json.get("datasetReference").is_some()).unwrap_or(&parts[0]);
        match find_model(folder, &reference.1["datasetReference"], models) {
            Ok(model) => {
                Reader { model, own_measures: FxHashMap::default(), definitions }.read(name, reference.0, parts)
            }
            Err(wanted) => definitions.problems.push(Problem::unknown_view(
                &format!("the report {name}"),
                "semantic model",
                &wanted,
                reference.0,
            )),
        }
    }
}

/// `Sales` for `reports/Sales.Report`.
fn base_name(folder: &str) -> &str {
    let own_name = folder.rsplit('/').next().unwrap_or_default();
    own_name.rsplit_once('.').map_or(own_name, |(name, _)| name)
}

/// A report names its model by a path, or by its name in the service. The error is the name that no model has.
fn find_model<'m>(folder: &str, reference: &Json, models: &'m [Model<'m>]) -> Result<&'m Model<'m>, String> {
    let connection = reference["byConnection"]["connectionString"].as_str().unwrap_or_default();
    let mut settings = connection.split(';').filter_map(|setting| setting.split_once('='));
    let catalog = settings
        .find(|(key, _)| key.trim().eq_ignore_ascii_case("initial catalog"))
        .map(|(_, name)| name.trim_matches('"'));
    let path = reference["byPath"]["path"].as_str().map(|path| path.trim_end_matches('/'));
    let wanted = path.map(base_name).or(catalog).unwrap_or(base_name(folder));
    let mut parts: Vec<&str> = folder.split('/').collect();
    for part in path.into_iter().flat_map(|path| path.split('/')) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    let nearness = |model: &&Model| model.folder.split('/').zip(&parts).take_while(|(a, b)| a == *b).count();
    let named = models.iter().filter(|model| base_name(model.folder).eq_ignore_ascii_case(wanted));
    named.max_by_key(nearness).ok_or_else(|| wanted.into())
}

/// The older form holds JSON in strings.
fn unpack(json: &mut Json, depth: usize) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| unpack(item, depth)),
        Json::Object(entries) if depth < 4 => {
            for (key, value) in entries {
                match value.as_str() {
                    Some(text) if ["config", "filters"].contains(&key.as_str()) => {
                        *value = serde_json::from_str(text).unwrap_or_default()
                    }
                    _ => unpack(value, depth + 1),
                }
            }
        }
        _ => {}
    }
}

fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// Its title, or else its type.
fn visual_name(container: &Json) -> &str {
    let visual = container.get("visual").unwrap_or(&container["config"]["singleVisual"]);
    let formats = visual.get("visualContainerObjects").unwrap_or(&visual["vcObjects"]);
    let title = formats["title"][0]["properties"]["text"]["expr"]["Literal"]["Value"]
        .as_str()
        .map(|title| title.trim_matches('\''));
    title.filter(|title| !title.trim().is_empty()).or(visual["visualType"].as_str()).unwrap_or("visual")
}

impl Reader<'_, '_> {
    fn read(&mut self, name: &str, start: At, parts: &Parts) {
        let files = self.definitions.files.clone();
        let extensions =
            parts.iter().flat_map(|(_, json)| items(&json["config"]["modelExtensions"]).iter().chain([json]));
        for measure in extensions.flat_map(|it| items(&it["entities"])).flat_map(|entity| items(&entity["measures"])) {
            if let (Some(name), Some(expression)) = (measure["name"].as_str(), measure["expression"].as_str()) {
                self.own_measures.insert(name.to_lowercase(), expression.into());
            }
        }
        // Each page, with its visuals.
        let mut pages: Vec<(Part, Vec<Part>)> = Vec::new();
        let mut whole = Chart::new("dashboard", name, start);
        for (at, json) in parts {
            match files[at.file].own_name().as_str() {
                "report.json" => {
                    self.add_fields(json, &[], false, &mut whole);
                    for page in items(&json["sections"]) {
                        pages
                            .push(((*at, page), items(&page["visualContainers"]).iter().map(|it| (*at, it)).collect()));
                    }
                }
                "page.json" => {
                    let folder = format!("{}/visuals/", files[at.file].folder());
                    let visuals = parts.iter().filter(|(at, _)| files[at.file].path.starts_with(&folder));
                    pages.push(((*at, json), visuals.map(|(at, json)| (*at, json)).collect()));
                }
                _ => {}
            }
        }
        let of_report = whole.fields.clone();
        let mut charts: IndexMap<String, Chart> = IndexMap::new();
        for ((at, page), visuals) in pages {
            let page_name = format!("{name}: {}", page["displayName"].as_str().unwrap_or_default());
            let mut filters = Chart { fields: of_report.clone(), ..Chart::new("page", &page_name, at) };
            self.add_fields(page, &[], false, &mut filters);
            whole.include(&filters);
            for (at, visual) in visuals {
                let mut chart = Chart::new("chart", &format!("{page_name}: {}", visual_name(visual)), at);
                self.add_fields(visual, &[], false, &mut chart);
                if chart.fields.is_empty() {
                    continue;
                }
                chart.include(&filters);
                self.add_relationships(&mut chart);
                whole.include(&chart);
                charts.entry(chart.name.clone()).and_modify(|first| first.include(&chart)).or_insert(chart);
            }
        }
        self.definitions.charts.extend(charts.into_values().chain([whole]));
    }

    /// `from` are the tables of the query that `json` is in, each with its alias.
    fn add_fields(&mut self, json: &Json, from: &[Json], is_format: bool, chart: &mut Chart) {
        let Json::Object(entries) = json else {
            return items(json).iter().for_each(|item| self.add_fields(item, from, is_format, chart));
        };
        let from = json.get("From").map_or(from, items);
        let table_of = |owner: &Json| {
            let source = &owner["Expression"]["SourceRef"];
            let aliased = from.iter().find(|table| source.get("Source") == Some(&table["Name"]));
            aliased.unwrap_or(source)["Entity"].as_str().map(str::to_owned)
        };
        let hierarchy = &json["Expression"]["Hierarchy"];
        if let (Some(name), Some(table)) = (json["Property"].as_str(), table_of(json)) {
            if !self.add_field(&table, name, chart) && !is_format {
                self.report_unknown(&table, name, chart);
            }
        } else if let (Some(level), Some(table)) = (json["Level"].as_str(), table_of(hierarchy)) {
            let stated =
                self.model.table(&table).into_iter().flat_map(|table| self.model.tables[table].object.all("hierarchy"));
            let mut levels = stated.filter(|it| hierarchy["Hierarchy"] == *it.name).flat_map(|it| it.all("level"));
            let column = levels.find(|it| it.name == level).and_then(|it| it.name_in("column"));
            if !self.add_field(&table, column.as_deref().unwrap_or(level), chart) && !is_format {
                self.report_unknown(&table, level, chart);
            }
        }
        for (key, value) in entries.iter().filter(|(key, _)| !IGNORED_KEYS.contains(&key.as_str())) {
            self.add_fields(value, from, is_format || FORMAT_KEYS.contains(&key.as_str()), chart);
        }
    }

    fn report_unknown(&mut self, table: &str, name: &str, chart: &Chart) {
        let mut problem = Problem::unknown_field(&chart.subject(), "its model", &format!("{table}[{name}]"), chart.at);
        problem.view = self.model.table(table).map(|table| self.model.tables[table].id);
        self.definitions.problems.push(problem);
    }

    /// Gives `false` if there is no such field.
    fn add_field(&self, table: &str, name: &str, chart: &mut Chart) -> bool {
        let model = self.model;
        if let Some(table) = model
            .table(table)
            .filter(|table| model.tables[*table].has_field(name))
            .or_else(|| model.home_of_measure(name))
        {
            chart.fields.push((model.tables[table].id, name.into()));
            return true;
        }
        let mut used = vec![name.to_lowercase()];
        let mut next = 0;
        while let Some(name) = used.get(next) {
            next += 1;
            let Some(expression) = self.own_measures.get(name) else { continue };
            let (pieces, others) = Dax::new(expression, model, model.table(table), chart.at).references();
            for piece in pieces {
                match piece {
                    Piece::Field(view, name, _) => chart.fields.push((view, name)),
                    Piece::Rows(view) => chart.views.push(view),
                    _ => {}
                }
            }
            for other in
                others.iter().filter_map(|other| Some(other.split_once('[')?.1.trim_end_matches(']').to_lowercase()))
            {
                if !used.contains(&other) {
                    used.push(other);
                }
            }
        }
        self.own_measures.contains_key(&used[0])
    }

    /// A visual with fields of several tables uses the keys on the shortest ways between those.
    fn add_relationships(&self, chart: &mut Chart) {
        let model = self.model;
        let mut used: Vec<usize> = (0..model.tables.len()).collect();
        used.retain(|table| chart.fields.iter().any(|(view, _)| *view == model.tables[*table].id));
        for start in &used {
            // For each table that is reached, the relationship that leads to it and the table before.
            let mut reached = FxHashMap::default();
            let mut waiting = VecDeque::from([*start]);
            while let Some(table) = waiting.pop_front() {
                for ends @ [many, one] in &model.relationships {
                    let other = if many.0 == table {
                        one.0
                    } else if one.0 == table {
                        many.0
                    } else {
                        continue;
                    };
                    if other != *start && !reached.contains_key(&other) {
                        reached.insert(other, (ends, table));
                        waiting.push_back(other);
                    }
                }
            }
            for mut table in used.iter().copied() {
                while let Some((ends, before)) = reached.remove(&table) {
                    chart.fields.extend(ends.iter().map(|(table, column)| (model.tables[*table].id, column.clone())));
                    table = before;
                }
            }
        }
    }
}
