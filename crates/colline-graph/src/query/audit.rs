//! The copies of tagged columns that lack the tag.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::tagged::has_tag;
use super::{Exposed, Gaps, Place, Tagged};
use crate::resolve::Index;
use crate::{Exposure, Lineage, Subject, Text};

/// Where tagged values are, with no tag to say so.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The tag that was asked about.
    pub tag: String,
    /// The columns that have it.
    pub tagged: Vec<Subject>,
    /// The copies of those that lack it. An audit fails if there are any.
    pub untagged: Vec<Untagged>,
    /// The columns that are computed from those by anything but a hash, and lack it. Whether they need it is for a person to say.
    pub derived: Vec<Untagged>,
    /// The exposures that may use a tagged column, a copy of one or a column that is derived from one.
    pub exposures: Vec<Exposure>,
    /// Why the answer may be incomplete.
    #[serde(flatten)]
    pub gaps: Gaps,
}

/// A column that holds tagged values and lacks the tag.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Untagged {
    /// The column, and the place where it is written.
    #[serde(flatten)]
    pub place: Place,
    /// A tagged column that it comes from.
    pub from: Subject,
}

/// Sorts out what the tagged columns reach. A tag on a table covers all its columns.
pub fn audit(lineage: &Lineage, reached: Tagged) -> Audit {
    let Tagged { tag, tagged, uses, gaps } = reached;
    let index = Index::new(lineage);
    let mut holders: FxHashSet<Text> = tagged.iter().map(|subject| subject.table.clone()).collect();
    let whole_column = |subject: &Subject| Subject { field: None, ..subject.clone() };
    let mut holding: FxHashSet<Subject> = tagged.iter().map(whole_column).collect();
    let mut seen: FxHashSet<Subject> = tagged.iter().cloned().collect();
    let (mut untagged, mut derived) = (Vec::new(), Vec::new());
    for found in uses.into_iter().filter(|found| found.exposed <= Exposed::Derived) {
        let (table, column) = (&found.subject.table, found.subject.column.as_deref().unwrap_or_default());
        holders.insert(table.clone());
        holding.insert(whole_column(&found.subject));
        // Nobody can read a temporary table, and what is made from it is listed.
        let is_covered =
            lineage.node(table).is_some_and(|node| node.temporary || has_tag(&node.tags, &node.meta, &tag));
        let is_in_tagged_column = found.subject.field.is_some() && tagged.iter().any(|own| own.holds(&found.subject));
        if is_covered || is_in_tagged_column || !seen.insert(found.subject.clone()) {
            continue;
        }
        let writes_it = |job: &&&crate::Job| job.place_of_write(table, column).is_some();
        let job = index.writers(table).iter().find(writes_it).copied().or_else(|| index.main_writer(table));
        let at = job.and_then(|job| job.place_of_write(table, column));
        let list = if found.exposed == Exposed::Copied { &mut untagged } else { &mut derived };
        list.push(Untagged { place: Place::new(found.subject, job, at), from: found.from });
    }
    let holds_them = |table: &Text, column: &Text| holding.contains(&Subject::column(table, column));
    let reads_any = |exposure: &&Exposure| exposure.is_reached(|table| holders.contains(table), holds_them);
    let exposures = lineage.exposures.iter().filter(reads_any).cloned().collect();
    Audit { tag, tagged, untagged, derived, exposures, gaps }
}
