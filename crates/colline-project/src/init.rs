//! Proposes a `colline.toml` for a folder.

use std::path::Path;
use std::sync::Arc;

use colline_sql::Depth;

use crate::inputs::Inputs;
use crate::{Analyzer, Config, Error};

/// The text of a `colline.toml` for this folder, from its files alone. One that it already has is not read.
pub fn propose_config(folder: impl AsRef<Path>) -> Result<String, Error> {
    let folder = folder.as_ref();
    if !folder.metadata().map_err(Error::reading(folder))?.is_dir() {
        return Err(Error::invalid(folder, "it is not a folder"));
    }
    let analyzer = Analyzer::new();
    let (workers, files) = (analyzer.workers()?, Arc::default());
    let mut inputs = Inputs::read(&[folder.into()], &mut std::io::empty(), &analyzer, &files, Depth::Graph, &workers)?;
    let root = &inputs.sources.root;
    let estate = inputs.estate.estate(&files, root, &Default::default());
    let analyse =
        |text: &str| Config::parse(text, &root.join(crate::config::FILE_NAME))?.analyzer().analyze_paths([folder]);
    colline_estate::propose(&estate, analyse)
}
