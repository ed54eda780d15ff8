//! YAML, read as leniently as PyYAML reads it.

use colline_graph::Notation;
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

/// Far above the largest generated property files that we know. It bounds what anchors can expand to.
const MAX_NODES: usize = 5_000_000;

pub struct YamlError {
    /// It may quote the file.
    pub cause: String,
    pub place: (u32, u32),
}

/// The words that YAML 1.1, which dbt reads, takes for booleans beside `true` and `false`. Its reader leaves `y` and `n` alone.
const OLDER_BOOLEANS: [&str; 12] = ["yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF"];

/// Reads YAML as leniently as dbt does.
pub fn parse_yaml(text: &str) -> Result<Json, YamlError> {
    let mut json = parse(text, true)?;
    // Only a second reading can tell which of those words stand without quotes.
    if has_older_boolean(&json) {
        take_older_booleans(&mut json, &parse(text, false)?);
    }
    Ok(json)
}

fn has_older_boolean(json: &Json) -> bool {
    match json {
        Json::String(word) => OLDER_BOOLEANS.contains(&word.as_str()),
        Json::Array(items) => items.iter().any(has_older_boolean),
        Json::Object(entries) => entries.values().any(has_older_boolean),
        _ => false,
    }
}

fn take_older_booleans(json: &mut Json, lenient: &Json) {
    match json {
        Json::String(word) if OLDER_BOOLEANS.contains(&word.as_str()) && lenient.is_boolean() => {
            *json = lenient.clone()
        }
        Json::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| take_older_booleans(item, &lenient[at]))
        }
        Json::Object(entries) => {
            // A name can only be text, so a column called `no` keeps its name.
            for (key, value) in entries.iter_mut().filter(|(key, _)| *key != "name") {
                take_older_booleans(value, &lenient[key]);
            }
        }
        _ => {}
    }
}

fn parse(text: &str, has_strict_booleans: bool) -> Result<Json, YamlError> {
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: has_strict_booleans,
        legacy_octal_numbers: true,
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
        cause: Notation::Yaml.describe(&error),
    })
}
