//! Calls. One grammar reads them all: each argument is expressions with keywords between them.

use super::functions::{is_aggregate, is_date_part, is_method, takes_date_part, takes_keyword};
use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::expr::{Brackets, Form, Function};
use crate::name::Name;
use crate::syntax::{Expr, Path, Query, Reference, TableKind};

impl Reader<'_, '_> {
    /// The call whose name has just been read.
    pub(super) fn call(&mut self, mut path: Path) -> Parsed<Expr> {
        if path.parts.len() > 1 && (is_method(&path.last().folded()) || self.is_chained_call(&path)) {
            let method = path.parts.remove(path.parts.len() - 1);
            path.variable = self.context.variables.borrow().find(&path.parts[0].text);
            return self.method_call(&method, Expr::Ref(Reference::Name(path)));
        }
        let name = match &path.parts[..] {
            [only] => only.folded(),
            parts => parts.iter().map(Name::folded).collect::<Vec<_>>().join(".").into(),
        };
        let arguments = self.arguments(&name)?;
        self.call_clauses(&name, arguments)
    }

    /// DuckDB reads `name.upper()` as `upper(name)`, unless `name` is a schema.
    fn is_chained_call(&self, path: &Path) -> bool {
        let is_schema =
            ["main", "pg_catalog", "system", "temp", "memory"].iter().any(|schema| path.parts[0].is(schema));
        self.rules.chained_calls
            && !is_schema
            && self.context.word(self.index().saturating_sub(2 * path.parts.len())) != "from"
    }

    pub(super) fn method_call(&mut self, method: &Name, receiver: Expr) -> Parsed<Expr> {
        let mut arguments = self.arguments("")?;
        arguments.insert(0, receiver);
        self.call_clauses(&method.folded(), arguments)
    }

    fn call_clauses(&mut self, name: &str, mut arguments: Vec<Expr>) -> Parsed<Expr> {
        let name_alone = name.strip_prefix("safe.").or(name.strip_prefix("pg_catalog.")).unwrap_or(name);
        let is_scalar_extreme = matches!(name_alone, "min" | "max") && arguments.len() > 1 && !self.rules.arrow_lambdas;
        let mut aggregates =
            (is_aggregate(name_alone) && !is_scalar_extreme) || (name == "any" && self.rules.clickhouse_forms);
        if self.rules.clickhouse_forms && self.at("(") {
            arguments.splice(..0, self.arguments("")?);
            aggregates = true;
        }
        let mut parts = vec![Expr::list(Brackets::Round, arguments)];
        loop {
            let start = self.index();
            match (self.word(), self.peek(1)) {
                ("ignore" | "respect", "nulls") => parts.push(self.words(2)),
                ("from", "first" | "last") if matches!(self.peek(2), "over" | "ignore" | "respect") => {
                    parts.push(self.words(2))
                }
                ("within", "group") | ("filter" | "keep" | "against", "(") => {
                    aggregates |= !self.at("against");
                    self.skip_until(|reader| reader.at("("));
                    parts.push(self.words_since(start));
                    parts.push(Expr::list(
                        Brackets::Round,
                        self.bracketed(|reader| Ok(vec![reader.argument_words(Vec::new())?]))?,
                    ));
                }
                ("over", next)
                    if next == "(" || (self.kind_at(1) != Kind::End && !matches!(next, "," | ")" | "from")) =>
                {
                    self.advance(1);
                    parts.push(self.window()?);
                    break;
                }
                _ => break,
            }
        }
        Ok(Expr::Node(Form::Call(Function { name: name.to_uppercase().into(), is_aggregate: aggregates }), parts))
    }

    pub(super) fn arguments(&mut self, function: &str) -> Parsed<Vec<Expr>> {
        let (close, mut index, mut count) = (self.context.after(self.index()), self.index() + 1, 1);
        while index + 1 < close {
            count += usize::from(self.context.word(index) == ",");
            index = self.context.after(index);
        }
        let (mut position, mut has_unit) = (0, false);
        self.bracketed_list(|reader| {
            position += 1;
            let is_bare = matches!(reader.peek(1), "," | ")") || (reader.at("week") && reader.peek(1) == "(");
            let is_unit = !has_unit && is_bare && is_date_part(reader.word());
            let extracts = function == "extract"
                && position == 1
                && (is_unit || reader.peek(1) == "from" || reader.peek_past(1) == "from");
            // Snowflake's `TRUNC(d, month)`. A short name there is likelier a number of digits.
            let truncates =
                function == "trunc" && position == 2 && is_unit && reader.rules.stages && reader.word().len() > 2;
            if extracts
                || truncates
                || (is_unit && takes_date_part(function, position - 1, count, reader.rules.bare_date_parts))
            {
                has_unit = true;
                let start = reader.index();
                reader.advance(1);
                reader.skip_brackets();
                return reader.argument_words(vec![reader.words_since(start)]);
            }
            if takes_keyword(function, position - 1, reader.rules.convert_type_first)
                && reader.at_name()
                && !reader.rules.sqlplus
            {
                let keyword = reader.type_words()?;
                return reader.argument_words(vec![keyword]);
            }
            if matches!(function, "xmlelement" | "xmlpi") && position == 1 && !reader.at("evalname") {
                return Ok(reader.words(1 + usize::from(reader.at("name"))));
            }
            reader.argument(function)
        })
    }

    fn argument(&mut self, function: &str) -> Parsed<Expr> {
        if let Some(parameters) = self.lambda_parameters()? {
            return Ok(Expr::Node(Form::Lambda(parameters), vec![self.expr()?]));
        }
        if self.at("variadic") && matches!(self.peek(2), "=>" | ":=") {
            self.advance(1);
        }
        if self.at("language") && matches!(self.kind_at(1), Kind::String | Kind::Number) {
            return Ok(self.words(2));
        }
        let is_option = self.peek(1) == "=" && (function.starts_with("read_") || function == "openrowset");
        if (matches!(self.peek(1), "=>" | ":=") && self.kind() != Kind::Variable) || is_option {
            let name = Expr::word(self.unquoted().to_lowercase());
            self.advance(1);
            return Ok(Expr::phrase(vec![name, Expr::word("=>"), self.nested(|reader| reader.argument(""))?]));
        }
        if matches!(self.word(), "table" | "model")
            && (self.kind_at(1) == Kind::QuotedName || self.kind_at(1) == Kind::Word)
            && self.peek(1) != "as"
        {
            let is_model = self.bump().eq_ignore_ascii_case("model");
            let (start, at) = (self.index(), self.offset());
            let table = self.table_path()?;
            let value = if is_model {
                self.words_since(start)
            } else {
                Expr::Ref(Reference::Subquery(Box::new(Query::all_of(TableKind::Named(self.mention(table)), at))))
            };
            return self.argument_words(vec![value]);
        }
        let is_operand = self.at("(") || self.at("values") || (self.at("from") && function.ends_with("trim"));
        if self.at_query() && !is_operand {
            return Ok(Expr::Ref(Reference::Subquery(Box::new(self.query()?))));
        }
        let operand_follows = !matches!(self.peek(1), "," | ")" | "." | "as" | "order" | "is" | "in")
            && (self.kind_at(1) != Kind::Symbol || matches!(self.peek(1), "(" | "*" | "["));
        let is_modifier = match self.word() {
            "distinct" => true,
            "all" | "variadic" | "unique" | "bulk" => operand_follows,
            "leading" | "trailing" | "both" => function.ends_with("trim") && operand_follows,
            "key" => function.starts_with("json") && operand_follows && self.peek(1) != "value",
            "document" | "content" | "evalname" => function.starts_with("xml") && operand_follows,
            _ => false,
        };
        let mut parts = Vec::with_capacity(1);
        parts.extend(is_modifier.then(|| self.words(1)));
        let starts_with_clause = matches!(self.word(), "from" | "null" | "absent" | "returning")
            && !self.at_null_value()
            || self.peek(1) == "by";
        if !starts_with_clause {
            parts.push(self.expr()?);
        }
        self.argument_words(parts)
    }

    fn at_null_value(&self) -> bool {
        self.at("null") && self.peek(1) != "on"
    }

    /// The rest of an argument: `FROM d`, `AS int`, `ORDER BY x LIMIT 3`, `IGNORE NULLS` and so on.
    fn argument_words(&mut self, mut parts: Vec<Expr>) -> Parsed<Expr> {
        while !matches!(self.word(), "," | ")") {
            let start = self.index();
            match (self.word(), self.peek(1)) {
                ("order" | "partition", "by") => {
                    parts.push(self.words(2));
                    parts.push(Expr::list(Brackets::None, self.sort_keys()?));
                }
                ("passing", "by") => {
                    parts.push(self.words(3));
                    parts.push(self.expr()?);
                }
                ("having", "max" | "min") => parts.extend([self.words(2), self.expr()?]),
                (
                    "from" | "for" | "placing" | "value" | "separator" | "limit" | "offset" | "passing" | "where"
                    | "default" | ":" | "having" | "similar" | "escape",
                    _,
                ) => {
                    parts.extend([self.words(1), self.expr()?]);
                }
                ("as", "evalname") => parts.extend([self.words(2), self.expr()?]),
                ("columns", _) => break,
                ("as", _) => {
                    parts.push(self.words(1));
                    parts.push(if self.kind() == Kind::String { self.words(1) } else { self.type_words()? });
                }
                ("format", _) | ("at", "time") if self.kind_at(1) != Kind::Word || self.at("at") => {
                    parts.push(self.words(if self.at("at") { 3 } else { 1 }));
                    parts.push(self.expr()?);
                }
                (word, _) if is_argument_option(word) => {
                    self.advance(1);
                    self.skip_until(|reader| {
                        matches!(reader.word(), "," | "order" | "limit" | "having" | "default" | "passing" | "columns")
                    });
                    parts.push(self.words_since(start));
                }
                _ if parts.is_empty() => parts.push(self.expr()?),
                // Spark and ClickHouse name an argument with no AS: `struct(a + 1 total)`.
                _ if self.at_name() && matches!(self.peek(1), "," | ")") => parts.push(self.words(1)),
                _ => return Err(self.expected("`,` or `)`")),
            }
        }
        Ok(Expr::phrase(parts))
    }

    pub(super) fn lambda_or_expr(&mut self) -> Parsed<Expr> {
        let parameters = self.lambda_parameters()?;
        let body = self.expr()?;
        Ok(parameters.into_iter().fold(body, |body, parameters| Expr::Node(Form::Lambda(parameters), vec![body])))
    }

    fn lambda_parameters(&mut self) -> Parsed<Option<Vec<Name>>> {
        if self.at("lambda") && matches!(self.peek(2), ":" | ",") && self.kind_at(1) == Kind::Word {
            self.advance(1);
            let names = self.commas(Self::name)?;
            return self.expect(":").map(|()| Some(names));
        }
        if !self.rules.arrow_lambdas || !(self.at_name() || self.at("(")) {
            return Ok(None);
        }
        let is_typed = self.kind_at(1) == Kind::Word && self.peek(2) == "->" && !self.rules.json_arrows;
        let arrow = if is_typed { self.index() + 2 } else { self.context.after(self.index()) };
        let reads_json =
            self.rules.json_arrows && matches!(self.context.token(arrow + 1).kind, Kind::String | Kind::Number);
        let holds_names = !self.at("(")
            || (self.index() + 1..arrow - 1).all(|index| {
                self.context.word(index) == ","
                    || matches!(self.context.token(index).kind, Kind::Word | Kind::QuotedName)
            });
        if self.context.word(arrow) != "->" || reads_json || !holds_names {
            return Ok(None);
        }
        let names = self.one_or_bracketed(|reader| {
            let name = reader.name()?;
            reader.skip_until(|reader| matches!(reader.word(), "," | "->"));
            Ok(name)
        })?;
        self.expect("->").map(|()| Some(names))
    }

    /// What follows OVER, or a name's AS in a WINDOW clause.
    pub(super) fn window(&mut self) -> Parsed<Expr> {
        let keys = |keys: Option<Vec<Expr>>| Expr::list(Brackets::None, keys.unwrap_or_default());
        if !self.at("(") {
            return Ok(Expr::Node(Form::Window(Some(self.name()?)), vec![keys(None), keys(None)]));
        }
        self.bracketed(|reader| {
            let at_frame = |reader: &Self| matches!(reader.word(), "rows" | "range" | "groups");
            let base = if reader.at_name() && reader.peek(1) != "by" && !at_frame(reader) {
                Some(reader.name()?)
            } else {
                None
            };
            let partitions = reader.eat_any(&["partition", "distribute", "cluster"]);
            let partition = if partitions { reader.after(&["by"], |reader| reader.commas(Self::expr))? } else { None };
            let order = if reader.eat_any(&["order", "sort"]) { reader.after(&["by"], Self::sort_keys)? } else { None };
            let mut parts = vec![keys(partition), keys(order)];
            if at_frame(reader) {
                parts.push(reader.frame()?);
            }
            Ok(Expr::Node(Form::Window(base), parts))
        })
    }

    fn frame(&mut self) -> Parsed<Expr> {
        let mut parts = vec![self.words(1)];
        while !self.at(")") {
            let is_keyword = matches!(
                self.word(),
                "between"
                    | "and"
                    | "unbounded"
                    | "preceding"
                    | "following"
                    | "current"
                    | "row"
                    | "exclude"
                    | "no"
                    | "others"
                    | "group"
                    | "ties"
            );
            parts.push(if is_keyword { self.words(1) } else { self.arithmetic()? });
        }
        Ok(Expr::phrase(parts))
    }

    pub(super) fn sort_keys(&mut self) -> Parsed<Vec<Expr>> {
        self.commas(|reader| {
            let key = reader.expr()?;
            reader.eat("asc");
            let start = reader.index();
            reader.eat("desc");
            if reader.at("using") && (reader.kind_at(1) == Kind::Symbol || reader.peek(1) == "operator") {
                reader.advance(2);
                reader.skip_brackets();
            }
            let _ = reader.eat_all(&["nulls", "first"]) || reader.eat_all(&["nulls", "last"]);
            reader.after(&["collate"], Self::any_name)?;
            let mut parts = vec![key];
            parts.extend((reader.index() > start).then(|| reader.words_since(start)));
            if reader.eat_all(&["with", "fill"]) {
                while reader.eat_any(&["from", "to", "step", "staleness"]) {
                    reader.expr()?;
                }
            }
            Ok(Expr::phrase(parts))
        })
    }
}

/// Words that start a part of an argument in which there is no column.
fn is_argument_option(word: &str) -> bool {
    matches!(
        word,
        "ignore"
            | "respect"
            | "returning"
            | "using"
            | "on"
            | "null"
            | "absent"
            | "format"
            | "with"
            | "without"
            | "error"
            | "empty"
            | "true"
            | "false"
            | "unknown"
            | "to"
            | "character"
            | "charset"
            | "collate"
            | "keep"
            | "omit"
            | "pretty"
            | "ascii"
            | "strict"
            | "in"
            | "dense_rank"
            | "preserve"
            | "strip"
            | "wellformed"
            | "indent"
            | "no"
            | "not"
            | "encoding"
            | "rename"
            | "add"
            | "by"
            | "deterministic"
    )
}
