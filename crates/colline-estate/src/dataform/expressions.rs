//! Works out JavaScript's expressions.

use indexmap::IndexMap;
use tree_sitter::Node;

use super::machine::{Machine, Value, Within, children};
use super::statements::Binding;
use crate::traced::{Place, Traced};

impl Machine<'_> {
    pub(super) fn evaluate(&mut self, node: Node, within: Within) -> Value {
        self.step(|| within.place(node), |this| this.evaluate_here(node, within)).unwrap_or(Value::unknown("the rest"))
    }

    pub(super) fn evaluate_field(&mut self, node: Node, field: &str, within: Within) -> Value {
        node.child_by_field_name(field).map_or(Value::Undefined, |child| self.evaluate(child, within))
    }

    fn evaluate_here(&mut self, node: Node, within: Within) -> Value {
        let place = within.place(node);
        let operator = node.child_by_field_name("operator").map_or("", |operator| operator.kind());
        match node.kind() {
            "string" | "template_string" => self.string(node, within),
            "number" => within.text(node).replace('_', "").parse().map_or(Value::unknown("a number"), Value::Number),
            "true" | "false" => Value::Bool(node.kind() == "true"),
            "null" => Value::Null,
            "undefined" => Value::Undefined,
            "identifier" | "shorthand_property_identifier" => {
                let name = within.text(node);
                match self.holder_of(name, within.scope) {
                    Some(scope) => self.scopes[scope].variables[name].clone(),
                    None => self.global(name),
                }
            }
            "parenthesized_expression" | "sequence_expression" | "expression_statement" | "computed_property_name" => {
                children(node)
                    .into_iter()
                    .map(|inner| self.evaluate(inner, within))
                    .fold(Value::Undefined, |_, last| last)
            }
            "array" => {
                let items = self.evaluate_all(node, within);
                self.list(items)
            }
            "object" => self.object_literal(node, within),
            "arrow_function" | "function_expression" | "function" => self.function(node, within),
            "member_expression" | "subscript_expression" => {
                match (self.evaluate_field(node, "object", within), self.key(node, within)) {
                    (holder, Some(key)) => self.member(&holder, &key, &place),
                    _ => Value::unknown(within.text(node)),
                }
            }
            "call_expression" => self.evaluate_call(node, within),
            "new_expression" => {
                Value::unknown(node.child_by_field_name("constructor").map_or("new", |it| within.text(it)))
            }
            "ternary_expression" => {
                let condition = self.evaluate_field(node, "condition", within);
                let holds = self.holds(&condition, &place);
                self.evaluate_field(node, if holds { "consequence" } else { "alternative" }, within)
            }
            "unary_expression" => unary(operator, self.evaluate_field(node, "argument", within), &place),
            "binary_expression" => self.binary(node, operator, within),
            "assignment_expression" | "augmented_assignment_expression" | "update_expression" => {
                let value = match operator {
                    "++" | "--" => {
                        let old = self.evaluate_field(node, "argument", within);
                        self.operate(&old, &operator[1..], &Value::Number(1.0), &place)
                    }
                    "" => self.evaluate_field(node, "right", within),
                    _ => self.binary(node, operator.trim_end_matches('='), within),
                };
                let target = node.child_by_field_name("left").or(node.child_by_field_name("argument"));
                target.into_iter().for_each(|target| self.bind(target, value.clone(), Binding::Assigns, within));
                value
            }
            kind => Value::unknown(&format!("a {}", kind.replace('_', " "))),
        }
    }

    /// The values of a list's items or a call's arguments.
    fn evaluate_all(&mut self, node: Node, within: Within) -> Vec<Value> {
        let mut values = Vec::new();
        for child in children(node) {
            match children(child).first() {
                Some(spread) if child.kind() == "spread_element" => {
                    let list = self.evaluate(*spread, within);
                    values.extend(self.one_or_many(&list));
                }
                _ => values.push(self.evaluate(child, within)),
            }
        }
        values
    }

    fn string(&mut self, node: Node, within: Within) -> Value {
        let mut text = Traced::made("", &within.place(node));
        for part in children(node) {
            let place = within.place(part);
            let piece = match (part.kind(), within.text(part)) {
                ("template_substitution", _) => {
                    let value = children(part).first().map_or(Value::Undefined, |inner| self.evaluate(*inner, within));
                    self.print(&value, &place)
                }
                ("escape_sequence", "\\\n") => continue,
                ("escape_sequence", escape) => {
                    let as_json: Option<String> = serde_json::from_str(&format!("\"{escape}\"")).ok();
                    Traced::made(as_json.unwrap_or_else(|| escape[1..].into()), &place)
                }
                _ => within.code.source.slice(part.byte_range()),
            };
            self.spend(piece.len() / 16);
            text.push(&piece);
        }
        text.into()
    }

    fn object_literal(&mut self, node: Node, within: Within) -> Value {
        let mut entries = IndexMap::new();
        for child in children(node) {
            let key = child.child_by_field_name("key").or(child.child_by_field_name("name")).unwrap_or(child);
            let name = match key.kind() {
                "string" | "computed_property_name" => {
                    let name = self.evaluate(key, within);
                    self.print(&name, &within.place(key)).as_str().to_owned()
                }
                _ => within.text(key).to_owned(),
            };
            match (child.kind(), children(child).first()) {
                ("spread_element", Some(inner)) => {
                    if let Value::Object(object) = self.evaluate(*inner, within) {
                        entries.extend(self.objects[object].clone());
                    }
                }
                ("pair", _) => _ = entries.insert(name, self.evaluate_field(child, "value", within)),
                ("method_definition", _) => _ = entries.insert(name, self.function(child, within)),
                _ => _ = entries.insert(name, self.evaluate(child, within)),
            }
        }
        self.object(entries)
    }

    /// The name or the index in `a.b` or `a[b]`, if that is known.
    pub(super) fn key(&mut self, node: Node, within: Within) -> Option<String> {
        if let Some(property) = node.child_by_field_name("property") {
            return Some(within.text(property).into());
        }
        let index = self.evaluate_field(node, "index", within);
        let index = self.print(&index, &within.place(node));
        if index.is_certain() { Some(index.as_str().into()) } else { None }
    }

    pub(super) fn member(&mut self, holder: &Value, key: &str, place: &Place) -> Value {
        let found = match (holder, key) {
            (Value::Object(object), _) => self.objects[*object].get(key).cloned(),
            (Value::List(list), "length") => Some(Value::Number(self.lists[*list].len() as f64)),
            (Value::List(list), _) => key.parse::<usize>().ok().and_then(|index| self.lists[*list].get(index).cloned()),
            (Value::Text(text), "length") => Some(Value::Number(text.as_str().chars().count() as f64)),
            (Value::Native(name), "projectConfig") if &**name == "dataform" => {
                Some(self.value_of(&self.config.clone(), place))
            }
            (Value::Native(name), _) => Some(Value::Native(format!("{name}.{key}").into())),
            (Value::Unknown(name), _) if name.len() < 60 => Some(Value::unknown(&format!("{name}.{key}"))),
            (Value::Undefined | Value::Null, _) => None,
            _ => Some(Value::unknown(key)),
        };
        found.unwrap_or(Value::Undefined)
    }

    fn evaluate_call(&mut self, node: Node, within: Within) -> Value {
        let place = within.place(node);
        let (Some(callee), Some(arguments)) =
            (node.child_by_field_name("function"), node.child_by_field_name("arguments"))
        else {
            return Value::Undefined;
        };
        let is_method = callee.kind() == "member_expression";
        let holder =
            if is_method { self.evaluate_field(callee, "object", within) } else { self.evaluate(callee, within) };
        let arguments = self.evaluate_all(arguments, within);
        let Some(name) = (if is_method { self.key(callee, within) } else { None }) else {
            return self.call(&holder, arguments, within.text(callee), &place);
        };
        match holder {
            Value::Text(text) => self.text_method(&text, &name, &arguments, &place),
            Value::List(list) => self.list_method(list, &name, &arguments, &place),
            Value::Action(action) => self.action_method(action, &name, &arguments),
            Value::Object(object) if name == "hasOwnProperty" => Value::Bool(
                arguments.first().and_then(Value::as_str).is_some_and(|key| self.objects[object].contains_key(key)),
            ),
            _ => {
                let function = self.member(&holder, &name, &place);
                self.call(&function, arguments, within.text(callee), &place)
            }
        }
    }

    /// `written` is how the code names the function.
    pub(super) fn call(&mut self, function: &Value, arguments: Vec<Value>, written: &str, place: &Place) -> Value {
        let result = match function {
            Value::Function(function) => return self.call_function(function, arguments),
            Value::Native(name) => {
                self.dataform_call(name, &arguments, place).or_else(|| self.library_call(name, &arguments, place))
            }
            _ => None,
        };
        result.unwrap_or_else(|| {
            let name =
                if let Value::Unknown(name) = function { name } else { &written[..written.floor_char_boundary(60)] };
            // Outside a query, the call can only be there to define some.
            if self.compiling.action.is_none() && self.compiling.is_in_definition && !name.starts_with("Date") {
                self.doubt(format!("{name} could not be worked out, and may define tables"), place);
            }
            Value::unknown(name)
        })
    }

    fn binary(&mut self, node: Node, operator: &str, within: Within) -> Value {
        let left = self.evaluate_field(node, "left", within);
        let is_decided = match operator {
            "&&" => left.is_true() != Some(true),
            "||" => left.is_true() != Some(false),
            "??" => !matches!(left, Value::Undefined | Value::Null),
            _ => {
                let right = self.evaluate_field(node, "right", within);
                return self.operate(&left, operator, &right, &within.place(node));
            }
        };
        if is_decided { left } else { self.evaluate_field(node, "right", within) }
    }

    fn operate(&mut self, left: &Value, operator: &str, right: &Value, place: &Place) -> Value {
        let unknown = || {
            [left, right]
                .into_iter()
                .find(|it| matches!(it, Value::Unknown(_)))
                .cloned()
                .unwrap_or(Value::unknown("an operation"))
        };
        match (left, operator, right) {
            (_, "==" | "===" | "!=" | "!==", _) => left
                .equals(right, operator.len() == 3)
                .map_or_else(unknown, |is_equal| Value::Bool(is_equal == operator.starts_with('='))),
            (Value::Number(a), _, Value::Number(b)) => match operator {
                "+" => Value::Number(a + b),
                "-" => Value::Number(a - b),
                "*" => Value::Number(a * b),
                "/" => Value::Number(a / b),
                "%" => Value::Number(a % b),
                "<" => Value::Bool(a < b),
                "<=" => Value::Bool(a <= b),
                ">" => Value::Bool(a > b),
                ">=" => Value::Bool(a >= b),
                _ => unknown(),
            },
            (Value::Text(_) | Value::List(_), "+", _) | (_, "+", Value::Text(_) | Value::List(_)) => {
                self.join(&[left.clone(), right.clone()], "", place)
            }
            (Value::Text(key), "in", Value::Object(object)) => {
                Value::Bool(self.objects[*object].contains_key(key.as_str()))
            }
            _ => unknown(),
        }
    }
}

fn unary(operator: &str, value: Value, place: &Place) -> Value {
    let type_name = match (operator, &value) {
        (_, Value::Unknown(_)) => return value,
        ("!", _) => return Value::Bool(value.is_true() == Some(false)),
        ("-", Value::Number(number)) => return Value::Number(-number),
        ("typeof", Value::Undefined) => "undefined",
        ("typeof", Value::Text(_)) => "string",
        ("typeof", Value::Number(_)) => "number",
        ("typeof", Value::Bool(_)) => "boolean",
        ("typeof", Value::Function(_) | Value::Native(_)) => "function",
        ("typeof", _) => "object",
        _ => return Value::unknown("an operation"),
    };
    Traced::made(type_name, place).into()
}
