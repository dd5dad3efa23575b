//! The collector's HTTP server.

mod api;
mod body;
mod browsers;
mod dashboard;
mod limits;
mod listener;
mod metrics;
mod openapi;
mod paging;
mod problem;
mod proxy;
mod quotas;
mod reply;
mod request;
mod settings;
mod sign_in;
mod site;
mod tls;
mod upload;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
use roost_link::Authority;
use roost_program::Failure;
use roost_store::Ledger;
use tokio::net::TcpListener;

use self::proxy::Proxy;
use self::tls::Tls;
use crate::writer::WriterHandle;
pub(crate) use problem::Problem;
pub use settings::{ProxySettings, WebSettings};
pub(crate) use site::Site;

fn routes(site: &Site) -> Router {
    // These need no token.
    let open =
        Router::new().route("/healthz", get(health)).route("/openapi.json", get(openapi::serve));
    // These need a viewer's, off loopback or behind a proxy.
    let scraped = metrics::routes();
    let guard = middleware::from_fn_with_state(site.clone(), sign_in::viewer_unless_local);
    (scraped.layer(guard).merge(open).merge(dashboard::routes()))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes only GET")
        })
        .merge(api::routes())
        .layer(middleware::from_fn(listener::limit_head))
        .layer(middleware::from_fn_with_state(site.clone(), browsers::guard))
        .layer(middleware::from_fn(listener::close_after_refusal))
        .with_state(site.clone())
}

async fn health(State(site): State<Site>) -> (StatusCode, String) {
    match site.writer.fault() {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{fault}\n")),
    }
}

/// A bound socket with sound settings: all that can fail is behind it.
pub(crate) struct Server {
    pub address: SocketAddr,
    socket: TcpListener,
    data_dir: PathBuf,
    names: Vec<String>,
    public_names: Vec<String>,
    tls: Option<Tls>,
    proxy: Option<Proxy>,
    tokens: Ledger,
}

/// What the settings come to, once each has been found sound.
struct Vetted {
    public_names: Vec<String>,
    proxy: Option<Proxy>,
    /// From the admin's own certificate.
    tls: Option<Tls>,
}

impl Vetted {
    fn new(settings: &WebSettings) -> Result<Self, Failure> {
        let names = settings.names.iter().map(|name| host_name(name));
        Ok(Self {
            public_names: names.collect::<Result<_, _>>()?,
            proxy: settings.proxy.as_ref().map(Proxy::new).transpose()?,
            tls: match (&settings.certificate, &settings.key) {
                (Some(certificate), Some(key)) => Some(Tls::from_files(certificate, key)?),
                (None, None) => None,
                _ => {
                    let why = "[web]: give both certificate and key, or neither";
                    return Err(Failure::bad_input(why));
                }
            },
        })
    }
}

/// Finds what [`Server::bind`] would refuse in the settings, without binding.
pub(crate) fn check(settings: &WebSettings) -> Result<(), Failure> {
    Vetted::new(settings).map(drop)
}

impl Server {
    pub(crate) fn bind(
        address: SocketAddr,
        settings: &WebSettings,
        data_dir: &Path,
        authority: &Authority,
    ) -> Result<Self, Failure> {
        let Vetted { public_names, proxy, tls } = Vetted::new(settings)?;
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let own = ["localhost".to_owned()].into_iter().chain(host_name(&machine).ok());
        let names: Vec<String> = public_names.iter().cloned().chain(own).collect();
        let tls = match tls {
            own if address.ip().to_canonical().is_loopback() => {
                if own.is_some() {
                    tracing::warn!("HTTP on loopback is plain: the certificate is not used");
                }
                None
            }
            None => Some(Tls::issued(authority, &[names.clone(), addresses(address)].concat())?),
            own => own,
        };
        let (socket, address) = listen(address).map_err(|error| {
            Failure::failed(format!("cannot listen on {address}: {error}; give a different --http"))
        })?;
        let (tokens, data_dir) = (Ledger::open(data_dir)?, data_dir.into());
        Ok(Self { address, socket, data_dir, names, public_names, tls, proxy, tokens })
    }

    pub(crate) fn serve(self, writer: WriterHandle) -> impl Future<Output = ()> {
        let Self { address, socket, data_dir, names, public_names, tls, proxy, tokens } = self;
        tracing::info!("serving {} on {address}", if tls.is_some() { "HTTPS" } else { "HTTP" });
        upload::clear(&data_dir);
        let site = Site(Arc::new(site::Shared {
            writer,
            data_dir,
            is_loopback: tls.is_none(),
            names,
            public_names,
            proxy,
            results: paging::Results::default(),
            lanes: site::Lanes::default(),
            callers: Default::default(),
            strangers: Default::default(),
            tokens: Arc::new(tokens.into()),
        }));
        let routes = routes(&site);
        listener::serve(socket, tls, site, routes)
    }
}

fn listen(address: SocketAddr) -> std::io::Result<(TcpListener, SocketAddr)> {
    let socket = std::net::TcpListener::bind(address)?;
    socket.set_nonblocking(true)?;
    let address = socket.local_addr()?;
    Ok((TcpListener::from_std(socket)?, address))
}

fn host_name(name: &str) -> Result<String, Failure> {
    match rustls::pki_types::ServerName::try_from(name) {
        Ok(_) => Ok(name.trim_end_matches('.').to_ascii_lowercase()),
        Err(_) => Err(Failure::bad_input(format!(
            "[web]: `{name}` in names: give a host name with no scheme or port, such as \
             roost.example.org"
        ))),
    }
}

/// Those at which a socket bound to `bound` is reached.
fn addresses(bound: SocketAddr) -> Vec<String> {
    if !bound.ip().is_unspecified() {
        return vec![bound.ip().to_string()];
    }
    let networks = pnet_datalink::interfaces().into_iter().flat_map(|interface| interface.ips);
    networks.map(|network| network.ip().to_string()).collect()
}
