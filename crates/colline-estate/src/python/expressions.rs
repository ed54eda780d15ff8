//! Works out Python's expressions as far as their constants go.

use ruff_python_ast::{
    self as ast, BoolOp, CmpOp, ConversionFlag, Expr, FStringPart, InterpolatedStringElement, Operator, UnaryOp,
};
use ruff_text_size::{Ranged, TextRange};

use super::interpreter::{Code, Interpreter, Scope, ScopeId};
use super::library::parent_path;
use super::texts::Texts;
use super::value::{Unknown, Value};
use crate::traced::{Place, Traced};

/// Once the steps are spent, no longer string than this is made.
const SHORT_BYTES: usize = 16 << 10;

fn literal(range: TextRange, value: &str, code: Code) -> Texts {
    Traced::unescaped(&code.source.slice(range.start().to_usize()..range.end().to_usize()), value).into()
}

impl<'m> Interpreter<'m> {
    pub(super) fn evaluate(&mut self, expr: &'m Expr, code: Code<'m>) -> Value<'m> {
        self.deeper(|this| this.evaluate_here(expr, code)).unwrap_or_else(|| Value::unknown("value"))
    }

    fn evaluate_here(&mut self, expr: &'m Expr, code: Code<'m>) -> Value<'m> {
        match expr {
            Expr::StringLiteral(it) => {
                let parts: Vec<Texts> =
                    it.value.iter().map(|part| literal(part.content_range(), &part.value, code)).collect();
                self.written_text(&parts, expr, code)
            }
            Expr::FString(it) => {
                let parts = self.f_string_parts(it, code);
                self.written_text(&parts, expr, code)
            }
            Expr::NumberLiteral(it) => {
                it.value.as_int().and_then(ast::Int::as_i64).map_or(Value::unknown("number"), Value::Integer)
            }
            Expr::BooleanLiteral(it) => Value::Bool(it.value),
            Expr::NoneLiteral(_) => Value::None,
            Expr::Name(it) => self.lookup(code.scope, it.id.as_str()).unwrap_or_else(|| Value::unknown(it.id.as_str())),
            Expr::Attribute(it) => {
                let holder = self.evaluate(&it.value, code);
                self.attribute(&holder, it.attr.as_str(), &code.place(it))
            }
            Expr::Subscript(it) => {
                let (holder, key) = (self.evaluate(&it.value, code), self.evaluate(&it.slice, code));
                self.item(&holder, &key, &code.place(it))
            }
            Expr::Call(it) => self.evaluate_call(it, code),
            Expr::BinOp(it) => {
                let (left, right) = (self.evaluate(&it.left, code), self.evaluate(&it.right, code));
                let is_left_unknown = matches!(left, Value::Unknown(_));
                self.operate(left, it.op, right, &code.place(if is_left_unknown { &*it.left } else { &*it.right }))
            }
            Expr::UnaryOp(it) => match (it.op, self.evaluate(&it.operand, code)) {
                (UnaryOp::Not, value) => flag(value.is_true().map(|holds| !holds)),
                (UnaryOp::USub, Value::Integer(number)) => Value::Integer(number.wrapping_neg()),
                (_, value) => Self::changed_frame([&value]).unwrap_or(Value::unknown("value")),
            },
            Expr::BoolOp(it) => self.boolean(it, code),
            Expr::Compare(it) => self.compare(it, code),
            Expr::If(it) => match self.evaluate(&it.test, code).is_true() {
                Some(holds) => self.evaluate(if holds { &it.body } else { &it.orelse }, code),
                None => {
                    let (if_held, if_not) = (self.evaluate(&it.body, code), self.evaluate(&it.orelse, code));
                    let condition = self.new_condition();
                    self.either(condition, if_held, if_not, &code.place(it))
                }
            },
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => Value::list(self.evaluate_all(elts, code)),
            Expr::Dict(it) => {
                let mut entries = Vec::new();
                for item in &it.items {
                    match (item.key.as_ref().map(|key| self.evaluate(key, code)), self.evaluate(&item.value, code)) {
                        (Some(key), value) => entries.push((key, value)),
                        (None, spread) => entries.extend_from_slice(spread.entries()),
                    }
                }
                Value::dict(entries)
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                let items = self.comprehend(generators, code, |this, code| this.evaluate(elt, code));
                items.map_or(Value::unknown("items"), Value::list)
            }
            Expr::DictComp(it) => {
                let entry = |this: &mut Self, code| {
                    let key = it.key.as_ref().map_or(Value::None, |key| this.evaluate(key, code));
                    (key, this.evaluate(&it.value, code))
                };
                self.comprehend(&it.generators, code, entry).map_or(Value::unknown("items"), Value::dict)
            }
            Expr::Named(it) => {
                let value = self.evaluate(&it.value, code);
                self.assign(&it.target, value.clone(), code);
                value
            }
            Expr::Lambda(it) => self.lambda(it, code),
            Expr::Await(ast::ExprAwait { value, .. }) | Expr::Starred(ast::ExprStarred { value, .. }) => {
                self.evaluate(value, code)
            }
            // A generator is mostly a context manager here, which gives what it yields.
            Expr::Yield(ast::ExprYield { value: Some(value), .. })
            | Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => {
                let yielded = self.evaluate(value, code);
                let is_handle = matches!(yielded, Value::Unknown(_) | Value::Instance(_) | Value::Frame(_));
                self.note_result(if is_handle { yielded } else { Value::unknown("items") }, &code.place(expr));
                Value::None
            }
            Expr::IpyEscapeCommand(it) => self.line_magic(&it.value, it.range, code),
            _ => Value::unknown("value"),
        }
    }

    /// A starred item that is not known stands as one.
    pub(super) fn evaluate_all(&mut self, exprs: &'m [Expr], code: Code<'m>) -> Vec<Value<'m>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let value = self.evaluate(expr, code);
            match value.items() {
                Some(items) if expr.is_starred_expr() => values.extend(items),
                _ => values.push(value),
            }
        }
        values
    }

    fn f_string_parts(&mut self, it: &'m ast::ExprFString, code: Code<'m>) -> Vec<Texts> {
        let mut parts = Vec::new();
        for part in it.value.iter() {
            let elements = match part {
                FStringPart::Literal(plain) => {
                    parts.push(literal(plain.content_range(), &plain.value, code));
                    continue;
                }
                FStringPart::FString(formatted) => &formatted.elements,
            };
            for element in elements.iter() {
                parts.push(match element {
                    InterpolatedStringElement::Literal(plain) => literal(plain.range, &plain.value, code),
                    InterpolatedStringElement::Interpolation(field) => {
                        let value = self.evaluate(&field.expression, code);
                        let written =
                            |range: TextRange| &code.source.as_str()[range.start().to_usize()..range.end().to_usize()];
                        let format = field.format_spec.as_ref().map_or("", |format| written(format.range));
                        self.formatted(&value, field.conversion == ConversionFlag::Repr, format, &code.place(field))
                    }
                });
            }
        }
        if parts.is_empty() { vec![Traced::made("", &code.place(it)).into()] } else { parts }
    }

    /// A string of the code. One that reads as SQL is noted, so that it is reported if nothing is seen to run it.
    fn written_text(&mut self, parts: &[Texts], expr: &Expr, code: Code<'m>) -> Value<'m> {
        let texts = if let [only] = parts { Some(only.clone()) } else { self.concat(parts) };
        if let Some(texts) = &texts
            && code.module == self.entry
            && super::sinks::is_surely_sql(texts.first().as_str())
        {
            self.findings.note_literal(code.place(expr), code.source.place_at(expr.end().to_usize() - 1).offset);
        }
        texts.into()
    }

    pub(super) fn concat(&mut self, parts: &[Texts]) -> Option<Texts> {
        let bytes: usize = parts.iter().map(Texts::bytes).sum();
        self.spend(bytes / 256);
        if self.is_spent() && bytes > SHORT_BYTES { None } else { Texts::concat(parts) }
    }

    pub(super) fn attribute(&mut self, holder: &Value<'m>, name: &str, place: &Place) -> Value<'m> {
        match holder {
            Value::Instance(scope) | Value::Class(scope) => match self.member(*scope, name) {
                Some(Value::Function(function)) => self.method(&function, holder, place),
                Some(value) => self.resolved(value),
                None => Unknown::new(self.scopes[*scope].origin.clone()).member(name).into(),
            },
            Value::Unknown(unknown) => match unknown.argument(name) {
                Some(value) => value.clone(),
                None => self.resolved(unknown.member(name).into()),
            },
            Value::Text(path) if name == "parent" => path.map(|path| Some(parent_path(path))).into(),
            Value::Text(path) if name == "parents" => {
                let above = std::iter::successors(Some(parent_path(path.first())), |path| Some(parent_path(path)));
                Value::list(above.take(8).map(Value::from).collect())
            }
            Value::Frame(_) if ["write", "writeStream"].contains(&name) => holder.clone(),
            _ => Self::changed_frame([holder]).unwrap_or_else(|| Value::unknown(name)),
        }
    }

    pub(super) fn member(&self, object: ScopeId, name: &str) -> Option<Value<'m>> {
        let mut with_bases = std::iter::successors(Some(object), |scope| self.scopes[*scope].base);
        with_bases.find_map(|scope| self.scopes[scope].variables.get(name).cloned())
    }

    pub(super) fn item(&mut self, holder: &Value<'m>, key: &Value<'m>, place: &Place) -> Value<'m> {
        let found = match (holder, key) {
            (Value::List(list), Value::Integer(index)) => {
                let position = if *index < 0 { index.saturating_add(list.items.len() as i64) } else { *index };
                usize::try_from(position).ok().and_then(|position| list.items.get(position)).cloned()
            }
            (Value::Dict(dict), _) => {
                self.spend(dict.items.len() / 16);
                dict.items.iter().find(|(other, _)| other.equals(key) == Some(true)).map(|(_, value)| value.clone())
            }
            (Value::Unknown(unknown), _) if unknown.last() == "environ" => {
                key.constant().map(|name| self.setting(name, None, place))
            }
            (Value::Unknown(unknown), _) if let Some(given) = key.constant().and_then(|key| unknown.argument(key)) => {
                Some(given.clone())
            }
            (Value::Unknown(unknown), _) => {
                Some(unknown.member(key.constant().unwrap_or(&unknown.name)).unimported().into())
            }
            _ => Self::changed_frame([holder, key]),
        };
        found.unwrap_or_else(|| Value::unknown(key.constant().unwrap_or("item")))
    }

    pub(super) fn operate(
        &mut self,
        left: Value<'m>,
        operator: Operator,
        right: Value<'m>,
        place: &Place,
    ) -> Value<'m> {
        match (&left, operator, &right) {
            (Value::Text(pattern), Operator::Mod, _) => {
                pattern.flat_map(|text| self.percent_format(text, &right, place)).into()
            }
            (Value::Text(_), Operator::Add | Operator::Div, Value::Text(_) | Value::Unknown(_))
            | (Value::Unknown(_), Operator::Add | Operator::Div, Value::Text(_)) => {
                let between = Traced::made(if operator == Operator::Div { "/" } else { "" }, place).into();
                let mut parts = vec![self.to_texts(&left, place), self.to_texts(&right, place)];
                if operator == Operator::Div {
                    parts.insert(1, between);
                }
                self.concat(&parts).into()
            }
            (Value::List(a), Operator::Add, Value::List(b)) => Value::list([&a.items[..], &b.items].concat()),
            (Value::Dict(a), Operator::BitOr, Value::Dict(b)) => Value::dict([&a.items[..], &b.items].concat()),
            (Value::Integer(a), _, Value::Integer(b)) => {
                let result = match operator {
                    Operator::Add => a.checked_add(*b),
                    Operator::Sub => a.checked_sub(*b),
                    Operator::Mult => a.checked_mul(*b),
                    _ => None,
                };
                result.map_or(Value::unknown("number"), Value::Integer)
            }
            _ => Self::changed_frame([&left, &right]).unwrap_or(Value::unknown("value")),
        }
    }

    fn boolean(&mut self, it: &'m ast::ExprBoolOp, code: Code<'m>) -> Value<'m> {
        let mut undecided = None;
        let mut last = Value::None;
        for operand in &it.values {
            last = self.evaluate(operand, code);
            match last.is_true() {
                Some(holds) if holds == (it.op == BoolOp::Or) => break,
                Some(_) => {}
                None => _ = undecided.get_or_insert(last.clone()),
            }
        }
        match (undecided, &last) {
            // `given or "default"`.
            (Some(Value::Unknown(given)), Value::Text(_)) if it.op == BoolOp::Or => {
                self.setting(&given.name, Some(&last), &code.place(it))
            }
            (Some(undecided), _) => undecided,
            (None, _) => last,
        }
    }

    fn compare(&mut self, it: &'m ast::ExprCompare, code: Code<'m>) -> Value<'m> {
        let left = self.evaluate(&it.left, code);
        let others = self.evaluate_all(&it.comparators, code);
        let ([operator], [right]) = (&it.ops[..], &others[..]) else { return Value::unknown("condition") };
        let is_within = || match (left.constant(), right.constant()) {
            (Some(part), Some(whole)) => Some(whole.contains(part)),
            _ => {
                let answers: Option<Vec<bool>> = right.items()?.iter().map(|item| item.equals(&left)).collect();
                // Code that we could not follow may have added to a list.
                if answers?.contains(&true) { Some(true) } else { None }
            }
        };
        flag(match operator {
            CmpOp::Eq | CmpOp::Is => left.equals(right),
            CmpOp::NotEq | CmpOp::IsNot => left.equals(right).map(|holds| !holds),
            CmpOp::In => is_within(),
            CmpOp::NotIn => is_within().map(|holds| !holds),
            _ => None,
        })
    }

    /// There is no result if what it loops over is not known. The item is then followed once, for the calls in it.
    fn comprehend<T>(
        &mut self,
        generators: &'m [ast::Comprehension],
        code: Code<'m>,
        mut item: impl FnMut(&mut Self, Code<'m>) -> T,
    ) -> Option<Vec<T>> {
        let code = Code { scope: self.new_scope(Scope { parent: Some(code.scope), ..Scope::default() }), ..code };
        let mut items = Vec::new();
        let is_known = self.generate(generators, code, &mut |this| items.push(item(this, code)));
        if is_known { Some(items) } else { None }
    }

    fn generate(
        &mut self,
        generators: &'m [ast::Comprehension],
        code: Code<'m>,
        each: &mut dyn FnMut(&mut Self),
    ) -> bool {
        let Some((generator, inner)) = generators.split_first() else {
            each(self);
            return true;
        };
        let values = self.evaluate(&generator.iter, code).items();
        let mut is_known = values.is_some();
        for value in values.unwrap_or(vec![Value::unknown("item")]) {
            self.assign(&generator.target, value, code);
            if generator.ifs.iter().all(|test| self.evaluate(test, code).is_true() != Some(false)) {
                is_known &= self.deeper(|this| this.generate(inner, code, each)) == Some(true);
            }
            if self.is_spent() {
                return false;
            }
        }
        is_known
    }
}

fn flag<'m>(holds: Option<bool>) -> Value<'m> {
    holds.map_or_else(|| Value::unknown("condition"), Value::Bool)
}
