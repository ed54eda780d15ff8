//! Walks a script chunk by chunk. Blocks are followed by their opening and closing words, not by recursion,
//! so that a fault inside one never costs the statements around it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use colline_graph::{Category, DiagnosticCode, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::Block;
use super::constants::Constant;
use super::dynamic::Delivery;
use super::lexer::{Kind, Token};
use super::reader::{Context, Reader, State};
use super::routine::OpenRoutine;
use super::source::Source;
use super::split::{Chunk, Splitter};
use super::variables::Variables;
use crate::Dialect;
use crate::limits::{MAX_DYNAMIC_BYTES, MAX_STATEMENT_TOKENS};
use crate::name::Name;
use crate::problem::{Offset, Problem};
use crate::span::Span;
use crate::syntax::{Instance, Routine, Script, Statement, StatementKind, VariableId};

/// How many of a script's syntax errors are tried in the other dialects, and how long such a statement may be.
const HINTS_PER_SCRIPT: usize = 3;
const MAX_HINTED_BYTES: usize = 100_000;

/// What tells one script of an analysis from the others.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'s> {
    /// No other script has this number.
    pub serial: u32,
    /// Its routines and variables are numbered from here on.
    pub first_number: u32,
    /// The instances that its routines are read for, in the order of the routines' places.
    pub instances: &'s [(Offset, Instance)],
}

/// The statements of a text that stands alone.
pub(crate) fn parse_script(text: &str, dialect: Dialect, variables: &BTreeMap<String, String>) -> Vec<Statement> {
    parse_among_others(text, dialect, variables, Setting::default()).statements
}

pub(crate) fn parse_among_others(
    text: &str,
    dialect: Dialect,
    variables: &BTreeMap<String, String>,
    setting: Setting,
) -> Script {
    let mut walker = Walker {
        dialect,
        hints_left: HINTS_PER_SCRIPT,
        variables: Rc::new(RefCell::new(Variables::new(setting.serial, setting.first_number))),
        counter: setting.first_number,
        instances: setting.instances.to_vec(),
        ..Walker::with_room_for(text)
    };
    // Most scripts are one statement, which is large.
    walker.statements.reserve_exact(1);
    walker.walk(&Source::filled(text, variables, dialect.rules()));
    walker.defined.sort_by_key(|routine| routine.number);
    Script { statements: walker.statements, routines: walker.defined }
}

#[derive(Default)]
pub(super) struct Walker {
    pub dialect: Dialect,
    pub statements: Vec<Statement>,
    /// The routines whose ends have been read.
    pub defined: Vec<Routine>,
    pub variables: Rc<RefCell<Variables>>,
    /// Numbers routines and loops.
    pub counter: u32,
    /// What that was when the statement in hand began.
    pub counter_before_step: u32,

    pub routines: Vec<OpenRoutine>,
    pub blocks: Vec<Block>,
    /// What the script's own statements are in.
    pub script_block: Block,
    /// Between DECLARE and BEGIN, where each chunk is a declaration.
    pub declaring: bool,
    /// The label of the block that opens next.
    pub label: Option<Text>,
    /// T-SQL's IF, ELSE or WHILE, which governs the next statement or block.
    pub governor: Option<Block>,
    /// For each open block, what governs it.
    pub suspended_governors: Vec<Option<Block>>,
    /// What governed the statement or block that has just ended, which an ELSE goes on with.
    pub last_governor: Option<Block>,
    /// The guard of the conditions under which a script outside any routine has ended.
    pub early_exit_of_batch: Option<VariableId>,

    pub quoted_depth: usize,
    /// What the statements of the quoted text in hand are in, and how many routines are open around that text.
    pub quoted_base: Option<(usize, Block)>,
    /// Where the rows of that text's queries go.
    pub delivery: Option<Delivery>,
    /// The text of each prepared statement, by its name.
    pub prepared: FxHashMap<Text, Constant>,
    pub dynamic_bytes_left: usize,

    pub instances: Vec<(Offset, Instance)>,
    /// The position among those of the one that the next routine is.
    pub next_instance: Option<usize>,
    /// Where to go back to in the text, to read a routine again.
    pub rewind: Option<u32>,
    pub instance_bytes_left: usize,
    /// Where the statement in hand starts in the text, and where its chunk ends.
    pub step_start: u32,
    pub walked_to: u32,

    hints_left: usize,
    /// What the latest run of constant inserts has filled.
    pub dumped: FxHashSet<Vec<Name>>,
}

impl Walker {
    fn with_room_for(text: &str) -> Self {
        let bytes = MAX_DYNAMIC_BYTES + 20 * text.len();
        Self { dynamic_bytes_left: bytes, instance_bytes_left: 4 * bytes, ..Self::default() }
    }

    pub(super) fn walk(&mut self, source: &Source) {
        let mut splitter = Splitter::new(source, self.dialect.rules());
        loop {
            match splitter.next_chunk() {
                Some(chunk) => {
                    let ends_batch = chunk.ends_batch;
                    if let Some(offset) = self.chunk(source, chunk) {
                        splitter.resume_at(offset);
                    }
                    self.close_finished_routines(ends_batch);
                }
                None => {
                    self.close_finished_routines(true);
                    if self.rewind.is_none() {
                        return;
                    }
                }
            }
            if let Some(head) = self.rewind.take() {
                splitter.resume_at(head);
            }
        }
    }

    /// Reads a chunk's statements. Returns where to go on from, if a stray quote made it take in others.
    fn chunk(&mut self, source: &Source, mut chunk: Chunk) -> Option<u32> {
        if let Some(&tag) = chunk.template_tags.first() {
            let detail = "this tag was not run, so the text of every branch is read";
            self.report(Problem::new(DiagnosticCode::UnrenderedTemplate, "a Jinja tag", detail, source.span(tag)));
        }
        let (start, end) = (chunk.tokens.first()?.start, chunk.tokens.last()?.end);
        let span = Span::new(source.script_offset(start), source.script_offset(end));
        if chunk.too_long {
            let detail = format!("a statement is limited to {MAX_STATEMENT_TOKENS} tokens");
            self.report(Problem::new(DiagnosticCode::LimitExceeded, "a very long statement", detail, span));
            return None;
        }
        if chunk.runs_result {
            self.report(Problem::new(
                DiagnosticCode::DynamicSql,
                "dynamic SQL",
                "\\gexec runs text that a query makes",
                span,
            ));
        }
        chunk.tokens.push(Token { kind: Kind::End, start: end, end });
        let context = Context::new(source, self.dialect.rules(), chunk.tokens, self.variables.clone());
        let first_new = self.statements.len();
        self.walked_to = end;
        match Problem::guard(span, || self.statements_of(&mut context.reader())) {
            Ok(true) => return None,
            Ok(false) => self.hint_dialects(&source.text[start as usize..end as usize], first_new),
            Err(problem) => self.report(*problem),
        }
        let quoted = context.tokens.iter().filter(|token| matches!(token.kind, Kind::String | Kind::QuotedName));
        let mut texts = quoted.map(|token| (token.start, &source.text[token.start as usize..token.end as usize]));
        let (quote, resumed) = texts.find_map(|(start, text)| {
            Some((start, start + 1 + text.find(";\n").filter(|_| !text.starts_with('$'))? as u32))
        })?;
        // What was read after the quote is read again.
        let (at, before) = (source.script_offset(quote), self.statements.len());
        let kept = self.statements[first_new..].iter().take_while(|statement| statement.at < at).count();
        if first_new + kept == before {
            return None;
        }
        self.drop_statements_from(first_new + kept);
        self.report(Problem::new(
            DiagnosticCode::UnclosedQuote,
            "a string",
            "a quote starts here and does not close within its statement",
            Span::new(at, at + 1),
        ));
        Some(resumed)
    }

    /// Whether all of them could be read.
    fn statements_of(&mut self, reader: &mut Reader) -> bool {
        let mut all_read = true;
        while !reader.at_end() && self.rewind.is_none() {
            let start = reader.index();
            let open = self.routines.last();
            *reader.state() = State {
                in_routine: open.is_some() || !self.blocks.is_empty(),
                in_function: self.defined_routine().is_some_and(|routine| routine.is_function()),
                may_have_ended: open.is_some_and(|open| open.may_have_ended),
                trigger_rows: open.and_then(|open| Some(open.trigger.as_ref()?.rows.clone())),
                ..State::default()
            };
            self.step_start = reader.context.token(start).start;
            self.counter_before_step = self.counter;
            let subject = subject(reader);
            let first_new = self.statements.len();
            let step = self
                .step(reader)
                .and_then(|()| if reader.index() > start { Ok(()) } else { Err(reader.expected("a statement")) });
            if step.is_ok() && self.rewind.is_none() {
                self.name_declared_columns(reader);
            }
            if let Err(problem) = step {
                let names_target =
                    matches!(reader.context.word(start), "create" | "insert" | "update" | "delete" | "merge");
                let target = reader
                    .state()
                    .mentions
                    .first()
                    .filter(|_| names_target)
                    .map(|table| crate::name::dotted(&table.parts));
                self.report(target.into_iter().fold(*problem, Problem::about));
                all_read = false;
                // T-SQL goes on at the next statement. Elsewhere the chunk is the statement.
                let failed_at = reader.index().max(start + 1);
                reader.seek(start);
                while !reader.at_end() && (reader.index() < failed_at || !reader.at_fresh_statement()) {
                    reader.skip();
                }
            }
            for problem in self.statements.iter_mut().skip(first_new).flat_map(|statement| &mut statement.problems) {
                if problem.diagnostic.subject.as_deref() == Some("") {
                    problem.diagnostic.subject = Some(subject.clone());
                }
            }
        }
        all_read
    }

    /// Adds to a syntax error the dialects that would read its statement.
    fn hint_dialects(&mut self, text: &str, first_new: usize) {
        if self.hints_left == 0 || text.len() > MAX_HINTED_BYTES {
            return;
        }
        self.hints_left -= 1;
        let is_syntax = |problem: &Problem| problem.diagnostic.category == Category::Syntax;
        let source = Source::new(text.into(), Vec::new());
        let reads = |dialect: &&Dialect| {
            let mut walker = Walker { dialect: **dialect, ..Walker::with_room_for(text) };
            walker.walk(&source);
            let is_read = |statement: &Statement| !matches!(statement.kind, StatementKind::Unreadable);
            **dialect != self.dialect && !walker.statements.is_empty() && walker.statements.iter().all(is_read)
        };
        let names: Vec<&str> = Dialect::ALL.iter().filter(reads).map(|dialect| dialect.name()).collect();
        let mut problems = self.statements.iter_mut().skip(first_new).flat_map(|statement| &mut statement.problems);
        if let Some(detail) =
            problems.find(|problem| is_syntax(problem)).and_then(|problem| problem.diagnostic.detail.as_mut())
            && !names.is_empty()
        {
            *detail = format!("{detail}; it would parse with --dialect {}", names.join(" or ")).into();
        }
    }
}

impl Reader<'_> {
    /// Whether a statement of T-SQL starts here, by a word that cannot go on with the one before.
    fn at_fresh_statement(&self) -> bool {
        let previous = self.context.word(self.index().max(1) - 1);
        let continues = matches!(previous, "union" | "all" | "except" | "intersect" | "then" | "as" | "for");
        self.at_transact_statement() && !continues && !matches!(self.word(), "with" | "else" | "end" | "set" | "fetch")
    }
}

/// What a statement is called in a diagnostic: its first word, and the kind of object if it has one.
fn subject(reader: &Reader) -> Text {
    let is_object = |word: &&str| matches!(*word, "table" | "view" | "procedure" | "function" | "trigger" | "task");
    let object = (1..6).map(|ahead| reader.peek(ahead)).find(is_object);
    match (reader.word(), object) {
        (verb @ ("create" | "alter" | "drop"), Some(object)) => format!("{verb} {object}").to_uppercase().into(),
        ("select" | "with" | "(" | "from", _) => "SELECT".into(),
        (verb, _) if reader.kind() == Kind::Word && verb.len() < 20 && verb.is_ascii() => verb.to_uppercase().into(),
        _ => "a statement".into(),
    }
}
