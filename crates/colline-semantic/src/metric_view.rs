//! A Databricks metric view in a YAML file of its own. The engine reads it as the statement that would create it.

use std::sync::Arc;

use colline_sql::{Anchor, Dialect, Settings, SourceMap, Unit, quoted_in_layer};

use crate::File;

/// The view has its file's name.
pub(crate) fn unit(file: &File, shared: &Settings) -> Arc<Unit> {
    let name = quoted_in_layer(file.stem(), Dialect::Databricks);
    let head = format!("CREATE VIEW {name} WITH METRICS LANGUAGE YAML AS $metrics$");
    let anchors = vec![Anchor { in_unit: head.len(), in_file: 0, is_verbatim: true }];
    Arc::new(Unit {
        path: Some(file.name.clone()),
        text: format!("{head}{}\n$metrics$", file.text),
        source_map: Some(SourceMap { file_text: file.text.clone(), start: 0, anchors }),
        defaults: Some(Arc::new(Settings { dialect: Dialect::Databricks, ..shared.clone() })),
        ..Unit::default()
    })
}
