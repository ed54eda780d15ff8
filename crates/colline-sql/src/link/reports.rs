//! Gives each bare query that defines no table a node of its own, so that two reports never share a column.

use colline_graph::Text;
use rustc_hash::FxHashMap;

use super::model::is_bare_query;
use super::parsed::ParsedUnit;
use super::{BareQueries, Unit};
use crate::syntax::Statement;

/// A unit's bare queries, outside its routines.
pub(super) struct Reports {
    /// What their ids start with.
    stem: Text,
    /// Their positions among the unit's statements.
    statements: Vec<usize>,
    /// The number of the first, once they have been given their ids.
    first_number: Option<usize>,
}

impl Reports {
    pub(super) fn find(unit: &Unit, statements: &[Statement], is_file_model: bool) -> Option<Self> {
        if is_file_model || unit.model.is_some() || unit.is_hook {
            return None;
        }
        let stem = match &unit.bare_queries {
            BareQueries::Result => return None,
            BareQueries::ReportsIfSeveral => unit.stem()?.into(),
            BareQueries::Reports(stem) => stem.clone(),
        };
        let statements: Vec<usize> =
            (0..statements.len()).filter(|position| is_bare_query(&statements[*position])).collect();
        if statements.is_empty() { None } else { Some(Self { stem, statements, first_number: None }) }
    }
}

/// For each unit, the number that its first report should have. There is none where its rows go to `__result__`.
pub(super) fn first_numbers(units: &[ParsedUnit]) -> Vec<Option<usize>> {
    let total: usize = units.iter().flat_map(|unit| &unit.reports).map(|reports| reports.statements.len()).sum();
    let mut counts: FxHashMap<&Text, usize> = FxHashMap::default();
    let mut numbers = Vec::with_capacity(units.len());
    for unit in units {
        let is_alone = total == 1 && unit.unit.bare_queries == BareQueries::ReportsIfSeveral;
        match &unit.reports {
            Some(reports) if !is_alone => {
                let count = counts.entry(&reports.stem).or_default();
                numbers.push(Some(*count + 1));
                *count += reports.statements.len();
            }
            _ => numbers.push(None),
        }
    }
    numbers
}

impl ParsedUnit {
    /// Gives whether any report's id has changed.
    pub(super) fn name_reports(&mut self, first_number: Option<usize>) -> bool {
        let Some(reports) = &mut self.reports else { return false };
        if reports.first_number == first_number {
            return false;
        }
        reports.first_number = first_number;
        for (index, position) in reports.statements.iter().enumerate() {
            let statement = &mut self.statements[*position];
            statement.bound = None;
            if let Some(syntax) = &mut statement.syntax {
                syntax.report = first_number.map(|first| format!("{}_query_{}", reports.stem, first + index).into());
            }
        }
        self.is_changed = true;
        true
    }
}
