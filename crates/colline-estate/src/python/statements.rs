//! Follows Python's statements.

use ruff_python_ast::{self as ast, ExceptHandler, Expr, Stmt};

use super::interpreter::{Code, Interpreter, named};
use super::value::{Unknown, Value};

/// How a run of statements has ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    GoesOn,
    NextRound,
    LeavesLoop,
    LeavesFunction,
}

impl<'m> Interpreter<'m> {
    pub(super) fn run(&mut self, body: &'m [Stmt], code: Code<'m>) -> Flow {
        for statement in body {
            let flow = self.deeper(|this| this.run_one(statement, code)).unwrap_or(Flow::GoesOn);
            if flow != Flow::GoesOn {
                return flow;
            }
        }
        Flow::GoesOn
    }

    fn run_one(&mut self, statement: &'m Stmt, code: Code<'m>) -> Flow {
        match statement {
            // A string that stands alone is a comment.
            Stmt::Expr(it) if it.value.is_string_literal_expr() => {}
            Stmt::Expr(it) => _ = self.evaluate(&it.value, code),
            Stmt::Assign(it) => {
                let value = self.evaluate(&it.value, code);
                it.targets.iter().for_each(|target| self.assign(target, value.clone(), code));
            }
            Stmt::AnnAssign(it) => {
                if let Some(value) = &it.value {
                    let value = self.evaluate(value, code);
                    self.assign(&it.target, value, code);
                }
            }
            Stmt::AugAssign(it) => {
                let (left, right) = (self.evaluate(&it.target, code), self.evaluate(&it.value, code));
                let value = self.operate(left, it.op, right, &code.place(&*it.value));
                self.assign(&it.target, value, code);
            }
            Stmt::FunctionDef(it) => self.define_function(it, code),
            Stmt::ClassDef(it) => self.define_class(it, code),
            Stmt::Return(it) => {
                let value = it.value.as_ref().map_or(Value::None, |value| self.evaluate(value, code));
                self.note_result(value, &code.place(it));
                return Flow::LeavesFunction;
            }
            // Outside a function, what follows a `raise` is still the file's SQL, whatever we took its condition to be.
            Stmt::Raise(_) if !self.stack.is_empty() && self.context.is_conditional => return Flow::LeavesFunction,
            Stmt::Break(_) => return Flow::LeavesLoop,
            Stmt::Continue(_) => return Flow::NextRound,
            Stmt::If(it) => return self.run_if(&it.test, &it.body, &it.elif_else_clauses, code),
            Stmt::For(it) => return self.run_for(it, code),
            Stmt::While(it) => {
                self.evaluate(&it.test, code);
                self.run_perhaps(&it.body, code);
            }
            Stmt::Match(it) => {
                self.evaluate(&it.subject, code);
                it.cases.iter().for_each(|case| self.run_perhaps(&case.body, code));
            }
            Stmt::With(it) => return self.run_with(it, code),
            Stmt::Try(it) => return self.run_try(it, code),
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.import(alias, code)),
            Stmt::ImportFrom(it) => self.import_from(it, code),
            Stmt::Global(ast::StmtGlobal { names, .. }) | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.scopes[code.scope].outer_names.extend(names.iter().map(|name| name.as_str().into()));
            }
            Stmt::Assert(it) => _ = self.evaluate(&it.test, code),
            Stmt::IpyEscapeCommand(it) => _ = self.line_magic(&it.value, it.range, code),
            _ => {}
        }
        Flow::GoesOn
    }

    /// Follows statements that may not run.
    fn run_perhaps(&mut self, body: &'m [Stmt], code: Code<'m>) {
        if let Some(first) = body.first() {
            self.both_ways(&code.place(first), |this| this.run(body, code) != Flow::LeavesFunction, |_| true);
        }
    }

    fn run_if(&mut self, test: &'m Expr, body: &'m [Stmt], others: &'m [ast::ElifElseClause], code: Code<'m>) -> Flow {
        let otherwise = |this: &mut Self| match others.split_first() {
            Some((ast::ElifElseClause { test: Some(test), body, .. }, others)) => {
                this.deeper(|this| this.run_if(test, body, others, code)).unwrap_or(Flow::GoesOn)
            }
            Some((last, _)) => this.run(&last.body, code),
            None => Flow::GoesOn,
        };
        match self.evaluate(test, code).is_true() {
            Some(true) => self.run(body, code),
            Some(false) => otherwise(self),
            None => {
                let mut flows = [Flow::GoesOn; 2];
                let [if_held, if_not] = &mut flows;
                let goes_on = self.both_ways(
                    &code.place(test),
                    |this| {
                        *if_held = this.run(body, code);
                        *if_held == Flow::GoesOn
                    },
                    |this| {
                        *if_not = otherwise(this);
                        *if_not == Flow::GoesOn
                    },
                );
                match flows {
                    _ if goes_on => Flow::GoesOn,
                    [Flow::LeavesFunction, Flow::LeavesFunction] => Flow::LeavesFunction,
                    _ => Flow::NextRound,
                }
            }
        }
    }

    fn run_for(&mut self, it: &'m ast::StmtFor, code: Code<'m>) -> Flow {
        let iterated = self.evaluate(&it.iter, code);
        // A list that is empty here is often filled by code that we could not follow.
        let Some(items) = iterated.items().filter(|items| !items.is_empty() && !self.is_spent()) else {
            let item = Self::changed_frame([&iterated]).unwrap_or(Value::unknown("item"));
            self.assign(&it.target, item, code);
            self.run(&it.body, code);
            self.run_perhaps(&it.orelse, code);
            return Flow::GoesOn;
        };
        for item in items {
            self.assign(&it.target, item, code);
            match self.run(&it.body, code) {
                Flow::LeavesFunction => return Flow::LeavesFunction,
                Flow::LeavesLoop => return Flow::GoesOn,
                _ if self.is_spent() => break,
                _ => {}
            }
        }
        self.run(&it.orelse, code)
    }

    fn run_with(&mut self, it: &'m ast::StmtWith, code: Code<'m>) -> Flow {
        let outer = self.context.clone();
        for item in &it.items {
            let value = self.evaluate(&item.context_expr, code);
            self.enter(&value);
            if let Some(target) = &item.optional_vars {
                self.assign(target, value, code);
            }
        }
        let flow = self.run(&it.body, code);
        self.context = outer;
        flow
    }

    fn run_try(&mut self, it: &'m ast::StmtTry, code: Code<'m>) -> Flow {
        let mut flow = self.run(&it.body, code);
        for ExceptHandler::ExceptHandler(handler) in &it.handlers {
            // What a handler sets is mostly a fallback for what the body has set, so it is not kept.
            let run_handler = |this: &mut Self| {
                this.run(&handler.body, code);
                false
            };
            self.both_ways(&code.place(handler), run_handler, |_| true);
        }
        if flow == Flow::GoesOn {
            flow = self.run(&it.orelse, code);
        }
        self.run(&it.finalbody, code);
        flow
    }

    fn import(&mut self, alias: &ast::Alias, code: Code<'m>) {
        let top = alias.name.split('.').next().unwrap_or_default();
        let (name, origin) = alias.asname.as_ref().map_or((top, top), |name| (name.as_str(), alias.name.as_str()));
        self.set(code.scope, name, Unknown::new(origin).imported(code.module, 0).into());
    }

    fn import_from(&mut self, it: &ast::StmtImportFrom, code: Code<'m>) {
        let module = it.module.as_ref().map_or("", |name| name.as_str());
        for alias in &it.names {
            if alias.name.as_str() == "*" {
                let scope = self.imported_module((code.module, it.level), module);
                self.take_all_names(scope, code.scope);
            } else {
                let value = Unknown::new(module).imported(code.module, it.level).member(alias.name.as_str());
                self.set(code.scope, alias.asname.as_ref().unwrap_or(&alias.name).as_str(), value.into());
            }
        }
    }

    /// Lets a scope see the names of a module, and those that the module has taken in this way.
    pub(super) fn take_all_names(&mut self, module: Option<usize>, scope: usize) {
        let Some(module) = module else { return };
        for taken in self.scopes[module].stars.clone().into_iter().chain([module]) {
            if !self.scopes[scope].stars.contains(&taken) {
                self.scopes[scope].stars.push(taken);
            }
        }
    }

    pub(super) fn assign(&mut self, target: &'m Expr, value: Value<'m>, code: Code<'m>) {
        match target {
            Expr::Name(it) => self.assign_name(code.scope, it.id.as_str(), value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let items = value.items().filter(|items| items.len() == elts.len());
                let each_unknown = Self::changed_frame([&value]).unwrap_or(Value::unknown("item"));
                for (target, item) in elts.iter().zip(items.unwrap_or(vec![each_unknown; elts.len()])) {
                    self.deeper(|this| this.assign(target, item, code));
                }
            }
            Expr::Starred(it) => self.assign(&it.value, Value::unknown("items"), code),
            Expr::Attribute(it) => match self.evaluate(&it.value, code) {
                Value::Instance(scope) | Value::Class(scope) => {
                    self.set(scope, it.attr.as_str(), named(value, it.attr.as_str()))
                }
                Value::Unknown(holder) if holder.import.is_none() => {
                    let arguments = [&holder.arguments[..], &[(it.attr.as_str().into(), value)]].concat();
                    self.change(&it.value, Unknown::clone(&holder).with_arguments(arguments).into(), code);
                }
                holder => self.change_frame(&it.value, [&holder, &value], code),
            },
            Expr::Subscript(it) => match (self.evaluate(&it.value, code), self.evaluate(&it.slice, code)) {
                (holder @ Value::Dict(_), key) => {
                    self.spend(holder.weight() / 8);
                    self.change(&it.value, Value::dict([holder.entries(), &[(key, value)]].concat()), code);
                }
                (Value::List(_), _) => self.change(&it.value, Value::unknown("list"), code),
                (holder, key) => self.change_frame(&it.value, [&holder, &key, &value], code),
            },
            _ => {}
        }
    }

    /// Gives the receiver of a change its new value, in the scope that holds it.
    pub(super) fn change(&mut self, receiver: &'m Expr, value: Value<'m>, code: Code<'m>) {
        let Expr::Name(name) = receiver else {
            self.deeper(|this| this.assign(receiver, value, code));
            return;
        };
        let mut enclosing = std::iter::successors(Some(code.scope), |scope| self.scopes[*scope].parent);
        let holder = enclosing.find(|scope| self.scopes[*scope].variables.contains_key(name.id.as_str()));
        self.set(holder.unwrap_or(code.scope), name.id.as_str(), value);
    }

    /// The first of the values is the receiver's, which changes only if it is a frame.
    fn change_frame<const N: usize>(&mut self, receiver: &'m Expr, values: [&Value<'m>; N], code: Code<'m>) {
        if let (Some(Value::Frame(_)), Some(changed)) = (values.first(), Self::changed_frame(values)) {
            self.change(receiver, changed, code);
        }
    }
}
