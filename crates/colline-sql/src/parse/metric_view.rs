//! Databricks' metric views, whose YAML is read as a view of its fields and measures.

use std::sync::Arc;

use colline_graph::{DiagnosticCode, KeyKind};
use colline_yaml::Tree;
use rustc_hash::FxHashSet;

use super::reader::{Parsed, Reader};
use super::source::Source;
use crate::expr::BinaryOperator;
use crate::limits::{MAX_FROM_TABLES, with_stack};
use crate::name::Name;
use crate::problem::{Offset, Problem};
use crate::span::Span;
use crate::syntax::{
    Alias, Body, Condition, Constraint, Create, Element, Expr, Join, JoinKind, Joined, KeyDefinition, Path, Query,
    Reference, Select, SelectItem, Semantics, Table, TableKind, TableName,
};

/// What the YAML calls the table that all the others are joined to.
const SOURCE: &str = "source";

/// The view so far.
struct MetricView<'v> {
    reader: &'v Reader<'v>,
    yaml: &'v Source,
    /// Each table's alias, with its name unless it is a query.
    tables: Vec<(Name, Option<TableName>)>,
    /// The fields and measures so far, which a later one can name.
    defined: FxHashSet<Name>,
    semantics: Semantics,
}

impl Reader<'_> {
    /// The string after `WITH METRICS LANGUAGE YAML AS`.
    pub(super) fn metric_view(&mut self, create: &mut Create) -> Parsed<()> {
        let at = self.offset();
        let (text, anchors) = self.context.string_with_anchors(self.index());
        let yaml = Source::new(text, anchors);
        let top = Tree::parse_expanded(&yaml.text).map_err(|fault| {
            let before = yaml.text.split_inclusive('\n').take(fault.line.unwrap_or(1).saturating_sub(1));
            let place = yaml.script_offset(before.map(str::len).sum::<usize>() as u32);
            Box::new(Problem::new(DiagnosticCode::SyntaxError, "", fault.cause, place))
        })?;
        let semantics = Semantics { has_fields: true, ..Semantics::of("databricks") };
        let mut view =
            MetricView { reader: self, yaml: &yaml, tables: Vec::new(), defined: FxHashSet::default(), semantics };
        let query = view.query(&top, at)?;
        let mut semantics = view.semantics;
        // A list of columns renames the fields and then the measures, by their positions.
        let listed = create.elements.iter().filter_map(|element| match element {
            Element::Column(column) => Some(column.name.clone()),
            _ => None,
        });
        let listed: Vec<Name> = listed.collect();
        if !listed.is_empty() {
            semantics.measures = listed[listed.len().saturating_sub(semantics.measures.len())..].to_vec();
        }
        create.query = Some(query);
        create.passes_writes = false;
        create.semantics = Some(Arc::new(semantics));
        self.advance(1);
        Ok(())
    }
}

impl MetricView<'_> {
    fn query(&mut self, top: &Tree, at: Offset) -> Parsed<Query> {
        let source = Name::exact(SOURCE);
        let mut from: Joined = self.table(top, source.clone())?.into();
        self.add_joins(top, &mut from)?;
        let mut select = Select { from: vec![from], is_semantic_view: true, ..Select::default() };
        if let Some(filter) = top.given("filter") {
            let expr = self.qualified(&self.read(filter, |reader| reader.expr())?, &source);
            select.filters.push(Condition { expr, span: self.span(filter) });
        }
        let mut values = Vec::new();
        for key in ["fields", "dimensions", "measures"] {
            for member in top.list(key) {
                let span = self.span(member);
                let written = self.read(self.required(member, "expr")?, |reader| reader.expr())?;
                let Some(name) = member.text_of("name").map(|name| Name::quoted(name, self.reader.rules)) else {
                    // A wildcard takes all of a table's columns.
                    select.items.push(SelectItem::placed(written, span));
                    continue;
                };
                let value = self.with_window(self.qualified(&written, &source), member);
                let reference = Expr::Ref(Reference::Name(Path::implied(value_name(&name), span.start)));
                select.items.push(SelectItem { aliases: vec![name.clone()], ..SelectItem::placed(reference, span) });
                values.push((value_name(&name), value));
                self.semantics.labels.extend(member.text_of("comment").map(|text| (name.clone(), text.into())));
                if key == "measures" {
                    self.semantics.measures.push(name.clone());
                }
                self.defined.insert(name);
            }
        }
        let mut query = Query::new(Body::Select(Box::new(select)), at);
        query.with.values = values;
        Ok(query)
    }

    fn span(&self, tree: &Tree) -> Span {
        Span::new(self.yaml.script_offset(tree.range.start as u32), self.yaml.script_offset(tree.range.end as u32))
    }

    fn required<'t>(&self, owner: &'t Tree, key: &str) -> Parsed<&'t Tree> {
        let missing = || Problem::new(DiagnosticCode::SyntaxError, "", format!("expected `{key}`"), self.span(owner));
        owner.given(key).ok_or_else(|| Box::new(missing()))
    }

    /// Reads the SQL in a value.
    fn read<T>(&self, value: &Tree, read: impl FnOnce(&mut Reader) -> Parsed<T>) -> Parsed<T> {
        let places = value.places_in(&self.yaml.text).into_iter();
        let anchors = places.map(|(in_text, in_yaml)| (in_text as u32, self.yaml.script_offset(in_yaml as u32)));
        self.reader.inside_text(&Source::new(value.text().unwrap_or_default().into(), anchors.collect()), read)
    }

    /// The `source` of the view or of a join, which is a table's name or a query.
    fn table(&mut self, owner: &Tree, alias: Name) -> Parsed<Table> {
        let source = self.required(owner, SOURCE)?;
        let kind = self.read(source, |reader| {
            if reader.at_query() {
                Ok(TableKind::Derived(Box::new(reader.query()?)))
            } else {
                Ok(TableKind::Named(reader.table_name()?))
            }
        })?;
        self.tables.push((alias.clone(), if let TableKind::Named(name) = &kind { Some(name.clone()) } else { None }));
        let alias = Some(Alias { name: Some(alias), ..Alias::default() });
        Ok(Table { alias, ..Table::new(kind, self.span(source).start) })
    }

    /// A join can have joins of its own.
    fn add_joins(&mut self, owner: &Tree, from: &mut Joined) -> Parsed<()> {
        for join in owner.list("joins") {
            if self.tables.len() > MAX_FROM_TABLES {
                let detail = format!("a metric view is limited to {MAX_FROM_TABLES} joins");
                return Err(Box::new(Problem::new(DiagnosticCode::LimitExceeded, "", detail, self.span(join))));
            }
            let alias = Name::quoted(self.required(join, "name")?.text().unwrap_or_default(), self.reader.rules);
            let table = self.table(join, alias.clone())?;
            let parent = owner.text_of("name").unwrap_or(SOURCE);
            let mut constraint = Constraint::placed(self.span(join));
            if let Some(on) = join.given("on") {
                constraint.conditions.push(self.qualified(&self.read(on, |reader| reader.expr())?, &alias));
            }
            for column in join.list("using") {
                let path = self.read(column, |reader| reader.single_name())?;
                let sides = [Name::quoted(parent, self.reader.rules), alias.clone()].map(|table| {
                    Expr::Ref(Reference::Name(Path { parts: vec![table, path.last().clone()], ..path.clone() }))
                });
                let [left, right] = sides;
                constraint.conditions.push(Expr::equals(left, right));
            }
            self.state_keys(&constraint.conditions, &alias, join.get("rely"));
            from.joins.push(Join::Table { kind: JoinKind::Left, table, constraint });
            self.add_joins(join, from)?;
        }
        Ok(())
    }

    /// A join on equal columns refers to the joined table, and `at_most_one_match` says that those are its key.
    fn state_keys(&mut self, conditions: &[Expr], joined: &Name, rely: Option<&Tree>) {
        let mut pairs = Vec::new();
        if !conditions.iter().all(|condition| add_equalities(condition, &mut pairs)) {
            return;
        }
        let (mut referrer, mut columns, mut targets) = (None, Vec::new(), Vec::new());
        for mut sides in pairs {
            sides.sort_by_key(|path| path.parts[0].matches(joined));
            let ([table, column], [target_table, target]) = (&sides[0].parts[..], &sides[1].parts[..]) else { return };
            if table.matches(joined) || !target_table.matches(joined) || *referrer.get_or_insert(table) != table {
                return;
            }
            columns.push(column.clone());
            targets.push(target.clone());
        }
        let named = |alias: &Name| self.tables.iter().find(|(known, _)| known.matches(alias))?.1.clone();
        let (Some(referrer), Some(target)) = (referrer.and_then(named), named(joined)) else { return };
        if rely.and_then(|rely| rely.flag("at_most_one_match")) == Some(true) {
            self.semantics.keys.push((target.slot, KeyDefinition::stated(KeyKind::Unique, targets.clone(), None)));
        }
        let key = KeyDefinition::stated(KeyKind::Foreign, columns, Some((target, targets)));
        self.semantics.keys.push((referrer.slot, key));
    }

    /// A window measure takes other rows too, by the fields that order it.
    fn with_window(&self, value: Expr, member: &Tree) -> Expr {
        let mut arguments = vec![value];
        for order in member.list("window").iter().filter_map(|window| window.given("order")) {
            let name = Name::quoted(order.text().unwrap_or_default(), self.reader.rules);
            let field = Expr::Ref(Reference::Name(Path::placed(name, self.span(order))));
            arguments.push(self.qualified(&field, &Name::exact(SOURCE)));
        }
        if arguments.len() == 1 { arguments.remove(0) } else { Expr::call("OVER_TIME", arguments) }
    }

    /// The expression, in which a name is an earlier field if one has it, and else a column of the table `home`.
    fn qualified(&self, expr: &Expr, home: &Name) -> Expr {
        match expr {
            Expr::Ref(Reference::Name(path)) => {
                let is_table = |name: &Name| self.tables.iter().any(|(alias, _)| alias.matches(name));
                // `customer.nation.name` goes through one join to another.
                let tables = path.parts[..path.parts.len() - 1].iter().take_while(|part| is_table(part)).count();
                let mut parts = path.parts[tables.saturating_sub(1)..].to_vec();
                if tables == 0 && self.defined.contains(&parts[0]) {
                    parts[0] = value_name(&parts[0]);
                } else if tables == 0 {
                    parts.insert(0, home.clone());
                }
                Expr::Ref(Reference::Name(Path { parts, ..path.clone() }))
            }
            Expr::Call(call) if matches!(call.name.as_str(), "MEASURE" | "AGG") && call.arguments.len() == 1 => {
                let measure = self.qualified(&call.arguments[0], home);
                if call.outer_clauses.is_empty() {
                    return measure;
                }
                expr.map_children(&mut |child| with_stack(|| self.qualified(child, home)))
            }
            Expr::Ref(_) | Expr::Lambda(_) => expr.clone(),
            _ => expr.map_children(&mut |child| with_stack(|| self.qualified(child, home))),
        }
    }
}

/// One name for a field's value, which no column can have.
fn value_name(field: &Name) -> Name {
    Name::exact(format!("view.{}", field.text))
}

/// Adds the pairs of names that a condition equates, and says whether that is all that it does.
fn add_equalities<'e>(condition: &'e Expr, pairs: &mut Vec<[&'e Path; 2]>) -> bool {
    let Expr::Chain(chain) = condition.unbracketed() else { return false };
    if chain.links.iter().all(|link| link.operator == BinaryOperator::And) {
        let mut operands = [&chain.first].into_iter().chain(chain.links.iter().map(|link| &link.operand));
        return operands.all(|operand| with_stack(|| add_equalities(operand, pairs)));
    }
    let [link] = &chain.links[..] else { return false };
    match (chain.first.as_reference(), link.operand.as_reference()) {
        (Some(Reference::Name(left)), Some(Reference::Name(right))) if link.operator == BinaryOperator::Equal => {
            pairs.push([left, right]);
            true
        }
        _ => false,
    }
}
