//! Resolves every table name of every statement to one table.

use std::sync::Arc;

use colline_graph::{Text, lost_spelling};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Settings;
use super::script::ParsedScript;
use super::session::Session;
use crate::Catalog;
use crate::name::{Name, dotted, lower};
use crate::rules::{Folding, Rules};
use crate::schema::{Schema, SchemaColumn, TableId};
use crate::syntax::{Statement, StatementKind};

pub(super) struct Tables {
    tables: Vec<Table>,
    /// For each statement of each script in turn, the table of each mention.
    pub mentions: Vec<Vec<TableId>>,
}

pub(super) struct Table {
    pub node: Text,
    pub parts: Arc<[Name]>,
    pub temporary: bool,
    is_created: bool,
    pub catalog: Lookup,
}

pub(super) type Lookup = Result<Option<Arc<Found>>, Text>;

/// A catalog's table, in our terms.
pub(super) struct Found {
    pub schema: Arc<Schema>,
    pub view_sql: Option<String>,
    name: Vec<Name>,
}

/// Asks the catalog about each name once.
pub(super) struct Lookups<'c> {
    catalog: &'c dyn Catalog,
    rules: &'static Rules,
    answers: FxHashMap<Text, Lookup>,
}

impl<'c> Lookups<'c> {
    pub(super) fn new(catalog: &'c dyn Catalog, rules: &'static Rules) -> Self {
        Self { catalog, rules, answers: FxHashMap::default() }
    }

    fn get(&mut self, parts: &[Name]) -> Lookup {
        let (catalog, rules) = (self.catalog, self.rules);
        let ask = || {
            let answer = catalog.table(&parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>());
            Ok(answer.map_err(|error| Text::from(error.to_string()))?.map(|table| {
                let column = |column: colline_graph::Column| SchemaColumn {
                    data_type: column.data_type,
                    label: column.label,
                    not_null: column.not_null,
                    ..SchemaColumn::new(Name::listed(&column.name, rules))
                };
                let documented = table.documented.iter().map(|name| Name::listed(name, rules)).collect();
                let mut schema =
                    Schema { columns: table.columns.into_iter().map(column).collect(), keys: table.keys, documented };
                for key in &mut schema.keys {
                    if let ([only], None) = (&key.columns[..], &key.spelling) {
                        key.spelling = lost_spelling(only, &Name::listed(only, rules).text);
                    }
                    key.columns
                        .iter_mut()
                        .chain(&mut key.referenced_columns)
                        .for_each(|name| *name = Name::listed(name, rules).text);
                }
                if schema.columns.is_empty() {
                    schema.open();
                }
                Arc::new(Found {
                    schema: Arc::new(schema),
                    view_sql: table.view_sql,
                    name: table.name.iter().map(|part| Name::listed(part, rules)).collect(),
                })
            }))
        };
        self.answers.entry(dotted(parts)).or_insert_with(ask).clone()
    }
}

impl Tables {
    pub(super) fn resolve(scripts: &[ParsedScript], settings: &Settings, lookups: &mut Lookups) -> Self {
        let mut resolver = Resolver {
            rules: lookups.rules,
            lookups,
            names: FxHashMap::default(),
            ids: FxHashMap::default(),
            tables: Vec::new(),
        };
        for_each_statement(scripts, settings, |script, session, statement| resolver.survey(script, session, statement));
        let mut mentions = Vec::new();
        for_each_statement(scripts, settings, |script, session, statement| {
            let created = created_slots(statement);
            let resolve = |(slot, mention): (usize, &crate::syntax::Mention)| {
                if mention.is_cte {
                    return resolver.cte(mention);
                }
                let mut candidates = session.candidates(&mention.parts);
                candidates.truncate(if created.contains(&slot) { 1 } else { usize::MAX });
                resolver.resolve(candidates, mention, script, &scripts[script])
            };
            mentions.push(statement.mentions.iter().enumerate().map(resolve).collect());
        });
        Self { tables: resolver.tables, mentions }
    }

    pub(super) fn get(&self, id: TableId) -> &Table {
        &self.tables[id.0 as usize]
    }

    pub(super) fn len(&self) -> usize {
        self.tables.len()
    }

    /// The views that are read and that only the catalog defines.
    pub(super) fn catalog_views(&self) -> impl Iterator<Item = (&Table, &Found)> {
        self.tables.iter().filter_map(|table| {
            Some((table, table.found().filter(|found| found.view_sql.is_some() && !table.is_created)?))
        })
    }
}

impl Table {
    pub(super) fn found(&self) -> Option<&Found> {
        self.catalog.as_ref().ok()?.as_deref()
    }
}

fn for_each_statement(
    scripts: &[ParsedScript],
    settings: &Settings,
    mut visit: impl FnMut(usize, &Session, &Statement),
) {
    let defaults = Session::new(settings);
    for (index, script) in scripts.iter().enumerate() {
        let mut session = defaults.clone();
        for statement in &script.statements {
            if let StatementKind::Use(choice) = &statement.kind {
                session.apply(choice);
            }
            visit(index, &session, statement);
        }
    }
}

fn created_slots(statement: &Statement) -> Vec<usize> {
    match &statement.kind {
        StatementKind::Create(create) => vec![create.table.slot],
        StatementKind::Rename(pairs) => pairs.iter().map(|(_, new)| new.slot).collect(),
        _ => Vec::new(),
    }
}

/// How the scripts use one qualified name.
#[derive(Default)]
struct Usage {
    /// As the first statement that creates it spells it.
    created_as: Option<Arc<[Name]>>,
    /// The scripts that create a temporary table by this name.
    temporary_in: FxHashSet<usize>,
    last_user: Option<usize>,
    users: usize,
}

struct Resolver<'r, 'c> {
    rules: &'static Rules,
    lookups: &'r mut Lookups<'c>,
    names: FxHashMap<Text, Usage>,
    /// By key, and by script for a temporary table that is one script's own.
    ids: FxHashMap<(Text, Option<usize>), TableId>,
    tables: Vec<Table>,
}

impl Resolver<'_, '_> {
    /// Equal for the names of one table.
    fn key(&self, parts: &[Name]) -> Text {
        let name = dotted(parts);
        if self.rules.folding == Folding::Lenient { (*lower(&name)).into() } else { name }
    }

    fn survey(&mut self, script: usize, session: &Session, statement: &Statement) {
        let created = created_slots(statement);
        let is_temporary = matches!(&statement.kind, StatementKind::Create(create) if create.temporary);
        for (slot, mention) in statement.mentions.iter().enumerate().filter(|(_, mention)| !mention.is_cte) {
            let parts = session.candidates(&mention.parts).swap_remove(0);
            let key = self.key(&parts);
            let usage = self.names.entry(key).or_default();
            usage.users += usize::from(usage.last_user.replace(script) != Some(script));
            if created.contains(&slot) {
                usage.temporary_in.extend(is_temporary.then_some(script));
                usage.created_as.get_or_insert(parts);
            }
        }
    }

    /// Every name of a CTE has the same stand-in.
    fn cte(&mut self, mention: &crate::syntax::Mention) -> TableId {
        self.intern((Text::default(), None), |_| Table {
            node: dotted(&mention.parts),
            parts: mention.parts[..].into(),
            temporary: false,
            is_created: false,
            catalog: Ok(None),
        })
    }

    fn resolve(
        &mut self,
        candidates: Vec<Arc<[Name]>>,
        mention: &crate::syntax::Mention,
        script: usize,
        parsed: &ParsedScript,
    ) -> TableId {
        let mut parts = candidates[0].clone();
        if candidates.len() > 1 {
            let mut exists = |parts: &&Arc<[Name]>| {
                self.names.get(&self.key(parts)).is_some_and(|usage| usage.created_as.is_some())
                    || matches!(self.lookups.get(parts), Ok(Some(_)))
            };
            parts = candidates.iter().find(|parts| exists(parts)).cloned().unwrap_or(parts);
        }
        let mut key = self.key(&parts);
        let is_own = self.names.get(&key).is_some_and(|usage| usage.temporary_in.contains(&script));
        // `orders` and `public.orders` are one table where nothing has chosen another schema.
        if let ([only], Some(schema), false) = (&parts[..], self.rules.implicit_schema, is_own) {
            let qualified: Arc<[Name]> = Arc::new([Name::exact(schema), only.clone()]);
            if self.names.contains_key(&self.key(&qualified)) {
                (key, parts) = (self.key(&qualified), qualified);
            }
        }
        let usage = self.names.get(&key);
        // A procedure can read its caller's `#t`, so that is shared unless several scripts create it.
        let is_shared_name = usage.is_some_and(|usage| {
            if key.starts_with('#') { usage.temporary_in.len() > 1 && !key.starts_with("##") } else { usage.users > 1 }
        });
        let owner = (is_own && is_shared_name).then_some(script);
        let is_created =
            is_own || usage.is_some_and(|usage| usage.created_as.is_some() && usage.temporary_in.is_empty());
        let parts = usage.and_then(|usage| usage.created_as.clone()).unwrap_or(parts);
        self.intern((key, owner), |resolver| {
            let name = dotted(&parts);
            let temporary = is_own || name.starts_with(['#', '@']);
            let node =
                if owner.is_some() { format!("{name}@{}", parsed.stem().unwrap_or("stdin")).into() } else { name };
            let catalog = if temporary { Ok(None) } else { resolver.look_up(&parts, &mention.parts) };
            Table { node, parts, temporary, is_created, catalog }
        })
    }

    fn intern(&mut self, identity: (Text, Option<usize>), table: impl FnOnce(&mut Self) -> Table) -> TableId {
        if let Some(id) = self.ids.get(&identity) {
            return *id;
        }
        let (id, table) = (TableId(self.tables.len() as u32), table(self));
        self.tables.push(table);
        self.ids.insert(identity, id);
        id
    }

    /// Asks by the qualified name, then by the name as written, which is how a schema file may list it.
    fn look_up(&mut self, parts: &[Name], written: &[Name]) -> Lookup {
        let mut found = self.lookups.get(parts)?;
        if found.is_none() && written.len() < parts.len() {
            found = self.lookups.get(written).unwrap_or_default();
        }
        // `orders` is not the catalog's `raw.orders` if it is in another schema, or if the scripts name that one too.
        let is_this_table = |found: &Arc<Found>| {
            let agrees = found.name.iter().rev().zip(parts.iter().rev()).all(|(own, asked)| own.matches(asked));
            let is_named_apart = |length: usize| {
                let fuller = &found.name[found.name.len() - length..];
                self.names.contains_key(&self.key(fuller))
                    && parts.len() == 1
                    && !self.rules.implicit_schema.is_some_and(|schema| found.name[found.name.len() - 2].is(schema))
            };
            agrees && !(parts.len() + 1..=found.name.len()).any(is_named_apart)
        };
        Ok(found.filter(is_this_table))
    }
}
