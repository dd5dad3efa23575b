//! Opens ureq's connections to a BMC: never away from loopback, and under Roost's own TLS checks.

use std::io::{self, Read, Write};
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, TcpConnector, Transport,
    TransportAdapter,
};
use ureq::{Agent, Error};

use super::origin::Origin;

pub fn agent(config: Config, origin: Origin, tls: Option<Arc<ClientConfig>>) -> Agent {
    Agent::with_parts(config, BmcConnector { origin, tls }, OnConnect)
}

/// Leaves names to the connector. ureq would look one up for each request, also on a kept connection.
#[derive(Debug)]
struct OnConnect;

impl Resolver for OnConnect {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct BmcConnector {
    origin: Origin,
    tls: Option<Arc<ClientConfig>>,
}

impl Connector for BmcConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, to: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let found = DefaultResolver::default().resolve(to.uri, to.config, to.timeout)?;
        // `localhost` may be sent a password in the clear, so no resolver may put it elsewhere.
        let safe = found.iter().filter(|at| at.ip().is_loopback() || !self.origin.is_loopback());
        let mut addrs = OnConnect.empty();
        safe.for_each(|&address| addrs.push(address));
        let resolved = ConnectionDetails {
            addrs,
            current_time: to.current_time.clone(),
            run_connector: to.run_connector.clone(),
            register_shutdown: to.register_shutdown.clone(),
            ..*to
        };
        let tcp = TcpConnector::default().connect(&resolved, None::<()>)?;
        let tcp = tcp.ok_or(Error::ConnectionFailed)?.boxed();
        let Some(config) = self.tls.clone() else { return Ok(Some(tcp)) };
        let name = ServerName::try_from(self.origin.host.clone()).map_err(io::Error::other)?;
        let session = ClientConnection::new(config, name).map_err(io::Error::other)?;
        let stream = StreamOwned::new(session, TransportAdapter::new(tcp, resolved.current_time));
        let buffers =
            LazyBuffers::new(to.config.input_buffer_size(), to.config.output_buffer_size());
        Ok(Some(Box::new(Tls { stream, buffers })))
    }
}

/// It shakes hands at the first write, within that write's time.
struct Tls {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.stream.conn.fmt(f)
    }
}

impl Transport for Tls {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
