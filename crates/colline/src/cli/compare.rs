//! `diff` and `check`.

use std::path::{Path, PathBuf};

use colline::Dialect;
use colline_graph::diff::{Judge, Severity, diff};
use colline_project::{Analysis, Depth, Revision, read_text, repository_top};

use super::arguments::{Comparison, FailOn, ReportFormat};
use super::inputs::Options;
use super::{Failure, Outcome, output, report, view};

/// One side: a path, in the work tree or in a commit.
struct Side {
    revision: Option<String>,
    path: Option<PathBuf>,
}

struct Analysed {
    analysis: Analysis,
    is_strict: bool,
    /// Where the graph's paths start, in the work tree.
    root: PathBuf,
    /// Its files last as long as this does.
    _copy: Option<Revision>,
}

impl Side {
    fn parse(argument: PathBuf) -> Self {
        match argument.to_str().and_then(|text| text.strip_prefix("git:")) {
            Some(rest) => {
                let (revision, path) = rest.split_once(':').unwrap_or((rest, ""));
                Self { revision: Some(revision.into()), path: (!path.is_empty()).then(|| Self::locate(path)) }
            }
            None => Self { revision: None, path: Some(argument) },
        }
    }

    /// As for git, a path is from the top of the repository unless it starts with a dot. One that is only here will do too.
    fn locate(path: &str) -> PathBuf {
        let here = std::env::current_dir().unwrap_or_default();
        let from_top = repository_top(&here).map(|top| top.join(path));
        let is_from_here = Path::new(path).starts_with(".") || Path::new(path).starts_with("..");
        from_top.filter(|found| !is_from_here && (found.exists() || !Path::new(path).exists())).unwrap_or(path.into())
    }

    fn analysed(&self, path: &Path, options: &Options, depth: Depth) -> Result<Analysed, Failure> {
        let shown = path.display().to_string();
        if self.revision.is_none()
            && !path.exists()
            && shown != "-"
            && !shown.contains("://")
            && Revision::is_known(&shown)
        {
            return Err(Failure::Refused(format!(
                "there is no file or folder {shown}; for a commit or a branch, write git:{shown}"
            )));
        }
        let copy = self.revision.as_ref().map(|revision| Revision::read(revision, path)).transpose()?;
        let in_commit = |failure: Failure| match (&copy, &self.revision) {
            (Some(copy), Some(revision)) => Failure::Refused(format!(
                "in git:{revision}, {}",
                failure.to_string().replace(&copy.path.display().to_string(), &path.display().to_string())
            )),
            _ => failure,
        };
        let read = [copy.as_ref().map_or(path.into(), |copy| copy.path.clone())];
        let config = options.config(&read).map_err(in_commit)?;
        let mut analysis = options.analyze(&config, &read, depth).map_err(in_commit)?;
        analysis.hide_temporary_if(config.hide_temporary && depth > Depth::Graph);
        let above = copy
            .as_ref()
            .and_then(|copy| copy.path.strip_prefix(&analysis.sources.root).ok())
            .map(|within| within.iter().count());
        let in_work_tree = || Some(std::path::absolute(path).ok()?.ancestors().nth(above?)?.to_owned());
        Ok(Analysed {
            root: in_work_tree().unwrap_or(analysis.sources.root.clone()),
            analysis,
            is_strict: config.strict,
            _copy: copy,
        })
    }
}

impl Analysed {
    /// A file's words, and those of the SQL that it is rendered to.
    fn words(&self, file: &str) -> Option<Vec<String>> {
        let (lineage, sources) = (&self.analysis.lineage, &self.analysis.sources);
        let outputs =
            lineage.jobs().iter().filter(|job| job.file.as_deref() == Some(file)).flat_map(|job| &job.outputs);
        let rendered =
            outputs.filter_map(|table| self.analysis.rendered.get(lineage.node(table)?.dbt.as_deref()?).cloned());
        let texts: Vec<String> =
            sources.files.get(file).and_then(|path| read_text(path).ok()).into_iter().chain(rendered).collect();
        (!texts.is_empty())
            .then(|| texts.iter().map(|text| text.split_whitespace().collect::<String>().to_lowercase()).collect())
    }
}

/// A model that is enabled on neither side is in neither graph, so a change to it would pass unseen.
fn disabled_changes<'a>(old: &'a Analysed, new: &'a Analysed) -> impl Iterator<Item = String> + 'a {
    let was_enabled =
        |file: &String| old.analysis.sources.files.contains_key(file) && !old.analysis.disabled.contains(file);
    let has_sources = !old.analysis.sources.files.is_empty();
    let unseen = move |file: &&String| has_sources && !was_enabled(file) && old.words(file) != new.words(file);
    new.analysis
        .disabled
        .iter()
        .filter(unseen)
        .map(|file| format!("{file} has changed, but is disabled and so not compared; --target or --var may enable it"))
}

pub(super) fn run(comparison: Comparison, usual: FailOn) -> Result<Outcome, Failure> {
    let (old, new) = (Side::parse(comparison.old), Side::parse(comparison.new));
    // A commit with no path of its own is read at the other side's.
    let new_path = new.path.clone().or(old.path.clone().filter(|_| old.revision.is_some())).unwrap_or(".".into());
    let old_path = old.path.clone().unwrap_or(new_path.clone());
    if old_path.as_os_str() == "-" && new_path.as_os_str() == "-" {
        return Err(Failure::Refused("only one side can be standard input".into()));
    }
    let depth = if comparison.format == Some(ReportFormat::Html) { Depth::Excerpts } else { Depth::Graph };
    let old = old.analysed(&old_path, &comparison.options, Depth::Graph)?;
    let new = new.analysed(&new_path, &comparison.options, depth)?;

    let dialect: Dialect = new
        .analysis
        .lineage
        .metadata()
        .and_then(|metadata| metadata.dialect.as_ref()?.parse().ok())
        .unwrap_or_default();
    let known = std::cell::RefCell::new(std::collections::BTreeMap::new());
    let judge = Judge {
        is_same_expression: &|a, b| colline_sql::is_same_expression(a, b, dialect),
        has_changed: &|file| {
            *known.borrow_mut().entry(file.to_owned()).or_insert_with(|| Some(old.words(file)? != new.words(file)?))
        },
    };
    let mut found = diff(&old.analysis.lineage, &new.analysis.lineage, &judge);
    found.notes.extend(disabled_changes(&old, &new));
    let fails = |severity| match comparison.fail_on.unwrap_or(usual) {
        FailOn::Breaking => severity == Severity::Breaking,
        FailOn::Any => true,
        FailOn::None => false,
    };
    let is_gate_in_actions =
        usual == FailOn::Breaking && std::env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true");
    let format =
        comparison.format.unwrap_or(if is_gate_in_actions { ReportFormat::Github } else { ReportFormat::Text });
    let has_failed = found.findings.iter().any(|finding| fails(finding.severity));
    comparison.output.write(|out| match format {
        ReportFormat::Text => report::text(&found, out),
        ReportFormat::Json => report::json(&found, has_failed, out),
        ReportFormat::Markdown => report::markdown(&found, out),
        ReportFormat::Github => report::github(&found, &fails, &new.root, out),
        ReportFormat::Html => view::write_changes(&found, &new.analysis, out),
    })?;
    if let count @ 1.. = new.analysis.lineage.diagnostics().len() {
        output::say(&format!(
            "warning: the new side has {}, which `colline analyze` shows",
            super::summary::counted(count, "diagnostic")
        ));
    }
    let has_findings = has_failed || (new.is_strict && !new.analysis.lineage.diagnostics().is_empty());
    std::mem::forget((old.analysis, new.analysis));
    Ok(if has_findings { Outcome::Findings } else { Outcome::Done })
}
