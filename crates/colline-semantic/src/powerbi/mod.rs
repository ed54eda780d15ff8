//! Power BI projects: semantic models, whose tables are loaded by Power Query and extended by DAX, and reports.

mod dax;
mod m_syntax;
mod m_tables;
mod m_values;
mod report;
mod tmdl;

use std::collections::BTreeMap;
use std::rc::Rc;

use colline_graph::{DiagnosticCode, KeyKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;

use self::dax::Dax;
use self::m_syntax::Expression;
use self::m_tables::Rows;
use self::m_values::{Evaluator, Value};
use self::tmdl::{Object, take_name};
use crate::definitions::{Definitions, Field, Problem, View, ViewId, ViewKey, offset_of_line};
use crate::sql::{At, Sql};

/// The folders that a model's files are in, below its own.
const INNER_FOLDERS: [&str; 5] = ["/tables", "/roles", "/cultures", "/perspectives", "/definition"];

struct Model<'m> {
    folder: &'m str,
    tables: Vec<Table<'m>>,
    /// The position of each table, by its name in lower case.
    by_name: FxHashMap<String, usize>,
    /// The same for the table of each measure.
    measures: FxHashMap<String, usize>,
    /// The active ones, each with its many side first.
    relationships: Vec<[(usize, String); 2]>,
}

struct Table<'m> {
    id: ViewId,
    object: &'m Object,
    /// In lower case.
    fields: FxHashSet<String>,
}

impl Table<'_> {
    fn has_field(&self, name: &str) -> bool {
        self.fields.contains(&name.to_lowercase())
    }
}

fn parse_json(file: usize, definitions: &mut Definitions) -> Option<Json> {
    let text = &definitions.files[file].text;
    match serde_json::from_str(text) {
        Ok(json) => Some(json),
        Err(error) => {
            let at = At { file, offset: offset_of_line(text, error.line()) };
            definitions.report_damage(DiagnosticCode::InvalidDefinition, "a Power BI file", "it is not valid JSON", at);
            None
        }
    }
}

pub(crate) fn read(definitions: &mut Definitions) {
    let files = definitions.files.clone();
    let mut by_folder: BTreeMap<&str, Object> = BTreeMap::new();
    for (position, file) in files.iter().enumerate() {
        let start = At { file: position, offset: 0 };
        let parsed = match file.own_name().rsplit('.').next() {
            // A culture's file is large, and holds only translations.
            Some("tmdl") if !file.folder().ends_with("/cultures") => tmdl::parse(&file.text, position),
            Some("bim") if let Some(json) = parse_json(position, definitions) => {
                Ok(tmdl::from_json("model", &json["model"], &file.text, start))
            }
            _ => continue,
        };
        let folder =
            INNER_FOLDERS.iter().fold(file.folder(), |folder, inner| folder.strip_suffix(inner).unwrap_or(folder));
        match parsed {
            Ok(top) => add_objects(top, by_folder.entry(folder).or_default()),
            Err((cause, offset)) => {
                definitions.report_damage(DiagnosticCode::InvalidDefinition, "a TMDL file", cause, start.plus(offset))
            }
        }
    }
    let models: Vec<Model> = by_folder.iter().map(|(folder, top)| Model::read(folder, top, definitions)).collect();
    report::read_all(&models, definitions);
}

/// A model's objects may stand at the top of a file, or under `model` or `database`.
fn add_objects(top: Object, model: &mut Object) {
    for child in top.children {
        if ["model", "database", "createOrReplace"].contains(&child.kind.as_str()) {
            add_objects(child, model);
        } else {
            model.children.push(child);
        }
    }
}

/// Whether a table has the rows of its source, so that its key is that one's too.
fn keeps_rows(table: &View) -> bool {
    table.filters.is_empty() && table.joins.is_empty()
}

/// The text of a partition's Power Query or DAX.
fn source_of(partition: &Object) -> &str {
    partition.value_of("source").unwrap_or_default()
}

impl<'m> Model<'m> {
    fn read(folder: &'m str, top: &'m Object, definitions: &mut Definitions) -> Self {
        let (by_name, measures, relationships) = Default::default();
        let mut model = Self { folder, tables: Vec::new(), by_name, measures, relationships };
        for object in top.all("table") {
            let node = View {
                aggregates_by_table: true,
                description: object.description.clone(),
                ..View::new("table", &object.name, object.at)
            };
            let fields =
                object.all("column").chain(object.all("measure")).map(|field| field.name.to_lowercase()).collect();
            model.by_name.insert(object.name.to_lowercase(), model.tables.len());
            model
                .measures
                .extend(object.all("measure").map(|measure| (measure.name.to_lowercase(), model.tables.len())));
            model.tables.push(Table { id: definitions.add_view(node), object, fields });
        }
        let shared = top.all("expression").map(|query| (query.name.as_str(), query.value.as_str()));
        let of_tables = top.all("table").filter_map(|table| {
            Some((table.name.as_str(), source_of(table.all("partition").find(|it| it.value == "m")?)))
        });
        let parsed: Vec<(&str, Expression)> =
            shared.chain(of_tables).filter_map(|(name, text)| Some((name, m_syntax::parse(text).ok()?))).collect();
        let queries: Vec<(&str, &Expression)> = parsed.iter().map(|(name, query)| (*name, query)).collect();
        for position in 0..model.tables.len() {
            model.fill_table(position, &queries, definitions);
        }
        for relationship in top.all("relationship") {
            model.add_relationship(relationship, definitions);
        }
        for permission in top.all("role").flat_map(|role| role.all("tablePermission")) {
            let Some(table) = model.table(&permission.name).filter(|_| !permission.value.is_empty()) else { continue };
            let condition = model.dax(permission, &permission.value, table, definitions);
            definitions.views[model.tables[table].id].mentions.push(condition);
        }
        model
    }

    fn table(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name.to_lowercase()).copied()
    }

    fn home_of_measure(&self, name: &str) -> Option<usize> {
        self.measures.get(&name.to_lowercase()).copied()
    }

    fn dax(&self, owner: &Object, text: &str, table: usize, definitions: &mut Definitions) -> Sql {
        let (value, unknown) = Dax::new(text, self, Some(table), owner.at).value();
        for name in unknown {
            let problem = Problem::unknown_field(&format!("the field {}", owner.name), "the model", &name, owner.at);
            definitions.problems.push(problem.in_view(self.tables[table].id));
        }
        value
    }

    fn fill_table(&self, position: usize, queries: &[(&str, &Expression)], definitions: &mut Definitions) {
        let Table { id, object, .. } = self.tables[position];
        let calculated = object.all("partition").find(|partition| partition.value == "calculated");
        let whole = calculated.map(|partition| self.dax(partition, source_of(partition), position, definitions));
        let parsed: Vec<_> =
            object.all("partition").map(|partition| (partition, m_syntax::parse(source_of(partition)))).collect();
        let mut evaluator = Evaluator::new(queries, id, object.at, definitions);
        let mut parts = Vec::new();
        // A table with only measures loads nothing.
        if object.all("column").next().is_some() {
            parts.extend(
                parsed
                    .iter()
                    .filter_map(|(partition, query)| load(partition, query, queries, &mut evaluator))
                    .map(Value::Table),
            );
        }
        let rows = if parts.is_empty() { Rc::new(Rows::Constants) } else { evaluator.union(&parts) };
        let mut fields = Vec::new();
        for field in object.all("column").chain(object.all("measure")) {
            let source = field.name_in("sourceColumn").unwrap_or_else(|| field.name.clone());
            let value = match &whole {
                _ if !field.value.is_empty() || field.kind == "measure" => {
                    self.dax(field, &field.value, position, evaluator.definitions)
                }
                // A calculated table's column names the one that it copies, if there is one.
                Some(whole) => match Dax::new(field.value_of("sourceColumn").unwrap_or_default(), self, None, field.at)
                    .references()
                    .0
                    .pop()
                {
                    Some(copied) if !source.starts_with('[') => Sql::call("DAX", [copied.into()]),
                    _ => whole.clone(),
                },
                None => evaluator.column(&rows, &source, field.at),
            };
            let described = Field::new(&field.name, field.at, value).described(field.description.as_deref());
            fields.push(Field { is_measure: field.kind == "measure", ..described });
        }
        for item in object.all("calculationGroup").flat_map(|group| group.all("calculationItem")) {
            let value = self.dax(item, &item.value, position, definitions);
            definitions.views[id].mentions.push(value);
        }
        let key = object.all("column").filter(|column| column.value_of("isKey").is_some_and(|flag| flag != "false"));
        let node = &mut definitions.views[id];
        node.filters.extend(whole);
        if keeps_rows(node) {
            node.keys.push(ViewKey::primary(key.map(|column| column.name.clone()).collect()));
        }
        node.fields = fields;
    }

    fn add_relationship(&mut self, relationship: &Object, definitions: &mut Definitions) {
        let end = |table_key: &'static str, column_key: &'static str| {
            let column = relationship.value_of(column_key)?;
            if let Some(table) = relationship.value_of(table_key) {
                return Some((self.table(table)?, column.to_owned()));
            }
            let (table, rest) = take_name(column, ".");
            Some((self.table(&table)?, take_name(rest.strip_prefix('.')?, "").0))
        };
        let (Some(from), Some(to)) = (end("fromTable", "fromColumn"), end("toTable", "toColumn")) else { return };
        if relationship.value_of("toCardinality") != Some("many") {
            let key = ViewKey::foreign(vec![from.1.clone()], self.tables[to.0].id, vec![to.1.clone()]);
            definitions.views[self.tables[from.0].id].keys.push(key);
            let target = &mut definitions.views[self.tables[to.0].id];
            if keeps_rows(target) && target.keys.iter().all(|key| key.target.is_some() || key.fields != [to.1.clone()])
            {
                target.keys.push(ViewKey { kind: KeyKind::Unique, ..ViewKey::primary(vec![to.1.clone()]) });
            }
        }
        if relationship.value_of("isActive") != Some("false") {
            self.relationships.push([from, to]);
        }
    }
}

/// The rows of one partition, unless DAX makes them.
fn load<'e>(
    partition: &Object,
    query: &'e Result<Expression, &'static str>,
    queries: &[(&'e str, &'e Expression)],
    evaluator: &mut Evaluator<'e, '_, '_>,
) -> Option<Rc<Rows>> {
    evaluator.at = partition.at;
    let source = partition.all("source").next()?;
    Some(match (partition.value.as_str(), query) {
        ("m", Ok(query)) => {
            let value = evaluator.evaluate(query, 0);
            evaluator.rows(&value)
        }
        ("m", Err(cause)) => evaluator.read_outside(cause),
        ("query" | "", _) if let Some(sql) = source.value_of("query") => evaluator.read_query(sql),
        ("entity", _) => {
            let shared =
                source.name_in("expressionSource").and_then(|wanted| queries.iter().find(|(name, _)| *name == wanted));
            let origin = shared.and_then(|(name, _)| evaluator.named(name, Some(0))?.origin());
            if origin.is_some_and(|origin| origin.starts_with("AnalysisServices")) {
                return Some(evaluator.rows(&Value::Other(origin)));
            }
            let parts: Vec<String> =
                ["schemaName", "entityName"].into_iter().filter_map(|key| source.name_in(key)).collect();
            evaluator.read_table(Sql::table(parts.iter().map(String::as_str), partition.at))
        }
        ("calculated" | "calculationGroup", _) => return None,
        (kind, _) => evaluator.read_outside(&format!("its partition is of the kind {kind}, which is not read")),
    })
}
