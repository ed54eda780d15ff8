//! The variables, parameters and cursors that a script has declared so far.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::name::lower;
use crate::syntax::VariableId;

#[derive(Default)]
pub(super) struct Variables {
    /// The script's own scope is implied. Each open routine adds one.
    scopes: Vec<FxHashMap<Rc<str>, VariableId>>,
    count: u32,
}

impl Variables {
    pub(super) fn open_scope(&mut self) {
        self.scopes.resize_with(self.scopes.len().max(1) + 1, FxHashMap::default);
    }

    pub(super) fn close_scope(&mut self) {
        self.scopes.pop();
    }

    pub(super) fn find(&self, name: &str) -> Option<VariableId> {
        self.scopes.iter().rev().filter(|scope| !scope.is_empty()).find_map(|scope| scope.get(&*lower(name))).copied()
    }

    pub(super) fn declare(&mut self, name: &str) -> VariableId {
        self.scopes.resize_with(self.scopes.len().max(1), FxHashMap::default);
        self.count += 1;
        let innermost = self.scopes.len() - 1;
        self.scopes[innermost].insert(lower(name).into(), VariableId(self.count));
        VariableId(self.count)
    }

    /// `@x` and `:x` can only be variables, declared or not.
    pub(super) fn find_or_declare(&mut self, name: &str) -> VariableId {
        self.find(name).unwrap_or_else(|| self.declare(name))
    }
}
