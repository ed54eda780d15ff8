//! Every step that a walk can take, listed for a program that knows nothing of versions, stars or files.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::walk::{By, Spot};
use super::{Direction, Index, Via};
use crate::{Certainty, Edge, RowEdge, Subject, marker};

/// Stars can carry every name to every table, so the list ends here.
const MAX_STOPS: usize = 4_000_000;

/// The stops of each direction. A walk from a subject starts at its stop that `is_start`.
pub struct Hops<'g> {
    pub upstream: Vec<Stop<'g>>,
    pub downstream: Vec<Stop<'g>>,
    /// Some stops lack their hops.
    pub is_cut: bool,
}

/// A column or a table's rows, in one version or in all.
pub struct Stop<'g> {
    pub subject: Subject,
    pub is_start: bool,
    pub hops: Vec<Hop<'g>>,
}

pub struct Hop<'g> {
    /// A position among the stops of the same direction.
    pub to: usize,
    pub edge: Option<&'g Edge>,
    pub row_edge: Option<&'g RowEdge>,
    pub certainty: Certainty,
}

#[derive(Default)]
struct Side<'g> {
    spots: IndexSet<Spot, FxBuildHasher>,
    stops: Vec<Stop<'g>>,
}

impl<'g> Index<'g> {
    /// `assumed` are further subjects, which may be columns behind a star.
    pub fn hops(&self, assumed: &[Subject]) -> Hops<'g> {
        let (mut up, mut down) = (Side::default(), Side::default());
        let of_files = self
            .lineage
            .edges
            .iter()
            .filter(|edge| edge.source == marker::FILE)
            .flat_map(|edge| edge.source_ids().into_iter().map(|file| Subject::column(file, &edge.source_column)));
        let of_nodes = self.lineage.nodes.iter().map(|node| Subject::table(&node.id));
        up.spots
            .extend(of_nodes.chain(of_files).chain(assumed.iter().cloned()).flat_map(|subject| self.starts(&subject)));
        // What one direction comes upon can be chosen, and so needs a start in both.
        while up.is_unfinished() || down.is_unfinished() {
            if up.spots.len() + down.spots.len() > MAX_STOPS {
                return Hops { upstream: up.cut(), downstream: down.cut(), is_cut: true };
            }
            up.go_on(self, Direction::Upstream, &mut down);
            down.go_on(self, Direction::Downstream, &mut up);
        }
        Hops { upstream: up.stops, downstream: down.stops, is_cut: false }
    }
}

impl<'g> Side<'g> {
    fn is_unfinished(&self) -> bool {
        self.stops.len() < self.spots.len()
    }

    /// Lists the hops of the next spot that has none yet.
    fn go_on(&mut self, index: &Index<'g>, direction: Direction, other: &mut Self) {
        let Some(spot) = self.spots.get_index(self.stops.len()).cloned() else { return };
        let start = Spot { version: None, ..spot.clone() };
        other.spots.insert(start.clone());
        self.spots.extend([Spot { column: None, ..start.clone() }, start]);
        let hops = index.links(&spot, direction, Via::Rows).into_iter().filter_map(|link| {
            let (edge, row_edge) = match link.by {
                By::Edge(edge) => (Some(edge), None),
                By::RowEdge(edge) => (None, Some(edge)),
                By::Job => (None, None),
                By::Table => return None,
            };
            Some(Hop { to: self.spots.insert_full(link.to).0, edge, row_edge, certainty: link.certainty })
        });
        let stop = Stop { subject: spot.subject(), is_start: spot.version.is_none(), hops: hops.collect() };
        self.stops.push(stop);
    }

    fn cut(mut self) -> Vec<Stop<'g>> {
        let rest = self.spots.iter().skip(self.stops.len());
        let bare = |spot: &Spot| Stop { subject: spot.subject(), is_start: spot.version.is_none(), hops: Vec::new() };
        self.stops.extend(rest.map(bare).collect::<Vec<_>>());
        self.stops
    }
}
