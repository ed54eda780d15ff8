//! A diff, for a terminal, a program, a pull request or GitHub Actions. This file has what all of those say.

mod annotations;
mod formulas;
mod list;
mod markdown;
mod text;

use colline::answers::{Entry, EntryKind, Level, ReachedTable, Review};
use colline::{FailOn, Verdict};

use super::summary::counted;

/// How many names a line lists before it counts the rest.
const MAX_NAMES: usize = 6;

pub(super) struct Report<'v> {
    verdict: &'v Verdict,
    fail_on: FailOn,
    review: &'v Review,
    /// Those to show, with the ones that fail the check first.
    entries: Vec<&'v Entry>,
}

/// A piece of a line. Whatever comes from the user's code is `Code`, and is never read as markup.
enum Piece {
    Words(String),
    Code(String),
}

fn words(text: impl Into<String>) -> Piece {
    Piece::Words(text.into())
}

fn code(text: impl Into<String>) -> Piece {
    Piece::Code(text.into())
}

fn plain(line: &[Piece]) -> String {
    line.iter().map(|(Piece::Words(text) | Piece::Code(text))| text.as_str()).collect()
}

impl<'v> Report<'v> {
    pub(super) fn new(verdict: &'v Verdict, fail_on: FailOn) -> Self {
        let review = &verdict.diff().review;
        let mut report = Self { verdict, fail_on, review, entries: Vec::new() };
        let mut entries: Vec<&Entry> = review.entries.iter().filter(|entry| !entry.follows).collect();
        // What only follows from another change is shown if nothing else would explain the verdict.
        let is_unexplained = !verdict.passed() && !entries.iter().any(|entry| report.fails(entry));
        let is_needed =
            |entry: &&Entry| entry.follows && (entries.is_empty() || (is_unexplained && report.fails(entry)));
        entries.extend(review.entries.iter().filter(is_needed).collect::<Vec<_>>());
        entries.sort_by_key(|entry| (entry.level, !report.fails(entry)));
        report.entries = entries;
        report
    }

    fn fails(&self, entry: &Entry) -> bool {
        entry.findings.iter().any(|position| self.verdict.fails(&self.verdict.diff().findings[*position]))
    }

    fn is_accepted(&self, entry: &Entry) -> bool {
        entry.findings.iter().all(|position| self.verdict.accepts(&self.verdict.diff().findings[*position]))
    }

    fn at(&self, level: Level) -> Vec<&'v Entry> {
        self.entries.iter().copied().filter(|entry| entry.level == level).collect()
    }

    /// The verdict, in one line.
    pub(super) fn headline(&self) -> String {
        if self.entries.is_empty() {
            return "No changes.".into();
        }
        let mut counts = Vec::new();
        for (level, noun, rest) in [
            (Level::Build, "fault", " will fail the build"),
            (Level::Values, "change", " can alter results"),
            (Level::Additive, "additive change", ""),
        ] {
            match self.at(level).len() {
                0 => {}
                count => counts.push(counted(count, noun) + rest),
            }
        }
        let verdict = match self.fail_on {
            FailOn::None => "",
            _ if self.verdict.passed() => "Passed: ",
            _ => "Failed: ",
        };
        format!("{verdict}{}.", counts.join(", "))
    }

    /// Each entry that is shown, with its line.
    #[cfg(feature = "editors")]
    pub(super) fn changes(&self) -> impl Iterator<Item = (&'v Entry, String)> {
        self.entries.iter().map(|entry| (*entry, plain(&self.line(entry, 120))))
    }

    /// What an entry says, with each formula cut to about `width` characters.
    fn line(&self, entry: &Entry, width: usize) -> Vec<Piece> {
        let (old, new) = formulas::abridged(entry.old.as_deref(), entry.new.as_deref(), width);
        let mut line = vec![code(&entry.name)];
        let verb = match entry.kind {
            EntryKind::Added => " is added",
            EntryKind::Removed => " is removed",
            EntryKind::Renamed => " is renamed to ",
            EntryKind::Rows if entry.level == Level::Additive => " has another order",
            EntryKind::Rows => " has other rows",
            EntryKind::Unanalysed => " could not be analysed in full",
            _ => "",
        };
        line.push(words(verb));
        let has_texts = old.is_some() || new.is_some();
        if let (EntryKind::Config | EntryKind::Changed, Some(what), true) = (entry.kind, &entry.detail, has_texts) {
            line.extend([words(", "), code(what)]);
        }
        match (entry.kind, old, new) {
            (EntryKind::Renamed, _, Some(name)) => line.push(code(name)),
            (EntryKind::Added, _, Some(formula)) => line.extend([words(" as "), code(formula)]),
            (EntryKind::Removed, ..) | (_, None, None) => {}
            (_, Some(old), Some(new)) => line.extend([words(": "), code(old), words(" → "), code(new)]),
            (_, Some(old), None) => line.extend([words(": no longer "), code(old)]),
            (_, None, Some(new)) => line.extend([words(": now "), code(new)]),
        }
        if let Some(detail) = &entry.detail
            && (!has_texts || matches!(entry.kind, EntryKind::Removed | EntryKind::Renamed))
        {
            line.extend([words(": "), code(formulas::cut(detail, 2 * width))]);
        }
        if self.is_accepted(entry) {
            line.push(words(" (accepted)"));
        }
        line
    }

    /// The tables that the changes reach, less the changed ones that nothing else reaches.
    fn downstream(&self) -> impl Iterator<Item = &'v ReachedTable> {
        self.review.tables.iter().filter(|table| table.from.is_some())
    }

    /// The models, tests, dashboards and owners that are reached, each with its heading.
    fn reached(&self) -> Vec<(String, Vec<Piece>)> {
        let name = |table: &ReachedTable| match &table.columns[..] {
            [column] => format!("{}.{column}", table.name),
            _ => table.name.clone(),
        };
        let lists: [(&str, Vec<String>, usize); 4] = [
            ("downstream table", self.downstream().map(name).collect(), MAX_NAMES),
            // Their names are long, and say little that the tables' do not.
            ("test", self.review.test_names().into_iter().map(Into::into).collect(), 2),
            ("exposure", self.review.exposures.iter().map(|exposure| exposure.name.to_string()).collect(), MAX_NAMES),
            ("owner", self.review.owners().into_iter().map(Into::into).collect(), MAX_NAMES),
        ];
        let mut lines = Vec::new();
        for (noun, names, most) in lists.into_iter().filter(|(_, names, _)| !names.is_empty()) {
            let mut line = vec![code(names[..names.len().min(most)].join(", "))];
            if names.len() > most {
                line.push(words(format!(" and {} more", names.len() - most)));
            }
            lines.push((counted(names.len(), noun), line));
        }
        lines
    }
}

fn heading(level: Level) -> &'static str {
    match level {
        Level::Build => "Will fail",
        Level::Values => "Results can differ",
        _ => "Additive",
    }
}

const LEVELS: [Level; 3] = [Level::Build, Level::Values, Level::Additive];
