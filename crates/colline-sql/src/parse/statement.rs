//! Tells what a statement is by its first words.

use colline_graph::DiagnosticCode;

use super::keywords::starts_neutral_statement;
use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use super::script::Walker;
use crate::syntax::{Create, Destination, Insert, Query, StatementKind, Use};

impl Walker {
    /// Reads a block's opening or closing words, or one whole statement.
    pub(super) fn step(&mut self, reader: &mut Reader) -> Parsed<()> {
        if self.block_words(reader)? {
            return Ok(());
        }
        let (at, routines) = (reader.offset(), self.routines.len());
        let branches = self.current_block().branches;
        self.variables.borrow_mut().constants.leave_branches(branches);
        let first = reader.index();
        let mut kind = self.statement(reader)?;
        if self.rewind.is_some() {
            return Ok(());
        }
        let executes_at = reader.state().executes_at.take();
        if let (Some(text), Some(into)) = (executes_at, kind.as_ref().and_then(StatementKind::destination)) {
            let into = reader.delivery(into.clone());
            reader.seek(text);
            self.transact_text(reader, Some(into), first)?;
            kind = None;
        }
        if matches!(kind, Some(StatementKind::Query(_) | StatementKind::Create(_))) && self.routines.len() == routines {
            reader.report_skipped_subquery(first);
        }
        // A routine's head is followed by its body.
        if self.routines.len() == routines
            && !reader.at_statement_end()
            && (!reader.at("end") || self.blocks.is_empty())
            && !reader.at_transact_follower()
        {
            return Err(reader.expected("the end of the statement"));
        }
        self.emit(reader, reader.chained(kind), at);
        reader.advance(usize::from(reader.at_chain_link()));
        self.last_governor = self.governor.take();
        self.label = None;
        Ok(())
    }

    fn statement(&mut self, reader: &mut Reader) -> Parsed<Option<StatementKind>> {
        if self.declaring {
            return self.declaration_in_section(reader);
        }
        if self.at_assignment(reader) {
            return self.assignment(reader);
        }
        if let Some(kind) = reader.notable_statement()? {
            return Ok(kind);
        }
        Ok(Some(match (reader.word(), reader.peek(1)) {
            ("update", "statistics") | ("delete", "statistics") | ("truncate", "cluster" | "database" | "all") => {
                return reader.neutral();
            }
            ("with", _) if reader.peek(2) == "as" && reader.peek(3) == "procedure" => {
                reader.advance(1);
                return self.routine(reader, "procedure");
            }
            ("replace", "table") | ("create" | "cache" | "define", _) => return self.create(reader),
            (
                "select" | "with" | "from" | "values" | "(" | "table" | "pivot" | "unpivot" | "pivot_wider"
                | "pivot_longer",
                _,
            )
            | ("insert" | "replace" | "upsert" | "update" | "delete" | "merge", _) => reader.query_statement()?,
            ("map" | "reduce", _) if reader.rules.hive_forms => reader.query_statement()?,
            ("alter", _) => return self.alter(reader),
            ("drop", _) => return reader.drop_statement(),
            ("truncate", _) => {
                reader.advance(1);
                reader.eat("table");
                StatementKind::Truncate(reader.listed_tables()?)
            }
            ("rename" | "exchange", "user" | "database") | ("copy", "files") => {
                return reader.neutral();
            }
            ("rename", _) if reader.peek(2) == "to" => reader.rename_one()?,
            ("rename" | "exchange", _) => reader.rename()?,
            ("comment", "on") if reader.eat_all(&["comment", "on", "column"]) => return reader.comment_on_column(),
            ("copy", _) | ("bulk", "insert") => reader.copy()?,
            ("load", "data" | "xml") => reader.load_data()?,
            ("load" | "comment", _) => return reader.neutral(),
            ("export", _) => return reader.export(),
            ("unload", _) => return self.unload(reader),
            ("apply", "changes") | ("auto", "cdc") => reader.apply_changes()?,
            ("use", _) => return reader.use_statement(),
            ("set", _) => return self.set(reader),
            ("declare" | "let", _) => return self.declare(reader),
            ("open", _) => return self.open_statement(reader),
            ("fetch", _) => return self.fetch(reader),
            ("return", _) | ("pipe", "row") => return self.return_statement(reader),
            ("perform", _) => reader.perform()?,
            ("exec" | "execute" | "prepare" | "do", _) => return self.execute(reader),
            ("call", _) => {
                reader.advance(1);
                return self.call_statement(reader);
            }
            ("exit" | "leave" | "break" | "continue" | "iterate", _) => return self.leave(reader),
            ("raise" | "raiserror" | "throw" | "signal" | "resignal" | "goto" | "print" | "assert", _) => {
                return self.message(reader);
            }
            ("get", "diagnostics" | "current" | "stacked") => return reader.diagnostics(),
            (word, _) if starts_neutral_statement(word) => return reader.neutral(),
            _ if reader.kind() == Kind::Placeholder => {
                reader.report_placeholder();
                while reader.kind() == Kind::Placeholder {
                    reader.advance(1);
                }
                return if reader.at_end() { Ok(None) } else { self.statement(reader) };
            }
            // A procedure is called by its name alone in PL/SQL, and at the start of a batch in T-SQL.
            _ if reader.at_name() && self.calls_by_name(reader) => return self.call_statement(reader),
            _ => return Err(reader.expected("a statement")),
        }))
    }

    fn calls_by_name(&self, reader: &Reader) -> bool {
        let is_call = matches!(reader.peek(1), "(" | ".") || reader.kind_at(1) == Kind::End;
        (reader.rules.sqlplus && reader.state().in_routine && is_call)
            || (reader.rules.transact && (reader.word().starts_with("sp_") || reader.peek(1) == "."))
    }

    fn create(&mut self, reader: &mut Reader) -> Parsed<Option<StatementKind>> {
        let start = reader.index();
        let (modifiers, object) = reader.object_kind();
        match object {
            "table" if reader.at("function") => {
                reader.advance(1);
                self.routine(reader, "function")
            }
            "view" if modifiers.contains(&"semantic") => reader.create_semantic_view(&modifiers).map(Some),

            "" if modifiers.ends_with(&["dictionary"]) && reader.rules.clickhouse_forms => {
                reader.create_dictionary(&modifiers).map(Some)
            }
            "" if modifiers.ends_with(&["model"]) && reader.rules.project_paths => {
                reader.create_model(&modifiers).map(Some)
            }
            "table"
                if modifiers[0] == "cache"
                    && !(reader.index()..reader.context.tokens.len())
                        .any(|index| reader.context.word(index) == "select") =>
            {
                reader.skip_from(start)
            }
            "table" | "view" => reader.create_relation(&modifiers).map(Some),
            "stream" | "synonym" => reader.create_mirror(),
            "flow" => {
                reader.skip_until(|reader| reader.at("as"));
                reader.advance(1);
                if matches!(reader.word(), "auto" | "apply") {
                    reader.apply_changes().map(Some)
                } else {
                    reader.query_statement().map(Some)
                }
            }
            "variable" => self.declare_variables(reader),
            "" if modifiers.last() == Some(&"type") && reader.rules.declare_sections && !reader.at("body") => {
                reader.type_declaration();
                self.name_declared_columns(reader);
                Ok(None)
            }
            "" if modifiers.last() == Some(&"aggregate") => self.routine(reader, "aggregate"),
            "procedure" | "proc" | "function" | "macro" | "trigger" | "package" | "task" | "pipe" | "event"
            | "rule" => self.routine(reader, object),
            // What is not a table can still hold a query, as a model or an alert does.
            _ => {
                let holds_query =
                    (start..reader.context.tokens.len()).any(|index| reader.context.word(index) == "select");
                let is_guard = modifiers.iter().any(|word| {
                    matches!(
                        *word,
                        "policy"
                            | "role"
                            | "user"
                            | "schema"
                            | "share"
                            | "publication"
                            | "index"
                            | "type"
                            | "domain"
                            | "widget"
                    )
                });
                if holds_query && !is_guard && !reader.rules.transact {
                    reader.not_modelled("CREATE", "this kind of object holds a query, which is not analysed");
                }
                if modifiers.len() == 1 && reader.at_end() {
                    return Err(reader.expected("a kind of object"));
                }
                let misspelt = modifiers
                    .iter()
                    .find(|word| ["table", "view"].iter().any(|object| strsim::osa_distance(word, object) == 1));
                if let Some(word) = misspelt {
                    return Err(
                        reader.problem(DiagnosticCode::SyntaxError, &format!("`{word}` is not a kind of object"))
                    );
                }
                reader.skip_from(start)
            }
        }
    }

    fn alter(&mut self, reader: &mut Reader) -> Parsed<Option<StatementKind>> {
        let start = reader.index();
        if reader.eat_all(&["alter", "session", "set", "current_schema", "="]) {
            return Ok(Some(StatementKind::Use(Use::Schema(vec![reader.any_name()?]))));
        }
        let (modifiers, object) = reader.object_kind();
        let mut rest = std::iter::successors(Some(reader.index()), |index| Some(reader.context.after(*index))).take(24);
        let redefines = rest.any(|index| {
            reader.context.word(index) == "as" && matches!(reader.context.word(index + 1), "select" | "with" | "(")
        });
        match object {
            "view" if redefines => reader.create_relation(&modifiers).map(Some),
            "table" | "view" => reader.alter_relation(),
            "procedure" | "proc" | "function" | "trigger" if reader.rules.transact => self.routine(reader, object),
            _ => reader.skip_from(start),
        }
    }
}

impl<'a> Reader<'a> {
    /// Moves past CREATE, ALTER or DROP, its modifiers and the kind of object. Gives all those words, and the kind.
    pub(super) fn object_kind(&mut self) -> (Vec<&'a str>, &'a str) {
        let mut words = Vec::new();
        while !self.at_end() && !self.at_chain_link() && words.len() < 32 {
            let word = self.word();
            words.push(word);
            self.skip();
            let is_object = matches!(
                word,
                "table"
                    | "view"
                    | "procedure"
                    | "proc"
                    | "function"
                    | "macro"
                    | "trigger"
                    | "package"
                    | "task"
                    | "pipe"
                    | "rule"
                    | "stream"
                    | "synonym"
                    | "flow"
                    | "variable"
            ) || (word == "event"
                && !matches!(self.word(), "table" | "trigger" | "session" | "notification"));
            if is_object {
                return (words, word);
            }
            let ends_search = matches!(
                word,
                "index"
                    | "schema"
                    | "database"
                    | "sequence"
                    | "type"
                    | "role"
                    | "user"
                    | "policy"
                    | "stage"
                    | "model"
                    | "extension"
                    | "domain"
                    | "on"
                    | "as"
                    | "for"
                    | "publication"
                    | "share"
                    | "datashare"
                    | "statistics"
                    | "privileges"
                    | "format"
                    | "warehouse"
                    | "server"
                    | "tag"
                    | "integration"
                    | "aggregate"
                    | "operator"
                    | "cast"
                    | "login"
                    | "catalog"
                    | "method"
                    | "group"
                    | "tablespace"
                    | "dictionary"
                    | "partition"
            ) && !(word == "aggregate" && self.at("function"));
            if ends_search {
                break;
            }
        }
        (words, "")
    }

    /// A query or a data-changing statement. `SELECT … INTO` is the CREATE or assignment that it amounts to.
    pub(super) fn query_statement(&mut self) -> Parsed<StatementKind> {
        let query: Query = self.query()?;
        let into = self.state().into.take();
        Ok(match into {
            None => StatementKind::Query(Box::new(query)),
            Some((Destination::Table(table, _), temporary)) => {
                let mut create = Create::new(table, Some(query));
                create.temporary |= temporary;
                StatementKind::Create(Box::new(create))
            }
            Some((into, _)) => Insert::new(into, query).into_statement(),
        })
    }

    fn drop_statement(&mut self) -> Parsed<Option<StatementKind>> {
        let start = self.index();
        match self.object_kind().1 {
            "table" | "view" if !self.at("function") && !self.at_all(&["log", "on"]) => {
                Ok(Some(StatementKind::Drop(self.listed_tables()?)))
            }
            _ => self.skip_from(start),
        }
    }

    /// Oracle's `RENAME a TO b`.
    fn rename_one(&mut self) -> Parsed<StatementKind> {
        self.advance(1);
        let old = self.table_name()?;
        self.advance(1);
        Ok(StatementKind::Rename(vec![(old, self.table_name()?)]))
    }

    fn skip_from(&mut self, start: usize) -> Parsed<Option<StatementKind>> {
        self.seek(start);
        self.neutral()
    }

    /// Moves past a statement that has no lineage.
    pub(super) fn neutral(&mut self) -> Parsed<Option<StatementKind>> {
        // Permissions are named after statements, and options can be too.
        let lists_verbs = matches!(self.word(), "grant" | "deny" | "revoke");
        let is_definition = matches!(self.word(), "create" | "alter" | "drop");
        self.advance(1);
        if lists_verbs {
            self.skip_until(|reader| matches!(reader.word(), "to" | "from"));
        }
        while !self.at_end() && !self.at_chain_link() {
            let previous = self.context.word(self.index() - 1);
            let is_option = match self.word() {
                "with" => self.peek(2) != "as",
                "if" => self.peek(1) == "exists" && self.peek(2) != "(",
                "set" | "drop" | "alter" | "rollback" | "backup" => {
                    (is_definition && !matches!(self.peek(1), "table" | "view") && self.kind_at(1) != Kind::Variable)
                        || previous == "with"
                }
                "grant" | "execute" => previous == "with",
                "insert" | "update" | "delete" => matches!(previous, "after" | "before" | "on" | "start"),
                "merge" => self.peek(1) == "range",
                _ => false,
            };
            if self.kind() == Kind::Unterminated {
                return Err(self.expected("the end of the statement"));
            }
            if self.at_transact_statement() && !is_option {
                break;
            }
            self.skip_with_case();
        }
        Ok(None)
    }

    /// Whether what follows a statement of T-SQL is a label, or a query in brackets.
    fn at_transact_follower(&self) -> bool {
        self.rules.transact && (self.at_query() || (self.kind() == Kind::Word && self.peek(1) == ":"))
    }
}
