//! Lineage as an analysis of one plan: which stored columns reach each write, and how.

mod arrangement;
mod digest;
mod fields;
mod formula;
mod guards;
mod operation;
mod places;
mod print;
mod reach;
mod roles;
mod trace;

use std::sync::Arc;

use colline_graph::{
    Certainty, Clause, Derivation, Edge, FieldLink, FieldPath, Formula, MAX_CONDITIONS, Operation, OperationKind,
    Roles, RowEdge, RowKind, Text, Transformation, marker,
};
use indexmap::{IndexMap, IndexSet};
pub(crate) use operation::of_set;
pub(crate) use places::{Places, ReadLineage};
pub(crate) use print::{digest, identifier, print};
pub(crate) use reach::relations as reached_relations;
use rustc_hash::{FxBuildHasher, FxHashSet};

use self::fields::FieldTraces;
use self::reach::Influence;
pub(crate) use self::trace::Kind;
use self::trace::{Origin, Traces};
use crate::plan::{ColumnId, Dataset, Definition, Mode, Operator, Plan, RelationId, Write};
use crate::problem::Offset;
use crate::span::Span;
use crate::summary::Way;

/// What one statement reads and writes.
#[derive(Clone, Default)]
pub(crate) struct StatementLineage {
    pub inputs: Vec<Dataset>,
    /// Each dataset that it scans, the target of an UPDATE included.
    pub reads: Vec<ReadLineage>,
    pub writes: Vec<WriteLineage>,
    /// Stored columns that it names and that are on none of its edges.
    pub mentions: Vec<(Dataset, Text)>,
    pub formulas: Vec<Formula>,
    /// Each with its place in the script.
    pub clauses: Vec<(Clause, Option<Offset>)>,
    pub digests: Option<colline_graph::Digests>,
    /// How it changes a table that is already there.
    pub action: Option<Text>,
    /// A value can become several rows.
    pub expands: bool,
}

/// The edges have no node ids yet, since only the linker knows those of files and variables.
#[derive(Clone)]
pub(crate) struct WriteLineage {
    pub target: Dataset,
    pub mode: Mode,
    pub columns: Vec<Text>,
    /// The type of each of those, if they are the statement's own rows.
    pub result_types: Vec<Option<Text>>,
    pub places: Places,
    /// Whether a formula says what it writes, as one does of a constant, which has no edge.
    pub has_formulas: bool,
    pub edges: Vec<(Reading, ValueEdge)>,
    pub row_edges: Vec<(Reading, RowEdge)>,
}

/// What a statement knows of an edge. A large project holds them all at once, and this is under half the size of an `Edge`.
#[derive(Clone)]
pub(crate) struct ValueEdge {
    pub source_column: Text,
    pub target_column: Text,
    /// `None` is the condition of a DELETE.
    kind: Option<Kind>,
    expression: Option<Text>,
    certainty: Certainty,
    roles: Roles,
    derivations: Box<[Derivation]>,
    derivations_omitted: u64,
    except: Box<[Text]>,
    by_star: bool,
    fields: Box<[FieldLink]>,
}

impl ValueEdge {
    pub(crate) fn way(&self) -> Way {
        Way { kind: self.kind.unwrap_or_default(), roles: self.roles, certainty: self.certainty }
    }

    pub(crate) fn between(self, source: Text, target: Text) -> Edge {
        let mut edge = Edge::new(source, self.source_column, target, self.target_column);
        edge.transformation = Some(self.kind.map_or(Transformation::Filter, Kind::transformation));
        (edge.expression, edge.certainty, edge.by_star) = (self.expression, self.certainty, self.by_star);
        (edge.derivations, edge.derivations_omitted) = (self.derivations.into(), self.derivations_omitted);
        edge.roles = self.roles;
        edge.except = self.except.into();
        edge.fields = self.fields.into();
        edge
    }
}

/// A dataset, as it is before the statement or after the statement's own write.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Reading {
    pub dataset: Dataset,
    pub after_write: bool,
}

/// With `spells_all`, a plain copy has a formula too, as it needs to where the statement shares its job with another.
pub(crate) fn derive(plan: &Plan, spells_all: bool) -> StatementLineage {
    let reached: Vec<Vec<RelationId>> = plan.writes.iter().map(|write| reach::relations(plan, write)).collect();
    let influences: Vec<Vec<Influence>> = reached.iter().map(|relations| reach::influences(plan, relations)).collect();
    let namings = plan.first_namings();
    let traces = Traces::new(plan, &influences);
    let mut fields = FieldTraces::new(plan, &traces);
    let mut writes: Vec<WriteLineage> = plan
        .writes
        .iter()
        .zip(&influences)
        .map(|(write, influences)| write_lineage(plan, &traces, fields.as_mut(), write, influences, &namings))
        .collect();

    let mut inputs: IndexSet<&Dataset, FxBuildHasher> = IndexSet::default();
    for relation in &plan.relations {
        inputs.extend(if let Operator::Scan(scan) = &relation.operator {
            Some(&scan.dataset).filter(|_| !scan.is_target)
        } else {
            None
        });
    }
    let feeding = writes
        .iter()
        .filter(|write| !matches!(write.mode, Mode::Delete | Mode::Standing))
        .flat_map(|write| &write.edges);
    inputs.extend(feeding.map(|(reading, _)| &reading.dataset));
    let inputs = inputs.into_iter().cloned().collect();
    let mut relations = reached.concat();
    relations.sort_unstable();
    relations.dedup();
    let (formulas, clauses) = formula::formulas_and_clauses(plan, &relations, spells_all);
    let outputs = places::Outputs::new(plan);
    for (write, planned) in writes.iter_mut().zip(&plan.writes) {
        write.places = outputs.places(plan, planned);
        let table = formula::node(&write.target);
        write.has_formulas = table.is_some() && formulas.iter().any(|formula| formula.table == table);
    }
    StatementLineage {
        digests: arrangement::digests(plan),
        action: arrangement::action(plan),
        expands: arrangement::expands(plan),
        formulas,
        clauses,
        inputs,
        reads: places::reads(plan, &namings),
        mentions: mentions(plan, &traces, &writes, &namings),
        writes,
    }
}

fn write_lineage(
    plan: &Plan,
    traces: &Traces,
    mut fields: Option<&mut FieldTraces>,
    write: &Write,
    influences: &[Influence],
    namings: &[Option<Span>],
) -> WriteLineage {
    let mut edges = Vec::with_capacity(write.columns.iter().map(|(_, column)| traces.of(*column).origins.len()).sum());
    for (name, column) in &write.columns {
        let trace = traces.of(*column);
        let expression = trace.expression.as_ref().map(|expression| print::shared(expression, trace.origins.len()));
        let by_star = write.mode == Mode::Replace
            && *name != marker::STAR
            && plan
                .stored(*column)
                .is_some_and(|(_, own)| own == name && namings[plan.original(*column).index()].is_none());
        let mut links = match &mut fields {
            Some(fields) if *name != marker::STAR => fields.written(*column),
            _ => Default::default(),
        };
        for origin in &trace.origins {
            let (reading, source_column) = traces.source(origin);
            let mut links = links.remove(&origin.source).unwrap_or_default();
            // That a scalar keeps its shape, or that anything loses it to a computation, goes without saying.
            let is_nested = plan.types.of(*column).is_nested();
            if matches!(&links[..], [only] if !only.is_partial() && (!is_nested || (!only.keeps_shape && !traces.may_be_copy(origin))))
            {
                links.clear();
            }
            let edge = ValueEdge {
                source_column: source_column.clone(),
                target_column: name.clone(),
                kind: Some(trace.kind),
                expression: Some(expression.as_ref().unwrap_or(source_column).clone()),
                certainty: origin.certainty,
                roles: origin.roles,
                derivations: traces.derivations(origin).into(),
                derivations_omitted: origin.omitted,
                except: if *name == marker::STAR { origin.except[..].into() } else { Box::default() },
                by_star,
                fields: links.into(),
            };
            edges.push((reading.clone(), edge));
        }
    }
    let row_edges = row_edges(plan, traces, fields, influences);
    if write.mode == Mode::Delete {
        edges.extend(row_edges.iter().map(|(reading, edge)| (reading.clone(), deletion(edge))));
    }
    WriteLineage {
        target: write.target.clone(),
        mode: write.mode,
        columns: write.columns.iter().map(|(name, _)| name.clone()).collect(),
        result_types: result_types(plan, write),
        places: Places::default(),
        has_formulas: false,
        edges,
        row_edges,
    }
}

fn result_types(plan: &Plan, write: &Write) -> Vec<Option<Text>> {
    if !write.target.is_result() {
        return Vec::new();
    }
    // The graph passes a type along copies as it is written.
    let inferred = |column: &ColumnId| {
        if plan.stored(*column).is_some() { None } else { plan.type_of_result(*column).spelling(plan.types.rules) }
    };
    write.columns.iter().map(|(_, column)| inferred(column)).collect()
}

fn row_edges(
    plan: &Plan,
    traces: &Traces,
    fields: Option<&mut FieldTraces>,
    influences: &[Influence],
) -> Vec<(Reading, RowEdge)> {
    let mut edges: IndexMap<u32, (Reading, RowEdge), FxBuildHasher> = IndexMap::default();
    for Influence { kind, expr, condition } in influences {
        let mut origins: Vec<&Origin> = Vec::new();
        expr.for_each_column(&mut |column| origins.extend(&traces.of(column).origins));
        let has_condition = matches!(kind, RowKind::Filter | RowKind::Join) && !origins.is_empty();
        let own_text = || print::shared(&print(plan, expr).into(), origins.len());
        let condition = has_condition.then(|| condition.cloned().unwrap_or_else(own_text));
        for origin in origins {
            let (reading, column) = traces.source(origin);
            let (_, edge) = edges.entry(origin.source).or_insert_with(|| {
                let mut edge = RowEdge::new("", column, "", *kind);
                edge.certainty = Certainty::Ambiguous;
                (reading.clone(), edge)
            });
            edge.certainty = edge.certainty.min(origin.certainty);
            edge.kinds.extend(Some(*kind).filter(|kind| !edge.kinds.contains(kind)));
            edge.conditions.extend(
                condition
                    .clone()
                    .filter(|text| edge.conditions.len() < MAX_CONDITIONS && !edge.conditions.contains(text)),
            );
        }
    }
    if let Some(fields) = fields {
        for (source, field) in influences.iter().flat_map(|influence| fields.read_by(&influence.expr)) {
            edges.entry(source).and_modify(|(_, edge)| edge.fields.push(field));
        }
        for (_, edge) in edges.values_mut().filter(|(_, edge)| edge.fields.iter().any(FieldPath::is_whole)) {
            edge.fields.clear();
        }
    }
    edges.into_values().collect()
}

/// A column that chooses the rows of a DELETE feeds `__deletion__`.
fn deletion(chooser: &RowEdge) -> ValueEdge {
    let conditions = chooser.conditions.iter().map(Some).chain(chooser.conditions.is_empty().then_some(None));
    let derivations = conditions.map(|condition| {
        let mut operation = Operation::new(OperationKind::Delete);
        operation.condition = condition.cloned();
        Derivation::new([Arc::new(operation)])
    });
    ValueEdge {
        source_column: chooser.source_column.clone(),
        target_column: marker::DELETION.into(),
        kind: None,
        expression: None,
        certainty: chooser.certainty,
        roles: colline_graph::Role::Condition.into(),
        derivations: derivations.collect(),
        derivations_omitted: 0,
        except: Box::default(),
        by_star: false,
        fields: Box::default(),
    }
}

fn mentions(plan: &Plan, traces: &Traces, writes: &[WriteLineage], namings: &[Option<Span>]) -> Vec<(Dataset, Text)> {
    // A variable's edges leave the graph, and an argument need not reach its call's value.
    let is_procedural = |relation: &crate::plan::Relation| match &relation.operator {
        Operator::Scan(scan) => matches!(scan.dataset, Dataset::Variable(_)),
        operator => matches!(operator, Operator::Routine(..)),
    };
    let is_shown = |write: &&WriteLineage| !matches!(write.target, Dataset::Variable(_));
    let may_lose_edges = !writes.iter().all(|write| is_shown(&write)) || plan.relations.iter().any(is_procedural);
    // A star can give a column to a DISTINCT, so that row edge does not show that the statement names it.
    let has_compared = !plan.deciding_columns.is_empty();
    let mut named = Vec::new();
    for (index, column) in plan.columns.iter().enumerate() {
        if let Definition::Stored { scan, name, .. } = &column.definition
            && namings[index].is_some()
            && (may_lose_edges || has_compared || !traces.is_traced(index))
        {
            named.extend(plan.scan(*scan).map(|scan| (&scan.dataset, name)));
        }
    }
    // Another scan of the same table can have put the column on an edge.
    let mut on_edges: FxHashSet<(&Dataset, &Text)> = FxHashSet::default();
    for write in writes.iter().filter(|write| !named.is_empty() && is_shown(write)) {
        for (reading, edge) in write.edges.iter().filter(|(_, edge)| !edge.by_star) {
            if !matches!(reading.dataset, Dataset::Variable(_)) {
                on_edges.extend([(&reading.dataset, &edge.source_column), (&write.target, &edge.target_column)]);
            }
        }
        on_edges.extend(
            write
                .row_edges
                .iter()
                .filter(|(_, edge)| edge.names_its_column())
                .map(|(reading, edge)| (&reading.dataset, &edge.source_column)),
        );
    }
    named.retain(|(dataset, name)| {
        matches!(dataset, Dataset::Table(..) | Dataset::Variable(_))
            && marker::is_real_column(name)
            && on_edges.insert((dataset, name))
    });
    named.into_iter().map(|(dataset, name)| (dataset.clone(), name.clone())).collect()
}
