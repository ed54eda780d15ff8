//! Works out the ontology: tables, then terms, then keys and entities, then what links and measures them.

mod authored;
mod entities;
mod keys;
mod layers;
mod measures;
mod packs;
mod relations;
mod relationships;
mod rules;
mod suggest;
mod tables;
mod terms;

use colline_graph::query::ShortNames;
use colline_graph::{ColumnRef, Finder, Guarantees, Lineage, Resolver, Text};
use colline_sql::{Composer, Over, Plans};

use self::tables::Tables;
use crate::{Confidence, Declarations, Evidence, Finding, Ontology, Place, Term, TermKind};

/// What every step reads.
struct Context<'a> {
    lineage: &'a Lineage,
    tables: &'a Tables<'a>,
    finder: Finder<'a>,
    resolver: Resolver<'a>,
    has_verified_edges: bool,
    names: ShortNames,
    guarantees: &'a Guarantees<'a>,
    /// The evidence for the guarantees that are not the graph's own.
    stated: &'a [Evidence],
    /// Over sources.
    composer: Composer<'a>,
    over_models: Composer<'a>,
    /// Which of the two gives the measures their formulas.
    over: Over,
    plans: &'a Plans,
}

/// A term, and those of its columns that exist.
struct Bound {
    term: Term,
    columns: Vec<ColumnRef>,
    /// It was given as an entity, and so names its keys.
    names_keys: bool,
}

/// That one column refers to another.
struct Link {
    from: ColumnRef,
    to: ColumnRef,
    evidence: Evidence,
}

/// The error has every fault of the declarations that keeps them from being read.
pub fn derive(lineage: &Lineage, plans: &Plans, declarations: &Declarations) -> Result<Ontology, Vec<Finding>> {
    let mut read = crate::read::read(&declarations.files)?;
    let mut warnings = std::mem::take(&mut read.warnings);
    let mut guarantees = Guarantees::new(lineage);
    let mut tables = Tables::new(lineage, plans);
    let mut stated = tables.add_declared(&read.iceberg, &mut read.models, &mut guarantees, &mut warnings);
    let mut of_layers = layers::Stated::find(lineage, plans, &tables, &mut guarantees, &mut stated);
    for parent in plans.parents_of_heirs() {
        guarantees.forget_keys(parent);
    }
    let context = Context {
        lineage,
        tables: &tables,
        finder: Finder::new(lineage, tables.with_views_of_tools()),
        resolver: Resolver::new(lineage),
        has_verified_edges: lineage.edges().iter().any(|edge| edge.verification.is_some()),
        names: ShortNames::new(lineage),
        guarantees: &guarantees,
        stated: &stated,
        composer: Composer::new(lineage, plans, &guarantees, Over::Sources),
        over_models: Composer::new(lineage, plans, &guarantees, Over::Models),
        over: if declarations.is_over_models { Over::Models } else { Over::Sources },
        plans,
    };

    let mut keys = keys::declared(&context);
    of_layers.name_entities(&context, &mut keys);
    let (mut terms, unbound) = terms::bind(&context, read.terms, read.vocabulary, &keys, &mut warnings);
    let (packs, mut links) = packs::bind(&context, &read.packs, &mut terms);
    keys::add_named(&context, &mut keys, &terms, &mut warnings);
    let mut entities = entities::of_keys(&context, &keys);
    links.extend(authored::links(&context, &read.models, &mut warnings));
    links.append(&mut of_layers.links);
    let (relationships, references) = relationships::derive(&context, &entities, links, of_layers.references);
    let mut measures: Vec<_> = (terms.iter().filter(|bound| bound.term.kind == Some(TermKind::Measure)))
        .map(|bound| measures::of_term(&context, bound))
        .collect();
    let mut rules = rules::check(&context, &terms, &keys, unbound);
    let metrics = layers::metrics(&context);
    rules.extend(layers::agreement(&context, &metrics));
    measures.extend(layers::measures(&context, &metrics, &terms));
    measures.extend(authored::measures(&context, &read.models, &mut warnings));
    measures::name_and_link(&mut measures, &entities);
    let terms = entities::describe(&mut entities, terms, &keys);
    warnings.sort();
    warnings.dedup();

    let dialect = lineage.metadata().and_then(|metadata| metadata.dialect.as_deref()?.parse().ok());
    Ok(Ontology {
        name: declarations.project.clone(),
        iri: declarations.iri.clone().unwrap_or_else(|| crate::export::project_iri(&declarations.project)),
        relations: relations::for_exports(
            &context,
            &entities,
            &relationships,
            &references,
            &measures,
            &declarations.sensitive_tags,
        ),
        same_formulas: layers::same_formulas(&metrics),
        suggestions: if declarations.wants_suggestions { suggest::terms(&context, &measures) } else { Vec::new() },
        references,
        entities,
        relationships,
        measures,
        terms,
        packs,
        rules,
        warnings,
        authored: read.models,
        folds_to_upper_case: dialect.is_some_and(colline_sql::folds_to_upper_case),
    })
}

impl Context<'_> {
    fn name(&self, column: &ColumnRef) -> String {
        format!("{}.{}", self.names.of(&column.table), column.column)
    }

    /// Where the first statement that writes the table is.
    fn place_of(&self, table: &Text) -> Place {
        let job = self.resolver.index.writers(table).iter().min_by_key(|job| (&job.file, job.line));
        job.map_or_else(Place::default, |job| Place { file: job.file.as_deref().map(Into::into), line: job.line })
    }

    /// What counting the whole table showed of a key, or with a target of a relationship. A failure raises nothing.
    fn counted(&self, column: &ColumnRef, target: Option<&ColumnRef>) -> Option<Evidence> {
        let check = self.guarantees.check(column, target)?;
        let is_of_key = |target| self.guarantees.check(target, None).is_some_and(|key| key.fault().is_none());
        let (kind, detail, confidence) = match check.fault() {
            Some(fault) => ("failed_check", format!("colline verify found {fault}"), Confidence::Inferred),
            None if target.is_none_or(is_of_key) => {
                ("check", format!("holds for all {} rows", check.rows), Confidence::Verified)
            }
            None => return None,
        };
        Some(Evidence { kind, detail, confidence, place: Place::default() })
    }

    fn is_unique(&self, column: &ColumnRef) -> bool {
        self.guarantees.is_unique(&column.table, std::slice::from_ref(&column.column))
    }
}
