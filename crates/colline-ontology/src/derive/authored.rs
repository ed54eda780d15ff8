//! The relationships and metrics of Ossie models.

use colline_graph::{ColumnRef, Text};
use colline_sql::Expression;

use super::{Context, Link};
use crate::read::{OssieDataset, OssieModel};
use crate::{Evidence, Finding, Measure};

/// How deeply fields may be defined by one another.
const MAX_FIELD_DEPTH: usize = 4;

fn dataset<'m>(model: &'m OssieModel, name: &str) -> Result<&'m OssieDataset, String> {
    let found = model.datasets.iter().find(|dataset| dataset.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| format!("the model has no dataset {name}"))
}

fn column(context: &Context, dataset: &OssieDataset, name: &str) -> Result<ColumnRef, String> {
    let found = dataset.table.as_ref().zip(context.tables.of_dataset(dataset, name));
    found
        .map(|(table, column)| ColumnRef::new(table, &column.name))
        .ok_or_else(|| format!("{} has no column {name}", dataset.name))
}

pub(super) fn links(context: &Context, models: &[OssieModel], warnings: &mut Vec<Finding>) -> Vec<Link> {
    let mut links = Vec::new();
    for (model, relationship) in models.iter().flat_map(|model| model.relationships.iter().map(move |own| (model, own)))
    {
        let ends = relationship.ends.each_ref().map(|(name, columns)| {
            let dataset = dataset(model, name)?;
            columns.iter().map(|name| column(context, dataset, name)).collect::<Result<Vec<_>, _>>()
        });
        match ends {
            [Err(cause), _] | [_, Err(cause)] => {
                warnings.push(relationship.place.says(format!("a relationship does not resolve: {cause}")))
            }
            [Ok(from), Ok(to)] => {
                if let ([from], [to]) = (&from[..], &to[..]) {
                    let evidence =
                        Evidence::declared("ossie", "relationship of an Ossie model", relationship.place.clone());
                    links.push(Link { from: from.clone(), to: to.clone(), evidence });
                }
            }
        }
    }
    links
}

pub(super) fn measures(context: &Context, models: &[OssieModel], warnings: &mut Vec<Finding>) -> Vec<Measure> {
    let mut measures = Vec::new();
    for (model, metric) in models.iter().flat_map(|model| model.metrics.iter().map(move |own| (model, own))) {
        let measure = Measure { name: metric.term.name.clone(), ..Measure::new(metric.term.clone()) };
        let Some((sql, dialect)) = &metric.sql else {
            measures.push(measure.with_fault("it has no expression in SQL"));
            continue;
        };
        let home = metric.dataset.as_deref().or(Some(&*model.datasets[0].name).filter(|_| model.datasets.len() == 1));
        let measure = Measure { formula: Some(sql.clone()), ..measure };
        measures.push(match Expression::parse(sql, *dialect, &|parts| resolve(context, model, home, parts, 0)) {
            Ok(expression) => {
                let mut sources: Vec<Text> = expression.columns().into_iter().map(|column| column.table).collect();
                sources.extend(
                    home.filter(|_| sources.is_empty()).and_then(|name| dataset(model, name).ok()?.table.clone()),
                );
                sources.dedup();
                Measure { aggregate: expression.has_aggregate(), sources, expression: Some(expression), ..measure }
            }
            Err(cause) => {
                warnings
                    .push(metric.term.place.says(format!("the metric {} does not resolve: {cause}", metric.term.name)));
                measure
            }
        });
    }
    measures
}

/// A name in an expression. `home` is the dataset that a bare name is of.
fn resolve(
    context: &Context,
    model: &OssieModel,
    home: Option<&str>,
    parts: &[&str],
    depth: usize,
) -> Result<Expression, String> {
    let has_field =
        |dataset: &&OssieDataset| dataset.fields.iter().any(|field| field.name.eq_ignore_ascii_case(parts[0]));
    let (dataset, name) = match (parts, home) {
        ([.., owner, name], _) => (dataset(model, owner)?, *name),
        ([name], Some(home)) => (dataset(model, home)?, *name),
        _ => match model.datasets.iter().filter(has_field).collect::<Vec<_>>()[..] {
            [only] => (only, parts[0]),
            _ => return Err(format!("{} is not the field of one dataset", parts.join("."))),
        },
    };
    let field = dataset.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name));
    match field.filter(|field| field.column().is_none()).map(|field| &field.sql) {
        None => {
            let column = column(context, dataset, name)?;
            let data_type = context.tables.column(&column.table, &column.column).and_then(|own| own.data_type.clone());
            Ok(Expression::column(column, data_type.as_deref()))
        }
        Some(Some((sql, dialect))) if depth < MAX_FIELD_DEPTH => {
            Expression::parse(sql, *dialect, &|inner| match inner {
                // A field may have the name of the column that it is computed from.
                [.., own]
                    if own.eq_ignore_ascii_case(name)
                        || !dataset.fields.iter().any(|field| field.name.eq_ignore_ascii_case(own)) =>
                {
                    let table = dataset.table.as_ref().ok_or_else(|| format!("{} is not a table", dataset.name))?;
                    Ok(Expression::column(ColumnRef::new(table, *own), None))
                }
                _ => resolve(context, model, Some(&dataset.name), inner, depth + 1),
            })
        }
        Some(_) => Err(format!("the field {name} has no SQL that ends in columns")),
    }
}
