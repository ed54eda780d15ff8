//! Drafts of terms for the aggregates that the SQL already computes.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{ColumnRef, Node, NodeKind, last_part};

use super::Context;
use crate::naming::{DistinctNames, snake};
use crate::term::Placed;
use crate::{Measure, Term, TermKind};

/// `Total amount` for `total_amount`.
fn phrase(name: &str) -> String {
    let words = snake(name).replace('_', " ");
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn is_built(node: &&Node) -> bool {
    node.kind != NodeKind::Source && !node.temporary && node.platform.is_none()
}

/// One for each formula over models that no measure has yet.
pub(super) fn terms(context: &Context, measures: &[Measure]) -> Vec<Term> {
    let text_of = |expression: &colline_sql::Expression| expression.text(&|table| context.names.of(table));
    let mut known: BTreeSet<String> = measures.iter().filter_map(|measure| measure.formula.clone()).collect();
    let held = measures.iter().flat_map(|measure| &measure.columns);
    known.extend(held.filter_map(|column| Some(text_of(&context.over_models.compose(column).expression?))));
    let (mut of_columns, mut of_formulas): (BTreeMap<_, Term>, BTreeMap<_, Term>) = Default::default();
    for node in context.tables.all().filter(is_built) {
        for own in &node.columns {
            let column = ColumnRef::new(&node.id, &own.name);
            let composed = context.over_models.compose(&column);
            let Some(expression) = composed.expression.filter(|_| composed.is_aggregate) else { continue };
            let formula = text_of(&expression);
            let is_findable = |column: &ColumnRef| {
                context.finder.find(&context.name(column)).is_ok_and(|found| found.table == column.table)
            };
            if known.contains(&formula) || !is_findable(&column) {
                continue;
            }
            let draft = Term { kind: Some(TermKind::Measure), ..Term::default() };
            let key = (formula.to_lowercase(), composed.tables);
            if composed.fault.is_none() {
                let definition = own.label.as_deref().map(Into::into).unwrap_or(format!("The value of {formula}."));
                let term = Term {
                    name: phrase(&own.name),
                    definition: Some(definition),
                    columns: vec![context.name(&column).into()],
                    ..draft
                };
                of_columns.entry(key).or_insert(term);
                continue;
            }
            // The column is of some of the rows, or of some twice. The same aggregate of all the rows is still a measure.
            let (word, summed) = match expression.plain_aggregate() {
                Some((name, false, summed)) if name.eq_ignore_ascii_case("sum") => ("Total", summed),
                Some((name, false, summed)) if name.eq_ignore_ascii_case("avg") => ("Average", summed),
                Some((name, true, summed)) if name.eq_ignore_ascii_case("count") => ("Distinct", summed),
                _ => continue,
            };
            if is_findable(summed) && context.tables.get(&summed.table).is_some_and(|table| !table.temporary) {
                let name = phrase(&format!("{word} {} {}", last_part(&summed.table), summed.column));
                let definition =
                    format!("The value of {formula} over all the rows. {} has it for some.", context.name(&column));
                let term =
                    Term { name, definition: Some(definition), formula: Some(Placed::from(formula.clone())), ..draft };
                of_formulas.entry((formula.to_lowercase(), vec![summed.table.clone()])).or_insert(term);
            }
        }
    }
    of_formulas.retain(|key, _| !of_columns.contains_key(key));
    let mut taken = DistinctNames::default();
    for measure in measures {
        taken.reserve(&measure.name);
    }
    let mut terms: Vec<Term> = of_columns.into_values().chain(of_formulas.into_values()).collect();
    for term in &mut terms {
        term.name = phrase(&taken.claim(&snake(&term.name)));
    }
    terms.retain(|term| !term.name.is_empty());
    terms.sort_by(|a, b| a.name.cmp(&b.name));
    terms
}
