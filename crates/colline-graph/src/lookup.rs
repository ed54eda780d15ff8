//! Finds the table or column that a person means by a name.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::{FieldPath, Lineage, Node, Text, marker};

const MAX_SUGGESTIONS: usize = 5;
const MAX_CANDIDATES: usize = 20;

/// A table, or one of its columns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[non_exhaustive]
pub struct Subject {
    /// The node's id.
    pub table: Text,
    /// The column, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<Text>,
    /// The part of that column, if it is about less than all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<FieldPath>,
}

impl Subject {
    /// A whole table.
    pub fn table(table: impl Into<Text>) -> Self {
        Self { table: table.into(), column: None, field: None }
    }

    /// A column of a table.
    pub fn column(table: impl Into<Text>, column: impl Into<Text>) -> Self {
        Self { table: table.into(), column: Some(column.into()), field: None }
    }

    /// A part of this column, such as `address.city` or `[].sku`.
    #[must_use]
    pub fn with_field(self, field: &str) -> Self {
        Self { field: Some(FieldPath::parse(field)).filter(|field| !field.is_whole()), ..self }
    }

    /// Its column's name, with its field.
    pub fn column_and_field(&self) -> Option<String> {
        Some(self.field.clone().unwrap_or_default().after(self.column.as_ref()?))
    }

    /// Whether `other` is it, or a column or a field of it.
    pub fn holds(&self, other: &Self) -> bool {
        let holds_field =
            self.field.as_ref().is_none_or(|own| other.field.as_ref().is_some_and(|field| own.holds(field)));
        self.table == other.table && (self.column.is_none() || (self.column == other.column && holds_field))
    }
}

impl From<crate::ColumnRef> for Subject {
    fn from(column: crate::ColumnRef) -> Self {
        Self::column(column.table, column.column)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(
            &self
                .column_and_field()
                .map_or_else(|| self.table.to_string(), |column| format!("{}.{column}", self.table)),
        )
    }
}

/// Why a name finds nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// Nothing has the name.
    #[error("no table or column is named {name}{}", advice("; did you mean ", " or ", .suggestions, "?"))]
    #[non_exhaustive]
    Unknown {
        /// The name, as given.
        name: String,
        /// The names that are most like it.
        suggestions: Vec<String>,
    },
    /// Several things have it.
    #[error("{name} is ambiguous{}", advice("; it could be ", ", ", .candidates, ""))]
    #[non_exhaustive]
    Ambiguous {
        /// The name, as given.
        name: String,
        /// Their full names.
        candidates: Vec<String>,
    },
}

fn advice(before: &str, between: &str, names: &[String], after: &str) -> String {
    let more = names.len().checked_sub(MAX_CANDIDATES + 1).map(|count| format!(" and {} more", count + 1));
    let listed = names[..names.len().min(MAX_CANDIDATES)].join(between);
    if names.is_empty() { String::new() } else { format!("{before}{listed}{}{after}", more.unwrap_or_default()) }
}

/// How well a name fits a table, from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Id,
    IdInAnyCase,
    DbtName,
    Suffix,
    Alias,
    /// The name is a column's alone.
    None,
    /// A BI tool's view often has the name of the table under it, which is then the one that is meant.
    SuffixInTool,
    /// The name is a field's alone.
    FieldInTool,
}

fn plain(name: &str) -> String {
    name.replace(['"', '`', '[', ']'], "").to_lowercase()
}

fn ends_with_parts(whole: &str, end: &str) -> bool {
    whole.strip_suffix(end).is_some_and(|before| before.is_empty() || before.ends_with(['.', '/']))
}

impl Node {
    /// Its name in its dbt project, with its source or its version.
    pub fn dbt_name(&self) -> Option<&str> {
        self.dbt.as_ref()?.splitn(3, '.').nth(2)
    }
}

impl Lineage {
    /// The table or `table.column` that has this name. A table's dbt name or a unique suffix will do, in any case.
    pub fn find(&self, name: &str) -> Result<Subject, NameError> {
        self.find_among(self.nodes.iter(), name, |wanted| self.suggestions(wanted))
    }

    fn find_among<'n>(
        &self,
        nodes: impl Iterator<Item = &'n Node>,
        name: &str,
        suggest: impl FnOnce(&str) -> Vec<String>,
    ) -> Result<Subject, NameError> {
        let wanted =
            name.trim().strip_prefix(self.namespace()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name.trim());
        let splits = wanted.match_indices('.').map(|(at, _)| (&wanted[..at], Some(&wanted[at + 1..])));
        let readings: Vec<(&str, String, Option<&str>)> =
            splits.chain([(wanted, None)]).map(|(table, column)| (table, plain(table), column)).collect();
        // Each has whether it is only assumed to be behind a star or inside a column, and how well the table fits.
        let mut found: Vec<((bool, Fit), Subject)> = Vec::new();
        for node in nodes {
            let id = plain(&node.id);
            for (written, table, column) in &readings {
                let Some(fit) = fit(node, &id, written, table) else { continue };
                match column.map(|column| (column, column_named(node, column))) {
                    None => found.push(((false, fit), Subject::table(&node.id))),
                    Some((_, Some(column))) => found.push(((false, fit), Subject::column(&node.id, column))),
                    Some((path, None)) if let Some(field) = field_named(node, path) => found.push(((true, fit), field)),
                    Some((column, None)) if node.column(marker::STAR).is_some() && !column.contains('.') => {
                        found.push(((true, fit), Subject::column(&node.id, plain(column))));
                    }
                    Some(_) => {}
                }
            }
            let alone = if node.is_inside_tool() { Fit::FieldInTool } else { Fit::None };
            found.extend(column_named(node, wanted).map(|column| ((false, alone), Subject::column(&node.id, column))));
        }
        let best = found.iter().map(|(rank, _)| *rank).min();
        found.retain(|(rank, _)| Some(*rank) == best);
        match found.len() {
            0 => Err(NameError::Unknown { name: name.into(), suggestions: suggest(&plain(wanted)) }),
            1 => Ok(found.remove(0).1),
            _ => Err(NameError::Ambiguous {
                name: name.into(),
                candidates: found.iter().map(|(_, subject)| subject.to_string()).collect(),
            }),
        }
    }

    /// Compares the name with as many parts of each table's and column's name as it has itself.
    fn suggestions(&self, wanted: &str) -> Vec<String> {
        let parts = wanted.split('.').count();
        let likeness = |name: &str| {
            let end = name.rmatch_indices('.').nth(parts - 1).map_or(name, |(at, _)| &name[at + 1..]).to_lowercase();
            let shorter = end.len().min(wanted.len()) as f64 / end.len().max(wanted.len()).max(1) as f64;
            match () {
                () if end.contains(wanted) && wanted.len() > 2 => 0.7 + shorter / 4.0,
                () if shorter < 0.6 => 0.0,
                () => strsim::normalized_damerau_levenshtein(&end, wanted),
            }
        };
        let mut scored: Vec<(f64, String)> = Vec::new();
        for node in &self.nodes {
            for table in [Some(node.id.as_str()), node.dbt_name()].into_iter().flatten() {
                let columns =
                    node.columns.iter().filter(|_| parts > 1).map(|column| format!("{table}.{}", column.name));
                scored.extend(
                    columns
                        .chain([table.into()])
                        .map(|name| (likeness(&name), name))
                        .filter(|(score, _)| *score >= 0.6),
                );
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.len().cmp(&b.1.len())));
        let best = scored.first().map_or(0.0, |(score, _)| *score);
        let mut suggestions: Vec<String> = Vec::new();
        for (_, name) in scored.into_iter().take_while(|(score, _)| *score >= best - 0.1) {
            if suggestions.len() < MAX_SUGGESTIONS && !suggestions.iter().any(|shorter| ends_with_parts(&name, shorter))
            {
                suggestions.push(name);
            }
        }
        suggestions
    }
}

/// Finds many qualified names, each as [`Lineage::find`] would, without looking at every node for each.
pub struct Finder<'g> {
    lineage: &'g Lineage,
    by_word: FxHashMap<String, Vec<&'g Node>>,
}

impl<'g> Finder<'g> {
    /// `nodes` are the graph's own, or copies of them that list more.
    pub fn new(lineage: &'g Lineage, nodes: impl Iterator<Item = &'g Node>) -> Self {
        let mut by_word: FxHashMap<String, Vec<&Node>> = FxHashMap::default();
        for node in nodes {
            let id = plain(&node.id);
            let dbt_name = node.dbt_name().map(plain).unwrap_or_default();
            let mut words: Vec<&str> = id.rsplit(['.', '/']).take(1).chain(dbt_name.split('.')).collect();
            words.sort_unstable();
            words.dedup();
            words.into_iter().for_each(|word| by_word.entry(word.into()).or_default().push(node));
        }
        Self { lineage, by_word }
    }

    /// A name that is unknown gets no suggestions.
    pub fn find(&self, name: &str) -> Result<Subject, NameError> {
        let wanted = plain(name.trim());
        let words = wanted.split(['.', '/']).filter(|word| !word.is_empty());
        let mut nodes: Vec<&Node> = words.filter_map(|word| self.by_word.get(word)).flatten().copied().collect();
        nodes.sort_by_key(|node| &node.id);
        nodes.dedup_by_key(|node| &node.id);
        self.lineage.find_among(nodes.into_iter(), name, |_| Vec::new())
    }
}

fn fit(node: &Node, id: &str, written: &str, wanted: &str) -> Option<Fit> {
    let is_dbt_name = || {
        let (unique_id, name) = (node.dbt.as_ref()?.to_lowercase(), node.dbt_name()?);
        let unversioned = unique_id
            .rsplit_once(".v")
            .filter(|_| unique_id.starts_with("model.") && name.contains('.'))
            .map(|(model, _)| model);
        let is_whole = wanted.len() >= name.len() && ends_with_parts(&unique_id, wanted);
        Some(is_whole || unversioned.is_some_and(|model| ends_with_parts(model, wanted)))
    };
    match () {
        () if node.id == written => Some(Fit::Id),
        () if id == wanted => Some(Fit::IdInAnyCase),
        () if wanted.is_empty() => None,
        () if is_dbt_name() == Some(true) => Some(Fit::DbtName),
        () if ends_with_parts(id, wanted) => Some(if node.is_inside_tool() { Fit::SuffixInTool } else { Fit::Suffix }),
        () => {
            node.aliases.iter().any(|alias| ends_with_parts(&plain(&alias.to_string()), wanted)).then_some(Fit::Alias)
        }
    }
}

/// `address.city` or `lines[].sku`, where the node has that column.
fn field_named(node: &Node, path: &str) -> Option<Subject> {
    path.match_indices(['.', '[']).find_map(|(at, _)| {
        Some(Subject::column(&node.id, column_named(node, &path[..at])?).with_field(&path[at..]))
            .filter(|it| it.field.is_some())
    })
}

fn column_named<'n>(node: &'n Node, name: &str) -> Option<&'n Text> {
    let unquoted = name.trim_matches(['"', '`', '[', ']']);
    let in_any_case = || node.columns.iter().find(|column| column.name.eq_ignore_ascii_case(unquoted));
    node.column(name).or_else(|| node.column(unquoted)).or_else(in_any_case).map(|column| &column.name)
}
