//! The SQL inside Python files and notebooks.
//!
//! A file is followed from top to bottom, with each value either a constant or unknown. Both arms of a condition that is
//! not known are taken, a function is followed at each call, and one that nothing calls is followed with unknown arguments.
//! Whatever then reaches a call that runs SQL is a statement of the file.

mod airflow;
mod calls;
mod cells;
mod expressions;
mod findings;
mod frames;
mod interpreter;
mod library;
mod modules;
mod sinks;
mod statements;
mod strings;
mod texts;
mod transfers;
mod value;

use std::sync::Arc;

use colline_sql::Settings;
pub(crate) use findings::PythonModel;
use rayon::prelude::*;
use serde_json::Value as Json;

use self::interpreter::Interpreter;
use self::modules::Modules;
use crate::{Estate, Reading};

pub(crate) struct Programs {
    pub reading: Reading,
    /// The functions that SQLMesh's `@model` decorates.
    pub models: Vec<PythonModel>,
}

/// Reads these files, whose SQL has the settings `usual` unless a rule or their code says otherwise.
pub(crate) fn read(estate: &Estate, names: &[&str], usual: &Arc<Settings>) -> Programs {
    if names.is_empty() {
        return Programs { reading: Reading::default(), models: Vec::new() };
    }
    let modules = Modules::new(estate, names);
    let follow = |name: &&str| {
        let entry = modules.entry(name)?;
        Some(Interpreter::new(estate, &modules, entry, estate.rules.apply(name, usual)).follow_file())
    };
    findings::gather(estate, usual, names.par_iter().filter_map(follow).collect())
}

/// The value that a file gives one of its names. The result of a call is an object of its named arguments.
pub(crate) fn constant(estate: &Estate, file: &str, name: &str) -> Json {
    let modules = Modules::new(estate, &[file]);
    let Some(entry) = modules.position(file) else { return Json::Null };
    Interpreter::new(estate, &modules, entry, estate.settings_of(file)).constant(name)
}
