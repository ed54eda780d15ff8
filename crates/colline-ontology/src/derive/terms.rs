//! Ties terms to their columns, tells each one's kind, and checks what no single term shows.

use colline_graph::{ColumnRef, NameError, Transformation};
use colline_sql::{Dialect, Expression};
use rustc_hash::FxHashMap;

use super::keys::Keys;
use super::{Bound, Context};
use crate::term::Placed;
use crate::{Finding, Status, Term, TermKind};

/// A miss with a suggestion reads every name of the graph.
const MAX_SUGGESTED: usize = 10;

/// Also gives a finding for each column that does not exist.
pub(super) fn bind(
    context: &Context,
    mut terms: Vec<Term>,
    vocabulary: Vec<Term>,
    keys: &Keys,
    warnings: &mut Vec<Finding>,
) -> (Vec<Bound>, Vec<Finding>) {
    warnings.extend(shared_names(&terms));
    let own = terms.len();
    merge_vocabulary(&mut terms, vocabulary);
    let known: rustc_hash::FxHashSet<String> =
        terms.iter().flat_map(Term::names).map(|name| name.to_lowercase()).collect();
    for term in &terms[..own] {
        for (field, names) in [("broader", &term.broader), ("related", &term.related)] {
            let undefined = names.iter().filter(|name| !known.contains(&name.text.to_lowercase()));
            warnings.extend(
                undefined
                    .map(|name| term.place_of(name).says(format!("the {field} term {} is not defined", name.text))),
            );
        }
        if term.columns.is_empty() && term.formula.is_none() && matches!(term.status, Status::Agreed | Status::Approved)
        {
            warnings.push(term.place.says(format!(
                "{} is {}, but is bound to no column",
                term.name,
                term.status.as_str()
            )));
        }
        warnings.extend(term.filters.iter().filter_map(|filter| invalid_filter(context, term, filter)));
    }
    let mut unbound = Vec::new();
    let bind = |mut term: Term| {
        let mut columns = Vec::new();
        for written in &term.columns {
            match column(context, &written.text, unbound.len() < MAX_SUGGESTED) {
                Ok(column) => columns.extend(Some(column).filter(|column| !columns.contains(column))),
                Err(cause) => unbound.push(term.place_of(written).says(format!("{}: {cause}", term.name))),
            }
        }
        let names_keys = term.kind == Some(TermKind::Entity);
        term.kind = term.kind.or_else(|| Some(kind_of(context, &columns, keys)));
        Bound { term, columns, names_keys }
    };
    (terms.into_iter().map(bind).collect(), unbound)
}

pub(super) fn column(context: &Context, name: &str, suggests: bool) -> Result<ColumnRef, String> {
    let found = match context.finder.find(name) {
        Err(NameError::Unknown { .. }) if suggests || !name.contains('.') => context.lineage.find(name),
        found => found,
    };
    let subject = found.map_err(|error| error.to_string())?;
    let column = subject.column.ok_or_else(|| format!("{name} is a table, not a column"))?;
    Ok(ColumnRef::new(subject.table, column))
}

fn kind_of(context: &Context, columns: &[ColumnRef], keys: &Keys) -> TermKind {
    let is_computed = |column: &ColumnRef| {
        context
            .resolver
            .index
            .edges_into(&column.table, &column.column)
            .iter()
            .any(|edge| edge.transformation != Some(Transformation::Identity))
            || context.composer.compose(column).expression.is_none_or(|expression| expression.is_computed())
    };
    match () {
        () if !columns.is_empty() && columns.iter().all(|column| keys.contains_key(column)) => TermKind::Entity,
        () if columns.iter().any(is_computed) => TermKind::Measure,
        () => TermKind::Term,
    }
}

/// A project's term of the same name wins, and has its gaps filled.
fn merge_vocabulary(terms: &mut Vec<Term>, vocabulary: Vec<Term>) {
    let positions: FxHashMap<String, usize> =
        terms.iter().zip(0..).map(|(term, at)| (term.name.to_lowercase(), at)).collect();
    for term in vocabulary {
        let Some(own) = positions.get(&term.name.to_lowercase()).map(|at| &mut terms[*at]) else {
            terms.push(term);
            continue;
        };
        own.iri = own.iri.take().or(term.iri);
        own.kind = own.kind.or(term.kind.filter(|kind| *kind == TermKind::Entity));
        if own.synonyms.is_empty() {
            own.synonyms = term.synonyms;
        }
        for (own, given) in [(&mut own.broader, term.broader), (&mut own.related, term.related)] {
            if own.is_empty() {
                *own = given;
            }
        }
    }
}

fn shared_names(terms: &[Term]) -> Vec<Finding> {
    let (mut first_users, mut findings) = (FxHashMap::<String, &Term>::default(), Vec::new());
    for term in terms {
        for name in term.names() {
            let first = *first_users.entry(name.to_lowercase()).or_insert(term);
            if !std::ptr::eq(first, term) {
                findings.push(
                    term.place.says(format!("{name} is also a name or a synonym of {} ({})", first.name, first.place)),
                );
            }
        }
    }
    findings
}

fn invalid_filter(context: &Context, term: &Term, filter: &Placed) -> Option<Finding> {
    let dialect = context.lineage.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
    // A bare name could be of any table on the measure's way.
    let resolve = |parts: &[&str]| {
        let found = if parts.len() == 1 { Ok(ColumnRef::new("", parts[0])) } else { filtered_column(context, parts) };
        found.map(|column| Expression::column(column, None))
    };
    let cause = Expression::parse(&filter.text, dialect.unwrap_or(Dialect::Generic), &resolve).err()?;
    Some(term.place_of(filter).says(format!("the filter {} is not valid: {cause}", filter.text)))
}

/// Only a table whose columns are all known can be said to lack one.
fn filtered_column(context: &Context, parts: &[&str]) -> Result<ColumnRef, String> {
    let (table, name) = (parts[..parts.len() - 1].join("."), parts[parts.len() - 1]);
    let may_have = |id: &str| {
        let node = context.tables.get(id);
        node.is_some_and(|node| {
            node.kind == colline_graph::NodeKind::Source && node.columns.iter().all(|own| own.data_type.is_none())
        })
    };
    match (context.finder.find(&parts.join(".")), context.finder.find(&table)) {
        (Err(NameError::Unknown { .. }), Err(error @ NameError::Unknown { .. })) => Err(error.to_string()),
        (Err(error @ NameError::Unknown { .. }), Ok(found)) if found.column.is_none() && !may_have(&found.table) => {
            Err(error.to_string())
        }
        _ => Ok(ColumnRef::new(table, name)),
    }
}
