//! One item of FROM: a table, a subquery, a function or files, with its alias and hints.

use colline_graph::DiagnosticCode;

use super::joins::enclose;
use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::limits::MAX_FROM_TABLES;
use crate::name::Name;
use crate::problem::Problem;
use crate::syntax::{
    Alias, Body, Constraint, Hazard, Join, JoinKind, Joined, Path, Query, Table, TableKind, TableName,
};

impl Reader<'_> {
    pub(super) fn table_name(&mut self) -> Parsed<TableName> {
        let path = self.table_path()?;
        Ok(self.mention(path))
    }

    pub(super) fn table_path(&mut self) -> Parsed<Path> {
        let start = self.index();
        if let Some(parts) = self.identifier_call()? {
            return Ok(self.path_since(start, parts));
        }
        while self.rules.transact && self.eat(".") {}
        if !self.at_name()
            && self.kind() != Kind::Variable
            && self.peek(1) != "."
            && !(self.kind() == Kind::String && self.rules.bracket_names)
        {
            return Err(self.expected("a table's name"));
        }
        let mut parts = Vec::new();
        loop {
            self.table_name_part(&mut parts)?;
            if !self.at(".") || self.peek(1) == "*" {
                break;
            }
            self.advance(1);
            // `sales..orders` leaves out the default schema.
            while self.eat(".") {
                parts.extend(self.rules.implicit_schema.map(Name::exact));
            }
        }
        if parts.len() == 2 && self.rules.virtual_schemas.iter().any(|schema| parts[0].is(schema)) {
            parts.remove(0);
        }
        // Oracle's `orders@remote`.
        if self.at("@") && self.is_joined(0) && self.is_joined(1) {
            self.advance(1);
            let (link, table) = (self.path()?, parts.len() - 1);
            parts[table] =
                Name::exact(format!("{}@{}", parts[table].text, crate::name::dotted(&link.parts).replace('.', "_")));
        }
        Ok(self.path_since(start, parts))
    }

    fn table_name_part(&mut self, parts: &mut Vec<Name>) -> Parsed<()> {
        if self.kind() == Kind::Placeholder
            || (self.kind() == Kind::QuotedName
                && (["${", "$(", "{{"].iter().any(|opening| self.text().contains(opening))
                    || (self.rules.project_paths && self.text().contains('{'))))
        {
            self.report_placeholder();
        }
        match self.kind() {
            Kind::Variable => parts.push(Name::unquoted(self.bump(), self.rules)),
            Kind::Word | Kind::QuotedName | Kind::Number if self.rules.project_paths => {
                let is_quoted = self.kind() == Kind::QuotedName;
                let mut text = self.unquoted();
                while !is_quoted
                    && self.is_joined(0)
                    && (matches!(self.word(), "-" | "*") || matches!(self.kind(), Kind::Word | Kind::Number))
                {
                    text.push_str(self.bump());
                }
                parts.extend(text.split(['.', ':']).map(Name::loose));
            }
            _ => parts.push(self.any_name()?),
        }
        Ok(())
    }

    /// The name inside `IDENTIFIER('a.b')`. One that is only known at run time is reported, and named by its text.
    pub(super) fn identifier_call(&mut self) -> Parsed<Option<Vec<Name>>> {
        if !self.at_all(&["identifier", "("]) {
            return Ok(None);
        }
        let start = self.index();
        self.advance(1);
        let open = self.index();
        self.skip();
        let Some(parts) = self.folded_name(open + 1..self.index().max(open + 2) - 1) else {
            let text = self.text_since(start);
            let detail = "this name is only known when the statement runs";
            let problem = Problem::new(DiagnosticCode::RuntimeName, "", detail, self.span_since(start));
            self.state().problems.push(problem.about(&*text));
            return Ok(Some(vec![Name::exact(text)]));
        };
        Ok(Some(parts))
    }

    pub(super) fn name_in_string(&mut self) -> Parsed<Vec<Name>> {
        Ok(crate::name::parse_dotted(&self.string()?, self.rules, Name::unquoted))
    }

    pub(super) fn table(&mut self) -> Parsed<Table> {
        self.state().tables += 1;
        if self.state().tables > MAX_FROM_TABLES {
            let detail = format!("a FROM clause is limited to {MAX_FROM_TABLES} tables");
            return Err(self.problem(DiagnosticCode::LimitExceeded, &detail));
        }
        let at = self.offset();
        let prefix_alias = if self.rules.prefix_aliases && self.peek(1) == ":" {
            Some(self.any_name().inspect(|_| self.advance(1))?)
        } else {
            None
        };
        let lateral = self.eat("lateral");
        if lateral {
            self.note(Hazard::Lateral);
        }
        let mut table = Table { lateral, ..self.nested(Self::table_without_alias)? };
        table.end = self.end_offset();
        let mut position = None;
        self.table_suffixes(&mut table, &mut position)?;
        if let Some(alias) = self.alias()?.or(prefix_alias.map(|name| Alias { name: Some(name), ..Alias::default() })) {
            if table.alias.is_some() {
                table = Table::new(TableKind::Nested(Box::new(table.into())), at);
            }
            table.alias = Some(alias);
        }
        self.table_suffixes(&mut table, &mut position)?;
        if position.is_some() {
            table.alias.get_or_insert_default().position = position;
        }
        if let (TableKind::Named(name), None) = (&table.kind, &table.alias) {
            self.state().mentions[name.slot].has_alias = false;
        }
        Ok(table)
    }

    pub(super) fn table_without_alias(&mut self) -> Parsed<Table> {
        let (start, at) = (self.index(), self.offset());
        let derived = |query| TableKind::Derived(Box::new(query));
        let name_follows =
            matches!(self.kind_at(1), Kind::Word | Kind::QuotedName) && !super::keywords::is_reserved(self.peek(1));
        let kind = match (self.word(), self.peek(1)) {
            ("(", "insert" | "update" | "delete" | "merge") => derived(self.bracketed(Self::query)?),
            ("(", _) if self.at_query() => derived(self.bracketed(Self::query)?),
            ("(", "summarize") if self.rules.pivot_statements => self.bracketed(Self::summary)?,
            _ if self.rules.chains_statements && self.kind() == Kind::Parameter => self.earlier_in_chain()?,
            ("(", _) => return self.bracketed_tables(),
            ("values", "(") if self.rules.clickhouse_forms && self.kind_at(2) == Kind::String => {
                return self.table_function();
            }
            ("values", _) => derived(Query::new(Body::Values(self.values()?), at)),
            ("only" | "stream", "(") | ("only" | "stream", _) if name_follows || self.peek(1) == "(" => {
                self.note(Hazard::PartOfTable);
                self.advance(1);
                return self.nested(Self::table_without_alias);
            }
            ("unpivot", _) if self.rules.paths_in_from => self.partiql_unpivot()?,
            _ if self.at_files() => TableKind::Files(self.table_files()?),
            ("dual", next) if next != "." && self.rules.into_assigns => {
                self.advance(1);
                derived(Query::select(Vec::new(), None, at))
            }
            _ if self.at_table_function() => return self.table_function(),
            _ => {
                let path = self.table_path()?;
                // ClickHouse's view with parameters: `v(day = 1)`.
                if self.rules.clickhouse_forms && self.at("(") && self.peek(2) == "=" {
                    self.skip();
                }
                if self.at("(") && !self.at_old_hints()
                    || (self.rules.stages && self.at("!"))
                    || (self.at("[") && self.rules.paths_in_from)
                {
                    self.seek(start);
                    return self.table_function();
                }
                self.eat("*");
                if let Some(variable) = self.context.variables.borrow().relation(&path.parts) {
                    let alias = Some(Alias { name: Some(path.last().clone()), ..Alias::default() });
                    return Ok(Table { alias, ..Table::new(TableKind::Variable(variable), at) });
                }
                TableKind::Named(self.mention(path))
            }
        };
        Ok(Table::new(kind, at))
    }

    /// `(a JOIN b ON …)`, or MySQL's `(a, b)`.
    fn bracketed_tables(&mut self) -> Parsed<Table> {
        self.expect("(")?;
        let mut joined: Joined = self.joined()?;
        while self.eat(",") {
            let (right, span) = self.placed(Self::joined)?;
            joined.joins.push(Join::Table {
                kind: JoinKind::Cross,
                table: enclose(right),
                constraint: Constraint::placed(span),
            });
        }
        self.expect(")")?;
        Ok(enclose(joined))
    }

    /// T-SQL's `orders (NOLOCK)`, with no WITH.
    fn at_old_hints(&self) -> bool {
        let is_hint = matches!(
            self.peek(1),
            "nolock"
                | "readuncommitted"
                | "readcommitted"
                | "updlock"
                | "rowlock"
                | "tablock"
                | "tablockx"
                | "holdlock"
                | "xlock"
                | "paglock"
                | "readpast"
                | "repeatableread"
                | "serializable"
                | "noexpand"
                | "nowait"
                | "index"
        );
        self.at("(") && is_hint
    }

    pub(super) fn alias(&mut self) -> Parsed<Option<Alias>> {
        let has_as = self.peek(1) != "of" && self.eat("as");
        let name = match has_as {
            true if self.at("(") => None,
            // Spark takes the AS of `UPDATE t AS SET a = 1` for the alias.
            true if self.at("set") && self.peek(2) == "=" => return Ok(None),
            true if self.at_name() || self.kind() == Kind::String => Some(self.any_name()?),
            true => return Err(self.expected("an alias")),
            false if self.at_name() && !self.at_clause() && !self.at_element_position() => Some(self.name()?),
            false => return Ok(None),
        };
        let lists_columns = self.at("(") && self.peek(1) != "+" && !self.at_old_hints() && !self.at_query();
        let columns = if lists_columns { self.column_names()? } else { Vec::new() };
        Ok(Some(Alias { name, columns, position: None }))
    }

    fn at_element_position(&self) -> bool {
        self.at("at")
            && self.rules.paths_in_from
            && self.kind_at(1) == Kind::Word
            && !super::keywords::is_reserved(self.peek(1))
    }

    /// Hints, samples and time travel, none of which changes the columns.
    pub(super) fn table_suffixes(&mut self, table: &mut Table, position: &mut Option<Name>) -> Parsed<()> {
        loop {
            match (self.word(), self.peek(1)) {
                ("with", "ordinality") => {
                    self.advance(2);
                    *position = Some(Name::loose("ordinality"));
                }
                ("with", "offset") => {
                    self.advance(2);
                    *position = Some(self.alias()?.and_then(|alias| alias.name).unwrap_or(Name::loose("offset")));
                }
                ("at", _) if self.at_element_position() => *position = self.after(&["at"], Self::name)?,
                ("with" | "at" | "before" | "changes" | "end" | "partition" | "subpartition", "(")
                    if !(self.at("end") && self.rules.transact) =>
                {
                    if !self.at("with") {
                        self.note(Hazard::PartOfTable);
                    }
                    self.advance(1);
                    self.skip();
                }
                ("partition" | "subpartition", "for") | ("use" | "force" | "ignore", "index" | "key") => {
                    if self.peek(1) == "for" {
                        self.note(Hazard::PartOfTable);
                    }
                    self.skip_until(|reader| reader.at("("));
                    self.skip();
                }
                ("(", _) if self.at_old_hints() => self.skip(),
                ("(", "+") if self.rules.sqlplus => self.skip(),
                ("tablesample" | "sample", _) if self.at_clause() => {
                    self.skip_sample();
                    table.sampled = true;
                }
                ("final", _) if self.rules.clickhouse_forms => self.skip_version(),
                ("indexed", "by") => self.advance(3),
                ("not", "indexed") => self.advance(2),
                ("watermark", _) if self.kind_at(1) == Kind::Word && self.peek(2) == "delay" => {
                    self.advance(4);
                    self.operand()?;
                }
                ("for", "system_time" | "system" | "system_version" | "version" | "timestamp")
                | ("as", "of")
                | ("versions", "between" | "period") => self.skip_time_travel()?,
                ("version" | "timestamp" | "system_version" | "system_time", "as") if self.peek(2) == "of" => {
                    self.skip_time_travel()?
                }
                // Delta's `events@v12`.
                _ if self.is_joined(0) && self.kind() == Kind::Variable => self.skip_version(),
                _ => return Ok(()),
            }
        }
    }

    fn skip_version(&mut self) {
        self.note(Hazard::PartOfTable);
        self.advance(1);
    }

    fn skip_time_travel(&mut self) -> Parsed<()> {
        self.note(Hazard::PartOfTable);
        self.advance(usize::from(self.at("for")));
        self.skip_until(|reader| matches!(reader.word(), "of" | "between" | "from" | "in" | "all"));
        if self.eat("all") {
            return Ok(());
        }
        loop {
            self.advance(1);
            if self.eat_all(&["period", "for"]) {
                self.advance(1);
            }
            let _ = self.kind_at(1) != Kind::String && self.eat_any(&["scn", "timestamp"]);
            self.arithmetic()?;
            if !matches!(self.word(), "and" | "to") {
                return Ok(());
            }
        }
    }

    /// Every dialect's `TABLESAMPLE method (size) REPEATABLE (seed)`, and DuckDB's and ClickHouse's bare sizes.
    pub(super) fn skip_sample(&mut self) {
        self.advance(1);
        if self.kind() == Kind::Word && self.peek(1) == "(" {
            self.advance(1);
        }
        while self.kind() == Kind::Number
            || matches!(self.word(), "%" | "/" | "percent" | "rows")
            || (self.rules.clickhouse_forms && self.at("offset"))
        {
            self.advance(1);
        }
        self.skip_brackets();
        if self.eat_any(&["repeatable", "seed"]) {
            self.skip_brackets();
        }
    }
}
