//! Projects that refer to one another's models, as in `ref('finance', 'revenue')`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Project;
use crate::context::Relation;
use crate::resource::{Code, Kind, Reference, Resource};

/// The models of the other projects that were given, by project and then by name.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct OtherProjects(BTreeMap<String, Arc<BTreeMap<String, Vec<OfferedModel>>>>);

#[derive(PartialEq)]
struct OfferedModel {
    version: Option<String>,
    is_latest: bool,
    relation: Relation,
    /// Its `access`, if it declares one that keeps other projects out.
    restriction: Option<String>,
}

/// What a reference to another project means.
pub(crate) struct Crossing {
    /// There is none if that project has no such model.
    pub relation: Option<Relation>,
    /// Why dbt would refuse the reference.
    pub fault: Option<String>,
}

/// Tells each project of the others' models. Projects that refer to one another share a warehouse, and so a namespace.
pub fn introduce(projects: &mut [&mut Project]) {
    if projects.len() < 2 {
        return;
    }
    let offers: BTreeMap<String, _> =
        projects.iter().map(|project| (project.name().to_owned(), Arc::new(offered_models(project)))).collect();
    for project in projects.iter_mut() {
        let mut others = offers.clone();
        // An installed package is the project's own copy.
        others.retain(|name, _| name != project.name() && !has_code_of(project, name));
        project.resources.retain(|resource| !others.contains_key(&resource.package));
        project.others = OtherProjects(others);
    }
    share_namespaces(projects);
}

/// A manifest lists the models that it takes from other projects too, with no code.
fn has_code_of(project: &Project, package: &str) -> bool {
    let has_code = |resource: &Resource| match &resource.code {
        Code::None => resource.kind != Kind::Model,
        Code::Template(template) => !template.text().is_empty(),
        Code::Compiled { sql, .. } => !sql.is_empty(),
        Code::Python(_) | Code::Csv(..) => true,
    };
    project.resources.iter().any(|resource| resource.package == package && has_code(resource))
}

fn offered_models(project: &Project) -> BTreeMap<String, Vec<OfferedModel>> {
    let mut models: BTreeMap<String, Vec<OfferedModel>> = BTreeMap::new();
    for resource in &project.resources {
        if resource.package != project.name() || !resource.kind.is_table() || resource.kind == Kind::Source {
            continue;
        }
        let access = resource.properties["access"].as_str().or(resource.setting("access").as_str());
        models.entry(resource.name.clone()).or_default().push(OfferedModel {
            version: resource.version.clone(),
            is_latest: resource.is_latest,
            relation: resource.relation.clone(),
            restriction: access.filter(|access| *access != "public").map(Into::into),
        });
    }
    models
}

fn share_namespaces(projects: &mut [&mut Project]) {
    // Each project's group is the least position among those that it is tied to.
    let mut groups: Vec<usize> = (0..projects.len()).collect();
    for (position, project) in projects.iter().enumerate() {
        for (other_position, other) in projects.iter().enumerate() {
            if project.others.0.contains_key(other.name()) && refers_to(project, other.name()) {
                let kept = groups[position].min(groups[other_position]);
                let merged = groups[position].max(groups[other_position]);
                groups.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
            }
        }
    }
    let declared: Vec<Option<String>> = projects.iter().map(|project| project.platform().namespace.clone()).collect();
    for (project, group) in projects.iter_mut().zip(&groups) {
        let mut members = declared.iter().zip(&groups).filter(|(_, other)| *other == group);
        project.shared_namespace = members.find_map(|(namespace, _)| namespace.clone());
    }
}

fn refers_to(project: &Project, other: &str) -> bool {
    let mut references = project.resources.iter().flat_map(|resource| &resource.depends_on);
    references.any(|reference| parts(reference).is_some_and(|(project, ..)| project == other))
}

/// The project, the model and the version that a reference names.
fn parts(reference: &Reference) -> Option<(&str, &str, Option<&str>)> {
    match reference {
        Reference::Model { package, name, version } => Some((package.as_ref()?, name, version.as_deref())),
        Reference::Id(id) => {
            let (project, name) = id.strip_prefix("model.")?.split_once('.')?;
            let (name, version) = name.split_once(".v").map_or((name, None), |(name, version)| (name, Some(version)));
            Some((project, name, version))
        }
        Reference::Source { .. } => None,
    }
}

impl OtherProjects {
    /// There is nothing unless the reference names one of these projects.
    pub(crate) fn cross(&self, reference: &Reference) -> Option<Crossing> {
        let (project, name, version) = parts(reference)?;
        let is_meant = |model: &&OfferedModel| {
            if version.is_some() { model.version.as_deref() == version } else { model.is_latest }
        };
        let Some(model) = self.0.get(project)?.get(name).into_iter().flatten().find(is_meant) else {
            let version = version.map(|version| format!(" of version {version}")).unwrap_or_default();
            let fault = format!("the project {project} has no model {name}{version}");
            return Some(Crossing { relation: None, fault: Some(fault) });
        };
        let fault = model.restriction.as_ref().map(|access| format!("{name} is {access} in the project {project}"));
        Some(Crossing { relation: Some(model.relation.clone()), fault })
    }

    /// The tables of the other projects that these references mean.
    pub(crate) fn relations<'r>(&'r self, references: &'r [Reference]) -> impl Iterator<Item = Relation> + 'r {
        references.iter().filter_map(|reference| self.cross(reference)?.relation)
    }
}
