//! A request's failure, as a status and a cause.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use roost_program::Failure;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub cause: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: cause.to_string() }
    }

    /// The request does not fit the API's description.
    pub(super) fn malformed(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(super) fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure {
            Failure::BadInput(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Failure::Denied(_) => StatusCode::FORBIDDEN,
            Failure::Missing(_) => StatusCode::NOT_FOUND,
            Failure::Failed(_) => StatusCode::CONFLICT,
            Failure::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, failure)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let body = format!("{}\n", serde_json::json!({ "error": self.cause }));
        with_status(self.status, "application/json", body)
    }
}

/// A response, with the headers that its status calls for.
pub(super) fn with_status(status: StatusCode, media: &'static str, body: String) -> Response {
    let mut response = (status, [(header::CONTENT_TYPE, media)], body).into_response();
    let (name, value) = match status {
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer realm=\"roost\""),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
            (header::RETRY_AFTER, "10")
        }
        _ => return response,
    };
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
