//! Writes an operation's answer in the form that was asked for.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use clap::ValueEnum;
use futures_util::{StreamExt, stream};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use roost_commands::{Answer, Remark, Route, TRANSCRIPT};
use roost_program::Failure;
use roost_program::table::{Format, Table, View};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::Problem;
use super::paging::Page;
use super::problem::with_status;
use super::request::Controls;

/// Proxies refuse a response whose head is over a few kilobytes.
const MAX_WARNING_HEADERS: usize = 5;
const MAX_WARNING_CHARS: usize = 300;
/// So much of a long download is read at a time.
const PIECE_BYTES: usize = 256 << 10;

/// A page to print carries its own styles, and needs nothing else.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; \
                           form-action 'none'; frame-ancestors 'none'";

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub format: Format,
    /// Whether the command's own output is wanted, with its remarks.
    is_transcript: bool,
    is_page: bool,
}

impl Shape {
    pub(super) fn asked(
        controls: &Controls,
        headers: &HeaderMap,
        is_page: bool,
    ) -> Result<Self, Problem> {
        let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
        let format = match controls.get("format") {
            Some(name) => Format::from_str(name, false)
                .map_err(|_| Problem::malformed("format must be one of json, csv, table"))?,
            None if is_page => Format::Table,
            None if accept.is_some_and(|accept| accept.starts_with("text/csv")) => Format::Csv,
            None => Format::Json,
        };
        Ok(Self { format, is_transcript: accept == Some(TRANSCRIPT), is_page })
    }

    /// Takes what the command itself is to do to its table. `roost --url` sorts and cuts rows as the
    /// command line does, and other callers by the page.
    pub(super) fn view(self, controls: &mut Controls) -> Result<View, Problem> {
        let columns = controls.get("columns").into_iter().flat_map(|names| names.split(','));
        let wide = controls.get("wide").map_or(Ok(false), |flag| flag.parse());
        let wide = wide.map_err(|_| Problem::malformed("wide must be true or false"))?;
        let mut view = View { columns: columns.map(Into::into).collect(), wide, ..View::default() };
        if self.is_transcript {
            let limit = controls.remove("limit").map(|limit| limit.parse()).transpose();
            view.limit = limit.map_err(|_| Problem::malformed("limit must be a whole number"))?;
            view.sort = controls.remove("sort");
        }
        Ok(view)
    }

    /// Whether the rows come in the API's own JSON object.
    pub(super) fn is_envelope(self) -> bool {
        self.format == Format::Json && !self.is_transcript
    }
}

/// `result` is the id under which the answer is kept for its later pages.
pub(super) fn response(
    route: &Route,
    answer: &Answer,
    problem: Option<Problem>,
    shape: Shape,
    page: &Page,
    result: Option<&str>,
) -> Response {
    let status = problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
    let error = problem.map(|problem| problem.cause);
    let held = answer.table.as_ref().map_or(0, |table| table.rows().len());
    let (total, given) = match answer.rows_in_all {
        Some(total) => (total, 0..held),
        None => (held, page.rows(held)),
    };
    let rows = |format| answer.table.as_ref().map(|table| written(table, given.clone(), format));
    let output = || answer.text.clone().or_else(|| rows(shape.format)).unwrap_or_default();
    let next = page.next(total, result);
    if shape.is_transcript {
        let remarks: Vec<String> = answer.remarks.iter().map(Remark::to_string).collect();
        let body = json!({ "output": output(), "remarks": remarks, "error": error });
        return with_status(status, TRANSCRIPT, format!("{body}\n"));
    }
    let (mut notes, mut warnings, mut codes) = (Vec::new(), Vec::new(), Vec::new());
    for remark in &answer.remarks {
        match remark {
            Remark::Note(note) => notes.push(note.as_str()),
            Remark::Warning { code, text } => {
                warnings.push(text.as_str());
                codes.push(*code);
            }
        }
    }
    let mut response = if error.is_some() && answer.table.is_none() && answer.remarks.is_empty() {
        with_status(status, "application/json", format!("{}\n", json!({ "error": error })))
    } else if shape.is_envelope() || error.is_some() {
        // By hand, so that the rows keep their columns' order and their exact decimals.
        let body = format!(
            "{{{}\"columns\":{},\"total\":{total},\"next\":{},\"notes\":{},\"warnings\":{},\
             \"warning_codes\":{},\"sums\":{},\"rows\":{}}}\n",
            error.map(|cause| format!("\"error\":{},", Value::from(cause))).unwrap_or_default(),
            json!(answer.table.as_ref().map(Table::columns).unwrap_or_default()),
            json!(next),
            json!(notes),
            json!(warnings),
            json!(codes),
            answer.table.as_ref().map_or_else(|| "null".to_owned(), Table::total_as_json),
            rows(Format::Json).as_deref().unwrap_or("[]").trim_end(),
        );
        with_status(status, "application/json", body)
    } else {
        let mut response = match shape.format {
            Format::Csv => download(route, rows(Format::Csv).unwrap_or_default()),
            _ if shape.is_page => {
                let mut page = with_status(status, "text/html; charset=utf-8", output());
                append(&mut page, "content-security-policy", PAGE_POLICY);
                page
            }
            _ => with_status(status, "text/plain; charset=utf-8", output()),
        };
        for warning in warnings.iter().take(MAX_WARNING_HEADERS) {
            let start: String = warning.chars().take(MAX_WARNING_CHARS).collect();
            append(&mut response, "roost-warning", &start);
        }
        response
    };
    if let Some(next) = next {
        append(&mut response, "link", &format!("<{next}>; rel=\"next\""));
    }
    response
}

/// Sends `file` after the response's own body, which for a download is empty and for a transcript
/// is one line.
pub(super) fn followed_by(response: Response, file: File) -> Result<Response, Problem> {
    let (mut head, body) = response.into_parts();
    let length = file.metadata().map_err(Failure::failed)?.len() + body.size_hint().lower();
    head.headers.insert(header::CONTENT_LENGTH, length.into());
    let pieces = stream::try_unfold(file, |file| async move {
        let read = move || {
            let mut piece = Vec::with_capacity(PIECE_BYTES);
            (&file).take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
            io::Result::Ok((!piece.is_empty()).then(|| (Bytes::from(piece), file)))
        };
        spawn_blocking(read).await.map_err(axum::Error::new)?.map_err(axum::Error::new)
    });
    Ok(Response::from_parts(head, Body::from_stream(body.into_data_stream().chain(pieces))))
}

fn written(table: &Table, rows: Range<usize>, format: Format) -> String {
    let mut bytes = Vec::new();
    let written = match rows.len() == table.rows().len() {
        true => table.write(format, &mut bytes),
        false => table.part(rows).write(format, &mut bytes),
    };
    written.expect("memory can be written");
    String::from_utf8(bytes).expect("a table is written as UTF-8")
}

fn download(route: &Route, csv: String) -> Response {
    let mut response = with_status(StatusCode::OK, "text/csv; charset=utf-8", csv);
    let name = route.command.replace(' ', "-");
    append(&mut response, "content-disposition", &format!("attachment; filename=\"{name}.csv\""));
    response
}

fn append(response: &mut Response, name: &'static str, text: &str) {
    let ascii = utf8_percent_encode(text, CONTROLS).to_string();
    if let Ok(value) = HeaderValue::from_str(&ascii) {
        response.headers_mut().append(name, value);
    }
}
