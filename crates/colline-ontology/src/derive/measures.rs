//! Measures: a term, and the formula of a column that holds its value.

use std::collections::BTreeSet;

use colline_graph::resolve::{Direction, Route, Via};
use colline_graph::{ColumnRef, Subject, Verification};
use colline_sql::{Composed, Expression, Over};

use super::entities::{holders, position};
use super::rules::several_formulas;
use super::{Bound, Context};
use crate::naming::{DistinctNames, entity_of_grain, singular, snake};
use crate::term::Origin;
use crate::{Confidence, Entity, Evidence, Measure, Place, Term, Unsafe};

impl Measure {
    pub(super) fn new(term: Term) -> Self {
        let evidence = match term.origin {
            Origin::Pack => Evidence::inferred("pack", format!("the pack's term {}", term.name), term.place.clone()),
            Origin::Ossie => Evidence::declared("ossie", format!("the Ossie metric {}", term.name), term.place.clone()),
            Origin::Definitions | Origin::Vocabulary | Origin::SemanticLayer => {
                Evidence::declared("term", format!("the term {}", term.name), term.place.clone())
            }
        };
        Self {
            name: Some(snake(&term.name)).filter(|name| !name.is_empty()).unwrap_or("measure".into()),
            entity: None,
            columns: Vec::new(),
            composed_from: None,
            formula: None,
            aggregate: false,
            sources: Vec::new(),
            fault: None,
            confidence: evidence.confidence,
            evidence: vec![evidence],
            term,
            expression: None,
            joins: Vec::new(),
        }
    }

    pub(super) fn with_fault(mut self, reason: impl Into<String>) -> Self {
        self.fault = Some(Unsafe { rule: "M2", reason: reason.into(), place: self.term.place.clone() });
        self
    }
}

/// How many edges lead to the columns, if running the SQL has confirmed them all.
fn confirmed_edges(context: &Context, columns: &[ColumnRef]) -> Option<usize> {
    if !context.has_verified_edges {
        return None;
    }
    let resolver = &context.resolver;
    let subjects = columns.iter().map(|column| Subject::column(&column.table, &column.column));
    let starts = subjects.flat_map(|subject| resolver.starts(&subject, Direction::Upstream, Via::Values)).collect();
    let mut edges = BTreeSet::new();
    for point in resolver.walk(starts, Route::new(Direction::Upstream, Via::Values)).keys() {
        for write in resolver.hops(point, Direction::Upstream).iter().filter_map(|hop| hop.flow?.value_write()) {
            if write.verification != Some(Verification::Confirmed) {
                return None;
            }
            edges.insert(write.endpoints());
        }
    }
    let count = edges.len();
    Some(count).filter(|count| *count > 0)
}

pub(super) fn of_term(context: &Context, bound @ Bound { term, columns, .. }: &Bound) -> Measure {
    let mut measure = Measure { columns: columns.clone(), ..Measure::new(term.clone()) };
    if let Some(formula) = &term.formula {
        return of_formula(context, measure, &formula.text);
    }
    if let Some(count) = confirmed_edges(context, columns)
        && measure.confidence == Confidence::Declared
        && several_formulas(context, bound).is_none()
    {
        measure.confidence = Confidence::Verified;
        let detail = format!("running the SQL confirmed all {count} of its edges");
        measure.evidence.push(Evidence {
            kind: "check",
            detail,
            confidence: Confidence::Verified,
            place: Place::default(),
        });
    }
    let composer = if context.over == Over::Models { &context.over_models } else { &context.composer };
    let mut all: Vec<(&ColumnRef, Composed)> =
        columns.iter().map(|column| (column, composer.compose(column))).collect();
    let Some(wants_aggregate) = all.first().map(|(_, first)| first.is_aggregate) else {
        return measure.with_fault("it is bound to no column that exists");
    };
    // If none is safe, the first says why.
    all.sort_by_key(|(_, own)| if own.fault.is_some() { 2 } else { u8::from(own.is_aggregate != wants_aggregate) });
    let (column, composed) = all.swap_remove(0);
    // A column whose SQL is not known is no formula for itself.
    let shown = composed.expression.as_ref().filter(|own| own.is_computed() || composed.fault.is_none());
    let formula = shown.map(|expression| expression.text(&|table| context.names.of(table)));
    let fault = composed.fault.map(|fault| Unsafe {
        rule: fault.rule,
        reason: format!("{} {}", context.names.of(&fault.table), fault.reason),
        place: match fault.place {
            Some((file, line)) => Place { file: file.as_deref().map(Into::into), line: Some(line) },
            None => context.place_of(&fault.table),
        },
    });
    let measure = Measure {
        composed_from: Some(column.clone()),
        formula,
        aggregate: composed.is_aggregate,
        sources: composed.tables,
        fault,
        expression: composed.expression,
        joins: composed.joins,
        ..measure
    };
    if measure.fault.is_none() && measure.expression.is_none() {
        measure.with_fault("its formula is too long to use")
    } else if measure.formula.as_deref().is_some_and(super::layers::is_in_own_way) {
        measure.with_fault("its tool computes it in a way that is not SQL")
    } else {
        measure
    }
}

/// A measure that its term gives a formula, which is of all the rows of its tables.
fn of_formula(context: &Context, measure: Measure, formula: &str) -> Measure {
    let dialect = context.lineage.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
    let resolve = |parts: &[&str]| {
        let column = super::terms::column(context, &parts.join("."), true)?;
        let data_type = context.tables.column(&column.table, &column.column).and_then(|own| own.data_type.clone());
        Ok(Expression::column(column, data_type.as_deref()))
    };
    let measure = Measure { formula: Some(formula.into()), ..measure };
    match Expression::parse(formula, dialect.unwrap_or_default(), &resolve) {
        Ok(expression) => {
            let tables: BTreeSet<_> = expression.columns().into_iter().map(|column| column.table).collect();
            let sources = tables.into_iter().collect();
            Measure { aggregate: expression.has_aggregate(), sources, expression: Some(expression), ..measure }
        }
        Err(cause) => measure.with_fault(format!("its formula cannot be read: {cause}")),
    }
}

/// Makes the names distinct, and links each measure to the entity of its grain, else to that of its table.
pub(super) fn name_and_link(measures: &mut [Measure], entities: &[Entity]) {
    // An Ossie metric keeps its name.
    measures.sort_by_key(|measure| measure.term.origin != Origin::Ossie);
    let names = DistinctNames::default().claim_all(measures.iter().map(|measure| measure.name.as_str()));
    let holders = holders(entities);
    for (measure, name) in measures.iter_mut().zip(names) {
        let of_grain = |grain: String| {
            let has_key =
                |entity: &Entity| entity.keys.iter().any(|key| key.column.column.strip_suffix("_id") == Some(&grain));
            position(entities, &grain)
                .or_else(|| entities.iter().position(|entity| singular(&entity.name) == grain || has_key(entity)))
        };
        let found = match (measure.term.grain.as_deref().and_then(entity_of_grain), &measure.sources[..]) {
            (Some(grain), _) => of_grain(grain),
            (None, [only]) if measure.columns.is_empty() || measure.term.origin == Origin::SemanticLayer => {
                holders.get(only).copied()
            }
            (None, _) => measure.columns.iter().find_map(|column| holders.get(&column.table).copied()),
        };
        (measure.name, measure.entity) = (name, found.map(|at| entities[at].name.clone()));
    }
    measures.sort_by(|a, b| a.name.cmp(&b.name));
}
