//! Follows calls between jobs. A routine that fails takes its callers with it, and one that has a gap gives it to them.

use rustc_hash::FxHashSet;

use crate::{Job, Resolver, RoutineCall, Text};

impl<'g> Resolver<'g> {
    /// Each job that calls one of these routines, or a routine that does, with its call. `seen` has those that are done.
    pub(super) fn callers_of(
        &self,
        mut routines: Vec<&'g Text>,
        seen: &mut FxHashSet<&'g Text>,
    ) -> Vec<(&'g Job, &'g RoutineCall)> {
        let mut callers = Vec::new();
        while let Some(routine) = routines.pop() {
            if !seen.insert(routine) {
                continue;
            }
            for &job in self.index.callers(routine) {
                let position = job.calls.partition_point(|call| call.routine < *routine);
                callers.extend(job.calls.get(position).map(|call| (job, call)));
                routines.extend(&job.routine);
            }
        }
        callers
    }

    /// The jobs of the routines that these jobs call, and of those that they call in turn.
    pub(crate) fn called_by(&self, jobs: &[&'g Job]) -> Vec<&'g Job> {
        let mut routines: Vec<&Text> = jobs.iter().flat_map(|job| &job.calls).map(|call| &call.routine).collect();
        let mut seen = FxHashSet::default();
        let mut called = Vec::new();
        while let Some(routine) = routines.pop() {
            if seen.insert(routine) {
                for &job in self.index.statements_of(routine) {
                    called.push(job);
                    routines.extend(job.calls.iter().map(|call| &call.routine));
                }
            }
        }
        called
    }
}
