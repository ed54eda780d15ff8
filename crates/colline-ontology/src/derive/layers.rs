//! What BI tools and semantic layers state: keys, joins and metrics, in terms of the tables under them.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{
    Basis, ColumnRef, Guarantees, Key, KeyKind, Lineage, Node, Promise, Resolver, Text, Transformation, last_part,
};
use colline_sql::{Composer, Plans};

use super::keys::{Keys, Naming};
use super::tables::Tables;
use super::{Bound, Context, Link, measures};
use crate::naming::{identifier_stem, snake};
use crate::term::{Origin, Placed};
use crate::{Evidence, Finding, Measure, Place, Reference, Rule, SameFormula, Term, TermKind};

/// The calls that the readers write for what a tool computes in its own way.
const OWN_WAYS: [&str; 16] = [
    "AT_PERCENTILE(",
    "BY_ENTITY(",
    "DAX(",
    "DURATION(",
    "EXPLORED(",
    "LABEL_OF(",
    "MATCHES_FILTER(",
    "ONCE_PER_KEY(",
    "ONE_OF(",
    "OVER_RESULT(",
    "OVER_TIME(",
    "POWER_QUERY(",
    "TIER(",
    "TIMEFRAME(",
    "UNREAD(",
    "USER_FILTER(",
];

/// The keys and joins that layers state of stored tables.
#[derive(Default)]
pub(super) struct Stated {
    /// Each key that a layer gives an entity's name.
    entities: Vec<(ColumnRef, String)>,
    pub links: Vec<Link>,
    /// Those of several columns.
    pub references: Vec<Reference>,
}

/// One tool's metric.
pub(super) struct Metric {
    tool: Text,
    /// In snake case.
    name: String,
    column: ColumnRef,
    term: Term,
    /// Its formula over models, and over sources. There are none if the tool computes it in its own way.
    formulas: Option<[String; 2]>,
    is_safe: bool,
}

/// A metric that has formulas, with those.
type Comparable<'m> = (&'m Metric, &'m [String; 2]);

fn place_of(resolver: &Resolver, view: &Text) -> Place {
    let job = resolver.index.writers(view).iter().min_by_key(|job| (&job.file, job.line));
    job.map_or_else(Place::default, |job| Place { file: job.file.as_deref().map(Into::into), line: job.line })
}

/// The stored table and its columns, if these fields of a view are plain copies of columns of one.
fn under(lineage: &Lineage, resolver: &Resolver, view: &Text, fields: &[Text]) -> Option<(Text, Vec<Text>)> {
    let mut tables = BTreeSet::new();
    let mut columns = Vec::new();
    for field in fields {
        let [only] = resolver.index.edges_into(view, field) else { return None };
        if only.transformation != Some(Transformation::Identity) || lineage.node(&only.source)?.platform.is_some() {
            return None;
        }
        tables.insert(only.source.clone());
        columns.push(only.source_column.clone());
    }
    if tables.len() == 1 { Some((tables.pop_first()?, columns)) } else { None }
}

impl Stated {
    /// Adds the keys to the guarantees, and their evidence to `evidence`. A join promises nothing of the rows.
    pub(super) fn find(
        lineage: &Lineage,
        plans: &Plans,
        tables: &Tables,
        guarantees: &mut Guarantees,
        evidence: &mut Vec<Evidence>,
    ) -> Self {
        let mut stated = Self::default();
        if lineage.nodes().iter().all(|node| node.platform.is_none()) {
            return stated;
        }
        let resolver = Resolver::new(lineage);
        let mut keys: Vec<(Text, Text, Key)> =
            plans.stated_keys().into_iter().map(|it| (it.view, it.table, it.key)).collect();
        for view in lineage.nodes().iter().filter(|node| node.is_inside_tool()) {
            for key in &view.keys {
                let Some((table, columns)) = under(lineage, &resolver, &view.id, &key.columns) else { continue };
                let mut stored = Key::new(key.kind, columns);
                stored.name.clone_from(&key.name);
                if let Some(target) = &key.references {
                    let Some((other, columns)) = under(lineage, &resolver, target, &key.referenced_columns) else {
                        continue;
                    };
                    (stored.references, stored.referenced_columns) = (Some(other), columns);
                }
                keys.push((view.id.clone(), table, stored));
            }
        }
        for (view, table, key) in keys {
            let listed = |table: &Text, names: &[Text]| -> Vec<Text> {
                names
                    .iter()
                    .map(|name| tables.column(table, name).map_or(name, |column| &column.name).clone())
                    .collect()
            };
            let (columns, place) = (listed(&table, &key.columns), place_of(&resolver, &view));
            if let Some(to) = key.references {
                let shown = Evidence::declared("semantic_layer", format!("join in {view}"), place);
                match (&columns[..], &listed(&to, &key.referenced_columns)[..]) {
                    ([from], [target]) => {
                        stated.links.push(Link {
                            from: ColumnRef::new(&table, from),
                            to: ColumnRef::new(&to, target),
                            evidence: shown,
                        });
                    }
                    (_, targets) if targets.len() == columns.len() => {
                        stated.references.push(Reference::new((table, columns), (to, targets.to_vec()), shown));
                    }
                    _ => {}
                }
                continue;
            }
            if let (Some(name), [only]) = (&key.name, &columns[..]) {
                let entity = identifier_stem(name).filter(|stem| !stem.is_empty()).unwrap_or_else(|| snake(name));
                stated.entities.push((ColumnRef::new(&table, only), entity));
            }
            let basis = Basis::Stated(evidence.len());
            evidence.push(if key.kind == KeyKind::Primary {
                guarantees.add_identity(&table, columns, basis);
                Evidence::declared("primary_key", format!("primary key of {view}, not enforced"), place)
            } else {
                guarantees.add(&table, columns, Promise::Unique, basis);
                Evidence::declared("unique_key", format!("unique key of {view}, not enforced"), place)
            });
        }
        stated
    }

    /// A key whose column says what it is of keeps that entity, so that it stays one with the keys of other tables.
    pub(super) fn name_entities(&self, context: &Context, keys: &mut Keys) {
        for (column, entity) in &self.entities {
            if keys.get(column).is_none_or(|key| key.naming == Naming::Table) {
                let evidence = super::keys::uniqueness(context, &column.table, &column.column);
                keys.insert(
                    column.clone(),
                    super::keys::Key { entity: entity.clone(), evidence, naming: Naming::Stem },
                );
            }
        }
    }
}

/// A formula that two tools spell alike if they mean the same, and whether it is safe.
fn formula(context: &Context, composer: &Composer, column: &ColumnRef) -> Option<(String, bool)> {
    let composed = composer.compose(column);
    let mut text = composed.expression?.text(&|table| context.names.of(table));
    if text.contains("(*)") {
        text += &format!(
            " of {}",
            composed.tables.iter().map(|table| context.names.of(table)).collect::<Vec<_>>().join(", ")
        );
    }
    if is_in_own_way(&text) { None } else { Some((text, composed.fault.is_none())) }
}

pub(super) fn is_in_own_way(formula: &str) -> bool {
    OWN_WAYS.iter().any(|call| formula.contains(call))
}

fn metric(context: &Context, view: &Node, name: &Text) -> Option<Metric> {
    let column = ColumnRef::new(&view.id, name);
    let term = Term {
        name: name.to_string(),
        definition: view.column(name)?.label.as_deref().map(Into::into),
        kind: Some(TermKind::Measure),
        columns: vec![Placed::from(context.name(&column))],
        origin: Origin::SemanticLayer,
        place: context.place_of(&view.id),
        ..Term::default()
    };
    let formulas = formula(context, &context.over_models, &column).zip(formula(context, &context.composer, &column));
    let is_safe = formulas.as_ref().is_some_and(|((_, is_safe), _)| *is_safe);
    let formulas = formulas.map(|((over_models, _), (over_sources, _))| [over_models, over_sources]);
    Some(Metric { tool: view.platform.clone()?, name: snake(name), column, term, formulas, is_safe })
}

pub(super) fn metrics(context: &Context) -> Vec<Metric> {
    let named = context.lineage.nodes().iter().flat_map(|view| view.measures.iter().map(move |name| (view, name)));
    named.filter_map(|(view, name)| metric(context, view, name)).collect()
}

/// Metrics of one name and one formula are one measure. Those that a term binds are that term's.
pub(super) fn measures(context: &Context, metrics: &[Metric], terms: &[Bound]) -> Vec<Measure> {
    let bound: BTreeSet<&ColumnRef> = terms.iter().flat_map(|bound| &bound.columns).collect();
    let mut by_name: BTreeMap<&String, BTreeMap<String, Vec<&Metric>>> = BTreeMap::new();
    for metric in metrics.iter().filter(|metric| !bound.contains(&metric.column)) {
        let meaning = match &metric.formulas {
            Some([over_models, _]) if metric.is_safe => comparable(over_models),
            _ => context.name(&metric.column),
        };
        by_name.entry(&metric.name).or_default().entry(meaning).or_default().push(metric);
    }
    let mut all = Vec::new();
    for (name, meanings) in &by_name {
        for alike in meanings.values() {
            let mut term = alike[0].term.clone();
            term.columns = alike.iter().flat_map(|metric| metric.term.columns.clone()).collect();
            let columns = alike.iter().map(|metric| metric.column.clone()).collect();
            let mut measure = measures::of_term(context, &Bound { term, columns, names_keys: false });
            let evidence = |metric: &&Metric| {
                Evidence::declared(
                    "semantic_layer",
                    format!("a metric of {}", metric.column.table),
                    metric.term.place.clone(),
                )
            };
            measure.evidence.splice(..1, alike.iter().map(evidence));
            let view = snake(last_part(&alike[0].column.table));
            if (meanings.len() > 1 || *name == "count") && view != **name {
                measure.name = format!("{view}_{name}");
            }
            all.push(measure);
        }
    }
    all
}

/// Two tools disagree on a name if no metric of it in one has a formula of one in the other. Every view has a `count`.
pub(super) fn agreement(context: &Context, metrics: &[Metric]) -> Option<Rule> {
    metrics.first()?;
    let mut by_name: BTreeMap<&String, BTreeMap<&Text, Vec<Comparable>>> = BTreeMap::new();
    for metric in metrics.iter().filter(|metric| metric.name != "count") {
        if let Some(formulas) = &metric.formulas {
            by_name.entry(&metric.name).or_default().entry(&metric.tool).or_default().push((metric, formulas));
        }
    }
    let mut violations: Vec<Finding> = Vec::new();
    for (name, by_tool) in by_name {
        let tools: Vec<_> = by_tool.values().collect();
        let mut pairs = tools.iter().enumerate().flat_map(|(at, a)| tools[at + 1..].iter().map(move |b| (a, b)));
        let agree = |a: &[String; 2], b: &[String; 2]| a.iter().zip(b).any(|(a, b)| comparable(a) == comparable(b));
        if pairs.any(|(a, b)| !a.iter().any(|(_, a)| b.iter().any(|(_, b)| agree(a, b)))) {
            let listed = tools.iter().map(|own| format!("{} is {}", context.name(&own[0].0.column), own[0].1[0]));
            let message =
                format!("{name} has different formulas in different tools: {}", listed.collect::<Vec<_>>().join("; "));
            violations.push(tools[0][0].0.term.place.says(message));
        }
    }
    Some(Rule { name: "metrics-agree-across-tools", violations })
}

/// In lower case but for its strings, and without the brackets around a whole argument or a whole part of a CASE.
fn comparable(formula: &str) -> String {
    let mut text = String::new();
    let (mut open, mut is_in_string) = (Vec::new(), false);
    for (position, letter) in formula.char_indices() {
        is_in_string ^= letter == '\'';
        if is_in_string {
            text.push(letter);
            continue;
        }
        if letter == '(' {
            open.push(text.len());
        } else if letter == ')'
            && let Some(start) = open.pop()
        {
            let (before, after) = (&text[..start], &formula[position + 1..]);
            let starts_part =
                ["(", ", ", "when ", "then ", "else ", "distinct "].iter().any(|word| before.ends_with(word));
            let ends_part =
                [")", ",", " WHEN ", " THEN ", " ELSE ", " END", " of "].iter().any(|word| after.starts_with(word));
            if (before.is_empty() || starts_part) && (after.is_empty() || ends_part) {
                text.remove(start);
                continue;
            }
        }
        text.extend(letter.to_lowercase());
    }
    text
}

pub(super) fn same_formulas(metrics: &[Metric]) -> Vec<SameFormula> {
    let mut by_formula: BTreeMap<String, (&String, Vec<&Metric>)> = BTreeMap::new();
    for metric in metrics.iter().filter(|metric| metric.is_safe) {
        if let Some([formula, _]) = &metric.formulas {
            by_formula.entry(comparable(formula)).or_insert((formula, Vec::new())).1.push(metric);
        }
    }
    let with_several_names =
        by_formula.into_values().filter(|(_, alike)| alike.iter().any(|metric| metric.name != alike[0].name));
    with_several_names
        .map(|(formula, alike)| SameFormula {
            formula: formula.clone(),
            metrics: alike.iter().map(|it| it.column.clone()).collect(),
        })
        .collect()
}
