//! A table whose name holds a placeholder with no value could be any table that the rest of its name fits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Direction;
use crate::{Diagnostic, DiagnosticCode, Lineage, Text};

/// The opening and the closing of each form of placeholder.
const FORMS: [(&str, &str); 5] = [("{{", "}}"), ("${", "}"), ("&{", "}"), ("$(", ")"), ("{", "}")];

/// Tells whether a diagnostic's job may read or write one of some tables, under a name that is not known.
pub(super) struct UnfilledNames<'g> {
    lineage: &'g Lineage,
    direction: Direction,
    tables: &'g FxHashSet<&'g str>,
    /// For the known parts of each such name, whether they fit one of the tables.
    fits: FxHashMap<Vec<String>, bool>,
}

impl<'g> UnfilledNames<'g> {
    pub(super) fn new(lineage: &'g Lineage, direction: Direction, tables: &'g FxHashSet<&'g str>) -> Self {
        Self { lineage, direction, tables, fits: FxHashMap::default() }
    }

    pub(super) fn may_touch(&mut self, diagnostic: &Diagnostic) -> bool {
        let (Some(DiagnosticCode::MissingVariable | DiagnosticCode::RuntimeName), Some(job)) =
            (&diagnostic.code, &diagnostic.job)
        else {
            return false;
        };
        let jobs = &self.lineage.jobs;
        let Ok(position) = jobs.binary_search_by(|other| other.name.cmp(job)) else { return false };
        let named = match self.direction {
            Direction::Downstream => &jobs[position].inputs,
            Direction::Upstream => &jobs[position].outputs,
        };
        named.iter().filter_map(known_parts).any(|parts| {
            let fits_any = |parts: &Vec<String>| self.tables.iter().any(|table| fits(parts, &table.to_lowercase()));
            *self.fits.entry(parts).or_insert_with_key(fits_any)
        })
    }
}

/// The text around the placeholders of an id, in lower case, or `None` if it has no placeholder.
fn known_parts(id: &Text) -> Option<Vec<String>> {
    if !id.contains(['{', '(', '&']) {
        return None;
    }
    let name = without_file(id).replace('"', "").to_lowercase();
    if name.contains("identifier(") || name.contains('&') {
        return Some(Vec::new());
    }
    let mut parts = Vec::new();
    let mut rest = name.as_str();
    while let Some((start, close)) =
        FORMS.iter().filter_map(|(open, close)| Some((rest.find(open)?, close))).min_by_key(|(start, _)| *start)
    {
        parts.push(rest[..start].to_owned());
        rest = rest[start..].split_once(close).map_or("", |(_, after)| after);
    }
    if parts.is_empty() {
        return None;
    }
    parts.push(rest.to_owned());
    Some(parts)
}

/// Where several files have such a name, each one's table ends in `@` and the file.
fn without_file(id: &str) -> &str {
    id.split_once('@').map_or(id, |(name, _)| name)
}

/// Whether the table has these parts in turn, and ends with the last. It may have fewer qualifiers than they do.
fn fits(parts: &[String], table: &str) -> bool {
    let Some((last, earlier)) = parts.split_last() else { return true };
    let dotted = format!(".{}", without_file(table).replace('"', ""));
    let Some(mut rest) = dotted.strip_suffix(last.as_str()) else { return last.ends_with(&dotted) };
    for part in earlier.iter().map(|part| part.trim_matches('.')) {
        match rest.split_once(part) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}
