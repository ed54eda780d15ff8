//! Finds the code's table that a BI tool means. A tool's connection has defaults of its own, so it may qualify a name
//! more or less than the code does, and it reads production while a dbt target often builds in another schema.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layer::Joining;
use super::outline::{Effect, OutlinedMention};
use super::parsed::ParsedUnit;
use crate::name::Name;

/// A table of the code, by one mention of it.
#[derive(Clone, Copy)]
pub(super) struct CodeTable<'u> {
    pub mention: &'u OutlinedMention,
    /// The position of the mention's unit.
    pub unit: usize,
    is_created: bool,
    /// A project builds it, in a schema that its target chooses.
    is_model: bool,
}

/// How well a table fits a tool's name, from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Same,
    /// One name is the other with fewer qualifiers.
    CreatedWithEnding,
    Ending,
    /// Only their databases differ, and the code knows nothing of the tool's.
    InOtherDatabase,
    /// A model has its own name, and their schemas end alike, as `dev_marts` and `prod_marts` do.
    ModelInLikeSchema,
    Model,
}

#[derive(Default)]
pub(super) struct CodeTables<'u> {
    /// By the last part of the name, in lower case.
    by_own_name: FxHashMap<String, Vec<CodeTable<'u>>>,
    schemas: FxHashSet<String>,
    databases: FxHashSet<String>,
    /// Some tool names a model with its schema, so the models are where the tools read them.
    are_models_in_place: bool,
}

/// The tables that a unit names, if it is a tool's and they may be the code's under other names.
pub(super) fn tables_of_tool(unit: &ParsedUnit) -> impl Iterator<Item = &OutlinedMention> {
    let is_joined = unit.layer().is_some_and(|layer| layer.joining != Joining::AsWritten);
    let mentions = unit.mentions().take(if is_joined { usize::MAX } else { 0 });
    mentions.filter(|mention| !mention.is_cte && mention.name.platform.is_none())
}

fn own_name(mention: &OutlinedMention) -> String {
    mention.name.parts.last().map(|last| last.folded().into_owned()).unwrap_or_default()
}

fn schema(parts: &[Name]) -> Option<String> {
    Some(parts.iter().rev().nth(1)?.folded().into_owned())
}

fn database(parts: &[Name]) -> Option<String> {
    Some(parts.iter().rev().nth(2)?.folded().into_owned())
}

fn have_same_ending(a: &[Name], b: &[Name]) -> bool {
    a.iter().rev().zip(b.iter().rev()).all(|(a, b)| a.folded() == b.folded())
}

impl<'u> CodeTables<'u> {
    pub(super) fn new(units: &'u [ParsedUnit]) -> Self {
        let mut tables = Self::default();
        if units.iter().all(|unit| tables_of_tool(unit).next().is_none()) {
            return tables;
        }
        let mut by_key: indexmap::IndexMap<&str, CodeTable> = indexmap::IndexMap::new();
        let mut private = FxHashSet::default();
        for (position, unit) in units.iter().enumerate().filter(|(_, unit)| unit.layer().is_none()) {
            let model = unit.declared.first();
            for mention in unit.mentions().filter(|mention| !mention.is_cte) {
                let is_model = model.is_some_and(|model| model.name.key == mention.name.key);
                let is_ephemeral = is_model && unit.unit.model.as_ref().is_some_and(|model| model.is_private);
                if is_ephemeral || matches!(mention.effect, Effect::Creates { temporary: true, .. }) {
                    private.insert(mention.name.key.as_str());
                }
                let first = CodeTable { mention, unit: position, is_created: false, is_model: false };
                let table = by_key.entry(&mention.name.key).or_insert(first);
                table.is_created |= is_model || mention.effect.creates();
                table.is_model |= is_model;
            }
        }
        for (_, table) in by_key.into_iter().filter(|(key, _)| !private.contains(key)) {
            tables.schemas.extend(schema(&table.mention.name.parts));
            tables.databases.extend(database(&table.mention.name.parts));
            tables.by_own_name.entry(own_name(table.mention)).or_default().push(table);
        }
        let names_model = |named: &OutlinedMention| {
            let mut models = tables.namesakes(named).iter().filter(|table| table.is_model);
            named.written_parts > 1 && models.any(|model| have_same_ending(named.written(), &model.mention.name.parts))
        };
        let are_models_in_place = units.iter().flat_map(tables_of_tool).any(names_model);
        Self { are_models_in_place, ..tables }
    }

    fn namesakes(&self, named: &OutlinedMention) -> &[CodeTable<'u>] {
        self.by_own_name.get(&own_name(named)).map_or(&[], Vec::as_slice)
    }

    /// The tables that fit a tool's name best. `is_listed` says whether a catalog has a table of just that name.
    pub(super) fn best_for(
        &self,
        named: &OutlinedMention,
        tool: &ParsedUnit,
        units: &[ParsedUnit],
        is_listed: bool,
    ) -> Vec<CodeTable<'u>> {
        let is_tied = tool.layer().is_some_and(|layer| layer.joining == Joining::InNamespace);
        let wanted_schema = schema(named.written()).unwrap_or_default();
        let may_be_elsewhere = !is_tied && !is_listed && !self.are_models_in_place;
        let has_new_database = database(named.written()).is_some_and(|name| !self.databases.contains(&name));
        let fit = |table: &CodeTable| {
            let name = &table.mention.name;
            if is_tied && units[table.unit].naming.namespace != tool.naming.namespace {
                return None;
            }
            // The tool's defaults are not the unit's, so a table that is built comes before one that only those name.
            let is_qualified = table.is_created || named.written_parts == named.name.parts.len();
            if is_qualified && name.key.eq_ignore_ascii_case(&named.name.key) {
                return Some(Fit::Same);
            }
            if have_same_ending(named.written(), &name.parts) {
                return Some(if table.is_created { Fit::CreatedWithEnding } else { Fit::Ending });
            }
            let own_schema = schema(&name.parts).unwrap_or_default();
            if may_be_elsewhere && has_new_database && own_schema == wanted_schema {
                return Some(Fit::InOtherDatabase);
            }
            if !may_be_elsewhere || !table.is_model || self.schemas.contains(&wanted_schema) {
                return None;
            }
            let is_alike = own_schema.rsplit('_').next() == wanted_schema.rsplit('_').next();
            Some(if is_alike { Fit::ModelInLikeSchema } else { Fit::Model })
        };
        let fitting: Vec<(Fit, CodeTable)> =
            self.namesakes(named).iter().filter_map(|table| Some((fit(table)?, *table))).collect();
        let best = fitting.iter().map(|(fit, _)| *fit).min();
        fitting.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, table)| table).collect()
    }
}
