//! Serves the operations: routes a request, reads its parameters, runs it and replies.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter};
use axum::{RequestPartsExt, Router};
use roost_commands::{Context, Method, PREFIX, ROUTES, Remote, Route};

use super::paging::Page;
use super::reply::{self, Shape};
use super::request::Given;
use super::site::Lane;
use super::{Problem, Site, body, sign_in};

const NO_SUCH_PATH: &str = "no such path: see /openapi.json";

/// All of [`ROUTES`]. Only a caller who has signed in is told of a wrong path or method.
pub(super) fn routes() -> Router<Site> {
    let mut paths = BTreeMap::<_, Vec<_>>::new();
    ROUTES.iter().for_each(|route| paths.entry(route.path).or_default().push(route));
    paths.into_iter().fold(Router::new().fallback(no_such_path), |router, (path, routes)| {
        router.route(&format!("{PREFIX}{path}"), methods(&routes))
    })
}

fn methods(routes: &[&'static Route]) -> MethodRouter<Site> {
    let names = routes.iter().map(|route| route.method.name()).collect::<Vec<_>>().join(", ");
    let refuse = move |State(site): State<Site>, head: Parts| async move {
        sign_in::caller(&site, &head).await?;
        let cause = format!("this path takes only {names}");
        let problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, cause);
        Ok::<_, Problem>(([(header::ALLOW, names)], problem))
    };
    routes.iter().fold(MethodRouter::new().fallback(refuse), |methods, &route| {
        let method = match route.method {
            Method::Get => MethodFilter::GET,
            Method::Post => MethodFilter::POST,
            Method::Put => MethodFilter::PUT,
            Method::Delete => MethodFilter::DELETE,
        };
        methods.on(method, move |State(site): State<Site>, request| serve(site, route, request))
    })
}

async fn no_such_path(State(site): State<Site>, head: Parts) -> Result<(), Problem> {
    if head.uri.path().starts_with(&format!("{PREFIX}/")) {
        sign_in::caller(&site, &head).await?;
    }
    Err(Problem::new(StatusCode::NOT_FOUND, NO_SUCH_PATH))
}

async fn serve(site: Site, route: &'static Route, request: Request) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    let caller = sign_in::caller(&site, &head).await?;
    // The router takes an empty segment for a parameter.
    if head.uri.path().contains("//") {
        return Err(Problem::new(StatusCode::NOT_FOUND, NO_SUCH_PATH));
    }
    sign_in::admit(&caller, route.access)?;
    let in_path = head.extract::<RawPathParams>().await.map_err(|_| {
        let names: Vec<_> = route.segments().flatten().collect();
        Problem::malformed(format!("{} is not UTF-8", names.join(" or ")))
    })?;
    let mut given = Given::new(route);
    in_path.iter().for_each(|(name, value)| given.set_from_path(name, value));
    let mut controls = given.read_query(head.uri.query().unwrap_or_default())?;
    let lane = Lane::of(route, &caller.role, given.has("job"));
    // Before the body is read, so that the uploads on disk are bounded too.
    let turn = site.lanes.turn(lane).await?;
    if route.method.has_body() {
        body::read(&mut given, &head.headers, body, &site.data_dir).await?;
    }
    let is_page = given.settle_page(&mut controls);
    let shape = Shape::asked(&controls, &head.headers, is_page)?;
    let view = shape.view(&mut controls)?;
    let page = Page::asked(&controls, &head.uri, shape.is_envelope())?;
    turn.run(move |abandoned| {
        let operation = given.operation()?;
        if let Some(id) = &page.result {
            let answer = site.results.find(id, &caller, &page)?;
            return Ok(reply::response(route, &answer, None, shape, &page, Some(id)));
        }
        let (uploads, is_read) = (given.uploads.clone(), lane != Lane::Order);
        let remote = Some(Remote { answer: Default::default(), uploads, abandoned, is_read });
        let mut context = Context::new(&site.data_dir, shape.format, caller, remote);
        (context.view, context.page, context.download) = (view, page.wanted(), page.download());
        let problem = operation.run(&context).err().map(Problem::from);
        let problem = problem.map(|p| Problem::new(p.status, context.with_names(p.cause)));
        if !is_read {
            let outcome = problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
            tracing::info!("{} called `{}`: {outcome}", context.caller.name, route.line());
        }
        let mut answer = context.remote.map(|remote| remote.answer.take()).unwrap_or_default();
        if let Some(table) = &mut answer.table {
            page.arrange(table)?;
        }
        let file = answer.file.take().filter(|_| problem.is_none());
        let answer = Arc::new(answer);
        // The rest of an order's rows could not be had without giving the order again.
        let page = if is_read && problem.is_none() { page } else { page.whole() };
        let id = site.results.keep(&answer, &context.caller, &page);
        let response = reply::response(route, &answer, problem, shape, &page, id.as_deref());
        match file {
            Some(file) => reply::followed_by(response, file),
            None => Ok(response),
        }
    })
    .await?
}
