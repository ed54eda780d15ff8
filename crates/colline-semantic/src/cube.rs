//! Cube's data model in YAML: cubes over tables, and views that show the members of several.

use colline_graph::DiagnosticCode;
use colline_yaml::Tree;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::definitions::{Connection, Definitions, Field, Problem, Source, View, ViewId, ViewKey};
use crate::sql::{At, Code, Piece, Sql, is_word_letter};
use crate::template::{self, Dialect};

/// How many cubes deep one may extend others.
const MAX_ANCESTORS: usize = 32;

const MEMBER_KINDS: [&str; 3] = ["dimensions", "segments", "measures"];

/// A part of a cube's definition, and the start of the file that it is in.
type Entry<'t> = (At, &'t Tree);

struct Cube<'t> {
    name: &'t str,
    id: ViewId,
    is_view: bool,
    /// Those that it extends, and then its own.
    layers: Vec<Entry<'t>>,
    /// Each with its kind, by its name.
    members: IndexMap<&'t str, (&'static str, Entry<'t>)>,
    table: Option<Sql>,
}

struct Model<'t> {
    cubes: Vec<Cube<'t>>,
    by_name: FxHashMap<&'t str, usize>,
}

/// Cube takes each key in camel case too.
fn given<'t>(tree: &'t Tree, key: &str) -> Option<&'t Tree> {
    let is_it = |written: &str| written.replace('_', "").eq_ignore_ascii_case(&key.replace('_', ""));
    tree.given(key).or_else(|| tree.given(tree.entries().find(|(written, _)| is_it(written))?.0))
}

pub(crate) fn read(definitions: &mut Definitions) {
    for file in 0..definitions.files.len() {
        if definitions.files[file].own_name().ends_with(".js") {
            let cause = "it is JavaScript, and only Cube's YAML is read";
            definitions.report_damage(DiagnosticCode::UnsupportedDefinition, "a cube", cause, At { file, offset: 0 });
        }
    }
    let trees = definitions.parse_yaml(|file| !file.own_name().ends_with(".js"));
    let mut model = Model::new(&trees, definitions);
    // A query can read another cube's, so each has its node before any is read.
    let mut queries = Vec::new();
    for position in 0..model.cubes.len() {
        queries.extend(model.find_table(position, definitions).map(|query| (position, query)));
    }
    for (position, (id, entry)) in queries {
        let forms = Reader { model: &model, cube: &model.cubes[position], view: id, definitions }.forms(entry);
        definitions.views[id].body = crate::definitions::Body::Query(forms);
    }
    for cube in &model.cubes {
        let mut reader = Reader { model: &model, cube, view: cube.id, definitions };
        if cube.is_view {
            reader.add_included_members()
        } else {
            reader.add_source_and_joins()
        }
        reader.add_own_members();
    }
}

impl<'t> Model<'t> {
    fn new(trees: &'t [(At, Tree)], definitions: &mut Definitions) -> Self {
        let mut model = Self { cubes: Vec::new(), by_name: FxHashMap::default() };
        for (start, top) in trees {
            for (key, kind) in [("cubes", "cube"), ("views", "view")] {
                for tree in top.list(key) {
                    let Some(name) = tree.text_of("name") else { continue };
                    let description = tree.text_of("description").map(Into::into);
                    let id = definitions.add_view(View { description, ..View::new(kind, name, start.of(tree)) });
                    model.by_name.entry(name).or_insert(model.cubes.len());
                    let layers = vec![(*start, tree)];
                    model.cubes.push(Cube {
                        name,
                        id,
                        is_view: kind == "view",
                        layers,
                        members: IndexMap::new(),
                        table: None,
                    });
                }
            }
        }
        for position in 0..model.cubes.len() {
            let mut layers = model.cubes[position].layers.clone();
            while let Some(parent) = layers[0].1.text_of("extends") {
                let Some(found) = model.named(parent).filter(|_| layers.len() <= MAX_ANCESTORS) else {
                    let subject = format!("the cube {}", model.cubes[position].name);
                    definitions.problems.push(Problem::unknown_view(
                        &subject,
                        "cube",
                        parent,
                        layers[0].0.of(layers[0].1),
                    ));
                    break;
                };
                layers.insert(0, found.layers[found.layers.len() - 1]);
            }
            let cube = &mut model.cubes[position];
            for (start, layer) in &layers {
                for kind in MEMBER_KINDS {
                    for member in layer.list(kind) {
                        cube.members.extend(member.text_of("name").map(|name| (name, (kind, (*start, member)))));
                    }
                }
            }
            cube.layers = layers;
        }
        model
    }

    fn named(&self, name: &str) -> Option<&Cube<'t>> {
        Some(&self.cubes[*self.by_name.get(name.trim_matches(['{', '}', '$']))?])
    }

    /// Gives the node and the text of the cube's query, if it has one.
    fn find_table(&mut self, position: usize, definitions: &mut Definitions) -> Option<(ViewId, Entry<'t>)> {
        let cube = &mut self.cubes[position];
        let last = |key: &str| cube.layers.iter().rev().find_map(|(_, layer)| given(layer, key)?.text());
        let connection = Connection { name: Some(last("data_source").unwrap_or("default").into()), dialect: None };
        definitions.views[cube.id].connection = connection.clone();
        for &(start, layer) in cube.layers.iter().rev() {
            if let Some(name) = given(layer, "sql_table") {
                let code = Code::of_yaml(name, start.file, &definitions.files[start.file].text);
                cube.table = template::render(&code, &mut template::NoValues).forms.pop();
                return None;
            }
            if let Some(query) = layer.given("sql") {
                let id = definitions.add_view(View::query(cube.name, start.of(query), Vec::new(), connection));
                cube.table = Some(Piece::View(id).into());
                return Some((id, (start, query)));
            }
        }
        None
    }
}

impl Cube<'_> {
    /// The dimension that is just this column.
    fn dimension_of(&self, column: &str) -> Option<&str> {
        let is_column = |sql: &str| sql.strip_prefix("{CUBE}.").unwrap_or(sql) == column;
        let mut dimensions = self.members.iter().filter(|(_, (kind, _))| *kind == "dimensions");
        dimensions.find(|(_, (_, (_, member)))| member.text_of("sql").is_some_and(is_column)).map(|(name, _)| *name)
    }
}

/// Reads one cube's SQL.
struct Reader<'r, 't, 'f> {
    model: &'r Model<'t>,
    cube: &'r Cube<'t>,
    /// The cube's node, or that of its query.
    view: ViewId,
    definitions: &'r mut Definitions<'f>,
}

impl Reader<'_, '_, '_> {
    fn subject(&self) -> String {
        format!("the {} {}", if self.cube.is_view { "view" } else { "cube" }, self.cube.name)
    }

    fn forms(&mut self, (start, tree): Entry) -> Vec<Sql> {
        let file = self.definitions.files[start.file];
        let rendering = template::render(&Code::of_yaml(tree, start.file, &file.text), self);
        if let Some((cause, at)) = rendering.doubt {
            self.definitions.problems.push(Problem::unsupported(&self.subject(), cause, at).in_view(self.view));
        }
        rendering.forms
    }

    /// The `sql` of a member, a join or a filter.
    fn sql_of(&mut self, (start, owner): Entry) -> Option<Sql> {
        Some(Sql::one_of(self.forms((start, owner.given("sql")?))))
    }

    fn add_source_and_joins(&mut self) {
        let cube = self.cube;
        self.definitions.views[cube.id].sources.extend(cube.table.clone().map(|table| Source::new(table, cube.name)));
        let joins = cube.layers.iter().flat_map(|(start, layer)| layer.list("joins").iter().map(|join| (*start, join)));
        let by_name: IndexMap<_, Entry> = joins.map(|entry| (entry.1.text_of("name"), entry)).collect();
        for join in by_name.into_values() {
            let condition = self.sql_of(join);
            if let Some(condition) = &condition {
                self.add_key(join.1, condition);
            }
            self.definitions.views[cube.id].joins.extend(condition);
        }
    }

    /// A join states a foreign key if it only equates two dimensions, or the columns of two.
    fn add_key(&mut self, join: &Tree, condition: &Sql) {
        let own = self.cube.id;
        let (mut ends, mut between) = (Vec::new(), String::new());
        let mut pieces = condition.0.iter();
        while let Some(piece) = pieces.next() {
            match piece {
                Piece::Field(view, name, _) => ends.push((*view, name.clone())),
                Piece::Theirs(text, _) => between += text,
                Piece::Source(_) if let Some(Piece::Theirs(text, _)) = pieces.next() => {
                    let path = text.trim_start_matches('.');
                    let (column, rest) =
                        path.split_at(path.find(|letter| !is_word_letter(letter)).unwrap_or(path.len()));
                    ends.extend(self.cube.dimension_of(column).map(|name| (own, name.to_owned())));
                    between += rest;
                }
                _ => return,
            }
        }
        let relationship = join.text_of("relationship").unwrap_or_default().replace('_', "").to_lowercase();
        let is_to_many = ["onetomany", "hasmany"].contains(&relationship.as_str());
        ends.sort_by_key(|(view, _)| (*view == own) == is_to_many);
        if let ([(many, field), (one, target)], "=") = (&ends[..], between.trim()) {
            self.definitions.views[*many].keys.push(ViewKey::foreign(vec![field.clone()], *one, vec![target.clone()]));
        }
    }

    fn add_own_members(&mut self) {
        let mut key = Vec::new();
        for (name, &(kind, (start, member))) in &self.cube.members {
            let is_measure = kind == "measures";
            let value = if is_measure { self.measure((start, member)) } else { self.dimension((start, member)) };
            let field = Field::new(name, start.of(member), value).described(member.text_of("description"));
            self.definitions.views[self.view].fields.push(Field { is_measure, ..field });
            if given(member, "primary_key").and_then(Tree::text) == Some("true") {
                key.push((*name).to_owned());
            }
        }
        self.definitions.views[self.view].keys.push(ViewKey::primary(key));
    }

    fn dimension(&mut self, (start, member): Entry) -> Sql {
        if let Some(sql) = self.sql_of((start, member)) {
            return sql;
        }
        let mut parts: Vec<&Tree> = ["latitude", "longitude"].iter().filter_map(|key| member.get(key)).collect();
        let name = if parts.is_empty() { "LABEL_OF" } else { "LOCATION" };
        if let Some(case) = member.get("case") {
            let arms = case.list("when").iter().chain(case.get("else"));
            parts.extend(arms.flat_map(|arm| [Some(arm), arm.get("label")]).flatten());
        }
        let values: Vec<Sql> = parts.into_iter().filter_map(|part| self.sql_of((start, part))).collect();
        if values.is_empty() { Sql::null() } else { Sql::call(name, values) }
    }

    fn measure(&mut self, (start, member): Entry) -> Sql {
        let filters: Vec<Sql> =
            member.list("filters").iter().filter_map(|filter| self.sql_of((start, filter))).collect();
        let kind = member.text_of("type").unwrap_or("number").replace('_', "").to_lowercase();
        let value = match self.sql_of((start, member)) {
            None if kind == "count" && filters.is_empty() => None,
            None if member.get("case").is_some() => Some(self.dimension((start, member))),
            sql => Some(sql.unwrap_or("1".into()).only_where(filters)),
        };
        let aggregate = match (kind.as_str(), value) {
            (_, None) => "COUNT(*)".into(),
            ("count" | "sum" | "avg" | "min" | "max", Some(value)) => Sql::call(&kind.to_uppercase(), [value]),
            ("countdistinct", Some(value)) => Sql::fill("COUNT(DISTINCT {})", [value]),
            ("countdistinctapprox", Some(value)) => Sql::call("APPROX_COUNT_DISTINCT", [value]),
            ("runningtotal", Some(value)) => Sql::fill("OVER_TIME(SUM({}))", [value]),
            (_, Some(value)) => value,
        };
        let takes_other_rows = ["rolling_window", "time_shift", "group_by", "reduce_by", "add_group_by"];
        if takes_other_rows.iter().any(|key| given(member, key).is_some()) {
            return Sql::call("OVER_TIME", [aggregate]);
        }
        aggregate
    }

    fn add_included_members(&mut self) {
        for &(start, layer) in &self.cube.layers {
            for part in layer.list("cubes") {
                let Some(path) = given(part, "join_path").and_then(Tree::text) else { continue };
                let mut last = None;
                for name in path.trim().split('.') {
                    last = self.model.named(name);
                    match last {
                        Some(cube) => self.definitions.views[self.view].mentions.push(Piece::Rows(cube.id).into()),
                        None => self.report_unknown(name, start.of(part)),
                    }
                }
                if let Some(cube) = last {
                    self.include(cube, (start, part));
                }
            }
        }
    }

    fn include(&mut self, cube: &Cube, (start, part): Entry) {
        let mut included: Vec<(&str, &str, At)> = Vec::new();
        for item in part.list("includes") {
            let Some(name) = item.text().or(item.text_of("name")) else { continue };
            if name == "*" {
                included.extend(cube.members.keys().map(|name| (*name, *name, start.of(item))));
            } else if !cube
                .layers
                .iter()
                .any(|(_, layer)| layer.get("hierarchies").is_some_and(|all| all.named(name).is_some()))
            {
                included.push((name, item.text_of("alias").unwrap_or(name), start.of(item)));
            }
        }
        included.retain(|(name, ..)| part.list("excludes").iter().all(|excluded| excluded.text() != Some(name)));
        let prefix = part.text_of("alias").unwrap_or(cube.name);
        for (name, alias, at) in included {
            let shown = if part.flag("prefix") == Some(true) { format!("{prefix}_{alias}") } else { alias.into() };
            self.definitions.views[self.view].fields.push(Field::new(&shown, at, Sql::field(cube.id, name, at)));
        }
    }

    fn report_unknown(&mut self, name: &str, at: At) {
        self.definitions.problems.push(Problem::unknown_view(&self.subject(), "cube", name, at));
    }

    /// What `{inside}` means. `after` is the text that follows it, of which it also gives how much it takes.
    fn reference(&mut self, inside: &str, after: &str, at: At) -> (Sql, usize) {
        let model = self.model;
        let parts: Vec<&str> = inside.split('.').map(str::trim).collect();
        let is_own = |name: &str| name == "CUBE" || name == "TABLE" || name == self.cube.name;
        let value = match parts[..] {
            ["FILTER_PARAMS" | "SECURITY_CONTEXT" | "SQL_UTILS" | "COMPILE_CONTEXT", ..] => context_value(inside, at),
            _ if inside.starts_with("FILTER_GROUP") => context_value(inside, at),
            [name] if self.cube.members.contains_key(name) && !after.starts_with('.') => {
                Sql::field(self.cube.id, name, at)
            }
            [name] if is_own(name) => Piece::Source(0).into(),
            [name] if let (Some(other), Some(rest)) = (model.named(name), after.strip_prefix('.')) => {
                let column = &rest
                    [..rest.find(|letter| !is_word_letter(letter) && !"\"`".contains(letter)).unwrap_or(rest.len())];
                return (column_of(other, column, at), 1 + column.len());
            }
            [name] => Sql::field(self.cube.id, name, at),
            [owner, "sql()"] if let Some(table) = model.named(owner).and_then(|other| other.table.clone()) => {
                Sql::joined("", ["(SELECT * FROM ".into(), table, "\n)".into()])
            }
            [.., owner, name] if is_own(owner) => Sql::field(self.cube.id, name, at),
            [.., owner, name] if let Some(other) = model.named(owner) => Sql::field(other.id, name, at),
            // A time dimension can be followed by a granularity.
            [.., owner, name, _]
                if let Some(other) = model.named(if is_own(owner) { self.cube.name } else { owner }) =>
            {
                Sql::call("TIMEFRAME", [Sql::field(other.id, name, at)])
            }
            _ => {
                self.report_unknown(parts[parts.len().saturating_sub(2)], at);
                Sql::null()
            }
        };
        (value, 0)
    }
}

/// A column of another cube's table.
fn column_of(cube: &Cube, column: &str, at: At) -> Sql {
    match (cube.dimension_of(column), &cube.table) {
        (Some(dimension), _) => Sql::field(cube.id, dimension, at),
        (None, Some(table)) => {
            let column = Piece::Decoded(column.into(), at).into();
            Sql::joined("", ["(SELECT other.".into(), column, " FROM ".into(), table.clone(), "\n AS other)".into()])
        }
        (None, None) => Sql::null(),
    }
}

/// A value that each query supplies. The columns that it is compared with are in the strings of its calls.
fn context_value(inside: &str, at: At) -> Sql {
    let mut columns = Vec::new();
    for argument in inside.split('(').skip(1).map(str::trim_start) {
        if let Some(quote @ ('\'' | '"')) = argument.chars().next()
            && let Some((column, _)) = argument[1..].split_once(quote)
        {
            columns.push(Piece::Decoded(column.into(), at).into());
        }
    }
    Sql::call("USER_FILTER", columns)
}

impl Dialect for Reader<'_, '_, '_> {
    fn text(&mut self, code: &Code, mut start: usize, end: usize, sql: &mut Sql) {
        let mut searched = start;
        while let Some(open) = code.text[searched..end].find('{').map(|found| searched + found) {
            let Some(close) = code.text[open..end].find('}').map(|found| open + found) else { break };
            searched = close;
            let inside = code.text[open + 1..close].trim();
            let is_reference = inside.starts_with(|first: char| first.is_alphabetic() || first == '_');
            if !is_reference || code.text[..open].ends_with('\\') {
                continue;
            }
            code.copy(start, if code.text[start..open].ends_with('$') { open - 1 } else { open }, sql);
            let (value, taken) = self.reference(inside, &code.text[close + 1..end], code.at(open));
            sql.append(value);
            start = close + 1 + taken;
            searched = start;
        }
        code.copy(start, end, sql);
    }

    fn values(&mut self, _: &str, _: At) -> Vec<Sql> {
        Vec::new()
    }
}
