//! What differs between two results of one query.

use colline_sql::DataKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::table::{Cell, Column};

/// How many columns are tried, each alone, as what tells rows apart.
const MAX_KEYS: usize = 4;

/// A result's rows, in no order.
#[derive(PartialEq)]
pub(crate) struct Output(Vec<Vec<Cell>>);

impl Output {
    /// Floats are cut short, since a sum depends on the order of its terms.
    pub(crate) fn new(mut rows: Vec<Vec<Cell>>, columns: &[Column]) -> Self {
        for (at, _) in columns.iter().enumerate().filter(|(_, column)| column.kind() == Some(DataKind::Float)) {
            for text in rows.iter_mut().filter_map(|row| row.get_mut(at)?.as_mut()) {
                if let Ok(number) = text.parse::<f64>() {
                    *text = if number.abs() < 1e-9 { "0".into() } else { format!("{number:.7e}") };
                }
            }
        }
        rows.sort_unstable();
        Self(rows)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The rows, with only these columns.
    fn only(&self, columns: &[usize]) -> Vec<Vec<&Cell>> {
        let mut rows: Vec<Vec<&Cell>> = self.0.iter().map(|row| columns.iter().map(|at| &row[*at]).collect()).collect();
        rows.sort_unstable();
        rows
    }

    /// Whether the two differ in these columns, taken together.
    pub(crate) fn differs(&self, other: &Self, columns: &[usize]) -> bool {
        self.len() != other.len() || self.only(columns) != other.only(columns)
    }

    fn grouped(&self, key: &[usize], column: usize) -> FxHashMap<Vec<&Cell>, Vec<&Cell>> {
        let mut groups: FxHashMap<Vec<&Cell>, Vec<&Cell>> = FxHashMap::default();
        for row in self.only(&[key, &[column]].concat()) {
            groups.entry(row[..key.len()].to_vec()).or_default().push(row[key.len()]);
        }
        groups
    }

    /// Whether rows that are in both have other values of the column. Rows that come or go do not count.
    /// A row is known by its `steady` columns, or by one of them that is unique.
    pub(crate) fn moved(&self, after: &Self, column: usize, steady: &[usize]) -> bool {
        let is_unique = |at: &&usize| {
            [self, after]
                .iter()
                .all(|own| own.0.iter().map(|row| &row[**at]).collect::<FxHashSet<_>>().len() == own.len())
        };
        let unique = steady.iter().filter(is_unique).take(MAX_KEYS).map(std::slice::from_ref);
        [steady].into_iter().chain(unique).any(|key| {
            let later = after.grouped(key, column);
            let changed = |(key, values): (&Vec<&Cell>, &Vec<&Cell>)| {
                later.get(key).is_some_and(|own| own.len() == values.len() && own != values)
            };
            self.grouped(key, column).iter().any(changed)
        })
    }

    /// Whether the column now has values that only the changed input has, and no other new ones.
    pub(crate) fn takes(&self, after: &Self, column: usize, marked: &FxHashSet<&Cell>) -> bool {
        let before: FxHashSet<&Cell> = self.0.iter().map(|row| &row[column]).collect();
        let new: FxHashSet<&Cell> =
            after.0.iter().map(|row| &row[column]).filter(|value| value.is_some() && !before.contains(value)).collect();
        // One number could be a sum's by chance.
        new.len() >= 2 && new.is_subset(marked)
    }
}
