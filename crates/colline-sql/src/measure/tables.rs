//! Whether a table is a source, or is the rows of one query, or is neither.

use colline_graph::{Lineage, NodeKind, Text, last_part};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Build, Composer, Fault, Over, StatementFacts};

use crate::link::Planned;
use crate::plan::{Dataset, Definition, Expr, Operator, RelationId};
use crate::span::Span;
use crate::syntax::Hazard;

pub(super) enum Maker<'a> {
    Source,
    Query(Build<'a>),
    /// The query, if there is one, still gives a formula to show.
    Unsafe(Fault, Option<Build<'a>>),
}

/// The tables that SQL which was not wholly understood may write.
pub(super) struct Unanalysed<'a> {
    ids: FxHashSet<&'a str>,
    /// Of a statement that could not be read, only a name is known: the last part, in lower case.
    names: FxHashSet<String>,
}

impl<'a> Unanalysed<'a> {
    pub(super) fn new(lineage: &'a Lineage) -> Self {
        let jobs: FxHashMap<&Text, &[Text]> = lineage.jobs().iter().map(|job| (&job.name, &job.outputs[..])).collect();
        let (mut ids, mut names) = (FxHashSet::default(), FxHashSet::default());
        for diagnostic in lineage.diagnostics() {
            if !diagnostic.category.leaves_code_unread() {
                continue;
            }
            if let Some(outputs) = diagnostic.job.as_ref().and_then(|job| jobs.get(job)) {
                ids.extend(outputs.iter().map(Text::as_str));
                continue;
            }
            let is_query = diagnostic.subject.as_deref().is_some_and(|own| own == "SELECT" || own.contains("file"));
            let file = diagnostic.file.as_deref().filter(|_| is_query);
            let model = file.and_then(|file| file.rsplit('/').next()?.split('.').next());
            names
                .extend(diagnostic.reference.as_deref().map(last_part).into_iter().chain(model).map(str::to_lowercase));
        }
        Self { ids, names }
    }

    fn has(&self, table: &str) -> bool {
        self.ids.contains(table) || (!self.names.is_empty() && self.names.contains(&last_part(table).to_lowercase()))
    }
}

impl<'a> Composer<'a> {
    pub(super) fn maker(&self, table: &Text) -> Maker<'a> {
        let (node, writes) = (self.lineage.node(table), self.plans.writes(table));
        let first = writes.iter().find(|write| !write.is_load);
        let build = first.and_then(|first| {
            let plan = &self.plans.statements[first.statement].plan;
            let write = &plan.writes[first.write];
            let Dataset::Table(_, table) = &write.target else { return None };
            Some(Build { statement: first.statement, plan, write, table })
        });
        let fault = |rule, reason: &str| Maker::Unsafe(Fault::new(rule, table, reason), build);
        match (node.and_then(|node| node.materialized.as_deref()), first, build) {
            _ if self.unanalysed.has(table) => fault("M2", "has SQL that could not be wholly analysed"),
            (Some("snapshot"), ..) => fault("R8", "is a snapshot"),
            (Some("incremental"), ..) => fault("R8", "is built incrementally"),
            (_, Some(_), _) if writes.len() > 1 => fault("R8", "is written by several statements"),
            (_, Some(first), _) if !first.is_whole => fault("R8", "is added to or changed, not built whole"),
            (.., Some(build)) => match &self.facts(build.statement).hazard {
                Some((rule, reason, clause)) => {
                    let place = clause.map(|span| self.plans.place(build.statement, span.start));
                    Maker::Unsafe(Fault { place, ..Fault::new(rule, table, reason) }, Some(build))
                }
                None => Maker::Query(build),
            },
            _ if node.is_none_or(|node| node.temporary) => fault("M2", "is not a table that lasts"),
            _ if node.is_some_and(|node| node.is_inside_tool()) => fault("M2", "is not a table of a database"),
            _ if writes.is_empty()
                && !self.plans.shares_rows(table)
                && node.is_some_and(|node| node.kind != NodeKind::Source)
                && !self.is_loaded_by_events(table) =>
            {
                fault("M2", "is built by SQL that is not among the paths")
            }
            _ => Maker::Source,
        }
    }

    /// Whether a database holds it, so that a semantic layer could read it.
    pub(super) fn is_stored(&self, table: &Text) -> bool {
        self.lineage.node(table).is_some_and(|node| !node.temporary && node.platform.is_none())
    }

    /// Whether an aggregate's formula stops at it.
    pub(super) fn ends_formulas(&self, table: &Text) -> bool {
        match self.over {
            Over::Sources => matches!(self.maker(table), Maker::Source),
            Over::Models => self.is_stored(table),
        }
    }

    /// Only jobs that events report fill it, so to the SQL it is a source.
    fn is_loaded_by_events(&self, table: &Text) -> bool {
        let writers = || self.lineage.jobs().iter().filter(|job| job.outputs.contains(table));
        writers().any(|job| job.namespace.is_some())
            && writers().all(|job| job.namespace.is_some() || job.inputs.is_empty())
    }

    pub(super) fn facts(&self, statement: usize) -> &StatementFacts {
        self.statements[statement].get_or_init(|| {
            let planned = &self.plans.statements[statement];
            let mut parents = vec![None; planned.plan.relations.len()];
            for (index, relation) in planned.plan.relations.iter().enumerate() {
                for (place, input) in relation.inputs.iter().enumerate() {
                    parents[input.index()] =
                        (!matches!(relation.operator, Operator::Reuse)).then_some((index.into(), place));
                }
            }
            let hazard = hazard(planned).map(|(rule, what, clause)| (rule, what.into(), clause));
            StatementFacts { parents, hazard, of_layer: operators_of_layer(planned) }
        })
    }
}

/// The grouping and the joins of the outermost SELECT, if that stands for a semantic layer's fields. They are sorted.
fn operators_of_layer(Planned { plan, semantics, .. }: &Planned) -> Vec<RelationId> {
    let mut found = Vec::new();
    let (Some(write), true) = (plan.writes.first(), semantics.as_ref().is_some_and(|given| given.has_fields)) else {
        return found;
    };
    let mut at = write.rows;
    while let Some(input) = plan.relation(at).inputs.first() {
        at = *input;
        match plan.relation(at).operator {
            Operator::Aggregate(_) | Operator::Join(..) => found.push(at),
            Operator::Filter(_) => {}
            _ => break,
        }
    }
    found.reverse();
    found
}

fn hazard(Planned { plan, hazard, .. }: &Planned) -> Option<(&'static str, &'static str, Option<Span>)> {
    let of_operator = plan.relations.iter().find_map(|relation| match relation.operator {
        Operator::Expand(_) => Some(("R7", "has a table function or UNNEST", relation.span)),
        Operator::Pivot(..) => Some(("R8", "has a PIVOT", relation.span)),
        Operator::Routine(..) => Some(("R8", "calls a routine", relation.span)),
        Operator::Unpivot => Some(("R8", "has an UNPIVOT", relation.span)),
        Operator::Opaque => Some(("M2", "has SQL that could not be wholly analysed", relation.span)),
        _ => None,
    });
    let is_recursion = |id: &RelationId| matches!(plan.relation(*id).operator, Operator::Recursion);
    let recurses = || plan.relations.iter().any(|relation| relation.inputs.iter().any(is_recursion));
    let is_generator = |part: &Expr| matches!(part, Expr::Call(call) if call.function.gives_rows());
    let generates = || {
        let mut definitions = plan.columns.iter().map(|column| &column.definition);
        definitions.any(|own| matches!(own, Definition::Computed { expr, .. } if expr.any(&is_generator)))
    };
    let of_syntax = hazard.map(|hazard| match hazard {
        Hazard::Lateral => ("R7", "has a LATERAL join"),
        Hazard::Values => ("R7", "has VALUES"),
        Hazard::PartOfTable => ("R8", "reads a partition, a stream or another version of a table"),
        Hazard::UnusualJoin => ("R6", "has a join that matches rows by their order"),
        Hazard::MatchRecognize => ("R8", "has MATCH_RECOGNIZE"),
        Hazard::NoData => ("R1", "is created with no data"),
        Hazard::SkipsConflicts => ("R8", "skips or replaces the rows that conflict"),
    });
    if of_operator.is_some() {
        return of_operator;
    }
    let (rule, reason) = match of_syntax {
        _ if recurses() => ("R8", "has a recursive CTE"),
        Some(of_syntax) => of_syntax,
        None if generates() => ("R7", "selects a function that gives rows"),
        None => return None,
    };
    Some((rule, reason, None))
}
