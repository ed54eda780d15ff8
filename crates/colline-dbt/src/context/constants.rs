//! Remembers the results of calls that use nothing of their model's.
//!
//! Projects keep tables of data in macros and search `graph` by name, again for each row that they look up.

use std::sync::{Arc, PoisonError, RwLock};

use minijinja::Value;
use rustc_hash::FxHashMap;

use super::{MAX_CALL_DEPTH, Session, Use};
use colline_jinja::{Outcome, data_copy};

/// A cheaper call with arguments is not worth its memory.
const LEAST_STEPS: u64 = 500;
const MAX_CONSTANTS: usize = 10_000;

/// The macro, its arguments, the model's package, and the value of `execute`.
type Call = (usize, Vec<Value>, String, bool);

#[derive(Default)]
pub(super) struct Constants(RwLock<FxHashMap<Call, Constant>>);

/// Each use is charged the steps and the depth of the first, so that no limit depends on which model came first.
#[derive(Clone)]
struct Constant {
    value: Value,
    steps: u64,
    depth: usize,
    uses: Arc<[Use]>,
}

impl Constants {
    pub(super) fn get_or_run(
        &self,
        session: &Session,
        index: usize,
        arguments: &[Value],
        run: impl FnOnce() -> Outcome,
    ) -> Outcome {
        if !arguments
            .iter()
            .all(|argument| argument.is_none() || argument.as_str().is_some_and(|text| text.len() < 256))
        {
            return run();
        }
        let call = (index, arguments.to_vec(), session.package.clone(), session.execution().is_some());
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&call).cloned();
        let mut progress = session.progress();
        let (own_uses, steps, deepest, depth) =
            (progress.own_uses, progress.steps, progress.deepest, progress.calls.len());
        if let Some(known) = known.filter(|known| depth + known.depth <= MAX_CALL_DEPTH) {
            progress.deepest = deepest.max(depth + known.depth);
            progress.uses.extend_from_slice(&known.uses);
            drop(progress);
            session.charge(known.steps)?;
            return Ok(data_copy(&known.value).unwrap_or_default());
        }
        progress.deepest = depth;
        let earlier_uses = progress.uses.len();
        drop(progress);

        let value = run()?;
        let mut progress = session.progress();
        let (steps, depth, is_constant) =
            (progress.steps - steps, progress.deepest - depth, progress.own_uses == own_uses);
        progress.deepest = progress.deepest.max(deepest);
        drop(progress);
        if let Some(value) =
            (is_constant && (arguments.is_empty() || steps >= LEAST_STEPS)).then(|| data_copy(&value)).flatten()
        {
            let mut uses = session.progress().uses[earlier_uses..].to_vec();
            uses.sort_unstable();
            uses.dedup();
            let mut constants = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if constants.len() < MAX_CONSTANTS {
                constants.insert(call, Constant { value, steps, depth, uses: uses.into() });
            }
        }
        session.charge(0).map(|()| value)
    }
}
