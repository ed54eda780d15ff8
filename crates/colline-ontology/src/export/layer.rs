//! What the three semantic layers share: their tables, the relationships that they can hold, and their metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use colline_graph::{ColumnRef, Text, name_parts};
use colline_sql::{Names, Target};

use super::Omissions;
use super::identifiers::Speller;
use crate::naming::{DistinctNames, snake};
use crate::ontology::Relation;
use crate::{Confidence, Measure, Ontology, Reference, Relationship, Term};

pub(super) struct Layer<'o> {
    pub ontology: &'o Ontology,
    pub speller: Speller,
    /// By id.
    pub tables: BTreeMap<&'o Text, Table<'o>>,
    /// Those that can be written.
    pub measures: Vec<&'o Measure>,
}

pub(super) struct Table<'o> {
    pub relation: &'o Relation,
    /// In snake case, and no other table's.
    pub alias: String,
}

struct AnyNames;

impl Names for AnyNames {
    fn column(&self, _: &ColumnRef) -> String {
        "x".into()
    }
}

/// Why the measure cannot be a metric in this target's SQL.
pub(super) fn refusal(measure: &Measure, target: Target) -> Option<String> {
    Some(match (&measure.fault, &measure.expression) {
        (Some(fault), _) => format!("it is unsafe, since {fault}"),
        (None, None) => "its expression does not resolve".into(),
        _ if !measure.aggregate => "it is a value of each row, not an aggregate".into(),
        _ if measure.sources.is_empty() => "it names no table".into(),
        (None, Some(expression)) => format!("its formula {}", expression.sql(target, &AnyNames).err()?),
    })
}

impl<'o> Layer<'o> {
    /// For a target whose metrics are each of one table.
    pub(super) fn of_single_tables(ontology: &'o Ontology, target: Target, omissions: &mut Omissions) -> Self {
        let is_written = |measure: &&Measure| {
            let several = || format!("it reads several tables: {}", measure.sources.join(", "));
            let reason = refusal(measure, target).or_else(|| (measure.sources.len() > 1).then(several));
            reason.map(|reason| omissions.measure(measure, &reason)).is_none()
        };
        Self::new(
            ontology,
            target,
            ontology.measures.iter().filter(is_written).collect(),
            &[],
            DistinctNames::default(),
        )
    }

    /// `joined` are tables that are needed though they hold no entity and feed no measure.
    pub(super) fn new(
        ontology: &'o Ontology,
        target: Target,
        measures: Vec<&'o Measure>,
        joined: &[&'o Text],
        mut taken: DistinctNames,
    ) -> Self {
        let read: BTreeSet<&Text> =
            measures.iter().flat_map(|measure| &measure.sources).chain(joined.iter().copied()).collect();
        let relations: Vec<_> = ontology
            .relations
            .iter()
            .filter(|(id, own)| own.entity.is_some() || own.is_keyed || read.contains(id))
            .collect();
        let ending = |relation: &Relation, count: usize| {
            let all = name_parts(&relation.name);
            let words: Vec<String> =
                all[all.len().saturating_sub(count)..].iter().map(|(part, _)| word(part)).collect();
            words.join("_")
        };
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        relations.iter().for_each(|(_, own)| *counts.entry(ending(own, 1)).or_default() += 1);
        let wanted: Vec<String> =
            relations.iter().map(|(_, own)| ending(own, counts[&ending(own, 1)].min(2))).collect();
        let aliases = taken.claim_all(wanted.iter().map(String::as_str));
        let tables = relations.into_iter().zip(aliases).map(|((id, relation), alias)| (id, Table { relation, alias }));
        let speller = Speller { target, folds_to_upper_case: ontology.folds_to_upper_case };
        Self { ontology, speller, tables: tables.collect(), measures }
    }

    pub(super) fn column(&self, table: &str, column: &Text) -> String {
        let is_exact = self.ontology.relations.get(table).is_some_and(|own| own.quoted_in_lower_case.contains(column));
        self.speller.name(column, is_exact)
    }

    /// The columns, as a list between brackets would have them.
    pub(super) fn columns(&self, table: &str, columns: &[Text]) -> String {
        columns.iter().map(|column| self.column(table, column)).collect::<Vec<_>>().join(", ")
    }

    /// Whether a column may be a dimension. One that may not is listed.
    pub(super) fn may_show(&self, table: &Text, column: &Text, omissions: &mut Omissions) -> bool {
        let Some(tag) = self.tables[table].relation.sensitive.get(column) else { return true };
        omissions.other(format!("dimension {table}.{column}"), &format!("it shows values that are tagged {tag}"));
        false
    }

    /// The relationships and references whose target is a key, surest first.
    pub(super) fn joins_to_keys(&self, omissions: &mut Omissions) -> Vec<Join<'o>> {
        let relationships = self.ontology.relationships.iter().map(|own| (Join::from(own), own.cardinality.is_some()));
        let mut written = Vec::new();
        for (join, is_unique) in relationships.chain(self.ontology.references.iter().map(|own| (own.into(), true))) {
            let reason = match self.tables.get(join.to) {
                _ if join.from == join.to => "it is from a table to itself",
                _ if !is_unique => "its target is not known to be unique",
                Some(target) if !target.relation.has_key(join.to_columns) => "its target is not a key",
                Some(_) if self.tables.contains_key(join.from) => {
                    written.push(join);
                    continue;
                }
                _ => "one of its tables is temporary, or is no input",
            };
            omissions.other(join, reason);
        }
        written.sort_by_key(|join| std::cmp::Reverse(join.confidence));
        written
    }

    pub(super) fn measures_by_table(&self) -> BTreeMap<&'o Text, Vec<&'o Measure>> {
        let mut by_table: BTreeMap<&Text, Vec<&Measure>> = BTreeMap::new();
        self.measures.iter().for_each(|measure| by_table.entry(&measure.sources[0]).or_default().push(measure));
        by_table
    }

    /// The formula of a measure that is of one table, whose columns have this qualifier.
    pub(super) fn formula(&self, measure: &Measure, qualifier: &str) -> String {
        struct Qualified<'l>(&'l Layer<'l>, &'l str);
        impl Names for Qualified<'_> {
            fn column(&self, column: &ColumnRef) -> String {
                format!("{}.{}", self.1, self.0.column(&column.table, &column.column))
            }
        }
        let sql = measure.expression.as_ref().map(|own| own.sql(self.speller.target, &Qualified(self, qualifier)));
        sql.and_then(Result::ok).unwrap_or_default()
    }
}

/// A name that every target takes as an alias, though it may need quotes.
pub(super) fn word(name: &str) -> String {
    let is_word = name.bytes().all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == b'_');
    Some(if is_word { name.into() } else { snake(name) }).filter(|word: &String| !word.is_empty()).unwrap_or("t".into())
}

/// A relationship or a reference.
#[derive(Clone, Copy)]
pub(super) struct Join<'o> {
    pub from: &'o Text,
    pub from_columns: &'o [Text],
    pub to: &'o Text,
    pub to_columns: &'o [Text],
    confidence: Confidence,
}

impl<'o> From<&'o Relationship> for Join<'o> {
    fn from(Relationship { from, to, confidence, .. }: &'o Relationship) -> Self {
        let [from_columns, to_columns] = [from, to].map(|end| std::slice::from_ref(&end.column));
        Self { from: &from.table, from_columns, to: &to.table, to_columns, confidence: *confidence }
    }
}

impl<'o> From<&'o Reference> for Join<'o> {
    fn from(Reference { from, from_columns, to, to_columns, confidence, .. }: &'o Reference) -> Self {
        Self { from, from_columns, to, to_columns, confidence: *confidence }
    }
}

impl fmt::Display for Join<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |table: &Text, columns: &[Text]| match columns {
            [only] => format!("{table}.{only}"),
            _ => format!("{table} ({})", columns.join(", ")),
        };
        write!(formatter, "relationship {} -> {}", end(self.from, self.from_columns), end(self.to, self.to_columns))
    }
}

pub(super) fn note_keys_not_unique(ontology: &Ontology, omissions: &mut Omissions) {
    for key in ontology.entities.iter().flat_map(|entity| &entity.keys).filter(|key| !key.unique) {
        omissions.other(format!("key {}.{}", key.column.table, key.column.column), "it is not known to be unique");
    }
}

/// A term's grain, filters and unit, a sentence each.
pub(super) fn notes(term: &Term) -> Vec<String> {
    let filters: Vec<&str> = term.filters.iter().map(|filter| filter.text.as_str()).collect();
    let unit = match (&term.unit, &term.currency) {
        (Some(unit), Some(currency)) => Some(format!("{unit} ({currency})")),
        (unit, currency) => unit.clone().or(currency.clone()),
    };
    let notes = [
        ("Grain", term.grain.clone()),
        ("Always filter by", (!filters.is_empty()).then(|| filters.join("; "))),
        ("Unit", unit),
    ];
    notes.into_iter().filter_map(|(label, text)| Some(format!("{label}: {}.", text?))).collect()
}

pub(super) fn comment(term: &Term) -> Option<String> {
    let sentences: Vec<String> = term.definition.iter().cloned().chain(notes(term)).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Each once, whatever its case.
pub(super) fn distinct<'t>(names: impl IntoIterator<Item = &'t String>) -> Vec<&'t String> {
    let mut taken = DistinctNames::default();
    names.into_iter().filter(|name| taken.reserve(name)).collect()
}

impl Table<'_> {
    /// The name of the entity that it holds, and that entity's term.
    pub(super) fn synonyms<'o>(&self, ontology: &'o Ontology) -> Vec<&'o String> {
        let entity = self.relation.entity.map(|at| &ontology.entities[at]);
        distinct(
            entity
                .into_iter()
                .flat_map(|entity| [&entity.name].into_iter().chain(entity.term.iter().flat_map(Term::names))),
        )
    }
}
