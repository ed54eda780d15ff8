use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

/// Far above the largest generated property files that we know. It bounds what anchors can expand to.
const MAX_NODES: usize = 5_000_000;

pub(crate) struct YamlError {
    /// It may quote the file.
    pub cause: String,
    pub place: (u32, u32),
}

/// Reads YAML as leniently as dbt does.
pub(crate) fn parse_yaml(text: &str) -> Result<Json, YamlError> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // Otherwise a column named `y` or `on` is a boolean.
        strict_booleans: true,
        strict_indentation: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            max_aliases: MAX_NODES,
            max_merge_keys: MAX_NODES,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| YamlError {
        place: error.location().map_or((1, 1), |place| (place.line().max(1) as u32, place.column().max(1) as u32)),
        cause: error.to_string(),
    })
}
