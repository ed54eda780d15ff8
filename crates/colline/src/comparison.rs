//! What changed between two versions, and whether that passes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use colline_graph::diff::{Affected, Change, Diff, Finding, Judge, Level, Severity};
use colline_sql::Dialect;

use crate::{Analyzed, Name, NameError, Project, Subject};

/// What changed between two versions. Each side is a [`Lineage`](crate::Lineage) or a [`Project`].
///
/// Between two projects it also knows which files changed. An edit to SQL that could not be analysed is then found.
///
/// ```
/// use colline::Analyzer;
/// use colline::answers::{Change, Severity};
///
/// let old = Analyzer::new().analyze_sql("create view totals as select sum(amount) as total from orders")?;
/// let new = Analyzer::new().analyze_sql("create view totals as select avg(amount) as total from orders")?;
///
/// let finding = &colline::diff(&old, &new).findings[0];
/// assert_eq!((finding.change, finding.severity), (Change::ChangedEdge, Severity::Breaking));
/// assert!(colline::diff(&old, &old).findings.is_empty());
/// # Ok::<(), colline::Error>(())
/// ```
pub fn diff(old: &impl Analyzed, new: &impl Analyzed) -> Diff {
    let mut diff = with_judge(old, new, |judge| colline_graph::diff::diff(old.graph(), new.graph(), judge));
    if let Some((old, new)) = old.project().zip(new.project()) {
        diff.notes.extend(disabled_changes(old, new));
    }
    diff
}

/// The models to build again when `old` becomes `new`: those that changed, and those that use a column or rows that did.
///
/// Neither side should have its temporary tables hidden, since the changes inside those can then be missed.
///
/// ```
/// use colline::Analyzer;
///
/// let readers = "create view by_price as select price from lines; create view by_item as select item from lines";
/// let old = Analyzer::new().analyze_sql(&format!("create view lines as select item, price from sales; {readers}"))?;
/// let new = Analyzer::new().analyze_sql(&format!("create view lines as select item, -price as price from sales; {readers}"))?;
///
/// let names: Vec<_> = colline::affected(&old, &new).models.into_iter().map(|model| model.name).collect();
/// assert_eq!(names, ["by_price", "lines"]);
/// # Ok::<(), colline::Error>(())
/// ```
pub fn affected(old: &impl Analyzed, new: &impl Analyzed) -> Affected {
    // There, dbt drops a table with CASCADE in order to build it again.
    let drops_views = matches!(dialect_of(new), Dialect::Postgres | Dialect::Redshift);
    with_judge(old, new, |judge| colline_graph::diff::affected(old.graph(), new.graph(), judge, drops_views))
}

fn dialect_of(side: &impl Analyzed) -> Dialect {
    side.graph().metadata().and_then(|metadata| metadata.dialect.as_ref()?.parse().ok()).unwrap_or_default()
}

pub(crate) fn with_judge<T>(old: &impl Analyzed, new: &impl Analyzed, compare: impl FnOnce(&Judge) -> T) -> T {
    let dialect = dialect_of(new);
    let projects = old.project().zip(new.project());
    let compared_files = RefCell::new(BTreeMap::new());
    let has_changed = |file: &str| {
        let (old, new) = projects?;
        let compare = || Some(words(old, file)? != words(new, file)?);
        *compared_files.borrow_mut().entry(file.to_owned()).or_insert_with(compare)
    };
    let judge = Judge {
        is_same_expression: &|a, b| colline_sql::is_same_expression(a, b, dialect),
        is_same_type: &|a, b| colline_sql::is_same_type(a, b, dialect),
        are_different_types: &|a, b| colline_sql::are_different_types(a, b, dialect),
        has_changed: &has_changed,
    };
    colline_sql::with_stack(|| compare(&judge))
}

/// Compares two versions as [`diff`] does, and says whether the changes pass.
///
/// ```
/// use colline::{Analyzer, CheckOptions, FailOn};
///
/// let old = Analyzer::new().analyze_sql("create view ids as select id from orders")?;
/// let new = Analyzer::new().analyze_sql("create view ids as select id, placed from orders")?;
///
/// assert!(colline::check(&old, &new, &CheckOptions::default()).passed());
/// assert!(!colline::check(&old, &new, &CheckOptions::default().fail_on(FailOn::Any)).passed());
/// assert!(colline::check(&new, &old, &CheckOptions::default()).failures().count() > 0);
/// # Ok::<(), colline::Error>(())
/// ```
pub fn check(old: &impl Analyzed, new: &impl Analyzed, options: &CheckOptions) -> Verdict {
    let diff = diff(old, new);
    let mut options = options.clone();
    // Accepting either name of a rename accepts the other too.
    for finding in &diff.findings {
        let names = match (finding.change, finding.about.table(), &finding.old, &finding.new) {
            (Change::RenamedColumn, Some(table), Some(old), Some(new)) => {
                [old, new].map(|name| Subject::column(table, name.as_str()))
            }
            (Change::RenamedTable, _, Some(old), Some(new)) => [old, new].map(|name| Subject::table(name.as_str())),
            _ => continue,
        };
        if names.iter().any(|name| options.accepted.contains(name)) {
            options.accepted.extend(names);
        }
    }
    Verdict { diff, options }
}

/// Which changes a [`check`] refuses. By default, those that are breaking.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CheckOptions {
    fail_on: FailOn,
    accepted: Vec<Subject>,
}

impl CheckOptions {
    /// Fails on these changes.
    pub fn fail_on(self, fail_on: FailOn) -> Self {
        Self { fail_on, ..self }
    }

    /// Lets the changes of a table or a column pass, unless they fail a build. Either side may have the name.
    ///
    /// ```
    /// use colline::{Analyzer, CheckOptions};
    ///
    /// let old = Analyzer::new().analyze_sql("create view lines as select price from sales")?;
    /// let new = Analyzer::new().analyze_sql("create view lines as select round(price) as price from sales")?;
    ///
    /// assert!(colline::check(&old, &new, &CheckOptions::default().accept("lines.price", &old, &new)?).passed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn accept(mut self, name: impl Name, old: &impl Analyzed, new: &impl Analyzed) -> Result<Self, NameError> {
        match (crate::questions::find_all(new.graph(), [&name]), crate::questions::find_all(old.graph(), [&name])) {
            (Err(error), Err(_)) => return Err(error),
            (in_new, in_old) => self.accepted.extend(in_new.into_iter().chain(in_old).flatten()),
        }
        Ok(self)
    }
}

/// The changes that fail a [`check`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailOn {
    /// Those that can break a reader or change its results.
    #[default]
    Breaking,
    /// All of them.
    Any,
    /// None of them.
    None,
    /// Those after which something will fail to build or to run.
    Build,
}

/// The result of a [`check`].
#[derive(Debug)]
#[must_use]
pub struct Verdict {
    diff: Diff,
    options: CheckOptions,
}

impl Verdict {
    /// Whether no change fails the check.
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The changes that fail it.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.diff.findings.iter().filter(|finding| self.fails(finding))
    }

    /// Whether this change fails it.
    pub fn fails(&self, finding: &Finding) -> bool {
        let is_refused = match self.options.fail_on {
            FailOn::Build => finding.level == Level::Build,
            FailOn::Breaking => finding.severity == Severity::Breaking,
            FailOn::Any => true,
            FailOn::None => false,
        };
        is_refused && !self.accepts(finding)
    }

    /// Whether this change is of a table or a column that [`CheckOptions::accept`] lets pass.
    pub fn accepts(&self, finding: &Finding) -> bool {
        let covers = |subject: &Subject| {
            finding.about.table() == Some(&subject.table)
                && (subject.column.is_none() || subject.column.as_ref() == finding.about.column())
        };
        finding.level != Level::Build && self.options.accepted.iter().any(covers)
    }

    /// Every change, and the notes on what could not be compared.
    pub fn diff(&self) -> &Diff {
        &self.diff
    }
}

/// A file's text, and that of the SQL that it is rendered to, without white space or case outside quotes.
fn words(project: &Project, file: &str) -> Option<Vec<String>> {
    let analysis = project.analysis();
    let jobs = analysis.lineage.jobs().iter().filter(|job| job.file.as_deref() == Some(file));
    let models = jobs.flat_map(|job| &job.outputs).filter_map(|table| analysis.lineage.node(table)?.dbt.as_deref());
    let rendered = models.filter_map(|model| analysis.rendered.get(model)).map(String::as_str);
    let source = project.text(file);
    let words: Vec<String> = source.as_deref().into_iter().chain(rendered).map(squeezed).collect();
    if words.is_empty() { None } else { Some(words) }
}

fn squeezed(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut open_quote = None;
    for letter in text.chars() {
        match open_quote {
            // A lone quote in a comment must not make all that follows a string.
            Some(quote) if letter == quote || letter == '\n' => open_quote = None,
            Some(_) => kept.push(letter),
            None if letter == '\'' || letter == '"' => open_quote = Some(letter),
            None if letter.is_whitespace() => {}
            None => kept.extend(letter.to_lowercase()),
        }
    }
    kept
}

/// A model that is enabled on neither side is in neither graph, so a change to it would pass unseen.
fn disabled_changes(old: &Project, new: &Project) -> Vec<String> {
    let old_files = &old.analysis().sources.files;
    let mut notes = Vec::new();
    if old_files.is_empty() {
        return notes;
    }
    for file in &new.analysis().disabled {
        let was_enabled = old_files.contains_key(file) && !old.analysis().disabled.contains(file);
        if !was_enabled && words(old, file) != words(new, file) {
            notes.push(format!(
                "{file} has changed, but is disabled and so not compared; --target or --var may enable it"
            ));
        }
    }
    notes
}
