//! WITH, set operations, VALUES and the clauses that end a query.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::expr::WordKind;
use crate::name::Name;
use crate::syntax::{
    Body, Clause, Cte, Expr, Hazard, Matching, Pipe, Query, Select, SelectItem, SetKind, SetOperator, Table, TableKind,
    With,
};

impl Reader<'_> {
    /// A query, or a data-changing statement, with its WITH.
    pub(super) fn query(&mut self) -> Parsed<Query> {
        self.nested(|reader| {
            let (at, outer_ctes) = (reader.offset(), reader.state().ctes.len());
            let was_in_query = std::mem::replace(&mut reader.state().in_query, true);
            let with = reader.after(&["with"], Self::with)?.unwrap_or_default();
            let with = With { end: reader.end_offset(), ..with };
            let mut query = Query { with, ..Query::new(reader.set_operation(false)?, at) };
            if !matches!(query.body, Body::Writes(_)) {
                reader.query_tail(&mut query)?;
            }
            // ClickHouse and T-SQL let an arm have its own ORDER BY or LIMIT without brackets.
            if reader.set_operator_length(reader.index()).is_some() {
                let (with, operator) = (std::mem::take(&mut query.with), reader.set_operator()?);
                let arms = vec![Body::Nested(Box::new(query)), Body::Nested(Box::new(reader.query()?))];
                query = Query { with, ..Query::new(Body::Set(operator, arms), at) };
            }
            // `(query) AS t |> …`
            if reader.at("as") && reader.peek(2) == "|>" {
                query.pipes.extend(reader.after(&["as"], Self::name)?.map(Pipe::Alias));
            }
            while reader.eat("|>") {
                // The CTEs of a WITH step are in scope from there on, and see nothing of the step's input.
                if reader.eat("with") {
                    let later = reader.with()?;
                    query.with.recursive |= later.recursive;
                    query.with.ctes.extend(later.ctes);
                    continue;
                }
                query.pipes.push(reader.pipe()?);
            }
            reader.state().ctes.truncate(outer_ctes);
            reader.state().in_query = was_in_query;
            Ok(Query { end: reader.end_offset(), ..query })
        })
    }

    fn with(&mut self) -> Parsed<With> {
        let (mut with, mut starts) = (With { recursive: self.eat("recursive"), ..With::default() }, Vec::new());
        // Trino and Oracle can define functions first; T-SQL, XML namespaces.
        while self.at("function") && self.peek(2) == "(" {
            self.skip_until(|reader| reader.at("return"));
            self.advance(1);
            self.expr()?;
            if !self.eat(",") && !self.eat("with") {
                return Ok(with);
            }
        }
        loop {
            if self.eat("xmlnamespaces") {
                self.skip_brackets();
            } else if self.rules.clickhouse_forms && !self.at_cte() {
                let value = self.lambda_or_expr()?;
                self.expect("as")?;
                let name = self.any_name()?;
                self.state().value_names.push(name.clone());
                with.values.push((name, value));
            } else {
                with.recursive |= self.eat("recursive");
                starts.push(self.state().mentions.len());
                with.ctes.push(self.cte(with.recursive)?);
            }
            if !self.eat(",") || (self.rules.trailing_commas && self.at("select")) {
                if with.recursive && self.rules.ctes_read_later_ones {
                    with.ctes = self.in_reading_order(with.ctes, &starts);
                }
                return Ok(with);
            }
        }
    }

    /// Puts each CTE after those that it reads. `starts` has the first of each one's mentions.
    fn in_reading_order(&self, ctes: Vec<Cte>, starts: &[usize]) -> Vec<Cte> {
        let mut state = self.state();
        let positions: FxHashMap<&Name, usize> = ctes.iter().map(|cte| &cte.name).zip(0..).collect();
        let mut graph = DiGraph::<(), ()>::new();
        ctes.iter().for_each(|_| _ = graph.add_node(()));
        for (slot, mention) in state.mentions.iter_mut().enumerate().skip(starts[0]) {
            if let [only] = &mention.parts[..]
                && let Some(read) = positions.get(only)
            {
                mention.is_cte = true;
                graph.add_edge(
                    NodeIndex::new(starts.partition_point(|start| *start <= slot) - 1),
                    NodeIndex::new(*read),
                    (),
                );
            }
        }
        let mut ctes: Vec<Option<Cte>> = ctes.into_iter().map(Some).collect();
        petgraph::algo::kosaraju_scc(&graph)
            .into_iter()
            .flatten()
            .filter_map(|node| ctes[node.index()].take())
            .collect()
    }

    fn at_cte(&mut self) -> bool {
        let as_index = if self.peek(1) == "(" { self.context.after(self.index() + 1) - self.index() } else { 1 };
        self.at_name() && self.peek(as_index) == "as" && matches!(self.peek(as_index + 1), "(" | "materialized")
    }

    fn cte(&mut self, recursive: bool) -> Parsed<Cte> {
        let (name, span) = self.placed(Self::name)?;
        let columns = if self.at("(") && !self.at_query() { self.column_names()? } else { Vec::new() };
        if self.eat_all(&["using", "key"]) {
            self.skip_brackets();
        }
        if self.eat_all(&["max", "recursion", "level"]) {
            self.advance(1);
        }
        self.eat("as");
        let _ = self.eat_all(&["not", "materialized"]) || self.eat("materialized");
        self.state().ctes.extend(recursive.then(|| name.clone()));
        let query = self.bracketed(Self::query)?;
        self.state().ctes.push(name.clone());

        let mut added = Vec::new();
        while matches!(self.word(), "search" | "cycle") {
            let is_cycle = self.bump().eq_ignore_ascii_case("cycle");
            self.advance(if is_cycle { 0 } else { 3 });
            let from = self.commas(|reader| {
                reader.path().inspect(|_| reader.skip_until(|reader| matches!(reader.word(), "," | "set")))
            })?;
            self.expect("set")?;
            added.push((self.name()?, from.clone()));
            self.after(&["to"], Self::operand)?;
            self.after(&["default"], Self::operand)?;
            added.extend(self.after(&["using"], Self::name)?.map(|name| (name, from)));
        }
        Ok(Cte { name, span, columns, query, added })
    }

    /// `(a, b)`. What follows each name, such as a type, is skipped.
    pub(super) fn column_names(&mut self) -> Parsed<Vec<Name>> {
        self.bracketed_list(|reader| {
            let name = reader.any_name()?;
            if reader.at_name() {
                reader.skip_type()?;
            }
            reader.skip_until(|reader| reader.at(","));
            Ok(name)
        })
    }

    /// INTERSECT binds more tightly than UNION and EXCEPT.
    /// The result of `UNION CORRESPONDING BY (a, b)`, which has only those columns.
    fn listed_columns_of(&self, body: Body, names: Vec<crate::syntax::Path>) -> Body {
        let at = names[0].at;
        let star = crate::syntax::Star { of: crate::syntax::StarOf::Listed(names), at, ..Default::default() };
        Query::select(vec![SelectItem::of_star(star)], Some(TableKind::Derived(Box::new(Query::new(body, at)))), at)
            .body
    }

    fn set_operation(&mut self, intersect_only: bool) -> Parsed<Body> {
        let arm = |reader: &mut Self| if intersect_only { reader.query_term() } else { reader.set_operation(true) };
        let (mut body, mut length) = (arm(self)?, 0);
        while let Some(words) = self.set_operator_length(self.index())
            && (self.peek(words - 1) == "intersect") == intersect_only
        {
            let (operator, listed) = self.set_operator_with_columns()?;
            let right = arm(self)?;
            if !listed.is_empty() {
                length += 1;
                self.lengthen_run(length)?;
                body = self.listed_columns_of(Body::Set(operator, vec![body, right]), listed);
                continue;
            }
            match &mut body {
                Body::Set(same, arms) if *same == operator => arms.push(right),
                // A UNION with no ALL undoes every ALL before it, so a long mixed run need not nest.
                Body::Set(earlier, arms)
                    if length > 8
                        && operator == (SetOperator { all: false, ..*earlier })
                        && operator.kind == SetKind::Union =>
                {
                    if let [Body::Set(inner, _), ..] = &arms[..]
                        && *inner == operator
                        && let Body::Set(_, first) = arms.remove(0)
                    {
                        arms.splice(..0, first);
                    }
                    *earlier = operator;
                    arms.push(right);
                }
                _ => {
                    length += 1;
                    self.lengthen_run(
                        if matches!(body, Body::Set(SetOperator { kind: SetKind::Union, .. }, _))
                            && operator.kind == SetKind::Union
                            && operator.matching == Matching::Position
                        {
                            0
                        } else {
                            length
                        },
                    )?;
                    body = Body::Set(operator, vec![body, right]);
                }
            }
        }
        Ok(body)
    }

    pub(super) fn set_operator(&mut self) -> Parsed<SetOperator> {
        let (operator, listed) = self.set_operator_with_columns()?;
        if !listed.is_empty() {
            self.not_modelled("a set operation's list of columns", "every column that the arms share is kept");
        }
        Ok(operator)
    }

    fn set_operator_with_columns(&mut self) -> Parsed<(SetOperator, Vec<crate::syntax::Path>)> {
        let mode = self.word();
        self.advance(self.set_operator_length(self.index()).unwrap_or(1) - 1);
        let kind = match self.word() {
            "union" => SetKind::Union,
            "intersect" => SetKind::Intersect,
            _ => SetKind::Except,
        };
        self.advance(1);
        let all = self.eat("all");
        self.eat("distinct");
        let strict = self.eat("strict");
        let corresponding = self.eat("corresponding");
        let by_name = self.eat_all(&["by", "name"]);
        let has_list = (corresponding && self.eat("by")) || (by_name && self.eat("on"));
        let listed = if has_list { self.bracketed_list(Self::single_name)? } else { Vec::new() };
        let matching = match mode {
            _ if !corresponding && !by_name => Matching::Position,
            "left" => Matching::FirstNames,
            "inner" => Matching::CommonNames,
            "full" | "outer" => Matching::AllNames,
            _ if corresponding && !strict => Matching::CommonNames,
            _ => Matching::AllNames,
        };
        Ok((SetOperator { kind, all, matching }, listed))
    }

    fn query_term(&mut self) -> Parsed<Body> {
        let at = self.offset();
        Ok(match self.word() {
            "select" | "map" | "reduce" => Body::Select(Box::new(self.select(Vec::new())?)),
            "from" => self.select_from_first()?,
            "(" => Body::Nested(Box::new(self.bracketed(Self::query)?)),
            "with" => Body::Nested(Box::new(self.query()?)),
            "values" | "value" => self.values_with_alias()?,
            "table" => {
                self.advance(1);
                let table = self.table_name()?;
                Query::all_of(TableKind::Named(table), at).body
            }
            "pivot" | "pivot_wider" | "unpivot" | "pivot_longer" => self.reshape_statement()?,
            "insert" | "replace" | "upsert" => Body::Writes(vec![self.insert(None)?]),
            "update" => Body::Writes(vec![self.update()?]),
            "delete" => Body::Writes(vec![self.delete()?]),
            "merge" => Body::Writes(vec![self.merge()?]),
            _ => return Err(self.expected("a query")),
        })
    }

    /// Spark's `VALUES (1, 2) AS t (a, b)` needs no SELECT around it.
    fn values_with_alias(&mut self) -> Parsed<Body> {
        let (at, rows) = (self.offset(), Body::Values(self.values()?));
        let may_have_alias = self.rules.hive_forms;
        let Some(alias) = may_have_alias.then(|| self.alias()).transpose()?.flatten() else { return Ok(rows) };
        let table = Table { alias: Some(alias), ..Table::new(TableKind::Derived(Box::new(Query::new(rows, at))), at) };
        Ok(Body::Select(Box::new(Select {
            items: vec![SelectItem::star(at)],
            from: vec![table.into()],
            ..Select::default()
        })))
    }

    pub(super) fn values(&mut self) -> Parsed<Vec<Vec<Expr>>> {
        self.note(Hazard::Values);
        self.advance(1);
        self.commas(|reader| {
            let _ = reader.peek(1) == "(" && reader.eat("row");
            let is_row = reader.at("(")
                && !reader.at_query()
                && !matches!(reader.peek_past(0), "+" | "-" | "*" | "/" | "||" | "::");
            if is_row {
                reader.bracketed_list(|reader| Ok(reader.select_item()?.expr))
            } else {
                Ok(vec![reader.expr()?])
            }
        })
    }

    pub(super) fn query_tail(&mut self, query: &mut Query) -> Parsed<()> {
        loop {
            match (self.word(), self.peek(1)) {
                ("order" | "sort" | "cluster" | "distribute", "by" | "siblings") => {
                    query.order_by.extend(self.order_by()?)
                }
                ("interpolate", _) => query.order_by.extend(self.interpolate()?),
                ("limit" | "offset", _) => query.limit.extend(self.limit()?),
                ("fetch", next)
                    if self.kind_at(1) == Kind::Number
                        || matches!(next, "first" | "next" | "approx" | "approximate" | "exact")
                            && self.peek(2) != "from" =>
                {
                    query.limit.extend(self.fetch()?)
                }
                ("for", "update" | "share" | "no" | "key" | "read" | "browse") | ("lock", "in") => self.skip_locking(),
                ("for", "xml" | "json") => self.fold_into_document(query),
                ("option", "(") => {
                    self.advance(1);
                    self.skip();
                }
                ("settings", _) => self.skip_settings()?,
                ("format", _) if self.rules.clickhouse_forms => self.advance(2),
                ("into", _) => self.select_into()?,
                ("with", "check" | "local" | "cascaded" | "read") if self.peek(2) != "as" => {
                    self.advance(2);
                    self.skip_until(Self::at_statement_end);
                }
                ("using", "sample") => {
                    let start = self.index();
                    self.advance(1);
                    self.skip_sample();
                    query.limit.extend(self.clause_since(start, vec![Expr::Word(WordKind::Sample, "SAMPLE".into())]));
                }
                _ => return Ok(()),
            }
        }
    }

    /// ClickHouse's `INTERPOLATE (a AS a + 1)`, whose expressions count as keys of sorting.
    fn interpolate(&mut self) -> Parsed<Clause> {
        let start = self.index();
        self.advance(1);
        let mut exprs = Vec::new();
        if self.at("(") {
            self.bracketed_list(|reader| {
                exprs.push(reader.expr()?);
                exprs.extend(reader.after(&["as"], Self::expr)?);
                Ok(())
            })?;
        }
        Ok(self.clause_since(start, exprs))
    }

    pub(super) fn order_by(&mut self) -> Parsed<Clause> {
        let start = self.index();
        self.advance(1);
        self.eat("siblings");
        self.expect("by")?;
        let is_all = self.at("all") || (self.at("*") && self.rules.columns_expression);
        let keys = self.sort_keys()?;
        self.eat_all(&["with", "rollup"]);
        let keys = if is_all { vec![Expr::Word(WordKind::AllOutputs, "ALL".into())] } else { keys };
        Ok(self.clause_since(start, keys))
    }

    pub(super) fn limit(&mut self) -> Parsed<Clause> {
        let start = self.index();
        self.advance(1);
        let is_percentage = self.kind() == Kind::Number && self.peek(1) == "%" && self.kind_at(2) != Kind::Number;
        let mut operands =
            if self.at("all") || is_percentage { vec![self.literal_or_word()] } else { self.commas(Self::expr)? };
        self.eat_any(&["%", "percent", "row", "rows"]);
        self.eat_all(&["with", "ties"]);
        operands.extend(self.after(&["by"], |reader| reader.commas(Self::expr))?.unwrap_or_default());
        Ok(self.clause_since(start, operands))
    }

    fn fetch(&mut self) -> Parsed<Clause> {
        let start = self.index();
        self.advance(1);
        self.eat_any(&["approx", "approximate", "exact"]);
        self.eat_any(&["first", "next"]);
        let count = if matches!(self.word(), "row" | "rows") { Expr::integer(1) } else { self.expr()? };
        while self.eat_any(&["percent", "row", "rows", "only"]) || self.eat_all(&["with", "ties"]) {}
        Ok(self.clause_since(start, vec![count]))
    }

    fn skip_locking(&mut self) {
        self.advance(2);
        self.skip_until(|reader| {
            matches!(reader.word(), "limit" | "offset" | "into" | "union" | "order" | "loop")
                || reader.at_statement_end() && !reader.at("update")
        });
    }

    pub(super) fn skip_settings(&mut self) -> Parsed<()> {
        self.advance(1);
        self.commas(|reader| {
            reader.path()?;
            reader.expect("=")?;
            reader.operand()
        })
        .map(drop)
    }

    /// `FOR XML` and `FOR JSON` make one value of all the rows.
    fn fold_into_document(&mut self, query: &mut Query) {
        let function = format!("FOR_{}", self.peek(1).to_uppercase());
        self.advance(2);
        self.skip_until(|reader| reader.at("option") || reader.at_statement_end());
        let at = query.at;
        let inner = std::mem::replace(query, Query::new(Body::Values(Vec::new()), at));
        let document = Expr::call(&function, vec![SelectItem::star(at).expr]);
        *query = Query::select(vec![SelectItem::unnamed(document, at)], Some(TableKind::Derived(Box::new(inner))), at);
    }
}
