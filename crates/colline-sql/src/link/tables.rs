//! Resolves every table name of every statement to one table.

use std::ops::Range;
use std::sync::Arc;

use colline_graph::Text;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lifespan;
use super::by_name::{CodeTable, CodeTables, tables_of_tool};
use super::definitions::StatementId;
use super::fuller_names::{FullerName, shorter_names};
use super::lookups::{Catalogs, Found, Lookup, Lookups};
use super::outline::{Effect, OutlinedMention, QualifiedName};
use super::parsed::ParsedUnit;
use crate::name::Name;
use crate::schema::TableId;

#[derive(Default)]
pub(super) struct Tables {
    /// By id. A table that no unit names any longer leaves a gap.
    tables: Vec<Option<Table>>,
    /// The table of each mention, through all the statements in turn.
    mentions: Vec<TableId>,
    /// Where each statement's mentions end.
    mention_ends: Vec<usize>,
    /// The table of each mention that a unit declares, through all the units in turn.
    pub declared: Vec<TableId>,
    /// Each table that a BI tool names, with each of the several tables of the code that it could be.
    pub unjoined: Vec<(TableId, TableId)>,
}

pub(super) struct Table {
    pub node: Text,
    /// Its namespace, if that is not the graph's own.
    pub namespace: Option<Text>,
    pub parts: Arc<[Name]>,
    pub temporary: bool,
    pub is_created: bool,
    /// It only stands in for the name of a CTE.
    pub is_cte: bool,
    /// It is a view or a source of a BI tool, and in no database.
    pub is_inside_tool: bool,
    pub catalog: Lookup,
    /// The position of the first unit that names it.
    pub first_user: usize,
}

/// The id of each table that has been named. A table keeps its id from one link to the next, since plans hold it.
#[derive(Default)]
pub(super) struct TableIds {
    by_key: FxHashMap<(Text, Owner), TableId>,
    /// The keys of the names of one or two parts that another link has, when these units are read beside it.
    named_elsewhere: FxHashSet<Text>,
}

impl TableIds {
    pub(super) fn beside(tables: &Tables) -> Self {
        let nodes =
            tables.iter().filter(|(_, table)| table.parts.len() <= 2 && !table.is_cte).map(|(_, table)| &table.node);
        let named_elsewhere = nodes.flat_map(|node| [node.clone(), node.to_lowercase().into()]).collect();
        Self { by_key: FxHashMap::default(), named_elsewhere }
    }
}

/// Tells apart the tables that have one key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Everyone,
    /// A temporary table belongs to the unit that has this serial number, and a name with no value to that unit's file.
    Unit(usize),
    /// The name is a CTE's, and its table is only a stand-in.
    Query,
}

impl Tables {
    pub(super) fn resolve(
        units: &[ParsedUnit],
        ids: &mut TableIds,
        lookups: &mut Lookups,
        catalogs: &Catalogs,
    ) -> Self {
        let mut tables = Self::default();
        tables.tables.resize_with(ids.by_key.len(), || None);
        let has_two_part_name = !ids.named_elsewhere.is_empty();
        let mut resolver = Resolver {
            units,
            ids,
            lookups,
            catalogs,
            usages: FxHashMap::with_capacity_and_hasher(units.len(), Default::default()),
            has_two_part_name,
            outside_code: Vec::new(),
            shorter_names: FxHashMap::default(),
            joined: FxHashMap::default(),
            tables: &mut tables.tables,
        };
        let doubtful = resolver.join_tables_of_tools();
        for (position, unit) in units.iter().enumerate() {
            unit.mentions().for_each(|mention| resolver.survey(mention, position));
        }
        resolver.find_shorter_names();
        for (position, unit) in units.iter().enumerate() {
            for statement in &unit.statements {
                tables
                    .mentions
                    .extend(statement.outline.mentions.iter().map(|named| resolver.resolve(named, position)));
                tables.mention_ends.push(tables.mentions.len());
            }
        }
        // These come last, so that a table is spelled as the SQL spells it.
        for (position, unit) in units.iter().enumerate() {
            tables.declared.extend(unit.declared.iter().map(|mention| resolver.resolve(mention, position)));
        }
        for (mention, unit, candidate) in doubtful {
            let pair = (resolver.resolve(mention, unit), resolver.resolve(candidate.mention, candidate.unit));
            tables.unjoined.push(pair);
        }
        tables
    }

    pub(super) fn get(&self, id: TableId) -> &Table {
        self.tables[id.0 as usize].as_ref().expect("a statement that names a table keeps it resolved")
    }

    /// Every id is less than this.
    pub(super) fn id_limit(&self) -> usize {
        self.tables.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.tables.iter().zip(0..).filter_map(|(table, id)| Some((TableId(id), table.as_ref()?)))
    }

    /// The table of each of a statement's mentions, by slot.
    pub(super) fn mentioned_by(&self, statement: StatementId) -> &[TableId] {
        &self.mentions[self.mention_range(statement)]
    }

    /// Where a statement's mentions are among those of all the statements.
    pub(super) fn mention_range(&self, statement: StatementId) -> Range<usize> {
        let start = statement.checked_sub(1).map_or(0, |previous| self.mention_ends[previous]);
        start..self.mention_ends[statement]
    }

    /// The views that are read and that only a catalog defines.
    pub(super) fn catalog_views(&self) -> impl Iterator<Item = (&Table, &Found)> {
        self.iter().filter_map(|(_, table)| {
            let found = table.found()?;
            (found.view_sql.is_some() && !table.is_created).then_some((table, found))
        })
    }
}

impl Table {
    pub(super) fn found(&self) -> Option<&Found> {
        self.catalog.as_ref().ok()?.as_deref()
    }
}

/// How the units use one qualified name.
#[derive(Default)]
struct Usage<'u> {
    /// As the first statement that creates it spells it.
    created_as: Option<&'u QualifiedName>,
    /// Code or a database creates it, as against only a logged query.
    is_created: bool,
    /// The [`rank`](super::Origin::rank) of the foremost unit that names it.
    rank: Option<u8>,
    /// The positions of the units that create a temporary table by this name.
    temporary_in: FxHashSet<usize>,
    /// For each file in which it holds a placeholder with no value, the position of the first such unit.
    unfilled_in: FxHashMap<&'u Text, usize>,
    last_user: Option<usize>,
    user_count: usize,
    /// Its table, once that is known to be the same in every unit.
    table: Option<TableId>,
}

struct Resolver<'r, 'c> {
    units: &'r [ParsedUnit],
    ids: &'r mut TableIds,
    lookups: &'r mut Lookups,
    catalogs: &'r Catalogs<'c>,
    /// By key.
    usages: FxHashMap<&'r str, Usage<'r>>,
    /// Some name has two parts, so a bare name may be short for it.
    has_two_part_name: bool,
    /// The names that a log or a database uses, each with the position of the first unit that does.
    outside_code: Vec<(&'r QualifiedName, usize)>,
    /// What the code calls some of those, by their keys.
    shorter_names: FxHashMap<Text, QualifiedName>,
    /// The code's table that each of these mentions in a BI tool means.
    joined: FxHashMap<*const OutlinedMention, CodeTable<'r>>,
    tables: &'r mut Vec<Option<Table>>,
}

impl<'r> Resolver<'r, '_> {
    /// Gives the mentions that several tables fit, each with its unit and once for each of those.
    fn join_tables_of_tools(&mut self) -> Vec<(&'r OutlinedMention, usize, CodeTable<'r>)> {
        let code_tables = CodeTables::new(self.units);
        let mut doubtful = Vec::new();
        for (position, unit) in self.units.iter().enumerate() {
            for mention in tables_of_tool(unit) {
                let is_listed = matches!(self.lookups.get(&mention.name, unit, self.catalogs), Ok(Some(_)));
                match code_tables.best_for(mention, unit, self.units, is_listed)[..] {
                    [only] => _ = self.joined.insert(std::ptr::from_ref(mention), only),
                    ref several => doubtful.extend(several.iter().map(|table| (mention, position, *table))),
                }
            }
        }
        doubtful
    }

    fn survey(&mut self, mention: &'r OutlinedMention, unit: usize) {
        let is_joined = self.joined.contains_key(&std::ptr::from_ref(mention));
        if mention.is_cte || is_joined || matches!(mention.lifespan, Some(Lifespan::Session(_))) {
            return;
        }
        self.has_two_part_name |= mention.name.parts.len() == 2;
        let usage = self.usages.entry(&mention.name.key).or_default();
        let user = &self.units[unit].unit;
        let rank = user.origin.rank();
        if usage.rank.is_none() && rank > 0 {
            self.outside_code.push((&mention.name, unit));
        }
        usage.rank = Some(usage.rank.map_or(rank, |known| known.min(rank)));
        if usage.last_user != Some(unit) {
            usage.last_user = Some(unit);
            usage.user_count += 1;
        }
        if mention.effect.creates() {
            usage.created_as.get_or_insert(&mention.name);
            usage.is_created |= !user.is_history();
        }
        if let Effect::Creates { temporary: true, .. } = mention.effect {
            usage.temporary_in.insert(unit);
        }
        // A project gives a variable one value, while each script can be run with its own.
        if mention.is_unfilled
            && user.project.is_none()
            && let Some(file) = &user.path
        {
            usage.unfilled_in.entry(file).or_insert(unit);
        }
    }

    fn find_shorter_names(&mut self) {
        let rank_of = |key: &str| self.usages.get(key).filter(|usage| usage.temporary_in.is_empty())?.rank;
        let mut fuller = Vec::new();
        for &(name, unit) in &self.outside_code {
            fuller.extend(rank_of(&name.key).map(|rank| FullerName { name, naming: &self.units[unit].naming, rank }));
        }
        self.shorter_names = shorter_names(&fuller, rank_of);
        for FullerName { name, .. } in fuller {
            let is_created = self.usages[name.key.as_str()].is_created;
            if let Some(shorter) = self.shorter_names.get(&name.key)
                && let Some(usage) = self.usages.get_mut(shorter.key.as_str())
            {
                usage.is_created |= is_created;
            }
        }
    }

    fn resolve(&mut self, mention: &'r OutlinedMention, unit: usize) -> TableId {
        if mention.is_cte {
            return self.stand_in_for_cte(&mention.name, unit);
        }
        if let Some(&table) = self.joined.get(&std::ptr::from_ref(mention)) {
            return self.resolve(table.mention, table.unit);
        }
        if let Some(Lifespan::Session(number)) = mention.lifespan {
            return self.table_of_session(&mention.name, number, unit);
        }
        let mut name = self.along_search_path(mention, unit);
        let usage = self.usages.get(name.key.as_str());
        let is_own_temporary = usage.is_some_and(|usage| usage.temporary_in.contains(&unit));
        let implied = if is_own_temporary { None } else { self.in_implicit_schema(name, unit) };
        let implied = self.shorter_names.get(&implied.as_ref().unwrap_or(name).key).cloned().or(implied);
        if let Some(implied) = &implied {
            name = implied;
        } else if let Some(table) = usage.and_then(|usage| usage.table) {
            return table;
        }

        let usage = self.usages.get(name.key.as_str());
        let has_temporaries = usage.is_some_and(|usage| !usage.temporary_in.is_empty());
        let is_created = is_own_temporary || (!has_temporaries && usage.is_some_and(|usage| usage.is_created));
        let is_unfilled_in_several = usage.is_some_and(|usage| usage.unfilled_in.len() > 1);
        let owning_unit = match (usage, &self.units[unit].unit.path) {
            (Some(usage), _) if is_own_temporary && usage.is_shared(name) => Some(unit),
            (Some(usage), Some(file)) if is_unfilled_in_several => usage.unfilled_in.get(file).copied(),
            _ => None,
        };
        let spelled = usage.and_then(|usage| usage.created_as).unwrap_or(name);
        let owner = owning_unit.map_or(Owner::Everyone, |unit| Owner::Unit(self.units[unit].serial));
        let id = self.id(&name.key, owner);
        if self.tables[id.0 as usize].is_none() {
            let user = &self.units[unit];
            let is_scratch = mention.lifespan == Some(Lifespan::Scratch) && self.is_only_logged(&name.key);
            let temporary = is_own_temporary || is_scratch || spelled.parts[0].text.starts_with(['#', '@']);
            let mut node = spelled.id.clone();
            if owning_unit.is_some() {
                node = format!("{node}@{}", user.unit.stem().unwrap_or("stdin")).into();
            }
            self.tables[id.0 as usize] = Some(Table {
                node,
                namespace: spelled.platform.clone().or_else(|| user.naming.namespace.clone()),
                parts: spelled.parts.clone(),
                temporary,
                is_created,
                is_cte: false,
                is_inside_tool: spelled.platform.is_some(),
                catalog: if temporary || spelled.platform.is_some() {
                    Ok(None)
                } else {
                    self.look_up(spelled, mention.written(), user)
                },
                first_user: unit,
            });
        }
        if !has_temporaries
            && !is_unfilled_in_several
            && let Some(usage) = self.usages.get_mut(name.key.as_str())
        {
            usage.table = Some(id);
        }
        id
    }

    /// The first table on the search path that is created or listed. A new table goes in the first schema.
    fn along_search_path(&mut self, mention: &'r OutlinedMention, unit: usize) -> &'r QualifiedName {
        if mention.alternatives.is_empty() || mention.effect.creates() {
            return &mention.name;
        }
        for name in [&mention.name].into_iter().chain(&mention.alternatives) {
            let is_created = self.usages.get(name.key.as_str()).is_some_and(|usage| usage.created_as.is_some());
            if is_created || matches!(self.lookups.get(name, &self.units[unit], self.catalogs), Ok(Some(_))) {
                return name;
            }
        }
        &mention.name
    }

    /// `orders` is `public.orders` where some statement names that, and nothing has chosen another schema.
    fn in_implicit_schema(&self, name: &QualifiedName, unit: usize) -> Option<QualifiedName> {
        if !self.has_two_part_name {
            return None;
        }
        let naming = &self.units[unit].naming;
        let elsewhere = &self.ids.named_elsewhere;
        let only = match &name.parts[..] {
            _ if elsewhere.contains(&name.key) => return None,
            [only] => only,
            // The other link calls it just `orders`.
            [schema, last] if !elsewhere.is_empty() && schema.is(naming.rules.implicit_schema?) => {
                return Some(naming.qualified(Arc::new([last.clone()]))).filter(|bare| elsewhere.contains(&bare.key));
            }
            _ => return None,
        };
        let implied = naming.qualified(Arc::new([Name::exact(naming.rules.implicit_schema?), only.clone()]));
        if elsewhere.contains(&implied.key) {
            return Some(implied);
        }
        // A log or a database does not change what the code's names are.
        let rank = self.usages.get(implied.key.as_str())?.rank?;
        if rank <= self.units[unit].unit.origin.rank() { Some(implied) } else { None }
    }

    fn is_only_logged(&self, key: &str) -> bool {
        self.usages.get(key).is_some_and(|usage| !usage.is_created && usage.rank != Some(0))
    }

    /// A temporary table of a logged session. `number` tells it from the unit's others.
    fn table_of_session(&mut self, name: &QualifiedName, number: u32, unit: usize) -> TableId {
        let user = &self.units[unit];
        let id = self.id(&number.to_string().into(), Owner::Unit(user.serial));
        self.tables[id.0 as usize].get_or_insert_with(|| Table {
            is_inside_tool: false,
            node: format!("{}@{} {number}", name.id, user.unit.path.as_deref().unwrap_or_default()).into(),
            namespace: user.naming.namespace.clone(),
            parts: name.parts.clone(),
            temporary: true,
            is_created: true,
            is_cte: false,
            catalog: Ok(None),
            first_user: unit,
        });
        id
    }

    fn stand_in_for_cte(&mut self, name: &QualifiedName, unit: usize) -> TableId {
        let id = self.id(&name.id, Owner::Query);
        self.tables[id.0 as usize].get_or_insert_with(|| Table {
            node: name.id.clone(),
            namespace: self.units[unit].naming.namespace.clone(),
            parts: name.parts.clone(),
            temporary: false,
            is_created: false,
            is_cte: true,
            is_inside_tool: false,
            catalog: Ok(None),
            first_user: unit,
        });
        id
    }

    fn id(&mut self, key: &Text, owner: Owner) -> TableId {
        *self.ids.by_key.entry((key.clone(), owner)).or_insert_with(|| {
            self.tables.push(None);
            TableId(self.tables.len() as u32 - 1)
        })
    }

    /// Asks by the qualified name, then by the name as written, which is how a schema file may list it.
    fn look_up(&mut self, name: &QualifiedName, written: &[Name], user: &ParsedUnit) -> Lookup {
        let mut found = self.lookups.get(name, user, self.catalogs)?;
        if found.is_none() && written.len() < name.parts.len() {
            found = self.lookups.get(&user.naming.qualified(written.into()), user, self.catalogs).unwrap_or_default();
        }
        Ok(found.filter(|found| self.is_this_table(found, &name.parts, user)))
    }

    /// `orders` is not the catalog's `raw.orders` if it is in another schema, or if the units name that one too.
    fn is_this_table(&self, found: &Found, parts: &[Name], user: &ParsedUnit) -> bool {
        if !found.name.iter().rev().zip(parts.iter().rev()).all(|(listed, asked)| listed.matches(asked)) {
            return false;
        }
        let ([_], [.., schema, _]) = (parts, &found.name[..]) else { return true };
        if user.naming.rules.implicit_schema.is_some_and(|implicit| schema.is(implicit)) {
            return true;
        }
        let is_named = |start: usize| {
            let fuller = user.naming.qualified(found.name[start..].into());
            self.usages.contains_key(fuller.key.as_str()) && !self.shorter_names.contains_key(&fuller.key)
        };
        !(0..found.name.len() - 1).any(is_named)
    }
}

impl Usage<'_> {
    /// Whether a unit's temporary table of this name must be told apart from other units' tables.
    fn is_shared(&self, name: &QualifiedName) -> bool {
        let first_part = &name.parts[0].text;
        // A procedure can read its caller's `#t`, so that is one table unless several scripts create it.
        if first_part.starts_with('#') {
            self.temporary_in.len() > 1 && !first_part.starts_with("##")
        } else {
            self.user_count > 1
        }
    }
}
