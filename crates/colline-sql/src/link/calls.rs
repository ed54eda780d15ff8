//! Ties each call to the routines that it may mean.
//!
//! A call of a script's own sees the last definition before it in that script. Any other sees the last of all. Of the
//! routines that have its name, only those that can take its arguments count.

use colline_graph::Text;
use rustc_hash::FxHashMap;

use super::definitions::StatementId;
use super::parsed::ParsedUnit;
use super::session::Session;
use crate::name::{Name, dotted};
use crate::syntax::{CallForm, CallMention, Given, Instance, Routine, RoutineKind, Statement, StatementKind};

/// A routine, numbered through all the units in turn.
pub(super) type RoutineId = usize;

/// Of the routines that have one name, a call is compared with this many.
const MAX_NAMESAKES: usize = 1_000;

#[derive(Default)]
pub(super) struct Calls {
    pub routines: Vec<LinkedRoutine>,
    /// In the order of their statements and slots.
    pub links: Vec<Link>,
    /// The routine of each statement that is in one.
    pub owners: FxHashMap<StatementId, RoutineId>,
    /// The instances that calls need, each with the routine as it stands.
    pub wanted: Vec<(RoutineId, Instance)>,
}

pub(super) struct LinkedRoutine {
    /// The position of its unit, and its own position there.
    pub unit: usize,
    pub position: usize,
    /// With its package, as far as the SQL and the defaults qualify it.
    qualified: Vec<Name>,
    /// Its name in the graph, with `#2`, `#3`… after the first of that name.
    pub name: Text,
    pub statements: Vec<StatementId>,
    /// Some call of it is under a condition.
    pub is_guarded: bool,
    pub is_called: bool,
}

pub(super) struct Link {
    pub statement: StatementId,
    pub slot: u32,
    /// Each with the position of each argument's parameter. There are none for a variable of a known package.
    pub callees: Vec<(RoutineId, Vec<usize>)>,
    is_guarded: bool,
}

/// A call, with all that is needed to choose among routines.
struct Site<'u> {
    call: &'u CallMention,
    statement: &'u Statement,
    unit: usize,
    /// The position of the statement in its unit.
    position: usize,
    session: Session,
    owner: Option<RoutineId>,
}

impl Calls {
    pub(super) fn resolve(units: &[ParsedUnit]) -> Self {
        let mut calls = Self::default();
        if units.iter().all(|unit| unit.routines.is_empty()) {
            return calls;
        }
        calls.list_routines(units);
        let sites = calls.link_by_name(units);
        calls.choose_instances(units, &sites);
        calls.find_guarded();
        calls.name_routines(units);
        calls
    }

    pub(super) fn routine<'u>(&self, id: RoutineId, units: &'u [ParsedUnit]) -> &'u Routine {
        &units[self.routines[id].unit].routines[self.routines[id].position]
    }

    pub(super) fn of_statement(&self, statement: StatementId) -> &[Link] {
        let later = &self.links[self.links.partition_point(|link| link.statement < statement)..];
        &later[..later.partition_point(|link| link.statement == statement)]
    }

    fn list_routines(&mut self, units: &[ParsedUnit]) {
        let mut first_statement = 0;
        for (unit_position, unit) in units.iter().enumerate() {
            let first_routine = self.routines.len();
            let mut session = unit.first_session();
            let mut passed = 0;
            for (position, routine) in unit.routines.iter().enumerate() {
                while passed < routine.first_statement.min(unit.statements.len()) {
                    apply_use(&mut session, unit.statements[passed].syntax.as_deref());
                    passed += 1;
                }
                let qualified = match routine.kind {
                    RoutineKind::Trigger(_) => routine.name.clone(),
                    _ if routine.container.is_empty() => session.candidates(&routine.name)[0].to_vec(),
                    _ => [&session.candidates(&routine.container)[0], &routine.name[..]].concat(),
                };
                self.routines.push(LinkedRoutine {
                    unit: unit_position,
                    position,
                    qualified,
                    name: Text::default(),
                    statements: Vec::new(),
                    is_guarded: false,
                    is_called: false,
                });
            }
            for (position, statement) in unit.statements.iter().enumerate().filter(|_| !unit.routines.is_empty()) {
                let Some(syntax) = &statement.syntax else { continue };
                if let Ok(own) = unit.routines.binary_search_by_key(&syntax.flow.routine, |routine| routine.number) {
                    self.routines[first_routine + own].statements.push(first_statement + position);
                    self.owners.insert(first_statement + position, first_routine + own);
                }
            }
            first_statement += unit.statements.len();
        }
    }

    /// Links each call to routines as they stand. Gives the site of each link.
    fn link_by_name<'u>(&mut self, units: &'u [ParsedUnit]) -> Vec<Site<'u>> {
        let mut by_name: FxHashMap<Text, Vec<RoutineId>> = FxHashMap::default();
        for id in 0..self.routines.len() {
            let routine = self.routine(id, units);
            if let (Some(name), None) = (routine.name.last(), &routine.instance) {
                by_name.entry((*name.folded()).into()).or_default().push(id);
            }
        }
        let mut sites = Vec::new();
        let mut id = 0;
        for (unit_position, unit) in units.iter().enumerate() {
            let mut session = unit.first_session();
            for (position, linked) in unit.statements.iter().enumerate() {
                id += 1;
                let Some(statement) = linked.syntax.as_deref() else { continue };
                apply_use(&mut session, Some(statement));
                for (slot, call) in (0..).zip(&statement.calls) {
                    let namesakes = by_name.get(&*call.path.last().folded());
                    let is_in_package = call.form == CallForm::Bare
                        && matches!(&call.path.parts[..], [.., package, _] if by_name.contains_key(&*package.folded()));
                    if namesakes.is_none() && !is_in_package {
                        continue;
                    }
                    let owner = self.owners.get(&(id - 1)).copied();
                    let site = Site { call, statement, unit: unit_position, position, session: session.clone(), owner };
                    let callees = self.callees(&site, namesakes.map_or(&[], Vec::as_slice), units);
                    if !callees.is_empty() || is_in_package {
                        let control = statement.control.as_ref();
                        let is_guarded = control.is_some_and(|it| it.guard.is_some() || it.early_exit.is_some());
                        self.links.push(Link { statement: id - 1, slot, callees, is_guarded });
                        sites.push(site);
                    }
                }
            }
        }
        sites
    }

    fn callees(&self, site: &Site, namesakes: &[RoutineId], units: &[ParsedUnit]) -> Vec<(RoutineId, Vec<usize>)> {
        let mut candidates: Vec<(usize, RoutineId)> = Vec::new();
        for &id in namesakes.iter().rev().take(MAX_NAMESAKES) {
            candidates.extend(self.distance(site, id, units).map(|distance| (distance, id)));
        }
        // A routine that a log defines has lost its literals, so it serves only the log's calls, and only for want of another.
        let is_logged = |id: RoutineId| units[self.routines[id].unit].unit.is_history();
        if !units[site.unit].unit.is_history() || !candidates.iter().all(|(_, id)| is_logged(*id)) {
            candidates.retain(|(_, id)| !is_logged(*id));
        }
        let runs_later = site.statement.flow.routine > 0
            || matches!(&site.statement.kind, StatementKind::Create(create) if create.is_view);
        // The definition that stands comes first among those of its name and its parameters.
        candidates.sort_by_key(|(distance, id)| {
            let is_in_own_script = self.routines[*id].unit == site.unit;
            let is_earlier = is_in_own_script && self.routine(*id, units).first_statement <= site.position;
            let is_own_temporary = is_in_own_script && self.routine(*id, units).is_temporary;
            (
                *distance,
                !(is_own_temporary || (is_earlier && !runs_later)),
                is_in_own_script && !is_earlier && !runs_later,
            )
        });

        let mut standing: Vec<RoutineId> = Vec::new();
        let mut callees = Vec::new();
        let mut nearest = None;
        for (distance, id) in candidates {
            if nearest.is_some_and(|nearest| nearest < distance) {
                break;
            }
            let routine = self.routine(id, units);
            let overloads = units[self.routines[id].unit].naming.rules.overloads_routines;
            let replaces_it = |other: &RoutineId| {
                self.routines[*other].qualified == self.routines[id].qualified
                    && (!overloads || self.routine(*other, units).signature == routine.signature)
            };
            if standing.iter().any(replaces_it) {
                continue;
            }
            standing.push(id);
            if let Some(positions) = routine.parameter_positions(site.call) {
                callees.push((id, positions));
                nearest = Some(distance);
            }
        }
        callees
    }

    /// How far a routine is from being surely the one that a call names, if it can be at all.
    fn distance(&self, site: &Site, id: RoutineId, units: &[ParsedUnit]) -> Option<usize> {
        let (linked, routine) = (&self.routines[id], self.routine(id, units));
        let is_of_kind = match site.call.form {
            CallForm::Function => routine.is_function(),
            CallForm::Bare => routine.kind == RoutineKind::Function,
            CallForm::Procedure | CallForm::ProcedureResult => {
                matches!(routine.kind, RoutineKind::Procedure | RoutineKind::Function)
            }
            CallForm::Trigger => routine.is_function(),
        };
        let (own_unit, other_unit) = (&units[site.unit], &units[linked.unit]);
        let is_visible = (!routine.is_temporary || linked.unit == site.unit)
            && own_unit.settings.namespace() == other_unit.settings.namespace();
        let written = &site.call.path.parts;
        if !is_of_kind || !is_visible || !ends_alike(written, &linked.qualified) {
            return None;
        }
        if !routine.container.is_empty() && written.len() == 1 {
            let caller = &self.routines[site.owner?].qualified;
            let container = &linked.qualified[..linked.qualified.len() - 1];
            let is_inside = caller.len() >= container.len() && ends_alike(container, &caller[..container.len()]);
            return if is_inside { Some(0) } else { None };
        }
        let implicit_schema = own_unit.naming.rules.implicit_schema;
        let is_in_implicit_schema =
            matches!(&linked.qualified[..], [.., schema, _] if implicit_schema.is_some_and(|it| schema.is(it)));
        let mut on_path = site.session.candidates(written).into_iter();
        match on_path.position(|name| name.len() == linked.qualified.len() && ends_alike(&name, &linked.qualified)) {
            Some(position) => Some(1 + position),
            None if routine.is_temporary || is_in_implicit_schema || linked.qualified.len() <= written.len() => {
                Some(1_000)
            }
            // The engine's own function comes before one in a schema that nothing has chosen.
            None if site.call.is_built_in => None,
            None => Some(1_001),
        }
    }

    /// For each routine, a bit for each parameter that it makes SQL of, itself or through the routines that it calls.
    fn pasted_parameters(&self, units: &[ParsedUnit], sites: &[Site]) -> Vec<u64> {
        let mut pasted: Vec<u64> =
            (0..self.routines.len()).map(|id| self.routine(id, units).pasted_parameters).collect();
        let mut callers: FxHashMap<RoutineId, Vec<usize>> = FxHashMap::default();
        for (position, link) in self.links.iter().enumerate() {
            link.callees.iter().for_each(|(callee, _)| callers.entry(*callee).or_default().push(position));
        }
        let mut pending: Vec<RoutineId> = (0..pasted.len()).filter(|id| pasted[*id] != 0).collect();
        while let Some(callee) = pending.pop() {
            for &position in callers.get(&callee).into_iter().flatten() {
                let (site, link) = (&sites[position], &self.links[position]);
                let (Some(owner), Some((_, positions))) = (site.owner, link.callees.iter().find(|it| it.0 == callee))
                else {
                    continue;
                };
                let before = pasted[owner];
                for (argument, parameter) in site.call.arguments.iter().zip(positions) {
                    if has_bit(pasted[callee], *parameter) {
                        pasted[owner] |= argument.parameters;
                    }
                }
                if pasted[owner] != before {
                    pending.push(owner);
                }
            }
        }
        pasted
    }

    /// Points each call at the instance that it needs, where the routine's script has been read for that.
    fn choose_instances(&mut self, units: &[ParsedUnit], sites: &[Site]) {
        let pasted = self.pasted_parameters(units, sites);
        let mut instances = FxHashMap::default();
        for (id, linked) in self.routines.iter().enumerate() {
            let routine = self.routine(id, units);
            instances.extend(routine.instance.as_ref().map(|instance| ((linked.unit, routine.at, instance), id)));
        }
        let mut links = std::mem::take(&mut self.links);
        for (link, site) in links.iter_mut().zip(sites) {
            for (callee, positions) in &mut link.callees {
                let routine = self.routine(*callee, units);
                let Some(instance) = instance_for(site, routine, pasted[*callee], positions) else { continue };
                let read = instances.get(&(self.routines[*callee].unit, routine.at, &instance)).copied();
                self.wanted.push((*callee, instance));
                *callee = read.unwrap_or(*callee);
            }
        }
        self.links = links;
    }

    /// A routine that a guarded one calls is guarded too.
    fn find_guarded(&mut self) {
        let mut pending: Vec<usize> =
            (0..self.links.len()).filter(|position| self.links[*position].is_guarded).collect();
        for (callee, _) in self.links.iter().flat_map(|link| &link.callees) {
            self.routines[*callee].is_called = true;
        }
        while let Some(position) = pending.pop() {
            for (callee, _) in &self.links[position].callees {
                if std::mem::replace(&mut self.routines[*callee].is_guarded, true) {
                    continue;
                }
                for statement in &self.routines[*callee].statements {
                    let first = self.links.partition_point(|link| link.statement < *statement);
                    pending.extend(first..first + self.of_statement(*statement).len());
                }
            }
        }
    }

    fn name_routines(&mut self, units: &[ParsedUnit]) {
        let mut counts: FxHashMap<Text, usize> = FxHashMap::default();
        for routine in &mut self.routines {
            let unit = &units[routine.unit];
            let defined = &unit.routines[routine.position];
            if defined.kind == RoutineKind::Other || unit.superseded.contains(&defined.number) {
                continue;
            }
            let name = unit.naming.in_namespace(dotted(&routine.qualified));
            let count = counts.entry(name.clone()).or_default();
            *count += 1;
            routine.name = if *count == 1 { name } else { format!("{name}#{count}").into() };
        }
    }
}

fn apply_use(session: &mut Session, statement: Option<&Statement>) {
    if let Some(StatementKind::Use(choice)) = statement.map(|statement| &statement.kind) {
        session.apply(choice);
    }
}

/// Whether the shorter name is the end of the longer.
fn ends_alike(a: &[Name], b: &[Name]) -> bool {
    a.iter().rev().zip(b.iter().rev()).all(|(a, b)| a.folded() == b.folded())
}

fn has_bit(bits: u64, position: usize) -> bool {
    position < 64 && bits >> position & 1 == 1
}

/// What a call lets its routine take for granted, if anything. `pasted` has the parameters that it makes SQL of.
fn instance_for(site: &Site, routine: &Routine, pasted: u64, positions: &[usize]) -> Option<Instance> {
    if site.call.form == CallForm::Trigger {
        let rows = site.statement.trigger.as_ref()?;
        let table = match &site.session.candidates(&rows.table.path.parts)[..] {
            [only] => only.to_vec(),
            _ => rows.table.path.parts.clone(),
        };
        return Some(Instance { arguments: Vec::new(), trigger: Some(rows.with_table(table)) });
    }
    if pasted == 0 {
        return None;
    }
    let given = |parameter: usize| match positions.iter().position(|position| *position == parameter) {
        _ if !has_bit(pasted, parameter) => Given::Unknown,
        None => Given::Default,
        Some(argument) => match site.call.arguments.get(argument) {
            Some(argument) if !argument.texts.is_empty() => Given::OneOf(argument.texts.clone()),
            _ => Given::Unknown,
        },
    };
    let arguments: Vec<Given> = (0..routine.parameters.len()).map(given).collect();
    let says_anything = arguments.iter().any(|given| *given != Given::Unknown);
    if says_anything { Some(Instance { arguments, trigger: None }) } else { None }
}
