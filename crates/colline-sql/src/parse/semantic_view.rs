//! Snowflake's semantic views, which are read as views whose columns are their facts, dimensions and metrics.

use std::sync::Arc;

use colline_graph::{KeyKind, Text};
use rustc_hash::FxHashSet;

use super::lexer::Kind;
use super::reader::{Parsed, Reader};
use crate::name::Name;
use crate::span::Span;
use crate::syntax::{
    Alias, Body, Condition, Constraint, Create, Expr, Join, JoinKind, Joined, KeyDefinition, Path, Query, Reference,
    Select, SelectItem, Semantics, StarOf, StatementKind, Table, TableKind, TableName,
};

struct LogicalTable {
    alias: Name,
    table: Table,
    primary_key: Vec<Path>,
    /// The columns of each of its other keys.
    unique: Vec<Vec<Path>>,
}

impl LogicalTable {
    /// One that is a query has none.
    fn name(&self) -> Option<&TableName> {
        if let TableKind::Named(name) = &self.table.kind { Some(name) } else { None }
    }
}

fn table_called<'t>(alias: &Name, tables: &'t [LogicalTable]) -> Option<&'t LogicalTable> {
    tables.iter().find(|table| table.alias.matches(alias))
}

fn names(paths: &[Path]) -> Vec<Name> {
    paths.iter().map(|path| path.last().clone()).collect()
}

/// A fact, a dimension or a metric: `table.name AS value`.
struct Member {
    name: Path,
    value: Expr,
    span: Span,
    comment: Option<Text>,
}

impl Reader<'_> {
    /// The rest of `CREATE SEMANTIC VIEW`.
    pub(super) fn create_semantic_view(&mut self, modifiers: &[&str]) -> Parsed<StatementKind> {
        let if_not_exists = self.eat_all(&["if", "not", "exists"]);
        let at = self.offset();
        let view = self.table_name()?;
        self.expect("tables")?;
        let tables = self.bracketed_list(Self::logical_table)?;
        let mut joins = Constraint::placed(Span::empty(self.offset()));
        let mut members = Vec::new();
        let mut semantics = Semantics { has_fields: true, aggregates_by_table: true, ..Semantics::of("snowflake") };
        while !self.at_statement_end() {
            let start = self.index();
            if self.eat("relationships") {
                joins.conditions = self.bracketed_list(|reader| reader.relationship(&tables, &mut semantics))?.concat();
                joins.span = self.span_since(start);
            } else if self.eat_any(&["facts", "dimensions"]) {
                members.extend(self.bracketed_list(Self::member)?);
            } else if self.eat("metrics") {
                for metric in self.bracketed_list(Self::member)? {
                    semantics.measures.push(metric.name.last().clone());
                    if let [alias, _] = &metric.name.parts[..] {
                        let home = table_called(alias, &tables).and_then(LogicalTable::name);
                        semantics.homes.push((full_name(&metric.name.parts), home.map(|name| name.slot)));
                    }
                    members.push(metric);
                }
            } else {
                self.skip();
            }
        }
        let mut select = Select { is_semantic_view: true, ..Select::default() };
        let mut from: Option<Joined> = None;
        for LogicalTable { alias, table, primary_key, unique } in tables {
            let others = unique.iter().map(|columns| (KeyKind::Unique, columns));
            for (kind, columns) in [(KeyKind::Primary, &primary_key)].into_iter().chain(others) {
                select.excluded.extend(columns.iter().map(|key| column_of(&alias, key)));
                if let (TableKind::Named(name), false) = (&table.kind, columns.is_empty()) {
                    semantics.keys.push((name.slot, KeyDefinition::stated(kind, names(columns), None)));
                }
            }
            match &mut from {
                Some(from) => {
                    from.joins.push(Join::Table { kind: JoinKind::Left, table, constraint: Constraint::default() })
                }
                None => from = Some(table.into()),
            }
        }
        if let Some(Join::Table { constraint, .. }) = from.as_mut().and_then(|from| from.joins.last_mut()) {
            *constraint = joins;
        }
        select.from.extend(from);
        let defined: FxHashSet<Name> = members.iter().map(|member| full_name(&member.name.parts)).collect();
        let mut values = Vec::with_capacity(members.len());
        for member in &members {
            let name = full_name(&member.name.parts);
            let value = Expr::Ref(Reference::Name(Path::implied(name.clone(), member.span.start)));
            select.items.push(SelectItem {
                aliases: vec![member.name.last().clone()],
                ..SelectItem::placed(value, member.span)
            });
            semantics.labels.extend(member.comment.clone().map(|comment| (member.name.last().clone(), comment)));
            values.push((name, in_logical_table(&member.value, member, &defined)));
        }
        let mut query = Query::new(Body::Select(Box::new(select)), at);
        query.with.values = values;
        let or_replace = modifiers.contains(&"replace");
        Ok(StatementKind::Create(Box::new(Create {
            is_view: true,
            if_not_exists,
            or_replace,
            semantics: Some(Arc::new(semantics)),
            ..Create::new(view, Some(query))
        })))
    }

    /// `alias AS table PRIMARY KEY (a) UNIQUE (b) …`.
    fn logical_table(&mut self) -> Parsed<LogicalTable> {
        let mut alias = None;
        if self.peek(1) == "as" {
            alias = Some(self.any_name()?);
            self.advance(1);
        }
        let mut table = self.table_without_alias()?;
        table.end = self.end_offset();
        let alias = match (alias, &table.kind) {
            (Some(alias), _) => alias,
            (None, TableKind::Named(name)) => name.path.last().clone(),
            (None, _) => return Err(self.expected("a table's name")),
        };
        table.alias = Some(Alias { name: Some(alias.clone()), ..Alias::default() });
        let mut logical = LogicalTable { alias, table, primary_key: Vec::new(), unique: Vec::new() };
        while !matches!(self.word(), "," | ")") && !self.at_end() {
            if self.eat_all(&["primary", "key"]) {
                logical.primary_key = self.bracketed_list(Self::single_name)?;
            } else if self.eat("unique") {
                logical.unique.push(self.bracketed_list(Self::single_name)?);
            } else {
                self.skip();
            }
        }
        Ok(logical)
    }

    /// The conditions of `name AS orders (buyer) REFERENCES people (id)`. With no columns, it refers to the primary key.
    fn relationship(&mut self, tables: &[LogicalTable], semantics: &mut Semantics) -> Parsed<Vec<Expr>> {
        self.advance(if self.peek(1) == "as" { 2 } else { 0 });
        let is_by_range = std::cell::Cell::new(false);
        let key = |reader: &mut Self| {
            if !matches!(reader.peek(1), "," | ")") && reader.eat_any(&["asof", "between"]) {
                is_by_range.set(true);
            }
            let column = reader.single_name()?;
            reader.skip_until(|reader| reader.at(","));
            Ok(column)
        };
        let child = self.any_name()?;
        let columns = self.bracketed_list(key)?;
        self.expect("references")?;
        let parent = self.any_name()?;
        let referenced = if self.at("(") {
            self.bracketed_list(key)?
        } else {
            table_called(&parent, tables).map(|table| table.primary_key.clone()).unwrap_or_default()
        };
        let [from, to] = [&child, &parent].map(|alias| table_called(alias, tables).and_then(LogicalTable::name));
        if let (Some(from), Some(to), false) = (from, to, is_by_range.get()) {
            let key = KeyDefinition::stated(KeyKind::Foreign, names(&columns), Some((to.clone(), names(&referenced))));
            semantics.keys.push((from.slot, key));
        }
        self.skip_until(|reader| reader.at(","));
        Ok(columns
            .iter()
            .zip(&referenced)
            .map(|(own, other)| Expr::equals(column_of(&child, own), column_of(&parent, other)))
            .collect())
    }

    fn member(&mut self) -> Parsed<Member> {
        let _ = !matches!(self.peek(1), "." | "as") && self.eat_any(&["public", "private"]);
        let start = self.index();
        let name = self.path()?;
        self.skip_until(|reader| reader.at("as"));
        self.expect("as")?;
        let value = self.expr()?;
        let span = self.span_since(start);
        self.skip_until(|reader| reader.at(",") || reader.at("comment"));
        let mut comment = None;
        if self.eat_all(&["comment", "="]) && self.kind() == Kind::String {
            comment = Some(self.unquoted().into());
        }
        self.skip_until(|reader| reader.at(","));
        Ok(Member { name, value, span, comment })
    }

    /// `SEMANTIC_VIEW(v METRICS a DIMENSIONS b WHERE c)` reads those columns of the view.
    pub(super) fn semantic_view(&mut self) -> Parsed<TableKind> {
        let at = self.offset();
        self.advance(2);
        let view = Table::new(TableKind::Named(self.table_name()?), at);
        let mut select = Select { from: vec![view.into()], is_semantic_view: true, ..Select::default() };
        while self.eat_any(&["metrics", "facts", "dimensions"]) {
            select.items.extend(self.commas(|reader| {
                let start = reader.index();
                let expr = without_qualifiers(&reader.expr()?);
                let aliases = reader.after(&["as"], Self::name)?.into_iter().collect();
                Ok(SelectItem { aliases, ..SelectItem::placed(expr, reader.span_since(start)) })
            })?);
        }
        if let Some(Condition { expr, span }) = self.condition_after(&["where"])? {
            select.filters.push(Condition { expr: without_qualifiers(&expr), span });
        }
        self.expect(")")?;
        Ok(TableKind::Derived(Box::new(Query::new(Body::Select(Box::new(select)), at))))
    }
}

fn column_of(table: &Name, column: &Path) -> Expr {
    Expr::Ref(Reference::Name(Path { parts: vec![table.clone(), column.last().clone()], ..column.clone() }))
}

/// One name for a member, which no column can have.
fn full_name(parts: &[Name]) -> Name {
    Name::exact(crate::name::dotted(parts))
}

/// A member's value, where a name is another member if one has it, and else a column of the member's own table.
fn in_logical_table(expr: &Expr, member: &Member, defined: &FxHashSet<Name>) -> Expr {
    match expr {
        Expr::Ref(Reference::Name(path)) => {
            let mut parts = path.parts.clone();
            if let ([_], [table, _]) = (&path.parts[..], &member.name.parts[..]) {
                parts.insert(0, table.clone());
            }
            if parts != member.name.parts && defined.contains(&full_name(&parts)) {
                parts = vec![full_name(&parts)];
            }
            Expr::Ref(Reference::Name(Path { parts, ..path.clone() }))
        }
        Expr::Ref(_) | Expr::Lambda(_) => expr.clone(),
        _ => expr.map_children(&mut |child| in_logical_table(child, member, defined)),
    }
}

/// The expression with `total` for each `orders.total`.
pub(super) fn without_qualifiers(expr: &Expr) -> Expr {
    match expr {
        Expr::Ref(Reference::Name(path)) => {
            Expr::Ref(Reference::Name(Path { parts: vec![path.last().clone()], ..path.clone() }))
        }
        Expr::Ref(Reference::Star(star)) => {
            let mut star = star.clone();
            star.of = StarOf::Everything;
            Expr::Ref(Reference::Star(star))
        }
        Expr::Ref(_) => expr.clone(),
        _ => expr.map_children(&mut without_qualifiers),
    }
}
