//! The dashboard's files, which are built into the program. All its figures come from the API.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

use super::Site;

/// With no trusted types allowed, the browser itself refuses to parse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/assets/", $name), include_str!(concat!("../../../dashboard/", $name)))),*]
    };
}

const PAGE: (&str, &str) = ("/", include_str!("../../../dashboard/index.html"));
const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "base.css",
    "chart.js",
    "charts.css",
    "dom.js",
    "downloads.js",
    "format.js",
    "icon.svg",
    "loading.js",
    "main.js",
    "orders.js",
    "pages/agreement.js",
    "pages/agreements.js",
    "pages/budgets.js",
    "pages/carbon.js",
    "pages/job.js",
    "pages/jobs.js",
    "pages/limits.js",
    "pages/node.js",
    "pages/nodes.js",
    "pages/overview.js",
    "pages/owners.js",
    "pages/savings.js",
    "pages/statements.js",
    "pages/waste.js",
    "parts.css",
    "parts.js",
    "period.js",
    "route.js",
    "table.js",
];

pub(super) fn routes() -> Router<Site> {
    ASSETS.iter().chain([&PAGE]).fold(Router::new(), |routes, &(path, text)| {
        let headers = [(CONTENT_TYPE, media_type(path)), (CONTENT_SECURITY_POLICY, POLICY)];
        routes.route(path, get(move || async move { (headers, text) }))
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    }
}
