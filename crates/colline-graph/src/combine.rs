//! One graph from several.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Lineage, Metadata, Part, Text, VersionPair};

impl Lineage {
    /// Joins two graphs on their datasets' namespace and name. The result has this graph's default namespace,
    /// or the other's when this one states none. The counts of query history add up.
    #[must_use]
    pub fn combine(mut self, mut other: Self) -> Self {
        other.take_namespace_of(&self);
        self.take_namespace_of(&other);
        match (&self.namespace, &other.namespace) {
            (Some(ours), Some(theirs)) if ours != theirs => other.move_to_default_namespace(ours),
            (None, Some(_)) => self.namespace = other.namespace.take(),
            _ => {}
        }
        other.take_names_of(&self);
        self.take_names_of(&other);
        // Versions are numbered within one graph, so they say nothing of a table that both hold.
        let shared: FxHashSet<Text> =
            other.nodes.iter().filter(|node| self.node(&node.id).is_some()).map(|node| node.id.clone()).collect();
        // History has no versions of its own to be confused with the code's.
        if !self.is_only_history() && !other.is_only_history() {
            self.forget_versions(&shared);
            other.forget_versions(&shared);
        }
        other.rename_jobs_apart_from(&self);

        self.metadata = match (self.metadata, other.metadata) {
            (Some(ours), Some(theirs)) => Some(combine_metadata(ours, theirs)),
            (ours, theirs) => ours.or(theirs),
        };
        self.nodes.append(&mut other.nodes);
        // A large graph's edges are most of its memory.
        if self.edges.is_empty() {
            std::mem::swap(&mut self.edges, &mut other.edges);
        }
        self.edges.append(&mut other.edges);
        self.row_edges.append(&mut other.row_edges);
        self.jobs.append(&mut other.jobs);
        self.tests.append(&mut other.tests);
        self.key_checks.append(&mut other.key_checks);
        self.exposures.append(&mut other.exposures);
        self.diagnostics.append(&mut other.diagnostics);
        self.diagnostics_omitted = self.diagnostics_omitted.saturating_add(other.diagnostics_omitted);
        if self.has_history() { self.with_history_joined() } else { self.finished() }
    }

    /// Gives every node the id that it has in a graph whose default namespace is `default`.
    fn move_to_default_namespace(&mut self, default: &Text) {
        let own = Text::from(self.namespace());
        let mut ids = FxHashMap::default();
        for node in &mut self.nodes {
            let namespace = node.namespace.take().unwrap_or_else(|| own.clone());
            let name = node.name.take().unwrap_or_else(|| node.id.clone());
            let is_marker = name == crate::marker::FILE || name == crate::marker::RESULT;
            let id = if namespace == *default || is_marker {
                name
            } else {
                let id = format!("{namespace}/{name}").into();
                (node.namespace, node.name) = (Some(namespace), Some(name));
                id
            };
            ids.insert(node.id.clone(), id);
        }
        self.rename_nodes(&ids);
    }

    /// Leaves the graph unsorted.
    pub(crate) fn rename_nodes(&mut self, ids: &FxHashMap<Text, Text>) {
        let rename = |id: &mut Text| *id = ids.get(id).unwrap_or(id).clone();
        self.nodes.iter_mut().map(|node| &mut node.id).for_each(rename);
        self.nodes.iter_mut().flat_map(|node| &mut node.keys).flat_map(|key| &mut key.references).for_each(rename);
        self.edges.iter_mut().flat_map(|edge| [&mut edge.source, &mut edge.target]).for_each(rename);
        self.row_edges.iter_mut().flat_map(|edge| [&mut edge.source, &mut edge.target]).for_each(rename);
        self.tests.iter_mut().flat_map(|test| test.references.iter_mut().chain([&mut test.table])).for_each(rename);
        self.key_checks
            .iter_mut()
            .flat_map(|check| check.references.iter_mut().chain([&mut check.table]))
            .for_each(rename);
        for exposure in &mut self.exposures {
            exposure.tables.iter_mut().chain(exposure.columns.iter_mut().map(|used| &mut used.table)).for_each(rename);
        }
        for job in &mut self.jobs {
            job.parts_mut()
                .filter_map(|part| if let Part::Column { table, .. } = part { Some(table) } else { None })
                .for_each(rename);
            job.formulas.iter_mut().flat_map(|formula| &mut formula.table).for_each(rename);
            job.reads.iter_mut().chain(&mut job.writes).map(|used| &mut used.table).for_each(rename);
            let mentioned = job.mentions.iter_mut().map(|named| &mut named.table);
            job.inputs.iter_mut().chain(&mut job.outputs).chain(mentioned).for_each(rename);
        }
        if let Some(metadata) = &mut self.metadata {
            let models = std::mem::take(&mut metadata.models).into_iter();
            metadata.models = models.map(|(id, model)| (ids.get(&id).cloned().unwrap_or(id), model)).collect();
        }
    }

    pub(crate) fn forget_versions(&mut self, tables: &FxHashSet<Text>) {
        self.nodes.iter_mut().filter(|node| tables.contains(&node.id)).for_each(|node| node.versions.clear());
        let forget = |source: &Text, target: &Text, pairs: &mut Vec<VersionPair>| {
            if tables.contains(source) {
                pairs.iter_mut().for_each(|pair| pair.source = None);
            }
            if tables.contains(target) {
                pairs.iter_mut().for_each(|pair| pair.target = None);
            }
        };
        for edge in &mut self.edges {
            forget(&edge.source, &edge.target, &mut edge.versions);
            edge.writes.iter_mut().for_each(|write| forget(&edge.source, &edge.target, &mut write.versions));
        }
        for edge in &mut self.row_edges {
            forget(&edge.source, &edge.target, &mut edge.versions);
            edge.writes.iter_mut().for_each(|write| forget(&edge.source, &edge.target, &mut write.versions));
        }
        for used in self.jobs.iter_mut().flat_map(|job| job.reads.iter_mut().chain(&mut job.writes)) {
            if tables.contains(&used.table) {
                used.version = None;
            }
        }
    }

    /// Visits each list of the jobs that make an edge, with the edge's target.
    pub(crate) fn for_each_list_of_jobs(&mut self, mut visit: impl FnMut(&Text, &mut Vec<Text>)) {
        for edge in &mut self.edges {
            visit(&edge.target, &mut edge.jobs);
            edge.writes.iter_mut().for_each(|write| visit(&edge.target, &mut write.jobs));
        }
        for edge in &mut self.row_edges {
            visit(&edge.target, &mut edge.jobs);
            edge.writes.iter_mut().for_each(|write| visit(&edge.target, &mut write.jobs));
        }
    }

    /// Drops the jobs that `other` has too, and numbers those that only share a name with one of its.
    fn rename_jobs_apart_from(&mut self, other: &Self) {
        // Logged jobs of one name are one shape, and are merged.
        let of_code = other.jobs.iter().filter(|job| !job.is_logged());
        let theirs: FxHashMap<&Text, _> = of_code.map(|job| (&job.name, job)).collect();
        self.jobs.retain(|job| theirs.get(&job.name) != Some(&job));
        let mut taken: FxHashSet<Text> = self.jobs.iter().chain(&other.jobs).map(|job| job.name.clone()).collect();
        let mut names = FxHashMap::default();
        for job in self.jobs.iter().filter(|job| theirs.contains_key(&job.name)) {
            let mut numbered = (2..).map(|number: u32| Text::from(format!("{}#{number}", job.name)));
            names.extend(numbered.find(|name| taken.insert(name.clone())).map(|name| (job.name.clone(), name)));
        }
        let rename = |name: &mut Text| *name = names.get(name).unwrap_or(name).clone();
        self.jobs.iter_mut().map(|job| &mut job.name).for_each(rename);
        self.diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.job).for_each(rename);
        self.for_each_list_of_jobs(|_, jobs| jobs.iter_mut().for_each(rename));
    }
}

fn combine_metadata(mut ours: Metadata, mut theirs: Metadata) -> Metadata {
    let common = |a: Option<Text>, b: Option<Text>| match (a, b) {
        (Some(a), Some(b)) if a != b => Some("mixed".into()),
        (a, b) => a.or(b),
    };
    theirs.models.append(&mut ours.models);
    theirs.extra.append(&mut ours.extra);
    Metadata { dialect: common(ours.dialect, theirs.dialect), engine: common(ours.engine, theirs.engine), ..theirs }
}
