//! Follows calls of the project's own functions and classes.

use std::rc::Rc;

use colline_graph::Text;
use ruff_python_ast::{self as ast, Expr, Parameters};

use super::airflow::Dag;
use super::interpreter::{Code, Interpreter, Scope, ScopeId};
use super::statements::Flow;
use super::value::{Unknown, Value};
use crate::traced::Place;

/// Through how many functions a call is followed.
const MAX_CALL_DEPTH: usize = 16;

/// A function's module, and the offset of its definition in that file.
pub(super) type FunctionId = (usize, usize);

#[derive(Clone)]
pub(super) struct Function<'m> {
    id: FunctionId,
    pub name: &'m str,
    parameters: Option<&'m Parameters>,
    body: Body<'m>,
    /// Where it was defined.
    code: Code<'m>,
    pub place: Place,
    /// The class whose method it is, unless it is a static one.
    class: Option<ScopeId>,
    receiver: Option<ScopeId>,
    is_property: bool,
    pub role: Role,
}

#[derive(Clone, Copy)]
enum Body<'m> {
    Statements(&'m [ast::Stmt]),
    Expression(&'m Expr),
}

/// What a decorator makes of a function.
#[derive(Clone, Default)]
pub(super) enum Role {
    #[default]
    Plain,
    /// A task of Airflow's, or an asset or op of Dagster's, with its name.
    Task(Text),
    Dag(Rc<Dag>),
    Group(Text),
}

/// The arguments of one call.
pub(super) struct Call<'m> {
    pub positional: Vec<Value<'m>>,
    pub keywords: Vec<(Text, Value<'m>)>,
    /// Some of its arguments come from a `*` or a `**` that is not known.
    pub is_open: bool,
    pub place: Place,
    pub module: usize,
    /// Where the caller's names are.
    pub scope: Option<ScopeId>,
}

impl<'m> Call<'m> {
    /// A call whose arguments are not known.
    pub(super) fn open(place: &Place, module: usize) -> Self {
        Self { positional: Vec::new(), keywords: Vec::new(), is_open: true, place: place.clone(), module, scope: None }
    }

    pub(super) fn by_mapping(mapping: &Value<'m>, place: &Place) -> Self {
        let mut call = Self::open(place, 0);
        call.spread(mapping);
        call
    }

    pub(super) fn spread(&mut self, mapping: &Value<'m>) {
        self.is_open |= !matches!(mapping, Value::Dict(_));
        self.keywords
            .extend(mapping.entries().iter().filter_map(|(key, value)| Some((key.constant()?.into(), value.clone()))));
    }

    /// The argument of this name, unless that is `None`.
    pub(super) fn named(&self, name: &str) -> Option<&Value<'m>> {
        let (_, value) = self.keywords.iter().rfind(|(key, _)| key == name)?;
        if matches!(value, Value::None) { None } else { Some(value) }
    }

    /// The first that it has of these arguments.
    pub(super) fn any_named(&self, names: &[&str]) -> Option<&Value<'m>> {
        names.iter().find_map(|name| self.named(name))
    }

    pub(super) fn argument(&self, position: usize, names: &[&str]) -> Option<&Value<'m>> {
        self.positional.get(position).or_else(|| self.any_named(names))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value<'m>> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }

    /// What a call of something unknown gives. It keeps the arguments.
    pub(super) fn result_of(&self, callee: &Unknown<'m>) -> Value<'m> {
        let numbered =
            self.positional.iter().enumerate().map(|(position, value)| (position.to_string().into(), value.clone()));
        callee.clone().unimported().with_arguments(numbered.chain(self.keywords.iter().cloned()).collect()).into()
    }
}

impl<'m> Interpreter<'m> {
    pub(super) fn define_function(&mut self, it: &'m ast::StmtFunctionDef, code: Code<'m>) {
        let mut function =
            self.function(it.name.as_str(), Some(&it.parameters), Body::Statements(&it.body), code.place(it), code);
        let mut is_followed = false;
        for decorator in &it.decorator_list {
            let Value::Unknown(decorator) = self.evaluate(&decorator.expression, code) else { continue };
            match decorator.last() {
                "staticmethod" => function.class = None,
                "property" | "cached_property" => function.is_property = true,
                _ => is_followed |= self.decorate(&mut function, &decorator),
            }
        }
        let function = Rc::new(function);
        let may_go_on = !self.is_spent() || self.stack.is_empty();
        if !is_followed && code.module == self.entry && !self.context.is_silent && may_go_on {
            self.defined.push_back(function.clone());
        }
        self.set(code.scope, it.name.as_str(), Value::Function(function));
    }

    pub(super) fn lambda(&mut self, it: &'m ast::ExprLambda, code: Code<'m>) -> Value<'m> {
        let function =
            self.function("lambda", it.parameters.as_deref(), Body::Expression(&it.body), code.place(it), code);
        let function = Rc::new(Function { class: None, ..function });
        if code.module == self.entry && !self.context.is_silent && !self.is_spent() {
            self.defined.push_back(function.clone());
        }
        Value::Function(function)
    }

    fn function(
        &self,
        name: &'m str,
        parameters: Option<&'m Parameters>,
        body: Body<'m>,
        place: Place,
        code: Code<'m>,
    ) -> Function<'m> {
        let scope = &self.scopes[code.scope];
        let is_method = !scope.origin.is_empty();
        Function {
            id: (code.module, place.offset),
            name,
            parameters,
            body,
            // A method does not see its class's names.
            code: if is_method { Code { scope: scope.parent.unwrap_or(code.scope), ..code } } else { code },
            place,
            class: if is_method { Some(code.scope) } else { None },
            receiver: None,
            is_property: false,
            role: Role::Plain,
        }
    }

    pub(super) fn define_class(&mut self, it: &'m ast::StmtClassDef, code: Code<'m>) {
        let mut class = Scope { parent: Some(code.scope), origin: it.name.as_str().into(), ..Scope::default() };
        if let Some(base) = it.arguments.as_ref().and_then(|arguments| arguments.args.first()) {
            let inherited = match self.evaluate(base, code) {
                Value::Class(base) => {
                    class.base = Some(base);
                    self.scopes[base].origin.clone()
                }
                Value::Unknown(base) => base.origin.clone(),
                _ => Text::default(),
            };
            class.origin = Unknown::new(inherited).member(it.name.as_str()).origin;
        }
        let scope = self.new_scope(class);
        self.run(&it.body, Code { scope, ..code });
        self.set(code.scope, it.name.as_str(), Value::Class(scope));
    }

    /// A function of a class, as one of its objects gives it.
    pub(super) fn method(&mut self, function: &Rc<Function<'m>>, holder: &Value<'m>, place: &Place) -> Value<'m> {
        let (Value::Instance(receiver) | Value::Class(receiver), Some(_)) = (holder, function.class) else {
            return Value::Function(function.clone());
        };
        let bound = Function { receiver: Some(*receiver), ..Function::clone(function) };
        if bound.is_property {
            self.call_function(&bound, &Call::open(place, bound.id.0))
        } else {
            Value::Function(Rc::new(bound))
        }
    }

    pub(super) fn evaluate_call(&mut self, it: &'m ast::ExprCall, code: Code<'m>) -> Value<'m> {
        let (holder, callee) = match &*it.func {
            Expr::Attribute(attribute) => {
                let holder = self.evaluate(&attribute.value, code);
                let has_members = matches!(holder, Value::Instance(_) | Value::Class(_) | Value::Unknown(_));
                let callee = if has_members {
                    Some(self.attribute(&holder, attribute.attr.as_str(), &code.place(it)))
                } else {
                    None
                };
                (Some((attribute, holder)), callee)
            }
            other => (None, Some(self.evaluate(other, code))),
        };
        let mut call = Call { is_open: false, scope: Some(code.scope), ..Call::open(&code.place(it), code.module) };
        call.positional = self.evaluate_all(&it.arguments.args, code);
        call.is_open = it.arguments.args.iter().any(Expr::is_starred_expr);
        for keyword in &it.arguments.keywords {
            match (&keyword.arg, self.evaluate(&keyword.value, code)) {
                (Some(name), value) => call.keywords.push((name.as_str().into(), value)),
                (None, mapping) => call.spread(&mapping),
            }
        }

        let Some((attribute, holder)) = holder else { return self.call(&callee.unwrap_or(Value::None), None, &call) };
        if let (Value::Unknown(mapping), "get", Some(key)) = (&holder, attribute.attr.as_str(), call.positional.first())
            && let Some(value) = key.constant().and_then(|key| mapping.argument(key))
        {
            return value.clone();
        }
        if let Some(callee) = callee {
            return self.call(&callee, Some(&holder), &call);
        }
        let (result, changed) = self.built_in_method(&holder, attribute.attr.as_str(), &call);
        if let Some(changed) = changed {
            self.change(&attribute.value, changed, code);
        }
        result
    }

    pub(super) fn call(&mut self, callee: &Value<'m>, holder: Option<&Value<'m>>, call: &Call<'m>) -> Value<'m> {
        match callee {
            Value::Function(function) => self.call_function(function, call),
            Value::Class(class) => {
                let as_foreign = Unknown::new(self.scopes[*class].origin.clone());
                self.airflow_call(&as_foreign, None, call).unwrap_or_else(|| self.instantiate(*class, call))
            }
            Value::Unknown(callee) => (self.library_call(callee, call))
                .or_else(|| self.airflow_call(callee, holder, call))
                .or_else(|| self.frame_call(callee, call))
                .or_else(|| self.sql_call(callee, call))
                .or_else(|| Self::changed_frame(call.values()))
                .unwrap_or_else(|| call.result_of(callee)),
            _ => Value::unknown("value"),
        }
    }

    fn instantiate(&mut self, class: ScopeId, call: &Call<'m>) -> Value<'m> {
        let origin = self.scopes[class].origin.clone();
        let instance = self.new_scope(Scope { base: Some(class), origin, ..Scope::default() });
        match self.member(class, "__init__") {
            Some(Value::Function(initialiser)) => {
                self.call_function(&Function { receiver: Some(instance), ..Function::clone(&initialiser) }, call);
            }
            // A data class, or a model of some library's.
            _ => call.keywords.iter().for_each(|(name, value)| self.set(instance, name, value.clone())),
        }
        Value::Instance(instance)
    }

    pub(super) fn call_function(&mut self, function: &Function<'m>, call: &Call<'m>) -> Value<'m> {
        let is_recursive = self.stack.iter().any(|(id, _)| *id == function.id);
        if is_recursive || self.stack.len() >= MAX_CALL_DEPTH || self.is_spent() {
            return Self::changed_frame(call.values()).unwrap_or_else(|| Value::unknown(function.name));
        }
        if !self.context.is_silent {
            self.findings.called.insert(function.id);
        }
        self.follow(function, call)
    }

    fn follow(&mut self, function: &Function<'m>, call: &Call<'m>) -> Value<'m> {
        let scope = self.new_scope(Scope { parent: Some(function.code.scope), ..Scope::default() });
        let code = Code { scope, ..function.code };
        if let Some(parameters) = function.parameters {
            self.pass_arguments(parameters, function, call, code);
        }
        let outer = self.context.clone();
        self.take_role(&function.role);
        self.stack.push((function.id, None));
        match function.body {
            Body::Statements(body) => {
                if self.run(body, code) != Flow::LeavesFunction
                    && self.stack.last().is_some_and(|(_, result)| result.is_none())
                {
                    self.note_result(Value::unknown(function.name), &call.place);
                }
            }
            Body::Expression(body) => {
                let result = self.evaluate(body, code);
                self.note_result(result, &call.place);
            }
        }
        self.context = outer;
        self.stack.pop().and_then(|(_, result)| result).unwrap_or(Value::None)
    }

    fn pass_arguments(&mut self, parameters: &'m Parameters, function: &Function<'m>, call: &Call<'m>, code: Code<'m>) {
        let mut positional = function.receiver.map(Value::Instance).into_iter().chain(call.positional.iter().cloned());
        let mut keywords = call.keywords.clone();
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (position, declared) in parameters.iter_non_variadic_params().enumerate() {
            let name = declared.parameter.name.as_str();
            let by_name = keywords.iter().position(|(key, _)| key == name).map(|found| keywords.remove(found).1);
            let given = if position < by_position { positional.next() } else { None };
            let value = match given.or(by_name) {
                Some(value) => value,
                None => self.missing_argument(declared, call.is_open, function.code),
            };
            // An unknown argument keeps its caller's name for it, which is the one that the user knows.
            self.set(code.scope, name, value);
        }
        if let Some(rest) = &parameters.vararg {
            let items =
                if call.is_open { Value::unknown(rest.name.as_str()) } else { Value::list(positional.collect()) };
            self.set(code.scope, rest.name.as_str(), items);
        }
        if let Some(rest) = &parameters.kwarg {
            let entries = if call.is_open {
                Unknown::new(rest.name.as_str()).with_arguments(keywords).into()
            } else {
                Value::dict(
                    keywords.into_iter().map(|(key, value)| (Value::made(key.as_str(), &call.place), value)).collect(),
                )
            };
            self.set(code.scope, rest.name.as_str(), entries);
        }
    }

    /// `may_be_given` says that some caller that we do not see may give it.
    fn missing_argument(
        &mut self,
        declared: &'m ast::ParameterWithDefault,
        may_be_given: bool,
        code: Code<'m>,
    ) -> Value<'m> {
        let name = declared.parameter.name.as_str();
        match declared.default.as_ref().map(|default| self.evaluate(default, code)) {
            Some(default) if !may_be_given => return default,
            Some(default @ Value::Text(_)) => return self.setting(name, Some(&default), &code.place(declared)),
            _ => {}
        }
        // Its type tells which engine a connection is to.
        match declared.parameter.annotation.as_ref().map(|annotation| self.evaluate(annotation, code)) {
            Some(Value::Unknown(class)) => class.member(name).unimported().into(),
            _ => Value::unknown(name),
        }
    }

    /// Adds to what the function in hand may return.
    pub(super) fn note_result(&mut self, value: Value<'m>, place: &Place) {
        let Some(earlier) = self.stack.last_mut().map(|(_, result)| result.take()) else { return };
        let condition = self.new_condition();
        let result = match earlier {
            Some(earlier) => self.either(condition, earlier, value, place),
            None => value,
        };
        if let Some((_, slot)) = self.stack.last_mut() {
            *slot = Some(result);
        }
    }

    /// Follows each function of the file that has not been called, in the order of their definitions.
    pub(super) fn follow_uncalled_functions(&mut self) {
        let mut instances = rustc_hash::FxHashMap::default();
        while let Some(function) = self.defined.pop_front() {
            if self.findings.called.contains(&function.id) {
                continue;
            }
            let call = Call::open(&function.place, self.entry);
            let mut function = Function::clone(&function);
            if let Some(class) = function.class {
                let make = || self.within(|context| context.is_silent = true, |this| this.instantiate(class, &call));
                if let Value::Instance(instance) = instances.entry(class).or_insert_with(make) {
                    function.receiver = Some(*instance);
                }
            }
            self.within(|context| context.uncalled = Some(function.id), |this| this.follow(&function, &call));
        }
    }

    /// The result of a method of a string, a list, a dict, a file or a frame, and the receiver if that changes.
    fn built_in_method(&mut self, holder: &Value<'m>, name: &str, call: &Call<'m>) -> (Value<'m>, Option<Value<'m>>) {
        self.spend(holder.weight() / 8);
        let first = call.positional.first();
        let changed = match (holder, name, first) {
            (Value::Text(texts), ..) => return (self.text_method(texts, name, call), None),
            (Value::Frame(frame), ..) => return self.frame_method(frame, name, call),
            (Value::File(path), "read", _) => return (self.read_file(path, call.module), None),
            // A task is mapped, or given another id, by its methods.
            (Value::Function(function), "override" | "partial", _) => {
                let role = call.named("task_id").and_then(Value::constant).map(|id| Role::Task(id.into()));
                let function = Function { role: role.unwrap_or(function.role.clone()), ..Function::clone(function) };
                return (Value::Function(Rc::new(function)), None);
            }
            (_, "copy", _) => return (holder.clone(), None),
            (Value::Dict(_), "get" | "pop", Some(key)) => {
                let known = key.constant().map(|key| holder.get(key).or(call.positional.get(1)).cloned());
                return (known.flatten().unwrap_or_else(|| self.item(holder, key, &call.place)), None);
            }
            (Value::Dict(_), "keys" | "values" | "items", _) => {
                let item = |(key, value): &(Value<'m>, Value<'m>)| match name {
                    "keys" => key.clone(),
                    "values" => value.clone(),
                    _ => Value::list(vec![key.clone(), value.clone()]),
                };
                return (Value::list(holder.entries().iter().map(item).collect()), None);
            }
            (Value::Dict(_), "update", _) => {
                let named =
                    call.keywords.iter().map(|(key, value)| (Value::made(key.as_str(), &call.place), value.clone()));
                let given = first.map_or(&[][..], Value::entries);
                Value::dict(holder.entries().iter().chain(given).cloned().chain(named).collect())
            }
            (Value::List(list), "append" | "add", Some(item)) => {
                Value::list([&list.items[..], std::slice::from_ref(item)].concat())
            }
            (Value::List(list), "extend", Some(Value::List(more))) => {
                Value::list([&list.items[..], &more.items].concat())
            }
            (Value::List(_), "extend" | "insert" | "remove" | "pop" | "clear", _) => Value::unknown("list"),
            _ => return (Value::unknown(name), None),
        };
        (Value::unknown(name), Some(changed))
    }
}
