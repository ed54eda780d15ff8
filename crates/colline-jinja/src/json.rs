//! Between templates' values and the JSON that configuration is held in.

use minijinja::Value;
use minijinja::value::ValueKind;
use serde_json::Value as Json;

use super::{dict, list, pairs};

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => list(items.iter().map(from_json)),
        Json::Object(entries) => dict(entries.iter().map(|(key, value)| (key.as_str(), from_json(value)))),
    }
}

/// What JSON cannot hold, such as a relation, becomes its text.
pub fn to_json(value: &Value) -> Json {
    fn convert(value: &Value, depth_left: usize) -> Json {
        let inner = |item: &Value| convert(item, depth_left - 1);
        match value.kind() {
            _ if depth_left == 0 => Json::Null,
            ValueKind::Undefined | ValueKind::None => Json::Null,
            ValueKind::Bool => value.is_true().into(),
            ValueKind::Number if value.is_integer() => value.as_i64().into(),
            ValueKind::Number => f64::try_from(value.clone()).ok().into(),
            ValueKind::Seq | ValueKind::Iterable => {
                value.try_iter().into_iter().flatten().map(|item| inner(&item)).collect()
            }
            ValueKind::Map if value.len().is_some() => {
                pairs(value).iter().map(|(key, item)| (key.to_string(), inner(item))).collect()
            }
            _ => value.to_string().into(),
        }
    }
    convert(value, 64)
}

/// JSON text, spaced as Python spaces it.
pub fn to_json_text(value: &Value) -> String {
    fn write(json: &Json) -> String {
        match json {
            Json::Array(items) => format!("[{}]", items.iter().map(write).collect::<Vec<_>>().join(", ")),
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}: {}", Json::from(&**key), write(value)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            _ => json.to_string(),
        }
    }
    write(&to_json(value))
}
