//! Reads a request's body, which is JSON or files, within the limits.

use std::path::Path;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde_json::Value;

use super::request::Given;
use super::{Problem, limits, upload};

/// Adds the body's parameters to those given.
pub(super) async fn read(
    given: &mut Given,
    headers: &HeaderMap,
    body: Body,
    data_dir: &Path,
) -> Result<(), Problem> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let media = text(header::CONTENT_TYPE).unwrap_or_default();
    let essence = media.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let length = text(header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok());
    let takes_files = given.takes_files();
    if essence == "multipart/form-data" && takes_files {
        return upload::read(given, media, length, body, data_dir).await;
    }
    let bytes = whole(body, length).await?;
    if bytes.is_empty() {
        return Ok(());
    }
    if essence != "application/json" {
        let or_files = if takes_files { ", or files as multipart/form-data" } else { "" };
        let cause = format!("send JSON with `Content-Type: application/json`{or_files}");
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
    }
    let text = roost_program::text::decode(&bytes);
    let members: serde_json::Map<String, Value> = serde_json::from_str(&text)
        .map_err(|error| Problem::malformed(format!("the body is no JSON object: {error}")))?;
    members.iter().try_for_each(|(name, value)| given.add_json(name, value))
}

async fn whole(body: Body, length: Option<u64>) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let cause = format!("the body is over the limit of {} bytes", limits::JSON_BYTES);
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    };
    if length.is_some_and(|length| length > limits::JSON_BYTES as u64) {
        return Err(too_large());
    }
    match upload::in_time(Limited::new(body, limits::JSON_BYTES).collect()).await? {
        Ok(collected) => Ok(collected.to_bytes().into()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Problem::malformed(format!("the body is cut short: {error}"))),
    }
}
