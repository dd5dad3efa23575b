//! Saves the files of a multipart request, for as long as its operation runs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use futures_util::StreamExt;
use jiff::fmt::rfc2822::DateTimeParser;
use multer::{Constraints, Field, Multipart, SizeLimit};
use roost_commands::Upload;
use tokio::task::spawn_blocking;

use super::request::Given;
use super::{Problem, limits};

/// Beside the ledger, since `/tmp` is often memory.
fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("uploads")
}

/// Removes what a collector that was killed left behind.
pub(super) fn clear(data_dir: &Path) {
    let _ = std::fs::remove_dir_all(folder(data_dir));
}

pub(super) async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T, Problem> {
    tokio::time::timeout(limits::SILENCE, reading).await.map_err(|_| {
        let cause = format!("the body did not come within {} s", limits::SILENCE.as_secs());
        Problem::new(StatusCode::REQUEST_TIMEOUT, cause)
    })
}

pub(super) async fn read(
    given: &mut Given,
    media: &str,
    length: Option<u64>,
    body: Body,
    data_dir: &Path,
) -> Result<(), Problem> {
    if length.is_some_and(|length| length > limits::UPLOAD_BYTES) {
        return Err(too_large());
    }
    let boundary = multer::parse_boundary(media).map_err(unreadable)?;
    let limit = Constraints::new().size_limit(SizeLimit::new().whole_stream(limits::UPLOAD_BYTES));
    let backlog = Backlog::default();
    let counted = backlog.clone();
    let body = body.into_data_stream().map(move |piece| counted.add(piece?));
    let mut parts = Multipart::with_constraints(body, boundary, limit);
    let made = std::fs::create_dir_all(folder(data_dir));
    let saved = made.and_then(|()| tempfile::tempdir_in(folder(data_dir))).map_err(unsaved)?;
    let saved = given.folder.insert(saved).path().to_owned();
    let mut text_left = limits::JSON_BYTES;
    for number in 0..=limits::UPLOAD_PARTS {
        let Some(mut part) = in_time(parts.next_field()).await?.map_err(unreadable)? else {
            return Ok(());
        };
        let name = part.name().unwrap_or_default().to_owned();
        if given.is_file(&name)? {
            let called = part.file_name().unwrap_or(&name).replace(char::is_control, "?");
            // The name is the collector's own, and none is the start of another.
            let path = saved.join(format!("{number:04}"));
            save(&mut part, &path, &backlog).await?;
            given.add_file(&name, Upload { name: called, path })?;
            continue;
        }
        let mut text = Vec::new();
        while let Some(chunk) = backlog.next_chunk(&mut part).await? {
            text_left = text_left.checked_sub(chunk.len()).ok_or_else(too_large)?;
            text.extend(chunk);
        }
        let text = str::from_utf8(&text);
        given.add_text(
            &name,
            text.map_err(|_| Problem::malformed(format!("{name} is not UTF-8")))?,
        )?;
    }
    Err(too_large())
}

/// The bytes that the parser has taken in since it last gave any content. Left alone, it would
/// keep a whole upload in memory while it looks for a boundary or the end of a header.
#[derive(Clone, Default)]
struct Backlog(Arc<AtomicUsize>);

impl Backlog {
    fn add(&self, piece: Bytes) -> Result<Bytes, axum::BoxError> {
        if self.0.fetch_add(piece.len(), Ordering::Relaxed) > limits::UPLOAD_FRAMING_BYTES {
            let mebibytes = limits::UPLOAD_FRAMING_BYTES >> 20;
            return Err(format!("{mebibytes} MiB of it are in no part's content").into());
        }
        Ok(piece)
    }

    async fn next_chunk(&self, part: &mut Field<'_>) -> Result<Option<Bytes>, Problem> {
        let chunk = in_time(part.chunk()).await?.map_err(unreadable)?;
        self.0.store(0, Ordering::Relaxed);
        Ok(chunk)
    }
}

async fn save(part: &mut Field<'_>, path: &Path, backlog: &Backlog) -> Result<(), Problem> {
    let mut file = std::fs::File::create_new(path).map_err(unsaved)?;
    while let Some(chunk) = backlog.next_chunk(part).await? {
        let written = spawn_blocking(move || file.write_all(&chunk).map(|()| file)).await;
        file = written.map_err(std::io::Error::other).flatten().map_err(unsaved)?;
    }
    // An old event log's dates have no year, which is then taken from the file's.
    let Some(date) = part.headers().get(header::LAST_MODIFIED) else { return Ok(()) };
    let date = DateTimeParser::new().parse_timestamp(date.as_bytes());
    let date = date.map_err(|error| Problem::malformed(format!("Last-Modified: {error}")))?;
    file.set_modified(date.into()).map_err(unsaved)
}

fn too_large() -> Problem {
    let cause = format!(
        "an upload may have {} parts, {} MiB of files and {} MiB of other text: gzip the files, \
         or send fewer at a time",
        limits::UPLOAD_PARTS,
        limits::UPLOAD_BYTES >> 20,
        limits::JSON_BYTES >> 20
    );
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
}

fn unreadable(error: multer::Error) -> Problem {
    match error {
        multer::Error::StreamSizeExceeded { .. } => too_large(),
        multer::Error::StreamReadFailed(cause) => {
            Problem::malformed(format!("the multipart body cannot be read: {cause}"))
        }
        error => Problem::malformed(format!("the multipart body cannot be read: {error}")),
    }
}

fn unsaved(error: std::io::Error) -> Problem {
    Problem::unavailable(format!("the collector cannot save the upload: {error}"))
}
