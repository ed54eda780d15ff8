//! A view: its table, and its fields with those that it inherits.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Project;
use super::code::{Scope, references};
use super::fields::{filters, members};
use super::parser::{Blocks, Entry};
use crate::definitions::{Body, Definitions, Field, Problem, Source, View, ViewId, ViewKey};
use crate::sql::{Piece, Sql};

const FIELD_KINDS: [&str; 5] = ["dimension", "dimension_group", "measure", "filter", "parameter"];

pub(super) struct LookerView<'t> {
    pub name: &'t str,
    pub id: ViewId,
    file: usize,
    /// What `${name.SQL_TABLE_NAME}` stands for.
    pub table: Sql,
    /// Its `derived_table` or `sql_table_name`.
    stated_table: Option<&'t Entry<'t>>,
    /// The node of its derived table, or of a table whose name is a template.
    query: Option<ViewId>,
    /// By their names, and whether each is a group, since a dimension may have a group's name.
    declared: IndexMap<(&'t str, bool), Blocks<'t>>,
    /// The position there of each field, by its name in lower case.
    positions: FxHashMap<String, usize>,
    /// Of a refinement, the positions of those that it changes. It shows no others.
    changed: Option<FxHashSet<usize>>,
}

fn states_table(entry: &Entry) -> bool {
    match entry.key {
        "sql_table_name" => true,
        "derived_table" => {
            ["sql", "explore_source", "sql_create", "create_process"].iter().any(|key| entry.get(key).is_some())
        }
        _ => false,
    }
}

impl<'t> LookerView<'t> {
    pub(super) fn new(position: usize, project: &Project<'t>, definitions: &mut Definitions) -> Option<Self> {
        let own = project.view_blocks.blocks[position];
        let blocks = project.view_blocks.gather(position, &project.includes, &mut definitions.problems)?;
        let name = own.text.trim_start_matches('+');
        let stated_table = blocks.0.iter().flat_map(|block| &block.children).rfind(|entry| states_table(entry));
        let mut view = Self {
            name,
            id: definitions.views.len(),
            file: own.at.file,
            table: Piece::Name(name.into(), own.at).into(),
            stated_table,
            query: None,
            declared: IndexMap::new(),
            positions: FxHashMap::default(),
            changed: None,
        };
        for field in blocks.0.iter().flat_map(|block| &block.children).filter(|entry| FIELD_KINDS.contains(&entry.key))
        {
            view.declared.entry((field.text, field.key == "dimension_group")).or_default().0.push(field);
        }
        for (position, ((name, _), blocks)) in view.declared.iter().enumerate() {
            let members = members(name, blocks);
            if members.is_empty() {
                view.positions.insert(name.to_lowercase(), position);
            }
            for (member, _) in members {
                view.positions.entry(member.to_lowercase()).or_insert(position);
            }
        }
        let is_refinement = name != own.text;
        if is_refinement && !own.children.iter().any(|entry| states_table(entry) || entry.key == "extends") {
            let changed = view.changed_by(own);
            if changed.is_empty() {
                return None;
            }
            view.changed = Some(changed);
        }
        let connection = project.connection(view.file);
        let node = View::new(if is_refinement { "refinement" } else { "view" }, name, own.at);
        definitions.add_view(View { description: blocks.description(), connection: connection.clone(), ..node });
        match stated_table {
            Some(table)
                if table.key == "derived_table" || table.text.contains(['{', '(']) || table.text.contains("--") =>
            {
                let query = definitions.add_view(View::query(name, table.at, Vec::new(), connection));
                view.query = Some(query);
                view.table = Piece::View(query).into();
            }
            Some(table) => {
                view.table = crate::template::render(&table.code(), &mut crate::template::NoValues).forms.pop()?
            }
            None => {}
        }
        Some(view)
    }

    /// The fields whose values a refinement changes, and those that are made from them.
    fn changed_by(&self, refinement: &Entry) -> FxHashSet<usize> {
        let gives_value = |entry: &Entry| {
            entry.key.starts_with("sql")
                || ["type", "case", "filters", "timeframes", "intervals", "primary_key"].contains(&entry.key)
        };
        let mut users: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        let mut waiting = Vec::new();
        for (position, blocks) in self.declared.values().enumerate() {
            let last = blocks.0[blocks.0.len() - 1];
            let is_own = refinement.children.as_ptr_range().contains(&std::ptr::from_ref(last));
            if is_own && (blocks.0.len() == 1 || last.children.iter().any(gives_value)) {
                waiting.push(position);
            }
            let entries = blocks.0.iter().flat_map(|block| &block.children);
            let arms = blocks.all("case").flat_map(|case| &case.children).flat_map(|arm| &arm.children);
            let named = entries.chain(arms).flat_map(|entry| references(entry.text));
            for name in named.chain(filters(blocks.all("filters")).into_iter().map(|(name, ..)| name)) {
                let own_name = name.strip_prefix(self.name).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name);
                if let Some(used) = self.positions.get(&own_name.to_lowercase()) {
                    users.entry(*used).or_default().push(position);
                }
            }
        }
        let mut changed = FxHashSet::default();
        while let Some(position) = waiting.pop() {
            if changed.insert(position) {
                waiting.extend(users.remove(&position).unwrap_or_default());
            }
        }
        changed
    }

    fn shows_position(&self, position: usize) -> bool {
        self.changed.as_ref().is_none_or(|changed| changed.contains(&position))
    }

    /// Whether its node has this field as a column.
    pub(super) fn shows(&self, field: &str) -> bool {
        self.positions.get(&field.to_lowercase()).is_some_and(|position| self.shows_position(*position))
    }

    pub(super) fn blocks_of(&self, field: &str) -> Option<&Blocks<'t>> {
        Some(&self.declared[*self.positions.get(&field.to_lowercase())?])
    }

    pub(super) fn primary_key(&self) -> Option<&'t str> {
        let mut fields = self.declared.iter();
        fields
            .rfind(|((_, is_group), blocks)| !is_group && blocks.text_of("primary_key") == Some("yes"))
            .map(|((name, _), _)| *name)
    }

    fn scope<'s>(&'s self, node: ViewId, project: &'s Project<'t>, problems: &'s mut Vec<Problem>) -> Scope<'s, 't> {
        let subject = format!("the view {}", self.name);
        Scope { project, node, file: self.file, view: Some(self), explore: None, subject, problems }
    }

    fn fields(&self, scope: &mut Scope) -> Vec<Field> {
        let mut fields = Vec::new();
        for (position, ((name, _), blocks)) in self.declared.iter().enumerate() {
            scope.subject = format!("the field {name}");
            let is_hidden = !self.shows_position(position);
            let known_problems = scope.problems.len();
            let is_measure = blocks.0[0].key == "measure";
            let value = if is_measure { scope.measure(blocks) } else { scope.dimension(name, blocks) };
            if is_hidden {
                scope.problems.truncate(known_problems);
            }
            let field = |name: &str, value: Sql| Field {
                description: blocks.description(),
                is_measure,
                is_hidden,
                ..Field::new(name, blocks.at(), value)
            };
            let members = members(name, blocks);
            if members.is_empty() {
                fields.push(field(name, value));
                continue;
            }
            let group = format!("group {name}");
            fields.push(Field { is_hidden: true, ..field(&group, value) });
            for (member, frame) in
                members.into_iter().filter(|(member, _)| self.positions[&member.to_lowercase()] == position)
            {
                let whole = Sql::field(self.id, &group, blocks.at());
                fields.push(field(
                    &member,
                    if frame == "raw" { whole } else { Sql::call("TIMEFRAME", [whole, Sql::literal(frame)]) },
                ));
            }
        }
        fields
    }

    fn fill_query(&self, project: &Project<'t>, definitions: &mut Definitions) {
        let (Some(query), Some(table)) = (self.query, self.stated_table) else { return };
        if let Some(source) = table.get("explore_source") {
            return super::explore::fill_derived_table(query, source, project, definitions);
        }
        let mut scope = self.scope(query, project, &mut definitions.problems);
        let forms = if table.key == "sql_table_name" {
            let names = scope.forms(&table.code());
            names.into_iter().map(|name| Sql::joined("", ["SELECT * FROM ".into(), name])).collect()
        } else if let Some(sql) = table.get("sql") {
            scope.forms(&sql.code())
        } else {
            let detail = "its own statements create its table, and they are not read";
            scope.problems.push(Problem::unsupported(&scope.subject, detail, table.at));
            Vec::new()
        };
        definitions.views[query].body = Body::Query(forms);
    }

    /// Looker's generator gives the items of the array `tags` of the view `orders` the view `orders__tags`.
    fn array_by_name(&self, project: &Project<'t>) -> Option<Sql> {
        self.name.rmatch_indices("__").find_map(|(end, _)| {
            let field = &self.name[end + 2..];
            let parents = project.views_named(&self.name[..end], self.file);
            let parent = parents.into_iter().rfind(|parent| parent.shows(field))?;
            Some(Sql::call("UNNEST", [Sql::field(parent.id, field, parent.blocks_of(field)?.at())]))
        })
    }
}

pub(super) fn fill_all(project: &Project, definitions: &mut Definitions) {
    let mut unnested = FxHashMap::default();
    for explore in project.explores.iter().flatten() {
        explore.find_unnested_views(project, &mut unnested);
    }
    for view in project.views.iter().flatten() {
        view.fill_query(project, definitions);
        let fields = view.fields(&mut view.scope(view.id, project, &mut definitions.problems));
        let reads_table = |field: &Field| {
            let reads = |piece: &Piece| matches!(piece, Piece::Source(_) | Piece::Column(..) | Piece::Theirs(..));
            field.value.0.iter().any(reads) && field.value.fields().next().is_none()
                || field.value.0.iter().any(|piece| matches!(piece, Piece::Source(_)))
                || field.value == "COUNT(*)".into()
        };
        let table = match view.stated_table {
            Some(_) => Some(view.table.clone()),
            None if let Some(array) = view.array_by_name(project).or_else(|| unnested.remove(&view.id)) => Some(array),
            // A view with no table of its own only puts together the fields of others.
            None if fields.iter().any(reads_table) => Some(view.table.clone()),
            None => None,
        };
        let node = &mut definitions.views[view.id];
        node.sources.extend(table.map(|table| Source::new(table, view.name)));
        node.keys.push(ViewKey::primary(view.primary_key().into_iter().map(Into::into).collect()));
        node.fields = fields;
    }
}
