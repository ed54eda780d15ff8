//! Answers, and refusals that name their cause.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::StoreError;

#[derive(Clone)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub cause: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into() }
    }

    pub(crate) fn bad(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(crate) fn missing(what: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("{what} was not found"))
    }

    /// Every OpenLineage client tries again after this one.
    pub(crate) fn unavailable(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub(crate) fn overloaded() -> Self {
        Self::unavailable("the server is overloaded")
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::unavailable(format!("the database failed: {error}"))
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        StoreError::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response =
            json_reply(self.status, json!({"code": self.status.as_u16(), "message": self.cause}).to_string().into());
        let advice = match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, header::HeaderValue::from_static(value))));
        response.extensions_mut().insert(self);
        response
    }
}

pub(super) fn json_reply(status: StatusCode, body: Vec<u8>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

pub(super) fn as_bytes(reply: impl IntoResponse) -> Response {
    ([(header::CONTENT_TYPE, "application/octet-stream")], reply).into_response()
}
