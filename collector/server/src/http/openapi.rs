//! The API's description: `openapi.json`, with a path added for each route.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::IntoResponse;
use roost_commands::{Kind, PREFIX, Parameter, ROUTES, Route};
use serde_json::{Map, Value, json};

use super::limits;
use super::request::{self, PAGE};

const ERRORS: [(u16, &str); 13] = [
    (400, "The request does not fit this description"),
    (401, "There is no token, or it is unknown, expired or revoked"),
    (403, "The caller's role does not allow it, or another site's page sent it"),
    (404, "There is no such thing"),
    (408, "The body did not come in time"),
    (409, "It was tried and failed. Any rows say how far it got"),
    (413, "The body is over the limit"),
    (415, "The body is of the wrong type"),
    (421, "The collector is not known by that host name"),
    (422, "A value cannot be used, and nothing was changed"),
    (429, "The collector is busy with other requests"),
    (431, "The request line and headers are over the limit"),
    (503, "The ledger cannot be used just now, or the time limit has passed"),
];

pub(super) async fn serve() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{:#}\n", description()));
    ([(header::CONTENT_TYPE, "application/json")], TEXT.as_str())
}

fn description() -> Value {
    let mut all: Value = include_str!("openapi.json").parse().expect("the file is JSON");
    all["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    let limit = &mut all["components"]["parameters"]["limit"]["schema"];
    limit["maximum"] = limits::MAX_PAGE_ROWS.into();
    limit["default"] = limits::DEFAULT_PAGE_ROWS.into();
    for (status, meaning) in ERRORS {
        let content = json!({ "application/json": { "schema": shared("schemas", "Error") } });
        all["components"]["responses"][status.to_string()] =
            json!({ "description": meaning, "content": content });
    }
    for route in ROUTES {
        let path = format!("{PREFIX}{}", route.path);
        all["paths"][path][route.method.name().to_ascii_lowercase()] = operation(route);
    }
    all
}

fn shared(kind: &str, name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/components/{kind}/{name}") })
}

fn operation(route: &Route) -> Value {
    let (in_body, in_address): (Vec<_>, Vec<_>) = (route.parameters().into_iter())
        .partition(|parameter| route.method.has_body() && !route.has_in_path(&parameter.name));
    let has_page = in_body.iter().chain(&in_address).any(|parameter| parameter.name == PAGE);
    let controls = request::controls(route).iter().map(|&name| {
        shared("parameters", if name == "format" && has_page { "format_or_page" } else { name })
    });
    let own = in_address.iter().map(|parameter| {
        let is_in_path = route.has_in_path(&parameter.name);
        json!({
            "name": parameter.name,
            "in": if is_in_path { "path" } else { "query" },
            "required": is_in_path || parameter.is_required,
            "description": parameter.help,
            "schema": schema(parameter, &json!("string")),
        })
    });
    let parameters: Vec<_> = own.chain(controls).collect();
    let mut operation = json!({
        "operationId": route.line()["roost ".len()..].replace(" --", " ").replace([' ', '-'], "_"),
        "tags": [route.path.split('/').nth(1)],
        "summary": route.summary(),
        "description": format!("`{}`. Needs {}.", route.line(), route.access.roles()),
        "parameters": parameters,
        "responses": { "200": shared("responses", "Answer") },
    });
    for (status, _) in ERRORS {
        if route.method.has_body() || ![408, 413, 415].contains(&status) {
            operation["responses"][status.to_string()] = shared("responses", status);
        }
    }
    if route.method.has_body() {
        operation["requestBody"] = body(&in_body);
    }
    operation
}

fn body(parameters: &[Parameter]) -> Value {
    let (files, others): (Vec<_>, Vec<_>) = parameters.iter().partition(|p| p.kind == Kind::File);
    let mut content = Map::new();
    if !files.iter().any(|file| file.is_required) {
        content.insert("application/json".into(), object(&others, &json!(["string", "number"])));
    }
    if !files.is_empty() {
        let all = [others, files].concat();
        content.insert("multipart/form-data".into(), object(&all, &json!("string")));
    }
    json!({ "required": parameters.iter().any(|p| p.is_required), "content": content })
}

fn object(parameters: &[&Parameter], text: &Value) -> Value {
    let properties = parameters.iter().map(|parameter| {
        let mut schema = schema(parameter, text);
        schema["description"] = parameter.help.as_str().into();
        (parameter.name.clone(), schema)
    });
    let required = parameters.iter().filter(|p| p.is_required).map(|p| p.name.as_str());
    json!({ "schema": {
        "type": "object",
        "properties": properties.collect::<Map<_, _>>(),
        "required": required.collect::<Vec<_>>(),
        "additionalProperties": false,
    }})
}

/// `text` is the type of a value that the command parses.
fn schema(parameter: &Parameter, text: &Value) -> Value {
    let mut one = match &parameter.kind {
        Kind::Switch => json!({ "type": "boolean", "default": false }),
        Kind::Text => json!({ "type": text }),
        Kind::Choice(choices) => json!({ "type": "string", "enum": choices }),
        Kind::File => json!({ "type": "string", "format": "binary" }),
    };
    if let Some(default) = &parameter.default {
        one["default"] = default.as_str().into();
    }
    match parameter.is_list {
        true => {
            json!({ "type": "array", "items": one, "minItems": u8::from(parameter.is_required) })
        }
        false => one,
    }
}
