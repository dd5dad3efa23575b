//! The collector's HTTP routes.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;

use crate::writer::Ledger;

pub(crate) fn routes(ledger: Ledger) -> Router {
    Router::new().route("/healthz", get(health)).with_state(ledger)
}

async fn health(State(ledger): State<Ledger>) -> (StatusCode, String) {
    match ledger.fault() {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{fault}\n")),
    }
}
