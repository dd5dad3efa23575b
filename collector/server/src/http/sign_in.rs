//! Finds out who is calling, and whether they may.

use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use roost_commands::{Access, Caller};
use roost_link::{ApiToken, one_holder};
use roost_program::clock;
use roost_store::access::Role;

use super::listener::Peer;
use super::{Problem, Site};

const HOW: &str = "send `Authorization: Bearer TOKEN`, with a token from \
                   `roost token create --role viewer`";

const FORWARDING: [&str; 4] = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];

fn unknown(cause: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, cause)
}

/// Who is calling, unless they call too often. An admin can do worse than that, and is not counted.
pub(super) async fn caller(site: &Site, request: &Parts) -> Result<Caller, Problem> {
    let (now, peer) = (Instant::now(), request.extensions.get().map(|&Peer(address)| address));
    let stranger = peer.filter(|&peer| !site.is_shared(peer)).map(one_holder);
    stranger.iter().try_for_each(|address| site.strangers.check(address, now))?;
    let caller = identify(site, request).await.inspect_err(|problem| {
        if let Some(address) = stranger.filter(|_| problem.status == StatusCode::UNAUTHORIZED) {
            site.strangers.count(address, now);
        }
    })?;
    if caller.role != Role::Admin {
        site.callers.check(&caller.name, now)?;
        site.callers.count(caller.name.clone(), now);
    }
    Ok(caller)
}

/// A bearer token outranks the proxy's word. Another scheme may be the proxy's own.
async fn identify(site: &Site, request: &Parts) -> Result<Caller, Problem> {
    let Some(token) = request.headers.get(header::AUTHORIZATION).and_then(bearer) else {
        let signed_on = match (&site.proxy, request.extensions.get::<Peer>()) {
            (Some(proxy), Some(&Peer(address))) => proxy.caller(address, &request.headers)?,
            _ => None,
        };
        return signed_on.ok_or_else(|| unknown(format_args!("this needs a token: {HOW}")));
    };
    let token: ApiToken = token.parse().map_err(unknown)?;
    let found = site.api_token(token.digest()).await?;
    match found.as_ref().and_then(|token| Some((token, token.role.clone()?))) {
        Some((token, _)) if token.has_expired(clock::now()) => {
            Err(unknown("the token has expired: ask the admin for a new one"))
        }
        Some((token, role)) => Ok(Caller { name: token.to_string(), role }),
        None => Err(unknown("the token was revoked, or is not this collector's")),
    }
}

fn bearer(value: &HeaderValue) -> Option<&str> {
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

pub(super) fn admit(caller: &Caller, access: Access) -> Result<(), Problem> {
    if access.admits(&caller.role) {
        return Ok(());
    }
    let cause = format!("this needs {}, and yours is {}", access.roles(), caller.role);
    Err(Problem::new(StatusCode::FORBIDDEN, cause))
}

/// Guards the routes that are open to this machine and need a viewer from elsewhere. A proxy calls
/// from this machine for anyone, and need not say so, so settings that tell of one close them.
pub(super) async fn viewer_unless_local(
    State(site): State<Site>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let is_forwarded = FORWARDING.iter().any(|&name| head.headers.contains_key(name));
    if !site.is_loopback || site.proxy.is_some() || !site.public_names.is_empty() || is_forwarded {
        admit(&caller(&site, &head).await?, Access::Viewer)?;
    }
    Ok(next.run(Request::from_parts(head, body)).await)
}
