//! The tests, contracts and settings that a table's columns no longer satisfy.

use rustc_hash::FxHashSet;

use super::{About, Change, Comparison, Judge, Side};
use crate::resolve::{Direction, Route, Via};
use crate::{Certainty, Lineage, Node, NodeKind, Requirement, RequirementKind, Subject, Test, Text, last_part, marker};

/// How many copies are followed to find a column's type.
const MAX_COPIES: usize = 64;

/// Something that fails when one side is built.
struct Fault<'g> {
    change: Change,
    node: &'g Node,
    column: Text,
    /// What asks for the column: a test's kind, or a setting.
    by: Text,
    detail: String,
    /// A test that is written as a query names it.
    is_in_query: bool,
    /// The file of the test that names it.
    test_file: Option<Text>,
}

/// A test, a contract or a setting that a table's columns do not satisfy.
pub struct Unmet {
    pub table: Text,
    pub column: Text,
    pub detail: String,
    /// The files that may ask for the column, the likeliest first.
    pub files: Vec<Text>,
}

/// All of those in one graph. A diff lists the ones that are new.
pub fn unmet_requirements(lineage: &Lineage, judge: &Judge) -> Vec<Unmet> {
    let unmet = |fault: Fault| {
        let config = fault.node.config.iter();
        let of_model = config.flat_map(|config| config.properties_file.iter().chain(&config.file)).cloned();
        let files = fault.test_file.into_iter().chain(of_model).collect();
        Unmet { table: fault.node.id.clone(), column: fault.column, detail: fault.detail, files }
    };
    Side::new(lineage).faults(judge).into_iter().map(unmet).collect()
}

impl Fault<'_> {
    /// What stays the same when its model moves to another schema.
    fn identity(&self) -> (Text, String, Text) {
        (self.node.dbt.as_ref().unwrap_or(&self.node.id).clone(), self.column.to_lowercase(), self.by.clone())
    }
}

/// A test can be declared on an expression or on a struct's field, and those are no columns.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn contract(node: &Node) -> impl Iterator<Item = &Requirement> {
    node.requirements().iter().filter(|requirement| requirement.kind == RequirementKind::Contract)
}

fn contracted_type<'n>(node: &'n Node, column: &str) -> Option<&'n Text> {
    contract(node).find(|listed| listed.column.eq_ignore_ascii_case(column))?.data_type.as_ref()
}

impl<'g> Side<'g> {
    /// Whether a table is sure not to have a column.
    fn lacks(&self, node: &Node, column: &str) -> bool {
        let is_closed = self.declares(node) && !node.columns.is_empty() && node.column(marker::STAR).is_none();
        is_closed && is_plain_name(column) && node.column_in_any_case(column).is_none()
    }

    fn faults(&self, judge: &Judge) -> Vec<Fault<'g>> {
        let mut faults = Vec::new();
        self.lineage.tests.iter().for_each(|test| self.add_test_faults(test, &mut faults));
        for node in self.lineage.nodes.iter().filter(|node| !node.requirements().is_empty()) {
            for Requirement { column, kind, by, .. } in node.requirements() {
                // A snapshot's SQL names its keys, so a missing one is reported there.
                let is_in_sql = *kind == RequirementKind::Rows && node.materialized.as_deref() == Some("snapshot");
                if is_in_sql || !self.lacks(node, column) {
                    continue;
                }
                let (change, detail) = match kind {
                    RequirementKind::Contract => {
                        (Change::BrokenContract, format!("the contract lists {column}, which the SQL does not give"))
                    }
                    RequirementKind::UnitTest => {
                        (Change::DanglingReference, format!("{column} (the unit test {by} names it)"))
                    }
                    _ => (Change::DanglingReference, format!("{column} ({by} names it)")),
                };
                faults.push(Fault {
                    change,
                    node,
                    column: column.clone(),
                    by: by.clone(),
                    detail,
                    is_in_query: false,
                    test_file: None,
                });
            }
            if contract(node).next().is_some() {
                self.add_contract_faults(node, judge, &mut faults);
            }
        }
        faults
    }

    fn add_test_faults(&self, test: &Test, faults: &mut Vec<Fault<'g>>) {
        let mut add = |node: &'g Node, column: &Text| {
            let place = test.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
            faults.push(Fault {
                change: Change::DanglingReference,
                node,
                column: column.clone(),
                by: test.kind.as_ref().unwrap_or(&test.name).clone(),
                detail: format!("{column} (the test {}{place} names it)", test.name),
                is_in_query: test.kind.is_none(),
                test_file: test.file.clone(),
            });
        };
        let declared = test.columns.iter().map(|column| (&test.table, column));
        for (table, column) in declared.chain(test.references.iter().zip(&test.referenced_column)) {
            if let Some(node) = self.lineage.node(table).filter(|node| self.lacks(node, column)) {
                add(node, column);
            }
        }
        if let Some(node) = self.lineage.node(&test.table) {
            test.unresolved.iter().for_each(|name| add(node, &last_part(name).into()));
        }
    }

    fn add_contract_faults(&self, node: &'g Node, judge: &Judge, faults: &mut Vec<Fault<'g>>) {
        let listed: FxHashSet<String> = contract(node).map(|listed| listed.column.to_lowercase()).collect();
        for column in node.columns.iter().filter(|column| marker::is_real_column(&column.name)) {
            let name = &column.name;
            let mut add = |by: &str, detail| {
                faults.push(Fault {
                    change: Change::BrokenContract,
                    node,
                    column: name.clone(),
                    by: by.into(),
                    detail,
                    is_in_query: false,
                    test_file: None,
                });
            };
            if !listed.contains(&name.to_lowercase()) {
                // A placeholder stands for names that a template could not tell.
                if is_plain_name(name) && !self.only_assumes(node, column) {
                    add("contract", format!("the SQL gives {name}, which the contract does not list"));
                }
            } else if let Some(declared) = contracted_type(node, name)
                && let Some(given) = self.sure_type(node, name)
                && (judge.are_different_types)(declared, given)
            {
                add("data_type", format!("the SQL gives {name} as {given}, and the contract says {declared}"));
            }
        }
    }

    /// The type that is inferred, or that of what a column copies. YAML that no contract enforces may be wrong, and does not count.
    fn sure_type(&self, mut node: &'g Node, mut column: &'g Text) -> Option<&'g Text> {
        if let Some(inferred) = node.config.as_ref().and_then(|config| config.data_types.get(column)) {
            return Some(inferred);
        }
        for _ in 0..MAX_COPIES {
            let formulas = self.index().writers(&node.id).iter().flat_map(|job| &job.formulas);
            let mut own =
                formulas.filter(|formula| formula.column == *column && formula.table.as_ref() == Some(&node.id));
            if let Some(data_type) = own.next().and_then(|formula| formula.data_type.as_ref()) {
                return Some(data_type);
            }
            let [edge] = self.index().edges_into(&node.id, column) else { return None };
            if !edge.is_identity() || edge.certainty != Certainty::Exact {
                return None;
            }
            node = self.lineage.node(&edge.source)?;
            column = &edge.source_column;
            let of_seed = node.config.as_ref().and_then(|config| config.data_types.get(column));
            let declared = node.column(column)?.data_type.as_ref().filter(|_| node.dbt.is_none());
            if let Some(data_type) = contracted_type(node, column).or(of_seed).or(declared) {
                return Some(data_type);
            }
        }
        None
    }
}

impl<'g> Comparison<'g> {
    /// A fault that both sides have is no change.
    pub(super) fn compare_requirements(&mut self) {
        let mut faults = self.new.faults(self.judge);
        faults.extend(self.retyped_contracts());
        if faults.is_empty() {
            return;
        }
        let mut known: FxHashSet<_> = self.old.faults(self.judge).iter().map(Fault::identity).collect();
        let is_unrecorded = !self.old.has_configs();
        // A query that reads several tables is reported once, at the one that has lost the column.
        let had_column = |fault: &Fault| {
            self.old.lineage.node(&fault.node.id).is_some_and(|old| old.column_in_any_case(&fault.column).is_some())
        };
        faults.sort_by_key(|fault| !had_column(fault) || fault.node.column_in_any_case(&fault.column).is_some());
        let mut reported = FxHashSet::default();
        for fault in faults {
            let table = &fault.node.id;
            let has_column = |node: &Node| node.column_in_any_case(&fault.column).is_some();
            // A baseline that holds no contracts or settings can only show that a column has come or gone.
            let is_as_recorded =
                self.old.lineage.node(table).is_some_and(|old| has_column(old) == has_column(fault.node));
            if (is_unrecorded && is_as_recorded) || !known.insert(fault.identity()) {
                continue;
            }
            if fault.is_in_query && !reported.insert(fault.detail.clone()) {
                continue;
            }
            let about = match fault.change {
                Change::BrokenContract => About::of_column(table, &fault.column),
                _ => About::of_table(table),
            };
            self.add(fault.change, true, about).detail = Some(fault.detail);
        }
    }

    /// The columns whose contract now gives another type, though nothing that makes them has changed.
    fn retyped_contracts(&self) -> Vec<Fault<'g>> {
        let changed = self.tables_with(|it| it.change != Change::ChangedType && it.change != Change::ChangedConfig);
        let mut faults = Vec::new();
        for node in &self.new.lineage.nodes {
            for listed in contract(node) {
                let Some(before) = self.old.lineage.node(&node.id).and_then(|old| contracted_type(old, &listed.column))
                else {
                    continue;
                };
                if let Some(after) = listed.data_type.as_ref().filter(|after| *after != before)
                    && (self.judge.are_different_types)(before, after)
                    && let Some(column) = node.column_in_any_case(&listed.column)
                    && self.new.sure_type(node, &column.name).is_none()
                    && self.is_made_as_before(&Subject::column(&node.id, &column.name), &changed)
                {
                    let detail =
                        format!("the SQL still gives {} as {before}, and the contract says {after}", column.name);
                    faults.push(Fault {
                        change: Change::BrokenContract,
                        node,
                        column: column.name.clone(),
                        by: "data_type".into(),
                        detail,
                        is_in_query: false,
                        test_file: None,
                    });
                }
            }
        }
        faults
    }

    /// A table that is made elsewhere may have changed its types unseen.
    fn is_made_as_before(&self, column: &Subject, changed: &FxHashSet<Text>) -> bool {
        let resolver = &self.new.resolver;
        let route = Route::new(Direction::Upstream, Via::Values);
        let is_as_before = |node: &Node| {
            let is_made_here = node.kind != NodeKind::Source || node.materialized.is_some();
            let has_same_types = |old: &Node| {
                old.config.as_ref().map(|config| &config.data_types)
                    == node.config.as_ref().map(|config| &config.data_types)
            };
            is_made_here && !changed.contains(&node.id) && self.old.lineage.node(&node.id).is_some_and(has_same_types)
        };
        let reached = resolver.walk(resolver.starts(column, route.direction, route.via), route);
        reached.keys().all(|point| resolver.node(point.dataset).is_some_and(is_as_before))
    }
}
