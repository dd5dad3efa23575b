//! One request to a collector, with the caller's token.

use std::io::{self, BufRead, BufReader, Seek};
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use roost_commands::{Method, TRANSCRIPT};
use roost_link::ApiToken;
use roost_program::{Failure, files};
use rustls::CertificateError::{BadSignature, UnknownIssuer};
use rustls::Error::InvalidCertificate;
use serde::Deserialize;
use tempfile::SpooledTempFile;
use ureq::http::{Request, Response, StatusCode, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, SendBody};

use super::multipart::Multipart;

const CONNECT_TIME: Duration = Duration::from_secs(30);
/// Past the collector's own limits, so that its word on a slow request is heard first.
const READ_TIME: Duration = Duration::from_secs(300);
const ORDER_TIME: Duration = Duration::from_secs(3900);

/// A request's body.
pub enum Content {
    None,
    Json(serde_json::Value),
    Files(Multipart),
}

/// What the command printed on the collector.
pub struct Reply {
    pub output: String,
    /// The output of a long report, which follows the transcript's one line.
    pub more: SpooledTempFile,
    pub remarks: Vec<String>,
    pub failure: Option<Failure>,
}

#[derive(Deserialize)]
struct Transcript {
    output: Option<String>,
    #[serde(default)]
    remarks: Vec<String>,
    error: Option<String>,
}

/// A collector's API, as one token sees it.
pub struct Client {
    agent: Agent,
    base: String,
    token: ApiToken,
}

impl Client {
    /// Takes the token from the environment, where other users cannot see it.
    pub fn new(url: &str, ca_file: Option<&Path>) -> Result<Self, Failure> {
        let base = url.trim().trim_end_matches('/').to_owned();
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_await_100(Some(CONNECT_TIME))
            .user_agent(concat!("roost/", env!("CARGO_PKG_VERSION")));
        let (is_tls, is_loopback) = inspect(&base)?;
        if is_tls {
            let tls =
                TlsConfig::builder().unversioned_rustls_crypto_provider(roost_link::tls_provider());
            config = config.tls_config(tls.root_certs(roots(ca_file)?).build());
        }
        if is_loopback {
            config = config.proxy(None);
        }
        let token = std::env::var("ROOST_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let token = token.ok_or_else(|| {
            Failure::Denied("set ROOST_TOKEN to a token from `roost token create --role …`".into())
        })?;
        let token = token.parse().map_err(|error| Failure::Denied(format!("ROOST_TOKEN: {error}")));
        Ok(Self { agent: config.build().into(), base, token: token? })
    }

    /// A command that failed on the collector is a [`Reply`] too: an error means that none came.
    pub fn send(&self, method: Method, target: &str, content: Content) -> Result<Reply, Failure> {
        let request = Request::builder()
            .method(method.name())
            .uri(format!("{}{target}", self.base))
            .header("accept", TRANSCRIPT)
            .header("authorization", format!("Bearer {}", self.token));
        // A refusal then comes before the body is sent, and is not lost in a broken pipe.
        let with_body = |request: ureq::http::request::Builder, media: &str| {
            request.header("content-type", media).header("expect", "100-continue")
        };
        let request = match content {
            Content::None => request.body(SendBody::none()),
            Content::Json(json) => {
                let text = std::io::Cursor::new(json.to_string());
                with_body(request, "application/json")
                    .header("content-length", text.get_ref().len())
                    .body(SendBody::from_owned_reader(text))
            }
            Content::Files(files) => {
                with_body(request, &files.media_type()).body(SendBody::from_owned_reader(files))
            }
        };
        let request = request.map_err(|e| Failure::bad_input(format!("cannot ask that: {e}")))?;
        let limit = if method == Method::Get { READ_TIME } else { ORDER_TIME };
        let request = self.agent.configure_request(request).timeout_global(Some(limit)).build();
        self.reply(self.agent.run(request).map_err(|error| self.unreachable(&error))?)
    }

    fn unreachable(&self, error: &ureq::Error) -> Failure {
        let cause = match error {
            ureq::Error::Rustls(cause) => Some(cause),
            ureq::Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
            _ => None,
        };
        // Every collector's authority has the same name, so another's shows as a bad signature.
        let advice = match matches!(cause, Some(InvalidCertificate(UnknownIssuer | BadSignature))) {
            true => "; give --ca-file with what `roost certificate` prints on the collector",
            false => "",
        };
        Failure::failed(format!("no answer from {}: {error}{advice}", self.base))
    }

    fn reply(&self, response: Response<Body>) -> Result<Reply, Failure> {
        let status = response.status();
        let mut body = BufReader::with_capacity(1 << 16, response.into_body().into_reader());
        let mut bytes = Vec::new();
        body.read_until(b'\n', &mut bytes).map_err(|error| self.unreachable(&error.into()))?;
        let transcript = serde_json::from_slice::<Transcript>(&bytes).ok().filter(|transcript| {
            if status.is_success() {
                transcript.output.is_some()
            } else {
                transcript.error.is_some()
            }
        });
        let Transcript { output, remarks, error } = transcript.ok_or_else(|| {
            Failure::failed(format!("{} answered {status}, but not as Roost does", self.base))
        })?;
        let failure = error.map(|cause| match status {
            StatusCode::BAD_REQUEST
            | StatusCode::PAYLOAD_TOO_LARGE
            | StatusCode::UNPROCESSABLE_ENTITY => Failure::BadInput(cause),
            _ => Failure::Failed(cause),
        });
        // Taken whole before any is printed, since the collector does not wait for a slow reader.
        let mut more = SpooledTempFile::new(1 << 20);
        io::copy(&mut body, &mut more).and_then(|_| more.rewind()).map_err(|error| {
            Failure::failed(format!(
                "the answer from {} was cut short, or TMPDIR has no room for it: {error}",
                self.base
            ))
        })?;
        Ok(Reply { output: output.unwrap_or_default(), more, remarks, failure })
    }
}

/// Whether the address is of TLS, and whether it is of loopback. It must be one of the two.
fn inspect(url: &str) -> Result<(bool, bool), Failure> {
    // Not echoed, since it may hold a password.
    let uri = url.parse::<Uri>().ok().filter(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(['?', '#', '@'])
    });
    let uri = uri.ok_or_else(|| {
        Failure::bad_input("--url: give an address such as https://roost.example.org:7446")
    })?;
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
    match (uri.scheme_str() == Some("https"), is_loopback) {
        (false, false) => Err(Failure::bad_input(format!(
            "--url: http:// would send the token to {host} unencrypted: use https://"
        ))),
        kind => Ok(kind),
    }
}

/// The authorities in `ca_file`, or else the system's.
fn roots(ca_file: Option<&Path>) -> Result<RootCerts, Failure> {
    let Some(path) = ca_file else {
        let system = rustls_native_certs::load_native_certs().certs;
        return Ok(system.iter().map(|der| Certificate::from_der(der).to_owned()).into());
    };
    let text = files::read_text(path)?;
    let certificates = ureq::tls::parse_pem(text.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    match certificates.collect::<Vec<_>>() {
        none if none.is_empty() => {
            Err(Failure::bad_input(format!("{} holds no certificate in PEM", path.display())))
        }
        certificates => Ok(certificates.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_in_the_clear_only_to_loopback() {
        assert_eq!(inspect("http://127.0.0.1:7446"), Ok((false, true)));
        assert_eq!(inspect("http://[::1]:7446"), Ok((false, true)));
        assert_eq!(inspect("https://roost.example.org/energy"), Ok((true, false)));
        for url in ["http://roost.example.org", "http://localhost@x.example", "localhost:7446", ""]
        {
            assert!(matches!(inspect(url), Err(Failure::BadInput(_))), "{url}");
        }
    }
}
