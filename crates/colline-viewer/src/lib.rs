//! The viewer's page, and the data that it draws. `bundle/` is built from `viewer/`, whose `src/data/types.ts` is generated
//! from `model/`. The data's form is private to the two, and no release promises to keep it.

mod changes;
mod columns;
mod data;
mod fields;
mod looks;
mod model;
mod names;
mod page;
mod stops;
mod table;
mod usage;

pub use data::Content;
pub use page::{Page, page};
