//! Questions about a graph. Each follows the [`Resolver`](crate::Resolver), and says what makes its answer incomplete.

mod audit;
mod breaks;
mod calls;
mod gaps;
mod impact;
mod inherited;
mod names;
mod reach;
mod select;
mod tagged;
mod unfilled;
mod unread;
mod unused;
mod usage;

pub use audit::{Audit, Untagged, audit};
pub use gaps::Gaps;
pub use impact::{Impact, Place, impact};
pub use inherited::{Inherited, inherited};
pub use names::{ShortNames, last_part, name_parts};
pub use reach::{Reach, Reached, reach};
pub use select::select;
pub use tagged::{Exposed, TagUse, Tagged, tagged};
pub(crate) use unread::unread_jobs;
pub use unused::{Unused, UnusedColumn, unused};
pub use usage::{ObservedEdge, Usage, Used, usage};

pub use crate::resolve::{Direction, Index, Via};
