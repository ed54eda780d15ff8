//! References that a change leaves dangling, and changes that could not be analysed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{About, Change, Comparison, Level};
use crate::{Category, Diagnostic, DiagnosticCode, Job, Lineage, Node, NodeKind, Text, last_part};

const QUERY_MATERIALIZATIONS: [&str; 7] =
    ["view", "table", "incremental", "ephemeral", "snapshot", "materialized_view", "dynamic_table"];

/// What stays the same when a diagnostic's line moves.
type Identity<'d> = (Category, Option<&'d Text>, Option<&'d Text>, Option<String>);

fn identity(diagnostic: &Diagnostic) -> Identity<'_> {
    let reference = diagnostic.reference.as_ref().map(|name| name.rsplit('.').next().unwrap_or(name).to_lowercase());
    (diagnostic.category, diagnostic.job.as_ref().or(diagnostic.file.as_ref()), diagnostic.subject.as_ref(), reference)
}

pub(super) fn job_of<'g>(lineage: &'g Lineage, diagnostic: &Diagnostic) -> Option<&'g Job> {
    let name = diagnostic.job.as_ref()?;
    Some(&lineage.jobs[lineage.jobs.binary_search_by(|job| job.name.cmp(name)).ok()?])
}

/// The old side's diagnostics, each of which excuses one like it on the new side.
struct Known<'g>(FxHashMap<Identity<'g>, usize>);

impl<'g> Known<'g> {
    /// One whose job is gone may have moved with its code, as when a model is renamed, so its job does not count.
    fn new(old: &'g Lineage, new: &Lineage) -> Self {
        let mut counts: FxHashMap<Identity, usize> = FxHashMap::default();
        for diagnostic in &old.diagnostics {
            let mut identity = identity(diagnostic);
            if diagnostic.job.is_some() && job_of(new, diagnostic).is_none() {
                identity = Self::without_job(identity);
            }
            *counts.entry(identity).or_default() += 1;
        }
        Self(counts)
    }

    /// The subject of a template's diagnostic is its model's name.
    fn without_job((category, _, subject, reference): Identity<'g>) -> Identity<'g> {
        (category, None, subject.filter(|_| category != Category::Template), reference)
    }

    fn take(&mut self, identity: &Identity<'g>) -> bool {
        match self.0.get_mut(identity) {
            Some(count @ 1..) => *count -= 1,
            _ => return false,
        }
        true
    }
}

/// How a diagnostic is reported: the kind of its finding, its level, and whether it is breaking.
type Judgement = (Change, Level, bool);

const DANGLING: Judgement = (Change::DanglingReference, Level::Build, true);
const UNKNOWN_EFFECT: Judgement = (Change::Unanalysed, Level::Values, true);
const DOUBTFUL: Judgement = (Change::Unanalysed, Level::Values, false);

impl Comparison<'_> {
    pub(super) fn compare_faults(&mut self) {
        let (old, new) = (self.old.lineage, self.new.lineage);
        let mut known = Known::new(old, new);
        let changed_tables = self.tables_with(|finding| !finding.is_incidental);
        let is_unrecorded = self.old.is_from_earlier_release();
        let partial_jobs: FxHashSet<&Text> =
            new.diagnostics.iter().filter(|it| it.category == Category::Template).flat_map(|it| &it.job).collect();
        let (mut unseen, mut reported) = (0, FxHashSet::default());
        for diagnostic in &new.diagnostics {
            let job = job_of(new, diagnostic);
            let table = job.and_then(|job| job.outputs.first());
            let is_unrecorded_hook = is_unrecorded && job.is_some_and(|job| job.hook);
            let is_changed = !is_unrecorded_hook && table.is_some_and(|table| changed_tables.contains(table));
            let is_in_new_job = job.is_some_and(|job| !job.hook) && job_of(old, diagnostic).is_none();
            let was_there = known.take(&identity(diagnostic))
                || (is_in_new_job && known.take(&Known::without_job(identity(diagnostic))))
                || (is_unrecorded && is_newly_reported(diagnostic, job) && !is_in_new_job && !is_changed);
            if is_unrecorded && self.is_old_fault_of_tool(diagnostic, table) {
                continue;
            }
            let (change, level, is_breaking) = if diagnostic.code == Some(DiagnosticCode::MissingProfile) {
                continue;
            } else if was_there {
                let is_edited = table
                    .and_then(|table| self.has_other_unread_code(table))
                    .or_else(|| (self.judge.has_changed)(diagnostic.file.as_ref()?));
                if is_edited != Some(true) && !is_changed {
                    unseen += usize::from(is_edited.is_none() && diagnostic.category != Category::Invalid);
                    continue;
                }
                if !reported.insert((&diagnostic.file, table, diagnostic.category)) {
                    continue;
                }
                self.judge_old(diagnostic, table)
            } else {
                let is_partial = diagnostic.job.as_ref().is_some_and(|job| partial_jobs.contains(job));
                self.judge_new(diagnostic, is_partial || self.may_be_other_syntax(diagnostic, table))
            };
            let finding = self.add(change, is_breaking, table.map_or(About::File {}, About::of_table));
            finding.level = level;
            finding.detail = Some(match (&diagnostic.detail, change) {
                (Some(cause), _) if diagnostic.category == Category::Unresolved => {
                    format!("{} ({cause})", diagnostic.reference.clone().unwrap_or_default())
                }
                (Some(cause), Change::Invalid | Change::DanglingReference) => cause.to_string(),
                _ => diagnostic.to_string(),
            });
            finding.file = diagnostic.file.clone();
            finding.line = diagnostic.line;
            finding.line_column = diagnostic.column;
        }
        if unseen > 0 {
            self.diff.notes.push(format!("both sides have {unseen} of the same diagnostics, and with no sources to compare, a change in what those cover is not seen"));
        }
        self.find_orphaned_readers();
    }

    /// Whether it is of a BI tool's files, which an earlier release did not read, and of no column that the change removes.
    fn is_old_fault_of_tool(&self, diagnostic: &Diagnostic, table: Option<&Text>) -> bool {
        use DiagnosticCode as Code;
        let is_of_tool = table.and_then(|table| self.new.lineage.node(table)).is_some_and(Node::is_inside_tool)
            || matches!(
                diagnostic.code,
                Some(Code::InvalidDefinition | Code::UnsupportedDefinition | Code::UnknownView)
            );
        is_of_tool && !diagnostic.reference.as_deref().is_some_and(|name| self.has_removed_column(last_part(name)))
    }

    /// Whether a syntax error may be ours: the project had the same one elsewhere, or the model is built by a
    /// materialization of its own, whose body need not be a query.
    fn may_be_other_syntax(&self, diagnostic: &Diagnostic, table: Option<&Text>) -> bool {
        let materialized = table.and_then(|table| self.new.lineage.node(table)?.materialized.as_deref());
        let is_alike = |old: &Diagnostic| old.category == Category::Syntax && old.detail == diagnostic.detail;
        diagnostic.category == Category::Syntax
            && (materialized.is_some_and(|way| !QUERY_MATERIALIZATIONS.contains(&way))
                || self.old.lineage.diagnostics.iter().any(is_alike))
    }

    /// One that only the new side has. Where it `is_unsure`, what is at fault may not be what the engine would be given.
    fn judge_new(&self, diagnostic: &Diagnostic, is_unsure: bool) -> Judgement {
        use DiagnosticCode as Code;
        let reference = diagnostic.reference.as_deref().unwrap_or_default();
        match (&diagnostic.code, diagnostic.category) {
            (Some(Code::UnknownColumn), _) if !is_unsure || self.has_removed_column(last_part(reference)) => DANGLING,
            (Some(Code::UnknownWindow | Code::ColumnCount) | None, Category::Unresolved) if !is_unsure => DANGLING,
            (Some(Code::UnknownView), _) if self.has_removed_view(reference) => DANGLING,
            (_, Category::Unresolved) => (Change::DanglingReference, Level::Values, true),
            (Some(Code::UnknownModel), _) => DANGLING,
            (Some(Code::UnknownMacro), _)
                if !self.old.lineage.diagnostics.iter().any(|old| old.reference == diagnostic.reference) =>
            {
                DANGLING
            }
            (_, Category::Template) if self.has_removed_model(reference) => DANGLING,
            (Some(Code::InvalidTemplate), _) => (Change::Unanalysed, Level::Build, true),
            // Only dbt's have no job. Two files of plain SQL may share a name.
            (Some(Code::DuplicateModel), _) if diagnostic.job.is_none() => (Change::Invalid, Level::Build, true),
            (Some(Code::ModelCycle | Code::AmbiguousName), _) => (Change::Invalid, Level::Build, true),
            (_, Category::Invalid) if !is_unsure => (Change::Invalid, Level::Build, true),
            (Some(Code::SyntaxError | Code::UnclosedQuote | Code::InvalidYaml), _) if !is_unsure => {
                (Change::Unanalysed, Level::Build, true)
            }
            (Some(Code::UnreadHook), _) | (_, Category::Ambiguous) => DOUBTFUL,
            _ => UNKNOWN_EFFECT,
        }
    }

    /// One that both sides have, in code that has changed. What could not be read at all may have changed in any way.
    fn judge_old(&self, diagnostic: &Diagnostic, table: Option<&Text>) -> Judgement {
        match diagnostic.category {
            _ if diagnostic.code == Some(DiagnosticCode::UnreadHook) => (Change::Unanalysed, Level::Additive, false),
            Category::Syntax | Category::NotModelled | Category::Internal | Category::Other => UNKNOWN_EFFECT,
            Category::Template if table.is_none_or(|table| self.is_blank(table)) => UNKNOWN_EFFECT,
            Category::Template | Category::Unresolved => DOUBTFUL,
            // Its code was read in full, so any change to it is listed.
            Category::Ambiguous | Category::CatalogUnavailable | Category::Invalid => {
                (Change::Unanalysed, Level::Additive, false)
            }
        }
    }

    fn has_removed_column(&self, name: &str) -> bool {
        let removed = self.diff.findings.iter().filter(|it| it.change == Change::RemovedColumn && !it.is_incidental);
        removed.filter_map(|finding| finding.about.column()).any(|column| column.eq_ignore_ascii_case(name))
    }

    /// A view that neither side has may only be in a project that was not given.
    fn has_removed_view(&self, name: &str) -> bool {
        let is_named = |node: &&Node| node.is_inside_tool() && last_part(&node.id).eq_ignore_ascii_case(name);
        self.old.lineage.nodes.iter().filter(is_named).any(|node| self.new.lineage.node(&node.id).is_none())
    }

    fn has_removed_model(&self, name: &str) -> bool {
        let has_it = |lineage: &Lineage| {
            lineage
                .nodes
                .iter()
                .filter_map(|node| node.dbt_name())
                .any(|known| known.split('.').any(|part| part == name))
        };
        has_it(self.old.lineage) && !has_it(self.new.lineage)
    }

    fn is_blank(&self, table: &Text) -> bool {
        self.new.index().edges_into_table(table).is_empty()
    }

    /// A table that nothing makes any longer looks like a source, so reading it gives no diagnostic.
    fn find_orphaned_readers(&mut self) {
        let dangling = self.tables_with(|finding| finding.change == Change::DanglingReference);
        for node in self.new.lineage.nodes.iter().filter(|node| node.kind == NodeKind::Source) {
            let was_built = self.old.lineage.node(&node.id).is_some_and(|old| old.kind != NodeKind::Source);
            if (was_built || !self.old.index().writers(&node.id).is_empty())
                && self.new.index().writers(&node.id).is_empty()
                && node.dbt.is_none()
            {
                for job in self.new.index().readers(&node.id).to_vec() {
                    // A `ref` to it has been reported already.
                    if job.outputs.iter().any(|table| dangling.contains(table))
                        && self.has_removed_model(last_part(&node.id))
                    {
                        continue;
                    }
                    let about =
                        job.outputs.first().map_or(About::File {}, |table| About::Table { table: table.clone() });
                    let finding = self.add(Change::DanglingReference, true, about);
                    finding.detail = Some(format!("{} (nothing makes it any longer)", node.id));
                    finding.place_in(job, job.place_of_read(&node.id, None));
                }
            }
        }
    }
}

/// Whether an earlier release would have said nothing of this, though the code was the same.
fn is_newly_reported(diagnostic: &Diagnostic, job: Option<&Job>) -> bool {
    use DiagnosticCode as Code;
    diagnostic.category == Category::Invalid
        || job.is_some_and(|job| job.hook)
        || matches!(diagnostic.code, Some(Code::UnreadHook | Code::UnknownProcedure | Code::UnknownFunction))
        || (diagnostic.code == Some(Code::UnknownModel) && job.is_none())
}
