//! What following the files has found, and the units that it makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use colline_graph::{Diagnostic, DiagnosticCode, Text};
use colline_sql::{BareQueries, Dialect, Settings, Unit};
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::Programs;
use super::calls::FunctionId;
use crate::template::BATCH_BREAK;
use crate::traced::{Place, SourceFile, Traced};
use crate::{Estate, Reading, SQL_EXTENSIONS, has_extension};

/// Those of one file, and of the functions that it calls.
#[derive(Default)]
pub(super) struct Findings {
    entry: Text,
    pub statements: Vec<Statement>,
    /// Each with the function that was followed though nothing was known to call it.
    pub diagnostics: Vec<(Option<FunctionId>, Diagnostic)>,
    /// Why the file was read only in part.
    pub fault: Option<Diagnostic>,
    pub called: BTreeSet<FunctionId>,
    /// The other files that were read.
    pub files: BTreeSet<String>,
    /// The default of each of a notebook's widgets.
    pub widgets: BTreeMap<String, String>,
    pub models: Vec<PythonModel>,
    /// The tables that the model in hand has asked for.
    pub model_reads: Vec<String>,
    /// The file's strings that read as SQL, by their offsets, each with its end.
    literals: BTreeMap<usize, (Place, usize)>,
    /// The file and the offset of each part of a string that was run, or only shown.
    used: BTreeSet<(Text, usize)>,
}

pub(super) struct Statement {
    pub sql: Traced,
    /// As the code that runs it suggests.
    pub dialect: Option<Dialect>,
    pub task: Option<Text>,
    pub is_conditional: bool,
    pub uncalled: Option<FunctionId>,
    /// It is a query whose rows a later statement stores.
    pub is_absorbed: bool,
}

pub(crate) struct PythonModel {
    pub place: Place,
    /// Those of its decorator. The first that has no name is under `0`.
    pub arguments: Json,
    pub reads: Vec<String>,
    /// The query that it returns, if that is a string.
    pub sql: Option<Traced>,
}

impl Findings {
    pub(super) fn new(entry: &str) -> Self {
        Self { entry: entry.into(), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.statements.is_empty() && self.diagnostics.is_empty() && self.literals.is_empty()
    }

    pub(super) fn note_literal(&mut self, start: Place, end: usize) {
        self.literals.insert(start.offset, (start, end));
    }

    pub(super) fn note_use(&mut self, text: &Traced) {
        self.used.extend(text.places().map(|place| (place.file.name.clone(), place.offset)));
    }

    /// One diagnostic for all the file's SQL that nothing was seen to run.
    fn unused_sql(&self, used: &BTreeSet<(Text, usize)>) -> Option<Diagnostic> {
        let is_unused = |(place, end): &&(Place, usize)| {
            let name = &place.file.name;
            used.range((name.clone(), place.offset)..=(name.clone(), place.offset.max(*end))).next().is_none()
        };
        let mut unused = self.literals.values().filter(is_unused);
        let (first, _) = unused.next()?;
        let others = match unused.count() {
            0 => String::new(),
            count => format!(", nor {count} more in this file"),
        };
        let detail = format!("no call that colline knows runs this string{others}");
        Some(first.report(Diagnostic::of(DiagnosticCode::DynamicSql, "SQL in Python").with_detail(detail)))
    }
}

/// The statements of one file that one task sends to one engine. They share their temporary tables.
struct Session {
    file: Arc<SourceFile>,
    task: Option<Text>,
    settings: Arc<Settings>,
    statements: Vec<Statement>,
}

pub(super) fn gather(estate: &Estate, usual: &Arc<Settings>, all: Vec<Findings>) -> Programs {
    let called: BTreeSet<FunctionId> = all.iter().flat_map(|findings| &findings.called).copied().collect();
    let used: BTreeSet<(Text, usize)> = all.iter().flat_map(|findings| &findings.used).cloned().collect();
    // What a function does with unknown arguments is of no interest once some caller has given it real ones.
    let stands = |uncalled: &Option<FunctionId>| uncalled.is_none_or(|function| !called.contains(&function));

    let mut programs = Programs { reading: Reading::default(), models: Vec::new() };
    let reading = &mut programs.reading;
    let mut seen_units = BTreeSet::new();
    let mut seen_diagnostics = BTreeSet::new();
    for mut findings in all {
        // The rest of a damaged file may be what runs its strings.
        let of_file = findings.fault.clone().or_else(|| findings.unused_sql(&used));
        let standing = findings.diagnostics.drain(..).filter(|(uncalled, _)| stands(uncalled)).map(|(_, it)| it);
        for diagnostic in standing.chain(of_file) {
            if seen_diagnostics.insert((
                diagnostic.file.clone(),
                diagnostic.line,
                diagnostic.column,
                diagnostic.detail.clone(),
            )) {
                reading.files.extend(diagnostic.file.as_ref().map(Text::to_string));
                reading.diagnostics.push(diagnostic);
            }
        }
        findings.statements.retain(|statement| !statement.is_absorbed && stands(&statement.uncalled));
        if has_extension(&findings.entry, &SQL_EXTENSIONS) {
            reading.claimed.insert(findings.entry.to_string());
        }
        for session in sessions(estate, usual, &mut findings) {
            let name = session.file.name.to_string();
            let is_sql_file = has_extension(&name, &SQL_EXTENSIONS) && name != findings.entry.as_str();
            // A file that is run just as it is needs no program to explain it.
            if is_sql_file && session.task.is_none() && session.statements.iter().all(|it| it.sql.is_verbatim()) {
                continue;
            }
            let mut unit = session.into_unit(is_sql_file);
            if is_sql_file {
                unit.table = estate.rules.apply(&name, usual).table;
                reading.claimed.insert(name.clone());
            }
            if seen_units.insert((name.clone(), unit.task.clone(), unit.text.clone())) {
                reading.files.extend([name, findings.entry.to_string()]);
                reading.units.push(Arc::new(unit));
            }
        }
        reading.files.append(&mut findings.files);
        programs.models.append(&mut findings.models);
    }
    programs
}

fn sessions(estate: &Estate, usual: &Arc<Settings>, findings: &mut Findings) -> Vec<Session> {
    let of_entry = estate.rules.apply(&findings.entry, usual);
    // A statement that only stores a frame is for the engine of the file's others.
    let usual_dialect = findings.statements.iter().find_map(|statement| statement.dialect);
    let is_notebook = |file: &SourceFile| crate::notebook::is_databricks_source(&file.text);
    let mut sessions: IndexMap<_, Session> = IndexMap::new();
    let mut seen = BTreeSet::new();
    for statement in findings.statements.drain(..) {
        let Some(file) = statement.sql.main_file().cloned() else { continue };
        let place = statement.sql.place_at(0);
        // A loop can run one statement many times.
        if !seen.insert((
            place.file.name.clone(),
            place.offset,
            statement.task.clone(),
            statement.sql.as_str().to_owned(),
        )) {
            continue;
        }
        let mut rule = estate.rules.apply(&file.name, &of_entry.settings);
        rule.has_dialect |= of_entry.has_dialect;
        let dialect = match statement.dialect {
            Some(Dialect::Spark) | None if is_notebook(&file) => Some(Dialect::Databricks),
            Some(Dialect::Spark) if usual_dialect == Some(Dialect::Databricks) => usual_dialect,
            None if statement.sql.as_str().contains("${data_frame}") => usual_dialect,
            dialect => dialect,
        };
        let settings = rule.for_dialect(dialect);
        let key = (file.name.clone(), statement.task.clone(), settings.dialect);
        let session = sessions.entry(key).or_insert_with(|| {
            let mut settings = Settings::clone(&settings);
            for (name, default) in &findings.widgets {
                settings.variables.entry(name.clone()).or_insert_with(|| default.clone());
            }
            Session { file, task: statement.task.clone(), settings: Arc::new(settings), statements: Vec::new() }
        });
        session.statements.push(statement);
    }
    sessions.into_values().collect()
}

impl Session {
    fn into_unit(self, is_sql_file: bool) -> Unit {
        let mut text = Traced::default();
        let mut conditional = Vec::new();
        for statement in &self.statements {
            if text.len() > 0 {
                text.push_str(BATCH_BREAK);
            }
            // A task that may not be made is as certain as any other, once it is.
            if statement.is_conditional && !(is_sql_file && text.len() == 0) {
                conditional.push(text.len()..text.len() + statement.sql.len());
            }
            text.push(&statement.sql);
        }
        let stem = self.file.name.rsplit_once('.').map_or(self.file.name.as_str(), |(stem, _)| stem);
        let reports = BareQueries::Reports(self.task.clone().unwrap_or(stem.into()));
        Unit {
            bare_queries: reports,
            task: self.task,
            conditional,
            defaults: Some(self.settings),
            ..text.into_unit(&self.file)
        }
    }
}
