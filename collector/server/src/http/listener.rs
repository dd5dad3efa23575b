//! Accepts connections, within the limits, and speaks HTTP on them.

use std::net::IpAddr;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower_layer::Layer;

use super::quotas::Connections;
use super::tls::Tls;
use super::{Problem, Site, limits};

/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 22;
const USE_TLS: &[u8] = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\n\
    connection: close\r\n\r\n{\"error\":\"this port speaks TLS: use https://\"}\n";
const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\n\
    retry-after: 10\r\nconnection: close\r\n\r\n\
    {\"error\":\"too many connections are open: try again shortly\"}\n";

/// The address that a request came from.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peer(pub IpAddr);

pub(super) async fn serve(socket: TcpListener, mut tls: Option<Tls>, site: Site, routes: Router) {
    let (mut connections, mut refusals) = (JoinSet::new(), JoinSet::new());
    let mut open = Connections::default();
    loop {
        let Ok((stream, peer)) = socket.accept().await else {
            // Out of descriptors, or the peer has already gone.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let peer = peer.ip().to_canonical();
        while connections.try_join_next().is_some() {}
        while refusals.try_join_next().is_some() {}
        let held = if site.is_shared(peer) { Some(Default::default()) } else { open.open(peer) };
        let (acceptor, routes) = (tls.as_mut().map(Tls::acceptor), routes.clone());
        let Some(held) = held.filter(|_| connections.len() < limits::CONNECTIONS) else {
            if refusals.len() < limits::REFUSALS {
                refusals.spawn(timeout(limits::LINGER, turn_away(stream, acceptor)));
            }
            continue;
        };
        let _ = stream.set_nodelay(true);
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(limits::SILENCE));
        connections.spawn(async move {
            let _held = held;
            match acceptor {
                None => speak(stream, peer, routes).await,
                Some(acceptor) => {
                    if let Ok(Some(stream)) =
                        timeout(limits::SILENCE, greet(stream, acceptor)).await
                    {
                        speak(stream, peer, routes).await;
                    }
                }
            }
        });
    }
}

async fn greet(
    stream: TcpStream,
    acceptor: TlsAcceptor,
) -> Option<tokio_rustls::server::TlsStream<TcpStream>> {
    let mut first = [0];
    stream.peek(&mut first).await.ok()?;
    if first == [TLS_HANDSHAKE] {
        return acceptor.accept(stream).await.ok();
    }
    last_word(stream, USE_TLS).await;
    None
}

async fn turn_away(stream: TcpStream, acceptor: Option<TlsAcceptor>) -> Option<()> {
    match acceptor {
        None => last_word(stream, TOO_MANY).await,
        Some(acceptor) => last_word(greet(stream, acceptor).await?, TOO_MANY).await,
    }
    Some(())
}

async fn last_word(mut stream: impl AsyncRead + AsyncWrite + Unpin, response: &[u8]) {
    if stream.write_all(response).await.is_ok() {
        linger(stream).await;
    }
}

async fn speak(mut stream: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr, routes: Router) {
    let service = TowerToHyperService::new(Extension(Peer(peer)).layer(routes));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits::SILENCE);
    http.max_buf_size(limits::HEAD_BYTES);
    if let Err(error) = http.serve_connection(TokioIo::new(&mut stream), service).await {
        tracing::debug!(%peer, "an HTTP connection ended: {error}");
    }
    linger(stream).await;
}

/// Closing with a part of the request unread would reset the connection, and lose the answer.
async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let drain = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = timeout(limits::LINGER, drain).await;
}

/// The limit on hyper's buffer bounds memory, but lets a head of up to twice its size through.
pub(super) async fn limit_head(request: Request, next: Next) -> Result<Response, Problem> {
    let headers = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
    let target = request.uri().path_and_query().map_or(0, |target| target.as_str().len());
    if target + headers.sum::<usize>() > limits::HEAD_BYTES {
        let cause = format!("the request line and headers are over {} bytes", limits::HEAD_BYTES);
        return Err(Problem::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, cause));
    }
    Ok(next.run(request).await)
}

/// A refused request's body may be unread, and then its connection cannot be used again.
pub(super) async fn close_after_refusal(request: Request, next: Next) -> Response {
    let has_body = !request.body().is_end_stream();
    let mut response = next.run(request).await;
    if has_body && !response.status().is_success() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
