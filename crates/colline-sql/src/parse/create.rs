//! CREATE TABLE and CREATE VIEW. Options that we do not know are skipped, a bracketed group at a time.

use colline_graph::DataFile;

use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::name::Name;
use crate::syntax::{
    Create, Destination, Element, Hazard, Insert, Kinship, Query, StatementKind, TableKind, TableName,
};

impl Reader<'_> {
    /// The rest of a statement that creates a table or view. `modifiers` are the words since CREATE.
    pub(super) fn create_relation(&mut self, modifiers: &[&str]) -> Parsed<StatementKind> {
        let has = |word| modifiers.contains(&word);
        let if_not_exists = self.eat_all(&["if", "not", "exists"]);
        let files = if self.at_files() { Some(self.table_files()?) } else { None };
        let at = self.offset();
        let mut create = Create::new(
            if files.is_some() {
                self.mention(crate::syntax::Path::implied(Name::exact(colline_graph::marker::FILE), at))
            } else {
                self.created_name(modifiers)?
            },
            None,
        );
        create.is_view = has("view") || has("dynamic") || has("streaming") || has("live");
        // Other files see a pipeline's temporary tables, and a global temporary view.
        let is_shared =
            has("live") || has("streaming") || (has("global") && self.rules.global_temporary_schema.is_some());
        create.temporary |= !is_shared && (has("temp") || has("temporary") || has("volatile") || has("cache"));
        create.passes_writes = has("view") && !has("materialized") && self.rules.views_pass_writes;
        create.or_replace = has("replace") || has("alter") || has("refresh");
        create.if_not_exists = if_not_exists;
        create.by_name = self.rules.create_fills_by_name && !has("view");
        let recursion = has("recursive").then(|| create.table.path.last().clone());
        self.state().ctes.extend(recursion.clone());

        let (mut locations, mut feeds) = (Vec::new(), None);
        if self.at("(") && !self.at_query() {
            create.elements = self.table_elements()?;
        }
        let first_option = self.index();
        while create.query.is_none() && !self.at_end_of_options() {
            if !self.relation_option(&mut create, &mut locations, &mut feeds)? {
                break;
            }
        }
        if create.query.is_none() {
            create.elements.extend(self.columns_in_options(first_option));
            create.elements.extend(self.history_table(first_option)?);
        }
        self.skip_relation_tail();
        if let (Some(name), Some(query)) = (recursion, create.query.take_if(|_| has("recursive"))) {
            let columns = create.elements.iter().filter_map(|element| {
                if let Element::Column(column) = element { Some(column.name.clone()) } else { None }
            });
            let mut outer =
                Query::all_of(TableKind::Named(self.mention(crate::syntax::Path::implied(name.clone(), at))), at);
            outer.with.recursive = true;
            outer.with.ctes.push(crate::syntax::Cte {
                name,
                span: at.into(),
                columns: columns.collect(),
                query,
                added: Vec::new(),
            });
            create.query = Some(outer);
        }
        if create.query.is_none() && !locations.is_empty() && (has("external") || has("foreign") || has("view")) {
            (create.query, create.by_name, create.is_view) =
                (Some(Query::all_of(TableKind::Files(locations), at)), true, true);
        }
        // A view that is another table's feed, as ClickHouse's `TO`, and a table that is only a path, are inserts.
        let into = feeds.map(|table| Destination::Table(table, Vec::new())).or(files.map(Destination::Files));
        Ok(match into {
            Some(into) => Insert {
                by_name: true,
                ..Insert::new(into, create.query.unwrap_or(Query::select(Vec::new(), None, at)))
            }
            .into_statement(),
            None if has("view") && create.query.is_none() && !self.rules.hive_forms => {
                return Err(self.expected("`AS` and a query"));
            }
            None => StatementKind::Create(Box::new(create)),
        })
    }

    fn created_name(&mut self, modifiers: &[&str]) -> Parsed<TableName> {
        let mut path = self.table_path()?;
        if let Some(schema) = self.rules.global_temporary_schema
            && modifiers.contains(&"global")
            && path.parts.len() == 1
        {
            path.parts.insert(0, Name::exact(schema));
        }
        Ok(self.mention(path))
    }

    /// T-SQL's `HISTORY_TABLE = name`, among the options from the token `start` to here.
    pub(super) fn history_table(&mut self, start: usize) -> Parsed<Option<Element>> {
        let end = self.index();
        let Some(option) = (start..end).find(|index| self.context.word(*index) == "history_table") else {
            return Ok(None);
        };
        self.seek(option + 2);
        let history = self.table_name()?;
        self.seek(end);
        Ok(Some(Element::Kin(Kinship::HasHistory, history)))
    }

    /// ClickHouse's engines that keep no rows of their own, from the `(` of their arguments.
    fn engine_of_other_table(&mut self, engine: &str, create: &mut Create) -> Parsed<()> {
        let end = self.context.after(self.index());
        let arguments = self.argument_starts();
        let table = match engine {
            "distributed" => self.database_and_table_at(&arguments[1..])?,
            "merge" => self.tables_by_pattern(&arguments)?,
            _ => self.database_and_table_at(&arguments)?,
        };
        match table {
            Some(table) => create.elements.push(Element::Kin(Kinship::HasPart, table)),
            None => self.not_modelled("a table's engine", "the tables whose rows it shows are not named in full"),
        }
        self.seek(end);
        Ok(())
    }

    /// Reads one option, or the query. Gives false where the next statement starts instead.
    fn relation_option(
        &mut self,
        create: &mut Create,
        locations: &mut Vec<DataFile>,
        feeds: &mut Option<TableName>,
    ) -> Parsed<bool> {
        let at = self.offset();
        let names_table = matches!(self.kind_at(1), Kind::Word | Kind::QuotedName | Kind::Placeholder);
        match (self.word(), self.peek(1)) {
            ("as", _) if self.query_follows(1) => create.query = self.after(&["as"], Self::query)?,
            ("as", _) if self.kind_at(1) == Kind::String && self.follows_metrics_option() => {
                self.advance(1);
                self.metric_view(create)?;
            }
            ("as", _) if self.kind_at(1) == Kind::String => {
                self.seek(usize::MAX);
                create.query = Some(Query::all_of(
                    TableKind::Opaque { subject: "a view", detail: "its definition is not SQL".into() },
                    at,
                ));
            }
            ("as", "execute") => {
                self.seek(usize::MAX);
                create.query = Some(Query::all_of(
                    TableKind::Opaque {
                        subject: "CREATE TABLE … AS EXECUTE",
                        detail: "the prepared query is elsewhere".into(),
                    },
                    at,
                ));
            }
            ("as", "clone" | "replica") | ("clone", _) | ("copy", _)
                if names_table && !matches!(self.peek(1), "grants" | "tags") =>
            {
                self.advance(if self.at("as") { 3 } else { 1 });
                let source = if self.at_files() {
                    TableKind::Files(self.table_files()?)
                } else {
                    TableKind::Named(self.table_name()?)
                };
                (create.query, create.by_name) = (Some(Query::all_of(source, at)), true);
                self.skip_until(Self::at_statement_end);
            }
            ("as", _) if self.rules.clickhouse_forms && self.peek(2) == "(" => {
                self.advance(1);
                create.query = Some(Query::all_of(self.table_function()?.kind, at));
            }
            ("like", _) | ("partition", "of") | ("as", _)
                if names_table && (!self.at("as") || self.rules.clickhouse_forms) =>
            {
                let is_partition = self.at("partition");
                self.advance(if is_partition { 2 } else { 1 });
                let model = self.table_name()?;
                if is_partition {
                    create.elements.push(Element::Kin(Kinship::PartitionOf, model.clone()));
                }
                create.elements.push(Element::Like(model));
            }
            ("as", "node" | "edge" | "filetable") | ("execute", "as") => self.advance(2),
            ("as", _)
                if !matches!(self.context.word(self.index() - 1), "stored" | "defined" | "store" | "compress") =>
            {
                self.advance(1);
                return Err(self.expected("a query"));
            }
            ("inherits", "(") => {
                self.advance(1);
                let parents = self.bracketed_list(Self::table_name)?;
                create.elements.extend(parents.iter().map(|parent| Element::Kin(Kinship::Inherits, parent.clone())));
                create.elements.splice(..0, parents.into_iter().map(Element::Like));
            }
            ("to", _) if self.rules.clickhouse_forms && create.is_view => {
                *feeds = self.after(&["to"], Self::table_name)?
            }
            ("partitioned", "by") if self.peek(2) == "(" => {
                self.advance(2);
                for element in self.table_elements()? {
                    match element {
                        Element::Column(column)
                            if column.data_type.as_ref().is_some_and(|text| !text.starts_with('(')) =>
                        {
                            create.elements.push(Element::Partition(column))
                        }
                        _ => {}
                    }
                }
            }
            ("engine", "=")
                if matches!(self.peek(2), "distributed" | "buffer" | "merge" | "dictionary") && self.peek(3) == "(" =>
            {
                let engine = self.peek(2);
                self.advance(3);
                self.engine_of_other_table(engine, create)?;
            }
            ("flow", "auto") => {
                self.skip_until(|reader| reader.at("from"));
                create.query = Some(self.applied_changes(at)?);
                create.by_name = true;
            }
            ("location", _) => {
                self.advance(1);
                self.eat("=");
                locations
                    .extend(matches!(self.kind(), Kind::String | Kind::Variable).then(|| self.location()).transpose()?);
            }
            ("options" | "with", "(") => {
                let end = self.context.after(self.index() + 1);
                locations.extend(self.option_files(end));
                let key = (self.index()..end)
                    .find(|index| matches!(self.context.word(*index), "path" | "location" | "external_location"));
                if let Some(value) =
                    key.and_then(|key| (key + 1..key + 3).find(|index| self.context.token(*index).kind == Kind::String))
                {
                    self.seek(value);
                    locations.push(self.location()?);
                }
                self.seek(end);
            }
            ("(", _) if create.elements.is_empty() && !self.at_query() && self.follows_head_option() => {
                create.elements = self.table_elements()?
            }
            ("select", _) => create.query = Some(self.query()?),
            ("(" | "with", _)
                if self.at_query()
                    && (self.at("(") || self.peek(2) == "as" && self.peek(3) == "(" && !self.rules.transact) =>
            {
                create.query = Some(self.query()?)
            }
            ("with", _) if self.rules.transact && !create.is_view && self.peek(1) != "(" => return Ok(false),
            ("with", _) => self.advance(2),
            (")", _) => return Err(self.expected("an option or a query")),
            _ if self.kind() == Kind::Unterminated => return Err(self.expected("an option or a query")),
            _ => self.skip(),
        }
        Ok(true)
    }

    fn follows_metrics_option(&self) -> bool {
        (1..self.index()).any(|index| self.context.word(index - 1) == "with" && self.context.word(index) == "metrics")
    }

    /// Whether the brackets here come after `ON CLUSTER c`, `COPY GRANTS` or a `TO` table, and so hold the columns.
    fn follows_head_option(&self) -> bool {
        let before = |back: usize| self.context.word(self.index().saturating_sub(back));
        before(2) == "cluster"
            || before(1) == "grants"
            || (before(2) == "=" && self.rules.stages && self.context.token(self.index() - 1).kind == Kind::String)
    }

    /// `WITH NO DATA`, `DISTRIBUTED BY (…)` and the like. Anything else after the query is left to be reported.
    fn skip_relation_tail(&mut self) {
        let is_tail = match self.word() {
            "with" => matches!(self.peek(1), "no" | "data"),
            word => matches!(
                word,
                "distributed"
                    | "comment"
                    | "settings"
                    | "bequeath"
                    | "container_map"
                    | "primary"
                    | "on"
                    | "tblproperties"
            ),
        };
        if self.at_all(&["with", "no", "data"]) {
            self.note(Hazard::NoData);
        }
        if is_tail {
            self.skip_until(|_| false);
        }
    }

    /// BigQuery's `CREATE MODEL m … AS query`, as a table of the data that it is trained on.
    pub(super) fn create_model(&mut self, modifiers: &[&str]) -> Parsed<StatementKind> {
        let if_not_exists = self.eat_all(&["if", "not", "exists"]);
        let table = self.table_name()?;
        self.skip_until(|reader| reader.at("as"));
        let mut query = None;
        if self.eat("as") {
            // A model of time series takes `(training_data AS (query), custom_holiday AS (query))`.
            let has_parts = self.eat_all(&["(", "training_data", "as"]);
            query = Some(self.query()?);
            if has_parts {
                if self.at(",") {
                    self.not_modelled("CREATE MODEL", "only its training data is read");
                }
                self.seek(usize::MAX);
            }
        }
        let or_replace = modifiers.contains(&"replace");
        Ok(StatementKind::Create(Box::new(Create { if_not_exists, or_replace, ..Create::new(table, query) })))
    }

    /// A stream or a synonym, which shows another table's columns under its own name.
    pub(super) fn create_mirror(&mut self) -> Parsed<Option<StatementKind>> {
        let is_stream = self.context.word(self.index() - 1) == "stream";
        if is_stream {
            self.note(Hazard::PartOfTable);
        }
        self.eat_all(&["if", "not", "exists"]);
        let (at, table) = (self.offset(), self.table_name()?);
        self.skip_until(|reader| matches!(reader.word(), "for" | "table" | "view" | "clone"));
        if self.at_end() {
            return Ok(None);
        }
        self.advance(1);
        let query = Query::all_of(TableKind::Named(self.table_name()?), at);
        self.skip_until(Self::at_statement_end);
        Ok(Some(StatementKind::Create(Box::new(Create {
            is_view: true,
            passes_writes: !is_stream,
            ..Create::new(table, Some(query))
        }))))
    }
}
