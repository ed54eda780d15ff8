//! Follows JavaScript's statements, and calls of the project's own functions.

use std::rc::Rc;

use tree_sitter::Node;

use super::machine::{Function, Machine, Value, Within, children};
use crate::traced::Traced;

/// How a statement has ended.
pub(super) enum Flow {
    GoesOn,
    Continues,
    Breaks,
    Returns(Value),
}

/// Whether binding a pattern makes new variables.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Declares,
    Assigns,
}

impl Machine<'_> {
    /// Runs the statements that are a node's children.
    pub(super) fn run_all(&mut self, block: Node, within: Within) -> Flow {
        let statements = children(block);
        for function in statements.iter().filter(|statement| statement.kind() == "function_declaration") {
            if let Some(name) = function.child_by_field_name("name") {
                self.bind(name, self.function(*function, within), Binding::Declares, within);
            }
        }
        for statement in statements {
            match self.run(statement, within) {
                Flow::GoesOn => {}
                other => return other,
            }
        }
        Flow::GoesOn
    }

    pub(super) fn function(&self, node: Node, within: Within) -> Value {
        Value::Function(Rc::new(Function { code: within.code.clone(), range: node.byte_range(), scope: within.scope }))
    }

    fn run(&mut self, node: Node, within: Within) -> Flow {
        self.step(|| within.place(node), |this| this.run_here(node, within))
            .unwrap_or(Flow::Returns(Value::unknown("the rest")))
    }

    fn run_field(&mut self, node: Node, field: &str, within: Within) -> Flow {
        node.child_by_field_name(field).map_or(Flow::GoesOn, |child| self.run(child, within))
    }

    fn run_here(&mut self, node: Node, within: Within) -> Flow {
        match node.kind() {
            "function_declaration" | "empty_statement" | "ERROR" | "hash_bang_line" => {}
            "statement_block" => {
                let scope = self.block_scope(within);
                return self.run_all(node, Within { scope, ..within });
            }
            "else_clause" => return self.run_all(node, within),
            "expression_statement" => children(node).into_iter().for_each(|child| _ = self.evaluate(child, within)),
            "lexical_declaration" | "variable_declaration" => self.declare(node, within),
            "return_statement" => {
                return Flow::Returns(
                    children(node).first().map_or(Value::Undefined, |value| self.evaluate(*value, within)),
                );
            }
            "throw_statement" => {
                self.doubt("it throws an error".into(), &within.place(node));
                return Flow::Returns(Value::unknown("an error"));
            }
            "break_statement" => return Flow::Breaks,
            "continue_statement" => return Flow::Continues,
            "if_statement" => {
                let condition = self.evaluate_field(node, "condition", within);
                let holds = self.holds(&condition, &within.place(node));
                return self.run_field(node, if holds { "consequence" } else { "alternative" }, within);
            }
            "for_in_statement" => return self.run_for_each(node, within),
            "for_statement" | "while_statement" => return self.run_loop(node, within),
            "switch_statement" => return self.run_switch(node, within),
            "try_statement" => return self.run_field(node, "body", within),
            // The parts of a `for` can be bare expressions.
            kind if kind.ends_with("expression") => _ = self.evaluate(node, within),
            kind => self.doubt(format!("a {} is not followed", kind.replace('_', " ")), &within.place(node)),
        }
        Flow::GoesOn
    }

    fn block_scope(&mut self, within: Within) -> usize {
        let scope = self.new_scope(Some(within.scope));
        self.scopes[scope].is_block = true;
        scope
    }

    fn declare(&mut self, node: Node, within: Within) {
        let mut scope = within.scope;
        // A `var` belongs to its function, whatever block it is in.
        while node.kind() == "variable_declaration"
            && self.scopes[scope].is_block
            && let Some(parent) = self.scopes[scope].parent
        {
            scope = parent;
        }
        for declarator in children(node) {
            if let Some(name) = declarator.child_by_field_name("name") {
                let value = self.evaluate_field(declarator, "value", within);
                self.bind(name, value, Binding::Declares, Within { scope, ..within });
            }
        }
    }

    fn run_for_each(&mut self, node: Node, within: Within) -> Flow {
        let place = within.place(node);
        let takes_keys = node.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "in");
        let items = match self.evaluate_field(node, "right", within) {
            Value::List(list) if takes_keys => {
                (0..self.lists[list].len()).map(|index| Value::Number(index as f64)).collect()
            }
            Value::List(list) => self.lists[list].clone(),
            Value::Object(object) => {
                self.objects[object].keys().map(|key| Traced::made(key.as_str(), &place).into()).collect()
            }
            other => self.items_of_unknown(&other, &place),
        };
        for item in items {
            let within = Within { scope: self.block_scope(within), ..within };
            if let Some(target) = node.child_by_field_name("left") {
                self.bind(target, item, Binding::Declares, within);
            }
            match self.run_field(node, "body", within) {
                Flow::Breaks => break,
                returns @ Flow::Returns(_) => return returns,
                Flow::GoesOn | Flow::Continues => {}
            }
        }
        Flow::GoesOn
    }

    /// A loop over what is not known is followed once.
    pub(super) fn items_of_unknown(&mut self, value: &Value, place: &crate::traced::Place) -> Vec<Value> {
        let name = if let Value::Unknown(name) = value { &**name } else { "a value" };
        self.doubt(format!("a loop over {name} could not be worked out, and is read once"), place);
        vec![Value::unknown(name)]
    }

    fn run_loop(&mut self, node: Node, within: Within) -> Flow {
        let mut within = Within { scope: self.block_scope(within), ..within };
        self.run_field(node, "initializer", within);
        loop {
            let test = node.child_by_field_name("condition").filter(|test| test.kind() != "empty_statement");
            let condition = test.map_or(Value::Bool(true), |test| self.evaluate(test, within));
            if !self.holds(&condition, &within.place(node)) {
                return Flow::GoesOn;
            }
            match self.run_field(node, "body", within) {
                returns @ Flow::Returns(_) => return returns,
                Flow::GoesOn | Flow::Continues if condition.is_true().is_some() => {}
                _ => return Flow::GoesOn,
            }
            // Each round has its own copy of the counter, which the functions that it makes keep.
            let next = self.block_scope(within);
            self.scopes[next].variables = self.scopes[within.scope].variables.clone();
            self.scopes[next].parent = self.scopes[within.scope].parent;
            within.scope = next;
            self.evaluate_field(node, "increment", within);
        }
    }

    fn run_switch(&mut self, node: Node, within: Within) -> Flow {
        let value = self.evaluate_field(node, "value", within);
        let cases = node.child_by_field_name("body").map(children).unwrap_or_default();
        let matched = cases.iter().position(|case| {
            case.kind() == "switch_case" && {
                let is_equal = self.evaluate_field(*case, "value", within).equals(&value, true);
                self.holds(&is_equal.map_or(Value::unknown("a switch"), Value::Bool), &within.place(node))
            }
        });
        let first = matched.or_else(|| cases.iter().position(|case| case.kind() == "switch_default"));
        for case in &cases[first.unwrap_or(cases.len())..] {
            for statement in case.children_by_field_name("body", &mut case.walk()).collect::<Vec<_>>() {
                match self.run(statement, within) {
                    Flow::GoesOn => {}
                    Flow::Breaks => return Flow::GoesOn,
                    other => return other,
                }
            }
        }
        Flow::GoesOn
    }

    pub(super) fn bind(&mut self, target: Node, value: Value, binding: Binding, within: Within) {
        self.step(|| within.place(target), |this| this.bind_here(target, value, binding, within));
    }

    fn bind_here(&mut self, target: Node, value: Value, binding: Binding, within: Within) {
        let place = within.place(target);
        match target.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                let name = within.text(target);
                let holder = if binding == Binding::Assigns { self.holder_of(name, within.scope) } else { None };
                self.scopes[holder.unwrap_or(within.scope)].variables.insert(name.into(), value);
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                let value = if matches!(value, Value::Undefined) {
                    self.evaluate_field(target, "right", within)
                } else {
                    value
                };
                target
                    .child_by_field_name("left")
                    .into_iter()
                    .for_each(|left| self.bind(left, value.clone(), binding, within));
            }
            "array_pattern" | "formal_parameters" => {
                let items = if let Value::List(list) = value { Some(self.lists[list].clone()) } else { None };
                for (position, part) in children(target).into_iter().enumerate() {
                    let item = match &items {
                        Some(items) if part.kind() == "rest_pattern" => {
                            self.list(items.get(position..).unwrap_or_default().to_vec())
                        }
                        Some(items) => items.get(position).cloned().unwrap_or(Value::Undefined),
                        None => value.clone(),
                    };
                    self.bind(part, item, binding, within);
                }
            }
            "object_pattern" => {
                for part in children(target) {
                    let key = part.child_by_field_name("key").or(part.child_by_field_name("left")).unwrap_or(part);
                    let member = self.member(&value, within.text(key).trim_matches(['"', '\'']), &place);
                    let inner = if part.kind() == "pair_pattern" { part.child_by_field_name("value") } else { None };
                    self.bind(inner.unwrap_or(part), member, binding, within);
                }
            }
            "rest_pattern" | "parenthesized_expression" => {
                children(target).into_iter().for_each(|inner| self.bind(inner, value.clone(), binding, within));
            }
            "member_expression" | "subscript_expression" => {
                match (self.evaluate_field(target, "object", within), self.key(target, within)) {
                    (Value::Object(object), Some(key)) => _ = self.objects[object].insert(key, value),
                    (Value::List(list), Some(key)) if let Ok(index) = key.parse::<usize>() => {
                        match self.lists[list].get_mut(index) {
                            Some(item) => *item = value,
                            None => self.lists[list].push(value),
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub(super) fn call_function(&mut self, function: &Function, arguments: Vec<Value>) -> Value {
        let root = function.code.tree.root_node();
        let Some(node) = root.descendant_for_byte_range(function.range.start, function.range.end) else {
            return Value::Undefined;
        };
        let within = Within { code: &function.code, scope: self.new_scope(Some(function.scope)) };
        if let Some(only) = node.child_by_field_name("parameter") {
            self.bind(only, arguments.first().cloned().unwrap_or(Value::Undefined), Binding::Declares, within);
        } else if let Some(parameters) = node.child_by_field_name("parameters") {
            let arguments = self.list(arguments);
            self.bind(parameters, arguments, Binding::Declares, within);
        }
        match node.child_by_field_name("body") {
            Some(body) if body.kind() != "statement_block" => self.evaluate(body, within),
            Some(body) if let Flow::Returns(value) = self.run_all(body, within) => value,
            _ => Value::Undefined,
        }
    }
}
