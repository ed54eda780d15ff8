//! When a project is read again, keeps the SQL of the models that nothing in the edit can have changed.

use rustc_hash::FxHashSet;

use super::{Registry, Rendered};
use crate::context::Use;
use crate::resource::{Code, Reference, Resource};

pub(super) fn carry_over(old: &Registry, new: &Registry) {
    if !old.setting.has_same_values(&new.setting) || old.others != new.others {
        return;
    }
    let Some(changed_macros) = new.setting.macros.changed_since(&old.setting.macros) else { return };
    for (index, resource) in new.resources.iter().enumerate().filter(|(_, resource)| resource.is_query()) {
        if let Some(rendered) = unaffected(resource, old, new, &changed_macros) {
            let reads = new.resolve_all(&resource.package, &rendered.references);
            new.set_rendered(index, Rendered { reads, ..rendered.clone() });
        }
    }
}

/// A model's earlier rendering, if another would give the same.
fn unaffected<'r>(
    resource: &Resource,
    old: &'r Registry,
    new: &Registry,
    changed_macros: &FxHashSet<usize>,
) -> Option<&'r Rendered> {
    let old_index = old.resolve(&resource.package, &Reference::Id(resource.id())).ok()?;
    let rendered = old.rendered(old_index)?;
    let may_differ = |used: &Use| match used {
        Use::Macro(index) => changed_macros.contains(index),
        Use::WholeProject => true,
    };
    // A doubt can give a macro's line, or say what the project lacks.
    if rendered.asks_about_tables || !rendered.doubts.is_empty() || rendered.uses.iter().any(may_differ) {
        return None;
    }
    let means_the_same = |reference: &Reference| {
        let meaning = |registry: &Registry| {
            let found = &registry.resources[registry.resolve(&resource.package, reference).ok()?];
            Some((found.id(), found.relation.clone()))
        };
        meaning(old) == meaning(new)
    };
    let is_same = is_declared_alike(&old.resources[old_index], resource);
    (is_same && rendered.references.iter().all(means_the_same)).then_some(rendered)
}

/// Whether a template sees no difference between the two.
fn is_declared_alike(old: &Resource, new: &Resource) -> bool {
    matches!((&old.code, &new.code), (Code::Template(old), Code::Template(new)) if old.text() == new.text())
        && old.config == new.config
        && old.properties == new.properties
        && old.relation == new.relation
        && old.depends_on == new.depends_on
        && old.fqn == new.fqn
        && old.original_path == new.original_path
}
