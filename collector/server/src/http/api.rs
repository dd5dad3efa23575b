//! Serves the operations: finds a request's route, reads its parameters, runs it and replies.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use roost_commands::{Caller, Context, Method, PREFIX, ROUTES, Remote, Route};
use roost_store::access::Role;

use super::paging::Page;
use super::reply::{self, Shape};
use super::request::Given;
use super::site::Lane;
use super::{Problem, Site, body, sign_in};

pub(super) async fn serve(State(site): State<Site>, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let no_route = || Problem::new(StatusCode::NOT_FOUND, "no such path: see /openapi.json");
    let path = head.uri.path().strip_prefix(PREFIX).and_then(|path| path.strip_prefix('/'));
    let segments: Vec<&str> = path.ok_or_else(no_route)?.split('/').collect();
    let caller = sign_in::caller(&site, &head).await?;
    let routes: Vec<&Route> = ROUTES.iter().filter(|route| fits(route, &segments)).collect();
    let method = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
    let Some(route) = routes.iter().find(|route| route.method.name() == method) else {
        return if routes.is_empty() { Err(no_route()) } else { Ok(wrong_method(&routes)) };
    };
    sign_in::admit(&caller, route.access)?;
    let mut given = Given::new(route);
    for (name, segment) in route.segments().zip(segments) {
        if let Ok(name) = name {
            let value = percent_decode_str(segment).decode_utf8();
            let value = value.map_err(|_| Problem::malformed(format!("{name} is not UTF-8")))?;
            given.set_from_path(name, &value);
        }
    }
    call(site, route, caller, given, &head, body).await
}

fn fits(route: &Route, segments: &[&str]) -> bool {
    route.segments().count() == segments.len()
        && route.segments().zip(segments).all(|(own, given)| match own {
            Ok(_parameter) => !given.is_empty(),
            Err(word) => word == *given,
        })
}

fn wrong_method(routes: &[&Route]) -> Response {
    let methods = routes.iter().map(|route| route.method.name()).collect::<Vec<_>>().join(", ");
    let cause = format!("this path takes only {methods}");
    let mut response = Problem::new(StatusCode::METHOD_NOT_ALLOWED, cause).into_response();
    response.headers_mut().extend(HeaderValue::from_str(&methods).map(|v| (header::ALLOW, v)));
    response
}

async fn call(
    site: Site,
    route: &'static Route,
    caller: Caller,
    mut given: Given,
    head: &Parts,
    body: Body,
) -> Result<Response, Problem> {
    let mut controls = given.read_query(head.uri.query().unwrap_or_default())?;
    let lane = match (route.method, &caller.role) {
        (Method::Get, Role::Own(_)) => Lane::OwnRead,
        (Method::Get, _) => Lane::Read,
        _ => Lane::Order,
    };
    // Before the body is read, so that the uploads on disk are bounded too.
    let turn = site.lanes.turn(lane).await?;
    if route.method.has_body() {
        body::read(&mut given, &head.headers, body, &site.data_dir).await?;
    }
    let is_page = given.settle_page(&mut controls);
    let shape = Shape::asked(&controls, &head.headers, is_page)?;
    let page = Page::asked(&controls, &head.uri, shape)?;
    turn.run(move |abandoned| {
        let operation = given.operation()?;
        if let Some(id) = &page.result {
            let answer = site.results.find(id, &caller, &page)?;
            return Ok(reply::response(route, &answer, None, shape, &page, Some(id)));
        }
        let (uploads, is_read) = (given.uploads.clone(), lane != Lane::Order);
        let remote = Some(Remote { answer: Default::default(), uploads, abandoned, is_read });
        let context =
            Context { data_dir: site.data_dir.clone(), format: shape.format, caller, remote };
        let problem = operation.run(&context).err().map(Problem::from);
        let problem = problem.map(|p| Problem::new(p.status, context.with_names(p.cause)));
        if !is_read {
            let outcome = problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
            tracing::info!("{} called `{}`: {outcome}", context.caller.name, route.line());
        }
        let mut answer = context.remote.map(|remote| remote.answer.take()).unwrap_or_default();
        if let Some(table) = &mut answer.table {
            page.sort(table)?;
        }
        let answer = Arc::new(answer);
        // The rest of an order's rows could not be had without giving the order again.
        let page = if is_read && problem.is_none() { page } else { page.whole() };
        let id = site.results.keep(&answer, &context.caller, &page);
        Ok(reply::response(route, &answer, problem, shape, &page, id.as_deref()))
    })
    .await?
}
