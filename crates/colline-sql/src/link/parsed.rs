//! A unit once it is parsed, with what each later stage has worked out about it.

use std::sync::{Arc, OnceLock};

use colline_graph::{DiagnosticCode, Excerpt, Position, Text};
use rustc_hash::FxHashSet;

use super::binary::is_binary;
use super::footprint::Footprint;
use super::jobs::JobName;
use super::lookups::Found;
use super::model::{FileModel, make_model};
use super::order::SortKey;
use super::outcome::Bound;
use super::outline::{Naming, Outline, OutlinedMention};
use super::reports::Reports;
use super::session::Session;
use super::source_map::LineIndex;
use super::tables::Table;
use super::{Layer, Origin, Settings, Unit};
use crate::excerpt::excerpts;
use crate::limits::MAX_SCRIPT_BYTES;
use crate::name::{Name, parse_dotted};
use crate::parse::{Setting, parse_among_others};
use crate::plan::{Dataset, Plan, Write};
use crate::problem::{Offset, Problem};
use crate::schema::TableId;
use crate::syntax::{ColumnDefinition, Element, Instance, Query, Routine, Script, Statement, StatementKind, TableKind};

pub(super) struct ParsedUnit {
    pub unit: Arc<Unit>,
    /// Its own defaults, or else those of the analysis.
    pub settings: Arc<Settings>,
    pub naming: Naming,
    /// No other unit of its linker has had this number.
    pub serial: usize,
    pub sort_key: SortKey,
    pub statements: Vec<LinkedStatement>,
    /// In the order of their numbers.
    pub routines: Vec<Routine>,
    /// It was parsed for some instances of its routines.
    pub has_instances: bool,
    /// The numbers of the routines whose statements have been emptied, since all their calls have an instance.
    pub superseded: FxHashSet<u32>,
    /// Set if it is a file that holds one bare query.
    pub file_model: Option<FileModel>,
    /// Set if it has other bare queries, which may each get a node.
    pub reports: Option<Reports>,
    /// It was among the units of an earlier link.
    pub has_been_linked: bool,
    /// For a model, its own table, and then the tables that it depends on and that its SQL does not name.
    pub declared: Vec<OutlinedMention>,
    /// The table of each of `declared`, with the id of its node.
    pub declared_tables: Vec<(TableId, Text)>,
    /// For a model whose SQL builds nothing, the job that stands for it.
    pub stand_in_job: Option<JobName>,
    /// What it gives the graph may differ from what it gave when that was last brought up to date.
    pub is_changed: bool,
    /// What it gave the graph then.
    pub footprint: Footprint,
    pub file_lines: Arc<LineIndex>,
    /// Only a unit that has a source map needs these too.
    sql_lines: OnceLock<LineIndex>,
}

pub(super) struct LinkedStatement {
    /// A linker that is used once frees each tree as soon as it is bound.
    pub syntax: Option<Box<Statement>>,
    pub outline: Outline,
    pub bound: Option<Box<Bound>>,
    /// It has a job if it reads or writes anything but variables.
    pub job: Option<JobName>,
}

impl LinkedStatement {
    fn new(statement: Statement) -> Self {
        Self { syntax: Some(Box::new(statement)), outline: Outline::default(), bound: None, job: None }
    }
}

impl ParsedUnit {
    /// `shared` has the settings of the analysis.
    pub(super) fn new(unit: Arc<Unit>, shared: &Arc<Settings>, serial: usize) -> Self {
        Self::with_instances(unit, shared, serial, &[])
    }

    /// As `new`, with its routines read for these instances too.
    pub(super) fn with_instances(
        unit: Arc<Unit>,
        shared: &Arc<Settings>,
        serial: usize,
        instances: &[(Offset, Instance)],
    ) -> Self {
        let settings = match &unit.defaults {
            Some(defaults) if defaults.namespace.is_none() && shared.namespace.is_some() => {
                Arc::new(Settings { namespace: shared.namespace.clone(), ..Settings::clone(defaults) })
            }
            Some(defaults) => defaults.clone(),
            None => shared.clone(),
        };
        let refusal = refusal(&unit.text, &settings);
        let file_lines = if refusal.is_some() { Arc::default() } else { file_lines(&unit) };
        let setting = Setting { serial: serial as u32, first_number: 0, instances };
        let Script { mut statements, routines } = match (refusal, &unit.model) {
            (Some(refusal), _) => Script { statements: vec![Statement::unreadable(refusal)], routines: Vec::new() },
            (None, Some(model)) => model.script(&unit.text, &settings, setting),
            (None, None) => parse_among_others(&unit.text, settings.dialect, &settings.variables, setting),
        };
        for statement in &mut statements {
            statement.flow.conditional |= unit.is_conditional_at(statement.at as usize);
            statement.task = statement.task.take().or_else(|| unit.task.clone());
        }
        let namespace = settings.namespace.as_deref().filter(|namespace| *namespace != shared.namespace());
        let file_model = FileModel::find(&unit, &statements, settings.dialect.rules());
        Self {
            naming: Naming { rules: settings.dialect.rules(), namespace: namespace.map(Into::into) },
            serial,
            sort_key: SortKey::of(&unit),
            reports: Reports::find(&unit, &statements, file_model.is_some()),
            file_model,
            statements: statements.into_iter().map(LinkedStatement::new).collect(),
            routines,
            has_instances: !instances.is_empty(),
            superseded: FxHashSet::default(),
            has_been_linked: false,
            declared: Vec::new(),
            declared_tables: Vec::new(),
            stand_in_job: None,
            is_changed: true,
            footprint: Footprint::default(),
            file_lines,
            sql_lines: OnceLock::new(),
            unit,
            settings,
        }
    }

    /// A catalog's view, as a unit that creates it with the catalog's columns. `reader` is a unit that names it.
    pub(super) fn of_view(table: &Table, found: &Found, reader: &Self, shared: &Arc<Settings>, serial: usize) -> Self {
        let mut unit = Unit::new(None, found.view_sql.clone().unwrap_or_default());
        unit.defaults = Some(reader.settings.clone());
        let mut parsed = Self::new(Arc::new(unit), shared, serial);
        let first = parsed.statements.drain(..).next().and_then(|statement| statement.syntax);
        let empty = || Problem::new(DiagnosticCode::SyntaxError, "a view", "its definition is empty", 0);
        let mut statement = first.map_or_else(|| Statement::unreadable(empty()), |statement| *statement);
        let query = match std::mem::replace(&mut statement.kind, StatementKind::Unreadable) {
            StatementKind::Query(query) => Some(*query),
            StatementKind::Create(create) => create.query,
            _ => None,
        };
        let unread = || {
            let detail = format!("the definition of {} could not be read", table.node).into();
            Query::all_of(TableKind::Opaque { subject: "a catalog's view", detail }, 0)
        };
        let columns = found.schema.columns.iter().map(|column| ColumnDefinition {
            data_type: column.data_type.clone(),
            label: column.label.clone(),
            ..ColumnDefinition::new(column.name.clone())
        });
        let elements = columns.map(Element::Column).collect();
        make_model(&mut statement, table.parts.to_vec(), query.unwrap_or_else(unread), elements);
        if let StatementKind::Create(create) = &mut statement.kind {
            create.passes_writes = parsed.naming.rules.views_pass_writes;
        }
        parsed.statements.push(LinkedStatement::new(statement));
        parsed.outline();
        parsed
    }

    /// Takes `unit` in place of its own and gives `true`, if the two would be parsed and bound alike.
    pub(super) fn adopt(&mut self, unit: &Arc<Unit>) -> bool {
        if Arc::ptr_eq(&self.unit, unit) {
            return true;
        }
        if !self.unit.is_read_like(unit) {
            return false;
        }
        if self.unit != *unit {
            self.is_changed = true;
            self.file_lines = file_lines(unit);
        }
        self.unit = unit.clone();
        true
    }

    pub(super) fn outline(&mut self) {
        if let Origin::History { queries, .. } = &self.unit.clone().origin {
            return self.outline_history(queries);
        }
        let defaults = Session::new(&self.settings);
        let mut session = defaults.clone();
        for statement in &mut self.statements {
            let Some(syntax) = &statement.syntax else { continue };
            if let StatementKind::Use(choice) = &syntax.kind {
                session.apply(choice);
            }
            statement.outline = Outline::new(syntax, &session, &self.naming);
        }

        let Some(model) = &self.unit.model else { return };
        let parts = |relation: &String| parse_dotted(relation, self.naming.rules, Name::unquoted);
        self.declared.push(OutlinedMention::new(&parts(&model.relation), &defaults, &self.naming));
        if let Some(layer) = &model.layer {
            let in_statements = self.statements.iter_mut().flat_map(|statement| &mut statement.outline.mentions);
            in_statements.chain(&mut self.declared).for_each(|mention| layer.name_view(mention));
        }
        // A statement that does not build the model is another job, so what it names does not count.
        let builds = |statement: &&LinkedStatement| {
            let mut created = statement.outline.mentions.iter().filter(|mention| mention.effect.creates());
            created.any(|mention| mention.name.key == self.declared[0].name.key)
        };
        let building = self.statements.iter().find(builds);
        for read in model.reads.iter().map(parts) {
            let mut named = building.iter().flat_map(|statement| &statement.outline.mentions);
            if !named.any(|mention| mention.needs_schema && !mention.is_cte && mention.written() == read) {
                self.declared.push(OutlinedMention::new(&read, &defaults, &self.naming));
            }
        }
    }

    pub(super) fn layer(&self) -> Option<&Layer> {
        self.unit.model.as_ref()?.layer.as_deref()
    }

    /// Those of its statements, and then those that it declares.
    pub(super) fn mentions(&self) -> impl Iterator<Item = &OutlinedMention> {
        self.statements.iter().flat_map(|statement| &statement.outline.mentions).chain(&self.declared)
    }

    /// The place in the user's file of an offset in the unit's text.
    pub(super) fn position(&self, at: Offset) -> Position {
        if let Some(query) = self.logged_query(at) {
            return Position { line: query.line, column: 1 };
        }
        match &self.unit.source_map {
            Some(map) => self.file_lines.position(&map.file_text, map.file_offset(at as usize).0),
            None => self.file_lines.position(&self.unit.text, at as usize),
        }
    }

    /// The place of an offset in the user's file.
    pub(super) fn position_in_file(&self, offset: usize) -> Position {
        self.file_lines.position(file_text(&self.unit), offset)
    }

    /// The place in the user's file just after the text that ends at this offset, if that text is the file's own.
    pub(super) fn end_position(&self, end: Offset) -> Option<Position> {
        let Some(map) = &self.unit.source_map else { return Some(self.position(end)) };
        let (last_byte, is_verbatim) = map.file_offset((end as usize).checked_sub(1)?);
        is_verbatim.then(|| self.file_lines.position(&map.file_text, last_byte + 1))
    }

    /// The place in the user's file at which the unit's source starts.
    pub(super) fn start(&self) -> Position {
        self.position_in_file(self.unit.source_map.as_ref().map_or(0, |map| map.start))
    }

    /// The line of the job of a statement that starts at this offset. A model starts where its source does.
    pub(super) fn job_line(&self, at: Offset) -> u32 {
        if self.unit.model.is_some() { self.start().line } else { self.position(at).line }
    }

    /// The line of an offset in the unit's own text, from 1.
    fn sql_line(&self, at: usize) -> u32 {
        let text = &self.unit.text;
        let lines = match self.unit.source_map {
            Some(_) => self.sql_lines.get_or_init(|| LineIndex::new(text)),
            None => &*self.file_lines,
        };
        lines.position(text, at).line
    }

    /// Each with the id of the table that it writes.
    pub(super) fn excerpts(&self, statement: &Statement, plan: &Plan) -> Vec<(Text, Excerpt)> {
        let found = excerpts(&self.unit.text, statement.at..statement.end, plan, self.naming.rules);
        let model = self.unit.model.as_ref();
        let mut line = self.sql_line(statement.at as usize);
        // A model's later run is a text of its own, which follows the first.
        if let Some(later) = model.and_then(|model| model.later_runs_from)
            && later <= statement.at as usize
        {
            line -= self.sql_line(later) - 1;
        }
        let script = model.map(|model| model.id.clone()).or(self.unit.path.clone());
        let placed = |(write, excerpt): (&Write, Excerpt)| {
            let table = match &write.target {
                Dataset::Table(_, node) | Dataset::Result(node) => node.clone(),
                Dataset::Files(_) | Dataset::Variable(_) => return None,
            };
            Some((table, Excerpt { script: script.clone(), line, ..excerpt }))
        };
        plan.writes.iter().zip(found).filter_map(placed).collect()
    }
}

fn file_lines(unit: &Unit) -> Arc<LineIndex> {
    match unit.model.as_ref().and_then(|model| model.layer.as_ref()) {
        Some(layer) => layer.file_lines.index(file_text(unit)).clone(),
        None => Arc::new(LineIndex::new(file_text(unit))),
    }
}

pub(super) fn file_text(unit: &Unit) -> &str {
    unit.source_map.as_ref().map_or(&unit.text, |map| &map.file_text)
}

/// Why a text is not parsed at all.
fn refusal(text: &str, settings: &Settings) -> Option<Problem> {
    if text.len() > MAX_SCRIPT_BYTES {
        let detail = format!("a script is limited to {MAX_SCRIPT_BYTES} bytes");
        Some(Problem::new(DiagnosticCode::LimitExceeded, "a very large script", detail, 0))
    } else if is_binary(text, settings) {
        Some(Problem::new(DiagnosticCode::BinaryFile, "the file", "it holds binary data, not SQL text", 0))
    } else {
        None
    }
}
