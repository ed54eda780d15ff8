//! Each kind of input has a reader, which yields units for the one linker and knows no other reader.

mod database;
mod dbt;
mod estate;
mod history;
mod questions;
mod sql_files;
mod tools;

use std::path::Path;
use std::sync::Arc;

use colline_graph::Draft;
use colline_sql::Unit;
pub(crate) use database::{DatabaseReader, Definition};
pub(crate) use dbt::{DbtReader, add_tables};
pub(crate) use estate::{EstateReader, FoundEstate, PlacedRules};
pub(crate) use history::{HistoryReader, Log};
pub(crate) use questions::Surroundings;
pub(crate) use sql_files::{Script, SqlFiles};
pub(crate) use tools::{ToolFiles, is_of_tool};

use crate::catalogs::Catalogs;

/// Only `units` and `edit` are needed for an input that is nothing but SQL.
pub(crate) trait Reader: Send + Sync {
    /// A unit that has not changed should stay at its address, which tells the linker so at no cost.
    fn units(&self) -> Vec<Arc<Unit>>;

    /// Reads a file again, if it is one of its own. `name` is the file's name in the graph.
    fn edit(&mut self, name: &str, path: &Path) -> Edited;

    /// Lists the tables whose columns it knows though no SQL defines them.
    fn list_tables(&self, _catalogs: &mut Catalogs) {}

    /// Whether its SQL depends on the columns of some table that is not its own.
    fn has_questions(&self) -> bool {
        false
    }

    /// Takes in what the other inputs have turned out to build. Gives `true` if that has changed its units.
    fn learn(&mut self, _surroundings: &Surroundings) -> bool {
        false
    }

    /// Adds what it knows of the tables that it builds.
    fn describe_own_tables(&mut self, _draft: &mut Draft) {}

    /// Adds what else it knows. This comes after every reader's own tables.
    fn describe_the_rest(&self, _draft: &mut Draft) {}

    /// Whether it can describe the draft of a patch.
    fn can_patch(&self) -> bool {
        true
    }
}

/// What a reader has made of a changed file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edited {
    /// Its units are up to date.
    Done,
    /// The change may reach further than its units, so the inputs must be read again.
    NeedsReading,
}
