//! What feeds one output of one job today.

use std::collections::BTreeSet;
use std::sync::Arc;

use colline_graph::openlineage::model::Computation;
use colline_graph::resolve::Direction;
use colline_graph::{Certainty, Diagnostic, Identity, Text, marker};
use serde_json::value::RawValue;

use crate::report::Place;
use crate::{Field, Key, Link, LinkEnds, Slot, StarGraphBuilder, Time};

pub struct Flow {
    pub job: Option<Identity>,
    pub output: Option<Identity>,
    /// The sources of its links among them.
    pub inputs: BTreeSet<Identity>,
    /// It is fed by all that its job reads, too.
    pub reads_all: bool,
    pub links: Vec<Link>,
    pub(crate) problems: Vec<Diagnostic>,
    pub(crate) place: Option<Place>,
    /// The job's name in its events, if its parent's name was put in front of that.
    pub(crate) own_name: Option<Text>,
    /// The time of the last event that it stands on.
    pub updated: Time,
    /// Whether any run that really ran has reported it.
    pub(crate) is_observed: bool,
    /// colline's own facet, which says more than the declared links do.
    pub(crate) published: Option<Arc<RawValue>>,
    /// How a tracked run computed the output.
    pub(crate) computation: Option<Computation>,
}

impl Flow {
    pub(crate) fn new(job: Option<Identity>, output: Option<Identity>) -> Self {
        Self {
            job,
            output,
            inputs: BTreeSet::new(),
            reads_all: false,
            links: Vec::new(),
            problems: Vec::new(),
            place: None,
            own_name: None,
            updated: Time::MIN,
            is_observed: false,
            published: None,
            computation: None,
        }
    }

    /// The key of its job or, if it has none, of its slot.
    pub fn owner(&self) -> Key {
        Slot::owner_of(self.job.as_ref(), self.output.as_ref())
    }

    #[must_use]
    pub fn without_columns(self) -> Self {
        Self { links: Vec::new(), problems: Vec::new(), published: None, computation: None, ..self }
    }

    /// Its SQL was read with its own run's schemas alone. Those that other events gave can expand a star, or settle a guess.
    pub fn settle<'f>(&mut self, fields_of: impl Fn(&Identity) -> &'f [Field]) {
        let is_expandable = |link: &Link| link.field == marker::STAR && !fields_of(&link.source).is_empty();
        let is_refuted = |link: &Link| {
            let fields = fields_of(&link.source);
            !fields.is_empty() && !fields.iter().any(|field| field.name.eq_ignore_ascii_case(&link.field))
        };
        let expanded = self.links.iter().filter(|link| is_expandable(link));
        let sources: BTreeSet<&Identity> = expanded.map(|link| &link.source).collect();
        let columns =
            sources.into_iter().flat_map(|source| fields_of(source).iter().map(move |field| (source, &field.name)));
        let named = self.through_stars(&columns.collect::<Vec<_>>());
        self.links
            .retain(|link| !(is_expandable(link) || (link.certainty == Certainty::Ambiguous && is_refuted(link))));
        self.links.extend(named);
        Link::merge_repeats(&mut self.links);
    }

    /// The links that its stars make of these columns of its sources.
    fn through_stars(&self, columns: &[(&Identity, &Text)]) -> Vec<Link> {
        if columns.is_empty() {
            return Vec::new();
        }
        let mut builder = StarGraphBuilder::default();
        for (number, link) in self.links.iter().enumerate() {
            let ends = LinkEnds { job: Key::default(), source: Key::of_name(&link.source), target: Key::default() };
            builder.add_link(number, ends, link);
        }
        let graph = builder.build();
        let passages_of = graph.passages(Direction::Downstream);
        let mut links = Vec::new();
        for (source, field) in columns {
            let stars = passages_of(Key::of_name(source), field).into_iter().map(|passage| &self.links[passage.link]);
            for star in stars.filter(|link| link.field == marker::STAR) {
                let column =
                    if star.column.as_deref() == Some(marker::STAR) { Some(*field) } else { star.column.as_ref() };
                links.push(Link {
                    column: column.cloned(),
                    field: (*field).clone(),
                    except: Vec::new(),
                    ..star.clone()
                });
            }
        }
        links
    }
}
