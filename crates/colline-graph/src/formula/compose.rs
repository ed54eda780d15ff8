//! A column's formula, composed down to source columns.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::definition::{ONE_OF, called, column_text, joined};
use super::{ClauseKind, Definition, Definitions, Part};
use crate::query::{Direction, Gaps, ShortNames};
use crate::{ColumnRef, Job, Lineage, NodeKind, Subject, Text, Verification, marker};

/// A formula that would be longer than this is written as named steps.
const LONGEST_WHOLE: usize = 1_500;

/// In such a formula, a value that is longer than this has a name. So has one of half the length that is used twice.
const LONGEST_UNNAMED: usize = 160;

#[derive(Serialize)]
pub struct Explanation {
    pub subject: Subject,
    /// The subject's, or for a table each column's.
    pub columns: Vec<Formulas>,
    /// The tables on the way that compute or change rows, nearest first.
    pub steps: Vec<Step>,
    pub sources: BTreeSet<ColumnRef>,
    /// There is none until `colline verify` has run an edge on the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<EdgesVerified>,
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// The edges on the way.
#[derive(Default, Serialize)]
pub struct EdgesVerified {
    pub confirmed: usize,
    /// Each as `source.column -> target.column`.
    pub not_exercised: Vec<String>,
    pub not_run: usize,
}

#[derive(Serialize)]
pub struct Formulas {
    pub column: Text,
    pub formula: String,
    /// The values that a long formula uses by name, each after those that it needs.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub named: IndexMap<String, String>,
}

#[derive(Serialize)]
pub struct Step {
    pub table: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// By column, in terms of the tables that it reads.
    pub expressions: IndexMap<Text, String>,
    #[serde(flatten)]
    pub clauses: Clauses,
}

/// What decides a job's rows, as SQL.
#[derive(Default, PartialEq, Serialize)]
pub struct Clauses {
    pub joins: Vec<String>,
    pub filters: Vec<String>,
    pub grouping: Vec<String>,
}

impl Clauses {
    pub fn of(job: &Job, names: &ShortNames) -> Self {
        let texts = |kinds: &[ClauseKind]| {
            let own = job.clauses.iter().filter(|clause| kinds.contains(&clause.kind));
            let texts = own.map(|clause| Definition::of_clause(job, clause).text(&|table| names.of(table)));
            texts.collect::<IndexSet<_>>().into_iter().collect()
        };
        Self {
            joins: texts(&[ClauseKind::Join]),
            filters: texts(&[ClauseKind::Filter, ClauseKind::Limit]),
            grouping: texts(&[ClauseKind::GroupBy]),
        }
    }
}

/// A value in the composition.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// A column, as a reader of this version sees it.
    Column(Text, Text, Option<u32>),
    /// One of such a column's definitions, or a step of that.
    Within(usize, usize, Option<u32>),
}

/// Its parts' steps are positions among the values.
pub(super) struct Value {
    name: String,
    pub parts: Vec<Part>,
}

pub(super) struct Composer<'g> {
    definitions: Definitions<'g>,
    names: ShortNames,
    pub keys: IndexSet<Key, FxBuildHasher>,
    pub values: Vec<Value>,
    /// For each column's value, its definitions.
    pub chosen: FxHashMap<usize, Vec<Definition<'g>>>,
    steps: IndexMap<(Text, Option<Text>), Step>,
    sources: BTreeSet<ColumnRef>,
    pub notes: BTreeSet<String>,
}

pub fn explain(lineage: &Lineage, subject: &Subject) -> Explanation {
    let mut composer = Composer::new(lineage);
    let listed =
        lineage.node(&subject.table).into_iter().flat_map(|node| &node.columns).map(|column| column.name.clone());
    let columns: Vec<Text> = subject
        .column
        .clone()
        .map_or_else(|| listed.filter(|name| name != marker::DELETION).collect(), |column| vec![column]);
    let roots: Vec<usize> = columns
        .iter()
        .map(|column| composer.keys.insert_full(Key::Column(subject.table.clone(), column.clone(), None)).0)
        .collect();
    while composer.values.len() < composer.keys.len() {
        let value = composer.value(composer.values.len());
        composer.values.push(value);
    }
    let tables =
        composer.keys.iter().filter_map(|key| if let Key::Column(table, ..) = key { Some(table) } else { None });
    let mut gaps = composer.definitions.index.gaps(Direction::Upstream, &tables.cloned().collect());
    gaps.notes.extend(std::mem::take(&mut composer.notes));
    let verification = composer.verification();
    let columns = columns.into_iter().zip(roots).map(|(column, root)| composer.written(column, root)).collect();
    let steps =
        composer.steps.into_values().filter(|step| !step.expressions.is_empty() || step.clauses != Clauses::default());
    Explanation {
        subject: subject.clone(),
        columns,
        steps: steps.collect(),
        sources: composer.sources,
        verification,
        gaps,
    }
}

impl<'g> Composer<'g> {
    pub(super) fn new(lineage: &'g Lineage) -> Self {
        Self {
            definitions: Definitions::new(lineage),
            names: ShortNames::new(lineage),
            keys: IndexSet::default(),
            values: Vec::new(),
            chosen: FxHashMap::default(),
            steps: IndexMap::new(),
            sources: BTreeSet::new(),
            notes: BTreeSet::new(),
        }
    }

    fn verification(&self) -> Option<EdgesVerified> {
        let columns = self
            .keys
            .iter()
            .filter_map(|key| if let Key::Column(table, column, _) = key { Some((table, column)) } else { None });
        let mut verified = EdgesVerified::default();
        for edge in columns
            .collect::<BTreeSet<_>>()
            .into_iter()
            .flat_map(|(table, column)| self.definitions.index.edges_into(table, column))
        {
            let (source, source_column, target, target_column) = edge.endpoints();
            match edge.verification {
                Some(Verification::Confirmed) => verified.confirmed += 1,
                Some(Verification::NotExercised) => {
                    verified.not_exercised.push(format!("{source}.{source_column} -> {target}.{target_column}"))
                }
                None => verified.not_run += 1,
            }
        }
        Some(verified).filter(|own| own.confirmed + own.not_exercised.len() > 0)
    }

    pub(super) fn value(&mut self, position: usize) -> Value {
        match self.keys[position].clone() {
            Key::Column(table, column, version) => Value {
                name: column_text(&self.names.of(&table), &column, 0),
                parts: self.column_parts(position, &table, &column, version),
            },
            Key::Within(owner, choice, step) => {
                let definition = self.chosen[&owner][choice].clone();
                let formula = step.and_then(|step| definition.step(step));
                let own_parts = formula.map_or(&definition.parts[..], |formula| &formula.parts);
                let parts =
                    own_parts.iter().map(|part| self.linked(part, (owner, choice), step.unwrap_or(u32::MAX))).collect();
                let owner_name = &self.values[owner].name;
                Value {
                    name: formula.map_or(owner_name.clone(), |formula| format!("{owner_name}:{}", formula.column)),
                    parts,
                }
            }
        }
    }

    fn column_parts(&mut self, position: usize, table: &Text, column: &Text, version: Option<u32>) -> Vec<Part> {
        let index = &self.definitions.index;
        let mut definitions = self.definitions.of(table, column);
        definitions.retain(|definition| definition.job.is_none_or(|job| index.sees_job(table, version, job)));
        if definitions.is_empty() {
            let stars = index
                .edges_into(table, marker::STAR)
                .iter()
                .filter(|edge| !edge.except.contains(column) && index.sees(table, version, &edge.versions));
            let forwarded = |edge: &&crate::Edge| {
                let name = if edge.source_column == marker::STAR { column } else { &edge.source_column };
                Definition {
                    job: index.writers(table).first().copied(),
                    parts: vec![Part::column(&edge.source, name)].into(),
                    is_partial: !edge.is_identity(),
                }
            };
            definitions = stars.map(forwarded).collect();
            self.notes.extend(
                (!definitions.is_empty()).then(|| {
                    format!("{table} is made by a star that could not be expanded, so its columns are assumed")
                }),
            );
        }
        // Such a file's columns are all `*`, so a formula could not tell them apart.
        let loaded = [Part::column(&marker::FILE.into(), &marker::STAR.into())];
        if column != marker::STAR && !definitions.is_empty() && definitions.iter().all(|own| *own.parts == loaded) {
            let edges = index.edges_into(table, column).iter();
            let files: BTreeSet<&str> = edges.flat_map(|edge| &edge.files).map(|file| &*file.name).collect();
            self.notes.insert(format!("{table} is loaded by position from {}", Vec::from_iter(files).join(", ")));
            self.sources.insert(ColumnRef::new(table, column));
            return vec![Part::column(table, column)];
        }
        if definitions.is_empty() {
            if index.lineage.node(table).is_some_and(|node| node.kind != NodeKind::Source)
                && !index.writers(table).iter().any(|job| job.inputs.is_empty())
            {
                self.notes.insert(format!("the graph does not hold how {table}.{column} is computed"));
            }
            self.sources.insert(ColumnRef::new(table, column));
            return vec![Part::column(table, column)];
        }
        definitions.iter().for_each(|definition| self.note_step(table, column, definition));
        let choices = (0..definitions.len())
            .map(|choice| Part::Step { step: self.keys.insert_full(Key::Within(position, choice, None)).0 as u32 });
        let parts = called(ONE_OF, choices.collect());
        self.chosen.insert(position, definitions);
        parts
    }

    /// A part of a definition, with its column or step as a value of ours.
    fn linked(&mut self, part: &Part, (owner, choice): (usize, usize), before: u32) -> Part {
        let key = match (part, &self.keys[owner]) {
            (Part::Column { table, column, repeat }, Key::Column(target, target_column, _)) => {
                let version =
                    self.definitions.index.version_read(table, target, target_column, self.chosen[&owner][choice].job);
                let key = Key::Column(table.clone(), column.clone(), version);
                // Written in, two sides of a self join would look like one.
                if *repeat > 0 {
                    self.keys.insert(key);
                    return part.clone();
                }
                key
            }
            (Part::Step { step }, _) if *step < before && self.chosen[&owner][choice].step(*step).is_some() => {
                Key::Within(owner, choice, Some(*step))
            }
            (Part::Step { .. }, _) => return Part::text("?"),
            _ => return part.clone(),
        };
        Part::Step { step: self.keys.insert_full(key).0 as u32 }
    }

    fn note_step(&mut self, table: &Text, column: &Text, definition: &Definition) {
        if definition.is_partial {
            self.notes.insert(format!("the graph holds only the last step of {table}.{column}"));
        }
        let name = |table: &Text| self.names.of(table);
        let step = self.steps.entry((table.clone(), definition.job.map(|job| job.name.clone()))).or_insert_with(|| {
            let clauses = definition.job.map(|job| Clauses::of(job, &self.names)).unwrap_or_default();
            let (file, line) = definition.job.map(|job| (job.file.clone(), job.line)).unwrap_or_default();
            Step { table: table.clone(), file, line, expressions: IndexMap::new(), clauses }
        });
        if definition.job.is_none() {
            self.notes.insert("the document has no jobs, so it does not hold files, joins, filters or grouping".into());
        }
        if !matches!(definition.parts[..], [Part::Column { .. }]) {
            let (text, known) = (definition.text(&name), step.expressions.entry(column.clone()).or_default());
            *known = if known.is_empty() || *known == text { text } else { format!("{ONE_OF}({known}, {text})") };
        }
    }

    /// The values that `root` needs, each after its own. One that needs itself is met before it is finished.
    fn in_order(&self, root: usize) -> Vec<usize> {
        let (mut order, mut seen, mut pending) = (Vec::new(), IndexSet::from([root]), vec![(root, 0)]);
        while let Some((value, at)) = pending.pop() {
            match self.values[value].parts.get(at) {
                None => order.push(value),
                Some(part) => {
                    pending.push((value, at + 1));
                    if let Part::Step { step } = part
                        && seen.insert(*step as usize)
                    {
                        pending.push((*step as usize, 0));
                    }
                }
            }
        }
        order
    }

    fn written(&self, column: Text, root: usize) -> Formulas {
        let order = self.in_order(root);
        let (mut lengths, mut uses) = (FxHashMap::<usize, usize>::default(), FxHashMap::<usize, usize>::default());
        for &value in &order {
            let length = |part: &Part| match part {
                Part::Text(text) => text.len(),
                Part::Column { table, column, .. } => self.names.of(table).len() + column.len(),
                Part::Step { step } => {
                    *uses.entry(*step as usize).or_default() += 1;
                    lengths.get(&(*step as usize)).copied().unwrap_or(0)
                }
            };
            let length = self.values[value].parts.iter().map(length).fold(0, usize::saturating_add);
            lengths.insert(value, length);
        }
        let (mut texts, mut named) = (FxHashMap::<usize, String>::default(), IndexMap::<String, String>::new());
        for &value in &order {
            let Value { name, parts } = &self.values[value];
            let mut text = joined(parts, |part| match part {
                Part::Column { table, column, repeat } => column_text(&self.names.of(table), column, *repeat),
                // A column that is computed from its own earlier rows stands for itself.
                Part::Step { step } => {
                    texts.get(&(*step as usize)).unwrap_or(&self.values[*step as usize].name).clone()
                }
                Part::Text(text) => text.to_string(),
            });
            let longest =
                if uses.get(&value).is_some_and(|count| *count > 1) { LONGEST_UNNAMED / 2 } else { LONGEST_UNNAMED };
            let is_roots = matches!(self.keys[value], Key::Within(owner, _, None) if owner == root) || value == root;
            if lengths[&root] > LONGEST_WHOLE && text.len() > longest && !is_roots && !named.contains_key(&text) {
                let unused = (1..)
                    .map(|number| if number == 1 { name.clone() } else { format!("{name}#{number}") })
                    .find(|name| !named.contains_key(name));
                let unused = unused.unwrap_or_default();
                named.insert(unused.clone(), std::mem::replace(&mut text, unused));
            }
            texts.insert(value, text);
        }
        Formulas { column, formula: texts.remove(&root).unwrap_or_default(), named }
    }
}
