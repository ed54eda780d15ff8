//! What operators work on: constants, names, brackets and subqueries, with the paths and casts that follow them.

use colline_graph::Text;

use super::keywords::{is_reserved, is_value_word};
use super::lexer::Kind;
use super::operators::unary;
use super::reader::{Parsed, Reader};
use super::units::is_date_part;
use crate::DataKind;
use crate::expr::{
    Brackets, Constructor, Field, IntervalPart, LiteralKind, NameStyle, Subscript, UnaryOperator, WordKind,
};
use crate::name::Name;
use crate::problem::Problem;
use crate::syntax::{CallForm, CallMention, Expr, Path, Query, Reference, Star, StarOf, TableKind};

impl Reader<'_> {
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        let next_starts_operand = || {
            !self.context.word(self.index() + 1).starts_with([',', ')', '=', '<', '>', '.'])
                && self.peek(1) != "as"
                && self.peek(1) != "from"
        };
        match self.word() {
            "not" | "!" => return self.prefixed(UnaryOperator::Not),
            "-" => return self.prefixed(UnaryOperator::Negate),
            "+" => return self.prefixed(UnaryOperator::Plus),
            "~" => return self.prefixed(UnaryOperator::BitwiseNot),
            "@" | "!!" | "|/" | "||/" | "@@" => return self.prefixed(UnaryOperator::OtherPrefix),
            "prior" | "connect_by_root" if next_starts_operand() && !self.rules.transact && !self.is_alias_next() => {
                return self.prefixed(UnaryOperator::Prior);
            }
            "binary" if self.rules.mysql_forms && next_starts_operand() => return self.prefixed(UnaryOperator::Binary),
            _ => {}
        }
        let primary = self.primary()?;
        self.postfix(primary)
    }

    fn is_alias_next(&self) -> bool {
        self.kind_at(1) == Kind::End
            || is_reserved(self.peek(1))
            || (self.kind_at(1) == Kind::Symbol && self.peek(1) != "(")
    }

    fn primary(&mut self) -> Parsed<Expr> {
        match self.kind() {
            Kind::Word => self.word_operand(),
            Kind::QuotedName => self.named(),
            Kind::Placeholder if matches!(self.peek(1), "." | "(") => self.named(),
            Kind::Placeholder => Ok(self.unfilled_value()),
            Kind::Number => Ok(self.literal_or_word()),
            Kind::String => Ok(self.strings()),
            Kind::Variable => Ok(self.variable(1)),
            Kind::Parameter => Ok(match self.text()[1..].parse() {
                Ok(position) if self.rules.stages && self.text().starts_with('$') => {
                    self.position(self.index(), Vec::new(), position)
                }
                _ if self.peek(1) == "." && self.peek(3) == "(" => {
                    self.advance(2);
                    self.primary()?
                }
                _ if self.rules.stages && self.text() != "?" => self.variable(1),
                _ => self.parameter_value(),
            }),
            Kind::Symbol => self.symbol_operand(),
            Kind::TemplateTag | Kind::Unterminated | Kind::End => Err(self.expected("an expression")),
        }
    }

    /// A placeholder is taken for a constant. One that is a whole output could be any columns, so it is reported.
    fn unfilled_value(&mut self) -> Expr {
        let follows_list_start = matches!(self.context.word(self.index().max(1) - 1), "select" | "," | "distinct");
        if follows_list_start && matches!(self.peek(1), "," | "from" | "as") && !self.text().starts_with('&') {
            self.report_placeholder();
        }
        Expr::Word(WordKind::Placeholder, self.bump().into())
    }

    pub(super) fn report_placeholder(&self) {
        let name = super::placeholder_names(self.text()).into_iter().next().unwrap_or("NAME");
        let detail = format!("this placeholder has no value; give one with --var {name}=VALUE");
        let problem = Problem::new(colline_graph::DiagnosticCode::MissingVariable, "", detail, self.span());
        self.state().problems.push(problem.about(self.text()));
    }

    /// Adjacent strings are one, unless the last is an alias: `SELECT 'a' 'b' FROM t`.
    fn strings(&mut self) -> Expr {
        let start = self.index();
        self.advance(1);
        while self.kind() == Kind::String && !self.rules.transact {
            self.advance(1);
        }
        Expr::Literal(LiteralKind::String, self.spelling_since(start))
    }

    /// A variable written as `length` tokens. Its last one names it.
    fn variable(&mut self, length: usize) -> Expr {
        let start = self.index();
        self.advance(length);
        let name = self.context.text(self.index() - 1).trim_start_matches('$');
        let mut variables = self.context.variables.borrow_mut();
        // In dynamic SQL, `:name` takes the next value of USING unless that has named it.
        let is_marker = self.context.word(start) == ":" && (self.rules.sqlplus || variables.find(name).is_none());
        let marker = if is_marker { variables.of_marker(name) } else { None };
        let id = match marker.or_else(|| variables.find(name)) {
            Some(id) => id,
            None if self.rules.session_variables && name.starts_with('@') => variables.of_session(name),
            None => variables.declare(name),
        };
        Expr::Ref(Reference::Variable(id, self.text_since(start).into(), self.span_since(start)))
    }

    /// `$1`, `?` or `@@ROWCOUNT`, which is a constant unless a routine or a USING gives it a value.
    fn parameter_value(&mut self) -> Expr {
        let start = self.index();
        let text = self.bump();
        if text.eq_ignore_ascii_case("@@rowcount") || text.eq_ignore_ascii_case("@@row_count") {
            return self.status(start);
        }
        let mut variables = self.context.variables.borrow_mut();
        match if text == "?" { variables.of_marker(text) } else { variables.find(text) } {
            Some(variable) => Expr::Ref(Reference::Variable(variable, text.into(), self.span_since(start))),
            None => Expr::Word(WordKind::Parameter, text.into()),
        }
    }

    fn position(&mut self, start: usize, qualifier: Vec<Name>, position: usize) -> Expr {
        self.advance(1);
        Expr::Ref(Reference::Position(Box::new(self.path_since(start, qualifier)), position))
    }

    fn symbol_operand(&mut self) -> Parsed<Expr> {
        match (self.word(), self.kind_at(1)) {
            ("(", _) => self.nested(Self::brackets),
            ("[", _) => self.nested(Self::array),
            ("{", _) => self.nested(Self::braces),
            ("*" | "**", _) => self.star_operand(),
            (":", Kind::Word) if self.peek(2) == "." && self.is_trigger_row(self.peek(1)) => {
                self.advance(1);
                self.named()
            }
            (":", Kind::Word | Kind::Number | Kind::String | Kind::QuotedName) if self.is_joined(1) => {
                Ok(self.variable(2))
            }
            ("%", Kind::Word) if matches!(self.peek(1), "s" | "d" | "l" | "i") => Ok(self.variable(2)),
            ("#", Kind::Number) => {
                let start = self.index();
                self.advance(1);
                Ok(self.position(start, Vec::new(), self.text().parse().unwrap_or(0)))
            }
            _ => Err(self.expected("an expression")),
        }
    }

    pub(super) fn subquery(&mut self) -> Parsed<Expr> {
        Ok(Expr::Ref(Reference::Subquery(Box::new(self.bracketed(Self::query)?))))
    }

    fn brackets(&mut self) -> Parsed<Expr> {
        if self.at_query() {
            return self.subquery();
        }
        let follows_in = self.index() > 0 && self.context.word(self.index() - 1) == "in";
        let mut items = self.bracketed_list(Self::list_item)?;
        // Brackets that enclose nothing loose are dropped, so that they make no difference to an edge.
        let is_loose =
            |only: &Expr| only.is_operator() || matches!(only, Expr::Phrase(_) | Expr::Interval(_) | Expr::Named(_));
        if matches!(&items[..], [only] if !is_loose(only)) && !follows_in {
            return Ok(items.remove(0));
        }
        Ok(Expr::List(Brackets::Round, items))
    }

    /// An item of a tuple or array. ClickHouse, Spark and BigQuery let it have a name.
    fn list_item(&mut self) -> Parsed<Expr> {
        let item = self.expr()?;
        Ok(match self.after(&["as"], Self::any_name)? {
            Some(name) => Expr::named(name.text, NameStyle::As, item),
            None => item,
        })
    }

    pub(super) fn array(&mut self) -> Parsed<Expr> {
        self.expect("[")?;
        let items = if self.at("]") { Vec::new() } else { self.commas(Self::list_item)? };
        if self.eat("for") {
            let names = self.commas(Self::name)?;
            self.expect("in")?;
            let mut list = self.expr()?;
            let lambda = |body| Expr::lambda(names.clone(), body);
            if let Some(condition) = self.after(&["if"], Self::expr)? {
                list = Expr::call("LIST_FILTER", vec![list, lambda(condition)]);
            }
            self.expect("]")?;
            return Ok(Expr::call("LIST_TRANSFORM", vec![list, lambda(Expr::phrase(items))]));
        }
        self.expect("]")?;
        Ok(Expr::List(Brackets::Square, items))
    }

    /// A struct or map, Snowflake's `{*}`, ClickHouse's `{id: UInt32}`, or ODBC's `{fn f(x)}`.
    fn braces(&mut self) -> Parsed<Expr> {
        let start = self.index();
        if self.rules.clickhouse_forms && self.kind_at(1) == Kind::Word && self.peek(2) == ":" {
            self.skip();
            return Ok(Expr::Word(WordKind::Parameter, self.text_since(start).into()));
        }
        let is_map = start > 0 && self.context.word(start - 1) == "map";
        self.expect("{")?;
        let is_escape = matches!(self.word(), "fn" | "d" | "t" | "ts") && self.peek(1) != ":" && self.peek(1) != ".";
        self.advance(usize::from(is_escape));
        let entry = |reader: &mut Self| {
            let is_label = !is_map && reader.peek(1) == ":" && !reader.rules.colon_paths;
            let key = if reader.kind() == Kind::String && reader.peek(1) == ":" {
                reader.literal_or_word()
            } else if is_label {
                Expr::syntax(reader.bump())
            } else {
                reader.expr()?
            };
            Ok(match reader.after(&[":"], Self::expr)? {
                Some(value) => Expr::phrase(vec![key, Expr::syntax(":"), value]),
                None => key,
            })
        };
        let mut entries = if self.at("}") { Vec::new() } else { self.commas(entry)? };
        self.expect("}")?;
        Ok(if is_escape && entries.len() == 1 { entries.remove(0) } else { Expr::List(Brackets::Curly, entries) })
    }

    fn word_operand(&mut self) -> Parsed<Expr> {
        let (word, next, start) = (self.word(), self.peek(1), self.index());
        match (word, next) {
            ("case", _) => return self.nested(Self::case),
            ("null" | "true" | "false" | "default", _) if next != "." && next != "(" => return Ok(self.keyword_value()),
            ("interval", _) if self.at_interval() => return self.nested(Self::interval),
            ("json", "{" | "[") if self.rules.sqlplus => {
                self.advance(1);
                return self.symbol_operand();
            }
            ("array", "[") | ("map", "{") => {
                let data_type = self.spelling(1);
                return Ok(constructor(data_type, word == "array", self.symbol_operand()?));
            }
            ("array" | "struct" | "range", "<") if self.rules.project_paths || self.at_typed_constructor() => {
                let data_type = self.data_type()?;
                return Ok(constructor(data_type, false, self.nested(Self::primary)?));
            }
            ("exists", "(") if self.query_follows(1) => {
                let keyword = self.spelling(1);
                let query = self.nested(|reader| reader.bracketed(Self::query))?;
                return Ok(unary(UnaryOperator::Exists, keyword, Expr::Ref(Reference::Exists(Box::new(query)))));
            }
            ("next" | "previous", "value") if self.peek(2) == "for" => {
                self.advance(3);
                self.path()?;
                let mut parts = vec![Expr::engine_value(self.spelling_since(start))];
                if self.eat("over") {
                    parts.push(Expr::Window(Box::new(self.nested(Self::window)?)));
                }
                return Ok(Expr::phrase(parts));
            }
            ("current", "of") => return Ok(self.words(3)),
            ("approximate" | "running" | "final" | "new", _)
                if self.kind_at(1) == Kind::Word && self.peek(2) == "(" && !is_reserved(next) =>
            {
                self.advance(1);
                return self.named();
            }
            ("columns", "(") if self.rules.columns_expression => return self.nested(Self::columns_star),
            ("with", "(") => return self.named(),
            _ if is_reserved(word) => return Err(self.expected("an expression")),
            // A qualifier is no keyword and no type, whatever it spells.
            (_, ".") if !self.rules.transact => return self.named(),
            _ => {}
        }
        if let Some(value) = self.routine_word() {
            return Ok(value);
        }
        if let Some(constant) = self.typed_constant()? {
            return Ok(constant);
        }
        let is_pseudo_column =
            self.rules.implicit_recursion && matches!(word, "connect_by_isleaf" | "connect_by_iscycle");
        if next != "("
            && next != "."
            && (is_value_word(word) || self.rules.value_words.contains(&word) || is_pseudo_column)
        {
            return Ok(Expr::engine_value(self.spelling(1)));
        }
        if self.at_transact_statement() && next != "(" {
            return Err(self.expected("an expression"));
        }
        self.named()
    }

    /// `NULL`, `TRUE`, `FALSE` or `DEFAULT`.
    fn keyword_value(&mut self) -> Expr {
        match self.word() {
            "null" => Expr::Literal(LiteralKind::Null, self.spelling(1)),
            "default" => Expr::engine_value(self.spelling(1)),
            truth => Expr::Literal(LiteralKind::Boolean(truth == "true"), self.spelling(1)),
        }
    }

    pub(super) fn query_follows(&mut self, ahead: usize) -> bool {
        let start = self.index();
        self.advance(ahead);
        let found = self.at_query();
        self.seek(start);
        found
    }

    fn at_typed_constructor(&mut self) -> bool {
        let start = self.index();
        let found = self.skip_type().is_ok() && matches!(self.word(), "(" | "[");
        self.seek(start);
        found
    }

    /// `DATE '2031-01-01'`, `TIMESTAMP WITH TIME ZONE '…'` or `_utf8'x'`.
    fn typed_constant(&mut self) -> Parsed<Option<Expr>> {
        let start = self.index();
        if self.rules.named_type_constants && self.kind_at(1) == Kind::String && !is_reserved(self.word()) {
            self.advance(2);
            return Ok(Some(self.typed_literal_since(start)));
        }
        let is_type = super::types::is_type_word(self.word())
            || (self.word().starts_with('_') && self.kind_at(1) == Kind::String);
        // pg_stat_statements writes `timestamp $1`.
        let at_value = |reader: &Self| {
            matches!(reader.kind(), Kind::String | Kind::Placeholder)
                || (reader.kind() == Kind::Parameter && reader.text().starts_with('$'))
        };
        if is_type && self.skip_type().is_ok() && at_value(self) {
            self.advance(1);
            return Ok(Some(self.typed_literal_since(start)));
        }
        self.seek(start);
        Ok(None)
    }

    /// The tokens from `start` to here, which are a type and one more.
    fn typed_literal_since(&self, start: usize) -> Expr {
        let kind = DataKind::of(&self.spelling_between(start, self.index() - 1));
        Expr::Literal(LiteralKind::Typed(kind), self.spelling_since(start))
    }

    fn at_interval(&self) -> bool {
        match self.kind_at(1) {
            Kind::Word => !is_reserved(self.peek(1)) || self.peek(1) == "case",
            Kind::Symbol => match self.peek(1) {
                "(" => {
                    is_date_part(self.peek_past(1))
                        || self.kind_at(4) == Kind::String
                        || self.peek_past(1).starts_with(['*', '+', '-', '/'])
                }
                "-" | "+" | ":" | "%" => self.rules.signed_intervals,
                _ => false,
            },
            kind => kind != Kind::End,
        }
    }

    fn interval(&mut self) -> Parsed<Expr> {
        self.advance(1);
        let mut parts = Vec::with_capacity(1);
        loop {
            let is_whole = self.kind() == Kind::String
                && (self.kind_at(1) != Kind::Symbol
                    || !self.rules.double_quoted_strings
                    || !self.at_interval_product());
            let amount = if is_whole { self.literal_or_word() } else { self.arithmetic()? };
            let start = self.index();
            while is_date_part(self.word())
                && self.word().len() > 2
                && (self.index() == start || self.context.word(self.index() - 1) == "to")
            {
                self.advance(1);
                self.skip_brackets();
                let _ = is_date_part(self.peek(1)) && self.eat("to");
            }
            let unit = if self.index() > start { Some(self.spelling_since(start)) } else { None };
            parts.push(IntervalPart { amount, unit });
            if !(matches!(self.kind(), Kind::Number | Kind::String) && is_date_part(self.peek(1))) {
                return Ok(Expr::Interval(parts));
            }
        }
    }

    /// `INTERVAL '1' * n DAY`, as against `INTERVAL '1 day' * n`.
    fn at_interval_product(&self) -> bool {
        is_date_part(self.peek(3))
    }

    /// A column, a variable, `t.*` or a call.
    fn named(&mut self) -> Parsed<Expr> {
        let start = self.index();
        if let Some(parts) = self.identifier_call()? {
            let path = self.path_since(start, parts);
            return if self.at("(") {
                self.nested(|reader| reader.call(path))
            } else {
                Ok(Expr::Ref(Reference::Name(path)))
            };
        }
        let mut path = self.path()?;
        if self.rules.project_paths && path.parts[0].text.contains('.') && self.at(".") {
            path.parts.splice(..1, path.parts[0].text.split('.').map(Name::exact).collect::<Vec<_>>());
        }
        if self.eat_all(&[".", "*"]) {
            path.variable = self.context.variables.borrow().find(&path.parts[0].text);
            return self.star(Star { at: path.at, of: StarOf::Qualifier(path), ..Star::default() });
        }
        if self.at(".") && self.kind_at(1) == Kind::Parameter {
            self.advance(1);
            return Ok(self.position(start, path.parts, self.text()[1..].parse().unwrap_or(0)));
        }
        // Oracle's `f@remote(x)`.
        if self.rules.sqlplus && self.at("@") && self.is_joined(0) {
            self.advance(1);
            self.path()?;
        }
        // T-SQL's `geography::Point(x, y)`.
        let is_static_method = self.rules.transact && self.at("::") && self.peek(2) == "(";
        // Snowflake's `model!PREDICT(x)`.
        let is_instance_method = self.rules.stages && self.at("!") && self.is_joined(0) && self.peek(2) == "(";
        if is_static_method || is_instance_method {
            self.advance(1);
            path.parts.push(self.any_name()?);
        }
        if self.at("(")
            && !self.at_all(&["(", "+", ")"])
            && !(self.rules.transact && self.at_query() && path.parts.len() > 1)
        {
            if self.rules.has_packages {
                path.variable = self.context.variables.borrow().find(&path.parts[0].text);
            }
            if path.variable.is_some() {
                return self.nested(|reader| reader.element(path));
            }
            return self.nested(|reader| reader.call(path));
        }
        // A measure of a window's pattern is a call with no brackets.
        if self.at("over") && path.parts.len() == 1 && self.kind_at(1) == Kind::Word && !is_reserved(self.peek(1)) {
            self.advance(1);
            let mut call = crate::expr::Call::new(path.last().text.clone(), &crate::functions::UNKNOWN, Vec::new());
            call.window = Some(Box::new(self.window()?));
            return Ok(Expr::Call(Box::new(call)));
        }
        if path.parts.len() > 1 && (path.last().is("nextval") || path.last().is("currval")) {
            return Ok(Expr::engine_value(self.spelling_since(start)));
        }
        // `SQL%ROWCOUNT` and `orders%FOUND` are attributes of cursors.
        if self.at("%") && matches!(self.peek(1), "rowcount" | "found" | "notfound" | "isopen") {
            self.advance(2);
            return Ok(if path.last().is("sql") {
                self.status(start)
            } else {
                Expr::engine_value(self.spelling_since(start))
            });
        }
        Ok(self.column_or_variable(path))
    }

    fn column_or_variable(&self, mut path: Path) -> Expr {
        let (in_routine, in_query, in_function) = {
            let state = self.state();
            (state.in_routine, state.in_query, state.in_function)
        };
        let is_column = self.rules.variables_need_colon && in_query && !in_function;
        if !is_column {
            let variables = self.context.variables.borrow();
            path.variable =
                variables.find_path(&path.parts).filter(|found| !(in_query && variables.yields_to_columns(*found)));
        }
        // A collection's `COUNT`, `FIRST` and `LAST` say nothing of its values.
        let is_declared =
            path.variable.is_some_and(|found| self.context.variables.borrow().declaration(found).is_some());
        let is_method =
            path.parts.len() == 2 && ["count", "first", "last", "limit"].iter().any(|it| path.last().is(it));
        if self.rules.has_packages && is_declared && is_method {
            return Expr::engine_value(crate::name::upper(&crate::name::dotted(&path.parts)));
        }
        if let (Some(variable), [_, field, ..]) = (path.variable, &path.parts[..]) {
            self.note_field(variable, field, path.span());
        }
        // Outside a query, a name that nothing here declares is a function or a package's variable.
        let is_bare_call = self.rules.has_packages && in_routine && !in_query && path.variable.is_none();
        if is_bare_call && !self.is_trigger_row(&path.parts[0].text) {
            let mention = CallMention {
                path,
                form: CallForm::Bare,
                argument_count: 0,
                arguments: Vec::new(),
                is_built_in: false,
            };
            return self.noted_call(mention, Vec::new());
        }
        Expr::Ref(Reference::Name(path))
    }

    pub(super) fn postfix(&mut self, mut value: Expr) -> Parsed<Expr> {
        for length in 0.. {
            self.lengthen_run(length)?;
            value = match self.word() {
                "::" | "?::" => {
                    let is_safe = self.bump() == "?::";
                    Expr::cast(value, self.data_type()?, is_safe)
                }
                "[" => Expr::Subscript(Box::new(Subscript { value, index: self.nested(Self::subscript)? })),
                "." if self.peek(1) == "*" => {
                    let at = self.offset();
                    self.advance(2);
                    return self.star(Star { of: StarOf::Value(value), at, ..Star::default() });
                }
                // BigQuery's `(name).(SAFE.LEFT)(2)`.
                "." if self.peek(1) == "(" && self.peek_past(1) == "(" => {
                    self.advance(1);
                    let function = self.bracketed(Self::path)?;
                    self.nested(|reader| reader.method_call(function.last(), value))?
                }
                "." if self.peek(2) == "(" && self.peek(3) != "+" => {
                    self.advance(1);
                    let method = self.path()?;
                    self.nested(|reader| reader.method_call(method.last(), value))?
                }
                "." if self.peek(1) != "." => self.field(value)?,
                ":" if self.at_colon_path(&value) && self.peek(1) == "[" => {
                    self.advance(1);
                    value
                }
                ":" if self.at_colon_path(&value) => self.field(value)?,
                "!" if self.rules.columns_expression => unary(UnaryOperator::Factorial, self.spelling(1), value),
                "uescape" => Expr::phrase(vec![value, self.words(2)]),
                "collate" => {
                    let start = self.index();
                    self.advance(1);
                    self.path()?;
                    unary(UnaryOperator::Collate, self.spelling_since(start), value)
                }
                "(" if self.eat_all(&["(", "+", ")"]) => Expr::phrase(vec![value, Expr::syntax("(+)")]),
                _ => break,
            };
        }
        Ok(value)
    }

    fn at_colon_path(&self, value: &Expr) -> bool {
        let names_field = matches!(self.kind_at(1), Kind::Word | Kind::QuotedName) || self.peek(1) == "[";
        self.rules.colon_paths && names_field && value.spelling().is_none()
    }

    fn field(&mut self, value: Expr) -> Parsed<Expr> {
        let is_document_key = self.bump() == ":";
        if !matches!(self.kind(), Kind::Word | Kind::QuotedName | Kind::Number | Kind::String | Kind::Placeholder) {
            return Err(self.expected("a field"));
        }
        Ok(Expr::Field(Box::new(Field { value, is_document_key, name: self.bump().into() })))
    }

    /// `[i]`, `[a:b]`, `[*]` or `[i, j]`.
    fn subscript(&mut self) -> Parsed<Expr> {
        self.expect("[")?;
        let mut parts = Vec::new();
        while !self.eat("]") {
            let follows_separator = parts.is_empty() || matches!(self.context.word(self.index() - 1), ":" | "::" | ",");
            parts.push(match self.word() {
                ":" | "::" | "," | "*" => self.words(1),
                "-" if self.peek(1) == ":" => self.words(1),
                // Here the colon makes a slice, even where it could start a path.
                _ if self.at_name() && self.peek(1) == ":" && !self.rules.stages => {
                    Expr::Ref(Reference::Name(self.path()?))
                }
                _ if follows_separator => self.expr()?,
                _ => return Err(self.expected("`]`")),
            });
        }
        Ok(Expr::phrase(parts))
    }

    /// The right side of ClickHouse's IN, where a bare name is a table unless a WITH gave it a value.
    pub(super) fn table_or_operand(&mut self) -> Parsed<Expr> {
        let is_value = self.state().value_names.iter().any(|name| name.text == self.text());
        let is_table = self.at_name() && self.peek(1) != "(" && self.peek(1) != "[" && !is_value;
        if !is_table {
            return self.operand();
        }
        let path: Path = self.path()?;
        let at = path.at;
        Ok(Expr::Ref(Reference::Subquery(Box::new(Query::all_of(TableKind::Named(self.mention(path)), at)))))
    }
}

fn constructor(data_type: Text, is_untyped_array: bool, items: Expr) -> Expr {
    Expr::Constructor(Box::new(Constructor { data_type, is_untyped_array, items }))
}
