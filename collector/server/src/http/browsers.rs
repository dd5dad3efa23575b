//! Keeps other sites' pages from using a visitor's browser against the collector.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Problem, Site};

/// A route may set its own in place of any of these.
const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; \
         form-action 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) async fn guard(State(site): State<Site>, request: Request, next: Next) -> Response {
    let checked = check_host(&site, &request).and_then(|()| check_origin(&site, &request));
    let mut response = match checked {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn text<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_name(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok()?;
    Some(authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase())
}

/// A page that has rebound its own name to this address still sends that name. An address cannot
/// be rebound, and over TLS the certificate does not fit the page's name.
fn check_host(site: &Site, request: &Request) -> Result<(), Problem> {
    let Some(host) = text(request, header::HOST.as_str()).filter(|_| site.is_loopback) else {
        return Ok(());
    };
    match host_name(host) {
        Some(name) if name.parse::<IpAddr>().is_ok() || site.names.contains(&name) => Ok(()),
        _ => Err(Problem::new(
            StatusCode::MISDIRECTED_REQUEST,
            format!("this collector is not known as {host}: add the name to `names` under [web]"),
        )),
    }
}

/// A sign-on proxy vouches for any request from the user's browser, whichever page made it.
fn check_origin(site: &Site, request: &Request) -> Result<(), Problem> {
    let is_own = match (text(request, "sec-fetch-site"), text(request, "origin")) {
        _ if request.method().is_safe() => true,
        (Some(relation), _) => matches!(relation, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(scheme, authority)| {
            // A proxy may have put the collector's address in place of the public name.
            let is_public = scheme == "https" && site.public_names.iter().any(|n| n == authority);
            is_public || text(request, header::HOST.as_str()) == Some(authority)
        }),
        (None, None) => true,
    };
    let cause = "a page of another site cannot make changes or give orders";
    is_own.then_some(()).ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, cause))
}
