//! Binds expressions: the same tree, with columns and plans where the names and subqueries were.

use colline_graph::DiagnosticCode;

use super::Binder;
use super::scope::{Alias, Aliases, Scope};
use crate::expr::{Brackets, Call, Field, NameStyle, Window};
use crate::functions::Meaning;
use crate::limits::with_stack;
use crate::name::Name;
use crate::plan::{Expr, Input};
use crate::syntax::{self, Path, Reference, StarOf};

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &syntax::Expr, scope: &Scope) -> Expr {
        match expr {
            syntax::Expr::Literal(kind, text) => Expr::Literal(*kind, text.clone()),
            syntax::Expr::Ref(reference) => self.leaf(reference, scope),
            _ => with_stack(|| self.node(expr, scope)),
        }
    }

    pub(super) fn exprs(&mut self, exprs: &[syntax::Expr], scope: &Scope) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr, scope)).collect()
    }

    fn leaf(&mut self, reference: &Reference, scope: &Scope) -> Expr {
        match reference {
            Reference::Name(path) => self.reference(path, scope),
            Reference::Position(qualifier, position) => {
                self.at(qualifier.span(), |binder| binder.positional(qualifier, *position, scope))
            }
            // LOAD DATA names the fields that it reads into variables.
            Reference::Variable(variable, written, span) => match scope.from.row.find(&Name::loose(written)).first() {
                Some(field) => Expr::column(*field, *span),
                None => self.at(*span, |binder| binder.variable(*variable, written.clone(), None)),
            },
            Reference::Star(star) => match self.repeated_column {
                Some(column) if star.repeats => Expr::column(column, star.span()),
                _ => {
                    let slots = self.star(star, scope);
                    self.at(star.span(), |binder| binder.whole_row(Brackets::None, &slots))
                }
            },
            Reference::Subquery(query) => {
                let bound = self.query(query, scope);
                if query.body.gives_structs() {
                    self.structs.subqueries.insert(bound.relation, bound.row.clone().into());
                }
                Expr::Ref(Input::Subquery(bound.relation, self.columns_of(bound.row.slots()).into()))
            }
            Reference::Exists(query) => Expr::Ref(Input::Subquery(self.query(query, scope).relation, Box::default())),
        }
    }

    fn node(&mut self, expr: &syntax::Expr, scope: &Scope) -> Expr {
        match expr {
            syntax::Expr::Lambda(lambda) => {
                let outer = self.lambda_parameters.len();
                self.lambda_parameters.extend_from_slice(&lambda.parameters);
                let body = self.expr(&lambda.body, scope);
                self.lambda_parameters.truncate(outer);
                Expr::lambda(lambda.parameters.clone(), body)
            }
            syntax::Expr::Field(field) if let Some(path) = self.column_of_table(field, scope) => {
                self.reference(&path, scope)
            }
            syntax::Expr::Field(field) if let Some(value) = self.field_of_routine(field, scope) => value,
            syntax::Expr::Window(window) => Expr::Window(self.window(window, scope)),
            syntax::Expr::Call(call) if call.function.meaning == Meaning::LocalNames => {
                self.with_local_names(call, scope)
            }
            syntax::Expr::Call(call) => {
                let bound = self.call(call, scope);
                let bound = self.with_receiver(bound, scope);
                self.check_aggregate(&bound);
                self.narrowed(bound)
            }
            // In ClickHouse, `(a + 1 AS b) * b` gives an alias from inside an expression.
            syntax::Expr::Named(named) if named.style == NameStyle::As && self.rules.aliases_shadow_columns => {
                let value = self.expr(&named.value, scope);
                let name = Name::loose(&named.name);
                let column = self.computed(name.clone(), value.clone());
                scope.aliases.borrow_mut().push(Alias { name, column, hides_column: false });
                Expr::named(named.name.clone(), named.style, value)
            }
            _ => {
                let bound = expr.map_children(&mut |child| self.expr(child, scope));
                self.narrowed(bound)
            }
        }
    }

    /// `(t).a` as the name `t.a`, since it is not a field of all of t's columns.
    fn column_of_table(&self, field: &Field<Reference>, scope: &Scope) -> Option<Path> {
        let Some(Reference::Name(table)) = field.value.as_reference() else { return None };
        if field.is_document_key || scope.sources(&table.parts).is_empty() {
            return None;
        }
        let mut path = table.clone();
        path.parts.extend(crate::name::parse_dotted(&field.name, self.rules, Name::unquoted));
        Some(path)
    }

    fn call(&mut self, call: &Call<Reference>, scope: &Scope) -> Expr {
        if matches!(call.function.meaning, Meaning::ProposedValue | Meaning::MethodOrProposedValue)
            && let Some(row) = self.proposed_row.clone()
            && let [syntax::Expr::Ref(Reference::Name(path))] = &call.arguments[..]
        {
            let column = self.in_row(&row, path.last());
            if let (Some(column), Some(_)) = (column, &self.recording) {
                self.note_naming(column, path.last(), path.span());
            }
            return column.map_or(Expr::engine_value("DEFAULT"), |column| Expr::column(column, path.span()));
        }
        // An aggregate's arguments are the tables' columns, even where an alias hides one.
        let sees = scope.sees.get();
        if call.is_aggregate && sees == Aliases::BeforeColumns && !self.rules.aliases_shadow_columns {
            scope.sees.set(Aliases::AfterColumns);
        }
        let rows = star_of_rows(call);
        let mut bound = call.map_without_window(&mut |operand| {
            if rows.is_some_and(|rows| std::ptr::eq(rows, operand)) {
                Expr::all_rows()
            } else {
                self.expr(operand, scope)
            }
        });
        bound.window = call.window.as_ref().map(|window| self.window(window, scope));
        scope.sees.set(sees);
        self.called(call, bound, scope)
    }

    /// A window, with what it takes from the named windows that it extends.
    fn window(&mut self, window: &Window<Reference>, scope: &Scope) -> Box<Window<Input>> {
        let mut partition_by = &window.partition_by;
        let mut order_by = &window.order_by;
        let mut frame = window.frame.as_ref();
        let mut base = window.base.as_ref();
        for _ in 0..=scope.windows.len() {
            let Some((name, span)) = base else { break };
            let Some((_, inherited)) = scope.windows.iter().find(|(known, _)| known.matches(name)) else {
                self.report(
                    DiagnosticCode::UnknownWindow,
                    &Path::placed(name.clone(), *span),
                    "no window has this name",
                );
                break;
            };
            if partition_by.is_empty() {
                partition_by = &inherited.partition_by;
            }
            if order_by.is_empty() {
                order_by = &inherited.order_by;
            }
            frame = frame.or(inherited.frame.as_ref());
            base = inherited.base.as_ref();
        }
        // A window inside a named window's own keys cannot name one, or it could name itself.
        let inner = Scope {
            windows: &[],
            aliases: scope.aliases.take().into(),
            sees: scope.sees.clone(),
            outputs: scope.outputs.clone(),
            ..Scope::new(scope.from, scope.outer)
        };
        let bound = Window {
            base: None,
            partition_by: self.exprs(partition_by, &inner),
            order_by: self.exprs(order_by, &inner),
            frame: frame.map(|frame| self.expr(frame, &inner)),
        };
        scope.aliases.replace(inner.aliases.take());
        Box::new(bound)
    }
}

/// The star of `COUNT(*)` or `COUNT(t.*)`, which stands for the rows and not for their columns.
fn star_of_rows(call: &Call<Reference>) -> Option<&syntax::Expr> {
    let [only @ syntax::Expr::Ref(Reference::Star(star))] = &call.arguments[..] else { return None };
    let counts_rows = call.function.meaning == Meaning::CountRows && call.has_plain_arguments();
    (counts_rows && !star.repeats && !matches!(star.of, StarOf::Value(_))).then_some(only)
}
