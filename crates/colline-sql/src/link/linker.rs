//! Takes units through every stage, and keeps what an edit leaves as it was.

use std::collections::BTreeMap;
use std::sync::Arc;

use colline_graph::{Column, Draft, Lineage, Patcher, Text};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assemble::{Assembled, Assembler};
use super::footprint::{Footprint, Reach};
use super::instances::add_instances;
use super::jobs::name_jobs;
use super::lookups::{Catalogs, Lookups};
use super::nodes::VARIABLE_PREFIX;
use super::order::break_tie;
use super::outcome::UnitOutcomes;
use super::parsed::ParsedUnit;
use super::schedule::{FinalDefinition, Scheduler};
use super::shortcut::Shortcut;
use super::tables::{TableIds, Tables};
use super::triggers::Triggers;
use super::{Depth, Plans, Settings, Unit, reports};
use crate::name::Name;

/// Below this many units a patch is always tried. Above it, one that takes over half of them would save nothing.
const FEW_UNITS: usize = 64;

/// Links units into one graph. Its methods must run on one of the [`Workers`](super::Workers).
pub struct Linker {
    settings: Arc<Settings>,
    /// Whether it keeps what another link can use again.
    is_lasting: bool,
    /// The given units in their order, and then the catalogs' views.
    pub(super) units: Vec<ParsedUnit>,
    /// The id of the node of each of those views.
    views: Vec<Text>,
    pub(super) tables: Tables,
    /// Whether `tables` has what the catalogs would answer now.
    are_lookups_current: bool,
    /// Some unit defines a routine, or did until the last link. An edit can then reach units that share no table with it.
    has_routines: bool,
    pub(super) table_ids: TableIds,
    lookups: Lookups,
    /// For each table by its id.
    pub(super) definitions: Vec<Option<FinalDefinition>>,
    /// The last serial number that a unit or a cycle was given.
    serials: usize,
    /// What the units that have gone since the graph was last brought up to date gave it.
    removed: Vec<Footprint>,
    /// There is none if the last graph cannot be patched.
    patching: Option<Patching>,
}

struct Patching {
    patcher: Patcher,
    /// The ids of the tables that have versions.
    versioned: FxHashSet<Text>,
}

/// What one link could not take from the link before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub units_parsed: usize,
    pub statements_bound: usize,
}

/// A table that some unit defines.
pub struct DefinedTable {
    /// The id of its node.
    pub id: Text,
    pub name: Vec<Text>,
    /// Each has its name in the graph. One named `*` stands for those that are not known.
    pub columns: Vec<Column>,
}

impl Linker {
    /// A linker that frees each result as soon as it is used, and so can assemble only one graph.
    pub fn for_one_use(settings: Settings) -> Self {
        Self::new(settings, false)
    }

    /// A linker that can link again after an edit.
    pub fn lasting(settings: Settings) -> Self {
        Self::new(settings, true)
    }

    fn new(settings: Settings, is_lasting: bool) -> Self {
        Self {
            settings: Arc::new(settings),
            is_lasting,
            units: Vec::new(),
            views: Vec::new(),
            tables: Tables::default(),
            are_lookups_current: false,
            has_routines: false,
            table_ids: TableIds::default(),
            lookups: Lookups::default(),
            definitions: Vec::new(),
            serials: 0,
            removed: Vec::new(),
            patching: None,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    /// Lets the next graph take the results of the last link, where it would otherwise copy them.
    pub fn expect_no_more_links(&mut self) {
        self.is_lasting = false;
    }

    /// Says that the catalogs, or what describes the graph, may have changed. The next graph is then assembled whole.
    pub fn forget_surroundings(&mut self) {
        self.lookups = Lookups::default();
        self.are_lookups_current = false;
        self.units.truncate(self.units.len() - self.views.len());
        self.views.clear();
        self.patching = None;
    }

    /// Parses and binds these units, in place of any that it had. `catalogs` gives the catalog of a namespace.
    pub fn link(&mut self, units: Vec<Arc<Unit>>, catalogs: &Catalogs) -> Work {
        self.forget_ids_if_most_are_unused();
        let first_view = self.units.len() - self.views.len();
        let views = self.units.split_off(first_view);

        let (fresh, mut gone) = self.keep_units(units);
        let mut work = Work { units_parsed: fresh.len(), statements_bound: 0 };
        self.parse(fresh);
        self.units.sort_by(|a, b| a.sort_key.cmp(&b.sort_key).then_with(|| break_tie(&a.unit, &b.unit)));
        let has_routines = |unit: &ParsedUnit| !unit.routines.is_empty();
        self.has_routines = self.units.iter().chain(gone.iter().map(|(_, unit)| unit)).any(has_routines);
        if self.has_routines {
            let replaced = add_instances(&mut self.units, &self.settings);
            work.units_parsed += replaced.len();
            self.removed.extend(replaced);
            self.patching = None;
        }
        work.units_parsed += self.define_file_models();
        self.name_reports();
        let mut fresh: Vec<&mut ParsedUnit> = self.units.iter_mut().filter(|unit| !unit.has_been_linked).collect();
        fresh.par_iter_mut().for_each(|unit| unit.outline());

        let mut shortcut = Shortcut::default();
        if self.are_lookups_current && !self.has_routines {
            shortcut = Shortcut::take(&mut self.units, &mut gone, self.settings.depth);
        }
        work.statements_bound += shortcut.statements_bound;
        self.removed.extend(gone.into_iter().map(|(_, unit)| unit.footprint));
        if shortcut.is_complete {
            self.units.extend(views);
        } else {
            let views = self.views.drain(..).zip(views).collect();
            work.units_parsed += self.resolve_tables(views, catalogs);
            self.resolve_declared_tables();
            self.are_lookups_current = true;
            let mut scheduler = Scheduler::new(&mut self.units, &self.tables, &self.settings, self.is_lasting);
            work.statements_bound += scheduler.bind_all(&mut self.serials);
            self.definitions = scheduler.final_definitions();
        }
        name_jobs(&mut self.units);
        self.units.iter_mut().for_each(|unit| unit.has_been_linked = true);
        work
    }

    /// Every name that is typed on the way to another takes an id, so a long life must start afresh now and then.
    fn forget_ids_if_most_are_unused(&mut self) {
        if self.tables.id_limit() > 4 * self.tables.iter().count() + 10_000 {
            *self = Self::new(Settings::clone(&self.settings), self.is_lasting);
        }
    }

    /// Keeps each parsed unit that is given again. Gives the units that are new, and those that are gone with their positions.
    fn keep_units(&mut self, units: Vec<Arc<Unit>>) -> (Vec<Arc<Unit>>, Vec<(usize, ParsedUnit)>) {
        let mut is_kept = vec![false; self.units.len()];
        let by_address: FxHashMap<*const Unit, usize> =
            self.units.iter().enumerate().map(|(position, parsed)| (Arc::as_ptr(&parsed.unit), position)).collect();
        let mut fresh = Vec::new();
        for unit in units {
            match by_address.get(&Arc::as_ptr(&unit)) {
                Some(position) => is_kept[*position] = true,
                None => fresh.push(unit),
            }
        }

        // A reader that has read its files again gives equal units at other addresses.
        let identity =
            |unit: &Unit| (unit.path.clone(), unit.task.clone(), unit.model.as_ref().map(|model| model.id.clone()));
        let unclaimed = (0..self.units.len()).filter(|position| !is_kept[*position]);
        let mut by_identity: FxHashMap<_, usize> =
            unclaimed.map(|position| (identity(&self.units[position].unit), position)).collect();
        fresh.retain(|unit| {
            let Some(position) = by_identity.remove(&identity(unit)) else { return true };
            is_kept[position] = self.units[position].adopt(unit);
            !is_kept[position]
        });

        let mut kept_in_turn = is_kept.iter();
        let gone = self.units.extract_if(.., |_| kept_in_turn.next() == Some(&false));
        let positions = (0..is_kept.len()).filter(|position| !is_kept[*position]);
        (fresh, gone.zip(positions).map(|(unit, position)| (position, unit)).collect())
    }

    fn parse(&mut self, fresh: Vec<Arc<Unit>>) {
        let first_serial = self.serials + 1;
        self.serials += fresh.len();
        let parse = |(index, unit)| ParsedUnit::new(unit, &self.settings, first_serial + index);
        self.units.par_extend(fresh.into_par_iter().enumerate().map(parse));
    }

    /// Names each file's bare query. Gives how many files had to be parsed again, as their model takes another name.
    fn define_file_models(&mut self) -> usize {
        fn name_from_file(unit: &ParsedUnit) -> Option<&[Name]> {
            unit.file_model.as_ref().filter(|model| model.is_named_after_file).map(|model| &model.name[..])
        }
        let names = || self.units.iter().map(name_from_file);
        let mut counts: FxHashMap<&[Name], usize> = FxHashMap::default();
        names().flatten().for_each(|name| *counts.entry(name).or_default() += 1);
        let are_shared: Vec<bool> = names().map(|name| name.is_some_and(|name| counts[name] > 1)).collect();

        let mut parsed_again = 0;
        for (unit, is_shared) in self.units.iter_mut().zip(are_shared) {
            let Some(model) = &unit.file_model else { continue };
            if model.is_name_shared == Some(is_shared) {
                continue;
            }
            if model.is_name_shared.is_some() {
                let fresh = ParsedUnit::new(unit.unit.clone(), &self.settings, unit.serial);
                self.removed.push(std::mem::replace(unit, fresh).footprint);
                parsed_again += 1;
            }
            unit.define_file_model(is_shared);
        }
        parsed_again
    }

    /// Gives each report its id. One that takes another id is bound again.
    fn name_reports(&mut self) {
        let first_numbers = reports::first_numbers(&self.units);
        for (unit, first_number) in self.units.iter_mut().zip(first_numbers) {
            if unit.name_reports(first_number) && unit.has_been_linked {
                self.are_lookups_current = false;
            }
        }
    }

    /// A catalog's view is one more unit, which can name further views. Gives how many of them were parsed.
    fn resolve_tables(&mut self, mut earlier_views: BTreeMap<Text, ParsedUnit>, catalogs: &Catalogs) -> usize {
        let mut parsed = 0;
        let mut added = FxHashSet::default();
        loop {
            self.tables = Tables::resolve(&self.units, &mut self.table_ids, &mut self.lookups, catalogs);
            let mut views: Vec<_> = self.tables.catalog_views().collect();
            views.sort_by_key(|(table, _)| &table.node);
            views.retain(|(table, _)| added.insert(table.node.clone()));
            if views.is_empty() {
                break;
            }
            for (table, found) in views {
                let reader = &self.units[table.first_user];
                let view = match earlier_views.remove(&table.node) {
                    Some(earlier) if earlier.settings == reader.settings => earlier,
                    earlier => {
                        self.removed.extend(earlier.map(|unit| unit.footprint));
                        self.serials += 1;
                        parsed += 1;
                        ParsedUnit::of_view(table, found, reader, &self.settings, self.serials)
                    }
                };
                self.units.push(view);
                self.views.push(table.node.clone());
            }
        }
        self.removed.extend(earlier_views.into_values().map(|unit| unit.footprint));
        parsed
    }

    fn resolve_declared_tables(&mut self) {
        let mut remaining = &self.tables.declared[..];
        for unit in &mut self.units {
            let ids;
            (ids, remaining) = remaining.split_at(unit.declared.len());
            let tables = ids.iter().map(|id| (*id, self.tables.get(*id).node.clone()));
            if !tables.clone().eq(unit.declared_tables.iter().cloned()) {
                unit.declared_tables = tables.collect();
                unit.is_changed = true;
            }
        }
    }

    /// The plans of the last link. A linker for one use must give them before it assembles its graph.
    pub fn plans(&self) -> Plans {
        if self.settings.depth == Depth::Graph { Plans::default() } else { Plans::of(&self.units, &self.tables) }
    }

    /// The lasting tables that are defined outside `project`, in `namespace`, and whose own name `is_wanted` accepts.
    /// A catalog's view is left out, as is a table whose columns may depend on themselves.
    pub fn tables_defined_outside(
        &self,
        project: &Text,
        namespace: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<DefinedTable> {
        let project = Some(project.clone());
        let first_view = self.units.len() - self.views.len();
        let mut found = Vec::new();
        for (id, table) in self.tables.iter() {
            let Some(definition) = &self.definitions[id.0 as usize] else { continue };
            if table.temporary
                || definition.is_in_cycle
                || !table.parts.last().is_some_and(|last| is_wanted(&last.text))
            {
                continue;
            }
            let unit = &self.units[definition.unit];
            let is_outside = unit.unit.project != project && unit.unit.is_visible_in(&project);
            if is_outside && definition.unit < first_view && unit.settings.namespace() == namespace {
                found.push(DefinedTable {
                    id: table.node.clone(),
                    name: table.parts.iter().map(|part| part.text.clone()).collect(),
                    columns: definition.schema.columns.iter().map(Column::from).collect(),
                });
            }
        }
        found.sort_by(|a, b| a.id.cmp(&b.id));
        found
    }

    /// The graph of the last link, with what `describe` adds.
    pub fn assemble(&mut self, describe: impl FnOnce(&mut Draft)) -> Lineage {
        let Some(history) = self.assemble_history() else { return self.assemble_code(describe) };
        let code = self.assemble_code(describe);
        self.patching = None;
        code.combine(history)
    }

    /// History is a graph of its own at first, so that it changes no version and no name of the code's.
    fn assemble_history(&mut self) -> Option<Lineage> {
        let first = self.units.iter().position(|unit| unit.unit.is_history())?;
        let logged = first..self.units.len() - self.views.len();
        let triggers = Triggers::of(self.units.iter().flat_map(|unit| unit.outcomes().map(|(_, outcome)| outcome)));
        let is_lasting = self.is_lasting;
        let outcomes_of =
            |unit: &mut ParsedUnit| if is_lasting { UnitOutcomes::copy(unit) } else { UnitOutcomes::take(unit) };
        let outcomes: Vec<UnitOutcomes> = self.units[logged.clone()].par_iter_mut().map(outcomes_of).collect();
        let assembler = Assembler { triggers: Some(&triggers), ..self.assembler() };
        Some(assembler.assemble(self.units[logged].iter().zip(outcomes).collect()).graph.build().into_history())
    }

    fn assemble_code(&mut self, describe: impl FnOnce(&mut Draft)) -> Lineage {
        if !self.is_lasting {
            return self.assemble_once(describe);
        }
        self.take_former_footprints();
        let all: Vec<usize> =
            (0..self.units.len()).filter(|position| !self.units[*position].unit.is_history()).collect();
        let assembled = self.assemble_units(&all);
        self.mark_up_to_date();
        // Hiding the variables joins edges across them, which a patch cannot undo, and shared rows follow from all the units.
        if assembled.has_variables || assembled.shares_rows {
            self.patching = None;
            return without_variables(Draft::build(assembled.graph, describe));
        }
        let (lineage, patcher) = Patcher::build(assembled.graph, describe);
        self.patching = Some(Patching { patcher, versioned: assembled.versioned.into_iter().collect() });
        lineage
    }

    fn assemble_once(&mut self, describe: impl FnOnce(&mut Draft)) -> Lineage {
        let outcomes: Vec<UnitOutcomes> = self.units.par_iter_mut().map(UnitOutcomes::take).collect();
        let assembled = self.assembler().assemble(self.units.iter().zip(outcomes).collect());
        // Building the graph takes one thread, so another frees the rest meanwhile.
        let spent = std::mem::replace(self, Self::new(Settings::default(), false));
        rayon::spawn(move || drop(spent));
        without_variables(Draft::build(assembled.graph, describe))
    }

    /// Brings the graph that it last assembled or patched up to date with the last link.
    /// Gives `false` if that cannot be done in place, and the graph must be assembled.
    pub fn patch(&mut self, lineage: &mut Lineage, describe: impl FnOnce(&mut Draft)) -> bool {
        let Some(mut patching) = self.patching.take() else { return false };
        let former = self.take_former_footprints();
        let mut reach = Reach::of_edit(&self.units, &former, &patching.versioned);
        if reach.units.len() > FEW_UNITS.max(self.units.len() / 2) {
            return false;
        }
        let assembled = self.assemble_units(&reach.units);
        if assembled.has_variables
            || assembled.shares_rows
            || assembled.versioned.iter().any(|table| reach.unversioned.contains(table))
        {
            return false;
        }
        reach.scope.diagnostics_omitted = self.units.iter().map(|unit| unit.footprint.diagnostics_omitted).sum();
        if !patching.patcher.patch(lineage, &reach.scope, assembled.graph, describe) {
            return false;
        }
        for table in &reach.scope.tables {
            patching.versioned.remove(table);
        }
        patching.versioned.extend(assembled.versioned.into_iter().filter(|table| reach.scope.tables.contains(table)));
        self.patching = Some(patching);
        self.mark_up_to_date();
        true
    }

    /// Gives each changed unit its new footprint, and returns the footprints that no longer hold.
    fn take_former_footprints(&mut self) -> Vec<Footprint> {
        let mut former = std::mem::take(&mut self.removed);
        for unit in self.units.iter_mut().filter(|unit| unit.is_changed) {
            let footprint = Footprint::of(unit);
            former.push(std::mem::replace(&mut unit.footprint, footprint));
        }
        former
    }

    fn mark_up_to_date(&mut self) {
        self.units.iter_mut().for_each(|unit| unit.is_changed = false);
    }

    /// Assembles copies of what the units at these positions gave.
    fn assemble_units(&mut self, positions: &[usize]) -> Assembled {
        let units = positions.par_iter().with_min_len(FEW_UNITS).map(|position| &self.units[*position]);
        let assembled = self.assembler().assemble(units.map(|unit| (unit, UnitOutcomes::copy(unit))).collect());
        for (position, omitted) in positions.iter().zip(&assembled.diagnostics_omitted) {
            self.units[*position].footprint.diagnostics_omitted = *omitted;
        }
        assembled
    }

    fn assembler(&self) -> Assembler<'_> {
        // The dialect says how to show the code, so history counts only where there is none, and a BI tool never.
        let has_code = self.units.iter().any(|unit| !unit.unit.is_history() && unit.layer().is_none());
        let units = self.units.iter().filter(|unit| !(has_code && unit.unit.is_history()) && unit.layer().is_none());
        let mut dialects = units.map(|unit| unit.settings.dialect);
        let dialect = dialects.next().unwrap_or(self.settings.dialect);
        let is_mixed = dialects.any(|other| other != dialect);
        Assembler {
            triggers: None,
            tables: &self.tables,
            definitions: &self.definitions,
            namespace: self.settings.namespace(),
            dialect: if is_mixed { "mixed" } else { dialect.name() },
        }
    }
}

fn without_variables(lineage: Lineage) -> Lineage {
    lineage.without(|node| node.temporary && node.id.starts_with(VARIABLE_PREFIX))
}
