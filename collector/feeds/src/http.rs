//! Requests to one service, each in its turn and bounded in time and size.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use roost_core::accounts::feed::{RateLimit, Service, Source};
use roost_model::Timestamp;
use roost_program::clock;
use roost_store::Ledger;
use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{Certificate, TlsConfig};

use crate::fault::{Fault, Result};
use crate::token::Token;

/// A year of quarter-hours is under 2 MiB from any service.
const MOST_MIB: u64 = 16;
const CONNECT_TIME: Duration = Duration::from_secs(20);
const ANSWER_TIME: Duration = Duration::from_secs(120);
/// A longer wait for a turn is a failure, so that nobody is left waiting out a ban.
const PATIENCE: Duration = Duration::from_secs(130);
/// For one request that meets the rate limit.
const TRIES: usize = 3;

/// A service's answer, with any status.
pub(crate) struct Answer {
    pub status: u16,
    pub body: String,
}

impl Answer {
    pub fn is_page(&self) -> bool {
        let start: String = self.body.chars().take(14).flat_map(char::to_lowercase).collect();
        start.starts_with("<!doctype html") || start.starts_with("<html")
    }

    /// The fault of an answer that says no.
    pub fn refusal(&self) -> Fault {
        let said = if self.is_page() { "a web page" } else { &self.body };
        Fault::Refused { status: self.status, said: said.to_owned() }
    }

    /// The body of an answer that says yes.
    pub fn data(&self) -> Result<&str> {
        match self.status {
            200 if self.body.is_empty() => Err(Fault::Empty),
            200 if self.is_page() => Err(Fault::Page),
            200 => Ok(&self.body),
            _ => Err(self.refusal()),
        }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.data()?).map_err(Fault::malformed)
    }
}

pub(crate) struct Http {
    agent: Agent,
    limit: RateLimit,
    /// For how long to keep away after meeting the rate limit, where the service does not say.
    ban: Duration,
    pub token: Option<Token>,
    pub stopped: Arc<AtomicBool>,
}

impl Http {
    pub fn new(source: &Source, token: Option<Token>) -> Self {
        // ENTSO-E allows 400 requests a minute, and Energy-Charts 2. The others state no figure.
        let (own, burst, millis, ban) = match source.service {
            Service::Entsoe => ("https://web-api.tp.entsoe.eu", 20, 200, 600),
            Service::EnergyCharts => ("https://api.energy-charts.info", 2, 61_000, 61),
            Service::Neso => ("https://api.carbonintensity.org.uk", 20, 1000, 60),
            Service::ElectricityMaps => ("https://api.electricitymaps.com", 20, 1000, 60),
        };
        let address = source.address.as_deref().unwrap_or(own).to_owned();
        // A redirection could take the token elsewhere.
        let mut config = (Agent::config_builder().max_redirects(0).http_status_as_error(false))
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_global(Some(ANSWER_TIME))
            .max_idle_connections(0)
            .user_agent(concat!("roost/", env!("CARGO_PKG_VERSION")));
        if !address.starts_with("http://") {
            let system = rustls_native_certs::load_native_certs().certs;
            let roots = system.iter().map(|der| Certificate::from_der(der).to_owned());
            let tls = TlsConfig::builder().root_certs(roots.into());
            let tls = tls.unversioned_rustls_crypto_provider(roost_link::tls_provider());
            config = config.tls_config(tls.build());
        }
        if is_loopback(&address) {
            config = config.proxy(None);
        }
        Self {
            agent: config.build().into(),
            limit: RateLimit {
                service: source.service,
                address,
                burst,
                spacing: Duration::from_millis(millis),
            },
            ban: Duration::from_secs(ban),
            token,
            stopped: Arc::default(),
        }
    }

    /// Asks for a path and query, and adds the token as the service takes it.
    pub fn get(&self, ledger: &mut Ledger, target: &str) -> Result<Answer> {
        let mut pause = Duration::ZERO;
        for _ in 0..TRIES {
            self.wait_for_turn(ledger)?;
            let url = format!("{}{target}", self.limit.address);
            let request = match (&self.token, self.limit.service) {
                (None, _) => self.agent.get(url),
                (Some(token), Service::Entsoe) => {
                    self.agent.get(format!("{url}&securityToken={}", token.in_query()))
                }
                (Some(token), _) => self.agent.get(url).header("auth-token", token.in_header()),
            };
            let (head, body) = request.call().map_err(unanswered)?.into_parts();
            let asked =
                head.headers.get("retry-after").and_then(|it| retry_after(it.to_str().ok()?));
            pause = match (head.status.as_u16(), asked) {
                (429 | 503, Some(asked)) => asked,
                (429, None) => self.ban,
                (status, _) => {
                    let bytes = body.into_with_config().limit(MOST_MIB << 20).read_to_vec();
                    let text = String::from_utf8_lossy(&bytes.map_err(unanswered)?).into_owned();
                    let body = text.trim_start_matches('\u{feff}').trim().to_owned();
                    return Ok(Answer { status, body });
                }
            };
            ledger.pause_turns(&self.limit, clock::now(), pause)?;
        }
        Err(Fault::Busy(pause))
    }

    fn wait_for_turn(&self, ledger: &mut Ledger) -> Result<()> {
        while !self.stopped.load(Ordering::Relaxed) {
            match ledger.take_turn(&self.limit, clock::now())? {
                None => return Ok(()),
                Some(wait) if wait > PATIENCE => {
                    return Err(Fault::Busy(Duration::from_secs(wait.as_secs() + 1)));
                }
                Some(wait) => std::thread::sleep(wait),
            }
        }
        Err(Fault::Stopped)
    }
}

/// The header gives seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok();
    let until = || date().map(|date| Timestamp::from(date).since(clock::now()));
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

fn unanswered(error: ureq::Error) -> Fault {
    match error {
        ureq::Error::BodyExceedsLimit(_) => Fault::TooLarge(MOST_MIB),
        error => Fault::Unanswered(error.to_string()),
    }
}

pub(crate) fn is_loopback(address: &str) -> bool {
    let uri = address.parse::<Uri>().unwrap_or_default();
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|host| host.to_canonical().is_loopback())
}
