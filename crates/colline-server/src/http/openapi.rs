//! The OpenAPI description. The read routes' part is made from their table, so it cannot lack one.

use serde_json::{Value as Json, json};

use super::routes::PREFIX;
use crate::read::ROUTES;

pub(super) fn description() -> Json {
    let mut description: Json =
        serde_json::from_str(include_str!("openapi.json")).expect("a test asks for the description");
    description["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    for route in ROUTES {
        let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path =
            in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        let in_query = route.parameters.iter().map(|name| json!({"$ref": format!("#/components/parameters/{name}")}));
        let content =
            json!({"application/json": {"schema": {"$ref": format!("#/components/schemas/{}", route.schema)}}});
        description["paths"][format!("{PREFIX}{}", route.path)]["get"] = json!({
            "summary": route.summary,
            "parameters": in_path.chain(in_query).collect::<Json>(),
            "responses": {"200": {"description": "The answer", "content": content}, "default": {"$ref": "#/components/responses/Refusal"}},
        });
    }
    description
}
