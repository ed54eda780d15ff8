//! An explore. Its node has a column for each join's condition and for each filter that every query gets, so that a
//! dashboard can use just those that its queries need.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Project;
use super::code::{Scope, references};
use super::fields::filters;
use super::parser::{Blocks, Entry};
use super::view::LookerView;
use crate::definitions::{Body, Definitions, Field, Problem, Source, View, ViewId, ViewKey};
use crate::sql::{Code, Piece, Sql, words};

const ALWAYS_SQL: [&str; 2] = ["sql_always_where", "sql_always_having"];
const ALWAYS_FIELDS: [&str; 3] = ["always_filter", "conditionally_filter", "access_filter"];

pub(super) struct Explore<'t> {
    pub name: &'t str,
    pub id: ViewId,
    pub file: usize,
    /// The alias of its first view.
    pub base: &'t str,
    blocks: Blocks<'t>,
    /// By their aliases.
    joins: IndexMap<&'t str, Blocks<'t>>,
}

/// The call of `UNNEST` or `FLATTEN` in a join's own SQL, as the offsets of its start and its end.
fn table_function(text: &str) -> Option<(usize, usize)> {
    let is_it = |word: &str| ["unnest", "flatten"].iter().any(|name| word.eq_ignore_ascii_case(name));
    let (start, _) = words(text).into_iter().find(|(_, word)| is_it(word))?;
    let mut depth = 0;
    for (offset, bracket) in text[start..].match_indices(['(', ')']) {
        depth += if bracket == "(" { 1 } else { -1 };
        if depth == 0 {
            return Some((start, start + offset + 1));
        }
    }
    None
}

impl<'t> Explore<'t> {
    pub(super) fn new(position: usize, project: &Project<'t>, definitions: &mut Definitions) -> Option<Self> {
        let own = project.explore_blocks.blocks[position];
        let blocks = project.explore_blocks.gather(position, &project.includes, &mut definitions.problems)?;
        let name = own.text.trim_start_matches('+');
        let mut joins: IndexMap<&str, Blocks> = IndexMap::new();
        for join in blocks.all("join") {
            joins.entry(join.text).or_default().0.push(join);
        }
        let node = View { connection: project.connection(own.at.file), ..View::new("explore", name, own.at) };
        let id = definitions.add_view(View { description: blocks.description(), ..node });
        Some(Self { name, id, file: own.at.file, base: blocks.text_of("view_name").unwrap_or(name), blocks, joins })
    }

    pub(super) fn has_alias(&self, alias: &str) -> bool {
        alias == self.base || self.joins.contains_key(alias)
    }

    fn view_name<'a>(&'a self, alias: &'a str) -> &'a str {
        match self.joins.get(alias) {
            Some(join) => join.text_of("from").unwrap_or(alias),
            None if alias == self.base || alias == self.name => self.blocks.text_of("from").unwrap_or(self.base),
            None => alias,
        }
    }

    /// The view that an alias stands for, and then its refinements.
    pub(super) fn views<'p>(&self, alias: &str, project: &'p Project<'t>) -> Vec<&'p LookerView<'t>> {
        project.views_named(self.view_name(alias), self.file)
    }

    pub(super) fn scope<'s>(
        &'s self,
        node: ViewId,
        project: &'s Project<'t>,
        problems: &'s mut Vec<Problem>,
    ) -> Scope<'s, 't> {
        let subject = format!("the explore {}", self.name);
        Scope { project, node, file: self.file, view: None, explore: Some(self), subject, problems }
    }

    /// Notes the table of each view that a join makes from an array.
    pub(super) fn find_unnested_views(&self, project: &Project<'t>, tables: &mut FxHashMap<ViewId, Sql>) {
        for (alias, sql) in self.joins.iter().filter_map(|(alias, join)| Some((alias, join.get("sql")?))) {
            let Some((start, end)) = table_function(sql.text) else { continue };
            let call = &sql.text[start..end];
            // The problems are reported with the join.
            let mut forms = self.scope(self.id, project, &mut Vec::new()).forms(&Code::new(call, sql.code().at(start)));
            let Some(table) = forms.pop().filter(|table| table.fields().next().is_some()) else { continue };
            let table = if call.starts_with(['f', 'F']) { Sql::joined("", ["LATERAL ".into(), table]) } else { table };
            for view in self.views(alias, project) {
                tables.entry(view.id).or_insert_with(|| table.clone());
            }
        }
    }

    /// The columns of its node that a query of these aliases uses.
    pub(super) fn columns_for(&self, aliases: &[&str]) -> Vec<String> {
        let always = ALWAYS_SQL.into_iter().chain(ALWAYS_FIELDS).filter(|key| self.blocks.get(key).is_some());
        let mut columns: Vec<&str> = always.collect();
        let mut waiting = aliases.to_vec();
        let alias_of = |name: &'t str| name.split('.').next().unwrap_or_default();
        waiting.extend(ALWAYS_SQL.iter().filter_map(|key| self.blocks.text_of(key)).flat_map(references).map(alias_of));
        waiting.extend(self.blocks.all("always_join").flat_map(|list| &list.children).map(|item| item.text));
        while let Some(alias) = waiting.pop() {
            if let Some((alias, join)) = self.joins.get_key_value(alias)
                && !columns.contains(alias)
            {
                columns.push(alias);
                let conditions = ["sql_on", "sql", "sql_where"].into_iter().filter_map(|key| join.text_of(key));
                waiting.extend(conditions.flat_map(references).chain(join.text_of("foreign_key")).map(alias_of));
                waiting.extend(join.all("required_joins").flat_map(|list| &list.children).map(|item| item.text));
            }
        }
        columns.into_iter().map(Into::into).collect()
    }

    pub(super) fn fill(&self, project: &Project<'t>, definitions: &mut Definitions) {
        let mut scope = self.scope(self.id, project, &mut definitions.problems);
        let (mut fields, mut mentions, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        let places = self.joins.iter().map(|(alias, join)| (*alias, join.at()));
        for (alias, at) in [(self.base, self.blocks.at())].into_iter().chain(places) {
            match self.views(alias, project).first() {
                Some(view) if alias == self.base => mentions.push(Piece::Rows(view.id).into()),
                Some(_) => {}
                None => scope.report(Problem::unknown_view(&scope.subject, "view", self.view_name(alias), at)),
            }
        }
        for (alias, join) in &self.joins {
            fields.push(Field::new(alias, join.at(), self.condition(alias, join, &mut scope)));
            keys.extend(self.foreign_key(alias, join, &scope));
        }
        for entry in ALWAYS_SQL.iter().filter_map(|key| self.blocks.get(key)) {
            fields.push(Field::new(entry.key, entry.at, scope.value(entry)));
        }
        for key in ALWAYS_FIELDS {
            let Some(entry) = self.blocks.get(key) else { continue };
            let mut named: Vec<_> = filters(entry.all("filters")).into_iter().map(|(name, _, at)| (name, at)).collect();
            named.extend(self.blocks.all(key).filter_map(|each| Some((each.text_of("field")?, each.at))));
            let values: Vec<Sql> = named.into_iter().map(|(name, at)| scope.field(name, at)).collect();
            fields.push(Field::new(entry.key, entry.at, Sql::call("USER_FILTER", values)));
        }
        let sources = self.tables_named_directly(&fields, project);
        for (view, key) in keys {
            definitions.views[view].keys.push(key);
        }
        let node = &mut definitions.views[self.id];
        (node.fields, node.mentions, node.sources) = (fields, mentions, sources);
    }

    fn condition(&self, alias: &str, join: &Blocks, scope: &mut Scope) -> Sql {
        let mut parts: Vec<Sql> =
            ["sql_on", "sql_where"].iter().filter_map(|key| join.get(key)).map(|sql| scope.value(sql)).collect();
        if let Some(sql) = join.get("sql") {
            // It is a whole clause, of which only the fields count.
            let clause = scope.value(sql);
            parts.push(Sql::call("JOINED", clause.fields().map(|field| field.clone().into())));
        }
        if let Some(key) = join.get("foreign_key") {
            let target = self.views(alias, scope.project).last().and_then(|view| view.primary_key());
            let target = target.map_or_else(Sql::null, |name| scope.field(&format!("{alias}.{name}"), key.at));
            parts.push(Sql::fill("{} = {}", [scope.field(key.text, key.at), target]));
        }
        if parts.is_empty() { "TRUE".into() } else { Sql::all_of(parts) }
    }

    /// The key that a join states, if its condition is only equalities of fields, with the view that has the key.
    fn foreign_key(&self, alias: &str, join: &Blocks<'t>, scope: &Scope) -> Option<(ViewId, ViewKey)> {
        let mut pairs: Vec<[String; 2]> = Vec::new();
        if let Some(key) = join.text_of("foreign_key") {
            pairs.push([key.into(), format!("{alias}.{}", self.views(alias, scope.project).last()?.primary_key()?)]);
        } else {
            let text = join.text_of("sql_on")?;
            let shape: String =
                text.split("${").map(|part| part.split_once('}').map_or(part, |(_, after)| after)).collect();
            let shape: String = shape.split_whitespace().collect::<String>().to_lowercase();
            let names: Vec<&str> = references(text).collect();
            if shape != vec!["="; names.len() / 2].join("and") {
                return None;
            }
            for [a, b] in names.as_chunks().0 {
                let is_joined = |name: &str| name.split('.').next() == Some(alias);
                pairs.push(if is_joined(a) { [(*b).into(), (*a).into()] } else { [(*a).into(), (*b).into()] });
            }
        }
        let (many, one) = match join.text_of("relationship").unwrap_or("many_to_one") {
            "many_to_one" | "one_to_one" => (0, 1),
            "one_to_many" => (1, 0),
            _ => return None,
        };
        let side = |side: usize| {
            let owners: Vec<_> = pairs.iter().map(|pair| scope.owner(&pair[side])).collect::<Option<_>>()?;
            let view = owners.first()?.0.id;
            let names = owners.iter().map(|(_, name)| (*name).to_owned()).collect();
            if owners.iter().all(|(owner, _)| owner.id == view) { Some((view, names)) } else { None }
        };
        let ((view, fields), (target, target_fields)) = (side(many)?, side(one)?);
        Some((view, ViewKey::foreign(fields, target, target_fields)))
    }

    /// A condition may name a column of a view's table as `alias.column`, with no field in between.
    fn tables_named_directly(&self, fields: &[Field], project: &Project<'t>) -> Vec<Source> {
        let mut aliases: Vec<&str> = Vec::new();
        for piece in fields.iter().flat_map(|field| &field.value.0) {
            match piece {
                Piece::Source(_) => aliases.insert(0, self.base),
                Piece::Theirs(text, _) => {
                    let qualifiers =
                        words(text).into_iter().filter(|(start, word)| text[start + word.len()..].starts_with('.'));
                    aliases.extend(qualifiers.map(|(_, word)| word).filter(|word| self.has_alias(word)));
                }
                _ => {}
            }
        }
        let distinct: indexmap::IndexSet<&str> = aliases.into_iter().collect();
        distinct
            .into_iter()
            .filter_map(|alias| Some(Source::new(self.views(alias, project).pop()?.table.clone(), alias)))
            .collect()
    }
}

/// Makes the node of a derived table that is a query of an explore.
pub(super) fn fill_derived_table(query: ViewId, source: &Entry, project: &Project, definitions: &mut Definitions) {
    let Some(explore) = project.explore_named(source.text, source.at.file) else {
        return definitions.problems.push(Problem::unknown_view("a derived table", "explore", source.text, source.at));
    };
    let mut scope = explore.scope(query, project, &mut definitions.problems);
    let (mut fields, mut aliases) = (Vec::new(), Vec::new());
    for column in source.all("column") {
        let name = column.text_of("field").unwrap_or(column.text);
        aliases.extend(name.split('.').next());
        fields.push(Field::new(column.text, column.at, Sql::call("EXPLORED", [scope.field(name, column.at)])));
    }
    let is_column =
        |word: &str| source.children.iter().any(|entry| entry.key.ends_with("column") && entry.text == word);
    for (column, sql) in source.all("derived_column").filter_map(|column| Some((column, column.get("sql")?))) {
        let value =
            sql.code().with_words(|word, at| if is_column(word) { Some(Sql::field(query, word, at)) } else { None });
        fields.push(Field::new(column.text, column.at, value));
    }
    let mut conditions = Vec::new();
    for (name, wanted, at) in filters(source.all("filters")) {
        aliases.extend(name.split('.').next());
        conditions.push(scope.condition(name, wanted, at));
    }
    conditions.extend(explore.columns_for(&aliases).iter().map(|name| Sql::field(explore.id, name, source.at)));
    let node = &mut definitions.views[query];
    (node.body, node.fields, node.filters) = (Body::Fields, fields, conditions);
}
