//! What a run, or an event of no run, says is read and written.

use std::collections::{BTreeMap, BTreeSet};

use colline_graph::{Identity, Text};
use serde::{Deserialize, Serialize};

use crate::facets::Stamp;
use crate::{Facets, Time};

/// A file and a line.
pub(crate) type Place = (Text, u32);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(with = "pairs")]
    pub inputs: BTreeMap<Identity, Use>,
    #[serde(with = "pairs")]
    pub outputs: BTreeMap<Identity, Use>,
    /// What the SQL of a last event with no outputs writes. They count only if no event has any.
    pub implied_outputs: BTreeSet<Identity>,
    /// The last event that said it was whole. What only earlier ones named is gone.
    pub snapshot: Option<Stamp>,
    /// That of its last event, but for one that only adds a remark to a run.
    pub time: Option<Time>,
    pub has_completed: bool,
    #[serde(skip)]
    pub place: Option<(Stamp, Place)>,
}

/// One dataset, as an input or an output.
#[derive(Clone, Serialize, Deserialize)]
pub struct Use {
    pub(crate) named: Stamp,
    /// The dataset's own, as this run gave them.
    pub facets: Facets,
    /// Its `inputFacets` or `outputFacets`.
    pub facets_of_use: Facets,
}

impl Use {
    pub(crate) fn add_to(self, uses: &mut BTreeMap<Identity, Self>, dataset: Identity) {
        let Some(own) = uses.get_mut(&dataset) else { return drop(uses.insert(dataset, self)) };
        own.named = own.named.max(self.named);
        own.facets.merge(self.facets);
        own.facets_of_use.merge(self.facets_of_use);
    }
}

impl Report {
    pub(crate) fn merge(&mut self, mut other: Self) {
        other.inputs.into_iter().for_each(|(dataset, own)| own.add_to(&mut self.inputs, dataset));
        other.outputs.into_iter().for_each(|(dataset, own)| own.add_to(&mut self.outputs, dataset));
        self.implied_outputs.append(&mut other.implied_outputs);
        self.snapshot = self.snapshot.max(other.snapshot);
        self.time = self.time.max(other.time);
        self.has_completed |= other.has_completed;
        self.place = self.place.take().max(other.place);
    }

    pub(crate) fn current<'u>(
        &self,
        uses: &'u BTreeMap<Identity, Use>,
    ) -> impl Iterator<Item = (&'u Identity, &'u Use)> + use<'u> {
        let snapshot = self.snapshot;
        uses.iter().filter(move |(_, own)| Some(own.named) >= snapshot)
    }
}

/// A key in JSON can only be a string.
mod pairs {
    use serde::{Deserializer, Serializer};

    use super::{BTreeMap, Deserialize, Identity, Use};

    pub(super) fn serialize<S: Serializer>(map: &BTreeMap<Identity, Use>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Identity, Use>, D::Error> {
        Vec::<(Identity, Use)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
