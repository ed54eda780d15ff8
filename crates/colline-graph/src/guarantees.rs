//! What keys and tests promise of a table's rows.

use rustc_hash::FxHashMap;

use crate::{ColumnRef, Key, KeyCheck, KeyKind, Lineage, Node, Test, Text, last_part};

#[derive(Clone, Debug, PartialEq)]
pub enum Promise {
    /// No two rows have the same values, unless one of them is NULL.
    Unique,
    NotNull,
    /// Values that are not NULL are among those of these columns of this table.
    References(Text, Vec<Text>),
}

#[derive(Clone, Copy, Debug)]
pub enum Basis<'g> {
    Key(&'g Key),
    Test(&'g Test),
    /// `NOT NULL` in the column's definition.
    Definition,
    /// Something outside the graph, by a number that its caller chose.
    Stated(usize),
}

#[derive(Clone, Debug)]
pub struct Guarantee<'g> {
    pub columns: Vec<Text>,
    pub promise: Promise,
    pub basis: Basis<'g>,
    /// `colline verify` has found rows that break it.
    pub is_refuted: bool,
}

/// A test that can pass though rows fail it promises nothing.
pub struct Guarantees<'g> {
    lineage: &'g Lineage,
    by_table: FxHashMap<Text, Vec<Guarantee<'g>>>,
}

impl<'g> Guarantees<'g> {
    pub fn new(lineage: &'g Lineage) -> Self {
        let mut all = Self { lineage, by_table: FxHashMap::default() };
        for node in &lineage.nodes {
            for column in node.columns.iter().filter(|column| column.not_null) {
                all.add(&node.id, vec![column.name.clone()], Promise::NotNull, Basis::Definition);
            }
            node.keys.iter().for_each(|key| all.add_key(lineage, node, key));
        }
        for test in lineage.tests.iter().filter(|test| !test.tolerant && !test.columns.is_empty()) {
            let Some(promise) = promise_of(lineage, test) else { continue };
            all.add(&test.table, as_listed(lineage, &test.table, &test.columns), promise, Basis::Test(test));
        }
        all
    }

    pub fn add(&mut self, table: &Text, columns: Vec<Text>, promise: Promise, basis: Basis<'g>) {
        let mut checks = self.lineage.key_checks_of(table).iter().filter(|check| columns == [check.column.clone()]);
        let is_refuted = checks.any(|check| match &promise {
            Promise::Unique => check.repeats > 0,
            Promise::NotNull => check.nulls > 0,
            Promise::References(other, _) => check.missing > 0 && check.references.as_ref() == Some(other),
        });
        self.by_table.entry(table.clone()).or_default().push(Guarantee { columns, promise, basis, is_refuted });
    }

    /// Says that these columns identify a row, as those of a primary key do.
    pub fn add_identity(&mut self, table: &Text, columns: Vec<Text>, basis: Basis<'g>) {
        columns.iter().for_each(|column| self.add(table, vec![column.clone()], Promise::NotNull, basis));
        self.add(table, columns, Promise::Unique, basis);
    }

    /// Forgets a table's keys, for one whose readers also see rows that those do not cover.
    pub fn forget_keys(&mut self, table: &str) {
        if let Some(all) = self.by_table.get_mut(table) {
            all.retain(|guarantee| guarantee.promise == Promise::NotNull || !matches!(guarantee.basis, Basis::Key(_)));
        }
    }

    fn add_key(&mut self, lineage: &Lineage, node: &Node, key: &'g Key) {
        let (columns, basis) = (as_listed(lineage, &node.id, &key.columns), Basis::Key(key));
        match key.kind {
            KeyKind::Primary => self.add_identity(&node.id, columns, basis),
            KeyKind::Unique => self.add(&node.id, columns, Promise::Unique, basis),
            KeyKind::Foreign => {
                let Some(target) = key.references.as_ref().and_then(|name| referenced(lineage, node, name)) else {
                    return;
                };
                let primary = target.keys.iter().find(|key| key.kind == KeyKind::Primary).map(|key| &key.columns);
                let named = Some(&key.referenced_columns).filter(|named| !named.is_empty()).or(primary);
                if let Some(named) = named.filter(|named| named.len() == columns.len()) {
                    let promise = Promise::References(target.id.clone(), as_listed(lineage, &target.id, named));
                    self.add(&node.id, columns, promise, basis);
                }
            }
        }
    }

    pub fn of(&self, table: &str) -> &[Guarantee<'g>] {
        self.by_table.get(table).map_or(&[], Vec::as_slice)
    }

    fn standing(&self, table: &str) -> impl Iterator<Item = &Guarantee<'g>> {
        self.of(table).iter().filter(|own| !own.is_refuted)
    }

    /// The counts of a key, or with a target those of a relationship.
    pub fn check(&self, column: &ColumnRef, target: Option<&ColumnRef>) -> Option<&'g KeyCheck> {
        let is_it = |check: &&KeyCheck| {
            let own_target = check.references.as_ref().zip(check.referenced_column.as_ref());
            check.column == column.column && own_target == target.map(|own| (&own.table, &own.column))
        };
        self.lineage.key_checks_of(&column.table).iter().find(is_it)
    }

    /// Whether these columns, or some of them, are unique together.
    pub fn is_unique(&self, table: &str, columns: &[Text]) -> bool {
        let is_within = |own: &Guarantee| own.columns.iter().all(|column| columns.contains(column));
        self.standing(table).any(|own| own.promise == Promise::Unique && is_within(own))
    }

    pub fn is_not_null(&self, table: &str, column: &str) -> bool {
        self.standing(table).any(|own| own.promise == Promise::NotNull && own.columns == [column])
    }

    /// The columns that hold every value of this one.
    pub fn targets(&self, table: &str, column: &str) -> impl Iterator<Item = ColumnRef> {
        self.standing(table).filter_map(move |own| match &own.promise {
            Promise::References(table, columns) if own.columns == [column] => Some(ColumnRef::new(table, &columns[0])),
            _ => None,
        })
    }
}

fn promise_of(lineage: &Lineage, test: &Test) -> Option<Promise> {
    Some(match test.kind.as_deref()? {
        "unique"
        | "dbt.unique"
        | "dbt_utils.unique_combination_of_columns"
        | "dbt_expectations.expect_column_values_to_be_unique"
        | "dbt_expectations.expect_compound_columns_to_be_unique" => Promise::Unique,
        "not_null" | "dbt.not_null" | "dbt_expectations.expect_column_values_to_not_be_null" => Promise::NotNull,
        "relationships" | "dbt.relationships" => {
            let (table, column) = (test.references.as_ref()?, test.referenced_column.clone()?);
            Promise::References(table.clone(), as_listed(lineage, table, &[column]))
        }
        _ => return None,
    })
}

/// YAML may spell a column in another case than the SQL does.
fn as_listed(lineage: &Lineage, table: &str, names: &[Text]) -> Vec<Text> {
    let node = lineage.node(table);
    let listed = |name: &Text| {
        let node = node?;
        node.column(name).or_else(|| node.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    };
    names.iter().map(|name| listed(name).map_or(name, |column| &column.name).clone()).collect()
}

/// A catalog may qualify a table more or less than the SQL does.
fn referenced<'g>(lineage: &'g Lineage, from: &Node, name: &str) -> Option<&'g Node> {
    let beside = || lineage.node(&format!("{}.{name}", from.id.rsplit_once('.')?.0));
    let by_suffix = || {
        let extends = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('.'));
        let namesakes = lineage.nodes.iter().filter(|node| last_part(&node.id).eq_ignore_ascii_case(last_part(name)));
        let is_it = |node: &&Node| {
            let (id, name) = (node.id.to_lowercase(), name.to_lowercase());
            id == name || extends(&id, &name) || extends(&name, &id)
        };
        <[_; 1]>::try_from(namesakes.filter(is_it).collect::<Vec<_>>()).ok().map(|[only]| only)
    };
    lineage.node(name).or_else(beside).or_else(by_suffix)
}
